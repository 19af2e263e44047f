// The host device's state, shared by the files that implement its entry points.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "devices/conventions.hpp"
#include "devices/host/commands.hpp"
#include "devices/host/host_device.hpp"
#include "devices/host/object_table.hpp"
#include "devices/host/page_table.hpp"
#include "devices/host/tiling.hpp"
#include "devices/message_log.hpp"
#include "devices/os/pages.hpp"
#include "devices/ownership.hpp"

namespace vidmm::devices::host {

inline constexpr uint64_t kHostPointerAlignment = 4096;
inline constexpr uint64_t kDescriptorAlignment = 64;  // Of uniform, storage and texel buffers.
inline constexpr uint64_t kMaxObjectSize = uint64_t{1} << 44;
// What a call returns once it has logged a misuse.
inline constexpr VkResult kRefused = VK_ERROR_VALIDATION_FAILED_EXT;

// The first member of whatever a dispatchable handle points to. As with the Vulkan loader's
// objects, the first word then identifies the device to a layer above.
struct Dispatchable {
    Device* device;
};

template <class Handle>
Device& device_of(Handle handle) {
    return *reinterpret_cast<Dispatchable*>(handle)->device;
}

struct Memory {
    uint64_t size = 0;
    Pages pages;
    std::byte* data = nullptr;  // In `pages` or imported. Null while it is not backed.
    uint64_t address = 0;       // 0 without VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT.
    bool is_mapped = false;
    bool is_exportable = false;
    VkBuffer dedicated_buffer = VK_NULL_HANDLE;
    VkImage dedicated_image = VK_NULL_HANDLE;

