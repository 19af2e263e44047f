// All blocks and pools, and the ranges in them. Under the manager's lock.
#pragma once

#include <unordered_map>

#include "core/base/events.hpp"
#include "core/gpu/timelines.hpp"
#include "core/memory/block.hpp"

namespace vidmm::core {

struct BlocksParts {
    Device& device_;
    Timelines& timelines_;
    const Events& events_;
    Budget& budget_;
};

class Blocks : BlocksParts {
public:
    // Without `may_move`, every block that holds live data counts as fixed.
    Blocks(HostMemory* memory, BlocksParts parts, bool may_move);
    ~Blocks();
    Blocks(const Blocks&) = delete;
    Blocks& operator=(const Blocks&) = delete;

    [[nodiscard]] RangeRequest request_for(const MemoryRequirements& requirements,
                                           PoolClass pool_class, int priority, uint32_t type) const;

    [[nodiscard]] Range& range(uint32_t index) const { return ranges_[index]; }
    [[nodiscard]] Block& block_of(uint32_t range) const { return *blocks_[ranges_[range].block]; }
    // Null once it has been freed.
    [[nodiscard]] Block* find(uint32_t id) const { return blocks_[id].get(); }
    [[nodiscard]] Pool* pool(uint32_t key) const { return pools_[key].get(); }
    [[nodiscard]] const Vector<Pool*>& pools() const { return pool_list_; }
    template <class Visit>
    void for_each(Visit visit) const {
        for (const Pool* pool : pool_list_) {
            for (Block* block : pool->blocks) visit(*block);
        }
    }
    // Bytes of ranges in video memory that hold versions of dynamic buffers.
    [[nodiscard, gnu::noinline]] uint64_t video_version_bytes() const;
    [[nodiscard]] bool may_move() const { return may_move_; }
    // Whether something in it cannot be moved or purged until the program lets go of it.
    [[nodiscard]] bool is_fixed(const Block& block) const {
        return block.pins != 0 || (block.live != 0 && !block.is_movable);
    }
    [[nodiscard]] MemoryUsage usage_of(const Block& block) const;
    // Every change to a block's `staying` or `pins` is made through this.
    template <class Change>
    void update(Block& block, Change change) noexcept {
        *block.usage -= usage_of(block);
        change();
        *block.usage += usage_of(block);
    }
    // `bytes` wraps around to take some away.
    static void add_live(Block& block, uint64_t bytes) noexcept {
        const uint64_t before = std::exchange(block.live, block.live + bytes);
        if (block.pins != 0) return;
        if (block.is_movable) {
            block.usage->live += bytes;
        } else if (before == 0 || block.live == 0) {
            block.usage->fixed +=
                (block.live != 0 ? block.size : 0) - (before != 0 ? block.size : 0);
        }
    }

    // Whether a shared block of its pool is large enough for four like it.
    [[nodiscard]] bool is_small_in_pool(const RangeRequest& request) const;
    // A free range that holds the request, which is then taken; or kNone.
    [[gnu::noinline]] uint32_t take_free(const RangeRequest& request);
    // An aligned part of a free range that holds it.
    uint32_t take_at(uint32_t free_range, uint64_t size, uint64_t alignment);
    // Returns the free range that it has become part of. An empty block stays until `free_empty`.
    [[gnu::noinline]] uint32_t release(uint32_t range) noexcept;

    // A block whose first range is free and covers it. Null if the driver refuses.
    Block* allocate(const RangeRequest& request, uint64_t size, AllocationExtras extras);
    Block* import(uint32_t type, uint64_t size, const void* chain);
    Block& add_sparse(uint32_t type, uint64_t size);
    Pool& pool_for(const RangeRequest& request);
    [[nodiscard]] bool has_all_allocations() const {
        return block_count() >= budget_.topology().max_block_count;
    }
    // Types whose memory could not be mapped lately.
    [[nodiscard]] uint32_t unmappable_types() const { return unmappable_types_; }
    void forget_unmappable_types() noexcept { unmappable_types_ = 0; }
    void make_spanning_buffer(Block& block) {
        if (block.buffer == 0) device_.make_spanning_buffer(block);
    }
    // The driver is given the highest priority that a range of the block has.
    void set_priority(uint32_t range, int priority);
    [[nodiscard]] bool has_own_priority(uint32_t range) const {
        return !range_priorities_.empty() && range_priorities_.contains(range);
    }

