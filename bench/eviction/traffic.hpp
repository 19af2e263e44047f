// What a workload makes the library copy and miss, on a device that backs no memory.
#pragma once

#include <vidmm/vidmm.h>

#include "workloads.hpp"

namespace vidmm::bench {

struct Traffic {
    uint64_t bytes = 0;
    uint64_t moved = 0;  // Within video memory.
};

// The bus bytes of `vidmm replay`, whose resources are preferred and have contents.
Traffic bus_traffic(const Workload& work, vidmm_policy policy);
// The misses of required buffers that are made at their first use, which does not count.
Traffic required_traffic(const Workload& work, vidmm_policy policy);

}  // namespace vidmm::bench
