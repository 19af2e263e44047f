#include <algorithm>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kRequiredMiB{.size = MiB, .residence = VIDMM_REQUIRED};

void page_everything_out(Rig& rig) {
    rig.set_budget(1);
    rig.frames(3);
    REQUIRE(rig.video_committed() == 0);
    rig.set_budget(0);
}

TEST_ON_BOTH(Paging, RequiredResourcesTakeTurnsInABudgetOfAThirdOfTheirSize) {
    Rig rig({.driver = driver, .budget = 4 * MiB, .barriers_lead = true});
    Resources all = rig.create_filled(6, kRequiredMiB);
    for (int i = 0; i < 6; ++i) {
        all.push_back(rig.create_filled(
            {.format = kRgba8, .width = 512, .height = 500, .residence = VIDMM_REQUIRED}));
    }
    for (uint64_t cycle = 0; cycle < 2; ++cycle) {
        for (vidmm_resource resource : all) {
            Work work(rig);
            work.expect(resource, resource + cycle);
            EXPECT_TRUE(rig.in_video(resource));
            work.overwrite(resource, resource + cycle + 1);
            work.submit();
        }
    }
    for (vidmm_resource resource : all) rig.verify(resource, resource + 2);
    EXPECT_LE(rig.emulation().local_usage().peak, 4 * MiB);
    EXPECT_GE(rig.stats().paged_in_bytes, 8 * MiB);
    EXPECT_GE(rig.stats().paged_out_bytes, 8 * MiB);
}

TEST_ON_BOTH(Paging, IsOrderedOnTheGpuAndNeedsNoWaitOnTheCpu) {
    Rig rig({.driver = driver, .budget = 4 * MiB});
    const Resources buffers =
        rig.create_filled(8, {.size = 512 * KiB, .residence = VIDMM_REQUIRED});
    const Resources others = rig.create_filled(8, {.size = 512 * KiB, .residence = VIDMM_REQUIRED});
    rig.drain();
    const vidmm_stats before = rig.stats();

    Hold hold(rig);
    for (const Resources* group : {&buffers, &others}) {
        for (vidmm_resource buffer : *group) {
            Work work(rig);
            work.expect(buffer);
            work.overwrite(buffer, buffer + 1);
            work.submit();
        }
    }
    EXPECT_GT(rig.stats().paged_out_bytes, before.paged_out_bytes);
    EXPECT_EQ(rig.stats().cpu_waits, before.cpu_waits);
    hold.release();
    for (vidmm_resource buffer : buffers) rig.verify(buffer, buffer + 1);
}

TEST(Paging, AFrameLargerThanVideoMemoryDrawsFromSystemMemory) {
    Rig rig({.budget = 4 * MiB});
    const Resources images = rig.create_filled(12, {.format = kRgba8, .width = 512, .height = 512});
    Work work(rig);
    for (vidmm_resource image : images) work.expect(image);
    EXPECT_EQ(rig.count_in_video(images), 4U);
    work.submit();
}

TEST(Paging, ARequiredResourceThatOpenBatchesKeepOutAsksForASubmit) {
    Rig rig({.budget = 4 * MiB});
    const Resources buffers = rig.create_filled(2, {.size = 3 * MiB, .residence = VIDMM_REQUIRED});
    Work first(rig);
    first.expect(buffers[0]);
    Work second(rig);
    GIVES(VIDMM_SUBMIT_FIRST, second.try_use(buffers[1]));
    first.submit();
    second.expect(buffers[1]);
    EXPECT_TRUE(rig.in_video(buffers[1]));
    second.submit();
}

TEST(Paging, OneResourceAsLargeAsTheBudgetDisplacesManySmallOnes) {
    Rig rig({.budget = 16 * MiB});
    const Resources small = rig.create_filled(64, {.size = 256 * KiB, .residence = VIDMM_REQUIRED});
    rig.draw(small);
    const vidmm_resource large = rig.create_filled({.size = 16 * MiB, .residence = VIDMM_REQUIRED});
    rig.draw({large});
    EXPECT_TRUE(rig.in_video(large));
    rig.draw(small);
    EXPECT_LE(rig.emulation().local_usage().peak, 16 * MiB);
    rig.verify(small);
    rig.verify(large);
}

