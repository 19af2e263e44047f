// Movable raw memory: what is proposed, and what each answer does.
#include <algorithm>
#include <cstring>
#include <random>

#include "support/own_objects.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kOwnBuffer{.size = 256 * KiB, .name = "terrain", .tag = 7};
constexpr Spec kOwnImage{.format = kRgba8, .width = 128, .height = 128, .mips = 3, .layers = 2};

vidmm_resource allocate_raw(Rig& rig, uint64_t size, uint32_t flags = VIDMM_CREATE_MOVABLE) {
    const vidmm_memory_desc desc{.flags = flags | VIDMM_CREATE_LINEAR,
                                 .requirements = {size, 256, ~0U}};
    vidmm_resource memory = 0;
    OK(vidmm_allocate_memory(rig.mm, &desc, &memory));
    return memory;
}

// Accepts everything for memory that holds no objects, and returns the bytes.
uint64_t accept_raw(Rig& rig) {
    rig.maintain();
    Work work(rig);
    uint64_t bytes = 0;
    for (const vidmm_relocation& move : rig.notices().relocations) {
        OK(vidmm_accept(work.batch(), move.memory));
        bytes += move.to.size;
    }
    work.submit();
    rig.drain();
    return bytes;
}

// One buffer, and the proposal that it leave video memory.
struct Leaving {
    explicit Leaving(Driver driver = Driver::host) : rig({.driver = driver}) {
        rig.set_budget(1);
        const std::vector<vidmm_relocation> moves = own.propose();
        REQUIRE(moves.size() == 1);
        move = moves[0];
    }

    // Whether its old range is neither given to anything else, nor back with the driver.
    bool keeps_old_range() {
        rig.set_budget(0);
        Resources probes(16);
        for (vidmm_resource& probe : probes) probe = allocate_raw(rig, move.from.size);
        const bool is_reused = std::ranges::any_of(
            probes, [&](vidmm_resource probe) { return overlap(range_of(rig, probe), move.from); });
        for (const vidmm_resource probe : probes) rig.destroy(probe);
        rig.set_budget(1);
        OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
        return !is_reused && rig.emulation().memory_info(move.from.memory).has_value();
    }

    // Runs frames with that answer up to the next proposal, and counts them.
    int frames_to_next_proposal(Answer answer) {
        for (int frames = 1; frames < 2000; ++frames) {
            const bool is_proposed = !own.frame(answer).empty();
            rig.drain();
            if (is_proposed) return frames;
        }
        throw Failure("it is never proposed again");
    }

    Rig rig;
    OwnObjects own{rig};
    const vidmm_resource memory = own.create(1, kOwnBuffer)[0];
    vidmm_relocation move{};
};

uint64_t committed_after_trim(Rig& rig) {
    rig.drain();
    rig.trim();
    return rig.stats().video_committed + rig.stats().system_committed;
}

// ---- What is proposed

TEST(Relocations, MemoryHasItsRangeAtOnceAndGoesToSystemMemoryPastTheBudget) {
    Rig rig({.budget = 4 * MiB});
    OwnObjects own(rig);
    const Resources all = own.create(32, kOwnBuffer);
    EXPECT_TRUE(rig.in_video(all.front()));
    EXPECT_FALSE(rig.in_video(all.back()));
    EXPECT_LE(rig.emulation().local_usage().peak, 4 * MiB);
    own.verify();
}

TEST_ON_BOTH(Relocations, BuffersAndImagesKeepTheirBytesOnTheWayOutAndBack) {
    Rig rig({.driver = driver});
    OwnObjects own(rig);
    Resources all;
    for (const Spec& spec :
         {kOwnBuffer, kOwnImage, Spec{.size = 1000},
          Spec{.size = MiB, .flags = VIDMM_CREATE_DEDICATED},
          Spec{.format = kRgba8, .width = 16, .height = 16, .depth = 8, .mips = 2}}) {
        all.push_back(own.create(spec));
    }
    for (int trip = 0; trip < 2; ++trip) {
        rig.set_budget(1);
        own.settle(3);
        EXPECT_EQ(rig.count_in_video(all), 0U);
        EXPECT_EQ(rig.video_committed(), 0U);
        own.verify();

        rig.set_budget(0);
        own.settle(3);
        EXPECT_EQ(rig.count_in_video(all), all.size());
        own.verify();
    }
}

