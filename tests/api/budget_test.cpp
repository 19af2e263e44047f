#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// Runs frames until the budget is met, and returns how many. None may move more than `cap`.
int frames_to_meet(Rig& rig, uint64_t budget, uint64_t cap) {
    int frame = 0;
    for (; rig.video_committed() > budget; ++frame) {
        const uint64_t before = rig.moved_bytes();
        rig.frames(1);
        REQUIRE(rig.moved_bytes() - before <= cap && frame < 1000);
    }
    return frame;
}

TEST(Budget, ALowerOneIsMetWithinTheMoveLimit) {
    Rig rig({.backs_memory = false, .move_limit = 4 * MiB});
    const Resources buffers = rig.create_used(200, {.size = MiB});
    rig.set_budget(100 * MiB);
    EXPECT_EQ(rig.moved_bytes(), 0U);
    EXPECT_LE(frames_to_meet(rig, 100 * MiB, 4 * MiB), 32);
    // Blocks go whole, so up to one more leaves than had to.
    EXPECT_GE(rig.count_in_video(buffers), 100U - 32);
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
}

TEST(Budget, AResourceAboveTheMoveLimitIsPaidForByIdleFrames) {
    Rig rig({.backs_memory = false, .move_limit = 4 * MiB});
    rig.create_used(4, {.size = 16 * MiB});
    rig.set_budget(MiB);
    for (uint64_t frame = 1; frame <= 20; ++frame) {
        rig.frames(1);
        EXPECT_LE(rig.moved_bytes(), frame * 4 * MiB);
    }
    EXPECT_EQ(rig.video_committed(), 0U);
}

TEST(Budget, WithoutAMoveLimitALowerOneIsMetByTheNextSubmit) {
    Rig rig;
    const Resources buffers = rig.create_filled(32, {.size = MiB});
    rig.set_budget(10 * MiB);
    rig.drain();
    EXPECT_LE(rig.video_committed(), 10 * MiB);
    rig.verify(buffers);
}

TEST(Budget, OtherUsersOfTheHeapPushDataOutAndHotDataReturnsAfterThem) {
    Rig rig({.backs_memory = false});
    rig.emulation().set_reported_budget(0, 512 * MiB);
    const Resources buffers = rig.create_used(100, {.size = 4 * MiB});
    ASSERT_EQ(rig.count_in_video(buffers), 100U);

    rig.emulation().set_other_usage(0, 200 * MiB);
    rig.frames(3);
    EXPECT_LE(rig.video_committed(), 312 * MiB);
    EXPECT_GE(rig.video_committed(), 200 * MiB);

    Resources away;
    for (vidmm_resource buffer : buffers) {
        if (!rig.in_video(buffer)) away.push_back(buffer);
    }
    const Resources hot(away.begin(), away.begin() + 10);
    rig.emulation().set_other_usage(0, 0);
    for (int frame = 0; frame < 5; ++frame) {
        rig.draw(hot);
        rig.frames(1);
    }
    EXPECT_EQ(rig.count_in_video(hot), hot.size());
}

TEST(Budget, FollowsTheDriversWhenThatFalls) {
    Rig rig({.backs_memory = false, .budget = 100 * MiB});
    rig.create_used(20, {.size = 4 * MiB});
    rig.emulation().set_reported_budget(0, 40 * MiB);
    rig.frames(3);
    EXPECT_LE(rig.stats().video_budget, 40 * MiB);
    EXPECT_LE(rig.video_committed(), 40 * MiB);
}

TEST(Budget, AMisreportedOneIsClampedAndOneHeapEvictsNothing) {
    Rig rig({.profile = Profile::integrated, .backs_memory = false, .video_heap = 36 * GiB});
    rig.emulation().set_reported_budget(0, 46 * GiB);
    const Resources buffers = rig.create_used(8, {.size = 16 * MiB});
    rig.frames(1);
    EXPECT_LE(rig.stats().video_budget, 36 * GiB);
    EXPECT_GE(rig.stats().video_budget, 30 * GiB);

    rig.emulation().set_other_usage(0, 50 * GiB);
    rig.frames(3);
    EXPECT_EQ(rig.stats().video_available, 0U);
    EXPECT_EQ(rig.stats().paged_out_bytes, 0U);
    rig.draw(buffers);

    rig.offer(buffers);
    rig.frames(3);
    EXPECT_EQ(rig.video_committed(), 0U);
}

TEST(Budget, HolesDoNotKeepNewDataOutOfVideoMemory) {
    for (const uint64_t move_limit : {uint64_t{0}, 16 * MiB}) {
        Rig rig({.backs_memory = false, .budget = 128 * MiB, .move_limit = move_limit});
        const Resources rest = rig.destroy_every_second(rig.create_used(32, {.size = 4 * MiB}));
        const vidmm_resource large = rig.create({.size = 32 * MiB});
        for (int frame = 0; frame < 10; ++frame) {
            rig.draw({large});
            rig.draw(rest);
            rig.frames(1);
        }
        EXPECT_TRUE(rig.in_video(large)) << move_limit;
        EXPECT_EQ(rig.count_in_video(rest), rest.size()) << move_limit;
        EXPECT_LE(rig.emulation().local_usage().peak, 128 * MiB);
    }
}

