#include "devices/emulate/sparse_memory.hpp"

#include <bit>

#include "devices/conventions.hpp"

namespace vidmm::devices::emulate {

bool can_import_pages(const Functions& vk, VkPhysicalDevice physical) {
    VkPhysicalDeviceProperties properties;
    vk.vkGetPhysicalDeviceProperties(physical, &properties);
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU &&
           has_extension(device_extensions(vk, physical),
                         VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME) &&
           allocate_aliasable_pages(kSparsePage) != nullptr;
}

bool PageBind::apply() const {
    return alias_pages(range->addresses.get() + range_offset,
                       backing ? backing->pages.get() + backing_offset : nullptr, size);
}

VkResult import_pages_as_memory(const Functions& vk, VkDevice device, VkMemoryAllocateInfo info,
                                const Pages& pages, const VkAllocationCallbacks* allocator,
                                VkDeviceMemory* out) {
    if (!pages) return VK_ERROR_OUT_OF_HOST_MEMORY;
    const VkImportMemoryHostPointerInfoEXT import{
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, info.pNext,
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT, pages.get()};
    info.pNext = &import;
    info.allocationSize = round_up(info.allocationSize, kSparsePage);
    return vk.vkAllocateMemory(device, &info, allocator, out);
}

std::shared_ptr<SparseRange> make_sparse_range(const Functions& vk, VkDevice device,
                                               const VkMemoryRequirements& needs,
                                               bool has_device_address) {
    auto range = std::make_shared<SparseRange>();
    range->size = round_up(needs.size, kSparsePage);
    range->addresses = reserve_addresses(range->size);
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    has_device_address ? &flags : nullptr, range->size,
                                    static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))};
    const VkResult result =
        import_pages_as_memory(vk, device, info, range->addresses, nullptr, &range->memory);
    return result == VK_SUCCESS ? range : nullptr;
}

}  // namespace vidmm::devices::emulate
