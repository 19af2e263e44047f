// Families that cannot make every copy. The emulation reports any command that they may not run.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// The queues of Profile::amd_discrete, after kGraphics and kTransfer.
constexpr uint32_t kCompute = 2;
constexpr uint32_t kDecode = 3;

TEST_ON_BOTH(QueueFamilies, RegionsKeepToTheTransferGranularityOrAreRefused) {
    Rig rig({.driver = driver, .profile = Profile::amd_discrete});
    const vidmm_resource image = rig.create_filled({.format = kRgba8,
                                                    .width = 100,
                                                    .height = 100,
                                                    .mips = 3,
                                                    .queue = kTransfer,
                                                    .name = "map"});
    const vidmm_region odd{.x = 4, .y = 4, .width = 10, .height = 10};
    Bytes bytes = pattern(1, 400);
    constexpr const char* kLimit = "minImageTransferGranularity";
    REFUSED(VIDMM_ERROR_BAD_QUEUE, kLimit, vidmm_upload(rig.mm, image, &odd, bytes.data(), 400));
    REFUSED(VIDMM_ERROR_BAD_QUEUE, kLimit, vidmm_download(rig.mm, image, &odd, bytes.data(), 400));
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "map", rig.try_lock(image, {.region = odd}));
    rig.verify(image);

    const vidmm_region edge{.aspect = VK_IMAGE_ASPECT_COLOR_BIT,
                            .x = 96,
                            .y = 16,
                            .width = 4,
                            .height = 16,
                            .depth = 1};
    bytes.resize(256);
    SERVED(vidmm_upload(rig.mm, image, &edge, bytes.data(), bytes.size()));
    EXPECT_EQ(rig.download(image, edge), bytes);

    SERVED(vidmm_hand_over(rig.mm, image, kGraphics));
    bytes.resize(400);
    SERVED(vidmm_upload(rig.mm, image, &odd, bytes.data(), bytes.size()));
}

TEST(QueueFamilies, TheGranularityCountsCompressedBlocks) {
    Rig rig({.profile = Profile::amd_discrete});
    const vidmm_resource image = rig.create_filled(
        {.format = VK_FORMAT_BC7_UNORM_BLOCK, .width = 256, .height = 256, .queue = kTransfer});
    const Bytes bytes(4096);
    const vidmm_region texels{.x = 16, .width = 64, .height = 64};
    const vidmm_region blocks{.x = 64, .width = 64, .height = 64};
    GIVES(VIDMM_ERROR_BAD_QUEUE, vidmm_upload(rig.mm, image, &texels, bytes.data(), bytes.size()));
    OK(vidmm_upload(rig.mm, image, &blocks, bytes.data(), bytes.size()));
    rig.drain();
}

TEST_ON_BOTH(QueueFamilies, DepthIsCopiedToBuffersOnlyWithGraphics) {
    Rig rig({.driver = driver, .profile = Profile::amd_discrete});
    const vidmm_resource depth = rig.create({.format = VK_FORMAT_D32_SFLOAT, .queue = kCompute});
    Bytes bytes(16 * KiB);
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "graphics",
            vidmm_upload(rig.mm, depth, nullptr, bytes.data(), bytes.size()));
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "graphics",
            vidmm_download(rig.mm, depth, nullptr, bytes.data(), bytes.size()));

    // Its system memory takes depth images, so paging copies from image to image.
    SERVED(vidmm_hand_over(rig.mm, depth, kGraphics));
    rig.fill(depth);
    SERVED(vidmm_hand_over(rig.mm, depth, kCompute));
    rig.drain();
    rig.set_budget(1);
    EXPECT_FALSE(rig.in_video(depth));
    SERVED(vidmm_hand_over(rig.mm, depth, kGraphics));
    rig.verify(depth);
}

TEST(QueueFamilies, DepthThatPagesThroughABufferNeedsGraphicsToBeMovable) {
    Rig rig;
    Spec spec{.format = VK_FORMAT_D32_SFLOAT, .queue = kTransfer, .name = "shadow"};
    vidmm_resource depth = 0;
    REFUSED(VIDMM_ERROR_NOT_MOVABLE, "shadow", create_resource(rig.mm, spec, &depth));
    spec.queue = kGraphics;
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "shadow",
            vidmm_hand_over(rig.mm, rig.create_filled(spec), kTransfer));
}

TEST_ON_BOTH(QueueFamilies, OneThatCannotTransferIsGivenNoCopy) {
    Rig rig({.driver = driver, .profile = Profile::amd_discrete});
    vidmm_resource made = 0;
    REFUSED(VIDMM_ERROR_NOT_MOVABLE, "cannot transfer",
            create_resource(rig.mm, {.queue = kDecode}, &made));
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "cannot transfer",
            vidmm_hand_over(rig.mm, rig.create({}), kDecode));

    const vidmm_resource pinned = rig.create({.residence = VIDMM_PINNED, .queue = kDecode});
    const Bytes bytes(4 * KiB);
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "cannot transfer",
            vidmm_upload(rig.mm, pinned, nullptr, bytes.data(), bytes.size()));
    const vidmm_resource picture =
        rig.create({.format = kRgba8, .residence = VIDMM_PINNED, .queue = kDecode});

    // Every family may use a slice, so another one makes its copies.
    const vidmm_resource slice = rig.create_filled({.flags = VIDMM_CREATE_SLICE, .queue = kDecode});
    rig.draw({slice, picture}, kDecode);
    rig.set_budget(1);
    EXPECT_FALSE(rig.in_video(slice));
    rig.verify(slice);
}

}  // namespace
}  // namespace vidmm::test
