// Vector clocks, which tell whether Vulkan orders one submission before another, whichever of them
// happens to run first here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace vidmm::devices::host {

// For each lane, how many of its submissions are known to have finished.
class Clock {
public:
    void raise(size_t lane, uint64_t count) {
        if (lane >= counts_.size()) counts_.resize(lane + 1);
        counts_[lane] = std::max(counts_[lane], count);
    }

    void join(const Clock& other) {
        for (size_t lane = other.counts_.size(); lane-- != 0;) raise(lane, other.counts_[lane]);
    }

    [[nodiscard]] bool follows(const Clock& other) const {
        for (size_t lane = 0; lane < other.counts_.size(); ++lane) {
            if (other.counts_[lane] > (lane < counts_.size() ? counts_[lane] : 0)) return false;
        }
        return true;
    }

    [[nodiscard]] bool is_empty() const { return counts_.empty(); }

private:
    std::vector<uint64_t> counts_;
};

// A submission while it runs.
struct Moment {
    Clock before;  // What is ordered before it.
    Clock itself;
};

}  // namespace vidmm::devices::host
