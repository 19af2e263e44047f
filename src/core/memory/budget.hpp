// What each heap may commit, and what it holds. Under the manager's lock.
#pragma once

#include "core/base/call_context.hpp"
#include "core/gpu/device.hpp"

namespace vidmm::core {

// Memory counts against the account of its heap. Video memory also counts against one more, which
// has the caller's limit.
constexpr uint32_t kAllVideo = kMaxHeaps;
constexpr uint32_t kAccounts = kMaxHeaps + 1;
using Amounts = std::array<uint64_t, kAccounts>;  // Bytes, by account.

// In bytes.
struct MemoryUsage {
    uint64_t committed = 0;  // Blocks.
    uint64_t used = 0;       // Ranges in them that are not free.
    uint64_t fixed = 0;      // Blocks that cannot be emptied.
    // The next two are of the other blocks: data that the program needs, and the part of it that
    // may not leave the heap.
    uint64_t live = 0;
    uint64_t staying = 0;

    MemoryUsage& operator+=(const MemoryUsage& other);
    MemoryUsage& operator-=(const MemoryUsage& other);
    bool operator==(const MemoryUsage&) const = default;
};

class Budget {
public:
    Budget(Device& device, uint64_t callers_limit);

    [[nodiscard]] const Topology& topology() const { return topology_; }
    // Whether data can be paged out of the account's memory.
    [[nodiscard]] bool can_page(uint32_t account) const {
        return topology_.has_system_memory() && is_video(account);
    }
    [[nodiscard]] bool is_video(uint32_t account) const {
        return account == kAllVideo || topology_.is_video_heap(account);
    }
    // As a mask.
    [[nodiscard]] uint32_t accounts_of(uint32_t heap) const {
        return 1U << heap | uint32_t{topology_.is_video_heap(heap)} << kAllVideo;
    }
    void add(Amounts& amounts, uint32_t heap, uint64_t bytes) const {
        for_each_bit(accounts_of(heap), [&](uint32_t account) { amounts[account] += bytes; });
    }

    // Blocks keeps these up to date.
    [[nodiscard]] MemoryUsage& usage_of_heap(uint32_t heap) { return heaps_[heap].usage; }
    [[nodiscard]] MemoryUsage usage(uint32_t account) const;

    [[nodiscard]] uint64_t limit(uint32_t account, Limits limits = Limits::estimated) const;
    // What is there may stay a little above a budget that has fallen, but room that is freed is not
    // had again.
    [[nodiscard]] uint64_t growth_limit(uint32_t account, Limits limits) const;
    // The least limit among the heap's accounts.
    [[nodiscard]] uint64_t of_heap(uint32_t heap, Limits limits = Limits::estimated) const;
    // What a new block could have, if it left `reserved` to others.
    [[nodiscard]] uint64_t room(uint32_t heap, Limits limits, const Amounts& reserved = {}) const;
    // What is committed above the limits.
    [[nodiscard]] Amounts excess() const;
    [[nodiscard]] bool is_exceeded() const { return excess() != Amounts{}; }
    [[nodiscard]] bool is_system_memory_short() const;
    // The video heaps that are above a limit, or with `if_packed` would be even if they had no
    // holes.
    [[nodiscard]] uint32_t heaps_over_budget(bool if_packed = false) const;
    // Of the heaps where resources of GPU intent go.
    [[nodiscard]] uint64_t video_budget(Limits limits = Limits::estimated) const;

    void set_callers_limit(uint64_t bytes) { callers_limit_ = bytes == 0 ? kUnlimited : bytes; }
    void read_reports();
    // For a program with objects of its own, which is likely to have other allocators too. They
    // cannot ask for room, so from now on a part of the driver's budget stays free for them.
    void leave_room_for_others() {
        if (!std::exchange(leaves_room_, true)) read_reports();
    }
    // The driver has refused a block of this size, so the heap's limit is lower than we thought.
    void note_refusal(uint32_t heap, uint64_t bytes) noexcept;
    [[nodiscard]] bool has_observed_limit(uint32_t heap) const {
        return heaps_[heap].observed_limit != kUnlimited;
    }
    // Reads the reports, and forgets the limits that refusals have shown.
    void refresh();
    void next_frame(uint64_t frame) noexcept;

    // All but the counts of blocks.
    void fill_stats(vidmm_stats& stats) const;

private:
    // Larger than any heap, and small enough to add up.
    static constexpr uint64_t kUnlimited = UINT64_MAX / 4 / kMaxHeaps;

    struct Heap {
        uint64_t estimate = 0;  // What the driver's budget leaves for us, less its noise.
        uint64_t last_reported = 0;
        uint64_t least_reported = 0;  // Since lasting rises were last looked for.
        uint64_t observed_limit = kUnlimited;
        MemoryUsage usage;

        void follow(uint64_t reported);
    };

    [[nodiscard]] uint64_t total_limit(uint32_t heaps, Limits limits) const;
    [[nodiscard]] Amounts excess_of(uint64_t MemoryUsage::*bytes) const;

    Device& device_;
    const Topology& topology_;
    const uint32_t usual_video_heaps_;
    std::array<Heap, kMaxHeaps> heaps_{};
    uint64_t callers_limit_ = kUnlimited;
    bool leaves_room_ = false;
};

inline MemoryUsage& MemoryUsage::operator+=(const MemoryUsage& other) {
    return *this = {committed + other.committed, used + other.used, fixed + other.fixed,
                    live + other.live, staying + other.staying};
}

inline MemoryUsage& MemoryUsage::operator-=(const MemoryUsage& other) {
    return *this = {committed - other.committed, used - other.used, fixed - other.fixed,
                    live - other.live, staying - other.staying};
}

}  // namespace vidmm::core
