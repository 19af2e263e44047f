#include "vulkan/dispatch.hpp"

namespace vidmm::vulkan {
namespace {

template <class Function>
void require(Function& function, PFN_vkVoidFunction address, const char* name) {
    if (address == nullptr) {
        core::fail(
            VIDMM_ERROR_NOT_SUPPORTED,
            "%s is missing: vidmm needs Vulkan 1.2, and the extensions of the features given",
            name);
    }
    function = reinterpret_cast<Function>(address);
}

}  // namespace

Dispatch::Dispatch(const vidmm_manager_desc& desc)
    : physical_device(desc.physical_device), device(desc.device) {
    if (desc.allocator != nullptr) {
        allocator_copy = *desc.allocator;
        allocator = &allocator_copy;
    }
#define VIDMM_LOAD(name) require(name, desc.get_instance_proc_addr(desc.instance, #name), #name);
    VIDMM_LIBRARY_INSTANCE_FUNCTIONS(VIDMM_LOAD)
    PFN_vkGetDeviceProcAddr vkGetDeviceProcAddr = desc.get_device_proc_addr;
    if (vkGetDeviceProcAddr == nullptr) {
        VIDMM_LOAD(vkGetDeviceProcAddr)
    }
    if ((desc.features & VIDMM_FEATURE_DEBUG_NAMES) != 0) {
        VIDMM_LOAD(vkSetDebugUtilsObjectNameEXT)
    }
    const bool shares = (desc.features & VIDMM_FEATURE_EXTERNAL_MEMORY) != 0;
    if (shares) {
        VIDMM_LOAD(vkGetPhysicalDeviceExternalBufferProperties)
        VIDMM_LOAD(vkGetPhysicalDeviceImageFormatProperties2)
    }
#undef VIDMM_LOAD
#define VIDMM_LOAD(name) require(name, vkGetDeviceProcAddr(device, #name), #name);
    VIDMM_LIBRARY_DEVICE_FUNCTIONS(VIDMM_LOAD)
    if ((desc.features & VIDMM_FEATURE_DEVICE_ADDRESS) != 0) {
        VIDMM_LOAD(vkGetBufferDeviceAddress)
    }
    if ((desc.features & VIDMM_FEATURE_HOST_IMPORT) != 0) {
        VIDMM_LOAD(vkGetMemoryHostPointerPropertiesEXT)
    }
    if ((desc.features & VIDMM_FEATURE_SPARSE_BINDING) != 0) {
        VIDMM_LOAD(vkQueueBindSparse)
        VIDMM_LOAD(vkCmdFillBuffer)
    }
    if (shares) {
        VIDMM_LOAD(vkGetMemoryFdKHR)
    }
#undef VIDMM_LOAD
    // A device has this only if its extension is enabled.
    vkSetDeviceMemoryPriorityEXT = reinterpret_cast<PFN_vkSetDeviceMemoryPriorityEXT>(
        vkGetDeviceProcAddr(device, "vkSetDeviceMemoryPriorityEXT"));
}

VkSemaphore create_timeline(const Dispatch& vk) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                     .pNext = &type};
    VkSemaphore semaphore = VK_NULL_HANDLE;
    check(vk.vkCreateSemaphore(vk.device, &info, vk.allocator, &semaphore), "vkCreateSemaphore");
    return semaphore;
}

void fail_call(VkResult result, const char* function) {
    switch (result) {
        case VK_ERROR_OUT_OF_HOST_MEMORY:
            core::fail(VIDMM_ERROR_OUT_OF_HOST_MEMORY, "%s ran out of host memory", function);
        case VK_ERROR_DEVICE_LOST:
            core::fail(VIDMM_ERROR_DEVICE_LOST, "%s found the device lost", function);
        default:
            core::fail(VIDMM_ERROR_VULKAN, "%s failed with VkResult %d", function,
                       static_cast<int>(result));
    }
}

}  // namespace vidmm::vulkan
