// What the host device says about itself.
#include <array>
#include <bit>
#include <cstring>

#include "devices/host/device.hpp"
#include "vulkan/format.hpp"

namespace vidmm::devices::host {
namespace {

constexpr char kDeviceName[] = "vidmm host device";
constexpr char kDriverName[] = "vidmm";
constexpr uint32_t kMaxDimension = 16384;
constexpr uint32_t kMaxDimension3d = 2048;
constexpr uint32_t kMaxLayers = 2048;
constexpr VkSampleCountFlags kSampleCounts =
    VK_SAMPLE_COUNT_1_BIT | VK_SAMPLE_COUNT_2_BIT | VK_SAMPLE_COUNT_4_BIT | VK_SAMPLE_COUNT_8_BIT;

constexpr VkExternalMemoryProperties kFdProperties{
    VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT, 0,
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};

constexpr auto kExtensions = std::to_array<VkExtensionProperties>({
    {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, VK_EXT_MEMORY_BUDGET_SPEC_VERSION},
    {VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME, VK_EXT_MEMORY_PRIORITY_SPEC_VERSION},
    {VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME, VK_EXT_EXTERNAL_MEMORY_HOST_SPEC_VERSION},
#ifdef __linux__
    {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_KHR_EXTERNAL_MEMORY_FD_SPEC_VERSION},
#endif
});

VkResult enumerate_physical_devices(VkInstance instance, uint32_t* count, VkPhysicalDevice* out) {
    const std::array devices{reinterpret_cast<VkPhysicalDevice>(instance)};
    return answer_list<VkPhysicalDevice>(devices, count, out);
}

VkResult enumerate_extensions(VkPhysicalDevice, const char*, uint32_t* count,
                              VkExtensionProperties* out) {
    return answer_list<VkExtensionProperties>(kExtensions, count, out);
}

void get_properties(VkPhysicalDevice, VkPhysicalDeviceProperties* out) {
    *out = {.apiVersion = VK_API_VERSION_1_2, .deviceType = VK_PHYSICAL_DEVICE_TYPE_CPU};
    std::memcpy(out->deviceName, kDeviceName, sizeof kDeviceName);
    VkPhysicalDeviceLimits& limits = out->limits;
    limits.maxImageDimension1D = kMaxDimension;
    limits.maxImageDimension2D = kMaxDimension;
    limits.maxImageDimension3D = kMaxDimension3d;
    limits.maxImageDimensionCube = kMaxDimension;
    limits.maxImageArrayLayers = kMaxLayers;
    limits.maxTexelBufferElements = UINT32_MAX;
    limits.maxUniformBufferRange = 65536;
    limits.maxStorageBufferRange = UINT32_MAX;
    limits.maxMemoryAllocationCount = UINT32_MAX;
    limits.bufferImageGranularity = 1;
    limits.sparseAddressSpaceSize = kMaxObjectSize;
    limits.minMemoryMapAlignment = kHostPointerAlignment;
    limits.minTexelBufferOffsetAlignment = kDescriptorAlignment;
    limits.minUniformBufferOffsetAlignment = kDescriptorAlignment;
    limits.minStorageBufferOffsetAlignment = kDescriptorAlignment;
    limits.framebufferColorSampleCounts = kSampleCounts;
    limits.framebufferDepthSampleCounts = kSampleCounts;
    limits.framebufferStencilSampleCounts = kSampleCounts;
    limits.optimalBufferCopyOffsetAlignment = 1;
    limits.optimalBufferCopyRowPitchAlignment = 1;
    limits.nonCoherentAtomSize = 64;
}

void get_properties2(VkPhysicalDevice handle, VkPhysicalDeviceProperties2* out) {
    get_properties(handle, &out->properties);
    if (auto* v11 = find_output<VkPhysicalDeviceVulkan11Properties>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)) {
        *v11 = {
            .sType = v11->sType, .pNext = v11->pNext, .maxMemoryAllocationSize = kMaxObjectSize};
    }
    if (auto* maintenance = find_output<VkPhysicalDeviceMaintenance3Properties>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)) {
        maintenance->maxMemoryAllocationSize = kMaxObjectSize;
    }
    if (auto* timeline = find_output<VkPhysicalDeviceTimelineSemaphoreProperties>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_PROPERTIES)) {
        timeline->maxTimelineSemaphoreValueDifference = UINT64_MAX;
    }
    if (auto* import = find_output<VkPhysicalDeviceExternalMemoryHostPropertiesEXT>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT)) {
        import->minImportedHostPointerAlignment = kHostPointerAlignment;
    }
    if (auto* ids = find_output<VkPhysicalDeviceIDProperties>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES)) {
        *ids = {.sType = ids->sType, .pNext = ids->pNext};
        std::memcpy(ids->deviceUUID, kDeviceName, VK_UUID_SIZE);
        std::memcpy(ids->driverUUID, kDriverName, sizeof kDriverName);
    }
    if (auto* driver = find_output<VkPhysicalDeviceDriverProperties>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)) {
        *driver = {.sType = driver->sType, .pNext = driver->pNext};
        std::memcpy(driver->driverName, kDriverName, sizeof kDriverName);
    }
}

