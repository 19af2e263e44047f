// The usage structure and formats of VK_KHR_maintenance5, over devices and headers that lack it.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace vidmm::devices::emulate {

inline constexpr auto kBufferUsageFlags2Type = static_cast<VkStructureType>(1000470006);
inline constexpr auto kFormatA1B5G5R5 = static_cast<VkFormat>(1000470000);
inline constexpr auto kFormatA8 = static_cast<VkFormat>(1000470001);

// VkBufferUsageFlags2CreateInfo
struct BufferUsageFlags2 {
    VkStructureType sType = kBufferUsageFlags2Type;
    const void* pNext = nullptr;
    uint64_t usage = 0;
};

// The format that the device below is given. It has the same size, so copies are exact, but a
// shader would see the channels in other places.
constexpr VkFormat stand_in_for(VkFormat format) {
    if (format == kFormatA8) return VK_FORMAT_R8_UNORM;
    return format == kFormatA1B5G5R5 ? VK_FORMAT_A1R5G5B5_UNORM_PACK16 : format;
}

}  // namespace vidmm::devices::emulate
