// Which patterns of returning resources count as a loop.
#include "core/policy/loop_detector.hpp"

#include <gtest/gtest.h>

#include "core/dice.hpp"

namespace vidmm::core::test {
namespace {

class Loops : public testing::Test {
protected:
    // In each tick one resource returns, after an absence within these bounds.
    void run(uint32_t ticks, uint32_t shortest, uint32_t longest) {
        for (const uint32_t end = now + ticks; now != end;) {
            detector.tick(++now);
            detector.note_return(now, static_cast<uint32_t>(dice.between(shortest, longest)), kMiB);
        }
    }

    Dice dice{1};
    LoopDetector detector;
    uint32_t now = 1000;
};

TEST_F(Loops, WithoutOneTheLongestAbsentIsTheMostRemote) {
    EXPECT_FALSE(detector.are_regular());
    EXPECT_LT(detector.remoteness(10), detector.remoteness(150));
}

TEST_F(Loops, InOneWhatLeftLastIsTheMostRemoteButForWhatIsOverdue) {
    run(600, 190, 210);
    ASSERT_TRUE(detector.are_regular());
    EXPECT_GT(detector.remoteness(10), detector.remoteness(150));
    EXPECT_GT(detector.remoteness(2000), detector.remoteness(10));
}

TEST_F(Loops, AbsencesOfAllLengthsAreNone) {
    run(3000, 50, 1000);
    EXPECT_FALSE(detector.are_regular());
}

TEST_F(Loops, TheGapsWithinAFrameAreNone) {
    run(600, 4, 4);
    EXPECT_FALSE(detector.are_regular());
}

TEST_F(Loops, OneLevelThatReturnsAllAtOnceIsNone) {
    for (int i = 0; i < 1000; ++i) detector.note_return(now, 200, kMiB);
    EXPECT_FALSE(detector.are_regular());
}

TEST_F(Loops, AFewSmallStraysDoNotHideOne) {
    run(600, 200, 200);
    for (int i = 0; i < 100; ++i) detector.note_return(now, 1000, 256);
    EXPECT_TRUE(detector.are_regular());
}

TEST_F(Loops, OneEndsWhenNothingReturns) {
    run(600, 200, 200);
    detector.tick(now + 100);
    EXPECT_TRUE(detector.are_regular());
    detector.tick(now + 2000);
    EXPECT_FALSE(detector.are_regular());
}

TEST_F(Loops, ANewLengthIsLearnt) {
    run(600, 100, 100);
    run(200, 400, 400);
    EXPECT_FALSE(detector.are_regular());
    run(10000, 400, 400);
    EXPECT_TRUE(detector.are_regular());
    EXPECT_GT(detector.remoteness(10), detector.remoteness(350));
}

TEST_F(Loops, OneOutlastsTheWrapOfTheTicks) {
    now = UINT32_MAX - 600;
    run(610, 200, 200);
    EXPECT_TRUE(detector.are_regular());
}

}  // namespace
}  // namespace vidmm::core::test
