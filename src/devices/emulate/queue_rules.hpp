// What Vulkan lets a queue family do.
#pragma once

#include <vulkan/vulkan_core.h>

#include "devices/conventions.hpp"

namespace vidmm::devices::emulate {

// A command needs a family with any one of the bits.
inline constexpr VkQueueFlags kRunsShaders = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
inline constexpr VkQueueFlags kRunsTransfers = kRunsShaders | VK_QUEUE_TRANSFER_BIT;
inline constexpr VkQueueFlags kRunsBarriers = kRunsTransfers | kQueueDecode | kQueueEncode;

VkPipelineStageFlags stages_of(VkQueueFlags family);

// All in texel blocks. `whole` is the size of the mip.
bool respects_granularity(const VkExtent3D& granularity, const VkExtent3D& offset,
                          const VkExtent3D& extent, const VkExtent3D& whole);

}  // namespace vidmm::devices::emulate
