#include "resource.hpp"

#include <algorithm>

#include "scene/pipelines.hpp"

namespace engine {

VkExtent3D Resource::extent_of(uint32_t mip) const {
    const VkExtent3D& extent = image_info.extent;
    return {std::max(extent.width >> mip, 1U), std::max(extent.height >> mip, 1U), 1};
}

VkImageSubresourceRange Resource::range_of(Mips mips) const {
    const VkImageAspectFlags aspect = image_info.format == scene::kDepthFormat
                                          ? VK_IMAGE_ASPECT_DEPTH_BIT
                                          : VK_IMAGE_ASPECT_COLOR_BIT;
    return {aspect, mips.first, mips.end - mips.first, 0, 1};
}

VkImageViewCreateInfo Resource::view_info() const {
    return {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
            .image = storage.image,
            .viewType = VK_IMAGE_VIEW_TYPE_2D,
            .format = image_info.format,
            .subresourceRange = range_of(loaded())};
}

VkBufferViewCreateInfo Resource::texels_info() const {
    return {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
            .buffer = storage.buffer,
            .format = texel_format,
            .range = buffer_info.size};
}

std::vector<std::byte> pack(const scene::Texture& texture, Mips mips) {
    std::vector<std::byte> bytes;
    for (uint32_t mip = mips.first; mip < mips.end; ++mip) {
        const Bytes texels = as_bytes(std::span(texture.mips[mip].rgba));
        bytes.insert(bytes.end(), texels.data(), texels.data() + texels.size());
    }
    return bytes;
}

}  // namespace engine
