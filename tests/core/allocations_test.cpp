// The life of an allocation: each transition that it may take, and some that it may not.
#include "core/parts_rig.hpp"

namespace vidmm::core::test {
namespace {

class AllocationLife : public testing::Test, public PartsRig {
protected:
    using State = Allocation::State;

    void TearDown() override { EXPECT_NO_THROW(parts.validate()); }

    HeldAllocation reserve() {
        return allocations.reserve(parts.blocks.take_free(request_of(kMiB)), Purpose::staging,
                                   kMiB);
    }
    // It has one hold, which is the caller's to release.
    Allocation& make_live() {
        const HeldAllocation held = reserve();
        allocations.retain(*held);
        return allocations[held->index];
    }
    // A submission that the GPU has yet to finish.
    Fence submit_work(uint32_t queue = 0) {
        submit(reference({}, queue));
        return {queue, parts.timelines.submitted()[queue]};
    }
    Allocation& make_retiring(Fence last_use) {
        Allocation& allocation = make_live();
        allocation.last_use = last_use;
        allocations.release(allocation);
        return allocation;
    }
    // Of a destroyed resource.
    Allocation& retire_for_spare() {
        Allocation& allocation = make_retiring({});
        allocations.set_purpose(allocation, Purpose::resource);
        allocation.may_become_spare = true;
        return allocation;
    }
    // Ends a frame that made and destroyed one resource.
    void churn(uint64_t limit = kMiB) {
        EXPECT_EQ(allocations.take_spare(request_of(kMiB), nullptr), nullptr);
        retire_for_spare();
        allocations.free_retired();
        allocations.age_spares(limit);
    }
    Allocation& make_spare() {
        churn();
        Allocation& allocation = retire_for_spare();
        allocations.free_retired();
        return allocation;
    }

