#include <cstring>

#include "core/manager.hpp"

namespace vidmm::core {

Transfers::Transfers(Manager& mm) : mm_(mm), hand_overs_(mm.memory) {}

bool Transfers::is_image_of_several_queues(const Slot& slot) const {
    if (!slot.is_image()) return false;
    return (slot.recipe->is_exclusive ? mm_.lanes.queue_count(slot.lane) : mm_.config.queue_count) >
           1;
}

uint64_t Transfers::naming(const Slot& resource, Body body, uint32_t access) const {
    const Slot& slot = tracker(resource, body);
    // Reading an image changes its layout, which a reader on another queue would trip over.
    const bool any = access == VIDMM_WRITE || is_image_of_several_queues(slot);
    const uint8_t marks = any ? VIDMM_READ : VIDMM_WRITE | kMarkRenamed;
    const bool is_held = slot.flags.held && (any || slot.flags.gpu_writable);
    return mm_.batches.naming(slot.index, marks) | mm_.sets.naming(slot, marks) |
           (is_held ? slot.extra->held_by : 0);
}

bool Transfers::is_named(const Slot& resource, Body body, uint32_t access) const {
    return naming(resource, body, access) != 0 ||
           (access == VIDMM_WRITE && tracker(resource, body).flags.being_read);
}

Fence Transfers::conflicts(const Slot& resource, Body body, uint32_t access) const {
    const Slot& slot = tracker(resource, body);
    return access == VIDMM_WRITE ? mm_.sets.last_use(slot) : mm_.sets.last_write(slot);
}

bool Transfers::is_busy(Slot& resource) const {
    const Body body = mm_.renaming.body_of(resource);
    return is_named(resource, body, VIDMM_WRITE) ||
           !mm_.timelines.passed(conflicts(resource, body, VIDMM_WRITE));
}

Extent Transfers::measure(const Slot& resource, const vidmm_region& region) {
    if (resource.kind == VIDMM_KIND_GROUP || resource.kind == VIDMM_KIND_SET) {
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "has no contents");
    }
    if (resource.is_image() ? resource.recipe->copy_access == 0
                            : resource.kind == VIDMM_KIND_MEMORY && !resource.is_mapped()) {
        fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE,
                "is neither mapped nor can be copied to a buffer");
    }
    Extent extent{.region = region};
    if (resource.is_image()) {
        if (const char* problem = resource.recipe->measure(region, extent)) {
            fail(VIDMM_ERROR_BAD_REGION, "%s: %s", describe(resource).data(), problem);
        }
        return extent;
    }
    if (region.offset >= resource.size || region.size > resource.size - region.offset) {
        fail(VIDMM_ERROR_BAD_REGION, "%s has %llu bytes; the region is %llu bytes at offset %llu",
             describe(resource).data(), ull(resource.size), ull(region.size), ull(region.offset));
    }
    extent.size = extent.region.size =
        region.size != 0 ? region.size : resource.size - region.offset;
    return extent;
}

void Transfers::require_size(const Slot& resource, const Extent& extent, uint64_t size) {
    if (size != extent.size) {
        fail(VIDMM_ERROR_BAD_SIZE, "%s: the region has %llu bytes, and the data %llu",
             describe(resource).data(), ull(extent.size), ull(size));
    }
}

Outcome Transfers::reach(Slot& resource, Body& body) {
    mm_.sharing.admit(resource);
    Offers::require_not_offered(resource);
    if (resource.flags.in_transit) return Outcome::submit_first();
    if (resource.is(state::kDynamic)) {
        mm_.renaming.settle(resource);
        if (const Outcome made = mm_.renaming.ensure_version(resource); !made.ok()) return made;
    }
    body = mm_.renaming.body_of(resource);
    return mm_.residency.ensure_storage(*body.slot);
}

void Transfers::flush(Body body, uint64_t size) const {
    const Block& block = *body.slot->block;
    if (!block.coherent && size != 0) mm_.device.flush(block, body.slot->offset + body.skip, size);
}

void Transfers::invalidate(Body body, uint64_t size) const {
    const Block& block = *body.slot->block;
    if (!block.coherent) mm_.device.invalidate(block, body.slot->offset + body.skip, size);
}

void Transfers::refresh(const Slot& resource, Body body, uint64_t size) const {
    if (body.slot->block->coherent) return;
    if (resource.locks != 0) mm_.locks.flush_open_writes();
    invalidate(body, size);
}

