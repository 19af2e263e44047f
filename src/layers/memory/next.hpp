// The functions of the next layer, and the structures of Vulkan 1.4 that older headers lack.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>

#include "vulkan/chain.hpp"
#include "vulkan/dispatch.hpp"

namespace vidmm::layers::memory {

using vulkan::as;
using vulkan::bits_of;

// Null if the chain has none.
template <class Structure>
const Structure* find_in(const void* chain, VkStructureType type) {
    const void* found = nullptr;
    vulkan::for_chain(chain, [&](VkStructureType own, const void* structure) {
        if (own == type) found = structure;
    });
    return static_cast<const Structure*>(found);
}

struct BindMemoryStatus {
    static constexpr auto kType = static_cast<VkStructureType>(1000545002);
    VkStructureType sType;
    const void* pNext;
    VkResult* pResult;
};

struct BindDescriptorSetsInfo {
    VkStructureType sType;
    const void* pNext;
    VkShaderStageFlags stageFlags;
    VkPipelineLayout layout;
    uint32_t firstSet;
    uint32_t descriptorSetCount;
    const VkDescriptorSet* pDescriptorSets;
    uint32_t dynamicOffsetCount;
    const uint32_t* pDynamicOffsets;
};

struct PushDescriptorSetInfo {
    VkStructureType sType;
    const void* pNext;
    VkShaderStageFlags stageFlags;
    VkPipelineLayout layout;
    uint32_t set;
    uint32_t descriptorWriteCount;
    const VkWriteDescriptorSet* pDescriptorWrites;
};

struct PushDescriptorSetWithTemplateInfo {
    VkStructureType sType;
    const void* pNext;
    VkDescriptorUpdateTemplate descriptorUpdateTemplate;
    VkPipelineLayout layout;
    uint32_t set;
    const void* pData;
};

using BindIndexBuffer2 = void(VKAPI_PTR*)(VkCommandBuffer, VkBuffer, VkDeviceSize, VkDeviceSize,
                                          VkIndexType);
template <class Info>
using CommandWith = void(VKAPI_PTR*)(VkCommandBuffer, const Info*);

// X is for a function of core Vulkan, and Y for one whose type has another name. A name stands for
// its KHR and EXT forms too.
// clang-format off
#define VIDMM_NEXT_INSTANCE_FUNCTIONS(X) \
    X(DestroyInstance) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceFeatures2) \
    X(GetPhysicalDeviceImageFormatProperties2) X(GetPhysicalDeviceMemoryProperties) \
    X(GetPhysicalDeviceMemoryProperties2) X(GetPhysicalDeviceProperties) \
    X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceQueueFamilyProperties)

#define VIDMM_NEXT_DEVICE_FUNCTIONS(X, Y) \
    X(DestroyDevice) X(DeviceWaitIdle) X(GetDeviceQueue) X(GetDeviceQueue2) \
    X(AllocateMemory) X(FreeMemory) X(SetPrivateData) X(GetPrivateData) X(DestroyPrivateDataSlot) \
    Y(SetDeviceMemoryPriority, PFN_vkSetDeviceMemoryPriorityEXT) \
    Y(SetDebugUtilsObjectName, PFN_vkSetDebugUtilsObjectNameEXT) \
    Y(SetDebugUtilsObjectTag, PFN_vkSetDebugUtilsObjectTagEXT) \
    Y(DebugMarkerSetObjectName, PFN_vkDebugMarkerSetObjectNameEXT) \
    Y(DebugMarkerSetObjectTag, PFN_vkDebugMarkerSetObjectTagEXT) \
    X(CreateBuffer) X(DestroyBuffer) X(CreateImage) X(DestroyImage) \
    X(GetBufferMemoryRequirements) X(GetImageMemoryRequirements) X(GetImageMemoryRequirements2) \
    X(GetDeviceBufferMemoryRequirements) X(GetDeviceImageMemoryRequirements) \
    X(BindBufferMemory) X(BindImageMemory) X(BindBufferMemory2) X(BindImageMemory2) \
    Y(BindVideoSessionMemory, PFN_vkBindVideoSessionMemoryKHR) \
    Y(GetVideoSessionMemoryRequirements, PFN_vkGetVideoSessionMemoryRequirementsKHR) \
    X(CreateSemaphore) X(DestroySemaphore) X(GetSemaphoreCounterValue) \
    X(QueueSubmit) X(QueueSubmit2) X(QueueBindSparse) X(QueueWaitIdle) \
    Y(QueuePresent, PFN_vkQueuePresentKHR) \
    Y(QueueBeginDebugUtilsLabel, PFN_vkQueueBeginDebugUtilsLabelEXT) \
    Y(QueueEndDebugUtilsLabel, PFN_vkQueueEndDebugUtilsLabelEXT) \
    Y(QueueInsertDebugUtilsLabel, PFN_vkQueueInsertDebugUtilsLabelEXT) \
    VIDMM_NEXT_USE_FUNCTIONS(X, Y)

