// The part of Residency that finds room.
#include <cstdio>

#include "core/manager.hpp"

namespace vidmm::core {

Request Residency::request_for(const Slot& slot, const Needs& needs) {
    const bool is_version = slot.flags.role == Role::carrier && !slot.is_image();
    const bool is_transient =
        is_version || slot.flags.role == Role::chunk || slot.flags.role == Role::staging;
    Request request{.needs = needs, .extras = {.priority = slot.priority}};
    if (is_transient) request.pool_class = PoolClass::transient;
    if (!is_transient && slot.is_movable()) request.pool_class = PoolClass::movable;
    if (slot.flags.dedicated) request.needs.dedication = Dedication::required;
    if (needs.size > kMaxSharedBlock) {
        request.needs.dedication = Dedication::required;
        // No driver pads the buffer that spans a block of this size.
        if (slot.in_shared_buffer()) request.needs.size = align_up(needs.size, kMiB);
    }
    if (!slot.in_shared_buffer()) {
        request.extras.recipe = slot.recipe;
        request.extras.object = slot.object;
    }
    return request;
}

Request Residency::make_object(Slot& draft) {
    Needs needs{.size = draft.size, .accepted_types = mm_.heaps.topology().slice_types};
    if (draft.recipe != nullptr) {
        draft.object = mm_.device.create_object(*draft.recipe, draft.size, nullptr, needs);
    }
    needs.alignment = std::max(needs.alignment, draft.alignment());
    return request_for(draft, needs);
}

void Residency::bind(Slot& slot) {
    if (slot.in_shared_buffer()) return slot.bind_as_slice();
    const uint64_t address = slot.recipe != nullptr ? mm_.device.bind(*slot.recipe, slot.object,
                                                                      *slot.block, slot.offset)
                                                    : 0;
    slot.link.store(address, std::memory_order_relaxed);
}

void Residency::label(const Slot& storage, const Slot& resource) const noexcept {
    if (resource.extra == nullptr || storage.object == 0 || storage.in_shared_buffer()) return;
    if (*resource.name() != '\0')
        mm_.device.name_object(*storage.recipe, storage.object, resource.name());
}

void Residency::attach(Slot& draft, uint32_t range) {
    draft.range = range;
    draft.block = &mm_.heaps.block_of(range);
    draft.offset = mm_.heaps.range(range).offset;
    draft.last_use = draft.block->hazard;
    mm_.heaps.range(range).owner = draft.index;
    if (draft.in_shared_buffer()) mm_.heaps.make_spanning_buffer(*draft.block);
    bind(draft);
}

uint32_t Residency::take(Slot& draft, const Request& request, uint32_t types, bool may_grow) {
    const Topology& topology = mm_.heaps.topology();
    const TypeRanking& ranking = topology.by_intent[draft.intent];
    // Types are passed over for not mapping only while there are others.
    if (!can_map(draft, request)) mm_.heaps.forget_unmappable_types();
    uint32_t tried_heaps = 0;
    for (uint32_t rank = 0; rank < ranking.count; ++rank) {
        const uint32_t type = ranking.best_first[rank];
        // A second type of a heap is as full as the first.
        const uint32_t heap = 1U << topology.heap_of_type[type];
        if ((types >> type & 1) == 0 || (tried_heaps & heap) != 0) continue;

        const Fit fit = mm_.heaps.fit(request.needs, request.pool_class, draft.priority, type);
        uint32_t range = mm_.heaps.wants_own_block(request) ? kNone : mm_.heaps.take_free(fit);
        if (range != kNone) {
            // The CPU cannot be ordered after what the range last held.
            const Fence hazard = mm_.heaps.block_of(range).hazard;
            const bool is_reachable = draft.is_mapped() ? mm_.timelines.passed(hazard)
                                                        : mm_.lanes.can_follow(draft.lane, hazard);
            if (!is_reachable) mm_.heaps.give_back(std::exchange(range, kNone));
        }
        if (range == kNone && may_grow) range = mm_.heaps.take_new(fit, request);
        if (range != kNone) return range;
        if ((mm_.heaps.unmappable_types() >> type & 1) != 0) {
            if (can_map(draft, request)) continue;
            fail(VIDMM_ERROR_VULKAN, "vkMapMemory failed for each memory type that %s can use",
                 describe(draft).data());
        }
        // A new block of this type is better than a free range of a worse one.
        if (!may_grow) break;
        tried_heaps |= heap;
    }
    return kNone;
}

bool Residency::can_map(const Slot& draft, const Request& request) const {
    if (mm_.heaps.unmappable_types() == 0) return true;
    const Topology& topology = mm_.heaps.topology();
    uint32_t types = topology.types_for(draft.intent, request.needs.accepted_types);
    if (draft.flags.needs_video && !draft.flags.parked) types &= topology.video_types;
    return (types & ~mm_.heaps.unmappable_types()) != 0;
}

uint32_t Residency::take_cheaply(Slot& draft, const Request& request, uint32_t types,
                                 bool is_video) {
    // Storage that has retired is better than a new block.
    uint32_t range = take(draft, request, types, false);
    if (range != kNone) return range;
    mm_.lifetime.collect();
    range = take(draft, request, types, true);
    if (range != kNone) return range;

    if (!mm_.heaps.could_hold(types, request.needs.size)) return kNone;
    mm_.upkeep.release_spares(is_video);
    do {
        mm_.heaps.tidy(true);
        range = take(draft, request, types, true);
    } while (range == kNone &&
             mm_.offers.drop_next(mm_.heaps.rival_heaps(types, request.needs.size)));
    return range;
}

// Whether something is on its way out of video memory, after which there may be room.
Outcome Residency::wait_for_leavers() const {
    Outcome outcome = Outcome::no_room();
    for (const Pool* pool : mm_.heaps.pools()) {
        for (const Block* block : pool->blocks) {
            if (!block->is_video) continue;
            if (!mm_.timelines.passed(block->hazard)) return Outcome::wait_for(block->hazard);
            for (uint32_t at = block->first_range; at != kNone; at = mm_.heaps.range(at).after) {
                const Range& range = mm_.heaps.range(at);
                if (range.is_free()) continue;
                const Slot& slot = mm_.slots[range.owner];
                if (slot.is(state::kRetiring)) return Outcome::wait_for(slot.last_use);
                if (slot.is(state::kDoomed)) outcome = Outcome::submit_first();
            }
        }
    }
    const Outcome pending_offers = mm_.offers.wait_for_pending();
    return pending_offers.is_no_room() ? outcome : pending_offers;
}

// Whether one of the batch's first names is of something that could leave video memory.
bool Residency::names_movable(const Batch& batch, size_t count) const {
    return std::ranges::any_of(std::span(batch.named).first(std::min(count, batch.named.size())),
                               [this](uint32_t index) {
                                   const Slot& slot = mm_.slots[index];
                                   return slot.in_video() && slot.is_movable() && !slot.is_member();
                               });
}

Outcome Residency::take_by_force(Slot& draft, Request request, uint32_t types,
                                 const Company& company, uint32_t& range) {
    if (!mm_.timelines.passed(promised_)) return Outcome::wait_for(promised_);
    // Room that was cleared past the driver's estimate is of no use within it.
    const Heaps::Within within(mm_.heaps, std::max(mm_.heaps.limits(), retry_limits_));
    request.is_urgent = true;
    request.company = company.absent[Company::sort_of(draft)];
    request.spared = company.absent[0] + company.absent[1] + company.absent[2] - request.company;
    range = take_cheaply(draft, request, types, true);
    if (range != kNone) return {};
    if (!mm_.heaps.could_hold(types, request.needs.size)) return Outcome::no_room();

    const uint32_t type = mm_.heaps.roomiest_type(draft.intent, types);
    const Fit fit = mm_.heaps.fit(request.needs, request.pool_class, draft.priority, type);
    if (request.pool_class == PoolClass::movable && !mm_.heaps.wants_own_block(request)) {
        range = mm_.windows.clear(fit, {.lane = draft.lane, .search_everywhere = true});
        if (range != kNone) return {};
        // Submitting frees what the batch names, and is cheaper than emptying blocks.
        if (company.batch != nullptr && names_movable(*company.batch, company.first_name)) {
            return Outcome::submit_first();
        }
    }

    // The company's other members may be what is in the way; then all start afresh in one block.
    if (company.batch != nullptr) mm_.batches.unname(*company.batch, company.first_name);
    const uint64_t bytes =
        mm_.heaps.wants_own_block(request) && company.total == 0
            ? request.needs.size
            : align_up(std::max(fit.size, company.total), mm_.heaps.topology().block_unit);
    mm_.heaps.note_need(type, bytes);
    Outcome outcome = mm_.draining.make_room(type, bytes);
    if (outcome.is_no_room()) return wait_for_leavers();
    if (outcome.result == VIDMM_STILL_DRAWING) promised_ = outcome.fence;
    constexpr uint32_t kTicksToRetry = 16;
    set_aside(bytes, kTicksToRetry);
    is_retry_ = true;
    retry_limits_ = mm_.heaps.limits();
    return outcome;
}

Outcome Residency::place(Slot& draft, const Request& request, Claim claim, const Company& company) {
    const Topology& topology = mm_.heaps.topology();
    const uint32_t types = topology.types_for(draft.intent, request.needs.accepted_types);
    const uint32_t video = claim == Claim::system ? 0 : types & topology.video_types;
    const bool may_leave = claim >= Claim::system && claim != Claim::video;
    uint32_t system = may_leave ? types & ~topology.video_types : 0;
    // From cached memory the CPU can bring it back, and its next use does not have to wait.
    const uint32_t readable = system & topology.cached_types & ~topology.noncoherent_types &
                              ~mm_.heaps.unmappable_types();
    if (draft.is_mapped() && draft.is_movable() && draft.flags.wants_video && readable != 0) {
        system = readable;
    }
    // Mappable video memory is a small gain, and not worth anything that is there already.
    if (draft.is_mapped() && system != 0) claim = Claim::free_video;
    if (claim == Claim::anywhere && system == 0) claim = Claim::video;
    const Slot* resource =
        company.resource != nullptr ? mm_.renaming.resource_of(*company.resource) : nullptr;
    const vidmm_resource cause = resource != nullptr ? resource->handle() : 0;
    const Events::Because because(mm_.events, VIDMM_REASON_MAKE_ROOM, cause);

    uint32_t range = kNone;
    if (video != 0 && claim == Claim::free_video) {
        range = take(draft, request, video, true);
    } else if (video != 0 && claim < Claim::video_if_possible) {
        range = take_cheaply(draft, request, video, true);
        if (range == kNone && request.pool_class == PoolClass::movable &&
            company.resource != nullptr && !mm_.heaps.wants_own_block(request)) {
            const uint32_t type = mm_.heaps.roomiest_type(draft.intent, video);
            range = mm_.windows.clear(mm_.heaps.fit(request.needs, PoolClass::movable, 0, type),
                                      {.lane = draft.lane, .rival = company.resource});
        }
    } else if (video != 0) {
        const Outcome forced = take_by_force(draft, request, video, company, range);
        if (!forced.ok() && !forced.is_no_room()) {
            return mm_.events.blame(forced, VIDMM_REASON_MAKE_ROOM, cause);
        }
        if (forced.ok() && std::exchange(is_retry_, false)) set_aside(0, 0);
    }
    if (range == kNone && system != 0) range = take_cheaply(draft, request, system, false);
    if (range == kNone) return Outcome::no_room();
    attach(draft, range);
    return {};
}

bool Residency::place_without_paging(Slot& draft, const Request& request, bool prefer_video) {
    const Topology& topology = mm_.heaps.topology();
    const uint32_t types = topology.types_for(draft.intent, request.needs.accepted_types);
    const uint32_t system = types & ~topology.video_types;
    const uint32_t range = take(draft, request, prefer_video || system == 0 ? types : system, true);
    if (range != kNone) attach(draft, range);
    return range != kNone;
}

void Residency::fail_for_room(const Slot& slot, uint64_t bytes, bool has_company) {
    const Slot* resource = mm_.renaming.resource_of(slot);
    const Message what = describe(resource != nullptr ? *resource : slot);
    const Topology& topology = mm_.heaps.topology();
    const uint64_t budget = mm_.heaps.budget_of(types_for(slot) & topology.video_types);
    mm_.heaps.reread_budget();
    if (mm_.heaps.has_all_allocations()) {
        fail(VIDMM_ERROR_TOO_MANY,
             "%s needs a new allocation, and all %u of maxMemoryAllocationCount are taken",
             what.data(), topology.max_block_count);
    }
    if (mm_.heaps.has_system_memory() && !slot.flags.needs_video &&
        (slot.is_mapped() || !slot.flags.wants_video)) {
        fail(VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY, "%s needs %llu bytes, and system memory is full",
             what.data(), ull(bytes));
    }
    Error error;
    error.code = VIDMM_ERROR_OUT_OF_VIDEO_MEMORY;
    error.missing_bytes = bytes;
    std::snprintf(error.text.data(), error.text.size(),
                  "%.200s%s %llu bytes of video memory; the budget is %llu, and paging cannot "
                  "free enough of it",
                  what.data(), has_company ? " and the others that the call names need" : " needs",
                  ull(bytes), ull(budget));
    throw Error(error);
}

uint32_t Residency::types_for(const Slot& slot) const {
    const Topology& topology = mm_.heaps.topology();
    const uint32_t own = slot.kind == VIDMM_KIND_MEMORY ? UINT32_MAX : topology.slice_types;
    return topology.types_for(slot.intent,
                              slot.recipe != nullptr ? slot.recipe->accepted_types.load() : own);
}

void Residency::tell_of_spill(const Slot& resource, const Slot& storage) const noexcept {
    if (!storage.is_movable() && !storage.is_mapped() && storage.flags.wants_video &&
        storage.block != nullptr && !storage.in_video()) {
        mm_.events.send({.kind = VIDMM_EVENT_SPILLED}, &resource);
    }
}

void Residency::set_aside(uint64_t bytes, uint32_t ticks) {
    mm_.heaps.set_aside(bytes);
    set_aside_ticks_ = ticks;
    retry_limits_ = Limits::estimated;
}

void Residency::tick() noexcept {
    if (set_aside_ticks_ != 0 && --set_aside_ticks_ == 0) set_aside(0, 0);
}

}  // namespace vidmm::core
