// Copies the caller's bytes into a resource. Under the manager's lock.
#pragma once

#include "core/calls/copies.hpp"
#include "core/calls/dynamic.hpp"

namespace vidmm::core {

void emit_written(const Events& events, const Resource& resource, const CopyFootprint& footprint,
                  uint32_t lock_flags) noexcept;

struct UploadsParts {
    Device& device_;
    const DeviceStatus& status_;
    const Events& events_;
    const Timelines& timelines_;
    const ResourceTable& resources_;
    const References& references_;
    Placer& placer_;
    Mover& mover_;
    Layouts& layouts_;
    Staging& staging_;
    Preconditions& preconditions_;
    Copies& copies_;
    Dynamic& dynamic_;
};

class Uploads : UploadsParts {
public:
    explicit Uploads(const UploadsParts& parts) : UploadsParts(parts) {}

    // `has_waited` lasts from one step of the call to the next.
    Outcome upload(Resource& resource, const vidmm_region& region, const void* data, uint64_t size,
                   bool& has_waited, const CallContext& context);

private:
    bool rename(Resource& resource, const CallContext& context);
    Outcome write(Resource& resource, const CopyFootprint& footprint, const void* data,
                  bool& has_waited, const CallContext& context);
    // `may_be_stale`: the GPU may have written the bytes beside the region.
    Outcome write_in_place(Resource& resource, const CopyFootprint& footprint, const void* data,
                           bool may_be_stale);
    Outcome write_through_staging(Resource& resource, const CopyFootprint& footprint,
                                  const void* data, const CallContext& context);
};

}  // namespace vidmm::core
