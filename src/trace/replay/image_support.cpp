#include "trace/replay/image_support.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <tuple>

#include "trace/image.hpp"
#include "trace/replay/texels.hpp"

namespace vidmm::trace::replay {
namespace {

// The most widely supported formats of each size.
constexpr std::array kSubstituteFormats{
    VK_FORMAT_R8_UNORM,
    VK_FORMAT_R8G8_UNORM,
    VK_FORMAT_R8G8B8_UNORM,
    VK_FORMAT_R8G8B8A8_UNORM,
    VK_FORMAT_R16G16B16_UINT,
    VK_FORMAT_R32G32_UINT,
    VK_FORMAT_R32G32B32_UINT,
    VK_FORMAT_R32G32B32A32_UINT,
    VK_FORMAT_D32_SFLOAT,
    VK_FORMAT_X8_D24_UNORM_PACK32,
    VK_FORMAT_D32_SFLOAT_S8_UINT,
    VK_FORMAT_D24_UNORM_S8_UINT,
    VK_FORMAT_BC1_RGBA_UNORM_BLOCK,
    VK_FORMAT_BC3_UNORM_BLOCK,
    VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK,
    VK_FORMAT_ETC2_R8G8B8A8_UNORM_BLOCK,
};

bool copies_alike(VkFormat one, VkFormat other) {
    const auto sizes = [](const AspectFormat& format) {
        return std::tuple(format.aspect, format.block_bytes, format.block_width,
                          format.block_height);
    };
    return std::ranges::equal(aspect_formats(one), aspect_formats(other), {}, sizes, sizes);
}

bool device_can_make(const devices::Gpu& gpu, const VkImageCreateInfo& info) {
    // Formats from extensions may not even be asked about unless those are enabled.
    if (info.format > VK_FORMAT_ASTC_12x12_SRGB_BLOCK) return false;
    VkImageFormatProperties most{};
    const VkResult result = gpu.vk().vkGetPhysicalDeviceImageFormatProperties(
        gpu.physical_device(), info.format, info.imageType, info.tiling, info.usage, info.flags,
        &most);
    return result == VK_SUCCESS && info.extent.width <= most.maxExtent.width &&
           info.extent.height <= most.maxExtent.height &&
           info.extent.depth <= most.maxExtent.depth && info.mipLevels <= most.maxMipLevels &&
           info.arrayLayers <= most.maxArrayLayers;
}

}  // namespace

VkImageCreateInfo image_create_info(const CreateImage& image) {
    const ImageShape& shape = image.shape;
    VkImageUsageFlags usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                              VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    if (image.target) {
        const bool is_colour = aspect_formats(shape.format)[0].aspect == VK_IMAGE_ASPECT_COLOR_BIT;
        usage |= is_colour ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
                           : VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    }
    return {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = shape.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = shape.format,
        .extent = {shape.width, shape.height, shape.depth},
        .mipLevels = shape.mips,
        .arrayLayers = shape.layers,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .tiling = VK_IMAGE_TILING_OPTIMAL,
        .usage = usage,
    };
}

VkFormat supported_format(const devices::Gpu& gpu, const CreateImage& image) {
    const ImageShape& shape = image.shape;
    VkImageCreateInfo info = image_create_info(image);
    if (device_can_make(gpu, info)) return shape.format;
    for (const VkFormat substitute : kSubstituteFormats) {
        info.format = substitute;
        if (copies_alike(shape.format, substitute) && device_can_make(gpu, info)) return substitute;
    }
    const char* advice = gpu.info().driver == devices::Driver::host
                             ? ""
                             : "; try --device host, which has every core format";
    throw std::runtime_error(fmt::format(
        "the device cannot make a {}x{}x{} {} (mips: {}, layers: {}) in {}, or in another format "
        "with texels of that size{}",
        shape.width, shape.height, shape.depth, image.target ? "target" : "image", shape.mips,
        shape.layers, format_name(shape.format), advice));
}

}  // namespace vidmm::trace::replay
