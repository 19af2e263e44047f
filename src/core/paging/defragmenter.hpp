// Marks the blocks that no request is waiting for but that are better emptied: those above the
// budget, and those that are mostly holes. The Evacuator makes the moves. Under the manager's lock.
#pragma once

#include "core/paging/evacuation_planner.hpp"

namespace vidmm::core {

struct DefragmenterParts {
    const Timelines& timelines_;
    const TransferQueues& transfers_;
    const Budget& budget_;
    Blocks& blocks_;
    const Allocations& allocations_;
    const ResourceTable& resources_;
    const Placer& placer_;
    const Mover& mover_;
    const EvacuationPlanner& planner_;
};

// Only what the family of `queue` owns, and no other queue is using, is compacted.
class Defragmenter : DefragmenterParts {
public:
    Defragmenter(HostMemory* memory, const DefragmenterParts& parts)
        : DefragmenterParts(parts), memory_(memory) {}

    // Returns the bytes above the budget that no marked block accounts for.
    uint64_t mark_excess(const CallContext& context);
    // After a change of budget, or of what could be freed.
    void forget_failure() noexcept { next_excess_frame_ = 0; }
    void mark_sparse(uint32_t queue, const CallContext& context);
    // For a trim: all that it takes to leave hardly any holes.
    void mark_to_repack(uint32_t queue, const CallContext& context);

private:
    [[nodiscard]] bool can_compact(const Block& block, uint32_t queue, uint64_t least_age,
                                   const CallContext& context) const;
    void mark_after_burst(const Pool& pool, uint32_t queue, const CallContext& context);

    HostMemory* memory_;
    uint64_t next_excess_frame_ = 0;
};

}  // namespace vidmm::core
