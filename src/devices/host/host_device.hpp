// A Vulkan device on plain memory that runs transfer commands, checks them, and can be stepped.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace vidmm::devices {

class MessageLog;
namespace host {
struct Device;
}

enum class Execution {
    // A submission runs as soon as its waits are met, inside the call that meets them.
    immediate,
    // Work stays pending until it is stepped, or until a wait with a timeout above 0 needs it. That
    // wait runs what it needs and no more.
    stepped,
    // Work runs only when it is stepped. A wait blocks until another thread has done that.
    manual,
};

struct HostOptions {
    Execution execution = Execution::immediate;
    // Queue 0 is of family 0, which calls itself a graphics family and binds sparse buffers, and
    // queue 1 of family 1, which is transfer-only. This adds queue 2, of family 0.
    bool second_graphics_queue = false;
    // Without this, commands are checked but move no bytes, and memory takes no address space until
    // it is mapped. For measuring placement.
    bool backs_memory = true;
    uint64_t heap_size = uint64_t{64} << 30;
    // If not empty, replaces the queues above: it has the family of each, and every family can do
    // everything. Gpu sets it where the emulation presents and enforces families of its own.
    std::vector<uint32_t> queue_families;
};

// Every member is thread-safe. Queues are numbered as in HostOptions and Gpu::queues.
class HostDevice {
public:
    HostDevice(const HostOptions& options, MessageLog& log);
    ~HostDevice();
    HostDevice(const HostDevice&) = delete;
    HostDevice& operator=(const HostDevice&) = delete;

    // The instance has one physical device, from which one VkDevice can be made.
    [[nodiscard]] static PFN_vkGetInstanceProcAddr get_instance_proc_addr();
    [[nodiscard]] VkInstance instance() const;

    // Switching to immediate runs all that can run.
    void set_execution(Execution execution);

    // Runs the queue's oldest VkSubmitInfo if its waits are met, or else its oldest
    // VkBindSparseInfo. False if neither can run.
    bool step(uint32_t queue);
    // Steps all queues until none can go on, and returns how many submissions ran.
    size_t run_all();
    [[nodiscard]] size_t pending(uint32_t queue) const;

    [[nodiscard]] bool backs_memory() const;
    // False for a null handle too.
    [[nodiscard]] bool is_mapped(VkDeviceMemory memory) const;
    // Gives back the physical memory that writes through a mapping of `memory` have taken. Its
    // contents become undefined.
    void drop_contents(VkDeviceMemory memory);

    // Returns once `count` threads are blocked in waits, or false after the timeout.
    [[nodiscard]] bool await_blocked(size_t count, uint64_t timeout_ns = 10'000'000'000) const;

private:
    std::unique_ptr<host::Device> device_;
};

}  // namespace vidmm::devices
