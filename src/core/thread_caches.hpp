// Per-thread stocks of small pinned ranges, each still in its slot, so that creating and destroying
// such resources needs neither the manager's lock nor a search.
#pragma once

#include <cstring>

#include "core/policy.hpp"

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

// What a resource needs from a stock.
struct StockOrder {
    static constexpr uint32_t kClasses = 128;

    uint32_t shelf = kNone;  // Two for each pool: slices need blocks that have a spanning buffer.
    uint32_t size_class = 0;
    uint64_t alignment = 1;

    [[nodiscard]] bool is_possible() const { return shelf != kNone; }
    [[nodiscard]] uint32_t pool_key() const { return shelf / 2; }
    [[nodiscard]] uint32_t key() const { return shelf * kClasses + size_class; }
};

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

    static uint64_t room_in(const Slot& stocked) { return kSizes[stocked.count % kClasses]; }

    explicit ThreadCaches(Manager& mm);

    // These five need no lock. A slot in stock is dead, has its order's key in `count`, and holds
    // only its range. `put` refuses when the thread has enough.
    [[nodiscard]] StockOrder order_for(const Needs& needs, uint32_t intent, int priority,
                                       bool is_slice) const noexcept;
    Slot* take(StockOrder order) noexcept;
    bool put(Slot& slot) noexcept;
    // The same with no call, for a thread that has a stock of its own and a resource that accepts
    // the best memory type of its intent.
    Slot* take_usual(const Needs& needs, uint32_t intent, int priority, bool is_slice) noexcept;
    bool put_own(Slot& slot) noexcept;

    // Makes `put` possible for the calling thread.
    void prepare(StockOrder order);
    // Releases all stock, or only that of threads which have taken nothing since the last call.
    void drain(bool idle_only = false) noexcept;

private:
    static constexpr uint32_t kClasses = StockOrder::kClasses;
    static constexpr uint32_t kMostOwners = 32;
    static constexpr uint32_t kLongestStock = 63;
    static constexpr uint64_t kShardBytes = 16 * kMiB;
    static const std::array<uint32_t, kClasses> kSizes;

    // For a value that needs no atomic update, and orders nothing, but that other threads read.
    template <class T>
    class Gauge {
    public:
        [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
        void set(T value) { value_.store(value, std::memory_order_relaxed); }

    private:
        std::atomic<T> value_{};
    };

    // A slot, or none, with the alignment of its offset in the spare bits. Taking it then does not
    // wait for the slot to reach the cache.
    class Entry {
    public:
        Entry() = default;
        explicit Entry(Slot& slot)
            : bytes_(reinterpret_cast<std::byte*>(&slot) +
                     std::countr_zero(slot.offset | kLargestSize)) {}
        [[nodiscard]] bool empty() const { return bytes_ == nullptr; }
        [[nodiscard]] uint64_t alignment() const { return uint64_t{1} << spare_bits(); }
        [[nodiscard]] Slot* slot() const { return reinterpret_cast<Slot*>(bytes_ - spare_bits()); }

    private:
        [[nodiscard]] uintptr_t spare_bits() const {
            return reinterpret_cast<uintptr_t>(bytes_) % alignof(Slot);
        }
        std::byte* bytes_;  // No initializer, which std::atomic could not use in a nested class.
    };

    // A stack for each size class, which only its shard's thread pushes and pops. A slot belongs to
    // whoever exchanges its entry for null, so `drain` can take slots from under that thread, and
    // pushing needs no fence.
    struct Shelf {
        // The lengths share two cache lines, and the odd stride spreads the stacks over the cache.
        std::array<Gauge<uint8_t>, kClasses> lengths;
        std::array<std::array<std::atomic<Entry>, kLongestStock>, kClasses> stacks{};
    };

    struct alignas(128) Shard {
        explicit Shard(HostMemory* memory) : owned(memory) {}
        [[nodiscard]] uint64_t bytes() const { return kept_bytes.get() - drained_bytes.get(); }
        Slot* take(StockOrder order) noexcept;
        bool put(Slot& slot) noexcept;

        Gauge<bool> was_used;
        Gauge<uint64_t> kept_bytes;  // Put and not taken again.
        // The rest changes under the manager's lock.
        Gauge<uint64_t> drained_bytes;  // Of those kept.
        Vector<Owned<Shelf>> owned;
        std::array<std::atomic<Shelf*>, 2 * size_t{Heaps::kPoolKeys}> shelves{};
    };

    // Written once, under the manager's lock, by the thread itself. A later one may get its number.
    struct Owner {
        std::atomic<uintptr_t> thread{0};
        Shard* shard = nullptr;
    };

    static size_t home_of(uintptr_t thread) { return thread * 0x9E3779B97F4A7C15ULL >> 58; }
    [[nodiscard]] Shard* own_shard() const noexcept;
    Shard& claim_shard();
    // Its type is kMaxTypes if none will do.
    [[nodiscard]] Fit smallest_fit(uint32_t intent, int priority, bool is_optimal,
                                   uint32_t accepted_types) const noexcept;
    [[nodiscard]] StockOrder order_from(const Fit& smallest, const Needs& needs,
                                        bool is_slice) const noexcept;
    void drain_shelf(Shard& shard, Shelf& shelf) noexcept;

    Manager& mm_;
    // 0 while the program follows creations or destructions, since events need the lock.
    const uint64_t largest_size_;
    // For what accepts the best memory type of its intent. By intent, optimal tiling and priority.
    std::array<std::array<std::array<Fit, kPriorities>, 2>, 4> usual_fits_;
    std::array<Owner, 2 * size_t{kMostOwners}> owners_;  // A hash table.
    Vector<Owned<Shard>> shards_;
    std::atomic<Shard*> shared_{nullptr};  // For the threads that came too late to own one.
    alignas(64) SpinLock shared_lock_;
};

