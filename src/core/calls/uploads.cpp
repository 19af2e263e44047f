#include "core/calls/uploads.hpp"

#include <cstring>

namespace vidmm::core {

void emit_written(const Events& events, const Resource& resource, const CopyFootprint& footprint,
                  uint32_t lock_flags) noexcept {
    events.emit({.kind = VIDMM_EVENT_WRITTEN,
                 .bytes = footprint.size,
                 .lock_flags = lock_flags,
                 .region = &footprint.region},
                resource.for_event());
}

// A mapped buffer that is replaced whole needs no wait, if it can get other storage.
bool Uploads::rename(Resource& resource, const CallContext& context) {
    if (resource.description.is_dynamic) {
        NewVersion version;
        if (!dynamic_.acquire(resource, true, context, version).ok()) return false;
        dynamic_.make_current(resource, version.location, {0, resource.size()});
        return true;
    }
    if (mover_.busy_reason(resource, context) != BusyReason::none ||
        !references_.try_claim(resource))
        return false;
    Placement placement = mover_.placement_like(resource);
    const uint32_t range =
        placer_.take(placement, 1U << resource.allocation->block->type, Growth::optional, context);
    if (range != kNone) mover_.replace(resource, *placer_.bind(placement, range));
    return range != kNone;
}

Outcome Uploads::write_through_staging(Resource& resource, const CopyFootprint& footprint,
                                       const void* data, const CallContext& context) {
    VIDMM_TRY(copies_.make_staging_room(resource, footprint.size));
    Staging::Scoped staging(staging_);
    VIDMM_TRY(staging_.take(resource, footprint, VIDMM_INTENT_UPLOAD, context, staging));
    const vidmm_resource handle = resource.handle();
    if (staging_.copy(staging.location.pointer(), data, footprint.size)) {
        // Another thread may have destroyed it, locked it or handed it over.
        status_.require_usable();
        if (resources_.resolve(handle).locks != 0)
            fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
        copies_.require_possible(resource, footprint, VIDMM_WRITE);
    }
    staging.location.flush(device_, footprint.size);
    // Making room for the staging, or another thread, may have moved the resource.
    VIDMM_TRY(preconditions_.reach(resource, context));
    VIDMM_TRY(copies_.can_copy(resource, VIDMM_WRITE));
    copies_.queue(resource, VIDMM_WRITE, footprint, staging.location);
    return {};
}

Outcome Uploads::write_in_place(Resource& resource, const CopyFootprint& footprint,
                                const void* data, bool may_be_stale) {
    VIDMM_TRY(copies_.await_copy(resource));
    const Location target = resource.backing().at(footprint.region.offset);
    // A flush writes whole atoms, which must not hold stale bytes.
    if (may_be_stale) target.invalidate(device_, footprint.size);
    Dynamic::note_write(resource, bytes_of(footprint));
    std::memcpy(target.pointer(), data, footprint.size);
    target.flush(device_, footprint.size);
    layouts_.initialize(resource);
    copies_.note_write(resource);
    return {};
}

Outcome Uploads::write(Resource& resource, const CopyFootprint& footprint, const void* data,
                       bool& has_waited, const CallContext& context) {
    if (resource.locks != 0) fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
    if (!resource.is_mapped()) copies_.require_possible(resource, footprint, VIDMM_WRITE);
    VIDMM_TRY(preconditions_.reach(resource, context));
    dynamic_.prepare_write(resource, bytes_of(footprint), false);
    if (dynamic_.is_unwritten(resource, bytes_of(footprint)))
        return write_in_place(resource, footprint, data, false);
    if (references_.has_open_conflict(resource, VIDMM_WRITE)) return Outcome::submit_first();
    const Fence busy = references_.last_use(resource);
    const bool is_whole = footprint.size == resource.size();
    if (!timelines_.passed(busy) &&
        !(resource.is_mapped() && is_whole && rename(resource, context))) {
        // A queued copy would undo what the caller writes through a pointer that it has kept. But
        // one that is busy again after a wait belongs to another thread, and may never be idle.
        const bool may_queue =
            !resource.is_mapped() || (std::exchange(has_waited, true) &&
                                      copies_.is_possible(resource, footprint, VIDMM_WRITE));
        return may_queue ? write_through_staging(resource, footprint, data, context)
                         : Outcome::wait_for(busy);
    }
    if (resource.is_image() || resource.allocation->block->mapped == nullptr) {
        return write_through_staging(resource, footprint, data, context);
    }
    return write_in_place(resource, footprint, data, !is_whole);
}

Outcome Uploads::upload(Resource& resource, const vidmm_region& region, const void* data,
                        uint64_t size, bool& has_waited, const CallContext& context) {
    const CopyFootprint footprint = measure(resource, region);
    require_size(resource, footprint, size);
    VIDMM_TRY(write(resource, footprint, data, has_waited, context));
    emit_written(events_, resource, footprint, 0);
    return {};
}

}  // namespace vidmm::core
