// The copies of vidmm_stream, from when they are queued until their resources have them. Under the
// manager's lock.
//
// A stream is in its resource's `last_use` but not in its `ready`, so batches do not follow it. It
// *lands* when its region goes back to the family that owns the resource.
#pragma once

#include "core/resource/references.hpp"

namespace vidmm::core {

struct StreamsParts {
    Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    References& references_;
};

class Streams : StreamsParts {
public:
    Streams(HostMemory* memory, const StreamsParts& parts)
        : StreamsParts(parts), streamed_(memory) {}

    // What a stream to the region has to follow, which is none of the caller's work.
    Outcome dependencies(Resource& resource, const vidmm_region& region, Fence& after);
    // Makes `add` unable to fail.
    void reserve(Resource& resource);
    // For copies that `transfer_queue` has, with room for one more transfer.
    void add(Resource& resource, const CopyFootprint& footprint, uint32_t transfer_queue,
             Fence copy) noexcept;

    // Before the manager touches the resource in any other way. Batches then follow its streams.
    Outcome land(Resource& resource) {
        return resource.is_streaming() ? land_early(resource) : Outcome{};
    }
    // Those that are known to have run, for which no batch has to wait.
    void land_finished() {
        if (!streamed_.empty()) land_all_finished();
    }
    // The last barrier by which the transfer queue's family took a region back.
    [[nodiscard]] Fence last_acquire(uint32_t transfer_queue) const {
        return last_acquires_[transfer_queue];
    }

private:
    [[gnu::noinline]] Outcome land_early(Resource& resource);
    [[gnu::noinline]] void land_all_finished();
    void land(Resource& resource, Stream& stream);
    [[nodiscard]] Transfer half_of(const Resource& resource, const Stream& stream,
                                   Transfer::Kind kind) const;

    Vector<vidmm_resource> streamed_;  // Those with `Extra::is_streamed`.
    std::array<Fence, kMaxQueues> last_acquires_;
};

}  // namespace vidmm::core
