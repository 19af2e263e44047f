// The host device moves the same bytes as a Vulkan driver.
#include <random>

#include "devices/conventions.hpp"
#include "devices/rig.hpp"
#include "vulkan/format.hpp"

namespace vidmm::devices::test {
namespace {

constexpr VkImageLayout kGeneral = VK_IMAGE_LAYOUT_GENERAL;

// Every subresource of an image, packed into one buffer with no gaps.
struct Packing {
    std::vector<VkBufferImageCopy> regions;
    size_t size = 0;
};

Packing pack(const VkImageCreateInfo& info) {
    Packing packing;
    for (const VkImageAspectFlags aspect :
         {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
        if ((vulkan::format_aspects(info.format) & aspect) == 0) continue;
        const vulkan::TexelBlock block = vulkan::texel_block(info.format, aspect);
        for (uint32_t mip = 0; mip < info.mipLevels; ++mip) {
            const VkExtent3D extent = mip_extent(info.extent, mip);
            packing.regions.push_back(
                {packing.size, 0, 0, {aspect, mip, 0, info.arrayLayers}, {}, extent});
            packing.size += divide_up(extent.width, block.width) * block.bytes *
                            divide_up(extent.height, block.height) * extent.depth *
                            info.arrayLayers;
        }
    }
    return packing;
}

VkImage filled_image(Rig& rig, const VkImageCreateInfo& info, uint32_t seed) {
    const Packing packing = pack(info);
    const MappedBuffer source = rig.buffer(pattern(packing.size, seed));
    VkImage image = rig.image(info);
    rig.run([&](VkCommandBuffer commands) {
        rig.transition(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, kGeneral,
                       vulkan::format_aspects(info.format));
        for (const VkBufferImageCopy& region : packing.regions) {
            rig.vk.vkCmdCopyBufferToImage(commands, source.handle, image, kGeneral, 1, &region);
            rig.barrier(commands);
        }
    });
    return image;
}

Bytes read_image(Rig& rig, VkImage image, const VkImageCreateInfo& info) {
    const Packing packing = pack(info);
    const MappedBuffer target = rig.buffer(Bytes(packing.size));
    rig.run([&](VkCommandBuffer commands) {
        for (const VkBufferImageCopy& region : packing.regions) {
            rig.vk.vkCmdCopyImageToBuffer(commands, image, kGeneral, target.handle, 1, &region);
            rig.barrier(commands);
        }
    });
    return target.bytes();
}

class Transfer : public OnEachDriver {};
VIDMM_ON_EACH_DRIVER(Transfer);

TEST_P(Transfer, BuffersAreCopiedFilledAndUpdated) {
    Rig rig(on(GetParam()));
    const Bytes data = pattern(64, 1);
    const MappedBuffer from = rig.buffer(data);
    const MappedBuffer to = rig.buffer(Bytes(62));
    rig.run([&](VkCommandBuffer commands) {
        const VkBufferCopy regions[] = {{3, 1, 5}, {40, 9, 7}};
        rig.vk.vkCmdCopyBuffer(commands, from.handle, to.handle, 2, regions);
        rig.vk.vkCmdUpdateBuffer(commands, to.handle, 20, 8, &data[50]);
        rig.vk.vkCmdFillBuffer(commands, to.handle, 32, VK_WHOLE_SIZE, 0x07070707);
    });
    Bytes expected(62);
    std::copy_n(&data[3], 5, &expected[1]);
    std::copy_n(&data[40], 7, &expected[9]);
    std::copy_n(&data[50], 8, &expected[20]);
    std::fill_n(&expected[32], 28, 7);
    EXPECT_EQ(to.bytes(), expected);
}

TEST_P(Transfer, EverySubresourceSurvivesAnImageCopy) {
    Rig rig(on(GetParam()));
    for (const VkImageCreateInfo& info : {
             image_info(VK_FORMAT_R8G8B8A8_UNORM, {257, 129, 1}, 9),
             image_info(VK_FORMAT_BC7_UNORM_BLOCK, {20, 20, 1}, 5, 6),
             image_info(VK_FORMAT_R16G16B16A16_UINT, {9, 5, 7}, 3),
             image_info(VK_FORMAT_R8_UNORM, {33, 1, 1}, 2, 3),
             image_info(VK_FORMAT_D32_SFLOAT_S8_UINT, {16, 8, 1}, 2, 2),
         }) {
        VkImage from = filled_image(rig, info, 1);
        VkImage to = filled_image(rig, info, 2);
        rig.run([&](VkCommandBuffer commands) {
            for (uint32_t mip = 0; mip < info.mipLevels; ++mip) {
                const VkImageSubresourceLayers part{vulkan::format_aspects(info.format), mip, 0,
                                                    info.arrayLayers};
                const VkImageCopy region{part, {}, part, {}, mip_extent(info.extent, mip)};
                rig.vk.vkCmdCopyImage(commands, from, kGeneral, to, kGeneral, 1, &region);
            }
        });
        EXPECT_EQ(read_image(rig, to, info), pattern(pack(info).size, 1)) << info.format;
    }
}

// Random boxes through padded buffers, and between images.
Bytes shuffle_boxes(Driver driver, const VkImageCreateInfo& info) {
    Rig rig(on(driver));
    VkImage from = filled_image(rig, info, 1);
    VkImage to = filled_image(rig, info, 2);
    const MappedBuffer between = rig.buffer(Bytes(65536));
    const vulkan::TexelBlock block = vulkan::texel_block(info.format, VK_IMAGE_ASPECT_COLOR_BIT);
    std::mt19937 random(7);
    const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    const auto offset = [&](uint32_t room, uint32_t unit) {
        return static_cast<int32_t>(below(room / unit + 1) * unit);
    };

    rig.run([&](VkCommandBuffer commands) {
        for (int round = 0; round < 60; ++round) {
            const uint32_t mip = below(info.mipLevels);
            const VkExtent3D whole = mip_extent(info.extent, mip);
            const VkExtent3D box{(1 + below(whole.width / block.width)) * block.width,
                                 (1 + below(whole.height / block.height)) * block.height,
                                 1 + below(whole.depth)};
            const uint32_t layers = 1 + below(info.arrayLayers);
            const auto place = [&] {
                return VkBufferImageCopy{
                    .bufferOffset = 48,
                    .bufferRowLength = box.width + 2 * block.width,
                    .bufferImageHeight = box.height + block.height,
                    .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip,
                                         below(info.arrayLayers - layers + 1), layers},
                    .imageOffset = {offset(whole.width - box.width, block.width),
                                    offset(whole.height - box.height, block.height),
                                    offset(whole.depth - box.depth, 1)},
                    .imageExtent = box,
                };
            };
            const VkBufferImageCopy out = place();
            const VkBufferImageCopy in = place();
            if (round % 2 == 0) {
                const VkImageCopy region{out.imageSubresource, out.imageOffset, in.imageSubresource,
                                         in.imageOffset, box};
                rig.vk.vkCmdCopyImage(commands, from, kGeneral, to, kGeneral, 1, &region);
            } else {
                rig.vk.vkCmdCopyImageToBuffer(commands, from, kGeneral, between.handle, 1, &out);
                rig.barrier(commands);
                rig.vk.vkCmdCopyBufferToImage(commands, between.handle, to, kGeneral, 1, &in);
            }
            rig.barrier(commands);
        }
    });
    Bytes result = read_image(rig, to, info);
    result.insert(result.end(), between.data, between.data + between.size);
    return result;
}

TEST(HostTransfer, RandomBoxesMatchTheVulkanDriver) {
    for (const VkImageCreateInfo& info : {
             image_info(VK_FORMAT_R8G8B8A8_UNORM, {37, 21, 1}, 3, 4),
             image_info(VK_FORMAT_BC1_RGBA_UNORM_BLOCK, {42, 26, 1}, 2, 3),
             image_info(VK_FORMAT_R16_UINT, {13, 11, 9}, 2),
         }) {
        EXPECT_EQ(shuffle_boxes(Driver::host, info), shuffle_boxes(Driver::vulkan, info))
            << info.format;
    }
}

TEST(HostTransfer, CopiesJoinImagesOfOtherShapesAndBlockSizes) {
    Rig rig(on(Driver::host));
    const VkImageCreateInfo volume = image_info(VK_FORMAT_R32G32_UINT, {3, 2, 4});
    const VkImageCreateInfo layers = image_info(VK_FORMAT_BC1_RGBA_UNORM_BLOCK, {10, 7, 1}, 1, 4);
    VkImage from = filled_image(rig, volume, 1);
    VkImage to = filled_image(rig, layers, 2);
    rig.run([&](VkCommandBuffer commands) {
        const VkImageCopy region{
            kFirstColor, {}, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 4}, {}, volume.extent};
        rig.vk.vkCmdCopyImage(commands, from, kGeneral, to, kGeneral, 1, &region);
    });
    EXPECT_EQ(read_image(rig, to, layers), pattern(pack(volume).size, 1));
}

TEST(HostTransfer, RawBytesOfAnOptimalImageDoNotMakeACopyOfIt) {
    Rig rig(on(Driver::host));
    for (const VkImageTiling tiling : {VK_IMAGE_TILING_OPTIMAL, VK_IMAGE_TILING_LINEAR}) {
        VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {16, 16, 1});
        info.tiling = tiling;
        VkImage from = filled_image(rig, info, 1);
        VkImage to = filled_image(rig, info, 2);
        const auto alias = [&](VkImage image) {
            const Binding binding = rig.emulation.image_binding(image).value();
            VkBuffer buffer = rig.unbound_buffer(binding.size);
            rig.vk.vkBindBufferMemory(rig.device, buffer, binding.memory, 0);
            return MappedBuffer{buffer, binding.memory, nullptr, binding.size};
        };
        rig.run(rig.copy(alias(from), alias(to)));
        EXPECT_EQ(read_image(rig, to, info) == pattern(1024, 1), tiling == VK_IMAGE_TILING_LINEAR);
    }
}

