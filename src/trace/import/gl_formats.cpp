#include "trace/import/gl_formats.hpp"

#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "trace/image.hpp"
#include "trace/import/gl_state.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::import::gl {
namespace {

// The first entry whose text is part of the name applies. Desktop GPUs lack ETC and EAC, which
// become the BC format of the same size.
constexpr auto kIrregularFormats = std::to_array<std::pair<std::string_view, VkFormat>>({
    {"DEPTH_COMPONENT16", VK_FORMAT_D16_UNORM},
    {"DEPTH_COMPONENT", VK_FORMAT_D32_SFLOAT},
    {"STENCIL", VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"SRGB_S3TC_DXT1", VK_FORMAT_BC1_RGB_SRGB_BLOCK},
    {"SRGB_ALPHA_S3TC_DXT1", VK_FORMAT_BC1_RGBA_SRGB_BLOCK},
    {"SRGB_ALPHA_S3TC_DXT3", VK_FORMAT_BC2_SRGB_BLOCK},
    {"SRGB_ALPHA_S3TC_DXT5", VK_FORMAT_BC3_SRGB_BLOCK},
    {"RGB_S3TC", VK_FORMAT_BC1_RGB_UNORM_BLOCK},
    {"RGB4_S3TC", VK_FORMAT_BC1_RGB_UNORM_BLOCK},
    {"DXT1", VK_FORMAT_BC1_RGBA_UNORM_BLOCK},
    {"DXT3", VK_FORMAT_BC2_UNORM_BLOCK},
    {"S3TC", VK_FORMAT_BC3_UNORM_BLOCK},
    {"SIGNED_RED_RGTC1", VK_FORMAT_BC4_SNORM_BLOCK},
    {"SIGNED_RG_RGTC2", VK_FORMAT_BC5_SNORM_BLOCK},
    {"RGTC1", VK_FORMAT_BC4_UNORM_BLOCK},
    {"LATC1", VK_FORMAT_BC4_UNORM_BLOCK},
    {"RGTC2", VK_FORMAT_BC5_UNORM_BLOCK},
    {"LATC2", VK_FORMAT_BC5_UNORM_BLOCK},
    {"BPTC_UNSIGNED_FLOAT", VK_FORMAT_BC6H_UFLOAT_BLOCK},
    {"BPTC_SIGNED_FLOAT", VK_FORMAT_BC6H_SFLOAT_BLOCK},
    {"SRGB_ALPHA_BPTC", VK_FORMAT_BC7_SRGB_BLOCK},
    {"BPTC", VK_FORMAT_BC7_UNORM_BLOCK},
    {"ETC2_EAC", VK_FORMAT_BC3_UNORM_BLOCK},
    {"ETC", VK_FORMAT_BC1_RGBA_UNORM_BLOCK},
    {"RG11_EAC", VK_FORMAT_BC5_UNORM_BLOCK},
    {"R11_EAC", VK_FORMAT_BC4_UNORM_BLOCK},
    {"R11F_G11F_B10F", VK_FORMAT_B10G11R11_UFLOAT_PACK32},
    {"RGB9_E5", VK_FORMAT_E5B9G9R9_UFLOAT_PACK32},
    {"RGB10_A2UI", VK_FORMAT_A2B10G10R10_UINT_PACK32},
    {"RGB10", VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"RGB5_A1", VK_FORMAT_A1R5G5B5_UNORM_PACK16},
    {"RGB5", VK_FORMAT_R5G6B5_UNORM_PACK16},
    {"RGB4", VK_FORMAT_R5G6B5_UNORM_PACK16},
    {"R3_G3_B2", VK_FORMAT_R5G6B5_UNORM_PACK16},
    {"RGBA4", VK_FORMAT_B4G4R4A4_UNORM_PACK16},
    {"RGBA2", VK_FORMAT_B4G4R4A4_UNORM_PACK16},
    {"SRGB", VK_FORMAT_R8G8B8A8_SRGB},
    {"SLUMINANCE", VK_FORMAT_R8G8B8A8_SRGB},
    {"BGR", VK_FORMAT_B8G8R8A8_UNORM},
});

// Vulkan's channels, by the start of a regular name. OpenGL 1.0 gives a number of components.
constexpr auto kChannels = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"RGBA", "RGBA"},
    {"RGB", "RGBA"},
    {"RG", "RG"},
    {"RED", "R"},
    {"R", "R"},
    {"LUMINANCE_ALPHA", "RG"},
    {"LUMINANCE", "R"},
    {"ALPHA", "R"},
    {"INTENSITY", "R"},
    {"4", "RGBA"},
    {"3", "RGBA"},
    {"2", "RG"},
    {"1", "R"},
    {"ONE", "R"},
});

bool take_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

// `size` is what follows the channels, such as "8", "16F", "8_SNORM" or "8_ALPHA8".
std::optional<VkFormat> regular_format(std::string_view channels, std::string_view size,
                                       std::string_view type) {
    if (size.empty()) size = type == "GL_FLOAT" ? "32F" : contains(type, "HALF") ? "16F" : "8";
    uint32_t bits = 8;
    const char* digits_end = std::from_chars(size.data(), size.data() + size.size(), bits).ptr;
    const std::string_view kind = size.substr(static_cast<size_t>(digits_end - size.data()));
    if (bits > 32) return std::nullopt;

    std::string_view suffix = "_UNORM";
    if (kind == "F") {
        suffix = "_SFLOAT";
    } else if (kind == "UI") {
        suffix = "_UINT";
    } else if (kind == "I") {
        suffix = "_SINT";
    } else if (kind.starts_with("_ALPHA")) {
        channels = "RG";
    } else if (kind == "_SNORM") {
        suffix = kind;
    } else if (!kind.empty()) {
        return std::nullopt;
    }
    std::string name;
    for (const char channel : channels) {
        name.append(1, channel).append(bits <= 8 ? "8" : bits <= 16 ? "16" : "32");
    }
    return parse_format(name.append(suffix));
}

}  // namespace

std::optional<VkFormat> vulkan_format(std::string_view internal_format, std::string_view type) {
    std::string_view name = without_vendor(internal_format);
    if (!take_prefix(name, "GL_") && name.size() != 1) return std::nullopt;
    take_prefix(name, "COMPRESSED_");  // Where no scheme follows, drivers need not compress.

    if (const size_t astc = name.find("ASTC_"); astc != std::string_view::npos) {
        return parse_format(std::string(name.substr(astc)) +
                            (name.starts_with("SRGB") ? "_SRGB_BLOCK" : "_UNORM_BLOCK"));
    }
    for (const auto& [part, format] : kIrregularFormats) {
        if (contains(name, part)) return format;
    }
    for (const auto& [prefix, channels] : kChannels) {
        if (take_prefix(name, prefix)) return regular_format(channels, name, type);
    }
    return std::nullopt;
}

}  // namespace vidmm::trace::import::gl
