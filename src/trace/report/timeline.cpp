#include "trace/report/timeline.hpp"

#include <fmt/core.h>

#include <array>
#include <iterator>

#include "trace/names.hpp"
#include "trace/writer.hpp"

namespace vidmm::trace::report {
namespace {

constexpr size_t kTimelineFlushBytes = size_t{256} << 10;
// Viewers drop slices that cross. Two threads can wait at once under --via wddm, and slices that
// touch can cross once their times are rounded.
constexpr uint64_t kSliceGapNs = 10;
constexpr std::array kTrackNames{"Frames",    "Submissions", "Stalls",  "Pacing",
                                 "Moves",     "Uploads",     "Renames", "Offers",
                                 "Resources", "Blocks",      "Budget"};

template <class... Values>
void append(std::string& text, fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(text), format, std::forward<Values>(values)...);
}

// The format's unit is the microsecond.
void append_time(std::string& text, std::string_view key, uint64_t ns) {
    append(text, R"("{}":{}.{:03},)", key, ns / 1000, ns % 1000);
}

}  // namespace

// As kTrackNames.
enum class Timeline::Track : uint8_t {
    frames,
    submissions,
    stalls,
    pacing,
    moves,
    uploads,
    renames,
    offers,
    resources,
    blocks,
    budget,
};

Timeline::Track Timeline::track_of(Kind kind) {
    switch (kind) {
        case Kind::submitted:
        case Kind::split: return Track::submissions;
        case Kind::waited:
        case Kind::put_off: return Track::stalls;
        case Kind::paced: return Track::pacing;
        case Kind::missed:
        case Kind::system_use:
        case Kind::paged_in:
        case Kind::paged_out:
        case Kind::compacted: return Track::moves;
        case Kind::uploaded: return Track::uploads;
        case Kind::renamed: return Track::renames;
        case Kind::offered:
        case Kind::dropped:
        case Kind::reclaimed_intact:
        case Kind::reclaimed_discarded: return Track::offers;
        case Kind::created:
        case Kind::destroyed: return Track::resources;
        case Kind::block_allocated:
        case Kind::block_freed: return Track::blocks;
        case Kind::budget_set:
        case Kind::trimmed: break;
    }
    return Track::budget;
}

Timeline::Timeline(OutputFile& file, std::string_view trace)
    : file_(file), free_from_ns_(kTrackNames.size()) {
    append(text_,
           R"({{"displayTimeUnit":"ms","traceEvents":[)"
           "\n"
           R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
           json_string(fmt::format("vidmm replay {}", trace)));
    for (size_t track = 0; track < kTrackNames.size(); ++track) {
        append(
            text_,
            ",\n"
            R"({{"ph":"M","pid":1,"tid":{0},"name":"thread_name","args":{{"name":"{1}"}}}},)"
            "\n"
            R"({{"ph":"M","pid":1,"tid":{0},"name":"thread_sort_index","args":{{"sort_index":{0}}}}})",
            track + 1, kTrackNames[track]);
    }
}

void Timeline::start(std::span<const replay::Gauge> gauges) {
    gauges_ = gauges;
    for (size_t gauge = 0; gauge < gauges_.size(); ++gauge) count_committed(gauge, 0);
    count_levels(0);
}

void Timeline::note(const ReplayEvent& event) {
    if (event.is_idle) {
        if (event.kind == Kind::submitted) ++empty_submissions_;
        return;
    }
    totals_.add(EventTotal::of(event));
    // There can be thousands in every frame, so they only make a counter.
    if (event.kind == Kind::missed || event.kind == Kind::system_use) return;

    const Track track = track_of(event.kind);
    uint64_t start_ns = event.end_ns - std::min(event.end_ns, event.duration_ns);
    if (event.duration_ns != 0) {
        uint64_t& free_from_ns = free_from_ns_[static_cast<size_t>(track)];
        start_ns = std::min(std::max(start_ns, free_from_ns), event.end_ns);
        free_from_ns = event.end_ns + kSliceGapNs;
    }
    std::string name = replay::kKindNames[static_cast<size_t>(event.kind)];
    if (event.reason != VIDMM_REASON_NONE) {
        append(name, ": {}", vidmm_reason_name(event.reason));
    }
    open_event(name, track, frame_, start_ns, event.end_ns - start_ns, event.duration_ns != 0);
    add_details(event);
    text_ += "}}";

    if (track == Track::blocks) {
        count_committed(event.gauge, event.end_ns);
        if (gauges_[event.gauge].is_video) count_committed(0, event.end_ns);
    }
    if (text_.size() >= kTimelineFlushBytes) flush();
}

