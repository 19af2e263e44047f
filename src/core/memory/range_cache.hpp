// Small ranges that were freed lately, kept whole for the next request of the same size. That
// saves merging each with its neighbours and splitting it off again.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

class RangeCache {
public:
    static constexpr uint64_t kLargestRange = 256 * kKiB;

    struct Entry {
        uint32_t range = kNone;
        uint32_t pool_key = 0;
        uint32_t size = 0;
        uint32_t offset = 0;
    };

    [[nodiscard]] uint64_t bytes() const { return bytes_; }

    // False if there is no place for it.
    bool put(const Entry& entry) noexcept {
        const uint32_t bin = bin_of(entry.pool_key, entry.size);
        if (counts_[bin] == kBinSize) return false;
        bins_[bin][counts_[bin]++] = entry;
        filled_[bin / 64] |= uint64_t{1} << bin % 64;
        bytes_ += entry.size;
        return true;
    }

    // A range, or kNone.
    uint32_t take(uint32_t pool_key, uint64_t size, uint64_t alignment) noexcept {
        const uint32_t bin = bin_of(pool_key, size);
        for (uint32_t at = counts_[bin]; at-- != 0;) {
            Entry& entry = bins_[bin][at];
            if (entry.size != size || entry.pool_key != pool_key ||
                (entry.offset & (alignment - 1)) != 0)
                continue;
            bytes_ -= size;
            return std::exchange(entry, bins_[bin][--counts_[bin]]).range;
        }
        return kNone;
    }

    // Empties it, and gives each range to `release`.
    template <class Release>
    void flush(Release release) noexcept {
        for (uint32_t word = 0; word < filled_.size(); ++word) {
            for_each_bit(std::exchange(filled_[word], 0), [&](uint32_t bit) {
                const uint32_t bin = word * 64 + bit;
                while (counts_[bin] != 0) release(bins_[bin][--counts_[bin]].range);
            });
        }
        bytes_ = 0;
    }

private:
    static constexpr uint32_t kBinBits = 9;
    static constexpr uint32_t kBins = 1U << kBinBits;
    static constexpr uint32_t kBinSize = 4;

    static uint32_t bin_of(uint32_t pool_key, uint64_t size) {
        return static_cast<uint32_t>((size + pool_key) * 0x9E3779B97F4A7C15 >> (64 - kBinBits));
    }

    std::array<std::array<Entry, kBinSize>, kBins> bins_;
    std::array<uint8_t, kBins> counts_{};
    std::array<uint64_t, kBins / 64> filled_{};  // Bins that may hold something, as a mask.
    uint64_t bytes_ = 0;
};

}  // namespace vidmm::core