TEST(HostTransfer, MultisampledImagesCopyEverySample) {
    Rig rig(on(Driver::host));
    VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1});
    info.samples = VK_SAMPLE_COUNT_4_BIT;
    info.flags = VK_IMAGE_CREATE_ALIAS_BIT;  // Such images agree on their layout in memory.
    const MappedBuffer memories[] = {rig.buffer(Bytes(1024)), rig.buffer(Bytes(1024))};
    const VkImage images[] = {rig.unbound_image(info), rig.unbound_image(info)};
    for (const int i : {0, 1}) {
        rig.vk.vkBindImageMemory(rig.device, images[i], memories[i].memory, 0);
        rig.run([&](VkCommandBuffer commands) {
            rig.transition(commands, images[i], VK_IMAGE_LAYOUT_UNDEFINED, kGeneral);
        });
    }
    std::copy_n(pattern(1024, 1).begin(), 1024, memories[0].data);
    rig.run([&](VkCommandBuffer commands) {
        const VkImageCopy region{kFirstColor, {}, kFirstColor, {}, info.extent};
        rig.vk.vkCmdCopyImage(commands, images[0], kGeneral, images[1], kGeneral, 1, &region);
    });
    EXPECT_EQ(memories[1].bytes(), pattern(1024, 1));
}