TEST(Relocations, TheManagerNeverMovesSuchMemoryItself) {
    Rig rig;
    OwnObjects own(rig);
    const Resources all = own.keep_every(4, own.create(32, kOwnBuffer));
    const uint64_t copies = rig.emulation().copies();
    rig.set_budget(1);
    rig.draw(all);
    rig.frames(3);
    rig.serve(CALL(vidmm_trim(rig.mm, kGraphics, 0)));
    EXPECT_EQ(rig.emulation().copies(), copies);
    EXPECT_EQ(rig.moved_bytes(), 0U);
    own.verify();
}

TEST_ON_BOTH(Relocations, CompactionGivesBlocksBackOnEveryKindOfGpu) {
    for (const Profile profile : {Profile::discrete, Profile::integrated, Profile::amd_apu_radv}) {
        SCOPED_TRACE(devices::profile_name(profile));
        Rig rig({.driver = driver, .profile = profile});
        OwnObjects own(rig);
        Resources all;
        for (int i = 0; i < 45; ++i) all.push_back(own.create(i % 2 == 0 ? kOwnBuffer : kOwnImage));
        rig.drain();
        const Resources rest = own.keep_every(9, all);
        const uint64_t before = rig.stats().video_committed;
        own.settle(40);
        const vidmm_stats stats = rig.stats();
        EXPECT_LT(stats.video_committed, before);
        EXPECT_GT(stats.compacted_bytes, 0U);
        EXPECT_EQ(stats.paged_out_bytes, 0U);
        EXPECT_EQ(rig.count_in_video(rest), rest.size());
        own.verify();
    }
}

TEST(Relocations, NothingIsPagedOutOfAnIntegratedGpu) {
    for (const Profile profile : {Profile::integrated, Profile::amd_apu_windows, Profile::apple}) {
        Rig rig({.profile = profile});
        OwnObjects own(rig);
        const Resources all = own.create(16, kOwnBuffer);
        rig.set_budget(MiB);
        own.settle(20);
        EXPECT_TRUE(own.frame().empty());
        EXPECT_EQ(rig.stats().paged_out_bytes, 0U);
        own.verify();
    }
}

TEST(Relocations, ALoaderOnAnIntegratedGpuPassesTheDriversBudgetWithoutBeingPutOff) {
    Rig rig({.profile = Profile::intel_integrated, .backs_memory = false, .video_heap = 512 * MiB});
    const uint64_t budget = rig.stats().video_budget;
    // Sizes that leave gaps at the ends of blocks, which compaction could gather.
    for (uint64_t loaded = 0, i = 0; loaded < budget + 8 * MiB; ++i) {
        loaded += rig.query(allocate_raw(rig, (i % 4 + 1) * 1365 * KiB)).size;
    }
    EXPECT_GT(rig.video_committed(), budget);
}

TEST(Relocations, WhatFitsOnlyVideoMemoryIsOnlyCompacted) {
    for (const Spec& spec : {Spec{.size = 256 * KiB, .flags = VIDMM_CREATE_VIDEO_MEMORY_ONLY},
                             Spec{.format = VK_FORMAT_D32_SFLOAT, .width = 256, .height = 256}}) {
        Rig rig;
        OwnObjects own(rig);
        const Resources rest = own.keep_every(8, own.create(48, spec));
        rig.set_budget(1);
        own.settle(20);
        EXPECT_EQ(rig.count_in_video(rest), rest.size());
        rig.set_budget(0);
        own.settle(20);
        EXPECT_GT(rig.stats().compacted_bytes, 0U);
        EXPECT_EQ(rig.stats().paged_out_bytes, 0U);
        own.verify();
    }
}

TEST(Relocations, MappedMemoryHasAPointerAtBothEnds) {
    Rig rig({.profile = Profile::rebar});
    const vidmm_memory_desc desc{.flags = VIDMM_CREATE_MOVABLE,
                                 .requirements = {MiB, 256, ~0U},
                                 .intent = VIDMM_INTENT_STREAM};
    vidmm_resource memory = 0;
    OK(vidmm_allocate_memory(rig.mm, &desc, &memory));
    ASSERT_TRUE(rig.in_video(memory));
    write_pattern(range_of(rig, memory).data, 1, MiB);
    rig.set_budget(1);
    rig.maintain();
    const vidmm_relocation move = rig.notices().relocations.at(0);
    ASSERT_NE(move.to.data, nullptr);
    Work work(rig);
    OK(vidmm_accept(work.batch(), memory));
    std::memcpy(move.to.data, move.from.data, MiB);
    OK(vidmm_flush_mapped(rig.mm, memory, 0, 0));
    work.submit();
    rig.frames(2);
    EXPECT_EQ(rig.video_committed(), 0U);
    EXPECT_TRUE(has_pattern(range_of(rig, memory).data, 1, MiB));
}

