#include "vulkan/views.hpp"

#include "vulkan/chain.hpp"
#include "vulkan/format.hpp"

namespace vidmm::vulkan {
namespace {

struct ViewStructure {
    uint32_t type;
    size_t bytes;  // Of the members after pNext.
};

constexpr std::array<ViewStructure, 5> kViewStructures{{
    {VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO, 4},
    {VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO, 8},
    {VK_STRUCTURE_TYPE_IMAGE_VIEW_ASTC_DECODE_MODE_EXT, 4},
    {1000391001, 4},  // VkImageViewMinLodCreateInfoEXT
    {1000418001, 8},  // VkImageViewSlicedCreateInfoEXT
}};

size_t place_of(VkStructureType type) {
    const auto found =
        std::ranges::find(kViewStructures, static_cast<uint32_t>(type), &ViewStructure::type);
    return static_cast<size_t>(found - kViewStructures.begin());
}

VkImageViewCreateInfo whole_view(const VulkanCreationInfo& creation) {
    const CreationKey& key = creation.key;
    VkImageViewCreateInfo info{.format = key.format,
                               .subresourceRange = {creation.aspects, 0, key.mips, 0, key.layers}};
    if (key.type == VK_IMAGE_TYPE_3D) {
        info.viewType = VK_IMAGE_VIEW_TYPE_3D;
    } else if (key.type == VK_IMAGE_TYPE_1D) {
        info.viewType = key.layers > 1 ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
    } else if ((key.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) != 0 && key.layers == 6) {
        // A cube array needs a feature that may be off, so more layers make a 2D array.
        info.viewType = VK_IMAGE_VIEW_TYPE_CUBE;
    } else {
        info.viewType = key.layers > 1 ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D;
    }
    // A shader reads one aspect; an attachment takes both.
    if ((key.usage & VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT) == 0) {
        info.subresourceRange.aspectMask &= 0 - creation.aspects;
    }
    return info;
}

}  // namespace

VkImageUsageFlags view_usage(const Dispatch& vk, const CreationKey& image, VkFormat format) {
    const bool is_promised =
        format == image.format && (image.flags & VK_IMAGE_CREATE_EXTENDED_USAGE_BIT) == 0;
    if (is_promised || image.tiling > VK_IMAGE_TILING_LINEAR) return image.usage;
    VkFormatProperties properties{};
    vk.vkGetPhysicalDeviceFormatProperties(vk.physical_device, format, &properties);
    const VkFormatFeatureFlags features = image.tiling == VK_IMAGE_TILING_LINEAR
                                              ? properties.linearTilingFeatures
                                              : properties.optimalTilingFeatures;
    constexpr VkFormatFeatureFlags kColour = VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT;
    constexpr VkFormatFeatureFlags kDepth = VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT;
    constexpr std::array<std::pair<VkImageUsageFlags, VkFormatFeatureFlags>, 5> kNeeds{{
        {VK_IMAGE_USAGE_SAMPLED_BIT, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT},
        {VK_IMAGE_USAGE_STORAGE_BIT, VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT},
        {VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, kColour},
        {VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, kDepth},
        {VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT, kColour | kDepth},
    }};
    VkImageUsageFlags usage = image.usage;
    for (const auto& [bit, any_of] : kNeeds) {
        if ((features & any_of) == 0) usage &= ~bit;
    }
    return usage;
}

std::optional<VkStructureType> Views::unknown_structure(const void* chain) {
    std::optional<VkStructureType> unknown;
    for_chain(chain, [&](VkStructureType type, const void*) {
        if (place_of(type) == kViewStructures.size()) unknown = type;
    });
    return unknown;
}

Views::Key::Key(const VkImageViewCreateInfo& info)
    : members{info.flags, static_cast<uint32_t>(info.viewType),
              static_cast<uint32_t>(info.format)} {
    static_assert(kStructures == kViewStructures.size());
    static_assert(sizeof info.components + sizeof info.subresourceRange == 9 * sizeof(uint32_t));
    std::memcpy(&members[3], &info.components, sizeof info.components);
    std::memcpy(&members[7], &info.subresourceRange, sizeof info.subresourceRange);
    for_chain(info.pNext, [this](VkStructureType type, const void* structure) {
        const size_t place = place_of(type);
        std::memcpy(&chained[place].emplace(0),
                    static_cast<const std::byte*>(structure) + sizeof(VkBaseInStructure),
                    kViewStructures[place].bytes);
    });
}

VkImageView Views::create(const VulkanCreationInfo& creation, VkImage image,
                          VkImageViewCreateInfo wanted) const {
    wanted.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO;
    wanted.image = image;
    // An sRGB view of a storage image, for one, is valid only without the storage usage.
    const VkImageViewUsageCreateInfo narrowed{VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                              wanted.pNext,
                                              view_usage(vk_, creation.key, wanted.format)};
    if (narrowed.usage != creation.key.usage && !chain_has(wanted.pNext, narrowed.sType)) {
        if ((narrowed.usage & kViewUsage) == 0) {
            core::fail(VIDMM_ERROR_NOT_SUPPORTED,
                       "a view in format %d supports none of the image's usage",
                       static_cast<int>(wanted.format));
        }
        wanted.pNext = &narrowed;
    }
    VkImageView view = VK_NULL_HANDLE;
    check(vk_.vkCreateImageView(vk_.device, &wanted, vk_.allocator, &view), "vkCreateImageView");
    return view;
}

VkImageView Views::create_whole(const VulkanCreationInfo& creation, VkImage image) const {
    return create(creation, image, whole_view(creation));
}

VkImageView Views::get(uint32_t owner, const VulkanCreationInfo& creation, VkImage image,
                       const VkImageViewCreateInfo& info) {
    const Key key(info);
    for (auto [known, end] = views_.equal_range(owner); known != end; ++known) {
        if (known->second.key == key) return known->second.view;
    }
    const auto added = views_.emplace(owner, Cached{key, VK_NULL_HANDLE});
    try {
        return added->second.view = create(creation, image, info);
    } catch (...) {
        views_.erase(added);
        throw;
    }
}

core::Refusal Views::refusal(const core::TexelRange& texels,
                             const VkPhysicalDeviceLimits& limits) const {
    VkFormatFeatureFlags needed = 0;
    if ((texels.usage & VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT) != 0)
        needed |= VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT;
    if ((texels.usage & VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT) != 0)
        needed |= VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT;
    if (needed == 0) return {VIDMM_ERROR_NOT_SUPPORTED, "it has no texel usage"};
    const uint64_t texel = texel_block(texels.format, VK_IMAGE_ASPECT_COLOR_BIT).bytes;
    VkFormatProperties properties{};
    if (texel != 0)
        vk_.vkGetPhysicalDeviceFormatProperties(vk_.physical_device, texels.format, &properties);
    if ((properties.bufferFeatures & needed) != needed)
        return {VIDMM_ERROR_NOT_SUPPORTED,
                "the format lacks its texel usage, of which a slice has both kinds"};
    if (texels.offset % limits.minTexelBufferOffsetAlignment != 0)
        return {VIDMM_ERROR_BAD_REGION,
                "the offset is no multiple of minTexelBufferOffsetAlignment"};
    if (texels.size < texel || (!texels.is_rest && texels.size % texel != 0))
        return {VIDMM_ERROR_BAD_REGION, "the range is no whole number of texels"};
    if (texels.size / texel > limits.maxTexelBufferElements)
        return {VIDMM_ERROR_BAD_SIZE, "the range has more than maxTexelBufferElements"};
    return {};
}

VkBufferView Views::get(uint32_t owner, const core::TexelRange& texels) {
    const uint64_t size =
        texels.size - texels.size % texel_block(texels.format, VK_IMAGE_ASPECT_COLOR_BIT).bytes;
    const auto [cached, is_new] =
        texel_views_.try_emplace({owner, texels.offset, size, texels.format});
    if (!is_new) return cached->second;
    const VkBufferViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                      .buffer = as<VkBuffer>(texels.buffer),
                                      .format = texels.format,
                                      .offset = texels.offset,
                                      .range = size};
    const VkResult result =
        vk_.vkCreateBufferView(vk_.device, &info, vk_.allocator, &cached->second);
    if (result != VK_SUCCESS) texel_views_.erase(cached);
    check(result, "vkCreateBufferView");
    return cached->second;
}

void Views::destroy(uint32_t owner) noexcept {
    for (auto known = texel_views_.lower_bound({owner, 0, 0, VK_FORMAT_UNDEFINED});
         known != texel_views_.end() && std::get<0>(known->first) == owner;
         known = texel_views_.erase(known)) {
        vk_.vkDestroyBufferView(vk_.device, known->second, vk_.allocator);
    }
    const auto [first, end] = views_.equal_range(owner);
    for (auto known = first; known != end; ++known) {
        vk_.vkDestroyImageView(vk_.device, known->second.view, vk_.allocator);
    }
    views_.erase(first, end);
}

}  // namespace vidmm::vulkan
