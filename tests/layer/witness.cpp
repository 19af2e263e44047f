#include "witness.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "devices/conventions.hpp"
#include "layers/loader.hpp"

// Calls the next layer's function of that name.
#define NEXT(name, object, ...) next<PFN_##name>(object, #name)(object __VA_OPT__(, ) __VA_ARGS__)

namespace vidmm::test::witness {
namespace {

using devices::EntryPoint;
using layers::dispatch_key;

constexpr uint64_t kSparsePage = 64 << 10;

struct Allocation {
    uint64_t video_bytes;
    float priority;
};

struct Binding {
    std::shared_ptr<Allocation> allocation;
    uint64_t offset;
    bool operator==(const Binding&) const = default;
};

struct Resource {
    std::map<uint64_t, Binding> pages;  // By offset. A plain resource has one.
    uint64_t moved_bytes = 0;
    bool is_sparse = false;
};

struct DeviceState {
    VkDevice handle;
    PFN_vkGetDeviceProcAddr get;
    VkPhysicalDeviceMemoryProperties memory;
    Usage usage;
};

// Guards the tables. Within an instance, validation never hands out a handle twice.
std::mutex mutex;
std::map<void*, std::pair<VkInstance, PFN_vkGetInstanceProcAddr>> instances;
std::map<void*, DeviceState> device_states;
std::map<VkDeviceMemory, std::shared_ptr<Allocation>> allocations;
std::map<uint64_t, Resource> resources;
VkDriverId pretended_driver{};
thread_local uint64_t wait_count = 0;

template <class Function, class Dispatchable>
Function next(Dispatchable object, const char* name) {
    const std::lock_guard lock(mutex);
    const DeviceState& device = device_states.at(dispatch_key(object));
    return reinterpret_cast<Function>(device.get(device.handle, name));
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* out) {
    const auto get = layers::take_link(*info).pfnNextGetInstanceProcAddr;
    const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(
        get(nullptr, "vkCreateInstance"))(info, allocator, out);
    const std::lock_guard lock(mutex);
    resources.clear();
    if (result == VK_SUCCESS) instances[dispatch_key(*out)] = {*out, get};
    return result;
}

void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* properties) {
    const std::lock_guard lock(mutex);
    const auto [instance, get] = instances.at(dispatch_key(physical));
    reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(
        get(instance, "vkGetPhysicalDeviceProperties2"))(physical, properties);
    auto* driver = devices::find_output<VkPhysicalDeviceDriverProperties>(
        properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    if (driver != nullptr && pretended_driver != 0) driver->driverID = pretended_driver;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
    const VkLayerDeviceLink& link = layers::take_link(*info);
    const auto get = [&](const char* name) {
        const std::lock_guard lock(mutex);
        return link.pfnNextGetInstanceProcAddr(instances.at(dispatch_key(physical)).first, name);
    };
    std::vector<const char*> extensions(
        info->ppEnabledExtensionNames, info->ppEnabledExtensionNames + info->enabledExtensionCount);
    std::erase(extensions, std::string_view(kMadeUpExtension));
    VkDeviceCreateInfo known = *info;
    known.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    known.ppEnabledExtensionNames = extensions.data();
    const VkResult result = reinterpret_cast<PFN_vkCreateDevice>(get("vkCreateDevice"))(
        physical, &known, allocator, out);
    if (result != VK_SUCCESS) return result;

    DeviceState device{*out, link.pfnNextGetDeviceProcAddr};
    reinterpret_cast<PFN_vkGetPhysicalDeviceMemoryProperties>(
        get("vkGetPhysicalDeviceMemoryProperties"))(physical, &device.memory);
    const std::lock_guard lock(mutex);
    device_states[dispatch_key(*out)] = device;
    return result;
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info,
                  const VkAllocationCallbacks* allocator, VkDeviceMemory* out) {
    const VkResult result = NEXT(vkAllocateMemory, device, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    const auto* priority = devices::find_input<VkMemoryPriorityAllocateInfoEXT>(
        info->pNext, VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT);

    const std::lock_guard lock(mutex);
    DeviceState& state = device_states.at(dispatch_key(device));
    const bool is_video = (state.memory.memoryTypes[info->memoryTypeIndex].propertyFlags &
                           VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
    const Allocation allocation{is_video ? info->allocationSize : 0,
                                priority != nullptr ? priority->priority : 0.5F};
    allocations[*out] = std::make_shared<Allocation>(allocation);
    ++state.usage.allocations;
    state.usage.video_bytes += allocation.video_bytes;
    state.usage.peak_video_bytes = std::max(state.usage.peak_video_bytes, state.usage.video_bytes);
    return result;
}

void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
    if (const std::lock_guard lock(mutex); memory != VK_NULL_HANDLE) {
        Usage& usage = device_states.at(dispatch_key(device)).usage;
        --usage.allocations;
        usage.video_bytes -= allocations.at(memory)->video_bytes;
        allocations.erase(memory);
    }
    NEXT(vkFreeMemory, device, memory, allocator);
}

void set_priority(VkDevice device, VkDeviceMemory memory, float priority) {
    NEXT(vkSetDeviceMemoryPriorityEXT, device, memory, priority);
    const std::lock_guard lock(mutex);
    allocations.at(memory)->priority = priority;
}

template <class Handle>
void note_plain(Handle resource, VkDeviceMemory memory, uint64_t offset) {
    const std::lock_guard lock(mutex);
    resources[reinterpret_cast<uint64_t>(resource)].pages[0] = {allocations.at(memory), offset};
}

template <class Handle>
void note_sparse(Handle handle, std::span<const VkSparseMemoryBind> binds) {
    const std::lock_guard lock(mutex);
    Resource& resource = resources[reinterpret_cast<uint64_t>(handle)];
    resource.is_sparse = true;
    for (const VkSparseMemoryBind& bind : binds) {
        for (uint64_t done = 0; done < bind.size; done += kSparsePage) {
            const auto old = resource.pages.extract(bind.resourceOffset + done);
            if (bind.memory == VK_NULL_HANDLE) continue;
            const Binding binding{allocations.at(bind.memory), bind.memoryOffset + done};
            if (old && old.mapped() != binding) resource.moved_bytes += kSparsePage;
            resource.pages[bind.resourceOffset + done] = binding;
        }
    }
}

VkResult bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, uint64_t offset) {
    note_plain(buffer, memory, offset);
    return NEXT(vkBindBufferMemory, device, buffer, memory, offset);
}

VkResult bind_image(VkDevice device, VkImage image, VkDeviceMemory memory, uint64_t offset) {
    note_plain(image, memory, offset);
    return NEXT(vkBindImageMemory, device, image, memory, offset);
}

VkResult bind_buffers(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo* infos) {
    for (const auto& info : std::span(infos, count))
        note_plain(info.buffer, info.memory, info.memoryOffset);
    return NEXT(vkBindBufferMemory2, device, count, infos);
}

VkResult bind_images(VkDevice device, uint32_t count, const VkBindImageMemoryInfo* infos) {
    for (const auto& info : std::span(infos, count))
        note_plain(info.image, info.memory, info.memoryOffset);
    return NEXT(vkBindImageMemory2, device, count, infos);
}

VkResult bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo* infos, VkFence fence) {
    std::vector<VkBindSparseInfo> batches(infos, infos + count);
    std::list<std::vector<VkSparseImageOpaqueMemoryBindInfo>> padded;
    for (VkBindSparseInfo& info : batches) {
        for (const auto& binds : std::span(info.pBufferBinds, info.bufferBindCount))
            note_sparse(binds.buffer, {binds.pBinds, binds.bindCount});
        for (const auto& binds : std::span(info.pImageOpaqueBinds, info.imageOpaqueBindCount))
            note_sparse(binds.image, {binds.pBinds, binds.bindCount});
        // Validation 1.3.239 reads as many of these as there are buffers.
        auto& images = padded.emplace_back(info.pImageOpaqueBinds,
                                           info.pImageOpaqueBinds + info.imageOpaqueBindCount);
        images.resize(std::max(info.imageOpaqueBindCount, info.bufferBindCount));
        info.pImageOpaqueBinds = images.data();
    }
    return NEXT(vkQueueBindSparse, queue, count, batches.data(), fence);
}

VkResult wait_for_device(VkDevice device) {
    ++wait_count;
    return NEXT(vkDeviceWaitIdle, device);
}

VkResult wait_for_queue(VkQueue queue) {
    ++wait_count;
    return NEXT(vkQueueWaitIdle, queue);
}

VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                         uint64_t timeout) {
    if (timeout != 0) ++wait_count;
    return NEXT(vkWaitForFences, device, count, fences, all, timeout);
}

