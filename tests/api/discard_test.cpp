#include <cstring>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kConstants{
    .size = 256, .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, .flags = VIDMM_CREATE_DYNAMIC};
constexpr uint32_t kAsyncDiscard = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC;

// Returns the cookie.
uint64_t discard_ahead(Rig& rig, vidmm_resource resource, uint64_t seed, uint32_t flags = 0) {
    const Spec spec = rig.spec_of(resource);
    const vidmm_region part = parts_of(spec)[0];
    const vidmm_lock_desc desc{.flags = kAsyncDiscard | flags};
    vidmm_mapping mapping{};
    OK(vidmm_lock(rig.mm, resource, &desc, &mapping));
    write_mapping(mapping, packing_of(spec, part), pattern(seed, spec, part));
    rig.unlock(resource, mapping);
    return mapping.cookie;
}

void submit_a_read(Rig& rig, vidmm_resource resource, uint64_t seed) {
    Work work(rig);
    work.expect(resource, seed);
    work.submit();
}

TEST_ON_BOTH(Discards, EachOfTenThousandDrawsAFrameReadsItsOwnConstants) {
    Rig rig({.driver = driver});
    const vidmm_resource constants = rig.create(kConstants);
    // The validation layer takes long over each copy, so there only a sample of draws read.
    const uint64_t stride = driver == Driver::host ? 1 : 97;
    std::vector<uint64_t> values;
    uint64_t made_when_warm = 0;
    for (uint64_t frame = 0; frame < 9; ++frame) {
        if (frame >= 3) OK(vidmm_wait(rig.mm, kGraphics, values[frame - 3], VIDMM_NO_LIMIT));
        Work work(rig);
        std::vector<vidmm_buffer_range> ranges(10'000);
        const uint64_t made = rig.emulation().all_objects().created;
        for (uint64_t draw = 0; draw < ranges.size(); ++draw) {
            OK(vidmm_discard(work.batch(), constants, &ranges[draw]));
            write_pattern(ranges[draw].data, frame * 10'000 + draw + 1, 16);
        }
        rig.maintain();
        if (frame >= 5) made_when_warm += rig.emulation().all_objects().created - made;
        for (uint64_t draw = 0; draw < ranges.size(); draw += stride) {
            work.expect({.buffer = ranges[draw]}, {.size = 16}, frame * 10'000 + draw + 1);
        }
        values.push_back(work.submit());
    }
    // Only there is the number of frames in flight the same in every run.
    if (driver == Driver::host) {
        EXPECT_EQ(made_when_warm, 0U);
    }
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
    EXPECT_LE(rig.stats().peak_rename_bytes, 16 * MiB);
    EXPECT_LE(rig.stats().system_committed + rig.video_committed(), 16 * MiB);

    rig.frames(300);
    EXPECT_LE(rig.stats().rename_bytes, 256 * KiB);
    EXPECT_LE(rig.stats().system_committed + rig.video_committed(), 4 * MiB);
}

TEST(Discards, UseAndDiscardAllocateNothingOnceWarm) {
    Rig rig;
    const Resources buffers = rig.create_used(300, {});
    const Resources images = rig.create_used(300, {.format = kRgba8, .width = 4, .height = 4});
    const Resources dynamic = rig.create_used(10, kConstants);
    uint64_t requests = 0;
    uint64_t objects = 0;
    for (int frame = 0; frame < 8; ++frame) {
        Work work(rig);
        requests = rig.allocator.requests();
        objects = rig.emulation().all_objects().created;
        for (size_t draw = 0; draw < 3000; ++draw) {
            work.use(buffers[draw % buffers.size()]);
            work.use(images[draw % images.size()]);
            work.discard(dynamic[draw % dynamic.size()], 1);
        }
        requests = rig.allocator.requests() - requests;
        objects = rig.emulation().all_objects().created - objects;
        if (frame == 0) {
            EXPECT_GT(requests, 0U) << "the allocator sees nothing";
        }
        work.submit();
        rig.frames(1);
    }
    EXPECT_EQ(requests, 0U);
    EXPECT_EQ(objects, 0U);
}

TEST(Discards, ARepeatIsCheckedLikeTheFirst) {
    Rig rig;
    const vidmm_resource constants = rig.create(kConstants);
    vidmm_buffer_range range{};
    vidmm_batch ended{};
    for (int life = 0; life < 2; ++life) {
        Work work(rig);
        if (life != 0) GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_discard(ended, constants, &range));
        for (int draw = 0; draw < 3; ++draw) work.discard(constants, 1);
        GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(constants));
        ended = work.batch();
        work.submit();
        GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_discard(ended, constants, &range));
    }
    Work work(rig);
    for (int draw = 0; draw < 3; ++draw) work.discard(constants, 1);
    GIVES(VIDMM_ERROR_NULL_HANDLE, vidmm_discard(work.batch(), 0, &range));
    rig.offer({constants});
    GIVES(VIDMM_ERROR_OFFERED, vidmm_discard(work.batch(), constants, &range));
    rig.reclaim(constants);
    for (int draw = 0; draw < 3; ++draw) work.discard(constants, 1);
    rig.destroy(constants);
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_discard(work.batch(), constants, &range));
}

