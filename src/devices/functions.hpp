// Vulkan's entry points as a table, so that nothing links against a loader.
#pragma once

#include <vulkan/vulkan_core.h>

#include <vector>

#define VIDMM_INSTANCE_FUNCTIONS(X)                \
    X(vkDestroyInstance)                           \
    X(vkEnumeratePhysicalDevices)                  \
    X(vkEnumerateDeviceExtensionProperties)        \
    X(vkGetPhysicalDeviceProperties)               \
    X(vkGetPhysicalDeviceProperties2)              \
    X(vkGetPhysicalDeviceFeatures)                 \
    X(vkGetPhysicalDeviceFeatures2)                \
    X(vkGetPhysicalDeviceMemoryProperties)         \
    X(vkGetPhysicalDeviceMemoryProperties2)        \
    X(vkGetPhysicalDeviceQueueFamilyProperties)    \
    X(vkGetPhysicalDeviceQueueFamilyProperties2)   \
    X(vkGetPhysicalDeviceFormatProperties)         \
    X(vkGetPhysicalDeviceFormatProperties2)        \
    X(vkGetPhysicalDeviceImageFormatProperties)    \
    X(vkGetPhysicalDeviceImageFormatProperties2)   \
    X(vkGetPhysicalDeviceExternalBufferProperties) \
    X(vkGetPhysicalDeviceSurfaceSupportKHR)        \
    X(vkCreateDevice)                              \
    X(vkGetDeviceProcAddr)                         \
    X(vkCreateDebugUtilsMessengerEXT)              \
    X(vkDestroyDebugUtilsMessengerEXT)

#define VIDMM_DEVICE_FUNCTIONS(X)          \
    X(vkDestroyDevice)                     \
    X(vkGetDeviceQueue)                    \
    X(vkQueueSubmit)                       \
    X(vkQueueBindSparse)                   \
    X(vkQueueWaitIdle)                     \
    X(vkDeviceWaitIdle)                    \
    X(vkAllocateMemory)                    \
    X(vkFreeMemory)                        \
    X(vkMapMemory)                         \
    X(vkUnmapMemory)                       \
    X(vkFlushMappedMemoryRanges)           \
    X(vkInvalidateMappedMemoryRanges)      \
    X(vkGetMemoryHostPointerPropertiesEXT) \
    X(vkSetDeviceMemoryPriorityEXT)        \
    X(vkGetMemoryFdKHR)                    \
    X(vkCreateBuffer)                      \
    X(vkDestroyBuffer)                     \
    X(vkGetBufferMemoryRequirements)       \
    X(vkGetBufferMemoryRequirements2)      \
    X(vkBindBufferMemory)                  \
    X(vkBindBufferMemory2)                 \
    X(vkGetBufferDeviceAddress)            \
    X(vkCreateBufferView)                  \
    X(vkDestroyBufferView)                 \
    X(vkCreateImage)                       \
    X(vkDestroyImage)                      \
    X(vkGetImageMemoryRequirements)        \
    X(vkGetImageMemoryRequirements2)       \
    X(vkGetImageSubresourceLayout)         \
    X(vkBindImageMemory)                   \
    X(vkBindImageMemory2)                  \
    X(vkCreateImageView)                   \
    X(vkDestroyImageView)                  \
    X(vkCreateSemaphore)                   \
    X(vkDestroySemaphore)                  \
    X(vkGetSemaphoreCounterValue)          \
    X(vkWaitSemaphores)                    \
    X(vkSignalSemaphore)                   \
    X(vkCreateFence)                       \
    X(vkDestroyFence)                      \
    X(vkResetFences)                       \
    X(vkGetFenceStatus)                    \
    X(vkWaitForFences)                     \
    X(vkCreateCommandPool)                 \
    X(vkDestroyCommandPool)                \
    X(vkResetCommandPool)                  \
    X(vkAllocateCommandBuffers)            \
    X(vkFreeCommandBuffers)                \
    X(vkBeginCommandBuffer)                \
    X(vkEndCommandBuffer)                  \
    X(vkResetCommandBuffer)                \
    X(vkCmdPipelineBarrier)                \
    X(vkCmdCopyBuffer)                     \
    X(vkCmdCopyImage)                      \
    X(vkCmdCopyBufferToImage)              \
    X(vkCmdCopyImageToBuffer)              \
    X(vkCmdFillBuffer)                     \
    X(vkCmdUpdateBuffer)                   \
    X(vkCmdClearColorImage)                \
    X(vkCmdClearDepthStencilImage)         \
    X(vkCmdResolveImage)

// Those that only other programs call, through the emulation's layer. No fault is injected there.
#define VIDMM_PROGRAM_FUNCTIONS(X)         \
    X(vkGetDeviceBufferMemoryRequirements) \
    X(vkGetDeviceImageMemoryRequirements)  \
    X(vkGetMemoryFdPropertiesKHR)          \
    X(vkCmdPipelineBarrier2)               \
    X(vkCmdCopyBuffer2)                    \
    X(vkCmdSetEvent2)                      \
    X(vkCmdWaitEvents2)                    \
    X(vkCreateSwapchainKHR)                \
    X(vkAcquireNextImageKHR)               \
    X(vkAcquireNextImage2KHR)              \
    X(vkQueuePresentKHR)                   \
    X(vkSetDebugUtilsObjectNameEXT)        \
    X(vkSetDebugUtilsObjectTagEXT)         \
    X(vkDebugMarkerSetObjectNameEXT)       \
    X(vkDebugMarkerSetObjectTagEXT)        \
    X(vkSetPrivateData)                    \
    X(vkGetPrivateData)                    \
    X(vkDestroyPrivateDataSlot)

namespace vidmm::devices {

// A member is null where the device lacks the function. For one that is not listed, ask
// vkGetDeviceProcAddr.
struct Functions {
    PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
#define VIDMM_DECLARE(name) PFN_##name name = nullptr;
    VIDMM_INSTANCE_FUNCTIONS(VIDMM_DECLARE)
    VIDMM_DEVICE_FUNCTIONS(VIDMM_DECLARE)
    VIDMM_PROGRAM_FUNCTIONS(VIDMM_DECLARE)
#undef VIDMM_DECLARE

    void load_instance(PFN_vkGetInstanceProcAddr get, VkInstance instance);
    // After load_instance.
    void load_device(VkDevice device);
};

std::vector<VkExtensionProperties> device_extensions(const Functions& vk, VkPhysicalDevice device);

}  // namespace vidmm::devices
