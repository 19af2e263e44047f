// Copies the caller's bytes into a resource. Under the manager's lock.
#pragma once

#include "core/calls/dynamic.hpp"
#include "core/calls/late_uploads.hpp"

namespace vidmm::core {

void emit_written(const Events& events, const Resource& resource, const CopyFootprint& footprint,
                  uint32_t lock_flags) noexcept;

struct UploadsParts {
    Device& device_;
    const DeviceStatus& status_;
    const Events& events_;
    const Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    const References& references_;
    Placer& placer_;
    Mover& mover_;
    Pager& pager_;
    Streams& streams_;
    Layouts& layouts_;
    Staging& staging_;
    Preconditions& preconditions_;
    Copies& copies_;
    Dynamic& dynamic_;
    LateUploads& late_uploads_;
};

class Uploads : UploadsParts {
public:
    Uploads(HostMemory* memory, const UploadsParts& parts) : UploadsParts(parts), memory_(memory) {}

    // `has_waited` lasts from one step of the call to the next.
    Outcome upload(Resource& resource, const vidmm_region& region, const void* data, uint64_t size,
                   bool& has_waited, const CallContext& context);
    Outcome stream(uint32_t queue, Resource& resource, const vidmm_region& region, const void* data,
                   uint64_t size, const CallContext& context);

private:
    bool rename(Resource& resource, const CallContext& context);
    Outcome write(Resource& resource, const Upload& upload, const void* data, bool& has_waited,
                  const CallContext& context);
    // `may_be_stale`: the GPU may have written the bytes beside the region.
    Outcome write_in_place(Resource& resource, const CopyFootprint& footprint, const void* data,
                           bool may_be_stale);
    Outcome write_through_staging(Resource& resource, const Upload& upload, const void* data,
                                  const CallContext& context);
    // This may release the lock, so all that was checked of the resource has to be again.
    Outcome stage(Resource& resource, const Upload& upload, const void* data,
                  const CallContext& context, Staging::Scoped& staging);
    // Like Preconditions::reach, but earlier uploads may still be waiting.
    Outcome reach(Resource& resource, const Upload& upload, const CallContext& context);
    void announce(const Resource& resource, const Upload& upload) const noexcept;

    void require_streamable(const Resource& resource, const Upload& upload,
                            uint32_t transfer_queue) const;
    Outcome prepare_stream(Resource& resource, const Upload& upload, uint32_t transfer_queue,
                           const CallContext& context, Fence& after);

    HostMemory* memory_;
};

}  // namespace vidmm::core
