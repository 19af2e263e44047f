// Deep copies of creation structures, shared between equal resources.
#pragma once

#include <unordered_map>

#include "core/device.hpp"
#include "vulkan/chain.hpp"
#include "vulkan/dispatch.hpp"

namespace vidmm::vulkan {

constexpr bool operator==(const VkExtent3D& a, const VkExtent3D& b) {
    return a.width == b.width && a.height == b.height && a.depth == b.depth;
}

struct RecipeKey {
    bool operator==(const RecipeKey&) const = default;

    uint32_t is_image = 0;
    uint32_t has_foreign_chain = 0;
    uint32_t flags = 0;
    uint32_t usage = 0;
    uint32_t upper_usage = 0;  // A buffer's bits from 32 on.
    uint32_t has_exact_usage = 0;
    uint64_t concurrent_families = 0;  // A mask; 0 if exclusive.
    VkImageType type{};
    VkFormat format{};
    VkExtent3D extent{};
    uint32_t mips = 0;
    uint32_t layers = 0;
    VkSampleCountFlagBits samples{};
    VkImageTiling tiling{};
    VkImageLayout initial_layout{};
    VkImageLayout resting_layout{};
    VkImageUsageFlags stencil_usage = 0;

    // Exclusive, and with no chain.
    [[nodiscard]] VkImageCreateInfo image_info() const;
};

using ViewFormats = std::span<const VkFormat>;

bool is_within(const VkImageCreateInfo& info, const VkImageFormatProperties& limits);

constexpr VkBufferUsageFlags kBufferTransfer =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkImageUsageFlags kImageTransfer =
    VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
constexpr VkImageUsageFlags kViewUsage =
    VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
    VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;

// Why a buffer of this usage must stay where it is, or null.
const char* immobility_of(uint64_t buffer_usage);

inline VkImageLayout layout_for(VkImageLayout wanted, VkImageUsageFlags usage) {
    if (wanted != VK_IMAGE_LAYOUT_UNDEFINED) return wanted;
    if ((usage & VK_IMAGE_USAGE_STORAGE_BIT) != 0) return VK_IMAGE_LAYOUT_GENERAL;
    if ((usage & VK_IMAGE_USAGE_SAMPLED_BIT) != 0) return VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    if ((usage & VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT) != 0)
        return VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    if ((usage & VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT) != 0) {
        return VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
    }
    return VK_IMAGE_LAYOUT_GENERAL;
}

// Of the members in which recipes usually differ.
inline uint64_t hash_of(uint32_t flags, uint32_t usage, const VkExtent3D& extent = {},
                        uint32_t layers = 0, uint32_t mips = 0, VkFormat format = {}) {
    const auto mix = [](uint64_t high, uint64_t low, uint64_t odd) {
        return (high << 24 ^ low) * odd;
    };
    const uint64_t sum = mix(flags, usage, 0x9E3779B97F4A7C15) +
                         mix(extent.width, extent.height, 0xC2B2AE3D27D4EB4F) +
                         mix(extent.depth, layers, 0x165667B19E3779F9) +
                         mix(mips, static_cast<uint32_t>(format), 0xD6E8FEB86659FD93);
    return (sum ^ sum >> 32) * 0x9E3779B97F4A7C15;
}

class VulkanRecipe final : public core::Recipe {
public:
    static constexpr uint32_t kMostViewFormats = 16;

    VulkanRecipe(const Dispatch& vk, const RecipeKey& description, ViewFormats view_formats);
    [[nodiscard]] bool matches(const RecipeKey& other, ViewFormats view_formats) const;
    const char* measure(const vidmm_region& region, core::Extent& extent) const override;
    [[nodiscard]] uint32_t subresource_filled_by(const core::Extent& extent) const override;

    [[nodiscard]] ViewFormats listed_formats() const {
        return std::span(view_formats_).first(view_format_count);
    }
    [[nodiscard]] VkExtent3D mip_extent(uint32_t mip) const;
    // For barriers. With maintenance9 their layers are the slices of some 3D images.
    [[nodiscard]] VkImageSubresourceRange whole_range() const {
        return {aspects, 0, key.mips, 0, VK_REMAINING_ARRAY_LAYERS};
    }

    // One aspect of one mip, all layers, as it lies in a parking buffer.
    struct Plane {
        VkImageAspectFlags aspect;
        uint32_t mip;
        uint64_t offset;
        core::Extent layer;
    };
    // `start` is where the image's bytes may begin in the buffer.
    template <class Visit>
    uint64_t for_planes(uint64_t start, Visit visit) const;

    // A plain one is exclusive, has no chain and is not refused. A plain buffer has no flags, and a
    // plain image no initial layout.
    bool is_plain = false;
    bool transfers = false;  // The image can have transfer usage, and is given it.
    mutable std::atomic<bool> has_forecast{false};
    const RecipeKey key;
    uint64_t usage = 0;  // As its objects have it.
    VkImageCreateInfo image_info{};
    VkImageAspectFlags aspects = 0;
    uint32_t view_format_count = 0;
    const char* refusal = nullptr;     // Why the device cannot make it.
    const char* immobility = nullptr;  // Why it must be pinned.
    VkBufferCreateInfo buffer_info{};

private:
    void describe_buffer();
    void describe_image(const Dispatch& vk);

    std::array<uint32_t, 64> families_{};
    std::array<VkFormat, kMostViewFormats> view_formats_{};
    VkImageFormatListCreateInfo format_list_{};
    VkImageStencilUsageCreateInfo stencil_usage_{};
    BufferUsage2 buffer_usage_;
};

class Recipes {
public:
    Recipes(core::HostMemory* memory, const Dispatch& vk)
        : memory_(memory), vk_(vk), recipes_(memory) {}

    // From any thread. The caller gets a reference.
    const VulkanRecipe& for_buffer(const VkBufferCreateInfo& info, bool has_exact_usage = false);
    const VulkanRecipe& for_image(const VkImageCreateInfo& info, VkImageLayout resting_layout,
                                  bool has_exact_usage = false);

private:
    static constexpr size_t kMostPermanent = 1024;

    const VulkanRecipe& intern(const RecipeKey& key, ViewFormats view_formats = {});
    // Where the search of `permanent_` ends: at a recipe that matches, or at null.
    [[nodiscard]] std::pair<size_t, const VulkanRecipe*> find_permanent(
        uint64_t hash, const RecipeKey& key, ViewFormats view_formats) const;

    core::HostMemory* memory_;
    const Dispatch& vk_;
    // Most programs have few recipes. The first ones are kept for good in this half-empty hash
    // table, which is written under the lock and read without it.
    std::array<std::atomic<const VulkanRecipe*>, 2 * kMostPermanent> permanent_{};
    core::SpinLock lock_;  // Guards the rest.
    std::pmr::unordered_multimap<uint64_t, core::Owned<VulkanRecipe>> recipes_;
    size_t sweep_at_ = kMostPermanent + 256;
};

template <class Visit>
uint64_t VulkanRecipe::for_planes(uint64_t start, Visit visit) const {
    for (uint32_t rest = aspects; rest != 0; rest &= rest - 1) {
        for (uint32_t mip = 0; mip < key.mips; ++mip) {
            Plane plane{.aspect = rest & (0 - rest), .mip = mip};
            measure({.mip = mip, .aspect = plane.aspect}, plane.layer);
            plane.offset = core::round_up(start, plane.layer.alignment);
            visit(plane);
            start = plane.offset + plane.layer.size * key.layers;
        }
    }
    return start;
}

}  // namespace vidmm::vulkan
