#include "core/resource/backings.hpp"

namespace vidmm::core {

Allocation* Backings::swap(Resource& resource, Location fresh) noexcept {
    if (fresh) allocations_.retain(*fresh.allocation);
    Allocation* old = std::exchange(resource.allocation, fresh.allocation);
    resource.offset = static_cast<uint32_t>(fresh.offset);
    if (old != nullptr) {
        old->users.remove(resources_, resource.index);
        old->last_use = timelines_.join(old->last_use, references_.last_use(resource));
        // Any open batch may have a member's old descriptor, and reference its set later.
        allocations_.add_open_batches(
            *old, resource.is_member()
                      ? references_.open_batches()
                      : references_.batches_using(resource) | References::held_by(resource));
        allocations_.set_must_stay(*old, false);
        allocations_.release(*old);
    }
    if (fresh) fresh->users.push_back(resources_, resource.index);
    if (resource.description.is_dynamic) {
        current_version_bytes_ +=
            (fresh ? resource.size() : 0) - (old != nullptr ? resource.size() : 0);
    }
    return old;
}

Allocation* Backings::replace(Resource& resource, Location fresh, Fence ready) noexcept {
    References::unpublish(resource);
    sync_version(resource);
    if (!fresh) clean_copies_.drop(resource);
    if (resource.description.is_dynamic) {
        // This comes before the batches are read, so that one which has seen the old version is
        // found.
        resource.version.store(fresh ? Version::at(fresh->index, fresh.offset) : Version::kAbsent);
    } else if (fresh) {
        resource.handles = Handles::of(resource.description, fresh);
    }
    Allocation* old = swap(resource, fresh);
    // The resource's fences are reset below, and open batches take over what they still need.
    if (!timelines_.passed(resource.last_use)) {
        for_each_bit(references_.batches_referencing(resource.index), [&](uint32_t number) {
            Batch& batch = references_.batch(number);
            batch.after = timelines_.join(batch.after, resource.ready);
            if ((batch.access_to(resource.index) & kRenamed) != 0)
                batch.last_read = timelines_.join(batch.last_read, resource.last_use);
        });
    }

    if (timelines_.passed(ready)) ready = {};
    resource.ready = resource.last_write = ready;
    // The fence of a ring block is that of all its versions.
    const bool is_own = fresh && fresh->purpose() != Purpose::ring;
    resource.last_use = is_own ? timelines_.join(fresh->last_use, ready) : ready;
    resource.awaits_copy = resource.is_mapped() && ready != Fence{};
    resource.awaits_transition = resource.is_exposed = false;
    if (Extra* extra = resource.extra) {
        extra->uploaded.clear();
        extra->uploaded_count = 0;
        if (resource.description.is_dynamic)
            extra->outdated_references = references_.batches_referencing(resource.index);
        references_.note_transfer(resource);
    }
    refresh(resource);
    return old;
}

void Backings::sync_suballocated(Resource& resource) noexcept {
    const uint64_t version = resource.version.load();
    if (version == Version::kAbsent) return;
    const Location current{&allocations_[Version::allocation(version)], Version::offset(version)};
    if (current.allocation == resource.allocation && current.offset == resource.offset) return;
    if (resource.extra != nullptr) resource.extra->outdated_references = 0;
    // That discard gave out a pointer to the whole.
    resource.count_all_as_written();
    swap(resource, current);
}

void Backings::rank(const Resource& resource, bool is_candidate) noexcept {
    if (!resource.description.is_pageable()) return;
    ranking_.update(resource.index,
                    {resource.description.priority, resource.is_member(), is_candidate});
}

void Backings::refresh(const Resource& resource) noexcept {
    const bool must_stay = resource.is_required_member();
    if (resource.allocation != nullptr && resource.allocation->purpose() != Purpose::ring) {
        allocations_.set_purgeable(*resource.allocation, resource.is_purgeable());
        allocations_.set_must_stay(*resource.allocation, must_stay);
    }
    rank(resource, resource.in_video() && resource.offer == 0 && !must_stay);
}

void Backings::refresh_all_in(const Block& block) noexcept {
    resources_.for_each_in(allocations_, block, [this](const Resource& user) { refresh(user); });
}

}  // namespace vidmm::core