VkResult wait_for_semaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
    if (timeout != 0) ++wait_count;
    return NEXT(vkWaitSemaphores, device, info, timeout);
}

VkResult wait_for_semaphores_khr(VkDevice device, const VkSemaphoreWaitInfo* info,
                                 uint64_t timeout) {
    if (timeout != 0) ++wait_count;
    return NEXT(vkWaitSemaphoresKHR, device, info, timeout);
}

PFN_vkVoidFunction get_device_function(VkDevice device, const char* name) {
    static const EntryPoint hooks[] = {
        VIDMM_ENTRY(vkGetDeviceProcAddr, get_device_function),
        VIDMM_ENTRY(vkAllocateMemory, allocate),
        VIDMM_ENTRY(vkFreeMemory, free_memory),
        VIDMM_ENTRY(vkSetDeviceMemoryPriorityEXT, set_priority),
        VIDMM_ENTRY(vkBindBufferMemory, bind_buffer),
        VIDMM_ENTRY(vkBindImageMemory, bind_image),
        VIDMM_ENTRY(vkBindBufferMemory2, bind_buffers),
        VIDMM_ENTRY(vkBindImageMemory2, bind_images),
        VIDMM_ENTRY(vkQueueBindSparse, bind_sparse),
        VIDMM_ENTRY(vkDeviceWaitIdle, wait_for_device),
        VIDMM_ENTRY(vkQueueWaitIdle, wait_for_queue),
        VIDMM_ENTRY(vkWaitForFences, wait_for_fences),
        VIDMM_ENTRY(vkWaitSemaphores, wait_for_semaphores),
        VIDMM_ENTRY(vkWaitSemaphoresKHR, wait_for_semaphores_khr),
    };
    const auto below = next<PFN_vkVoidFunction>(device, name);
    const auto hook = devices::find_entry_point({hooks}, name);
    return below != nullptr && hook != nullptr ? hook : below;
}

