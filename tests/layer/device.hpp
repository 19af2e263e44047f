// A VkDevice on the stack, with its queues, memory and command buffers.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "stack.hpp"

namespace vidmm::test {

// A handle that is destroyed with its last copy.
template <class Handle>
struct Owned {
    Handle handle = VK_NULL_HANDLE;
    std::shared_ptr<void> keeper;

    operator Handle() const { return handle; }
    uint64_t number() const { return reinterpret_cast<uint64_t>(handle); }
};

using Memory = Owned<VkDeviceMemory>;
using Commands = Owned<VkCommandBuffer>;
using Recorder = std::function<void(VkCommandBuffer)>;

inline constexpr VkMemoryPropertyFlags kVideo = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
inline constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

// The test is skipped if the driver lacks any of it.
struct Needs {
    std::vector<uint32_t> queues{0};  // The family of each.
    std::vector<const char*> extensions;
    VkPhysicalDeviceFeatures features{};
    VkPhysicalDeviceVulkan12Features features12{};
    void* chain = nullptr;  // The extensions' features.
    // Stands in for vkCreateDevice.
    std::function<VkResult(VkPhysicalDevice, VkDeviceCreateInfo, VkDevice*)> create;
};

// The value of a binary semaphore is 0.
struct Point {
    VkSemaphore semaphore = VK_NULL_HANDLE;
    uint64_t value = 0;
};

struct Order {
    size_t queue = 0;
    Point wait;
    Point signal;
    VkFence fence = VK_NULL_HANDLE;
    bool uses_submit2 = false;
};

// Orders everything before it against everything after it, the host's reads included.
void full_barrier(VkCommandBuffer commands);

class Device {
public:
    explicit Device(const Stack& stack, Needs needs = {});
    Device(const Device&) = delete;
    ~Device();

    template <class Info, class Handle, class Destroy>
    Owned<Handle> make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                          Handle*),
                       Destroy destroy, const std::type_identity_t<Info>& info) const {
        Handle made = VK_NULL_HANDLE;
        check(create(handle, &info, nullptr, &made));
        return own(made, destroy);
    }

    template <class Handle, class Destroy>
    Owned<Handle> own(Handle made, Destroy destroy) const {
        return {made, {nullptr, [=, device = handle](void*) { destroy(device, made, nullptr); }}};
    }

    uint32_t memory_type(VkMemoryPropertyFlags flags, uint32_t bits = ~0U) const;
    Memory allocate(uint64_t size, VkMemoryPropertyFlags flags = kVideo, uint32_t bits = ~0U,
                    const void* chain = nullptr) const;
    void* map(VkDeviceMemory memory) const;

    Owned<VkSemaphore> timeline() const;
    Owned<VkFence> fence() const;
    void signal(Point point) const;
    void wait(Point point) const;
    void wait(VkFence fence) const;

    // The commands lie between two full barriers, and may be pending several times at once.
    Commands record(const Recorder& recorder, size_t queue = 0,
                    VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY) const;
    void record_again(VkCommandBuffer commands, const Recorder& recorder) const;
    // Fails the test if the layer waits for the GPU in it.
    void submit(VkCommandBuffer commands, const Order& order = {}) const;
    // These submit and wait.
    void run(VkCommandBuffer commands, size_t queue = 0) const;
    void run(const Recorder& recorder, size_t queue = 0) const;
    void run_empty(int times) const;

    const VkPhysicalDevice parent;
    VkDevice handle = VK_NULL_HANDLE;
    std::vector<VkQueue> queues;
    const std::vector<uint32_t> families;  // Of each queue.

private:
    VkPhysicalDeviceMemoryProperties memory_{};
};

struct Program : Stack, Device {
    explicit Program(const Settings& settings, Needs needs = {})
        : Stack(settings), Device(*this, std::move(needs)) {}
};

}  // namespace vidmm::test
