// The part of VulkanDevice that makes memory, buffers and images.
#include "vulkan/chain.hpp"
#include "vulkan/device.hpp"

namespace vidmm::vulkan {
namespace {

const VulkanRecipe& own(const core::Recipe& recipe) {
    return static_cast<const VulkanRecipe&>(recipe);
}

// Receives an object's memory requirements.
struct Requirements {
    Requirements() = default;
    Requirements(const Requirements&) = delete;
    Requirements& operator=(const Requirements&) = delete;

    [[nodiscard]] core::Needs needs(bool is_optimal) const {
        const VkMemoryRequirements& memory = all.memoryRequirements;
        return {memory.size, memory.alignment, memory.memoryTypeBits, is_optimal,
                dedicated.requiresDedicatedAllocation != VK_FALSE  ? core::Dedication::required
                : dedicated.prefersDedicatedAllocation != VK_FALSE ? core::Dedication::preferred
                                                                   : core::Dedication::none};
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
    if (extras.recipe != nullptr) {
        dedicated.image = as<VkImage>(extras.recipe->is_image ? extras.object : 0);
        dedicated.buffer = as<VkBuffer>(extras.recipe->is_image ? 0 : extras.object);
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
    if ((topology_.mappable_types >> memory.type & 1) != 0) {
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

VkBuffer VulkanDevice::create_buffer(const VkBufferCreateInfo& info, core::Needs& needs) const {
    VkBuffer buffer = VK_NULL_HANDLE;
    check(vk_.vkCreateBuffer(vk_.device, &info, vk_.allocator, &buffer), "vkCreateBuffer");
    const VkBufferMemoryRequirementsInfo2 query{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                                nullptr, buffer};
    Requirements requirements;
    vk_.vkGetBufferMemoryRequirements2(vk_.device, &query, &requirements.all);
    needs = requirements.needs(false);
    return buffer;
}

uint64_t VulkanDevice::bind_as(const VkBufferCreateInfo& info, uint64_t object,
                               const core::DeviceMemory& memory, uint64_t offset) const {
    check(vk_.vkBindBufferMemory(vk_.device, as<VkBuffer>(object),
                                 as<VkDeviceMemory>(memory.memory), offset),
          "vkBindBufferMemory");
    if ((info.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) == 0) return 0;
    const VkBufferDeviceAddressInfo query{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                          as<VkBuffer>(object)};
    return vk_.vkGetBufferDeviceAddress(vk_.device, &query);
}

uint64_t VulkanDevice::bind_as(const VkImageCreateInfo& /*info*/, uint64_t object,
                               const core::DeviceMemory& memory, uint64_t offset) const {
    check(vk_.vkBindImageMemory(vk_.device, as<VkImage>(object), as<VkDeviceMemory>(memory.memory),
                                offset),
          "vkBindImageMemory");
    return 0;
}

void VulkanDevice::make_spanning_buffer(core::DeviceMemory& memory) {
    VkBufferCreateInfo info = spanning_info_;
    info.size = memory.size;
    core::Needs needs;
    VkBuffer buffer = create_buffer(info, needs);
    try {
        if (needs.size > memory.size) {
            core::fail(VIDMM_ERROR_NOT_SUPPORTED,
                       "the driver wants %llu bytes for a buffer of %llu", core::ull(needs.size),
                       core::ull(memory.size));
        }
        memory.address = bind_as(info, bits_of(buffer), memory, 0);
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

uint64_t VulkanDevice::create_object(const core::Recipe& recipe, uint64_t size, const void* chain,
                                     core::Needs& needs) {
    uint64_t object = 0;
    if (recipe.is_image) {
        VkImageCreateInfo info = own(recipe).image_info;
        if (chain != nullptr) info.pNext = chain;
        VkImage image = VK_NULL_HANDLE;
        check(vk_.vkCreateImage(vk_.device, &info, vk_.allocator, &image), "vkCreateImage");
        const VkImageMemoryRequirementsInfo2 query{
            VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr, image};
        Requirements requirements;
        vk_.vkGetImageMemoryRequirements2(vk_.device, &query, &requirements.all);
        needs = requirements.needs(info.tiling != VK_IMAGE_TILING_LINEAR);
        // Lazily allocated memory is committed by the allocation, so it gets one of its own.
        if ((needs.accepted_types & lazy_types_) != 0 &&
            (info.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) != 0) {
            needs.accepted_types &= lazy_types_;
            needs.dedication = core::Dedication::required;
        }
        object = bits_of(image);
    } else {
        VkBufferCreateInfo info = own(recipe).buffer_info;
        const ChainWithUsage own_chain(chain, own(recipe).usage);
        if (chain != nullptr) info.pNext = own_chain.first();
        info.size = size;
        object = bits_of(create_buffer(info, needs));
    }
    if (recipe.accepted_types.load(std::memory_order_relaxed) == 0) {
        recipe.accepted_types.store(needs.accepted_types, std::memory_order_relaxed);
    }
    if (chain == nullptr && needs.dedication == core::Dedication::none)
        forecasts_.learn(own(recipe), needs);
    return object;
}

uint64_t VulkanDevice::create_plain(const VkBufferCreateInfo& info, const Forecast& /*forecast*/,
                                    VkMemoryRequirements2& needs) const {
    const VkBufferCreateInfo own_info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = info.size,
                                      .usage = info.usage | kBufferTransfer};
    VkBufferMemoryRequirementsInfo2 query{.sType =
                                              VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2};
    check(vk_.vkCreateBuffer(vk_.device, &own_info, vk_.allocator, &query.buffer),
          "vkCreateBuffer");
    vk_.vkGetBufferMemoryRequirements2(vk_.device, &query, &needs);
    return bits_of(query.buffer);
}

uint64_t VulkanDevice::create_plain(const VkImageCreateInfo& info, const Forecast& forecast,
                                    VkMemoryRequirements2& needs) const {
    VkImageMemoryRequirementsInfo2 query{.sType =
                                             VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2};
    VkImageCreateInfo own_info = info;
    own_info.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    if (forecast.image_transfers()) own_info.usage |= kImageTransfer;
    check(vk_.vkCreateImage(vk_.device, &own_info, vk_.allocator, &query.image), "vkCreateImage");
    vk_.vkGetImageMemoryRequirements2(vk_.device, &query, &needs);
    return bits_of(query.image);
}

uint64_t VulkanDevice::bind(const core::Recipe& recipe, uint64_t object,
                            const core::DeviceMemory& memory, uint64_t offset) {
    return recipe.is_image ? bind_as(own(recipe).image_info, object, memory, offset)
                           : bind_as(own(recipe).buffer_info, object, memory, offset);
}

void VulkanDevice::destroy(bool is_image, uint64_t object) const noexcept {
    if (is_image) {
        vk_.vkDestroyImage(vk_.device, as<VkImage>(object), vk_.allocator);
    } else {
        vk_.vkDestroyBuffer(vk_.device, as<VkBuffer>(object), vk_.allocator);
    }
}

void VulkanDevice::destroy_object(const core::Recipe& recipe, uint64_t object) noexcept {
    destroy(recipe.is_image, object);
}

void VulkanDevice::name_object(const core::Recipe& recipe, uint64_t object,
                               const char* name) noexcept {
    if (!has(VIDMM_FEATURE_DEBUG_NAMES)) return;
    const VkDebugUtilsObjectNameInfoEXT info{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        .objectType = recipe.is_image ? VK_OBJECT_TYPE_IMAGE : VK_OBJECT_TYPE_BUFFER,
        .objectHandle = object,
        .pObjectName = name};
    // A resource is worth having without its name.
    vk_.vkSetDebugUtilsObjectNameEXT(vk_.device, &info);
}

uint64_t VulkanDevice::view(const core::Recipe& recipe, uint64_t image,
                            const VkImageViewCreateInfo* info) {
    return bits_of(views_.get(own(recipe), as<VkImage>(image), info));
}

void VulkanDevice::destroy_views(uint64_t image) noexcept {
    views_.destroy(as<VkImage>(image));
}

}  // namespace vidmm::vulkan
