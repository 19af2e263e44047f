// What the manager tells the program about itself: events and running totals. Under the manager's
// lock, but for `wants`.
#pragma once

#include "core/base/call_context.hpp"

namespace vidmm::core {

struct Totals {
    uint64_t submissions = 0;
    uint64_t deferrals = 0;
    uint64_t paged_in = 0;
    uint64_t paged_out = 0;
    uint64_t compacted = 0;
    uint64_t discarded = 0;
    uint64_t cpu_waits = 0;
    uint64_t cpu_wait_ns = 0;
};

// The members of an event that describe its resource.
struct EventResource {
    vidmm_resource handle = 0;
    uint64_t tag = 0;
    const char* name = "";
    uint64_t size = 0;
};

constexpr vidmm_event_kind move_event(bool was_in_video, bool is_in_video) {
    if (was_in_video == is_in_video) return VIDMM_EVENT_COMPACTED;
    return was_in_video ? VIDMM_EVENT_PAGED_OUT : VIDMM_EVENT_PAGED_IN;
}

class Events {
public:
    explicit Events(const vidmm_manager_desc& config)
        : config_(config), mask_(config.on_event != nullptr ? config.events : 0) {}

    [[nodiscard]] bool wants(vidmm_event_kind kind) const { return has_bit(mask_, kind); }
    [[nodiscard]] bool wants_any() const { return mask_ != 0; }

    void emit(const vidmm_event& event, const EventResource& resource = {}) const noexcept {
        if (wants(event.kind)) deliver(event, resource);
    }
    // For a move or a purge. It also counts the bytes.
    void note_move(vidmm_event_kind kind, Reason reason, const EventResource& resource) noexcept;
    // For a wait or a deferral.
    void note_stall(vidmm_event_kind kind, vidmm_reason reason, const EventResource& resource,
                    uint64_t nanoseconds = 0) noexcept;

    void end_frame() noexcept;
    void fill_stats(vidmm_frame_stats& stats) const;

    Totals totals;

private:
    [[gnu::noinline]] void deliver(vidmm_event event, const EventResource& resource) const noexcept;

    const vidmm_manager_desc& config_;
    const uint64_t mask_;
    uint64_t frames_ = 0;
    Totals at_frame_start_;  // These two are of the frame that ended last.
    Totals at_frame_end_;
};

}  // namespace vidmm::core
