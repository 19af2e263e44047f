#include <random>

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

// Equal required buffers, of which `room` fit, so that only the ranking decides what is missed.
class Scene {
public:
    Scene(size_t count, size_t room, vidmm_policy policy = VIDMM_POLICY_DEFAULT)
        : rig({.backs_memory = false, .policy = policy, .budget = room * kSize}), all_(count) {}

    // Draws `count` from `first` on, in equal submissions.
    void draw(size_t first, size_t count, size_t submissions = 1) {
        for (size_t part = 0; part < submissions; ++part) {
            Resources named;
            for (size_t i = count * part / submissions; i < count * (part + 1) / submissions; ++i) {
                vidmm_resource& buffer = all_[first + i];
                if (buffer != 0 && !rig.in_video(buffer)) ++misses;
                if (buffer == 0) buffer = rig.create({.size = kSize, .residence = VIDMM_REQUIRED});
                named.push_back(buffer);
            }
            rig.draw(named);
        }
    }

    // Returns the misses of the frames after the first few.
    size_t run(size_t frames, const std::function<void(size_t)>& draw_frame) {
        constexpr size_t kWarming = 12;
        for (size_t frame = 0; frame < kWarming + frames; ++frame) {
            if (frame == kWarming) misses = 0;
            draw_frame(frame);
            rig.frames(1);
        }
        return misses;
    }

    Rig rig;
    size_t misses = 0;

private:
    static constexpr uint64_t kSize = 256 * KiB;
    Resources all_;
};

TEST(Eviction, WhatIsDriftingOutOfTheFrameLeavesAtOnce) {
    // Each frame is 8 too large, and drops 6. Keeping those for a frame longer would miss all 8.
    Scene scene(400, 64);
    EXPECT_LE(scene.run(40, [&](size_t frame) { scene.draw(6 * frame, 72, 6); }), 40U * 3);
}

TEST(Eviction, BurstsOfSubmissionsThatUseNothingMovableDoNotHideTheCycle) {
    const auto misses_with_bursts_of = [](uint32_t longest) {
        Scene scene(72, 64);
        const vidmm_resource pinned =
            scene.rig.create({.residence = VIDMM_PINNED, .intent = VIDMM_INTENT_UPLOAD});
        std::mt19937 random(1);
        return scene.run(30, [&](size_t /*frame*/) {
            for (size_t part = 0; part < 6; ++part) {
                scene.draw(12 * part, 12);
                for (auto left = random() % (longest + 1); left > 0; --left) {
                    scene.rig.draw({pinned});
                }
            }
        });
    };
    EXPECT_EQ(misses_with_bursts_of(8), misses_with_bursts_of(0));
}

TEST(Eviction, AViewThatSweepsToAndFroMissesHardlyMoreThanUnderLru) {
    const auto misses_under = [](vidmm_policy policy) {
        Scene scene(160, 64, policy);
        std::mt19937 random(1);
        size_t position = 60;
        bool is_advancing = true;
        return scene.run(200, [&](size_t /*frame*/) {
            if (random() % 16 == 0) is_advancing = !is_advancing;
            if (position == 0 || position == 120) is_advancing = position == 0;
            position = is_advancing ? position + 2 : position - 2;
            scene.draw(position, 40, 4);
        });
    };
    EXPECT_LE(misses_under(VIDMM_POLICY_ADAPTIVE), misses_under(VIDMM_POLICY_LRU) * 11 / 10);
}

TEST(Eviction, LevelsInRotationMissFarLessThanUnderLru) {
    const auto misses_under = [](vidmm_policy policy) {
        // Each level is more than one eviction considers, so the right one has to be found.
        Scene scene(400, 320, policy);
        return scene.run(400, [&](size_t frame) { scene.draw(frame / 10 % 4 * 100, 100, 4); });
    };
    EXPECT_LE(misses_under(VIDMM_POLICY_ADAPTIVE), misses_under(VIDMM_POLICY_LRU) / 2);
}

// Whether, of two scenes that have been left, the one that was left first gives way to a third.
bool evicts_the_longer_absence(Scene& scene, size_t first) {
    scene.run(100, [&](size_t /*frame*/) { scene.draw(first, 24); });
    scene.run(20, [&](size_t /*frame*/) { scene.draw(first + 24, 24); });
    scene.run(20, [&](size_t /*frame*/) { scene.draw(first + 48, 8); });
    scene.draw(first + 56, 24);
    scene.misses = 0;
    scene.draw(first + 24, 24);
    return scene.misses == 0;
}

TEST(Eviction, OneLevelThatReturnsIsNoLap) {
    Scene scene(200, 64);
    const auto play = [&](size_t first, size_t count, size_t frames) {
        scene.run(frames, [&](size_t /*frame*/) { scene.draw(first, count); });
    };
    play(1, 50, 0);
    // Nor does an earlier, unrelated return make it one.
    play(0, 1, 0);
    play(1, 50, 10);
    play(0, 1, 0);
    play(60, 4, 500);
    play(1, 50, 10);
    EXPECT_TRUE(evicts_the_longer_absence(scene, 100));
}

