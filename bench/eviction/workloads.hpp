// Sequences of uses on which eviction policies are compared.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace vidmm::bench {

struct Workload {
    std::string name;
    uint64_t budget = 0;
    std::vector<uint64_t> sizes;                     // By resource.
    std::vector<std::vector<uint32_t>> submissions;  // Each names a resource at most once.
    std::vector<bool> ends_frame;                    // By submission.
};

std::vector<Workload> synthetic_workloads(uint64_t seed);

// The resources of a trace that draws name and that are not dynamic. The budget is their sum.
Workload trace_workload(const std::string& path);

}  // namespace vidmm::bench
