// Per-thread stocks of small pinned ranges, each still in its slot, so that creating and destroying
// such resources needs neither the manager's lock nor a search.
#pragma once

#include <cstring>
#include <mutex>

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class ThreadCaches {
public:
    static constexpr uint64_t kLargestSize = 512 * kKiB;

    // Eight classes an octave. `size` is a multiple of kRangeUnit, up to kLargestSize.
    static constexpr uint32_t class_of(uint64_t size) {
        const auto below = static_cast<uint32_t>(size / kRangeUnit - 1);
        const auto shift = static_cast<uint32_t>(std::bit_width(below / 16));
        return shift * 8 + (below >> shift);
    }
    static constexpr uint64_t size_of(uint32_t size_class) {
        const uint32_t shift = size_class < 16 ? 0 : size_class / 8 - 1;
        return (uint64_t{size_class - shift * 8 + 1} << shift) * kRangeUnit;
    }
    // Names a stock. Slices have their own, as their blocks have a spanning buffer.
    static constexpr uint32_t key_of(uint32_t pool_key, bool is_slice, uint32_t size_class) {
        return (pool_key * 2 + is_slice) * kClasses + size_class;
    }

    explicit ThreadCaches(Manager& mm);

    // These two need no lock. A slot in stock is dead, has its key in `count`, and holds only its
    // range. `put` refuses when the thread has enough.
    Slot* take(uint32_t key, uint64_t alignment) noexcept;
    bool put(Slot& slot) noexcept;

    // Makes `put` possible for the calling thread.
    void prepare(uint32_t key);
    // Releases all stock, or only that of threads which have taken nothing since the last call.
    void drain(bool idle_only = false) noexcept;

private:
    static constexpr uint32_t kClasses = 128;
    static constexpr uint32_t kShards = 32;
    static constexpr uint32_t kShelves = 8;
    static constexpr uint32_t kLongestStock = 64;
    static constexpr uint64_t kShardBytes = 8 * kMiB;

    struct Stock {
        uint32_t first = kNone;
        uint32_t length = 0;
    };
    using Shelf = std::array<Stock, kClasses>;

    struct alignas(128) Shard {
        SpinLock lock;  // Guards the rest. Taken after the manager's lock, never before.
        bool was_used = false;
        uint32_t shelf_count = 0;
        std::atomic<uint64_t> bytes{0};
        std::array<uint32_t, kShelves> shelf_keys{};
        std::array<Owned<Shelf>, kShelves> shelves;

        Stock* find(uint32_t key) {
            for (uint32_t i = 0; i < shelf_count; ++i) {
                if (shelf_keys[i] == key / kClasses) return &(*shelves[i])[key % kClasses];
            }
            return nullptr;
        }
        void add_bytes(uint64_t delta) {
            bytes.store(bytes.load(std::memory_order_relaxed) + delta, std::memory_order_relaxed);
        }
    };

    Shard& own_shard() noexcept;
    [[gnu::noinline]] uint32_t claim_shard(uintptr_t thread, uint32_t home) noexcept;

    Manager& mm_;
    const SlotTable& slots_;
    alignas(64) std::array<std::atomic<uintptr_t>, kShards> owners_{};
    std::array<Shard, kShards> shards_;
};

inline ThreadCaches::Shard& ThreadCaches::own_shard() noexcept {
    const std::thread::id id = std::this_thread::get_id();
    uintptr_t thread = 0;
    std::memcpy(&thread, &id, std::min(sizeof id, sizeof thread));
    const auto home = static_cast<uint32_t>(thread * 0x9E3779B97F4A7C15ULL >> 59);
    const bool is_home = owners_[home].load(std::memory_order_relaxed) == thread;
    return shards_[is_home ? home : claim_shard(thread, home)];
}

inline Slot* ThreadCaches::take(uint32_t key, uint64_t alignment) noexcept {
    Shard& shard = own_shard();
    const std::lock_guard guard(shard.lock);
    shard.was_used = true;
    Stock* stock = shard.find(key);
    if (stock == nullptr || stock->first == kNone) return nullptr;
    Slot& slot = slots_[stock->first];
    if ((slot.offset & (alignment - 1)) != 0) return nullptr;
    stock->first = slot.next;
    --stock->length;
    shard.add_bytes(0 - size_of(key % kClasses));
    return &slot;
}

inline bool ThreadCaches::put(Slot& slot) noexcept {
    Shard& shard = own_shard();
    const std::lock_guard guard(shard.lock);
    Stock* stock = shard.find(slot.count);
    if (stock == nullptr || stock->length == kLongestStock ||
        shard.bytes.load(std::memory_order_relaxed) >= kShardBytes) {
        return false;
    }
    slot.next = std::exchange(stock->first, slot.index);
    ++stock->length;
    shard.add_bytes(size_of(slot.count % kClasses));
    return true;
}

}  // namespace vidmm::core
