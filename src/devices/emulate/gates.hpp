// Finds the timeline values that queues wait for and only the host could signal. The device below
// cannot be drained until those gates are open.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "devices/functions.hpp"

namespace vidmm::devices::emulate {

// Not thread-safe.
class Gates {
public:
    void add_timeline(VkSemaphore semaphore, uint64_t value);
    void remove(VkSemaphore semaphore);
    void note_submits(std::span<const VkSubmitInfo> submits);
    void note_host_signal(VkSemaphore semaphore, uint64_t value);
    [[nodiscard]] bool any() const;

    // Signals each gate that no pending signal has to precede. True once none is left.
    bool open(const Functions& vk, VkDevice device);

private:
    struct Timeline {
        uint64_t promised;  // The highest value signalled, or submitted to be.
        // Values waited for before they were promised, each with the highest promise below it.
        std::map<uint64_t, uint64_t> gates;
    };

    void note_wait(VkSemaphore semaphore, uint64_t value);
    void note_signal(VkSemaphore semaphore, uint64_t value);

    std::unordered_map<VkSemaphore, Timeline> timelines_;
};

}  // namespace vidmm::devices::emulate
