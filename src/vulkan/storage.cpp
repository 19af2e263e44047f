// The part of VulkanDevice that makes memory, buffers and images.
#include "vulkan/chain.hpp"
#include "vulkan/device.hpp"

namespace vidmm::vulkan {
namespace {

const VulkanCreationInfo& own(const core::CreationInfo& info) {
    return static_cast<const VulkanCreationInfo&>(info);
}

// Receives an object's memory requirements.
struct RequirementsQuery {
    RequirementsQuery() = default;
    RequirementsQuery(const RequirementsQuery&) = delete;
    RequirementsQuery& operator=(const RequirementsQuery&) = delete;

    [[nodiscard]] core::MemoryRequirements result(bool is_optimal) const {
        const VkMemoryRequirements& memory = all.memoryRequirements;
        return {.size = memory.size,
                .alignment = memory.alignment,
                .is_optimal = is_optimal,
                .dedication =
                    dedicated.requiresDedicatedAllocation != VK_FALSE  ? core::Dedication::required
                    : dedicated.prefersDedicatedAllocation != VK_FALSE ? core::Dedication::preferred
                                                                       : core::Dedication::none,
                .accepted_types = memory.memoryTypeBits};
    }

    VkMemoryDedicatedRequirements dedicated{.sType =
                                                VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
    VkMemoryRequirements2 all{.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2,
                              .pNext = &dedicated};
};

float driver_priority(int priority) {
    return 0.5F + 0.25F * static_cast<float>(priority);
}

}  // namespace

core::Allocated VulkanDevice::allocate(core::DeviceMemory& memory,
                                       const core::AllocationExtras& extras) {
    VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, extras.chain, memory.size,
                              memory.type};
    const auto add = [&](auto& structure) {
        if (!chain_has(extras.chain, structure.sType))
            structure.pNext = std::exchange(info.pNext, &structure);
    };
    VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                    .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    if (has(VIDMM_FEATURE_DEVICE_ADDRESS)) add(flags);
    VkMemoryPriorityAllocateInfoEXT priority{
        .sType = VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT,
        .priority = driver_priority(extras.priority)};
    if (has(VIDMM_FEATURE_MEMORY_PRIORITY)) add(priority);
    VkMemoryDedicatedAllocateInfo dedicated{.sType =
                                                VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO};
    if (extras.info != nullptr) {
        dedicated.image = as<VkImage>(extras.info->is_image ? extras.object : 0);
        dedicated.buffer = as<VkBuffer>(extras.info->is_image ? 0 : extras.object);
        add(dedicated);
    }

    VkDeviceMemory handle = VK_NULL_HANDLE;
    const VkResult result = extras.import_descriptor >= 0
                                ? import_memory(info, extras.import_descriptor, handle)
                                : vk_.vkAllocateMemory(vk_.device, &info, vk_.allocator, &handle);
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_TOO_MANY_OBJECTS)
        return core::Allocated::heap_is_full;
    check(result, "vkAllocateMemory");
    void* mapped = nullptr;
    if (core::has_bit(topology_.mappable_types, memory.type) && !extras.is_left_unmapped) {
        const VkResult mapping = vk_.vkMapMemory(vk_.device, handle, 0, VK_WHOLE_SIZE, 0, &mapped);
        if (mapping < 0) vk_.vkFreeMemory(vk_.device, handle, vk_.allocator);
        if (mapping == VK_ERROR_MEMORY_MAP_FAILED || mapping == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
            return core::Allocated::cannot_map;
        }
        check(mapping, "vkMapMemory");
    }
    memory.memory = bits_of(handle);
    memory.mapped = static_cast<std::byte*>(mapped);
    memory.coherent = (topology_.noncoherent_types >> memory.type & 1) == 0;
    return core::Allocated::yes;
}

void VulkanDevice::set_priority(const core::DeviceMemory& memory, int priority) noexcept {
    vk_.vkSetDeviceMemoryPriorityEXT(vk_.device, as<VkDeviceMemory>(memory.memory),
                                     driver_priority(priority));
}

void VulkanDevice::free(core::DeviceMemory& memory) noexcept {
    if (memory.buffer != 0)
        vk_.vkDestroyBuffer(vk_.device, as<VkBuffer>(memory.buffer), vk_.allocator);
    vk_.vkFreeMemory(vk_.device, as<VkDeviceMemory>(memory.memory), vk_.allocator);
}

VkBuffer VulkanDevice::create_buffer(const VkBufferCreateInfo& info,
                                     core::MemoryRequirements& requirements) const {
    VkBuffer buffer = VK_NULL_HANDLE;
    check(vk_.vkCreateBuffer(vk_.device, &info, vk_.allocator, &buffer), "vkCreateBuffer");
    const VkBufferMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                                nullptr, buffer};
    RequirementsQuery answer;
    vk_.vkGetBufferMemoryRequirements2(vk_.device, &query, &answer.all);
    requirements = answer.result(false);
    return buffer;
}

uint64_t VulkanDevice::bind_buffer(VkBufferUsageFlags usage, VkBuffer buffer,
                                   const core::DeviceMemory& memory, uint64_t offset) const {
    // A sparse buffer has no memory of its own.
    if (memory.memory != 0) {
        check(vk_.vkBindBufferMemory(vk_.device, buffer, as<VkDeviceMemory>(memory.memory), offset),
              "vkBindBufferMemory");
    }
    if ((usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) == 0) return 0;
    const VkBufferDeviceAddressInfo query{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                          buffer};
    return vk_.vkGetBufferDeviceAddress(vk_.device, &query);
}