TEST(Relocations, WhatIsTouchedTakesThePlaceOfWhatIsNot) {
    Rig rig({.budget = 8 * MiB});
    OwnObjects own(rig);
    const Resources all = own.create(64, kOwnBuffer);
    const Resources hot(all.end() - 8, all.end());
    ASSERT_EQ(rig.count_in_video(hot), 0U);
    for (int frame = 0; frame < 30; ++frame) {
        OK(vidmm_touch(rig.mm, 8, hot.data()));
        own.settle(1);
    }
    EXPECT_EQ(rig.count_in_video(hot), hot.size());
    EXPECT_LE(rig.emulation().local_usage().peak, 8 * MiB);
    own.verify();
}

TEST(Relocations, WithoutTouchesPrioritiesDecide) {
    Rig rig({.budget = 8 * MiB});
    OwnObjects own(rig);
    own.create(32, {.size = 256 * KiB, .priority = VIDMM_PRIORITY_LOW});
    const Resources high = own.create(8, {.size = 256 * KiB, .priority = VIDMM_PRIORITY_HIGH});
    own.settle(30);
    EXPECT_EQ(rig.count_in_video(high), high.size());
    own.verify();
}

TEST(Relocations, AFrameProposesNoMoreThanTheMoveLimit) {
    Rig rig({.backs_memory = false, .move_limit = 16 * MiB});
    Resources all(256);
    for (vidmm_resource& memory : all) memory = allocate_raw(rig, MiB);
    for (const uint64_t budget : {uint64_t{1}, uint64_t{0}}) {
        rig.set_budget(budget);
        for (int frame = 0; frame < 24; ++frame) EXPECT_LE(accept_raw(rig), 16 * MiB);
        EXPECT_EQ(rig.count_in_video(all), budget == 0 ? all.size() : 0);
    }
}

TEST(Relocations, WithoutALimitABudgetIsMetAtOnceAndTheWayBackIsPaced) {
    Rig rig({.backs_memory = false});
    Resources all(512);
    for (vidmm_resource& memory : all) memory = allocate_raw(rig, 4 * MiB);
    rig.set_budget(1);
    EXPECT_EQ(accept_raw(rig), 2 * GiB);
    rig.set_budget(0);
    for (int frame = 0; frame < 40; ++frame) EXPECT_LE(accept_raw(rig), 64 * MiB);
    EXPECT_EQ(rig.count_in_video(all), all.size());
}

TEST(Relocations, AFrameProposesAboutAThousandThatCouldWait) {
    Rig rig({.backs_memory = false, .budget = 1});
    Resources all(4000);
    for (vidmm_resource& memory : all) memory = allocate_raw(rig, 4 * KiB);
    ASSERT_EQ(rig.count_in_video(all), 0U);
    rig.set_budget(0);
    for (int frame = 0; frame < 24; ++frame) {
        OK(vidmm_touch(rig.mm, 4000, all.data()));
        EXPECT_LE(accept_raw(rig), 1024 * (4 * KiB));
    }
    EXPECT_EQ(rig.count_in_video(all), all.size());
}

TEST(Relocations, AManagerWithoutMovesProposesNone) {
    Rig rig({.flags = VIDMM_MANAGER_NO_MOVES, .budget = 8 * MiB});
    OwnObjects own(rig);
    const Resources rest = own.keep_every(8, own.create(64, kOwnBuffer));
    for (int frame = 0; frame < 40; ++frame) {
        if (frame == 20) rig.set_budget(1);
        OK(vidmm_touch(rig.mm, 1, &rest.back()));
        EXPECT_TRUE(own.frame().empty());
    }
}

// ---- The old range

TEST_ON_BOTH(Relocations, TheOldRangeLastsUntilTheBatchHasRun) {
    Leaving leaving(driver);
    Rig& rig = leaving.rig;
    Hold hold(rig);
    Work earlier(rig);
    leaving.own.expect(earlier, leaving.memory);
    earlier.submit();
    Work copies(rig);
    leaving.own.accept(copies, leaving.move);
    EXPECT_TRUE(leaving.keeps_old_range());
    copies.submit();
    EXPECT_TRUE(leaving.keeps_old_range());
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
    hold.release();
    leaving.own.verify();
    EXPECT_FALSE(leaving.keeps_old_range());
}

