#include "support/testing.hpp"

namespace vidmm::test {
namespace {

void run_cycles(Rig& rig, const Resources& resources, int cycles) {
    for (int cycle = 0; cycle < cycles; ++cycle) {
        for (vidmm_resource resource : resources) rig.draw({resource});
    }
}

// Of 18 equal textures in room for 16, how many are paged in for each cycle once warm.
double paged_in_per_cycle(vidmm_policy policy) {
    constexpr uint64_t kTexture = MiB;
    constexpr int kMeasured = 16;
    Rig rig({.policy = policy, .budget = 16 * kTexture});
    const Resources textures = rig.create_filled(
        18, {.format = kRgba8, .width = 512, .height = 512, .residence = VIDMM_REQUIRED});
    run_cycles(rig, textures, 6);
    const uint64_t before = rig.stats().paged_in_bytes;
    run_cycles(rig, textures, kMeasured);
    const uint64_t paged_in = rig.stats().paged_in_bytes - before;
    for (vidmm_resource texture : textures) rig.verify(texture);
    return static_cast<double>(paged_in) / kTexture / kMeasured;
}

TEST(Eviction, ACycleJustOverTheBudgetPagesLittleMoreThanItsExcess) {
    EXPECT_LE(paged_in_per_cycle(VIDMM_POLICY_DEFAULT), 4);
    EXPECT_GE(paged_in_per_cycle(VIDMM_POLICY_LRU), 17);
}

TEST(Eviction, WhatIsNoLongerUsedLeavesBeforeWhatIs) {
    Rig rig({.budget = 8 * MiB});
    const Spec spec{.size = 512 * KiB, .residence = VIDMM_REQUIRED};
    run_cycles(rig, rig.create_filled(12, spec), 10);
    const Resources next_level = rig.create_filled(12, spec);
    run_cycles(rig, next_level, 4);
    const uint64_t before = rig.moved_bytes();
    run_cycles(rig, next_level, 4);
    EXPECT_EQ(rig.moved_bytes(), before);
}

TEST(Eviction, UsesWhileMemoryWasPlentifulCountWhenTheBudgetFalls) {
    for (const vidmm_policy policy : {VIDMM_POLICY_LRU, VIDMM_POLICY_ADAPTIVE}) {
        Rig rig({.policy = policy, .budget = 64 * MiB});
        const Resources all = rig.create_filled(
            16, {.size = 256 * KiB, .residence = VIDMM_REQUIRED, .flags = VIDMM_CREATE_DEDICATED});
        run_cycles(rig, all, 2);
        const Resources hot{all[0], all[3], all[8], all[15]};
        // Long enough for the others' ages to need a second digit in the sort.
        run_cycles(rig, hot, 70);
        rig.set_budget(MiB);
        rig.maintain();
        EXPECT_EQ(rig.count_in_video(hot), 4U);
        EXPECT_EQ(rig.count_in_video(all), 4U);
    }
}

TEST(Eviction, PreferredResourcesInACycleOverTheBudgetStopMoving) {
    for (const int count : {20, 48, 120}) {
        Rig rig({.budget = 4 * MiB});
        const Resources buffers =
            rig.create_filled(static_cast<uint32_t>(count), {.size = 256 * KiB});
        const auto frames = [&](int number) {
            for (int frame = 0; frame < number; ++frame) {
                run_cycles(rig, buffers, 1);
                rig.maintain();
            }
        };
        frames(6);
        const uint64_t before = rig.moved_bytes();
        frames(6);
        EXPECT_EQ(rig.moved_bytes(), before) << count << " buffers";
        EXPECT_EQ(rig.count_in_video(buffers), 16U);
    }
}

}  // namespace
}  // namespace vidmm::test
