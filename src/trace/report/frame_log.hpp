// What happened in each frame, in a bounded number of columns. When they run out, neighbours are
// joined: the result keeps the peaks of both, and the details of the costlier frame.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "trace/report/event_totals.hpp"

namespace vidmm::trace::report {

// One resource's events of one kind and reason, in one frame.
struct Row {
    EventTotal total;
    ResourceInfoPtr resource;
    ResourceInfoPtr cause;  // These two are of the first event.
    uint64_t line = 0;
};

struct Level {
    uint64_t committed = 0;
    uint64_t used = 0;
    uint64_t budget = 0;
};

struct Column {
    replay::FrameEnd frame;  // These three are of the costliest frame.
    EventTotals totals;
    std::vector<Row> rows;  // The costliest first.

    EventTotals peaks;          // The most in one frame, by kind alone.
    std::vector<Level> levels;  // The highest, for each gauge.
    uint64_t live_bytes = 0;
};

class FrameLog {
public:
    static constexpr size_t kMaxColumns = 4096;
    static constexpr size_t kRowsInAColumn = 10;

    void note(const ReplayEvent& event);
    void end_frame(const replay::FrameEnd& frame, std::span<const replay::Gauge> gauges);

    // Of the frame under way.
    [[nodiscard]] const EventTotals& current() const { return totals_; }
    // Column n has the frames from n times this.
    [[nodiscard]] uint64_t frames_in_a_column() const { return span_; }
    [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

private:
    void keep_rows(size_t count);

    EventTotals totals_;
    std::vector<Row> rows_;
    std::map<std::tuple<const replay::ResourceInfo*, Kind, vidmm_reason>, size_t> row_places_;
    std::vector<Column> columns_;
    uint64_t span_ = 1;
};

}  // namespace vidmm::trace::report
