#include "core/paging/room_finder.hpp"

namespace vidmm::core {

struct RoomFinder::Search {
    const Placement& placement;
    RoomRequest& request;
    const CallContext& context;
    uint32_t types;
    uint32_t& range;
    RangeRequest best{};  // In the roomiest of the types.

    Outcome found(uint32_t taken) {
        range = taken;
        return taken != kNone ? Outcome{} : Outcome::no_room(request.is_video);
    }
};

const Verdict& RoomFinder::assess(RoomRequest& request, const CallContext& context) const {
    if (!request.verdict)
        request.verdict =
            estimator_.assess(request, estimator_.demand_of(request, context), context);
    return *request.verdict;
}

// Takes up the reservation of an earlier call, or one that has paged out a part of this request.
Outcome RoomFinder::resume(RoomRequest& request, CallContext& context) {
    if (reservations_.empty() || std::exchange(request.is_resumed, true)) return {};
    Reservation* reservation = reservations_.find(request.key, request.is_video);
    if (reservation != nullptr) reservations_.find_or_add(request.key, request.is_video);
    size_t absent_count = request.placements.size();
    const Resource* absent = nullptr;
    for (const Resource* resource : request.resources) {
        if (resource->in_video()) continue;
        ++absent_count;
        absent = resource;
        if (resource->reservation != 0 && (reservation == nullptr || !reservation->holds_room)) {
            reservation = &reservations_.get(resource->reservation);
        }
    }
    if (reservation == nullptr || !reservation->holds_room) return {};
    if (reservation->is_optional) {
        reservations_.release(*reservation);
        return {};
    }
    const bool is_own = reservation->key == request.key;
    const Outcome pursued =
        reserver_.pursue(*reservation, is_own ? absent : nullptr, context.unpaced());
    if (pursued.is_deferred() && reserver_.drop_if_stuck(*reservation, pursued)) return {};
    // One piece may find a cheaper place meanwhile. Several could use up the room that they wait
    // for.
    if (!pursued.ok() && !(pursued.is_deferred() && absent_count == 1)) return pursued;
    if (!pursued.ok()) request.deferral = pursued;
    if (is_own && reservation->holds_room) {
        context.reservation = reservation->id;
        context.limits = std::max(context.limits, reservation->limits);
    }
    return absent != nullptr && absent->in_video() ? Outcome::try_again() : Outcome{};
}

Outcome RoomFinder::take_unused(Search& search) {
    const uint32_t range =
        placer_.take_unused(search.placement, search.types, Growth::needed, search.context);
    if (range == kNone) {
        search.best = placer_.roomiest_request(search.placement, search.types);
    }
    return search.found(range);
}

Outcome RoomFinder::purge_offers(Search& search) {
    const uint32_t heaps =
        search.request.is_video ? budget_.topology().video_heaps : 1U << search.best.heap;
    if (purge_.next(heaps) == nullptr) return search.found(kNone);
    const Verdict& verdict = assess(search.request, search.context);
    return search.found(placer_.take_from_offers(search.placement, search.types, Growth::needed,
                                                 verdict.fits && !verdict.is_crowded,
                                                 search.context));
}

Outcome RoomFinder::evict(Search& search) {
    const EvictionRules rules{.transfer_queue = search.placement.description.transfer_queue,
                              .is_needed = true};
    return search.found(evictor_.evict_for(search.best, rules, search.context));
}

Outcome RoomFinder::compact(Search& search) {
    const RangeRequest& best = search.best;
    const bool applies =
        best.pool_class == PoolClass::movable && !best.is_exclusive && !budget_.can_page(best.heap);
    return search.found(applies
                            ? compactor_.make_hole(
                                  best, search.placement.description.transfer_queue, search.context)
                            : kNone);
}

Outcome RoomFinder::empty_blocks(Search& search) {
    // The driver may have refused a block since the request was last weighed.
    search.request.verdict.reset();
    if (!assess(search.request, search.context).fits) return search.found(kNone);
    return search.request.deferral ? *search.request.deferral
                                   : reserver_.reserve(search.request, search.context);
}

// A block that cannot be emptied may still have room once it is compacted, or its old storage
// retires.
Outcome RoomFinder::wait_for_fixed_blocks(Search& search) {
    if (search.best.pool_class == PoolClass::movable && search.best.is_exclusive &&
        !budget_.can_page(search.best.heap)) {
        const uint32_t range = compactor_.make_hole(
            search.best, search.placement.description.transfer_queue, search.context);
        if (range != kNone) return search.found(range);
    }
    Fence last_use;
    uint64_t batches = 0;
    placer_.for_each_in_vacant_run(search.best, [&](const Allocation& allocation) {
        last_use = timelines_.join(last_use,
                                   timelines_.join(allocation.last_use, allocation.block->hazard));
        batches |= allocation.open_batches();
        resources_.for_each_user(allocation, [&](const Resource& offered) {
            last_use = timelines_.join(last_use, offered.last_use);
            batches |= references_.conflicting_batches(offered, VIDMM_WRITE);
        });
    });
    if (batches != 0) return Outcome::submit_first();
    return timelines_.passed(last_use) ? search.found(kNone) : Outcome::wait_for(last_use);
}

void RoomFinder::release(const RoomRequest& request) noexcept {
    if (Reservation* reservation = reservations_.find(request.key, request.is_video)) {
        reservations_.release(*reservation);
        reservation->is_over = true;
    }
}

Outcome RoomFinder::find_room(const Placement& placement, RoomRequest& request,
                              CallContext& context, uint32_t& range) {
    static constexpr std::array kStages{
        &RoomFinder::take_unused, &RoomFinder::purge_offers, &RoomFinder::evict,
        &RoomFinder::compact,     &RoomFinder::empty_blocks, &RoomFinder::wait_for_fixed_blocks};
    VIDMM_TRY(resume(request, context).with_reason(VIDMM_REASON_MAKE_ROOM, request.cause));
    const CallContext forceful =
        context.unpaced().with_reason(VIDMM_REASON_MAKE_ROOM, request.cause);
    const Description& description = placement.description;
    Search search{placement, request, forceful,
                  request.is_video ? placer_.video_types_for(description)
                                   : placer_.system_types_for(description),
                  range};
    for (const auto stage : kStages) {
        const Outcome outcome = (this->*stage)(search);
        if (!outcome.is_no_room())
            return outcome.with_reason(VIDMM_REASON_MAKE_ROOM, request.cause);
    }
    release(request);
    return assess(request, context).refusal();
}

Outcome RoomFinder::check_fit(RoomRequest& request, CallContext& context) {
    const Reservation* own = reservations_.find(request.key, request.is_video);
    if (own != nullptr && own->holds_room) context.limits = std::max(context.limits, own->limits);
    const RoomDemand demand = estimator_.demand_of(request, context);
    const Verdict verdict = request.verdict.emplace(estimator_.assess(request, demand, context));
    if ((verdict.fits && !verdict.is_crowded) ||
        (verdict.is_crowded && estimator_.could_fit_in_fixed_blocks(demand, context)))
        return resume(request, context).with_reason(VIDMM_REASON_MAKE_ROOM, request.cause);
    const Outcome deferred = verdict.fits ? reserver_.reserve(request, context) : verdict.refusal();
    if (deferred.is_no_room()) release(request);
    return deferred.with_reason(VIDMM_REASON_MAKE_ROOM, request.cause);
}

Outcome RoomFinder::make_room(RoomRequest& request, CallContext& context) {
    VIDMM_TRY(resume(request, context));
    placer_.release_spares(request.is_video);
    const RoomDemand demand = estimator_.demand_of(request, context);
    const auto has_room = [&] {
        return estimator_.shortfall(demand.absent_bytes, context) == Amounts{};
    };
    if (!request.is_video && !has_room()) placer_.drop_clean_copies(false);
    if (has_room() || !assess(request, context).fits) return {};
    const Outcome reserved = request.deferral.value_or(Outcome{}).ok()
                                 ? reserver_.reserve(request, context.unpaced())
                                 : *request.deferral;
    return reserved.is_no_room() ? Outcome{} : reserved.with_reason(VIDMM_REASON_MAKE_ROOM, 0);
}

void RoomFinder::finish(const RoomRequest& request) noexcept {
    // The rounds of a request that was given up do not count against a later one.
    reservations_.remove_if([&](Reservation& one) {
        const Resource* cause = resources_.find(one.cause);
        const bool is_served = cause != nullptr && cause->is_in_working_set && cause->in_video();
        if (is_served) one.crowded_batches = 0;
        return one.key == request.key || (is_served && !one.holds_room);
    });
}

}  // namespace vidmm::core
