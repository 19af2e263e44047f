// Streams a replay as trace-event JSON, which Perfetto and chrome://tracing open. Its size
// follows what happened: counters are written when they change, and empty frames share a slice.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/output_file.hpp"
#include "trace/report/event_totals.hpp"

namespace vidmm::trace::report {

class Timeline final : public replay::Observer {
public:
    // The caller commits the file once the replay has ended.
    Timeline(OutputFile& file, std::string_view trace);

    void start(std::span<const replay::Gauge> gauges) override;
    void note(const ReplayEvent& event) override;
    void end_frame(const replay::FrameEnd& frame, const replay::Survey& survey) override;

private:
    enum class Track : uint8_t;

    // Frames that make one slice.
    struct Stretch {
        replay::FrameEnd first;
        replay::FrameEnd last;
        uint64_t empty_submissions = 0;
    };

    static Track track_of(Kind kind);
    void add_frames(const Stretch& frames);
    void open_event(std::string_view name, Track track, uint64_t frame, uint64_t start_ns,
                    uint64_t duration_ns, bool is_slice);
    void add_details(const ReplayEvent& event);
    void count(std::string_view name, std::string_view series, uint64_t ns, uint64_t value);
    void count_committed(size_t gauge, uint64_t ns);
    void count_levels(uint64_t ns);
    void flush();

    OutputFile& file_;
    std::string text_;  // Not yet written.
    std::span<const replay::Gauge> gauges_;
    uint64_t frame_ = 0;
    EventTotals totals_;  // These two are of the frame under way.
    uint64_t empty_submissions_ = 0;
    std::optional<Stretch> empty_frames_;  // Not yet written.
    // The last value of each counter, by name and series.
    std::map<std::pair<std::string_view, std::string_view>, uint64_t> counters_;
    std::vector<uint64_t> free_from_ns_;  // For each track.
};

}  // namespace vidmm::trace::report
