// Bytes that a workload references while they are not in video memory, first uses aside.
#pragma once

#include <vidmm/vidmm.h>

#include "workloads.hpp"

namespace vidmm::bench {

// These two have the whole budget, with no blocks and no fragmentation.
uint64_t ideal_lru_misses(const Workload& work);
// A manager cannot evict what the open batch references; the plain optimum can.
uint64_t belady_misses(const Workload& work, bool keeps_submissions_whole = false);

struct Traffic {
    uint64_t missed = 0;
    uint64_t moved = 0;  // Within video memory.
};

// Required buffers through the C API, on a device that backs no memory.
Traffic vidmm_traffic(const Workload& work, vidmm_policy policy);

}  // namespace vidmm::bench
