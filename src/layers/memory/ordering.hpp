// Orders the layer's binds and copies against the program's work, on the GPU alone. Under the
// device's lock.
//
// The layer does not know all that a submission touches. So a move waits for everything that each
// queue has been given, and everything after it waits for the move.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "layers/memory/backend.hpp"

namespace vidmm::layers::memory {

struct TimelineStep {
    VkSemaphore semaphore;
    uint64_t value;
    bool is_wait;
};

struct Queue {
    VkQueue handle = nullptr;
    // Held for every call on the queue. It is taken before the device's lock, and else only tried.
    std::recursive_mutex mutex;
    VkSemaphore tail = VK_NULL_HANDLE;  // Counts the times that its work so far was marked.
    uint64_t tail_value = 0;
    bool has_unmarked_work = false;
    uint64_t followed_ticket = 0;
    // The program's waits and signals, from the first wait that may never be met.
    std::deque<TimelineStep> held;
};

class Ordering {
public:
    Ordering(Context& context, Backend& backend, const DevicePlan& plan);
    // The device is idle.
    ~Ordering();
    Ordering(const Ordering&) = delete;
    Ordering& operator=(const Ordering&) = delete;

    // While one is held, pages may move. It is not held if another thread is using a queue, or if a
    // move could deadlock.
    class Pause {
    public:
        explicit Pause(Ordering& ordering);
        ~Pause();
        Pause(const Pause&) = delete;
        Pause& operator=(const Pause&) = delete;
        [[nodiscard]] bool is_held() const { return is_held_; }

    private:
        Ordering& ordering_;
        std::vector<std::unique_lock<std::recursive_mutex>> locks_;
        bool is_held_ = false;
    };

    // These two need no lock.
    [[nodiscard]] Queue& queue(VkQueue handle);
    // Keeps the layer off all queues, but for the program's own calls on them.
    [[nodiscard]] std::unique_lock<std::recursive_mutex> lock_out() {
        return std::unique_lock(queues_.front().mutex);
    }

    void add_timeline(VkSemaphore semaphore) { timelines_[semaphore] = {}; }
    void remove_timeline(VkSemaphore semaphore);
    // Of the program's submissions, in their order. Binary semaphores are passed over.
    void note(Queue& queue, TimelineStep step);
    // Whether all submitted work will finish without a further call of the program's.
    [[nodiscard]] bool will_finish();

    // With the queue's lock, before the program submits to it: sends what is pending ahead.
    void prepare_submit(Queue& queue);
    // With the queue's lock, before that is held for long: lets pauses do without it.
    void prepare_wait(Queue& queue) {
        if (&queue != &queues_.front()) mark_tail(queue);
    }
    // Submits what is pending. There are no moves among it outside a pause.
    void flush();
    [[nodiscard]] uint64_t last_ticket() const { return last_ticket_; }
    // Runs `action` once the binds and moves so far are done, since they may name what it destroys.
    void after_pending(std::function<void()> action);
    void run_ready_actions();
    // The same, after a flush if the paging queue is free.
    void catch_up();
    [[nodiscard]] bool has_actions() const { return !actions_.empty(); }

    [[nodiscard]] bool have_binds_slowed() const { return slow_flushes_ >= 3; }

private:
    struct Action {
        uint64_t ticket;
        std::function<void()> run;
    };

    [[nodiscard]] bool has_pending() const { return backend_.core().pending_queues() != 0; }
    // Whether it has got past any held step.
    bool advance(Queue& queue);
    void mark_tail(Queue& queue);
    void submit_empty(const Queue& queue, VkSemaphore semaphore, uint64_t value,
                      bool is_wait) const;

    Context& context_;
    Backend& backend_;
    std::deque<Queue> queues_;  // The paging queue is the first.
    // The value that each has, or will reach without a further call of the program's.
    std::unordered_map<VkSemaphore, uint64_t> timelines_;
    std::deque<Action> actions_;
    uint64_t last_ticket_ = 0;
    uint32_t slow_flushes_ = 0;  // In a row.
    bool is_paused_ = false;
};

}  // namespace vidmm::layers::memory