TEST(Relocations, TheOldRangeLastsForEarlierWorkOfAnotherQueueAndForBatchesThatNameIt) {
    for (const bool is_open : {false, true}) {
        SCOPED_TRACE(is_open ? "open" : "submitted");
        Leaving leaving;
        Rig& rig = leaving.rig;
        Hold hold(rig, kSecondGraphics);
        Work reader(rig, kSecondGraphics);
        leaving.own.expect(reader, leaving.memory);
        is_open ? void(reader.use(leaving.memory)) : void(reader.submit());

        Work copies(rig);
        leaving.own.accept(copies, leaving.move);
        copies.submit();
        rig.host().run_all();
        EXPECT_TRUE(leaving.keeps_old_range());
        if (is_open) reader.submit();
        EXPECT_TRUE(leaving.keeps_old_range());
        hold.release();
        rig.drain();
        EXPECT_FALSE(leaving.keeps_old_range());
    }
}

TEST_ON_BOTH(Relocations, TheCopyMayBeSubmittedWithoutATicketAheadOfTheBatch) {
    Leaving leaving(driver);
    Rig& rig = leaving.rig;
    Hold hold(rig);
    Work copies(rig);
    leaving.own.accept(copies, leaving.move);
    ASSERT_EQ(rig.test_commands->submit(kGraphics, {}, copies.finish_commands(), {}), VK_SUCCESS);
    uint64_t value = 0;
    OK(vidmm_submit(copies.batch(), VK_NULL_HANDLE, &value));
    copies.mark_submitted(value);
    EXPECT_TRUE(leaving.keeps_old_range());
    hold.release();
    leaving.own.verify();
}

TEST(Relocations, DestroyingFreesTheRangeAtOnceUnlessABatchHasNamedIt) {
    for (const bool is_named : {false, true}) {
        Rig rig;
        const vidmm_resource memory = allocate_raw(rig, MiB);
        const Hold hold(rig);
        rig.draw(is_named ? Resources{memory} : Resources{});
        rig.destroy(memory);
        OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
        EXPECT_EQ(rig.video_committed() != 0, is_named);
    }
}

// ---- Other answers

TEST(Relocations, EachDeclineInARowDoublesThePause) {
    for (const Answer answer : {Answer::decline, Answer::none, Answer::abandon}) {
        Leaving leaving;
        Rig& rig = leaving.rig;
        if (answer != Answer::none) OK(vidmm_decline(rig.mm, leaving.memory));
        for (const int pause : {8, 16, 32, 64, 128, 256, 512, 1024, 1024}) {
            // Silence becomes a decline one frame later.
            const int frames =
                leaving.frames_to_next_proposal(answer) - (answer == Answer::none ? 1 : 0);
            EXPECT_GE(frames, pause);
            EXPECT_LE(frames, pause + 1);
        }
        leaving.own.verify();
        EXPECT_EQ(rig.moved_bytes(), 0U);
    }
}

TEST(Relocations, AnAcceptEndsARowOfDeclines) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    for (int i = 0; i < 3; ++i) leaving.frames_to_next_proposal(Answer::decline);
    leaving.frames_to_next_proposal(Answer::accept);
    rig.set_budget(0);
    leaving.frames_to_next_proposal(Answer::decline);
    EXPECT_LE(leaving.frames_to_next_proposal(Answer::accept), 9);
}

TEST(Relocations, OtherMemoryLeavesInPlaceOfWhatWasDeclined) {
    Rig rig;
    OwnObjects own(rig);
    own.create(8, {.size = MiB, .flags = VIDMM_CREATE_DEDICATED});
    rig.set_budget(6 * MiB);
    const std::vector<vidmm_relocation> declined = own.frame(Answer::decline);
    ASSERT_FALSE(declined.empty());
    own.settle(4);
    EXPECT_LE(rig.video_committed(), 6 * MiB);
    for (const vidmm_relocation& move : declined) EXPECT_TRUE(rig.in_video(move.memory));
    own.verify();
}

