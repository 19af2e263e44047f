// A thread that runs jobs in the order in which they were posted.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

namespace engine {

class Worker {
public:
    // The future rethrows what the job threw.
    template <class Job>
    [[nodiscard]] std::future<void> post(Job job) {
        const std::lock_guard lock(mutex_);
        posted_.notify_one();
        return jobs_.emplace_back(std::move(job)).get_future();
    }

    // Waits for the jobs that were posted so far.
    void drain() {
        post([] {}).wait();
    }

private:
    void work(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (posted_.wait(lock, stop, [this] { return !jobs_.empty(); })) {
            std::packaged_task<void()> job = std::move(jobs_.front());
            jobs_.pop_front();
            lock.unlock();
            job();
            lock.lock();
        }
    }

    std::mutex mutex_;  // Guards jobs_.
    std::condition_variable_any posted_;
    std::deque<std::packaged_task<void()>> jobs_;
    // Last, so that it has finished all jobs before the other members end.
    std::jthread thread_{[this](const std::stop_token& stop) { work(stop); }};
};

}  // namespace engine
