#include "core/paging/eviction_scan.hpp"

namespace vidmm::core {

bool EvictionScan::costs_less_than(Cost value) const {
    return best_.cost < value * static_cast<double>(request_.size);
}

bool EvictionScan::is_near_best() const {
    // Below kMoveFactor, so that it is not a run whose occupants all move aside.
    constexpr double kNearly = 1.05;
    return best_ && (best_.cost == Cost{} || costs_less_than(marginal_ * kNearly));
}

bool EvictionScan::is_worth_moving(const Resource& resource, Cost value) const {
    return (rules_.is_needed || rules_.is_bid) && value.level == marginal_.level &&
           !is_next_to_leave(value) && resource.size() < request_.size;
}

// For each byte.
Cost EvictionScan::cost_of(const Resource& victim) const {
    const Description& own = victim.description;
    if (victim.is_in_working_set || victim.reservation != 0 ||
        own.transfer_queue != rules_.transfer_queue ||
        mover_.busy_reason(victim, context_) != BusyReason::none || !context_.can_move(own.size)) {
        return kStays;
    }
    if (victim.offer == 0 && (!budget_.can_page(request_.heap) || !own.is_pageable()))
        return kStays;
    // The old storage of a member outlives the batches that are open.
    if (victim.must_stay() ||
        (victim.is_member() && references_.open_batches() != 0 && !rules_.may_lag))
        return kStays;
    const Cost value = value_of(victim);
    const bool would_move = is_worth_moving(victim, value);
    const Cost loss = would_move ? marginal_ * kMoveFactor : value;
    if (!would_move && loss >= rules_.value_limit) return kStays;
    // A run in an exclusive block is the only choice of its size, and must not cost what is hot.
    constexpr double kNearlyNext = 4;
    if (victim.allocation->block->is_exclusive && loss > marginal_ * kNearlyNext &&
        victim.offer == 0)
        return kStays;
    return loss;
}

Cost EvictionScan::cost_of(uint32_t range_index) const {
    const Range& range = blocks_.range(range_index);
    if (range.block == rules_.outer_block && range.offset < rules_.outer_end &&
        range.end() > rules_.outer_start) {
        return kStays;
    }
    if (range.is_free()) return {};
    const Allocation* occupant = allocations_.in(range);
    if (occupant == nullptr) return kStays;
    if (occupant->state() == Allocation::State::retiring) {
        return transfers_.can_follow(rules_.transfer_queue, occupant->last_use) ? Cost{} : kStays;
    }
    if (occupant->users.empty() || occupant->open_batches() != 0) return kStays;
    const Cost each = cost_of(resources_[occupant->users.first]);
    return each == kStays ? kStays : each * static_cast<double>(range.size);
}

bool EvictionScan::is_searchable(const Block& block) const {
    if (block.pool->key != request_.pool_key || block.evacuation != Evacuation::none) return false;
    const bool suits = block.is_exclusive
                           ? request_.is_exclusive && block.suits_alone(request_.size)
                           : block.size >= request_.size &&
                                 (!request_.is_exclusive || budget_.can_page(block.heap));
    return suits && transfers_.can_follow(rules_.transfer_queue, block.hazard);
}

bool EvictionScan::has_searched_enough() const {
    constexpr size_t kVisitsForAnyRun = 65536;
    if (!best_) return visited_ > kVisitsForAnyRun;
    return visited_ > visits_for_better_run_ || best_.cost == Cost{} ||
           (best_.first == best_.last && is_near_best());
}

// Considers each shortest part of `run_` that holds the request, and empties it.
void EvictionScan::consider_run() {
    visited_ += run_.size() + 1;
    const auto holds = [&](size_t from, size_t to) {
        const uint64_t start = align_up(blocks_.range(run_[from].range).offset, request_.alignment);
        return start + request_.size <= blocks_.range(run_[to].range).end();
    };
    // Costs cannot be subtracted. So those before `split` become sums of all that follows up to
    // there, and `tail` is the sum of the rest.
    size_t first = 0;
    size_t split = 0;
    Cost tail;
    for (size_t last = 0; last < run_.size(); ++last) {
        tail = tail + run_[last].cost;
        if (!holds(first, last)) continue;
        while (first < last && holds(first + 1, last)) ++first;
        if (first >= split) {
            for (size_t i = last; i > first; --i)
                run_[i - 1].cost = run_[i - 1].cost + run_[i].cost;
            split = last + 1;
            tail = {};
        }
        const Cost cost = run_[first].cost + tail;
        if (!best_ || cost < best_.cost) best_ = {run_[first].range, run_[last].range, cost};
    }
    run_.clear();
}

void EvictionScan::search_around(const Allocation& allocation) {
    if (has_searched_enough() || allocation.range == kNone || !is_searchable(*allocation.block))
        return;
    const Cost own_cost = cost_of(allocation.range);
    if (own_cost == kStays || (best_ && own_cost >= best_.cost)) return;
    const uint64_t reach =
        minus(request_.size + request_.alignment - kRangeUnit, allocation.range_size());
    const auto extend = [&](uint32_t Range::*direction) {
        uint64_t span = 0;
        for (uint32_t at = blocks_.range(allocation.range).*direction; at != kNone && span < reach;
             at = blocks_.range(at).*direction) {
            const Cost cost = cost_of(at);
            if (cost == kStays) return;
            run_.push_back({at, cost});
            span += blocks_.range(at).size;
        }
    };
    extend(&Range::before);
    std::ranges::reverse(run_);
    run_.push_back({allocation.range, own_cost});
    extend(&Range::after);
    consider_run();
}

void EvictionScan::search_everywhere(size_t first_block) {
    // Away from the candidates, one run is much like another.
    constexpr size_t kFurtherVisits = 256;
    visits_for_better_run_ = visited_ + kFurtherVisits;
    const Pool* pool = blocks_.pool(request_.pool_key);
    for (size_t i = 0; pool != nullptr && i < pool->blocks.size() && !has_searched_enough(); ++i) {
        const Block& block = *pool->blocks[(first_block + i) % pool->blocks.size()];
        // Where nothing can be paged out, live data stays.
        const bool could_hold =
            budget_.can_page(block.heap) || block.size - block.live >= request_.size;
        if (!could_hold || !is_searchable(block)) continue;
        for (uint32_t at = block.first_range; at != kNone && !has_searched_enough();
             at = blocks_.range(at).after) {
            const Cost cost = cost_of(at);
            if (cost != kStays) run_.push_back({at, cost});
            const bool is_long =
                !run_.empty() &&
                blocks_.range(at).end() - blocks_.range(run_[0].range).offset > 64 * request_.size;
            if (cost == kStays || is_long) consider_run();
        }
        consider_run();
    }
}

}  // namespace vidmm::core
