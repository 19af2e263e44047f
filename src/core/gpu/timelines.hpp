// How far each timeline has come, and how fences compare and combine. Under the manager's lock.
#pragma once

#include "core/gpu/device.hpp"

namespace vidmm::core {

// A submission of the caller's, and all that has passed once it has.
struct Submission {
    Fence point;
    TimelineValues covers{};
};

class Timelines {
public:
    Timelines(HostMemory* memory, Device& device, uint32_t queue_count);

    [[nodiscard]] const TimelineValues& submitted() const { return submitted_; }
    [[nodiscard]] const TimelineValues& completed() const { return completed_; }

    // Whether every point of `fence` is at or below `values`.
    [[nodiscard]] bool within(Fence fence, const TimelineValues& values) const {
        return fence.timeline() == Fence::kJoin ? join_within(fence, values)
                                                : fence.value() <= values[fence.timeline()];
    }
    // As of the last poll.
    [[nodiscard]] bool passed(Fence fence) const { return within(fence, completed_); }
    [[nodiscard]] bool is_submitted(Fence fence) const { return within(fence, submitted_); }

    // A fence that passes when both have.
    [[nodiscard]] Fence join(Fence a, Fence b) noexcept {
        if (a == b || passed(a)) return b;
        return passed(b) ? a : join_pending(a, b);
    }
    // The same with a submission, which mostly covers the fence and then needs no join.
    void extend(Fence& fence, const Submission& submission) noexcept {
        const bool is_covered =
            fence.timeline() == submission.point.timeline() || within(fence, submission.covers);
        fence = is_covered ? submission.point : join(fence, submission.point);
    }
    void raise(TimelineValues& values, Fence fence) const noexcept;
    // One point of a fence that has not passed.
    [[nodiscard]] Fence blocker(Fence fence) const noexcept;
    [[nodiscard]] Fence all_submitted() noexcept;
    // Adds, for each submitted transfer batch, the submission that it was part of.
    void add_submissions(TimelineValues& values) const noexcept;

    // False if nothing has finished since the last call.
    bool poll();
    // Rises whenever a poll finds progress.
    [[nodiscard]] uint64_t progress_count() const { return progress_count_; }

    // A frame ends with vidmm_maintain, or after many submissions without it.
    [[nodiscard]] uint64_t frame() const { return frame_; }
    void next_frame() noexcept { ++frame_; }

    void reserve_transfer_batch() { reserve_more(in_flight_, kMaxQueues); }
    void note_submitted(Fence submission) noexcept;
    void note_transfers_submitted(Fence transfers, Fence submission) noexcept;

private:
    struct TransferBatch {
        Fence transfers;
        Fence submission;
    };
    static constexpr uint64_t kJoinCapacity = 512;

    [[nodiscard, gnu::noinline]] Fence join_pending(Fence a, Fence b) noexcept;
    [[nodiscard, gnu::noinline]] bool join_within(Fence fence, const TimelineValues& values) const;
    [[nodiscard]] const TimelineValues* values_of(Fence join) const;

    Device& device_;
    uint32_t queue_count_;
    TimelineValues submitted_{};
    TimelineValues completed_{};
    Vector<TransferBatch> in_flight_;  // In order of submission.
    Vector<TimelineValues> joins_;     // A ring. Those before first_join_ have passed.
    uint64_t first_join_ = 0;
    uint64_t end_join_ = 0;
    uint64_t progress_count_ = 0;
    uint64_t frame_ = 0;
};

}  // namespace vidmm::core
