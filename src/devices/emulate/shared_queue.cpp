#include "devices/emulate/shared_queue.hpp"

#include <cstring>

#include "devices/conventions.hpp"

namespace vidmm::devices::emulate {

HeldSubmission copy_submission(const VkSubmitInfo& info) {
    const auto copy = []<class T>(const T* items, uint32_t count) {
        return std::vector<T>(items, items + count);
    };
    HeldSubmission work{
        .waits = copy(info.pWaitSemaphores, info.waitSemaphoreCount),
        .wait_stages = copy(info.pWaitDstStageMask, info.waitSemaphoreCount),
        .commands = copy(info.pCommandBuffers, info.commandBufferCount),
        .signals = copy(info.pSignalSemaphores, info.signalSemaphoreCount),
    };
    if (const auto* values = find_input<VkTimelineSemaphoreSubmitInfo>(
            info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO)) {
        work.wait_values = copy(values->pWaitSemaphoreValues, values->waitSemaphoreValueCount);
        work.signal_values =
            copy(values->pSignalSemaphoreValues, values->signalSemaphoreValueCount);
    }
    return work;
}

SharedQueue::SharedQueue(VkQueue real, Submit submit, Report report)
    : real_(real), submit_(std::move(submit)), report_(std::move(report)) {}

void SharedQueue::add_queue(uint32_t family, uint32_t index) {
    const void* key = nullptr;
    std::memcpy(&key, static_cast<const void*>(real_), sizeof key);
    queues_.push_back({key, family, index});
}

VkQueue SharedQueue::find_queue(uint32_t family, uint32_t index) {
    for (PresentedQueue& queue : queues_) {
        if (queue.family == family && queue.index == index) {
            return reinterpret_cast<VkQueue>(&queue);
        }
    }
    return VK_NULL_HANDLE;
}

void SharedQueue::add_semaphore(VkSemaphore semaphore, bool is_timeline, uint64_t value) {
    promises_[semaphore] = {is_timeline, value};
}

void SharedQueue::remove_semaphore(VkSemaphore semaphore) {
    promises_.erase(semaphore);
}

void SharedQueue::note_signal(VkSemaphore semaphore, uint64_t value) {
    const auto found = promises_.find(semaphore);
    if (found == promises_.end()) return;
    Promise& promise = found->second;
    promise.value = promise.is_timeline ? std::max(promise.value, value) : 1;
}

// A wait that is not valid counts as met, so that the device below gets to report it.
bool SharedQueue::is_ready(const HeldSubmission& work) const {
    for (size_t i = 0; i < work.waits.size(); ++i) {
        const auto found = promises_.find(work.waits[i]);
        if (found == promises_.end()) continue;
        const uint64_t given = i < work.wait_values.size() ? work.wait_values[i] : 0;
        if (found->second.value < (found->second.is_timeline ? given : 1)) return false;
    }
    return true;
}

void SharedQueue::apply(const RecordedClaim& recorded) const {
    Owners& owners = *recorded.owners;
    const char* problem = nullptr;
    if (owners.subresources.empty()) {
        problem = owners.ranges.apply(recorded.claim, recorded.begin, recorded.end);
    }
    for (uint64_t i = recorded.begin; i < recorded.end && i < owners.subresources.size(); ++i) {
        if (const char* found = owners.subresources[i].apply(recorded.claim)) problem = found;
    }
    if (problem != nullptr) report_(recorded, problem);
}

VkResult SharedQueue::forward(const HeldSubmission& work) {
    const auto count = [](const auto& items) { return static_cast<uint32_t>(items.size()); };
    const VkTimelineSemaphoreSubmitInfo values{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = count(work.wait_values),
        .pWaitSemaphoreValues = work.wait_values.data(),
        .signalSemaphoreValueCount = count(work.signal_values),
        .pSignalSemaphoreValues = work.signal_values.data(),
    };
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &values,
        .waitSemaphoreCount = count(work.waits),
        .pWaitSemaphores = work.waits.data(),
        .pWaitDstStageMask = work.wait_stages.data(),
        .commandBufferCount = count(work.commands),
        .pCommandBuffers = work.commands.data(),
        .signalSemaphoreCount = count(work.signals),
        .pSignalSemaphores = work.signals.data(),
    };
    if (const VkResult result = submit_(info, work.fence); result != VK_SUCCESS) return result;

    for (const RecordedClaim& claim : work.claims) apply(claim);
    for (VkSemaphore semaphore : work.waits) {
        const auto found = promises_.find(semaphore);
        if (found != promises_.end() && !found->second.is_timeline) found->second.value = 0;
    }
    for (size_t i = 0; i < work.signals.size(); ++i) {
        note_signal(work.signals[i], i < work.signal_values.size() ? work.signal_values[i] : 0);
    }
    return VK_SUCCESS;
}

VkResult SharedQueue::release() {
    VkResult first_failure = VK_SUCCESS;
    for (bool moved = true; moved;) {
        moved = false;
        for (PresentedQueue& queue : queues_) {
            for (; !queue.held.empty() && is_ready(queue.held.front()); queue.held.pop_front()) {
                const VkResult result = forward(queue.held.front());
                if (first_failure == VK_SUCCESS) first_failure = result;
                moved = true;
            }
        }
    }
    return first_failure;
}

bool SharedQueue::holds_any() const {
    return std::any_of(queues_.begin(), queues_.end(),
                       [](const PresentedQueue& queue) { return !queue.held.empty(); });
}

void SharedQueue::drop_held() {
    for (PresentedQueue& queue : queues_) queue.held.clear();
}

}  // namespace vidmm::devices::emulate
