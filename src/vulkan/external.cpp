// The part of VulkanDevice that exports and imports memory.
#include "vulkan/device.hpp"

namespace vidmm::vulkan {
namespace {

bool goes_both_ways(const VkExternalMemoryProperties& properties) {
    constexpr VkExternalMemoryFeatureFlags kBoth =
        VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    return (properties.externalMemoryFeatures & kBoth) == kBoth;
}

bool can_share_buffer(const Dispatch& vk, const VkBufferCreateInfo& info) {
    const VkPhysicalDeviceExternalBufferInfo query{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
        .usage = info.usage,
        .handleType = kSharedHandleType};
    VkExternalBufferProperties answer{.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    vk.vkGetPhysicalDeviceExternalBufferProperties(vk.physical_device, &query, &answer);
    return goes_both_ways(answer.externalMemoryProperties);
}

bool can_share_image(const Dispatch& vk, const VkImageCreateInfo& info) {
    const VkPhysicalDeviceExternalImageFormatInfo external{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO, info.pNext,
        kSharedHandleType};
    const VkPhysicalDeviceImageFormatInfo2 query{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
        .pNext = &external,
        .format = info.format,
        .type = info.imageType,
        .tiling = info.tiling,
        .usage = info.usage,
        .flags = info.flags};
    VkExternalImageFormatProperties memory{.sType =
                                               VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES};
    VkImageFormatProperties2 answer{.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2,
                                    .pNext = &memory};
    const VkResult result =
        vk.vkGetPhysicalDeviceImageFormatProperties2(vk.physical_device, &query, &answer);
    if (result == VK_ERROR_FORMAT_NOT_SUPPORTED) return false;
    check(result, "vkGetPhysicalDeviceImageFormatProperties2");
    return goes_both_ways(memory.externalMemoryProperties) &&
           is_within(info, answer.imageFormatProperties);
}

}  // namespace

DeviceIdentity VulkanDevice::identity() const {
    VkPhysicalDeviceIDProperties ids{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           .pNext = &ids};
    vk_.vkGetPhysicalDeviceProperties2(vk_.physical_device, &properties);
    return {std::to_array(ids.deviceUUID), std::to_array(ids.driverUUID)};
}

const char* VulkanDevice::sharing_refusal(const VulkanCreationInfo& info) const {
    constexpr VkImageCreateFlags kImageFlags =
        VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT |
        VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT | VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT |
        VK_IMAGE_CREATE_EXTENDED_USAGE_BIT | VK_IMAGE_CREATE_ALIAS_BIT;
    const CreationKey& key = info.key;
    if (info.refusal != nullptr) return info.refusal;
    if (!info.is_complete || info.buffer_info.pNext != nullptr) {
        return "has a structure in its pNext chain that no record can carry";
    }
    if (!info.is_exclusive()) return "has concurrent sharing mode, and a shared one is exclusive";
    if ((key.flags & ~(info.is_image ? kImageFlags : 0)) != 0) {
        return "has Vulkan creation flags that a shared one cannot have";
    }
    if (key.tiling > VK_IMAGE_TILING_LINEAR || key.initial_layout != VK_IMAGE_LAYOUT_UNDEFINED) {
        return "has a tiling or initial layout that a shared one cannot have";
    }
    const uint32_t samples = key.samples;
    if (samples > 1 && (!std::has_single_bit(samples) || key.mips > 1)) {
        return "has a sample count that is not valid, or is multisampled and has mips";
    }
    const bool can = info.is_image ? can_share_image(vk_, info.image_info)
                                   : can_share_buffer(vk_, info.buffer_info);
    return can ? nullptr : "is of a kind that the device cannot export and import";
}

os::Descriptor VulkanDevice::export_memory(const core::DeviceMemory& memory) const {
    const VkMemoryGetFdInfoKHR info{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                    as<VkDeviceMemory>(memory.memory), kSharedHandleType};
    int number = -1;
    check(vk_.vkGetMemoryFdKHR(vk_.device, &info, &number), "vkGetMemoryFdKHR");
    // The driver's own may stay open across exec.
    const os::Descriptor given(number);
    return os::Descriptor::duplicate(given.get());
}

VkResult VulkanDevice::import_memory(VkMemoryAllocateInfo info, int borrowed,
                                     VkDeviceMemory& memory) const {
    VkImportMemoryFdInfoKHR import{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, info.pNext,
                                   kSharedHandleType};
    info.pNext = &import;
    // Lavapipe reads a header at the file position, which all copies of a descriptor share, so of
    // two imports at the same moment one can fail.
    constexpr int kTries = 8;
    VkResult result = VK_ERROR_INVALID_EXTERNAL_HANDLE;
    for (int tries = 0; tries < kTries && result == VK_ERROR_INVALID_EXTERNAL_HANDLE; ++tries) {
        import.fd = os::Descriptor::duplicate(borrowed).release();
        result = vk_.vkAllocateMemory(vk_.device, &info, vk_.allocator, &memory);
        // Only a success should take the descriptor, but lavapipe also closes one that it refuses.
        if (result != VK_SUCCESS && os::file_id(import.fd) == os::file_id(borrowed)) {
            os::close_descriptor(import.fd);
        }
    }
    return result;
}

}  // namespace vidmm::vulkan
