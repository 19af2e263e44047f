// What each of our layers needs of the Vulkan loader's interface.
#pragma once

#include <vulkan/vk_layer.h>

#include <utility>

namespace vidmm::layers {

// The loader's dispatch table, which an instance shares with its physical devices, and a device
// with its queues and command buffers.
template <class Dispatchable>
void* dispatch_key(Dispatchable object) {
    return *reinterpret_cast<void**>(object);
}

// The loader's own structure in a chain, which is there for layers to change; or null.
template <class Info>
Info* loader_info(const void* chain, VkStructureType type, VkLayerFunction function) {
    for (auto* info = static_cast<const Info*>(chain); info != nullptr;
         info = static_cast<const Info*>(info->pNext)) {
        if (info->sType == type && info->function == function) return const_cast<Info*>(info);
    }
    return nullptr;
}

// Each returns the link to the next layer, and steps the chain past it.
inline const VkLayerInstanceLink& take_link(const VkInstanceCreateInfo& info) {
    auto& link = loader_info<VkLayerInstanceCreateInfo>(
                     info.pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO)
                     ->u.pLayerInfo;
    return *std::exchange(link, link->pNext);
}

inline const VkLayerDeviceLink& take_link(const VkDeviceCreateInfo& info) {
    auto& link = loader_info<VkLayerDeviceCreateInfo>(
                     info.pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO)
                     ->u.pLayerInfo;
    return *std::exchange(link, link->pNext);
}

// A layer calls this on each queue and command buffer that it gets for itself.
inline PFN_vkSetDeviceLoaderData loader_data_setter(const VkDeviceCreateInfo& info) {
    return loader_info<VkLayerDeviceCreateInfo>(
               info.pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LOADER_DATA_CALLBACK)
        ->u.pfnSetDeviceLoaderData;
}

inline VkResult negotiate(VkNegotiateLayerInterface& interface, PFN_vkGetInstanceProcAddr instance,
                          PFN_vkGetDeviceProcAddr device) {
    constexpr uint32_t kVersion = 2;
    if (interface.loaderLayerInterfaceVersion < kVersion) return VK_ERROR_INITIALIZATION_FAILED;
    interface.loaderLayerInterfaceVersion = kVersion;
    interface.pfnGetInstanceProcAddr = instance;
    interface.pfnGetDeviceProcAddr = device;
    interface.pfnGetPhysicalDeviceProcAddr = nullptr;
    return VK_SUCCESS;
}

}  // namespace vidmm::layers
