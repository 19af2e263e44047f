// The views of images and buffers, each made once for its storage. Under the manager's lock.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "vulkan/creation_info.hpp"

namespace vidmm::vulkan {

// The part of an image's usage that a view in this format can have.
VkImageUsageFlags view_usage(const Dispatch& vk, const CreationKey& image, VkFormat format);

class Views {
public:
    Views(core::HostMemory* memory, const Dispatch& vk)
        : vk_(vk), views_(memory), texel_views_(memory) {}

    // The type of a chained structure by which views could not be told apart, if there is one.
    [[nodiscard]] static std::optional<VkStructureType> unknown_structure(const void* chain);

    // This one is not cached, and is the caller's to destroy.
    VkImageView create_whole(const VulkanCreationInfo& creation, VkImage image) const;
    // `owner` stands for the storage.
    VkImageView get(uint32_t owner, const VulkanCreationInfo& creation, VkImage image,
                    const VkImageViewCreateInfo& info);
    VkBufferView get(uint32_t owner, const core::TexelRange& texels);
    void destroy(uint32_t owner) noexcept;

    [[nodiscard]] core::Refusal refusal(const core::TexelRange& texels,
                                        const VkPhysicalDeviceLimits& limits) const;

private:
    static constexpr size_t kStructures = 5;
    struct Key {
        explicit Key(const VkImageViewCreateInfo& info);
        bool operator==(const Key&) const = default;

        std::array<uint32_t, 12> members{};
        std::array<std::optional<uint64_t>, kStructures> chained;
    };
    struct Cached {
        Key key;
        VkImageView view;
    };

    VkImageView create(const VulkanCreationInfo& creation, VkImage image,
                       VkImageViewCreateInfo wanted) const;

    const Dispatch& vk_;
    std::pmr::unordered_multimap<uint32_t, Cached> views_;  // By owner.
    // By owner, offset, size and format. A ring block can have thousands.
    std::pmr::map<std::tuple<uint32_t, uint64_t, uint64_t, VkFormat>, VkBufferView> texel_views_;
};

}  // namespace vidmm::vulkan
