#include "core/calls/late_uploads.hpp"

namespace vidmm::core {

bool LateUploads::admits(const Resource& resource, uint64_t staged_bytes) {
    // A pointer would not show the bytes meanwhile, nor would another version or process get them.
    if (resource.is_mapped() || resource.description.is_dynamic || resource.is_shared() ||
        References::is_being_read(resource))
        return false;
    const uint64_t batches = references_.conflicting_batches(resource, VIDMM_WRITE);
    if (batches == 0 || (watched_ != 0 && watched_batches_ == 0))
        return uploads_.empty() || staging_.has_room_for(staged_bytes);
    // A batch that stays open for long says nothing about frames.
    constexpr uint64_t kWatchedFrames = 8;
    if (watched_ == 0 || watched_frame_ + kWatchedFrames <= timelines_.frame()) {
        watched_ = resource.handle();
        watched_batches_ = batches;
        watched_frame_ = timelines_.frame();
    }
    return false;
}

void LateUploads::add(Resource& resource, const Upload& upload, Staging::Scoped& staging) {
    Extra& extra = resources_.extra(resource);
    reserve_more(uploads_);
    // From here on, every batch that has referenced it is found.
    References::unpublish(resource);
    const uint64_t batches = references_.conflicting_batches(resource, VIDMM_WRITE);
    uploads_.push_back({resource.handle(), upload.whole.region, staging.keep(), batches});
    if (extra.late_uploads++ == 0) extra.oldest_late_batches = batches;
    extra.late_batches |= batches;
    resource.was_written = true;
}

Outcome LateUploads::queue_if_due(Late& late, uint64_t closing) {
    if (Resource* resource = resources_.find(late.resource)) {
        const uint64_t users = references_.conflicting_batches(*resource, VIDMM_WRITE);
        const bool is_needed = (users & closing & ~late.batches) != 0;
        if (late.batches != 0 && !is_needed) return {};
        // Work in an unreported ticket has no fence yet.
        const Outcome possible = (users & references_.closed_batches()) != 0
                                     ? Outcome::submit_first()
                                     : copies_.can_queue(*resource);
        if (!possible.ok()) return is_needed ? possible : Outcome{};
        const Upload upload(uploads_.get_allocator().resource(), *resource, late.region);
        copies_.queue(*resource, upload, late.staging);
        if (--resource->extra->late_uploads == 0) resource->extra->late_batches = 0;
    }
    staging_.release(std::exchange(late.staging, {}));
    return {};
}

Outcome LateUploads::queue_all_due(uint64_t closing) {
    // An upload waits for no batch that a later one of its resource does not, so they stay in
    // order.
    Outcome outcome;
    for (Late& late : uploads_) {
        if (outcome.ok() && late.staging) outcome = queue_if_due(late, closing);
    }
    std::erase_if(uploads_, [](const Late& late) { return !late.staging; });
    return outcome;
}

void LateUploads::stop_waiting_for(const Batch& batch) noexcept {
    for (Late& late : uploads_) {
        late.batches &= ~batch.bit();
        if (const Resource* resource = resources_.find(late.resource)) {
            resource->extra->late_batches &= ~batch.bit();
            resource->extra->oldest_late_batches &= ~batch.bit();
        }
    }
    watched_batches_ &= ~batch.bit();
    const Resource* watched = resources_.find(watched_);
    if (watched == nullptr || references_.conflicting_batches(*watched, VIDMM_WRITE) == 0)
        watched_ = 0;
}

}  // namespace vidmm::core
