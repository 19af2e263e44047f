#include "devices/emulate/memory_model.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>

#include "devices/message_log.hpp"

namespace vidmm::devices {
namespace {

constexpr std::array<std::string_view, 6> kProfileNames{"none",  "discrete",   "small-bar",
                                                        "rebar", "integrated", "noncoherent"};

}  // namespace

std::optional<Profile> parse_profile(std::string_view name) {
    const auto* found = std::find(kProfileNames.begin(), kProfileNames.end(), name);
    if (found == kProfileNames.end()) return {};
    return static_cast<Profile>(found - kProfileNames.begin());
}

std::string_view profile_name(Profile profile) {
    return kProfileNames.at(static_cast<size_t>(profile));
}

namespace emulate {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent = kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

constexpr uint64_t kVideoHeapSize = uint64_t{4} << 30;
constexpr uint64_t kSystemHeapSize = uint64_t{8} << 30;
constexpr uint64_t kBarSize = uint64_t{256} << 20;
constexpr uint64_t kGranularity = 1024;
constexpr uint64_t kNoncoherentAtom = 256;
constexpr uint32_t kAllocationLimit = 4096;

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

}  // namespace

MemoryModel::MemoryModel(const EmulationOptions& options,
                         const VkPhysicalDeviceMemoryProperties& real,
                         const VkPhysicalDeviceLimits& real_limits)
    : profile(options.profile),
      granularity(real_limits.bufferImageGranularity),
      atom(real_limits.nonCoherentAtomSize),
      allocation_limit(real_limits.maxMemoryAllocationCount) {
    if (!is_emulated()) {
        properties = real;
        std::iota(real_types_.begin(), real_types_.end(), 0U);
        return;
    }
    if (options.granularity != 0 && !std::has_single_bit(options.granularity)) {
        throw std::runtime_error(
            concat("the granularity, ", options.granularity, ", is not a power of two"));
    }
    // The real device's limits still hold.
    granularity = std::max(granularity, given_or(options.granularity, kGranularity));
    allocation_limit =
        std::min(allocation_limit, given_or(options.allocation_limit, kAllocationLimit));
    if (profile == Profile::noncoherent) atom = kNoncoherentAtom;

    describe_heaps(options);
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        const bool is_visible = (properties.memoryTypes[type].propertyFlags & kVisible) != 0;
        real_types_[type] = first_type_with(real, is_visible ? kCoherent : kLocal);
    }
}

void MemoryModel::add_heap(uint64_t size, VkMemoryHeapFlags flags) {
    properties.memoryHeaps[properties.memoryHeapCount++] = {size, flags};
}

void MemoryModel::add_type(uint32_t heap, VkMemoryPropertyFlags flags) {
    properties.memoryTypes[properties.memoryTypeCount++] = {flags, heap};
}

void MemoryModel::describe_heaps(const EmulationOptions& options) {
    add_heap(given_or(options.video_heap_size, kVideoHeapSize), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT);
    add_type(0, kLocal);
    if (profile == Profile::integrated) {
        add_type(0, kLocal | kCoherent);
        add_type(0, kLocal | kCoherent | kCached);
        return;
    }
    add_heap(given_or(options.system_heap_size, kSystemHeapSize), 0);
    if (profile == Profile::noncoherent) return add_type(1, kVisible | kCached);
    add_type(1, kCoherent);
    add_type(1, kCoherent | kCached);
    if (profile == Profile::rebar) add_type(0, kLocal | kCoherent);
    if (profile == Profile::small_bar) {
        add_heap(kBarSize, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT);
        add_type(2, kLocal | kCoherent);
    }
}

bool MemoryModel::is_local_heap(uint32_t heap) const {
    return (properties.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0;
}

uint32_t MemoryModel::types_with(VkMemoryPropertyFlags flags) const {
    uint32_t bits = 0;
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        if ((properties.memoryTypes[type].propertyFlags & flags) == flags) bits |= 1U << type;
    }
    return bits;
}

uint32_t MemoryModel::types_for(uint32_t real_bits, bool needs_video_memory) const {
    if (!is_emulated()) return real_bits;
    uint32_t bits = 0;
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        bits |= (real_bits >> real_types_[type] & 1U) << type;
    }
    return needs_video_memory ? bits & types_with(kLocal) : bits;
}

uint32_t MemoryModel::types_for_host_pointer(uint32_t real_bits) const {
    if (!is_emulated()) return real_bits;
    const uint32_t bits = types_for(real_bits) & types_with(kVisible);
    return profile == Profile::integrated ? bits : bits & ~types_with(kLocal);
}

}  // namespace emulate
}  // namespace vidmm::devices
