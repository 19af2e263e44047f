#include "devices/host/tiling.hpp"

#include <algorithm>
#include <cstring>

#include "devices/conventions.hpp"
#include "vulkan/format.hpp"

namespace vidmm::devices::host {
namespace {

// Padded, as on real GPUs, so that code which ignores the pitch fails.
constexpr uint64_t kLinearRowAlignment = 64;
// A large prime, so that images made one after another do not rotate alike.
constexpr uint64_t kRotationStep = 2654435761;

void copy_span(const Surface& to, uint64_t to_position, const Surface& from, uint64_t from_position,
               uint64_t count) {
    while (count != 0) {
        if (to_position >= to.size) to_position -= to.size;
        if (from_position >= from.size) from_position -= from.size;
        const uint64_t piece = std::min({count, to.size - to_position, from.size - from_position});
        std::memmove(to.data + to_position, from.data + from_position, piece);
        to_position += piece;
        from_position += piece;
        count -= piece;
    }
}

}  // namespace

void copy_box(const Surface& to, const Surface& from, const BoxSize& box) {
    const bool rows_adjoin = to.row_pitch == box.row_bytes && from.row_pitch == box.row_bytes;
    const uint64_t spans = rows_adjoin ? 1 : box.rows;
    const uint64_t span_bytes = rows_adjoin ? box.row_bytes * box.rows : box.row_bytes;
    for (uint64_t slice = 0; slice < box.slices; ++slice) {
        for (uint64_t row = 0; row < spans; ++row) {
            copy_span(to, to.start + slice * to.slice_pitch + row * to.row_pitch, from,
                      from.start + slice * from.slice_pitch + row * from.row_pitch, span_bytes);
        }
    }
}

void fill_bytes(const Surface& to, uint64_t count, std::byte value) {
    const uint64_t position = to.start % to.size;
    const uint64_t before_wrap = std::min(count, to.size - position);
    std::memset(to.data + position, static_cast<int>(value), before_wrap);
    std::memset(to.data, static_cast<int>(value), count - before_wrap);
}

Tiling::Tiling(const VkImageCreateInfo& info, uint64_t serial) : mips_(info.mipLevels) {
    const bool is_linear = info.tiling == VK_IMAGE_TILING_LINEAR;
    for (const VkImageAspectFlags aspect :
         {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
        if ((vulkan::format_aspects(info.format) & aspect) == 0) continue;
        const vulkan::TexelBlock block = vulkan::texel_block(info.format, aspect);
        for (uint32_t mip = 0; mip < info.mipLevels; ++mip) {
            const VkExtent3D extent = mip_extent(info.extent, mip);
            uint64_t row = divide_up(extent.width, block.width) * block.bytes * info.samples;
            if (is_linear) row = round_up(row, kLinearRowAlignment);
            const uint64_t slice = row * divide_up(extent.height, block.height);
            const uint64_t layer = slice * extent.depth;
            levels_.push_back({size_, layer, row, layer, slice});
            size_ += layer * info.arrayLayers;
        }
    }
    size_ = round_up(size_, kImageAlignment);
    // Images made to alias one another, here or in another process, must agree.
    const bool may_alias =
        (info.flags & VK_IMAGE_CREATE_ALIAS_BIT) != 0 ||
        find_input<VkExternalMemoryImageCreateInfo>(
            info.pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO) != nullptr;
    if (!is_linear) rotation_ = 1 + (may_alias ? 1 : serial) * kRotationStep % (size_ - 1);
}

VkSubresourceLayout Tiling::layout(const VkImageSubresource& subresource) const {
    const bool is_stencil = subresource.aspectMask == VK_IMAGE_ASPECT_STENCIL_BIT;
    VkSubresourceLayout layout =
        levels_[(is_stencil ? levels_.size() - mips_ : 0) + subresource.mipLevel];
    layout.offset += subresource.arrayLayer * layout.arrayPitch;
    return layout;
}

Surface Tiling::surface(std::byte* data, const VkImageSubresource& subresource) const {
    const VkSubresourceLayout found = layout(subresource);
    return {data, size_, rotation_ + found.offset, found.rowPitch, found.depthPitch};
}

}  // namespace vidmm::devices::host
