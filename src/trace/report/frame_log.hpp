// What happened in each frame, and the charts' bounded number of columns. When those run out,
// neighbours are joined: the result keeps the peaks of both, and stands for the costlier frame.
#pragma once

#include <span>
#include <vector>

#include "trace/report/frame_items.hpp"

namespace vidmm::trace::report {

struct FrameDetails {
    replay::FrameEnd frame;
    EventTotals totals;
    EventTotals replayers;
    std::vector<Row> rows;
};

struct Level {
    uint64_t committed = 0;
    uint64_t used = 0;
    uint64_t budget = 0;
};

struct Column {
    FrameDetails costliest;
    EventTotals peaks;          // The most in one frame, by kind alone.
    std::vector<Level> levels;  // The highest, for each gauge.
    uint64_t live_bytes = 0;
};

class FrameLog {
public:
    static constexpr size_t kMaxColumns = 4096;
    // Totals and rows of `others`, together.
    static constexpr size_t kMaxOtherItems = 100'000;

    void note(const ReplayEvent& event);
    void end_frame(const replay::FrameEnd& frame, std::span<const replay::Gauge> gauges);

    // Of the frame under way.
    [[nodiscard]] const EventTotals& current() const { return current_.totals; }
    // Column n has the frames from n times this.
    [[nodiscard]] uint64_t frames_in_a_column() const { return span_; }
    [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
    // Frames that are not the costliest of their column, in no order. In a very long trace the
    // least notable are missing.
    [[nodiscard]] const std::vector<FrameDetails>& others() const { return others_; }

private:
    void join(Column& column, Column next);
    void keep_other(FrameDetails details);

    FrameDetails current_;
    FrameItems items_;
    std::vector<Column> columns_;
    uint64_t span_ = 1;
    std::vector<FrameDetails> others_;
    size_t other_items_ = 0;
};

}  // namespace vidmm::trace::report
