// The Vulkan functions that the library calls, taken from the caller, and how their failures read.
#pragma once

#include "core/base/error.hpp"

namespace vidmm::vulkan {

// clang-format off
#define VIDMM_LIBRARY_INSTANCE_FUNCTIONS(X) \
    X(vkEnumerateDeviceExtensionProperties) \
    X(vkGetPhysicalDeviceProperties2) \
    X(vkGetPhysicalDeviceMemoryProperties2) \
    X(vkGetPhysicalDeviceFormatProperties) \
    X(vkGetPhysicalDeviceImageFormatProperties) \
    X(vkGetPhysicalDeviceQueueFamilyProperties)

#define VIDMM_LIBRARY_DEVICE_FUNCTIONS(X) \
    X(vkAllocateMemory) \
    X(vkFreeMemory) \
    X(vkMapMemory) \
    X(vkFlushMappedMemoryRanges) \
    X(vkInvalidateMappedMemoryRanges) \
    X(vkCreateBuffer) \
    X(vkDestroyBuffer) \
    X(vkGetBufferMemoryRequirements2) \
    X(vkBindBufferMemory) \
    X(vkCreateBufferView) \
    X(vkDestroyBufferView) \
    X(vkCreateImage) \
    X(vkDestroyImage) \
    X(vkGetImageMemoryRequirements2) \
    X(vkBindImageMemory) \
    X(vkCreateImageView) \
    X(vkDestroyImageView) \
    X(vkCreateSemaphore) \
    X(vkDestroySemaphore) \
    X(vkGetSemaphoreCounterValue) \
    X(vkWaitSemaphores) \
    X(vkCreateCommandPool) \
    X(vkDestroyCommandPool) \
    X(vkAllocateCommandBuffers) \
    X(vkResetCommandBuffer) \
    X(vkBeginCommandBuffer) \
    X(vkEndCommandBuffer) \
    X(vkCmdPipelineBarrier) \
    X(vkCmdCopyBuffer) \
    X(vkCmdCopyImage) \
    X(vkCmdCopyBufferToImage) \
    X(vkCmdCopyImageToBuffer) \
    X(vkQueueSubmit)
// clang-format on

struct Dispatch {
    // Fails if a function that the descriptor's features need is missing.
    explicit Dispatch(const vidmm_manager_desc& desc);

    VkPhysicalDevice physical_device;
    VkDevice device;
    VkAllocationCallbacks allocator_copy{};
    const VkAllocationCallbacks* allocator = nullptr;

#define VIDMM_DECLARE(name) PFN_##name name = nullptr;
    VIDMM_LIBRARY_INSTANCE_FUNCTIONS(VIDMM_DECLARE)
    VIDMM_LIBRARY_DEVICE_FUNCTIONS(VIDMM_DECLARE)
    VIDMM_DECLARE(vkGetBufferDeviceAddress)
    VIDMM_DECLARE(vkGetMemoryHostPointerPropertiesEXT)
    VIDMM_DECLARE(vkGetPhysicalDeviceExternalBufferProperties)
    VIDMM_DECLARE(vkGetPhysicalDeviceImageFormatProperties2)
    VIDMM_DECLARE(vkGetMemoryFdKHR)
    VIDMM_DECLARE(vkSetDebugUtilsObjectNameEXT)
    VIDMM_DECLARE(vkSetDeviceMemoryPriorityEXT)
    VIDMM_DECLARE(vkQueueBindSparse)
    VIDMM_DECLARE(vkCmdFillBuffer)
#undef VIDMM_DECLARE
};

[[noreturn]] void fail_call(VkResult result, const char* function);

inline void check(VkResult result, const char* function) {
    if (result < 0) fail_call(result, function);
}

VkSemaphore create_timeline(const Dispatch& vk);

// The core keeps handles as integers.
template <class Handle>
uint64_t bits_of(Handle handle) {
    return std::bit_cast<uint64_t>(handle);
}
template <class Handle>
Handle as(uint64_t bits) {
    return std::bit_cast<Handle>(bits);
}

}  // namespace vidmm::vulkan
