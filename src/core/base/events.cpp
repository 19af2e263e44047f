#include "core/base/events.hpp"

namespace vidmm::core {

void Events::deliver(vidmm_event event, const EventResource& resource) const noexcept {
    event.frame = frames_;
    event.resource = resource.handle;
    event.tag = resource.tag;
    event.name = resource.name;
    if (event.bytes == 0) event.bytes = resource.size;
    config_.on_event(config_.user, &event);
}

void Events::note_move(vidmm_event_kind kind, Reason reason,
                       const EventResource& resource) noexcept {
    (kind == VIDMM_EVENT_PAGED_IN    ? totals.paged_in
     : kind == VIDMM_EVENT_PAGED_OUT ? totals.paged_out
     : kind == VIDMM_EVENT_COMPACTED ? totals.compacted
                                     : totals.discarded) += resource.size;
    if (reason.code == VIDMM_REASON_NONE) reason.code = VIDMM_REASON_NEEDED;
    emit({.kind = kind, .reason = reason.code, .cause = reason.resource}, resource);
}

void Events::note_stall(vidmm_event_kind kind, vidmm_reason reason, const EventResource& resource,
                        uint64_t nanoseconds) noexcept {
    totals.cpu_wait_ns += nanoseconds;
    if (kind == VIDMM_EVENT_PUT_OFF) ++totals.deferrals;
    if (reason == VIDMM_REASON_NONE) reason = VIDMM_REASON_BUSY;
    emit({.kind = kind, .reason = reason, .duration_ns = nanoseconds}, resource);
}

void Events::end_frame() noexcept {
    emit({.kind = VIDMM_EVENT_FRAME});
    ++frames_;
    at_frame_start_ = std::exchange(at_frame_end_, totals);
}

void Events::fill_stats(vidmm_frame_stats& stats) const {
    const auto in_frame = [this](uint64_t Totals::*total) {
        return at_frame_end_.*total - at_frame_start_.*total;
    };
    stats.frames = frames_;
    stats.submissions = in_frame(&Totals::submissions);
    stats.put_offs = in_frame(&Totals::deferrals);
    stats.paged_in_bytes = in_frame(&Totals::paged_in);
    stats.paged_out_bytes = in_frame(&Totals::paged_out);
    stats.compacted_bytes = in_frame(&Totals::compacted);
    stats.discarded_bytes = in_frame(&Totals::discarded);
    stats.cpu_waits = in_frame(&Totals::cpu_waits);
    stats.cpu_wait_ns = in_frame(&Totals::cpu_wait_ns);
}

}  // namespace vidmm::core
