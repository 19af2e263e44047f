// Entry points that take turns on a shared resource.
#include "api/shared_view.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

os::KeyedMutex::Note note_of(const core::Handoff& handoff) {
    return {handoff.released, static_cast<uint64_t>(handoff.offer)};
}

core::Handoff handoff_of(const os::KeyedMutex::Note& note) {
    return {note[0],
            static_cast<vidmm_offer_priority>(std::min<uint64_t>(note[1], VIDMM_OFFER_HIGH))};
}

void abandon_after_loss(core::Manager& core, vidmm_resource resource) {
    const std::lock_guard lock(core.mutex);
    Slot* slot = core.slots.find(resource);
    if (slot != nullptr && core::SlotTable::adopt(*slot, resource) != nullptr &&
        slot->is_shared()) {
        core::Sharing::abandon_turn(*slot);
    }
}

}  // namespace

vidmm_result vidmm_acquire_shared(vidmm_manager* mm, vidmm_resource resource, uint64_t key,
                                  uint64_t timeout_ns) {
    return guarded(mm, [&] {
        core::Manager& core = mm->core;
        const auto start = std::chrono::steady_clock::now();
        for (;;) {
            std::unique_lock lock(core.mutex);
            // The holder may be a destroyed view of this manager, and the device may be lost.
            core.lifetime.try_collect();
            core.require_device();
            Slot& root = core.slots.resolve(resource);
            core::Sharing::require_root(root);
            SharedView& view = view_of(root);
            if (view.has_turn) {
                core::fail_on(root, VIDMM_ERROR_ACQUIRED, "has been acquired by this view already");
            }
            const uint32_t changes = view.mutex.changes();
            if (const auto grant = view.mutex.try_acquire(key)) {
                core.sharing.begin_turn(root, handoff_of(grant->note), grant->was_abandoned);
                return grant->was_abandoned ? VIDMM_ABANDONED : VIDMM_OK;
            }
            const uint64_t left = core::minus(timeout_ns, core::nanoseconds_since(start));
            if (left == 0) return VIDMM_TIMEOUT;
            // Another thread may destroy the view meanwhile.
            const std::shared_ptr<core::Share> kept = root.extra->share;
            lock.unlock();
            view.mutex.sleep(changes, std::min(left, core::kWaitSliceNs));
        }
    });
}

vidmm_result vidmm_release_shared(vidmm_manager* mm, vidmm_resource resource, uint64_t key,
                                  uint64_t timeout_ns) {
    return guarded(mm, [&] {
        core::Manager& core = mm->core;
        const auto step = [&] {
            Slot& root = core.slots.resolve(resource);
            core::Handoff handoff;
            const Outcome outcome = core.sharing.end_turn(root, handoff);
            if (outcome.ok()) view_of(root).mutex.release(key, note_of(handoff));
            return outcome;
        };
        try {
            return core.run(step, {.timeout_ns = timeout_ns, .is_stall = false});
        } catch (const core::Error& error) {
            if (error.code == VIDMM_ERROR_DEVICE_LOST) abandon_after_loss(core, resource);
            throw;
        }
    });
}
