// Deep copies of creation structures, shared between equal resources.
#pragma once

#include "core/gpu/device.hpp"
#include "vulkan/chain.hpp"
#include "vulkan/dispatch.hpp"

namespace vidmm::vulkan {

constexpr bool operator==(const VkExtent3D& a, const VkExtent3D& b) {
    return a.width == b.width && a.height == b.height && a.depth == b.depth;
}

struct CreationKey {
    uint32_t is_image = 0;
    uint32_t has_foreign_chain = 0;
    uint32_t flags = 0;
    uint32_t usage = 0;
    uint32_t upper_usage = 0;  // A buffer's bits from 32 on.
    uint16_t has_exact_usage = 0;
    uint16_t is_stable = 0;            // A buffer that is bound to pages.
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

class VulkanCreationInfo final : public core::CreationInfo {
public:
    static constexpr uint32_t kMostViewFormats = 16;

    VulkanCreationInfo(const Dispatch& vk, const CreationKey& description,
                       ViewFormats view_formats);
    [[nodiscard]] bool matches(const CreationKey& other, ViewFormats view_formats) const;
    const char* measure(const vidmm_region& region, core::CopyFootprint& footprint) const override;
    [[nodiscard]] uint32_t subresource_filled_by(
        const core::CopyFootprint& footprint) const override;

    [[nodiscard]] ViewFormats listed_formats() const {
        return std::span(view_formats_).first(view_format_count);
    }
    [[nodiscard]] VkExtent3D mip_extent(uint32_t mip) const;
    // For barriers. With maintenance9 their layers are the slices of some 3D images.
    [[nodiscard]] VkImageSubresourceRange whole_range() const {
        return {aspects, 0, key.mips, 0, VK_REMAINING_ARRAY_LAYERS};
    }

    // One aspect of one mip, all layers, as it lies in the linear buffer that it is swapped out to.
    struct Plane {
        VkImageAspectFlags aspect;
        uint32_t mip;
        uint64_t offset;
        core::CopyFootprint layer;
    };
    // `start` is where the image's bytes may begin in the buffer.
    template <class Visit>
    uint64_t for_planes(uint64_t start, Visit visit) const;

    core::Owned<VulkanCreationInfo> next;  // In its bucket of the cache.
    bool transfers = false;                // The image can have transfer usage, and is given it.
    const CreationKey key;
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

using InfoRef = core::InfoRef<VulkanCreationInfo>;

// Any thread may use it.
class CreationInfoCache {
public:
    CreationInfoCache(core::HostMemory* memory, const Dispatch& vk)
        : memory_(memory), vk_(vk), buckets_(kFirstBuckets, memory) {}

    // `more_families` is a mask of queue families that are to share it, besides those of `info`.
    InfoRef for_buffer(const VkBufferCreateInfo& info, bool has_exact_usage = false,
                       uint64_t more_families = 0);
    InfoRef for_stable_buffer(const VkBufferCreateInfo& info, uint64_t families);
    InfoRef for_image(const VkImageCreateInfo& info, VkImageLayout resting_layout,
                      bool has_exact_usage = false, uint64_t more_families = 0);

private:
    static constexpr size_t kFirstBuckets = 1024;

    using Chain = core::Owned<VulkanCreationInfo>;

    Chain& bucket_of(const CreationKey& key);
    InfoRef intern(const CreationKey& key, ViewFormats view_formats = {});
    [[gnu::noinline]] const VulkanCreationInfo* add(const CreationKey& key,
                                                    ViewFormats view_formats);
    // Drops the entries that nothing refers to, and leaves at least half the buckets' worth of
    // room.
    void sweep();

    core::HostMemory* memory_;
    const Dispatch& vk_;
    core::SpinLock lock_;          // Guards the rest.
    core::Vector<Chain> buckets_;  // A power of two of them.
    size_t count_ = 0;
};

template <class Visit>
uint64_t VulkanCreationInfo::for_planes(uint64_t start, Visit visit) const {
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
