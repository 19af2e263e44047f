// Blocks of device memory, the pools that they form, and the budget that they count against.
// Under the manager's lock, but for the functions marked otherwise.
#pragma once

#include <unordered_map>

#include "core/ranges.hpp"
#include "core/timelines.hpp"

namespace vidmm::core {

constexpr size_t kPriorities = 5;
constexpr size_t priority_rank(int priority) {
    return static_cast<size_t>(priority - VIDMM_PRIORITY_MINIMUM);
}

// Lifetimes that would fragment each other live in separate blocks.
enum class PoolClass : uint8_t { pinned, movable, transient };

// Why a block is being emptied, which says how far to go for it.
enum class Drain : uint8_t {
    none,
    compact,   // Only into free ranges elsewhere.
    repack,    // Also into a new block of just the size needed.
    make_way,  // Also by paging out what is cold.
    evict,     // By paging out whatever it takes.
};

// Whether the driver's budget, which is only an estimate, is kept to.
enum class Limits : uint8_t { estimated = 1, hard };

class Events;
struct Pool;

struct Block : DeviceMemory {
    Pool* pool = nullptr;
    uint32_t id = 0;
    uint32_t first_range = kNone;
    uint64_t used = 0;
    // Free ranges may still be read or written until this passes. Only movable blocks have one.
    Fence hazard;
    uint64_t idle_since = 0;   // The frame in which a range of it was last freed.
    uint64_t stuck_until = 0;  // No new attempt to empty it before this frame.
    Drain drain = Drain::none;
    uint64_t drain_since = 0;                 // The frame in which it was marked.
    Limits drain_limits = Limits::estimated;  // Those of the call that marked it.
    // Why it is stuck: some of it had nowhere to go within these limits.
    Limits resisted_eviction{};
    int priority = 0;  // As the driver has it.
    // Bytes of ranges that have a priority of their own, from the lowest to the highest.
    std::array<uint64_t, kPriorities> reprioritised{};
    bool is_video = false;
    bool is_dedicated = false;
    bool is_past_estimate = false;  // The driver gave it for a need that nothing else could meet.
    bool is_imported = false;       // The caller's memory, which is in no budget.
    void (*on_release)(void*, void*) = nullptr;
    void* release_user = nullptr;
    void* release_data = nullptr;

    [[nodiscard]] bool is_open() const { return drain == Drain::none && !is_dedicated; }
};

struct Pool {
    explicit Pool(HostMemory* memory) : blocks(memory) {}
    uint32_t key = 0;
    uint32_t type = 0;
    PoolClass pool_class = PoolClass::pinned;
    uint64_t capacity = 0;  // This and `used` count open blocks only.
    uint64_t used = 0;
    Vector<Block*> blocks;
    FreeBins bins;

    [[nodiscard]] int priority() const { return static_cast<int>(key % 3) - 1; }
};

// What to place, whatever the memory type.
struct Request {
    Needs needs;
    PoolClass pool_class = PoolClass::pinned;
    AllocationExtras extras;
    uint64_t company = 0;    // Bytes, its own included, that a new block should hold if it can.
    uint64_t spared = 0;     // Bytes of budget that a new block should leave for other blocks.
    bool is_tight = false;   // A new block gets no room beyond that.
    bool is_urgent = false;  // May take the part of the budget that is set aside.
};

// A request as it falls in one memory type.
struct Fit {
    uint32_t pool_key = 0;
    uint32_t type = 0;
    uint64_t size = 0;
    uint64_t alignment = 0;

    // From the fit of the smallest request that is otherwise like `needs`.
    [[nodiscard]] Fit grown_to(const Needs& needs) const {
        const uint64_t both = larger(alignment, needs.alignment);
        // Rounding to a small alignment saves tracking slivers that little could use.
        const uint64_t unit = needs.fills_alignment ? both : larger(alignment, smaller(both, 256));
        return {pool_key, type, align_up(needs.size, unit), both};
    }
};

// Bytes of blocks that have to go.
struct Shortfall {
    std::array<uint64_t, kMaxHeaps> in_heap{};
    uint64_t in_video = 0;

    [[nodiscard]] uint64_t bytes() const { return std::max(in_video, std::ranges::max(in_heap)); }
};

class Heaps {
public:
    static constexpr uint32_t kPoolKeys = kMaxTypes * 3 * 2 * 3;

    // Sets the limits for a scope.
    class Within {
    public:
        Within(Heaps& heaps, Limits limits) noexcept
            : heaps_(heaps), outer_(std::exchange(heaps.limits_, limits)) {}
        ~Within() { heaps_.limits_ = outer_; }
        Within(const Within&) = delete;
        Within& operator=(const Within&) = delete;

    private:
        Heaps& heaps_;
        Limits outer_;
    };

