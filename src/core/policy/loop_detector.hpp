// Tells when resources that leave the scene come back after about the same time.
#pragma once

#include <cmath>

#include "core/base/base.hpp"

namespace vidmm::core {

// A view that turns, a track and levels in rotation are cycles longer than a frame. In them what
// left the scene last is needed last, which is the reverse of LRU. Times are in ticks.
class LoopDetector {
public:
    // A resource that used to be in about every frame is used again.
    void note_return(uint32_t now, uint32_t gap, uint64_t bytes) {
        if (gap < kShortestLoop) return;
        const double elapsed = now - last_return_;
        bytes_ *= std::exp(-elapsed / (kLoopsRemembered * mean_));
        bytes_ += static_cast<double>(bytes);
        last_return_ = now;

        const double share = static_cast<double>(bytes) / bytes_;
        const double deviation = gap - mean_;
        mean_ += share * deviation;
        variance_ = (1 - share) * (variance_ + share * deviation * deviation);
        evidence_age_ = (1 - share) * (evidence_age_ + elapsed);

        // The resources of one level all return together, which is no evidence of a rhythm.
        const bool has_seen_enough = evidence_age_ > kOldEnoughLoops * mean_;
        const bool is_regular = has_seen_enough && std::sqrt(variance_) < kWidestSpread * mean_;
        overdue_ = is_regular ? static_cast<uint32_t>(std::min(kOverdueLoops * mean_, 1e9)) : 0;
    }

    void tick(uint32_t now) {
        if (now - last_return_ > overdue_) overdue_ = 0;
    }

    [[nodiscard]] bool are_regular() const { return overdue_ != 0; }

    // The higher, the later a resource that has been away for `age` is expected back.
    [[nodiscard]] uint32_t remoteness(uint32_t age) const {
        return age < overdue_ ? overdue_ - age : age;
    }

private:
    static constexpr uint32_t kShortestLoop = 32;
    static constexpr double kLoopsRemembered = 4;
    static constexpr double kOldEnoughLoops = 0.2;
    static constexpr double kWidestSpread = 0.25;  // Standard deviation over mean.
    static constexpr double kOverdueLoops = 1.5;

    // Of the absences, weighted by bytes that fade.
    double bytes_ = 0;
    double mean_ = 1;
    double variance_ = 0;
    double evidence_age_ = 0;  // Of the mean return, at the last one.
    uint32_t last_return_ = 0;
    uint32_t overdue_ = 0;  // The age past which a resource has left the loop; 0 with no loop.
};

}  // namespace vidmm::core
