// What a device's memory types are good for.
#pragma once

#include "core/gpu/device.hpp"

namespace vidmm::vulkan {

// As a mask.
uint32_t types_with(const VkPhysicalDeviceMemoryProperties& properties,
                    VkMemoryPropertyFlags flags);

// Fills in everything about heaps and types. The topology says whether they are unified.
void rank_memory_types(const VkPhysicalDeviceMemoryProperties& properties,
                       core::Topology& topology);

}  // namespace vidmm::vulkan
