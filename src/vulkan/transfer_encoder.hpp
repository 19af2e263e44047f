// Turns the core's transfers into commands.
#pragma once

#include "vulkan/creation_info.hpp"

namespace vidmm::vulkan {

bool can_transfer(const VkQueueFamilyProperties& family);
// It binds sparse memory and does nothing else, so no ticket goes there.
inline bool only_binds(const VkQueueFamilyProperties& family) {
    return (family.queueFlags & ~VkQueueFlags{VK_QUEUE_PROTECTED_BIT}) ==
           VK_QUEUE_SPARSE_BINDING_BIT;
}
// What the family lacks for the transfer's commands, or null. Either direction needs the same.
const char* transfer_refusal(const VkQueueFamilyProperties& family, const core::Transfer& transfer);

// The commands run after all earlier work on their queue, and before all later work and the host.
// Transfers that touch the same memory keep their order.
void encode_transfers(core::HostMemory* memory, const Dispatch& vk, VkCommandBuffer commands,
                      std::span<const core::Transfer> transfers);

}  // namespace vidmm::vulkan
