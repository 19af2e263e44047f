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
    // Of the last frame, in ticks.
    [[nodiscard]] uint32_t length() const { return start_ - previous_start_; }

    // `place` is the resource's own, and is kept modulo 65,536, which is enough to tell a shift.
    // Returns whether one more such shift takes it out of the frame.
    bool note_use(uint16_t& place, uint32_t now, uint32_t gap) {
        ++uses_;
        if (gap < now - start_) return false;
        const auto shift = static_cast<int16_t>(uses_ - place);
        place = static_cast<uint16_t>(uses_);
        const int64_t next = uses_ + shift;
        return gap < now - previous_start_ && (next <= 0 || next > previous_uses_);
    }

private:
    uint32_t start_ = 0;  // In ticks.
    uint32_t previous_start_ = 0;
    int64_t uses_ = 0;
    int64_t previous_uses_ = 0;
};

}  // namespace vidmm::core