    Allocations& allocations = parts.allocations;
    // The only spare block of a pool is kept, so it outlasts its allocations.
    Block& block = *parts.blocks.allocate(request_of(kMiB), 8 * kMiB, {});
};

TEST_F(AllocationLife, AReservedOneThatIsDroppedIsFreeAtOnce) {
    HeldAllocation held = reserve();
    const Allocation& allocation = *held;
    const uint32_t serial = allocation.serial();
    EXPECT_EQ(allocation.state(), State::reserved);
    EXPECT_EQ(allocations.bytes(Purpose::staging), kMiB);
    EXPECT_EQ(block.used, kMiB);
    EXPECT_EQ(block.live, 0U);
    held.reset();
    EXPECT_EQ(allocation.state(), State::free);
    EXPECT_NE(allocation.serial(), serial);
    EXPECT_EQ(allocations.bytes(Purpose::staging), 0U);
    EXPECT_EQ(block.used, 0U);
}

TEST_F(AllocationLife, OneIsLiveUntilItsLastHoldEnds) {
    Allocation& allocation = make_live();
    allocations.retain(allocation);
    allocations.release(allocation);
    EXPECT_EQ(allocation.state(), State::live);
    EXPECT_EQ(block.live, kMiB);
    allocations.release(allocation);
    EXPECT_EQ(allocation.state(), State::retiring);
    EXPECT_EQ(block.live, 0U);
    allocations.free_retired();
    EXPECT_EQ(allocation.state(), State::free);
}

TEST_F(AllocationLife, APurgeableOneIsNotLiveUntilItIsReclaimed) {
    Allocation& allocation = make_live();
    allocations.set_purgeable(allocation, true);
    EXPECT_EQ(allocation.state(), State::purgeable);
    EXPECT_EQ(block.live, 0U);
    EXPECT_EQ(block.used, kMiB);
    allocations.set_purgeable(allocation, false);
    EXPECT_EQ(allocation.state(), State::live);
    EXPECT_EQ(block.live, kMiB);
}

TEST_F(AllocationLife, APurgeableOneCanBeDetached) {
    Allocation& allocation = make_live();
    allocations.set_purgeable(allocation, true);
    allocations.release(allocation);
    EXPECT_EQ(allocation.state(), State::retiring);
    EXPECT_EQ(block.live, 0U);
}

TEST_F(AllocationLife, AnOrphanWaitsForEachOfItsBatchesAndThenForTheirWork) {
    Allocation& allocation = make_live();
    Batch& abandoned = reference({});
    Batch& submitted = reference({});
    Batch& unrelated = reference({});
    allocations.add_open_batches(allocation, abandoned.bit() | submitted.bit());
    allocations.release(allocation);
    EXPECT_EQ(allocation.state(), State::orphaned);
    submit(unrelated);
    finish();
    submit(submitted);
    EXPECT_EQ(allocation.state(), State::orphaned);
    parts.batches.abandon(abandoned);
    allocations.collect();
    EXPECT_EQ(allocation.state(), State::retiring);
    finish();
    EXPECT_EQ(allocation.state(), State::free);
}

TEST_F(AllocationLife, ARetiringOneIsFreedByItsOwnFenceAndNoEarlierOne) {
    // More values than there are lists to wait in.
    Fence last;
    for (int i = 0; i < 300; ++i) last = submit_work();
    const Allocation& allocation = make_retiring(last);
    while (++device.completed[0] < last.value()) {
        allocations.collect();
        ASSERT_EQ(allocation.state(), State::retiring) << device.completed[0];
    }
    allocations.collect();
    EXPECT_EQ(allocation.state(), State::free);
}

TEST_F(AllocationLife, ARetiringOneWaitsForEveryQueueThatUsedIt) {
    for (const uint32_t first : {0U, 1U}) {
        const Allocation& allocation =
            make_retiring(parts.timelines.join(submit_work(0), submit_work(1)));
        finish(first);
        EXPECT_EQ(allocation.state(), State::retiring);
        finish(1 - first);
        EXPECT_EQ(allocation.state(), State::free);
    }
}

TEST_F(AllocationLife, TheNextOwnerOfAReusedRangeFollowsTheOldWork) {
    const Fence work = submit_work();
    Allocation& old = make_retiring(work);
    const HeldAllocation fresh =
        allocations.reserve(allocations.reuse(old), Purpose::staging, kMiB);
    EXPECT_EQ(fresh->last_use, work);
    finish();
    EXPECT_EQ(old.state(), State::free);
    EXPECT_EQ(block.used, kMiB);
}

TEST_F(AllocationLife, ASpareKeepsItsRangeAndCanBeRevived) {
    Allocation& spare = make_spare();
    const uint32_t serial = spare.serial();
    EXPECT_EQ(spare.state(), State::spare);
    EXPECT_EQ(block.used, kMiB);
    EXPECT_EQ(allocations.take_spare(request_of(2 * kMiB), nullptr), nullptr);
    const HeldAllocation revived = allocations.take_spare(request_of(kMiB), nullptr);
    ASSERT_EQ(revived.get(), &spare);
    EXPECT_EQ(spare.state(), State::reserved);
    EXPECT_NE(spare.serial(), serial);
    EXPECT_EQ(allocations.take_spare(request_of(kMiB), nullptr), nullptr);
}

TEST_F(AllocationLife, ASpareIsFreedOnceItHasBeenIdleForLongEnough) {
    const Allocation& spare = make_spare();
    for (int frame = 0; frame < 16; ++frame) {
        ASSERT_TRUE(frame >= 8 || spare.state() == State::spare);
        parts.timelines.next_frame();
        allocations.age_spares(kMiB);
    }
    EXPECT_EQ(spare.state(), State::free);
}

TEST_F(AllocationLife, SparesAreKeptOnlyAfterChurnAndWithinTheirLimit) {
    const auto kept_of_three = [this] {
        for (int i = 0; i < 3; ++i) retire_for_spare();
        allocations.free_retired();
        const uint64_t kept = block.used / kMiB;
        allocations.free_spares();
        allocations.age_spares(8 * kMiB);
        return kept;
    };
    EXPECT_EQ(kept_of_three(), 0U);
    // That frame only destroyed.
    EXPECT_EQ(kept_of_three(), 0U);
    churn(2 * kMiB);
    EXPECT_EQ(kept_of_three(), 2U);
}

TEST_F(AllocationLife, NoSpareIsKeptInABlockThatIsBeingEmptied) {
    churn();
    const Allocation& allocation = retire_for_spare();
    parts.blocks.set_evacuation(block, Evacuation::budget);
    allocations.free_retired();
    EXPECT_EQ(allocation.state(), State::free);
}

TEST_F(AllocationLife, APinHoldsItAndFixesItsBlock) {
    Allocation& allocation = make_live();
    allocations.pin(allocation);
    allocations.release(allocation);
    EXPECT_EQ(allocation.state(), State::live);
    EXPECT_EQ(parts.budget.usage(kVideo).fixed, block.size);
    allocations.unpin(allocation);
    EXPECT_EQ(allocation.state(), State::retiring);
    EXPECT_EQ(parts.budget.usage(kVideo).fixed, 0U);
}

class AllocationLifeDeathTest : public AllocationLife {
protected:
    static constexpr const char* kAssertion = "allocations.cpp:.*not true";

    AllocationLifeDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(AllocationLifeDeathTest, AReservedOneCannotBeOffered) {
    EXPECT_DEATH(allocations.set_purgeable(*reserve(), true), kAssertion);
}

TEST_F(AllocationLifeDeathTest, ARetiringOneCannotBeHeldAgain) {
    EXPECT_DEATH(allocations.retain(make_retiring({})), kAssertion);
}

TEST_F(AllocationLifeDeathTest, ARetiringOneCannotBeReleasedAgain) {
    EXPECT_DEATH(allocations.release(make_retiring({})), kAssertion);
}

TEST_F(AllocationLifeDeathTest, ALiveOneCannotGiveUpItsRange) {
    EXPECT_DEATH(allocations.reuse(make_live()), kAssertion);
}

TEST_F(AllocationLifeDeathTest, OneThatMustStayCannotBeOffered) {
    Allocation& allocation = make_live();
    allocations.set_must_stay(allocation, true);
    EXPECT_DEATH(allocations.set_purgeable(allocation, true), kAssertion);
}

}  // namespace
}  // namespace vidmm::core::test
