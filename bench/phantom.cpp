#include "phantom.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "devices/os/pages.hpp"
#include "harness.hpp"

namespace vidmm::bench {
namespace phantom {
namespace {

// Vulkan's functions take no context, so these are global. One thread uses the table.
PFN_vkGetInstanceProcAddr driver_instance_function = nullptr;
PFN_vkGetDeviceProcAddr driver_device_function = nullptr;
uint64_t objects_made = 0;
// Address space for mapped memory, since the manager copies versions of dynamic buffers itself.
std::unordered_map<VkDeviceMemory, devices::Pages> mappings;

#define VIDMM_DRIVER(device, name) \
    reinterpret_cast<PFN_##name>(driver_device_function(device, #name))

constexpr uint64_t kUnit = 256;
constexpr int kSizeBits = 32;

// A handle is a serial number above the object's size in units.
template <class Handle>
VkResult make(Handle* handle, uint64_t size) {
    *handle = reinterpret_cast<Handle>(++objects_made << kSizeBits | (size + kUnit - 1) / kUnit);
    return VK_SUCCESS;
}

template <class Handle>
VkMemoryRequirements requirements(Handle handle) {
    return {static_cast<uint32_t>(reinterpret_cast<uint64_t>(handle)) * kUnit, kUnit, 0b11};
}

void memory_properties(VkPhysicalDevice, VkPhysicalDeviceMemoryProperties* properties) {
    constexpr VkMemoryPropertyFlags kHost = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                            VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                                            VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    *properties = {.memoryTypeCount = 2,
                   .memoryTypes = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}, {kHost, 1}},
                   .memoryHeapCount = 2,
                   .memoryHeaps = {{128 * GiB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {128 * GiB, 0}}};
}

void memory_properties2(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties2* properties) {
    memory_properties(device, &properties->memoryProperties);
}

VkResult allocate_memory(VkDevice, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks*,
                         VkDeviceMemory* memory) {
    return make(memory, info->allocationSize);
}

void free_memory(VkDevice, VkDeviceMemory memory, const VkAllocationCallbacks*) {
    mappings.erase(memory);
}

VkResult map_memory(VkDevice, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize,
                    VkMemoryMapFlags, void** data) {
    const devices::Pages& pages = mappings[memory] =
        devices::allocate_pages(requirements(memory).size);
    if (!pages) return VK_ERROR_MEMORY_MAP_FAILED;
    *data = pages.get() + offset;
    return VK_SUCCESS;
}

void queue_families(VkPhysicalDevice, uint32_t* count, VkQueueFamilyProperties* families) {
    constexpr VkQueueFlags kAll =
        VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
    *count = families == nullptr ? 2 : std::min(*count, 2U);
    if (families != nullptr)
        std::fill_n(families, *count, VkQueueFamilyProperties{kAll, 1, 0, {1, 1, 1}});
}

// The driver may have only one family.
VkResult create_pool(VkDevice device, const VkCommandPoolCreateInfo* info,
                     const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
    VkCommandPoolCreateInfo first = *info;
    first.queueFamilyIndex = 0;
    return VIDMM_DRIVER(device, vkCreateCommandPool)(device, &first, allocator, pool);
}

// A wait may have signalled the value already.
VkResult signal(VkDevice device, const VkSemaphoreSignalInfo* info) {
    const auto get_value = VIDMM_DRIVER(device, vkGetSemaphoreCounterValue);
    const auto set_value = VIDMM_DRIVER(device, vkSignalSemaphore);
    uint64_t value = 0;
    const VkResult result = get_value(device, info->semaphore, &value);
    return result == VK_SUCCESS && value < info->value ? set_value(device, info) : result;
}

VkResult wait(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
    for (uint32_t i = 0; i < info->semaphoreCount && timeout != 0; ++i) {
        const VkSemaphoreSignalInfo reached{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                            info->pSemaphores[i], info->pValues[i]};
        if (const VkResult result = signal(device, &reached); result != VK_SUCCESS) return result;
    }
    return VIDMM_DRIVER(device, vkWaitSemaphores)(device, info, timeout);
}

#undef VIDMM_DRIVER

VkResult create_buffer(VkDevice, const VkBufferCreateInfo* info, const VkAllocationCallbacks*,
                       VkBuffer* buffer) {
    return make(buffer, info->size);
}

VkResult create_image(VkDevice, const VkImageCreateInfo* info, const VkAllocationCallbacks*,
                      VkImage* image) {
    return make(image, 4ULL * info->extent.width * info->extent.height);
}

VkResult create_view(VkDevice, const VkImageViewCreateInfo*, const VkAllocationCallbacks*,
                     VkImageView* view) {
    return make(view, 0);
}

template <class Handle>
void get_requirements(VkDevice, Handle handle, VkMemoryRequirements* result) {
    *result = requirements(handle);
}

void buffer_requirements2(VkDevice, const VkBufferMemoryRequirementsInfo2* info,
                          VkMemoryRequirements2* result) {
    result->memoryRequirements = requirements(info->buffer);
}

void image_requirements2(VkDevice, const VkImageMemoryRequirementsInfo2* info,
                         VkMemoryRequirements2* result) {
    result->memoryRequirements = requirements(info->image);
}

// Does nothing, and returns VK_SUCCESS if it returns anything.
template <class Result, class... Arguments>
Result ignore(Arguments...) {
    return Result();
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name);

// Null for a function that is the driver's.
PFN_vkVoidFunction replacement(std::string_view name) {
#define VIDMM_REPLACE(vulkan_name, function) \
    if (name == #vulkan_name)                \
    return reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##vulkan_name>(function))
    VIDMM_REPLACE(vkGetDeviceProcAddr, device_function);
    VIDMM_REPLACE(vkGetPhysicalDeviceMemoryProperties, memory_properties);
    VIDMM_REPLACE(vkGetPhysicalDeviceMemoryProperties2, memory_properties2);
    VIDMM_REPLACE(vkGetPhysicalDeviceQueueFamilyProperties, queue_families);
    VIDMM_REPLACE(vkCreateCommandPool, create_pool);
    VIDMM_REPLACE(vkSignalSemaphore, signal);
    VIDMM_REPLACE(vkWaitSemaphores, wait);
    VIDMM_REPLACE(vkAllocateMemory, allocate_memory);
    VIDMM_REPLACE(vkFreeMemory, free_memory);
    VIDMM_REPLACE(vkMapMemory, map_memory);
    VIDMM_REPLACE(vkCreateBuffer, create_buffer);
    VIDMM_REPLACE(vkCreateImage, create_image);
    VIDMM_REPLACE(vkCreateImageView, create_view);
    VIDMM_REPLACE(vkGetBufferMemoryRequirements, get_requirements);
    VIDMM_REPLACE(vkGetImageMemoryRequirements, get_requirements);
    VIDMM_REPLACE(vkGetBufferMemoryRequirements2, buffer_requirements2);
    VIDMM_REPLACE(vkGetImageMemoryRequirements2, image_requirements2);
    VIDMM_REPLACE(vkUnmapMemory, ignore);
    VIDMM_REPLACE(vkDestroyBuffer, ignore);
    VIDMM_REPLACE(vkDestroyImage, ignore);
    VIDMM_REPLACE(vkDestroyImageView, ignore);
    VIDMM_REPLACE(vkBindBufferMemory, ignore);
    VIDMM_REPLACE(vkBindBufferMemory2, ignore);
    VIDMM_REPLACE(vkBindImageMemory, ignore);
    VIDMM_REPLACE(vkBindImageMemory2, ignore);
    VIDMM_REPLACE(vkCmdPipelineBarrier, ignore);
    VIDMM_REPLACE(vkCmdCopyBuffer, ignore);
#undef VIDMM_REPLACE
    return nullptr;
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
    const PFN_vkVoidFunction function = replacement(name);
    return function != nullptr ? function : driver_device_function(device, name);
}

PFN_vkVoidFunction instance_function(VkInstance instance, const char* name) {
    driver_device_function = reinterpret_cast<PFN_vkGetDeviceProcAddr>(
        driver_instance_function(instance, "vkGetDeviceProcAddr"));
    const PFN_vkVoidFunction function = replacement(name);
    return function != nullptr ? function : driver_instance_function(instance, name);
}

}  // namespace
}  // namespace phantom

PFN_vkGetInstanceProcAddr phantom_over(PFN_vkGetInstanceProcAddr driver) {
    phantom::driver_instance_function = driver;
    return phantom::instance_function;
}

}  // namespace vidmm::bench