TEST(Eviction, LapsThatHaveEndedNoLongerCount) {
    Scene scene(500, 64);
    scene.run(600, [&](size_t frame) { scene.draw(frame / 50 % 4 * 20, 20); });
    // As many levels again, none of which comes back.
    scene.run(600, [&](size_t frame) { scene.draw(80 + frame / 50 * 20, 20); });
    scene.run(400, [&](size_t /*frame*/) { scene.draw(0, 1); });
    EXPECT_TRUE(evicts_the_longer_absence(scene, 400));
}

TEST(Eviction, AHigherPriorityThatWasNeverUsedOutlastsHotResourcesHoweverLongItWaits) {
    Rig rig({.backs_memory = false, .budget = 4 * MiB});
    const Spec normal{.size = MiB, .residence = VIDMM_REQUIRED};
    const vidmm_resource high =
        rig.create({.size = MiB, .residence = VIDMM_REQUIRED, .priority = VIDMM_PRIORITY_HIGH});
    const Resources hot = rig.create_used(3, normal);
    rig.frames(20'000);
    for (int tick = 0; tick < 100; ++tick) rig.draw(hot);
    rig.create_used(1, normal);
    EXPECT_TRUE(rig.in_video(high));
}

TEST(Eviction, WhatWasNeverUsedLeavesBeforeWhatWasUsedEarlier) {
    Rig rig({.backs_memory = false, .budget = 4 * MiB});
    const Spec spec{.size = 256 * KiB, .residence = VIDMM_REQUIRED};
    const Resources used = rig.create_used(8, spec);
    rig.frames(100);
    Resources unused(8);
    for (vidmm_resource& each : unused) each = rig.create(spec);
    ASSERT_EQ(rig.count_in_video(unused), unused.size());
    rig.create_used(4, spec);
    EXPECT_EQ(rig.count_in_video(used), used.size());
}

TEST(Eviction, ASmallRequestEvictsAStaleLargeResourceBeforeAHotSmallOne) {
    Rig rig({.backs_memory = false, .budget = 8 * MiB});
    const Spec small{.size = 64 * KiB, .residence = VIDMM_REQUIRED};
    const Resources stale = rig.create_used(2, {.size = 2 * MiB, .residence = VIDMM_REQUIRED});
    rig.frames(100);
    const Resources hot = rig.create_used(64, small);
    for (int frame = 0; frame < 10; ++frame) {
        rig.draw(hot);
        rig.frames(1);
    }
    ASSERT_EQ(rig.count_in_video(stale) + rig.count_in_video(hot), 66U);
    rig.create_used(1, small);
    EXPECT_EQ(rig.count_in_video(hot), 64U);
}

TEST(Eviction, HotNeighboursOfHalfTheRequestAreMovedAside) {
    Rig rig({.budget = 8 * MiB});
    const Resources all = rig.create_filled(16, {.size = 512 * KiB, .residence = VIDMM_REQUIRED});
    Resources hot;
    for (size_t i = 0; i < all.size(); i += 2) hot.push_back(all[i]);
    run_cycles(rig, hot, 12);
    rig.create_used(1, {.size = MiB, .residence = VIDMM_REQUIRED});
    EXPECT_EQ(rig.count_in_video(hot), hot.size());
    rig.verify(all);
}

TEST(Eviction, NothingHotterIsEvictedToMoveANeighbourAside) {
    Rig rig({.backs_memory = false, .budget = 16 * MiB});
    const auto add = [&](uint64_t size) {
        return rig.create_used(1, {.size = size, .residence = VIDMM_REQUIRED})[0];
    };
    add(2 * MiB);
    const vidmm_resource warm = add(MiB);
    Resources hot{add(5 * MiB)};
    Resources crumbs;
    for (int repeat = 0; repeat < 8; ++repeat) {
        crumbs.push_back(add(128 * KiB));
        hot.push_back(add(896 * KiB));
    }
    for (int frame = 0; frame < 400; ++frame) {
        if (frame % 100 == 0) rig.draw({warm});
        rig.draw(hot);
    }
    add(3 * MiB);
    EXPECT_EQ(rig.count_in_video(hot), hot.size());
    EXPECT_EQ(rig.count_in_video(crumbs), crumbs.size());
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
        run_cycles(rig, hot, 70);
        rig.set_budget(MiB);
        rig.maintain();
        EXPECT_EQ(rig.count_in_video(hot), 4U);
        EXPECT_EQ(rig.count_in_video(all), 4U);
    }
}

TEST(Eviction, ALevelThatWasLoadedLongAgoTakesOverAsSoonAsTheOldOneIsCold) {
    Rig rig({.backs_memory = false, .budget = 4 * MiB});
    const Spec spec{.size = 256 * KiB};
    const Resources old_level = rig.create_used(16, spec);
    Resources new_level(8);
    for (vidmm_resource& each : new_level) each = rig.create(spec);
    const auto play = [&](const Resources& level, int frames) {
        for (int frame = 0; frame < frames; ++frame) {
            rig.draw(level);
            rig.maintain();
        }
    };
    play(old_level, 200);
    play(new_level, 10);
    EXPECT_EQ(rig.count_in_video(new_level), new_level.size());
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