TEST(Paging, ResourcesThatCannotShareABlockAreBroughtInTogether) {
    Rig rig({.granularity = 64 * KiB, .budget = 4 * MiB});
    rig.create_used(4, kRequiredMiB);
    Spec dedicated = kRequiredMiB;
    dedicated.flags = VIDMM_CREATE_DEDICATED;
    const vidmm_resource buffer = rig.create({.size = 3 * MiB / 2, .residence = VIDMM_REQUIRED});
    const std::vector<vidmm_use_item> items{
        {buffer, VIDMM_READ},
        {buffer, VIDMM_WRITE},
        {rig.create({.format = kRgba8, .width = 512, .height = 512, .residence = VIDMM_REQUIRED}),
         VIDMM_READ},
        {rig.create(dedicated), VIDMM_READ}};
    Work work(rig);
    SERVED(vidmm_use(work.batch(), 4, items.data(), nullptr));
    for (const vidmm_use_item& item : items) EXPECT_TRUE(rig.in_video(item.resource));
}

TEST(Paging, ATouchThatFindsNoRoomDoesNotExcuseARequiredResourceFromPagingIn) {
    Rig rig({.budget = MiB});
    const Resources buffers = rig.create_used(2, kRequiredMiB);
    Work holder(rig);
    holder.use(buffers[1]);
    OK(vidmm_touch(rig.mm, 1, buffers.data()));
    rig.maintain();
    holder.submit();
    rig.draw({buffers[0]});
    EXPECT_TRUE(rig.in_video(buffers[0]));
}

TEST(Paging, ARequiredResourceLargerThanTheBudgetIsANamedErrorThatEvictsNothing) {
    Rig rig({.budget = 4 * MiB});
    const vidmm_resource bystander = rig.create_filled(kRequiredMiB);
    const vidmm_resource giant =
        rig.create_filled({.size = 5 * MiB, .residence = VIDMM_REQUIRED, .name = "giant"});
    Work work(rig);
    REFUSED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "giant", work.try_use(giant));
    EXPECT_TRUE(rig.in_video(bystander));
    rig.set_budget(8 * MiB);
    work.expect(giant);
    work.submit();
}

TEST(Paging, CreatingOnAnotherThreadTakesNothingFromAnOpenBatch) {
    Rig rig({.budget = 64 * MiB});
    const vidmm_resource named = rig.create_filled({.size = 40 * MiB});
    Work work(rig);
    const vidmm_binding binding = work.use(named);
    const auto create_rivals = [&] {
        for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED, VIDMM_REQUIRED}) {
            vidmm_resource rival = 0;
            const vidmm_result result =
                create_resource(rig.mm, {.size = 40 * MiB, .residence = residence}, &rival);
            REQUIRE(result == VIDMM_OK ? !rig.in_video(rival) : result == VIDMM_SUBMIT_FIRST);
        }
    };
    std::atomic<bool> stop = false;
    run_threads({create_rivals}, stop);
    EXPECT_TRUE(rig.in_video(named));
    EXPECT_EQ(work.use(named).buffer.buffer, binding.buffer.buffer);
    work.expect(binding, rig.spec_of(named), named);
    work.submit();
}

constexpr Spec kDepthTarget{.format = VK_FORMAT_D32_SFLOAT,
                            .width = 4096,
                            .height = 2048,
                            .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                            .residence = VIDMM_PINNED,
                            .name = "depth target"};

TEST(Paging, TexturesLeaveAFullHeapForATargetThatFitsNowhereElse) {
    for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED}) {
        Rig rig({.backs_memory = false, .video_heap = 128 * MiB});
        const Resources textures =
            rig.create_used(32, {.format = kRgba8, .width = 1024, .height = 1024});
        const size_t before = rig.count_in_video(textures);
        ASSERT_GT(before, 24U);
        Spec spec = kDepthTarget;
        spec.residence = residence;
        EXPECT_EQ(rig.count_in_video(rig.create_used(1, spec)), 1U);
        EXPECT_LT(rig.count_in_video(textures), before);
    }
}

