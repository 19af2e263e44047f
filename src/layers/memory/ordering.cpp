#include "layers/memory/ordering.hpp"

#include <algorithm>
#include <chrono>

namespace vidmm::layers::memory {

using Clock = std::chrono::steady_clock;

Ordering::Ordering(Context& context, Backend& backend, const DevicePlan& plan)
    : context_(context), backend_(backend) {
    queues_.emplace_back().handle = context.queue(plan.paging_queue);
    for (const QueueId id : plan.queues) {
        if (id != plan.paging_queue) queues_.emplace_back().handle = context.queue(id);
    }
}

Ordering::~Ordering() {
    for (const Action& action : actions_) action.run();
    for (const Queue& queue : queues_) {
        if (queue.tail != VK_NULL_HANDLE)
            context_.next.DestroySemaphore(context_.device, queue.tail, nullptr);
    }
}

Queue& Ordering::queue(VkQueue handle) {
    return *std::ranges::find(queues_, handle, &Queue::handle);
}

Ordering::Pause::Pause(Ordering& ordering) : ordering_(ordering) {
    // On one queue, whatever holds a move up holds the later work up anyway.
    if (ordering.queues_.size() > 1 && !ordering.will_finish()) return;
    for (Queue& queue : ordering.queues_) {
        const bool is_needed = queue.has_unmarked_work || &queue == &ordering.queues_.front();
        if (is_needed && !locks_.emplace_back(queue.mutex, std::try_to_lock)) {
            locks_.clear();
            return;
        }
    }
    is_held_ = ordering.is_paused_ = true;
    ordering.backend_.core().hold_pages(false);
}

Ordering::Pause::~Pause() {
    if (!is_held_) return;
    ordering_.backend_.core().hold_pages(true);
    try {
        if (ordering_.backend_.has_moves) ordering_.flush();
    } catch (...) {
        // The moves stay pending, and the next submit tries again or fails.
    }
    ordering_.is_paused_ = false;
}

void Ordering::remove_timeline(VkSemaphore semaphore) {
    if (timelines_.erase(semaphore) == 0) return;
    for (Queue& queue : queues_) {
        std::erase_if(queue.held,
                      [&](const TimelineStep& step) { return step.semaphore == semaphore; });
    }
}

void Ordering::note(Queue& queue, TimelineStep step) {
    if (!timelines_.contains(step.semaphore)) return;
    queue.held.push_back(step);
    advance(queue);
}

// A signal counts only once every wait before it on its queue is sure to be met.
bool Ordering::advance(Queue& queue) {
    const size_t before = queue.held.size();
    for (; !queue.held.empty(); queue.held.pop_front()) {
        const auto [semaphore, value, is_wait] = queue.held.front();
        uint64_t& sure = timelines_.at(semaphore);
        if (sure >= value) continue;
        // The host and other processes signal unseen.
        uint64_t reached = is_wait ? 0 : value;
        if (is_wait) context_.next.GetSemaphoreCounterValue(context_.device, semaphore, &reached);
        sure = std::max(sure, reached);
        if (sure < value) break;
    }
    return queue.held.size() != before;
}

bool Ordering::will_finish() {
    while (std::ranges::any_of(queues_, [this](Queue& queue) { return advance(queue); })) {
    }
    return std::ranges::all_of(queues_, [](const Queue& queue) { return queue.held.empty(); });
}

// A wait covers all that is submitted later, and a signal all that was submitted before.
void Ordering::submit_empty(const Queue& queue, VkSemaphore semaphore, uint64_t value,
                            bool is_wait) const {
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const uint32_t waits = is_wait ? 1 : 0;
    const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               nullptr,
                                               waits,
                                               &value,
                                               1 - waits,
                                               &value};
    const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            &values,
                            waits,
                            &semaphore,
                            &stage,
                            0,
                            nullptr,
                            1 - waits,
                            &semaphore};
    require(context_.next.QueueSubmit(queue.handle, 1, &info, VK_NULL_HANDLE));
}

void Ordering::mark_tail(Queue& queue) {
    if (!queue.has_unmarked_work) return;
    if (queue.tail == VK_NULL_HANDLE)
        queue.tail = vulkan::create_timeline(backend_.device().dispatch());
    submit_empty(queue, queue.tail, queue.tail_value + 1, false);
    ++queue.tail_value;
    queue.has_unmarked_work = false;
}

void Ordering::flush() {
    // Reporting a ticket can let a waiting request move more.
    while (has_pending()) {
        if (backend_.has_moves) {
            if (!is_paused_) throw Failure{VK_ERROR_OUT_OF_DEVICE_MEMORY};
            for (Queue& queue : queues_) {
                mark_tail(queue);
                if (queue.tail_value != 0)
                    backend_.device().binder(0).follow(queue.tail, queue.tail_value);
            }
        }
        const bool had_moves = std::exchange(backend_.has_moves, false);
        const Clock::time_point start = Clock::now();
        try {
            backend_.core().submit(0, {}, {}, &last_ticket_);
        } catch (...) {
            backend_.has_moves = had_moves;
            throw;
        }
        // Where binds are slow, they take tens or hundreds of milliseconds inside the call.
        slow_flushes_ =
            Clock::now() - start > std::chrono::milliseconds(30) ? slow_flushes_ + 1 : 0;
    }
    // Draining memory that has no pages yet moves nothing.
    backend_.has_moves = false;
}

void Ordering::prepare_submit(Queue& queue) {
    Queue& paging = queues_.front();
    {
        // Only vkDeviceWaitIdle holds the layer's own queue for long, and never beside a submit.
        const std::lock_guard lock(paging.mutex);
        flush();
    }
    if (&queue != &paging && queue.followed_ticket != last_ticket_) {
        submit_empty(queue, backend_.device().semaphore(0), last_ticket_, true);
        queue.followed_ticket = last_ticket_;
    }
    queue.has_unmarked_work = true;
}

void Ordering::after_pending(std::function<void()> action) {
    actions_.push_back({last_ticket_ + (has_pending() ? 1 : 0), std::move(action)});
    // A program may go on making and destroying for long without a submit.
    catch_up();
}

void Ordering::catch_up() {
    if (const std::unique_lock lock(queues_.front().mutex, std::try_to_lock); lock) flush();
    run_ready_actions();
}

void Ordering::run_ready_actions() {
    if (actions_.empty()) return;
    const uint64_t done = backend_.device().completed_value(0);
    while (!actions_.empty() && actions_.front().ticket <= done) {
        const Action action = std::move(actions_.front());
        actions_.pop_front();
        action.run();
    }
}

}  // namespace vidmm::layers::memory
