#include "trace/import/d3d9_formats.hpp"

#include <array>
#include <string_view>

namespace vidmm::trace::import::d3d9 {
namespace {

struct FormatRow {
    std::string_view name;
    uint32_t value;  // 0 for a four-character code, whose value is its name.
    VkFormat format;
};

constexpr auto kFormatRows = std::to_array<FormatRow>({
    {"R8G8B8", 20, VK_FORMAT_B8G8R8A8_UNORM},
    {"A8R8G8B8", 21, VK_FORMAT_B8G8R8A8_UNORM},
    {"X8R8G8B8", 22, VK_FORMAT_B8G8R8A8_UNORM},
    {"R5G6B5", 23, VK_FORMAT_R5G6B5_UNORM_PACK16},
    {"X1R5G5B5", 24, VK_FORMAT_A1R5G5B5_UNORM_PACK16},
    {"A1R5G5B5", 25, VK_FORMAT_A1R5G5B5_UNORM_PACK16},
    {"A4R4G4B4", 26, VK_FORMAT_B4G4R4A4_UNORM_PACK16},
    {"R3G3B2", 27, VK_FORMAT_R8_UNORM},
    {"A8", 28, VK_FORMAT_R8_UNORM},
    {"A8R3G3B2", 29, VK_FORMAT_R8G8_UNORM},
    {"X4R4G4B4", 30, VK_FORMAT_B4G4R4A4_UNORM_PACK16},
    {"A2B10G10R10", 31, VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"A8B8G8R8", 32, VK_FORMAT_R8G8B8A8_UNORM},
    {"X8B8G8R8", 33, VK_FORMAT_R8G8B8A8_UNORM},
    {"G16R16", 34, VK_FORMAT_R16G16_UNORM},
    {"A2R10G10B10", 35, VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"A16B16G16R16", 36, VK_FORMAT_R16G16B16A16_UNORM},
    {"A8P8", 40, VK_FORMAT_R8G8_UNORM},
    {"P8", 41, VK_FORMAT_R8_UNORM},
    {"L8", 50, VK_FORMAT_R8_UNORM},
    {"A8L8", 51, VK_FORMAT_R8G8_UNORM},
    {"A4L4", 52, VK_FORMAT_R8_UNORM},
    {"V8U8", 60, VK_FORMAT_R8G8_SNORM},
    {"L6V5U5", 61, VK_FORMAT_R5G6B5_UNORM_PACK16},
    {"X8L8V8U8", 62, VK_FORMAT_R8G8B8A8_SNORM},
    {"Q8W8V8U8", 63, VK_FORMAT_R8G8B8A8_SNORM},
    {"V16U16", 64, VK_FORMAT_R16G16_SNORM},
    {"A2W10V10U10", 67, VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"D16_LOCKABLE", 70, VK_FORMAT_D16_UNORM},
    {"D32", 71, VK_FORMAT_D32_SFLOAT},
    {"D15S1", 73, VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"D24S8", 75, VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"D24X8", 77, VK_FORMAT_D32_SFLOAT},
    {"D24X4S4", 79, VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"D16", 80, VK_FORMAT_D16_UNORM},
    {"L16", 81, VK_FORMAT_R16_UNORM},
    {"D32F_LOCKABLE", 82, VK_FORMAT_D32_SFLOAT},
    {"D24FS8", 83, VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"D32_LOCKABLE", 84, VK_FORMAT_D32_SFLOAT},
    {"Q16W16V16U16", 110, VK_FORMAT_R16G16B16A16_SNORM},
    {"R16F", 111, VK_FORMAT_R16_SFLOAT},
    {"G16R16F", 112, VK_FORMAT_R16G16_SFLOAT},
    {"A16B16G16R16F", 113, VK_FORMAT_R16G16B16A16_SFLOAT},
    {"R32F", 114, VK_FORMAT_R32_SFLOAT},
    {"G32R32F", 115, VK_FORMAT_R32G32_SFLOAT},
    {"A32B32G32R32F", 116, VK_FORMAT_R32G32B32A32_SFLOAT},
    {"CxV8U8", 117, VK_FORMAT_R8G8_SNORM},
    {"DXT1", 0, VK_FORMAT_BC1_RGBA_UNORM_BLOCK},
    {"DXT2", 0, VK_FORMAT_BC2_UNORM_BLOCK},
    {"DXT3", 0, VK_FORMAT_BC2_UNORM_BLOCK},
    {"DXT4", 0, VK_FORMAT_BC3_UNORM_BLOCK},
    {"DXT5", 0, VK_FORMAT_BC3_UNORM_BLOCK},
    {"ATI1", 0, VK_FORMAT_BC4_UNORM_BLOCK},
    {"ATI2", 0, VK_FORMAT_BC5_UNORM_BLOCK},
    {"ATI1N", 0, VK_FORMAT_BC4_UNORM_BLOCK},
    {"ATI2N", 0, VK_FORMAT_BC5_UNORM_BLOCK},
    {"UYVY", 0, VK_FORMAT_R8G8_UNORM},
    {"YUY2", 0, VK_FORMAT_R8G8_UNORM},
    {"DF16", 0, VK_FORMAT_D16_UNORM},
    {"DF24", 0, VK_FORMAT_D32_SFLOAT},
    {"INTZ", 0, VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"RAWZ", 0, VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"NULL", 0, VK_FORMAT_UNDEFINED},
});

uint64_t four_character_code(std::string_view name) {
    uint64_t code = 0;
    for (size_t i = 0; i < name.size(); ++i) code |= static_cast<uint64_t>(name[i]) << (8 * i);
    return code;
}

}  // namespace

std::optional<VkFormat> vulkan_format(const Value& format) {
    constexpr std::string_view kPrefix = "D3DFMT_";
    const std::optional<uint64_t> number = format.try_number();
    const std::string_view name =
        format.text().starts_with(kPrefix) ? format.text().substr(kPrefix.size()) : "";
    // Windowed swap chains may leave the format to the desktop.
    if (name == "UNKNOWN" || number == 0U) return VK_FORMAT_B8G8R8A8_UNORM;
    for (const FormatRow& row : kFormatRows) {
        const uint64_t value = row.value != 0 ? row.value : four_character_code(row.name);
        if (name == row.name || number == value) return row.format;
    }
    return std::nullopt;
}

}  // namespace vidmm::trace::import::d3d9
