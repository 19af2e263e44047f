// Asks a physical device what it can do for the manager.
#include "devices/conventions.hpp"
#include "devices/instance.hpp"

namespace vidmm::devices {
namespace {

std::string driver_name_of(const Functions& vk, VkPhysicalDevice device) {
    VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
    vk.vkGetPhysicalDeviceProperties2(device, &properties);
    return concat(driver.driverName, driver.driverInfo[0] != '\0' ? " " : "", driver.driverInfo);
}

std::vector<uint64_t> heap_budgets_of(const Functions& vk, VkPhysicalDevice device) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             &budget};
    vk.vkGetPhysicalDeviceMemoryProperties2(device, &memory);
    return {budget.heapBudget, budget.heapBudget + memory.memoryProperties.memoryHeapCount};
}

}  // namespace

PhysicalDeviceInfo describe_physical_device(const Functions& vk, VkPhysicalDevice device) {
    PhysicalDeviceInfo info;
    vk.vkGetPhysicalDeviceProperties(device, &info.properties);
    vk.vkGetPhysicalDeviceMemoryProperties(device, &info.memory);
    info.queue_families = ask_list<VkQueueFamilyProperties>([&](uint32_t* count, auto* out) {
        vk.vkGetPhysicalDeviceQueueFamilyProperties(device, count, out);
    });
    if (info.properties.apiVersion < VK_API_VERSION_1_2) {
        info.unusable_because = "it lacks Vulkan 1.2";
        return info;
    }
    info.driver_name = driver_name_of(vk, device);

    const std::vector<VkExtensionProperties> extensions = device_extensions(vk, device);
    VkPhysicalDeviceMemoryPriorityFeaturesEXT priority{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT};
    VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    if (has_extension(extensions, VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME)) v12.pNext = &priority;
    VkPhysicalDevicePageableDeviceLocalMemoryFeaturesEXT pageable{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT};
    if (has_extension(extensions, VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME))
        priority.pNext = &pageable;
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v12};
    vk.vkGetPhysicalDeviceFeatures2(device, &features);

    if (has_extension(extensions, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) {
        info.features |= VIDMM_FEATURE_MEMORY_BUDGET;
        info.heap_budgets = heap_budgets_of(vk, device);
    }
    if (priority.memoryPriority != VK_FALSE) info.features |= VIDMM_FEATURE_MEMORY_PRIORITY;
    if (v12.bufferDeviceAddress != VK_FALSE) info.features |= VIDMM_FEATURE_DEVICE_ADDRESS;
    if (has_extension(extensions, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME)) {
        info.features |= VIDMM_FEATURE_HOST_IMPORT;
    }
    if (has_extension(extensions, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME)) {
        info.features |= VIDMM_FEATURE_EXTERNAL_MEMORY;
    }
    if (features.features.sparseBinding != VK_FALSE) info.features |= VIDMM_FEATURE_SPARSE_BINDING;
    info.has_pageable_memory =
        pageable.pageableDeviceLocalMemory != VK_FALSE && priority.memoryPriority != VK_FALSE;
    info.is_portability_subset = has_extension(extensions, kPortabilitySubset);
    info.has_bc_compression = features.features.textureCompressionBC != VK_FALSE;

    if (v12.timelineSemaphore == VK_FALSE) info.unusable_because = "it lacks timeline semaphores";
    if (std::none_of(
            info.queue_families.begin(), info.queue_families.end(),
            [](const auto& family) { return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0; })) {
        info.unusable_because = "it has no graphics queue";
    }
    return info;
}

std::vector<PhysicalDeviceInfo> list_physical_devices(Driver driver) {
    MessageLog log;
    const Instance instance({.driver = driver}, log);
    std::vector<PhysicalDeviceInfo> list;
    for (VkPhysicalDevice device : instance.physical_devices()) {
        PhysicalDeviceInfo info = describe_physical_device(instance.vk(), device);
        info.driver = driver;
        info.index = static_cast<uint32_t>(list.size());
        list.push_back(std::move(info));
    }
    return list;
}

}  // namespace vidmm::devices