TEST(Relocations, NoticesListOnlyWhatCanStillBeAccepted) {
    Rig rig;
    OwnObjects own(rig);
    own.create(5, kOwnBuffer);
    rig.set_budget(1);
    EXPECT_TRUE(rig.notices().relocations.empty());
    const std::vector<vidmm_relocation> moves = own.propose();
    ASSERT_EQ(moves.size(), 5U);
    EXPECT_EQ(rig.notices().relocations.size(), 5U);
    Work work(rig);
    own.accept(work, moves[0]);
    OK(vidmm_decline(rig.mm, moves[1].memory));
    own.destroy(moves[2].memory);
    OK(vidmm_pin(rig.mm, moves[3].memory));
    const std::vector<vidmm_relocation> left = rig.notices().relocations;
    ASSERT_EQ(left.size(), 1U);
    EXPECT_EQ(left[0].memory, moves[4].memory);
    work.submit();
    rig.maintain();
    REFUSED(VIDMM_ERROR_NOT_PROPOSED, "terrain", vidmm_decline(rig.mm, moves[4].memory));
    own.verify();
}

TEST_ON_BOTH(Relocations, AnAbandonedBatchPutsTheMemoryBack) {
    Leaving leaving(driver);
    Rig& rig = leaving.rig;
    Work work(rig);
    leaving.own.accept(work, leaving.move);
    EXPECT_FALSE(rig.in_video(leaving.memory));
    work.abandon();
    leaving.own.revert(leaving.memory);
    EXPECT_TRUE(rig.in_video(leaving.memory));
    EXPECT_TRUE(leaving.keeps_old_range());
    EXPECT_EQ(rig.stats().system_committed, 0U);
    EXPECT_EQ(rig.moved_bytes(), 0U);
    leaving.own.verify();
    leaving.frames_to_next_proposal(Answer::accept);
    leaving.own.verify();
}

TEST(Relocations, AfterAFailedSubmitTheBatchCanBeSubmittedAgainOrAbandoned) {
    for (const bool gives_up : {false, true}) {
        Leaving leaving;
        Rig& rig = leaving.rig;
        Work work(rig);
        leaving.own.accept(work, leaving.move);
        rig.emulation().fail_submit();
        EXPECT_LT(rig.attempt(CALL(work.try_submit())), 0);
        // Frames go by with the batch open.
        for (int frame = 0; frame < 3; ++frame) EXPECT_TRUE(leaving.own.frame().empty());
        rig.drain();
        EXPECT_TRUE(leaving.keeps_old_range());
        if (gives_up) {
            work.abandon();
            leaving.own.revert(leaving.memory);
        } else {
            work.submit();
        }
        leaving.own.verify();
        EXPECT_EQ(rig.in_video(leaving.memory), gives_up);
        EXPECT_EQ(rig.moved_bytes(), gives_up ? 0 : kOwnBuffer.size);
    }
}

TEST(Relocations, MemoryThatIsDestroyedWhileProposedLeavesNothing) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    leaving.own.destroy(leaving.memory);
    const Work work(rig);
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_accept(work.batch(), leaving.memory));
    EXPECT_EQ(committed_after_trim(rig), 0U);
}

TEST(Relocations, MemoryThatIsDestroyedAfterAnAcceptKeepsBothRangesForTheCopy) {
    enum Stage { kOpen, kSubmitted, kAbandoned };
    for (const Stage stage : {kOpen, kSubmitted, kAbandoned}) {
        SCOPED_TRACE(stage);
        Leaving leaving;
        Rig& rig = leaving.rig;
        Work work(rig);
        leaving.own.accept(work, leaving.move);
        leaving.own.expect(work, leaving.memory);
        if (stage == kSubmitted) work.submit();
        leaving.own.destroy(leaving.memory);
        EXPECT_TRUE(leaving.keeps_old_range());
        EXPECT_TRUE(rig.emulation().memory_info(leaving.move.to.memory).has_value());
        if (stage == kOpen) work.submit();
        if (stage == kAbandoned) work.abandon();
        EXPECT_EQ(committed_after_trim(rig), 0U);
    }
}

TEST(Relocations, APinBlocksTheProposalAndThereIsNoOtherUntilTheUnpin) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    OK(vidmm_pin(rig.mm, leaving.memory));
    {
        const Work work(rig);
        REFUSED(VIDMM_ERROR_PINNED, "terrain", vidmm_accept(work.batch(), leaving.memory));
    }
    for (int frame = 0; frame < 40; ++frame) EXPECT_TRUE(leaving.own.frame().empty());
    OK(vidmm_unpin(rig.mm, leaving.memory));
    leaving.own.settle(2);
    EXPECT_FALSE(rig.in_video(leaving.memory));
    leaving.own.verify();
}

