// The choice of blocks to empty for a shortfall of budget.
#include <set>

#include "core/dice.hpp"
#include "core/parts_rig.hpp"

namespace vidmm::core::test {
namespace {

using Chosen = std::set<size_t>;
constexpr uint64_t kPlannedBlock = 8 * kMiB;

// Full blocks of four resources each.
class PlannerRig : public PartsRig {
public:
    explicit PlannerRig(size_t count, Machine machine = {}) : PartsRig(machine) {
        for (size_t i = 0; i < count; ++i) {
            contents.push_back(fill_block(4, kPlannedBlock / 4));
            blocks_.push_back(block_of(contents.back()));
        }
    }
    // This makes the first block the coldest.
    void use_in_order() {
        for (const Resources& resources : contents) use(resources);
    }

    // Returns the numbers of the blocks. No plan may change anything.
    Chosen plan(uint64_t shortfall, EvacuationRules rules = {}) {
        rules.shortfall = in_video(shortfall);
        const auto before = snapshot();
        const EvacuationPlan made = parts.planner.plan(rules, {});
        EXPECT_EQ(snapshot(), before);
        unmet_bytes = made.unmet_bytes;
        page_out_bytes = made.page_out_bytes;
        Chosen chosen;
        for (const Block* block : made.blocks)
            chosen.insert(static_cast<size_t>(std::ranges::find(blocks_, block) - blocks_.begin()));
        EXPECT_EQ(chosen.size(), made.blocks.size());
        return chosen;
    }

    std::vector<Resources> contents;  // By block.
    uint64_t unmet_bytes = 0;         // These two are of the last plan.
    uint64_t page_out_bytes = 0;

private:
    std::vector<const Block*> blocks_;
};

TEST(EvacuationPlanner, MeetsTheShortfallWithJustTheColdestBlocks) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        PlannerRig rig(6);
        const uint64_t shortfall = dice.between(1, 6 * kPlannedBlock);
        Chosen coldest;
        for (std::vector<size_t> rest{0, 1, 2, 3, 4, 5}; !rest.empty();) {
            const size_t block = dice.draw(rest);
            rig.use(rig.contents[block]);
            if (coldest.size() * kPlannedBlock < shortfall) coldest.insert(block);
        }
        EXPECT_EQ(rig.plan(shortfall), coldest);
        EXPECT_EQ(rig.unmet_bytes, 0U);
        EXPECT_EQ(rig.page_out_bytes, coldest.size() * kPlannedBlock);
    }
}

TEST(EvacuationPlanner, ChoosesNothingForNoShortfall) {
    PlannerRig rig(2);
    EXPECT_EQ(rig.plan(0), Chosen{});
    EXPECT_EQ(rig.unmet_bytes, 0U);
}

TEST(EvacuationPlanner, SparesAColdBlockThatALargerOneMakesNeedless) {
    PlannerRig rig(1);
    rig.use(rig.fill_block(1, kPlannedBlock / 4));
    rig.use_in_order();
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{0});
    EXPECT_EQ(rig.page_out_bytes, kPlannedBlock);
}

TEST(EvacuationPlanner, TakesOffersThenALowPriorityBeforeTheColdest) {
    PlannerRig rig(3);
    rig.use_in_order();
    for (Resource* resource : rig.contents[1])
        rig.parts.resource_calls.set_priority(*resource, VIDMM_PRIORITY_LOW);
    for (Resource* resource : rig.contents[2]) rig.offer(*resource);
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{2});
    EXPECT_EQ(rig.page_out_bytes, 0U);
    EXPECT_EQ(rig.plan(2 * kPlannedBlock), (Chosen{1, 2}));
}

TEST(EvacuationPlanner, TakesTheEmptiestOfBlocksThatAreEquallyHot) {
    PlannerRig rig(3);
    rig.use({rig.contents[0][0], rig.contents[0][1], rig.contents[1][0], rig.contents[2][0],
             rig.contents[2][1]});
    for (size_t i = 1; i < 4; ++i) rig.destroy(*rig.contents[1][i]);
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{1});
    EXPECT_EQ(rig.page_out_bytes, kPlannedBlock / 4);
}

TEST(EvacuationPlanner, NeverTakesABlockThatIsPinnedOrHoldsAnothersResource) {
    PlannerRig rig(3);
    rig.use_in_order();
    rig.parts.allocations.pin(*rig.contents[0][1]->allocation);
    Reservations::keep(rig.parts.reservations.find_or_add(1, true), *rig.contents[1][2]);
    EXPECT_EQ(rig.plan(3 * kPlannedBlock), Chosen{2});
    EXPECT_EQ(rig.unmet_bytes, 2 * kPlannedBlock);
}

