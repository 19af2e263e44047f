// Allocation, mapping and cache control.
#include <cstring>

#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {
namespace {

enum class CacheControl { flush, invalidate };

void commit(MemoryUsage& usage, uint64_t size) {
    usage.committed += size;
    usage.peak = std::max(usage.peak, usage.committed);
}

// The caller holds the accounts' mutex.
MemoryRecord* find_memory(Layer& layer, VkDeviceMemory memory, const char* call) {
    const auto found = layer.accounts.memories.find(memory);
    if (found != layer.accounts.memories.end()) return &found->second;
    layer.report(call, "the memory is null or was freed");
    return nullptr;
}

MemoryInfo describe_allocation(const MemoryModel& model, const VkMemoryAllocateInfo& info) {
    const uint32_t heap = model.properties.memoryTypes[info.memoryTypeIndex].heapIndex;
    MemoryInfo memory{info.allocationSize, info.memoryTypeIndex, heap, model.is_local_heap(heap)};
    if (const auto* dedicated = find_input<VkMemoryDedicatedAllocateInfo>(
            info.pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO)) {
        memory.is_dedicated =
            dedicated->buffer != VK_NULL_HANDLE || dedicated->image != VK_NULL_HANDLE;
    }
    if (const auto* priority = find_input<VkMemoryPriorityAllocateInfoEXT>(
            info.pNext, VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT)) {
        memory.priority = priority->priority;
    }
    return memory;
}

// Reports what Vulkan forbids outright, whatever room there is.
VkResult check_allocation(Layer& layer, const MemoryInfo& memory) {
    const char* const call = "vkAllocateMemory";
    const MemoryModel& model = layer.model;
    if (model.has_any(memory.type, VK_MEMORY_PROPERTY_PROTECTED_BIT |
                                       VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD)) {
        layer.report(call, "memory type ", memory.type, " needs a feature that is not enabled");
        return kMisuse;
    }
    const uint64_t heap_size = model.properties.memoryHeaps[memory.heap].size;
    if (model.max_allocation_size != 0 && memory.size > model.max_allocation_size) {
        layer.report(call, memory.size, " bytes are above maxMemoryAllocationSize, ",
                     model.max_allocation_size);
    } else if (model.spec.is_real() && memory.size > heap_size) {
        layer.report(call, memory.size, " bytes are above the size of heap ", memory.heap, ", ",
                     heap_size);
    } else {
        return VK_SUCCESS;
    }
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

// External memory is the driver's own affair, or its owner's.
bool is_external_memory(const VkMemoryAllocateInfo& info) {
    const auto* exported = find_input<VkExportMemoryAllocateInfo>(
        info.pNext, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    const auto* file = find_input<VkImportMemoryFdInfoKHR>(
        info.pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    return (exported != nullptr && exported->handleTypes != 0) ||
           (file != nullptr && file->handleType != 0);
}

std::shared_ptr<Backing> make_backing(const MemoryInfo& memory) {
    auto backing = std::make_shared<Backing>();
    backing->size = round_up(memory.size, kSparsePage);
    backing->pages = allocate_aliasable_pages(backing->size);
    backing->is_local = memory.is_local;
    return backing;
}

VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo* info,
                         const VkAllocationCallbacks* allocator, VkDeviceMemory* out) {
    Layer& layer = layer_of(device);
    ++layer.faults.allocations;
    VIDMM_MAY_FAIL(layer, vkAllocateMemory, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    const MemoryModel& model = layer.model;
    const uint32_t type = info->memoryTypeIndex;
    const bool imports_pointer =
        find_input<VkImportMemoryHostPointerInfoEXT>(
            info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT) != nullptr;
    if (type >= model.properties.memoryTypeCount ||
        (imports_pointer && (model.types_for_host_pointer(~0U) >> type & 1U) == 0)) {
        layer.report("vkAllocateMemory", "memory type ", type, " is not allowed");
        return kMisuse;
    }
    const MemoryInfo memory = describe_allocation(model, *info);

    Accounts& accounts = layer.accounts;
    const std::lock_guard lock(accounts.mutex);
    if (model.is_emulated()) {
        if (const VkResult result = check_allocation(layer, memory); result != VK_SUCCESS)
            return result;
        if (accounts.memories.size() >= model.allocation_limit) return VK_ERROR_TOO_MANY_OBJECTS;
        if (!has_room_for(model, accounts.card.heaps, memory)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = model.real_type(type);
    const Unlinked priority(real.pNext, VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT,
                            layer.hides_priority);
    std::shared_ptr<Backing> backing;
    if (layer.imports_memory && !imports_pointer && !is_external_memory(*info))
        backing = make_backing(memory);
    // An imported pointer cannot be dedicated.
    const Unlinked dedicated(real.pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                             backing != nullptr);
    const VkResult result =
        backing ? import_pages_as_memory(layer.vk, device, real, backing->pages, allocator, out)
                : layer.vk.vkAllocateMemory(device, &real, allocator, out);
    if (result != VK_SUCCESS) return result;

    // The owner of an imported pointer goes on using it, so nothing can stand in between.
    MemoryRecord& record = accounts.memories[*out] = {memory};
    if (backing && layer.meter) layer.meter->watch(backing);
    record.backing = std::move(backing);
    if (model.is_emulated() && !imports_pointer) {
        // A real cache hides most missing invalidates, and some programs live by that.
        const bool is_strict = !layer.serves_programs || model.profile == Profile::noncoherent;
        record.has_shadow = is_strict && !model.has_any(type, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
        record.is_watched =
            layer.counts_uncached_reads && !model.has_any(type, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    }
    commit(accounts.card.heaps[memory.heap].usage, memory.size);
    accounts.card.heaps[memory.heap].rounded += rounded_size(model, memory);
    if (memory.is_local) commit(accounts.card.local, memory.size);
    layer.count_created(ObjectKind::memory);
    return VK_SUCCESS;
}

void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
    if (memory == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    Accounts& accounts = layer.accounts;
    const std::lock_guard lock(accounts.mutex);
    const MemoryRecord* record = find_memory(layer, memory, "vkFreeMemory");
    if (record == nullptr) return;
    uncommit(layer, *record);
    const std::shared_ptr<Backing> backing = record->backing;
    accounts.memories.erase(memory);
    layer.count_destroyed(ObjectKind::memory);
    layer.vk.vkFreeMemory(device, memory, allocator);
    const std::unique_lock paused = layer.pause_meter();
    if (backing) punch_out(backing->pages);
}

// Maps all of the memory below. Under the meter the CPU gets addresses of its own.
VkResult map_whole(Layer& layer, VkDeviceMemory memory, const MemoryRecord& record, void** out) {
    Backing* metered = layer.meter ? record.backing.get() : nullptr;
    if (metered != nullptr && !metered->cpu_view) {
        Pages view = reserve_addresses(metered->size);
        if (!view || !alias_pages(view.get(), metered->pages.get(), metered->size))
            return VK_ERROR_MEMORY_MAP_FAILED;
        const std::unique_lock paused = layer.pause_meter();
        metered->cpu_view = std::move(view);
    }
    const VkResult result = layer.vk.vkMapMemory(layer.device, memory, 0, VK_WHOLE_SIZE, 0, out);
    if (result == VK_SUCCESS && metered != nullptr) *out = metered->cpu_view.get();
    return result;
}

VkResult map_metered(Layer& layer, VkDeviceMemory memory, const MemoryRecord& record,
                     uint64_t offset, void** out) {
    const VkResult result = map_whole(layer, memory, record, out);
    if (result == VK_SUCCESS) *out = static_cast<std::byte*>(*out) + offset;
    return result;
}

VkResult map_shadow(Layer& layer, VkDeviceMemory memory, MemoryRecord& record, uint64_t offset,
                    void** out) {
    if (!record.shadow) record.shadow = allocate_pages(record.info.size);
    if (!record.shadow) return VK_ERROR_MEMORY_MAP_FAILED;
    void* real = nullptr;
    const VkResult result = map_whole(layer, memory, record, &real);
    if (result != VK_SUCCESS) return result;
    record.real = static_cast<std::byte*>(real);
    *out = record.shadow.get() + offset;
    return VK_SUCCESS;
}

VkResult map_watched(Layer& layer, VkDeviceMemory memory, MemoryRecord& record, uint64_t offset,
                     void** out) {
    void* real = nullptr;
    const VkResult result = map_whole(layer, memory, record, &real);
    if (result != VK_SUCCESS) return result;
    record.watched = WatchedMapping::watch(static_cast<std::byte*>(real), record.info.size,
                                           layer.uncached_bytes_read);
    if (!record.watched) {
        layer.vk.vkUnmapMemory(layer.device, memory);
        return VK_ERROR_MEMORY_MAP_FAILED;
    }
    *out = record.watched->view() + offset;
    return VK_SUCCESS;
}

VkResult map_memory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                    VkMemoryMapFlags flags, void** out) {
    const char* const call = "vkMapMemory";
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkMapMemory, VK_ERROR_MEMORY_MAP_FAILED);
    const std::lock_guard lock(layer.accounts.mutex);
    MemoryRecord* record = find_memory(layer, memory, call);
    if (record == nullptr) return kMisuse;
    const uint32_t type = record->info.type;
    if ((layer.model.types_with(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) >> type & 1U) == 0) {
        layer.report(call, "memory type ", type, " cannot be mapped");
        return VK_ERROR_MEMORY_MAP_FAILED;
    }
    const uint64_t bytes = size == VK_WHOLE_SIZE ? record->info.size - offset : size;
    if (record->mapped_end != 0 || bytes == 0 || !range_fits(offset, bytes, record->info.size)) {
        layer.report(call, "the memory is already mapped, or the range is outside it");
        return kMisuse;
    }
    if ((layer.faults.unmappable_types >> type & 1U) != 0) {
        layer.faults.fire(call);
        return VK_ERROR_MEMORY_MAP_FAILED;
    }
    const VkResult result = record->has_shadow   ? map_shadow(layer, memory, *record, offset, out)
                            : record->is_watched ? map_watched(layer, memory, *record, offset, out)
                            : layer.meter
                                ? map_metered(layer, memory, *record, offset, out)
                                : layer.vk.vkMapMemory(device, memory, offset, size, flags, out);
    if (result != VK_SUCCESS) return result;
    record->mapped_begin = offset;
    record->mapped_end = offset + bytes;
    return VK_SUCCESS;
}

void unmap_memory(VkDevice device, VkDeviceMemory memory) {
    Layer& layer = layer_of(device);
    const std::lock_guard lock(layer.accounts.mutex);
    MemoryRecord* record = find_memory(layer, memory, "vkUnmapMemory");
    if (record == nullptr) return;
    if (record->mapped_end == 0) return layer.report("vkUnmapMemory", "the memory is not mapped");
    record->mapped_end = 0;
    record->watched.reset();
    layer.vk.vkUnmapMemory(device, memory);
}

void copy_shadow(const Layer& layer, const MemoryRecord& record, CacheControl control,
                 uint64_t offset, uint64_t size) {
    if (!record.has_shadow || !layer.below.backs_memory) return;
    std::byte* shadow = record.shadow.get() + offset;
    std::byte* real = record.real + offset;
    const bool flushes = control == CacheControl::flush;
    std::memcpy(flushes ? real : shadow, flushes ? shadow : real, size);
}

// The caller holds the accounts' mutex.
bool control_range(Layer& layer, const char* call, CacheControl control,
                   const VkMappedMemoryRange& range) {
    const MemoryRecord* record = find_memory(layer, range.memory, call);
    if (record == nullptr) return false;
    const uint64_t atom = layer.model.atom;
    uint64_t size = range.size == VK_WHOLE_SIZE ? record->mapped_end - range.offset : range.size;
    if (layer.serves_programs) {
        // Drivers forgive a range that is a little off, and programs rely on that.
        if (record->mapped_end == 0 || range.offset >= record->info.size) return true;
        size = std::min(size, record->info.size - range.offset);
        copy_shadow(layer, *record, control, range.offset, size);
        return true;
    }
    if (range.offset < record->mapped_begin ||
        !range_fits(range.offset, size, record->mapped_end)) {
        layer.report(call, size, " bytes at ", range.offset, " are outside the mapped memory");
        return false;
    }
    const uint64_t end = range.offset + size;
    if (range.offset % atom != 0 || (end % atom != 0 && end != record->info.size)) {
        layer.report(call, size, " bytes at ", range.offset, " are not whole atoms of ", atom);
        return false;
    }
    copy_shadow(layer, *record, control, range.offset, size);
    return true;
}

VkResult control_cache(Layer& layer, const char* call, CacheControl control,
                       PFN_vkFlushMappedMemoryRanges real,
                       std::span<const VkMappedMemoryRange> ranges) {
    if (layer.call_fails(call)) return VK_ERROR_OUT_OF_HOST_MEMORY;
    {
        const std::lock_guard lock(layer.accounts.mutex);
        for (const VkMappedMemoryRange& range : ranges) {
            if (!control_range(layer, call, control, range)) return kMisuse;
        }
    }
    // A profile's mappable types all rest on coherent memory.
    if (layer.model.is_emulated()) return VK_SUCCESS;
    return real(layer.device, static_cast<uint32_t>(ranges.size()), ranges.data());
}

VkResult flush_ranges(VkDevice device, uint32_t count, const VkMappedMemoryRange* ranges) {
    Layer& layer = layer_of(device);
    return control_cache(layer, "vkFlushMappedMemoryRanges", CacheControl::flush,
                         layer.vk.vkFlushMappedMemoryRanges, {ranges, count});
}

VkResult invalidate_ranges(VkDevice device, uint32_t count, const VkMappedMemoryRange* ranges) {
    Layer& layer = layer_of(device);
    return control_cache(layer, "vkInvalidateMappedMemoryRanges", CacheControl::invalidate,
                         layer.vk.vkInvalidateMappedMemoryRanges, {ranges, count});
}

void set_priority(VkDevice device, VkDeviceMemory memory, float priority) {
    const char* const call = "vkSetDeviceMemoryPriorityEXT";
    Layer& layer = layer_of(device);
    const std::lock_guard lock(layer.accounts.mutex);
    MemoryRecord* record = find_memory(layer, memory, call);
    if (record == nullptr) return;
    if (!(priority >= 0 && priority <= 1))
        return layer.report(call, "the priority is not from 0 to 1");
    record->info.priority = priority;
    if (layer.vk.vkSetDeviceMemoryPriorityEXT != nullptr) {
        layer.vk.vkSetDeviceMemoryPriorityEXT(device, memory, priority);
    }
}

VkResult get_host_pointer_properties(VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
                                     const void* pointer, VkMemoryHostPointerPropertiesEXT* out) {
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkGetMemoryHostPointerPropertiesEXT, VK_ERROR_OUT_OF_HOST_MEMORY);
    const VkResult result =
        layer.vk.vkGetMemoryHostPointerPropertiesEXT(device, type, pointer, out);
    if (result == VK_SUCCESS) {
        out->memoryTypeBits = layer.model.types_for_host_pointer(out->memoryTypeBits);
    }
    return result;
}

VkResult get_fd_properties(VkDevice device, VkExternalMemoryHandleTypeFlagBits type, int file,
                           VkMemoryFdPropertiesKHR* out) {
    const Layer& layer = layer_of(device);
    const VkResult result = layer.vk.vkGetMemoryFdPropertiesKHR(device, type, file, out);
    if (result == VK_SUCCESS)
        out->memoryTypeBits = layer.model.types_for_buffer(out->memoryTypeBits);
    return result;
}

// VkMemoryMapInfo, which is newer than the oldest headers that build this. VkMemoryUnmapInfo is the
// same up to `memory`.
struct MapInfo {
    VkStructureType sType;
    const void* pNext;
    VkMemoryMapFlags flags;
    VkDeviceMemory memory;
    VkDeviceSize offset;
    VkDeviceSize size;
};

VkResult map_memory2(VkDevice device, const MapInfo* info, void** out) {
    return map_memory(device, info->memory, info->offset, info->size, info->flags, out);
}

VkResult unmap_memory2(VkDevice device, const MapInfo* info) {
    unmap_memory(device, info->memory);
    return VK_SUCCESS;
}

}  // namespace

void uncommit(Layer& layer, const MemoryRecord& record) {
    Card& card = layer.accounts.card;
    card.heaps[record.info.heap].usage.committed -= record.info.size;
    card.heaps[record.info.heap].rounded -= rounded_size(layer.model, record.info);
    if (record.info.is_local) card.local.committed -= record.info.size;
}

EntryPoints memory_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkAllocateMemory, allocate_memory),
        VIDMM_ENTRY(vkFreeMemory, free_memory),
        VIDMM_ENTRY(vkMapMemory, map_memory),
        VIDMM_ENTRY(vkUnmapMemory, unmap_memory),
        {"vkMapMemory2", reinterpret_cast<PFN_vkVoidFunction>(map_memory2)},
        {"vkUnmapMemory2", reinterpret_cast<PFN_vkVoidFunction>(unmap_memory2)},
        VIDMM_ENTRY(vkGetMemoryFdPropertiesKHR, get_fd_properties),
        VIDMM_ENTRY(vkFlushMappedMemoryRanges, flush_ranges),
        VIDMM_ENTRY(vkInvalidateMappedMemoryRanges, invalidate_ranges),
        VIDMM_ENTRY(vkSetDeviceMemoryPriorityEXT, set_priority),
        VIDMM_ENTRY(vkGetMemoryHostPointerPropertiesEXT, get_host_pointer_properties),
        VIDMM_FALLIBLE_ENTRY(vkGetMemoryFdKHR, VK_ERROR_OUT_OF_HOST_MEMORY),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
