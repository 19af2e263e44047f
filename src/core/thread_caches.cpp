#include "core/manager.hpp"

namespace vidmm::core {

static_assert(ThreadCaches::size_of(ThreadCaches::class_of(ThreadCaches::kLargestSize)) ==
              ThreadCaches::kLargestSize);
static_assert(ThreadCaches::size_of(ThreadCaches::class_of(272)) == 288);

ThreadCaches::ThreadCaches(Manager& mm)
    : mm_(mm),
      largest_size_(mm.events.wants(VIDMM_EVENT_CREATED) || mm.events.wants(VIDMM_EVENT_DESTROYED)
                        ? 0
                        : kLargestSize) {}

ThreadCaches::Shard* ThreadCaches::claim_shard(uintptr_t thread, uint32_t home) noexcept {
    for (uint32_t probe = 0; probe < kShards; ++probe) {
        const uint32_t shard = (home + probe) % kShards;
        uintptr_t owner = owners_[shard].load(std::memory_order_relaxed);
        if (owner == thread ||
            (owner == 0 && owners_[shard].compare_exchange_strong(owner, thread))) {
            return &shards_[shard];
        }
    }
    return nullptr;
}

void ThreadCaches::prepare(uint32_t key) {
    Shard* own = own_shard();
    Shard& shard = own != nullptr ? *own : shards_.back();
    const uint32_t count = shard.shelf_count.load(std::memory_order_relaxed);
    if (shard.find(key) != nullptr || count == kShelves) return;
    shard.shelves[count] = make_owned<Shelf>(mm_.memory);
    shard.shelf_keys[count] = key / kClasses;
    shard.shelf_count.store(count + 1, std::memory_order_release);
}

void ThreadCaches::drain_stock(Shard& shard, Stock stock) noexcept {
    for (std::atomic<Slot*>& entry : stock.entries.first(stock.length.get())) {
        if (entry.load(std::memory_order_relaxed) == nullptr) continue;
        Slot* slot = entry.exchange(nullptr, std::memory_order_acquire);
        if (slot == nullptr) continue;
        shard.drained_bytes.set(shard.drained_bytes.get() + size_of(slot->count % kClasses));
        mm_.lifetime.release(*slot);
    }
}

void ThreadCaches::drain(bool idle_only) noexcept {
    for (Shard& shard : shards_) {
        if (shard.bytes() == 0) continue;
        const bool was_used = shard.was_used.get();
        shard.was_used.set(false);
        if (was_used && idle_only) continue;
        for (const Owned<Shelf>& shelf : shard.shelves) {
            if (!shelf) break;
            for (uint32_t size = 0; size < kClasses; ++size) drain_stock(shard, (*shelf)[size]);
        }
    }
}

}  // namespace vidmm::core