TEST(HostTransfer, ATransitionFromUndefinedDropsTheContents) {
    Rig rig(on(Driver::host));
    const VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1}, 2, 2);
    VkImage image = filled_image(rig, info, 1);
    rig.run([&](VkCommandBuffer commands) {
        rig.transition(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, kGeneral);
    });
    EXPECT_EQ(read_image(rig, image, info), Bytes(pack(info).size, 0xDB));
}

TEST(HostTransfer, WithoutBackingNothingMovesButCommandsAreChecked) {
    Rig rig(on_host({.backs_memory = false}));
    const MappedBuffer from = rig.buffer(pattern(64, 1));
    const MappedBuffer to = rig.buffer(Bytes(64));
    rig.run(rig.copy(from, to));
    EXPECT_EQ(to.bytes(), Bytes(64));
    rig.run(rig.copy(from, rig.buffer(Bytes(32))));
    EXPECT_TRUE(rig.reported("out of range"));
}

TEST_P(Transfer, ImportedHostMemoryIsUsedInPlace) {
    alignas(4096) static uint8_t page[4096];
    Rig rig(on(GetParam(), {.profile = Profile::noncoherent}));
    const auto kind = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    VkMemoryHostPointerPropertiesEXT types{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    ASSERT_EQ(rig.vk.vkGetMemoryHostPointerPropertiesEXT(rig.device, kind, page, &types),
              VK_SUCCESS);
    EXPECT_EQ(types.memoryTypeBits, 0b10U);

    const VkImportMemoryHostPointerInfoEXT import{
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, kind, page};
    const VkExternalMemoryBufferCreateInfo external{
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, kind};
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, 0, sizeof page,
                                  VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    rig.vk.vkCreateBuffer(rig.device, &info, nullptr, &buffer);
    rig.vk.vkBindBufferMemory(rig.device, buffer, rig.allocate(sizeof page, 1, &import), 0);
    page[100] = 0;
    rig.run([&](VkCommandBuffer commands) {
        rig.vk.vkCmdFillBuffer(commands, buffer, 0, VK_WHOLE_SIZE, 0x05050505);
    });
    EXPECT_EQ(page[100], 5);
    rig.destroy(buffer);
}

}  // namespace
}  // namespace vidmm::devices::test
