#include "trace/report/summary.hpp"

namespace vidmm::trace::report {
namespace {

bool is_of_offer(Kind kind) {
    return kind == Kind::offered || kind == Kind::dropped || kind == Kind::reclaimed_intact ||
           kind == Kind::reclaimed_discarded;
}

uint64_t length_of(const Wait& wait) {
    return wait.event.duration_ns;
}

}  // namespace

void Summary::start(std::span<const replay::Gauge> live_gauges) {
    live_gauges_ = live_gauges;
}

void Summary::note(const ReplayEvent& event) {
    totals.add(EventTotal::of(event));
    frames.note(event);
    statistics.note(event);
    maps.note(event);
    if (is_of_offer(event.kind) && event.resource != nullptr) {
        offers[static_cast<size_t>(event.resource->offer_priority)].add(EventTotal::of(event));
    }
    if (event.kind == Kind::waited) {
        longest_waits.push_back({event, whole_frames});
        keep_heaviest(longest_waits, kLongestWaits, length_of);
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
