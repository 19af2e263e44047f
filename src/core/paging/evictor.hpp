// Clears a run of ranges on the GPU's timeline, so that it can be used again with no wait on the
// CPU. Under the manager's lock.
#pragma once

#include "core/paging/background_moves.hpp"
#include "core/paging/compactor.hpp"
#include "core/paging/eviction_scan.hpp"

namespace vidmm::core {

struct EvictorParts {
    EvictionScanParts scan_parts_;
    const Timelines& timelines_;
    Ranking& ranking_;
    const Budget& budget_;
    Blocks& blocks_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    Backings& backings_;
    Purge& purge_;
    Placer& placer_;
    Mover& mover_;
    BackgroundMoves& background_;
    Compactor& compactor_;
};

class Evictor : EvictorParts {
public:
    Evictor(HostMemory* memory, const EvictorParts& parts)
        : EvictorParts(parts), memory_(memory), vacated_(memory) {}

    // Returns a range that is taken, or kNone.
    uint32_t evict_for(const RangeRequest& request, const EvictionRules& rules,
                       const CallContext& context);
    // In vidmm_maintain, among what leaves its storage only frames later: pages out a run that is
    // worth less than the bid. If there is none and `wants_holes`, it pages out as much from
    // anywhere, so that hot data can step aside later. True means that room is on its way.
    bool make_way(const RangeRequest& request, uint32_t transfer_queue, Cost bid, bool wants_holes,
                  const CallContext& context);

    // These two take a claimed resource, and return its old allocation, or null if there is no
    // room. The first moves it into the place of what the rules let it evict.
    Allocation* displace(Resource& resource, const EvictionRules& rules,
                         const CallContext& context);
    // With `may_lag`, the resource may still have that allocation, until a background move ends.
    Allocation* page_out(Resource& resource, const CallContext& context, bool may_lag = false);

private:
    [[nodiscard]] uint64_t bytes_next_to_leave(const RangeRequest& request) const;
    std::span<const uint32_t> choose_candidates(std::span<uint32_t> candidates, EvictionScan& scan,
                                                const RangeRequest& request,
                                                const EvictionRules& rules,
                                                const CallContext& context);
    void search(EvictionScan& scan, size_t breadth, const RangeRequest& request,
                const EvictionRules& rules, const CallContext& context);
    // Up to `enough` bytes of those that are worth far less than `loss`. False if none has left.
    bool page_out_passed_over(uint32_t heap, uint64_t enough, Cost loss,
                              const CallContext& context);
    bool is_candidate_now(const Resource& resource, const CallContext& context) noexcept;
    uint32_t clear(const EvictionScan& scan, const RangeRequest& request,
                   const EvictionRules& rules, const CallContext& context);
    Allocation* remove(Resource& victim, const EvictionScan& scan, EvictionRules aside,
                       const CallContext& context);

    // Whether what left in an earlier frame still has its room. Evicting more would be too much.
    bool is_vacating() noexcept;

    struct Vacated {
        uint32_t allocation;
        uint32_t serial;
    };

    HostMemory* memory_;
    Vector<Vacated> vacated_;  // By `make_way`, all in one frame.
    uint64_t vacated_frame_ = 0;
    size_t next_block_ = 0;  // Where a search of whole blocks starts.
    Fence stale_eviction_;   // Of the last that left an exclusive block, whose room comes then.
};

}  // namespace vidmm::core
