#include "core/paging/pager.hpp"

#include <cstdio>
#include <tuple>

#include "core/paging/working_set.hpp"

namespace vidmm::core {

Outcome Pager::throw_if_no_room(Outcome outcome, const Resource& resource,
                                const Placement* placement, uint64_t bytes) const {
    if (!outcome.is_no_room()) return outcome;
    const Message what = describe(resource);
    const Description& own = placement != nullptr ? placement->description : resource.description;
    const uint32_t video_types = placer_.video_types_for(own);
    const Topology& topology = budget_.topology();
    const uint64_t budget =
        video_types != 0
            ? budget_.of_heap(topology.heap_of_type[placer_.roomiest_type(own.intent, video_types)])
            : 0;
    // The driver's refusals are forgotten, so that the next call asks again.
    budget_.refresh();
    blocks_.forget_unmappable_types();
    if (blocks_.has_all_allocations()) {
        fail(VIDMM_ERROR_TOO_MANY,
             "%s needs a new allocation, and all %u of maxMemoryAllocationCount are taken",
             what.data(), topology.max_block_count);
    }
    const bool is_staging = placement != nullptr && placement->purpose == Purpose::staging;
    const bool is_alone = placement != nullptr || own.residence == VIDMM_STABLE;
    const char* subject = !is_alone ? " and the others that the call references need" : " needs";
    Error error;
    error.code = outcome.result;
    error.shortfall = outcome.shortfall;
    error.missing_bytes = video_types != 0 && !is_staging ? bytes : 0;
    if (outcome.result == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY) {
        std::snprintf(
            error.text.data(), error.text.size(),
            "%.200s%s %llu bytes of %s; the budget is %llu, and paging cannot free enough of it",
            what.data(), subject, ull(bytes),
            is_staging ? "staging in video memory" : "video memory", ull(budget));
    } else {
        std::snprintf(
            error.text.data(), error.text.size(), "%.200s%s %llu bytes%s", what.data(), subject,
            ull(bytes),
            own.needs_video
                ? " of video memory, and system memory cannot take what would have to leave"
            : is_staging ? " of staging, and system memory is full"
                         : ", and system memory is full");
    }
    throw Error(error);
}

// The versions of dynamic buffers cannot be evicted on the GPU's timeline, so where there is system
// memory they get only a share of the budget.
uint32_t Pager::preferred_video_types(const Placement& placement) const {
    const bool is_past_share =
        placement.pool_class == PoolClass::versions &&
        placer_.system_types_for(placement.description) != 0 &&
        blocks_.video_version_bytes() + placement.description.size > budget_.video_budget() / 4;
    return is_past_share ? 0 : placer_.video_types_for(placement.description);
}

uint32_t Pager::take_free(const Placement& placement, const CallContext& context) {
    const uint32_t video = preferred_video_types(placement);
    const uint32_t range =
        video != 0 ? placer_.take(placement, video, Growth::optional, context) : kNone;
    // A movable resource is better off with no storage than with some outside video memory.
    if (range != kNone || (video != 0 && placement.pool_class == PoolClass::movable)) return range;
    return placer_.take(placement, placer_.system_types_for(placement.description),
                        Growth::optional, context);
}

uint32_t Pager::take_or_evict_cold(const Placement& placement, const Resource* incoming,
                                   const CallContext& outer) {
    const Description& own = placement.description;
    const uint32_t video = preferred_video_types(placement);
    if (video == 0) return kNone;
    // Mappable video memory is a small gain, and not worth anything that is there already.
    if (own.is_mapped() && placer_.system_types_for(own) != 0)
        return placer_.take(placement, video, Growth::optional, outer);
    const CallContext context =
        outer.with_reason(VIDMM_REASON_MAKE_ROOM, incoming != nullptr ? incoming->handle() : 0);
    const uint32_t range = placer_.take_cheaply(placement, video, context);
    if (range != kNone || incoming == nullptr) return range;
    const Cost bid = ranking_.bid(incoming->index, context.batch != kNone);
    return evictor_.evict_for(
        placer_.roomiest_request(placement, video),
        {.transfer_queue = own.transfer_queue, .is_bid = true, .value_limit = bid}, context);
}

// Tries the kinds of memory that the storage may be in, in the order that its residence asks for.
Outcome Pager::find_range(const Placement& placement, const Resource* incoming,
                          RoomRequest& request, const CallContext& context, uint32_t& range) {
    const Description& own = placement.description;
    const auto find_in = [&](bool is_video) {
        if ((is_video ? placer_.video_types_for(own) : placer_.system_types_for(own)) == 0)
            return Outcome::no_room(!is_video);
        // Only new storage is asked of system memory, so what a resource has already does not
        // count.
        RoomRequest there =
            is_video ? request
                     : RoomRequest{request.key, request.cause, {}, {&placement, 1}, false};
        CallContext own_context = context;
        return room_finder_.find_room(placement, there, own_context, range);
    };
    const bool fits_system =
        placer_.system_types_for(own) != 0 && (!own.needs_video || placement.is_swapped_out);
    const bool insists = !fits_system || (placement.pool_class == PoolClass::pinned &&
                                          !own.is_mapped() && own.wants_video);
    Outcome outcome;
    if (insists) {
        outcome = find_in(true);
        if (outcome.is_no_room() && fits_system) {
            const Outcome spilled = find_in(false);
            if (!spilled.is_no_room()) outcome = spilled;
        }
    } else if (range = take_or_evict_cold(placement, incoming, context); range == kNone) {
        outcome = find_in(false);
        if (outcome.is_no_room()) {
            const Outcome in_video = find_in(true);
            if (!in_video.is_no_room()) outcome = in_video;
        }
    }
    if (outcome.ok()) room_finder_.finish(request);
    return outcome;
}

// Filling a required resource is no reason to evict what the GPU is using.
Outcome Pager::find_range_to_fill(const Resource& resource, const CallContext& context,
                                  std::optional<Placement>& placement, uint32_t& range) {
    const Description& own = resource.description;
    const Resource* incoming = own.is_pageable() ? &resource : nullptr;
    placement.emplace(device_, own);
    RoomRequest request = RoomRequest::for_new({&*placement, 1}, resource.handle());
    if (own.needs_video && own.is_pageable() && budget_.topology().has_system_memory() &&
        blocks_.may_move()) {
        range = take_or_evict_cold(*placement, incoming, context);
        // The copy that fills it will need staging there too.
        constexpr uint64_t kUsualStaging = 2 * kMiB;
        const uint64_t capacity = placer_.system_capacity(context.limits);
        const bool would_fill_system = capacity < own.size + std::min(own.size, kUsualStaging);
        Outcome outcome = range == kNone ? Outcome::no_room(false) : Outcome{};
        if (range == kNone && !would_fill_system) {
            Placement outside = mover_.placement_in_system(resource);
            RoomRequest there{request.key, request.cause, {}, {&outside, 1}, false};
            CallContext own_context = context;
            outcome = room_finder_.find_room(outside, there, own_context, range);
            if (outcome.ok()) placement.emplace(std::move(outside));
        }
        if (outcome.ok()) room_finder_.finish(request);
        if (!outcome.is_no_room()) return outcome;
    }
    return throw_if_no_room(find_range(*placement, incoming, request, context, range), resource,
                            &*placement, placement->description.requirements.size);
}

Outcome Pager::give_storage(Resource& resource, const CallContext& context) {
    std::optional<Placement> placement;
    uint32_t range = kNone;
    VIDMM_TRY(find_range_to_fill(resource, context, placement, range));
    mover_.move(resource, placement.value(), range, context);
    note_spill(resource);
    return {};
}

Outcome Pager::allocate_version(const Resource& resource, const CallContext& context,
                                HeldAllocation& allocation) {
    std::optional<Placement> placement;
    uint32_t range = kNone;
    VIDMM_TRY(find_range_to_fill(resource, context, placement, range));
    allocation = placer_.bind(placement.value(), range);
    return {};
}

Outcome Pager::allocate(Placement& placement, const Resource& owner, const CallContext& context,
                        HeldAllocation& allocation) {
    uint32_t range =
        placer_.take(placement, preferred_video_types(placement), Growth::none, context);
    const auto make_request = [&] {
        return RoomRequest::for_new({&placement, 1}, owner.is(state::kAlive) ? owner.handle() : 0);
    };
    if (range == kNone) {
        RoomRequest request = make_request();
        VIDMM_TRY(throw_if_no_room(find_range(placement, nullptr, request, context, range), owner,
                                   &placement, placement.description.requirements.size));
    } else if (!reservations_.empty()) {
        room_finder_.finish(make_request());
    }
    allocation = placer_.bind(placement, range);
    return {};
}

Outcome Pager::allocate(Placement& placement, const Resource& owner, const Restraint& restraint,
                        const CallContext& context, HeldAllocation& allocation) {
    const Description& own = placement.description;
    const uint32_t video = placer_.video_types_for(own);
    const uint32_t system = placer_.system_types_for(own);
    RoomRequest request = RoomRequest::for_new({&placement, 1}, 0);
    uint32_t range = placer_.take(placement, video, Growth::none, context);
    if (range == kNone && video != 0) {
        const uint32_t heap = placer_.roomiest_request(placement, video).heap;
        const uint64_t limit = budget_.of_heap(heap);
        const uint64_t pinned = budget_.usage(heap).fixed + own.requirements.size;
        // Pinned data stays for good, and render targets often come last and are used most.
        const uint64_t for_attachments =
            minus(std::min(limit / 8, 512 * kMiB), restraint.attachment_bytes);
        const bool has_own_room =
            restraint.is_attachment && own.requirements.size <= for_attachments;
        uint64_t kept = restraint.is_attachment ? 0 : for_attachments;
        // Without room, the next of these would fail, and not just be slow.
        if (restraint.expects_video_only) kept += std::min(limit / 8 * 3, 32 * kMiB);
        const bool leaves_room =
            system == 0 || own.is_pageable() || has_own_room || pinned + kept <= limit;
        const bool is_urgent = system == 0 || (restraint.is_attachment && leaves_room);
        if (leaves_room) {
            range = placer_.take_unused(placement, video,
                                        is_urgent ? Growth::needed : Growth::optional, context);
        }
        // Beyond half, cold pinned data would keep hot pages out.
        const bool is_worth_it =
            is_urgent || (!own.is_pageable() && leaves_room && pinned <= limit / 2);
        if (range == kNone && restraint.may_move && is_worth_it) {
            CallContext own_context = context.unpaced();
            const Outcome found = room_finder_.find_room(placement, request, own_context, range);
            if (!found.is_no_room()) VIDMM_TRY(found);
        }
    }
    if (range == kNone && system != 0)
        range = placer_.take_unused(placement, system, Growth::needed, context);
    if (range == kNone)
        return throw_if_no_room(Outcome::no_room(system == 0), owner, &placement,
                                own.requirements.size);
    if (!reservations_.empty()) room_finder_.finish(request);
    allocation = placer_.bind(placement, range);
    return {};
}

void Pager::note_spill(const Resource& resource) const noexcept {
    const Description& own = resource.description;
    if (own.residence == VIDMM_PINNED && !own.is_mapped() && own.wants_video &&
        resource.allocation != nullptr && !resource.in_video()) {
        events_.emit({.kind = VIDMM_EVENT_SPILLED}, resource.for_event());
    }
}

Outcome Pager::page_in_required(std::span<Resource*> required, const CallContext& outer) {
    // Dedicated resources, images and buffers may not be able to share a block. Within each sort
    // the large ones go first, while there is most choice.
    const auto sort_of = [](const Resource* one) {
        return one->description.requirements.dedication != Dedication::none
                   ? 2U
                   : unsigned{one->is_image()};
    };
    const auto absent = std::span(
        required.begin(), std::partition(required.begin(), required.end(),
                                         [](const Resource* one) { return !one->in_video(); }));
    std::ranges::sort(absent, std::greater{}, [&](const Resource* one) {
        return std::tuple(sort_of(one), one->size(), ~one->index);
    });
    std::array<uint64_t, 3> absent_bytes{};
    for (const Resource* resource : absent) {
        if (resource->locks != 0 && resource->allocation != nullptr && resource->is_mapped()) {
            fail_on(*resource, VIDMM_ERROR_LOCKED,
                    "is locked outside video memory, where it is required");
        }
        const MemoryRequirements& own = resource->description.requirements;
        absent_bytes[sort_of(resource)] += align_up(own.size, own.alignment);
    }

    RoomRequest request = RoomRequest::for_resources(required);
    CallContext context = outer.unpaced();
    uint64_t total = 0;
    for (const Resource* resource : required) total += resource->description.requirements.size;
    const bool can_copy = std::ranges::all_of(absent, [this](const Resource* one) {
        return transfers_.can_follow(one->description.transfer_queue, one->last_use);
    });
    if (absent.size() > 1 || !can_copy) {
        request.cause = absent[0]->handle();
        VIDMM_TRY(
            throw_if_no_room(room_finder_.check_fit(request, context), *absent[0], nullptr, total));
    }
    if (!can_copy) return Outcome::submit_first();
    for (Resource* resource : absent) {
        if (resource->in_video()) continue;
        Placement placement(device_, resource->description);
        for (uint32_t later = 0; later < sort_of(resource); ++later)
            placement.bytes_to_leave += absent_bytes[later];
        request.cause = resource->handle();
        uint32_t range = kNone;
        VIDMM_TRY(throw_if_no_room(room_finder_.find_room(placement, request, context, range),
                                   *resource, required.size() == 1 ? &placement : nullptr, total));
        mover_.move(*resource, placement, range, context);
    }
    room_finder_.release(request);
    return {};
}

uint64_t Pager::most_video_bytes() const {
    return std::min(budget_.limit(kAllVideo), budget_.video_budget(Limits::hard));
}

uint64_t Pager::total_room(const CallContext& context) const {
    uint64_t room = std::max(most_video_bytes(), budget_.usage(kAllVideo).committed) +
                    placer_.system_capacity(context.limits);
    blocks_.for_each([&](const Block& block) {
        if (block.is_video) room = minus(room, block.live);
        if (!block.is_video && !block.is_imported && blocks_.is_fixed(block))
            room += block.size - block.live;
    });
    return room;
}

void Pager::require_capacity(std::span<Resource* const> resources,
                             std::span<Resource* const> required,
                             const CallContext& context) const {
    const Resource* first = nullptr;
    uint64_t bytes = 0;
    for (const Resource* resource : resources) {
        if (resource->allocation != nullptr || !resource->description.has_storage()) continue;
        bytes += resource->size();
        if (first == nullptr || resource->size() > first->size()) first = resource;
    }
    const uint64_t video = most_video_bytes();
    if (first == nullptr || bytes + budget_.usage(kAllVideo).committed <= video) return;
    const uint64_t system = placer_.system_capacity(context.limits);
    const uint64_t room = total_room(context);
    uint64_t in_video =
        first->size() > system && !first->description.needs_video ? first->size() : 0;
    for (const Resource* resource : required) in_video += resource->size();
    if (bytes <= room && in_video <= std::max(video, budget_.usage(kAllVideo).committed)) return;
    RoomRequest request = RoomRequest::for_resources(required);
    const bool lacks_video =
        !budget_.can_page(kAllVideo) || room_finder_.assess(request, context).is_crowded;
    static_cast<void>(throw_if_no_room(Outcome::no_room(lacks_video, minus(bytes, room)), *first,
                                       nullptr, bytes));
}

Outcome Pager::make_resident(std::span<Resource* const> resources, const CallContext& context) {
    const auto is_usable = [](const Resource* one) {
        return one->is_resident() && one->reservation == 0 &&
               (one->allocation == nullptr || one->allocation->block->reservation == 0);
    };
    return std::ranges::all_of(resources, is_usable) ? Outcome{} : page_in(resources, context);
}

Outcome Pager::page_in(std::span<Resource* const> resources, const CallContext& context) {
    std::array<std::byte, 256> buffer;
    std::pmr::monotonic_buffer_resource memory(buffer.data(), buffer.size(), memory_);
    WorkingSet set(&memory, backings_, resources);
    // Those with no choice go before those that could do without video memory.
    Vector<Resource*> required(&memory);
    for (Resource* resource : set.resources) {
        if (resource->description.needs_video) required.push_back(resource);
    }
    if (required.size() != set.resources.size()) require_capacity(set.resources, required, context);
    VIDMM_TRY(page_in_required(required, context));
    for (Resource* resource : set.resources) {
        if (resource->allocation == nullptr && !resource->is_resident())
            VIDMM_TRY(ensure_storage(*resource, context));
    }
    // Emptying a block for one of them may have moved another.
    if (!std::ranges::all_of(set.resources, &Resource::is_resident)) return Outcome::try_again();
    room_finder_.finish(RoomRequest::for_resources(required));
    for (const Resource* resource : set.resources)
        VIDMM_TRY(reserver_.keep_clear(*resource, context));
    return {};
}

}  // namespace vidmm::core
