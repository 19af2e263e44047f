#include "core/calls/staging.hpp"

namespace vidmm::core {

Outcome Staging::wait_for_retiring() const {
    Outcome outcome = Outcome::no_room();
    for (uint32_t timeline = transfer_timeline(0); timeline < kTimelines; ++timeline) {
        const Fence next(timeline, timelines_.completed()[timeline] + 1);
        if (next.value() > retiring_[timeline]) continue;
        outcome = Outcome::wait_for(next);
        if (timelines_.is_submitted(next)) break;
    }
    return outcome;
}

Outcome Staging::take(const Resource& resource, const CopyFootprint& footprint, vidmm_intent intent,
                      const CallContext& context, Scoped& staging) {
    const uint64_t size =
        footprint.size + (kRangeUnit % footprint.alignment != 0 ? footprint.alignment : 0);
    if (const uint64_t most = device_.topology().max_buffer_size; size > most) {
        fail(VIDMM_ERROR_BAD_SIZE,
             "%s needs %llu bytes of staging, and the device's largest buffer has %llu",
             describe(resource).data(), ull(size), ull(most));
    }
    Placement placement(device_, Purpose::staging, size, intent,
                        resource.description.transfer_queue);
    HeldAllocation allocation;
    VIDMM_TRY(pager_.allocate(placement, resource, context, allocation));
    allocations_.pin(*allocation);
    staging.location = {allocation.get(),
                        round_up(allocation->offset, footprint.alignment) - allocation->offset};
    return {};
}

void Staging::release(Location staging) noexcept {
    timelines_.raise(retiring_, staging->last_use);
    allocations_.unpin(*staging.allocation);
}

bool Staging::wait_for_copies() {
    if (copies_ == 0) return false;
    ++copy_waiters_;
    while (copies_ != 0) mutex_.sleep_unlocked();
    --copy_waiters_;
    return true;
}

}  // namespace vidmm::core
