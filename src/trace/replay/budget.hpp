// A budget as a user gives it: a size, or a share of what a workload needs.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace vidmm::trace::replay {

struct BudgetChoice {
    double amount = 0;  // Bytes, or percent.
    bool is_percentage = false;

    // At least 1 and at most 2^56.
    [[nodiscard]] uint64_t bytes(uint64_t peak_live_bytes) const;
};

// Takes such as "50%", "96MiB", "1.5 GiB", "500MB" or "4096". Null unless it is above 0.
std::optional<BudgetChoice> parse_budget(std::string_view text);

}  // namespace vidmm::trace::replay
