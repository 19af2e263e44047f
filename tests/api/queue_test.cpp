#include "support/testing.hpp"

namespace vidmm::test {
namespace {

TEST(Queues, WorkIsPendingOnTheFamilyThatOwnsTheResource) {
    Rig rig;
    rig.create_filled({.queue = kTransfer});
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 1U << kTransfer);
    OK(vidmm_flush(rig.mm, kTransfer));
    rig.create_filled({.queue = kGraphics});
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 1U << kGraphics | 1U << kSecondGraphics);
    OK(vidmm_flush(rig.mm, kSecondGraphics));
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
}

TEST(Queues, OneFlushOfAllQueuesCarriesUploadsAndHandOvers) {
    Rig rig;
    rig.create_filled({.queue = kGraphics});
    const vidmm_resource buffer = rig.create_filled({.queue = kTransfer});
    OK(vidmm_hand_over(rig.mm, buffer, kGraphics));
    OK(vidmm_flush(rig.mm, VIDMM_ALL_QUEUES));
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
    rig.verify(buffer);
}

TEST(Queues, ABatchThatDependsOnAnotherQueuesUploadAsksForItAndThenWaitsOnTheGpu) {
    Rig rig;
    const vidmm_resource slice =
        rig.create_filled({.flags = VIDMM_CREATE_SLICE, .queue = kTransfer});
    Work work(rig, kGraphics);
    vidmm_buffer_range range{};
    OK(vidmm_use_buffer(work.batch(), slice, VIDMM_READ, &range));
    work.expect({.buffer = range}, rig.spec_of(slice), slice);
    GIVES(VIDMM_SUBMIT_FIRST, work.try_submit());

    OK(vidmm_flush(rig.mm, kTransfer));
    OK(work.try_submit());
    EXPECT_FALSE(rig.host().step(kGraphics));
    EXPECT_TRUE(rig.host().step(kTransfer));
    EXPECT_TRUE(rig.host().step(kGraphics));
}

TEST(Queues, UnrelatedWorkDoesNotWaitForAnotherQueue) {
    Rig rig;
    Hold hold(rig, kTransfer);
    rig.create_filled({.queue = kTransfer});
    const vidmm_resource buffer = rig.create_filled({});
    for (const bool is_flushed : {false, true}) {
        if (is_flushed) OK(vidmm_flush(rig.mm, kTransfer));
        Work work(rig);
        work.expect(buffer);
        OK(work.try_submit());
        EXPECT_TRUE(rig.host().step(kGraphics));
    }
}

TEST(Queues, AnEvictionFollowsAWriteStillRunningOnAnotherQueue) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({.size = MiB});
    rig.drain();
    Work work(rig, kSecondGraphics);
    work.overwrite(buffer, 2);
    work.submit();

    rig.set_budget(1);
    rig.maintain();
    OK(vidmm_flush(rig.mm, kGraphics));
    EXPECT_FALSE(rig.in_video(buffer));
    EXPECT_FALSE(rig.host().step(kGraphics));
    rig.verify(buffer, 2);
}

TEST(Queues, FamiliesTakeTurnsInOneBudget) {
    Rig rig({.budget = 4 * MiB});
    const Spec graphics{.format = kRgba8, .width = 512, .height = 512, .residence = VIDMM_REQUIRED};
    const Resources images = rig.create_filled(4, graphics);
    const Resources buffers =
        rig.create_filled(4, {.size = MiB, .residence = VIDMM_REQUIRED, .queue = kTransfer});
    for (uint32_t turn = 0; turn < 4; ++turn) {
        for (vidmm_resource resource : turn % 2 == 0 ? images : buffers) {
            Work work(rig, turn % 2 == 0 ? kGraphics : kTransfer);
            work.expect(resource);
            EXPECT_TRUE(rig.in_video(resource));
            work.submit();
        }
    }
    EXPECT_LE(rig.emulation().local_usage().peak, 4 * MiB);
}

TEST(Queues, AHandOverKeepsTheContentsThereAndBack) {
    Rig rig;
    for (const VkFormat format : {VK_FORMAT_UNDEFINED, kRgba8}) {
        const vidmm_resource resource = rig.create_filled({.format = format, .queue = kTransfer});
        OK(vidmm_hand_over(rig.mm, resource, kGraphics));
        Work work(rig, kGraphics);
        const vidmm_use_item item{resource, VIDMM_READ};
        GIVES(VIDMM_SUBMIT_FIRST, vidmm_use(work.batch(), 1, &item, nullptr));
        OK(vidmm_flush(rig.mm, kTransfer));
        work.expect(resource);
        work.overwrite(resource, 2);
        work.submit();

        SERVED(vidmm_hand_over(rig.mm, resource, kTransfer));
        Work back(rig, kTransfer);
        back.expect(resource, 2);
        back.submit();
    }
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
}

TEST(Queues, AHandOverSurvivesAFailedSubmitOfEitherBarrier) {
    Rig rig;
    const vidmm_resource image = rig.create_filled({.format = kRgba8, .queue = kTransfer});
    OK(vidmm_hand_over(rig.mm, image, kGraphics));
    rig.emulation().fail_submit();
    EXPECT_LT(rig.attempt(CALL(vidmm_flush(rig.mm, kTransfer))), 0);
    Work work(rig, kGraphics);
    work.expect(image);
    rig.emulation().fail_submit();
    EXPECT_LT(rig.attempt(CALL(work.try_submit())), 0);
    work.submit();
}

