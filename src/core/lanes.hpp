// The manager's own transfers, waiting for a ticket of their queue family. Under the manager's
// lock.
//
// A transfer may depend on submitted work and on earlier transfers of its own lane, and on nothing
// else. Lanes therefore never wait for each other's submission.
#pragma once

#include "core/timelines.hpp"

namespace vidmm::core {

class Lanes {
public:
    Lanes(HostMemory* memory, Timelines& timelines, std::span<const vidmm_queue_desc> queues,
          const Topology& topology);

    [[nodiscard]] uint8_t of_queue(uint32_t queue) const { return lane_of_queue_[queue]; }
    // For what every family may use: the queue's own lane, unless that cannot copy and another can.
    [[nodiscard]] uint8_t copier_for(uint32_t queue) const { return copier_of_queue_[queue]; }
    [[nodiscard]] uint32_t family(uint32_t lane) const { return lanes_[lane].family; }
    [[nodiscard]] uint32_t queue_count(uint32_t lane) const { return lanes_[lane].queue_count; }
    [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(lanes_.size()); }

    [[nodiscard]] bool can_follow(uint32_t lane, Fence fence) const;
    // Makes that many pushes unable to fail.
    void reserve(uint32_t lane, size_t count) { reserve_more(lanes_[lane].transfers, count); }
    // The returned fence implies `after`.
    Fence push(uint32_t lane, Transfer transfer, Fence after) noexcept;

    [[nodiscard]] bool has_pending(uint32_t lane) const;
    // So many are waiting that their records alone take tens of MiB.
    [[nodiscard]] bool is_full(uint32_t lane) const {
        constexpr size_t kMostTransfers = size_t{1} << 18;
        return lanes_[lane].transfers.size() >= kMostTransfers;
    }
    // What a ticket would carry now: nothing while another ticket holds earlier transfers.
    [[nodiscard]] std::span<const Transfer> available(uint32_t lane) const;
    // Adds what the available transfers must run after.
    void add_dependencies(uint32_t lane, Clock& clock) const;
    Fence take(uint32_t lane) noexcept;
    // Without `submitted`, the taken transfers are pending again.
    void finish(uint32_t lane, bool submitted) noexcept;

private:
    struct Lane {
        uint32_t family;
        Vector<Transfer> transfers;
        size_t taken = 0;  // The first so many are in an unreported ticket.
        uint64_t open_packet = 1;
        Clock after{};
        uint32_t queue_count = 0;
    };

    Timelines& timelines_;
    Vector<Lane> lanes_;
    std::array<uint8_t, kMaxQueues> lane_of_queue_{};
    std::array<uint8_t, kMaxQueues> copier_of_queue_{};
};

}  // namespace vidmm::core
