// The part of Residency that swaps a resource's storage.
#include <cstring>

#include "core/manager.hpp"

namespace vidmm::core {

// Makes work that uses fresh storage run after whatever its range last held.
void Residency::follow_hazard(Slot& slot) noexcept {
    if (mm_.timelines.passed(slot.last_use)) return;
    slot.ready = slot.last_write = slot.last_use = mm_.lanes.push(slot.lane, {}, slot.last_use);
    slot.await_copy();
}

void Residency::admit(Slot& slot, const Needs& needs) {
    mm_.lanes.reserve(slot.lane, 1);
    const Claim claim = slot.flags.wants_video ? Claim::free_video : Claim::system;
    mm_.usage.begin(slot);
    if (!place(slot, request_for(slot, needs), claim).ok()) return;
    follow_hazard(slot);
    mm_.usage.rank(slot);
}

void Residency::count_move(const Slot& slot, bool was_video) noexcept {
    const Slot* resource = mm_.renaming.resource_of(slot);
    if (was_video == slot.in_video()) {
        mm_.events.totals.compacted += slot.size;
        mm_.events.send_move(VIDMM_EVENT_COMPACTED, resource);
    } else if (was_video) {
        mm_.events.totals.paged_out += slot.size;
        mm_.events.send_move(VIDMM_EVENT_PAGED_OUT, resource);
    } else {
        mm_.events.totals.paged_in += slot.size;
        mm_.events.send_move(VIDMM_EVENT_PAGED_IN, resource);
    }
    mm_.upkeep.spend(slot.size);
}

// A copy by the GPU holds up the next call that wants the pointer, and a member's is wanted at
// once.
bool Residency::moves_by_cpu(const Slot& slot, const Slot& draft) const {
    if (!slot.is_mapped()) return false;
    if (slot.is_member()) return true;
    // What a batch wrote reaches the CPU only through a barrier that the caller may not have made.
    const bool batch_wrote = slot.last_write != Fence{} && !slot.last_write.is_of_lane();
    return mm_.heaps.topology().is_cached(slot.block->type) && !batch_wrote &&
           mm_.timelines.passed(slot.last_use) && mm_.timelines.passed(draft.last_use);
}

Slot& Residency::swap_storage(Slot& slot, Draft& draft, bool keeps_contents) {
    const bool is_member = slot.is_member();
    if (is_member) {
        mm_.sets.reserve_change();
        mm_.slots.extra(*draft);
        if (draft->is_image() && draft->recipe->has_view) view(*draft, nullptr);
    }
    mm_.lanes.reserve(slot.lane, 1);
    if (const Slot* resource = mm_.renaming.resource_of(slot)) label(*draft, *resource);

    const bool has_contents = keeps_contents && slot.flags.initialized && slot.block != nullptr &&
                              draft->block != nullptr;
    const bool is_copied = has_contents && moves_by_cpu(slot, *draft);
    if (is_copied) {
        // Invalidating would drop what the caller has written and not yet flushed.
        if (slot.flags.awaits_copy || mm_.sets.last_write(slot) != Fence{}) {
            mm_.transfers.invalidate({&slot}, slot.size);
        }
        std::memcpy(Transfers::pointer({&*draft}), Transfers::pointer({&slot}), slot.size);
        mm_.transfers.flush({&*draft}, slot.size);
    }

    Slot& old = draft.keep();
    old.flags.role = Role::draft;
    const Fence busy = mm_.sets.last_use(slot);
    const Fence hazard = old.last_use;
    // A move within video memory keeps its place in line.
    if (!old.in_video()) mm_.usage.unrank(slot);
    std::swap(static_cast<Storage&>(slot), static_cast<Storage&>(old));
    std::swap(slot.range, old.range);
    slot.link = old.link.exchange(slot.link);
    const Flags flags = slot.flags;
    slot.flags.parked = old.flags.parked;
    slot.flags.has_views = old.flags.has_views;
    slot.flags.initialized = has_contents;
    slot.flags.exposed = slot.flags.awaits_copy = false;
    if (slot.extra != nullptr) slot.extra->uploaded.clear();
    old.flags.parked = flags.parked;
    old.flags.has_views = flags.has_views;
    if (slot.range != kNone) mm_.heaps.range(slot.range).owner = slot.index;
    if (old.range != kNone) mm_.heaps.range(old.range).owner = old.index;

    if (has_contents && !is_copied) {
        const Transfer move{.kind = Transfer::Kind::move,
                            .image = slot.is_image() ? slot.recipe : nullptr,
                            .from = old.endpoint(),
                            .to = slot.endpoint(),
                            .extent = {.size = slot.size}};
        old.last_use = mm_.lanes.push(slot.lane, move, mm_.timelines.join(busy, hazard));
        slot.ready = slot.last_write = slot.last_use = old.last_use;
        slot.await_copy();
    } else {
        old.last_use = busy;
        slot.ready = slot.last_write = {};
        slot.last_use = hazard;
        follow_hazard(slot);
    }
    if (has_contents) count_move(slot, old.in_video());
    if (is_member) {
        mm_.batches.hold(old, mm_.batches.active());
        mm_.sets.note_moved(slot);
    }
    mm_.offers.note_moved(slot);
    mm_.usage.rank(slot);
    return old;
}

Slot& Residency::drop_storage(Slot& slot) {
    Draft nothing(mm_, Role::draft, slot);
    return swap_storage(slot, nothing);
}

bool Residency::renew_storage(Slot& slot) {
    if (obstacle(slot) != Obstacle::none || !mm_.batches.claim(slot)) return false;
    Draft draft(mm_, Role::draft, slot);
    Request request = make_object(*draft);
    request.needs.accepted_types &= 1U << slot.block->type;
    if (!place_without_paging(*draft, request, true)) return false;
    mm_.lifetime.retire(swap_storage(slot, draft, false));
    return true;
}

Outcome Residency::give_storage(Slot& slot, Claim claim, Company company) {
    if (!mm_.lanes.can_follow(slot.lane, slot.last_use)) return Outcome::submit_first();
    Draft draft(mm_, Role::draft, slot);
    Request request = make_object(*draft);
    request.is_urgent = mm_.upkeep.has_room_set_aside(slot);
    company.resource = &slot;
    const Outcome outcome = place(*draft, request, claim, company);
    if (outcome.is_no_room() && claim >= Claim::anywhere) {
        fail_for_room(slot, std::max(request.needs.size, company.total),
                      company.total > align_up(request.needs.size, 4 * kKiB));
    }
    if (!outcome.ok()) return outcome;
    mm_.lifetime.retire(swap_storage(slot, draft));
    if (const Slot* resource = mm_.renaming.resource_of(slot)) tell_of_spill(*resource, slot);
    return {};
}

// Gives a draft with no object a slice of system memory.
bool Residency::park(Slot& draft) {
    draft.flags.parked = true;
    draft.flags.dedicated = draft.flags.addressable = false;
    const Needs needs{.size = draft.is_image() ? draft.recipe->packed_size : draft.size,
                      .accepted_types = mm_.heaps.topology().slice_types};
    return place(draft, request_for(draft, needs), Claim::system).ok();
}

bool Residency::fits_system(const Slot& slot) const {
    return (types_for(slot) & ~mm_.heaps.topology().video_types) != 0;
}

Slot* Residency::page_out(Slot& slot) {
    if (!slot.flags.initialized && slot.block != nullptr) return &drop_storage(slot);
    Draft draft(mm_, Role::draft, slot);
    if (!fits_system(slot)) return park(*draft) ? &swap_storage(slot, draft) : nullptr;
    Request request = make_object(*draft);
    // The driver's preference is about speed in video memory.
    if (request.needs.dedication == Dedication::preferred)
        request.needs.dedication = Dedication::none;
    return place(*draft, request, Claim::system).ok() ? &swap_storage(slot, draft) : nullptr;
}

const char* Residency::refusal_to_move(const Slot& resource, uint32_t lane) const {
    const bool is_parked_outside = mm_.heaps.has_system_memory() && !fits_system(resource);
    const Transfer move{.kind = Transfer::Kind::move,
                        .image = resource.is_image() ? resource.recipe : nullptr,
                        .from = {.is_image = resource.is_image()},
                        .to = {.is_image = resource.is_image() && !is_parked_outside}};
    return mm_.device.refusal(mm_.lanes.family(lane), move);
}

Slot* Residency::relocate(Slot& slot, uint64_t new_block_bytes) {
    const Pool& pool = *slot.block->pool;
    const uint64_t bytes = mm_.heaps.range(slot.range).size;
    if (slot.block->is_dedicated || (new_block_bytes == 0 && pool.capacity - pool.used < bytes)) {
        return nullptr;
    }
    Draft draft(mm_, Role::draft, slot);
    draft->flags.parked = slot.flags.parked;
    if (slot.flags.parked) draft->flags.dedicated = false;
    const Needs parked{.size = bytes, .accepted_types = mm_.heaps.topology().slice_types};
    Request request = slot.flags.parked ? request_for(*draft, parked) : make_object(*draft);
    request.company = new_block_bytes;
    request.is_tight = true;
    const uint32_t range = take(*draft, request, 1U << pool.type, new_block_bytes != 0);
    if (range == kNone) return nullptr;
    attach(*draft, range);
    return &swap_storage(slot, draft);
}

Outcome Residency::ensure_storage(Slot& slot) {
    if (slot.block != nullptr) return {};
    if (!slot.is_movable()) return give_storage(slot, pinned_claim(slot));
    if (!slot.flags.needs_video || !mm_.heaps.has_system_memory() || !mm_.may_move()) {
        return give_storage(slot, slot.flags.needs_video ? Claim::video : Claim::anywhere);
    }
    // Filling it is no reason to push out what the GPU is using.
    const Outcome cheap = give_storage(slot, Claim::cheap_video);
    if (!cheap.is_no_room()) return cheap;
    Slot* nothing = page_out(slot);
    if (nothing == nullptr) return give_storage(slot, Claim::video);
    mm_.lifetime.retire(*nothing);
    return {};
}

Outcome Residency::make_usable(Slot& slot, const Company& company) {
    if (slot.locks != 0 && slot.block != nullptr && slot.is_mapped()) {
        fail_on(slot, VIDMM_ERROR_LOCKED, "is locked outside video memory, where it is required");
    }
    const Claim otherwise = slot.is_movable() ? Claim::anywhere : Claim::video_if_possible;
    return give_storage(slot, slot.flags.needs_video ? Claim::video : otherwise,
                        slot.flags.needs_video ? company : Company{});
}

void Residency::require_known_layout(const Slot& slot) {
    if (!slot.flags.exposed) return;
    fail_on(slot, VIDMM_ERROR_UNKNOWN_LAYOUT,
            "may have been filled since vidmm_get_image, and a first transition would wipe it; ask "
            "for the handle after its first use, or give it VIDMM_CREATE_CALLER_INITIALIZES");
}

void Residency::initialize(Slot& slot) {
    if (slot.flags.initialized) return;
    require_known_layout(slot);
    if (slot.is_image() && !slot.flags.parked) {
        mm_.lanes.reserve(slot.lane, 1);
        const Transfer transition{
            .kind = Transfer::Kind::initialize, .image = slot.recipe, .to = slot.endpoint()};
        slot.ready = slot.last_write = slot.last_use =
            mm_.lanes.push(slot.lane, transition, slot.last_use);
    }
    slot.flags.initialized = true;
}

void Residency::initialize_early(Slot& slot) {
    if (slot.flags.initialized) return;
    initialize(slot);
    slot.flags.awaits_copy = true;
}

uint64_t Residency::view(Slot& slot, const VkImageViewCreateInfo* info) {
    const uint64_t whole = slot.link.load(std::memory_order_relaxed);
    if (info == nullptr && whole != 0) return whole;
    const uint64_t made = mm_.device.view(*slot.recipe, slot.object, info);
    slot.flags.has_views = true;
    if (info == nullptr) slot.link.store(made, std::memory_order_relaxed);
    return made;
}

void Residency::prepare(Slot& slot) {
    if (slot.is_image() && slot.recipe->has_view) view(slot, nullptr);
    if (slot.flags.caller_initializes) slot.expose();
    if (slot.can_be_exposed()) return initialize_early(slot);
    initialize(slot);
}

Obstacle Residency::obstacle(const Slot& slot) const {
    const uint64_t bits = slot.bits();
    if ((bits & state::kRetiring) != 0) return Obstacle::none;
    if ((bits & state::kDoomed) != 0) return Obstacle::submit;
    // An untouched slot's other members belong to its thread.
    if ((bits & state::kAlive) == 0 || (bits & state::kUntouched) != 0) return Obstacle::permanent;
    if (slot.flags.role == Role::staging || slot.locks != 0) return Obstacle::permanent;
    if (slot.block->pool->pool_class == PoolClass::transient) return mm_.renaming.obstacle(slot);
    if (!slot.is_movable() || !mm_.may_move()) return Obstacle::permanent;

    const bool is_member = slot.is_member();
    if (is_member && !mm_.upkeep.is_maintaining()) {
        return slot.flags.needs_video ? Obstacle::permanent : Obstacle::maintain;
    }
    if (slot.flags.in_transit || mm_.batches.names(slot) ||
        (is_member && !mm_.sets.may_move(slot)) ||
        !mm_.lanes.can_follow(slot.lane, slot.last_use)) {
        return Obstacle::submit;
    }
    if (is_member && slot.is_mapped()) {
        const Fence writes = mm_.sets.last_write(slot);
        if (!mm_.timelines.is_submitted(writes)) return Obstacle::submit;
        if (!mm_.timelines.passed(writes)) return Obstacle::gpu;
    }
    return mm_.offers.is_pending(slot) ? Obstacle::gpu : Obstacle::none;
}

}  // namespace vidmm::core