TEST(Queues, CompactionLeavesWhatAnotherQueueIsUploadingUntilItIsHandedOver) {
    Rig rig;
    Spec spec{.format = kRgba8, .width = 256, .height = 256};
    Resources settled;
    Resources uploading;
    for (int i = 0; i < 64; ++i) {
        spec.queue = i % 8 == 7 ? kTransfer : kGraphics;
        (i % 8 == 7 ? uploading : settled).push_back(rig.create(spec));
    }
    for (vidmm_resource image : settled) rig.fill(image);
    settled = rig.destroy_every_second(rig.destroy_every_second(settled));
    rig.drain();

    const auto places = [&] {
        std::vector<std::pair<VkDeviceMemory, uint64_t>> all;
        for (vidmm_resource image : uploading) {
            all.emplace_back(rig.query(image).memory, rig.query(image).memory_offset);
        }
        return all;
    };
    const auto before = places();
    Hold hold(rig, kTransfer);
    for (vidmm_resource image : uploading) rig.fill(image);
    OK(vidmm_flush(rig.mm, kTransfer));
    for (int frame = 0; frame < 100; ++frame) {
        rig.maintain();
        OK(vidmm_flush(rig.mm, kGraphics));
        OK(vidmm_wait(rig.mm, kGraphics, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
    }
    EXPECT_TRUE(places() == before);

    // The uploader goes on even though the graphics queue now stands still.
    Hold graphics(rig, kGraphics);
    rig.maintain();
    rig.flush();
    hold.release();
    rig.host().run_all();
    EXPECT_EQ(rig.host().pending(kTransfer), 0U);
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
    graphics.release();

    for (vidmm_resource image : uploading) OK(vidmm_hand_over(rig.mm, image, kGraphics));
    rig.trim();
    EXPECT_FALSE(places() == before);
    rig.verify(uploading);
    rig.verify(settled);
}

TEST(Queues, ABatchStillFollowsAnotherQueuesUploadAfterTheResourceIsDestroyed) {
    Rig rig;
    const vidmm_resource slice =
        rig.create_filled({.flags = VIDMM_CREATE_SLICE, .queue = kTransfer});
    Work work(rig, kGraphics);
    work.expect(slice);
    rig.destroy(slice);
    GIVES(VIDMM_SUBMIT_FIRST, work.try_submit());
    OK(vidmm_flush(rig.mm, kTransfer));
    OK(work.try_submit());
    EXPECT_FALSE(rig.host().step(kGraphics));
    rig.drain();
}

TEST(Queues, HundredsOfUnfinishedSubmissionsDoNotMakeTransfersWaitForEachOther) {
    Rig rig;
    const auto slice_of = [&](uint32_t queue) {
        return rig.create({.size = 4 * KiB,
                           .residence = VIDMM_PINNED,
                           .flags = VIDMM_CREATE_SLICE,
                           .queue = queue});
    };
    const vidmm_resource common = slice_of(kGraphics);
    Resources sources;
    Resources targets;
    for (uint32_t i = 0; i < 3; ++i) {
        sources.push_back(slice_of(i % 2));
        targets.push_back(slice_of(i % 2));
    }
    for (uint32_t i = 0; i < 600; ++i) rig.draw({common}, i % 2);
    for (uint32_t i = 0; i < 3; ++i) rig.draw({targets[i]}, i % 2);
    const Bytes bytes(4 * KiB);
    for (const vidmm_resource source : sources)
        OK(vidmm_upload(rig.mm, source, nullptr, bytes.data(), bytes.size()));
    for (uint32_t i = 0; i < 3; ++i)
        OK(vidmm_read_back(rig.mm, sources[i], nullptr, targets[i], 0));
    OK(vidmm_flush(rig.mm, VIDMM_ALL_QUEUES));
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
}

TEST(Queues, AVersionThatAnotherQueueReadsOutlivesItsBuffer) {
    Rig rig({.execution = Execution::manual});
    const Spec dynamic{.size = 256, .intent = VIDMM_INTENT_UPLOAD, .flags = VIDMM_CREATE_DYNAMIC};
    const Resources buffers{rig.create(dynamic), rig.create(dynamic), rig.create(dynamic)};
    Work reader(rig, kTransfer);
    Work first(rig);
    Work second(rig);
    first.discard(buffers[1], 1);
    second.discard(buffers[2], 1);
    first.discard(buffers[0], 2);
    reader.use(buffers[0]);
    OK(reader.try_submit());
    second.discard(buffers[0], 3);
    rig.destroy(buffers[0]);
    OK(first.try_submit());
    OK(second.try_submit());
    rig.destroy(buffers[1]);
    rig.destroy(buffers[2]);
    while (rig.host().step(kGraphics)) {
    }
    OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    EXPECT_GT(rig.stats().rename_bytes, 0U);
}

}  // namespace
}  // namespace vidmm::test
