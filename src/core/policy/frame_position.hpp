// Follows where each resource comes among the uses of a frame.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

// When a scene is drawn in spatial order and the view moves, resources shift through the frame and
// drop out at one of its ends. Seeing that coming frees their memory a frame sooner.
class FramePosition {
public:
    void start_frame(uint32_t now) {
        previous_start_ = std::exchange(start_, now);
        previous_uses_ = std::exchange(uses_, 0);
    }

    // `place` is the resource's own, and is kept modulo 65,536, which is enough to tell a shift.
    // Returns whether one more such shift takes it out of the frame.
    bool note_use(uint16_t& place, uint32_t last_tick) {
        const uint32_t own = uses_++;
        const uint32_t since_previous_start = last_tick - previous_start_;
        if (static_cast<int32_t>(last_tick - start_) >= 0) return false;
        const auto shift =
            static_cast<int16_t>(own - std::exchange(place, static_cast<uint16_t>(own)));
        return own + static_cast<uint32_t>(shift) >= previous_uses_ &&
               static_cast<int32_t>(since_previous_start) >= 0;
    }

private:
    uint32_t start_ = 0;  // In ticks.
    uint32_t previous_start_ = 0;
    uint32_t uses_ = 0;
    uint32_t previous_uses_ = 0;
};

}  // namespace vidmm::core
