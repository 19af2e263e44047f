// Each figure of a replay means what the manual says.
#include <malloc.h>

#include "replay/script.hpp"

namespace vidmm::trace::replay::test {
namespace {

using Figures = OnBothDevices;
VIDMM_ON_BOTH_DEVICES(Figures);

TEST_P(Figures, NothingMovesOrWaitsWithoutPressure) {
    Script script;
    script.buffers(4, kMiB).add(CreateBuffer{5, 256, true});
    for (int frame = 0; frame < 10; ++frame) {
        script.add(Write{5, WriteMode::discard, 0, 64}).use({1, 2, 5}, {3});
        script.add(Write{5, WriteMode::no_overwrite, 64, 64}).use({1, 1, 5}, {1}).submit();
        script.use({4}).frame();
    }
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.trace.frames, 10U);
    EXPECT_EQ(outcome.trace.submissions, 20U);
    EXPECT_EQ(outcome.player.named_bytes, 40 * kMiB);
    EXPECT_EQ(outcome.player.miss_bytes, 0U);
    EXPECT_EQ(outcome.player.splits, 0U);
    EXPECT_EQ(outcome.manager.paged_out_bytes, 0U);
    EXPECT_EQ(outcome.manager.cpu_waits, 0U);
    EXPECT_GE(outcome.final_local_bytes, 4 * kMiB);
    // Each dynamic range once where it is used, and everything before it ends.
    EXPECT_EQ(outcome.verdict.verified_bytes, uint64_t{11} * 128 + 4 * kMiB);
}

TEST_P(Figures, MissesCountOnceABatchAndNeverAtFirstUse) {
    // Only one of the two fits.
    Script script;
    script.buffers(2, 3 * kMiB);
    for (int round = 0; round < 3; ++round) {
        script.use({1}).use({1}, {1}).submit().use({2, 2}).submit();
    }
    const Outcome outcome = script.replay(checked(GetParam(), 4 * kMiB, Residence::required));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.player.named_bytes, 18 * kMiB);
    EXPECT_EQ(outcome.player.miss_bytes, 12 * kMiB);
    EXPECT_GE(outcome.manager.paged_in_bytes, 12 * kMiB);
    EXPECT_LE(outcome.peak_local_bytes, 4 * kMiB);
}

TEST_P(Figures, ASystemUseCountsOnceForEachSubmissionOfTheTrace) {
    // The first is larger than the budget. The write splits its submission.
    Script script;
    script.buffers(1, 8 * kMiB).add(CreateBuffer{2, 256, true}).frame();
    script.use({1, 2}).use({1}).add(Write{2}).use({1, 2}).submit();
    script.use({}, {1}).frame();
    script.add(Write{.id = 1, .size = 64}).frame();  // Not a use.
    script.use({1}).add(Destroy{1}).buffers(1, 6 * kMiB).use({1});
    for (const Via via : {Via::api, Via::wddm}) {
        Options options = checked(GetParam(), 4 * kMiB);
        options.via = via;
        const Outcome outcome = script.replay(options);
        EXPECT_TRUE(is_clean(outcome));
        EXPECT_GE(outcome.player.splits, 1U);
        EXPECT_EQ(outcome.player.system_use_bytes, (3 * 8 + 6) * kMiB);
    }
}

TEST_P(Figures, WhatIsPagedInFirstOrLiesInTheOnlyHeapIsNoSystemUse) {
    Script script;
    script.buffers(2, 3 * kMiB).cycle(2, 3).use({1}).use({2}).frame();
    for (const Via via : {Via::api, Via::wddm}) {
        Options options = checked(GetParam(), 4 * kMiB, Residence::required);
        options.via = via;
        const Outcome paged = script.replay(options);
        EXPECT_GT(paged.manager.paged_in_bytes, 0U);
        EXPECT_EQ(paged.player.system_use_bytes, 0U);

        options = checked(GetParam());
        options.via = via;
        options.gpu.emulate->profile = devices::Profile::integrated;
        EXPECT_EQ(script.replay(options).bus_bytes(), 0U);
    }
}

