// Times the driver's sparse binds, for the tier `auto`.
#pragma once

#include "layers/memory/backend.hpp"

namespace vidmm::layers::memory {

// Whether a bind takes less time than a frame can spare. It waits for some, on an idle device.
bool are_binds_fast(const Context& context, const core::Topology& topology, const DevicePlan& plan);

}  // namespace vidmm::layers::memory
