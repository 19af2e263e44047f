// The Vulkan device that contenders share, and the few objects that they need of it.
#pragma once

#include <vidmm/vidmm.h>

#include <array>
#include <string>

#include "devices/gpu.hpp"

namespace vidmm::bench {

inline constexpr size_t kFramesInFlight = 3;
inline constexpr VkFormat kTextureFormat = VK_FORMAT_R8G8B8A8_UNORM;

[[noreturn]] void fail(vidmm_result result);
[[noreturn]] void fail(VkResult result);

inline void check(vidmm_result result) {
    if (result != VIDMM_OK) [[unlikely]]
        fail(result);
}
inline void check(VkResult result) {
    if (result != VK_SUCCESS) [[unlikely]]
        fail(result);
}

// What lies between a contender and the driver.
enum class Path {
    direct,    // Nothing.
    discrete,  // The emulation of a discrete GPU, for paging and for counting committed bytes.
    phantom,   // See phantom.hpp.
};

class Device {
public:
    explicit Device(Path path);

    [[nodiscard]] std::string name() const { return gpu_.name(); }
    // By the emulation's accounts, in all heaps.
    [[nodiscard]] uint64_t committed();

    // The first type among `allowed` whose device-local bit is as given.
    [[nodiscard]] VkDeviceMemory allocate(uint64_t size, uint32_t allowed, bool local) const;

    vidmm_manager_desc desc{};
    devices::Functions vk;

private:
    devices::Gpu gpu_;
};

// Stands in for a GPU with kFramesInFlight frames in flight, the one being recorded included, by
// signalling a timeline from the host. A real submit costs more than a frame of what is measured,
// and would hide the differences.
class Pacer {
public:
    explicit Pacer(const Device& device) : device_(device) {}

    void submit(VkSemaphore timeline, uint64_t value);
    void end_frame();
    // Runs all that was submitted.
    void finish();

private:
    void signal(uint64_t value);

    const Device& device_;
    VkSemaphore timeline_ = VK_NULL_HANDLE;
    uint64_t submitted_ = 0;
    uint64_t signalled_ = 0;
    std::array<uint64_t, kFramesInFlight - 1> frame_ends_{};  // Oldest first.
};

// A timeline for the contenders that do not bring their own.
class Timeline {
public:
    explicit Timeline(const Device& device);
    ~Timeline();
    Timeline(const Timeline&) = delete;
    Timeline& operator=(const Timeline&) = delete;

    // Ends a frame without the GPU. Returns how many frames have finished.
    uint64_t end_frame();
    // Returns the value that the submission signals.
    uint64_t submit(VkCommandBuffer commands);
    void wait(uint64_t value) const;
    [[nodiscard]] uint64_t last_value() const { return value_; }

private:
    const Device& device_;
    Pacer pacer_;
    VkSemaphore semaphore_ = VK_NULL_HANDLE;
    uint64_t value_ = 0;
};

// A command buffer for each frame in flight.
class Commands {
public:
    explicit Commands(const Device& device);
    ~Commands();
    Commands(const Commands&) = delete;
    Commands& operator=(const Commands&) = delete;

    // The frame kFramesInFlight before this one must have finished.
    [[nodiscard]] VkCommandBuffer begin(uint64_t frame) const;

private:
    const Device& device_;
    VkCommandPool pool_ = VK_NULL_HANDLE;
    std::array<VkCommandBuffer, kFramesInFlight> buffers_{};
};

[[nodiscard]] inline VkBufferCreateInfo buffer_info(uint64_t size, VkBufferUsageFlags usage) {
    return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
}

[[nodiscard]] inline VkImageCreateInfo texture_info(uint32_t width, uint32_t height) {
    return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
            .imageType = VK_IMAGE_TYPE_2D,
            .format = kTextureFormat,
            .extent = {width, height, 1},
            .mipLevels = 1,
            .arrayLayers = 1,
            .samples = VK_SAMPLE_COUNT_1_BIT,
            .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

}  // namespace vidmm::bench
