#include "core/manager.hpp"

namespace vidmm::core {

static_assert(ThreadCaches::size_of(ThreadCaches::class_of(ThreadCaches::kLargestSize)) ==
              ThreadCaches::kLargestSize);
static_assert(ThreadCaches::size_of(ThreadCaches::class_of(272)) == 288);

ThreadCaches::ThreadCaches(Manager& mm) : mm_(mm), slots_(mm.slots) {}

uint32_t ThreadCaches::claim_shard(uintptr_t thread, uint32_t home) noexcept {
    constexpr uint32_t kProbes = 4;
    for (uint32_t probe = 0; probe < kProbes; ++probe) {
        const uint32_t shard = (home + probe) % kShards;
        uintptr_t owner = owners_[shard].load(std::memory_order_relaxed);
        if (owner == thread) return shard;
        if (owner == 0 && owners_[shard].compare_exchange_strong(owner, thread)) return shard;
    }
    // Sharing is only slower.
    return home;
}

void ThreadCaches::prepare(uint32_t key) {
    Shard& shard = own_shard();
    const std::lock_guard guard(shard.lock);
    if (shard.find(key) != nullptr || shard.shelf_count == kShelves) return;
    shard.shelves[shard.shelf_count] = make_owned<Shelf>(mm_.memory);
    shard.shelf_keys[shard.shelf_count++] = key / kClasses;
}

void ThreadCaches::drain(bool idle_only) noexcept {
    for (Shard& shard : shards_) {
        if (shard.bytes.load(std::memory_order_relaxed) == 0) continue;
        const std::lock_guard guard(shard.lock);
        if (std::exchange(shard.was_used, false) && idle_only) continue;
        for (uint32_t shelf = 0; shelf < shard.shelf_count; ++shelf) {
            for (Stock& stock : *shard.shelves[shelf]) {
                while (stock.first != kNone) {
                    Slot& slot = slots_[stock.first];
                    stock.first = slot.next;
                    mm_.lifetime.release(slot);
                }
                stock.length = 0;
            }
        }
        shard.bytes.store(0, std::memory_order_relaxed);
    }
}

}  // namespace vidmm::core
