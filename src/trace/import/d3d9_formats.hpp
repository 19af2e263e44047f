#pragma once

#include <vulkan/vulkan_core.h>

#include <optional>

#include "trace/import/dump.hpp"

namespace vidmm::trace::import::d3d9 {

// A commonly supported format for a D3DFORMAT, given by name or number. The NULL format, which has
// no storage, gives VK_FORMAT_UNDEFINED.
std::optional<VkFormat> vulkan_format(const Value& format);

}  // namespace vidmm::trace::import::d3d9