inline constexpr std::array<uint32_t, ThreadCaches::kClasses> ThreadCaches::kSizes = [] {
    std::array<uint32_t, kClasses> sizes{};
    for (uint32_t size_class = 0; size_class < kClasses; ++size_class)
        sizes[size_class] = static_cast<uint32_t>(size_of(size_class));
    return sizes;
}();

inline StockOrder ThreadCaches::order_from(const Fit& smallest, const Needs& needs,
                                           bool is_slice) const noexcept {
    const Fit fit = smallest.grown_to(needs);
    if (fit.size > largest_size_) return {};
    return {fit.pool_key * 2 + is_slice, class_of(fit.size), fit.alignment};
}

inline Slot* ThreadCaches::Shard::take(StockOrder order) noexcept {
    was_used.set(true);
    Shelf* shelf = shelves[order.shelf].load(std::memory_order_acquire);
    if (shelf == nullptr) return nullptr;
    Gauge<uint8_t>& length = shelf->lengths[order.size_class];
    for (size_t rest = length.get(); rest != 0;) {
        std::atomic<Entry>& top = shelf->stacks[order.size_class][--rest];
        const Entry entry = top.exchange({}, std::memory_order_acquire);
        if (!entry.empty() && entry.alignment() < order.alignment) [[unlikely]] {
            top.store(entry, std::memory_order_release);
            return nullptr;
        }
        length.set(static_cast<uint8_t>(rest));
        if (entry.empty()) [[unlikely]]
            continue;
        kept_bytes.set(kept_bytes.get() - kSizes[order.size_class]);
        return entry.slot();
    }
    return nullptr;
}

inline bool ThreadCaches::Shard::put(Slot& slot) noexcept {
    const uint32_t size_class = slot.count % kClasses;
    const uint64_t size = kSizes[size_class];
    Shelf* shelf = shelves[slot.count / kClasses].load(std::memory_order_acquire);
    // Large ranges are refused first: they hold the most memory for the time that they save.
    if (shelf == nullptr || bytes() + 8 * size > kShardBytes) return false;
    auto& stack = shelf->stacks[size_class];
    size_t length = shelf->lengths[size_class].get();
    // Drained entries stay until they are popped. A thread that only destroys does that here.
    if (length == kLongestStock) [[unlikely]] {
        while (length != 0 && stack[length - 1].load(std::memory_order_relaxed).empty()) --length;
        if (length == kLongestStock) return false;
    }
    kept_bytes.set(kept_bytes.get() + size);
    shelf->lengths[size_class].set(static_cast<uint8_t>(length + 1));
    stack[length].store(Entry(slot), std::memory_order_release);
    return true;
}

inline ThreadCaches::Shard* ThreadCaches::own_shard() const noexcept {
    const uintptr_t thread = thread_number();
    for (size_t place = home_of(thread);; place = (place + 1) % owners_.size()) {
        const uintptr_t known = owners_[place].thread.load(std::memory_order_acquire);
        if (known == thread) [[likely]]
            return owners_[place].shard;
        if (known == 0) return nullptr;
    }
}

inline Slot* ThreadCaches::take_usual(const Needs& needs, uint32_t intent, int priority,
                                      bool is_slice) noexcept {
    const Fit& smallest = usual_fits_[intent][needs.is_optimal][priority_rank(priority)];
    if ((uint64_t{needs.accepted_types} >> smallest.type & 1) == 0) return nullptr;
    const StockOrder order = order_from(smallest, needs, is_slice);
    Shard* own = order.is_possible() ? own_shard() : nullptr;
    return own != nullptr ? own->take(order) : nullptr;
}

inline bool ThreadCaches::put_own(Slot& slot) noexcept {
    Shard* own = own_shard();
    return own != nullptr && own->put(slot);
}

}  // namespace vidmm::core
