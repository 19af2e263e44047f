// Moves of raw memory, which only the program can carry out: their proposal, and its answer. Under
// the manager's lock.
//
// The program's work on such memory carries no ticket. So its pools never reuse a range early, and
// whatever is placed there is idle.
#pragma once

#include <functional>

#include "core/resource/backings.hpp"

namespace vidmm::core {

struct RelocationsParts {
    Events& events_;
    Timelines& timelines_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    References& references_;
    Backings& backings_;
};

class Relocations : RelocationsParts {
public:
    Relocations(HostMemory* memory, const RelocationsParts& parts)
        : RelocationsParts(parts),
          proposals_(memory),
          accepted_(memory),
          declined_(memory),
          listed_(memory) {}

    // The target is held until the answer.
    void propose(Resource& resource, Allocation& target, const CallContext& context);
    // Those that can be accepted.
    std::span<const vidmm_relocation> list();

    // If not empty, it is shown the new range once nothing else can fail, and may throw.
    using Prepare = std::function<void(const Resource&, const vidmm_memory_range&)>;
    void accept(Batch& batch, Resource& resource, const Prepare& prepare);
    void decline(Resource& resource);
    // For a resource that is being destroyed.
    void withdraw(Resource& resource) noexcept;

    // Null `submission` is a batch that never ran, and what it accepted is undone.
    void batch_ended(const Batch& batch, const Submission* submission) noexcept {
        if (has_bit(accepting_, batch.number)) settle(batch, submission);
    }
    // Declines what has had no answer, and unpins what was declined long enough ago.
    void begin_frame() noexcept;

private:
    struct Move {
        vidmm_resource resource;
        // The target of a proposal, and null once that is answered. Then the old storage.
        HeldAllocation other;
        Reason reason;
        uint32_t batch = kNone;  // That accepted it.
    };
    struct Declined {
        uint64_t until_frame;
        vidmm_resource resource;
    };

    Move& proposal_of(const Resource& resource);
    void refuse(Resource& resource) noexcept;
    [[gnu::noinline]] void settle(const Batch& batch, const Submission* submission) noexcept;

    Vector<Move> proposals_;     // Of the latest frame.
    Vector<Move> accepted_;      // By batches that are open.
    uint64_t accepting_ = 0;     // Those batches, as a mask.
    Vector<Declined> declined_;  // A heap, with the earliest first.
    Vector<vidmm_relocation> listed_;
};

}  // namespace vidmm::core
