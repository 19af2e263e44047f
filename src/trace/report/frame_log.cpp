#include "trace/report/frame_log.hpp"

#include <utility>

namespace vidmm::trace::report {
namespace {

void raise_peak(uint64_t& peak, uint64_t value) {
    peak = std::max(peak, value);
}

size_t items_in(const FrameDetails& details) {
    return 1 + details.totals.list().size() + details.replayers.list().size() + details.rows.size();
}

// Frames with a stall or a lost offer come first, since the page's tables lead to them.
uint64_t notability(const FrameDetails& details) {
    const bool has_incident = std::ranges::any_of(details.totals.list(), [](const EventTotal& one) {
        return is_stall(one.kind) || one.kind == Kind::dropped ||
               one.kind == Kind::reclaimed_discarded;
    });
    return (has_incident ? uint64_t{1} << 62 : 0) + details.totals.cost();
}

}  // namespace

void FrameLog::note(const ReplayEvent& event) {
    if (event.is_replayers) return current_.replayers.add(EventTotal::of(event));
    current_.totals.add(EventTotal::of(event));
    items_.note(event);
}

void FrameLog::end_frame(const replay::FrameEnd& frame, std::span<const replay::Gauge> gauges) {
    current_.frame = frame;
    current_.rows = items_.take();
    Column column{std::exchange(current_, {})};
    for (const EventTotal& total : column.costliest.totals.list()) {
        column.peaks.at(total.kind, VIDMM_REASON_NONE).add(total);
    }
    for (const replay::Gauge& gauge : gauges) {
        column.levels.push_back({gauge.peak_committed, gauge.used, gauge.budget});
    }
    column.live_bytes = frame.peak_live_bytes;

    if (frame.number / span_ == kMaxColumns) {
        for (size_t index = 0; index < kMaxColumns / 2; ++index) {
            if (index != 0) columns_[index] = std::move(columns_[2 * index]);
            join(columns_[index], std::move(columns_[2 * index + 1]));
        }
        columns_.resize(kMaxColumns / 2);
        span_ *= 2;
    }
    if (frame.number % span_ == 0) {
        columns_.push_back(std::move(column));
    } else {
        join(columns_.back(), std::move(column));
    }
}

void FrameLog::join(Column& column, Column next) {
    for (const EventTotal& total : next.peaks.list()) {
        EventTotal& peak = column.peaks.at(total.kind, VIDMM_REASON_NONE);
        raise_peak(peak.count, total.count);
        raise_peak(peak.bytes, total.bytes);
        raise_peak(peak.ns, total.ns);
    }
    for (size_t index = 0; index < column.levels.size(); ++index) {
        raise_peak(column.levels[index].committed, next.levels[index].committed);
        raise_peak(column.levels[index].used, next.levels[index].used);
        raise_peak(column.levels[index].budget, next.levels[index].budget);
    }
    raise_peak(column.live_bytes, next.live_bytes);
    const auto rank = [](const FrameDetails& details) {
        return std::pair(details.totals.cost(), notability(details));
    };
    if (rank(next.costliest) > rank(column.costliest)) std::swap(column.costliest, next.costliest);
    keep_other(std::move(next.costliest));
}

void FrameLog::keep_other(FrameDetails details) {
    other_items_ += items_in(details);
    others_.push_back(std::move(details));
    if (other_items_ <= kMaxOtherItems) return;
    keep_heaviest(others_, others_.size(), notability);
    for (; other_items_ > kMaxOtherItems * 3 / 4; others_.pop_back()) {
        other_items_ -= items_in(others_.back());
    }
}

}  // namespace vidmm::trace::report
