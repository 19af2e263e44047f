// Sets of ids that take constant time to change, and can be sampled however sparse they are.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

// Each set is a bitmap, and a list of its words that are not empty.
template <size_t kSets>
class IdSets {
public:
    explicit IdSets(HostMemory* memory) : rows_(memory) {}

    // The one call that may fail.
    void make_room_for(uint32_t id) {
        const size_t word = id / 64;
        if (word < rows_.size()) return;
        rows_.reserve(word + word / 4 + 16);
        rows_.resize(rows_.capacity());
    }

    void insert(size_t set, uint32_t id) noexcept {
        Cell& cell = rows_[id / 64][set];
        if (cell.bits == 0) {
            cell.position = word_counts_[set]++;
            rows_[cell.position][set].listed_word = id / 64;
        }
        cell.bits |= uint64_t{1} << id % 64;
    }
    void erase(size_t set, uint32_t id) noexcept {
        Cell& cell = rows_[id / 64][set];
        cell.bits &= ~(uint64_t{1} << id % 64);
        if (cell.bits != 0) return;
        const uint32_t last = rows_[--word_counts_[set]][set].listed_word;
        rows_[cell.position][set].listed_word = last;
        rows_[last][set].position = cell.position;
    }

    // A set's ids come in this many parts of 1 to 64.
    [[nodiscard]] uint32_t part_count(size_t set) const { return word_counts_[set]; }
    template <class Visit>
    void for_each_in_part(size_t set, uint32_t part, Visit visit) const {
        const uint32_t word = rows_[part][set].listed_word;
        for_each_bit(rows_[word][set].bits, [&](uint32_t bit) { visit(word * 64 + bit); });
    }

private:
    struct Cell {
        uint64_t bits = 0;
        uint32_t position = 0;     // Of this word in the list.
        uint32_t listed_word = 0;  // The list's entry at this row's position.
    };

    Vector<std::array<Cell, kSets>> rows_;
    std::array<uint32_t, kSets> word_counts_{};
};

}  // namespace vidmm::core
