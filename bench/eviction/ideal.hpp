// Ideal policies, which have the whole budget, no blocks and no fragmentation. Each gives the bytes
// that a workload references while they are not in video memory, first uses aside.
#pragma once

#include "workloads.hpp"

namespace vidmm::bench {

uint64_t ideal_lru_misses(const Workload& work);
// It evicts what is needed furthest in the future.
uint64_t belady_misses(const Workload& work);
// The same, but like any manager it cannot evict what the open batch references.
uint64_t batch_belady_misses(const Workload& work);
// Belady's policy for preferred resources, which it may also use where they lie.
uint64_t oracle_bytes(const Workload& work);

}  // namespace vidmm::bench
