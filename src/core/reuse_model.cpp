#include "core/reuse_model.hpp"

namespace vidmm::core {
namespace {

constexpr uint32_t band_of(uint32_t age) {
    const auto shift = static_cast<uint32_t>(std::bit_width(age / 8));
    return shift * 4 + (age >> shift);
}

constexpr uint32_t band_start(uint32_t band) {
    const uint32_t shift = band < 8 ? 0 : band / 4 - 1;
    return (band - shift * 4) << shift;
}

}  // namespace

void ReuseModel::arrive(uint32_t group, uint32_t age) noexcept {
    if (age >= kMemory) return;
    Group& target = groups_[group];
    ++target.waiting[(now_ - age) % kMemory];
    ++target.population;
    target.last_arrival = now_;
    target.is_populated = true;
}

void ReuseModel::leave(uint32_t group, uint32_t age, bool is_used) noexcept {
    if (age >= kMemory) return;
    --groups_[group].waiting[(now_ - age) % kMemory];
    --groups_[group].population;
    if (is_used) ++groups_[group].used[band_of(age)];
}

void ReuseModel::tick() noexcept {
    static_assert(band_start(kBands) == kMemory && band_of(kMemory - 1) == kBands - 1);
    ++now_;
    for (Group& group : groups_) {
        if (!group.is_populated) continue;
        group.population -= std::exchange(group.waiting[now_ % kMemory], 0);
        group.is_populated = now_ - group.last_arrival < kMemory;
        for (uint32_t band = 1; band < kBands && group.population != 0; ++band) {
            group.reached[band] +=
                static_cast<float>(group.waiting[(now_ - band_start(band)) % kMemory]);
        }
        // Old evidence fades, and more slowly where evidence takes longer to gather.
        constexpr uint32_t kFadeEvery = 32;
        if (now_ % kFadeEvery != 0) continue;
        for (uint32_t band = 1; band < kBands; ++band) {
            if (group.reached[band] < 1) continue;
            const float keep =
                1 - float{kFadeEvery} / static_cast<float>(256 + 8 * band_start(band));
            group.reached[band] *= keep;
            group.used[band] = group.used[band] < 1e-6F ? 0 : group.used[band] * keep;
        }
    }
}

void ReuseModel::estimate(const Group& group) const noexcept {
    std::array<float, kBands> chance{};
    std::array<float, kBands> width{};
    for (uint32_t band = 1; band < kBands; ++band) {
        width[band] = static_cast<float>(band_start(band + 1) - band_start(band));
        // With no evidence, the older is taken for the less likely to return, which is LRU.
        const float prior = width[band] / static_cast<float>(2 * band_start(band + 1));
        chance[band] = std::min(1.0F, (group.used[band] + prior) / (group.reached[band] + 1));
    }
    for (uint32_t first = 1; first < kBands; ++first) {
        float remaining = 1;
        float uses = 0;
        float ticks = 0;
        float best = 0;
        for (uint32_t band = first; band < kBands && remaining > 1e-3F; ++band) {
            ticks += remaining * (width[band] - chance[band] * (width[band] - 1) / 2);
            uses += remaining * chance[band];
            remaining *= 1 - chance[band];
            best = std::max(best, uses / ticks);
        }
        group.values[first] = best;
    }
    constexpr uint32_t kEstimateEvery = 4;
    group.fresh_until = now_ + kEstimateEvery;
}

float ReuseModel::value(uint32_t group, uint32_t age) const noexcept {
    // The tick under way has not been counted yet: the soonest use is in the next.
    if (age >= kMemory - 1) return 1e-5F / static_cast<float>(age);
    const Group& source = groups_[group];
    if (static_cast<int32_t>(source.fresh_until - now_) <= 0) estimate(source);
    const uint32_t band = band_of(age + 1);
    const uint32_t next = std::min(band + 1, kBands - 1);
    const float share = static_cast<float>(age + 1 - band_start(band)) /
                        static_cast<float>(band_start(band + 1) - band_start(band));
    return source.values[band] + share * (source.values[next] - source.values[band]);
}

}  // namespace vidmm::core
