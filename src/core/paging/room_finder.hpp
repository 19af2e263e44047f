// Finds room for what a call cannot do without, cheapest first. Under the manager's lock.
#pragma once

#include "core/paging/reserver.hpp"

namespace vidmm::core {

struct RoomFinderParts {
    Timelines& timelines_;
    const Budget& budget_;
    const ResourceTable& resources_;
    const References& references_;
    Reservations& reservations_;
    Purge& purge_;
    Placer& placer_;
    Compactor& compactor_;
    Evictor& evictor_;
    const RoomEstimator& estimator_;
    Reserver& reserver_;
};

class RoomFinder : RoomFinderParts {
public:
    explicit RoomFinder(const RoomFinderParts& parts) : RoomFinderParts(parts) {}

    const Verdict& assess(RoomRequest& request, const CallContext& context) const;
    // For a request of several pieces, before the first is placed. It refuses one that cannot fit.
    Outcome check_fit(RoomRequest& request, CallContext& context);
    // For one piece of the request. With success, `range` is taken.
    Outcome find_room(const Placement& placement, RoomRequest& request, CallContext& context,
                      uint32_t& range);
    // For new storage that is placed piece by piece: frees the budget for all of it, if that can
    // be.
    Outcome make_room(RoomRequest& request, CallContext& context);
    // Ends its claim, and keeps its counts for a later step of the same call.
    void release(const RoomRequest& request) noexcept;
    // The request has been met, or has no use for its room any more.
    void finish(const RoomRequest& request) noexcept;

private:
    struct Search;

    Outcome resume(RoomRequest& request, CallContext& context);

    // The stages. Each answers that there is no room to pass the search on.
    Outcome take_unused(Search& search);
    Outcome purge_offers(Search& search);
    Outcome evict(Search& search);
    Outcome compact(Search& search);
    Outcome empty_blocks(Search& search);
    Outcome wait_for_fixed_blocks(Search& search);
};

}  // namespace vidmm::core