TEST(Relocations, APinAfterAnAcceptHoldsTheNewRange) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    Work work(rig);
    leaving.own.accept(work, leaving.move);
    OK(vidmm_pin(rig.mm, leaving.memory));
    work.submit();
    rig.set_budget(0);
    leaving.own.settle(20);
    EXPECT_TRUE(is_same_range(leaving.own.range(leaving.memory), leaving.move.to));
    OK(vidmm_unpin(rig.mm, leaving.memory));
    leaving.own.settle(3);
    EXPECT_TRUE(rig.in_video(leaving.memory));
    leaving.own.verify();
}

TEST(Relocations, MemoryThatIsPinnedAfterAnAcceptStillGoesBackWithAnAbandonedBatch) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    Work work(rig);
    leaving.own.accept(work, leaving.move);
    OK(vidmm_pin(rig.mm, leaving.memory));
    work.abandon();
    leaving.own.revert(leaving.memory);
    rig.validate();
    for (int frame = 0; frame < 20; ++frame) EXPECT_TRUE(leaving.own.frame().empty());
    OK(vidmm_unpin(rig.mm, leaving.memory));
    leaving.frames_to_next_proposal(Answer::accept);
    leaving.own.verify();
}

TEST_ON_BOTH(Relocations, AnyMixOfAnswersWithFramesInFlightLosesNothing) {
    Rig rig({.driver = driver, .budget = 4 * MiB});
    OwnObjects own(rig);
    Resources all;
    for (uint32_t i = 0; i < 40; ++i) {
        all.push_back(own.create(i % 4 == 0 ? kOwnImage : Spec{.size = 48 * KiB * (i % 7 + 1)}));
    }
    std::mt19937 dice(1);
    const auto answer = [&] {
        return dice() % 2 == 0 ? Answer::accept : static_cast<Answer>(dice() % 4);
    };
    std::vector<uint64_t> values;
    for (size_t frame = 0; frame < 120; ++frame) {
        if (frame % 20 == 10) rig.set_budget((2 + dice() % 6) * MiB);
        own.frame(answer);
        Work work(rig);
        for (size_t i = 0; i < 6; ++i) {
            const vidmm_resource hot = all[(frame / 15 * 6 + i) % all.size()];
            OK(vidmm_touch(rig.mm, 1, &hot));
            if (i == frame % 6) own.expect(work, hot);
        }
        values.push_back(work.submit());
        if (frame >= 2) OK(vidmm_wait(rig.mm, kGraphics, values[frame - 2], VIDMM_NO_LIMIT));
    }
    own.verify();
    EXPECT_GT(rig.stats().paged_in_bytes, MiB);
    EXPECT_GT(rig.stats().paged_out_bytes, MiB);
}

TEST(Relocations, AHundredThousandRangesStayApart) {
    const size_t count = kIsSanitized ? 10'000 : 100'000;
    Rig rig({.backs_memory = false});
    std::mt19937 dice(2);
    Resources all(count);
    for (vidmm_resource& memory : all) memory = allocate_raw(rig, (1 + dice() % 16) * 4 * KiB);
    const uint64_t full = rig.video_committed();
    rig.set_budget(full / 4);
    for (int frame = 0; frame < 6; ++frame) accept_raw(rig);
    EXPECT_LE(rig.video_committed(), full / 4);
    all = rig.destroy_every_second(all);
    rig.set_budget(full / 2);
    for (int frame = 0; frame < 6; ++frame) accept_raw(rig);
    EXPECT_GT(rig.stats().paged_in_bytes, 0U);

    std::map<std::pair<VkDeviceMemory, uint64_t>, vidmm_memory_range> sorted;
    for (const vidmm_resource memory : all) {
        const vidmm_memory_range range = range_of(rig, memory);
        REQUIRE(sorted.emplace(std::pair(range.memory, range.offset), range).second);
    }
    vidmm_memory_range previous{};
    for (const auto& [start, range] : sorted) {
        REQUIRE(!overlap(previous, range));
        previous = range;
    }
}

