#include "vulkan/sparse_binder.hpp"

#include <algorithm>
#include <tuple>

#include "vulkan/device.hpp"
#include "vulkan/transfer_encoder.hpp"

namespace vidmm::vulkan {

SparseBinder::SparseBinder(core::HostMemory* memory, const Dispatch& vk)
    : vk_(vk), binds_(memory), waits_(memory), wait_values_(memory) {}

SparseBinder::~SparseBinder() {
    if (semaphore_ == VK_NULL_HANDLE) return;
    vk_.vkDestroySemaphore(vk_.device, semaphore_, vk_.allocator);
}

void SparseBinder::stage(std::span<const core::Transfer> transfers) {
    core::Vector<const core::Transfer*> sorted(binds_.get_allocator());
    for (const core::Transfer& transfer : transfers) {
        if (transfer.kind == core::Transfer::Kind::bind) sorted.push_back(&transfer);
    }
    const auto range_of = [](const core::Transfer* one) {
        return std::tuple(one->to.is_image, one->to.object, one->to.offset);
    };
    // A batch may bind a range only once, and a page that has moved twice is where it went last.
    std::ranges::sort(sorted, {}, [&](const core::Transfer* one) {
        return std::pair(range_of(one), transfers.data() - one);
    });
    const auto is_same_range = [&](const auto* a, const auto* b) {
        return range_of(a) == range_of(b);
    };
    sorted.erase(std::unique(sorted.begin(), sorted.end(), is_same_range), sorted.end());

    binds_.clear();
    for (const core::Transfer* one : sorted) {
        const Bind next{one->to.is_image,
                        one->to.object,
                        {one->to.offset, one->footprint.size, as<VkDeviceMemory>(one->from.object),
                         one->from.offset}};
        Bind* last = binds_.empty() ? nullptr : &binds_.back();
        const bool continues =
            last != nullptr && last->is_image == next.is_image && last->object == next.object &&
            last->range.memory == next.range.memory &&
            last->range.resourceOffset + last->range.size == next.range.resourceOffset &&
            last->range.memoryOffset + last->range.size == next.range.memoryOffset;
        if (continues) {
            last->range.size += next.range.size;
        } else {
            binds_.push_back(next);
        }
    }
}

void SparseBinder::follow(VkSemaphore semaphore, uint64_t value) {
    const auto known = static_cast<size_t>(std::ranges::find(waits_, semaphore) - waits_.begin());
    if (known == waits_.size()) {
        core::reserve_more(waits_);
        wait_values_.push_back(value);
        waits_.push_back(semaphore);
    }
    wait_values_[known] = std::max(wait_values_[known], value);
}

void SparseBinder::submit(VkQueue queue, vidmm_ticket& ticket) {
    if (semaphore_ == VK_NULL_HANDLE) semaphore_ = create_timeline(vk_);
    // Binds keep no order among themselves, and the ticket of the last may have failed.
    if (value_ != 0) follow(semaphore_, value_);

    const auto memory = binds_.get_allocator();
    core::Vector<VkSparseMemoryBind> ranges(memory);
    core::Vector<VkSparseBufferMemoryBindInfo> buffers(memory);
    core::Vector<VkSparseImageOpaqueMemoryBindInfo> images(memory);
    ranges.reserve(binds_.size());
    const auto add = [&](auto& objects, auto handle, const Bind& bind) {
        const Bind* last = &bind != binds_.data() ? &bind - 1 : nullptr;
        const VkSparseMemoryBind* range = &ranges.emplace_back(bind.range);
        if (objects.empty() || last->object != bind.object) objects.push_back({handle, 0, range});
        ++objects.back().bindCount;
    };
    for (const Bind& bind : binds_) {
        bind.is_image ? add(images, as<VkImage>(bind.object), bind)
                      : add(buffers, as<VkBuffer>(bind.object), bind);
    }

    const uint64_t value = value_ + 1;
    const auto wait_count = static_cast<uint32_t>(waits_.size());
    const VkTimelineSemaphoreSubmitInfo values{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = wait_count,
        .pWaitSemaphoreValues = wait_values_.data(),
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &value};
    const VkBindSparseInfo info{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                .pNext = &values,
                                .waitSemaphoreCount = wait_count,
                                .pWaitSemaphores = waits_.data(),
                                .bufferBindCount = static_cast<uint32_t>(buffers.size()),
                                .pBufferBinds = buffers.data(),
                                .imageOpaqueBindCount = static_cast<uint32_t>(images.size()),
                                .pImageOpaqueBinds = images.data(),
                                .signalSemaphoreCount = 1,
                                .pSignalSemaphores = &semaphore_};
    check(vk_.vkQueueBindSparse(queue, 1, &info, VK_NULL_HANDLE), "vkQueueBindSparse");
    value_ = value;
    binds_.clear();
    waits_.clear();
    wait_values_.clear();
    // A ticket never waits for its own queue, so it has room for this.
    ticket.wait_semaphores[ticket.wait_count] = semaphore_;
    ticket.wait_values[ticket.wait_count++] = value;
}

bool SparseBinder::wait(uint64_t timeout_ns) const {
    if (value_ == 0) return true;
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &semaphore_,
                                   .pValues = &value_};
    const VkResult result = vk_.vkWaitSemaphores(vk_.device, &info, timeout_ns);
    check(result, "vkWaitSemaphores");
    return result == VK_SUCCESS;
}

bool VulkanDevice::wait_for_binds(uint64_t timeout_ns) {
    return std::ranges::all_of(queues_,
                               [&](const auto& queue) { return queue->binder().wait(timeout_ns); });
}

// ---- Which queue binds

bool VulkanDevice::has_sparse_binding(const Queue& queue) const {
    return (family_properties_[queue.desc().family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0;
}

VkQueue VulkanDevice::sparse_only_queue() const {
    for (const auto& queue : queues_) {
        if (only_binds(family_properties_[queue->desc().family]) && queue->can_submit())
            return queue->desc().queue;
    }
    return nullptr;
}

bool VulkanDevice::can_bind_pages(uint32_t queue) const {
    if (!topology_.queue_transfers[queue]) return false;
    if (!has_sparse_binding(*queues_[queue])) return sparse_only_queue() != nullptr;
    return std::ranges::all_of(queues_, [&](const auto& other) {
        return other->desc().family != queues_[queue]->desc().family || other->can_submit();
    });
}

SparseBinder& VulkanDevice::binder(uint32_t queue) const {
    return (*std::ranges::find(queues_, queues_[queue]->desc().family,
                               [](const auto& other) { return other->desc().family; }))
        ->binder();
}

void VulkanDevice::stage_binds(uint32_t queue, std::span<const core::Transfer> transfers,
                               const core::TimelineValues& after) {
    SparseBinder& own = binder(queue);
    own.stage(transfers);
    if (!own.has_work()) return;
    for (uint32_t other = 0; other < queues_.size(); ++other) {
        if (after[other] != 0) own.follow(semaphore(other), after[other]);
    }
}

void VulkanDevice::submit_binds(vidmm_ticket& ticket) {
    SparseBinder& own = binder(ticket.queue);
    if (!own.has_work()) return;
    if (const Queue& queue = *queues_[ticket.queue]; has_sparse_binding(queue))
        return own.submit(queue.desc().queue, ticket);
    const std::lock_guard lock(sparse_only_mutex_);
    own.submit(sparse_only_queue(), ticket);
}

}  // namespace vidmm::vulkan
