// Queue family ownership transfers, which vidmm_hand_over asks for. Under the manager's lock.
#pragma once

#include "core/calls/preconditions.hpp"
#include "core/calls/readbacks.hpp"

namespace vidmm::core {

struct OwnershipParts {
    const Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    const References& references_;
    CleanCopies& clean_copies_;
    const Mover& mover_;
    const Mappings& mappings_;
    Preconditions& preconditions_;
    Readbacks& readbacks_;
};

class Ownership : OwnershipParts {
public:
    Ownership(HostMemory* memory, const OwnershipParts& parts)
        : OwnershipParts(parts), releases_(parts.transfers_.count(), memory) {}

    // Queues the release.
    Outcome hand_over(Resource& resource, uint32_t queue);
    // Queues the acquisitions whose releases have been submitted.
    void queue_acquisitions();

private:
    struct Release {
        vidmm_resource resource;  // It may have been destroyed since.
        Fence fence;
        uint8_t to_queue;
    };

    Vector<Vector<Release>> releases_;  // By the transfer queue that makes them, oldest first.
};

}  // namespace vidmm::core
