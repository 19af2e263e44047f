// The bytes of a dynamic buffer's current version that nothing has written since its discard. No
// command can depend on them, so the CPU may write them whatever is open or running.
#pragma once

#include <algorithm>

#include "core/base/base.hpp"

namespace vidmm::core {

struct ByteRange {
    uint64_t begin = 0;
    uint64_t end = 0;
};

// It may take unwritten bytes for written ones, which costs a wait, but never the reverse.
class Unwritten {
public:
    explicit Unwritten(HostMemory* memory) : gaps_(memory) {}

    // Gives room for a `reset` and a `remove`.
    void reserve() {
        // The limit bounds both the memory and the cost of an insertion.
        constexpr size_t kMostGaps = size_t{1} << 14;
        if (gaps_.size() < kMostGaps) reserve_more(gaps_, gaps_.empty() ? 2 : 1);
    }
    void reset(uint64_t size) noexcept {
        gaps_.clear();
        if (gaps_.capacity() != 0) gaps_.push_back({0, size});
    }
    void clear() noexcept { gaps_.clear(); }
    void remove(ByteRange written) noexcept;

    [[nodiscard]] bool empty() const { return gaps_.empty(); }
    [[nodiscard]] bool holds(ByteRange range) const {
        const auto gap = std::ranges::upper_bound(gaps_, range.begin, {}, &ByteRange::end);
        return gap != gaps_.end() && gap->begin <= range.begin && range.end <= gap->end;
    }

private:
    Vector<ByteRange> gaps_;  // Sorted, and none is empty.
};

inline void Unwritten::remove(ByteRange written) noexcept {
    auto first = std::ranges::upper_bound(gaps_, written.begin, {}, &ByteRange::end);
    if (first == gaps_.end() || written.begin == written.end) return;
    if (first->begin < written.begin) {
        const ByteRange rest{written.end, std::exchange(first->end, written.begin)};
        ++first;
        if (rest.begin < rest.end) {
            if (gaps_.size() < gaps_.capacity()) {
                gaps_.insert(first, rest);
            } else if (ByteRange& kept = first[-1]; rest.end - rest.begin > kept.end - kept.begin) {
                kept = rest;
            }
            return;
        }
    }
    const auto last =
        std::ranges::upper_bound(first, gaps_.end(), written.end, {}, &ByteRange::end);
    if (last != gaps_.end()) last->begin = std::max(last->begin, written.end);
    gaps_.erase(first, last);
}

}  // namespace vidmm::core
