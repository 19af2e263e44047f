// Gets a request its room by emptying whole blocks. That takes a submission and a wait, so the room
// is reserved until the request is made again. Under the manager's lock.
#pragma once

#include "core/paging/evacuation_planner.hpp"
#include "core/paging/evacuator.hpp"
#include "core/paging/room_request.hpp"

namespace vidmm::core {

struct ReserverParts {
    const Timelines& timelines_;
    const Budget& budget_;
    Blocks& blocks_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    Reservations& reservations_;
    Placer& placer_;
    const Mover& mover_;
    Compactor& compactor_;
    const EvacuationPlanner& planner_;
    Evacuator& evacuator_;
    const RoomEstimator& estimator_;
};

class Reserver : ReserverParts {
public:
    Reserver(HostMemory* memory, const ReserverParts& parts)
        : ReserverParts(parts), memory_(memory) {}

    // For a request that fits, but that nothing cheaper has made room for. The answer is what to
    // wait for or to do first, or that there is no room after all; never success.
    Outcome reserve(const RoomRequest& request, const CallContext& context);
    // Goes on emptying the reservation's blocks. Once it has its room, what it keeps is paged in,
    // unless that is only `own`, which the caller places. Success leaves it with that room, or with
    // no claim if the plan has failed.
    Outcome pursue(Reservation& reservation, const Resource* own, const CallContext& context);
    // Counts a round that the caller has made in full, and drops a plan that has taken too many.
    bool drop_if_stuck(Reservation& reservation, const Outcome& deferral) noexcept;
    // After a batch has ended, and in vidmm_maintain: moves what no longer has to wait.
    void advance_all(const CallContext& context);
    // Defers a use of the resource that would keep an older request's block busy.
    Outcome keep_clear(const Resource& resource, const CallContext& context) const;

    // Claims room for a preferred resource, if what is cold and what is free can bring it.
    // `room_lags` if the cold data can leave only in waves, some frames apart.
    bool reserve_to_promote(Resource& resource, bool room_lags, const CallContext& context);

private:
    void apply_plan(Reservation& reservation, const EvacuationPlan& plan,
                    const EvacuationRules& rules, const CallContext& context);
    bool claim_system_memory(Reservation& reservation, uint64_t bytes, const CallContext& context);
    [[nodiscard]] bool could_evict_after_a_round(const RoomDemand& demand) const;
    // The first half of `pursue`, which pages nothing in.
    Outcome clear(Reservation& reservation, const CallContext& context);
    void move_horizon(Reservation& reservation) const noexcept;
    Outcome give_way(Reservation& reservation, const CallContext& context);
    bool claim_to_page_in(Resource& resource, const CallContext& context) const;
    RoomDemand update_demand(Reservation& reservation, const CallContext& context) const;

    HostMemory* memory_;
};

}  // namespace vidmm::core
