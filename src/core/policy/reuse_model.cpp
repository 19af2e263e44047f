#include "core/policy/reuse_model.hpp"

namespace vidmm::core {

ReuseModel::ReuseModel(uint32_t now) : now_(now) {
    for (Estimate& each : estimates_) each.made_at = now - kEstimateEvery;
}

void ReuseModel::leave(uint32_t group, uint32_t since, bool is_used) noexcept {
    // A band passes all its members on at once, at each multiple of its width.
    const uint32_t age = now_ - since;
    const uint32_t shift = band_shift(age);
    const uint32_t band = 4 * shift + ((age + since % (1U << shift)) >> shift);
    if (band >= kBands) return;
    --bands_[band].waiting[group];
    if (!is_used) return;
    ++bands_[band].used[group];
    ++bands_[band].reached[group];
}

void ReuseModel::pass_on(uint32_t band) noexcept {
    Band& own = bands_[band];
    // Old evidence fades as new comes in, and more slowly where that takes longer.
    const float fading =
        static_cast<float>(band_width(band)) / static_cast<float>(256 + 4 * band_start(band));
    for_each_bit(std::exchange(own.entered, 0), [&](uint32_t group) {
        const int32_t waiting = std::exchange(own.waiting[group], 0);
        // The trace keeps the count from becoming a denormal, which is slow.
        own.used[group] = own.used[group] * (1 - fading) + 1e-12F;
        own.reached[group] = own.reached[group] * (1 - fading) + static_cast<float>(waiting);
        if (waiting != 0 && band + 1 < kBands) bands_[band + 1].enter(group, waiting);
    });
}

void ReuseModel::tick() noexcept {
    ++now_;
    const uint32_t due = 8 + 4 * static_cast<uint32_t>(std::countr_zero(now_));
    for (uint32_t band = std::min(due, kBands); band-- > 0;) pass_on(band);
}

void ReuseModel::estimate(uint32_t group) const noexcept {
    Estimate& own = estimates_[group];
    own.made_at = now_;
    // What keeping one member through some bands in a row brings and takes.
    struct Stay {
        float uses;
        float ticks;
        float remaining;  // The chance that it is still waiting afterwards.
    };
    // The best stay from a band takes in the stays after it, for as long as they are better.
    std::array<Stay, kBands> later;
    size_t count = 0;
    for (uint32_t band = kBands - 1; band >= 1; --band) {
        const auto width = static_cast<float>(band_width(band));
        // With no evidence, the older is taken for the less likely to return, which is LRU. After a
        // long absence a whole scene returns at once, so there it takes more to outweigh that.
        const float prior = width / static_cast<float>(4 * band_start(band + 1));
        const float weight = band_start(band) < 32 ? 1 : 32;
        const float chance =
            (bands_[band].used[group] + weight * prior) / (bands_[band].reached[group] + weight);
        Stay stay{chance, width - chance * (width - 1) / 2, 1 - chance};
        for (;
             count != 0 && later[count - 1].uses * stay.ticks > stay.uses * later[count - 1].ticks;
             --count) {
            const Stay& next = later[count - 1];
            stay = {stay.uses + stay.remaining * next.uses,
                    stay.ticks + stay.remaining * next.ticks, stay.remaining * next.remaining};
        }
        later[count++] = stay;
        own.values[band] = stay.uses / stay.ticks;
    }
}

}  // namespace vidmm::core
