// Decides which memory a resource's storage goes to, and how far to go for it. This is what the
// calls use of this layer. Under the manager's lock.
#pragma once

#include "core/paging/room_finder.hpp"

namespace vidmm::core {

// For a front end that cannot submit or wait whenever a call would like it to.
struct Restraint {
    bool may_move = false;  // Whether it can do so now.
    // A render target, which gets the room that is kept for those.
    bool is_attachment = false;
    uint64_t attachment_bytes = 0;  // Those that are in video memory already.
    // Memory from a driver is zeroed, and programs count on it. It needs sparse binding.
    bool wants_zeros = false;
    // The program makes attachments that fit no system memory, as depth buffers may not.
    bool expects_video_only = false;
};

struct PagerParts {
    Device& device_;
    const Events& events_;
    const TransferQueues& transfers_;
    const Ranking& ranking_;
    Budget& budget_;
    Blocks& blocks_;
    Backings& backings_;
    const Reservations& reservations_;
    Placer& placer_;
    Mover& mover_;
    Evictor& evictor_;
    Reserver& reserver_;
    RoomFinder& room_finder_;
};

// Those that return an Outcome throw when there is no room.
class Pager : PagerParts {
public:
    Pager(HostMemory* memory, const PagerParts& parts) : PagerParts(parts), memory_(memory) {}

    // Lets a batch use all the resources at once. They may repeat.
    Outcome make_resident(std::span<Resource* const> resources, const CallContext& context);
    // Gives it storage if it has none, where the manager's own transfers reach it.
    Outcome ensure_storage(Resource& resource, const CallContext& context) {
        return resource.allocation != nullptr ? Outcome{} : give_storage(resource, context);
    }
    // The same for storage that backs nothing yet: a new resource's, a version, or staging. `owner`
    // is the resource that it is for.
    Outcome allocate(Placement& placement, const Resource& owner, const CallContext& context,
                     HeldAllocation& allocation);
    // Takes free video memory, then that of movable data where this is worth it, and then free
    // system memory.
    Outcome allocate(Placement& placement, const Resource& owner, const Restraint& restraint,
                     const CallContext& context, HeldAllocation& allocation);
    Outcome allocate_version(const Resource& resource, const CallContext& context,
                             HeldAllocation& allocation);

    // For all the pages of a new stable buffer, in their order.
    Outcome allocate_pages(const Resource& whole, std::span<Placement> pages,
                           const CallContext& context, Vector<HeldAllocation>& allocations);

    // These return a range that is taken, or kNone. The first takes only what is free, in the
    // memory that the storage would like best, and so disturbs nothing.
    uint32_t take_free(const Placement& placement, const CallContext& context);
    // Also what spares and offers give up, and what `incoming` outbids.
    uint32_t take_or_evict_cold(const Placement& placement, const Resource* incoming,
                                const CallContext& context);

    // After pinned storage has been placed: tells the program if it missed video memory.
    void note_spill(const Resource& resource) const noexcept;

private:
    // For how many pages room has to be made in each kind of memory.
    struct Split {
        size_t video;
        size_t system;
    };

    [[nodiscard]] Split split_pages(std::span<const Placement> pages,
                                    const CallContext& context) const;
    uint32_t take_for_page(const Placement& page, uint32_t types, const CallContext& context);
    [[gnu::noinline]] Outcome give_storage(Resource& resource, const CallContext& context);
    [[gnu::noinline]] Outcome page_in(std::span<Resource* const> resources,
                                      const CallContext& context);
    [[nodiscard]] uint32_t preferred_video_types(const Placement& placement) const;
    Outcome find_range(const Placement& placement, const Resource* incoming, RoomRequest& request,
                       const CallContext& context, uint32_t& range);
    Outcome find_range_to_fill(const Resource& resource, const CallContext& context,
                               std::optional<Placement>& placement, uint32_t& range);
    [[nodiscard]] uint64_t most_video_bytes() const;
    // What is left for new data in video and system memory together.
    [[nodiscard]] uint64_t total_room(const CallContext& context) const;
    // Throws if all memory together could not give storage to those that have none.
    void require_capacity(std::span<Resource* const> resources, std::span<Resource* const> required,
                          const CallContext& context) const;
    Outcome page_in_required(std::span<Resource*> required, const CallContext& context);
    Outcome throw_if_no_room(Outcome outcome, const Resource& resource, const Placement* placement,
                             uint64_t bytes) const;

    HostMemory* memory_;
};

}  // namespace vidmm::core
