#include "devices/emulate/timeline_mirror.hpp"

#include "devices/conventions.hpp"

namespace vidmm::devices::emulate {

TimelineMirror::TimelineMirror(const Functions& vk, VkDevice device, uint32_t family)
    : vk_(vk), device_(device), family_(family) {}

TimelineMirror::~TimelineMirror() {
    for (const Fenced& fenced : pending_) vk_.vkDestroyFence(device_, fenced.fence, nullptr);
    for (VkFence fence : spare_fences_) vk_.vkDestroyFence(device_, fence, nullptr);
    vk_.vkDestroyCommandPool(device_, pool_, nullptr);
}

VkResult TimelineMirror::record_barrier() {
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                       family_};
    VkResult result = vk_.vkCreateCommandPool(device_, &pool, nullptr, &pool_);
    if (result != VK_SUCCESS) return result;
    const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                 nullptr, pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                                 1};
    result = vk_.vkAllocateCommandBuffers(device_, &allocation, &barrier_);
    if (result != VK_SUCCESS) return result;
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                         VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    result = vk_.vkBeginCommandBuffer(barrier_, &begin);
    if (result != VK_SUCCESS) return result;
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vk_.vkCmdPipelineBarrier(barrier_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, nullptr, 0,
                             nullptr);
    return vk_.vkEndCommandBuffer(barrier_);
}

VkResult TimelineMirror::submit_one(VkQueue queue, const VkSubmitInfo& submit) {
    const auto* values = find_input<VkTimelineSemaphoreSubmitInfo>(
        submit.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    if (values == nullptr) return vk_.vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE);

    // A wait may stand for any earlier work, even through the host, so it counts as a full barrier.
    VkSubmitInfo mirrored = submit;
    std::vector<VkCommandBuffer> commands;
    if (submit.waitSemaphoreCount != 0 && values->waitSemaphoreValueCount != 0) {
        if (pool_ == VK_NULL_HANDLE) {
            if (const VkResult result = record_barrier(); result != VK_SUCCESS) return result;
        }
        commands.push_back(barrier_);
        commands.insert(commands.end(), submit.pCommandBuffers,
                        submit.pCommandBuffers + submit.commandBufferCount);
        mirrored.pCommandBuffers = commands.data();
        ++mirrored.commandBufferCount;
    }

    std::vector<Signal> signals(
        std::min(submit.signalSemaphoreCount, values->signalSemaphoreValueCount));
    for (size_t i = 0; i < signals.size(); ++i) {
        signals[i] = {submit.pSignalSemaphores[i], values->pSignalSemaphoreValues[i]};
    }
    if (signals.empty()) return vk_.vkQueueSubmit(queue, 1, &mirrored, VK_NULL_HANDLE);

    if (spare_fences_.empty()) {
        const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        VkFence fence = VK_NULL_HANDLE;
        const VkResult result = vk_.vkCreateFence(device_, &info, nullptr, &fence);
        if (result != VK_SUCCESS) return result;
        spare_fences_.push_back(fence);
    }
    const VkResult result = vk_.vkQueueSubmit(queue, 1, &mirrored, spare_fences_.back());
    if (result != VK_SUCCESS) return result;
    pending_.push_back({spare_fences_.back(), std::move(signals)});
    spare_fences_.pop_back();
    return VK_SUCCESS;
}

VkResult TimelineMirror::submit(VkQueue queue, std::span<const VkSubmitInfo> submits,
                                VkFence fence) {
    for (const VkSubmitInfo& one : submits) {
        if (const VkResult result = submit_one(queue, one); result != VK_SUCCESS) return result;
    }
    return fence != VK_NULL_HANDLE ? vk_.vkQueueSubmit(queue, 0, nullptr, fence) : VK_SUCCESS;
}

void TimelineMirror::observe(VkSemaphore semaphore, uint64_t value) {
    // Up to the first signal that reaches the value. One beyond it may not have run, if it was the
    // host that set the semaphore, so the counter decides.
    size_t finished = 0;
    for (size_t i = 0; i < pending_.size(); ++i) {
        const std::vector<Signal>& signals = pending_[i].signals;
        const auto signal = std::find_if(signals.begin(), signals.end(),
                                         [&](const Signal& s) { return s.semaphore == semaphore; });
        if (signal == signals.end()) continue;
        uint64_t now = value;
        if (signal->value > value) vk_.vkGetSemaphoreCounterValue(device_, semaphore, &now);
        if (signal->value <= now) finished = i + 1;
        if (signal->value >= value) break;
    }
    for (; finished != 0; --finished) {
        VkFence fence = pending_.front().fence;
        if (vk_.vkWaitForFences(device_, 1, &fence, VK_TRUE, UINT64_MAX) != VK_SUCCESS ||
            vk_.vkResetFences(device_, 1, &fence) != VK_SUCCESS) {
            return;
        }
        spare_fences_.push_back(fence);
        pending_.pop_front();
    }
}

void TimelineMirror::forget(VkSemaphore semaphore) {
    for (Fenced& fenced : pending_) {
        std::erase_if(fenced.signals, [&](const Signal& s) { return s.semaphore == semaphore; });
    }
}

}  // namespace vidmm::devices::emulate
