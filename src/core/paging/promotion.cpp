#include "core/paging/promotion.hpp"

#include "core/paging/working_set.hpp"

namespace vidmm::core {
namespace {

constexpr size_t kMostBlocked = 8;

}  // namespace

Promotion::Promotion(HostMemory* memory, const PromotionParts& parts)
    : PromotionParts(parts), memory_(memory), requests_(memory), blocked_(memory) {
    blocked_.reserve(kMostBlocked);
    requests_.reserve(kMostRequests);
}

bool Promotion::is_outside(const Resource& resource) const {
    const Description& own = resource.description;
    return resource.allocation != nullptr && !resource.in_video() && own.wants_video &&
           own.is_pageable() && resource.offer == 0 && !resource.is(state::kMoving) &&
           blocks_.may_move();
}

void Promotion::ask_for(Resource& resource) noexcept {
    if (resource.awaits_promotion || has_most_requests()) return;
    resource.awaits_promotion = true;
    requests_.push_back(resource.handle());
}

void Promotion::note_other_use(Resource& resource) noexcept {
    if (resource.in_video()) {
        backings_.refresh(resource);
    } else if (is_outside(resource)) {
        References::unpublish(resource);
    }
}

void Promotion::touch(Resource& resource) noexcept {
    knows_heat_ = knows_heat_ || resource.description.is_relocatable();
    ranking_.note_use(resource.index, false, true);
    if (is_outside(resource)) ask_for(resource);
}

void Promotion::prefetch(Resource& resource) noexcept {
    prefetches_ += is_outside(resource) && !resource.awaits_promotion;
    touch(resource);
    ranking_.expect(resource.index);
}

// Nothing else would bring back the memory of a program that tells no uses. Each frame looks at
// about as much as it can move, from another block on.
void Promotion::ask_for_untouched() noexcept {
    constexpr uint64_t kBytesInAFrame = 128 * kMiB;
    uint64_t bytes = 0;
    for (const Pool* pool : blocks_.pools()) {
        if (!pool->is_relocatable || budget_.is_video(pool->heap)) continue;
        for (size_t i = 0;
             i < pool->blocks.size() && bytes < kBytesInAFrame && !has_most_requests(); ++i) {
            const Block& block = *pool->blocks[next_untouched_block_++ % pool->blocks.size()];
            bytes += block.live;
            for (uint32_t at = block.first_range; at != kNone && !has_most_requests();
                 at = blocks_.range(at).after) {
                const Allocation* occupant = allocations_.in(blocks_.range(at));
                if (occupant != nullptr && !occupant->users.empty())
                    ask_for(resources_[occupant->users.first]);
            }
        }
    }
}

RangeRequest Promotion::request_of(const Resource& resource) const {
    const Description& own = resource.description;
    return placer_.request_for(own,
                               placer_.roomiest_type(own.intent, placer_.video_types_for(own)));
}

// Holes, offers, old storage, budget that is not committed, and versions of dynamic buffers, which
// cross the bus once wherever they lie.
uint64_t Promotion::unneeded_bytes(uint32_t heap) const {
    uint64_t bytes = UINT64_MAX;
    for_each_bit(budget_.accounts_of(heap), [&](uint32_t account) {
        const MemoryUsage usage = budget_.usage(account);
        const uint64_t room = std::max(budget_.limit(account), usage.committed);
        bytes = std::min(bytes, minus(room, usage.fixed + usage.live));
    });
    return bytes + blocks_.video_version_bytes();
}

const Resource* Promotion::cheapest_below(Cost bid) noexcept {
    for (const bool members : {false, true}) {
        uint32_t id = kNone;
        if (ranking_.candidates({&id, 1}, members) != 0 && ranking_.value(id) < bid)
            return &resources_[id];
    }
    return nullptr;
}

// Most uses outside video memory end here.
bool Promotion::has_a_chance(const Resource& resource, Cost bid) noexcept {
    if (refusals_.cover(resource.size(), bid)) return false;
    const RangeRequest request = request_of(resource);
    if (request.size <= unneeded_bytes(request.heap) || cheapest_below(bid) != nullptr) return true;
    refusals_.note(resource.size(), bid);
    return false;
}

bool Promotion::page_in(Resource& resource, Cost bid, const CallContext& context) {
    const bool was_published = resource.is(state::kPublished);
    if (!references_.try_claim(resource)) return true;
    Placement placement(device_, resource.description);
    const uint32_t range =
        pager_.take_or_evict_cold(placement, &resource, context.promising(resource.size()));
    if (range != kNone) {
        if (!context.may_lag || !background_.try_start(resource, placement, range, context))
            mover_.move(resource, placement, range, context);
        return true;
    }
    if (was_published) References::publish(resource);
    if (resource.is_mapped()) return true;
    if (lags(resource)) {
        const RangeRequest request = request_of(resource);
        // A hole is of no use to what needs a block of its own.
        if (!request.is_dedicated &&
            evictor_.make_way(request, resource.description.transfer_queue, bid,
                              !has_holes_for(request),
                              context.with_reason(VIDMM_REASON_MAKE_ROOM, resource.handle())))
            return false;
    }
    if (context.batch == kNone && blocked_.size() < kMostBlocked && needs_whole_blocks(resource)) {
        blocked_.push_back(resource.handle());
    } else {
        refusals_.note(resource.size(), bid);
    }
    return true;
}

void Promotion::admit_outsiders(std::span<Resource* const> resources,
                                const CallContext& outer) noexcept {
    std::array<std::byte, 256> buffer;
    std::optional<std::pmr::monotonic_buffer_resource> memory;
    std::optional<WorkingSet> set;
    const Batch& batch = references_.batch(outer.batch);
    for (Resource* resource : resources) {
        if (!is_outside(*resource) || resource->reservation != 0 ||
            batch.access_to(resource->index) != 0)
            continue;
        // The pointer of a mapped one would wait for the copy, and the batch for another family's.
        if (resource->is_mapped() || !outer.can_move(resource->size()) ||
            resource->description.transfer_queue != transfers_.of_queue(batch.queue) ||
            mover_.busy_reason(*resource, outer) != BusyReason::none) {
            ask_for(*resource);
            continue;
        }
        const Cost bid = ranking_.bid(resource->index, true);
        const bool had_chance = has_a_chance(*resource, bid);
        if (had_chance) {
            status_.attempt([&] {
                if (!set)
                    set.emplace(&memory.emplace(buffer.data(), buffer.size(), memory_), backings_,
                                resources);
                page_in(*resource, bid, outer.with_reason(VIDMM_REASON_HOT));
            });
        }
        // After the submission, what this batch references can leave or move aside too. But a
        // page-in then is one more trip over the bus, so it waits for a second refusal.
        const bool is_refused =
            !resource->in_video() && (had_chance || resource->was_last_written_by_batch());
        if (is_refused && resource->was_refused) ask_for(*resource);
        resource->was_refused = is_refused;
    }
}

void Promotion::pursue_reservations(const CallContext& context) {
    reservations_.remove_if([&](Reservation& reservation) {
        if (!reservation.is_optional) return false;
        bool is_over = true;
        if (reservation.holds_room)
            status_.attempt(
                [&] { is_over = reserver_.pursue(reservation, nullptr, context).ok(); });
        const Resource* incoming = resources_.find(reservation.cause);
        if (incoming != nullptr && (incoming->in_video() || incoming->has_proposal()))
            plan_backoff_ = 0;
        // With its room ready, it may still be waiting for its turn to move.
        return incoming == nullptr || incoming->offer != 0 || !reservation.holds_room ||
               (is_over && incoming->in_video());
    });
}

void Promotion::make_way_for_blocked(const CallContext& context) {
    const bool is_early = static_cast<int32_t>(ranking_.now() - next_plan_tick_) < 0;
    if (budget_.is_exceeded() || is_early ||
        std::ranges::any_of(reservations_.all(), &Reservation::holds_room)) {
        return;
    }
    // A search that finds nothing has visited every resource, so it is made less and less often.
    // Among few resources it is cheap, and the next scene should not have to wait long for one.
    const uint32_t longest_backoff = std::clamp(resources_.size() / 16, 16U, 512U);
    const bool is_rested = ranking_.now() - next_plan_tick_ > plan_backoff_;
    plan_backoff_ = is_rested ? 2 : std::min(2 * plan_backoff_ + 2, longest_backoff);
    next_plan_tick_ = ranking_.now() + plan_backoff_;
    for (const vidmm_resource handle : blocked_) {
        Resource& resource = resources_[index_of(handle)];
        if (!reserver_.reserve_to_promote(resource, waits_for_room(resource), context)) break;
    }
    pursue_reservations(context);
}

// Whether what it would displace leaves its room only frames later.
bool Promotion::waits_for_room(const Resource& resource) noexcept {
    const Resource* cheapest = cheapest_below(ranking_.bid(resource.index));
    return cheapest != nullptr && lags(*cheapest);
}

// Whether it is worth gathering them.
bool Promotion::has_holes_for(const RangeRequest& request) const {
    return unneeded_bytes(request.heap) >= request.size + budget_.of_heap(request.heap) / 16;
}

// Eviction clears runs in the blocks of one pool. It neither makes a larger block, nor takes budget
// from another pool, nor gathers holes.
bool Promotion::needs_whole_blocks(const Resource& resource) noexcept {
    const RangeRequest request = request_of(resource);
    if (!blocks_.is_small_in_pool(request) || waits_for_room(resource)) return true;
    const Resource* cheapest = cheapest_below(ranking_.bid(resource.index));
    const Block* block = cheapest != nullptr ? cheapest->allocation->block : nullptr;
    if (block != nullptr &&
        (block->pool->key != request.pool_key || block->is_exclusive || block->size < request.size))
        return true;
    return has_holes_for(request);
}

bool Promotion::promote(Resource& resource, const CallContext& context) {
    // A write may yet call a move on the paging queue off.
    if (resource.is(state::kMoving)) return !ranking_.is_expected(resource.index);
    if (!is_outside(resource)) return true;
    // The claim may come to nothing, and a prefetch is not made again.
    if (resource.reservation != 0) return !ranking_.is_expected(resource.index);
    const BusyReason busy = mover_.busy_reason(resource, context);
    if (busy == BusyReason::maintain || busy == BusyReason::answer) return false;
    const Cost bid = ranking_.bid(resource.index);
    if (busy == BusyReason::none && context.can_move(resource.size()) &&
        has_a_chance(resource, bid) && !page_in(resource, bid, context))
        return false;
    // Nothing will ask for it again.
    return !ranking_.is_expected(resource.index) || resource.in_video();
}

void Promotion::promote(const CallContext& outer) {
    const CallContext context = outer.with_reason(VIDMM_REASON_HOT);
    pursue_reservations(context);
    if (context.may_move_members && !knows_heat_) ask_for_untouched();
    // Other resources can move now than at the uses.
    refusals_.clear();
    // Within a priority, the largest have the most to gain, and the least choice of room.
    std::ranges::sort(requests_, std::greater{}, [this](vidmm_resource handle) {
        const Resource& resource = resources_[index_of(handle)];
        return std::tuple(resource.description.priority, resource.size(), index_of(handle));
    });
    std::erase_if(requests_, [&](vidmm_resource handle) {
        Resource* resource = resources_.find(handle);
        if (resource == nullptr) return true;
        bool is_done = true;
        status_.attempt([&] { is_done = promote(*resource, context); });
        resource->awaits_promotion = !is_done;
        return is_done;
    });
    if (prefetches_ != 0) {
        prefetches_ =
            static_cast<size_t>(std::ranges::count_if(requests_, [this](vidmm_resource handle) {
                return ranking_.is_expected(index_of(handle));
            }));
    }
    refusals_.clear();
    if (!blocked_.empty()) status_.attempt([&] { make_way_for_blocked(context); });
    blocked_.clear();
}

}  // namespace vidmm::core
