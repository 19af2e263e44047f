#include "devices/host/scheduler.hpp"

#include "devices/host/sparse.hpp"

namespace vidmm::devices::host {
namespace {

constexpr const char* kRunning = "running a submission";
// A wait for an older signal counts as one for the oldest of these.
constexpr size_t kSignalsKept = 1024;

void signal_from_queue(Device& device, const SemaphoreValue& signal, const Clock& clock) {
    Semaphore* semaphore = device.find(device.semaphores, signal.semaphore, kRunning);
    if (semaphore == nullptr) return;
    if (signal.value > semaphore->value) {
        raise(*semaphore, signal.value, clock);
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

void follow(const Device& device, const SemaphoreValue& target, Clock& clock) {
    const Semaphore* semaphore = device.semaphores.find(target.semaphore);
    if (semaphore == nullptr) return;
    const auto signal =
        std::partition_point(semaphore->signals.begin(), semaphore->signals.end(),
                             [&](const Signal& one) { return one.to < target.value; });
    if (signal != semaphore->signals.end() && signal->from < target.value) {
        clock.join(signal->clock);
    }
}

void raise(Semaphore& semaphore, uint64_t value, const Clock& clock) {
    std::vector<Signal>& signals = semaphore.signals;
    if (!semaphore.is_timeline) signals.clear();
    if (signals.size() == 2 * kSignalsKept) {
        signals[kSignalsKept].from = signals.front().from;
        signals.erase(signals.begin(), signals.begin() + kSignalsKept);
    }
    if (!clock.is_empty()) signals.push_back({semaphore.value, value, clock});
    semaphore.value = value;
}

bool step(Device& device, Lane& lane) {
    if (lane.pending.empty()) return false;
    const Submission& submission = lane.pending.front();
    for (const SemaphoreValue& wait : submission.waits) {
        if (!is_reached(device, wait)) return false;
    }

    Moment now{submission.submitted, {}};
    // Commands inherit the waits of those before them. Binds inherit nothing.
    if (!lane.binds) now.before.join(lane.clock);
    if (device.keeps_clocks) now.itself.raise(lane.index, ++lane.finished);
    for (const SemaphoreValue& wait : submission.waits) {
        follow(device, wait, now.before);
        Semaphore* semaphore = device.find(device.semaphores, wait.semaphore, kRunning);
        if (semaphore != nullptr && !semaphore->is_timeline) semaphore->value = 0;
    }
    for (const auto& recording : submission.recordings) {
        execute(device, lane.family, *recording, now);
        --recording->pending;
    }
    for (const SparseBind& bind : submission.binds) execute(device, bind, now);
    lane.clock.join(now.before);
    lane.clock.join(now.itself);
    for (const SemaphoreValue& signal : submission.signals) {
        signal_from_queue(device, signal, lane.clock);
    }
    if (submission.fence != VK_NULL_HANDLE) {
        if (Fence* fence = device.find(device.fences, submission.fence, kRunning)) {
            *fence = {.is_signalled = true, .clock = lane.clock};
        }
    }
    lane.pending.pop_front();
    device.progress.notify_all();
    return true;
}

size_t run_all(Device& device) {
    size_t ran = 0;
    size_t before = 0;
    do {
        before = ran;
        for (Lane& lane : device.lanes) {
            while (step(device, lane)) ++ran;
        }
    } while (ran != before);
    return ran;
}

void notify_progress(Device& device) {
    if (device.execution == Execution::immediate) run_all(device);
    device.progress.notify_all();
}

void advance(Device& device, Lane& lane, size_t submissions) {
    if (lane.is_advancing) return;
    lane.is_advancing = true;
    for (; submissions != 0; --submissions) {
        for (const SemaphoreValue& wait : lane.pending.front().waits) advance_to(device, wait);
        if (!step(device, lane)) break;
    }
    lane.is_advancing = false;
}

void advance_to(Device& device, const SemaphoreValue& target) {
    if (is_reached(device, target)) return;
    // The lowest signal that is enough, since a timeline's signals must run in order of value.
    Lane* best_lane = nullptr;
    size_t best_count = 0;
    uint64_t best_value = 0;
    for (Lane& lane : device.lanes) {
        for (size_t i = 0; i < lane.pending.size(); ++i) {
            for (const SemaphoreValue& signal : lane.pending[i].signals) {
                if (signal.semaphore != target.semaphore || signal.value < target.value) continue;
                if (best_lane != nullptr && signal.value >= best_value) continue;
                best_lane = &lane;
                best_count = i + 1;
                best_value = signal.value;
            }
        }
    }
    if (best_lane != nullptr) advance(device, *best_lane, best_count);
}

void advance_to(Device& device, VkFence fence) {
    for (Lane& lane : device.lanes) {
        for (size_t i = 0; i < lane.pending.size(); ++i) {
            if (lane.pending[i].fence == fence) return advance(device, lane, i + 1);
        }
    }
}

}  // namespace vidmm::devices::host
