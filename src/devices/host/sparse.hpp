// Sparse binds of buffers. The caller holds the device's mutex.
#pragma once

#include "devices/host/device.hpp"

namespace vidmm::devices::host {

// The batch's binds, less those that it reports.
std::vector<SparseBind> read_binds(Device& device, const VkBindSparseInfo& info);
void execute(Device& device, const SparseBind& bind, const Moment& now);

}  // namespace vidmm::devices::host
