#include "core/paging/relocations.hpp"

namespace vidmm::core {

void Relocations::propose(Resource& resource, Allocation& target, const CallContext& context) {
    Extra& extra = resources_.extra(resource);
    reserve_more(proposals_);
    // Silence or an abandoned batch declines it, where nothing may fail.
    reserve_more(declined_, proposals_.size() + accepted_.size() + 1);
    extra.proposal = static_cast<uint32_t>(proposals_.size());
    proposals_.push_back(
        {resource.handle(), allocations_.hold(target), resources_.shown(context.reason)});
    backings_.refresh(resource);
    if (context.move_budget == nullptr) return;
    context.move_budget->spend(resource.size());
    // Each costs the program an object, views and descriptors, however small it is.
    constexpr size_t kMostInAFrame = 1024;
    if (proposals_.size() >= kMostInAFrame) context.move_budget->moves = 0;
}

std::span<const vidmm_relocation> Relocations::list() {
    listed_.clear();
    for (const Move& move : proposals_) {
        if (!move.other) continue;
        const Resource& resource = resources_[index_of(move.resource)];
        if (resource.allocation->is_pinned()) continue;
        listed_.push_back({move.resource, resource.tag(),
                           resource.memory_range(*resource.allocation),
                           resource.memory_range(*move.other)});
    }
    return listed_;
}

Relocations::Move& Relocations::proposal_of(const Resource& resource) {
    if (!resource.description.is_relocatable())
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "is not movable raw memory");
    if (!resource.has_proposal()) {
        fail_on(resource, VIDMM_ERROR_NOT_PROPOSED,
                "has no relocation from the latest vidmm_maintain that awaits an answer");
    }
    return proposals_[resource.extra->proposal];
}

void Relocations::accept(Batch& batch, Resource& resource, const Prepare& prepare) {
    Move& proposal = proposal_of(resource);
    if (resource.locks != 0) fail_on(resource, VIDMM_ERROR_LOCKED, "is locked, and cannot move");
    if (resource.is_pinned()) fail_on(resource, VIDMM_ERROR_PINNED, "is pinned, and cannot move");
    reserve_more(accepted_);
    if (prepare) prepare(resource, resource.memory_range(*proposal.other));

    const HeldAllocation target = std::move(proposal.other);
    resource.extra->proposal = kNone;
    // A reference would count as a use, and bring back what is leaving.
    references_.hold(resource, batch.bit(), true);
    batch.after = timelines_.join(batch.after, resource.ready);
    // No batch has to name it, so any work may be using it.
    resource.last_use = timelines_.join(resource.last_use, timelines_.all_submitted());
    HeldAllocation old = allocations_.hold(*resource.allocation);
    target->first_frame = old->first_frame;
    backings_.replace(resource, {target.get()});
    allocations_.set_purgeable(*old, true);
    accepted_.push_back({resource.handle(), std::move(old), proposal.reason, batch.number});
    accepting_ |= batch.bit();
}

void Relocations::withdraw(Resource& resource) noexcept {
    if (resource.has_proposal())
        proposals_[std::exchange(resource.extra->proposal, kNone)].other.reset();
}

void Relocations::refuse(Resource& resource) noexcept {
    constexpr uint64_t kFirstFrames = 8;
    constexpr uint8_t kMostDoublings = 7;
    withdraw(resource);
    Extra& extra = *resource.extra;
    declined_.push_back({timelines_.frame() + (kFirstFrames << extra.declines), resource.handle()});
    std::ranges::push_heap(declined_, std::greater{}, &Declined::until_frame);
    if (extra.declines < kMostDoublings) ++extra.declines;
    extra.is_declined = true;
    backings_.pin(resource);
}

void Relocations::decline(Resource& resource) {
    proposal_of(resource);
    refuse(resource);
}

void Relocations::settle(const Batch& batch, const Submission* submission) noexcept {
    accepting_ &= ~batch.bit();
    for (Move& move : accepted_) {
        Resource* resource = move.batch == batch.number ? resources_.find(move.resource) : nullptr;
        if (resource == nullptr) continue;
        Allocation& old = *move.other;
        if (submission != nullptr) {
            resource->extra->declines = 0;
            events_.note_move(move_event(old.block->is_video, resource->in_video()), move.reason,
                              resource->for_event());
            continue;
        }
        allocations_.set_purgeable(old, false);
        resource->last_use = timelines_.join(resource->last_use, timelines_.all_submitted());
        backings_.replace(*resource, {&old});
        refuse(*resource);
    }
    std::erase_if(accepted_, [&](const Move& move) { return move.batch == batch.number; });
}

void Relocations::begin_frame() noexcept {
    for (const Move& move : proposals_) {
        if (move.other) refuse(resources_[index_of(move.resource)]);
    }
    proposals_.clear();
    while (!declined_.empty() && declined_[0].until_frame <= timelines_.frame()) {
        if (Resource* resource = resources_.find(declined_[0].resource)) {
            resource->extra->is_declined = false;
            backings_.unpin(*resource);
            // Its block was found stuck for this pin.
            Block& block = *resource->allocation->block;
            block.retry_frame = block.stuck_until_frame = 0;
        }
        std::ranges::pop_heap(declined_, std::greater{}, &Declined::until_frame);
        declined_.pop_back();
    }
}

}  // namespace vidmm::core
