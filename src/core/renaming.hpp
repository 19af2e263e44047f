// Versions of dynamic resources.
//
// A dynamic resource has no storage of its own. Its current version is a carrier, or a stretch of
// a chunk that many share. Both are slots: batches name them, and they retire as any storage does
// once nothing refers to them.
#pragma once

#include "core/residency.hpp"

namespace vidmm::core {

class Renaming {
public:
    explicit Renaming(Manager& mm);

    // A new dynamic resource, which gets its first version.
    Outcome begin(Slot& resource);
    void end(Slot& resource) noexcept;
    [[nodiscard]] bool can_bump(const Slot& resource) const;

    // Any resource's body: its own slot if it is not dynamic, or has lost its version.
    [[nodiscard]] Body body_of(Slot& resource) const;
    // The reverse; null for storage that belongs to no one live resource.
    [[nodiscard]] Slot* resource_of(const Slot& slot) const;
    Outcome ensure_version(Slot& resource);
    void drop_version(Slot& resource) noexcept;

    // Fails where no submit or wait could bring room for a new version.
    void require_discardable(const Slot& resource) const;
    // What Batch::try_discard could not do.
    Outcome discard(Batch& batch, Slot& resource, vidmm_buffer_range& range);
    // Storage for a version, with a reference for the caller. With `may_reuse`, that can be the
    // current version if nothing is using it.
    Outcome acquire(Slot& resource, bool may_reuse, Body& body);
    void make_current(Slot& resource, Body body) noexcept;
    void ref(Slot& carrier) noexcept { ++carrier.count; }
    void unref(Slot& carrier) noexcept;

    // Moves the resource's reference to the chunk where a lock-free discard left it.
    void settle(Slot& resource) noexcept;
    void flush_writes(Batch& batch);
    void finish_writes(Batch& batch) noexcept;

    // Moving versions out of a carrier or chunk of buffers.
    [[nodiscard]] Obstacle obstacle(const Slot& carrier) const;
    bool evacuate(Slot& carrier, bool tightly);
    void evacuate_chunks();

    bool keep_as_spare(Slot& carrier) noexcept;
    void on_released(Slot& carrier) noexcept;
    void release_spares(bool video_only) noexcept;
    // Once a frame: gives up what has not been needed for a while.
    void age();

    [[nodiscard]] uint64_t extra_bytes() const { return minus(carrier_bytes_, current_bytes_); }
    [[nodiscard]] uint64_t peak_extra_bytes() const { return peak_extra_bytes_; }

private:
    // A chunk's tag is this, and later the frame in which it was last cut from.
    static constexpr uint64_t kBeingFilled = UINT64_MAX;

    Outcome discard_silently(Batch& batch, Slot& resource, vidmm_buffer_range& range);
    Outcome make_carrier(Slot& resource, Slot*& carrier);
    static void adopt(Slot& resource, Slot& carrier) noexcept;
    void forget_owner(Slot& carrier) noexcept;
    [[nodiscard]] bool has_spare(const Slot& resource) const;
    Slot* take_spare(const Slot& resource);
    void release_spare_images() noexcept;
    Request mapped_request(Slot& draft, bool tightly);
    [[nodiscard]] bool is_within_share(const Slot& draft) const;
    Outcome place_mapped(Slot& draft);
    [[nodiscard]] Slot* sealed_chunk_of(const Slot& resource, uint64_t idle_frames) const;
    void age_version(Slot& resource);
    [[nodiscard]] bool can_overwrite(Slot& resource) const;
    void copy_version(Slot& resource, Slot& carrier);
    Slot& enlist(Draft& draft) noexcept;
    bool refill(Batch& batch, Cursor& cursor, const Slot& resource);
    void release_cursor(Cursor& cursor) noexcept;
    [[nodiscard]] bool has_room(const Slot& resource) const;
    [[nodiscard]] Outcome wait_for_room(Slot& resource, bool may_reuse) const;
    [[nodiscard]] Obstacle obstacle_to_copy(Slot& resource) const;
    bool evacuate_version(Slot& resource, bool tightly);
    void note_peak() noexcept { peak_extra_bytes_ = std::max(peak_extra_bytes_, extra_bytes()); }

    Manager& mm_;
    uint64_t chunk_size_;
    Vector<uint32_t> buffers_;      // Each dynamic buffer, which keeps its position in `offset`.
    uint32_t first_spare_ = kNone;  // Retired images, kept for the next discard of their like.
    uint64_t spare_frame_ = 0;      // In which one was last wanted.
    uint64_t carrier_bytes_ = 0;
    uint64_t current_bytes_ = 0;  // The sizes of the resources that have a version.
    uint64_t peak_extra_bytes_ = 0;
};

}  // namespace vidmm::core
