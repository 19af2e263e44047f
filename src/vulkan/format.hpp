// How a format's texels are laid out in a buffer that an image is copied to or from.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace vidmm::vulkan {

struct TexelBlock {
    uint32_t bytes = 0;  // 0 for a format that is not known, or has several planes.
    uint32_t width = 1;
    uint32_t height = 1;
};

VkImageAspectFlags format_aspects(VkFormat format);

// `aspect` is one of the format's aspects.
TexelBlock texel_block(VkFormat format, VkImageAspectFlags aspect);

}  // namespace vidmm::vulkan
