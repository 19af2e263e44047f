#include <cstring>

#include "core/manager.hpp"

namespace vidmm::core {

Outcome Staging::wait_for_retiring() const {
    Outcome outcome = Outcome::no_room();
    for (uint32_t lane = 0; lane < mm_.lanes.count(); ++lane) {
        const uint32_t timeline = lane_timeline(lane);
        const Fence next(timeline, mm_.timelines.completed()[timeline] + 1);
        if (next.value() > retiring_[timeline]) continue;
        outcome = Outcome::wait_for(next);
        if (mm_.timelines.is_submitted(next)) break;
    }
    return outcome;
}

bool Staging::has_room_for(uint64_t bytes) const {
    return bytes_ - locked_bytes_ + bytes <= mm_.config.staging_limit;
}

Outcome Staging::make_room(const Slot& resource, uint64_t bytes, uint64_t asked_before) {
    if (!has_room_for(bytes)) mm_.lifetime.collect();
    while (!has_room_for(bytes)) {
        Outcome outcome = wait_for_retiring();
        if (outcome.is_no_room()) {
            if (wait_for_copies()) return Outcome::wait_for({});
            outcome = mm_.readbacks.give_way(asked_before);
        }
        // The rest belongs to calls that are under way, so this one goes beside them.
        if (outcome.is_no_room()) break;
        if (!outcome.ok()) {
            return mm_.events.blame(outcome, VIDMM_REASON_STAGING_LIMIT, resource.handle());
        }
    }
    return {};
}

Outcome Staging::take(const Slot& resource, const Extent& extent, vidmm_intent intent,
                      Body& staging) {
    Draft draft(mm_, Role::staging);
    draft->kind = VIDMM_KIND_BUFFER;
    draft->size = extent.size + (kRangeUnit % extent.alignment != 0 ? extent.alignment : 0);
    draft->intent = static_cast<uint8_t>(intent);
    draft->lane = resource.lane;
    if (const uint64_t most = mm_.heaps.topology().max_buffer_size; draft->size > most) {
        fail(VIDMM_ERROR_BAD_SIZE,
             "%s needs %llu bytes of staging, and the device's largest buffer has %llu",
             describe(resource).data(), ull(draft->size), ull(most));
    }
    const Outcome placed =
        mm_.residency.place(*draft, mm_.residency.make_object(*draft), Claim::anywhere);
    if (placed.is_no_room()) {
        if (const Outcome earlier = wait_for_retiring(); !earlier.is_no_room()) {
            return mm_.events.blame(earlier, VIDMM_REASON_STAGING_LIMIT, resource.handle());
        }
        mm_.heaps.reread_budget();  // Or a retry would not even ask the driver again.
        fail(mm_.heaps.has_system_memory() ? VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY
                                           : VIDMM_ERROR_OUT_OF_VIDEO_MEMORY,
             "%s needs %llu bytes of staging, and there is no room for them",
             describe(resource).data(), ull(extent.size));
    }
    if (!placed.ok()) return placed;
    staging = {&draft.keep()};
    staging.skip = round_up(staging.slot->offset, extent.alignment) - staging.slot->offset;
    staging.slot->set_state(state::kAlive | state::kInternal, std::memory_order_relaxed);
    bytes_ += staging.slot->size;
    return {};
}

void Staging::retire(Slot& staging) noexcept {
    mm_.timelines.raise(retiring_, staging.last_use);
    mm_.lifetime.retire(staging);
}

bool Staging::copy(void* to, const void* from, uint64_t size) {
    constexpr uint64_t kLongCopy = 64 * kKiB;
    // A stream of new copies would keep a waiter waiting.
    if (size < kLongCopy || copy_waiters_ != 0) {
        std::memcpy(to, from, size);
        return false;
    }
    ++copies_;
    mm_.unlocked([&] { std::memcpy(to, from, size); });
    --copies_;
    return true;
}

bool Staging::wait_for_copies() {
    if (copies_ == 0) return false;
    ++copy_waiters_;
    while (copies_ != 0) {
        mm_.unlocked([] { std::this_thread::sleep_for(std::chrono::microseconds(50)); });
    }
    --copy_waiters_;
    return true;
}

}  // namespace vidmm::core
