// Carries the manager's events out of its lock, and off the thread that caused them.
#pragma once

#include <vidmm/vidmm.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

namespace vidmm::trace::replay {

class EventQueue {
public:
    using Clock = std::chrono::steady_clock;

    struct Entry {
        vidmm_event event;  // Its pointers are no longer valid.
        Clock::time_point time;
        bool is_own_work = false;
    };

    // The trace tells the rest. Asking for creations would turn the manager's thread caches off,
    // and so change what is being watched.
    static constexpr uint64_t kKinds =
        VIDMM_EVENTS_MOVES | VIDMM_EVENT_BIT(VIDMM_EVENT_DISCARDED) |
        VIDMM_EVENT_BIT(VIDMM_EVENT_RENAMED) | VIDMM_EVENT_BIT(VIDMM_EVENT_WAITED) |
        VIDMM_EVENT_BIT(VIDMM_EVENT_PUT_OFF) | VIDMM_EVENT_BIT(VIDMM_EVENT_BLOCK_ALLOCATED) |
        VIDMM_EVENT_BIT(VIDMM_EVENT_BLOCK_FREED);

    void push(const vidmm_event& event) {
        const std::lock_guard lock(mutex_);
        entries_.push_back({event, Clock::now(), is_own_work()});
    }

    // Whether the calling thread is working for the replayer, and not for the trace.
    [[nodiscard]] bool is_own_work() const { return own_worker_ == std::this_thread::get_id(); }
    void set_own_work(bool is_own) {
        own_worker_ = is_own ? std::this_thread::get_id() : std::thread::id();
    }

    // Replaces the contents of `entries`.
    void take(std::vector<Entry>& entries) {
        entries.clear();
        const std::lock_guard lock(mutex_);
        entries.swap(entries_);
    }

private:
    std::atomic<std::thread::id> own_worker_;
    std::mutex mutex_;
    std::vector<Entry> entries_;
};

inline bool is_move(const vidmm_event& event) {
    return (VIDMM_EVENT_BIT(event.kind) & VIDMM_EVENTS_MOVES) != 0;
}

}  // namespace vidmm::trace::replay
