// Restates timeline semaphores as fences and barriers, for validation layers whose checks across
// submissions understand only those. Such a layer would otherwise report work that was waited for
// as a hazard, and never forget it.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "devices/functions.hpp"

namespace vidmm::devices::emulate {

// For a device with one queue. Not thread-safe.
class TimelineMirror {
public:
    TimelineMirror(const Functions& vk, VkDevice device, uint32_t family);
    // The device is idle.
    ~TimelineMirror();
    TimelineMirror(const TimelineMirror&) = delete;
    TimelineMirror& operator=(const TimelineMirror&) = delete;

    VkResult submit(VkQueue queue, std::span<const VkSubmitInfo> submits, VkFence fence);
    // The host has seen the semaphore at `value` or later.
    void observe(VkSemaphore semaphore, uint64_t value);
    void forget(VkSemaphore semaphore);

private:
    struct Signal {
        VkSemaphore semaphore;
        uint64_t value;
    };
    struct Fenced {
        VkFence fence;
        std::vector<Signal> signals;
    };

    VkResult record_barrier();
    VkResult submit_one(VkQueue queue, const VkSubmitInfo& submit);

    const Functions& vk_;
    VkDevice device_;
    uint32_t family_;
    VkCommandPool pool_ = VK_NULL_HANDLE;
    VkCommandBuffer barrier_ = VK_NULL_HANDLE;
    std::deque<Fenced> pending_;  // In order of submission.
    std::vector<VkFence> spare_fences_;
};

}  // namespace vidmm::devices::emulate
