#include "trace/image.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "trace/text.hpp"
#include "vulkan/format.hpp"

namespace vidmm::trace {
namespace {

// clang-format off
constexpr std::array<std::string_view, VK_FORMAT_ASTC_12x12_SRGB_BLOCK> kCoreNames{
    "R4G4_UNORM_PACK8", "R4G4B4A4_UNORM_PACK16", "B4G4R4A4_UNORM_PACK16", "R5G6B5_UNORM_PACK16",
    "B5G6R5_UNORM_PACK16", "R5G5B5A1_UNORM_PACK16", "B5G5R5A1_UNORM_PACK16",
    "A1R5G5B5_UNORM_PACK16", "R8_UNORM", "R8_SNORM", "R8_USCALED", "R8_SSCALED", "R8_UINT",
    "R8_SINT", "R8_SRGB", "R8G8_UNORM", "R8G8_SNORM", "R8G8_USCALED", "R8G8_SSCALED", "R8G8_UINT",
    "R8G8_SINT", "R8G8_SRGB", "R8G8B8_UNORM", "R8G8B8_SNORM", "R8G8B8_USCALED", "R8G8B8_SSCALED",
    "R8G8B8_UINT", "R8G8B8_SINT", "R8G8B8_SRGB", "B8G8R8_UNORM", "B8G8R8_SNORM", "B8G8R8_USCALED",
    "B8G8R8_SSCALED", "B8G8R8_UINT", "B8G8R8_SINT", "B8G8R8_SRGB", "R8G8B8A8_UNORM",
    "R8G8B8A8_SNORM", "R8G8B8A8_USCALED", "R8G8B8A8_SSCALED", "R8G8B8A8_UINT", "R8G8B8A8_SINT",
    "R8G8B8A8_SRGB", "B8G8R8A8_UNORM", "B8G8R8A8_SNORM", "B8G8R8A8_USCALED", "B8G8R8A8_SSCALED",
    "B8G8R8A8_UINT", "B8G8R8A8_SINT", "B8G8R8A8_SRGB", "A8B8G8R8_UNORM_PACK32",
    "A8B8G8R8_SNORM_PACK32", "A8B8G8R8_USCALED_PACK32", "A8B8G8R8_SSCALED_PACK32",
    "A8B8G8R8_UINT_PACK32", "A8B8G8R8_SINT_PACK32", "A8B8G8R8_SRGB_PACK32",
    "A2R10G10B10_UNORM_PACK32", "A2R10G10B10_SNORM_PACK32", "A2R10G10B10_USCALED_PACK32",
    "A2R10G10B10_SSCALED_PACK32", "A2R10G10B10_UINT_PACK32", "A2R10G10B10_SINT_PACK32",
    "A2B10G10R10_UNORM_PACK32", "A2B10G10R10_SNORM_PACK32", "A2B10G10R10_USCALED_PACK32",
    "A2B10G10R10_SSCALED_PACK32", "A2B10G10R10_UINT_PACK32", "A2B10G10R10_SINT_PACK32", "R16_UNORM",
    "R16_SNORM", "R16_USCALED", "R16_SSCALED", "R16_UINT", "R16_SINT", "R16_SFLOAT", "R16G16_UNORM",
    "R16G16_SNORM", "R16G16_USCALED", "R16G16_SSCALED", "R16G16_UINT", "R16G16_SINT",
    "R16G16_SFLOAT", "R16G16B16_UNORM", "R16G16B16_SNORM", "R16G16B16_USCALED", "R16G16B16_SSCALED",
    "R16G16B16_UINT", "R16G16B16_SINT", "R16G16B16_SFLOAT", "R16G16B16A16_UNORM",
    "R16G16B16A16_SNORM", "R16G16B16A16_USCALED", "R16G16B16A16_SSCALED", "R16G16B16A16_UINT",
    "R16G16B16A16_SINT", "R16G16B16A16_SFLOAT", "R32_UINT", "R32_SINT", "R32_SFLOAT", "R32G32_UINT",
    "R32G32_SINT", "R32G32_SFLOAT", "R32G32B32_UINT", "R32G32B32_SINT", "R32G32B32_SFLOAT",
    "R32G32B32A32_UINT", "R32G32B32A32_SINT", "R32G32B32A32_SFLOAT", "R64_UINT", "R64_SINT",
    "R64_SFLOAT", "R64G64_UINT", "R64G64_SINT", "R64G64_SFLOAT", "R64G64B64_UINT", "R64G64B64_SINT",
    "R64G64B64_SFLOAT", "R64G64B64A64_UINT", "R64G64B64A64_SINT", "R64G64B64A64_SFLOAT",
    "B10G11R11_UFLOAT_PACK32", "E5B9G9R9_UFLOAT_PACK32", "D16_UNORM", "X8_D24_UNORM_PACK32",
    "D32_SFLOAT", "S8_UINT", "D16_UNORM_S8_UINT", "D24_UNORM_S8_UINT", "D32_SFLOAT_S8_UINT",
    "BC1_RGB_UNORM_BLOCK", "BC1_RGB_SRGB_BLOCK", "BC1_RGBA_UNORM_BLOCK", "BC1_RGBA_SRGB_BLOCK",
    "BC2_UNORM_BLOCK", "BC2_SRGB_BLOCK", "BC3_UNORM_BLOCK", "BC3_SRGB_BLOCK", "BC4_UNORM_BLOCK",
    "BC4_SNORM_BLOCK", "BC5_UNORM_BLOCK", "BC5_SNORM_BLOCK", "BC6H_UFLOAT_BLOCK",
    "BC6H_SFLOAT_BLOCK", "BC7_UNORM_BLOCK", "BC7_SRGB_BLOCK", "ETC2_R8G8B8_UNORM_BLOCK",
    "ETC2_R8G8B8_SRGB_BLOCK", "ETC2_R8G8B8A1_UNORM_BLOCK", "ETC2_R8G8B8A1_SRGB_BLOCK",
    "ETC2_R8G8B8A8_UNORM_BLOCK", "ETC2_R8G8B8A8_SRGB_BLOCK", "EAC_R11_UNORM_BLOCK",
    "EAC_R11_SNORM_BLOCK", "EAC_R11G11_UNORM_BLOCK", "EAC_R11G11_SNORM_BLOCK",
    "ASTC_4x4_UNORM_BLOCK", "ASTC_4x4_SRGB_BLOCK", "ASTC_5x4_UNORM_BLOCK", "ASTC_5x4_SRGB_BLOCK",
    "ASTC_5x5_UNORM_BLOCK", "ASTC_5x5_SRGB_BLOCK", "ASTC_6x5_UNORM_BLOCK", "ASTC_6x5_SRGB_BLOCK",
    "ASTC_6x6_UNORM_BLOCK", "ASTC_6x6_SRGB_BLOCK", "ASTC_8x5_UNORM_BLOCK", "ASTC_8x5_SRGB_BLOCK",
    "ASTC_8x6_UNORM_BLOCK", "ASTC_8x6_SRGB_BLOCK", "ASTC_8x8_UNORM_BLOCK", "ASTC_8x8_SRGB_BLOCK",
    "ASTC_10x5_UNORM_BLOCK", "ASTC_10x5_SRGB_BLOCK", "ASTC_10x6_UNORM_BLOCK",
    "ASTC_10x6_SRGB_BLOCK", "ASTC_10x8_UNORM_BLOCK", "ASTC_10x8_SRGB_BLOCK",
    "ASTC_10x10_UNORM_BLOCK", "ASTC_10x10_SRGB_BLOCK", "ASTC_12x10_UNORM_BLOCK",
    "ASTC_12x10_SRGB_BLOCK", "ASTC_12x12_UNORM_BLOCK", "ASTC_12x12_SRGB_BLOCK",
};
constexpr std::array<std::string_view, 14> kAstcHdrNames{
    "ASTC_4x4_SFLOAT_BLOCK", "ASTC_5x4_SFLOAT_BLOCK", "ASTC_5x5_SFLOAT_BLOCK",
    "ASTC_6x5_SFLOAT_BLOCK", "ASTC_6x6_SFLOAT_BLOCK", "ASTC_8x5_SFLOAT_BLOCK",
    "ASTC_8x6_SFLOAT_BLOCK", "ASTC_8x8_SFLOAT_BLOCK", "ASTC_10x5_SFLOAT_BLOCK",
    "ASTC_10x6_SFLOAT_BLOCK", "ASTC_10x8_SFLOAT_BLOCK", "ASTC_10x10_SFLOAT_BLOCK",
    "ASTC_12x10_SFLOAT_BLOCK", "ASTC_12x12_SFLOAT_BLOCK",
};
constexpr std::array<std::string_view, 2> k4444Names{
    "A4R4G4B4_UNORM_PACK16", "A4B4G4R4_UNORM_PACK16",
};
// clang-format on

struct NameRun {
    VkFormat first;
    std::span<const std::string_view> names;
};

constexpr std::array<NameRun, 3> kNameRuns{{
    {VK_FORMAT_R4G4_UNORM_PACK8, kCoreNames},
    {VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK_EXT, kAstcHdrNames},
    {VK_FORMAT_A4R4G4B4_UNORM_PACK16_EXT, k4444Names},
}};

}  // namespace

std::optional<VkFormat> parse_format(std::string_view name) {
    constexpr std::string_view kPrefix = "VK_FORMAT_";
    if (equal_ignoring_case(name.substr(0, kPrefix.size()), kPrefix)) {
        name.remove_prefix(kPrefix.size());
    }
    for (const NameRun& run : kNameRuns) {
        for (size_t i = 0; i < run.names.size(); ++i) {
            if (equal_ignoring_case(name, run.names[i])) {
                return static_cast<VkFormat>(static_cast<size_t>(run.first) + i);
            }
        }
    }
    return std::nullopt;
}

std::string_view format_name(VkFormat format) {
    for (const NameRun& run : kNameRuns) {
        const auto index = static_cast<size_t>(format) - static_cast<size_t>(run.first);
        if (index < run.names.size()) return run.names[index];
    }
    return "UNDEFINED";
}

bool is_compressed(VkFormat format) {
    return vulkan::texel_block(format, VK_IMAGE_ASPECT_COLOR_BIT).width > 1;
}

bool is_depth_or_stencil(VkFormat format) {
    return vulkan::format_aspects(format) != VK_IMAGE_ASPECT_COLOR_BIT;
}

uint32_t max_mips(const ImageShape& shape) {
    return static_cast<uint32_t>(std::bit_width(shape.width | shape.height | shape.depth));
}

Box mip_box(const ImageShape& shape, uint32_t mip) {
    const auto shrink = [mip](uint32_t extent) { return std::max(extent >> mip, 1U); };
    return {0, 0, 0, shrink(shape.width), shrink(shape.height), shrink(shape.depth)};
}

uint64_t box_bytes(VkFormat format, const Box& box) {
    uint64_t bytes = 0;
    for (const VkImageAspectFlags aspect :
         {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
        if ((vulkan::format_aspects(format) & aspect) == 0) continue;
        const vulkan::TexelBlock block = vulkan::texel_block(format, aspect);
        const uint64_t columns = (uint64_t{box.width} + block.width - 1) / block.width;
        const uint64_t rows = (uint64_t{box.height} + block.height - 1) / block.height;
        bytes += columns * rows * box.depth * block.bytes;
    }
    return bytes;
}

uint64_t image_bytes(const ImageShape& shape) {
    uint64_t bytes = 0;
    for (uint32_t mip = 0; mip < shape.mips; ++mip) {
        bytes += box_bytes(shape.format, mip_box(shape, mip));
    }
    return bytes * shape.layers;
}

}  // namespace vidmm::trace
