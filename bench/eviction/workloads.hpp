// Sequences of uses on which eviction policies are compared.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace vidmm::bench {

struct Submission {
    std::vector<uint32_t> referenced;  // Each at most once.
    std::vector<uint32_t> destroyed;   // After it.
    bool ends_frame = false;
};

struct Workload {
    std::string name;
    uint64_t budget = 0;
    std::vector<uint64_t> sizes;  // By resource.
    std::vector<Submission> submissions;
    std::string trace;  // The path of the one that it was read from, if any.

    [[nodiscard]] uint64_t referenced_bytes() const;
};

std::vector<Workload> usual_workloads(uint64_t seed);
// Among them are cycles that are longer than a frame.
std::vector<Workload> other_workloads(uint64_t seed);

// The resources of a trace that draws reference and that are not dynamic. It has no budget yet.
Workload trace_workload(const std::string& path);

}  // namespace vidmm::bench
