// Points in the GPU's future.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

// Each of the caller's queues has a timeline that counts its submissions. Each transfer queue (see
// TransferQueues) has one that counts its transfer batches.
constexpr uint32_t kMaxQueues = VIDMM_MAX_QUEUES;
constexpr uint32_t kTimelines = 2 * kMaxQueues;

constexpr uint32_t transfer_timeline(uint32_t transfer_queue) {
    return kMaxQueues + transfer_queue;
}

// A vector clock: one value for each timeline.
using TimelineValues = std::array<uint64_t, kTimelines>;

// A point on one timeline, or a join of several that Timelines keeps. The default has passed.
class Fence {
public:
    static constexpr uint32_t kJoin = kTimelines;

    constexpr Fence() = default;
    constexpr Fence(uint32_t timeline, uint64_t value) : bits_(value << 8 | timeline) {}

    [[nodiscard]] constexpr uint32_t timeline() const { return bits_ & 0xFF; }
    [[nodiscard]] constexpr uint64_t value() const { return bits_ >> 8; }
    // Whether it is one of the manager's own transfers.
    [[nodiscard]] constexpr bool is_transfer() const {
        return timeline() >= kMaxQueues && timeline() != kJoin;
    }
    constexpr bool operator==(const Fence&) const = default;

private:
    uint64_t bits_ = 0;
};

}  // namespace vidmm::core
