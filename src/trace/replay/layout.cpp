#include "trace/replay/layout.hpp"

#include <algorithm>

#include "trace/image.hpp"

namespace vidmm::trace::replay {
namespace {

uint32_t blocks_in(uint32_t texels, uint32_t block) {
    return (texels + block - 1) / block;
}

// How many of `available` units of `bytes` each fit in `limit`; at least one.
uint32_t units_within(uint64_t limit, uint64_t bytes, uint32_t available) {
    return static_cast<uint32_t>(std::clamp<uint64_t>(limit / bytes, 1, available));
}

// The turn's place among `size` bytes.
uint64_t stripe_start(uint64_t size, uint64_t turn, uint64_t places, uint64_t limit) {
    places = std::min(places, (size + limit - 1) / limit);
    return turn % places * std::max(limit, size / places);
}

}  // namespace

Layout::Layout(const ImageShape& shape) : layers_(shape.layers) {
    for (const AspectFormat& format : aspect_formats(shape.format)) {
        for (uint32_t mip = 0; mip < shape.mips; ++mip) {
            const Box whole = mip_box(shape, mip);
            const uint64_t row =
                uint64_t{blocks_in(whole.width, format.block_width)} * format.block_bytes;
            const uint64_t slice = row * blocks_in(whole.height, format.block_height);
            levels_.push_back({format, mip, whole, size_, row, slice, slice * whole.depth});
            size_ += levels_.back().layer_pitch * shape.layers;
        }
    }
}

Piece Layout::take(const Level& level, uint32_t layer, const Box& box, uint32_t y, uint32_t z,
                   uint64_t limit) {
    const AspectFormat& format = level.format;
    Piece piece{
        .address = level.address + layer * level.layer_pitch + z * level.slice_pitch +
                   y / format.block_height * level.row_pitch +
                   uint64_t{box.x / format.block_width} * format.block_bytes,
        .row_bytes = uint64_t{blocks_in(box.width, format.block_width)} * format.block_bytes,
        .row_pitch = level.row_pitch,
        .slice_pitch = level.slice_pitch,
        .mask = format.mask,
    };
    const uint32_t height_left = box.y + box.height - y;
    piece.rows = units_within(limit, piece.row_bytes, blocks_in(height_left, format.block_height));
    const uint32_t height = std::min(height_left, piece.rows * format.block_height);
    if (height == box.height) {
        piece.slices = units_within(limit, piece.size(), box.z + box.depth - z);
    }
    piece.region = {.mip = level.mip,
                    .layer = layer,
                    .aspect = format.aspect,
                    .x = box.x,
                    .y = y,
                    .z = z,
                    .width = box.width,
                    .height = height,
                    .depth = piece.slices};
    return piece;
}

Piece Layout::piece_at(uint64_t address, uint64_t limit) const {
    if (!is_image()) return Piece::of_buffer(address, std::min(limit, size_ - address));
    const Level& level =
        *std::prev(std::ranges::upper_bound(levels_, address, {}, &Level::address));
    const uint64_t offset = address - level.address;
    const auto layer = static_cast<uint32_t>(offset / level.layer_pitch);
    const auto z = static_cast<uint32_t>(offset % level.layer_pitch / level.slice_pitch);
    const auto row = static_cast<uint32_t>(offset % level.slice_pitch / level.row_pitch);
    return take(level, layer, level.whole, row * level.format.block_height, z, limit);
}

void Layout::split(const Write& write, uint64_t limit, std::vector<Piece>& pieces) const {
    if (!is_image()) {
        uint64_t done = 0;
        do {
            pieces.push_back(
                Piece::of_buffer(write.offset + done, std::min(limit, write.size - done)));
            done += limit;
        } while (done < write.size);
        return;
    }
    const Box& box = write.box;
    for (const Level& level : levels_) {
        if (level.mip != write.mip) continue;
        for (uint32_t y = box.y, z = box.z; z < box.z + box.depth;) {
            pieces.push_back(take(level, write.layer, box, y, z, limit));
            y += pieces.back().region.height;
            if (y == box.y + box.height) {
                y = box.y;
                z += pieces.back().slices;
            }
        }
    }
}

void Layout::stripe(uint64_t turn, uint64_t places, uint64_t limit,
                    std::vector<Piece>& pieces) const {
    if (!is_image()) pieces.push_back(piece_at(stripe_start(size_, turn, places, limit), limit));
    for (const Level& level : levels_) {
        if (level.mip != 0) continue;
        const uint64_t start = stripe_start(level.layer_pitch * layers_, turn, places,
                                            std::max(limit, level.row_pitch));
        pieces.push_back(piece_at(level.address + start, limit));
    }
}

}  // namespace vidmm::trace::replay
