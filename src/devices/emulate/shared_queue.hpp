// Presents several queues over one. A submission that waits for a later one would block that queue
// for ever, so each is held until the signals that it waits for have gone ahead of it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "devices/emulate/traffic_meter.hpp"
#include "devices/ownership.hpp"

namespace vidmm::devices::emulate {

// Who owns an exclusive resource. One of the two is in use.
struct Owners {
    BufferOwners ranges;
    std::vector<Owner> subresources;  // By mip, then layer.
};

// What a recorded command does to bytes or subresources [begin, end).
struct RecordedClaim {
    const char* call;
    std::shared_ptr<Owners> owners;
    Claim claim;
    uint64_t begin;
    uint64_t end;
};

// A copy of one batch of commands or sparse binds, with its timeline values.
struct HeldSubmission {
    std::vector<VkSemaphore> waits;
    std::vector<uint64_t> wait_values;
    std::vector<VkPipelineStageFlags> wait_stages;
    std::vector<VkCommandBuffer> commands;
    std::vector<VkSemaphore> signals;
    std::vector<uint64_t> signal_values;
    std::vector<RecordedClaim> claims;
    std::vector<SpanningCopy> copies;
    std::vector<PageBind> binds;
    VkFence fence = VK_NULL_HANDLE;
};

HeldSubmission copy_submission(const VkSubmitInfo& info);
// Its waits and signals are widened to all stages.
HeldSubmission copy_submission(const VkSubmitInfo2& info);

// What a presented VkQueue points to.
struct PresentedQueue {
    const void* dispatch_key;  // The device's first word, by which layer_of finds the layer.
    uint32_t family;
    uint32_t index;
    std::deque<HeldSubmission> held;
    // Sparse binds are ordered among themselves, but against commands only by semaphores.
    std::deque<HeldSubmission> held_binds;
    uint64_t running_binds = 0;  // Batches that were started and have not finished.

    [[nodiscard]] bool holds_any() const {
        return !held.empty() || !held_binds.empty() || running_binds != 0;
    }
};

inline PresentedQueue& presented_queue(VkQueue handle) {
    return *reinterpret_cast<PresentedQueue*>(handle);
}

// Not thread-safe.
class SharedQueue {
public:
    using Submit = std::function<VkResult(const VkSubmitInfo&, const HeldSubmission&)>;
    // If it succeeds, finish_binds follows later.
    using StartBinds = std::function<VkResult(PresentedQueue&, HeldSubmission)>;
    using Report = std::function<void(const RecordedClaim&, const char* problem)>;

    SharedQueue(VkQueue real, Submit submit, StartBinds start_binds, Report report);

    [[nodiscard]] VkQueue real() const { return real_; }
    void add_queue(VkDevice device, uint32_t family, uint32_t index);
    // Null if there is no such queue.
    [[nodiscard]] VkQueue find_queue(uint32_t family, uint32_t index);

    void add_semaphore(VkSemaphore semaphore, bool is_timeline, uint64_t value);
    void remove_semaphore(VkSemaphore semaphore);
    void note_signal(VkSemaphore semaphore, uint64_t value);

    // Submits all that need not be held any longer, and applies its claims in that order. Returns
    // the first failure.
    VkResult release();
    [[nodiscard]] bool holds_any() const;
    // For a lost device, on which held work never runs.
    void drop_held();
    // Returns after the next release, or after a short while. `lock` guards this object.
    void await_progress(std::unique_lock<std::mutex>& lock);

    [[nodiscard]] bool is_ready(const HeldSubmission& work) const;
    // Passes work that is ready to the real queue.
    VkResult forward(const HeldSubmission& work);
    // The real queue has been given these waits.
    void note_waits(const HeldSubmission& work);
    // Leaves only the waits for timelines in `work`.
    HeldSubmission take_binary_waits(HeldSubmission& work) const;
    // If the binds' `result` is success, makes their signals and releases what waited for them.
    VkResult finish_binds(PresentedQueue& queue, HeldSubmission work, VkResult result);

private:
    struct Promise {
        bool is_timeline;
        uint64_t value;  // Signalled, or submitted to be. A binary semaphore has 0 or 1.
    };

    void apply(const RecordedClaim& recorded) const;

    VkQueue real_;
    Submit submit_;
    StartBinds start_binds_;
    Report report_;
    std::condition_variable progress_;
    std::deque<PresentedQueue> queues_;  // A deque, since handles point into it.
    std::unordered_map<VkSemaphore, Promise> promises_;
};

}  // namespace vidmm::devices::emulate