Outcome Transfers::await_copy(Slot& resource, Body body) {
    if (!resource.is_mapped()) return {};
    mm_.readbacks.note_pointer(resource);
    Slot& slot = tracker(resource, body);
    if (!slot.flags.awaits_copy) return {};
    // Batches that asked for no pointer may have written it since.
    const Fence copied = slot.last_write.is_of_lane() ? slot.last_write : slot.ready;
    if (!mm_.timelines.passed(copied)) {
        return mm_.events.blame(Outcome::wait_for(copied), VIDMM_REASON_READ_BACK,
                                resource.handle());
    }
    refresh(resource, body, resource.size);
    slot.flags.awaits_copy = false;
    return {};
}

bool Transfers::is_read_in_place(const Slot& resource, Body body) const {
    const Topology& topology = mm_.heaps.topology();
    const uint32_t staging_types = topology.types_for(VIDMM_INTENT_READBACK, topology.slice_types);
    return topology.is_cached(body.slot->block->type) ||
           (staging_types & topology.cached_types) == 0 || !can_copy(resource, {}, VIDMM_READ);
}

bool Transfers::allows_copy(const Slot& resource, uint32_t access) const {
    if (resource.recipe != nullptr) return (resource.recipe->copy_access & access) == access;
    if (resource.kind != VIDMM_KIND_MEMORY) return true;
    // Raw memory is reached through a buffer that spans its block.
    const Block& block = *resource.block;
    const Topology& topology = mm_.heaps.topology();
    return !block.is_dedicated && (topology.slice_types >> block.type & 1) != 0 &&
           block.size <= topology.max_buffer_size;
}

const char* Transfers::queue_refusal(const Slot& resource, const Extent& extent) const {
    const Transfer transfer{.kind = Transfer::Kind::read,
                            .image = resource.is_image() ? resource.recipe : nullptr,
                            .from = {.is_image = resource.is_image()},
                            .extent = extent};
    return mm_.device.refusal(mm_.lanes.family(resource.lane), transfer);
}

bool Transfers::can_copy(const Slot& resource, const Extent& extent, uint32_t access) const {
    return allows_copy(resource, access) && queue_refusal(resource, extent) == nullptr;
}

void Transfers::require_copy(const Slot& resource, const Extent& extent, uint32_t access) const {
    if (!allows_copy(resource, access)) {
        fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE,
                "lacks the transfer usage that this copy needs");
    }
    // In a hand-over the call is put off, and asks again of the new family.
    if (resource.flags.in_transit) return;
    if (const char* lack = queue_refusal(resource, extent)) {
        fail(VIDMM_ERROR_BAD_QUEUE, "%s belongs to queue family %u, which %s; hand it over first",
             describe(resource).data(), mm_.lanes.family(resource.lane), lack);
    }
}

Outcome Transfers::can_queue(const Slot& resource, Body body) const {
    if (mm_.lanes.is_full(resource.lane)) {
        return mm_.events.blame(Outcome::submit_first(), VIDMM_REASON_STAGING_LIMIT,
                                resource.handle());
    }
    const bool can = mm_.lanes.can_follow(resource.lane, mm_.sets.last_use(*body.slot));
    return can ? Outcome{} : Outcome::submit_first();
}

Outcome Transfers::admit(const Slot& resource, Body body, uint32_t access) const {
    return is_named(resource, body, access) ? Outcome::submit_first() : can_queue(resource, body);
}

void Transfers::stamp(Slot& resource, Body body, uint32_t access, Fence point) noexcept {
    for (Slot* slot : {body.slot, &resource}) {
        // The transfer follows the body's earlier uses, but not those of other versions.
        const bool follows = slot == body.slot;
        slot->ready = point;
        slot->last_use = follows ? point : mm_.timelines.join(slot->last_use, point);
        if (access != VIDMM_WRITE) continue;
        slot->last_write = follows ? point : mm_.timelines.join(slot->last_write, point);
    }
    mm_.sets.note_transfer(resource);
}

