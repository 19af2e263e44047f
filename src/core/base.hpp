// Arithmetic, errors and small containers that the whole library uses.
#pragma once

#include <vidmm/vidmm.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <memory_resource>
#include <thread>
#include <utility>
#include <vector>

#if defined(__MINGW32__) && !defined(__clang__)
#define VIDMM_PRINTF(format_index) \
    __attribute__((format(gnu_printf, format_index, (format_index) + 1)))
#elif defined(__GNUC__)
#define VIDMM_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define VIDMM_PRINTF(format_index)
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
// By value: the references of std::max and std::min keep their operands out of registers.
constexpr uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}
constexpr uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}
// Stops at zero.
constexpr uint64_t minus(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}
// For "%llu".
constexpr unsigned long long ull(uint64_t value) {
    return value;
}

// Starts to fetch the cache line `skip` bytes on, which need not exist. GCC drops a call to a
// function that does no more than this, unless it is inlined first.
[[gnu::always_inline]] inline void prefetch([[maybe_unused]] const void* address,
                                            [[maybe_unused]] uintptr_t skip = 0) {
#ifdef __GNUC__
    __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<uintptr_t>(address) + skip));
#endif
}

using Message = std::array<char, 384>;

struct Error : std::exception {
    vidmm_result code = VIDMM_OK;
    uint64_t missing_bytes = 0;  // Video memory that the program could give up to mend this.
    Message text{};
    [[nodiscard]] bool lacks_room() const {
        return code == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY || code == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY;
    }
    [[nodiscard]] const char* what() const noexcept override { return text.data(); }
};

[[noreturn, gnu::cold]] void fail(vidmm_result code, const char* format, ...) VIDMM_PRINTF(2);

// Lets later push_backs run where nothing may fail.
template <class T>
void reserve_more(Vector<T>& vector, size_t count = 1) {
    if (vector.capacity() - vector.size() < count) {
        vector.reserve(std::max(vector.size() + count, 2 * vector.capacity()));
    }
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
        while (size() < count) {
            reserve_more(chunks_);
            chunks_.push_back(make_owned<Chunk>(chunks_.get_allocator().resource()));
        }
    }

private:
    static constexpr uint32_t kChunk = 1024;
    using Chunk = std::array<T, kChunk>;
    Vector<Owned<Chunk>> chunks_;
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
