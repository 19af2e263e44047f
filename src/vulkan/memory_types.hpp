// What a device's memory types are good for.
#pragma once

#include "core/device.hpp"

namespace vidmm::vulkan {

// Fills in everything about heaps and types.
void rank_memory_types(const VkPhysicalDeviceMemoryProperties& properties,
                       core::Topology& topology);

}  // namespace vidmm::vulkan
