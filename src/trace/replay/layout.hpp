// Gives every byte of a resource an address: its offset when the aspects, mips, layers, slices and
// rows are packed tightly in that order.
#pragma once

#include <vidmm/vidmm.h>

#include <cstdint>
#include <vector>

#include "trace/event.hpp"
#include "trace/replay/texels.hpp"

namespace vidmm::trace::replay {

// A range of a buffer, or a box in one aspect of one subresource: what one copy moves.
struct Piece {
    vidmm_region region{};
    uint64_t address = 0;  // Of its first byte.
    uint64_t row_bytes = 0;
    uint32_t rows = 1;
    uint32_t slices = 1;
    uint64_t row_pitch = 0;  // Between addresses.
    uint64_t slice_pitch = 0;
    TexelMask mask;

    static Piece of_buffer(uint64_t offset, uint64_t size) {
        return {.region = {.offset = offset, .size = size}, .address = offset, .row_bytes = size};
    }

    [[nodiscard]] uint64_t size() const { return row_bytes * rows * slices; }

    // Calls visit(address, size, offset in the packed piece) for each run of adjacent addresses.
    template <class Visit>
    void for_each_span(Visit&& visit) const {
        const bool whole_rows = rows == 1 || row_bytes == row_pitch;
        const uint64_t span = whole_rows ? row_bytes * rows : row_bytes;
        uint64_t packed = 0;
        for (uint32_t slice = 0; slice < slices; ++slice) {
            for (uint32_t row = 0; row < (whole_rows ? 1 : rows); ++row, packed += span) {
                visit(address + slice * slice_pitch + row * row_pitch, span, packed);
            }
        }
    }
};

class Layout {
public:
    explicit Layout(uint64_t buffer_size) : size_(buffer_size) {}
    explicit Layout(const ImageShape& shape);

    [[nodiscard]] bool is_image() const { return !levels_.empty(); }
    [[nodiscard]] uint64_t size() const { return size_; }

    // In these three, a piece has at most `limit` bytes, but at least one row.

    // Adjacent addresses from `address` on; in an image, from the start of its row.
    [[nodiscard]] Piece piece_at(uint64_t address, uint64_t limit) const;
    // Appends all that the write covers. A write of nothing is one empty piece.
    void split(const Write& write, uint64_t limit, std::vector<Piece>& pieces) const;
    // Appends one piece for each aspect. Successive values of `turn` sweep over the resource (the
    // first mip of an image), and after `places` turns start again.
    void stripe(uint64_t turn, uint64_t places, uint64_t limit, std::vector<Piece>& pieces) const;

private:
    // One aspect of one mip, with all its layers.
    struct Level {
        AspectFormat format;
        uint32_t mip;
        Box whole;
        uint64_t address;
        uint64_t row_pitch;
        uint64_t slice_pitch;
        uint64_t layer_pitch;
    };

    // As much as `limit` allows of `box`, from texel row `y` of slice `z` on.
    static Piece take(const Level& level, uint32_t layer, const Box& box, uint32_t y, uint32_t z,
                      uint64_t limit);

    std::vector<Level> levels_;
    uint32_t layers_ = 1;
    uint64_t size_ = 0;
};

}  // namespace vidmm::trace::replay
