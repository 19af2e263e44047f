#include "devices/host/scheduler.hpp"

namespace vidmm::devices::host {
namespace {

constexpr const char* kRunning = "running a submission";

void signal_from_queue(Device& device, const SemaphoreValue& signal) {
    Semaphore* semaphore = device.find(device.semaphores, signal.semaphore, kRunning);
    if (semaphore == nullptr) return;
    if (signal.value > semaphore->value) {
        semaphore->value = signal.value;
    } else {
        device.report(kRunning, "a signal of ", signal.value,
                      " does not increase the semaphore's value, ", semaphore->value);
    }
}

}  // namespace

bool is_reached(const Device& device, const SemaphoreValue& target) {
    const Semaphore* semaphore = device.semaphores.find(target.semaphore);
    return semaphore == nullptr || semaphore->value >= target.value;
}

bool step(Device& device, Queue& queue) {
    if (queue.pending.empty()) return false;
    const Submission& submission = queue.pending.front();
    for (const SemaphoreValue& wait : submission.waits) {
        if (!is_reached(device, wait)) return false;
    }

    for (const SemaphoreValue& wait : submission.waits) {
        Semaphore* semaphore = device.find(device.semaphores, wait.semaphore, kRunning);
        if (semaphore != nullptr && !semaphore->is_timeline) semaphore->value = 0;
    }
    for (const auto& recording : submission.recordings) {
        execute(device, queue.family, *recording);
        --recording->pending;
    }
    for (const SemaphoreValue& signal : submission.signals) signal_from_queue(device, signal);
    if (submission.fence != VK_NULL_HANDLE) {
        if (Fence* fence = device.find(device.fences, submission.fence, kRunning)) {
            *fence = {.is_signalled = true};
        }
    }
    queue.pending.pop_front();
    device.progress.notify_all();
    return true;
}

size_t run_all(Device& device) {
    size_t ran = 0;
    size_t before = 0;
    do {
        before = ran;
        for (Queue& queue : device.queues) {
            while (step(device, queue)) ++ran;
        }
    } while (ran != before);
    return ran;
}

void notify_progress(Device& device) {
    if (device.execution == Execution::immediate) run_all(device);
    device.progress.notify_all();
}

void advance(Device& device, Queue& queue, size_t submissions) {
    if (queue.is_advancing) return;
    queue.is_advancing = true;
    for (; submissions != 0; --submissions) {
        for (const SemaphoreValue& wait : queue.pending.front().waits) advance_to(device, wait);
        if (!step(device, queue)) break;
    }
    queue.is_advancing = false;
}

void advance_to(Device& device, const SemaphoreValue& target) {
    if (is_reached(device, target)) return;
    // The lowest signal that is enough, since a timeline's signals must run in order of value.
    Queue* best_queue = nullptr;
    size_t best_count = 0;
    uint64_t best_value = 0;
    for (Queue& queue : device.queues) {
        for (size_t i = 0; i < queue.pending.size(); ++i) {
            for (const SemaphoreValue& signal : queue.pending[i].signals) {
                if (signal.semaphore != target.semaphore || signal.value < target.value) continue;
                if (best_queue != nullptr && signal.value >= best_value) continue;
                best_queue = &queue;
                best_count = i + 1;
                best_value = signal.value;
            }
        }
    }
    if (best_queue != nullptr) advance(device, *best_queue, best_count);
}

void advance_to(Device& device, VkFence fence) {
    for (Queue& queue : device.queues) {
        for (size_t i = 0; i < queue.pending.size(); ++i) {
            if (queue.pending[i].fence == fence) return advance(device, queue, i + 1);
        }
    }
}

}  // namespace vidmm::devices::host