TEST(Relocations, ALoadingThreadPinsAndDestroysWhileAnotherAnswers) {
    Rig rig({.execution = Execution::immediate, .backs_memory = false});
    std::atomic<int> frames = 0;
    std::atomic<bool> stop = false;
    const auto load = [&] {
        for (Resources loaded; frames < 200 && !stop;) {
            const vidmm_resource memory = loaded.emplace_back(allocate_raw(rig, 64 * KiB));
            OK(vidmm_pin(rig.mm, memory));
            const vidmm_memory_range filled = range_of(rig, memory);
            for (const int frame = frames; frames == frame && frame < 200 && !stop;)
                std::this_thread::yield();
            REQUIRE(is_same_range(range_of(rig, memory), filled));
            OK(vidmm_unpin(rig.mm, memory));
            if (loaded.size() < 8) continue;
            rig.destroy(loaded.front());
            loaded.erase(loaded.begin());
        }
    };
    const auto relocate = [&] {
        for (; frames < 200 && !stop; ++frames) {
            rig.set_budget(frames / 10 % 2 == 0 ? 0 : 1);
            rig.maintain();
            Work work(rig);
            for (const vidmm_relocation& move : rig.notices().relocations) {
                const vidmm_result result =
                    rig.attempt(CALL(vidmm_accept(work.batch(), move.memory)));
                REQUIRE(result == VIDMM_OK || result == VIDMM_ERROR_PINNED ||
                        result == VIDMM_ERROR_STALE_HANDLE);
            }
            work.submit();
            std::this_thread::yield();
        }
    };
    const vidmm_resource bystander =
        allocate_raw(rig, MiB, VIDMM_CREATE_MOVABLE | VIDMM_CREATE_DEDICATED);
    run_threads({load, relocate}, stop);
    EXPECT_FALSE(rig.in_video(bystander));
    for (const vidmm_resource memory : rig.children(0)) rig.destroy(memory);
    EXPECT_EQ(committed_after_trim(rig), 0U);
}

// ---- Calls that cannot do without the room

class RelocationsForRoom : public testing::TestWithParam<Answer> {
protected:
    // Does what the manual says until the call ends.
    vidmm_result serve(const Call& call) {
        constexpr int kMostRounds = 8;
        for (int round = 0; round < kMostRounds; ++round) {
            const vidmm_result result = rig.serve(call);
            if (result != VIDMM_MAINTAIN_FIRST) {
                EXPECT_GT(round, 0);
                return result;
            }
            own.frame(GetParam());
        }
        throw Failure(call.describe() + " keeps asking to maintain first");
    }

    void TearDown() override {
        EXPECT_LE(rig.emulation().local_usage().peak, 16 * MiB);
        own.verify();
    }

    Rig rig{{.budget = 16 * MiB}};
    OwnObjects own{rig};
    const Resources in_the_way = own.create(80, kOwnBuffer);
    const bool accepts = GetParam() == Answer::accept;
    const vidmm_result verdict = accepts ? VIDMM_OK : VIDMM_ERROR_OUT_OF_VIDEO_MEMORY;
};

INSTANTIATE_TEST_SUITE_P(Answers, RelocationsForRoom,
                         testing::Values(Answer::accept, Answer::decline, Answer::none,
                                         Answer::abandon));

TEST_P(RelocationsForRoom, APinnedResourceGetsItOrSpills) {
    vidmm_resource made = 0;
    ASSERT_EQ(
        serve(CALL(create_resource(rig.mm, {.size = 6 * MiB, .residence = VIDMM_PINNED}, &made))),
        VIDMM_OK);
    EXPECT_EQ(rig.in_video(made), accepts);
}

TEST_P(RelocationsForRoom, ARequiredResourceGetsItOrFails) {
    const vidmm_resource required = rig.create({.size = 6 * MiB, .residence = VIDMM_REQUIRED});
    Work work(rig);
    EXPECT_EQ(serve(CALL(work.try_use(required))), verdict);
    EXPECT_EQ(rig.in_video(required), accepts);
}

TEST_P(RelocationsForRoom, MovableMemoryForVideoMemoryOnlyGetsItOrFails) {
    const vidmm_memory_desc desc{.flags = VIDMM_CREATE_MOVABLE | VIDMM_CREATE_VIDEO_MEMORY_ONLY,
                                 .requirements = {6 * MiB, 256, ~0U}};
    vidmm_resource made = 0;
    EXPECT_EQ(serve(CALL(vidmm_allocate_memory(rig.mm, &desc, &made))), verdict);
    if (made == 0) return;
    EXPECT_TRUE(rig.in_video(made));
    rig.destroy(made);
}

