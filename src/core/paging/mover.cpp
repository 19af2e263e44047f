#include "core/paging/mover.hpp"

#include <cstring>

#include "core/paging/page_binds.hpp"

namespace vidmm::core {

// The copy runs ahead of open batches, so it would miss their writes. A page does not even leave
// its old storage to those that read it. And the copy of an image changes its layout, which the
// work of an unreported ticket on another queue is not ordered against.
bool Mover::is_held_up_by_sets(const Resource& member) const {
    const uint64_t readers = references_.through_sets(member, VIDMM_READ);
    if (member.is(state::kPage)) return readers != 0;
    // What the GPU is writing will be written again, and open batches would not see that.
    if (member.description.gpu_can_write && references_.open_batches() != 0 &&
        member.was_last_written_by_batch() && !timelines_.passed(member.last_write))
        return true;
    return references_.through_sets(member, VIDMM_WRITE) != 0 ||
           (references_.is_image_of_several_queues(member) &&
            (readers & references_.closed_batches()) != 0);
}

// What open batches would write through their descriptors from now on would be lost.
void Mover::outdate_descriptors(const Resource& member) noexcept {
    if (references_.open_batches() == 0) return;
    member.extra->outdated_before = references_.begun_count();
    if (!member.description.gpu_can_write) return;
    for (const Membership& set : member.extra->sets)
        resources_[set.other].extra->outdated_before = references_.begun_count();
}

BusyReason Mover::busy_reason(const Resource& resource, const CallContext& context) const {
    const Description& own = resource.description;
    const bool can_move = blocks_.may_move() && Placement::pool_class_of(own) != PoolClass::pinned;
    if (resource.allocation->is_pinned() || resource.locks != 0 ||
        (!can_move && !resource.is_purgeable())) {
        return BusyReason::permanent;
    }
    if (own.is_relocatable()) {
        // It is held by the batch that has accepted its last move.
        const bool is_free = !resource.has_proposal() && References::held_by(resource) == 0;
        return context.may_move_members && is_free ? BusyReason::none : BusyReason::answer;
    }
    const bool is_member = resource.is_member();
    if (is_member && !context.may_move_members) return BusyReason::maintain;
    if ((holds_pages_ && resource.is(state::kPage)) || resource.is_changing_family ||
        references_.is_referenced(resource) ||
        !transfers_.can_follow(own.transfer_queue, resource.last_use)) {
        return BusyReason::submit;
    }
    if (is_member && is_held_up_by_sets(resource)) return BusyReason::submit;
    // An open batch would keep the old storage, and miss an upload that it is meant to see.
    if (resource.has_late_uploads() && (references_.conflicting_batches(resource, VIDMM_WRITE) &
                                        ~resource.extra->oldest_late_batches) != 0)
        return BusyReason::submit;
    if (resource.is_streaming())
        return timelines_.is_submitted(resource.last_use) ? BusyReason::gpu : BusyReason::submit;
    // The CPU may have to copy these.
    if (own.is_dynamic_buffer() || resource.is_mapped_member()) {
        const Fence writes = references_.last_write(resource);
        if (!timelines_.is_submitted(writes)) return BusyReason::submit;
        if (!timelines_.passed(writes)) return BusyReason::gpu;
    }
    return purge_.is_pending(resource) ? BusyReason::gpu : BusyReason::none;
}

const char* Mover::refusal(const Description& description, uint32_t transfer_queue) const {
    const bool is_swapped_out = device_.topology().has_system_memory() && !fits_system(description);
    const Transfer move{.kind = Transfer::Kind::move,
                        .image = description.image_info(),
                        .from = {.is_image = description.is_image()},
                        .to = {.is_image = description.is_image() && !is_swapped_out}};
    return device_.refusal(transfers_.family(transfer_queue), move);
}

bool Mover::is_read_in_place(const Description& description, uint32_t type) const {
    const Topology& topology = device_.topology();
    const uint32_t staging_types = topology.types_for(VIDMM_INTENT_READBACK, topology.slice_types);
    return topology.is_cached(type) || (staging_types & topology.cached_types) == 0 ||
           refusal(description, description.transfer_queue) != nullptr;
}

Placement Mover::placement_like(const Resource& resource) const {
    return {device_, resource.description, form_of(resource)};
}

Placement Mover::placement_in_system(const Resource& resource) const {
    using Form = Placement::Form;
    return {device_, resource.description,
            fits_system(resource.description) ? Form::usable : Form::swapped_out};
}

void Mover::label(const Allocation& allocation, const Resource& resource) const noexcept {
    if (!device_.topology().has_names || allocation.object == 0) return;
    // A spare image may have had a name.
    const bool may_be_spare =
        resource.description.is_dynamic || allocation.info->spare_requirements.size != 0;
    if (*resource.name() != '\0' || may_be_spare)
        device_.name_object(*allocation.info, allocation.object, resource.name());
}

uint64_t Mover::view(const Description& image, Allocation& allocation,
                     const VkImageViewCreateInfo* info) {
    if (info != nullptr) {
        allocation.has_dependents = true;
        return device_.view(allocation.index, *image.info, allocation.object, *info);
    }
    if (allocation.view == 0) {
        allocation.view = device_.create_whole_view(*image.info, allocation.object);
        if (!image.is_dynamic && !allocation.users.empty())
            resources_[allocation.users.first].cached.data_or_view = allocation.view;
    }
    return allocation.view;
}

// A copy by the GPU holds up the next call that wants the pointer, and a member's is wanted at
// once.
bool Mover::is_copied_by_cpu(const Resource& resource, const Allocation& fresh) const {
    const Description& own = resource.description;
    if (!own.is_mapped()) return false;
    if (resource.is_member() || refusal(own, own.transfer_queue) != nullptr) return true;
    // What a batch wrote reaches the CPU only through a barrier that the caller may not have made.
    return is_read_in_place(own, resource.allocation->block->type) &&
           !resource.was_last_written_by_batch() && timelines_.passed(resource.last_write) &&
           timelines_.passed(fresh.last_use);
}

HeldAllocation Mover::hold_as_clean_copy(const Resource& resource, const Allocation& fresh) {
    if (!resource.has_contents() || resource.in_video() || !fresh.block->is_video) return {};
    const Block& block = *resource.allocation->block;
    if (block.evacuation != Evacuation::none || block.reservation != 0 ||
        !clean_copies_.sees_writes(resource))
        return {};
    clean_copies_.reserve(resource);
    return allocations_.hold(*resource.allocation);
}

Transfer Mover::transfer_to(const Resource& resource, Allocation& fresh) {
    return {.kind = Transfer::Kind::move,
            .layout = resource.layout(),
            .image = resource.description.image_info(),
            .from = resource.backing().endpoint(),
            .to = Location{&fresh}.endpoint(),
            .footprint = {.size = resource.size()}};
}

// All that can fail, but for the copy.
void Mover::prepare(Resource& resource, Allocation& fresh) {
    if (resource.is_member()) {
        reserve_more(moved_members_);
        changes_.reserve(moved_members_.capacity());
        if (resource.is_image() && resource.description.info->has_view)
            view(resource.description, fresh, nullptr);
    }
    if (resource.is(state::kPage)) {
        transfers_.reserve(resource.description.transfer_queue,
                           1 + resource.shown().page_table().objects.size());
    } else if (resource.has_contents() || !timelines_.passed(fresh.last_use)) {
        transfers_.reserve(resource.description.transfer_queue, 1);
    }
    label(fresh, resource);
}

// Work that uses new storage must run after whatever its range last held.
Fence Mover::order_after_hazard(const Resource& resource, const Allocation& fresh) noexcept {
    if (timelines_.passed(fresh.last_use)) return {};
    const uint32_t queue = resource.description.transfer_queue;
    const bool is_own = fresh.last_use.timeline() == transfer_timeline(queue);
    return is_own ? fresh.last_use : transfers_.push(queue, {}, fresh.last_use);
}

void Mover::attach(Resource& resource, Allocation& first) {
    if (!timelines_.passed(first.last_use))
        transfers_.reserve(resource.description.transfer_queue, 1);
    label(first, resource);
    first.last_use = order_after_hazard(resource, first);
    backings_.attach(resource, first, first.last_use);
}

Allocation* Mover::finish(Resource& resource, Allocation& fresh, Fence ready) noexcept {
    if (ready == Fence{}) ready = order_after_hazard(resource, fresh);
    if (resource.is(state::kPage) && !fresh.is_swapped_out) {
        resource.last_use = ready =
            bind_page(transfers_, resource, resource.shown().page_table().objects, {&fresh},
                      timelines_.join(references_.last_use(resource), ready));
    }
    fresh.last_use = ready;
    Allocation* old = backings_.replace(resource, {&fresh}, ready);
    if (resource.is_member() && !resource.is(state::kPage)) {
        moved_members_.push_back(resource.handle());
        outdate_descriptors(resource);
    }
    if (resource.offer != 0) purge_.relist(resource);
    return old;
}

Allocation* Mover::replace(Resource& resource, Allocation& fresh) {
    prepare(resource, fresh);
    clean_copies_.drop(resource);
    return finish(resource, fresh, {});
}

Allocation* Mover::switch_to_clean_copy(Resource& resource, const CallContext& context) {
    EventResource moved = resource.for_event();
    // The bytes of a background move count when it takes effect.
    if (!resource.is(state::kMoving)) moved.size = 0;
    const HeldAllocation copy = clean_copies_.take(resource);
    if (!copy || !clean_copies_.sees_writes(resource)) return nullptr;
    prepare(resource, *copy);
    HeldAllocation left = hold_as_clean_copy(resource, *copy);
    Allocation* old = finish(resource, *copy, {});
    if (left) clean_copies_.keep(resource, std::move(left));
    if (context.move_budget != nullptr) context.move_budget->spend(0);
    events_.note_move(resource.in_video() ? VIDMM_EVENT_PAGED_IN : VIDMM_EVENT_PAGED_OUT,
                      resources_.shown(context.reason), moved);
    return old;
}

Allocation* Mover::move(Resource& resource, Placement& placement, uint32_t range,
                        const CallContext& context) {
    const HeldAllocation fresh = placer_.bind(placement, range);
    if (resource.description.is_relocatable()) {
        relocations_.propose(resource, *fresh, context);
        return resource.allocation;
    }
    prepare(resource, *fresh);
    const Location from = resource.backing();
    HeldAllocation clean_copy = hold_as_clean_copy(resource, *fresh);
    if (resource.in_video() != fresh->block->is_video) clean_copies_.drop(resource);
    // The old storage of a dynamic image that is paged is no extra version.
    if (from && resource.is_image()) allocations_.set_purpose(*from.allocation, Purpose::resource);
    if (!resource.has_contents()) return finish(resource, *fresh, {});

    const Location to{fresh.get()};
    Fence copied;
    if (is_copied_by_cpu(resource, *fresh)) {
        // Invalidating would drop what the caller has written and not yet flushed.
        if (resource.awaits_copy || references_.last_write(resource) != Fence{})
            from.invalidate(device_, resource.size());
        std::memcpy(to.pointer(), from.pointer(), resource.size());
        to.flush(device_, resource.size());
    } else {
        const Fence after = timelines_.join(references_.last_use(resource), fresh->last_use);
        resource.last_use = copied = transfers_.push(resource.description.transfer_queue,
                                                     transfer_to(resource, *fresh), after);
    }
    fresh->has_contents = true;
    // An allocation is as old as the data in it.
    fresh->first_frame = from->first_frame;
    const bool was_in_video = resource.in_video();
    Allocation* old = finish(resource, *fresh, copied);
    if (clean_copy) clean_copies_.keep(resource, std::move(clean_copy));
    if (context.move_budget != nullptr) context.move_budget->spend(resource.size());
    // Where a version lies is no concern of the program's.
    if (resource.description.is_dynamic_buffer()) return old;
    events_.note_move(move_event(was_in_video, resource.in_video()),
                      resources_.shown(context.reason), resource.for_event());
    return old;
}

Allocation* Mover::relocate(Resource& resource, const CallContext& context) {
    const Block& block = *resource.allocation->block;
    const RangeRequest request = request_like(resource);
    // This spares making an object in vain.
    if (request.is_dedicated || block.pool->capacity - block.pool->used < request.size)
        return nullptr;
    Placement placement = placement_like(resource);
    const uint32_t range = placer_.take(placement, 1U << block.type, Growth::none, context);
    return range != kNone ? move(resource, placement, range, context) : nullptr;
}

std::span<const vidmm_change> Mover::take_changes() noexcept {
    changes_.clear();
    std::ranges::sort(moved_members_);
    moved_members_.erase(std::unique(moved_members_.begin(), moved_members_.end()),
                         moved_members_.end());
    for (const vidmm_resource handle : moved_members_) {
        const Resource& member = resources_[index_of(handle)];
        changes_.push_back({handle, member.tag(), member.binding()});
    }
    moved_members_.clear();
    return changes_;
}

}  // namespace vidmm::core
