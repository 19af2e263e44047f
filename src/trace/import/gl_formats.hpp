#pragma once

#include <vulkan/vulkan_core.h>

#include <optional>
#include <string_view>

namespace vidmm::trace::import::gl {

// The format that a desktop driver would store an internal format in: three channels become four,
// and rare formats become common ones. The pixel `type` decides only for unsized formats.
std::optional<VkFormat> vulkan_format(std::string_view internal_format, std::string_view type);

}  // namespace vidmm::trace::import::gl