void VulkanDevice::make_spanning_buffer(core::DeviceMemory& memory) {
    VkBufferCreateInfo info = spanning_info_;
    info.size = memory.size;
    core::MemoryRequirements requirements;
    VkBuffer buffer = create_buffer(info, requirements);
    try {
        if (requirements.size > memory.size) {
            core::fail(VIDMM_ERROR_NOT_SUPPORTED,
                       "the driver wants %llu bytes for a buffer of %llu",
                       core::ull(requirements.size), core::ull(memory.size));
        }
        memory.address = bind_buffer(info.usage, buffer, memory, 0);
    } catch (...) {
        vk_.vkDestroyBuffer(vk_.device, buffer, vk_.allocator);
        throw;
    }
    memory.buffer = bits_of(buffer);
}

VkMappedMemoryRange VulkanDevice::atoms(const core::DeviceMemory& memory, uint64_t offset,
                                        uint64_t size) const {
    const uint64_t start = offset & ~(topology_.flush_atom - 1);
    const uint64_t end = std::min(core::align_up(offset + size, topology_.flush_atom), memory.size);
    return {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, as<VkDeviceMemory>(memory.memory),
            start, end - start};
}

void VulkanDevice::flush(const core::DeviceMemory& memory, uint64_t offset, uint64_t size) {
    const VkMappedMemoryRange range = atoms(memory, offset, size);
    check(vk_.vkFlushMappedMemoryRanges(vk_.device, 1, &range), "vkFlushMappedMemoryRanges");
}

void VulkanDevice::invalidate(const core::DeviceMemory& memory, uint64_t offset, uint64_t size) {
    const VkMappedMemoryRange range = atoms(memory, offset, size);
    check(vk_.vkInvalidateMappedMemoryRanges(vk_.device, 1, &range),
          "vkInvalidateMappedMemoryRanges");
}

uint64_t VulkanDevice::create_object(const core::CreationInfo& info, uint64_t size,
                                     const void* chain, core::MemoryRequirements& requirements) {
    if (!info.is_image) {
        VkBufferCreateInfo buffer = own(info).buffer_info;
        buffer.size = size;
        if (chain == nullptr) return bits_of(create_buffer(buffer, requirements));
        const ChainWithUsage own_chain(chain, info.usage);
        buffer.pNext = own_chain.first();
        return bits_of(create_buffer(buffer, requirements));
    }
    VkImageCreateInfo image_info = own(info).image_info;
    if (chain != nullptr) image_info.pNext = chain;
    VkImage image = VK_NULL_HANDLE;
    check(vk_.vkCreateImage(vk_.device, &image_info, vk_.allocator, &image), "vkCreateImage");
    const VkImageMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
                                               nullptr, image};
    RequirementsQuery answer;
    vk_.vkGetImageMemoryRequirements2(vk_.device, &query, &answer.all);
    requirements = answer.result(image_info.tiling != VK_IMAGE_TILING_LINEAR);
    // Lazily allocated memory is committed by the allocation, so it gets one of its own.
    if ((requirements.accepted_types & lazy_types_) != 0 &&
        (image_info.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) != 0) {
        requirements.accepted_types &= lazy_types_;
        requirements.dedication = core::Dedication::required;
    }
    return bits_of(image);
}

uint64_t VulkanDevice::bind(const core::CreationInfo& info, uint64_t object,
                            const core::DeviceMemory& memory, uint64_t offset) {
    if (!info.is_image)
        return bind_buffer(own(info).buffer_info.usage, as<VkBuffer>(object), memory, offset);
    check(vk_.vkBindImageMemory(vk_.device, as<VkImage>(object), as<VkDeviceMemory>(memory.memory),
                                offset),
          "vkBindImageMemory");
    return 0;
}

void VulkanDevice::destroy_object(const core::CreationInfo& info, uint64_t object) noexcept {
    if (info.is_image) {
        vk_.vkDestroyImage(vk_.device, as<VkImage>(object), vk_.allocator);
    } else {
        vk_.vkDestroyBuffer(vk_.device, as<VkBuffer>(object), vk_.allocator);
    }
}

void VulkanDevice::name_object(const core::CreationInfo& info, uint64_t object,
                               const char* name) noexcept {
    const VkDebugUtilsObjectNameInfoEXT name_info{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        .objectType = info.is_image ? VK_OBJECT_TYPE_IMAGE : VK_OBJECT_TYPE_BUFFER,
        .objectHandle = object,
        .pObjectName = name};
    // A resource is worth having without its name.
    vk_.vkSetDebugUtilsObjectNameEXT(vk_.device, &name_info);
}

uint64_t VulkanDevice::create_whole_view(const core::CreationInfo& info, uint64_t image) {
    return bits_of(views_.create_whole(own(info), as<VkImage>(image)));
}

void VulkanDevice::destroy_view(uint64_t view) noexcept {
    vk_.vkDestroyImageView(vk_.device, as<VkImageView>(view), vk_.allocator);
}

uint64_t VulkanDevice::view(uint32_t owner, const core::CreationInfo& info, uint64_t image,
                            const VkImageViewCreateInfo& view_info) {
    return bits_of(views_.get(owner, own(info), as<VkImage>(image), view_info));
}

}  // namespace vidmm::vulkan
