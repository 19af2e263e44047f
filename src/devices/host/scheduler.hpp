// Decides when submissions run. The caller holds the device's mutex.
#pragma once

#include "devices/host/device.hpp"

namespace vidmm::devices::host {

// Runs the lane's oldest submission if its waits are met.
bool step(Device& device, Lane& lane);
size_t run_all(Device& device);
// After anything that may let work run or a wait end.
void notify_progress(Device& device);

// A destroyed semaphore counts as reached, so that a reported fault does not also hang.
bool is_reached(const Device& device, const SemaphoreValue& target);
// Orders `clock` after the signal that reached the target, if one has.
void follow(const Device& device, const SemaphoreValue& target, Clock& clock);
// `value` is above the semaphore's.
void raise(Semaphore& semaphore, uint64_t value, const Clock& clock);

// Each runs the work that its goal depends on, as far as that can go.
void advance_to(Device& device, const SemaphoreValue& target);
void advance_to(Device& device, VkFence fence);
void advance(Device& device, Lane& lane, size_t submissions);

}  // namespace vidmm::devices::host
