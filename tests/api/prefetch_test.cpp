// Asking for resources ahead of their use.
#include "support/own_objects.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kLevelPart{.size = MiB};

// A budget that is full of what each frame draws, and a next level that lies outside.
struct NextLevel {
    NextLevel(const RigOptions& options, const Spec& spec) : rig(options) {
        next = rig.create_filled(4, spec);
        rig.set_budget(1);
        frames(4);
        rig.set_budget(16 * MiB);
        drawn = rig.create_used(16, kLevelPart);
        frames(20);
        REQUIRE(rig.count_in_video(next) == 0);
    }

    void prefetch() { OK(vidmm_prefetch(rig.mm, static_cast<uint32_t>(next.size()), next.data())); }

    void frames(int count) {
        for (int frame = 0; frame < count; ++frame) {
            rig.draw(drawn);
            rig.frames(1);
            if (rig.has_paging_queue()) rig.gpu.vk().vkDeviceWaitIdle(rig.gpu.device());
        }
    }

    Rig rig;
    Resources next;
    Resources drawn;
};

TEST_ON_BOTH(Prefetches, TakeThePlaceOfHotDataAndStayUntilTheirUse) {
    for (const Spec& spec :
         {kLevelPart,
          Spec{.format = kRgba8, .width = 512, .height = 512, .residence = VIDMM_REQUIRED}}) {
        NextLevel level({.driver = driver}, spec);
        Rig& rig = level.rig;
        const uint64_t waits = rig.stats().cpu_waits;
        level.prefetch();
        level.frames(4);
        EXPECT_EQ(rig.count_in_video(level.next), 4U);
        level.frames(16);
        EXPECT_EQ(rig.count_in_video(level.next), 4U);
        EXPECT_EQ(rig.stats().cpu_waits, waits);

        const uint64_t paged_in = rig.stats().paged_in_bytes;
        Work work(rig);
        for (const vidmm_resource resource : level.next) work.expect(resource);
        EXPECT_EQ(rig.stats().paged_in_bytes, paged_in);
        work.submit();
    }
}

TEST(Prefetches, ThatAreNeverUsedGiveWayAgain) {
    NextLevel level({}, kLevelPart);
    const size_t before = level.rig.count_in_video(level.drawn);
    level.prefetch();
    level.frames(4);
    EXPECT_LT(level.rig.count_in_video(level.drawn), before);
    level.frames(150);
    EXPECT_GE(level.rig.count_in_video(level.drawn), before);
    level.rig.verify(level.next);
}

TEST(Prefetches, DisplaceNothingOfAHigherPriority) {
    NextLevel level({}, {.size = 4 * MiB, .priority = VIDMM_PRIORITY_LOW});
    const size_t before = level.rig.count_in_video(level.drawn);
    level.prefetch();
    level.frames(8);
    EXPECT_EQ(level.rig.count_in_video(level.drawn), before);
}

TEST(Prefetches, RunOnThePagingQueueBesideTheFrames) {
    NextLevel level({.paging_queue = true}, kLevelPart);
    Rig& rig = level.rig;
    rig.set_budget(0);
    for (const vidmm_resource resource : std::exchange(level.drawn, {})) rig.destroy(resource);
    level.prefetch();
    rig.maintain();
    EXPECT_NE(rig.host().pending(rig.queue_count()), 0U);
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
    level.frames(3);
    EXPECT_EQ(rig.count_in_video(level.next), 4U);
    rig.verify(level.next);
}

TEST(Prefetches, MakeRoomAlsoWithAPagingQueue) {
    NextLevel level({.paging_queue = true}, kLevelPart);
    level.prefetch();
    level.frames(8);
    EXPECT_EQ(level.rig.count_in_video(level.next), 4U);
    level.rig.verify(level.next);
}

TEST(Prefetches, KeepToTheMoveLimit) {
    NextLevel level({.move_limit = 2 * MiB}, kLevelPart);
    level.prefetch();
    for (int frame = 0; frame < 10; ++frame) {
        const uint64_t before = level.rig.moved_bytes();
        level.frames(1);
        EXPECT_LE(level.rig.moved_bytes() - before, 2 * MiB);
    }
    EXPECT_EQ(level.rig.count_in_video(level.next), 4U);
}

TEST(Prefetches, OfMembersAreListedByMaintain) {
    NextLevel level({}, kLevelPart);
    Rig& rig = level.rig;
    rig.create_set(level.next);
    level.prefetch();
    rig.draw({});
    EXPECT_EQ(rig.count_in_video(level.next), 0U);
    size_t listed = 0;
    for (int frame = 0; frame < 4; ++frame) {
        listed += rig.maintain().size();
        rig.drain();
    }
    EXPECT_EQ(listed, 4U);
    EXPECT_EQ(rig.count_in_video(level.next), 4U);
}

TEST(Prefetches, OfAGroupOrASetAskForItsChildrenOrMembers) {
    Rig rig({.budget = 1});
    const vidmm_resource group = rig.create_group();
    const Resources all{rig.create_filled({.parent = rig.create_group("inner", group)}),
                        rig.create_filled({}), rig.create_filled({})};
    const Resources asked{group, rig.create_set({all[1]})};
    rig.frames(2);
    ASSERT_EQ(rig.count_in_video(all), 0U);
    rig.set_budget(0);
    OK(vidmm_prefetch(rig.mm, 2, asked.data()));
    rig.frames(2);
    EXPECT_EQ(rig.count_in_video({all[0], all[1]}), 2U);
    EXPECT_FALSE(rig.in_video(all[2]));
    rig.verify(all);
}

TEST(Prefetches, OfMovableMemoryBecomeRelocations) {
    Rig rig({.budget = 16 * MiB});
    OwnObjects own(rig);
    const Resources all = own.create(24, kLevelPart);
    const Resources next(all.end() - 4, all.end());
    for (int frame = 0; frame < 26; ++frame) {
        if (frame == 20) {
            ASSERT_EQ(rig.count_in_video(next), 0U);
            OK(vidmm_prefetch(rig.mm, 4, next.data()));
        }
        // Each is touched in every fourth frame.
        OK(vidmm_touch(rig.mm, 4, &all[static_cast<size_t>(frame % 4) * 4]));
        own.settle(1);
    }
    EXPECT_EQ(rig.count_in_video(next), 4U);
    own.verify();
}

TEST(Prefetches, OfWhatIsThenDestroyedOrOfferedAreForgotten) {
    NextLevel level({}, kLevelPart);
    Rig& rig = level.rig;
    level.prefetch();
    rig.destroy(level.next[0]);
    rig.offer({level.next[1]});
    level.frames(4);
    EXPECT_FALSE(rig.in_video(level.next[1]));
    EXPECT_EQ(rig.count_in_video({level.next[2], level.next[3]}), 2U);
}

TEST(Prefetches, WithOneBadHandleAskForNothing) {
    NextLevel level({.events = VIDMM_EVENT_BIT(VIDMM_EVENT_PREFETCHED)}, kLevelPart);
    Rig& rig = level.rig;
    rig.destroy(level.next.back());
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_prefetch(rig.mm, 4, level.next.data()));
    level.next.pop_back();
    level.frames(4);
    EXPECT_EQ(rig.count_in_video(level.next), 0U);
    EXPECT_TRUE(rig.take_events().empty());
    level.prefetch();
    EXPECT_EQ(rig.take_events().size(), 3U);
}

}  // namespace
}  // namespace vidmm::test
