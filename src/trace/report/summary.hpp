// All that the page shows of a replay. Its size follows the live resources, and not the trace's
// length.
#pragma once

#include <vector>

#include "trace/report/block_maps.hpp"
#include "trace/report/frame_log.hpp"
#include "trace/report/leaks.hpp"
#include "trace/report/ledger.hpp"
#include "trace/report/resource_statistics.hpp"

namespace vidmm::trace::report {

class Summary final : public replay::Observer {
public:
    static constexpr size_t kLongestWaits = 10;

    void start(std::span<const replay::Gauge> live_gauges) override;
    void note(const ReplayEvent& event) override;
    void end_frame(const replay::FrameEnd& frame, const replay::Survey& survey) override;

    std::vector<replay::Gauge> gauges;  // As the replay ended.
    uint64_t whole_frames = 0;
    EventTotals totals;  // The program's, as are the waits, the ledger and the statistics.
    EventTotals replayers;
    std::vector<ReplayEvent> longest_waits;  // Longest first.
    Ledger ledger;
    FrameLog frames;
    ResourceStatistics statistics;
    Leaks leaks;
    BlockMaps maps;

private:
    std::span<const replay::Gauge> live_gauges_;
};

}  // namespace vidmm::trace::report
