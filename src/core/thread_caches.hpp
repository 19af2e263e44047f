// Per-thread stocks of small pinned ranges, each still in its slot, so that creating and destroying
// such resources needs neither the manager's lock nor a search.
#pragma once

#include <cstring>

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

// Never 0, and unique among running threads.
inline uintptr_t thread_number() noexcept {
#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
    return reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
#else
    const std::thread::id id = std::this_thread::get_id();
    uintptr_t number = 0;
    std::memcpy(&number, &id, std::min(sizeof id, sizeof number));
    return number;
#endif
}

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps threads' lines apart.
class ThreadCaches {
public:
    static constexpr uint64_t kLargestSize = 512 * kKiB;

    // Eight classes an octave. `size` is a multiple of kRangeUnit, up to kLargestSize.
    static constexpr uint32_t class_of(uint64_t size) {
        const auto below = static_cast<uint32_t>(size / kRangeUnit - 1);
        const auto shift = static_cast<uint32_t>(std::bit_width(below | 15U)) - 4;
        return shift * 8 + (below >> shift);
    }
    static constexpr uint64_t size_of(uint32_t size_class) {
        const uint32_t shift = std::max(size_class / 8, 1U) - 1;
        return (uint64_t{size_class - shift * 8 + 1} << shift) * kRangeUnit;
    }
    // Names a stock. Slices have their own, as their blocks have a spanning buffer.
    static constexpr uint32_t key_of(uint32_t pool_key, bool is_slice, uint32_t size_class) {
        return (pool_key * 2 + is_slice) * kClasses + size_class;
    }

    explicit ThreadCaches(Manager& mm);

    // 0 while the program follows creations or destructions, since events need the lock.
    [[nodiscard]] uint64_t largest_size() const { return largest_size_; }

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
    static constexpr uint32_t kLongestStock = 63;
    static constexpr uint64_t kShardBytes = 8 * kMiB;

    // For a value that needs no atomic update, and orders nothing, but that other threads read.
    template <class T>
    class Gauge {
    public:
        [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
        void set(T value) { value_.store(value, std::memory_order_relaxed); }

    private:
        std::atomic<T> value_{};
    };

    // A stack that only its shard's thread pushes and pops. A slot belongs to whoever exchanges its
    // entry for null, so `drain` can take slots from under that thread, and pushing needs no fence.
    struct Stock {
        Gauge<uint8_t>& length;
        std::span<std::atomic<Slot*>, kLongestStock> entries;
    };
    // The lengths share two cache lines, and the odd stride spreads the stacks over the cache.
    struct Shelf {
        Stock operator[](uint32_t size_class) { return {lengths[size_class], entries[size_class]}; }
        std::array<Gauge<uint8_t>, kClasses> lengths;
        std::array<std::array<std::atomic<Slot*>, kLongestStock>, kClasses> entries{};
    };

    struct alignas(128) Shard {
        Gauge<bool> was_used;
        Gauge<uint64_t> kept_bytes;  // Put and not taken again.
        Gauge<uint64_t>
            drained_bytes;  // Of those. This and the shelves change under the manager's lock.
        std::atomic<uint32_t> shelf_count{0};
        std::array<uint32_t, kShelves> shelf_keys{};
        std::array<Owned<Shelf>, kShelves> shelves;

        [[nodiscard]] uint64_t bytes() const { return kept_bytes.get() - drained_bytes.get(); }
        Shelf* find(uint32_t key) noexcept;
        Slot* take(uint32_t key, uint64_t alignment) noexcept;
        bool put(Slot& slot) noexcept;
    };

    // Calls `action` on the thread's own shard, or under a lock on the one that the rest share.
    template <class Action>
    auto with_shard(Action action) noexcept;
    // Null if there is none left for the thread.
    Shard* own_shard() noexcept;
    [[gnu::noinline]] Shard* claim_shard(uintptr_t thread, uint32_t home) noexcept;
    void drain_stock(Shard& shard, Stock stock) noexcept;

    Manager& mm_;
    const uint64_t largest_size_;
    alignas(64) std::array<std::atomic<uintptr_t>, kShards> owners_{};
    std::array<Shard, kShards + 1> shards_;  // The last is the shared one.
    SpinLock shared_lock_;
};

inline ThreadCaches::Shelf* ThreadCaches::Shard::find(uint32_t key) noexcept {
    const uint32_t count = shelf_count.load(std::memory_order_acquire);
    for (uint32_t i = 0; i < count; ++i) {
        if (shelf_keys[i] == key / kClasses) return shelves[i].get();
    }
    return nullptr;
}

inline Slot* ThreadCaches::Shard::take(uint32_t key, uint64_t alignment) noexcept {
    was_used.set(true);
    Shelf* shelf = find(key);
    if (shelf == nullptr) return nullptr;
    const Stock stock = (*shelf)[key % kClasses];
    for (uint8_t length = stock.length.get(); length != 0;) {
        std::atomic<Slot*>& entry = stock.entries[--length];
        if (const Slot* likely = entry.load(std::memory_order_relaxed)) {
            prefetch(likely);
            prefetch(&likely->extra);
        }
        Slot* slot = entry.exchange(nullptr, std::memory_order_acquire);
        if (slot != nullptr && (slot->offset & (alignment - 1)) != 0) {
            entry.store(slot, std::memory_order_release);
            return nullptr;
        }
        stock.length.set(length);
        if (slot == nullptr) continue;
        kept_bytes.set(kept_bytes.get() - size_of(key % kClasses));
        return slot;
    }
    return nullptr;
}

inline bool ThreadCaches::Shard::put(Slot& slot) noexcept {
    const uint32_t key = slot.count;
    Shelf* shelf = find(key);
    if (shelf == nullptr || bytes() >= kShardBytes) return false;
    const Stock stock = (*shelf)[key % kClasses];
    uint8_t length = stock.length.get();
    // Drained entries stay until they are popped. A thread that only destroys does that here.
    if (length == kLongestStock) {
        while (length != 0 && stock.entries[length - 1].load(std::memory_order_relaxed) == nullptr)
            --length;
        if (length == kLongestStock) return false;
    }
    kept_bytes.set(kept_bytes.get() + size_of(key % kClasses));
    stock.length.set(static_cast<uint8_t>(length + 1));
    stock.entries[length].store(&slot, std::memory_order_release);
    return true;
}

inline ThreadCaches::Shard* ThreadCaches::own_shard() noexcept {
    const uintptr_t thread = thread_number();
    const auto home = static_cast<uint32_t>(thread * 0x9E3779B97F4A7C15ULL >> 59);
    const bool is_home = owners_[home].load(std::memory_order_relaxed) == thread;
    return is_home ? &shards_[home] : claim_shard(thread, home);
}

template <class Action>
auto ThreadCaches::with_shard(Action action) noexcept {
    Shard* own = own_shard();
    if (own == nullptr) shared_lock_.lock();
    const auto result = action(own != nullptr ? *own : shards_.back());
    if (own == nullptr) shared_lock_.unlock();
    return result;
}

inline Slot* ThreadCaches::take(uint32_t key, uint64_t alignment) noexcept {
    return with_shard([&](Shard& shard) { return shard.take(key, alignment); });
}

inline bool ThreadCaches::put(Slot& slot) noexcept {
    return with_shard([&](Shard& shard) { return shard.put(slot); });
}

}  // namespace vidmm::core
