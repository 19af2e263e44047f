// How the budget follows the driver's reports, and where it holds still.
#include "core/memory/budget.hpp"

#include <gtest/gtest.h>

#include "core/dice.hpp"
#include "core/fake_device.hpp"

namespace vidmm::core::test {
namespace {

// The driver's budget is half of the heap, and all of it is committed.
class FullBudget : public testing::Test {
protected:
    static constexpr uint64_t kFull = 1024 * kMiB;

    FullBudget() {
        report(kFull);
        commit(kFull);
    }
    void commit(uint64_t bytes) { budget.usage_of_heap(kVideo).committed = bytes; }
    // Takes one frame, and returns the limit after it.
    uint64_t report(uint64_t bytes, uint64_t others = 0) {
        device.reports[kVideo] = {bytes, budget.usage(kVideo).committed + others};
        budget.refresh();
        budget.next_frame(++frame);
        return budget.limit(kVideo);
    }

    FakeDevice device{2 * kFull, kFull};
    Budget budget{device, 0};
    uint64_t frame = 0;
};

TEST_F(FullBudget, HoldsStillWhileTheReportsJitter) {
    Dice dice(1);
    for (int i = 0; i < 1000; ++i) {
        ASSERT_EQ(report(dice.between(kFull - 2 * kMiB, kFull + 2 * kMiB)), kFull) << i;
        ASSERT_FALSE(budget.is_exceeded());
    }
}

TEST_F(FullBudget, FollowsALargeDropAndALargeRiseAtOnce) {
    EXPECT_EQ(report(kFull - 200 * kMiB), kFull - 200 * kMiB);
    EXPECT_EQ(budget.excess()[kVideo], 200 * kMiB);
    EXPECT_EQ(budget.heaps_over_budget(), 1U << kVideo);
    EXPECT_EQ(report(kFull + 200 * kMiB), kFull + 200 * kMiB);
    EXPECT_FALSE(budget.is_exceeded());
}

TEST_F(FullBudget, SmallDropsAddUp) {
    for (uint64_t drop = kMiB; drop <= 200 * kMiB; drop += kMiB) report(kFull - drop);
    EXPECT_EQ(budget.limit(kVideo), kFull - 200 * kMiB);
}

TEST_F(FullBudget, GivesNoRoomDuringASmallDrop) {
    commit(kFull - kMiB);
    report(kFull - 2 * kMiB);
    EXPECT_FALSE(budget.is_exceeded());
    EXPECT_EQ(budget.room(kVideo, Limits::estimated), 0U);
}

TEST_F(FullBudget, FollowsASmallRiseOnlyIfItLasts) {
    constexpr uint64_t kRaised = kFull + 8 * kMiB;
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(report(i % 4 == 3 ? kFull : kRaised), kFull) << i;
    for (int i = 0; i < 1000; ++i) report(kRaised);
    EXPECT_EQ(budget.limit(kVideo), kRaised);
}

TEST_F(FullBudget, FollowsEachReportOnceThereIsRoom) {
    commit(kFull / 2);
    EXPECT_EQ(report(kFull + kMiB), kFull + kMiB);
    EXPECT_EQ(report(kFull - kMiB), kFull - kMiB);
}

TEST_F(FullBudget, LeavesOutWhatOthersUseAndWhatTheHeapLacks) {
    EXPECT_EQ(report(kFull, 300 * kMiB), kFull - 300 * kMiB);
    EXPECT_EQ(report(100 * kFull), 2 * kFull);
}

TEST_F(FullBudget, ARefusalBindsEvenTheHardLimitUntilTheNextRefresh) {
    EXPECT_EQ(budget.room(kVideo, Limits::hard), kFull);
    budget.note_refusal(kVideo, 64 * kMiB);
    budget.read_reports();
    EXPECT_LT(budget.room(kVideo, Limits::hard), 64 * kMiB);
    EXPECT_FALSE(budget.is_exceeded());
    budget.refresh();
    EXPECT_EQ(budget.room(kVideo, Limits::hard), kFull);
}

TEST_F(FullBudget, TheCallersLimitIsExactAndBindsOnlyVideoMemory) {
    budget.set_callers_limit(kFull - 1);
    EXPECT_EQ(budget.excess()[kAllVideo], 1U);
    EXPECT_EQ(budget.room(kVideo, Limits::hard), 0U);
    EXPECT_EQ(budget.room(kSystem, Limits::estimated), kFull);
    budget.set_callers_limit(0);
    EXPECT_FALSE(budget.is_exceeded());
}

}  // namespace
}  // namespace vidmm::core::test
