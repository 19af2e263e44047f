// Maps ranges of addresses to numbers. A later range replaces what it covers, so the map's size
// follows what is visible and not the number of assignments.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

namespace vidmm::trace::replay {

class RunMap {
public:
    void assign(uint64_t begin, uint64_t end, uint64_t value);
    void clear() { runs_.clear(); }

    // Calls visit(begin, end, value) for the parts of runs that lie in the range, in order.
    template <class Visit>
    void for_each(uint64_t begin, uint64_t end, Visit&& visit) const {
        auto run = runs_.upper_bound(begin);
        for (; run != runs_.end() && run->second.begin < end; ++run) {
            visit(std::max(begin, run->second.begin), std::min(end, run->first), run->second.value);
        }
    }

    // The first assigned address that is not below `address`.
    [[nodiscard]] std::optional<uint64_t> first_from(uint64_t address) const;
    // One past the last assigned address, or 0.
    [[nodiscard]] uint64_t end() const { return runs_.empty() ? 0 : runs_.rbegin()->first; }
    [[nodiscard]] size_t run_count() const { return runs_.size(); }

private:
    struct Run {
        uint64_t begin;
        uint64_t value;
    };
    std::map<uint64_t, Run> runs_;  // By their end.
};

}  // namespace vidmm::trace::replay