TEST_P(Figures, ABatchLargerThanTheBudgetIsSplit) {
    Script script;
    script.buffers(12, kMiB);
    for (Id id = 1; id <= 12; ++id) script.use({}, {id});
    script.frame();
    const Outcome outcome = script.replay(checked(GetParam(), 4 * kMiB, Residence::required));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.trace.submissions, 1U);
    EXPECT_GE(outcome.player.splits, 2U);
    EXPECT_LE(outcome.peak_local_bytes, 4 * kMiB);
}

TEST_P(Figures, TheEmulatedHeapIsTwiceTheLargestBudget) {
    Script script;
    script.buffers(8, kMiB).add(Budget{6 * kMiB}).add(Budget{5 * kMiB});
    Options options = checked(GetParam());
    options.budget = parse_budget("50%");
    const Outcome outcome = script.replay(options);
    EXPECT_EQ(outcome.budget_bytes, 4 * kMiB);
    EXPECT_EQ(outcome.emulated_heap_bytes, 12 * kMiB);
}

TEST_P(Figures, AHeapNoLargerThanTheBudgetIsEnough) {
    for (const Residence residence : {Residence::preferred, Residence::required}) {
        Script script;
        script.buffers(16, kMiB).cycle(16, 2);
        Options options = checked(GetParam(), 8 * kMiB, residence);
        options.heap_factor = 1;
        const Outcome outcome = script.replay(options);
        EXPECT_TRUE(is_clean(outcome));
        EXPECT_EQ(outcome.emulated_heap_bytes, 8 * kMiB);
        EXPECT_GT(outcome.peak_local_bytes, 4 * kMiB);
    }
}

TEST_P(Figures, ALowerBudgetIsMetByTheEnd) {
    Script script;
    script.buffers(16, kMiB).cycle(16, 1).add(Budget{4 * kMiB}).cycle(2, 4);
    const Outcome outcome = script.replay(checked(GetParam(), 32 * kMiB));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_GE(outcome.peak_local_bytes, 16 * kMiB);
    EXPECT_LE(outcome.final_local_bytes, 4 * kMiB);
    EXPECT_GE(outcome.manager.paged_out_bytes, 12 * kMiB);
    // What moved is read after the move, and again at the end.
    EXPECT_GE(outcome.verdict.verified_bytes, 28 * kMiB);
}

TEST_P(Figures, ALowerBudgetEmptiesBlocksThatHoldSeveralOffers) {
    Script script;
    script.buffers(32, 256 * kKiB).frame().add(Trim{});
    // What is left fits the budget, but its blocks do not. Later offers lie earlier in them.
    for (Id id = 32; id >= 1; --id) {
        if (id % 2 == 1) script.add(Destroy{id});
        if (id % 2 == 0 && id % 8 != 0) script.add(Offer{id});
    }
    script.add(Budget{5 * kMiB}).frame();
    Options options = checked(GetParam());
    options.verify = false;  // Its reads would keep the destroyed ones' storage.
    const Outcome outcome = script.replay(options);
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_LE(outcome.final_local_bytes, 5 * kMiB);
}

TEST_P(Figures, TrimDropsOffersAndDiscardedOnesAreFilledAgain) {
    Script script;
    script.buffers(32, kMiB).use({1, 2, 3});
    script.add(Offer{1}).add(Reclaim{1});
    for (Id id = 2; id <= 32; id += 2) script.add(Offer{id, OfferPriority::low});
    script.add(Trim{}).add(Reclaim{2}).use({2}).frame().add(Destroy{4}).add(Trim{});
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.player.reclaimed_intact, 1U);
    EXPECT_EQ(outcome.player.reclaimed_discarded, 1U);
    EXPECT_EQ(outcome.manager.cpu_waits, 0U);
    EXPECT_LE(outcome.final_local_bytes, 20 * kMiB);
    EXPECT_GE(outcome.verdict.verified_bytes, 18 * kMiB);
}

