// What can be seen of a replay while it runs, in the trace's terms. Times are nanoseconds since its
// start.
#pragma once

#include <vidmm/vidmm.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/event.hpp"

namespace vidmm::trace::replay {

// One life of an id. Observers may keep it after the resource has ended.
struct ResourceInfo {
    Id id = 0;
    std::string name;  // Never empty, and cut to a length that can be shown.
    uint64_t bytes = 0;
    std::optional<ImageShape> image;
    Residence residence = Residence::preferred;
    bool dynamic = false;
    bool target = false;
    std::string family;  // The name without its numbers.
    uint64_t line = 0;   // These two are of its creation.
    uint64_t frame = 0;
    std::optional<uint64_t> last_used;  // A frame.
    OfferPriority offer_priority{};     // Of its latest offer.
    // The replayer has filled it, and the program has neither used nor written it since.
    bool holds_only_filling = false;
};
using ResourceInfoPtr = std::shared_ptr<const ResourceInfo>;

enum class Kind : uint8_t {
    created,
    destroyed,
    uploaded,  // Any write by the CPU but to a dynamic buffer, which is mapped.
    renamed,
    missed,      // As `miss_bytes` counts.
    system_use,  // As `system_use_bytes` counts.
    paged_in,
    paged_out,
    compacted,
    offered,
    dropped,
    reclaimed_intact,
    reclaimed_discarded,
    waited,
    put_off,
    submitted,
    split,
    paced,  // The replayer's own wait for an earlier frame or batch.
    block_allocated,
    block_freed,
    budget_set,
    trimmed,
};
inline constexpr std::array kKindNames{
    "created",
    "destroyed",
    "uploaded",
    "renamed",
    "missed",
    "used in system memory",
    "paged in",
    "paged out",
    "compacted",
    "offered",
    "dropped",
    "reclaimed intact",
    "reclaimed discarded",
    "waited",
    "put off",
    "submitted",
    "split",
    "paced",
    "block allocated",
    "block freed",
    "budget set",
    "trimmed",
};
static_assert(kKindNames.size() == static_cast<size_t>(Kind::trimmed) + 1);

// What a line of the trace asks for, as far as that matters to a stall.
enum class Call : uint8_t { other, create, write, discard, no_overwrite, use };
inline constexpr std::array kCallNames{"other",   "create",       "write",
                                       "discard", "no-overwrite", "use"};

struct ReplayEvent {
    Kind kind{};
    vidmm_reason reason = VIDMM_REASON_NONE;
    ResourceInfoPtr resource;  // Null if there is none, or it is not the trace's.
    ResourceInfoPtr cause;     // What the room was made for.
    uint64_t bytes = 0;
    uint64_t end_ns = 0;
    uint64_t duration_ns = 0;  // Of a wait, or of the recording of a batch.
    uint64_t frame = 0;
    uint64_t line = 0;
    Call call{};
    size_t gauge = 0;  // Of a block's heap.
    // A submission before which nothing was used and nothing happened, or the pacing after one.
    bool is_idle = false;
    // It would not have happened but for the replayer's filling of a target, or its verification.
    bool is_replayers = false;
};

// An amount of memory over time. The first gauge is all video memory, and one follows for each
// heap.
struct Gauge {
    std::string name;
    bool is_video = false;
    uint64_t committed = 0;
    uint64_t peak_committed = 0;  // Since the frame began.
    uint64_t used = 0;            // These two are as of the last frame's end.
    uint64_t budget = 0;
};

// A frame ends as vidmm_maintain starts, since what that moves leaves with the next frame's work.
struct FrameEnd {
    uint64_t number = 0;
    bool is_whole = true;  // False for the rest of the trace after its last `frame`.
    uint64_t first_line = 0;
    uint64_t last_line = 0;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    uint64_t peak_live_bytes = 0;
};

struct Placement {
    ResourceInfoPtr resource;
    uint64_t offset = 0;
    uint64_t size = 0;
    bool is_offered = false;
};

struct MemoryBlock {
    uint64_t number = 0;  // In order of allocation.
    size_t gauge = 0;
    uint64_t size = 0;
    bool is_replayers = false;  // Made for the replayer's own buffers.
    std::vector<Placement> placements;
};

// Says where every live resource lies. It takes time in proportion to their number.
using Survey = std::function<std::vector<MemoryBlock>()>;

// Called on the thread that replays.
class Observer {
public:
    virtual ~Observer() = default;

    // The gauges are kept up to date until the last frame has ended.
    virtual void start(std::span<const Gauge> gauges) = 0;
    virtual void note(const ReplayEvent& event) = 0;
    // The last call has a frame that is not whole, and may be empty.
    virtual void end_frame(const FrameEnd& frame, const Survey& survey) = 0;
};

}  // namespace vidmm::trace::replay
