// Moves between video and system memory that run on the paging queue, beside the frame. The new
// storage is the resource's clean copy until it has been filled, so batches go on using the old,
// and a write or a need for its room simply ends the move. Under the manager's lock.
#pragma once

#include "core/paging/mover.hpp"

namespace vidmm::core {

struct BackgroundMovesParts {
    Timelines& timelines_;
    TransferQueues& transfers_;
    const Blocks& blocks_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    References& references_;
    CleanCopies& clean_copies_;
    Placer& placer_;
    Mover& mover_;
};

class BackgroundMoves : BackgroundMovesParts {
public:
    BackgroundMoves(HostMemory* memory, const BackgroundMovesParts& parts)
        : BackgroundMovesParts(parts), moves_(memory) {}

    // As Mover::move, for a claimed resource. False if the paging queue cannot make this move, and
    // the range is then still the caller's.
    bool try_start(Resource& resource, Placement& placement, uint32_t range,
                   const CallContext& context);
    // Switches resources to the storage that has been filled.
    void finish_ready(const CallContext& context);
    // Before a batch gets a resource's handles.
    void prepare_use(Resource& resource) {
        if (resource.is(state::kMoving)) finish_if_awaited(resource);
    }

private:
    struct Move {
        vidmm_resource resource;
        Fence copy;
        Reason reason;
    };

    [[nodiscard]] bool can_copy(const Resource& resource) const;
    // False if the resource is busy.
    bool finish(Resource& resource, const CallContext& context);
    [[gnu::noinline]] void finish_if_awaited(Resource& resource);

    Vector<Move> moves_;  // Oldest first. Some may have ended in other ways.
};

}  // namespace vidmm::core
