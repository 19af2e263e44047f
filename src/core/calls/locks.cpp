#include "core/calls/locks.hpp"

namespace vidmm::core {
namespace {

const char* conflict_in(uint32_t flags) {
    const auto has = [flags](uint32_t some) { return (flags & some) != 0; };
    if (flags >= 2 * VIDMM_LOCK_NO_EXISTING_REFERENCES)
        return "cannot be locked with unknown flags";
    if (std::popcount(flags &
                      (VIDMM_LOCK_READ_ONLY | VIDMM_LOCK_DISCARD | VIDMM_LOCK_NO_OVERWRITE)) > 1) {
        return "cannot be locked with more than one of read-only, discard and no-overwrite";
    }
    if (has(VIDMM_LOCK_ASYNC) && !has(VIDMM_LOCK_DISCARD | VIDMM_LOCK_NO_OVERWRITE)) {
        return "can only be locked asynchronously with discard or no-overwrite";
    }
    if (has(VIDMM_LOCK_NO_EXISTING_REFERENCES) &&
        !(has(VIDMM_LOCK_ASYNC) && has(VIDMM_LOCK_DISCARD))) {
        return "takes the no-existing-references hint only with an asynchronous discard";
    }
    return nullptr;
}

}  // namespace

Outcome Locks::lock_in_place(Resource& resource, Mapping& mapping, const CallContext& context) {
    const ByteRange bytes = bytes_of(mapping.footprint);
    if (const Mapping* ahead =
            (mapping.flags & VIDMM_LOCK_ASYNC) != 0 ? mappings_.newest_rename(resource) : nullptr) {
        mapping.storage = ahead->storage;
        mappings_.note_write_ahead(*ahead, bytes);
        return {};
    }
    VIDMM_TRY(preconditions_.reach(resource, context));
    const bool no_overwrite = (mapping.flags & VIDMM_LOCK_NO_OVERWRITE) != 0;
    // The GPU has to be able to use it while such a lock is held.
    if (no_overwrite && !resource.is_resident())
        VIDMM_TRY(pager_.make_resident(std::array{&resource}, context));
    const bool is_unwritten =
        mapping.access() == VIDMM_WRITE && dynamic_.is_unwritten(resource, bytes);
    // An open batch has just made this version, so the fences may be those of older ones.
    const bool is_fresh =
        no_overwrite && !resource.awaits_copy && references_.batches_using(resource, kRenamed) != 0;
    if (is_unwritten) {
        VIDMM_TRY(copies_.await_copy(resource));
    } else if (!is_fresh) {
        if (!no_overwrite && references_.has_open_conflict(resource, mapping.access()))
            return Outcome::submit_first();
        // Even a no-overwrite lock would lose its bytes to a copy of the manager's that is under
        // way.
        const Fence busy = no_overwrite ? resource.ready
                                        : references_.conflicting_work(resource, mapping.access());
        if (!timelines_.passed(busy)) return Outcome::wait_for(busy);
        VIDMM_TRY(copies_.await_copy(resource));
        const bool only_cpu_wrote =
            no_overwrite && resource.description.is_dynamic && resource.last_write == Fence{};
        if (!only_cpu_wrote)
            copies_.invalidate(resource, mapping.footprint.region.offset, mapping.footprint.size);
    }
    layouts_.initialize(resource);
    mapping.storage = resource.backing();
    return {};
}

Outcome Locks::lock_copy(Resource& resource, Mapping& mapping, const CallContext& context) {
    const bool writes = mapping.access() == VIDMM_WRITE;
    copies_.require_possible(resource, mapping.footprint, VIDMM_READ | mapping.access());
    VIDMM_TRY(preconditions_.reach(resource, context));
    if (writes) {
        // The unlock cannot ask for a submit, so nothing may stand in the way of its copy.
        VIDMM_TRY(copies_.can_copy(resource, VIDMM_WRITE));
        if (!references_.try_claim(resource)) return Outcome::submit_first();
    }
    mapping.staging = mappings_.copy_holding(resource, mapping.footprint.region, writes);
    if (mapping.staging) {
        allocations_.pin(*mapping.staging.allocation);
    } else {
        const bool may_lag = !writes && (mapping.flags & VIDMM_LOCK_DO_NOT_WAIT) == 0;
        Staging::Scoped staging(staging_);
        VIDMM_TRY(downloads_.fetch(resource, mapping.footprint, may_lag, context, staging));
        mapping.staging = staging.keep();
    }
    mapping.storage = resource.backing();
    return {};
}

Outcome Locks::lock_new_version(Resource& resource, Mapping& mapping, NewVersion& version,
                                const CallContext& context) {
    const bool is_async = (mapping.flags & VIDMM_LOCK_ASYNC) != 0;
    dynamic_.require_discardable(resource, is_async);
    VIDMM_TRY(preconditions_.check_access(resource));
    Staging::Scoped staging(staging_);
    if (resource.is_image()) {
        copies_.require_possible(resource, mapping.footprint, VIDMM_WRITE);
        if (transfers_.is_full(resource.description.transfer_queue)) return Outcome::submit_first();
        VIDMM_TRY(copies_.make_staging_room(resource, mapping.footprint.size));
        VIDMM_TRY(
            staging_.take(resource, mapping.footprint, VIDMM_INTENT_UPLOAD, context, staging));
    }
    // Commands on their way to the recording thread may use the current version.
    const bool may_reuse = !is_async || ((mapping.flags & VIDMM_LOCK_NO_EXISTING_REFERENCES) != 0 &&
                                         mappings_.newest_rename(resource) == nullptr);
    VIDMM_TRY(dynamic_.acquire(resource, may_reuse, context, version));
    // No batch may use an image until the unlock has queued its bytes.
    if (resource.is_image() && version.location.allocation == resource.allocation &&
        !references_.try_claim(resource)) {
        return Outcome::submit_first();
    }
    if (!is_async) {
        dynamic_.make_current(resource, version.location, bytes_of(mapping.footprint));
        copies_.note_write(resource);
    }
    mapping.storage = version.location;
    mapping.staging = staging.keep();
    mapping.awaits_rename = is_async;
    mapping.written = bytes_of(mapping.footprint);
    return {};
}

Outcome Locks::lock(Resource& resource, uint32_t flags, const vidmm_region& region,
                    vidmm_mapping& result, const CallContext& context) {
    if (const char* conflict = conflict_in(flags))
        fail_on(resource, VIDMM_ERROR_BAD_FLAGS, conflict);
    Mapping mapping{.flags = flags, .footprint = measure(resource, region)};
    if (resource.locks == UINT16_MAX)
        fail_on(resource, VIDMM_ERROR_TOO_MANY, "has 65535 locks already");
    if (!resource.is_mapped() && (flags & VIDMM_LOCK_NO_OVERWRITE) != 0) {
        fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE,
                "is not mapped, so it takes no no-overwrite lock");
    }
    mappings_.reserve(resource);
    const bool writes = mapping.access() == VIDMM_WRITE;
    const ByteRange bytes = bytes_of(mapping.footprint);
    if (writes) dynamic_.prepare_write(resource, bytes, (flags & VIDMM_LOCK_DISCARD) != 0);
    NewVersion version;
    VIDMM_TRY((flags & VIDMM_LOCK_DISCARD) != 0
                  ? lock_new_version(resource, mapping, version, context)
              : resource.is_mapped() ? lock_in_place(resource, mapping, context)
                                     : lock_copy(resource, mapping, context));
    const CopyFootprint& footprint = mapping.footprint;
    result = {.data = mapping.start().pointer(),
              .size = footprint.size,
              .row_pitch = footprint.row_pitch,
              .slice_pitch = footprint.slice_pitch,
              .cookie = mappings_.add(resource, mapping)};
    // An asynchronous lock may be of a version that is still to come.
    if (writes && mapping.storage.allocation == resource.allocation)
        Dynamic::note_write(resource, bytes);
    if (writes) emit_written(events_, resource, footprint, flags);
    if ((flags & (VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC)) == VIDMM_LOCK_DISCARD) {
        events_.emit({.kind = VIDMM_EVENT_RENAMED}, resource.for_event());
    }
    return {};
}

