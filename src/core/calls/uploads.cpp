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

void Uploads::announce(const Resource& resource, const Upload& upload) const noexcept {
    for (const Upload::Part& part : upload.parts())
        emit_written(events_, resource, part.footprint, 0);
}

Outcome Uploads::reach(Resource& resource, const Upload& upload, const CallContext& context) {
    if (resource.locks != 0) fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
    // Whole subresources are alike to a queue family, so the first part stands for all.
    if (!resource.is_mapped())
        copies_.require_possible(resource, upload.parts()[0].footprint, VIDMM_WRITE);
    VIDMM_TRY(preconditions_.check_access(resource));
    VIDMM_TRY(streams_.land(resource));
    return pager_.ensure_storage(resource, context);
}

Outcome Uploads::stage(Resource& resource, const Upload& upload, const void* data,
                       const CallContext& context, Staging::Scoped& staging) {
    const CopyFootprint staged = upload.staged();
    VIDMM_TRY(copies_.make_staging_room(resource, staged.size));
    VIDMM_TRY(staging_.take(resource, staged, VIDMM_INTENT_UPLOAD, context, staging));
    const vidmm_resource handle = resource.handle();
    std::byte* const to = staging.location.pointer();
    if (staging_.copy(staged.size, [&] { upload.pack(to, data); })) {
        // Another thread may have destroyed it.
        status_.require_usable();
        resources_.resolve(handle);
    }
    staging.location.flush(device_, staged.size);
    return {};
}

Outcome Uploads::write_through_staging(Resource& resource, const Upload& upload, const void* data,
                                       const CallContext& context) {
    Staging::Scoped staging(staging_);
    VIDMM_TRY(stage(resource, upload, data, context, staging));
    // Making room for the staging, or another thread, may have moved the resource or handed it
    // over.
    VIDMM_TRY(reach(resource, upload, context));
    copies_.require_possible(resource, upload.parts()[0].footprint, VIDMM_WRITE);
    if (!references_.has_open_conflict(resource, VIDMM_WRITE)) {
        VIDMM_TRY(copies_.can_queue(resource));
        copies_.queue(resource, upload, staging.location);
        return {};
    }
    if (!late_uploads_.admits(resource, 0)) return Outcome::submit_first();
    layouts_.initialize(resource);
    late_uploads_.add(resource, upload, staging);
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

Outcome Uploads::write(Resource& resource, const Upload& upload, const void* data, bool& has_waited,
                       const CallContext& context) {
    const CopyFootprint& footprint = upload.whole;
    VIDMM_TRY(reach(resource, upload, context));
    dynamic_.prepare_write(resource, bytes_of(footprint), false);
    if (dynamic_.is_unwritten(resource, bytes_of(footprint)))
        return write_in_place(resource, footprint, data, false);
    if (references_.has_open_conflict(resource, VIDMM_WRITE)) {
        return late_uploads_.admits(resource, footprint.size)
                   ? write_through_staging(resource, upload, data, context)
                   : Outcome::submit_first();
    }
    const Fence busy = references_.last_use(resource);
    const bool is_whole = footprint.size == resource.size();
    if (!timelines_.passed(busy) &&
        !(resource.is_mapped() && is_whole && rename(resource, context))) {
        // A queued copy would undo what the caller writes through a pointer that it has kept. But
        // one that is busy again after a wait belongs to another thread, and may never be idle.
        const bool may_queue =
            !resource.is_mapped() || (std::exchange(has_waited, true) &&
                                      copies_.is_possible(resource, footprint, VIDMM_WRITE));
        return may_queue ? write_through_staging(resource, upload, data, context)
                         : Outcome::wait_for(busy);
    }
    if (resource.is_image() || resource.allocation->block->mapped == nullptr) {
        return write_through_staging(resource, upload, data, context);
    }
    return write_in_place(resource, footprint, data, !is_whole);
}

Outcome Uploads::upload(Resource& resource, const vidmm_region& region, const void* data,
                        uint64_t size, bool& has_waited, const CallContext& context) {
    const Upload upload(memory_, resource, region);
    require_size(resource, upload.whole, size);
    VIDMM_TRY(write(resource, upload, data, has_waited, context));
    announce(resource, upload);
    return {};
}

}  // namespace vidmm::core
