// Device memory.
#include "devices/host/device.hpp"

namespace vidmm::devices::host {
namespace {

bool is_importable(const void* pointer) {
    return pointer != nullptr && reinterpret_cast<uintptr_t>(pointer) % kHostPointerAlignment == 0;
}

bool back(Memory& memory) {
    if (memory.data == nullptr) {
        memory.pages = allocate_pages(memory.size);
        memory.data = memory.pages.get();
    }
    return memory.data != nullptr;
}

VkResult share(const void* chain, Memory& memory) {
    if (const auto* import = find_input<VkImportMemoryFdInfoKHR>(
            chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR)) {
        memory.pages = import_pages(import->fd, memory.size);
        if (!memory.pages) return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    } else if (find_input<VkExportMemoryAllocateInfo>(
                   chain, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO) != nullptr) {
        memory.pages = allocate_shared_pages(memory.size);
        if (!memory.pages) return VK_ERROR_OUT_OF_HOST_MEMORY;
        memory.is_exportable = true;
    }
    if (memory.pages) memory.data = memory.pages.get();
    return VK_SUCCESS;
}

VkResult allocate_memory(VkDevice handle, const VkMemoryAllocateInfo* info,
                         const VkAllocationCallbacks*, VkDeviceMemory* out) {
    const Locked device(handle);
    Memory memory{.size = info->allocationSize};
    if (memory.size == 0 || info->memoryTypeIndex != 0) {
        device->report("vkAllocateMemory", "the size is 0, or there is no such memory type");
        return kRefused;
    }
    if (!range_fits(device->committed, memory.size, device->options.heap_size)) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    if (const auto* import = find_input<VkImportMemoryHostPointerInfoEXT>(
            info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT)) {
        if (!is_importable(import->pHostPointer) || memory.size % kHostPointerAlignment != 0) {
            device->report("vkAllocateMemory", "the imported pointer or size is misaligned");
            return VK_ERROR_INVALID_EXTERNAL_HANDLE;
        }
        memory.data = static_cast<std::byte*>(import->pHostPointer);
    }
    if (const VkResult shared = share(info->pNext, memory); shared != VK_SUCCESS) return shared;
    if (device->options.backs_memory && !back(memory)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;

    if (const auto* dedicated = find_input<VkMemoryDedicatedAllocateInfo>(
            info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO)) {
        memory.dedicated_buffer = dedicated->buffer;
        memory.dedicated_image = dedicated->image;
    }
    const auto* flags = find_input<VkMemoryAllocateFlagsInfo>(
        info->pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    if (flags != nullptr && (flags->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT) != 0) {
        memory.address = device->take_addresses(memory.size);
    }
    device->committed += memory.size;
    *out = device->memories.add(std::move(memory));
    return VK_SUCCESS;
}

void free_memory(VkDevice handle, VkDeviceMemory memory, const VkAllocationCallbacks*) {
    const Locked device(handle);
    if (const Memory* found = device->memories.find(memory)) device->committed -= found->size;
    device->destroy(device->memories, memory, "vkFreeMemory");
}

VkResult map_memory(VkDevice handle, VkDeviceMemory memory_handle, VkDeviceSize offset,
                    VkDeviceSize size, VkMemoryMapFlags, void** out) {
    const Locked device(handle);
    Memory* memory = device->find(device->memories, memory_handle, "vkMapMemory");
    if (memory == nullptr) return kRefused;
    if (memory->is_mapped || !range_fits(offset, size == VK_WHOLE_SIZE ? 1 : size, memory->size)) {
        device->report("vkMapMemory", "the memory is already mapped, or the range is outside it");
        return kRefused;
    }
    if (!back(*memory)) return VK_ERROR_MEMORY_MAP_FAILED;
    memory->is_mapped = true;
    *out = memory->data + offset;
    return VK_SUCCESS;
}

void unmap_memory(VkDevice handle, VkDeviceMemory memory_handle) {
    const Locked device(handle);
    Memory* memory = device->find(device->memories, memory_handle, "vkUnmapMemory");
    if (memory != nullptr && !std::exchange(memory->is_mapped, false)) {
        device->report("vkUnmapMemory", "the memory is not mapped");
    }
}

// The memory is coherent, and the emulation checks the ranges.
VkResult flush_or_invalidate(VkDevice, uint32_t, const VkMappedMemoryRange*) {
    return VK_SUCCESS;
}

VkResult get_host_pointer_properties(VkDevice, VkExternalMemoryHandleTypeFlagBits,
                                     const void* pointer, VkMemoryHostPointerPropertiesEXT* out) {
    out->memoryTypeBits = 1;
    return is_importable(pointer) ? VK_SUCCESS : VK_ERROR_INVALID_EXTERNAL_HANDLE;
}

VkResult get_memory_fd(VkDevice handle, const VkMemoryGetFdInfoKHR* info, int* out) {
    const Locked device(handle);
    const Memory* memory = device->find(device->memories, info->memory, "vkGetMemoryFdKHR");
    if (memory == nullptr) return kRefused;
    if (!memory->is_exportable) {
        device->report("vkGetMemoryFdKHR", "the memory was not allocated for export");
        return kRefused;
    }
    *out = export_pages(memory->pages);
    return *out >= 0 ? VK_SUCCESS : VK_ERROR_TOO_MANY_OBJECTS;
}

}  // namespace

EntryPoints memory_entry_points() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkAllocateMemory, allocate_memory),
        VIDMM_ENTRY(vkFreeMemory, free_memory),
        VIDMM_ENTRY(vkMapMemory, map_memory),
        VIDMM_ENTRY(vkUnmapMemory, unmap_memory),
        VIDMM_ENTRY(vkFlushMappedMemoryRanges, flush_or_invalidate),
        VIDMM_ENTRY(vkInvalidateMappedMemoryRanges, flush_or_invalidate),
        VIDMM_ENTRY(vkGetMemoryHostPointerPropertiesEXT, get_host_pointer_properties),
        VIDMM_ENTRY(vkGetMemoryFdKHR, get_memory_fd),
    };
    return table;
}

}  // namespace vidmm::devices::host
