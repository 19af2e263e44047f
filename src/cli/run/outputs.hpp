// The files of `vidmm run --record`, `--report` and `--stats`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/run/spool.hpp"

namespace vidmm::cli {

// An empty path is no file.
struct RunOutputs {
    std::string record;
    std::string report;
    std::string stats;

    [[nodiscard]] bool need_traces() const { return !record.empty() || !report.empty(); }

    // Throws UsageError or InputError for a path that must not or cannot be written.
    void check(const std::string& program) const;
    // Writes what it can, and says what it cannot. False after a failure. A `budget` of 0 is the
    // one that the devices had.
    [[nodiscard]] bool write(const Spool& spool, const std::string& program, uint64_t budget) const;
};

}  // namespace vidmm::cli
