// The few bytes that are kept of a resource's uses, and the group of like resources that they put
// it in. Times are in ticks.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

// Spans of ticks fall into bands: one each up to 7, then four an octave.
constexpr uint32_t band_shift(uint32_t ticks) {
    return static_cast<uint32_t>(std::bit_width(ticks / 8));
}
constexpr uint32_t band_of(uint32_t ticks) {
    return band_shift(ticks) * 4 + (ticks >> band_shift(ticks));
}
constexpr uint32_t band_width(uint32_t band) {
    return band < 8 ? 1 : 1U << (band / 4 - 1);
}
constexpr uint32_t band_start(uint32_t band) {
    return band < 8 ? band : (4 + band % 4) * band_width(band);
}

class UseHistory {
public:
    static constexpr uint32_t kLongestGap = 2047;
    static constexpr uint32_t kLongestPatternGap = 32;

    // Of a resource that is used now and then, only the mean gap says much: two groups an octave.
    static constexpr uint32_t kRareGroups = 2 * std::bit_width(kLongestGap);
    // One that is used once or twice in each frame repeats the gap before its last. The next groups
    // are one for each band of that gap.
    static constexpr uint32_t kUsedOnce = kRareGroups + band_of(kLongestPatternGap);
    static constexpr uint32_t kDriftingOut = kUsedOnce + 1;  // See FramePosition.
    static constexpr uint32_t kGroups = kDriftingOut + 1;

    explicit UseHistory(uint32_t created = 0) : last_tick_(created) {}

    // At most once in a tick.
    void note_use(uint32_t now, bool is_drifting_out) {
        outlook_ = is_drifting_out ? Outlook::drifting_out : Outlook::usual;
        const uint32_t gap = now - std::exchange(last_tick_, now);
        // The wait for a first use is no gap. As one, it would keep a new level out.
        if (uses_ == kUsesRemembered) [[likely]]
            return note_gap(gap, kUsesRemembered);
        if (uses_ != 0) note_gap(gap, std::bit_floor(uses_));
        ++uses_;
    }

    // The program says that a use will come. That lasts until the next one is noted.
    void expect() { outlook_ = Outlook::expected; }
    [[nodiscard]] bool is_expected() const { return outlook_ == Outlook::expected; }

    [[nodiscard]] bool is_used() const { return uses_ != 0; }
    [[nodiscard]] bool is_used_in(uint32_t tick) const { return last_tick_ == tick && is_used(); }
    // Of its last use, or else of its creation.
    [[nodiscard]] uint32_t last_tick() const { return last_tick_; }
    // 0 before the second use.
    [[nodiscard]] uint32_t mean_gap() const { return mean_ / kMeanUnit; }

    // Of one that has been used.
    [[nodiscard]] uint32_t group() const {
        constexpr uint32_t kAboutAFrame = 16;
        if (uses_ == 1) return kUsedOnce;
        const uint32_t mean = mean_gap();
        const bool is_in_most_frames =
            std::min<uint32_t>(mean, std::max(gap_, earlier_gap_)) <= kAboutAFrame;
        if (uses_ == 2 || !is_in_most_frames)
            return static_cast<uint32_t>(std::bit_width(mean * mean / 2));
        return outlook_ == Outlook::drifting_out ? kDriftingOut
                                                 : kRareGroups + band_of(earlier_gap_) - 1;
    }

    uint16_t place = 0;  // See FramePosition.

private:
    enum class Outlook : uint8_t { usual, drifting_out, expected };

    static constexpr uint32_t kMeanUnit = 32;
    static constexpr uint8_t kUsesRemembered = 32;

    // It counts as one of `count` gaps, which is a power of two.
    void note_gap(uint32_t gap, uint8_t count) {
        earlier_gap_ = std::exchange(gap_, static_cast<uint8_t>(std::min(gap, kLongestPatternGap)));
        const int change = static_cast<int>(std::min(gap, kLongestGap) * kMeanUnit) - mean_;
        mean_ = static_cast<uint16_t>(mean_ + (change >> std::countr_zero(count)));
    }

    uint16_t mean_ = 0;  // Of the gaps, times kMeanUnit.
    uint32_t last_tick_;
    uint8_t gap_ = 0;
    uint8_t earlier_gap_ = 0;
    uint8_t uses_ = 0;
    Outlook outlook_ = Outlook::usual;
};

}  // namespace vidmm::core
