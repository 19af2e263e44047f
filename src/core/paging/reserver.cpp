#include "core/paging/reserver.hpp"

#include "core/memory/block_sizes.hpp"

namespace vidmm::core {
namespace {

// One plan is nearly always enough, and compaction may take two. More are for a budget that falls
// or a driver that refuses meanwhile.
constexpr uint32_t kMostPlans = 6;
constexpr uint32_t kMostRoundsOfPlan = 4;
constexpr uint32_t kMostCrowdedBatches = 2;

CallContext on_behalf_of(const Reservation& reservation, CallContext context) {
    context.reservation = reservation.id;
    context.limits = std::max(context.limits, reservation.limits);
    return context;
}

}  // namespace

void Reserver::apply_plan(Reservation& reservation, const EvacuationPlan& plan,
                          const EvacuationRules& rules, const CallContext& context) {
    reservation.holds_room = true;
    reservation.limits = context.limits;
    reservation.horizon = references_.begun_count();
    reservation.last_round = {0, references_.begun_count(), timelines_.frame(),
                              timelines_.submitted()};
    for (Block* block : plan.blocks) {
        blocks_.set_evacuation(*block, Evacuation::reservation, reservation.id);
        if (!budget_.can_page(block->heap)) continue;
        resources_.for_each_in(allocations_, *block, [&](Resource& user) {
            if (planner_.is_kept(user, rules)) Reservations::keep(reservation, user);
        });
    }
}

// For what is to be paged out. False if no block there has to be emptied for that, or none can.
bool Reserver::claim_system_memory(Reservation& reservation, uint64_t bytes,
                                   const CallContext& context) {
    const Topology& topology = budget_.topology();
    const uint32_t types =
        topology.types_for(VIDMM_INTENT_GPU, topology.slice_types & ~topology.video_types);
    if (bytes == 0 || types == 0) return false;
    const uint32_t heap = topology.heap_of_type[placer_.roomiest_type(VIDMM_INTENT_GPU, types)];
    // Its last block there may be larger than it has to be.
    reservation.page_out_bytes[heap] =
        bytes + std::min(bytes, largest_shared_block(budget_, heap, PoolClass::movable));
    const auto shortfall = [&] {
        return estimator_.shortfall(reservation.page_out_bytes, context);
    };
    if (shortfall() != Amounts{}) placer_.drop_clean_copies(false);
    const EvacuationRules rules{.shortfall = shortfall(), .may_relocate = false};
    if (rules.shortfall == Amounts{}) return false;
    // Any part of it helps, since some of what leaves finds a hole.
    const EvacuationPlan plan = planner_.plan(rules, context);
    apply_plan(reservation, plan, rules, context);
    return !plan.blocks.empty();
}

// Whether each piece would fit in a shared block, so that eviction could do without emptying one.
bool Reserver::could_evict_after_a_round(const RoomDemand& demand) const {
    return std::ranges::all_of(demand.absent, [this](const PackItem& item) {
        const RangeRequest& request = item.request;
        const Pool* pool = blocks_.pool(request.pool_key);
        return request.pool_class == PoolClass::movable && !request.is_exclusive &&
               budget_.can_page(request.heap) && pool != nullptr && pool->capacity >= request.size;
    });
}

// The request has no plan beside the other reservations. The oldest goes first.
Outcome Reserver::give_way(Reservation& reservation, const CallContext& context) {
    Reservation* oldest = nullptr;
    Reservation* loser = nullptr;
    for (const Owned<Reservation>& other : reservations_.all()) {
        if (!other->holds_room || other->key == reservation.key) continue;
        const bool is_younger = other->is_optional || other->age > reservation.age;
        // A claim by this same thread counts as given up, unless it was cancelled and made again.
        // Then this request yields once.
        const bool is_given_up = other->thread == reservation.thread
                                     ? !other->was_cancelled || reservation.has_yielded
                                     : Reservations::is_abandoned(*other);
        if (!is_younger && !is_given_up) {
            if (oldest == nullptr) oldest = other.get();
        } else if (loser == nullptr || other->asked_at < loser->asked_at) {
            loser = other.get();
        }
    }
    if (loser != nullptr) {
        reservations_.release(*loser);
        loser->was_cancelled = true;
        if (loser->age > reservation.age) loser->plans = 0;
        return Outcome::try_again();
    }
    if (oldest == nullptr) return Outcome::no_room(reservation.is_video);
    const bool has_yielded = std::exchange(reservation.has_yielded, true);
    VIDMM_TRY(clear(*oldest, context));
    // Its room is ready, so its thread is about to take it. That thread may be waiting for this
    // one's next submission.
    return has_yielded ? Outcome::wait_for_thread() : Outcome::submit_first();
}

Outcome Reserver::reserve(const RoomRequest& request, const CallContext& outer) {
    Reservation& reservation = reservations_.find_or_add(request.key, request.is_video);
    reservations_.release(reservation);
    reservation.is_optional = reservation.is_over = false;
    reservation.kept_may_leave = true;
    reservation.cause = request.cause;
    CallContext context = outer;
    context.reservation = reservation.id;
    const RoomDemand demand = estimator_.demand_of(request, context);
    const bool is_first_round = !std::exchange(reservation.was_deferred, true);
    const Batch* batch = context.batch != kNone ? &references_.batch(context.batch) : nullptr;

    // The next batch may reference less. Nothing is disturbed until one does.
    const auto crowded_out = [&] {
        reservation.crowded_batches +=
            std::exchange(reservation.last_crowded_batch, batch->id()) != batch->id();
        return reservation.crowded_batches > kMostCrowdedBatches ? Outcome::no_room()
                                                                 : Outcome::submit_first();
    };
    if (batch != nullptr && request.verdict.value().is_crowded) return crowded_out();
    // What others are clearing may be more than they need, and has to be waited for anyway.
    for (const Owned<Reservation>& other : reservations_.all()) {
        if (!other->holds_room || other->is_optional || !reservations_.has_blocks(*other)) continue;
        const Outcome pursued = clear(*other, outer);
        if (pursued.ok()) return Outcome::try_again();
        if (!pursued.is_deferred() && timelines_.is_submitted(pursued.fence)) return pursued;
    }
    // A plan can fail for the room that others hold.
    const bool has_other_claims = std::ranges::any_of(reservations_.all(), [&](const auto& other) {
        return other->holds_room && other->key != request.key;
    });
    if (reservation.plans >= 2 && has_other_claims) return give_way(reservation, context);
    if (reservation.plans >= kMostPlans) return Outcome::no_room(request.is_video);
    // Mostly a submission is all it takes: it frees what the batch references, and what has left
    // system memory.
    if (is_first_round && could_evict_after_a_round(demand)) {
        const RangeRequest& first = demand.absent[0].request;
        const uint64_t bytes = demand.absent_bytes[kAllVideo] +
                               largest_shared_block(budget_, first.heap, first.pool_class);
        const bool waits_for_system = claim_system_memory(reservation, bytes, context);
        if (waits_for_system) {
            VIDMM_TRY(pursue(reservation, nullptr, context));
            return Outcome::try_again();
        }
        reservations_.release(reservation);
        reservation.page_out_bytes = {};
        if (batch != nullptr && !batch->referenced.empty() &&
            references_.open_batches() == batch->bit()) {
            return crowded_out();
        }
    }

    const uint32_t heap = demand.absent[0].request.heap;
    EvacuationRules rules{
        .shortfall = estimator_.shortfall(demand.absent_bytes, context),
        // For the small things that come between the rounds.
        .surplus = budget_.can_page(heap) ? placer_.creation_headroom(heap)
                                          : std::min(budget_.of_heap(heap) / 64, 2 * kMiB),
        .kept_batches = batch != nullptr ? batch->bit() : references_.begun_by(reservation.thread),
        // The program is not asked for room that another claim may give up. If it keeps declining,
        // the last plans do without it. Where nothing can be paged out there is little to gain, and
        // the driver is asked first.
        .may_relocate = !has_other_claims && reservation.plans < kMostPlans / 2 &&
                        (budget_.can_page(heap) || context.limits == Limits::hard)};
    // With budget to spare, it is the count of allocations or their mapping that has run out.
    if (rules.shortfall == Amounts{}) return Outcome::no_room(request.is_video);
    // What is left under a limit that a refusal has shown may not exist.
    if (budget_.has_observed_limit(heap)) rules.surplus += placer_.room(heap, context);
    EvacuationPlan plan = planner_.plan(rules, context);
    // System memory may be too small for what would only pass through it.
    if (plan.unmet_bytes != 0 && plan.page_out_bytes != 0) {
        rules.kept_may_leave = false;
        plan = planner_.plan(rules, context);
        reservation.kept_may_leave = rules.kept_may_leave = plan.unmet_bytes != 0;
    }
    if (plan.unmet_bytes != 0 && !has_other_claims && std::exchange(rules.kept_batches, 0) != 0) {
        plan = planner_.plan(rules, context);
        if (plan.unmet_bytes == 0 && batch != nullptr) return crowded_out();
    }
    if (plan.unmet_bytes != 0) return give_way(reservation, context);

    ++reservation.plans;
    apply_plan(reservation, plan, rules, context);
    for (Resource* resource : request.resources) Reservations::keep(reservation, *resource);
    if (!request.placements.empty()) reservation.new_bytes = demand.absent_bytes;
    claim_system_memory(reservation, plan.page_out_bytes, context);
    VIDMM_TRY(pursue(reservation, nullptr, context));
    return Outcome::try_again();
}

// Whether a resource outside video memory can be paged in now.
bool Reserver::claim_to_page_in(Resource& resource, const CallContext& context) const {
    if (resource.allocation == nullptr) return !resource.is_changing_family;
    return mover_.busy_reason(resource, context) == BusyReason::none &&
           references_.try_claim(resource);
}

// Returns what it keeps that is outside video memory.
RoomDemand Reserver::update_demand(Reservation& reservation, const CallContext& context) const {
    Vector<Resource*> absent(memory_);
    Amounts leaving{};
    for (const vidmm_resource handle : reservation.kept) {
        Resource* resource = resources_.find(handle);
        if (resource == nullptr || resource->offer != 0) continue;
        // It has its room already.
        if (resource->has_proposal() && !resource->in_video()) continue;
        const Allocation* allocation = resource->allocation;
        if (!resource->in_video()) {
            absent.push_back(resource);
        } else if (allocation->block->evacuation == Evacuation::reservation &&
                   budget_.can_page(allocation->block->heap) && reservation.kept_may_leave) {
            budget_.add(leaving, allocation->block->heap, mover_.request_like(*resource).stride());
        }
    }
    RoomDemand demand = estimator_.demand_of({.resources = absent}, context);
    uint64_t still_to_leave = 0;
    blocks_.for_each([&](const Block& block) {
        if (block.reservation == reservation.id && block.is_video) still_to_leave += block.live;
    });
    if (reservation.plans != 0) {
        for (uint64_t& bytes : reservation.page_out_bytes)
            bytes = std::min(bytes, 2 * still_to_leave);
    }
    for (uint32_t account = 0; account < kAccounts; ++account) {
        reservation.demand[account] = reservation.new_bytes[account] +
                                      reservation.page_out_bytes[account] +
                                      demand.absent_bytes[account] + leaving[account];
    }
    return demand;
}

Outcome Reserver::clear(Reservation& reservation, const CallContext& outer) {
    const CallContext context = on_behalf_of(reservation, outer);
    allocations_.collect();
    // The room for paging out does not count, unless it is the whole demand.
    const auto has_room = [&] {
        Amounts demand = reservation.demand;
        for (uint32_t account = 0; account < kAccounts && demand != reservation.page_out_bytes;
             ++account) {
            demand[account] -= reservation.page_out_bytes[account];
        }
        return estimator_.shortfall(demand, context) == Amounts{};
    };
    update_demand(reservation, context);
    if (!has_room()) {
        const Outcome evacuated = evacuator_.advance(reservation, context);
        move_horizon(reservation);
        update_demand(reservation, context);
        if (!evacuated.ok() && !has_room()) return evacuated;
        if (!has_room() && reservation.demand != reservation.page_out_bytes) {
            reservations_.release(reservation);
            return {};
        }
    }
    reservations_.reopen_blocks(reservation);
    if (reservation.demand != reservation.page_out_bytes) reservation.page_out_bytes = {};
    return {};
}

Outcome Reserver::pursue(Reservation& reservation, const Resource* own, const CallContext& outer) {
    VIDMM_TRY(clear(reservation, outer));
    if (!reservation.holds_room) return {};
    const CallContext context = on_behalf_of(reservation, outer);
    RoomDemand demand = update_demand(reservation, context);
    std::erase_if(demand.absent,
                  [&](const PackItem& item) { return !claim_to_page_in(*item.resource, context); });
    if (demand.absent.size() != 1 || demand.absent[0].resource != own) {
        CallContext paging_in = context;
        paging_in.reason = {reservation.is_optional ? VIDMM_REASON_HOT : VIDMM_REASON_NEEDED};
        const bool is_packed = compactor_.pack(demand.absent, paging_in);
        update_demand(reservation, context);
        if (!is_packed) reservations_.release(reservation);
    }
    return {};
}

bool Reserver::drop_if_stuck(Reservation& reservation, const Outcome& deferral) noexcept {
    Reservation::Round& last = reservation.last_round;
    const bool has_helped = deferral.result == VIDMM_MAINTAIN_FIRST
                                ? timelines_.frame() != last.frame
                                : timelines_.submitted() != last.submitted;
    if (!has_helped || references_.begun_before(last.begun_count) != 0) return false;
    last = {last.number + 1, references_.begun_count(), timelines_.frame(), timelines_.submitted()};
    if (last.number < kMostRoundsOfPlan) return false;
    blocks_.for_each([&](Block& block) {
        if (block.reservation == reservation.id) evacuator_.reopen(block);
    });
    reservations_.release(reservation);
    reservation.plans += kMostPlans / 2 - 1;  // Two stuck plans end the request.
    return true;
}

// Batches that were let into its blocks after the first ones had ended are the next to wait for.
// A request that may have been given up holds no further batches up.
void Reserver::move_horizon(Reservation& reservation) const noexcept {
    if (references_.begun_before(reservation.horizon) == 0)
        reservation.horizon = references_.begun_count();
}

void Reserver::advance_all(const CallContext& context) {
    for (const Owned<Reservation>& reservation : reservations_.all()) {
        if (!reservation->holds_room || reservation->is_optional) continue;
        static_cast<void>(evacuator_.advance(*reservation, context.unpaced()));
        if (reservation->thread != std::this_thread::get_id() &&
            !Reservations::is_abandoned(*reservation))
            move_horizon(*reservation);
    }
}

Outcome Reserver::keep_clear(const Resource& resource, const CallContext& context) const {
    if (resource.allocation == nullptr || resource.allocation->block->reservation == 0) return {};
    const Block& block = *resource.allocation->block;
    const Reservation& reservation = reservations_.get(block.reservation);
    const uint64_t earlier = references_.begun_before(reservation.horizon);
    if (reservation.is_optional || context.batch == kNone || has_bit(earlier, context.batch))
        return {};
    // In a block that is being compacted, everything has to be idle at the same moment.
    const uint64_t awaited = block.evacuation == Evacuation::none
                                 ? earlier
                                 : earlier & references_.batches_using(resource);
    return awaited == 0
               ? Outcome{}
               : Outcome::submit_first().with_reason(VIDMM_REASON_MAKE_ROOM, reservation.cause);
}

bool Reserver::reserve_to_promote(Resource& resource, bool room_lags, const CallContext& context) {
    const std::array resources{&resource};
    const RoomRequest request = RoomRequest::for_resources(resources);
    const RoomDemand demand = estimator_.demand_of(request, context);
    const uint32_t heap = demand.absent[0].request.heap;
    Amounts headroom{};
    budget_.add(headroom, heap, placer_.creation_headroom(heap));
    Amounts wanted = demand.absent_bytes;
    budget_.add(wanted, heap, headroom[heap]);
    // Hot data makes a trip to system memory and back only where holes waste much of the budget. In
    // waves that trip takes frames, so there it is the last resort.
    const MemoryUsage usage = budget_.usage(heap);
    const uint64_t limit = budget_.of_heap(heap);
    const uint64_t holes = minus(limit, usage.fixed + usage.live + wanted[heap]);
    const bool in_waves = room_lags || resource.description.is_relocatable();
    EvacuationRules rules{
        .shortfall = estimator_.shortfall(wanted, context),
        // Uses ask for one resource at a time, so a wave makes room for the next few as well.
        .surplus = room_lags && !resource.moves_in_maintain() ? std::min(limit / 16, 32 * kMiB) : 0,
        .incoming = &resource,
        .kept_may_leave = !in_waves && holes >= limit / 32};
    EvacuationPlan plan = planner_.plan(rules, context);
    if (in_waves && plan.unmet_bytes != 0 && (holes >= limit / 8 || rules.surplus != 0)) {
        rules.kept_may_leave = true;
        plan = planner_.plan(rules, context);
    }
    if (plan.blocks.empty() || plan.unmet_bytes != 0 ||
        reservations_.find(request.key, true) != nullptr)
        return false;
    Reservation& reservation = reservations_.find_or_add(request.key, true);
    reservation.is_optional = true;
    reservation.kept_may_leave = rules.kept_may_leave;
    reservation.cause = resource.handle();
    reservation.new_bytes = headroom;
    apply_plan(reservation, plan, rules, context);
    Reservations::keep(reservation, resource);
    return true;
}

}  // namespace vidmm::core
