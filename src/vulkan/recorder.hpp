// Turns the core's transfers into commands.
#pragma once

#include "vulkan/recipes.hpp"

namespace vidmm::vulkan {

// The commands run after all earlier work on their queue, and before all later work and the host.
void record_transfers(const Dispatch& vk, VkCommandBuffer commands,
                      std::span<const core::Transfer> transfers);

}  // namespace vidmm::vulkan