// ---- Reports, misuse and loss

TEST(Relocations, AreCountedAndReportedWhenTheirBatchIsSubmitted) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    Work work(rig);
    leaving.own.accept(work, leaving.move);
    EXPECT_TRUE(rig.take_events().empty());
    work.submit();
    rig.drain();
    rig.set_budget(0);
    leaving.own.settle(3);

    const std::vector<vidmm_event> events = rig.take_events();
    ASSERT_EQ(events.size(), 2U);
    EXPECT_EQ(events[0].kind, VIDMM_EVENT_PAGED_OUT);
    EXPECT_EQ(events[0].reason, VIDMM_REASON_BUDGET);
    EXPECT_EQ(events[1].kind, VIDMM_EVENT_PAGED_IN);
    for (const vidmm_event& event : events) {
        EXPECT_EQ(event.resource, leaving.memory);
        EXPECT_EQ(event.tag, kOwnBuffer.tag);
        EXPECT_EQ(event.bytes, kOwnBuffer.size);
    }
    EXPECT_EQ(rig.stats().paged_out_bytes, kOwnBuffer.size);
    EXPECT_EQ(rig.stats().paged_in_bytes, kOwnBuffer.size);
}

TEST(Relocations, MisuseLeavesTheProposalStanding) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    const vidmm_resource pinned = allocate_raw(rig, KiB, 0);
    const vidmm_resource buffer = rig.create({.name = "a buffer"});
    Work work(rig);
    GIVES(VIDMM_ERROR_WRONG_KIND, vidmm_accept(work.batch(), pinned));
    GIVES(VIDMM_ERROR_WRONG_KIND, vidmm_decline(rig.mm, pinned));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "a buffer", vidmm_accept(work.batch(), buffer));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "a buffer", vidmm_decline(rig.mm, buffer));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "terrain",
            vidmm_set_add(rig.mm, rig.create_set(), leaving.memory, nullptr));
    REFUSED(VIDMM_ERROR_NOT_OFFERABLE, "terrain",
            vidmm_offer(rig.mm, 1, &leaving.memory, VIDMM_OFFER_LOW));
    Work ended(rig);
    ended.abandon();
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_accept(ended.batch(), leaving.memory));

    leaving.own.accept(work, leaving.move);
    REFUSED(VIDMM_ERROR_NOT_PROPOSED, "terrain", vidmm_accept(work.batch(), leaving.memory));
    REFUSED(VIDMM_ERROR_NOT_PROPOSED, "terrain", vidmm_decline(rig.mm, leaving.memory));
    work.submit();
    leaving.own.verify();
}

TEST(Relocations, OnlyRawMemoryWithoutAChainTakesTheFlag) {
    Rig rig;
    vidmm_resource made = 0;
    const VkMemoryAllocateFlagsInfo chained{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO};
    const vidmm_memory_desc desc{.flags = VIDMM_CREATE_MOVABLE,
                                 .requirements = {KiB, 1, ~0U},
                                 .allocate_next = &chained,
                                 .name = "culprit"};
    REFUSED(VIDMM_ERROR_NOT_MOVABLE, "culprit", vidmm_allocate_memory(rig.mm, &desc, &made));
    GIVES(VIDMM_ERROR_BAD_FLAGS, create_resource(rig.mm, {.flags = VIDMM_CREATE_MOVABLE}, &made));
    GIVES(VIDMM_ERROR_BAD_FLAGS,
          create_resource(rig.mm, {.format = kRgba8, .flags = VIDMM_CREATE_MOVABLE}, &made));
    EXPECT_TRUE(rig.children(0).empty());
}

TEST(Relocations, AfterALossAnAcceptedOneCanStillBeAbandoned) {
    Leaving leaving;
    Rig& rig = leaving.rig;
    Work work(rig);
    leaving.own.accept(work, leaving.move);
    rig.emulation().lose_device();
    GIVES(VIDMM_ERROR_DEVICE_LOST, work.try_submit());
    GIVES(VIDMM_ERROR_DEVICE_LOST, vidmm_maintain(rig.mm, kGraphics, nullptr, nullptr));
    work.abandon();
    EXPECT_TRUE(rig.in_video(leaving.memory));
}

}  // namespace
}  // namespace vidmm::test
