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
        case Kind::missed:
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
    if (const uint64_t cost = row.tally.cost(); cost != 0) return 2 * kTier + cost;
    return row.tally.kind == Kind::put_off ? kTier + row.tally.count : row.tally.bytes;
}

// Each kind gets a few rows first, so that a flood of uploads does not hide what they pushed out.
void choose_rows(std::vector<Row>& rows) {
    constexpr size_t kRowsOfAKind = 3;
    keep_heaviest(rows, rows.size(), weigh_row);
    std::array<size_t, replay::kKindNames.size()> seen{};
    keep_heaviest(rows, FrameLog::kRowsInAColumn, [&seen](const Row& row) {
        return uint64_t{++seen[static_cast<size_t>(row.tally.kind)] <= kRowsOfAKind};
    });
    keep_heaviest(rows, rows.size(), weigh_row);
}

void raise_peak(uint64_t& peak, uint64_t value) {
    peak = std::max(peak, value);
}

void join(Column& column, Column next) {
    for (const Tally& tally : next.peaks.list()) {
        Tally& peak = column.peaks.at(tally.kind, VIDMM_REASON_NONE);
        raise_peak(peak.count, tally.count);
        raise_peak(peak.bytes, tally.bytes);
        raise_peak(peak.ns, tally.ns);
    }
    for (size_t index = 0; index < column.levels.size(); ++index) {
        raise_peak(column.levels[index].committed, next.levels[index].committed);
        raise_peak(column.levels[index].used, next.levels[index].used);
        raise_peak(column.levels[index].budget, next.levels[index].budget);
    }
    raise_peak(column.live_bytes, next.live_bytes);
    if (next.tallies.cost() <= column.tallies.cost()) return;
    column.frame = next.frame;
    column.tallies = std::move(next.tallies);
    column.rows = std::move(next.rows);
}

}  // namespace

void FrameLog::note(const Happening& happening) {
    const Tally one = Tally::of(happening);
    tallies_.add(one);
    if (!gets_a_row(one.kind)) return;
    if (rows_.size() == kMaxOpenRows) keep_rows(kMaxOpenRows / 2);
    const auto [place, is_new] =
        row_places_.try_emplace({happening.resource.get(), one.kind, one.reason}, rows_.size());
    if (is_new) {
        rows_.push_back({one, happening.resource, happening.cause, happening.line});
    } else {
        rows_[place->second].tally.add(one);
    }
}

void FrameLog::keep_rows(size_t count) {
    keep_heaviest(rows_, count, weigh_row);
    row_places_.clear();
    for (const Row& row : rows_) {
        const size_t place = row_places_.size();
        row_places_[{row.resource.get(), row.tally.kind, row.tally.reason}] = place;
    }
}

void FrameLog::end_frame(const replay::FrameEnd& frame, std::span<const replay::Gauge> gauges) {
    choose_rows(rows_);
    row_places_.clear();
    Column column{frame, std::exchange(tallies_, {}), std::exchange(rows_, {})};
    for (const Tally& tally : column.tallies.list()) {
        column.peaks.at(tally.kind, VIDMM_REASON_NONE).add(tally);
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
