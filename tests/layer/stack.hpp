// A Vulkan instance with, from the top: the memory layer, the witness, validation and the
// emulation.
#pragma once

#include <volk.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace vidmm::test {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = kKiB * kKiB;

inline constexpr const char* kLayers[] = {"VK_LAYER_VIDMM_memory", "VK_LAYER_VIDMM_witness",
                                          "VK_LAYER_KHRONOS_validation", "VK_LAYER_VIDMM_emulate"};

// Throws unless it is VK_SUCCESS.
void check(VkResult result, const char* file = __builtin_FILE(), int line = __builtin_LINE());

// Ends the test from any depth.
[[noreturn]] void skip(const std::string& reason);

// The running test's own, which each Stack empties.
std::filesystem::path test_folder();

struct Settings {
    std::string paging;
    bool stress = false;
    uint64_t budget = 0;
    std::string profile = "discrete";
    uint64_t video_memory = 256 * kMiB;
    VkDriverId driver{};  // In place of lavapipe's.
    // Validation 1.4.341 holds back batches that wait for a sparse bind, and crashes when the host
    // then signals a semaphore. This leaves it the checks within each command buffer.
    bool has_host_signals = false;
    uint32_t api = VK_API_VERSION_1_3;
    std::map<std::string, std::string> variables;  // They override the above.
};

inline const Settings kStress{.stress = true};

struct Stats {
    uint64_t submissions;
    uint64_t budget_bytes;
    uint64_t peak_local_bytes;
    uint64_t spilled_bytes;
    uint64_t paged_in_bytes;
    uint64_t paged_out_bytes;
    std::string paging;

    uint64_t moved_bytes() const { return paged_in_bytes + paged_out_bytes; }
};

// Of the Stack's devices, counted from 1.
Stats read_stats(int device = 1);

// Fails the test on any message from validation, any line from the layers that the test has not
// taken, and a hang.
class Stack {
public:
    explicit Stack(const Settings& settings);
    Stack(const Stack&) = delete;
    ~Stack();

    // What the layers have printed since the last call.
    std::vector<std::string> take_lines();

    // Older validation layers time out if one thread signals what another is looking at.
    void skip_unless_threads_may_signal() const;

    const uint32_t api;
    VkInstance instance = VK_NULL_HANDLE;  // Null if a layer refused it.
    VkPhysicalDevice physical = VK_NULL_HANDLE;

private:
    VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
};

}  // namespace vidmm::test
