#include "devices/emulate/memory_model.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>

#include "devices/conventions.hpp"
#include "devices/message_log.hpp"
#include "vulkan/format.hpp"

namespace vidmm::devices::emulate {
namespace {

// A profile's own wobble is at most this part of the heap, so that it suits a shrunken one.
constexpr uint64_t kHeapsPerWobble = 256;

template <class T>
T given_or(T given, T fallback) {
    return given != 0 ? given : fallback;
}

// Vulkan promises a local type and a coherent one, and lists the plainest types first.
uint32_t first_type_with(const VkPhysicalDeviceMemoryProperties& real,
                         VkMemoryPropertyFlags flags) {
    for (uint32_t type = 0; type < real.memoryTypeCount; ++type) {
        if ((real.memoryTypes[type].propertyFlags & flags) == flags) return type;
    }
    throw std::runtime_error("the device has no memory type to emulate the profile with");
}

uint32_t system_type_of_depth_format(VkFormat format) {
    switch (format) {
        case VK_FORMAT_D16_UNORM: return 1U << 2;
        case VK_FORMAT_X8_D24_UNORM_PACK32:
        case VK_FORMAT_D24_UNORM_S8_UINT: return 1U << 3;
        case VK_FORMAT_D32_SFLOAT: return 1U << 4;
        case VK_FORMAT_D32_SFLOAT_S8_UINT: return 1U << 5;
        case VK_FORMAT_S8_UINT: return 1U << 6;
        default: return 0;
    }
}

}  // namespace

MemoryModel::MemoryModel(const EmulationOptions& options, const Functions& vk,
                         VkPhysicalDevice physical, bool serves_programs)
    : profile(options.profile),
      spec(profile_spec(profile)),
      wall(options.wall.value_or(spec.wall)) {
    VkPhysicalDeviceProperties device;
    vk.vkGetPhysicalDeviceProperties(physical, &device);
    VkPhysicalDeviceMemoryProperties real{};
    vk.vkGetPhysicalDeviceMemoryProperties(physical, &real);
    granularity = device.limits.bufferImageGranularity;
    atom = given_or(spec.atom, device.limits.nonCoherentAtomSize);
    allocation_limit = device.limits.maxMemoryAllocationCount;
    if (!is_emulated()) {
        properties = real;
        std::iota(real_types_.begin(), real_types_.end(), 0U);
        find_main_heaps();
        return;
    }
    if (options.granularity != 0 && !std::has_single_bit(options.granularity)) {
        throw std::runtime_error(
            concat("the granularity, ", options.granularity, ", is not a power of two"));
    }
    // The real device's limits still hold.
    granularity = std::max(granularity, given_or(options.granularity, spec.granularity));
    allocation_limit =
        std::min(allocation_limit, given_or(options.allocation_limit, spec.allocation_limit));
    limit_sizes(options, vk, physical, device.apiVersion);

    describe_heaps(options);
    // Vulkan promises a coherent type, and programs do not start without one.
    if (serves_programs && types_with(VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0) {
        properties.memoryTypes[properties.memoryTypeCount++] = {
            VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
            system_heap.value_or(video_heap)};
    }
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        real_types_[type] = first_type_with(
            real, has_any(type, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
                      ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                      : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    }
    usage_rounding = given_or(options.usage_rounding, spec.usage_rounding);
    budget_wobble = options.budget_wobble.value_or(
        std::min(spec.budget_wobble, properties.memoryHeaps[video_heap].size / kHeapsPerWobble));
}

void MemoryModel::limit_sizes(const EmulationOptions& options, const Functions& vk,
                              VkPhysicalDevice physical, uint32_t api_version) {
    max_allocation_size = given_or(options.max_allocation_size, spec.max_allocation_size);
    max_buffer_size = given_or(options.max_buffer_size, spec.max_buffer_size);
    if (api_version < VK_API_VERSION_1_1) return;
    VkPhysicalDeviceMaintenance4Properties buffers{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr, UINT64_MAX};
    VkPhysicalDeviceMaintenance3Properties allocations{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    if (has_extension(device_extensions(vk, physical), VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
        allocations.pNext = &buffers;
    }
    VkPhysicalDeviceProperties2 real{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &allocations};
    vk.vkGetPhysicalDeviceProperties2(physical, &real);
    max_allocation_size = std::min(max_allocation_size, allocations.maxMemoryAllocationSize);
    max_buffer_size = std::min(max_buffer_size, buffers.maxBufferSize);
}

void MemoryModel::find_main_heaps() {
    for (uint32_t heap = properties.memoryHeapCount; heap-- != 0;) {
        if ((properties.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
            video_heap = heap;
        } else {
            system_heap = heap;
        }
    }
}

void MemoryModel::describe_heaps(const EmulationOptions& options) {
    for (const HeapSpec& heap : spec.heaps) {
        properties.memoryHeaps[properties.memoryHeapCount++] = {heap.size, heap.flags};
    }
    for (const VkMemoryType& type : spec.types) {
        properties.memoryTypes[properties.memoryTypeCount++] = type;
    }
    find_main_heaps();
    const auto resize = [this](uint32_t heap, uint64_t size) {
        if (size != 0) properties.memoryHeaps[heap].size = size;
    };
    resize(video_heap, options.video_heap_size);
    if (system_heap) resize(*system_heap, options.system_heap_size);
}

bool MemoryModel::is_local_heap(uint32_t heap) const {
    return (properties.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 ||
           spec.device_type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

uint32_t MemoryModel::types_with(VkMemoryPropertyFlags flags) const {
    uint32_t bits = 0;
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        if ((properties.memoryTypes[type].propertyFlags & flags) == flags) bits |= 1U << type;
    }
    return bits;
}

uint32_t MemoryModel::types_accepting(const VkImageCreateInfo& image) const {
    const AcceptedTypes& accepts = spec.accepts;
    uint32_t bits = image.tiling == VK_IMAGE_TILING_LINEAR ? accepts.linear : accepts.color;
    if (vulkan::format_aspects(image.format) != VK_IMAGE_ASPECT_COLOR_BIT) {
        bits = accepts.depth;
        if (accepts.has_type_for_each_depth_format) {
            bits |= system_type_of_depth_format(image.format);
        }
    }
    if (image.samples != VK_SAMPLE_COUNT_1_BIT) bits &= accepts.multisampled;
    if ((image.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) != 0) bits |= accepts.transient;
    return bits;
}

uint32_t MemoryModel::types_for(uint32_t real_bits, uint32_t accepted) const {
    if (!is_emulated()) return real_bits;
    uint32_t bits = 0;
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        bits |= (real_bits >> real_types_[type] & 1U) << type;
    }
    return bits & accepted;
}

uint32_t MemoryModel::types_for_buffer(uint32_t real_bits) const {
    return types_for(real_bits, spec.accepts.buffers);
}

uint32_t MemoryModel::types_for_host_pointer(uint32_t real_bits) const {
    if (!is_emulated()) return real_bits;
    const uint32_t bits =
        types_for_buffer(real_bits) & types_with(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    return system_heap ? bits & ~types_with(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) : bits;
}

}  // namespace vidmm::devices::emulate
