// What it costs to lose something from video memory, in a form that keeps priorities apart.
#pragma once

#include <compare>

#include "core/base/base.hpp"

namespace vidmm::core {

constexpr size_t kPriorities = 5;

constexpr uint8_t priority_rank(int priority) {
    return static_cast<uint8_t>(priority - VIDMM_PRIORITY_MINIMUM);
}

// Any cost at a higher level outweighs every cost at a lower one.
struct Cost {
    static constexpr int kFree = 0;
    static constexpr int kCopy = 1;  // Nothing is lost that the program needs.
    static constexpr int kLowestPriority = 2;

    int level = kFree;
    double amount = 0;

    static constexpr Cost unlimited() { return {INT32_MAX}; }
    auto operator<=>(const Cost&) const = default;  // NOLINT(modernize-use-nullptr): it has no 0.
    Cost operator*(double factor) const { return {level, amount * factor}; }
    Cost operator+(const Cost& other) const {
        return level == other.level ? Cost{level, amount + other.amount} : std::max(*this, other);
    }
};

}  // namespace vidmm::core
