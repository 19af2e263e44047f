// The part of Renaming that gives storage back: spare images, idle chunks, and chunks that a few
// long-lived versions would otherwise hold for ever.
#include <cstring>

#include "core/manager.hpp"

namespace vidmm::core {
namespace {

constexpr uint64_t kIdleFrames = 16;
// Each dynamic buffer is looked at once in so many frames.
constexpr uint64_t kSweepFrames = 8;

bool is_alike(const Slot& spare, const Slot& resource) {
    return spare.recipe == resource.recipe && spare.residence == resource.residence &&
           spare.lane == resource.lane && spare.flags.needs_video == resource.flags.needs_video &&
           spare.flags.dedicated == resource.flags.dedicated;
}

}  // namespace

void Renaming::forget_owner(Slot& carrier) noexcept {
    Slot* resource = resource_of(carrier);
    if (resource != nullptr && resource->extra != nullptr && resource->extra->max_versions != 0) {
        --resource->extra->versions;
    }
    carrier.tag = 0;
}

void Renaming::on_released(Slot& carrier) noexcept {
    forget_owner(carrier);
    carrier_bytes_ -= carrier.size;
}

bool Renaming::keep_as_spare(Slot& carrier) noexcept {
    const Slot* resource = resource_of(carrier);
    if (!carrier.is_image() || resource == nullptr || resource->offer != 0 ||
        !Residency::is_usable(carrier) || carrier.block->drain != Drain::none) {
        return false;
    }
    forget_owner(carrier);
    carrier.set_state(0);
    carrier.next = std::exchange(first_spare_, carrier.index);
    spare_frame_ = mm_.heaps.frame();
    return true;
}

bool Renaming::has_spare(const Slot& resource) const {
    if (resource.extra != nullptr && resource.extra->max_versions != 0 &&
        resource.extra->versions >= resource.extra->max_versions) {
        return false;
    }
    for (uint32_t index = first_spare_; index != kNone; index = mm_.slots[index].next) {
        if (is_alike(mm_.slots[index], resource)) return true;
    }
    return false;
}

Slot* Renaming::take_spare(const Slot& resource) {
    for (uint32_t* link = &first_spare_; *link != kNone; link = &mm_.slots[*link].next) {
        Slot& spare = mm_.slots[*link];
        if (!is_alike(spare, resource)) continue;
        spare.priority = resource.priority;
        if (spare.is_movable()) mm_.usage.begin(spare);
        *link = std::exchange(spare.next, kNone);
        spare.count = 1;
        spare.flags.wished = false;
        spare.set_state(state::kAlive | state::kInternal);
        mm_.usage.rank(spare);
        return &spare;
    }
    return nullptr;
}

void Renaming::release_spare_images() noexcept {
    while (first_spare_ != kNone) {
        Slot& spare = mm_.slots[first_spare_];
        first_spare_ = spare.next;
        mm_.lifetime.release(spare);
    }
}

void Renaming::release_spares(bool video_only) noexcept {
    release_spare_images();
    mm_.batches.for_idle([&](Batch& batch) {
        for (Cursor& cursor : batch.cursors) {
            if (cursor.chunk != nullptr && (!video_only || cursor.chunk->in_video())) {
                release_cursor(cursor);
            }
        }
    });
}

Obstacle Renaming::obstacle_to_copy(Slot& resource) const {
    if (resource.locks != 0 || mm_.locks.has_renames(resource)) return Obstacle::permanent;
    if (mm_.batches.names(resource)) return Obstacle::submit;
    const Body body = body_of(resource);
    const Fence writes = mm_.transfers.conflicts(resource, body, VIDMM_READ);
    if (!mm_.timelines.is_submitted(writes) ||
        !mm_.lanes.can_follow(resource.lane, body.slot->last_use)) {
        return Obstacle::submit;
    }
    return mm_.timelines.passed(writes) ? Obstacle::none : Obstacle::gpu;
}

Obstacle Renaming::obstacle(const Slot& carrier) const {
    if (!mm_.may_move()) return Obstacle::permanent;
    if (mm_.batches.names(carrier)) return Obstacle::submit;
    if (carrier.flags.role == Role::chunk) return Obstacle::none;
    Slot* resource = resource_of(carrier);
    // No batch names it, so what holds a version that is not current is a lock or a rename.
    if (resource == nullptr || resource->count != carrier.index) return Obstacle::permanent;
    return obstacle_to_copy(*resource);
}

// Fills a new carrier with the current version.
void Renaming::copy_version(Slot& resource, Slot& carrier) {
    const Body old = body_of(resource);
    if (mm_.transfers.is_read_in_place(resource, old)) {
        mm_.transfers.invalidate(old, resource.size);
        std::memcpy(Transfers::pointer({&carrier}), Transfers::pointer(old), resource.size);
        return mm_.transfers.flush({&carrier}, resource.size);
    }
    carrier.ready = carrier.last_write =
        mm_.transfers.copy(resource, old, VIDMM_READ, Transfers::measure(resource, {}), {&carrier});
}

// False if there is no room for it. A version that is in use is left for later.
bool Renaming::evacuate_version(Slot& resource, bool tightly) {
    if (obstacle_to_copy(resource) != Obstacle::none) return true;
    const bool was_open = resource.is(state::kOpen);
    bool placed = true;
    if (mm_.batches.claim(resource)) {
        Draft draft(mm_, Role::carrier, resource);
        placed = mm_.residency.place_without_paging(*draft, mapped_request(*draft, tightly),
                                                    is_within_share(*draft));
        if (placed) {
            copy_version(resource, *draft);
            Slot& carrier = enlist(draft);
            if (carrier.last_write != Fence{}) carrier.await_copy();
            adopt(resource, carrier);
            make_current(resource, {&carrier});
            unref(carrier);
            mm_.offers.note_moved(resource);
        }
    }
    if (was_open) resource.open();
    return placed;
}

bool Renaming::evacuate(Slot& carrier, bool tightly) {
    if (carrier.flags.role == Role::carrier)
        return evacuate_version(*resource_of(carrier), tightly);
    const uint32_t chunk = carrier.index;
    const vidmm_resource handle = carrier.handle();
    mm_.batches.for_idle([&](Batch& batch) {
        for (Cursor& cursor : batch.cursors) {
            if (cursor.chunk == &carrier) release_cursor(cursor);
        }
    });
    for (const uint32_t index : buffers_) {
        if (mm_.slots.find_live(handle) == nullptr) break;
        Slot& resource = mm_.slots[index];
        if (resource.count != chunk) continue;
        if (obstacle_to_copy(resource) != Obstacle::none || !evacuate_version(resource, tightly)) {
            return false;
        }
    }
    return true;
}

// The chunk of its version, if no batch is filling that any more and the version may leave.
Slot* Renaming::sealed_chunk_of(const Slot& resource, uint64_t idle_frames) const {
    if (resource.count == kNone || !mm_.may_move()) return nullptr;
    Slot& chunk = mm_.slots[resource.count];
    const bool is_sealed = chunk.flags.role == Role::chunk && chunk.tag != kBeingFilled &&
                           chunk.tag + idle_frames <= mm_.heaps.frame();
    return is_sealed && extra_bytes() + resource.size <= mm_.config.rename_limit ? &chunk : nullptr;
}

void Renaming::evacuate_chunks() {
    for (const uint32_t index : buffers_) {
        if (sealed_chunk_of(mm_.slots[index], 0) != nullptr)
            evacuate_version(mm_.slots[index], false);
    }
}

void Renaming::age_version(Slot& resource) {
    const Slot* chunk = sealed_chunk_of(resource, kSweepFrames);
    // A chunk that is mostly alive wastes little. Small versions leave first, by this estimate.
    if (chunk == nullptr || chunk->count * resource.size > chunk->size / 2) return;
    // A copy by the GPU would hold up the next use, so one that is in use stays while there is
    // plenty of room. A use opens the slot again.
    if (resource.is(state::kOpen) && extra_bytes() < mm_.config.rename_limit / 2 &&
        !mm_.transfers.is_read_in_place(resource, body_of(resource))) {
        return resource.close();
    }
    evacuate_version(resource, false);
}

void Renaming::age() {
    if (extra_bytes() == 0) return;
    const uint64_t frame = mm_.heaps.frame();
    if (frame - spare_frame_ >= kIdleFrames) release_spare_images();
    mm_.batches.for_idle([&](Batch& batch) {
        for (Cursor& cursor : batch.cursors) {
            if (frame - cursor.last_frame >= kIdleFrames) release_cursor(cursor);
        }
    });
    for (size_t at = frame % kSweepFrames; at < buffers_.size(); at += kSweepFrames) {
        age_version(mm_.slots[buffers_[at]]);
    }
}

}  // namespace vidmm::core