TEST(Paging, AHeapFullOfPinnedTexturesRefusesSuchATargetAndChangesNothing) {
    Rig rig({.backs_memory = false, .video_heap = 128 * MiB});
    const Resources textures = rig.create_used(
        32, {.format = kRgba8, .width = 1024, .height = 1024, .residence = VIDMM_PINNED});
    const uint64_t objects = rig.emulation().all_objects().live;
    vidmm_resource target = 0;
    REFUSED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "depth target",
            create_resource(rig.mm, kDepthTarget, &target));
    EXPECT_EQ(rig.children(0), textures);
    EXPECT_EQ(rig.emulation().all_objects().live, objects);
    EXPECT_EQ(rig.moved_bytes(), 0U);
}

TEST_ON_BOTH(Paging, EverySubresourceOfEveryKindOfImageSurvivesATripOutAndIn) {
    Rig rig({.driver = driver});
    Resources images;
    for (Spec spec : std::vector<Spec>{
             {.format = kRgba8, .width = 257, .height = 129, .mips = 9, .name = "odd mips"},
             {.format = VK_FORMAT_BC7_UNORM_BLOCK,
             .width = 36,
             .height = 36,
             .mips = 6,
             .layers = 6,
             .image_flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT,
             .name = "cube"},
             {.format = kRgba8, .width = 17, .height = 9, .depth = 5, .mips = 3, .name = "volume"},
             {.format = VK_FORMAT_D32_SFLOAT_S8_UINT,
             .width = 33,
             .height = 19,
             .mips = 2,
             .layers = 2,
             .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
             .name = "depth and stencil"}}) {
        spec.residence = VIDMM_REQUIRED;
        images.push_back(rig.create_filled(spec));
    }
    page_everything_out(rig);
    rig.verify(images);
    Work work(rig);
    for (vidmm_resource image : images) work.expect(image);
    work.submit();
    EXPECT_EQ(rig.count_in_video(images), images.size());
}

