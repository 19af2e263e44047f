// Presents another GPU's memory and queues over any Vulkan device, keeps its own accounts, and
// injects faults.
#pragma once

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace vidmm::devices {

class MessageLog;
namespace emulate {
struct Layer;
}

enum class Profile {
    none,  // The device's own heaps and types. Nothing is enforced; all is counted.
    // Generic GPUs. Heap 0 is video memory. Heap 1, where there is one, is system memory.
    discrete,     // Video memory cannot be mapped.
    small_bar,    // As discrete, and heap 2 is 256 MiB of mappable video memory.
    rebar,        // As discrete, and all video memory can be mapped.
    integrated,   // One heap.
    noncoherent,  // As discrete, with no coherent type: a missing flush or invalidate loses bytes.
    // Real GPUs, with their drivers' queue families, limits and budgets.
    nvidia_rebar,
    nvidia_bar,
    nvidia_maxwell,
    nvidia_linux,
    amd_discrete,
    amd_apu_windows,
    amd_apu_radv,
    radv_discrete,
    intel_integrated,
    intel_arc,
    adreno,
    mali,
    apple,
};

// The generic ones.
inline constexpr std::array kEmulatedProfiles{Profile::discrete, Profile::small_bar, Profile::rebar,
                                              Profile::integrated, Profile::noncoherent};

inline constexpr std::array kRealProfiles{
    Profile::nvidia_rebar, Profile::nvidia_bar,    Profile::nvidia_maxwell,
    Profile::nvidia_linux, Profile::amd_discrete,  Profile::amd_apu_windows,
    Profile::amd_apu_radv, Profile::radv_discrete, Profile::intel_integrated,
    Profile::intel_arc,    Profile::adreno,        Profile::mali,
    Profile::apple};

// The generic ones, then the real ones.
inline constexpr auto kAllProfiles = [] {
    std::array<Profile, kEmulatedProfiles.size() + kRealProfiles.size()> all{};
    std::ranges::copy(kRealProfiles, std::ranges::copy(kEmulatedProfiles, all.begin()).out);
    return all;
}();

// Names are those of the command line, such as "small-bar".
[[nodiscard]] std::optional<Profile> parse_profile(std::string_view name);
[[nodiscard]] std::string_view profile_name(Profile profile);

struct ProfileInfo {
    std::string_view name;
    std::string_view summary;
    std::string_view source;     // Of a real GPU's figures; empty for the others.
    bool is_integrated = false;  // All its heaps are the same RAM, so there is none to page to.
};

[[nodiscard]] ProfileInfo describe_profile(Profile profile);

// What an allocation may not go past.
enum class AllocationWall {
    budget,     // Its heap's budget, leaving out the wobble.
    heap,       // Its heap's size.
    all_heaps,  // The sum of all heaps: the driver moves what does not fit, unseen.
};

// What one batch did to memory that the program means to be video memory. See docs/devices.md.
struct Traffic {
    uint64_t video_bytes = 0;   // Touched there, in whole pages of 64 KiB.
    uint64_t system_bytes = 0;  // Touched in system memory instead.
    uint64_t paged_in_bytes = 0;
    uint64_t paged_out_bytes = 0;
};

// 0 or empty takes the profile's value. Profile::none ignores these overrides.
struct EmulationOptions {
    Profile profile = Profile::discrete;
    uint64_t video_heap_size = 0;  // It may be far larger than the machine's memory.
    uint64_t system_heap_size = 0;
    uint64_t granularity = 0;          // bufferImageGranularity
    uint32_t allocation_limit = 0;     // maxMemoryAllocationCount
    uint64_t max_allocation_size = 0;  // maxMemoryAllocationSize
    uint64_t max_buffer_size = 0;      // maxBufferSize
    uint64_t usage_rounding = 0;       // Each allocation adds a multiple of this to heapUsage.
    // Each query finds the video heap's budget lower by up to this many bytes.
    std::optional<uint64_t> budget_wobble;
    std::optional<AllocationWall> wall;
    std::vector<VkQueueFamilyProperties> queue_families;  // At most 32.
    // See Emulation::uncached_bytes_read. It slows mapped memory down, and needs x86-64 Linux.
    bool counts_uncached_reads = false;
    // Over a software Vulkan driver on Linux, supplies sparse binding to the families that have it.
    // Without this a profile has none there. The host device's own is passed through in any case.
    bool sparse_binding = false;
    // Called after each batch of commands, which is waited for. It needs a driver on which
    // `sparse_binding` works, and that option. Copies between buffers are then not checked.
    std::function<void(const Traffic&)> on_traffic;
};

// Empty where the device's own families are shown.
[[nodiscard]] std::vector<VkQueueFamilyProperties> presented_families(
    const EmulationOptions& options);

struct MemoryUsage {
    uint64_t committed = 0;  // Bytes in live VkDeviceMemory objects.
    uint64_t peak = 0;
};

enum class ObjectKind {
    memory,
    buffer,
    buffer_view,
    image,
    image_view,
    semaphore,
    fence,
    command_pool,
    command_buffer,
};

struct ObjectCount {
    uint64_t live = 0;
    uint64_t created = 0;
};

struct MemoryInfo {
    uint64_t size = 0;
    uint32_t type = 0;
    uint32_t heap = 0;
    bool is_local = false;  // As Emulation::local_usage counts it.
    bool is_dedicated = false;
    float priority = 0.5F;
};

// Where a live buffer or image lies. One of the two handles is null.
struct Binding {
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    uint64_t offset = 0;
    uint64_t size = 0;
    bool is_optimal = false;  // An image with optimal tiling.
    bool is_local = false;    // As Emulation::local_usage counts it.
};

// Wraps one physical device and the one VkDevice that is then made through
// get_instance_proc_addr. Every member is thread-safe.
class Emulation {
public:
    struct Below {
        PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
        VkInstance instance = VK_NULL_HANDLE;
        VkPhysicalDevice physical_device = VK_NULL_HANDLE;
        // For a device that runs only when told: called before the emulation drains it.
        std::function<void()> release_work;
        // For an older validation layer, on a device with one queue: see TimelineMirror.
        bool mirror_timelines = false;
        bool is_validated = false;  // By the Khronos layer.
        // It has a family for each one that is presented, and checks ownership and usage itself.
        // Over any other device, all presented queues share one.
        bool is_host = false;
        // Without this there are no contents, so flushes and invalidates need not copy any.
        bool backs_memory = true;

        [[nodiscard]] bool checks_usage() const { return is_host || is_validated; }
    };

    // Throws std::runtime_error if the device or the options cannot serve the profile.
    Emulation(const EmulationOptions& options, const Below& below, MessageLog& log);
    ~Emulation();
    Emulation(const Emulation&) = delete;
    Emulation& operator=(const Emulation&) = delete;

    [[nodiscard]] static PFN_vkGetInstanceProcAddr get_instance_proc_addr();
    [[nodiscard]] Profile profile() const;
    [[nodiscard]] const VkPhysicalDeviceMemoryProperties& memory_properties() const;
    // The first heap that is device-local, and the first that is not.
    [[nodiscard]] uint32_t video_heap() const;
    [[nodiscard]] std::optional<uint32_t> system_heap() const;

    // ---- Accounts. They stay readable after the device is destroyed.

    [[nodiscard]] MemoryUsage heap_usage(uint32_t heap) const;
    // All device-local heaps together. Under an integrated GPU's profile that is every heap, since
    // they are the same RAM.
    [[nodiscard]] MemoryUsage local_usage() const;
    // Lowers every peak to what is committed now.
    void reset_peaks();

    [[nodiscard]] ObjectCount objects(ObjectKind kind) const;
    [[nodiscard]] ObjectCount all_objects() const;
    // Calls of vkAllocateMemory so far, with those that failed.
    [[nodiscard]] uint64_t allocation_calls() const;

    [[nodiscard]] std::optional<MemoryInfo> memory_info(VkDeviceMemory memory) const;
    [[nodiscard]] std::optional<Binding> buffer_binding(VkBuffer buffer) const;
    [[nodiscard]] std::optional<Binding> image_binding(VkImage image) const;
    // Sorted by memory, then offset.
    [[nodiscard]] std::vector<Binding> bindings() const;

    // Logs a message for each optimal image that shares a bufferImageGranularity page with a buffer
    // or linear image, and returns how many. An object that only awaits destruction may legally do
    // so, so call this once retired objects are gone. A buffer that spans its whole memory is taken
    // for an alias of it, and passed over.
    size_t check_granularity();

    // Bytes that the CPU has read from mapped types that are not cached, in whole pages. A page
    // counts when the first access to it is a read, and again after each submit, signal, wait,
    // query of progress or call of this. Always 0 without EmulationOptions::counts_uncached_reads.
    [[nodiscard]] uint64_t uncached_bytes_read();

    // ---- VK_EXT_memory_budget, under every profile but none.

    // Replaces the driver's rule, even above the heap's size. The wobble still applies.
    void set_reported_budget(uint32_t heap, uint64_t bytes);
    // What other processes hold. It lowers the budget by the driver's rule.
    void set_other_processes(uint32_t heap, uint64_t bytes);
    // Memory that the manager cannot see. It is added to the reported usage, and makes
    // allocations fail only under AllocationWall::budget.
    void set_other_usage(uint32_t heap, uint64_t bytes);

    // ---- Faults. `n` counts from now: 1 is the next. Each fault fires once, and 0 disarms it.

    // Device calls so far that could have failed: those that return a VkResult.
    [[nodiscard]] uint64_t fallible_calls() const;
    [[nodiscard]] uint64_t submits() const;
    // Copy commands recorded so far, less those between multisampled images.
    [[nodiscard]] uint64_t copies() const;

    // The call does nothing, and returns an out-of-memory or map error that Vulkan allows it.
    void fail_call(uint64_t n);
    void fail_submit(uint64_t n = 1, VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY);
    // From then on submits, waits (blocked ones too) and queries of fences and semaphores give
    // VK_ERROR_DEVICE_LOST. Calls that Vulkan does not allow that result keep working. The device
    // below is drained first, so that anything may be destroyed.
    void lose_device();
    void lose_device_at_call(uint64_t n);
    // Sets one byte that the copy writes to a buffer, or one texel block of an image, to
    // kCorruptByte.
    void corrupt_copy(uint64_t n);
    static constexpr uint8_t kCorruptByte = 0x3C;
    // Mapping memory of these types gives VK_ERROR_MEMORY_MAP_FAILED, every time, until disarmed.
    void fail_maps(uint32_t type_bits);
    // Disarms what has not fired. A lost device stays lost.
    void clear_faults();

    [[nodiscard]] bool is_lost() const;
    [[nodiscard]] uint64_t faults_fired() const;
    // The Vulkan function that the last fault hit; empty before the first.
    [[nodiscard]] std::string_view last_fault() const;

private:
    std::unique_ptr<emulate::Layer> layer_;
};

}  // namespace vidmm::devices
