#include "core/events.hpp"

namespace vidmm::core {

Events::Events(const vidmm_manager_desc& config, const SlotTable& slots)
    : config_(config), slots_(slots), mask_(config.on_event != nullptr ? config.events : 0) {}

void Events::deliver(vidmm_event event, const Slot* resource) const noexcept {
    event.frame = frames_;
    event.name = "";
    if (resource != nullptr) {
        event.resource = resource->handle();
        event.tag = resource->tag;
        event.name = resource->name();
        if (event.bytes == 0) event.bytes = resource->size;
    }
    config_.on_event(config_.user, &event);
}

void Events::send_move(vidmm_event_kind kind, const Slot* resource) const noexcept {
    if (resource == nullptr) return;
    const bool has_reason = motive_.reason != VIDMM_REASON_NONE;
    send({.kind = kind,
          .reason = has_reason ? motive_.reason : VIDMM_REASON_NEEDED,
          .cause = motive_.resource},
         resource);
}

void Events::send_stall(vidmm_event_kind kind, Motive motive, uint64_t nanoseconds) const noexcept {
    if (!wants(kind)) return;
    const bool has_reason = motive.reason != VIDMM_REASON_NONE;
    deliver({.kind = kind,
             .reason = has_reason ? motive.reason : VIDMM_REASON_BUSY,
             .duration_ns = nanoseconds},
            slots_.find_live(motive.resource));
}

void Events::note_wait(Motive motive, uint64_t nanoseconds) noexcept {
    totals.cpu_wait_ns += nanoseconds;
    send_stall(VIDMM_EVENT_WAITED, motive, nanoseconds);
}

void Events::note_put_off(Motive motive) noexcept {
    ++totals.put_offs;
    send_stall(VIDMM_EVENT_PUT_OFF, motive, 0);
}

void Events::end_frame() noexcept {
    send({.kind = VIDMM_EVENT_FRAME});
    ++frames_;
    at_frame_start_ = std::exchange(at_frame_end_, totals);
}

void Events::fill_stats(vidmm_frame_stats& stats) const {
    const auto in_frame = [this](uint64_t Totals::*total) {
        return at_frame_end_.*total - at_frame_start_.*total;
    };
    stats.frames = frames_;
    stats.submissions = in_frame(&Totals::submissions);
    stats.put_offs = in_frame(&Totals::put_offs);
    stats.paged_in_bytes = in_frame(&Totals::paged_in);
    stats.paged_out_bytes = in_frame(&Totals::paged_out);
    stats.compacted_bytes = in_frame(&Totals::compacted);
    stats.discarded_bytes = in_frame(&Totals::discarded);
    stats.cpu_waits = in_frame(&Totals::cpu_waits);
    stats.cpu_wait_ns = in_frame(&Totals::cpu_wait_ns);
}

}  // namespace vidmm::core
