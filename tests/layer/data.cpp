#include "data.hpp"

#include <atomic>

#include "devices/conventions.hpp"

namespace vidmm::test {
namespace {

constexpr uint32_t kWordStride = 2654435761;  // Odd, so that no two words are equal.
constexpr uint64_t kStepWords = 1024;

struct Staging {
    Staging(const Device& device, uint64_t size) {
        VkBufferCreateInfo info = buffer_info(size);
        info.usage = kCopied;
        buffer = bound(device, info, kMappable);
        bytes = device.map(buffer.memory);
    }

    Buffer buffer;
    void* bytes;
};

// One for each level, packed tightly. `size` gets their sum.
std::vector<VkBufferImageCopy> level_copies(const Image& image, uint64_t& size) {
    const uint64_t texel = image.info.format == VK_FORMAT_D16_UNORM ? 2 : 4;
    std::vector<VkBufferImageCopy> copies;
    size = 0;
    for (uint32_t mip = 0; mip < image.info.mipLevels; ++mip) {
        const VkExtent3D extent = devices::mip_extent(image.info.extent, mip);
        copies.push_back(
            {size, 0, 0, {image.whole().aspectMask, mip, 0, image.info.arrayLayers}, {}, extent});
        size += texel * extent.width * extent.height * extent.depth * image.info.arrayLayers;
    }
    return copies;
}

}  // namespace

Pattern Pattern::fresh() {
    static std::atomic<uint32_t> count;
    return {(count.fetch_add(1, std::memory_order_relaxed) + 1) * 40503};
}

Pattern Pattern::from(uint64_t offset) const {
    return {seed + static_cast<uint32_t>(offset / 4) * kWordStride, steps};
}

void Pattern::write(void* bytes, uint64_t size) const {
    auto* words = static_cast<uint32_t*>(bytes);
    uint32_t word = seed;
    for (uint64_t i = 0; i < size / 4; ++i, word += kWordStride) words[i] = word;
    for (uint64_t i = 0; i < size / 4; i += kStepWords) words[i] += steps;
}

testing::AssertionResult Pattern::matches(const void* bytes, uint64_t size) const {
    const auto* words = static_cast<const uint32_t*>(bytes);
    uint32_t word = seed;
    for (uint64_t i = 0; i < size / 4; ++i, word += kWordStride) {
        const uint32_t expected = i % kStepWords == 0 ? word + steps : word;
        if (words[i] != expected) {
            return testing::AssertionFailure()
                   << "the word at byte " << i * 4 << " is " << words[i] << ", not " << expected;
        }
    }
    return testing::AssertionSuccess();
}

VkImageSubresourceRange Image::whole() const {
    const VkImageAspectFlags aspect =
        info.format == VK_FORMAT_D16_UNORM ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    return {aspect, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS};
}

VkBufferCreateInfo buffer_info(uint64_t size, VkBufferUsageFlags more) {
    return {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size,
            kCopied | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | more};
}

VkImageCreateInfo image_info(uint32_t side, VkImageUsageFlags usage, VkFormat format) {
    return {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = format,
        .extent = {side, side, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    };
}

VkImageCreateInfo depth_info(uint32_t side) {
    return image_info(side, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, VK_FORMAT_D16_UNORM);
}

Buffer create(const Device& device, const VkBufferCreateInfo& info) {
    Buffer buffer{.handle = device.make(vkCreateBuffer, vkDestroyBuffer, info), .size = info.size};
    vkGetBufferMemoryRequirements(device.handle, buffer.handle, &buffer.requirements);
    return buffer;
}

Image create(const Device& device, const VkImageCreateInfo& info) {
    Image image{{.handle = device.make(vkCreateImage, vkDestroyImage, info)}, info};
    vkGetImageMemoryRequirements(device.handle, image.handle, &image.requirements);
    level_copies(image, image.size);
    return image;
}

void bind(const Device& device, Buffer& buffer, const Memory& memory, uint64_t offset) {
    buffer.memory = memory;
    check(vkBindBufferMemory(device.handle, buffer.handle, memory, offset));
}

void bind(const Device& device, Image& image, const Memory& memory, uint64_t offset) {
    image.memory = memory;
    check(vkBindImageMemory(device.handle, image.handle, memory, offset));
}

void fill(const Device& device, Buffer& buffer, size_t queue) {
    const Staging staging(device, buffer.size);
    buffer.pattern = Pattern::fresh();
    buffer.pattern.write(staging.bytes, buffer.size);
    const VkBufferCopy all{0, 0, buffer.size};
    device.run(
        [&](VkCommandBuffer commands) {
            vkCmdCopyBuffer(commands, staging.buffer.handle, buffer.handle, 1, &all);
        },
        queue);
}

void fill(const Device& device, Image& image, size_t queue) {
    const auto copies = level_copies(image, image.size);
    const Staging staging(device, image.size);
    image.pattern = Pattern::fresh();
    image.pattern.write(staging.bytes, image.size);
    device.run(
        [&](VkCommandBuffer commands) {
            change_layout(commands, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
            vkCmdCopyBufferToImage(commands, staging.buffer.handle, image.handle, image.layout,
                                   image.info.mipLevels, copies.data());
            if ((image.info.usage & VK_IMAGE_USAGE_SAMPLED_BIT) != 0)
                change_layout(commands, image, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
        },
        queue);
}

testing::AssertionResult is_intact(const Device& device, const Buffer& buffer, size_t queue) {
    const Staging staging(device, buffer.size);
    const VkBufferCopy all{0, 0, buffer.size};
    device.run(
        [&](VkCommandBuffer commands) {
            vkCmdCopyBuffer(commands, buffer.handle, staging.buffer.handle, 1, &all);
        },
        queue);
    return buffer.pattern.matches(staging.bytes, buffer.size);
}

testing::AssertionResult is_intact(const Device& device, const Image& image, size_t queue) {
    uint64_t size = 0;
    const auto copies = level_copies(image, size);
    const Staging staging(device, size);
    const VkImageLayout source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    device.run(
        [&](VkCommandBuffer commands) {
            record_barrier(commands, layout_barrier(image, image.layout, source));
            vkCmdCopyImageToBuffer(commands, image.handle, source, staging.buffer.handle,
                                   image.info.mipLevels, copies.data());
            record_barrier(commands, layout_barrier(image, source, image.layout));
        },
        queue);
    return image.pattern.matches(staging.bytes, size);
}

VkImageMemoryBarrier layout_barrier(const Image& image, VkImageLayout from, VkImageLayout to) {
    return {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image.handle,
        .subresourceRange = image.whole(),
    };
}

void record_barrier(VkCommandBuffer commands, const VkImageMemoryBarrier& barrier) {
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                         &barrier);
}

void change_layout(VkCommandBuffer commands, Image& image, VkImageLayout layout) {
    record_barrier(commands, layout_barrier(image, image.layout, layout));
    image.layout = layout;
}

Owned<VkImageView> view_of(const Device& device, const Image& image) {
    return device.make(vkCreateImageView, vkDestroyImageView,
                       {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                        .image = image.handle,
                        .viewType = VK_IMAGE_VIEW_TYPE_2D,
                        .format = image.info.format,
                        .subresourceRange = image.whole()});
}

}  // namespace vidmm::test
