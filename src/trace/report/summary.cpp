#include "trace/report/summary.hpp"

namespace vidmm::trace::report {

void Summary::start(std::span<const replay::Gauge> live_gauges) {
    live_gauges_ = live_gauges;
}

void Summary::note(const ReplayEvent& event) {
    frames.note(event);
    maps.note(event);
    if (event.is_replayers) return replayers.add(EventTotal::of(event));
    totals.add(EventTotal::of(event));
    ledger.note(event);
    statistics.note(event);
    leaks.note(event);
    if (event.kind == Kind::waited) {
        longest_waits.push_back(event);
        keep_heaviest(longest_waits, kLongestWaits, &ReplayEvent::duration_ns);
    }
}

void Summary::end_frame(const replay::FrameEnd& frame, const replay::Survey& survey) {
    maps.end_frame(frame, frames.current().cost(), survey);
    frames.end_frame(frame, live_gauges_);
    if (frame.is_whole) {
        ++whole_frames;
    } else {
        gauges.assign(live_gauges_.begin(), live_gauges_.end());
    }
}

}  // namespace vidmm::trace::report
