#include "vulkan/format.hpp"

#include <array>

namespace vidmm::vulkan {
namespace {

struct FormatRun {
    VkFormat last;  // The run starts after the previous one's last format.
    uint32_t bytes;
};

constexpr std::array<FormatRun, 22> kPlainFormats{{
    {VK_FORMAT_UNDEFINED, 0},
    {VK_FORMAT_R4G4_UNORM_PACK8, 1},
    {VK_FORMAT_A1R5G5B5_UNORM_PACK16, 2},
    {VK_FORMAT_R8_SRGB, 1},
    {VK_FORMAT_R8G8_SRGB, 2},
    {VK_FORMAT_B8G8R8_SRGB, 3},
    {VK_FORMAT_A2B10G10R10_SINT_PACK32, 4},
    {VK_FORMAT_R16_SFLOAT, 2},
    {VK_FORMAT_R16G16_SFLOAT, 4},
    {VK_FORMAT_R16G16B16_SFLOAT, 6},
    {VK_FORMAT_R16G16B16A16_SFLOAT, 8},
    {VK_FORMAT_R32_SFLOAT, 4},
    {VK_FORMAT_R32G32_SFLOAT, 8},
    {VK_FORMAT_R32G32B32_SFLOAT, 12},
    {VK_FORMAT_R32G32B32A32_SFLOAT, 16},
    {VK_FORMAT_R64_SFLOAT, 8},
    {VK_FORMAT_R64G64_SFLOAT, 16},
    {VK_FORMAT_R64G64B64_SFLOAT, 24},
    {VK_FORMAT_R64G64B64A64_SFLOAT, 32},
    {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, 4},
    {VK_FORMAT_D16_UNORM, 2},
    {VK_FORMAT_D32_SFLOAT, 4},
}};

constexpr std::array<FormatRun, 8> kFourByFourFormats{{
    {VK_FORMAT_BC1_RGBA_SRGB_BLOCK, 8},
    {VK_FORMAT_BC3_SRGB_BLOCK, 16},
    {VK_FORMAT_BC4_SNORM_BLOCK, 8},
    {VK_FORMAT_BC7_SRGB_BLOCK, 16},
    {VK_FORMAT_ETC2_R8G8B8A1_SRGB_BLOCK, 8},
    {VK_FORMAT_ETC2_R8G8B8A8_SRGB_BLOCK, 16},
    {VK_FORMAT_EAC_R11_SNORM_BLOCK, 8},
    {VK_FORMAT_EAC_R11G11_SNORM_BLOCK, 16},
}};

constexpr std::array<TexelBlock, 14> kAstcBlocks{{
    {16, 4, 4},
    {16, 5, 4},
    {16, 5, 5},
    {16, 6, 5},
    {16, 6, 6},
    {16, 8, 5},
    {16, 8, 6},
    {16, 8, 8},
    {16, 10, 5},
    {16, 10, 6},
    {16, 10, 8},
    {16, 10, 10},
    {16, 12, 10},
    {16, 12, 12},
}};

// Consecutive formats, by number since the headers may be older than the driver.
struct ExtensionFormats {
    uint32_t first;
    std::array<uint8_t, 12> bytes;
};

constexpr std::array<ExtensionFormats, 7> kExtensionFormats{{
    {1000156017, {2, 4}},                                // R12X4, R12X4G12X4
    {1000156007, {2, 4}},                                // R10X6, R10X6G10X6
    {1000340000, {2, 2}},                                // A4R4G4B4, A4B4G4R4
    {1000460000, {1, 2, 1, 1}},                          // R8_BOOL, and the floats of tensors
    {1000464000, {4}},                                   // R16G16_SFIXED5
    {1000470000, {2, 1}},                                // A1B5G5R5, A8
    {1000609000, {2, 4, 8, 2, 4, 8, 2, 4, 8, 2, 4, 8}},  // VK_ARM_format_pack
}};

template <size_t N>
uint32_t bytes_in(const std::array<FormatRun, N>& runs, VkFormat format) {
    for (const FormatRun& run : runs) {
        if (format <= run.last) return run.bytes;
    }
    return 0;
}

}  // namespace

VkImageAspectFlags format_aspects(VkFormat format) {
    switch (format) {
        case VK_FORMAT_D16_UNORM:
        case VK_FORMAT_X8_D24_UNORM_PACK32:
        case VK_FORMAT_D32_SFLOAT: return VK_IMAGE_ASPECT_DEPTH_BIT;
        case VK_FORMAT_S8_UINT: return VK_IMAGE_ASPECT_STENCIL_BIT;
        case VK_FORMAT_D16_UNORM_S8_UINT:
        case VK_FORMAT_D24_UNORM_S8_UINT:
        case VK_FORMAT_D32_SFLOAT_S8_UINT:
            return VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
        default: return VK_IMAGE_ASPECT_COLOR_BIT;
    }
}

TexelBlock texel_block(VkFormat format, VkImageAspectFlags aspect) {
    if (aspect == VK_IMAGE_ASPECT_STENCIL_BIT) return {1};
    if (format <= VK_FORMAT_D32_SFLOAT) return {bytes_in(kPlainFormats, format)};
    if (format <= VK_FORMAT_D32_SFLOAT_S8_UINT) {
        return {format == VK_FORMAT_D16_UNORM_S8_UINT ? 2U : 4U};
    }
    if (format <= VK_FORMAT_EAC_R11G11_SNORM_BLOCK) {
        return {bytes_in(kFourByFourFormats, format), 4, 4};
    }
    if (format <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK) {
        return kAstcBlocks[static_cast<size_t>(format - VK_FORMAT_ASTC_4x4_UNORM_BLOCK) / 2];
    }
    if (format >= VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK_EXT &&
        format <= VK_FORMAT_ASTC_12x12_SFLOAT_BLOCK_EXT) {
        return kAstcBlocks[static_cast<size_t>(format - VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK_EXT)];
    }
    for (const ExtensionFormats& group : kExtensionFormats) {
        const uint32_t place = static_cast<uint32_t>(format) - group.first;
        if (place < group.bytes.size()) return {group.bytes[place]};
    }
    return {};
}

}  // namespace vidmm::vulkan