    [[nodiscard]] bool is_dedicated() const {
        return dedicated_buffer != VK_NULL_HANDLE || dedicated_image != VK_NULL_HANDLE;
    }
};

struct Buffer {
    uint64_t size;
    VkBufferUsageFlags usage;
    bool is_exclusive;
    Placement placement;
    BufferOwners owners;
    // A sparse buffer has these in place of `placement`.
    std::optional<PageTable> pages;
    uint64_t sparse_address = 0;
};

inline const char* why_no_address(const Buffer& buffer, const Memory& memory) {
    const bool needs_one = (buffer.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
    return needs_one && memory.address == 0
               ? "the memory was allocated without the device address flag"
               : nullptr;
}

struct SubresourceState {
    VkImageLayout layout;
    VkImageLayout layout_before_release;
    Owner owner;
};

struct Image {
    VkImageCreateInfo info;  // Its pointers are not valid.
    Tiling tiling;
    std::vector<SubresourceState> states;  // By mip, then layer. Aspects share one.
    Placement placement;
};

struct View {};

// A signal that raised a semaphore from `from` to `to`.
struct Signal {
    uint64_t from;
    uint64_t to;
    Clock clock;
};

struct Semaphore {
    bool is_timeline;
    uint64_t value;               // A binary one is 1 while signalled.
    std::vector<Signal> signals;  // The latest, in order.
};

struct Fence {
    bool is_signalled;
    bool is_pending = false;
    Clock clock;  // Of its signal.
};

struct CommandBuffer {
    enum class State { initial, recording, executable, spent };

    Dispatchable dispatchable;
    uint32_t family;
    bool can_reset;
    State state = State::initial;
    VkCommandBufferUsageFlags usage = 0;
    std::shared_ptr<Recording> recording = std::make_shared<Recording>();
};

struct CommandPool {
    uint32_t family;
    VkCommandPoolCreateFlags flags;
    std::vector<std::unique_ptr<CommandBuffer>> buffers;
};

struct SemaphoreValue {
    VkSemaphore semaphore;
    uint64_t value;
};

struct SparseBind {
    VkBuffer buffer;
    uint64_t offset;
    Extent to;
};

// One VkSubmitInfo or VkBindSparseInfo.
struct Submission {
    Clock submitted;  // What the host knew then.
    std::vector<SemaphoreValue> waits;
    std::vector<std::shared_ptr<Recording>> recordings;
    std::vector<SparseBind> binds;
    std::vector<SemaphoreValue> signals;
    VkFence fence = VK_NULL_HANDLE;
};

// Submissions that run in order.
struct Lane {
    size_t index;  // In Device::lanes and in clocks.
    uint32_t family;
    bool binds;
    std::deque<Submission> pending;
    uint64_t finished = 0;
    Clock clock;                // Follows all that have finished.
    bool is_advancing = false;  // Stops a cycle of waits from recursing for ever.
};

// Vulkan does not order a queue's sparse binds against its command buffers.
struct Queue {
    Dispatchable dispatchable;
    uint32_t family;
    Lane& commands;
    Lane& binds;

    [[nodiscard]] size_t pending() const { return commands.pending.size() + binds.pending.size(); }
};

struct Device {
    Device(const HostOptions& host_options, MessageLog& message_log);

    template <class... Parts>
    void report(const char* call, const Parts&... parts) {
        log.add(concat("host device: ", call, ": ", parts...));
    }

    // Reports a handle that is not live.
    template <class Handle, class Object>
    Object* find(const ObjectTable<Handle, Object>& table, Handle handle, const char* call) {
        Object* object = table.find(handle);
        if (object == nullptr) report(call, "the ", table.kind(), " is null or was destroyed");
        return object;
    }

    template <class Handle, class Object>
    void destroy(ObjectTable<Handle, Object>& table, Handle handle, const char* call) {
        if (handle != VK_NULL_HANDLE && find(table, handle, call)) table.remove(handle);
    }

    [[nodiscard]] bool is_transfer_only(uint32_t family) const {
        return families[family].queueFlags == VK_QUEUE_TRANSFER_BIT;
    }

    // Never reused, so that a stale address cannot pass for a valid one.
    uint64_t take_addresses(uint64_t size) {
        return std::exchange(next_address, next_address + round_up(size, kSparsePageSize));
    }

    Dispatchable dispatchable{this};  // Serves as instance, physical device and device.
    const HostOptions options;
    MessageLog& log;
    std::vector<VkQueueFamilyProperties> families;  // Constant once constructed.

    // Guards all that follows, and is held while commands run. Recording does not take it.
    std::mutex mutex;
    std::condition_variable progress;  // A semaphore, fence, queue or the execution mode changed.
    std::condition_variable blocked_changed;
    size_t blocked = 0;
    Execution execution;
    std::deque<Lane> lanes;
    std::deque<Queue> queues;
    // Only sparse buffers need clocks, so all stay empty until the first is made.
    bool keeps_clocks = false;
    Clock host_clock;  // What any thread has seen finish.
    uint64_t committed = 0;
    uint64_t next_address = uint64_t{1} << 32;
    uint64_t images_made = 0;

    ObjectTable<VkDeviceMemory, Memory> memories{"memory"};
    ObjectTable<VkBuffer, Buffer> buffers{"buffer"};
    ObjectTable<VkImage, Image> images{"image"};
    ObjectTable<VkBufferView, View> buffer_views{"buffer view"};
    ObjectTable<VkImageView, View> image_views{"image view"};
    ObjectTable<VkSemaphore, Semaphore> semaphores{"semaphore"};
    ObjectTable<VkFence, Fence> fences{"fence"};
    ObjectTable<VkCommandPool, CommandPool> pools{"command pool"};
};

// The device of a handle, locked for the length of a call.
class Locked {
public:
    template <class Handle>
    explicit Locked(Handle handle) : device_(device_of(handle)), lock_(device_.mutex) {}

    Device* operator->() const { return &device_; }
    Device& operator*() const { return device_; }
    std::unique_lock<std::mutex>& lock() { return lock_; }

private:
    Device& device_;
    std::unique_lock<std::mutex> lock_;
};

VkResult image_format_properties(VkFormat format, VkImageType type, VkImageTiling tiling,
                                 VkImageCreateFlags flags, VkImageFormatProperties* properties);

EntryPoints physical_device_entry_points();
EntryPoints memory_entry_points();
EntryPoints resource_entry_points();
EntryPoints command_entry_points();
EntryPoints queue_entry_points();

}  // namespace vidmm::devices::host
