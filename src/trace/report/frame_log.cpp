#include "trace/report/frame_log.hpp"

#include <array>
#include <utility>

namespace vidmm::trace::report {
namespace {

// Past this, the cheaper half of a frame's rows is forgotten.
constexpr size_t kMaxOpenRows = 16384;

bool gets_a_row(Kind kind) {
    switch (kind) {
        case Kind::uploaded:
        case Kind::system_use:
        case Kind::paged_in:
        case Kind::paged_out:
        case Kind::compacted:
        case Kind::dropped:
        case Kind::reclaimed_discarded:
        case Kind::waited:
        case Kind::put_off: return true;
        default: return false;
    }
}

// Whatever costs time comes first, then calls that were put off, then the rest by size.
uint64_t weigh_row(const Row& row) {
    constexpr uint64_t kTier = uint64_t{1} << 62;
    if (const uint64_t cost = row.total.cost(); cost != 0) return 2 * kTier + cost;
    return row.total.kind == Kind::put_off ? kTier + row.total.count : row.total.bytes;
}

// Each kind gets a few rows first, so that a flood of uploads does not hide what they pushed out.
void choose_rows(std::vector<Row>& rows) {
    constexpr size_t kRowsOfAKind = 3;
    keep_heaviest(rows, rows.size(), weigh_row);
    std::array<size_t, replay::kKindNames.size()> seen{};
    keep_heaviest(rows, FrameLog::kRowsInAColumn, [&seen](const Row& row) {
        return uint64_t{++seen[static_cast<size_t>(row.total.kind)] <= kRowsOfAKind};
    });
    keep_heaviest(rows, rows.size(), weigh_row);
}

void raise_peak(uint64_t& peak, uint64_t value) {
    peak = std::max(peak, value);
}

void join(Column& column, Column next) {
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
    if (next.totals.cost() <= column.totals.cost()) return;
    column.frame = next.frame;
    column.totals = std::move(next.totals);
    column.rows = std::move(next.rows);
}

}  // namespace

void FrameLog::note(const ReplayEvent& event) {
    const EventTotal one = EventTotal::of(event);
    totals_.add(one);
    if (!gets_a_row(one.kind)) return;
    if (rows_.size() == kMaxOpenRows) keep_rows(kMaxOpenRows / 2);
    const auto [place, is_new] =
        row_places_.try_emplace({event.resource.get(), one.kind, one.reason}, rows_.size());
    if (is_new) {
        rows_.push_back({one, event.resource, event.cause, event.line});
    } else {
        rows_[place->second].total.add(one);
    }
}

void FrameLog::keep_rows(size_t count) {
    keep_heaviest(rows_, count, weigh_row);
    row_places_.clear();
    for (const Row& row : rows_) {
        const size_t place = row_places_.size();
        row_places_[{row.resource.get(), row.total.kind, row.total.reason}] = place;
    }
}

void FrameLog::end_frame(const replay::FrameEnd& frame, std::span<const replay::Gauge> gauges) {
    choose_rows(rows_);
    row_places_.clear();
    Column column{frame, std::exchange(totals_, {}), std::exchange(rows_, {})};
    for (const EventTotal& total : column.totals.list()) {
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

}  // namespace vidmm::trace::report
