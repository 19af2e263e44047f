// Sorts resources into groups that are reused alike, from four bytes of history for each.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

// Spans of ticks fall into bands: one each up to 7, then four an octave.
constexpr uint32_t band_of(uint32_t ticks) {
    const auto shift = static_cast<uint32_t>(std::bit_width(ticks / 8));
    return shift * 4 + (ticks >> shift);
}

constexpr uint32_t band_start(uint32_t band) {
    const uint32_t shift = band < 8 ? 0 : band / 4 - 1;
    return (band - shift * 4) << shift;
}

// Gaps are between uses, in ticks.
class ReuseClass {
public:
    static constexpr uint32_t kLongestGap = 2047;
    static constexpr uint32_t kLongestFrame = 63;  // Longer ones show no pattern here.

    // Of a resource that is used now and then, only the mean gap says much: two groups an octave.
    static constexpr uint32_t kRareGroups = 2 * std::bit_width(kLongestGap);
    // One that is used once or twice in each frame repeats the gap before its last. The next groups
    // are three for each band of that gap: for a last gap that was shorter, as long, and longer.
    static constexpr uint32_t kNeverUsed = kRareGroups + 3 * band_of(kLongestFrame + 1);
    static constexpr uint32_t kUsedOnce = kNeverUsed + 1;
    static constexpr uint32_t kDriftingOut = kUsedOnce + 1;  // See FramePosition.
    static constexpr uint32_t kGroups = kDriftingOut + 1;

    // Whether its members are used in about every frame, for as long as they are in the scene.
    static constexpr bool is_frequent(uint32_t group) {
        return group == kDriftingOut || (group >= kRareGroups && group < kNeverUsed);
    }

    // The age at which a member of the group has left its pattern: a power of two, and at least
    // four of its usual gaps as far as those are counted. What was never used has no pattern.
    static constexpr uint32_t horizon(uint32_t group) {
        constexpr uint32_t kShortest = 64;
        if (group < kRareGroups) return std::clamp(8U << group / 2, kShortest, kLongestGap + 1);
        if (group == kNeverUsed) return 0;
        if (group == kUsedOnce) return kShortest;
        const bool is_short = band_start((group - kRareGroups) / 3 + 1) < kShortest / 4;
        return is_short ? kShortest : 4 * (kLongestFrame + 1);
    }

    // Returns the group that the resource is now in. `frame` is the last one's length, or 0.
    uint32_t note_gap(uint32_t gap, uint32_t frame, bool is_drifting_out) {
        const uint32_t mean = add_to_mean(gap);
        const uint32_t before = last_band_;
        const uint32_t last = band_of(std::min(gap, kLongestFrame + 1));
        last_band_ = last & 0x1F;

        const uint32_t about_a_frame = std::clamp(frame + frame / 2, 12U, kLongestFrame);
        const bool is_in_most_frames =
            mean <= about_a_frame || std::max(last, before) <= band_of(about_a_frame);
        if (before == 0 || !is_in_most_frames) {
            return static_cast<uint32_t>(std::bit_width(mean * mean / 2));
        }
        if (is_drifting_out) return kDriftingOut;
        return kRareGroups + 3 * (before - 1) + (last >= before) + (last > before);
    }

    // How many first uses came before its own in that tick. Kept until the first gap.
    void note_first_use(uint32_t order) { sum_ = std::min(order, kSumMask) & kSumMask; }
    [[nodiscard]] uint32_t first_use_order() const { return sum_; }

private:
    static constexpr uint32_t kSumMask = 0x7FFFF;

    uint32_t add_to_mean(uint32_t gap) {
        constexpr uint32_t kMostGaps = 128;
        constexpr uint32_t kAlwaysCounted = 16;
        uint32_t sum = count_ != 0 ? sum_ : 0;
        uint32_t count = count_;
        // One long absence should not hide how often it is used when it is used at all.
        if (count != 0 && gap > kAlwaysCounted) {
            gap = std::min(gap, 8 * sum / count + kAlwaysCounted);
        }
        sum += std::min(gap, kLongestGap);
        if (++count == kMostGaps) {
            sum /= 2;
            count /= 2;
        }
        sum_ = sum & kSumMask;
        count_ = count & 0xFF;
        return sum / count;
    }

    uint32_t sum_ : 19 = 0;  // Of `count_` gaps. With none, the order of the first use.
    uint32_t count_ : 8 = 0;
    uint32_t last_band_ : 5 = 0;  // Of the last gap; 0 before the first.
};

}  // namespace vidmm::core
