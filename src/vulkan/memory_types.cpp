#include "vulkan/memory_types.hpp"

namespace vidmm::vulkan {
namespace {

// Types with a price that only resources made for them should pay.
constexpr VkMemoryPropertyFlags kSpecial =
    VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT | VK_MEMORY_PROPERTY_PROTECTED_BIT |
    VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;

// Lower is better; each term outweighs those after it.
int penalty(uint32_t intent, VkMemoryPropertyFlags flags, bool is_video) {
    const bool mappable = (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
    const bool coherent = (flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
    const bool cached = (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0;
    switch (intent) {
        // What has been paged out is best where an upload can reach it without a copy.
        case VIDMM_INTENT_GPU:
            return is_video ? mappable : 8 + 4 * !mappable + 2 * !coherent + cached;
        case VIDMM_INTENT_UPLOAD: return 4 * is_video + 2 * !coherent + cached;
        case VIDMM_INTENT_READBACK: return 4 * is_video + 2 * !cached + !coherent;
        default: return 4 * !is_video + 2 * !coherent + cached;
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
            ranking.shunned |= 1U << type;
    }
    std::ranges::sort(std::span(ranking.best_first).first(ranking.count), {}, [&](uint8_t type) {
        return std::tuple(
            ranking.shunned >> type & 1,
            penalty(intent, properties.memoryTypes[type].propertyFlags, is_video(type)), type);
    });
    for (const uint8_t type : std::span(ranking.best_first).first(ranking.count)) {
        // A small mappable window on video memory is for those who map it.
        const bool is_aside =
            intent == VIDMM_INTENT_GPU
                ? topology.heap_of_type[type] != topology.heap_of_type[ranking.best_first[0]]
                : intent != VIDMM_INTENT_STREAM;
        if (is_video(type) && is_aside) ranking.shunned |= 1U << type;
    }
    return ranking;
}

}  // namespace

void rank_memory_types(const VkPhysicalDeviceMemoryProperties& properties,
                       core::Topology& topology) {
    topology.heap_count = properties.memoryHeapCount;
    for (uint32_t heap = 0; heap < properties.memoryHeapCount; ++heap) {
        topology.heap_size[heap] = properties.memoryHeaps[heap].size;
        if ((properties.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
            topology.video_heaps |= 1U << heap;
        }
    }
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        const VkMemoryType& info = properties.memoryTypes[type];
        topology.heap_of_type[type] = static_cast<uint8_t>(info.heapIndex);
        if ((topology.video_heaps >> info.heapIndex & 1) != 0) topology.video_types |= 1U << type;
        if ((info.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) == 0) continue;
        topology.mappable_types |= 1U << type;
        if ((info.propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0) {
            topology.noncoherent_types |= 1U << type;
        }
    }
    for (uint32_t intent = 0; intent < topology.by_intent.size(); ++intent) {
        topology.by_intent[intent] = rank_for(intent, properties, topology);
    }
}

}  // namespace vidmm::vulkan
