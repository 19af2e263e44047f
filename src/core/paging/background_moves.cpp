#include "core/paging/background_moves.hpp"

namespace vidmm::core {

bool BackgroundMoves::can_copy(const Resource& resource) const {
    const uint32_t paging = transfers_.paging();
    if (paging == kNone || !resource.has_contents() || !clean_copies_.sees_writes(resource))
        return false;
    // The unlock of a page's buffer could not wait for this copy to be submitted.
    if (resource.shown().locks != 0) return false;
    const Description& own = resource.description;
    const uint32_t family = transfers_.family(paging);
    // Every family may use the buffer that spans a block.
    const bool is_reachable = own.info == nullptr ||
                              has_bit(own.info->concurrent_families, family) ||
                              transfers_.family(own.transfer_queue) == family;
    // No work can sample an image while it is in the layout of a copy.
    const bool is_readable =
        !own.is_image() || (!resource.is_member() && timelines_.passed(resource.last_use) &&
                            resource.layout() == own.info->layout);
    return is_reachable && is_readable && mover_.refusal(own, paging) == nullptr;
}

bool BackgroundMoves::try_start(Resource& resource, Placement& placement, uint32_t range,
                                const CallContext& context) {
    // What is written in every frame would never arrive.
    const bool was_interrupted = resource.was_interrupted;
    resource.was_interrupted = false;
    if (was_interrupted || !can_copy(resource)) return false;
    const uint32_t paging = transfers_.paging();
    const Fence after =
        timelines_.join(references_.last_write(resource), blocks_.block_of(range).hazard);
    if (!transfers_.can_follow(paging, after)) return false;

    const HeldAllocation fresh = placer_.bind(placement, range);
    reserve_more(moves_);
    transfers_.reserve(paging, 1);
    clean_copies_.reserve(resource);
    const Fence copy = transfers_.push(paging, Mover::transfer_to(resource, *fresh), after);
    fresh->last_use = copy;
    fresh->has_contents = true;
    fresh->first_frame = resource.allocation->first_frame;
    clean_copies_.keep(resource, allocations_.hold(*fresh));
    resource.set(state::kMoving, true);
    references_.note_read(resource, copy);
    if (resource.is_image()) resource.ready = copy;
    moves_.push_back({resource.handle(), copy, context.reason});
    if (context.move_budget != nullptr) context.move_budget->spend(resource.size());
    return true;
}

bool BackgroundMoves::finish(Resource& resource, const CallContext& context) {
    if (mover_.busy_reason(resource, context) != BusyReason::none ||
        !references_.try_claim(resource))
        return false;
    mover_.switch_to_clean_copy(resource, context);
    return true;
}

void BackgroundMoves::finish_ready(const CallContext& outer) {
    const auto pending = std::ranges::find_if(
        moves_, [this](const Move& move) { return !timelines_.passed(move.copy); });
    for (Move& move : std::span(moves_.begin(), pending)) {
        Resource* resource = resources_.find(move.resource);
        const bool is_over = resource == nullptr || !resource->is(state::kMoving) ||
                             clean_copies_.of(*resource)->last_use != move.copy;
        const CallContext context{.reason = move.reason,
                                  .may_move_members = outer.may_move_members};
        if (is_over || finish(*resource, context)) move.resource = 0;
    }
    const auto has_ended = [](const Move& move) { return move.resource == 0; };
    moves_.erase(std::remove_if(moves_.begin(), pending, has_ended), pending);
}

// A batch has to wait for the copy of an image, and cannot do without that of a required resource.
// It may then as well have the new storage.
void BackgroundMoves::finish_if_awaited(Resource& resource) {
    if (resource.in_video() || !(resource.is_image() || resource.description.needs_video)) return;
    if (!finish(resource, {.reason = {VIDMM_REASON_HOT}})) clean_copies_.drop(resource);
}

}  // namespace vidmm::core
