// The manager's lock. Most sections are far shorter than a sleep and a wake-up, so it spins first.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace vidmm::core {

// Without contention, a section costs one atomic update.
class Mutex {
public:
    void lock() {
        if (!try_lock()) lock_contended();
    }
    void unlock() noexcept {
        is_held_.store(false, std::memory_order_release);
        if (has_sleeper_.load(std::memory_order_relaxed)) wake();
    }

    // Releases the lock for work that does not throw.
    template <class Work>
    void unlocked(Work work) {
        unlock();
        work();
        lock();
    }

    // Lets other threads have the lock, while this one waits for something that has no fence.
    void sleep_unlocked() {
        unlocked([] { std::this_thread::sleep_for(std::chrono::microseconds(50)); });
    }

private:
    static void pause() noexcept {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
        __builtin_ia32_pause();
#elif defined(__GNUC__) && defined(__aarch64__)
        asm volatile("yield");
#endif
    }

    bool try_lock() noexcept {
        return !is_held_.exchange(true, std::memory_order_acquire);
    }

    // Backing off lets the holder make several calls while the cache lines are its own.
    bool spin(int pauses) noexcept {
        for (int i = 0; i < pauses; ++i) pause();
        return !is_held_.load(std::memory_order_relaxed) && try_lock();
    }

    [[gnu::noinline]] void lock_contended() {
        constexpr int kShortestBackoff = 32;
        constexpr int kLongestBackoff = 512;  // Pauses; some 20 microseconds in all.
        for (;;) {
            for (int backoff = kShortestBackoff; backoff <= kLongestBackoff; backoff *= 2) {
                if (spin(backoff)) return;
            }
            std::unique_lock sleeping(sleep_mutex_);
            has_sleeper_.store(true);
            // An unlock may read that flag before its own store can be seen. The pause outlasts
            // that in practice, and the timeout in theory.
            if (spin(kShortestBackoff)) return;
            unlocked_.wait_for(sleeping, std::chrono::milliseconds(1));
        }
    }

    [[gnu::noinline]] void wake() noexcept {
        has_sleeper_.store(false);
        const std::lock_guard guard(sleep_mutex_);
        unlocked_.notify_all();
    }

    std::atomic<bool> is_held_{false};
    std::atomic<bool> has_sleeper_{false};
    std::mutex sleep_mutex_;
    std::condition_variable unlocked_;
};

}  // namespace vidmm::core