void Transfers::prepare_to_copy(Slot& storage, uint32_t access, const Extent& extent) {
    if (storage.kind == VIDMM_KIND_MEMORY) mm_.heaps.make_spanning_buffer(*storage.block);
    if (!storage.can_be_exposed()) return mm_.residency.initialize(storage);
    if (mm_.timelines.is_submitted(storage.ready)) storage.flags.awaits_copy = false;
    if (storage.flags.initialized && !storage.flags.awaits_copy) return;
    const uint32_t filled =
        access == VIDMM_WRITE ? storage.recipe->subresource_filled_by(extent) : kNone;
    if (filled == kNone) return mm_.residency.initialize_early(storage);

    // Such a copy needs no earlier layout, and leaves what the caller may have filled alone.
    const uint32_t count = storage.recipe->subresource_count;
    bool is_complete = count == 1;
    if (!is_complete) {
        Vector<bool>& uploaded = mm_.slots.extra(storage).uploaded;
        uploaded.resize(count);
        uploaded[filled] = true;
        is_complete = std::find(uploaded.begin(), uploaded.end(), false) == uploaded.end();
    }
    if (is_complete) {
        storage.flags.initialized = true;
        storage.flags.exposed = storage.flags.awaits_copy = false;
    } else if (!storage.flags.exposed) {
        mm_.residency.initialize_early(storage);
    }
}

Fence Transfers::copy(Slot& resource, Body body, uint32_t access, const Extent& extent, Body packed,
                      Fence packed_after) {
    mm_.lanes.reserve(resource.lane, 2);
    prepare_to_copy(*body.slot, access, extent);
    const bool is_write = access == VIDMM_WRITE;
    const Endpoint own =
        body.slot->endpoint(resource.is_image() ? 0 : body.skip + extent.region.offset);
    const Endpoint other = packed.slot->endpoint(packed.skip);
    const Transfer transfer{.kind = is_write ? Transfer::Kind::write : Transfer::Kind::read,
                            .image = resource.is_image() ? resource.recipe : nullptr,
                            .from = is_write ? other : own,
                            .to = is_write ? own : other,
                            .extent = extent};
    const Fence after = mm_.timelines.join(mm_.sets.last_use(*body.slot), packed_after);
    const Fence point = mm_.lanes.push(resource.lane, transfer, after);
    stamp(resource, body, access, point);
    packed.slot->last_use = point;
    if (is_write) {
        tracker(resource, body).await_copy();
        mm_.readbacks.note_write(resource);
    }
    return point;
}

void Transfers::tell_of_write(const Slot& resource, const Extent& extent,
                              uint32_t lock_flags) const noexcept {
    mm_.events.send({.kind = VIDMM_EVENT_WRITTEN,
                     .bytes = extent.size,
                     .lock_flags = lock_flags,
                     .region = &extent.region},
                    &resource);
}

Outcome Transfers::upload(Slot& resource, const vidmm_region& region, const void* data,
                          uint64_t size, bool& has_waited) {
    const Extent extent = measure(resource, region);
    require_size(resource, extent, size);
    const Outcome outcome = write(resource, extent, data, has_waited);
    if (outcome.ok()) tell_of_write(resource, extent, 0);
    return mm_.events.blame(outcome, VIDMM_REASON_BUSY, resource.handle());
}

// A mapped buffer that is replaced whole needs no wait, if it can get other storage.
bool Transfers::rename_for(Slot& resource, const Extent& extent, Body& body) {
    if (!resource.is_mapped() || extent.size != resource.size) return false;
    if (!resource.is(state::kDynamic)) {
        return resource.is_movable() && mm_.residency.renew_storage(resource);
    }
    Body fresh;
    if (!mm_.renaming.acquire(resource, true, fresh).ok()) return false;
    mm_.renaming.make_current(resource, fresh);
    mm_.renaming.unref(*fresh.slot);
    body = fresh;
    return true;
}

Outcome Transfers::write(Slot& resource, const Extent& extent, const void* data, bool& has_waited) {
    if (resource.locks != 0) fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
    if (!resource.is_mapped()) require_copy(resource, extent, VIDMM_WRITE);
    Body body;
    if (const Outcome reached = reach(resource, body); !reached.ok()) return reached;
    if (is_named(resource, body, VIDMM_WRITE)) return Outcome::submit_first();

    const Fence busy = conflicts(resource, body, VIDMM_WRITE);
    if (!mm_.timelines.passed(busy) && !rename_for(resource, extent, body)) {
        // A queued copy would undo what the caller writes through a pointer that it has kept. But
        // one that is busy again after a wait belongs to another thread, and may never be idle.
        const bool may_queue = !resource.is_mapped() || (std::exchange(has_waited, true) &&
                                                         can_copy(resource, extent, VIDMM_WRITE));
        return may_queue ? write_through_staging(resource, extent, data) : Outcome::wait_for(busy);
    }
    if (resource.is_image() || body.slot->block->mapped == nullptr) {
        return write_through_staging(resource, extent, data);
    }
    if (const Outcome copied = await_copy(resource, body); !copied.ok()) return copied;
    const Body target = body.at(extent.region.offset);
    // A flush writes whole atoms, which must not hold stale bytes.
    if (extent.size != resource.size) invalidate(target, extent.size);
    std::memcpy(pointer(target), data, extent.size);
    flush(target, extent.size);
    mm_.residency.initialize(*body.slot);
    mm_.readbacks.note_write(resource);
    return {};
}

