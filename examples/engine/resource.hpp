// The engine's image or buffer.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "scene/formats.hpp"
#include "scene/memory.hpp"

namespace engine {

using scene::Device;
using scene::Memory;
using scene::Owned;
using scene::require_success;

using Bytes = std::span<const std::byte>;
using Objects = std::vector<std::shared_ptr<void>>;  // Vulkan objects of any kind.

// Where a resource lies now. A move replaces all of it.
struct Storage {
    // Caches go by this, since drivers reuse handles. No other storage ever has the same.
    uint64_t key = 0;
    VkImage image = VK_NULL_HANDLE;
    VkImageView view = VK_NULL_HANDLE;  // Of the loaded mips.
    VkBuffer buffer = VK_NULL_HANDLE;
    VkBufferView texels = VK_NULL_HANDLE;
    std::byte* data = nullptr;  // Of a mapped buffer.
    Objects objects;            // Those of the above that the engine owns.
};

struct Mips {
    uint32_t first;
    uint32_t end;
};

struct Resource {
    std::string name;
    VkImageCreateInfo image_info{};  // One of these two is filled in.
    VkBufferCreateInfo buffer_info{};
    VkFormat texel_format = VK_FORMAT_UNDEFINED;  // Of a texel buffer.
    vidmm_intent intent = VIDMM_INTENT_GPU;
    bool is_movable = true;

    // Of the loaded mips, after all that has been recorded. It changes only when a use needs that.
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
    uint32_t first_mip = 0;  // The larger ones have not been streamed in yet.

    vidmm::Resource handle;
    Storage storage;

    [[nodiscard]] bool is_image() const { return image_info.format != VK_FORMAT_UNDEFINED; }
    [[nodiscard]] Mips loaded() const { return {first_mip, image_info.mipLevels}; }
    [[nodiscard]] Mips missing() const { return {0, first_mip}; }
    [[nodiscard]] VkExtent3D extent_of(uint32_t mip) const;
    [[nodiscard]] VkImageSubresourceRange range_of(Mips mips) const;
    [[nodiscard]] VkImageViewCreateInfo view_info() const;
    [[nodiscard]] VkBufferViewCreateInfo texels_info() const;
};

// The texture's mips, one after the other.
std::vector<std::byte> pack(const scene::Texture& texture, Mips mips);

}  // namespace engine
