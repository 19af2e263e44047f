// Constant-time placement inside blocks: a two-level segregated fit (TLSF) over offsets.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

// Offsets and sizes are multiples of this.
constexpr uint64_t kRangeUnit = 16;
// A block that holds more than one range is smaller than this.
constexpr uint64_t kMaxSharedBlock = 4095 * kMiB;

// A free or taken part of a block. A block's ranges form a list in address order, and the
// index of its first range never changes.
struct Range {
    uint64_t size = 0;
    uint32_t offset = 0;
    uint32_t block = kNone;
    uint32_t before = kNone;
    uint32_t after = kNone;
    union {
        uint32_t next_free = kNone;  // In its bin, while it is free.
        uint32_t padding;            // Beyond the bytes that its allocation asked for.
    };
    // A taken range has kTaken and the index of its allocation, if it has one. A free one has the
    // range before it in its bin.
    uint32_t link = kNoLink;

    static constexpr uint32_t kTaken = 1U << 31;
    static constexpr uint32_t kNoLink = kTaken - 1;

    [[nodiscard]] bool is_free() const { return link < kTaken; }
    [[nodiscard]] uint32_t allocation() const {
        return is_free() || link == kNone ? kNone : link - kTaken;
    }
    // For a taken range. kNone leaves it with no allocation.
    void set_allocation(uint32_t index) { link = kTaken | index; }
    [[nodiscard]] uint64_t end() const { return offset + size; }
    [[nodiscard]] bool holds(uint64_t bytes, uint64_t alignment) const {
        return align_up(offset, alignment) + bytes <= end();
    }
};

// The free ranges of one pool, by size.
class FreeBins {
public:
    static constexpr uint32_t kSteps = 32;  // Bins in an octave.

    FreeBins() { heads_.fill(kNone); }

    static constexpr uint32_t bin_of(uint64_t size) {
        const uint64_t units = size / kRangeUnit;
        const uint32_t shift = shift_of(units);
        return shift * kSteps + static_cast<uint32_t>(units >> shift);
    }
    // The least size that starts a bin, from `size` on.
    static constexpr uint64_t round_to_bin(uint64_t size) {
        return align_up(size, kRangeUnit << shift_of(size / kRangeUnit));
    }

private:
    friend class Tlsf;
    static constexpr uint32_t kOctaves = 40;
    static constexpr uint32_t shift_of(uint64_t units) {
        return static_cast<uint32_t>(std::bit_width(units / kSteps | 1)) - 1;
    }
    [[nodiscard]] uint32_t first_filled(uint32_t from) const;

    uint64_t octaves_ = 0;
    std::array<uint32_t, kOctaves> steps_{};
    std::array<uint32_t, size_t{kOctaves} * kSteps> heads_{};
};

// Where `bins` is a pointer, null stands for a block that is closed to new allocations.
class Tlsf {
public:
    explicit Tlsf(HostMemory* memory) : nodes_(memory) {}
    Range& operator[](uint32_t index) const { return nodes_[index]; }

    // Makes the next add_block and carve unable to fail.
    void reserve() {
        if (spare_count_ < 3) grow();
    }
    uint32_t add_block(FreeBins* bins, uint32_t block, uint64_t size) noexcept;
    void remove_block(FreeBins* bins, uint32_t only_range) noexcept;

    // A free range that holds the request, or kNone.
    [[nodiscard]] uint32_t find(const FreeBins& bins, uint64_t size, uint64_t alignment) const;
    // Takes an aligned part of a free range that holds it.
    uint32_t carve(FreeBins* bins, uint32_t index, uint64_t size, uint64_t alignment) noexcept;
    // Returns the free range that it has become part of.
    uint32_t release(FreeBins* bins, uint32_t index) noexcept;

    void bin(FreeBins* bins, uint32_t index) noexcept;
    void unbin(FreeBins* bins, uint32_t index) noexcept;

private:
    [[gnu::noinline]] void grow();
    uint32_t take_spare() noexcept;
    void give_spare(uint32_t index) noexcept;
    uint32_t split(uint32_t index, uint64_t front_size) noexcept;
    void absorb_next(uint32_t index) noexcept;

    ChunkedArray<Range> nodes_;
    uint32_t spare_ = kNone;
    uint32_t spare_count_ = 0;
};

}  // namespace vidmm::core
