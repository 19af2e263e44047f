// How a trace's image is made on a Vulkan device.
#pragma once

#include <vulkan/vulkan_core.h>

#include "devices/gpu.hpp"
#include "trace/event.hpp"

namespace vidmm::trace::replay {

VkImageCreateInfo image_create_info(const CreateImage& image);

// The image's own format if the device can make it so, else one whose copies have the same sizes.
// Throws std::runtime_error if there is none.
VkFormat supported_format(const devices::Gpu& gpu, const CreateImage& image);

}  // namespace vidmm::trace::replay