void Timeline::end_frame(const replay::FrameEnd& frame, const replay::Survey& /*survey*/) {
    const bool is_empty = frame.is_whole && totals_.list().empty();
    if (!is_empty && empty_frames_) {
        add_frames(*empty_frames_);
        empty_frames_.reset();
    }

    for (const Kind kind : {Kind::uploaded, Kind::paged_in, Kind::paged_out, Kind::compacted,
                            Kind::missed, Kind::system_use}) {
        count("Frame", replay::kKindNames[static_cast<size_t>(kind)], frame.start_ns,
              totals_.of(kind).bytes);
    }
    count("Frame", "live", frame.start_ns, frame.peak_live_bytes);
    count_levels(frame.end_ns);

    if (is_empty) {
        if (!empty_frames_) empty_frames_ = Stretch{.first = frame};
        empty_frames_->last = frame;
        empty_frames_->empty_submissions += empty_submissions_;
    } else {
        add_frames({frame, frame, empty_submissions_});
    }
    totals_ = {};
    empty_submissions_ = 0;
    ++frame_;

    if (!frame.is_whole) text_ += "\n]}\n";
    if (!frame.is_whole || text_.size() >= kTimelineFlushBytes) flush();
}

void Timeline::add_frames(const Stretch& frames) {
    const replay::FrameEnd& first = frames.first;
    const replay::FrameEnd& last = frames.last;
    std::string name = first.number == last.number
                           ? fmt::format("frame {}", first.number)
                           : fmt::format("frames {} to {}", first.number, last.number);
    if (!first.is_whole) name = "after the last frame";
    open_event(name, Track::frames, first.number, first.start_ns, last.end_ns - first.start_ns,
               true);
    if (frames.empty_submissions != 0) {
        append(text_, R"(,"empty_submissions":{})", frames.empty_submissions);
    }
    append(text_, R"(,"first_line":{},"last_line":{}}}}})", first.first_line, last.last_line);
}

// Leaves the arguments open.
void Timeline::open_event(std::string_view name, Track track, uint64_t frame, uint64_t start_ns,
                          uint64_t duration_ns, bool is_slice) {
    append(text_, ",\n{{\"ph\":\"{}\",\"pid\":1,\"tid\":{},", is_slice ? 'X' : 'i',
           static_cast<size_t>(track) + 1);
    append_time(text_, "ts", start_ns);
    if (is_slice) {
        append_time(text_, "dur", duration_ns);
    } else {
        text_ += R"("s":"t",)";
    }
    append(text_, R"("name":"{}","args":{{"frame":{})", name, frame);
}

void Timeline::add_details(const ReplayEvent& event) {
    append(text_, R"(,"line":{})", event.line);
    if (event.bytes != 0) append(text_, R"(,"bytes":{})", event.bytes);
    if (const ResourceInfoPtr& resource = event.resource) {
        append(text_, R"(,"id":{},"resource":{})", resource->id, json_string(resource->name));
        if (track_of(event.kind) == Track::offers) {
            append(text_, R"(,"priority":"{}")",
                   kOfferPriorityNames[static_cast<size_t>(resource->offer_priority)]);
        }
    }
    if (event.cause) append(text_, R"(,"for":{})", json_string(event.cause->name));
    if (event.is_replayers) text_ += R"(,"by":"replayer")";
    if (event.gauge != 0) append(text_, R"(,"heap":{})", event.gauge - 1);
}

void Timeline::count(std::string_view name, std::string_view series, uint64_t ns, uint64_t value) {
    const auto [last, is_first] = counters_.try_emplace({name, series}, value);
    if (!is_first && std::exchange(last->second, value) == value) return;
    text_ += ",\n{\"ph\":\"C\",\"pid\":1,";
    append_time(text_, "ts", ns);
    append(text_, R"("name":"{}: {}","args":{{"bytes":{}}}}})", name, series, value);
}

void Timeline::count_committed(size_t gauge, uint64_t ns) {
    count(gauges_[gauge].name, "committed", ns, gauges_[gauge].committed);
}

void Timeline::count_levels(uint64_t ns) {
    count(gauges_[0].name, "budget", ns, gauges_[0].budget);
    for (const replay::Gauge& gauge : gauges_) count(gauge.name, "used", ns, gauge.used);
}

void Timeline::flush() {
    file_.write(text_);
    text_.clear();
}

}  // namespace vidmm::trace::report