    // A block that is being evacuated takes no new ranges.
    void set_evacuation(Block& block, Evacuation evacuation, uint32_t reservation = 0) noexcept;
    [[nodiscard]] uint32_t evacuation_count() const { return evacuation_count_; }

    // Frees the empty blocks that are not worth keeping, or with `all` every one that it can.
    // `video_only` limits `all` to video memory.
    [[gnu::noinline]] void free_empty(bool all = false, bool video_only = false) noexcept;
    // The same, if a block has become empty since.
    void free_newly_empty() noexcept {
        if (has_newly_empty_) free_empty();
    }
    // The smallest empty exclusive block of the pool for which `suits` is true, or null.
    template <class Suits>
    [[nodiscard]] Block* find_spare(uint32_t pool_key, Suits suits) const {
        Block* best = nullptr;
        for (Block* block : empty_blocks_) {
            if (block->pool->key == pool_key && block->is_exclusive && !block->is_dedicated &&
                block->evacuation == Evacuation::none &&
                (best == nullptr || block->size < best->size) && suits(*block))
                best = block;
        }
        return best;
    }

private:
    static constexpr uint32_t kPriorityTiers = 3;
    // The usual pool, that of optimal images where they are apart, and that of relocatable memory.
    static constexpr uint32_t kGroups = 3;
    static constexpr uint32_t kPoolKeys = kMaxTypes * kPoolClasses * kGroups * kPriorityTiers;

    [[nodiscard]] size_t block_count() const { return blocks_.size() - unused_ids_.size(); }
    [[nodiscard]] static FreeBins* bins_of(const Block& block) {
        return block.takes_ranges() ? &block.pool->bins : nullptr;
    }
    Block* add_block(Pool& pool, const Block& shape, const AllocationExtras& extras);
    void free_block(Block& block) noexcept;
    void emit(const Block& block, vidmm_event_kind kind) const noexcept;
    [[gnu::noinline]] void decide_sharing(RangeRequest& request,
                                          const MemoryRequirements& requirements) const;
    // `bytes` wraps around to take some away.
    static void add_used(Block& block, uint64_t bytes) noexcept;
    void note_taken(Block& block, uint64_t bytes) noexcept;
    void note_freed(Block& block, uint32_t range) noexcept;
    [[gnu::noinline]] void note_first_use(Block& block) noexcept;
    [[gnu::noinline]] void note_empty(Block& block) noexcept;
    [[gnu::noinline]] void forget_priority(Block& block, uint32_t range) noexcept;
    [[gnu::noinline]] void update_priority(Block& block) noexcept;
    [[nodiscard]] bool is_worth_keeping(const Block& block) const;

    HostMemory* memory_;
    const bool may_move_;
    Tlsf ranges_;
    Vector<Owned<Block>> blocks_;  // By id, with gaps.
    Vector<uint32_t> unused_ids_;
    Vector<Block*> empty_blocks_;
    bool has_newly_empty_ = false;
    std::array<Owned<Pool>, kPoolKeys> pools_;
    Vector<Pool*> pool_list_;
    std::pmr::unordered_map<uint32_t, int> range_priorities_;  // Those that were changed.
    std::array<uint64_t, kMaxHeaps> waste_{};                  // Of their blocks together.
    uint32_t unmappable_types_ = 0;
    uint32_t evacuation_count_ = 0;
    uint64_t free_serial_ = 0;
    MemoryUsage imported_usage_;
};

inline MemoryUsage Blocks::usage_of(const Block& block) const {
    if (is_fixed(block)) return {block.size, block.used, block.size};
    return {block.size, block.used, 0, block.live, block.staying};
}

}  // namespace vidmm::core
