#include "core/policy/reuse_model.hpp"

namespace vidmm::core {

ReuseModel::ReuseModel() {
    std::span<uint32_t> rest = waiting_;
    for (uint32_t group = 0; group < ReuseClass::kGroups; ++group) {
        const uint32_t horizon = ReuseClass::horizon(group);
        groups_[group].waiting = rest.first(horizon);
        groups_[group].bands = band_of(horizon);
        rest = rest.subspan(horizon);
    }
}

void ReuseModel::arrive(uint32_t group, uint32_t age) noexcept {
    Group& target = groups_[group];
    if (age >= target.waiting.size()) return;
    ++target.arrived_at(now_ - age);
    ++target.population;
}

void ReuseModel::leave(uint32_t group, uint32_t age, bool is_used) noexcept {
    Group& source = groups_[group];
    if (age >= source.waiting.size()) return;
    --source.arrived_at(now_ - age);
    --source.population;
    if (is_used) ++source.used[band_of(age)];
}

void ReuseModel::tick() noexcept {
    ++now_;
    for (Group& group : groups_) {
        if (group.population == 0) continue;
        group.population -= std::exchange(group.arrived_at(now_), 0);
        for (uint32_t band = 1; band < group.bands; ++band) {
            group.reached[band] += static_cast<float>(group.arrived_at(now_ - band_start(band)));
        }
        // Old evidence fades, and more slowly where evidence takes longer to gather.
        constexpr uint32_t kFadeEvery = 32;
        if (now_ % kFadeEvery != 0) continue;
        for (uint32_t band = 1; band < group.bands; ++band) {
            if (group.reached[band] < 1) continue;
            const float keep =
                1 - float{kFadeEvery} / static_cast<float>(256 + 8 * band_start(band));
            group.reached[band] *= keep;
            group.used[band] = group.used[band] < 1e-6F ? 0 : group.used[band] * keep;
        }
    }
}

// Of those that have been seen to wait.
float ReuseModel::share_returning(const Group& group) noexcept {
    float remaining = 1;
    for (uint32_t band = 1; band < group.bands; ++band) {
        remaining *= std::max(0.0F, 1 - group.used[band] / (group.reached[band] + 1));
    }
    return 1 - remaining;
}

void ReuseModel::estimate(const Group& group) const noexcept {
    constexpr uint32_t kEstimateEvery = 4;
    group.fresh_until = now_ + kEstimateEvery;
    // A level's load uses everything once. When the few that are needed came back says nothing of
    // the next level's, so unless most come back, as in a cycle, they are ranked by age.
    if (&group == &groups_[ReuseClass::kUsedOnce] && share_returning(group) < 0.75F) {
        for (uint32_t band = 1; band < group.bands; ++band) {
            group.values[band] = 0.1F / static_cast<float>(band_start(band));
        }
        return;
    }

    std::array<float, kBands> chance{};
    std::array<float, kBands> width{};
    for (uint32_t band = 1; band < group.bands; ++band) {
        width[band] = static_cast<float>(band_start(band + 1) - band_start(band));
        // With no evidence, the older is taken for the less likely to return, which is LRU.
        const float prior = width[band] / static_cast<float>(2 * band_start(band + 1));
        chance[band] = std::min(1.0F, (group.used[band] + prior) / (group.reached[band] + 1));
    }
    for (uint32_t first = 1; first < group.bands; ++first) {
        float remaining = 1;
        float uses = 0;
        float ticks = 0;
        float best = 0;
        for (uint32_t band = first; band < group.bands && remaining > 1e-3F; ++band) {
            ticks += remaining * (width[band] - chance[band] * (width[band] - 1) / 2);
            uses += remaining * chance[band];
            remaining *= 1 - chance[band];
            best = std::max(best, uses / ticks);
        }
        group.values[first] = best;
    }
}

float ReuseModel::value(uint32_t group, uint32_t age) const noexcept {
    const Group& source = groups_[group];
    // The tick under way has not been counted yet: the soonest use is in the next.
    if (size_t{age} + 1 >= source.waiting.size()) return 0;
    if (static_cast<int32_t>(source.fresh_until - now_) <= 0) estimate(source);
    const uint32_t band = std::min(band_of(age + 1), kBands - 1);
    const uint32_t next = std::min(band + 1, source.bands - 1);
    const float share = static_cast<float>(age + 1 - band_start(band)) /
                        static_cast<float>(band_start(band + 1) - band_start(band));
    return source.values[band] + share * (source.values[next] - source.values[band]);
}

}  // namespace vidmm::core
