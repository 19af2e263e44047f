#include "core/calls/downloads.hpp"

#include <cstring>

namespace vidmm::core {

// Whether an open batch writes the resource, and the read-back has to see that.
bool Downloads::has_earlier_writers(Readback& readback) const {
    const uint64_t writers =
        references_.conflicting_batches(resources_[readback.resource], VIDMM_READ);
    if ((writers & readbacks_.earlier_batches(readback)) != 0) return true;
    if (writers != 0) readback.was_outrun = true;
    return writers != 0 && (!readback.lags || readback.thread != std::this_thread::get_id());
}

Outcome Downloads::queue_copy(Readback& readback, const CallContext& context) {
    Resource& resource = resources_[readback.resource];
    const auto check = [&] {
        VIDMM_TRY(preconditions_.reach(resource, context));
        // The copy runs ahead of open batches, but not of a closed one, and a version that a batch
        // has just made is not filled yet.
        const bool is_too_late = (references_.conflicting_batches(resource, VIDMM_READ) &
                                  references_.closed_batches()) != 0 ||
                                 references_.batches_using(resource, kRenamed) != 0;
        return is_too_late ? Outcome::submit_first() : copies_.can_queue(resource);
    };
    VIDMM_TRY(check());
    Staging::Scoped staging(staging_);
    VIDMM_TRY(staging_.take(resource, readback.footprint, VIDMM_INTENT_READBACK, context, staging));
    // Making room may have moved the resource.
    VIDMM_TRY(check());
    // What was never written needs no copy.
    if (resource.has_contents())
        copies_.queue(resource, VIDMM_READ, readback.footprint, staging.location);
    if (resource.is_mapped()) References::unpublish(resource);
    readback.staging = staging.keep();
    return {};
}

void Downloads::overtake_writers(const CallContext& context) {
    for (Readback& readback : readbacks_.all()) {
        if (!readback.lags || !readback.is_latest || readback.staging) continue;
        const Resource& resource = resources_[readback.resource];
        if ((references_.conflicting_batches(resource, VIDMM_READ) &
             readbacks_.earlier_batches(readback)) == 0 &&
            copies_.is_possible(resource, readback.footprint, VIDMM_READ)) {
            static_cast<void>(queue_copy(readback, context));
        }
    }
}

// With uploads always in flight, a large copy would never find the staging limit free.
bool Downloads::is_starved(const Readback& readback) const {
    return readback.first_frame != timelines_.frame() && staging_.has_room_for(0) &&
           std::ranges::all_of(readbacks_.all(),
                               [](const Readback& other) { return !other.staging; });
}

Outcome Downloads::fetch(Resource& resource, const CopyFootprint& footprint, bool may_lag,
                         const CallContext& context, Staging::Scoped& staging) {
    VIDMM_TRY(preconditions_.reach(resource, context));
    Layouts::require_known(resource);
    Readback& readback = readbacks_.resume(resource, footprint, may_lag);
    if (has_earlier_writers(readback)) return Outcome::submit_first();
    if (!readback.staging) {
        if (!is_starved(readback)) {
            const Outcome room =
                copies_.make_staging_room(resource, footprint.size, readback.deferred_at);
            if (room.result == VIDMM_SUBMIT_FIRST) readback.deferred_at = readback.asked_at;
            VIDMM_TRY(room);
        }
        VIDMM_TRY(queue_copy(readback, context));
    }
    const Fence copied = readback.staging->last_use;
    if (!timelines_.passed(copied))
        return Outcome::wait_for(copied).with_reason(VIDMM_REASON_READ_BACK, resource.handle());
    readback.staging.invalidate(device_, footprint.size);
    staging.location = std::exchange(readback.staging, {});
    readbacks_.remove_own(resource, footprint);
    return {};
}

// False if a batch may have written the bytes meanwhile.
bool Downloads::copy_in_place(Resource& resource, const CopyFootprint& footprint, void* data) {
    const vidmm_resource handle = resource.handle();
    const TimelineValues submitted = timelines_.submitted();
    const Fence written = resource.last_write;
    const Location source = resource.backing().at(footprint.region.offset);
    // Like a batch's reference, this keeps the storage in place and the CPU's writes off it.
    ++resources_.extra(resource).readers;
    allocations_.pin(*source.allocation);
    ++reading_count_;
    staging_.copy(data, source.pointer(), footprint.size);
    --reading_count_;
    allocations_.unpin(*source.allocation);
    references_.note_release();
    if (resources_.find(handle) == nullptr) return true;
    --resource.extra->readers;
    return (references_.conflicting_batches(resource, VIDMM_READ) & references_.closed_batches()) ==
               0 &&
           resource.last_write == written &&
           (!resource.is_member() || timelines_.submitted() == submitted);
}

bool Downloads::is_better_staged(const Resource& resource, const CopyFootprint& footprint) const {
    // Even from uncached memory, this much takes less time than a submission.
    constexpr uint64_t kShortRead = 4 * kKiB;
    return footprint.size > kShortRead &&
           !mover_.is_read_in_place(resource.description, resource.allocation->block->type) &&
           copies_.is_possible(resource, {}, VIDMM_READ) &&
           std::ranges::none_of(readbacks_.all(), [&](const Readback& one) {
               return one.reads_in_place && one.is_own(resource, footprint);
           });
}

std::optional<Outcome> Downloads::read_in_place(Resource& resource, const CopyFootprint& footprint,
                                                void* data, bool must, const CallContext& context) {
    for (bool may_unlock = true;; may_unlock = false) {
        VIDMM_TRY(preconditions_.reach(resource, context));
        if (!must && is_better_staged(resource, footprint)) return {};
        const Fence writes = references_.last_write(resource);
        const bool has_open_writers = references_.has_open_conflict(resource, VIDMM_READ);
        if (has_open_writers || !timelines_.passed(writes)) {
            Readback& readback = readbacks_.resume(resource, footprint, true);
            if (!must && readback.lags && copies_.is_possible(resource, footprint, VIDMM_READ))
                return {};
            // This notes a writer that came later.
            static_cast<void>(has_earlier_writers(readback));
            return has_open_writers ? Outcome::submit_first() : Outcome::wait_for(writes);
        }
        readbacks_.remove_own(resource, footprint);
        copies_.invalidate(resource, footprint.region.offset, footprint.size);
        if (!may_unlock)
            std::memcpy(data, resource.backing().at(footprint.region.offset).pointer(),
                        footprint.size);
        if (!may_unlock || copy_in_place(resource, footprint, data)) return Outcome{};
    }
}

Outcome Downloads::download(Resource& resource, const vidmm_region& region, void* data,
                            uint64_t size, const CallContext& context) {
    const CopyFootprint footprint = measure(resource, region);
    require_size(resource, footprint, size);
    if (!resource.is_mapped()) {
        copies_.require_possible(resource, footprint, VIDMM_READ);
    } else if (const std::optional<Outcome> read =
                   read_in_place(resource, footprint, data, false, context)) {
        return *read;
    }
    if (const Location held = mappings_.copy_holding(resource, footprint.region)) {
        std::memcpy(data, held.pointer(), size);
        return {};
    }
    Staging::Scoped staging(staging_);
    try {
        VIDMM_TRY(fetch(resource, footprint, true, context, staging));
    } catch (const Error& error) {
        // A slow read is better than none.
        if (!resource.is_mapped() || !error.lacks_room()) throw;
        return read_in_place(resource, footprint, data, true, context).value_or(Outcome{});
    }
    // From here on the resource is not needed, and another thread may do as it likes with it.
    staging_.note_locked(staging.location);
    staging_.copy(data, staging.location.pointer(), size);
    staging_.note_unlocked(staging.location);
    return {};
}

Outcome Downloads::read_back(Resource& source, const vidmm_region& region, Resource& buffer,
                             uint64_t offset, const CallContext& context) {
    if (source.description.kind == VIDMM_KIND_MEMORY)
        fail_on(source, VIDMM_ERROR_WRONG_KIND, "has no buffer to copy from");
    const CopyFootprint footprint = measure(source, region);
    copies_.require_possible(source, footprint, VIDMM_READ);
    if (buffer.description.kind != VIDMM_KIND_BUFFER || &buffer == &source)
        fail_on(buffer, VIDMM_ERROR_WRONG_KIND, "is not another buffer");
    if (buffer.is(state::kStable))
        fail_on(buffer, VIDMM_ERROR_WRONG_KIND, "is stable, and cannot take a read-back");
    static_cast<void>(measure(buffer, {.offset = offset, .size = footprint.size}));
    if (source.is_changing_family || buffer.is_changing_family) return Outcome::submit_first();
    if (buffer.description.transfer_queue != source.description.transfer_queue) {
        fail_on(buffer, VIDMM_ERROR_BAD_QUEUE, "belongs to another queue family than the source");
    }
    copies_.require_possible(buffer, {}, VIDMM_WRITE);
    mappings_.require_usable(buffer);

    // Giving one its storage can take the other's away only while that has no contents.
    for (Resource* resource : {&source, &buffer}) {
        VIDMM_TRY(preconditions_.reach(*resource, context));
        layouts_.initialize(*resource);
    }
    VIDMM_TRY(copies_.can_copy(source, VIDMM_READ));
    VIDMM_TRY(copies_.can_copy(buffer, VIDMM_WRITE));
    const Location packed = buffer.backing().at(offset);
    if (packed.endpoint().offset % footprint.alignment != 0) {
        fail(VIDMM_ERROR_BAD_REGION, "%s: the offset in its VkBuffer must be a multiple of %llu",
             describe(buffer).data(), ull(footprint.alignment));
    }
    const Fence copy =
        copies_.queue(source, VIDMM_READ, footprint, packed, references_.last_use(buffer));
    copies_.record_write(buffer, copy);
    // What is written through a later pointer must not reach the copy either.
    if (source.is_mapped()) copies_.record_write(source, copy);
    copies_.note_write(buffer);
    return {};
}

}  // namespace vidmm::core
