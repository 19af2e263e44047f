#include "core/calls/late_uploads.hpp"

namespace vidmm::core {

bool LateUploads::is_never_free(Resource& referenced) {
    const uint64_t batches = references_.batches_referencing(referenced.index);
    if (batches == 0) return true;
    Extra& extra = resources_.extra(referenced);
    if (extra.put_off_before != 0)
        return (batches & references_.begun_before(extra.put_off_before)) == 0;
    watched_.push_back(referenced.handle());
    extra.put_off_before = references_.begun_count();
    return false;
}

bool LateUploads::admits(Resource& resource, uint64_t staged_bytes) {
    // A pointer would not show the bytes meanwhile, nor would another version or process get them.
    // And pages do not outlast their buffer.
    if (resource.is_mapped() || resource.description.is_dynamic || resource.is_shared() ||
        resource.is(state::kStable) || References::is_being_read(resource))
        return false;
    bool admits = is_never_free(resource);
    if (resource.is_member()) {
        for (const Membership& set : resource.extra->sets)
            admits = is_never_free(resources_[set.other]) && admits;
    }
    // If a later batch took the upload ahead of one that writes, it would be lost.
    const uint64_t writers =
        references_.batches_referencing(resource.index, VIDMM_WRITE) |
        (resource.description.gpu_can_write ? references_.through_sets(resource, VIDMM_WRITE) : 0);
    const bool is_draining =
        resource.extra != nullptr && timelines_.frame() < resource.extra->drain_until_frame;
    return admits && (writers | References::held_by(resource)) == 0 && !is_draining &&
           (uploads_.empty() || staging_.has_room_for(staged_bytes));
}

void LateUploads::add(Resource& resource, const Upload& upload, Staging::Scoped& staging) {
    Extra& extra = resources_.extra(resource);
    reserve_more(uploads_);
    // From here on, every batch that has referenced it is found. It also follows those that its
    // earlier uploads do, which keeps them in order.
    References::unpublish(resource);
    const uint64_t batches =
        references_.conflicting_batches(resource, VIDMM_WRITE) | extra.late_batches;
    uploads_.push_back({resource.handle(), upload.whole.region, staging.keep(), batches});
    if (extra.late_uploads++ == 0) extra.oldest_late_batches = batches;
    extra.late_batches |= batches;
    copies_.note_write(resource);
}

Resource* LateUploads::target_of(const Late& late) const {
    Resource* record = resources_.find_record(late.resource);
    if (record == nullptr || record->is(state::kAlive)) return record;
    const uint64_t readers = references_.conflicting_batches(*record, VIDMM_WRITE) & ~late.batches;
    return readers != 0 ? record : nullptr;
}

Outcome LateUploads::queue_into_destroyed(Resource& record, const Upload& upload, Location staging,
                                          uint64_t users) {
    Allocation& storage = record.storage();
    const uint32_t queue = record.description.transfer_queue;
    if (!transfers_.can_follow(queue, storage.last_use)) return Outcome::submit_first();
    transfers_.reserve(queue, upload.parts().size());
    const Copies::Target target{{&storage}, record.description.image_info(), record.layout()};
    for (const Upload::Part& part : upload.parts()) {
        storage.last_use = copies_.push(queue, target, VIDMM_WRITE, part.footprint,
                                        staging.at(part.staged_at), storage.last_use);
    }
    for_each_bit(users, [&](uint32_t number) {
        Batch& batch = references_.batch(number);
        batch.after = timelines_.join(batch.after, storage.last_use);
    });
    return {};
}

Outcome LateUploads::queue_if_due(Late& late, uint64_t closing) {
    if (Resource* resource = target_of(late)) {
        const bool is_alive = resource->is(state::kAlive);
        const uint64_t users = references_.conflicting_batches(*resource, VIDMM_WRITE);
        const bool is_needed = (users & closing & ~late.batches) != 0;
        if ((late.batches != 0 || !is_alive) && !is_needed) return {};
        const Upload upload(uploads_.get_allocator().resource(), *resource, late.region);
        // Work in an unreported ticket has no fence yet.
        Outcome possible =
            (users & references_.closed_batches()) != 0 ? Outcome::submit_first() : Outcome{};
        if (possible.ok())
            possible = is_alive ? copies_.can_queue(*resource)
                                : queue_into_destroyed(*resource, upload, late.staging, users);
        if (!possible.ok()) return is_needed ? possible : Outcome{};
        if (is_alive) copies_.queue(*resource, upload, late.staging);
        if (--resource->extra->late_uploads == 0) resource->extra->late_batches = 0;
    }
    staging_.release(std::exchange(late.staging, {}));
    return {};
}

Outcome LateUploads::queue_all_due(uint64_t closing) {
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
    std::erase_if(watched_, [this](vidmm_resource handle) {
        const Resource* watched = resources_.find(handle);
        if (watched == nullptr) return true;
        if (references_.batches_referencing(watched->index) == 0)
            watched->extra->put_off_before = 0;
        return watched->extra->put_off_before == 0;
    });
}

}  // namespace vidmm::core
