#include "trace/replay/run_map.hpp"

namespace vidmm::trace::replay {

void RunMap::assign(uint64_t begin, uint64_t end, uint64_t value) {
    if (begin == end) return;
    auto next = runs_.upper_bound(begin);
    if (next != runs_.end() && next->second.begin < begin) {
        runs_.emplace_hint(next, begin, next->second);
    }
    while (next != runs_.end() && next->first <= end) next = runs_.erase(next);
    if (next != runs_.end()) next->second.begin = std::max(next->second.begin, end);

    if (next != runs_.begin()) {
        const auto before = std::prev(next);
        if (before->first == begin && before->second.value == value) {
            begin = before->second.begin;
            runs_.erase(before);
        }
    }
    runs_.emplace_hint(next, end, Run{begin, value});
}

std::optional<uint64_t> RunMap::first_from(uint64_t address) const {
    const auto run = runs_.upper_bound(address);
    if (run == runs_.end()) return std::nullopt;
    return std::max(address, run->second.begin);
}

}  // namespace vidmm::trace::replay