TEST(Discards, AResourceRenamesWhateverItsResidenceAndOnEveryProfile) {
    for (const Profile profile : devices::kEmulatedProfiles) {
        Rig rig({.profile = profile});
        Hold hold(rig);
        for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED, VIDMM_REQUIRED}) {
            const vidmm_resource buffer =
                rig.create({.size = 1000, .residence = residence, .flags = VIDMM_CREATE_DYNAMIC});
            Work work(rig);
            for (uint64_t seed = 1; seed <= 3; ++seed) {
                work.expect({.buffer = work.discard(buffer, seed)}, rig.spec_of(buffer), seed);
            }
            work.submit();
            submit_a_read(rig, buffer, 3);
        }
    }
}

TEST_ON_BOTH(Discards, ADiscardLockOfABusyBufferOrImageNeverWaits) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    Hold hold(rig);
    for (const Spec& spec : {kConstants, Spec{.format = kRgba8, .flags = VIDMM_CREATE_DYNAMIC}}) {
        const vidmm_resource resource = rig.create(spec);
        const vidmm_region part = parts_of(spec)[0];
        Work work(rig);
        for (uint64_t seed = 1; seed <= 4; ++seed) {
            const vidmm_lock_desc desc{.flags = VIDMM_LOCK_DISCARD};
            vidmm_mapping mapping{};
            OK(vidmm_lock(rig.mm, resource, &desc, &mapping));
            write_mapping(mapping, packing_of(spec, part), pattern(seed, spec, part));
            rig.unlock(resource, mapping);
            work.expect(resource, seed);
        }
        work.submit();
    }
}

TEST(Discards, AVersionThatNothingNamesIsReused) {
    Rig rig;
    const vidmm_resource buffer = rig.create({.size = MiB, .flags = VIDMM_CREATE_DYNAMIC});
    for (int lock = 0; lock < 100; ++lock) OK(rig.try_lock(buffer, {.flags = VIDMM_LOCK_DISCARD}));
    EXPECT_LE(rig.stats().peak_rename_bytes, MiB);
}

TEST(Discards, TheByteLimitAsksForASubmitAndThenWaits) {
    Rig rig({.rename_limit = 4 * MiB});
    const vidmm_resource buffer = rig.create({.size = MiB, .flags = VIDMM_CREATE_DYNAMIC});
    Work first(rig);
    uint64_t seed = 0;
    vidmm_buffer_range range{};
    while (vidmm_discard(first.batch(), buffer, &range) == VIDMM_OK) {
        ASSERT_LE(++seed, 5U);
        write_pattern(range.data, seed, MiB);
        first.expect(buffer, seed);
    }
    EXPECT_GE(seed, 4U);
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_discard(first.batch(), buffer, &range));
    first.submit();
    GIVES(VIDMM_STILL_DRAWING,
          rig.try_lock(buffer, {.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_DO_NOT_WAIT}));

    Work second(rig);
    OK(vidmm_discard(second.batch(), buffer, &range));
    EXPECT_EQ(rig.stats().cpu_waits, 1U);
    EXPECT_LE(rig.stats().peak_rename_bytes, 4 * MiB);
}

TEST(Discards, AResourceLargerThanTheByteLimitStillMakesProgress) {
    Rig rig({.rename_limit = 64 * KiB});
    const vidmm_resource buffer = rig.create({.size = MiB, .flags = VIDMM_CREATE_DYNAMIC});
    for (uint64_t seed = 1; seed <= 4; ++seed) {
        Work work(rig);
        work.discard(buffer, seed);
        work.expect(buffer, seed);
        work.submit();
    }
}