TEST(PagingOnVulkan, AMultisampledImageSurvivesOrIsRefusedAsMovable) {
    Rig rig({.driver = Driver::vulkan});
    for (const VkFlags usage : {VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, VK_IMAGE_USAGE_SAMPLED_BIT}) {
        Spec spec{.format = kRgba8, .samples = VK_SAMPLE_COUNT_4_BIT, .usage = usage};
        vidmm_resource image = 0;
        const vidmm_result result = rig.attempt(CALL(create_resource(rig.mm, spec, &image)));
        if (result != VIDMM_OK) {
            EXPECT_EQ(result, VIDMM_ERROR_NOT_MOVABLE);
            spec.residence = VIDMM_PINNED;
            image = rig.create(spec);
        }
        Work paint(rig);
        paint.clear(paint.use(image, VIDMM_WRITE).image, {.float32 = {1, 0, 1, 0}});
        paint.submit();
        rig.set_budget(1);
        rig.frames(3);
        rig.set_budget(0);

        const Spec flat{.format = kRgba8, .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
        const vidmm_resource resolved = rig.create(flat);
        Work work(rig);
        work.resolve(work.use(image).image, work.use(resolved, VIDMM_WRITE).image, flat);
        work.submit();
        const Bytes texels = rig.download(resolved, parts_of(flat)[0]);
        for (size_t at = 0; at < texels.size(); ++at)
            REQUIRE(texels[at] == (at % 2 == 0 ? 255 : 0));
    }
}

TEST_ON_BOTH(Paging, AMovableImageKeepsItsOwnCopyOfTheFormatList) {
    Rig rig({.driver = driver});
    auto formats =
        std::make_unique<std::vector<VkFormat>>(std::vector{kRgba8, VK_FORMAT_R8G8B8A8_SRGB});
    auto list = std::make_unique<VkImageFormatListCreateInfo>(
        VkImageFormatListCreateInfo{.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO,
                                    .viewFormatCount = 2,
                                    .pViewFormats = formats->data()});
    const vidmm_resource image =
        rig.create_filled({.format = kRgba8,
                           .image_flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                           .next = list.get(),
                           .residence = VIDMM_REQUIRED});
    formats->assign(2, VK_FORMAT_D16_UNORM);
    formats.reset();
    list.reset();
    page_everything_out(rig);

    const VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                     .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                     .format = VK_FORMAT_R8G8B8A8_SRGB,
                                     .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VkImageView view = VK_NULL_HANDLE;
    Work work(rig);
    SERVED(vidmm_use_view(work.batch(), image, VIDMM_READ, &info, &view));
    work.expect(image);
    work.submit();
}

TEST_ON_BOTH(Paging, ALastingAddressIsGivenOnlyForWhatNeverMoves) {
    Rig rig({.driver = driver, .budget = 16 * MiB});
    Spec spec{.size = MiB, .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, .name = "mesh"};
    const Resources movable = rig.create_filled(12, spec);
    spec.residence = VIDMM_PINNED;
    const vidmm_resource pinned = rig.create_filled(spec);
    vidmm_buffer_range kept{};
    REFUSED(VIDMM_ERROR_NOT_PINNED, "mesh", vidmm_get_buffer(rig.mm, movable[0], &kept));
    OK(vidmm_get_buffer(rig.mm, pinned, &kept));
    EXPECT_NE(kept.address, 0U);

    rig.set_budget(8 * MiB);
    rig.frames(3);
    rig.trim();
    EXPECT_LE(rig.video_committed(), 8 * MiB);
    Work work(rig);
    EXPECT_EQ(work.use(pinned).buffer.address, kept.address);
    EXPECT_NE(work.use(movable[0]).buffer.address, 0U);
    work.expect({.buffer = kept}, spec, pinned);
    work.submit();
}

TEST(Paging, LeastRecentlyUsedLeavesFirstUnderThatPolicy) {
    Rig rig({.policy = VIDMM_POLICY_LRU, .budget = 8 * MiB});
    const Resources buffers = rig.create_used(8, kRequiredMiB);
    ASSERT_EQ(rig.count_in_video(buffers), 8U);
    for (vidmm_resource buffer : buffers) {
        if (buffer != buffers[5]) rig.draw({buffer});
    }
    rig.query(buffers[5]);
    rig.take_events();
    rig.create_used(1, kRequiredMiB);

    const std::vector<vidmm_event> events = rig.take_events();
    ASSERT_EQ(events.size(), 1U);
    EXPECT_EQ(events[0].kind, VIDMM_EVENT_PAGED_OUT);
    EXPECT_EQ(events[0].resource, buffers[5]);
    EXPECT_EQ(events[0].bytes, MiB);
}

TEST(Paging, LowerPrioritiesLeaveFirstHoweverRecentlyUsed) {
    for (const vidmm_policy policy : {VIDMM_POLICY_LRU, VIDMM_POLICY_ADAPTIVE}) {
        Rig rig({.policy = policy, .budget = 8 * MiB});
        Spec spec = kRequiredMiB;
        spec.priority = VIDMM_PRIORITY_HIGH;
        const Resources buffers = rig.create_used(8, spec);
        OK(vidmm_set_priority(rig.mm, buffers[2], VIDMM_PRIORITY_LOW));
        OK(vidmm_set_priority(rig.mm, buffers[6], VIDMM_PRIORITY_MINIMUM));
        rig.draw({buffers[2]});
        rig.draw({buffers[6]});

        rig.create_used(1, spec);
        EXPECT_TRUE(rig.in_video(buffers[2]) && !rig.in_video(buffers[6]));
        rig.create_used(1, spec);
        EXPECT_FALSE(rig.in_video(buffers[2]));
        EXPECT_EQ(rig.count_in_video(buffers), 6U);
    }
}

TEST(Paging, OneSwitchTurnsAllMovesOff) {
    Rig rig({.flags = VIDMM_MANAGER_NO_MOVES, .budget = 8 * MiB});
    const Resources buffers = rig.destroy_every_second(rig.create_filled(8, {.size = MiB}));
    const vidmm_resource large = rig.create({.size = 6 * MiB, .residence = VIDMM_REQUIRED});
    Work work(rig);
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, nullptr, work.try_use(large));
    work.abandon();
    rig.set_budget(MiB);
    rig.frames(3);
    rig.trim();
    EXPECT_EQ(rig.moved_bytes(), 0U);
    EXPECT_EQ(rig.count_in_video(buffers), 4U);
}

}  // namespace
}  // namespace vidmm::test