    Heaps(HostMemory* memory, Device& device, Timelines& timelines, const Events& events);
    ~Heaps();
    Heaps(const Heaps&) = delete;
    Heaps& operator=(const Heaps&) = delete;

    // These three need no lock.
    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] bool has_system_memory() const {
        return (topology_.slice_types & ~topology_.video_types) != 0;
    }
    [[nodiscard]] Fit fit(const Needs& needs, PoolClass pool_class, int priority,
                          uint32_t type) const;

    [[nodiscard]] Range& range(uint32_t index) const { return ranges_[index]; }
    [[nodiscard]] Block& block_of(uint32_t range) const { return *blocks_[ranges_[range].block]; }
    [[nodiscard]] Pool* pool(uint32_t key) const { return pools_[key].get(); }
    [[nodiscard]] const Vector<Pool*>& pools() const { return pool_list_; }
    [[nodiscard]] bool wants_own_block(const Request& request) const;

    // Each returns a taken range, or kNone.
    uint32_t take_free(const Fit& fit);
    uint32_t take_new(const Fit& fit, const Request& request);
    uint32_t take_at(uint32_t free_range, uint64_t size, uint64_t alignment);
    uint32_t take_imported(uint32_t type, const Request& request);
    // Returns the free range that it has become part of. The block stays until `tidy`.
    uint32_t give_back(uint32_t range) noexcept;

    // Types whose memory could not be mapped in this frame.
    [[nodiscard]] uint32_t unmappable_types() const { return unmappable_types_; }
    void forget_unmappable_types() noexcept { unmappable_types_ = 0; }
    [[nodiscard]] bool has_all_allocations() const {
        return block_count() >= topology_.max_block_count;
    }

    void make_spanning_buffer(Block& block);
    // The driver is given the highest priority that a range of the block has.
    void set_priority(uint32_t range, int priority);
    [[nodiscard]] bool resists(const Block& block) const {
        return block.resisted_eviction >= limits_ && block.stuck_until > frame_;
    }
    void note_resistance(Block& block, uint64_t frames) const noexcept {
        block.resisted_eviction = limits_;
        block.stuck_until = std::max(block.stuck_until, frame_ + frames);
    }
    void set_drain(Block& block, Drain drain) noexcept;
    // Null once it has been freed or reopened.
    [[nodiscard]] Block* draining_block(uint32_t id) const {
        return blocks_[id] && blocks_[id]->drain != Drain::none ? blocks_[id].get() : nullptr;
    }
    [[nodiscard]] uint32_t draining_count() const { return draining_count_; }

    // Frees the empty blocks that are not worth keeping, or with `all` every one that it can.
    void tidy(bool all = false) noexcept;
    void next_frame() noexcept;
    [[nodiscard]] uint64_t frame() const { return frame_; }

    void set_limit(uint64_t bytes) { video_limit_ = bytes == 0 ? UINT64_MAX : bytes; }
    [[nodiscard]] bool is_within_limit() const { return video_committed_ <= video_limit_; }
    // Keeps requests that are not urgent from taking the last `bytes` of the budget.
    void set_aside(uint64_t bytes) { set_aside_ = bytes; }
    void widen_set_aside(uint64_t bytes) { set_aside_ += set_aside_ != 0 ? bytes : 0; }
    // Also forgets what failed allocations have taught.
    void reread_budget();
    [[nodiscard]] Limits limits() const { return limits_; }
    void begin_step() noexcept { was_held_back_ = has_planned_ = false; }
    // Whether an estimate has refused anything in this step.
    [[nodiscard]] bool was_held_back() const { return was_held_back_; }
    void note_need(uint32_t type, uint64_t bytes) noexcept;
    // For resources of these video types, or of GPU intent.
    [[nodiscard]] uint64_t budget_of(uint32_t types) const;
    [[nodiscard]] uint64_t video_budget() const { return budget_of(usual_video_types_); }
    // The same, if the driver's estimate were ignored and each heap could be filled.
    [[nodiscard]] uint64_t video_capacity() const;
    // False if no heap of these types would have room even if it were empty.
    bool could_hold(uint32_t types, uint64_t bytes);
    // The one with the most memory, and among those the best for the intent.
    [[nodiscard]] uint32_t roomiest_type(uint32_t intent, uint32_t types) const;
    // The heaps in which freeing something could help a request for these types, as a mask.
    [[nodiscard]] uint32_t rival_heaps(uint32_t types, uint64_t bytes) const;
    // The video heaps whose contents could not all stay even if they were packed tightly.
    [[nodiscard]] uint32_t overfull_heaps() const;
    [[nodiscard]] uint32_t heaps_over_budget() const;
    [[nodiscard]] uint64_t video_used() const;
    [[nodiscard]] uint64_t transient_video_used() const { return transient_video_used_; }
    [[nodiscard]] uint64_t room(uint32_t type) const;
    // What stands in the way of `bytes` more in `type`.
    [[nodiscard]] Shortfall shortfall(uint32_t type = 0, uint64_t bytes = 0) const;
    // How much of the shortfall freeing the block would mend.
    [[nodiscard]] uint64_t relief(const Shortfall& shortfall, const Block& block) const;
    void deduct(Shortfall& shortfall, const Block& block) const;
    void fill_stats(vidmm_stats& stats) const;

private:
    struct Heap {
        uint64_t estimate = 0;         // What the driver's budget leaves for us, less its noise.
        uint64_t least_reported = 0;   // Since lasting rises were last looked for.
        uint64_t learnt = UINT64_MAX;  // What we held when the driver last refused.
        uint64_t committed = 0;
        uint64_t used = 0;
        uint32_t block_count = 0;

