// The program's calls that take a VkDeviceMemory, but for binds of buffers and images.
#include "layers/memory/device.hpp"

namespace vidmm::layers::memory {
namespace {

VKAPI_ATTR VkResult VKAPI_CALL AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo* info,
                                              const VkAllocationCallbacks*,
                                              VkDeviceMemory* memory) {
    Device& device = Device::of(handle);
    return guarded([&] {
        device.attempt(
            [&](const Attempt& attempt) { *memory = device.memory.allocate(*info, attempt); });
        return VK_SUCCESS;
    });
}

VKAPI_ATTR void VKAPI_CALL FreeMemory(VkDevice handle, VkDeviceMemory memory,
                                      const VkAllocationCallbacks*) {
    Device& device = Device::of(handle);
    const std::lock_guard lock(device.mutex);
    quietly([&] { device.memory.free(memory); });
}

// Null unless the object is virtual memory, of which the driver must never hear.
std::shared_ptr<Allocation> virtual_object(Device& device, bool is_memory, uint64_t object) {
    if (!is_memory) return nullptr;
    const std::lock_guard lock(device.mutex);
    const std::shared_ptr<Allocation> allocation =
        device.records.allocation(as<VkDeviceMemory>(object));
    return allocation != nullptr && allocation->is_virtual ? allocation : nullptr;
}

VKAPI_ATTR void VKAPI_CALL SetDeviceMemoryPriority(VkDevice handle, VkDeviceMemory memory,
                                                   float priority) {
    Device& device = Device::of(handle);
    const std::shared_ptr<Allocation> allocation = virtual_object(device, true, bits_of(memory));
    if (allocation == nullptr) return device.next.SetDeviceMemoryPriority(handle, memory, priority);
    const std::lock_guard lock(device.mutex);
    allocation->priority = priority;
    for (const Pinned& whole : allocation->whole)
        device.next.SetDeviceMemoryPriority(handle, whole.memory, priority);
    quietly([&] {
        core::Manager& core = device.backend->core();
        if (allocation->pages != 0) core.set_priority(allocation->pages, priority_of(priority));
        for (const auto& [offset, resource] : allocation->bound) {
            if (resource->owns_pages) core.set_priority(resource->pages, priority_of(priority));
        }
    });
}

void note_name(Device& device, bool is_buffer, bool is_image, uint64_t object, const char* name) {
    if (device.heat.trace() == nullptr || !(is_buffer || is_image)) return;
    const std::lock_guard lock(device.mutex);
    if (Resource* resource = device.records.resource(is_image, object))
        quietly([&] { resource->name = name != nullptr ? name : ""; });
}

VKAPI_ATTR VkResult VKAPI_CALL SetDebugUtilsObjectName(VkDevice handle,
                                                       const VkDebugUtilsObjectNameInfoEXT* info) {
    Device& device = Device::of(handle);
    const VkObjectType type = info->objectType;
    note_name(device, type == VK_OBJECT_TYPE_BUFFER, type == VK_OBJECT_TYPE_IMAGE,
              info->objectHandle, info->pObjectName);
    const bool is_ours =
        virtual_object(device, type == VK_OBJECT_TYPE_DEVICE_MEMORY, info->objectHandle) != nullptr;
    return is_ours || device.next.SetDebugUtilsObjectName == nullptr
               ? VK_SUCCESS
               : device.next.SetDebugUtilsObjectName(handle, info);
}

VKAPI_ATTR VkResult VKAPI_CALL SetDebugUtilsObjectTag(VkDevice handle,
                                                      const VkDebugUtilsObjectTagInfoEXT* info) {
    Device& device = Device::of(handle);
    const bool is_ours = virtual_object(device, info->objectType == VK_OBJECT_TYPE_DEVICE_MEMORY,
                                        info->objectHandle) != nullptr;
    return is_ours || device.next.SetDebugUtilsObjectTag == nullptr
               ? VK_SUCCESS
               : device.next.SetDebugUtilsObjectTag(handle, info);
}

VKAPI_ATTR VkResult VKAPI_CALL
DebugMarkerSetObjectName(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT* info) {
    Device& device = Device::of(handle);
    const VkDebugReportObjectTypeEXT type = info->objectType;
    note_name(device, type == VK_DEBUG_REPORT_OBJECT_TYPE_BUFFER_EXT,
              type == VK_DEBUG_REPORT_OBJECT_TYPE_IMAGE_EXT, info->object, info->pObjectName);
    const bool is_ours =
        virtual_object(device, type == VK_DEBUG_REPORT_OBJECT_TYPE_DEVICE_MEMORY_EXT,
                       info->object) != nullptr;
    return is_ours ? VK_SUCCESS : device.next.DebugMarkerSetObjectName(handle, info);
}

VKAPI_ATTR VkResult VKAPI_CALL DebugMarkerSetObjectTag(VkDevice handle,
                                                       const VkDebugMarkerObjectTagInfoEXT* info) {
    Device& device = Device::of(handle);
    const bool is_ours =
        virtual_object(device, info->objectType == VK_DEBUG_REPORT_OBJECT_TYPE_DEVICE_MEMORY_EXT,
                       info->object) != nullptr;
    return is_ours ? VK_SUCCESS : device.next.DebugMarkerSetObjectTag(handle, info);
}

VKAPI_ATTR VkResult VKAPI_CALL SetPrivateData(VkDevice handle, VkObjectType type, uint64_t object,
                                              VkPrivateDataSlot slot, uint64_t data) {
    Device& device = Device::of(handle);
    const std::shared_ptr<Allocation> allocation =
        virtual_object(device, type == VK_OBJECT_TYPE_DEVICE_MEMORY, object);
    if (allocation == nullptr) return device.next.SetPrivateData(handle, type, object, slot, data);
    return guarded([&] {
        const std::lock_guard lock(device.mutex);
        allocation->private_data[slot] = data;
        return VK_SUCCESS;
    });
}

VKAPI_ATTR void VKAPI_CALL GetPrivateData(VkDevice handle, VkObjectType type, uint64_t object,
                                          VkPrivateDataSlot slot, uint64_t* data) {
    Device& device = Device::of(handle);
    const std::shared_ptr<Allocation> allocation =
        virtual_object(device, type == VK_OBJECT_TYPE_DEVICE_MEMORY, object);
    if (allocation == nullptr) return device.next.GetPrivateData(handle, type, object, slot, data);
    const std::lock_guard lock(device.mutex);
    const auto found = allocation->private_data.find(slot);
    *data = found != allocation->private_data.end() ? found->second : 0;
}

VKAPI_ATTR void VKAPI_CALL DestroyPrivateDataSlot(VkDevice handle, VkPrivateDataSlot slot,
                                                  const VkAllocationCallbacks* allocator) {
    Device& device = Device::of(handle);
    const std::lock_guard lock(device.mutex);
    for (const auto& [memory, allocation] : device.records.allocations)
        allocation->private_data.erase(slot);
    device.next.DestroyPrivateDataSlot(handle, slot, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL
BindVideoSessionMemory(VkDevice handle, VkVideoSessionKHR session, uint32_t count,
                       const VkBindVideoSessionMemoryInfoKHR* given) {
    Device& device = Device::of(handle);
    return guarded([&] {
        uint32_t known = 0;
        device.next.GetVideoSessionMemoryRequirements(handle, session, &known, nullptr);
        std::vector<VkVideoSessionMemoryRequirementsKHR> needs(
            known, {VK_STRUCTURE_TYPE_VIDEO_SESSION_MEMORY_REQUIREMENTS_KHR});
        device.next.GetVideoSessionMemoryRequirements(handle, session, &known, needs.data());
        std::vector<VkBindVideoSessionMemoryInfoKHR> binds(given, given + count);
        for (VkBindVideoSessionMemoryInfoKHR& bind : binds) {
            const auto own = std::ranges::find(
                needs, bind.memoryBindIndex, &VkVideoSessionMemoryRequirementsKHR::memoryBindIndex);
            const uint32_t types =
                own != needs.end() ? own->memoryRequirements.memoryTypeBits : UINT32_MAX;
            device.attempt([&](const Attempt& attempt) {
                bind.memory = device.memory.real_memory(bind.memory, types, attempt);
            });
        }
        return device.next.BindVideoSessionMemory(handle, session, count, binds.data());
    });
}

}  // namespace

PFN_vkVoidFunction memory_hook(std::string_view name) {
    VIDMM_HOOK(AllocateMemory)
    VIDMM_HOOK(FreeMemory)
    VIDMM_HOOK(SetDeviceMemoryPriority)
    VIDMM_HOOK(SetDebugUtilsObjectName)
    VIDMM_HOOK(SetDebugUtilsObjectTag)
    VIDMM_HOOK(DebugMarkerSetObjectName)
    VIDMM_HOOK(DebugMarkerSetObjectTag)
    VIDMM_HOOK(SetPrivateData)
    VIDMM_HOOK(GetPrivateData)
    VIDMM_HOOK(DestroyPrivateDataSlot)
    VIDMM_HOOK(BindVideoSessionMemory)
    return nullptr;
}

}  // namespace vidmm::layers::memory
