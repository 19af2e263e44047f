// The parts of a manager, the lock that guards them, and the loop that waits outside that lock.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "core/batches.hpp"
#include "core/draining.hpp"
#include "core/events.hpp"
#include "core/lanes.hpp"
#include "core/lifetime.hpp"
#include "core/locks.hpp"
#include "core/mutex.hpp"
#include "core/offers.hpp"
#include "core/readbacks.hpp"
#include "core/renaming.hpp"
#include "core/residency.hpp"
#include "core/resources.hpp"
#include "core/sets.hpp"
#include "core/sharing.hpp"
#include "core/staging.hpp"
#include "core/thread_caches.hpp"
#include "core/transfers.hpp"
#include "core/upkeep.hpp"
#include "core/usage.hpp"
#include "core/windows.hpp"

namespace vidmm::core {

// A wait looks up this often to see whether another thread has found the device lost.
constexpr uint64_t kWaitSliceNs = 20'000'000;

inline uint64_t nanoseconds_since(std::chrono::steady_clock::time_point start) {
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
    return static_cast<uint64_t>(elapsed.count());
}

// How long a call may block on the GPU.
struct Patience {
    uint64_t timeout_ns = VIDMM_NO_LIMIT;
    bool may_wait = true;
    bool is_stall = true;  // Being held up is not what the caller asked for, and is counted.
};

// The parts call each other freely, with `mutex` held unless they say otherwise. It is never held
// during a wait for the GPU, a submission, or a callback that may call back in.
// The padding keeps what is read without the lock off cache lines that are written under it.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
class Manager {
public:
    // `desc` has been checked, and has its defaults filled in.
    Manager(HostMemory* host_memory, Device& gpu, const vidmm_manager_desc& desc);
    ~Manager();
    Manager(const Manager&) = delete;
    Manager& operator=(const Manager&) = delete;

    // Takes the lock and repeats `step` until it needs nothing more from the GPU, or until memory
    // has run out and no remedy is left.
    template <class Step>
    vidmm_result run(Step step, Patience patience = {});

    // Releases the lock in the middle of a step, for work that does not throw.
    template <class Work>
    void unlocked(Work work) {
        const Heaps::Within usual(heaps, Limits::estimated);
        mutex.unlock();
        work();
        mutex.lock();
    }

    // For work that is welcome but not needed: a failure only ends it.
    template <class Work>
    void attempt(Work work) noexcept {
        try {
            work();
        } catch (const Error& error) {
            if (error.code == VIDMM_ERROR_DEVICE_LOST) lost = true;
        } catch (const std::bad_alloc&) {
        }
    }

    void require_device() const {
        if (lost.load(std::memory_order_relaxed))
            fail(VIDMM_ERROR_DEVICE_LOST, "the device is lost");
    }
    [[nodiscard]] bool may_move() const { return (config.flags & VIDMM_MANAGER_NO_MOVES) == 0; }
    void fill_stats(vidmm_stats& stats);
    // Waits for all submitted work, as far as a lost device lets it. Takes the lock.
    void drain_queues() noexcept;

    const vidmm_manager_desc config;  // Its pointers to arrays are not kept.
    HostMemory* const memory;
    Device& device;
    std::atomic<bool> lost{false};
    vidmm_manager* shell = nullptr;  // For entry points that are given only a batch.

    alignas(64) SlotTable slots;
    alignas(64) Mutex mutex;
    Events events;
    Timelines timelines;
    Lanes lanes;
    Heaps heaps;
    Usage usage;
    ThreadCaches caches;
    Lifetime lifetime;
    Resources resources;
    Batches batches;
    Residency residency;
    Windows innermost_windows;
    Windows inner_windows;
    Windows windows;
    Draining draining;
    Upkeep upkeep;
    Renaming renaming;
    Staging staging;
    Transfers transfers;
    Readbacks readbacks;
    Locks locks;
    Offers offers;
    Sets sets;
    Sharing sharing;

private:
    using Instant = std::chrono::steady_clock::time_point;
    // What a call has tried against running out of memory.
    struct Remedies {
        bool has_asked_program = false;
        Limits limits = Limits::estimated;
    };
    // True if the step is worth repeating. May release the lock meanwhile.
    bool remedy(std::unique_lock<Mutex>& lock, const Error& error, Remedies& tried);
    // Releases the lock meanwhile. `start` is when the call first waited.
    vidmm_result wait(std::unique_lock<Mutex>& lock, Fence fence, const Patience& patience,
                      Motive motive, std::optional<Instant>& start);
    vidmm_result block(std::unique_lock<Mutex>& lock, Fence fence, uint64_t timeout_ns,
                       Instant start);
};

template <class Step>
vidmm_result Manager::run(Step step, Patience patience) {
    std::unique_lock lock(mutex);
    std::optional<Instant> first_wait;
    Remedies tried;
    for (;;) {
        require_device();
        Outcome outcome;
        events.take_blame();
        heaps.begin_step();
        try {
            const Heaps::Within within(heaps, tried.limits);
            outcome = step();
        } catch (const Error& error) {
            if (remedy(lock, error, tried)) continue;
            draining.forget_resistance();
            throw;
        }
        if (outcome.ok()) return VIDMM_OK;
        // What is in the way may be a download that ends by itself.
        if (outcome.result == VIDMM_SUBMIT_FIRST && readbacks.is_reading() &&
            staging.wait_for_copies()) {
            continue;
        }
        const Motive motive = events.take_blame();
        vidmm_result result = outcome.result;
        if (result == VIDMM_STILL_DRAWING) {
            result = wait(lock, outcome.fence, patience, motive, first_wait);
        }
        const bool is_put_off = result == VIDMM_SUBMIT_FIRST || result == VIDMM_MAINTAIN_FIRST;
        if (is_put_off && patience.is_stall) events.note_put_off(motive);
        if (result != VIDMM_OK) return result;
    }
}

}  // namespace vidmm::core
