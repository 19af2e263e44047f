// Paging beside the frame, on a queue that is the manager's alone.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kMesh{.size = MiB};
constexpr Spec kSlice{.size = MiB, .flags = VIDMM_CREATE_SLICE};
constexpr Spec kAlbedo{.format = kRgba8, .width = 256, .height = 256, .mips = 4};

// The parameter says whether the paging queue is of the graphics family, or of one for transfers.
class PagingQueue : public testing::TestWithParam<bool> {
protected:
    vidmm_resource create_outside(const Spec& spec) {
        const vidmm_resource resource = rig.create_filled(spec);
        rig.drain();
        rig.set_budget(1);
        settle();
        REQUIRE(!rig.in_video(resource));
        rig.set_budget(0);
        return resource;
    }
    void settle() {
        for (int frame = 0; frame < 3; ++frame) {
            rig.frames(1);
            rig.host().run_all();
        }
    }
    void prefetch(vidmm_resource resource) {
        OK(vidmm_touch(rig.mm, 1, &resource));
        rig.maintain();
        REQUIRE(rig.host().pending(paging) != 0);
    }
    // Submits, and says whether the GPU can finish that while the paging queue does nothing.
    bool runs_by_itself(Work& work) {
        work.submit();
        while (rig.host().step(kGraphics)) {
        }
        return rig.host().pending(kGraphics) == 0;
    }

    Rig rig{{.second_graphics_queue = GetParam(), .paging_queue = true}};
    const uint32_t paging = rig.queue_count();
};

INSTANTIATE_TEST_SUITE_P(Families, PagingQueue, testing::Bool());

TEST_P(PagingQueue, FramesReadTheOldStorageOfABufferUntilItsCopyIsDone) {
    for (const Spec& spec : {kMesh, kSlice}) {
        const vidmm_resource buffer = create_outside(spec);
        const uint64_t before = rig.stats().paged_in_bytes;
        prefetch(buffer);
        for (int frame = 0; frame < 3; ++frame) {
            Work work(rig);
            work.expect(buffer);
            EXPECT_TRUE(runs_by_itself(work));
            rig.maintain();
            EXPECT_FALSE(rig.in_video(buffer));
        }
        settle();
        EXPECT_TRUE(rig.in_video(buffer));
        EXPECT_EQ(rig.stats().paged_in_bytes - before, MiB);
        rig.verify(buffer);
        rig.destroy(buffer);
    }
}

TEST_P(PagingQueue, ABudgetThatFallsIsMetWithoutHoldingUpAFrame) {
    const Resources idle{rig.create_filled(kMesh), rig.create_filled(kAlbedo)};
    const vidmm_resource other = rig.create_filled({.intent = VIDMM_INTENT_UPLOAD});
    rig.drain();
    rig.set_budget(1);
    Work work(rig);
    work.expect(other);
    EXPECT_TRUE(runs_by_itself(work));
    EXPECT_EQ(rig.count_in_video(idle), idle.size());
    settle();
    EXPECT_EQ(rig.video_committed(), 0U);
    EXPECT_GT(rig.stats().paged_out_bytes, MiB);
    rig.verify(idle);
}

TEST_P(PagingQueue, AWriteWaitsForTheCopyAndIsKept) {
    for (const bool through_set : {false, true}) {
        const vidmm_resource buffer = create_outside(kMesh);
        vidmm_binding binding{};
        const vidmm_resource set = rig.create_set();
        if (through_set) OK(vidmm_set_add(rig.mm, set, buffer, &binding));
        prefetch(buffer);
        Work work(rig);
        through_set ? void(work.use(set, VIDMM_WRITE))
                    : void(binding = work.use(buffer, VIDMM_WRITE));
        work.write(binding, kMesh, {.size = MiB}, pattern(9, MiB));
        EXPECT_FALSE(runs_by_itself(work));
        settle();
        rig.verify(buffer, 9);
        rig.destroy(buffer);
    }
}

TEST_P(PagingQueue, ABatchThatCannotUseTheOldStorageGetsTheNewOneBehindItsCopy) {
    for (const Spec& spec : {kAlbedo, Spec{.size = MiB, .residence = VIDMM_REQUIRED}}) {
        const vidmm_resource resource = create_outside(spec);
        const uint64_t before = rig.stats().paged_in_bytes;
        prefetch(resource);
        Work work(rig);
        work.expect(resource);
        EXPECT_TRUE(rig.in_video(resource));
        EXPECT_FALSE(runs_by_itself(work));
        settle();
        EXPECT_EQ(rig.stats().paged_in_bytes - before, rig.query(resource).size);
        rig.destroy(resource);
    }
}

