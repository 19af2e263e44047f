// Pictures of the blocks at the ends of a few frames: evenly spaced ones, the costliest and the
// last.
#pragma once

#include <array>
#include <vector>

#include "trace/report/event_totals.hpp"

namespace vidmm::trace::report {

// In the order in which one speaks for a run of several resources.
enum class Activity : uint8_t { in_frame, recent, dynamic, pinned, idle, offered };
inline constexpr std::array kActivityNames{"now", "recent", "dynamic", "pinned", "idle", "offered"};

// One resource, or in a crowded map a run of small ones.
struct Patch {
    uint64_t offset = 0;
    uint64_t extent = 0;
    uint64_t count = 0;
    Activity activity{};
    ResourceInfoPtr largest;
};

struct BlockPicture {
    uint64_t number = 0;
    size_t gauge = 0;
    uint64_t size = 0;
    uint64_t filled = 0;
    bool is_replayers = false;
    std::vector<Patch> patches;
};

struct BlockMap {
    uint64_t frame = 0;
    uint64_t cost = 0;
    std::vector<BlockPicture> blocks;  // The largest first.
    uint64_t blocks_left_out = 0;
};

class BlockMaps {
public:
    static constexpr uint64_t kRecentFrames = 60;

    void note(const ReplayEvent& event);
    void end_frame(const replay::FrameEnd& frame, uint64_t cost, const replay::Survey& survey);

    // By frame.
    [[nodiscard]] std::vector<const BlockMap*> all() const;

private:
    bool ranks(uint64_t cost) const;

    std::vector<BlockMap> regular_;
    uint64_t interval_ = 1;
    std::vector<BlockMap> costliest_;  // Costliest first.
    uint64_t live_ = 0;
    // Resources that surveys of costly frames may still visit. It grows with the replay's own work,
    // so ever costlier frames cannot make the time quadratic.
    uint64_t allowance_ = uint64_t{1} << 20;
};

}  // namespace vidmm::trace::report
