#include <cstring>

#include "core/manager.hpp"

namespace vidmm::core {
namespace {

// A chunk's marks and fences stand for all its versions; the resource's own are closer.
const Slot& tracker(const Slot& resource, Body body) {
    return body.slot->role == Role::chunk ? resource : *body.slot;
}

}  // namespace

Transfers::Transfers(Manager& mm) : mm_(mm), uploads_(mm.memory), hand_overs_(mm.memory) {}

bool Transfers::is_image_of_several_queues(const Slot& slot) const {
    if (!slot.is_image()) return false;
    return (slot.recipe->is_exclusive ? mm_.lanes.queue_count(slot.lane) : mm_.config.queue_count) >
           1;
}

bool Transfers::is_named(const Slot& resource, Body body, uint32_t access) const {
    const Slot& slot = tracker(resource, body);
    // Reading an image changes its layout, which a reader on another queue would trip over.
    const bool any = access == VIDMM_WRITE || is_image_of_several_queues(slot);
    const uint8_t marks = any ? VIDMM_READ : VIDMM_WRITE | kMarkRenamed;
    return mm_.batches.naming(slot.index, marks) != 0 || mm_.sets.is_named(slot, marks) ||
           (slot.flags.held && (any || slot.flags.gpu_writable));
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
    if (resource.is_image() ? !resource.recipe->is_copyable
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

Outcome Transfers::wait_for_staging(const Slot& resource) const {
    return mm_.events.blame(Outcome::wait_for(uploads_.front()), VIDMM_REASON_STAGING_LIMIT,
                            resource.handle());
}

Outcome Transfers::stage(const Slot& resource, const Extent& extent, vidmm_intent intent,
                         Body& staging) {
    Draft draft(mm_, Role::staging);
    draft->kind = VIDMM_KIND_BUFFER;
    draft->size = extent.size + (kRangeUnit % extent.alignment != 0 ? extent.alignment : 0);
    draft->intent = static_cast<uint8_t>(intent);
    draft->lane = resource.lane;
    const Outcome placed =
        mm_.residency.place(*draft, mm_.residency.make_object(*draft), Claim::anywhere);
    if (placed.is_no_room()) {
        // Earlier staging gives its room back as it ends.
        std::erase_if(uploads_, [this](Fence fence) { return mm_.timelines.passed(fence); });
        if (!uploads_.empty()) return wait_for_staging(resource);
        mm_.heaps.reread_budget();  // Or a retry would not even ask the driver again.
        fail(mm_.heaps.has_system_memory() ? VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY
                                           : VIDMM_ERROR_OUT_OF_VIDEO_MEMORY,
             "%s needs %llu bytes of staging, and there is no room for them",
             describe(resource).data(), ull(extent.size));
    }
    if (!placed.ok()) return placed;
    staging = {&draft.keep()};
    staging.skip = round_up(staging.slot->offset, extent.alignment) - staging.slot->offset;
    staging.slot->set_state(state::kAlive | state::kInternal, std::memory_order_relaxed);
    staging_bytes_ += staging.slot->size;
    return {};
}

Outcome Transfers::admit(const Slot& resource, Body body, uint32_t access) const {
    const bool can = !is_named(resource, body, access) &&
                     mm_.lanes.can_follow(resource.lane, mm_.sets.last_use(*body.slot));
    return can ? Outcome{} : Outcome::submit_first();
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

Fence Transfers::copy(Slot& resource, Body body, uint32_t access, const Extent& extent, Body packed,
                      Fence packed_after) {
    mm_.residency.initialize(*body.slot);
    mm_.lanes.reserve(resource.lane, 1);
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
    if (is_write) mm_.locks.drop_prefetches(resource);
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
                          uint64_t size) {
    const Extent extent = measure(resource, region);
    require_size(resource, extent, size);
    const Outcome outcome = upload(resource, extent, data);
    if (outcome.ok()) tell_of_write(resource, extent, 0);
    return mm_.events.blame(outcome, VIDMM_REASON_BUSY, resource.handle());
}

// A long copy is made without the lock, so that a loading thread does not hold up the frame.
void Transfers::fill_staging(const Slot& resource, Body staging, const void* data, uint64_t size) {
    constexpr uint64_t kLongCopy = 64 * kKiB;
    std::byte* const target = pointer(staging);
    // A stream of new fills would keep a waiter waiting.
    if (size < kLongCopy || fill_waiters_ != 0) {
        std::memcpy(target, data, size);
    } else {
        const vidmm_resource handle = resource.handle();
        ++fills_;
        mm_.mutex.unlock();
        std::memcpy(target, data, size);
        mm_.mutex.lock();
        --fills_;
        mm_.require_device();
        if (mm_.slots.resolve(handle).locks != 0)
            fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
    }
    flush(staging, size);
}

bool Transfers::wait_for_fills() {
    if (fills_ == 0) return false;
    ++fill_waiters_;
    while (fills_ != 0) {
        mm_.mutex.unlock();
        std::this_thread::sleep_for(std::chrono::microseconds(50));
        mm_.mutex.lock();
    }
    --fill_waiters_;
    return true;
}

Outcome Transfers::upload(Slot& resource, const Extent& extent, const void* data) {
    const uint64_t size = extent.size;
    if (resource.locks != 0) fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
    Body body;
    if (const Outcome reached = reach(resource, body); !reached.ok()) return reached;
    if (is_named(resource, body, VIDMM_WRITE)) return Outcome::submit_first();

    const Fence busy = conflicts(resource, body, VIDMM_WRITE);
    if (resource.kind == VIDMM_KIND_MEMORY && !mm_.timelines.passed(busy))
        return Outcome::wait_for(busy);
    if (!resource.is_image() && body.slot->block->mapped != nullptr && mm_.timelines.passed(busy)) {
        const Body target{body.slot, body.skip + extent.region.offset};
        // A flush writes whole atoms, which must not hold stale bytes.
        if (size != resource.size) invalidate(target, size);
        std::memcpy(pointer(target), data, size);
        flush(target, size);
        mm_.residency.initialize(*body.slot);
        mm_.locks.drop_prefetches(resource);
        return {};
    }

    if (staging_bytes_ + size > mm_.config.staging_limit) mm_.lifetime.collect();
    std::erase_if(uploads_, [this](Fence fence) { return mm_.timelines.passed(fence); });
    if (staging_bytes_ + size > mm_.config.staging_limit) {
        if (!uploads_.empty()) return wait_for_staging(resource);
        if (wait_for_fills()) return Outcome::wait_for({});
    }
    Body staging;
    if (const Outcome staged = stage(resource, extent, VIDMM_INTENT_UPLOAD, staging);
        !staged.ok()) {
        return staged;
    }
    const Retiring retiring(mm_.lifetime, *staging.slot);
    fill_staging(resource, staging, data, size);
    // Making room for the staging, or another thread, may have moved the resource.
    if (const Outcome reached = reach(resource, body); !reached.ok()) return reached;
    if (const Outcome admitted = admit(resource, body, VIDMM_WRITE); !admitted.ok())
        return admitted;
    reserve_more(uploads_);
    const Fence point = copy(resource, body, VIDMM_WRITE, extent, staging);
    if (uploads_.empty() || uploads_.back() != point) uploads_.push_back(point);
    return {};
}

Outcome Transfers::read_back(Slot& source, const vidmm_region& region, Slot& buffer,
                             uint64_t offset) {
    if (source.kind == VIDMM_KIND_MEMORY)
        fail_on(source, VIDMM_ERROR_WRONG_KIND, "has no buffer to copy from");
    const Extent extent = measure(source, region);
    if (buffer.kind != VIDMM_KIND_BUFFER || &buffer == &source) {
        fail_on(buffer, VIDMM_ERROR_WRONG_KIND, "is not another buffer");
    }
    static_cast<void>(measure(buffer, {.offset = offset, .size = extent.size}));
    if (source.flags.in_transit || buffer.flags.in_transit) return Outcome::submit_first();
    if (buffer.lane != source.lane) {
        fail_on(buffer, VIDMM_ERROR_BAD_QUEUE, "belongs to another queue family than the source");
    }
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
    mm_.locks.drop_prefetches(buffer);
    return {};
}

}  // namespace vidmm::core
