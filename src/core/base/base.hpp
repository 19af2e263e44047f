// Arithmetic and small containers that the whole library uses.
#pragma once

#include <vidmm/vidmm.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <thread>
#include <utility>
#include <vector>

// For the hottest functions. With a sanitizer's checks in them, they take minutes to compile.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define VIDMM_FLATTEN
#else
#define VIDMM_FLATTEN [[gnu::flatten]]
#endif

namespace vidmm::core {

using HostMemory = std::pmr::memory_resource;
template <class T>
using Vector = std::pmr::vector<T>;

constexpr uint32_t kNone = UINT32_MAX;
constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;

// `alignment` is a power of two.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}
constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}
// Stops at zero.
constexpr uint64_t minus(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}
constexpr bool has_bit(uint64_t mask, uint32_t bit) {
    return (mask >> bit & 1) != 0;
}

// Calls `visit` with the number of each bit that is set.
template <class Visit>
constexpr void for_each_bit(uint64_t mask, Visit visit) {
    for (; mask != 0; mask &= mask - 1) visit(static_cast<uint32_t>(std::countr_zero(mask)));
}

// Starts to fetch the cache line `skip` bytes on, which need not exist. GCC drops a call to a
// function that does no more than this, unless it is inlined first.
[[gnu::always_inline]] inline void prefetch([[maybe_unused]] const void* address,
                                            [[maybe_unused]] uintptr_t skip = 0) {
#ifdef __GNUC__
    __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<uintptr_t>(address) + skip));
#endif
}

// The same for each line of a record.
template <class T>
[[gnu::always_inline]] inline void prefetch_all(const T* record) {
    for (uintptr_t skip = 0; skip < sizeof(T); skip += 64) prefetch(record, skip);
    prefetch(record, sizeof(T) - 1);
}

template <class T>
[[gnu::noinline]] void grow(Vector<T>& vector, size_t count) {
    vector.reserve(std::max(vector.size() + count, 2 * vector.capacity()));
}
// Lets later push_backs run where nothing may fail.
template <class T>
void reserve_more(Vector<T>& vector, size_t count = 1) {
    if (vector.capacity() - vector.size() < count) grow(vector, count);
}

struct HostDeleter {
    HostMemory* memory = nullptr;
    uint32_t size = 0;  // Of the most derived type.
    uint32_t alignment = 0;
    template <class T>
    void operator()(T* object) const noexcept {
        object->~T();
        memory->deallocate(object, size, alignment);
    }
};
template <class T>
using Owned = std::unique_ptr<T, HostDeleter>;

template <class T, class... Args>
Owned<T> make_owned(HostMemory* memory, Args&&... args) {
    void* place = memory->allocate(sizeof(T), alignof(T));
    try {
        return {new (place) T(std::forward<Args>(args)...), {memory, sizeof(T), alignof(T)}};
    } catch (...) {
        memory->deallocate(place, sizeof(T), alignof(T));
        throw;
    }
}

// An array that grows without moving its elements or doubling its footprint.
template <class T>
class ChunkedArray {
public:
    explicit ChunkedArray(HostMemory* memory) : chunks_(memory) {}
    T& operator[](uint32_t index) const { return (*chunks_[index / kChunk])[index % kChunk]; }
    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(chunks_.size()) * kChunk; }
    void grow_to(uint32_t count) {
        while (size() < count) add_chunk();
    }

private:
    [[gnu::noinline]] void add_chunk() {
        reserve_more(chunks_);
        chunks_.push_back(make_owned<Chunk>(chunks_.get_allocator().resource()));
    }

    static constexpr uint32_t kChunk = 1024;
    using Chunk = std::array<T, kChunk>;
    Vector<Owned<Chunk>> chunks_;
};

// Records that never move, so that a thread without the lock can read one while the table grows.
// A record has an `index`, which in an unused one is that of the next.
template <class T>
class RecordTable {
public:
    static constexpr uint32_t kCapacity = VIDMM_MAX_RESOURCES;

    explicit RecordTable(HostMemory* memory) : memory_(memory) {}
    ~RecordTable() {
        for (uint32_t index = 0; index < size(); ++index) (*this)[index].~T();
        for (uint32_t chunk = 0; chunk * kChunk < size(); ++chunk) {
            memory_->deallocate(chunks_[chunk], kChunk * sizeof(T), alignof(T));
        }
    }
    RecordTable(const RecordTable&) = delete;
    RecordTable& operator=(const RecordTable&) = delete;

    [[nodiscard]] uint32_t size() const { return size_.load(std::memory_order_acquire); }
    T& operator[](uint32_t index) const { return chunks_[index / kChunk][index % kChunk]; }

    // An unused record, or else a new one made from `args`. Null if the table is full.
    template <class... Args>
    T* take(Args... args) {
        if (unused_ == kNone) return add(args...);
        T& record = (*this)[unused_];
        std::swap(unused_, record.index);
        if (unused_ != kNone) prefetch_all(&(*this)[unused_]);
        return &record;
    }
    void put_back(T& record) noexcept { std::swap(unused_, record.index); }

private:
    static constexpr uint32_t kChunk = 2048;

    template <class... Args>
    [[gnu::noinline]] T* add(Args... args) {
        const uint32_t index = size();
        if (index == kCapacity) return nullptr;
        if (index % kChunk == 0) {
            chunks_[index / kChunk] =
                static_cast<T*>(memory_->allocate(kChunk * sizeof(T), alignof(T)));
        }
        T* record = new (&(*this)[index]) T(args...);
        record->index = index;
        size_.store(index + 1, std::memory_order_release);
        return record;
    }

    HostMemory* memory_;
    std::atomic<uint32_t> size_{0};
    uint32_t unused_ = kNone;
    std::array<T*, kCapacity / kChunk> chunks_{};
};

// For sections of a few instructions that are rarely contended.
class SpinLock {
public:
    void lock() noexcept {
        while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    void unlock() noexcept { held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> held_{false};
};

}  // namespace vidmm::core