TEST(Discards, TheVersionLimitHoldsForOneResourceOnly) {
    Rig rig;
    Spec spec = kConstants;
    spec.max_versions = 3;
    const vidmm_resource limited = rig.create(spec);
    const vidmm_resource free = rig.create(kConstants);
    Hold hold(rig);
    Work work(rig);
    for (uint64_t seed = 1; seed <= 3; ++seed) {
        work.discard(limited, seed);
        work.expect(limited, seed);
    }
    vidmm_buffer_range range{};
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_discard(work.batch(), limited, &range));
    for (int draw = 0; draw < 10; ++draw) work.discard(free, 1);
    work.submit();
    GIVES(VIDMM_STILL_DRAWING, rig.try_lock(limited, {.flags = kAsyncDiscard}));
    hold.release();
    Work next(rig);
    next.discard(limited, 4);
}

TEST(Discards, SpareVersionsMakeWayUnderPressure) {
    Rig rig({.profile = Profile::rebar, .budget = 8 * MiB});
    const vidmm_resource buffer = rig.create({.size = 4 * KiB, .flags = VIDMM_CREATE_DYNAMIC});
    Work work(rig);
    for (int draw = 0; draw < 1500; ++draw) work.discard(buffer, 1);
    work.submit();
    rig.drain();
    ASSERT_GT(rig.video_committed(), MiB);
    const Resources large = rig.create_used(1, {.size = 7 * MiB, .residence = VIDMM_REQUIRED});
    EXPECT_TRUE(rig.in_video(large[0]));
    rig.verify(buffer, 1);
}

TEST(Discards, ABatchsSpareRoomMakesWayForAResourceAsLargeAsTheBudget) {
    Rig rig({.profile = Profile::rebar, .budget = 8 * MiB});
    const vidmm_resource constants = rig.create(kConstants);
    const vidmm_resource large = rig.create({.size = 8 * MiB, .residence = VIDMM_REQUIRED});
    vidmm_result result = VIDMM_SUBMIT_FIRST;
    for (int split = 0; split < 5 && result == VIDMM_SUBMIT_FIRST; ++split) {
        Work work(rig);
        if (split == 0) work.discard(constants, 1);
        result = work.try_use(large);
        work.submit();
    }
    EXPECT_EQ(result, VIDMM_OK);
    rig.verify(constants, 1);
}

TEST(Discards, WhatWasWrittenBeforeTheBatchClosesSurvivesOtherLocks) {
    Rig rig({.profile = Profile::noncoherent});
    for (const uint64_t size : {KiB, MiB}) {
        const vidmm_resource buffer =
            rig.create_filled({.size = size, .flags = VIDMM_CREATE_DYNAMIC});
        rig.draw({buffer});
        rig.fill(buffer);
        Work work(rig);
        work.expect({.buffer = work.discard(buffer, 1)}, {.size = 100}, 1);
        OK(rig.try_lock(buffer, {.flags = VIDMM_LOCK_NO_OVERWRITE, .region = {.offset = 100}}));
        GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(buffer, {.flags = VIDMM_LOCK_READ_ONLY}));
        work.submit();
    }
}

TEST_ON_BOTH(AsyncLocks, BatchesSeeTheOldStorageUntilEachRename) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    for (const Spec& spec : {kConstants, Spec{.format = kRgba8, .flags = VIDMM_CREATE_DYNAMIC}}) {
        const vidmm_resource resource = rig.create_filled(spec);
        const uint64_t first = discard_ahead(rig, resource, 1);
        const uint64_t second = discard_ahead(rig, resource, 2);
        const uint64_t third = discard_ahead(rig, resource, 3);

        Work work(rig);
        work.expect(resource);
        OK(vidmm_rename(rig.mm, resource, first));
        work.expect(resource, 1);
        OK(vidmm_abandon_rename(rig.mm, resource, second));
        work.expect(resource, 1);
        OK(vidmm_rename(rig.mm, resource, third));
        work.expect(resource, 3);
        work.submit();
        GIVES(VIDMM_ERROR_NOT_LOCKED, vidmm_rename(rig.mm, resource, second));
        GIVES(VIDMM_ERROR_NOT_LOCKED, vidmm_rename(rig.mm, resource, third));
    }
}

