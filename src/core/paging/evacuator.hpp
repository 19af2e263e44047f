// Empties the blocks that are marked for it, as far as it can for now. Under the manager's lock.
#pragma once

#include "core/paging/evictor.hpp"

namespace vidmm::core {

struct EvacuatorParts {
    Timelines& timelines_;
    const Ranking& ranking_;
    const Budget& budget_;
    Blocks& blocks_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    Backings& backings_;
    Purge& purge_;
    Placer& placer_;
    Mover& mover_;
    Compactor& compactor_;
    Evictor& evictor_;
};

class Evacuator : EvacuatorParts {
public:
    Evacuator(HostMemory* memory, const EvacuatorParts& parts)
        : EvacuatorParts(parts), memory_(memory) {}

    // The blocks that no reservation has marked, within the context's move budget.
    void advance(const CallContext& context);
    // The blocks of a reservation. Success means that none is left: each has been freed, or has
    // proved impossible to empty and is open again. Any other answer says what to do first.
    Outcome advance(Reservation& reservation, const CallContext& context);
    void reopen(Block& block) noexcept;
    // Takes back the marks that a lower budget called for.
    void cancel_for_budget() noexcept;

private:
    struct Pass;

    void run(Pass& pass, bool in_video);
    void evacuate(Pass& pass, Block& block);
    // False if it has no place to go.
    bool move_out(Pass& pass, Resource& resource);
    bool displace_others(Pass& pass, Resource& resource, const CallContext& context);
    bool wait_for_compaction(Pass& pass, const Pool& pool) noexcept;
    void pack_leftovers(Pass& pass);
    Outcome finish_pass(const Pass& pass, bool in_video);

    HostMemory* memory_;
};

}  // namespace vidmm::core