#define VIDMM_NEXT_USE_FUNCTIONS(X, Y) \
    X(CreateBufferView) X(DestroyBufferView) X(CreateImageView) X(DestroyImageView) \
    X(CreateFramebuffer) X(DestroyFramebuffer) X(GetBufferDeviceAddress) \
    Y(GetDescriptor, PFN_vkGetDescriptorEXT) \
    X(AllocateDescriptorSets) X(FreeDescriptorSets) X(ResetDescriptorPool) X(DestroyDescriptorPool) \
    X(UpdateDescriptorSets) X(UpdateDescriptorSetWithTemplate) \
    X(CreateDescriptorUpdateTemplate) X(DestroyDescriptorUpdateTemplate) \
    X(AllocateCommandBuffers) X(FreeCommandBuffers) X(DestroyCommandPool) X(BeginCommandBuffer) \
    X(CmdExecuteCommands) X(CmdBindDescriptorSets) \
    Y(CmdBindDescriptorSets2, CommandWith<BindDescriptorSetsInfo>) \
    Y(CmdPushDescriptorSet, PFN_vkCmdPushDescriptorSetKHR) \
    Y(CmdPushDescriptorSet2, CommandWith<PushDescriptorSetInfo>) \
    Y(CmdPushDescriptorSetWithTemplate, PFN_vkCmdPushDescriptorSetWithTemplateKHR) \
    Y(CmdPushDescriptorSetWithTemplate2, CommandWith<PushDescriptorSetWithTemplateInfo>) \
    X(CmdBindVertexBuffers) X(CmdBindVertexBuffers2) X(CmdBindIndexBuffer) \
    Y(CmdBindIndexBuffer2, BindIndexBuffer2) \
    X(CmdDrawIndirect) X(CmdDrawIndexedIndirect) X(CmdDispatchIndirect) \
    X(CmdDrawIndirectCount) X(CmdDrawIndexedIndirectCount) \
    X(CmdBeginRendering) X(CmdBeginRenderPass) X(CmdBeginRenderPass2) \
    X(CmdCopyBuffer) X(CmdCopyBuffer2) X(CmdFillBuffer) X(CmdUpdateBuffer) \
    X(CmdCopyImage) X(CmdCopyImage2) X(CmdBlitImage) X(CmdBlitImage2) \
    X(CmdResolveImage) X(CmdResolveImage2) X(CmdClearColorImage) X(CmdClearDepthStencilImage) \
    X(CmdCopyBufferToImage) X(CmdCopyBufferToImage2) X(CmdCopyImageToBuffer) X(CmdCopyImageToBuffer2)
// clang-format on

// The extension's name comes first: a layer below may offer a core one that the program's version
// does not allow.
template <class Function, class Loader, class Handle>
void load(Function& function, Loader loader, Handle handle, const std::string& name) {
    for (const char* suffix : {"KHR", "EXT", ""}) {
        function = reinterpret_cast<Function>(loader(handle, (name + suffix).c_str()));
        if (function != nullptr) return;
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define VIDMM_DECLARE_TYPED(name, Type) Type name = nullptr;
#define VIDMM_DECLARE(name) PFN_vk##name name = nullptr;
// NOLINTEND(bugprone-macro-parentheses)

struct NextInstance {
    NextInstance(PFN_vkGetInstanceProcAddr loader, VkInstance instance) : GetProcAddr(loader) {
        // The loader has every extension's function, enabled or not, and the version is raised.
#define VIDMM_LOAD(name) name = reinterpret_cast<PFN_vk##name>(loader(instance, "vk" #name));
        VIDMM_NEXT_INSTANCE_FUNCTIONS(VIDMM_LOAD)
#undef VIDMM_LOAD
        GetPhysicalDeviceMemoryProperties2KHR =
            reinterpret_cast<PFN_vkGetPhysicalDeviceMemoryProperties2>(
                loader(instance, "vkGetPhysicalDeviceMemoryProperties2KHR"));
    }

    PFN_vkGetInstanceProcAddr GetProcAddr;
    VIDMM_NEXT_INSTANCE_FUNCTIONS(VIDMM_DECLARE)
    PFN_vkGetPhysicalDeviceMemoryProperties2 GetPhysicalDeviceMemoryProperties2KHR;
};

struct NextDevice {
    NextDevice(PFN_vkGetDeviceProcAddr loader, VkDevice device) : GetProcAddr(loader) {
#define VIDMM_LOAD(name) load(name, loader, device, "vk" #name);
#define VIDMM_LOAD_TYPED(name, Type) VIDMM_LOAD(name)
        VIDMM_NEXT_DEVICE_FUNCTIONS(VIDMM_LOAD, VIDMM_LOAD_TYPED)
#undef VIDMM_LOAD_TYPED
#undef VIDMM_LOAD
    }

    PFN_vkGetDeviceProcAddr GetProcAddr;
    VIDMM_NEXT_DEVICE_FUNCTIONS(VIDMM_DECLARE, VIDMM_DECLARE_TYPED)
};

#undef VIDMM_DECLARE
#undef VIDMM_DECLARE_TYPED

// Ends a call of the program's with this result.
struct Failure {
    VkResult result;
};

inline void require(VkResult result) {
    if (result < 0) throw Failure{result};
}

}  // namespace vidmm::layers::memory
