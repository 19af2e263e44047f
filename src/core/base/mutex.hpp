// The manager's lock. Most sections are far shorter than a sleep and a wake-up, so it spins first.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace vidmm::core {

class Mutex {
public:
    void lock() {
        if (!mutex_.try_lock()) lock_contended();
        is_held_.store(true, std::memory_order_relaxed);
    }
    void unlock() noexcept {
        is_held_.store(false, std::memory_order_relaxed);
        mutex_.unlock();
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

    // Backing off lets the holder make several calls while the cache lines are its own.
    [[gnu::noinline]] void lock_contended() {
        constexpr int kLongestBackoff = 256;  // Pauses; some 10 microseconds in all.
        for (int backoff = 8; backoff <= kLongestBackoff; backoff *= 2) {
            for (int i = 0; i < backoff; ++i) pause();
            if (!is_held_.load(std::memory_order_relaxed) && mutex_.try_lock()) return;
        }
        mutex_.lock();
    }

    std::mutex mutex_;
    std::atomic<bool> is_held_{false};  // Only a hint, for spinning without writing.
};

}  // namespace vidmm::core
