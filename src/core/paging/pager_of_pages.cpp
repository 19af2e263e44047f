// The part of Pager that places a new stable buffer. Its pages are one request: asked for one by
// one, each retry would lose the room of the first ones, and start its count of rounds anew.
#include "core/paging/pager.hpp"

namespace vidmm::core {

// New pages push nothing out of video memory, unless system memory is too small for the rest.
Pager::Split Pager::split_pages(std::span<const Placement> pages,
                                const CallContext& context) const {
    const Description& own = pages[0].description;
    const size_t count = pages.size();
    const uint32_t video_types = placer_.video_types_for(own);
    if (own.needs_video) return {count, 0};
    if (video_types == 0) return {0, count};
    // The last block of a heap may not end on a page, and some room is kept for small creations.
    const auto pages_in = [](uint64_t bytes) {
        return static_cast<size_t>(minus(bytes / kPageSize, 2));
    };
    const size_t free_in_video =
        pages_in(placer_.room(placer_.roomiest_request(pages[0], video_types).heap, {}));
    const size_t rest = count - std::min(count, free_in_video);
    const size_t most_in_system = pages_in(placer_.system_capacity(context.limits));
    if (rest <= most_in_system) return {0, rest};
    RoomRequest all = RoomRequest::for_new(pages);
    if (room_finder_.assess(all, context).fits) return {count, 0};
    return {count - most_in_system, most_in_system};
}

uint32_t Pager::take_for_page(const Placement& page, uint32_t types, const CallContext& context) {
    if (types == 0) return kNone;
    const uint32_t range = placer_.take_unused(page, types, Growth::needed, context);
    return range != kNone ? range
                          : placer_.take_from_offers(page, types, Growth::needed, true, context);
}

Outcome Pager::allocate_pages(const Resource& whole, std::span<Placement> pages,
                              const CallContext& outer, Vector<HeldAllocation>& allocations) {
    const Description& own = pages[0].description;
    const uint64_t bytes = whole.description.requirements.size;
    const auto refuse = [&](Outcome outcome) {
        return throw_if_no_room(outcome, whole, nullptr, bytes);
    };
    CallContext context = outer.with_reason(VIDMM_REASON_MAKE_ROOM);
    RoomRequest video = RoomRequest::for_new(pages);
    RoomRequest system{.key = video.key, .is_video = false};
    if (own.needs_video) {
        VIDMM_TRY(refuse(room_finder_.check_fit(video, context)));
    } else if (const uint64_t room = total_room(context); bytes > room) {
        return refuse(Outcome::no_room(false, bytes - room));
    }

    const Split split = split_pages(pages, context);
    video.placements = pages.first(split.video);
    system.placements = pages.last(split.system);
    // Both are asked in each round, so that their rounds do not add up.
    Outcome outcome;
    Limits limits = context.limits;
    for (RoomRequest* request : {&video, &system}) {
        if (request->placements.empty()) {
            room_finder_.release(*request);
            continue;
        }
        CallContext own_context = context;
        const Outcome made = room_finder_.make_room(*request, own_context);
        if (outcome.ok()) outcome = made;
        limits = std::max(limits, own_context.limits);
    }
    VIDMM_TRY(outcome);
    // From here on nothing is deferred, so the room needs no claim.
    context.limits = limits;
    for (const RoomRequest* request : {&video, &system}) room_finder_.release(*request);

    const uint32_t video_types = placer_.video_types_for(own);
    const uint32_t system_types = own.needs_video ? 0 : placer_.system_types_for(own);
    bool is_video_free = video_types != 0;
    allocations.reserve(pages.size());
    for (Placement& page : pages) {
        uint32_t range = kNone;
        if (allocations.size() < split.video) {
            range = take_for_page(page, video_types, context);
        } else if (is_video_free) {
            range = placer_.take_unused(page, video_types, Growth::optional, context);
            is_video_free = range != kNone;
        }
        if (range == kNone) range = take_for_page(page, system_types, context);
        if (range == kNone) range = take_for_page(page, video_types, context);
        if (range == kNone) return refuse(Outcome::no_room(system_types == 0));
        allocations.push_back(placer_.bind(page, range));
    }
    room_finder_.finish(video);
    return {};
}

}  // namespace vidmm::core
