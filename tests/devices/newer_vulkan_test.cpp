// What the emulation takes from versions of Vulkan that the device below may lack.
#include "devices/emulate/maintenance5.hpp"
#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

class NewerVulkan : public OnEachDriver, protected Rig {
protected:
    // Unvalidated, so that the reports are the emulation's or the host device's.
    NewerVulkan() : Rig({.driver = GetParam(), .emulate = EmulationOptions{}}) {}
};
VIDMM_ON_EACH_DRIVER(NewerVulkan);

TEST_P(NewerVulkan, ChainedUsageReplacesTheMember) {
    const emulate::BufferUsageFlags2 flags{.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &flags, 0, 64,
                                  VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    MappedBuffer chained{.size = 64};
    ASSERT_EQ(vk.vkCreateBuffer(device, &info, nullptr, &chained.handle), VK_SUCCESS);
    vk.vkBindBufferMemory(device, chained.handle, allocate(4096, 0), 0);
    const MappedBuffer plain = buffer(Bytes(64));
    run(copy(plain, chained));
    EXPECT_TRUE(gpu.take_messages().empty());
    run(copy(chained, plain));
    EXPECT_TRUE(reported("the buffer lacks transfer usage"));
    destroy(chained.handle);
}

TEST_P(NewerVulkan, AnImageWithoutTransferUsageIsReported) {
    VkImageCreateInfo info = image_info(VK_FORMAT_R8_UNORM, {8, 8, 1});
    info.usage = VK_IMAGE_USAGE_SAMPLED_BIT;
    VkImage sampled = image(info);
    const VkBufferImageCopy whole{0, 0, 0, kFirstColor, {}, {8, 8, 1}};
    run([&](VkCommandBuffer commands) {
        transition(commands, sampled, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
        vk.vkCmdCopyBufferToImage(commands, buffer(Bytes(64)).handle, sampled,
                                  VK_IMAGE_LAYOUT_GENERAL, 1, &whole);
    });
    EXPECT_TRUE(reported("the image lacks transfer usage"));
}

TEST_P(NewerVulkan, NewFormatsAreCopiedAndViewed) {
    for (const auto& [format, bytes] :
         {std::pair{emulate::kFormatA8, 64U}, {emulate::kFormatA1B5G5R5, 128U}}) {
        VkImageCreateInfo info = image_info(format, {8, 8, 1});
        info.usage |= VK_IMAGE_USAGE_SAMPLED_BIT;
        VkFormatProperties features;
        vk.vkGetPhysicalDeviceFormatProperties(gpu.physical_device(), format, &features);
        EXPECT_NE(features.optimalTilingFeatures & VK_FORMAT_FEATURE_TRANSFER_DST_BIT, 0U);
        VkImageFormatProperties limits;
        ASSERT_EQ(
            vk.vkGetPhysicalDeviceImageFormatProperties(
                gpu.physical_device(), format, info.imageType, info.tiling, info.usage, 0, &limits),
            VK_SUCCESS);

        VkImage picture = image(info);
        const MappedBuffer from = buffer(pattern(bytes, 1));
        const MappedBuffer to = buffer(Bytes(bytes));
        const VkBufferImageCopy whole{0, 0, 0, kFirstColor, {}, {8, 8, 1}};
        run([&](VkCommandBuffer commands) {
            transition(commands, picture, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
            vk.vkCmdCopyBufferToImage(commands, from.handle, picture, VK_IMAGE_LAYOUT_GENERAL, 1,
                                      &whole);
            barrier(commands);
            vk.vkCmdCopyImageToBuffer(commands, picture, VK_IMAGE_LAYOUT_GENERAL, to.handle, 1,
                                      &whole);
        });
        EXPECT_EQ(to.bytes(), from.bytes());

        const VkImageViewUsageCreateInfo usage{VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                               nullptr, VK_IMAGE_USAGE_SAMPLED_BIT};
        const VkImageViewCreateInfo view_info{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                              &usage,
                                              0,
                                              picture,
                                              VK_IMAGE_VIEW_TYPE_2D,
                                              format,
                                              {},
                                              {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        VkImageView view = VK_NULL_HANDLE;
        EXPECT_EQ(vk.vkCreateImageView(device, &view_info, nullptr, &view), VK_SUCCESS);
        vk.vkDestroyImageView(device, view, nullptr);
    }
}

TEST_P(NewerVulkan, ABarrierMustCoverEverySliceOfAnArrayCompatibleVolume) {
    const auto prepare = [&](VkImageCreateFlags flags, uint32_t layers) {
        VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 4});
        info.flags = flags;
        const VkImageMemoryBarrier change{
            .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .newLayout = VK_IMAGE_LAYOUT_GENERAL,
            .image = image(info),
            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers},
        };
        run([&](VkCommandBuffer commands) {
            vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                    VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                    &change);
        });
    };
    prepare(0, 1);
    prepare(VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT, VK_REMAINING_ARRAY_LAYERS);
    EXPECT_TRUE(gpu.take_messages().empty());
    prepare(VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT, 1);
    EXPECT_TRUE(reported("covers only one slice"));
}

}  // namespace
}  // namespace vidmm::devices::test