void get_features(VkPhysicalDevice, VkPhysicalDeviceFeatures* out) {
    *out = {.imageCubeArray = VK_TRUE,
            .textureCompressionETC2 = VK_TRUE,
            .textureCompressionASTC_LDR = VK_TRUE,
            .textureCompressionBC = VK_TRUE,
            .sparseBinding = VK_TRUE};
}

void get_features2(VkPhysicalDevice handle, VkPhysicalDeviceFeatures2* out) {
    get_features(handle, &out->features);
    if (auto* v12 = find_output<VkPhysicalDeviceVulkan12Features>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)) {
        *v12 = {.sType = v12->sType,
                .pNext = v12->pNext,
                .timelineSemaphore = VK_TRUE,
                .bufferDeviceAddress = VK_TRUE};
    }
    if (auto* timeline = find_output<VkPhysicalDeviceTimelineSemaphoreFeatures>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES)) {
        timeline->timelineSemaphore = VK_TRUE;
    }
    if (auto* address = find_output<VkPhysicalDeviceBufferDeviceAddressFeatures>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES)) {
        *address = {address->sType, address->pNext, VK_TRUE};
    }
    if (auto* priority = find_output<VkPhysicalDeviceMemoryPriorityFeaturesEXT>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT)) {
        priority->memoryPriority = VK_TRUE;
    }
}

void get_memory_properties(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties* out) {
    *out = {.memoryTypeCount = 1, .memoryHeapCount = 1};
    out->memoryTypes[0].propertyFlags =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    out->memoryHeaps[0] = {device_of(handle).options.heap_size, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
}

void get_memory_properties2(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties2* out) {
    get_memory_properties(handle, &out->memoryProperties);
    if (auto* budget = find_output<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT)) {
        const Locked device(handle);
        *budget = {budget->sType, budget->pNext, {device->options.heap_size}, {device->committed}};
    }
}

void get_queue_families(VkPhysicalDevice handle, uint32_t* count, VkQueueFamilyProperties* out) {
    answer_list<VkQueueFamilyProperties>(device_of(handle).families, count, out);
}

// Of the format's first aspect.
vulkan::TexelBlock first_block(VkFormat format) {
    const VkImageAspectFlags aspects = vulkan::format_aspects(format);
    return vulkan::texel_block(format, aspects & (~aspects + 1));
}

// Images may have every usage that suits their format, though only transfers can be recorded.
void get_format_properties(VkPhysicalDevice, VkFormat format, VkFormatProperties* out) {
    *out = {};
    const vulkan::TexelBlock block = first_block(format);
    if (block.bytes == 0) return;
    out->optimalTilingFeatures = VK_FORMAT_FEATURE_TRANSFER_SRC_BIT |
                                 VK_FORMAT_FEATURE_TRANSFER_DST_BIT |
                                 VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    if (vulkan::format_aspects(format) != VK_IMAGE_ASPECT_COLOR_BIT) {
        out->optimalTilingFeatures |= VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT;
        return;
    }
    if (block.width == 1) {
        out->optimalTilingFeatures |=
            VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT | VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
        out->bufferFeatures = VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT |
                              VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT |
                              VK_FORMAT_FEATURE_VERTEX_BUFFER_BIT;
    }
    out->linearTilingFeatures = out->optimalTilingFeatures;
}

void get_format_properties2(VkPhysicalDevice handle, VkFormat format, VkFormatProperties2* out) {
    get_format_properties(handle, format, &out->formatProperties);
}

VkResult get_image_format_properties(VkPhysicalDevice, VkFormat format, VkImageType type,
                                     VkImageTiling tiling, VkImageUsageFlags,
                                     VkImageCreateFlags flags, VkImageFormatProperties* out) {
    return image_format_properties(format, type, tiling, flags, out);
}

