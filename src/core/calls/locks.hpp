// vidmm_lock, and the other calls that give the CPU a resource's bytes or its lasting handles.
// Under the manager's lock.
#pragma once

#include "core/calls/downloads.hpp"
#include "core/calls/uploads.hpp"

namespace vidmm::core {

struct LocksParts {
    Device& device_;
    const DeviceStatus& status_;
    const Events& events_;
    const Timelines& timelines_;
    const TransferQueues& transfers_;
    Allocations& allocations_;
    const References& references_;
    Backings& backings_;
    Pager& pager_;
    Layouts& layouts_;
    Staging& staging_;
    Mappings& mappings_;
    Preconditions& preconditions_;
    Copies& copies_;
    Dynamic& dynamic_;
    Downloads& downloads_;
};

class Locks : LocksParts {
public:
    explicit Locks(const LocksParts& parts) : LocksParts(parts) {}

    Outcome lock(Resource& resource, uint32_t flags, const vidmm_region& region,
                 vidmm_mapping& result, const CallContext& context);
    void unlock(Resource& resource, uint64_t cookie);
    void end_rename(Resource& resource, uint64_t cookie, bool takes_effect);

    // Gives it storage if it has none, or fails unless that storage lasts.
    Outcome make_lasting(Resource& resource, const CallContext& context);
    // For a pointer that the caller keeps: flushes, or else invalidates.
    void sync_mapped(Resource& resource, uint64_t offset, uint64_t size, bool is_flush);

private:
    Outcome lock_in_place(Resource& resource, Mapping& mapping, const CallContext& context);
    Outcome lock_copy(Resource& resource, Mapping& mapping, const CallContext& context);
    Outcome lock_new_version(Resource& resource, Mapping& mapping, NewVersion& version,
                             const CallContext& context);
};

}  // namespace vidmm::core
