#include "core/manager.hpp"

namespace vidmm::core {
namespace {

constexpr uint64_t kUsualChunk = 1 * kMiB;
constexpr uint64_t kChunkAlignment = 256;

}  // namespace

Renaming::Renaming(Manager& mm)
    : mm_(mm),
      chunk_size_(std::min(kUsualChunk, mm.config.rename_limit / 16) & ~(kChunkAlignment - 1)),
      buffers_(mm.memory) {}

bool Renaming::can_bump(const Slot& resource) const {
    const bool counts_versions = resource.extra != nullptr && resource.extra->max_versions != 0;
    return !resource.is_image() && resource.intent != VIDMM_INTENT_READBACK && !counts_versions &&
           resource.size <= chunk_size_ / 4 && resource.alignment() <= kChunkAlignment;
}

Body Renaming::body_of(Slot& resource) const {
    if (!resource.is(state::kDynamic)) return {&resource};
    const uint64_t version = resource.link.load(std::memory_order_acquire);
    if (version == Version::kAbsent) return {&resource};
    return {&mm_.slots[Version::carrier(version)], Version::offset(version)};
}

Slot* Renaming::resource_of(const Slot& slot) const {
    if (slot.flags.role == Role::resource) return &mm_.slots[slot.index];
    return slot.flags.role == Role::carrier ? mm_.slots.find_live(slot.tag) : nullptr;
}

Outcome Renaming::begin(Slot& resource) {
    resource.count = kNone;
    if (!resource.is_image()) {
        reserve_more(buffers_);
        // Versions that share a chunk must not share a flush atom.
        const Topology& topology = mm_.heaps.topology();
        const uint64_t least = topology.noncoherent_types != 0 ? topology.flush_atom : kRangeUnit;
        resource.alignment_log2 =
            static_cast<uint8_t>(std::countr_zero(std::max(least, resource.alignment())));
    }
    if (const Outcome made = ensure_version(resource); !made.ok()) return made;
    if (!resource.is_image()) {
        resource.offset = buffers_.size();
        buffers_.push_back(resource.index);
    }
    return {};
}

void Renaming::end(Slot& resource) noexcept {
    drop_version(resource);
    if (resource.is_image()) return;
    buffers_[resource.offset] = buffers_.back();
    mm_.slots[buffers_.back()].offset = resource.offset;
    buffers_.pop_back();
}

Outcome Renaming::ensure_version(Slot& resource) {
    if (resource.count != kNone) return {};
    Slot* carrier = nullptr;
    if (const Outcome made = make_carrier(resource, carrier); !made.ok()) return made;
    make_current(resource, {carrier});
    unref(*carrier);
    return {};
}

void Renaming::drop_version(Slot& resource) noexcept {
    if (resource.count == kNone) return;
    resource.link.store(Version::kAbsent);
    current_bytes_ -= resource.size;
    unref(mm_.slots[std::exchange(resource.count, kNone)]);
}

void Renaming::make_current(Slot& resource, Body body) noexcept {
    if (resource.count == kNone) current_bytes_ += resource.size;
    ref(*body.slot);
    resource.flags.awaits_copy = false;
    resource.link.store(Version::at(body.slot->index, body.skip));
    const uint32_t old = std::exchange(resource.count, body.slot->index);
    if (old != kNone) unref(mm_.slots[old]);
    note_peak();
}

void Renaming::settle(Slot& resource) noexcept {
    const uint32_t carrier = Version::carrier(resource.link.load(std::memory_order_acquire));
    if (carrier == resource.count || carrier == kNone) return;
    if (resource.count == kNone) current_bytes_ += resource.size;
    ref(mm_.slots[carrier]);
    const uint32_t old = std::exchange(resource.count, carrier);
    if (old != kNone) unref(mm_.slots[old]);
}

void Renaming::unref(Slot& carrier) noexcept {
    if (--carrier.count != 0) return;
    if (carrier.is_movable()) mm_.usage.end(carrier);
    mm_.lifetime.retire(carrier);
}

Request Renaming::mapped_request(Slot& draft, bool tightly) {
    draft.residence = VIDMM_PINNED;
    draft.flags.needs_video = false;
    draft.flags.initialized = true;
    Request request = mm_.residency.make_object(draft);
    request.is_tight = tightly;
    request.company = tightly ? current_bytes_ + buffers_.size() * kChunkAlignment : 0;
    return request;
}

// Versions cannot be paged on the GPU's timeline, so they get only a share of the budget.
bool Renaming::is_within_share(const Slot& draft) const {
    return mm_.heaps.transient_video_used() + draft.size <= mm_.heaps.video_budget() / 4;
}

void Renaming::adopt(Slot& resource, Slot& carrier) noexcept {
    carrier.tag = resource.handle();
    if (resource.extra != nullptr && resource.extra->max_versions != 0) ++resource.extra->versions;
}

Outcome Renaming::place_mapped(Slot& draft) {
    const Request request = mapped_request(draft, false);
    if (!is_within_share(draft) && mm_.residency.place(draft, request, Claim::system).ok())
        return {};
    return mm_.residency.place(draft, request, Claim::anywhere);
}

Slot& Renaming::enlist(Draft& draft) noexcept {
    Slot& carrier = draft.keep();
    carrier.count = 1;
    carrier.set_state(state::kAlive | state::kInternal | (carrier.is_image() ? 0 : state::kOpen));
    carrier_bytes_ += carrier.size;
    return carrier;
}

Outcome Renaming::make_carrier(Slot& resource, Slot*& carrier) {
    carrier = resource.is_image() ? take_spare(resource) : nullptr;
    if (carrier == nullptr) {
        Draft draft(mm_, Role::carrier, resource);
        if (!resource.is_image()) {
            const Outcome placed = place_mapped(*draft);
            if (placed.is_no_room()) mm_.residency.fail_for_room(resource, resource.size);
            if (!placed.ok()) return placed;
        } else if (const Request request = mm_.residency.make_object(*draft); draft->is_movable()) {
            mm_.residency.admit(*draft, request.needs);
            if (draft->block == nullptr) mm_.lifetime.destroy_objects(*draft);
        } else {
            const Outcome placed =
                mm_.residency.place(*draft, request, Residency::pinned_claim(*draft));
            if (placed.is_no_room()) mm_.residency.fail_for_room(resource, resource.size);
            if (!placed.ok()) return placed;
        }
        carrier = &enlist(draft);
    }
    adopt(resource, *carrier);
    mm_.residency.label(*carrier, resource);
    if (resource.is(state::kAlive)) mm_.residency.tell_of_spill(resource, *carrier);
    return {};
}

bool Renaming::has_room(const Slot& resource) const {
    const Extra* extra = resource.extra;
    if (extra != nullptr && extra->max_versions != 0 && extra->versions >= extra->max_versions) {
        return false;
    }
    return extra_bytes() + resource.size <= mm_.config.rename_limit;
}

void Renaming::require_discardable(const Slot& resource) const {
    if (resource.locks == 0) return;
    if (resource.extra->max_versions == 1 || resource.size > mm_.config.rename_limit) {
        fail_on(resource, VIDMM_ERROR_LOCKED,
                "is locked, and max_versions or the rename limit allows it no second version");
    }
}

Outcome Renaming::wait_for_room(Slot& resource, bool may_reuse) const {
    // Old versions retire in the order of their submissions, so the next to end may bring room.
    const Clock& completed = mm_.timelines.completed();
    for (uint32_t queue = 0; queue < mm_.config.queue_count; ++queue) {
        if (completed[queue] == mm_.timelines.submitted()[queue]) continue;
        const Fence own = mm_.transfers.conflicts(resource, body_of(resource), VIDMM_WRITE);
        Clock points{};
        mm_.timelines.raise(points, own);
        mm_.timelines.add_carriers(points);
        const bool is_elsewhere =
            may_reuse && !mm_.timelines.passed(own) && points[queue] <= completed[queue];
        if (!is_elsewhere) return Outcome::wait_for({queue, completed[queue] + 1});
    }
    return Outcome::submit_first();
}

bool Renaming::can_overwrite(Slot& resource) const {
    if (!mm_.transfers.is_busy(resource)) return true;
    // An image is written through its lane, in order with the lane's earlier copies.
    const Body body = body_of(resource);
    return resource.is_image() && body.slot->last_use.timeline() == lane_timeline(resource.lane) &&
           !mm_.transfers.is_named(resource, body, VIDMM_WRITE);
}

Outcome Renaming::acquire(Slot& resource, bool may_reuse, Body& body) {
    settle(resource);
    may_reuse = may_reuse && resource.count != kNone && resource.locks == 0;
    const auto reuse = [&] {
        if (!may_reuse || !can_overwrite(resource)) return false;
        body = body_of(resource);
        resource.flags.awaits_copy = body.slot->flags.awaits_copy = false;
        ref(*body.slot);
        return true;
    };
    if (reuse()) return {};
    const bool wants_spare = resource.is_image() && first_spare_ == kNone;
    if (wants_spare || (resource.count != kNone && !has_room(resource))) {
        mm_.lifetime.collect();
        if (reuse()) return {};
    }
    if (resource.count != kNone && !has_room(resource) && !has_spare(resource)) {
        release_spares(false);
        evacuate_chunks();
        if (!has_room(resource)) {
            return mm_.events.blame(wait_for_room(resource, may_reuse), VIDMM_REASON_RENAME_LIMIT,
                                    resource.handle());
        }
    }
    body = {};
    const Outcome made = make_carrier(resource, body.slot);
    if (made.ok() && resource.count != kNone) note_peak();
    return made;
}

void Renaming::release_cursor(Cursor& cursor) noexcept {
    if (cursor.chunk == nullptr) return;
    cursor.chunk->tag = cursor.last_frame;
    unref(*cursor.chunk);
    cursor = {};
}

bool Renaming::refill(Batch& batch, Cursor& cursor, const Slot& resource) {
    // The last of the limit is left for moving stragglers out of old chunks.
    const uint64_t limit = mm_.config.rename_limit - mm_.config.rename_limit / 8;
    if (extra_bytes() + chunk_size_ > limit) mm_.lifetime.collect();
    if (extra_bytes() + chunk_size_ > limit) return false;
    reserve_more(batch.written);
    Draft draft(mm_, Role::chunk);
    draft->kind = VIDMM_KIND_BUFFER;
    draft->size = chunk_size_;
    draft->intent = resource.intent;
    draft->alignment_log2 = static_cast<uint8_t>(std::countr_zero(kChunkAlignment));
    draft->flags.addressable = true;
    draft->tag = kBeingFilled;
    if (!place_mapped(*draft).ok()) return false;
    mm_.batches.make_room_to_name(batch);

    if (cursor.chunk != nullptr) {
        cursor.chunk->tag = mm_.heaps.frame();
        batch.written.push_back(
            {cursor.chunk->index, cursor.flushed, cursor.next - cursor.flushed});
    }
    Slot& chunk = enlist(draft);
    cursor = {.chunk = &chunk,
              .whole = chunk.buffer_range(0, chunk_size_),
              .version = Version::at(chunk.index, 0),
              .last_frame = mm_.heaps.frame()};
    batch.try_name(cursor.chunk->index, VIDMM_READ);
    note_peak();
    return true;
}

Outcome Renaming::discard(Batch& batch, Slot& resource, vidmm_buffer_range& range) {
    const Outcome outcome = discard_silently(batch, resource, range);
    if (outcome.ok())
        mm_.events.send({.kind = VIDMM_EVENT_RENAMED, .batch = batch.id()}, &resource);
    return outcome;
}

Outcome Renaming::discard_silently(Batch& batch, Slot& resource, vidmm_buffer_range& range) {
    if (resource.kind != VIDMM_KIND_BUFFER) {
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "is no buffer; an image is discarded by a lock");
    }
    if (!resource.is(state::kDynamic)) fail_on(resource, VIDMM_ERROR_NOT_DYNAMIC, "is not dynamic");
    Offers::require_not_offered(resource);
    require_discardable(resource);

