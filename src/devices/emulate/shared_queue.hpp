// Presents several queues over one. A submission that waits for a later one would block that queue
// for ever, so each is held until the signals that it waits for have gone ahead of it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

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

// A copy of a VkSubmitInfo with its timeline values.
struct HeldSubmission {
    std::vector<VkSemaphore> waits;
    std::vector<uint64_t> wait_values;
    std::vector<VkPipelineStageFlags> wait_stages;
    std::vector<VkCommandBuffer> commands;
    std::vector<VkSemaphore> signals;
    std::vector<uint64_t> signal_values;
    std::vector<RecordedClaim> claims;
    VkFence fence = VK_NULL_HANDLE;
};

HeldSubmission copy_submission(const VkSubmitInfo& info);

// What a presented VkQueue points to.
struct PresentedQueue {
    const void* dispatch_key;  // The real queue's first word, by which layer_of finds the layer.
    uint32_t family;
    uint32_t index;
    std::deque<HeldSubmission> held;
};

inline PresentedQueue& presented_queue(VkQueue handle) {
    return *reinterpret_cast<PresentedQueue*>(handle);
}

// Not thread-safe.
class SharedQueue {
public:
    using Submit = std::function<VkResult(const VkSubmitInfo&, VkFence)>;
    using Report = std::function<void(const RecordedClaim&, const char* problem)>;

    SharedQueue(VkQueue real, Submit submit, Report report);

    [[nodiscard]] VkQueue real() const { return real_; }
    void add_queue(uint32_t family, uint32_t index);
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

private:
    struct Promise {
        bool is_timeline;
        uint64_t value;  // Signalled, or submitted to be. A binary semaphore has 0 or 1.
    };

    [[nodiscard]] bool is_ready(const HeldSubmission& work) const;
    VkResult forward(const HeldSubmission& work);
    void apply(const RecordedClaim& recorded) const;

    VkQueue real_;
    Submit submit_;
    Report report_;
    std::deque<PresentedQueue> queues_;  // A deque, since handles point into it.
    std::unordered_map<VkSemaphore, Promise> promises_;
};

}  // namespace vidmm::devices::emulate
