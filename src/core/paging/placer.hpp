// Finds storage a range without moving anything, and binds it there. It may purge offers. Under the
// manager's lock.
#pragma once

#include "core/paging/purge.hpp"
#include "core/paging/reservations.hpp"

namespace vidmm::core {

// Storage that has yet to get its range. It owns its buffer or image until that is bound. Making
// one needs no lock.
class Placement {
public:
    // Bytes of a resource that fits no type of system memory are swapped out to a linear buffer.
    enum class Form : uint8_t { usable, swapped_out };

    Placement(Device& device, const Description& of, Form form = Form::usable);
    // For a new resource. `chain` replaces the structures of the creation info. No image is made
    // yet if a spare one is likely to serve.
    Placement(Device& device, const Description& of, const void* chain);
    // For a slice that backs no resource by itself.
    Placement(Device& device, Purpose own_purpose, uint64_t size, vidmm_intent intent,
              uint8_t transfer_queue);
    Placement(Placement&& other) noexcept;
    ~Placement();
    Placement& operator=(Placement&&) = delete;

    [[nodiscard]] static PoolClass pool_class_of(const Description& description) {
        if (description.is_dynamic_buffer()) return PoolClass::versions;
        return description.is_pageable() ? PoolClass::movable : PoolClass::pinned;
    }
    // The requirements, without making a Vulkan object.
    [[nodiscard]] static MemoryRequirements requirements_of(const Topology& topology,
                                                            const Description& of, Form form);

    // Makes the buffer or image, unless it has one or needs none.
    void make_object(const void* chain = nullptr);

    Description description;  // With the requirements of this storage.
    Purpose purpose;
    PoolClass pool_class;
    bool is_swapped_out = false;
    uint64_t bytes_to_leave = 0;  // Budget that a new block should leave for the rest of the call.
    AllocationExtras extras;      // Its `object` is 0 for a slice or raw memory.

private:
    struct WithoutObject {};
    Placement(Device& device, const Description& of, WithoutObject);

    Device& device_;
};

// Whether a placement may add a block.
enum class Growth : uint8_t {
    none,
    optional,  // Within the driver's estimate, and leaving some headroom.
    needed,
};

// Memory that a higher layer keeps in case it is needed again.
class SpareSource {
public:
    virtual void release_spares(bool video_only) noexcept = 0;

protected:
    ~SpareSource() = default;
};

struct PlacerParts {
    Device& device_;
    const Timelines& timelines_;
    const TransferQueues& transfers_;
    Budget& budget_;
    Blocks& blocks_;
    Allocations& allocations_;
    CleanCopies& clean_copies_;
    const Reservations& reservations_;
    Purge& purge_;
};

// Each `take` returns a range that is taken, or kNone. `types` is a mask of memory types.
class Placer : PlacerParts {
public:
    explicit Placer(PlacerParts parts) : PlacerParts(parts) {}

    void set_spare_source(SpareSource& source) { spare_source_ = &source; }

    [[nodiscard]] uint32_t types_for(const Description& description) const {
        return budget_.topology().types_for(description.intent,
                                            description.requirements.accepted_types);
    }
    [[nodiscard]] uint32_t video_types_for(const Description& description) const {
        return types_for(description) & budget_.topology().video_types;
    }
    [[nodiscard]] uint32_t system_types_for(const Description& description) const;
    // The type with the largest heap, and among those the best for the intent.
    [[nodiscard]] uint32_t roomiest_type(uint32_t intent, uint32_t types) const;
    [[nodiscard]] RangeRequest request_for(const Placement& placement, uint32_t type) const {
        const Description& own = placement.description;
        return blocks_.request_for(own.requirements, placement.pool_class, own.priority, type);
    }
    [[nodiscard]] RangeRequest roomiest_request(const Placement& placement, uint32_t types) const {
        return request_for(placement, roomiest_type(placement.description.intent, types));
    }
    // For the resource's storage in that type, without making its object.
    [[nodiscard]] RangeRequest request_for(const Description& description, uint32_t type,
                                           Placement::Form form = Placement::Form::usable) const;

    // What a new block could have, beside the reservations.
    [[nodiscard]] uint64_t room(uint32_t heap, const CallContext& context) const;
    // Budget that is kept free: for compaction's scratch where nothing can be paged out, and else
    // for small creations, from storage that could do without video memory.
    [[nodiscard]] uint64_t scratch_headroom(uint32_t account) const;
    [[nodiscard]] uint64_t creation_headroom(uint32_t heap) const;
    // What system memory could still take, if its holes were closed and its offers purged.
    [[nodiscard]] uint64_t system_capacity(Limits limits) const;

    uint32_t take(const Placement& placement, uint32_t types, Growth growth,
                  const CallContext& context);
    // Also frees what has retired, then what is spare, and then clean copies.
    uint32_t take_unused(const Placement& placement, uint32_t types, Growth growth,
                         const CallContext& context);
    // Purges offers in their order until there is room. Unless the caller knows that the request
    // will get its room, none is purged where that alone could not bring it.
    uint32_t take_from_offers(const Placement& placement, uint32_t types, Growth growth,
                              bool will_fit, const CallContext& context);
    // Both of the above.
    uint32_t take_cheaply(const Placement& placement, uint32_t types, const CallContext& context);
    // Calls `visit` on the allocations of the first run of ranges that would hold the request, were
    // its offers purged and its old storage gone. False if the pool has none.
    template <class Visit>
    bool for_each_in_vacant_run(const RangeRequest& request, Visit visit) const;

    void release_spares(bool video_only) noexcept;
    // For when that kind of memory is short.
    void drop_clean_copies(bool in_video) noexcept;
    // Takes over the range, also if it fails.
    HeldAllocation bind(Placement& placement, uint32_t range);
    // For a new resource: what a destroyed one has left in the best of its memory types, or null.
    HeldAllocation take_spare(Placement& placement);

private:
    void bind_object(Placement& placement, Allocation& allocation);
    uint32_t take_free(const Placement& placement, const RangeRequest& request);
    uint32_t take_new(const Placement& placement, const RangeRequest& request, Growth growth,
                      const CallContext& context);
    [[nodiscard]] bool can_map(const Placement& placement) const;

    SpareSource* spare_source_ = nullptr;
};

template <class Visit>
bool Placer::for_each_in_vacant_run(const RangeRequest& request, Visit visit) const {
    const Pool* pool = blocks_.pool(request.pool_key);
    if (pool == nullptr || request.is_dedicated) return false;
    for (const Block* block : pool->blocks) {
        if (!block->takes_ranges() || block->used == block->live ||
            block->size - block->live < request.size)
            continue;
        uint32_t first = block->first_range;
        for (uint32_t at = first; at != kNone; at = blocks_.range(at).after) {
            const Allocation* occupant = allocations_.in(blocks_.range(at));
            if (occupant != nullptr &&
                (occupant->state() == Allocation::State::live || occupant->is_pinned())) {
                first = blocks_.range(at).after;
            } else if (align_up(blocks_.range(first).offset, request.alignment) + request.size <=
                       blocks_.range(at).end()) {
                for (; first != blocks_.range(at).after; first = blocks_.range(first).after) {
                    if (const Allocation* vacating = allocations_.in(blocks_.range(first)))
                        visit(*vacating);
                }
                return true;
            }
        }
    }
    return false;
}

}  // namespace vidmm::core