    // Nothing fails once a new chunk is named: taking that name back would leave it unguarded.
    constexpr uint8_t kMark = VIDMM_READ | kMarkRenamed;
    mm_.batches.make_room_to_name(batch);
    if (resource.is(state::kBumps) && resource.count != kNone) {
        Cursor& cursor = batch.cursor_for(resource);
        const bool fits =
            align_up(cursor.next, resource.alignment()) + resource.size <= cursor.whole.size;
        if (fits || refill(batch, cursor, resource)) {
            resource.flags.awaits_copy = false;
            resource.open();
            if (batch.try_discard(resource.handle(), range)) return {};
        }
    }

    reserve_more(batch.written);
    Body body;
    if (const Outcome acquired = acquire(resource, true, body); !acquired.ok()) return acquired;
    batch.written.push_back({body.slot->index, body.skip, resource.size});
    mm_.batches.name(batch, resource, kMark);
    mm_.batches.name(batch, *body.slot, kMark);
    make_current(resource, body);
    resource.open();
    range = body.slot->buffer_range(body.skip, resource.size);
    return {};
}

void Renaming::flush_writes(Batch& batch) {
    for (const Written& written : batch.written) {
        mm_.transfers.flush({&mm_.slots[written.carrier], written.offset}, written.size);
    }
    for (const Cursor& cursor : batch.cursors) {
        if (cursor.chunk == nullptr) continue;
        mm_.transfers.flush({cursor.chunk, cursor.flushed}, cursor.next - cursor.flushed);
    }
}

void Renaming::finish_writes(Batch& batch) noexcept {
    for (const Written& written : batch.written) unref(mm_.slots[written.carrier]);
    batch.written.clear();
    for (Cursor& cursor : batch.cursors) {
        if (cursor.chunk == nullptr) continue;
        if (std::exchange(cursor.flushed, cursor.next) != cursor.next) {
            cursor.last_frame = mm_.heaps.frame();
        }
        // The next flush must start in an atom of its own.
        cursor.next = cursor.flushed = align_up(cursor.next, mm_.heaps.topology().flush_atom);
        if (!cursor.chunk->block->is_open()) release_cursor(cursor);
    }
}

}  // namespace vidmm::core
