// A GPU's heaps, memory types and limits. They never change, so any thread may read them.
#pragma once

#include "core/base/fence.hpp"

namespace vidmm::core {

constexpr uint32_t kMaxTypes = VK_MAX_MEMORY_TYPES;
constexpr uint32_t kMaxHeaps = VK_MAX_MEMORY_HEAPS;

// The memory types that can serve one intent.
struct TypeRanking {
    std::array<uint8_t, kMaxTypes> best_first{};
    uint32_t count = 0;
    uint32_t usable = 0;       // A mask of the above.
    uint32_t last_resort = 0;  // Taken only by a resource that accepts no other.
};

struct Topology {
    uint32_t heap_count = 0;
    std::array<uint64_t, kMaxHeaps> heap_size{};
    uint32_t video_heaps = 0;  // This and the next five are masks.
    uint32_t video_types = 0;
    uint32_t mappable_types = 0;
    uint32_t cached_types = 0;  // The CPU reads the others a hundred times slower.
    uint32_t noncoherent_types = 0;
    uint32_t slice_types = 0;
    std::array<uint8_t, kMaxTypes> heap_of_type{};
    std::array<TypeRanking, 4> by_intent{};
    uint64_t granularity = 1;
    uint64_t flush_atom = 1;
    uint64_t block_unit = 16;  // A block that a buffer is to span is a multiple of this.
    uint64_t max_block_size = 0;
    uint64_t max_buffer_size = 0;  // Also of a block that a buffer is to span.
    uint32_t max_block_count = 0;
    uint64_t sparse_address_space = 0;   // 0 without sparse binding.
    VkBufferUsageFlags slice_usage = 0;  // Of the buffers that span blocks.
    bool has_names = false;              // For debuggers.
    bool has_priorities = false;
    bool can_change_priorities = false;
    bool is_unified = false;  // All heaps are the same memory, and so all count as video memory.
    std::array<bool, kMaxQueues> queue_transfers{};

    [[nodiscard]] bool is_cached(uint32_t type) const { return has_bit(cached_types, type); }
    [[nodiscard]] bool is_video_heap(uint32_t heap) const { return has_bit(video_heaps, heap); }
    [[nodiscard]] bool has_system_memory() const { return (slice_types & ~video_types) != 0; }
    [[nodiscard]] uint32_t heaps_of(uint32_t types) const {
        uint32_t heaps = 0;
        for_each_bit(types, [&](uint32_t type) { heaps |= 1U << heap_of_type[type]; });
        return heaps;
    }
    // Where resources of GPU intent go.
    [[nodiscard]] uint32_t usual_video_types() const {
        return types_for(VIDMM_INTENT_GPU, UINT32_MAX) & video_types;
    }

    [[nodiscard]] uint32_t types_for(uint32_t intent, uint32_t accepted) const {
        const TypeRanking& ranking = by_intent[intent];
        const uint32_t usable = accepted & ranking.usable;
        return (usable & ~ranking.last_resort) != 0 ? usable & ~ranking.last_resort : usable;
    }
    // kNone if `types` is empty.
    [[nodiscard]] uint32_t best_type(uint32_t intent, uint32_t types) const {
        const TypeRanking& ranking = by_intent[intent];
        for (uint32_t rank = 0; rank < ranking.count; ++rank) {
            if (has_bit(types, ranking.best_first[rank])) return ranking.best_first[rank];
        }
        return kNone;
    }
};

}  // namespace vidmm::core