TEST(AsyncLocks, TheRenameMayComeBeforeTheUnlock) {
    Rig rig({.profile = Profile::noncoherent});
    const vidmm_resource buffer = rig.create_filled(kConstants);
    const vidmm_mapping mapping = rig.lock(buffer, kAsyncDiscard);
    OK(vidmm_rename(rig.mm, buffer, mapping.cookie));
    Work work(rig);
    work.expect(buffer, 2);
    write_pattern(mapping.data, 2, mapping.size);
    rig.unlock(buffer, mapping);
    work.submit();
}

TEST(AsyncLocks, NoOverwriteReachesTheNewestVersionEvenBeforeItsRename) {
    Rig rig({.profile = Profile::noncoherent});
    const vidmm_resource buffer = rig.create_filled(kConstants);
    const uint64_t cookie = discard_ahead(rig, buffer, 1);
    const vidmm_mapping mapping = rig.lock(buffer, VIDMM_LOCK_NO_OVERWRITE | VIDMM_LOCK_ASYNC);
    write_pattern(mapping.data, 2, mapping.size);
    rig.unlock(buffer, mapping);
    submit_a_read(rig, buffer, buffer);
    OK(vidmm_rename(rig.mm, buffer, cookie));
    submit_a_read(rig, buffer, 2);
}

TEST(AsyncLocks, WithNoStorageToBeHadTheAnswerIsStillDrawingAndNothingIsFlushed) {
    Rig rig({.rename_limit = 2 * MiB});
    const vidmm_resource buffer = rig.create_filled({.size = MiB, .flags = VIDMM_CREATE_DYNAMIC});
    rig.create_filled({});
    Work work(rig);
    work.expect(buffer);
    const uint64_t submits = rig.emulation().submits();
    const uint64_t cookie = discard_ahead(rig, buffer, 1);
    discard_ahead(rig, buffer, 2);
    GIVES(VIDMM_STILL_DRAWING, rig.try_lock(buffer, {.flags = kAsyncDiscard}));
    EXPECT_EQ(rig.emulation().submits(), submits);
    EXPECT_EQ(rig.stats().cpu_waits, 0U);

    OK(vidmm_abandon_rename(rig.mm, buffer, cookie));
    discard_ahead(rig, buffer, 3);
    work.submit();
}

TEST(AsyncLocks, TheHintOfNoReferencesReusesIdleStorageInPlace) {
    Rig rig;
    Spec spec = kConstants;
    spec.max_versions = 1;
    const vidmm_resource buffer = rig.create_filled(spec);
    GIVES(VIDMM_STILL_DRAWING, rig.try_lock(buffer, {.flags = kAsyncDiscard}));
    OK(vidmm_rename(rig.mm, buffer,
                    discard_ahead(rig, buffer, 2, VIDMM_LOCK_NO_EXISTING_REFERENCES)));
    submit_a_read(rig, buffer, 2);
    GIVES(VIDMM_STILL_DRAWING,
          rig.try_lock(buffer, {.flags = kAsyncDiscard | VIDMM_LOCK_NO_EXISTING_REFERENCES}));
}

TEST(AsyncLocks, GoOnWhileTheWorkerWaitsForTheGpu) {
    Rig rig({.execution = Execution::manual});
    const vidmm_resource buffer = rig.create(kConstants);
    rig.draw({buffer});
    uint64_t cookie = 0;
    const auto application = [&] {
        const bool is_blocked = rig.host().await_blocked(1);
        cookie = discard_ahead(rig, buffer, 2);
        rig.host().set_execution(Execution::immediate);
        REQUIRE(is_blocked);
    };
    std::atomic<bool> stop = false;
    run_threads({[&] { rig.trim(); }, application}, stop);
    OK(vidmm_rename(rig.mm, buffer, cookie));
    submit_a_read(rig, buffer, 2);
}

TEST(AsyncLocks, DestroyingAResourceFreesItsOutstandingRenames) {
    Rig rig;
    const vidmm_resource buffer = rig.create(kConstants);
    const uint64_t cookie = discard_ahead(rig, buffer, 1);
    rig.lock(buffer, kAsyncDiscard);
    rig.destroy(buffer);
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_rename(rig.mm, buffer, cookie));
    rig.trim();
    EXPECT_EQ(rig.stats().rename_bytes, 0U);
    EXPECT_EQ(rig.emulation().objects(ObjectKind::memory).live, 0U);
}

}  // namespace
}  // namespace vidmm::test
