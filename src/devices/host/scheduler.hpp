// Decides when submissions run. The caller holds the device's mutex.
#pragma once

#include "devices/host/device.hpp"

namespace vidmm::devices::host {

// Runs the queue's oldest submission if its waits are met.
bool step(Device& device, Queue& queue);
size_t run_all(Device& device);
// After anything that may let work run or a wait end.
void notify_progress(Device& device);

// A destroyed semaphore counts as reached, so that a reported fault does not also hang.
bool is_reached(const Device& device, const SemaphoreValue& target);

// Each runs the work that its goal depends on, as far as that can go.
void advance_to(Device& device, const SemaphoreValue& target);
void advance_to(Device& device, VkFence fence);
void advance(Device& device, Queue& queue, size_t submissions);

}  // namespace vidmm::devices::host