VkResult get_image_format_properties2(VkPhysicalDevice,
                                      const VkPhysicalDeviceImageFormatInfo2* info,
                                      VkImageFormatProperties2* out) {
    const auto* external = find_input<VkPhysicalDeviceExternalImageFormatInfo>(
        info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO);
    if (external != nullptr && external->handleType != 0) {
        if (external->handleType != kFdProperties.compatibleHandleTypes) {
            return VK_ERROR_FORMAT_NOT_SUPPORTED;
        }
        if (auto* memory = find_output<VkExternalImageFormatProperties>(
                out->pNext, VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES)) {
            memory->externalMemoryProperties = kFdProperties;
        }
    }
    return image_format_properties(info->format, info->type, info->tiling, info->flags,
                                   &out->imageFormatProperties);
}

void get_external_buffer_properties(VkPhysicalDevice,
                                    const VkPhysicalDeviceExternalBufferInfo* info,
                                    VkExternalBufferProperties* out) {
    out->externalMemoryProperties = {.compatibleHandleTypes = info->handleType};
    if (info->handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT) {
        out->externalMemoryProperties.externalMemoryFeatures =
            VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    } else if (info->handleType == kFdProperties.compatibleHandleTypes) {
        out->externalMemoryProperties = kFdProperties;
    }
}

VkResult create_device(VkPhysicalDevice handle, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks*, VkDevice* out) {
    for (const char* name : std::span(info->ppEnabledExtensionNames, info->enabledExtensionCount)) {
        if (!has_extension(kExtensions, name)) return VK_ERROR_EXTENSION_NOT_PRESENT;
    }
    *out = reinterpret_cast<VkDevice>(handle);
    return VK_SUCCESS;
}

// The HostDevice owns everything. Leaks are the emulation's to report.
template <class Handle>
void destroy_nothing(Handle, const VkAllocationCallbacks*) {}

}  // namespace

VkResult image_format_properties(VkFormat format, VkImageType type, VkImageTiling tiling,
                                 VkImageCreateFlags flags, VkImageFormatProperties* properties) {
    *properties = {};
    const vulkan::TexelBlock block = first_block(format);
    const bool is_color = vulkan::format_aspects(format) == VK_IMAGE_ASPECT_COLOR_BIT;
    const bool is_optimal = tiling == VK_IMAGE_TILING_OPTIMAL;
    const bool is_3d = type == VK_IMAGE_TYPE_3D;
    if (block.bytes == 0 || (!is_color && (is_3d || !is_optimal)) ||
        (!is_optimal && tiling != VK_IMAGE_TILING_LINEAR) ||
        (flags & (VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_PROTECTED_BIT)) != 0) {
        return VK_ERROR_FORMAT_NOT_SUPPORTED;
    }
    const uint32_t side = is_3d ? kMaxDimension3d : kMaxDimension;
    const bool can_multisample = is_optimal && type == VK_IMAGE_TYPE_2D && block.width == 1 &&
                                 (flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) == 0;
    *properties = {
        .maxExtent = {side, type == VK_IMAGE_TYPE_1D ? 1 : side, is_3d ? side : 1},
        .maxMipLevels = static_cast<uint32_t>(std::bit_width(side)),
        .maxArrayLayers = is_3d ? 1 : kMaxLayers,
        .sampleCounts = can_multisample ? kSampleCounts : VkSampleCountFlags{VK_SAMPLE_COUNT_1_BIT},
        .maxResourceSize = kMaxObjectSize,
    };
    return VK_SUCCESS;
}

EntryPoints physical_device_entry_points() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkDestroyInstance, destroy_nothing<VkInstance>),
        VIDMM_ENTRY(vkEnumeratePhysicalDevices, enumerate_physical_devices),
        VIDMM_ENTRY(vkEnumerateDeviceExtensionProperties, enumerate_extensions),
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties, get_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties2, get_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceFeatures, get_features),
        VIDMM_ENTRY(vkGetPhysicalDeviceFeatures2, get_features2),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties, get_memory_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties2, get_memory_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceQueueFamilyProperties, get_queue_families),
        VIDMM_ENTRY(vkGetPhysicalDeviceFormatProperties, get_format_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceFormatProperties2, get_format_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceImageFormatProperties, get_image_format_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceImageFormatProperties2, get_image_format_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceExternalBufferProperties, get_external_buffer_properties),
        VIDMM_ENTRY(vkCreateDevice, create_device),
        VIDMM_ENTRY(vkDestroyDevice, destroy_nothing<VkDevice>),
    };
    return table;
}

}  // namespace vidmm::devices::host
