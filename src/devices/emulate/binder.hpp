// The thread on which supplied sparse binds run, beside the driver's queue as on a real GPU.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace vidmm::devices::emulate {

// Runs jobs in the order given. Thread-safe.
class Binder {
public:
    Binder() : thread_([this] { work(); }) {}
    // Finishes the jobs first.
    ~Binder() {
        post(nullptr);
        thread_.join();
    }
    Binder(const Binder&) = delete;
    Binder& operator=(const Binder&) = delete;

    void post(std::function<void()> job) {
        {
            const std::lock_guard lock(mutex_);
            jobs_.push_back(std::move(job));
        }
        posted_.notify_one();
    }

private:
    void work() {
        for (;;) {
            std::unique_lock lock(mutex_);
            posted_.wait(lock, [this] { return !jobs_.empty(); });
            const std::function<void()> job = std::move(jobs_.front());
            jobs_.pop_front();
            lock.unlock();
            if (!job) return;
            job();
        }
    }

    std::mutex mutex_;
    std::condition_variable posted_;
    std::deque<std::function<void()>> jobs_;  // An empty one ends the thread.
    std::thread thread_;
};

}  // namespace vidmm::devices::emulate