        [[nodiscard]] uint64_t budget() const { return std::min(estimate, learnt); }
        void follow(uint64_t reported);
    };

    [[nodiscard]] uint64_t limit(uint32_t heap) const;
    [[nodiscard]] size_t block_count() const { return blocks_.size() - unused_ids_.size(); }
    [[nodiscard]] uint64_t usable_room(const Fit& fit, const Request& request, uint64_t least);
    void update_priority(Block& block) noexcept;
    void forget_priority(Block& block, uint32_t range) noexcept;

    [[nodiscard]] Heap& heap_of(uint32_t type) { return heaps_[topology_.heap_of_type[type]]; }
    [[nodiscard]] bool is_video_heap(uint32_t heap) const {
        return (topology_.video_heaps >> heap & 1) != 0;
    }
    [[nodiscard]] static FreeBins* bins_of(const Block& block) {
        return block.is_open() ? &block.pool->bins : nullptr;
    }
    void read_reports();
    void follow_lasting_rises() noexcept;
    Pool& pool_for(const Fit& fit, PoolClass pool_class);
    [[nodiscard]] uint64_t block_size_for(const Pool& pool, const Fit& fit, const Request& request,
                                          uint64_t room) const;
    Block* add_block(Pool& pool, Block shape, const AllocationExtras& extras);
    void free_block(Block& block) noexcept;
    void tell_of(const Block& block, vidmm_event_kind kind) const noexcept;
    void count_use(Block& block, uint64_t bytes) noexcept;
    [[nodiscard]] bool worth_keeping(const Block& block) const;

    HostMemory* memory_;
    Device& device_;
    Timelines& timelines_;
    const Events& events_;
    const Topology topology_;
    const uint32_t usual_video_types_;
    Ranges ranges_;
    Vector<Owned<Block>> blocks_;  // By id, with gaps.
    Vector<uint32_t> unused_ids_;
    Vector<Block*> empty_blocks_;
    std::array<Owned<Pool>, kPoolKeys> pools_;
    Vector<Pool*> pool_list_;
    std::array<Heap, kMaxHeaps> heaps_{};
    std::pmr::unordered_map<uint32_t, int> range_priorities_;  // Those that were changed.
    Limits limits_ = Limits::estimated;
    bool was_held_back_ = false;
    bool has_planned_ = false;  // This step has read the budget for an urgent request.
    uint32_t unmappable_types_ = 0;
    uint64_t video_limit_ = UINT64_MAX;
    uint64_t video_committed_ = 0;
    uint64_t transient_video_used_ = 0;
    uint64_t set_aside_ = 0;
    uint64_t frame_ = 0;
    uint32_t draining_count_ = 0;
};

inline Fit Heaps::fit(const Needs& needs, PoolClass pool_class, int priority, uint32_t type) const {
    // Optimal images are padded to whole granularity pages, so placement never looks at
    // neighbours. Where pages are too large for that, they get blocks of their own.
    constexpr uint64_t kLargestPaddedPage = 4 * kKiB;
    const bool apart = needs.is_optimal && topology_.granularity > kLargestPaddedPage;
    uint64_t unit = kRangeUnit;
    if (needs.is_optimal && !apart) unit = std::max(unit, topology_.granularity);
    if ((topology_.noncoherent_types >> type & 1) != 0) unit = std::max(unit, topology_.flush_atom);

    // The manager ranks movable resources itself; pinned ones are the driver's to rank.
    const bool ranked = topology_.has_priorities && pool_class == PoolClass::pinned;
    const auto tier = static_cast<uint32_t>(1 + (ranked ? std::clamp(priority, -1, 1) : 0));
    const uint32_t key = ((type * 3 + static_cast<uint32_t>(pool_class)) * 2 + apart) * 3 + tier;
    return Fit{key, type, unit, unit}.grown_to(needs);
}

}  // namespace vidmm::core