TEST(EvacuationPlanner, WaitsForAnOpenBatchOnlyIfItMustOrNoCallIsWaiting) {
    PlannerRig rig(2);
    rig.use_in_order();
    rig.reference(rig.contents[0]);
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{1});
    EXPECT_EQ(rig.plan(2 * kPlannedBlock), (Chosen{0, 1}));
    EXPECT_EQ(rig.plan(kPlannedBlock, {.is_for_budget = true}), Chosen{0});
}

TEST(EvacuationPlanner, GainsNothingFromTheWorkingSetOrAKeptBatch) {
    for (const bool kept_may_leave : {true, false}) {
        SCOPED_TRACE(kept_may_leave);
        PlannerRig rig(3);
        rig.use_in_order();
        const EvacuationRules rules{.kept_batches = rig.reference(rig.contents[0]).bit(),
                                    .kept_may_leave = kept_may_leave};
        for (Resource* resource : rig.contents[1]) resource->is_in_working_set = true;
        for (size_t block = 0; block < 3; ++block)
            EXPECT_EQ(rig.parts.planner.is_kept(*rig.contents[block][0], rules), block != 2);
        EXPECT_EQ(rig.plan(kPlannedBlock, rules), Chosen{2});
        EXPECT_EQ(rig.unmet_bytes, 0U);
        rig.plan(2 * kPlannedBlock, rules);
        EXPECT_EQ(rig.unmet_bytes, kPlannedBlock);
    }
}

TEST(EvacuationPlanner, CountsTheRoomThatAKeptResourceTakesAgain) {
    PlannerRig rig(1);
    rig.use_in_order();
    rig.contents[0][0]->is_in_working_set = true;
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{0});
    EXPECT_EQ(rig.unmet_bytes, kPlannedBlock / 4);
}

TEST(EvacuationPlanner, KeepsWhatIsNotColdBesideAnIncomingResource) {
    PlannerRig rig(2);
    rig.use_in_order();
    for (int i = 0; i < 100; ++i) rig.use(rig.contents[0]);
    EXPECT_EQ(rig.plan(2 * kPlannedBlock, {.incoming = rig.contents[0][0]}), Chosen{1});
    EXPECT_EQ(rig.unmet_bytes, kPlannedBlock);
}

TEST(EvacuationPlanner, PagesOutNoMoreThanSystemMemoryTakes) {
    for (uint64_t system = kMiB; system <= 4 * kPlannedBlock; system += kMiB) {
        SCOPED_TRACE(system);
        PlannerRig rig(4, {.system = system});
        rig.use_in_order();
        rig.plan(3 * kPlannedBlock);
        EXPECT_LE(rig.page_out_bytes, system);
        // The blocks are full, so each byte that is gained has to be paged out.
        EXPECT_GE(rig.page_out_bytes + rig.unmet_bytes, 3 * kPlannedBlock);
        EXPECT_EQ(rig.unmet_bytes == 0, system >= 3 * kPlannedBlock);
    }
}

TEST(EvacuationPlanner, WhatWasNeverWrittenNeedsNoSystemMemory) {
    PlannerRig rig(2, {.system = kMiB});
    rig.use(rig.contents[0]);
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{1});
    EXPECT_EQ(rig.unmet_bytes, 0U);
    EXPECT_EQ(rig.page_out_bytes, 0U);
}

TEST(EvacuationPlanner, WithoutSystemMemoryOnlyHolesCanBeGained) {
    PlannerRig rig(2, {.video = 8192 * kMiB, .system = 0});
    rig.use_in_order();
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{});
    for (size_t i = 1; i < 4; ++i) rig.destroy(*rig.contents[1][i]);
    for (size_t i = 2; i < 4; ++i) rig.destroy(*rig.contents[0][i]);
    EXPECT_EQ(rig.plan(kPlannedBlock), Chosen{1});
    EXPECT_EQ(rig.unmet_bytes, 0U);
    EXPECT_EQ(rig.page_out_bytes, 0U);
}

TEST(EvacuationPlanner, GainsNoMoreThanAllHolesTogether) {
    PlannerRig rig(2, {.video = 8192 * kMiB, .system = 0});
    rig.use_in_order();
    for (size_t i = 1; i < 4; ++i) rig.destroy(*rig.contents[1][i]);
    for (size_t i = 2; i < 4; ++i) rig.destroy(*rig.contents[0][i]);
    // The holes are 10 MiB.
    rig.plan(12 * kMiB);
    EXPECT_GE(rig.unmet_bytes, 2 * kMiB);
}

}  // namespace
}  // namespace vidmm::core::test
