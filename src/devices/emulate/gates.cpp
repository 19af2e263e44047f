#include "devices/emulate/gates.hpp"

#include "devices/conventions.hpp"

namespace vidmm::devices::emulate {

void Gates::add_timeline(VkSemaphore semaphore, uint64_t value) {
    timelines_[semaphore] = {value};
}

void Gates::remove(VkSemaphore semaphore) {
    timelines_.erase(semaphore);
}

void Gates::note_wait(VkSemaphore semaphore, uint64_t value) {
    const auto found = timelines_.find(semaphore);
    if (found == timelines_.end()) return;
    Timeline& timeline = found->second;
    if (value > timeline.promised) timeline.gates[value] = timeline.promised;
}

void Gates::note_signal(VkSemaphore semaphore, uint64_t value) {
    const auto found = timelines_.find(semaphore);
    if (found == timelines_.end()) return;
    Timeline& timeline = found->second;
    timeline.promised = std::max(timeline.promised, value);
    // A gate below the value stays: this signal may be queued behind it.
    timeline.gates.erase(value);
    for (auto gate = timeline.gates.upper_bound(value); gate != timeline.gates.end(); ++gate) {
        gate->second = std::max(gate->second, value);
    }
}

void Gates::note_submits(std::span<const VkSubmitInfo> submits) {
    for (const VkSubmitInfo& submit : submits) {
        const auto* values = find_input<VkTimelineSemaphoreSubmitInfo>(
            submit.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
        if (values == nullptr) continue;
        const uint32_t waits = std::min(submit.waitSemaphoreCount, values->waitSemaphoreValueCount);
        for (uint32_t i = 0; i < waits; ++i) {
            note_wait(submit.pWaitSemaphores[i], values->pWaitSemaphoreValues[i]);
        }
        const uint32_t signals =
            std::min(submit.signalSemaphoreCount, values->signalSemaphoreValueCount);
        for (uint32_t i = 0; i < signals; ++i) {
            note_signal(submit.pSignalSemaphores[i], values->pSignalSemaphoreValues[i]);
        }
    }
}

void Gates::note_host_signal(VkSemaphore semaphore, uint64_t value) {
    note_signal(semaphore, value);
    if (const auto found = timelines_.find(semaphore); found != timelines_.end()) {
        auto& gates = found->second.gates;
        gates.erase(gates.begin(), gates.upper_bound(value));
    }
}

bool Gates::any() const {
    return std::any_of(timelines_.begin(), timelines_.end(),
                       [](const auto& entry) { return !entry.second.gates.empty(); });
}

bool Gates::open(const Functions& vk, VkDevice device) {
    bool all_open = true;
    for (auto& [semaphore, timeline] : timelines_) {
        auto& gates = timeline.gates;
        for (; !gates.empty(); gates.erase(gates.begin())) {
            const auto [value, after] = *gates.begin();
            uint64_t now = 0;
            if (vk.vkGetSemaphoreCounterValue(device, semaphore, &now) != VK_SUCCESS) continue;
            if (now >= value) continue;
            if (now < after) break;
            const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                               semaphore, value};
            vk.vkSignalSemaphore(device, &signal);
        }
        all_open = all_open && gates.empty();
    }
    return all_open;
}

}  // namespace vidmm::devices::emulate
