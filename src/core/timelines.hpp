// How far each queue and lane has come, and the algebra of fences. Under the manager's lock.
#pragma once

#include "core/device.hpp"

namespace vidmm::core {

class Timelines {
public:
    Timelines(HostMemory* memory, Device& device, uint32_t queue_count);

    [[nodiscard]] const Clock& submitted() const { return submitted_; }
    [[nodiscard]] const Clock& completed() const { return completed_; }

    // Whether every point of `fence` is at or below `clock`.
    [[nodiscard]] bool within(Fence fence, const Clock& clock) const {
        return fence.timeline() == Fence::kJoin ? join_within(fence, clock)
                                                : fence.value() <= clock[fence.timeline()];
    }
    // As of the last poll.
    [[nodiscard]] bool passed(Fence fence) const { return within(fence, completed_); }
    [[nodiscard]] bool is_submitted(Fence fence) const { return within(fence, submitted_); }

    // A fence that passes when both have.
    [[nodiscard]] Fence join(Fence a, Fence b) noexcept;
    void raise(Clock& clock, Fence fence) const noexcept;
    // One point of a fence that has not passed.
    [[nodiscard]] Fence blocker(Fence fence) const noexcept;
    [[nodiscard]] Fence all_submitted() noexcept;
    // Adds, for each submitted lane point, the queue point that carried it.
    void add_carriers(Clock& clock) const noexcept;

    void poll();
    void reserve_flight() { reserve_more(flights_, kMaxQueues); }
    void note_submitted(Fence queue_point) noexcept;
    void note_carried(Fence lane_point, Fence queue_point) noexcept;

private:
    struct Flight {
        Fence packet;
        Fence carrier;
    };
    static constexpr uint64_t kJoinCapacity = 512;

    [[nodiscard]] bool join_within(Fence fence, const Clock& clock) const;
    [[nodiscard]] const Clock* clock_of(Fence join) const;

    Device& device_;
    uint32_t queue_count_;
    Clock submitted_{};
    Clock completed_{};
    Vector<Flight> flights_;  // In order of submission.
    Vector<Clock> joins_;     // A ring. Those before first_join_ have passed.
    uint64_t first_join_ = 0;
    uint64_t end_join_ = 0;
};

}  // namespace vidmm::core
