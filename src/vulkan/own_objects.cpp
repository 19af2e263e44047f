#include "vulkan/own_objects.hpp"

namespace vidmm::vulkan {

OwnObject::Requirements OwnObject::requirements(const Dispatch& vk) const {
    VkMemoryDedicatedRequirements dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
    VkMemoryRequirements2 all{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
    if (image != VK_NULL_HANDLE) {
        const VkImageMemoryRequirementsInfo2 query{
            VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr, image};
        vk.vkGetImageMemoryRequirements2(vk.device, &query, &all);
    } else {
        const VkBufferMemoryRequirementsInfo2 query{
            VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2, nullptr, buffer};
        vk.vkGetBufferMemoryRequirements2(vk.device, &query, &all);
    }
    using core::Dedication;
    return {all.memoryRequirements, dedicated.requiresDedicatedAllocation  ? Dedication::required
                                    : dedicated.prefersDedicatedAllocation ? Dedication::preferred
                                                                           : Dedication::none};
}

void OwnObject::bind(const Dispatch& vk, const vidmm_memory_range& range) const {
    if (image != VK_NULL_HANDLE) {
        check(vk.vkBindImageMemory(vk.device, image, range.memory, range.offset),
              "vkBindImageMemory");
    } else {
        check(vk.vkBindBufferMemory(vk.device, buffer, range.memory, range.offset),
              "vkBindBufferMemory");
    }
}

}  // namespace vidmm::vulkan
