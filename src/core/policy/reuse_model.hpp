// Learns, for groups of resources with a like history, how soon they come back.
#pragma once

#include <span>

#include "core/policy/reuse_class.hpp"

namespace vidmm::core {

// Ages are in ticks since the last use. The model counts how many members of a group reach each
// age and how many are used at it, so those that never return count too, and it never visits a
// resource. Past their group's horizon it forgets them.
class ReuseModel {
public:
    ReuseModel();
    ReuseModel(const ReuseModel&) = delete;
    ReuseModel& operator=(const ReuseModel&) = delete;

    // A resource began to wait in a group `age` ticks ago.
    void arrive(uint32_t group, uint32_t age = 0) noexcept;
    void leave(uint32_t group, uint32_t age, bool is_used) noexcept;
    void tick() noexcept;

    // Uses per tick of residence to be expected from keeping a member, for as long as is best.
    // 0 past the horizon.
    [[nodiscard]] float value(uint32_t group, uint32_t age) const noexcept;

private:
    static constexpr uint32_t kBands = band_of(ReuseClass::kLongestGap + 1);

    struct Group {
        std::span<uint32_t> waiting;  // By the tick of arrival, as far back as the horizon.
        uint32_t bands = 0;           // That lie within the horizon.
        uint32_t population = 0;      // The sum of `waiting`.
        std::array<float, kBands> reached{};
        std::array<float, kBands> used{};
        mutable std::array<float, kBands> values{};
        mutable uint32_t fresh_until = 0;

        [[nodiscard]] uint32_t& arrived_at(uint32_t tick) const {
            return waiting[tick & (waiting.size() - 1)];
        }
    };
    static constexpr uint32_t kAllHorizons = [] {
        uint32_t sum = 0;
        for (uint32_t group = 0; group < ReuseClass::kGroups; ++group)
            sum += ReuseClass::horizon(group);
        return sum;
    }();

    [[nodiscard]] static float share_returning(const Group& group) noexcept;
    void estimate(const Group& group) const noexcept;

    std::array<uint32_t, kAllHorizons> waiting_{};
    std::array<Group, ReuseClass::kGroups> groups_{};
    uint32_t now_ = 0;
};

}  // namespace vidmm::core
