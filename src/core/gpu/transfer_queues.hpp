// The manager's own transfers, in one queue for each queue family. They wait there for the family's
// next ticket, and leave with it as one transfer batch. Under the manager's lock.
//
// A transfer may depend on submitted work and on earlier transfers of its own queue, and on nothing
// else. Transfer queues therefore never wait for each other's submission.
#pragma once

#include "core/gpu/timelines.hpp"

namespace vidmm::core {

class TransferQueues {
public:
    TransferQueues(HostMemory* memory, Timelines& timelines, const vidmm_manager_desc& config,
                   const Topology& topology);

    // The transfer queue of the family of one of the caller's queues.
    [[nodiscard]] uint8_t of_queue(uint32_t queue) const { return own_of_queue_[queue]; }
    // For what every family may use: the queue's own, unless that cannot copy and another can.
    [[nodiscard]] uint8_t copier_for(uint32_t queue) const { return copier_of_queue_[queue]; }
    [[nodiscard]] uint32_t family(uint32_t which) const { return queues_[which].family; }
    [[nodiscard]] uint32_t queue_count(uint32_t which) const { return queues_[which].queue_count; }
    // That of the paging queue, which shares it with no other; or kNone.
    [[nodiscard]] uint32_t paging() const { return paging_; }
    // Of the caller's queues.
    [[nodiscard]] uint32_t family_count() const { return count() - (paging_ != kNone); }
    [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(queues_.size()); }

    // Whether a transfer pushed now could be ordered after the fence.
    [[nodiscard]] bool can_follow(uint32_t which, Fence fence) const {
        return timelines_.is_submitted(fence) || is_reachable(which, fence);
    }
    // Makes that many pushes unable to fail.
    void reserve(uint32_t which, size_t count) { reserve_more(queues_[which].transfers, count); }
    // The returned fence implies `after`.
    [[gnu::noinline]] Fence push(uint32_t which, Transfer transfer, Fence after) noexcept;

    [[nodiscard]] bool has_pending(uint32_t which) const;
    // So many are waiting that their records alone take tens of MiB.
    [[nodiscard]] bool is_full(uint32_t which) const {
        constexpr size_t kMostTransfers = size_t{1} << 18;
        return queues_[which].transfers.size() >= kMostTransfers;
    }
    // What a ticket would carry now: nothing while another ticket holds earlier transfers.
    [[nodiscard]] std::span<const Transfer> available(uint32_t which) const;
    // Adds what the available transfers must run after.
    void add_dependencies(uint32_t which, TimelineValues& values) const;
    Fence take(uint32_t which) noexcept;
    // Without `submitted`, the taken transfers are pending again.
    void finish(uint32_t which, bool submitted) noexcept;

private:
    struct TransferQueue {
        uint32_t family;
        Vector<Transfer> transfers;
        size_t taken = 0;  // The first so many are in an unreported ticket.
        uint64_t open_batch = 1;
        TimelineValues after{};
        uint32_t queue_count = 0;
    };

    [[nodiscard, gnu::noinline]] bool is_reachable(uint32_t which, Fence fence) const;

    Timelines& timelines_;
    Vector<TransferQueue> queues_;
    uint32_t paging_ = kNone;
    std::array<uint8_t, kMaxQueues> own_of_queue_{};
    std::array<uint8_t, kMaxQueues> copier_of_queue_{};
};

}  // namespace vidmm::core