TEST(Pressure, TheProgramIsAskedOnlyWhenNothingIsLeftToMove) {
    Rig rig;
    const Spec spec{.size = 4 * MiB, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_DEDICATED};
    Resources cache = rig.create_used(4, spec);
    rig.create_used(4, {.size = 4 * MiB});
    std::vector<uint64_t> requests;
    rig.on_pressure = [&](uint64_t bytes) {
        requests.push_back(bytes);
        for (uint64_t freed = 0; freed < bytes; freed += spec.size) {
            rig.destroy(cache.back());
            cache.pop_back();
        }
    };
    rig.set_budget(16 * MiB);
    rig.frames(3);
    EXPECT_TRUE(requests.empty());

    rig.set_budget(8 * MiB);
    rig.frames(3);
    EXPECT_EQ(requests, std::vector{8 * MiB});
    EXPECT_EQ(rig.video_committed(), 8 * MiB);
}

TEST(Pressure, AnOfferMadeFromTheCallbackRescuesTheCall) {
    Rig rig({.budget = 8 * MiB});
    const Resources cache = rig.create_used(1, {.size = 6 * MiB, .residence = VIDMM_PINNED});
    rig.on_pressure = [&](uint64_t) { rig.offer(cache); };
    const Resources needed = rig.create_used(1, {.size = 6 * MiB, .residence = VIDMM_REQUIRED});
    EXPECT_TRUE(rig.in_video(needed[0]));
    EXPECT_EQ(rig.reclaim(cache[0]), VIDMM_DISCARDED);
}

TEST(Compaction, ProceedsWithinTheMoveLimitAndFreesBlocks) {
    Rig rig({.move_limit = MiB});
    const Resources rest = rig.destroy_every_second(
        rig.destroy_every_second(rig.create_filled(256, {.size = 256 * KiB})));
    rig.drain();
    ASSERT_GE(rig.video_committed(), 64 * MiB);
    frames_to_meet(rig, 40 * MiB, MiB);
    EXPECT_GT(rig.stats().compacted_bytes, 0U);
    EXPECT_EQ(rig.stats().paged_out_bytes, 0U);
    rig.verify(rest);
}

TEST(Compaction, SettlesWhenNothingChanges) {
    Rig rig({.backs_memory = false});
    rig.destroy_every_second(rig.create_used(200, {.size = 300 * KiB}));
    rig.frames(300);
    const uint64_t moved = rig.moved_bytes();
    const uint64_t allocations = rig.emulation().objects(ObjectKind::memory).created;
    rig.frames(300);
    EXPECT_EQ(rig.moved_bytes(), moved);
    EXPECT_EQ(rig.emulation().objects(ObjectKind::memory).created, allocations);
}

TEST_ON_BOTH(Trim, CompactsAroundPinnedResourcesAndReturnsAllElse) {
    Rig rig({.driver = driver});
    const vidmm_resource pinned = rig.create_filled({.residence = VIDMM_PINNED});
    const vidmm_resource_info before = rig.query(pinned);
    const Resources rest = rig.destroy_every_second(
        rig.create_filled(64, {.format = kRgba8, .width = 256, .height = 256}));
    rig.trim();
    EXPECT_LE(rig.video_committed(), 10 * MiB);
    EXPECT_EQ(rig.stats().system_committed, 0U);
    EXPECT_EQ(rig.query(pinned).memory, before.memory);
    EXPECT_EQ(rig.query(pinned).memory_offset, before.memory_offset);
    rig.verify(rest);

    for (vidmm_resource resource : rig.children(0)) rig.destroy(resource);
    rig.trim();
    EXPECT_EQ(rig.emulation().objects(ObjectKind::memory).live, 0U);
}

TEST(Trim, WithoutWaitingDropsOnlyWhatIsIdle) {
    Rig rig;
    const Resources buffers =
        rig.create_used(2, {.size = 2 * MiB, .flags = VIDMM_CREATE_DEDICATED});
    Hold hold(rig);
    rig.draw({buffers[1]});
    rig.offer(buffers);
    OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    EXPECT_EQ(rig.video_committed(), 2 * MiB);
    EXPECT_EQ(rig.reclaim(buffers[0]), VIDMM_DISCARDED);
    EXPECT_EQ(rig.reclaim(buffers[1]), VIDMM_INTACT);
}

TEST(Budget, ALockThatOnceKeptABlockDoesNotFailALaterCall) {
    Rig rig({.budget = 16 * MiB, .move_limit = 64 * MiB});
    const vidmm_resource large = rig.create_filled({.size = 12 * MiB, .residence = VIDMM_REQUIRED});
    Work work(rig);
    work.use(large);
    rig.set_budget(8 * MiB);
    rig.maintain();
    work.abandon();
    const vidmm_mapping mapping = rig.lock(large, VIDMM_LOCK_READ_ONLY);
    rig.maintain();
    rig.unlock(large, mapping);
    ASSERT_TRUE(rig.in_video(large));

    rig.draw({rig.create(
        {.size = 4 * MiB, .residence = VIDMM_REQUIRED, .flags = VIDMM_CREATE_DEDICATED})});
    rig.verify(large);
}

}  // namespace
}  // namespace vidmm::test
