// Discards: giving a dynamic resource a new version, within the limits on how many it may have, and
// knowing which of its bytes are still unwritten. Under the manager's lock.
#pragma once

#include "core/calls/preconditions.hpp"
#include "core/calls/rings.hpp"

namespace vidmm::core {

// Storage for the next contents of a dynamic resource.
struct NewVersion {
    HeldAllocation hold;
    Location location;
};

inline ByteRange bytes_of(const CopyFootprint& footprint) {
    return {footprint.region.offset, footprint.region.offset + footprint.size};
}

struct DynamicParts {
    const vidmm_manager_desc& config_;
    const Events& events_;
    const Timelines& timelines_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    Backings& backings_;
    Purge& purge_;
    Mover& mover_;
    Pager& pager_;
    Preconditions& preconditions_;
    Rings& rings_;
};

class Dynamic : DynamicParts {
public:
    Dynamic(HostMemory* memory, const DynamicParts& parts) : DynamicParts(parts), memory_(memory) {}

    // What Batch::try_discard could not do. Without `range` the version starts unwritten.
    Outcome discard(Batch& batch, Resource& resource, vidmm_buffer_range* range,
                    const CallContext& context);

    // Fails unless it is dynamic, or where no submit or wait could bring room for a new version.
    void require_discardable(const Resource& resource, bool is_async = false) const;
    // With `may_reuse`, it can be the current version if nothing is using that.
    Outcome acquire(Resource& resource, bool may_reuse, const CallContext& context,
                    NewVersion& version);
    // `written` is all that may have been written of a buffer's version so far.
    void make_current(Resource& resource, Location version, ByteRange written);

    // Lets the next write or discard leave an exact record of the unwritten bytes.
    void prepare_write(Resource& resource, ByteRange written, bool discards);
    // Whether nothing has written these bytes of the current version, nor may be about to.
    [[nodiscard]] bool is_unwritten(const Resource& resource, ByteRange range) const;
    static void note_write(const Resource& resource, ByteRange written) noexcept {
        if (Unwritten* unwritten = resource.unwritten()) unwritten->remove(written);
    }

    [[nodiscard]] uint64_t peak_extra_bytes() const { return peak_extra_bytes_; }
    void note_peak() noexcept {
        peak_extra_bytes_ = std::max(peak_extra_bytes_, rings_.extra_bytes());
    }

private:
    Versions& versions_of(Resource& resource) const;
    [[nodiscard]] bool is_at_max_versions(Resource& resource) const;
    [[nodiscard]] bool is_within_limit(const Resource& resource) const {
        return rings_.extra_bytes() + resource.size() <= config_.rename_limit;
    }
    [[nodiscard]] bool can_overwrite(const Resource& resource) const;
    // Whether a spare version in that block would do.
    [[nodiscard]] static bool suits(const Block& block, const Description& image);
    Outcome wait_for_room(const Resource& resource, bool may_reuse) const;
    static void count_version(const Resource& resource, const Allocation& allocation) noexcept;

    HostMemory* memory_;
    uint64_t peak_extra_bytes_ = 0;
};

}  // namespace vidmm::core
