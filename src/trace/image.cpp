#include "trace/image.hpp"

#include <algorithm>
#include <bit>

#include "trace/text.hpp"
#include "vulkan/format.hpp"
#include "vulkan/format_names.hpp"

namespace vidmm::trace {

std::optional<VkFormat> parse_format(std::string_view name) {
    constexpr std::string_view kPrefix = "VK_FORMAT_";
    if (equal_ignoring_case(name.substr(0, kPrefix.size()), kPrefix)) {
        name.remove_prefix(kPrefix.size());
    }
    for (const vulkan::NameRun& run : vulkan::kNameRuns) {
        for (size_t i = 0; i < run.names.size(); ++i) {
            if (equal_ignoring_case(name, run.names[i])) {
                return static_cast<VkFormat>(static_cast<size_t>(run.first) + i);
            }
        }
    }
    return std::nullopt;
}

std::string_view format_name(VkFormat format) {
    const std::string_view name = vulkan::known_format_name(format);
    return name.empty() ? "UNDEFINED" : name;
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
