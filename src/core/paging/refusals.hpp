// Remembers the searches for room that have failed since the last submission, so that their like is
// not made again.
#pragma once

#include "core/policy/cost.hpp"

namespace vidmm::core {

class Refusals {
public:
    void note(uint64_t size, Cost bid) noexcept {
        is_empty_ = false;
        Cost& highest = highest_bids_[class_of(size)];
        highest = std::max(highest, bid);
    }
    void clear() noexcept {
        if (!std::exchange(is_empty_, true)) highest_bids_ = {};
    }
    // Whether something of about this size was refused for a bid that was hardly lower.
    [[nodiscard]] bool cover(uint64_t size, Cost bid) const noexcept {
        return bid <= highest_bids_[class_of(size)] * 1.25;
    }

private:
    // Two for each octave.
    static size_t class_of(uint64_t size) {
        const auto units = static_cast<uint32_t>(std::min<uint64_t>(size / kKiB, UINT32_MAX));
        return static_cast<size_t>(std::bit_width(uint64_t{units} * units));
    }

    std::array<Cost, 65> highest_bids_{};  // By class of size.
    bool is_empty_ = true;
};

}  // namespace vidmm::core
