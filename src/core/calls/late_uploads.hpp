// Uploads that wait in staging for open batches to end. Under the manager's lock.
//
// "Submit first" keeps an upload in order with the commands around it. But where frames overlap,
// the next batch has referenced the resource before the last one ends, and the retry never
// succeeds. So the resource or set that put an upload off is watched. Once that has happened to it,
// and for as long as it stays referenced, uploads are taken at once and queued late.
#pragma once

#include "core/calls/copies.hpp"

namespace vidmm::core {

struct LateUploadsParts {
    Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    const References& references_;
    Staging& staging_;
    Copies& copies_;
};

class LateUploads : LateUploadsParts {
public:
    LateUploads(HostMemory* memory, const LateUploadsParts& parts)
        : LateUploadsParts(parts), uploads_(memory), watched_(memory) {}

    // For a resource that open batches or earlier uploads keep busy: whether an upload may wait for
    // them.
    bool admits(Resource& resource, uint64_t staged_bytes);
    // Takes over the staging.
    void add(Resource& resource, const Upload& upload, Staging::Scoped& staging);

    // Queues those whose batches have ended, and those that a batch of `closing` has to see.
    Outcome queue_due(uint64_t closing = 0) {
        return uploads_.empty() ? Outcome{} : queue_all_due(closing);
    }
    // Once it references nothing any more.
    void batch_ended(const Batch& batch) noexcept {
        if (!watched_.empty() || !uploads_.empty()) stop_waiting_for(batch);
    }

private:
    struct Late {
        vidmm_resource resource;
        vidmm_region region;
        Location staging;
        uint64_t batches;  // That it runs behind, as a mask.
    };

    // For a resource or set that is in an upload's way. It is watched from now on.
    bool is_never_free(Resource& referenced);
    [[gnu::noinline]] Outcome queue_all_due(uint64_t closing);
    // Null unless it is alive, or has been destroyed and a batch that has to see the upload is
    // open.
    [[nodiscard]] Resource* target_of(const Late& late) const;
    Outcome queue_into_destroyed(Resource& record, const Upload& upload, Location staging,
                                 uint64_t users);
    Outcome queue_if_due(Late& late, uint64_t closing);
    [[gnu::noinline]] void stop_waiting_for(const Batch& batch) noexcept;

    Vector<Late> uploads_;            // Oldest first.
    Vector<vidmm_resource> watched_;  // Those with `Extra::put_off_before`.
};

}  // namespace vidmm::core
