// Brings preferred resources back to video memory, where there is room or something that is worth
// clearly less. Under the manager's lock.
//
// Paging a resource in ahead of the batch that names it sends no more over the bus than using it in
// place. So that is decided at the use, and one outside video memory is unpublished between
// submissions, which makes its first use in a batch take the lock. What cannot move at that moment
// is asked for, and moves after a submission or in vidmm_maintain.
#pragma once

#include "core/paging/pager.hpp"
#include "core/paging/refusals.hpp"

namespace vidmm::core {

struct PromotionParts {
    Device& device_;
    DeviceStatus& status_;
    const TransferQueues& transfers_;
    Ranking& ranking_;
    const Budget& budget_;
    const Blocks& blocks_;
    const Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    Backings& backings_;
    Reservations& reservations_;
    const Placer& placer_;
    Mover& mover_;
    BackgroundMoves& background_;
    Evictor& evictor_;
    Reserver& reserver_;
    Pager& pager_;
};

class Promotion : PromotionParts {
public:
    Promotion(HostMemory* memory, const PromotionParts& parts);

    // Before a batch references resources that are resident. It never waits or defers.
    void admit(std::span<Resource* const> resources, const CallContext& context) noexcept {
        if (!std::ranges::all_of(resources, &Resource::in_video))
            admit_outsiders(resources, context);
    }
    // For a pageable resource, at its submission. The record of a candidate for eviction is not
    // read.
    [[gnu::always_inline]] void note_use(uint32_t index, bool is_write) noexcept {
        if (!ranking_.note_use(index, is_write)) note_other_use(resources_[index]);
    }
    void touch(Resource& resource) noexcept;
    // Makes so many prefetches unable to fail.
    void reserve(size_t count) { reserve_more(requests_, count + kMostRequests); }
    void prefetch(Resource& resource) noexcept;
    // Moves what has been asked for.
    void promote(const CallContext& context);

private:
    static constexpr size_t kMostRequests = 1024;  // Besides prefetches.

    [[nodiscard]] bool is_outside(const Resource& resource) const;
    [[gnu::noinline]] void admit_outsiders(std::span<Resource* const> resources,
                                           const CallContext& context) noexcept;
    [[gnu::noinline]] void note_other_use(Resource& resource) noexcept;
    void ask_for(Resource& resource) noexcept;
    void ask_for_untouched() noexcept;
    [[nodiscard]] bool has_most_requests() const {
        return requests_.size() >= std::min(kMostRequests + prefetches_, requests_.capacity());
    }
    // Whether the room of its like is free only frames after they have left.
    [[nodiscard]] bool lags(const Resource& resource) const {
        return resource.description.is_relocatable() ||
               (resource.is_member() && references_.open_batches() != 0);
    }
    [[nodiscard]] RangeRequest request_of(const Resource& resource) const;
    [[nodiscard]] uint64_t unneeded_bytes(uint32_t heap) const;
    [[nodiscard]] const Resource* cheapest_below(Cost bid) noexcept;
    [[nodiscard]] bool has_a_chance(const Resource& resource, Cost bid) noexcept;
    // False if room is being made for it.
    bool page_in(Resource& resource, Cost bid, const CallContext& context);
    // False if it should be tried again.
    bool promote(Resource& resource, const CallContext& context);
    [[nodiscard]] bool waits_for_room(const Resource& resource) noexcept;
    [[nodiscard]] bool has_holes_for(const RangeRequest& request) const;
    [[nodiscard]] bool needs_whole_blocks(const Resource& resource) noexcept;
    void make_way_for_blocked(const CallContext& context);
    void pursue_reservations(const CallContext& context);

    HostMemory* memory_;
    Refusals refusals_;
    Vector<vidmm_resource> requests_;
    size_t prefetches_ = 0;  // How many of them do not count against the limit.
    // Of those, the ones for which whole blocks have to be emptied.
    Vector<vidmm_resource> blocked_;
    bool knows_heat_ = false;  // The program has touched relocatable memory.
    size_t next_untouched_block_ = 0;
    uint32_t next_plan_tick_ = 0;
    uint32_t plan_backoff_ = 0;  // In ticks.
};

}  // namespace vidmm::core
