// What a format's bytes look like in a buffer. Read from the format's name, so that a wrong entry
// in the manager's own table cannot pass verification.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <vector>

namespace vidmm::trace::replay {

// Turns any eight bytes, from a multiple of 8 on, into valid texels.
struct TexelMask {
    uint64_t keep = UINT64_MAX;
    uint64_t set = 0;
    uint64_t stored = UINT64_MAX;  // The other bits are undefined when read back.
};

struct AspectFormat {
    VkImageAspectFlags aspect = VK_IMAGE_ASPECT_COLOR_BIT;
    uint32_t block_bytes = 0;
    uint32_t block_width = 1;
    uint32_t block_height = 1;
    TexelMask mask;
};

// Colour, or depth before stencil. `format` is one that a trace can name.
std::vector<AspectFormat> aspect_formats(VkFormat format);

}  // namespace vidmm::trace::replay
