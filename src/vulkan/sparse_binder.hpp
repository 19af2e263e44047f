// Makes the sparse binds of one queue family's tickets. Only one ticket at a time carries a
// family's transfers, so it needs no lock.
#pragma once

#include <span>

#include "core/gpu/device.hpp"
#include "vulkan/dispatch.hpp"

namespace vidmm::vulkan {

class SparseBinder {
public:
    SparseBinder(core::HostMemory* memory, const Dispatch& vk);
    ~SparseBinder();
    SparseBinder(const SparseBinder&) = delete;
    SparseBinder& operator=(const SparseBinder&) = delete;

    // Takes the binds among a ticket's transfers.
    void stage(std::span<const core::Transfer> transfers);
    // The next ticket's binds, and with them all of it, wait for this timeline value.
    void follow(VkSemaphore semaphore, uint64_t value);
    [[nodiscard]] bool has_work() const { return !binds_.empty() || !waits_.empty(); }
    // Makes the ticket wait for them.
    void submit(VkQueue queue, vidmm_ticket& ticket);
    // For all that it has submitted. False after the timeout.
    [[nodiscard]] bool wait(uint64_t timeout_ns) const;

private:
    struct Bind {
        bool is_image;
        uint64_t object;
        VkSparseMemoryBind range;
    };

    const Dispatch& vk_;
    VkSemaphore semaphore_ = VK_NULL_HANDLE;  // Made for the first bind.
    uint64_t value_ = 0;
    core::Vector<Bind> binds_;
    core::Vector<VkSemaphore> waits_;
    core::Vector<uint64_t> wait_values_;
};

}  // namespace vidmm::vulkan
