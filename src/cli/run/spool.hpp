// The private folder where the memory layer leaves a file for each device of a run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace vidmm::cli {

struct RunStatistics {
    uint64_t devices = 0;
    uint64_t largest_budget = 0;
    std::string sums;  // One JSON object.
};

class Spool {
public:
    Spool();
    ~Spool();
    Spool(const Spool&) = delete;
    Spool& operator=(const Spool&) = delete;

    // For the layer, which adds a number where the name is taken.
    [[nodiscard]] std::string statistics_path() const;
    [[nodiscard]] std::string trace_path() const;

    [[nodiscard]] RunStatistics statistics() const;
    // The longest first, each without a last line that was cut short.
    [[nodiscard]] std::vector<std::string> finish_traces() const;

private:
    [[nodiscard]] std::vector<std::filesystem::path> files(const char* extension) const;

    std::filesystem::path folder_;
};

}  // namespace vidmm::cli
