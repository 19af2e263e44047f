// Turns scattered free space into room: it closes the holes of a block, and packs resources, from
// whichever memory, into new blocks of just their size. Under the manager's lock.
#pragma once

#include "core/paging/mover.hpp"

namespace vidmm::core {

struct PackItem {
    Resource* resource;
    RangeRequest request;
};

struct CompactorParts {
    Device& device_;
    const TransferQueues& transfers_;
    Budget& budget_;
    Blocks& blocks_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    Mover& mover_;
};

class Compactor : CompactorParts {
public:
    Compactor(HostMemory* memory, CompactorParts parts) : CompactorParts(parts), passes_(memory) {}

    // Slides the contents of the pool's emptiest blocks together, until one has a hole for the
    // request. Returns a range there that is taken, or kNone. The hole is free on the GPU's
    // timeline.
    uint32_t make_hole(const RangeRequest& request, uint32_t transfer_queue,
                       const CallContext& context);
    // What kept the last pass over the block from closing all its holes.
    [[nodiscard]] BusyReason last_busy_reason(const Block& block) const {
        return is_up_to_date(block) ? passes_[block.id].busy : BusyReason::none;
    }

    // The budget that `pack` takes. It sorts the items.
    [[nodiscard]] Amounts packed_bytes(std::span<PackItem> items) const;
    // Moves sorted items into new blocks, as far as the context lets it. False if the driver
    // refuses.
    bool pack(std::span<const PackItem> items, const CallContext& context);

private:
    struct Pass {
        uint64_t free_serial = 0;    // The block's, when the pass ended.
        uint64_t release_count = 0;  // That of References.
        BusyReason busy = BusyReason::none;
        bool is_complete = false;  // It closed every hole.
    };

    [[nodiscard]] bool is_up_to_date(const Block& block) const;
    // How many of the first items share a block, and its size.
    [[nodiscard]] std::pair<size_t, uint64_t> next_block(std::span<const PackItem> items) const;
    void slide(Block& block, const CallContext& context);
    BusyReason slide_down(Resource& resource, const CallContext& context);
    uint32_t take_scratch(const Resource& resource, const CallContext& context);

    Vector<Pass> passes_;  // By block.
};

}  // namespace vidmm::core
