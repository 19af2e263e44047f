// The heaps, types and limits that a profile presents, and the real types behind them.
#pragma once

#include <array>

#include "devices/emulate/emulation.hpp"

namespace vidmm::devices::emulate {

class MemoryModel {
public:
    MemoryModel(const EmulationOptions& options, const VkPhysicalDeviceMemoryProperties& real,
                const VkPhysicalDeviceLimits& real_limits);

    [[nodiscard]] bool is_emulated() const { return profile != Profile::none; }
    [[nodiscard]] bool is_local_heap(uint32_t heap) const;
    [[nodiscard]] uint32_t real_type(uint32_t type) const { return real_types_[type]; }

    // Each turns the real device's memoryTypeBits into those presented.
    [[nodiscard]] uint32_t types_for(uint32_t real_bits, bool needs_video_memory = false) const;
    [[nodiscard]] uint32_t types_for_host_pointer(uint32_t real_bits) const;
    [[nodiscard]] uint32_t types_with(VkMemoryPropertyFlags flags) const;

    Profile profile;
    VkPhysicalDeviceMemoryProperties properties{};
    uint64_t granularity;
    uint64_t atom;
    uint32_t allocation_limit;

private:
    void add_heap(uint64_t size, VkMemoryHeapFlags flags);
    void add_type(uint32_t heap, VkMemoryPropertyFlags flags);
    void describe_heaps(const EmulationOptions& options);

    std::array<uint32_t, VK_MAX_MEMORY_TYPES> real_types_{};
};

}  // namespace vidmm::devices::emulate
