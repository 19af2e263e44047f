// Stable raw memory, for a front end that binds sparse objects of the program's. Its batches name
// nothing, so it has to order every move against all work itself. Under the manager's lock.
#pragma once

#include "core/calls/creation.hpp"
#include "core/paging/evictor.hpp"

namespace vidmm::core {

struct StableMemoryParts {
    Device& device_;
    Events& events_;
    Timelines& timelines_;
    TransferQueues& transfers_;
    Blocks& blocks_;
    const ResourceTable& resources_;
    const References& references_;
    Placer& placer_;
    Mover& mover_;
    Evictor& evictor_;
    ResourceCalls& resource_calls_;
    Creation& creation_;
};

class StableMemory : StableMemoryParts {
public:
    explicit StableMemory(const StableMemoryParts& parts) : StableMemoryParts(parts) {}

    // Gives the object's bytes their pages, and keeps it bound to them until `unbind`. Pages that
    // were made stay, also if the step does not succeed.
    Outcome bind(Resource& memory, const SparseObject& object, Restraint restraint,
                 const CallContext& context);
    static void unbind(Resource& memory, uint64_t object) noexcept;
    // To memory that never moves, and is the caller's to keep until the bind has run.
    void bind_once(const SparseObject& object, uint64_t device_memory);
    // Copies the pages into pinned raw memory from `offset` on, binds their objects there, and
    // destroys the stable memory.
    void drain(Resource& memory, Resource& pinned, uint64_t offset);
    // Moves every page to the other kind of memory, as a test. One that must stay goes out and
    // back.
    void shuffle(const CallContext& context);

private:
    void page_in(Resource& page, const CallContext& context);
};

}  // namespace vidmm::core
