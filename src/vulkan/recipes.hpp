// Deep copies of creation structures, shared between equal resources.
#pragma once

#include <unordered_map>

#include "core/device.hpp"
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

// What the next object of a recipe will need, going by the first. Vulkan promises the same types
// and alignment, and for an image the same size. Any thread may use it.
class Forecast {
public:
    void learn(const core::Needs& needs) {
        if (needs.size > UINT32_MAX || size_.load(std::memory_order_relaxed) != 0) return;
        size_.store(static_cast<uint32_t>(needs.size), std::memory_order_relaxed);
        alignment_.store(static_cast<uint32_t>(needs.alignment), std::memory_order_relaxed);
        types_.store(needs.accepted_types, std::memory_order_release);
    }
    void give_up() { types_.store(0, std::memory_order_relaxed); }

    // To be read first. 0 if there is no forecast.
    [[nodiscard]] uint32_t types() const { return types_.load(std::memory_order_acquire); }
    [[nodiscard]] uint64_t size() const { return size_.load(std::memory_order_relaxed); }
    [[nodiscard]] uint64_t alignment() const { return alignment_.load(std::memory_order_relaxed); }

private:
    std::atomic<uint32_t> types_{0};
    std::atomic<uint32_t> size_{0};
    std::atomic<uint32_t> alignment_{1};
};

class alignas(64) VulkanRecipe final : public core::Recipe {
public:
    static constexpr uint32_t kMostViewFormats = 16;

    VulkanRecipe(const Dispatch& vk, const RecipeKey& description, ViewFormats view_formats);
    [[nodiscard]] bool matches(const RecipeKey& other, ViewFormats view_formats) const;
    const char* measure(const vidmm_region& region, core::Extent& extent) const override;

    [[nodiscard]] ViewFormats listed_formats() const {
        return std::span(view_formats_).first(view_format_count);
    }
    [[nodiscard]] VkExtent3D mip_extent(uint32_t mip) const;
    [[nodiscard]] VkImageSubresourceRange whole_range() const {
        return {aspects, 0, key.mips, 0, key.layers};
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

    // All that the making of a plain object reads is in the first two cache lines. A plain one is
    // exclusive, has no chain and is not refused, and a plain buffer has no flags.
    bool is_plain = false;
    bool transfers = false;  // The image can have transfer usage, and is given it.
    mutable Forecast forecast;
    const RecipeKey key;
    VkImageCreateInfo image_info{};
    VkImageAspectFlags aspects = 0;
    uint32_t view_format_count = 0;
    const char* refusal = nullptr;     // Why the device cannot make it.
    const char* immobility = nullptr;  // Why it must be pinned.
    VkBufferCreateInfo buffer_info{};

private:
    void describe_image(const Dispatch& vk);

    std::array<uint32_t, 64> families_{};
    std::array<VkFormat, kMostViewFormats> view_formats_{};
    VkImageFormatListCreateInfo format_list_{};
    VkImageStencilUsageCreateInfo stencil_usage_{};
};

class Recipes {
public:
    Recipes(core::HostMemory* memory, const Dispatch& vk)
        : memory_(memory), vk_(vk), recipes_(memory) {}

    // From any thread. The caller gets a reference.
    const VulkanRecipe& for_buffer(const VkBufferCreateInfo& info);
    const VulkanRecipe& for_image(const VkImageCreateInfo& info, VkImageLayout resting_layout);
    // From any thread. Null unless an exclusive object with no chain has a permanent recipe that
    // the device can make.
    [[nodiscard]] const VulkanRecipe* find_plain_buffer(VkBufferUsageFlags usage) const;
    [[nodiscard]] const VulkanRecipe* find_plain_image(const VkImageCreateInfo& info,
                                                       VkImageLayout resting_layout) const;

private:
    static constexpr size_t kMostPermanent = 1024;

    const VulkanRecipe& intern(const RecipeKey& key, ViewFormats view_formats = {});
    // Where the search of `permanent_` ends: at a recipe that matches, or at null.
    template <class Matches>
    std::pair<size_t, const VulkanRecipe*> find_permanent(uint64_t hash, Matches matches) const;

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
