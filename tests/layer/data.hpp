// Buffers and images that know what each of their bytes should be.
#pragma once

#include <gtest/gtest.h>

#include <span>

#include "device.hpp"
#include "witness.hpp"

namespace vidmm::test {

// Each word follows from its place and the seed. A step adds 1 to the first word of every 4 KiB.
struct Pattern {
    uint32_t seed = 0;
    uint32_t steps = 0;

    static Pattern fresh();
    // The same bytes, as a resource sees them that begins at this multiple of 4 KiB.
    Pattern from(uint64_t offset) const;
    void write(void* bytes, uint64_t size) const;
    testing::AssertionResult matches(const void* bytes, uint64_t size) const;
};

template <class Handle>
struct Resource {
    Memory memory;
    Owned<Handle> handle;
    VkMemoryRequirements requirements{};
    uint64_t size = 0;  // Of the data.
    Pattern pattern;

    witness::Place place() const { return witness::place_of(handle.number()); }
};

using Buffer = Resource<VkBuffer>;

struct Image : Resource<VkImage> {
    VkImageCreateInfo info{};
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;

    VkImageSubresourceRange whole() const;
};

inline constexpr VkBufferUsageFlags kCopied =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

VkBufferCreateInfo buffer_info(uint64_t size, VkBufferUsageFlags more = 0);
// Square, and of four bytes a texel unless it is depth.
VkImageCreateInfo image_info(uint32_t side, VkImageUsageFlags usage = VK_IMAGE_USAGE_SAMPLED_BIT,
                             VkFormat format = VK_FORMAT_R32_UINT);
VkImageCreateInfo depth_info(uint32_t side);

// Without memory.
Buffer create(const Device& device, const VkBufferCreateInfo& info);
Image create(const Device& device, const VkImageCreateInfo& info);

void bind(const Device& device, Buffer& buffer, const Memory& memory, uint64_t offset = 0);
void bind(const Device& device, Image& image, const Memory& memory, uint64_t offset = 0);

// In an allocation of its own. `chain` extends that.
template <class Info>
auto bound(const Device& device, const Info& info, VkMemoryPropertyFlags flags = kVideo,
           const void* chain = nullptr) {
    auto resource = create(device, info);
    const auto [size, alignment, bits] = resource.requirements;
    bind(device, resource, device.allocate(size, flags, bits, chain));
    return resource;
}

// Each writes a fresh pattern. An image is left in VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL if it
// can be sampled.
void fill(const Device& device, Buffer& buffer, size_t queue = 0);
void fill(const Device& device, Image& image, size_t queue = 0);

template <class Info>
auto filled(const Device& device, const Info& info, VkMemoryPropertyFlags flags = kVideo,
            const void* chain = nullptr) {
    auto resource = bound(device, info, flags, chain);
    fill(device, resource);
    return resource;
}

template <class Info>
auto several_filled(const Device& device, size_t count, const Info& info) {
    std::vector<decltype(filled(device, info))> resources(count);
    for (auto& resource : resources) resource = filled(device, info);
    return resources;
}

// Each reads every byte back, and leaves the layout as it was.
testing::AssertionResult is_intact(const Device& device, const Buffer& buffer, size_t queue = 0);
testing::AssertionResult is_intact(const Device& device, const Image& image, size_t queue = 0);

template <class T>
testing::AssertionResult is_intact(const Device& device, const std::vector<T>& resources) {
    for (size_t i = 0; i < resources.size(); ++i) {
        if (auto result = is_intact(device, resources[i]); !result)
            return result << " in resource " << i;
    }
    return testing::AssertionSuccess();
}

// Whether the driver was told to bind at least as many bytes again as the resource has.
template <class Handle>
bool has_moved(const Resource<Handle>& resource) {
    return resource.place().moved_bytes >= resource.size;
}

VkImageMemoryBarrier layout_barrier(const Image& image, VkImageLayout from, VkImageLayout to);
void record_barrier(VkCommandBuffer commands, const VkImageMemoryBarrier& barrier);
void change_layout(VkCommandBuffer commands, Image& image, VkImageLayout layout);
Owned<VkImageView> view_of(const Device& device, const Image& image);

}  // namespace vidmm::test
