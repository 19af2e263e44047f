// The arithmetic that says whether a request can fit, and which memory is to blame.
#include "core/parts_rig.hpp"

namespace vidmm::core::test {
namespace {

// It has 64 MiB of video memory. Sizes are in MiB.
class EstimatorRig : public PartsRig {
public:
    explicit EstimatorRig(uint64_t system = 256) : PartsRig({64 * kMiB, system * kMiB}) {}

    Resources fill_and_use(uint64_t size) {
        Resources resources = fill_block(size / 4, 4 * kMiB);
        use(resources);
        return resources;
    }

    // No estimate may change anything.
    Verdict assess(const RoomRequest& request, const CallContext& context = {}) {
        const auto before = snapshot();
        const Verdict verdict =
            parts.estimator.assess(request, parts.estimator.demand_of(request, context), context);
        EXPECT_EQ(snapshot(), before);
        return verdict;
    }
    Verdict assess_new(uint64_t size, const CallContext& context = {}, bool is_video = true) {
        const Placement placement = parts.creation.prepare(spec_of(size * kMiB));
        RoomRequest request = RoomRequest::for_new({&placement, 1});
        request.is_video = is_video;
        return assess(request, context);
    }
};

TEST(RoomEstimator, TheWholeBudgetFitsIfAllElseCanLeave) {
    EstimatorRig rig;
    rig.fill_and_use(64);
    const Verdict verdict = rig.assess_new(64);
    EXPECT_TRUE(verdict.fits);
    EXPECT_FALSE(verdict.is_crowded);
    EXPECT_EQ(verdict.shortfall, 0U);
    EXPECT_FALSE(rig.assess_new(65).fits);
}

TEST(RoomEstimator, BlamesVideoMemoryForWhatIsPinnedThere) {
    EstimatorRig rig;
    rig.create(PartsRig::spec_of(48 * kMiB, VIDMM_PINNED));
    EXPECT_TRUE(rig.assess_new(16).fits);
    const Verdict verdict = rig.assess_new(20);
    EXPECT_FALSE(verdict.fits);
    EXPECT_EQ(verdict.refusal().result, VIDMM_ERROR_OUT_OF_VIDEO_MEMORY);
    EXPECT_EQ(verdict.refusal().shortfall, 4 * kMiB);
}

TEST(RoomEstimator, ARequiredMemberOfASetTakesRoomForGood) {
    EstimatorRig rig;
    const Resources resources = rig.fill_and_use(16);
    ASSERT_TRUE(rig.parts.sets.add(rig.create({.kind = VIDMM_KIND_SET}), *resources[0], {}).ok());
    EXPECT_TRUE(rig.assess_new(60).fits);
    EXPECT_EQ(rig.assess_new(64).shortfall, 4 * kMiB);
}

TEST(RoomEstimator, IsCrowdedOnlyByItsOwnBatch) {
    EstimatorRig rig;
    const CallContext own{.batch = rig.reference(rig.fill_and_use(48)).number};
    const CallContext other{.batch = rig.reference({}).number};
    const Verdict verdict = rig.assess_new(20, own);
    EXPECT_TRUE(verdict.fits);
    EXPECT_TRUE(verdict.is_crowded);
    EXPECT_TRUE(verdict.lacks_video);
    // Asking again does not count the batch twice.
    EXPECT_FALSE(rig.assess_new(16, own).is_crowded);
    EXPECT_FALSE(rig.assess_new(20, other).is_crowded);
}

TEST(RoomEstimator, BlamesSystemMemoryIfItCannotTakeWhatMustLeave) {
    EstimatorRig rig(8);
    rig.fill_and_use(64);
    EXPECT_TRUE(rig.assess_new(8).fits);
    const Verdict verdict = rig.assess_new(20);
    EXPECT_FALSE(verdict.fits);
    EXPECT_EQ(verdict.refusal().result, VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY);
    EXPECT_EQ(verdict.shortfall, 12 * kMiB);
}

TEST(RoomEstimator, WhatIsOfferedOrWasNeverWrittenNeedsNoSystemMemory) {
    EstimatorRig rig(1);
    rig.fill_and_use(32);
    rig.fill_block(4, 4 * kMiB);
    for (Resource* resource : rig.fill_and_use(16)) rig.offer(*resource);
    EXPECT_TRUE(rig.assess_new(32).fits);
    EXPECT_EQ(rig.assess_new(40).shortfall, 7 * kMiB);
}

TEST(RoomEstimator, ARequestForSystemMemoryIsMeasuredThere) {
    EstimatorRig rig(32);
    EXPECT_TRUE(rig.assess_new(32, {}, false).fits);
    const Verdict verdict = rig.assess_new(40, {}, false);
    EXPECT_FALSE(verdict.fits);
    EXPECT_FALSE(verdict.lacks_video);
    EXPECT_EQ(verdict.shortfall, 8 * kMiB);
}

TEST(RoomEstimator, WithoutSystemMemoryAllLiveDataStays) {
    EstimatorRig rig(0);
    Resource& resident = rig.create(PartsRig::spec_of(48 * kMiB));
    const Verdict verdict = rig.assess_new(20);
    EXPECT_FALSE(verdict.fits);
    EXPECT_TRUE(verdict.lacks_video);
    rig.offer(resident);
    EXPECT_TRUE(rig.assess_new(20).fits);
}

TEST(RoomEstimator, HardLimitsLookPastTheDriversBudget) {
    EstimatorRig rig;
    rig.device.reports[kVideo].budget = 32 * kMiB;
    rig.parts.budget.refresh();
    EXPECT_FALSE(rig.assess_new(48).fits);
    EXPECT_TRUE(rig.assess_new(48, {.limits = Limits::hard}).fits);
}

TEST(RoomEstimator, CountsTheResidentPartOfAWorkingSet) {
    EstimatorRig rig;
    Resources wanted = rig.fill_and_use(48);
    wanted.push_back(&rig.create(PartsRig::spec_of(20 * kMiB)));
    for (Resource* resource : wanted) resource->is_in_working_set = true;
    const RoomRequest request = RoomRequest::for_resources(wanted);
    const RoomDemand needs = rig.parts.estimator.demand_of(request, {});
    EXPECT_EQ(needs.resident_bytes, in_video(48 * kMiB));
    EXPECT_EQ(needs.absent_bytes, in_video(20 * kMiB));
    EXPECT_EQ(rig.assess(request).shortfall, 4 * kMiB);
}

TEST(RoomEstimator, SmallRequestsCouldFitAroundAPinInASharedBlock) {
    EstimatorRig rig;
    const Resources resources = rig.fill_and_use(64);
    rig.parts.allocations.pin(*resources[0]->allocation);
    const Placement placement = rig.parts.creation.prepare(PartsRig::spec_of(kMiB));
    const RoomRequest request = RoomRequest::for_new({&placement, 1});
    const RoomDemand needs = rig.parts.estimator.demand_of(request, {});
    EXPECT_FALSE(rig.assess(request).fits);
    EXPECT_TRUE(rig.parts.estimator.could_fit_in_fixed_blocks(needs, {}));
    for (Resource* resource : resources) rig.parts.allocations.pin(*resource->allocation);
    EXPECT_FALSE(rig.parts.estimator.could_fit_in_fixed_blocks(needs, {}));
}

TEST(RoomEstimator, TheShortfallLeavesRoomForOtherReservations) {
    EstimatorRig rig;
    rig.fill_and_use(48);
    Reservation& reservation = rig.parts.reservations.find_or_add(1, true);
    reservation.holds_room = true;
    reservation.demand = in_video(10 * kMiB);
    const RoomEstimator& estimator = rig.parts.estimator;
    EXPECT_EQ(estimator.shortfall(in_video(6 * kMiB), {}), Amounts{});
    EXPECT_EQ(estimator.shortfall(in_video(20 * kMiB), {})[kVideo], 14 * kMiB);
    EXPECT_EQ(estimator.shortfall(in_video(20 * kMiB), {.reservation = reservation.id})[kVideo],
              4 * kMiB);
}

}  // namespace
}  // namespace vidmm::core::test
