// What the manager tells of itself: running totals, events, and the reasons that they carry.
// Under the manager's lock, but for `wants`.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

struct Totals {
    uint64_t submissions = 0;
    uint64_t put_offs = 0;
    uint64_t paged_in = 0;
    uint64_t paged_out = 0;
    uint64_t compacted = 0;
    uint64_t discarded = 0;
    uint64_t cpu_waits = 0;
    uint64_t cpu_wait_ns = 0;
};

// Why something is moved or waited for, and the resource that this concerns, if any.
struct Motive {
    vidmm_reason reason = VIDMM_REASON_NONE;
    vidmm_resource resource = 0;
};

class Events {
public:
    // Gives the moves in its scope their reason. One that is set already stays, since it is the
    // first cause; but what makes way for hot data is not hot itself.
    class Because {
    public:
        Because(Events& events, vidmm_reason reason, vidmm_resource cause = 0)
            : events_(events), outer_(events.motive_) {
            if (outer_.reason == VIDMM_REASON_NONE || outer_.reason == VIDMM_REASON_HOT) {
                events.motive_ = {reason, cause};
            }
        }
        ~Because() { events_.motive_ = outer_; }
        Because(const Because&) = delete;
        Because& operator=(const Because&) = delete;

    private:
        Events& events_;
        Motive outer_;
    };

    Events(const vidmm_manager_desc& config, const SlotTable& slots);

    [[nodiscard]] bool wants(vidmm_event_kind kind) const { return (mask_ >> kind & 1) != 0; }
    // Adds the frame, and the members that describe `resource`.
    void send(const vidmm_event& event, const Slot* resource = nullptr) const noexcept {
        if (wants(event.kind)) deliver(event, resource);
    }
    void send_move(vidmm_event_kind kind, const Slot* resource) const noexcept;

    // Says why the step under way cannot finish, unless something that it called has said so.
    Outcome blame(Outcome outcome, vidmm_reason reason, vidmm_resource resource) noexcept {
        if (!outcome.ok() && stall_.reason == VIDMM_REASON_NONE) stall_ = {reason, resource};
        return outcome;
    }
    Motive take_blame() noexcept { return std::exchange(stall_, {}); }
    void note_wait(Motive motive, uint64_t nanoseconds) noexcept;
    void note_put_off(Motive motive) noexcept;

    void end_frame() noexcept;
    void fill_stats(vidmm_frame_stats& stats) const;

    Totals totals;

private:
    [[gnu::noinline]] void deliver(vidmm_event event, const Slot* resource) const noexcept;
    void send_stall(vidmm_event_kind kind, Motive motive, uint64_t nanoseconds) const noexcept;

    const vidmm_manager_desc& config_;
    const SlotTable& slots_;
    const uint64_t mask_;
    Motive motive_;
    Motive stall_;
    uint64_t frames_ = 0;
    Totals at_frame_start_;  // These two are of the frame that ended last.
    Totals at_frame_end_;
};

}  // namespace vidmm::core