TEST_P(Figures, VerificationTakesNoVideoMemory) {
    for (const devices::Profile profile : {devices::Profile::rebar, devices::Profile::integrated}) {
        Script script;
        script.buffers(4, kMiB).cycle(4, 2);
        Options options = checked(GetParam(), 32 * kMiB);
        options.gpu.emulate->profile = profile;
        const Outcome with = script.replay(options);
        options.verify = false;
        const Outcome without = script.replay(options);
        EXPECT_TRUE(is_clean(with));
        EXPECT_EQ(with.budget_bytes, 32 * kMiB);
        EXPECT_EQ(with.peak_local_bytes, without.peak_local_bytes);
        EXPECT_EQ(without.verdict.verified_bytes, 0U);
    }
}

TEST(FiguresOnALateGpu, PlainWritesOfUnwrittenBytesNeitherWaitNorSplit) {
    Script script;
    script.add(CreateBuffer{1, 256, true});
    for (const uint64_t first : {0U, 16U}) {
        script.add(Write{1, WriteMode::discard, 0, first}).use({1});
        for (const uint64_t offset : {128U, 16U, 200U})
            script.add(Write{1, WriteMode::sync, offset, 40}).use({1}).submit().use({1});
    }
    const Outcome outcome = script.replay(checked(devices::Driver::host));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.player.splits, 0U);
    EXPECT_EQ(outcome.manager.cpu_waits, 0U);
}

TEST(FiguresOnALateGpu, APlainWriteOfABusyDynamicBufferWaits) {
    Script script;
    script.add(CreateBuffer{1, 256, true});
    // The second write follows a discard that no use has seen, so it has nothing to wait for.
    script.add(Write{1, WriteMode::discard, 0, 16}).add(Write{1}).use({1}).add(Write{1}).use({1});
    const Outcome outcome = script.replay(checked(devices::Driver::host));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.player.splits, 1U);
    EXPECT_EQ(outcome.manager.cpu_waits, 1U);
}

TEST(FiguresOnALateGpu, PacingBoundsTheVersionsInFlight) {
    for (const bool has_frames : {true, false}) {
        Script script;
        script.add(CreateBuffer{1, kMiB, true});
        for (int turn = 0; turn < 300; ++turn) {
            script.add(Write{1, WriteMode::discard, 0, 16}).use({1});
            has_frames ? script.frame() : script.submit();
        }
        const Outcome outcome = script.replay(checked(devices::Driver::host));
        EXPECT_TRUE(is_clean(outcome));
        const uint64_t in_flight =
            has_frames ? Batches::kFramesInFlight : Batches::kBatchesInFlight;
        EXPECT_GE(outcome.manager.peak_rename_bytes, (in_flight - 1) * kMiB);
        EXPECT_LE(outcome.manager.peak_rename_bytes, 2 * (in_flight + 1) * kMiB);
        EXPECT_EQ(outcome.manager.cpu_waits, 0U);
    }
}

TEST(FiguresOnALateGpu, DiscardsThatNothingDrawsFromShareOneVersion) {
    for (const Via via : {Via::api, Via::wddm}) {
        Script script;
        script.add(CreateBuffer{1, kMiB, true});
        script.add(CreateImage{2, {VK_FORMAT_R8G8B8A8_UNORM, 512, 512}, false, true});
        for (int round = 0; round < 2; ++round) {
            for (uint32_t turn = 0; turn < 100; ++turn) {
                script.add(Write{1, WriteMode::discard, turn, turn % 3});
                script.add(
                    Write{.id = 2, .mode = WriteMode::discard, .box = {turn, 0, 0, 4, 4, 1}});
                if (round == 1) script.submit();
            }
            script.add(Write{1, WriteMode::discard, 0, 64}).use({1, 2});
        }
        Options options = checked(devices::Driver::host);
        options.via = via;
        const Outcome outcome = script.replay(options);
        EXPECT_TRUE(is_clean(outcome));
        EXPECT_LE(outcome.manager.peak_rename_bytes, 8 * kMiB);
        EXPECT_EQ(outcome.manager.cpu_waits, 0U);
        // Only what the last discards wrote: at both uses, and at the end.
        EXPECT_EQ(outcome.verdict.verified_bytes, 3U * (64 + 64));
    }
}

