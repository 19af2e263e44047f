#include "devices/emulate/shared_queue.hpp"

#include <chrono>
#include <cstring>

#include "devices/conventions.hpp"

namespace vidmm::devices::emulate {

HeldSubmission copy_submission(const VkSubmitInfo& info) {
    const auto copy = []<class T>(const T* items, uint32_t count) {
        return items != nullptr ? std::vector<T>(items, items + count) : std::vector<T>{};
    };
    HeldSubmission work{
        .waits = copy(info.pWaitSemaphores, info.waitSemaphoreCount),
        .wait_stages = info.pWaitDstStageMask != nullptr
                           ? copy(info.pWaitDstStageMask, info.waitSemaphoreCount)
                           : std::vector<VkPipelineStageFlags>(info.waitSemaphoreCount,
                                                               VK_PIPELINE_STAGE_ALL_COMMANDS_BIT),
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

HeldSubmission copy_submission(const VkSubmitInfo2& info) {
    HeldSubmission work;
    for (const auto& wait : std::span(info.pWaitSemaphoreInfos, info.waitSemaphoreInfoCount)) {
        work.waits.push_back(wait.semaphore);
        work.wait_values.push_back(wait.value);
        work.wait_stages.push_back(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    }
    for (const auto& commands : std::span(info.pCommandBufferInfos, info.commandBufferInfoCount)) {
        work.commands.push_back(commands.commandBuffer);
    }
    for (const auto& signal :
         std::span(info.pSignalSemaphoreInfos, info.signalSemaphoreInfoCount)) {
        work.signals.push_back(signal.semaphore);
        work.signal_values.push_back(signal.value);
    }
    return work;
}

SharedQueue::SharedQueue(VkQueue real, Submit submit, StartBinds start_binds, Report report)
    : real_(real),
      submit_(std::move(submit)),
      start_binds_(std::move(start_binds)),
      report_(std::move(report)) {}

void SharedQueue::add_queue(VkDevice device, uint32_t family, uint32_t index) {
    const void* key = nullptr;
    std::memcpy(&key, static_cast<const void*>(device), sizeof key);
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
        .pNext = work.wait_values.empty() && work.signal_values.empty() ? nullptr : &values,
        .waitSemaphoreCount = count(work.waits),
        .pWaitSemaphores = work.waits.data(),
        .pWaitDstStageMask = work.wait_stages.data(),
        .commandBufferCount = count(work.commands),
        .pCommandBuffers = work.commands.data(),
        .signalSemaphoreCount = count(work.signals),
        .pSignalSemaphores = work.signals.data(),
    };
    if (const VkResult result = submit_(info, work); result != VK_SUCCESS) return result;

    for (const RecordedClaim& claim : work.claims) apply(claim);
    note_waits(work);
    for (size_t i = 0; i < work.signals.size(); ++i) {
        note_signal(work.signals[i], i < work.signal_values.size() ? work.signal_values[i] : 0);
    }
    return VK_SUCCESS;
}

void SharedQueue::note_waits(const HeldSubmission& work) {
    for (VkSemaphore semaphore : work.waits) {
        const auto found = promises_.find(semaphore);
        if (found != promises_.end() && !found->second.is_timeline) found->second.value = 0;
    }
}

HeldSubmission SharedQueue::take_binary_waits(HeldSubmission& work) const {
    HeldSubmission binary;
    HeldSubmission timeline;
    work.wait_values.resize(work.waits.size());
    for (size_t i = 0; i < work.waits.size(); ++i) {
        const auto found = promises_.find(work.waits[i]);
        if (found != promises_.end() && found->second.is_timeline) {
            timeline.waits.push_back(work.waits[i]);
            timeline.wait_values.push_back(work.wait_values[i]);
        } else {
            binary.waits.push_back(work.waits[i]);
            binary.wait_stages.push_back(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
        }
    }
    work.waits = std::move(timeline.waits);
    work.wait_values = std::move(timeline.wait_values);
    return binary;
}

VkResult SharedQueue::finish_binds(PresentedQueue& queue, HeldSubmission work, VkResult result) {
    --queue.running_binds;
    work.waits.clear();
    work.wait_values.clear();
    if (result == VK_SUCCESS && (!work.signals.empty() || work.fence != VK_NULL_HANDLE))
        result = forward(work);
    return result == VK_SUCCESS ? release() : result;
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
            for (auto& binds = queue.held_binds; !binds.empty() && is_ready(binds.front());
                 binds.pop_front()) {
                const VkResult result = start_binds_(queue, std::move(binds.front()));
                if (result == VK_SUCCESS) ++queue.running_binds;
                if (first_failure == VK_SUCCESS) first_failure = result;
            }
        }
    }
    progress_.notify_all();
    return first_failure;
}

bool SharedQueue::holds_any() const {
    return std::any_of(queues_.begin(), queues_.end(),
                       [](const PresentedQueue& queue) { return queue.holds_any(); });
}

void SharedQueue::drop_held() {
    for (PresentedQueue& queue : queues_) {
        queue.held.clear();
        queue.held_binds.clear();
    }
}

void SharedQueue::await_progress(std::unique_lock<std::mutex>& lock) {
    // The system clock, since ThreadSanitizer does not follow a wait on the steady one.
    progress_.wait_until(lock, std::chrono::system_clock::now() + std::chrono::microseconds(500));
}

}  // namespace vidmm::devices::emulate