PFN_vkVoidFunction get_instance_function(VkInstance instance, const char* name) {
    static const EntryPoint hooks[] = {
        VIDMM_ENTRY(vkGetInstanceProcAddr, get_instance_function),
        VIDMM_ENTRY(vkCreateInstance, create_instance),
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties2, get_properties),
        VIDMM_ENTRY(vkCreateDevice, create_device),
    };
    if (const auto hook = devices::find_entry_point({hooks}, name)) return hook;
    if (instance == VK_NULL_HANDLE) return nullptr;
    const std::lock_guard lock(mutex);
    return instances.at(dispatch_key(instance)).second(instance, name);
}

}  // namespace

Place place_of(uint64_t handle, uint64_t offset, uint64_t size) {
    const std::lock_guard lock(mutex);
    const Resource& resource = resources.at(handle);
    Place place{0, resource.moved_bytes, resource.is_sparse, 1};
    double pages = 0;
    for (const auto& [start, binding] : resource.pages) {
        if (resource.is_sparse && (start < offset || start - offset >= size)) continue;
        ++pages;
        if (binding.allocation->video_bytes != 0) ++place.video_share;
        place.priority = std::min(place.priority, binding.allocation->priority);
    }
    place.video_share /= pages;
    return place;
}

Usage usage_of(VkDevice device) {
    const std::lock_guard lock(mutex);
    return device_states.at(dispatch_key(device)).usage;
}

void pretend_to_be(VkDriverId driver) {
    const std::lock_guard lock(mutex);
    pretended_driver = driver;
}

uint64_t waits() {
    return wait_count;
}

}  // namespace vidmm::test::witness

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* interface) {
    using namespace vidmm::test::witness;
    return vidmm::layers::negotiate(*interface, get_instance_function, get_device_function);
}