TEST_P(PagingQueue, AMemberIsListedWhenItsCopyIsDone) {
    const vidmm_resource buffer = create_outside(kMesh);
    rig.create_set({buffer});
    prefetch(buffer);
    EXPECT_TRUE(rig.maintain().empty());
    rig.host().run_all();
    EXPECT_EQ(rig.maintain().size(), 1U);
    EXPECT_TRUE(rig.in_video(buffer));
}

TEST_P(PagingQueue, AResourceMayBeDestroyedWhileItIsCopied) {
    const vidmm_resource texture = create_outside(kAlbedo);
    prefetch(texture);
    rig.destroy(texture);
    rig.frames(1);
    EXPECT_EQ(rig.emulation().objects(ObjectKind::image).live, 2U);
    settle();
    EXPECT_EQ(rig.emulation().objects(ObjectKind::image).live, 0U);
}

TEST_P(PagingQueue, ARequestThatNeedsTheRoomEndsAMove) {
    const vidmm_resource buffer = create_outside({.size = 8 * MiB});
    rig.set_budget(12 * MiB);
    prefetch(buffer);
    rig.draw({rig.create({.size = 8 * MiB, .residence = VIDMM_REQUIRED})});
    settle();
    EXPECT_FALSE(rig.in_video(buffer));
    rig.verify(buffer);
}

TEST_P(PagingQueue, AWriteThroughASetThatTheResourceHasLeftIsKept) {
    const vidmm_resource buffer = create_outside(kMesh);
    const vidmm_resource set = rig.create_set();
    vidmm_binding binding{};
    OK(vidmm_set_add(rig.mm, set, buffer, &binding));
    Work work(rig);
    work.use(set, VIDMM_WRITE);
    work.write(binding, kMesh, {.size = MiB}, pattern(9, MiB));
    OK(vidmm_set_remove(rig.mm, set, buffer));
    OK(vidmm_touch(rig.mm, 1, &buffer));
    work.submit();
    while (rig.host().step(paging)) {
    }
    settle();
    EXPECT_TRUE(rig.in_video(buffer));
    rig.verify(buffer, 9);
}

TEST_P(PagingQueue, ARequiredResourceThatJoinsASetOnItsWayOutStays) {
    const vidmm_resource buffer = rig.create_filled({.size = MiB, .residence = VIDMM_REQUIRED});
    rig.drain();
    rig.set_budget(1);
    ASSERT_NE(rig.host().pending(paging), 0U);
    rig.set_budget(0);
    rig.create_set({buffer});
    settle();
    EXPECT_TRUE(rig.in_video(buffer));
}

TEST_P(PagingQueue, WhatIsWrittenInEveryFrameStillLeaves) {
    const vidmm_resource buffer = rig.create_filled(kMesh);
    rig.drain();
    rig.set_budget(1);
    for (int frame = 0; frame < 3; ++frame) {
        Work work(rig);
        work.use(buffer, VIDMM_WRITE);
        work.submit();
        rig.maintain();
    }
    EXPECT_FALSE(rig.in_video(buffer));
}

TEST_P(PagingQueue, AFailedSubmissionThereHoldsUpNoTicket) {
    const vidmm_resource texture = create_outside(kAlbedo);
    OK(vidmm_touch(rig.mm, 1, &texture));
    rig.emulation().fail_submit();
    rig.maintain();
    ASSERT_EQ(rig.host().pending(paging), 0U);
    vidmm_batch batch{};
    vidmm_image_handles handles{};
    OK(vidmm_begin(rig.mm, kGraphics, &batch));
    OK(vidmm_use_image(batch, texture, VIDMM_READ, &handles));
    OK(vidmm_submit(batch, nullptr, nullptr));
    rig.verify(texture);
}

TEST_P(PagingQueue, NoCallMayNameIt) {
    vidmm_batch batch{};
    GIVES(VIDMM_ERROR_BAD_QUEUE, vidmm_begin(rig.mm, paging, &batch));
    GIVES(VIDMM_ERROR_BAD_QUEUE, vidmm_flush(rig.mm, paging));
}

TEST(PagingQueueSetup, NeedsAQueueOfItsOwn) {
    Rig rig;
    vidmm_manager_desc desc = rig.gpu.manager_desc();
    desc.flags = VIDMM_MANAGER_PAGING_QUEUE;
    const vidmm_queue_desc graphics = desc.queues[0];
    for (const std::vector<vidmm_queue_desc>& queues :
         {std::vector{graphics}, {graphics, graphics}, {graphics, {nullptr, graphics.family}}}) {
        desc.queues = queues.data();
        desc.queue_count = static_cast<uint32_t>(queues.size());
        vidmm_manager* mm = nullptr;
        EXPECT_EQ(vidmm_create_manager(&desc, &mm), VIDMM_ERROR_BAD_QUEUE);
    }
}

}  // namespace
}  // namespace vidmm::test