TEST(FiguresOnALateGpu, BuffersThatAreRemadeAndNotDrawnFromDoNotPileUp) {
    Script script;
    for (uint64_t turn = 0; turn < 100; ++turn) {
        script.add(CreateBuffer{1, kMiB - turn, true}).add(Write{1, WriteMode::discard, 0, 64});
        script.add(Destroy{1});
    }
    Options options = checked(devices::Driver::host);
    options.verify = false;  // Its reads would keep the destroyed ones' storage.
    const Outcome outcome = script.replay(options);
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_LE(outcome.manager.peak_rename_bytes, 4 * kMiB);
}

TEST(FiguresOnALateGpu, BothFacesCountTheSplitsThatLocksCause) {
    Script script;
    script.add(CreateBuffer{1, 64, true});
    for (int turn = 0; turn < 10; ++turn) script.add(Write{1}).use({1});
    script.frame();
    for (const Via via : {Via::api, Via::wddm}) {
        Options options = checked(devices::Driver::host);
        options.via = via;
        options.verify = false;
        EXPECT_EQ(script.replay(options).player.splits, 9U);
    }
}

TEST(FiguresOnALateGpu, TheKernelsSplitsCountAndOrdinaryFlushesDoNot) {
    Script script;
    script.buffers(12, kMiB).frame().cycle(12, 1).submit().submit();
    Options options = checked(devices::Driver::host, 4 * kMiB, Residence::required);
    options.via = Via::wddm;
    options.verify = false;
    const uint64_t of_filling = script.replay(options).player.splits;
    script.cycle(12, 1);
    EXPECT_EQ(script.replay(options).player.splits, of_filling);
    for (Id id = 1; id <= 12; ++id) script.use({id});
    EXPECT_GE(script.replay(options).player.splits, of_filling + 2);
}

TEST(ReplayMemory, DoesNotGrowWithTheTrace) {
    const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    if (heap_bytes() == 0) GTEST_SKIP() << "a sanitizer has replaced malloc";

    Script script;
    script.buffers(40, 8 * kKiB).add(CreateBuffer{41, 256, true});
    for (Id turn = 0; turn < 8000; ++turn) {
        script.add(CreateBuffer{100 + turn, 100}).add(Write{41, WriteMode::discard, turn % 200});
        script.use({41, 100 + turn}, {1 + turn % 40}).add(Destroy{100 + turn}).frame();
    }
    size_t early = 0;
    size_t late = 0;
    uint64_t reports = 0;
    Options options = checked(devices::Driver::host, 256 * kKiB, Residence::required);
    options.on_progress = [&](double, uint64_t frames) {
        size_t& most = frames < 2000 ? early : late;
        most = std::max(most, heap_bytes());
        ++reports;
    };
    const Outcome outcome = script.replay(options);
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_GT(outcome.manager.paged_in_bytes, 0U);
    EXPECT_GT(reports, 20U);
    // Eight bytes for each of the later events would be 240 kB.
    EXPECT_LE(late, early + 128 * kKiB);
}

using MemoryAllocations = OnBothDevices;
VIDMM_ON_BOTH_DEVICES(MemoryAllocations);

TEST_P(MemoryAllocations, AreThoseOfTheTraceAlone) {
    for (const Via via : {Via::api, Via::wddm}) {
        Options options = checked(GetParam());
        options.via = via;
        Script script;
        EXPECT_EQ(script.replay(options).memory_allocations, 0U);
        script.buffers(1, kMiB).cycle(1, 1);
        EXPECT_GT(script.replay(options).memory_allocations, 0U);
    }
}

}  // namespace
}  // namespace vidmm::trace::replay::test
