#include "core/calls/rings.hpp"

namespace vidmm::core {
namespace {

constexpr uint64_t kUsualRingSize = 1 * kMiB;
constexpr uint64_t kRingAlignment = 256;
constexpr uint64_t kIdleFrames = 16;
// Each ring block is looked at once in so many frames.
constexpr uint64_t kSweepFrames = 8;

}  // namespace

Rings::Rings(HostMemory* memory, const RingsParts& parts)
    : RingsParts(parts),
      ring_size_(std::min(kUsualRingSize, config_.rename_limit / 16) & ~(kRingAlignment - 1)),
      rings_(memory) {
    placer_.set_spare_source(*this);
}

bool Rings::can_suballocate(const Description& buffer) const {
    return buffer.is_dynamic_buffer() && buffer.intent != VIDMM_INTENT_READBACK &&
           buffer.size <= ring_size_ / 4 && buffer.requirements.alignment <= kRingAlignment;
}

void Rings::seal(LinearAllocator& allocator) noexcept {
    if (allocator.ring == nullptr) return;
    // A record of an earlier life of the same allocation comes before this one.
    Ring& ring = *std::ranges::find(rings_.rbegin(), rings_.rend(), allocator.ring->index,
                                    &Ring::allocation);
    ring.is_being_filled = false;
    ring.last_frame = allocator.last_frame;
    allocations_.release(*std::exchange(allocator, {}).ring);
}

bool Rings::refill(Batch& batch, LinearAllocator& allocator, const Description& buffer,
                   const CallContext& context) {
    // The last of the limit is left for relocating long-lived versions.
    const uint64_t limit = config_.rename_limit - config_.rename_limit / 8;
    if (extra_bytes() + ring_size_ > limit) allocations_.collect();
    if (extra_bytes() + ring_size_ > limit) return false;
    reserve_more(batch.written);
    if (rings_.size() == rings_.capacity())
        std::erase_if(rings_, [this](const Ring& ring) { return !is_live(ring); });
    reserve_more(rings_, rings_.size() + 1);
    Placement placement(device_, Purpose::ring, ring_size_,
                        static_cast<vidmm_intent>(buffer.intent), buffer.transfer_queue);
    placement.description.requirements.alignment = kRingAlignment;
    placement.description.is_addressable = true;
    // The discard can do with less than a whole ring block, so nothing is moved for one.
    uint32_t range = pager_.take_or_evict_cold(placement, nullptr, context);
    if (const uint32_t system = placer_.system_types_for(placement.description);
        range == kNone && system != 0) {
        range = placer_.take_cheaply(placement, system, context);
    }
    if (range == kNone) return false;
    const HeldAllocation ring = placer_.bind(placement, range);

    if (allocator.ring != nullptr) {
        allocations_.retain(*allocator.ring);
        batch.written.push_back(
            {{allocator.ring, allocator.flushed}, allocator.next - allocator.flushed});
        allocator.last_frame = timelines_.frame();
        seal(allocator);
    }
    allocations_.retain(*ring);
    allocations_.add_open_batches(*ring, batch.bit());
    rings_.push_back({ring->index, ring->serial()});
    allocator = {.ring = ring.get(),
                 .whole = Handles::of(placement.description, {ring.get()}),
                 .last_frame = timelines_.frame()};
    return true;
}

Location Rings::suballocate(Batch& batch, const Description& buffer, const CallContext& context) {
    LinearAllocator& allocator = batch.allocator_for(buffer);
    if (!allocator.has_room_for(buffer) && !refill(batch, allocator, buffer, context)) return {};
    return {allocator.ring, allocator.suballocate(buffer)};
}

void Rings::batch_began(Batch& batch) noexcept {
    for (LinearAllocator& allocator : batch.allocators) {
        if (allocator.ring != nullptr && allocator.ring->block->evacuation != Evacuation::none)
            seal(allocator);
        if (allocator.ring != nullptr) allocations_.add_open_batches(*allocator.ring, batch.bit());
    }
}

void Rings::flush_writes(const Batch& batch) const {
    for (const Batch::Written& written : batch.written) written.start.flush(device_, written.size);
    for (const LinearAllocator& allocator : batch.allocators) {
        if (allocator.ring != nullptr)
            Location{allocator.ring, allocator.flushed}.flush(device_,
                                                              allocator.next - allocator.flushed);
    }
}

void Rings::batch_ended(Batch& batch, uint64_t readers, Fence last_read) noexcept {
    const auto note_readers = [&](Allocation& allocation) {
        if (allocation.purpose() != Purpose::ring) return;
        allocations_.add_open_batches(allocation, readers);
        allocation.last_use = timelines_.join(allocation.last_use, last_read);
    };
    for (const Batch::Written& written : batch.written) {
        note_readers(*written.start.allocation);
        allocations_.release(*written.start.allocation);
    }
    batch.written.clear();
    for (LinearAllocator& allocator : batch.allocators) {
        if (allocator.ring == nullptr) continue;
        if (allocator.flushed != allocator.next) {
            note_readers(*allocator.ring);
            allocator.last_frame = timelines_.frame();
        }
        // The next flush must start in an atom of its own.
        allocator.next = allocator.flushed =
            align_up(allocator.next, device_.topology().flush_atom);
        if (allocator.ring->block->evacuation != Evacuation::none) seal(allocator);
    }
}

void Rings::release_spares(bool video_only) noexcept {
    for (Batch* batch : references_.idle_batches()) {
        for (LinearAllocator& allocator : batch->allocators) {
            if (allocator.ring != nullptr && (!video_only || allocator.ring->block->is_video))
                seal(allocator);
        }
    }
}

Allocation* Rings::sealed(const Ring& ring, uint64_t idle_frames) const {
    const bool is_sealed = is_live(ring) && !ring.is_being_filled &&
                           ring.last_frame + idle_frames <= timelines_.frame();
    return is_sealed ? &allocations_[ring.allocation] : nullptr;
}

// One that is in use, or finds no room, is left for later.
void Rings::relocate(Resource& buffer, const CallContext& context) {
    if (extra_bytes() + buffer.size() > config_.rename_limit ||
        mover_.busy_reason(buffer, context) != BusyReason::none)
        return;
    const bool was_published = buffer.is(state::kPublished);
    if (references_.try_claim(buffer)) {
        Placement placement(device_, buffer.description);
        const uint32_t range = pager_.take_free(placement, context);
        if (range != kNone) mover_.move(buffer, placement, range, context.unpaced());
    }
    if (was_published) References::publish(buffer);
}

void Rings::age(const CallContext& context) {
    const uint64_t frame = timelines_.frame();
    for (Batch* batch : references_.idle_batches()) {
        for (LinearAllocator& allocator : batch->allocators) {
            if (frame - allocator.last_frame >= kIdleFrames) seal(allocator);
        }
    }
    std::erase_if(rings_, [this](const Ring& ring) { return !is_live(ring); });
    for (const Ring& record : rings_) {
        const Allocation* ring = (record.allocation + frame) % kSweepFrames == 0
                                     ? sealed(record, kSweepFrames)
                                     : nullptr;
        if (ring == nullptr) continue;
        uint64_t live_bytes = 0;
        resources_.for_each_user(*ring,
                                 [&](const Resource& buffer) { live_bytes += buffer.size(); });
        // A ring block that is mostly alive wastes little.
        if (live_bytes > ring_size_ / 2) continue;
        const uint32_t type = ring->block->type;
        resources_.for_each_user(*ring, [&](Resource& buffer) {
            // A copy by the GPU would hold up the next use, so a version that is in use stays while
            // there is plenty of room. A use publishes it again.
            const bool may_wait = extra_bytes() < config_.rename_limit / 2 &&
                                  !mover_.is_read_in_place(buffer.description, type);
            if (may_wait && buffer.is(state::kPublished)) {
                References::unpublish(buffer);
            } else {
                relocate(buffer, context);
            }
        });
    }
}

}  // namespace vidmm::core