Outcome Transfers::write_through_staging(Slot& resource, const Extent& extent, const void* data) {
    if (const Outcome room = mm_.staging.make_room(resource, extent.size); !room.ok()) return room;
    Body staging;
    const Outcome taken = mm_.staging.take(resource, extent, VIDMM_INTENT_UPLOAD, staging);
    if (!taken.ok()) return taken;
    const Staging::Scoped scoped(mm_.staging, *staging.slot);
    const vidmm_resource handle = resource.handle();
    if (mm_.staging.copy(pointer(staging), data, extent.size)) {
        // Another thread may have destroyed it, locked it or handed it over.
        mm_.require_device();
        if (mm_.slots.resolve(handle).locks != 0)
            fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
        require_copy(resource, extent, VIDMM_WRITE);
    }
    flush(staging, extent.size);
    // Making room for the staging, or another thread, may have moved the resource.
    Body body;
    if (const Outcome reached = reach(resource, body); !reached.ok()) return reached;
    if (const Outcome admitted = admit(resource, body, VIDMM_WRITE); !admitted.ok())
        return admitted;
    copy(resource, body, VIDMM_WRITE, extent, staging);
    return {};
}

Outcome Transfers::read_back(Slot& source, const vidmm_region& region, Slot& buffer,
                             uint64_t offset) {
    if (source.kind == VIDMM_KIND_MEMORY)
        fail_on(source, VIDMM_ERROR_WRONG_KIND, "has no buffer to copy from");
    const Extent extent = measure(source, region);
    require_copy(source, extent, VIDMM_READ);
    if (buffer.kind != VIDMM_KIND_BUFFER || &buffer == &source) {
        fail_on(buffer, VIDMM_ERROR_WRONG_KIND, "is not another buffer");
    }
    static_cast<void>(measure(buffer, {.offset = offset, .size = extent.size}));
    if (source.flags.in_transit || buffer.flags.in_transit) return Outcome::submit_first();
    if (buffer.lane != source.lane) {
        fail_on(buffer, VIDMM_ERROR_BAD_QUEUE, "belongs to another queue family than the source");
    }
    require_copy(buffer, {}, VIDMM_WRITE);
    mm_.locks.require_usable(buffer);

    Body from;
    Body to;
    // Giving one its storage can take the other's away only while that has no contents.
    for (const auto& [resource, body] : {std::pair(&source, &from), std::pair(&buffer, &to)}) {
        if (const Outcome reached = reach(*resource, *body); !reached.ok()) return reached;
        mm_.residency.initialize(*body->slot);
    }
    from = mm_.renaming.body_of(source);
    if (const Outcome admitted = admit(source, from, VIDMM_READ); !admitted.ok()) return admitted;
    if (const Outcome admitted = admit(buffer, to, VIDMM_WRITE); !admitted.ok()) return admitted;
    const Body packed{to.slot, to.skip + offset};
    if (packed.slot->endpoint(packed.skip).offset % extent.alignment != 0) {
        fail(VIDMM_ERROR_BAD_REGION, "%s: the offset in its VkBuffer must be a multiple of %llu",
             describe(buffer).data(), ull(extent.alignment));
    }
    const Fence point = copy(source, from, VIDMM_READ, extent, packed, mm_.sets.last_use(*to.slot));
    stamp(buffer, to, VIDMM_WRITE, point);
    tracker(buffer, to).await_copy();
    // What is written through a later pointer must not reach the copy either.
    if (source.is_mapped()) stamp(source, from, VIDMM_WRITE, point);
    tracker(source, from).await_copy();
    mm_.readbacks.note_write(buffer);
    return {};
}

}  // namespace vidmm::core
