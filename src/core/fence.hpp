// Points in the GPU's future, and what a call answers when it cannot finish yet.
#pragma once

#include "core/base.hpp"

namespace vidmm::core {

// Each queue has a timeline, and so has each lane: the stream of the manager's own transfers on one
// queue family. A lane counts the packets in which its transfers leave.
constexpr uint32_t kMaxQueues = VIDMM_MAX_QUEUES;
constexpr uint32_t kTimelines = 2 * kMaxQueues;
constexpr uint32_t lane_timeline(uint32_t lane) {
    return kMaxQueues + lane;
}

// A value for each timeline.
using Clock = std::array<uint64_t, kTimelines>;

// A point on one timeline, or the name of a Clock that Timelines keeps. The default has passed.
class Fence {
public:
    static constexpr uint32_t kJoin = kTimelines;
    constexpr Fence() = default;
    constexpr Fence(uint32_t timeline, uint64_t value) : bits_(value << 8 | timeline) {}
    [[nodiscard]] constexpr uint32_t timeline() const { return bits_ & 0xFF; }
    [[nodiscard]] constexpr uint64_t value() const { return bits_ >> 8; }
    [[nodiscard]] constexpr bool is_of_lane() const {
        return timeline() >= kMaxQueues && timeline() != kJoin;
    }
    constexpr bool operator==(const Fence&) const = default;

private:
    uint64_t bits_ = 0;
};

// How a step under the manager's lock ended. Misuse and failures are thrown instead.
struct [[nodiscard]] Outcome {
    vidmm_result result = VIDMM_OK;
    Fence fence;  // With VIDMM_STILL_DRAWING: the step is worth repeating once this has passed.

    static Outcome wait_for(Fence fence) { return {VIDMM_STILL_DRAWING, fence}; }
    static Outcome submit_first() { return {VIDMM_SUBMIT_FIRST}; }
    static Outcome no_room() { return {VIDMM_ERROR_OUT_OF_VIDEO_MEMORY}; }
    [[nodiscard]] bool ok() const { return result == VIDMM_OK; }
    [[nodiscard]] bool is_no_room() const { return result == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY; }
};

}  // namespace vidmm::core
