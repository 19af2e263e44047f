#include "core/paging/room_request.hpp"

namespace vidmm::core {
namespace {

uint64_t mixed(uint64_t value) {
    value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
    return value ^ value >> 29;
}

}  // namespace

RoomRequest RoomRequest::for_resources(std::span<Resource* const> resources) {
    RoomRequest request{.resources = resources};
    for (const Resource* resource : resources) request.key += mixed(resource->handle());
    return request;
}

RoomRequest RoomRequest::for_new(std::span<const Placement> placements, vidmm_resource owner) {
    RoomRequest request{.key = mixed(~owner), .cause = owner, .placements = placements};
    for (const Placement& one : placements) {
        request.key += mixed(one.description.size << 8 |
                             static_cast<uint64_t>(one.pool_class) << 2 | one.description.intent);
    }
    return request;
}

// What no request could have of the account, however long it waited.
uint64_t RoomEstimator::unavailable(uint32_t account) const {
    const MemoryUsage usage = budget_.usage(account);
    return usage.fixed + (budget_.can_page(account) ? usage.staying : usage.live) +
           placer_.scratch_headroom(account);
}

uint32_t RoomEstimator::choose_type(const Description& description, uint32_t types,
                                    const Amounts& taken, const CallContext& context) const {
    const Topology& topology = budget_.topology();
    const uint32_t roomiest = placer_.roomiest_type(description.intent, types);
    if (std::has_single_bit(topology.heaps_of(types))) return roomiest;
    while (types != 0) {
        const uint32_t type = placer_.roomiest_type(description.intent, types);
        types &= ~(1U << type);
        const uint32_t heap = topology.heap_of_type[type];
        if (unavailable(heap) + taken[heap] + description.requirements.size <=
            budget_.growth_limit(heap, context.limits))
            return type;
    }
    return roomiest;
}

void RoomEstimator::add_if_evictable(Amounts& bytes, const Resource& resource) const {
    if (!resource.in_video() || !resource.description.needs_video) return;
    const Allocation& allocation = *resource.allocation;
    if (budget_.can_page(allocation.block->heap) && !blocks_.is_fixed(*allocation.block) &&
        !allocation.must_stay()) {
        budget_.add(bytes, allocation.block->heap, allocation.range_size());
    }
}

RoomDemand RoomEstimator::demand_of(const RoomRequest& request, const CallContext& context) const {
    RoomDemand demand(memory_);
    Amounts taken{};
    const auto type_for = [&](const Description& description) {
        const uint32_t types = request.is_video ? placer_.video_types_for(description)
                                                : placer_.system_types_for(description);
        const uint32_t type = choose_type(description, types, taken, context);
        taken[budget_.topology().heap_of_type[type]] += description.requirements.size;
        return type;
    };
    for (const Placement& placement : request.placements) {
        demand.absent.push_back(
            {nullptr, placer_.request_for(placement, type_for(placement.description))});
    }
    for (Resource* resource : request.resources) {
        if (resource->in_video()) {
            add_if_evictable(demand.resident_bytes, *resource);
        } else {
            demand.absent.push_back(
                {resource,
                 placer_.request_for(resource->description, type_for(resource->description))});
        }
    }
    demand.absent_bytes = compactor_.packed_bytes(demand.absent);
    return demand;
}

int64_t RoomEstimator::slack(const RoomDemand& demand, const Amounts& others,
                             const CallContext& context) const {
    int64_t least = INT64_MAX;
    for (uint32_t account = 0; account < kAccounts; ++account) {
        if (demand.absent_bytes[account] == 0) continue;
        const uint64_t total =
            unavailable(account) + demand.absent_bytes[account] + others[account];
        least = std::min(
            least, static_cast<int64_t>(budget_.growth_limit(account, context.limits) - total));
    }
    return least;
}

Amounts RoomEstimator::batch_bytes(const RoomRequest& request, Batch& batch) const {
    // What a batch references cannot move, so each reference is counted once in its life.
    for (; batch.counted < batch.referenced.size(); ++batch.counted) {
        add_if_evictable(batch.required_bytes, resources_[batch.referenced[batch.counted]]);
    }
    Amounts bytes = batch.required_bytes;
    for (const Resource* resource : request.resources) {
        if (batch.access_to(resource->index) == 0) add_if_evictable(bytes, *resource);
    }
    return bytes;
}

Verdict RoomEstimator::assess(const RoomRequest& request, const RoomDemand& demand,
                              const CallContext& context) const {
    const int64_t alone = slack(demand, demand.resident_bytes, context);
    const int64_t beside_batch =
        context.batch == kNone
            ? alone
            : slack(demand, batch_bytes(request, references_.batch(context.batch)), context);
    Verdict verdict{.fits = alone >= 0,
                    .is_crowded = beside_batch < 0,
                    .lacks_video = request.is_video,
                    .shortfall = static_cast<uint64_t>(-std::min<int64_t>(alone, 0))};
    uint64_t must_leave = 0;
    for (uint32_t account = 0; account < kAccounts; ++account) {
        if (demand.absent_bytes[account] == 0 || !budget_.can_page(account)) continue;
        const MemoryUsage usage = budget_.usage(account);
        must_leave =
            std::max(must_leave, minus(usage.fixed + usage.live + demand.absent_bytes[account],
                                       budget_.growth_limit(account, context.limits)));
    }
    if (!verdict.fits || !request.is_video || !budget_.can_page(kAllVideo)) return verdict;
    const uint64_t capacity = placer_.system_capacity(context.limits);
    // What has never been written leaves without a copy.
    blocks_.for_each([&](const Block& block) {
        if (must_leave <= capacity || !block.is_video || blocks_.is_fixed(block)) return;
        allocations_.for_each_in(block, [&](const Allocation& one) {
            if (one.state() == Allocation::State::live && !one.users.empty() &&
                !references_.may_have_contents(resources_[one.users.first]) && !one.must_stay() &&
                !resources_[one.users.first].is_in_working_set)
                must_leave = minus(must_leave, one.range_size());
        });
    });
    verdict.shortfall = minus(must_leave, capacity);
    verdict.fits = verdict.shortfall == 0;
    // With video memory to spare, only a resource too large for system memory can be in the way.
    const auto margin = static_cast<int64_t>(budget_.video_budget(context.limits) / 20 + 4 * kMiB);
    // Or memory that the program declines to move.
    int64_t beside_relocatable = beside_batch;
    blocks_.for_each([&](const Block& block) {
        if (block.is_video && block.pool->is_relocatable && !blocks_.is_fixed(block))
            beside_relocatable -= static_cast<int64_t>(block.live != 0 ? block.size : 0);
    });
    const bool is_in_margin =
        beside_batch < margin ||
        beside_relocatable < std::min(margin, static_cast<int64_t>(minus(capacity, must_leave)));
    verdict.lacks_video =
        verdict.is_crowded ||
        (verdict.fits && (is_in_margin || capacity >= budget_.usage(kAllVideo).live));
    return verdict;
}

bool RoomEstimator::could_fit_in_fixed_blocks(const RoomDemand& demand,
                                              const CallContext& context) const {
    Amounts usable{};
    blocks_.for_each([&](const Block& block) {
        if (!block.takes_ranges() || block.pool->pool_class != PoolClass::movable ||
            !blocks_.is_fixed(block))
            return;
        uint64_t staying = block.live;
        if (budget_.can_page(block.heap) && blocks_.may_move()) {
            staying = 0;
            allocations_.for_each_in(block, [&](const Allocation& one) {
                const bool is_wanted =
                    !one.users.empty() && resources_[one.users.first].is_in_working_set;
                if (one.is_pinned() || one.must_stay() || is_wanted) staying += one.range_size();
            });
        }
        budget_.add(usable, block.heap, block.size - staying);
    });
    if (usable == Amounts{}) return false;
    Amounts small{};
    for (const PackItem& item : demand.absent) {
        if (!item.request.is_exclusive)
            budget_.add(small, item.request.heap, item.request.stride());
    }
    Amounts others = demand.resident_bytes;  // It may wrap, and is only added to a larger sum.
    for (uint32_t account = 0; account < kAccounts; ++account)
        others[account] -= std::min(usable[account], small[account]);
    return slack(demand, others, context) >= 0;
}

Amounts RoomEstimator::shortfall(const Amounts& bytes, const CallContext& context) const {
    const Amounts reserved = reservations_.outstanding(context.reservation);
    Amounts missing{};
    for (uint32_t account = 0; account < kAccounts; ++account) {
        if (bytes[account] == 0) continue;
        const uint64_t total = budget_.usage(account).committed + reserved[account] +
                               placer_.scratch_headroom(account) + bytes[account];
        missing[account] = minus(total, budget_.growth_limit(account, context.limits));
    }
    return missing;
}

}  // namespace vidmm::core
