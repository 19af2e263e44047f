// Ring blocks: the allocations that a batch's small discards are suballocated from. Under the
// manager's lock.
//
// One version that outlives its neighbours would hold its ring block for ever, so such long-lived
// versions are relocated between batches.
#pragma once

#include "core/paging/pager.hpp"

namespace vidmm::core {

struct RingsParts {
    const vidmm_manager_desc& config_;
    Device& device_;
    Timelines& timelines_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    const Backings& backings_;
    Placer& placer_;
    Mover& mover_;
    Pager& pager_;
};

class Rings final : RingsParts, public SpareSource {
public:
    Rings(HostMemory* memory, const RingsParts& parts);

    [[nodiscard]] bool can_suballocate(const Description& buffer) const;
    // Bytes held for the versions of all dynamic resources, beyond one each.
    [[nodiscard]] uint64_t extra_bytes() const {
        return minus(allocations_.bytes(Purpose::version) + allocations_.bytes(Purpose::ring),
                     backings_.current_version_bytes());
    }

    // A version of the buffer from the batch's ring block, or from a new one. Null if the rename
    // limit or memory has no room for that.
    Location suballocate(Batch& batch, const Description& buffer, const CallContext& context);
    void batch_began(Batch& batch) noexcept;
    // Lets the GPU see what the CPU has written to the batch's versions.
    void flush_writes(const Batch& batch) const;
    // Other batches may have used its versions: `readers`, which are open, and work up to
    // `last_read`.
    void batch_ended(Batch& batch, uint64_t readers, Fence last_read) noexcept;

    // The ring blocks of batches that are not open.
    void release_spares(bool video_only) noexcept override;
    // Out of every ring block that no batch is filling, for as long as `is_needed` is true.
    template <class Condition>
    void relocate_versions(const CallContext& context, Condition is_needed) {
        for (size_t i = 0; i < rings_.size() && is_needed(); ++i) {
            if (Allocation* ring = sealed(rings_[i], 0)) {
                resources_.for_each_user(*ring,
                                         [&](Resource& buffer) { relocate(buffer, context); });
                allocations_.free_retired();
            }
        }
    }
    // Once a frame: gives up what has not been needed for a while.
    void age(const CallContext& context);

private:
    // It does not hold its allocation.
    struct Ring {
        uint32_t allocation;
        uint32_t serial;
        bool is_being_filled = true;
        uint64_t last_frame = 0;  // In which it was suballocated from.
    };

    [[nodiscard]] bool is_live(const Ring& ring) const {
        return allocations_[ring.allocation].serial() == ring.serial &&
               allocations_[ring.allocation].is_attached();
    }
    // Null unless it is live, and has not been suballocated from for that many frames.
    [[nodiscard]] Allocation* sealed(const Ring& ring, uint64_t idle_frames) const;
    bool refill(Batch& batch, LinearAllocator& allocator, const Description& buffer,
                const CallContext& context);
    void seal(LinearAllocator& allocator) noexcept;
    void relocate(Resource& buffer, const CallContext& context);

    uint64_t ring_size_;
    Vector<Ring> rings_;  // Oldest first.
};

}  // namespace vidmm::core
