// A call's request for room, and the arithmetic that says whether it can fit. It changes nothing
// but the sums that it caches in a batch.
#pragma once

#include <optional>

#include "core/paging/compactor.hpp"

namespace vidmm::core {

struct Verdict {
    bool fits = false;        // With every batch submitted, and all that can leave gone.
    bool is_crowded = false;  // It does not fit beside the required resources of its own batch.
    bool lacks_video = true;  // If it gets no room: which memory has less to spare.
    uint64_t shortfall = 0;

    [[nodiscard]] Outcome refusal() const { return Outcome::no_room(lacks_video, shortfall); }
};

// All that one call needs at the same time, in video memory or in system memory.
struct RoomRequest {
    static RoomRequest for_resources(std::span<Resource* const> resources);
    // `owner` is the resource that the storage is for, if that exists yet.
    static RoomRequest for_new(std::span<const Placement> placements, vidmm_resource owner = 0);

    uint64_t key = 0;  // The same for each retry.
    vidmm_resource cause = 0;
    // Each is marked as being in the working set. Some may be in video memory already.
    std::span<Resource* const> resources;
    std::span<const Placement> placements;
    bool is_video = true;

    // What this step has found out so far.
    bool is_resumed = false;
    std::optional<Verdict> verdict;
    std::optional<Outcome> deferral;  // What its reservation is waiting for.
};

struct RoomDemand {
    explicit RoomDemand(HostMemory* memory) : absent(memory) {}

    Vector<PackItem> absent;   // Sorted for Compactor::pack. New storage has no resource.
    Amounts absent_bytes{};    // In blocks of just their size.
    Amounts resident_bytes{};  // Of the working set, in blocks that could be emptied.
};

struct RoomEstimatorParts {
    const Budget& budget_;
    const Blocks& blocks_;
    const Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    const Reservations& reservations_;
    const Placer& placer_;
    const Compactor& compactor_;
};

class RoomEstimator : RoomEstimatorParts {
public:
    RoomEstimator(HostMemory* memory, const RoomEstimatorParts& parts)
        : RoomEstimatorParts(parts), memory_(memory) {}

    [[nodiscard]] RoomDemand demand_of(const RoomRequest& request,
                                       const CallContext& context) const;
    [[nodiscard]] Verdict assess(const RoomRequest& request, const RoomDemand& demand,
                                 const CallContext& context) const;
    // Whether evicting around the locked resources of shared blocks could still make it fit.
    [[nodiscard]] bool could_fit_in_fixed_blocks(const RoomDemand& demand,
                                                 const CallContext& context) const;
    // The budget that has to be freed before `bytes` can be committed beside the reservations.
    [[nodiscard]] Amounts shortfall(const Amounts& bytes, const CallContext& context) const;

private:
    [[nodiscard]] uint64_t unavailable(uint32_t account) const;
    [[nodiscard]] uint32_t choose_type(const Description& description, uint32_t types,
                                       const Amounts& taken, const CallContext& context) const;
    void add_if_evictable(Amounts& bytes, const Resource& resource) const;
    // Those of the request and its batch, in blocks that could be emptied.
    [[nodiscard]] Amounts batch_bytes(const RoomRequest& request, Batch& batch) const;
    // What the tightest account would have left, if it held the request beside `others`.
    [[nodiscard]] int64_t slack(const RoomDemand& demand, const Amounts& others,
                                const CallContext& context) const;

    HostMemory* memory_;
};

}  // namespace vidmm::core
