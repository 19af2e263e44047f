// Learns, for groups of resources with a like history, how soon they come back.
#pragma once

#include "core/policy/use_history.hpp"

namespace vidmm::core {

// Ages are in ticks since the last use. The model counts how many members of a group reach each
// band of ages and how many are used in it, so those that never return count too, and it never
// visits a resource.
class ReuseModel {
public:
    explicit ReuseModel(uint32_t now);

    // A resource begins to wait for its next use.
    void arrive(uint32_t group) noexcept { bands_[0].enter(group, 1); }
    // It has waited since the tick `since`.
    void leave(uint32_t group, uint32_t since, bool is_used) noexcept;
    void tick() noexcept;

    // Uses per tick of residence to be expected from keeping a member, for as long as is best.
    // 0 past the last band.
    [[nodiscard]] float value(uint32_t group, uint32_t age) const noexcept {
        const uint32_t band = band_of(std::max(age, 1U));
        if (band >= kBands) return 0;
        const Estimate& own = estimates_[group];
        if (now_ - own.made_at >= kEstimateEvery) estimate(group);
        return own.values[band];
    }

private:
    static constexpr uint32_t kBands = band_of(UseHistory::kLongestGap + 1);
    static constexpr uint32_t kEstimateEvery = 4;

    static_assert(UseHistory::kGroups <= 64);

    // By group.
    struct Band {
        std::array<int32_t, UseHistory::kGroups> waiting{};
        std::array<float, UseHistory::kGroups> reached{};
        std::array<float, UseHistory::kGroups> used{};
        // A mask of the groups that have had members since it last passed on.
        uint64_t entered = 0;

        void enter(uint32_t group, int32_t count) {
            waiting[group] += count;
            entered |= uint64_t{1} << group;
        }
    };
    struct Estimate {
        uint32_t made_at = 0;
        std::array<float, kBands> values{};  // By band.
    };

    void pass_on(uint32_t band) noexcept;
    void estimate(uint32_t group) const noexcept;

    std::array<Band, kBands> bands_{};
    mutable std::array<Estimate, UseHistory::kGroups> estimates_{};
    uint32_t now_;
};

}  // namespace vidmm::core
