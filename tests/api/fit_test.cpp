// The simulations' model of what fits, on cases that can be worked out on paper.
#include <bit>

#include "api/simulation/referee.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

using simulation::Holding;
using simulation::Need;
using simulation::Situation;
using simulation::Verdict;

// Sizes are in MiB. A budget of 1000 leaves 946 after the margin.
Situation card_with(uint64_t system, std::vector<Holding> holdings) {
    return {.video = {1000 * MiB, 1000 * MiB},
            .system = {system * MiB, system * MiB},
            .holdings = std::move(holdings),
            .has_batch = true};
}

Holding wanted_holding(uint64_t size, Need need = Need::video) {
    return {.size = size * MiB, .padded_size = size * MiB, .need = need};
}

// Its block is known by its size.
Holding resident_holding(uint64_t size, uint64_t block, bool Holding::*trait = nullptr) {
    Holding holding = wanted_holding(size, Need::none);
    holding.block = {std::bit_cast<VkDeviceMemory>(block), block * MiB, true};
    holding.has_contents = true;
    if (trait != nullptr) holding.*trait = true;
    return holding;
}

Verdict verdict_on(uint64_t system, std::vector<Holding> holdings) {
    return assess(card_with(system, std::move(holdings))).verdict;
}

TEST(FitModel, LeavesAMarginBetweenFittingAndNot) {
    EXPECT_EQ(verdict_on(4000, {wanted_holding(946)}), Verdict::fits);
    EXPECT_EQ(verdict_on(4000, {wanted_holding(947)}), Verdict::margin);
    EXPECT_EQ(verdict_on(4000, {wanted_holding(1000)}), Verdict::margin);
    EXPECT_EQ(verdict_on(4000, {wanted_holding(1001)}), Verdict::cannot_fit);
    EXPECT_EQ(verdict_on(4000, {wanted_holding(1001, Need::anywhere)}), Verdict::fits);
}

TEST(FitModel, CountsAPinnedResourceByItsBlockFromAboveAndByItsBytesFromBelow) {
    const Holding pinned = resident_holding(10, 200, &Holding::is_pinned);
    EXPECT_EQ(verdict_on(4000, {pinned, pinned, wanted_holding(746)}), Verdict::fits);
    EXPECT_EQ(verdict_on(4000, {pinned, wanted_holding(747)}), Verdict::margin);
    EXPECT_EQ(verdict_on(4000, {pinned, wanted_holding(991)}), Verdict::cannot_fit);
}

TEST(FitModel, LetsOnlyOffersLeaveOneHeap) {
    const Holding offered = resident_holding(600, 600, &Holding::is_offered);
    EXPECT_EQ(verdict_on(0, {offered, wanted_holding(500)}), Verdict::fits);
    EXPECT_EQ(verdict_on(0, {resident_holding(600, 600), wanted_holding(500)}),
              Verdict::cannot_fit);
}

TEST(FitModel, KnowsThatResourcesLeaveWhole) {
    const std::vector<Holding> holdings{resident_holding(600, 600), wanted_holding(500)};
    EXPECT_EQ(verdict_on(700, holdings), Verdict::fits);
    EXPECT_EQ(verdict_on(500, holdings), Verdict::margin);
    const simulation::Fit fit = assess(card_with(99, holdings));
    EXPECT_EQ(fit.verdict, Verdict::cannot_fit);
    EXPECT_TRUE(fit.may_blame_system && !fit.may_blame_video);
}

TEST(FitModel, WantsACrowdedCallRefusedExactlyTheThirdTime) {
    const Holding referenced = resident_holding(600, 600, &Holding::is_referenced);
    const simulation::Fit fit = assess(card_with(4000, {referenced, wanted_holding(500)}));
    ASSERT_EQ(fit.verdict, Verdict::crowded);
    const auto answer_after = [&](int rounds, vidmm_result answer) {
        simulation::Referee referee({});
        while (referee.rounds() < rounds) referee.judge(fit, VIDMM_SUBMIT_FIRST);
        referee.judge(fit, answer);
    };
    EXPECT_THROW(answer_after(1, VIDMM_ERROR_OUT_OF_VIDEO_MEMORY), Failure);
    EXPECT_NO_THROW(answer_after(2, VIDMM_ERROR_OUT_OF_VIDEO_MEMORY));
    EXPECT_THROW(answer_after(2, VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY), Failure);
    EXPECT_THROW(answer_after(2, VIDMM_SUBMIT_FIRST), Failure);
}

}  // namespace
}  // namespace vidmm::test