void Locks::unlock(Resource& resource, uint64_t cookie) {
    Mapping& mapping = mappings_.find(resource, cookie, &Mapping::is_locked);
    if (mapping.access() == VIDMM_WRITE && !status_.is_lost) {
        mapping.start().flush(device_, mapping.footprint.size);
        // The copy of a version that has been discarded since goes nowhere.
        if (!mapping.staging) {
            copies_.note_write(resource);
        } else if (mapping.storage.allocation == resource.allocation) {
            copies_.queue(resource, VIDMM_WRITE, mapping.footprint, mapping.staging);
        } else if (mapping.awaits_rename) {
            copies_.queue_into_version(resource.description, *mapping.storage.allocation,
                                       mapping.footprint, mapping.staging);
        }
    }
    mappings_.unlock(mapping);
}

void Locks::end_rename(Resource& resource, uint64_t cookie, bool takes_effect) {
    Mapping& mapping = mappings_.find(resource, cookie, &Mapping::awaits_rename);
    if (takes_effect) {
        dynamic_.make_current(resource, mapping.storage, mapping.written);
        copies_.note_write(resource);
        events_.emit({.kind = VIDMM_EVENT_RENAMED}, resource.for_event());
    }
    mappings_.end_rename(mapping);
}

Outcome Locks::make_lasting(Resource& resource, const CallContext& context) {
    if (resource.description.is_dynamic)
        fail_on(resource, VIDMM_ERROR_NOT_PINNED, "is dynamic: its handles last only for a batch");
    if (resource.description.is_pageable() && !resource.moves_in_maintain() &&
        !resource.is_pinned()) {
        fail_on(
            resource, VIDMM_ERROR_NOT_PINNED,
            "is movable, in no set and not pinned: its handles and address last only for a batch");
    }
    require_not_offered(resource);
    VIDMM_TRY(pager_.ensure_storage(resource, context));
    return copies_.await_copy(resource);
}

void Locks::sync_mapped(Resource& resource, uint64_t offset, uint64_t size, bool is_flush) {
    if (!resource.is_mapped()) fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE, "is not mapped");
    require_not_offered(resource);
    size = measure(resource, {.offset = offset, .size = size}).size;
    backings_.sync_version(resource);
    if (is_flush) dynamic_.prepare_write(resource, {offset, offset + size}, false);
    if (const Location start = resource.backing().at(offset))
        is_flush ? start.flush(device_, size) : start.invalidate(device_, size);
    if (!is_flush) return;
    copies_.note_write(resource);
    Dynamic::note_write(resource, {offset, offset + size});
}

}  // namespace vidmm::core
