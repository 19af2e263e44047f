// Learns, for groups of resources with a like history, how soon they come back.
#pragma once

#include "core/base.hpp"

namespace vidmm::core {

// Ages are in ticks since the last use. The model counts how many members of a group reach each
// age and how many are used at it, so those that never return count too, and it never visits a
// resource.
class ReuseModel {
public:
    static constexpr uint32_t kGroups = 62;
    static constexpr uint32_t kMemory = 2048;  // Older than this, all are alike.

    // A resource began to wait in a group `age` ticks ago.
    void arrive(uint32_t group, uint32_t age = 0) noexcept;
    void leave(uint32_t group, uint32_t age, bool is_used) noexcept;
    void tick() noexcept;

    // Uses per tick of residence to be expected from keeping a member, for as long as is best.
    [[nodiscard]] float value(uint32_t group, uint32_t age) const noexcept;

private:
    static constexpr uint32_t kBands = 40;  // Of ages: one each up to 7, then four an octave.

    struct Group {
        std::array<uint32_t, kMemory> waiting{};  // By the tick of arrival, modulo kMemory.
        uint32_t population = 0;                  // The sum of `waiting`.
        uint32_t last_arrival = 0;
        bool is_populated = false;
        std::array<float, kBands> reached{};
        std::array<float, kBands> used{};
        mutable std::array<float, kBands> values{};
        mutable uint32_t fresh_until = 0;
    };

    void estimate(const Group& group) const noexcept;

    std::array<Group, kGroups> groups_{};
    uint32_t now_ = 0;
};

}  // namespace vidmm::core
