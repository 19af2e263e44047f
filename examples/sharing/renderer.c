/* The process that makes the images, and draws a square crossing them. */
#include "frames.h"

#define FORMAT VK_FORMAT_R8G8B8A8_UNORM
#define LAYOUT VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL
enum { WIDTH = 320, HEIGHT = 180, SIDE = 40, STEP = 12 };

struct Target {
    vidmm_resource image;
    VkFramebuffer framebuffer;
};

static VkRenderPass create_pass(VkDevice device) {
    const VkAttachmentDescription colour = {.format = FORMAT,
                                            .samples = VK_SAMPLE_COUNT_1_BIT,
                                            .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                            .initialLayout = LAYOUT,
                                            .finalLayout = LAYOUT};
    const VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                          .pColorAttachments = &(VkAttachmentReference){0, LAYOUT}};
    const VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                         .attachmentCount = 1,
                                         .pAttachments = &colour,
                                         .subpassCount = 1,
                                         .pSubpasses = &subpass};
    VkRenderPass pass;
    CHECK(vkCreateRenderPass(device, &info, NULL, &pass));
    return pass;
}

static struct Target create_target(VkDevice device, vidmm_manager* mm, VkRenderPass pass) {
    const VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = FORMAT,
                                    .extent = {WIDTH, HEIGHT, 1},
                                    .mipLevels = 1,
                                    .arrayLayers = 1,
                                    .samples = VK_SAMPLE_COUNT_1_BIT,
                                    .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
    const vidmm_image_desc image = {.info = &info, .resting_layout = LAYOUT, .name = "frame"};
    struct Target target;
    CHECK_WITH_FLUSHES(
        mm, vidmm_create_shared(mm, &(vidmm_shared_desc){.image = &image}, &target.image));

    /* A shared image never moves, so its view lasts. */
    VkImageView view;
    CHECK(vidmm_get_view(mm, target.image, NULL, &view));
    const VkFramebufferCreateInfo framebuffer = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                                 .renderPass = pass,
                                                 .attachmentCount = 1,
                                                 .pAttachments = &view,
                                                 .width = WIDTH,
                                                 .height = HEIGHT,
                                                 .layers = 1};
    CHECK(vkCreateFramebuffer(device, &framebuffer, NULL, &target.framebuffer));
    return target;
}

static void draw(VkCommandBuffer commands, VkRenderPass pass, VkFramebuffer framebuffer,
                 uint32_t frame) {
    const VkClearValue blue = {.color.float32 = {0, 0, 1, 1}};
    const VkRenderPassBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                         .renderPass = pass,
                                         .framebuffer = framebuffer,
                                         .renderArea.extent = {WIDTH, HEIGHT},
                                         .clearValueCount = 1,
                                         .pClearValues = &blue};
    const VkClearAttachment red = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT,
                                   .clearValue.color.float32 = {1, 0, 0, 1}};
    const VkClearRect square = {
        .rect = {{(int32_t)frame * STEP, (HEIGHT - SIDE) / 2}, {SIDE, SIDE}}, .layerCount = 1};
    vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdClearAttachments(commands, 1, &red, 1, &square);
    vkCmdEndRenderPass(commands);
}

void render_frames(const struct Gpu* gpu, vidmm_manager* mm, int socket) {
    VkRenderPass pass = create_pass(gpu->device);
    struct Target targets[IMAGES];
    for (int i = 0; i < IMAGES; ++i) {
        targets[i] = create_target(gpu->device, mm, pass);
        send_instance(mm, targets[i].image, socket);
    }

    for (uint32_t frame = 0; frame < FRAMES; ++frame) {
        const struct Target* target = &targets[frame % IMAGES];
        acquire_with_key(mm, target->image, KEY_FREE);
        vidmm_batch batch;
        CHECK(vidmm_begin(mm, 0, &batch));
        CHECK(vidmm_use(batch, 1, &(vidmm_use_item){target->image, VIDMM_WRITE}, NULL));
        VkCommandBuffer commands = gpu_begin_commands(gpu);
        draw(commands, pass, target->framebuffer, frame);
        gpu_end_commands(commands);
        CHECK(vidmm_submit(batch, commands, NULL));
        CHECK_WITH_FLUSHES(
            mm, vidmm_release_shared(mm, target->image, KEY_OF_FRAME(frame), VIDMM_NO_LIMIT));
    }

    /* The last frames outlive this process. */
    for (int i = 0; i < IMAGES; ++i) {
        vkDestroyFramebuffer(gpu->device, targets[i].framebuffer, NULL);
        CHECK(vidmm_destroy(mm, targets[i].image));
    }
    vkDestroyRenderPass(gpu->device, pass, NULL);
}
