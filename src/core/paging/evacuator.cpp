#include "core/paging/evacuator.hpp"

#include <tuple>

namespace vidmm::core {

struct Evacuator::Pass {
    Reservation* reservation;
    CallContext context;
    // Resources that found no place, block by block. They are left for new blocks.
    Vector<vidmm_resource> leftovers;
    BusyReason busy = BusyReason::none;  // The worst temporary one that it has met.
    bool waits_for_system_memory = false;
    // The last resource that could displace nothing. It spares the search for its like.
    Cost undisplaced_value;
    uint64_t undisplaced_size = UINT64_MAX;

    [[nodiscard]] bool covers(const Block& block) const {
        return block.evacuation != Evacuation::none &&
               block.reservation == (reservation != nullptr ? reservation->id : 0);
    }
    // A request is waiting for the blocks of a reservation.
    [[nodiscard]] bool may_lag() const { return context.may_lag && reservation == nullptr; }
    void note(BusyReason met) { busy = std::max(busy, met); }
};

void Evacuator::reopen(Block& block) noexcept {
    constexpr uint64_t kRetryFrames = 32;
    block.retry_frame = block.stuck_until_frame = timelines_.frame() + kRetryFrames;
    blocks_.set_evacuation(block, Evacuation::none);
    backings_.refresh_all_in(block);
}

void Evacuator::cancel_for_budget() noexcept {
    blocks_.for_each([this](Block& block) {
        if (block.evacuation == Evacuation::budget) reopen(block);
        block.retry_frame = block.stuck_until_frame = 0;
    });
}

// Moves a resource that deserves video memory more than others into their place.
bool Evacuator::displace_others(Pass& pass, Resource& resource, const CallContext& context) {
    EvictionRules rules{.transfer_queue = resource.description.transfer_queue};
    if (resource.must_stay()) {
        rules.is_needed = true;
    } else if (resource.reservation != 0) {
        if (pass.reservation == nullptr) return false;
        if (pass.reservation->is_optional) {
            rules.value_limit = ranking_.bid(resource.index);
        } else if (pass.reservation->kept_may_leave) {
            return false;  // The request has reserved the room that it comes back to.
        } else {
            rules.is_needed = true;
        }
    } else {
        // It takes two moves in place of one, so the difference has to be clear.
        const Cost value = ranking_.value(resource.index);
        if (value <= pass.undisplaced_value * 2 && resource.size() > pass.undisplaced_size / 2)
            return false;
        rules.value_limit = value * 0.25;
        if (evictor_.displace(resource, rules, context) != nullptr) return true;
        pass.undisplaced_value = value;
        pass.undisplaced_size = resource.size();
        return false;
    }
    return evictor_.displace(resource, rules, context) != nullptr;
}

bool Evacuator::move_out(Pass& pass, Resource& resource) {
    const Block& block = *resource.allocation->block;
    const uint32_t heap = block.heap;
    const Evacuation evacuation = block.evacuation;
    const bool is_pinned = block.pool->pool_class == PoolClass::pinned || !blocks_.may_move();
    const bool is_forceful = evacuation >= Evacuation::budget;
    const CallContext context =
        pass.context.with_reason(is_forceful ? VIDMM_REASON_BUDGET : VIDMM_REASON_COMPACTION);
    const bool is_kept = resource.reservation != 0;
    const bool may_leave =
        is_forceful && !is_pinned && budget_.can_page(heap) && !resource.must_stay() &&
        (!is_kept || pass.reservation == nullptr || pass.reservation->kept_may_leave);

    if (!is_pinned && mover_.relocate(resource, context) != nullptr) return true;
    if (is_forceful && resource.is_purgeable()) {
        if (Purge::is_to_be_paged_out(resource)) {
            if (evictor_.page_out(resource, context) == nullptr) purge_.purge(resource, context);
            return true;
        }
        // Offers of lower priority, and older ones, go before this one, and may make room for it.
        while (purge_.purge_next(1U << heap, context)) {
            allocations_.free_retired();
            if (evacuation == Evacuation::budget && !budget_.is_exceeded()) {
                cancel_for_budget();
                return true;
            }
            if (resource.allocation == nullptr ||
                (!is_pinned && mover_.relocate(resource, context) != nullptr))
                return true;
        }
    }
    if (is_pinned) return false;
    if (is_forceful && budget_.can_page(heap) && resource.description.is_pageable() &&
        (resource.has_contents() || resource.must_stay()) && !block.is_exclusive &&
        displace_others(pass, resource, context)) {
        return true;
    }
    if (may_leave && evictor_.page_out(resource, context, pass.may_lag()) != nullptr) return true;
    if (may_leave && pass.waits_for_system_memory) return true;
    // System memory may still take smaller resources in its stead.
    const EvictionRules any{.transfer_queue = resource.description.transfer_queue,
                            .is_needed = true};
    if (may_leave && pass.reservation != nullptr && !pass.reservation->is_optional &&
        evictor_.displace(resource, any, context) != nullptr)
        return true;
    if (evacuation == Evacuation::compaction || resource.is_mapped_member()) return false;

    const RangeRequest request = mover_.request_like(resource);
    if (request.is_exclusive && !budget_.can_page(heap)) return false;
    Placement placement = mover_.placement_like(resource);
    const uint32_t range = compactor_.make_hole(placer_.request_for(placement, request.type),
                                                resource.description.transfer_queue,
                                                context.promising(resource.size()));
    if (range != kNone) mover_.move(resource, placement, range, context);
    return range != kNone;
}

void Evacuator::evacuate(Pass& pass, Block& block) {
    // Each move may free ranges, and in the end the block, so the occupants are listed first.
    Vector<Resource*> occupants(memory_);
    const uint64_t most =
        pass.context.move_budget != nullptr ? pass.context.move_budget->moves : UINT64_MAX;
    uint64_t listed = 0;
    bool is_stuck = blocks_.is_fixed(block);
    resources_.for_each_in(allocations_, block, [&](Resource& user) {
        if (is_stuck || occupants.size() == most || !pass.context.promising(listed).can_move(1))
            return;
        if (pass.may_lag() && user.is(state::kMoving)) return;
        if (pass.reservation != nullptr && !pass.reservation->is_optional)
            References::unpublish(user);
        const BusyReason busy = mover_.busy_reason(user, pass.context);
        is_stuck = busy == BusyReason::permanent;
        if (!is_stuck) pass.note(busy);
        if (busy != BusyReason::none) return;
        occupants.push_back(&user);
        listed += user.size();
    });
    if (is_stuck) return reopen(block);
    // What must stay goes first, and large ones while there are still holes to choose from. Offers
    // take what is left.
    std::ranges::sort(occupants, std::greater{}, [](const Resource* one) {
        return std::tuple(one->offer == 0, one->reservation != 0 || one->must_stay(), one->size(),
                          ~one->allocation->offset);
    });
    const uint32_t id = block.id;
    for (Resource* resource : occupants) {
        if (blocks_.find(id) != &block || !pass.covers(block)) return;
        // An offer may have been purged for an earlier occupant.
        if (resource->allocation == nullptr || !pass.context.can_move(resource->size())) continue;
        if (!references_.try_claim(*resource)) {
            pass.note(BusyReason::submit);
        } else if (!move_out(pass, *resource)) {
            if (block.evacuation == Evacuation::compaction) return reopen(block);
            pass.leftovers.push_back(resource->handle());
        }
    }
}

// Whether the pool's holes could not all be closed only because of what is using it now. A
// reservation then keeps later batches off those blocks too.
bool Evacuator::wait_for_compaction(Pass& pass, const Pool& pool) noexcept {
    if (pass.reservation == nullptr || pass.reservation->is_optional) return false;
    bool waits = false;
    for (Block* block : pool.blocks) {
        const BusyReason busy =
            block->takes_ranges() ? compactor_.last_busy_reason(*block) : BusyReason::none;
        if (busy == BusyReason::none) continue;
        waits = true;
        pass.note(busy);
        if (block->reservation != 0) continue;
        blocks_.set_evacuation(*block, Evacuation::none, pass.reservation->id);
        resources_.for_each_in(allocations_, *block, References::unpublish);
    }
    return waits;
}

// The new blocks may borrow room that is reserved, since the old ones will give back more.
void Evacuator::pack_leftovers(Pass& pass) {
    Vector<PackItem> items(memory_);
    std::array<uint64_t, kAccounts> taken{};
    for (auto next = pass.leftovers.begin(); next != pass.leftovers.end();) {
        const auto block_of = [this](vidmm_resource handle) {
            const Allocation* allocation = resources_[index_of(handle)].allocation;
            return allocation != nullptr ? allocation->block : nullptr;
        };
        Block* block = block_of(*next);
        const size_t first = items.size();
        for (; next != pass.leftovers.end() && block_of(*next) == block; ++next) {
            Resource& resource = resources_[index_of(*next)];
            if (block != nullptr) items.push_back({&resource, mover_.request_like(resource)});
        }
        if (block == nullptr) continue;
        // Only a block that is emptied in full, into less than its size, gains anything.
        const uint64_t bytes =
            compactor_.packed_bytes(std::span(items).subspan(first))[block->heap];
        const uint64_t before = taken[block->is_video ? kAllVideo : block->heap];
        const bool is_due = pass.covers(*block) && !wait_for_compaction(pass, *block->pool);
        if (is_due && block->pool->pool_class != PoolClass::pinned && blocks_.may_move() &&
            bytes <= block->size - block->size / 64 &&
            before + bytes <= budget_.room(block->heap, pass.context.limits)) {
            budget_.add(taken, block->heap, bytes);
            continue;
        }
        items.resize(first);
        if (is_due) reopen(*block);
    }
    if (items.empty()) return;
    const Amounts bytes = compactor_.packed_bytes(items);
    const bool has_room = std::ranges::all_of(items, [&](const PackItem& item) {
        return bytes[item.request.heap] <= budget_.room(item.request.heap, pass.context.limits);
    });
    if (has_room && compactor_.pack(items, pass.context.with_reason(VIDMM_REASON_COMPACTION)))
        return;
    for (const PackItem& item : items) {
        if (Block& block = *item.resource->allocation->block; pass.covers(block)) reopen(block);
    }
}

void Evacuator::run(Pass& pass, bool in_video) {
    Vector<std::pair<double, uint32_t>> marked(memory_);
    blocks_.for_each([&](const Block& block) {
        if (block.is_video != in_video || !pass.covers(block)) return;
        marked.emplace_back(static_cast<double>(block.live) / static_cast<double>(block.size),
                            block.id);
    });
    if (!marked.empty()) placer_.drop_clean_copies(in_video);
    // The emptiest go first, since the room elsewhere may run out.
    std::ranges::sort(marked);
    pass.leftovers.clear();
    for (const auto& [share, id] : marked) {
        Block* block = blocks_.find(id);
        if (block != nullptr && pass.covers(*block) && pass.context.can_move(1))
            evacuate(pass, *block);
    }
    pack_leftovers(pass);
    allocations_.free_retired();
}

void Evacuator::advance(const CallContext& context) {
    if (blocks_.evacuation_count() == 0) return;
    Pass pass{nullptr, context, Vector<vidmm_resource>(memory_)};
    run(pass, false);
    run(pass, true);
}

// What the pass's blocks in video memory, or in system memory, are still waiting for. Those that
// wait for nothing are stuck, and open again.
Outcome Evacuator::finish_pass(const Pass& pass, bool in_video) {
    bool has_blocks = false;
    bool has_users = false;
    BusyReason busy = BusyReason::none;
    Fence last_use;
    blocks_.for_each([&](const Block& block) {
        if (block.is_video != in_video || !pass.covers(block)) return;
        has_blocks = true;
        last_use = timelines_.join(last_use, block.hazard);
        allocations_.for_each_in(block, [&](const Allocation& allocation) {
            has_users = has_users || allocation.is_attached();
            if (allocation.open_batches() != 0) busy = std::max(busy, BusyReason::submit);
            if (mover_.awaits_answer(allocation)) busy = BusyReason::answer;
            last_use = timelines_.join(last_use, allocation.last_use);
        });
    });
    if (!has_blocks) return {};
    if (has_users) busy = std::max(busy, pass.busy);
    if (busy >= BusyReason::maintain) return Outcome::maintain_first();
    if (has_users) last_use = timelines_.all_submitted();
    if (busy == BusyReason::submit) return Outcome::submit_first();
    if (!timelines_.passed(last_use)) return Outcome::wait_for(last_use);
    if (busy == BusyReason::gpu) return Outcome::submit_first();
    if (pass.context.move_budget != nullptr) return Outcome::maintain_first();
    // Nothing that could still happen would empty them.
    blocks_.for_each([&](Block& block) {
        if (block.is_video == in_video && pass.covers(block)) reopen(block);
    });
    return {};
}

Outcome Evacuator::advance(Reservation& reservation, const CallContext& context) {
    Pass pass{&reservation, context, Vector<vidmm_resource>(memory_)};
    pass.context.reason = {VIDMM_REASON_MAKE_ROOM, reservation.cause};
    pass.context.limits = reservation.limits;
    pass.context.reservation = reservation.id;
    placer_.release_spares(false);
    // What is paged out needs its room in system memory first.
    run(pass, false);
    const Outcome system = finish_pass(pass, false);
    pass.waits_for_system_memory = !system.ok();
    run(pass, true);
    return system.ok() ? finish_pass(pass, true) : system;
}

}  // namespace vidmm::core
