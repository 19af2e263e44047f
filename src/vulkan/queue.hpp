// A queue's timeline semaphore and the command buffers that carry the manager's transfers.
#pragma once

#include "core/gpu/device.hpp"
#include "vulkan/dispatch.hpp"
#include "vulkan/sparse_binder.hpp"

namespace vidmm::vulkan {

class Queue {
public:
    Queue(core::HostMemory* memory, const Dispatch& vk, const vidmm_queue_desc& desc);
    ~Queue();
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;

    [[nodiscard]] VkSemaphore semaphore() const { return semaphore_; }
    [[nodiscard]] const vidmm_queue_desc& desc() const { return desc_; }
    // That of a family's first queue serves them all.
    [[nodiscard]] SparseBinder& binder() { return binder_; }
    [[nodiscard]] bool can_submit() const { return desc_.queue != nullptr; }
    // Under the manager's lock.
    VkCommandBuffer record(std::span<const core::Transfer> transfers, uint64_t value,
                           uint64_t completed_value);
    // One call at a time.
    void submit(const vidmm_ticket& ticket, const core::CallersWork& work) const;

private:
    struct Recording {
        VkCommandBuffer commands;
        uint64_t value;  // Signalled when it has run.
    };

    const Dispatch& vk_;
    vidmm_queue_desc desc_;
    VkSemaphore semaphore_;
    VkCommandPool pool_ = VK_NULL_HANDLE;  // Made for the first transfer.
    core::Vector<Recording> recordings_;
    SparseBinder binder_;
};

}  // namespace vidmm::vulkan
