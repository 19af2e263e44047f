// A move keeps the bytes of each kind of image, and the layout of each subresource.
#include "kernel.hpp"

namespace vidmm::test {
namespace {

constexpr VkImageUsageFlags kTarget =
    VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;

void expect_to_move(const Device& device, const Image& image) {
    const uint64_t before = image.place().moved_bytes;
    device.run_empty(3);
    EXPECT_GE(image.place().moved_bytes, before + image.size);
}

TEST(LayerImage, EachShapeSurvivesMoves) {
    const Program program(kStress);
    VkImageCreateInfo array = image_info(128);
    array.mipLevels = 8;
    array.arrayLayers = 6;
    array.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    VkImageCreateInfo volume = image_info(32);
    volume.imageType = VK_IMAGE_TYPE_3D;
    volume.extent.depth = 30;
    volume.mipLevels = 3;
    for (const auto& info : {array, volume, image_info(301), image_info(800), depth_info(256)}) {
        const Image image = filled(program, info);
        expect_to_move(program, image);
        EXPECT_TRUE(is_intact(program, image));
    }
}

TEST(LayerImage, AViewAndItsDescriptorLast) {
    const Program program(kStress);
    const Image image = filled(program, image_info(256));
    const Fetcher fetcher(program, image);
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(fetcher.reads_pattern());
    EXPECT_TRUE(has_moved(image));
}

TEST(LayerImage, SubresourcesKeepTheirOwnLayouts) {
    const Program program(kStress);
    VkImageCreateInfo info = image_info(128);
    info.mipLevels = 3;
    info.arrayLayers = 3;
    const Image image = filled(program, info);
    const auto change = [&](VkImageSubresourceRange part, VkImageLayout from, VkImageLayout to) {
        VkImageMemoryBarrier barrier = layout_barrier(image, from, to);
        barrier.subresourceRange = part;
        program.run([&](VkCommandBuffer commands) { record_barrier(commands, barrier); });
    };
    const VkImageSubresourceRange one{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 1, 1};
    const VkImageSubresourceRange rest{VK_IMAGE_ASPECT_COLOR_BIT, 1, VK_REMAINING_MIP_LEVELS, 2,
                                       VK_REMAINING_ARRAY_LAYERS};
    change(one, image.layout, VK_IMAGE_LAYOUT_GENERAL);
    change(rest, image.layout, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    expect_to_move(program, image);
    change(one, VK_IMAGE_LAYOUT_GENERAL, image.layout);
    change(rest, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, image.layout);
    EXPECT_TRUE(is_intact(program, image));
}

// A render pass that does nothing but leave the image in `last`.
void run_pass(const Device& device, Image& image, VkImageLayout last, bool is_imageless) {
    const VkAttachmentDescription attachment{0,
                                             image.info.format,
                                             VK_SAMPLE_COUNT_1_BIT,
                                             VK_ATTACHMENT_LOAD_OP_LOAD,
                                             VK_ATTACHMENT_STORE_OP_STORE,
                                             VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                             VK_ATTACHMENT_STORE_OP_DONT_CARE,
                                             image.layout,
                                             last};
    const VkAttachmentReference color{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &color};
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
    const VkAccessFlags access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkSubpassDependency around[] = {{VK_SUBPASS_EXTERNAL, 0, all, all, access, access},
                                          {0, VK_SUBPASS_EXTERNAL, all, all, access, access}};
    const auto pass = device.make(vkCreateRenderPass, vkDestroyRenderPass,
                                  {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1,
                                   &attachment, 1, &subpass, 2, around});

    const auto view = view_of(device, image);
    const uint32_t side = image.info.extent.width;
    const VkFramebufferAttachmentImageInfo shape{
        VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENT_IMAGE_INFO,
        nullptr,
        0,
        image.info.usage,
        side,
        side,
        1,
        1,
        &image.info.format};
    const VkFramebufferAttachmentsCreateInfo shapes{
        VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENTS_CREATE_INFO, nullptr, 1, &shape};
    VkFramebufferCreateInfo info{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                 nullptr,
                                 0,
                                 pass,
                                 1,
                                 &view.handle,
                                 side,
                                 side,
                                 1};
    if (is_imageless) {
        info.pNext = &shapes;
        info.flags = VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT;
        info.pAttachments = nullptr;
    }
    const auto framebuffer = device.make(vkCreateFramebuffer, vkDestroyFramebuffer, info);
    const VkRenderPassAttachmentBeginInfo views{VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO,
                                                nullptr, 1, &view.handle};
    const VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                      is_imageless ? &views : nullptr,
                                      pass,
                                      framebuffer,
                                      {{}, {side, side}}};
    device.run([&](VkCommandBuffer commands) {
        vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
        vkCmdEndRenderPass(commands);
    });
    image.layout = last;
}

TEST(LayerImage, ServesAsAnAttachmentOfEachKindOfFramebuffer) {
    const Program program(kStress, {.features12 = {.imagelessFramebuffer = VK_TRUE}});
    Image image = filled(program, image_info(256, kTarget));
    for (const bool is_imageless : {false, true}) {
        run_pass(program, image,
                 is_imageless ? VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL : VK_IMAGE_LAYOUT_GENERAL,
                 is_imageless);
        expect_to_move(program, image);
        EXPECT_TRUE(is_intact(program, image));
    }
}

TEST(LayerImage, AMultisampledImageSurvivesMoves) {
    const Program program(kStress);
    VkImageCreateInfo info = image_info(128, kTarget, VK_FORMAT_R8G8B8A8_UNORM);
    const Buffer texels = bound(program, buffer_info(64 * kKiB), kMappable);
    Image resolved = bound(program, info);
    info.samples = VK_SAMPLE_COUNT_4_BIT;
    Image image = bound(program, info);
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    program.run([&](VkCommandBuffer commands) {
        const VkClearColorValue magenta{{1, 0, 1, 0}};
        const VkImageSubresourceRange all = image.whole();
        change_layout(commands, image, general);
        change_layout(commands, resolved, general);
        vkCmdClearColorImage(commands, image.handle, general, &magenta, 1, &all);
    });
    expect_to_move(program, image);
    program.run([&](VkCommandBuffer commands) {
        const VkImageSubresourceLayers layer{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
        const VkImageResolve resolve{layer, {}, layer, {}, info.extent};
        const VkBufferImageCopy copy{0, 0, 0, layer, {}, info.extent};
        vkCmdResolveImage(commands, image.handle, general, resolved.handle, general, 1, &resolve);
        full_barrier(commands);
        vkCmdCopyImageToBuffer(commands, resolved.handle, general, texels.handle, 1, &copy);
    });
    const auto* words = static_cast<const uint32_t*>(program.map(texels.memory));
    EXPECT_EQ(std::count(words, words + texels.size / 4, 0x00ff00ff), texels.size / 4);
}

}  // namespace
}  // namespace vidmm::test
