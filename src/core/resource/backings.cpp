#include "core/resource/backings.hpp"

namespace vidmm::core {

void Backings::link(Resource& resource, Location fresh) noexcept {
    const Description& own = resource.description;
    resource.allocation = fresh.allocation;
    fresh->may_become_spare = false;
    resources_.add_user(*fresh.allocation, resource);
    resource.offset = own.is_slice() ? static_cast<uint32_t>(fresh.offset_in_block()) : 0;
    if (own.is_dynamic) {
        current_version_bytes_ += own.size;
        return;
    }
    const Handles handles = Handles::of(own, fresh);
    resource.cached = {handles.object,
                       own.is_image() ? handles.view : std::bit_cast<uintptr_t>(handles.data)};
}

Allocation* Backings::unlink(Resource& resource, uint64_t batches) noexcept {
    Allocation* old = std::exchange(resource.allocation, nullptr);
    if (old == nullptr) return nullptr;
    if (resource.description.is_dynamic) current_version_bytes_ -= resource.size();
    resources_.remove_user(*old, resource);
    old->last_use = timelines_.join(old->last_use, references_.last_use(resource));
    if (resource.extra != nullptr) {
        // Any open batch may have a member's old descriptor, and reference its set later.
        batches = resource.is_member()
                      ? references_.open_batches()
                      : (batches & ~resource.extra->outdated_references) | resource.extra->held_by;
        if (resource.extra->pins != 0) allocations_.unpin(*old);
    }
    allocations_.add_open_batches(*old, batches);
    allocations_.set_must_stay(*old, false);
    allocations_.release(*old);
    return old;
}

uint64_t Backings::withdraw(Resource& resource, Location fresh) noexcept {
    References::unpublish(resource);
    if (resource.description.is_dynamic) {
        sync_version(resource);
        // This comes before the batches are read, so that one which has seen the old version is
        // found.
        resource.version().store(fresh ? Version::at(fresh->index, fresh.offset)
                                       : Version::kAbsent);
    }
    if (!fresh) clean_copies_.drop(resource);
    return references_.batches_referencing(resource.index);
}

void Backings::set_fences(Resource& resource, Location fresh, Fence ready) noexcept {
    if (timelines_.passed(ready)) ready = {};
    resource.ready = resource.last_write = ready;
    // The fence of a ring block is that of all its versions.
    const bool is_own = fresh && fresh->purpose() != Purpose::ring;
    resource.last_use = is_own ? timelines_.join(fresh->last_use, ready) : ready;
    resource.awaits_copy = resource.is_mapped() && ready != Fence{};
}

void Backings::attach(Resource& resource, Allocation& first, Fence ready) noexcept {
    allocations_.retain(first);
    link(resource, {&first});
    if (resource.description.is_dynamic) resource.version().store(Version::at(first.index, 0));
    if (ready != Fence{}) set_fences(resource, {&first}, ready);
    rank(resource, first.block->is_video);
}

uint64_t Backings::detach(Resource& resource) noexcept {
    const uint64_t batches = withdraw(resource, {});
    unlink(resource, batches);
    return batches;
}

Allocation* Backings::replace(Resource& resource, Location fresh, Fence ready) noexcept {
    const uint64_t batches = withdraw(resource, fresh);
    if (fresh) allocations_.retain(*fresh.allocation);
    Allocation* old = unlink(resource, batches);
    if (fresh) link(resource, fresh);
    // The resource's fences are reset below, and open batches take over what they still need.
    if (!timelines_.passed(resource.last_use)) {
        for_each_bit(batches, [&](uint32_t number) {
            Batch& batch = references_.batch(number);
            batch.after = timelines_.join(batch.after, resource.ready);
            if ((batch.access_to(resource.index) & kRenamed) != 0)
                batch.last_read = timelines_.join(batch.last_read, resource.last_use);
        });
    }
    set_fences(resource, fresh, ready);
    resource.awaits_transition = resource.is_exposed = false;
    if (Extra* extra = resource.extra) {
        extra->uploaded.clear();
        extra->uploaded_count = 0;
        extra->streams.clear();
        extra->has_declared_layout = false;
        extra->layout = VK_IMAGE_LAYOUT_UNDEFINED;
        if (extra->pins != 0) allocations_.pin(*fresh.allocation);
        if (resource.description.is_dynamic) extra->outdated_references = batches;
        references_.note_transfer(resource);
    }
    refresh(resource);
    return old;
}

void Backings::sync_suballocated(Resource& resource) noexcept {
    const uint64_t version = resource.version().load();
    if (version == Version::kAbsent) return;
    const Location current{&allocations_[Version::allocation(version)], Version::offset(version)};
    if (current.allocation == resource.allocation && current.offset_in_block() == resource.offset)
        return;
    if (resource.extra != nullptr) resource.extra->outdated_references = 0;
    // That discard gave out a pointer to the whole.
    resource.count_all_as_written();
    allocations_.retain(*current.allocation);
    unlink(resource, references_.batches_referencing(resource.index));
    link(resource, current);
}

void Backings::rank(const Resource& resource, bool is_candidate) noexcept {
    if (!resource.description.is_pageable()) return;
    ranking_.update(resource.index, {resource.description.priority, resource.moves_in_maintain(),
                                     is_candidate, resource.description.is_relocatable()});
}

void Backings::refresh(const Resource& resource) noexcept {
    if (resource.allocation != nullptr && resource.allocation->purpose() != Purpose::ring) {
        allocations_.set_purgeable(*resource.allocation, resource.is_purgeable());
        allocations_.set_must_stay(*resource.allocation, resource.must_stay());
    }
    rank(resource, resource.is_evictable());
}

void Backings::pin(Resource& resource) noexcept {
    if (resource.extra->pins++ == 0) allocations_.pin(*resource.allocation);
    refresh(resource);
}

void Backings::unpin(Resource& resource) noexcept {
    if (--resource.extra->pins == 0) allocations_.unpin(*resource.allocation);
    references_.note_release();
    refresh(resource);
}

void Backings::refresh_all_in(const Block& block) noexcept {
    resources_.for_each_in(allocations_, block, [this](const Resource& user) { refresh(user); });
}

}  // namespace vidmm::core
