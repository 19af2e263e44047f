// Names and sizes of a trace's images. Sizes are of tightly packed texels, whatever the device.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/event.hpp"

namespace vidmm::trace {

// Names are Vulkan's without VK_FORMAT_; that prefix and any letter case are accepted.
std::optional<VkFormat> parse_format(std::string_view name);
std::string_view format_name(VkFormat format);
bool is_compressed(VkFormat format);
bool is_depth_or_stencil(VkFormat format);

// The length of a full mip chain.
uint32_t max_mips(const ImageShape& shape);
// The whole of one level.
Box mip_box(const ImageShape& shape, uint32_t mip);

// Of all the format's aspects together.
uint64_t box_bytes(VkFormat format, const Box& box);
uint64_t image_bytes(const ImageShape& shape);

}  // namespace vidmm::trace
