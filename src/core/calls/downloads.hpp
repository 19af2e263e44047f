// Brings a resource's bytes to the CPU, which may take the caller several calls. Under the
// manager's lock.
#pragma once

#include "core/calls/copies.hpp"

namespace vidmm::core {

struct DownloadsParts {
    Device& device_;
    const Timelines& timelines_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    References& references_;
    const Mover& mover_;
    Layouts& layouts_;
    Staging& staging_;
    const Mappings& mappings_;
    Preconditions& preconditions_;
    Readbacks& readbacks_;
    Copies& copies_;
};

class Downloads : DownloadsParts {
public:
    explicit Downloads(const DownloadsParts& parts) : DownloadsParts(parts) {}

    Outcome download(Resource& resource, const vidmm_region& region, void* data, uint64_t size,
                     const CallContext& context);
    // Queues a copy into another resource, and never waits for it.
    Outcome read_back(Resource& source, const vidmm_region& region, Resource& buffer,
                      uint64_t offset, const CallContext& context);
    // The footprint's packed bytes in staging. Without `may_lag` they are the latest, and no open
    // batch writes the resource.
    Outcome fetch(Resource& resource, const CopyFootprint& footprint, bool may_lag,
                  const CallContext& context, Staging::Scoped& staging);
    // After a submission: queues the copies of lagging read-backs before the next write can begin.
    void overtake_writers(const CallContext& context);
    // Whether a download is copying straight from a resource, without the lock.
    [[nodiscard]] bool is_reading() const { return reading_count_ != 0; }

private:
    [[nodiscard]] bool has_earlier_writers(Readback& readback) const;
    [[nodiscard]] bool is_starved(const Readback& readback) const;
    Outcome queue_copy(Readback& readback, const CallContext& context);
    [[nodiscard]] bool is_better_staged(const Resource& resource,
                                        const CopyFootprint& footprint) const;
    // Unless it `must`, empty if the bytes had better come through staging.
    std::optional<Outcome> read_in_place(Resource& resource, const CopyFootprint& footprint,
                                         void* data, bool must, const CallContext& context);
    bool copy_in_place(Resource& resource, const CopyFootprint& footprint, void* data);

    uint32_t reading_count_ = 0;
};

}  // namespace vidmm::core
