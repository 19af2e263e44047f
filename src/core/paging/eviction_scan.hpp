// Searches for the cheapest run of ranges in one block that would hold a request. It changes
// nothing, and looks at a bounded number of ranges once it has a run.
#pragma once

#include "core/paging/mover.hpp"

namespace vidmm::core {

struct EvictionRules {
    uint32_t transfer_queue = 0;  // Only its transfers may clear the run.
    // A call cannot do without the room, so the search also looks away from the policy's
    // candidates.
    bool is_needed = false;
    // The room is for a resource that could do without, and `value_limit` is its bid.
    bool is_bid = false;
    // The room need not be free at once, so a victim may leave its storage to open batches.
    bool may_lag = false;
    Cost value_limit = Cost::unlimited();  // Only what is worth less may be evicted.
    // For a victim that is being moved aside: the run that it is leaving.
    uint32_t outer_block = kNone;
    uint64_t outer_start = 0;
    uint64_t outer_end = 0;
};

// Moving a victim aside, and evicting a candidate for it, counts as this many evictions.
constexpr double kMoveFactor = 1.1;

struct EvictionPlan {
    uint32_t first = kNone;  // Ranges.
    uint32_t last = kNone;
    Cost cost;

    explicit operator bool() const { return first != kNone; }
};

struct EvictionScanParts {
    const TransferQueues& transfers_;
    const Ranking& ranking_;
    const Budget& budget_;
    const Blocks& blocks_;
    const Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    const Mover& mover_;
};

class EvictionScan : EvictionScanParts {
public:
    EvictionScan(HostMemory* memory, const EvictionScanParts& parts, const RangeRequest& request,
                 const EvictionRules& rules, const CallContext& context)
        : EvictionScanParts(parts),
          request_(request),
          rules_(rules),
          context_(context),
          run_(memory) {}

    void set_marginal_cost(const Resource& next_to_leave) { marginal_ = value_of(next_to_leave); }
    // Considers the runs that include this allocation.
    void search_around(const Allocation& allocation);
    // Considers runs anywhere, from the pool's block of this number on.
    void search_everywhere(size_t first_block);

    [[nodiscard]] const EvictionPlan& plan() const { return best_; }
    // Whether the plan loses less than its room would earn, at this value for each byte.
    [[nodiscard]] bool costs_less_than(Cost value) const;
    // Whether it loses hardly more than that room of what is next to leave.
    [[nodiscard]] bool is_near_best() const;
    // Of the request.
    [[nodiscard]] Cost loss_for_each_byte() const {
        return best_.cost * (1 / static_cast<double>(request_.size));
    }

    // For each byte. Losing an offer costs next to nothing.
    [[nodiscard]] Cost value_of(const Resource& resource) const {
        return resource.offer != 0 ? Cost{Cost::kCopy, 1} : ranking_.value(resource.index);
    }
    [[nodiscard]] bool is_next_to_leave(Cost value) const {
        return value <= marginal_ * kMoveFactor;
    }
    // A smaller, hot neighbour of what should go need not go too: something cheap elsewhere can.
    [[nodiscard]] bool is_worth_moving(const Resource& resource, Cost value) const;

private:
    struct Step {
        uint32_t range;
        Cost cost;
    };
    static constexpr Cost kStays = Cost::unlimited();

    [[nodiscard]] Cost cost_of(uint32_t range) const;
    [[nodiscard]] Cost cost_of(const Resource& victim) const;
    [[nodiscard]] bool is_searchable(const Block& block) const;
    [[nodiscard]] bool has_searched_enough() const;
    void consider_run();

    const RangeRequest& request_;
    const EvictionRules& rules_;
    const CallContext& context_;
    Cost marginal_;  // For each byte, of the resources that are next to leave.
    EvictionPlan best_;
    size_t visited_ = 0;
    size_t visits_for_better_run_ = 4096;
    Vector<Step> run_;  // Adjacent ranges that could all be cleared.
};

}  // namespace vidmm::core
