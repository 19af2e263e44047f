#include "vulkan/memory_types.hpp"

namespace vidmm::vulkan {
namespace {

// Types with a price that only resources made for them should pay.
constexpr VkMemoryPropertyFlags kSpecial =
    VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT | VK_MEMORY_PROPERTY_PROTECTED_BIT |
    VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;

// Lower is better; each term outweighs those after it.
int penalty(uint32_t intent, VkMemoryPropertyFlags flags, bool is_local, bool is_unified) {
    const bool mappable = (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
    const bool coherent = (flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
    const bool cached = (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0;
    switch (intent) {
        case VIDMM_INTENT_GPU:
            if (is_local) return mappable;
            // What has been paged out is best where an upload can reach it without a copy.
            return 8 + 4 * !mappable + 2 * !coherent + cached;
        case VIDMM_INTENT_UPLOAD: return 4 * is_local + 2 * !coherent + cached;
        case VIDMM_INTENT_READBACK:
            return (is_unified ? 8 : 2) * !cached + 4 * is_local + !coherent;
        default: return 4 * !is_local + 2 * !coherent + cached;
    }
}

core::TypeRanking rank_for(uint32_t intent, const VkPhysicalDeviceMemoryProperties& properties,
                           const core::Topology& topology) {
    core::TypeRanking ranking;
    const auto is_video = [&](uint32_t type) { return (topology.video_types >> type & 1) != 0; };
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        if (intent != VIDMM_INTENT_GPU && (topology.mappable_types >> type & 1) == 0) continue;
        ranking.best_first[ranking.count++] = static_cast<uint8_t>(type);
        ranking.usable |= 1U << type;
        if ((properties.memoryTypes[type].propertyFlags & kSpecial) != 0)
            ranking.last_resort |= 1U << type;
    }
    std::ranges::sort(std::span(ranking.best_first).first(ranking.count), {}, [&](uint8_t type) {
        const VkMemoryType& info = properties.memoryTypes[type];
        const bool is_local =
            (properties.memoryHeaps[info.heapIndex].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0;
        return std::tuple(ranking.last_resort >> type & 1,
                          penalty(intent, info.propertyFlags, is_local, topology.is_unified), type);
    });
    if (topology.is_unified) return ranking;
    for (const uint8_t type : std::span(ranking.best_first).first(ranking.count)) {
        // A small mappable window on video memory is for those who map it.
        const bool is_aside =
            intent == VIDMM_INTENT_GPU
                ? topology.heap_of_type[type] != topology.heap_of_type[ranking.best_first[0]]
                : intent != VIDMM_INTENT_STREAM;
        if (is_video(type) && is_aside) ranking.last_resort |= 1U << type;
    }
    return ranking;
}

}  // namespace

uint32_t types_with(const VkPhysicalDeviceMemoryProperties& properties,
                    VkMemoryPropertyFlags flags) {
    uint32_t types = 0;
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        if ((properties.memoryTypes[type].propertyFlags & flags) == flags) types |= 1U << type;
    }
    return types;
}

void rank_memory_types(const VkPhysicalDeviceMemoryProperties& properties,
                       core::Topology& topology) {
    topology.heap_count = properties.memoryHeapCount;
    for (uint32_t heap = 0; heap < properties.memoryHeapCount; ++heap) {
        topology.heap_size[heap] = properties.memoryHeaps[heap].size;
        if (topology.is_unified ||
            (properties.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
            topology.video_heaps |= 1U << heap;
        }
    }
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        const uint32_t heap = properties.memoryTypes[type].heapIndex;
        topology.heap_of_type[type] = static_cast<uint8_t>(heap);
        if ((topology.video_heaps >> heap & 1) != 0) topology.video_types |= 1U << type;
    }
    topology.mappable_types = types_with(properties, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    topology.cached_types = types_with(properties, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    topology.noncoherent_types =
        topology.mappable_types & ~types_with(properties, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    for (uint32_t intent = 0; intent < topology.by_intent.size(); ++intent) {
        topology.by_intent[intent] = rank_for(intent, properties, topology);
    }
}

}  // namespace vidmm::vulkan
