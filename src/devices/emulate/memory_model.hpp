// The heaps, types and limits that a profile presents, and the real types behind them.
#pragma once

#include <array>

#include "devices/emulate/profiles.hpp"
#include "devices/functions.hpp"

namespace vidmm::devices::emulate {

class MemoryModel {
public:
    // `vk` and `physical` are those of the device below.
    MemoryModel(const EmulationOptions& options, const Functions& vk, VkPhysicalDevice physical,
                bool serves_programs);

    [[nodiscard]] bool is_emulated() const { return profile != Profile::none; }
    // Device-local, or any heap of an emulated integrated GPU.
    [[nodiscard]] bool is_local_heap(uint32_t heap) const;
    [[nodiscard]] uint32_t real_type(uint32_t type) const { return real_types_[type]; }
    [[nodiscard]] bool has_any(uint32_t type, VkMemoryPropertyFlags flags) const {
        return (properties.memoryTypes[type].propertyFlags & flags) != 0;
    }
    [[nodiscard]] uint32_t types_with(VkMemoryPropertyFlags flags) const;

    // The presented types that would take the image if the device below had no say.
    [[nodiscard]] uint32_t types_accepting(const VkImageCreateInfo& image) const;
    // Each turns the real device's memoryTypeBits into those presented.
    [[nodiscard]] uint32_t types_for(uint32_t real_bits, uint32_t accepted) const;
    [[nodiscard]] uint32_t types_for_buffer(uint32_t real_bits) const;
    [[nodiscard]] uint32_t types_for_host_pointer(uint32_t real_bits) const;

    Profile profile;
    const ProfileSpec& spec;
    VkPhysicalDeviceMemoryProperties properties{};
    uint32_t video_heap = 0;
    std::optional<uint32_t> system_heap;
    uint64_t granularity = 1;
    uint64_t atom = 1;
    uint32_t allocation_limit = 0;
    // 0 leaves the limit to the device below.
    uint64_t max_allocation_size = 0;
    uint64_t max_buffer_size = 0;
    AllocationWall wall;
    uint64_t usage_rounding = 1;
    uint64_t budget_wobble = 0;

private:
    void find_main_heaps();
    void describe_heaps(const EmulationOptions& options);
    void limit_sizes(const EmulationOptions& options, const Functions& vk,
                     VkPhysicalDevice physical, uint32_t api_version);

    std::array<uint32_t, VK_MAX_MEMORY_TYPES> real_types_{};
};

}  // namespace vidmm::devices::emulate
