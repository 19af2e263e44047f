#include "trace/report/summary.hpp"

namespace vidmm::trace::report {
namespace {

bool is_of_offer(Kind kind) {
    return kind == Kind::offered || kind == Kind::dropped || kind == Kind::reclaimed_intact ||
           kind == Kind::reclaimed_discarded;
}

uint64_t length_of(const Wait& wait) {
    return wait.happening.duration_ns;
}

}  // namespace

void Summary::start(std::span<const replay::Gauge> live_gauges) {
    live_gauges_ = live_gauges;
}

void Summary::note(const Happening& happening) {
    totals.add(Tally::of(happening));
    frames.note(happening);
    accounts.note(happening);
    maps.note(happening);
    if (is_of_offer(happening.kind) && happening.resource != nullptr) {
        offers[static_cast<size_t>(happening.resource->offer_priority)].add(Tally::of(happening));
    }
    if (happening.kind == Kind::waited) {
        longest_waits.push_back({happening, whole_frames});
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
