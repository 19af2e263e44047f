// Budgets and limits as real drivers report them.
#include <random>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

using devices::EmulationOptions;

constexpr Spec kLargeTexture{.format = kRgba8, .width = 2048, .height = 2048, .name = "texture"};
constexpr Spec kDepthBuffer{.format = VK_FORMAT_D32_SFLOAT,
                            .width = 2560,
                            .height = 1440,
                            .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                            .residence = VIDMM_PINNED,
                            .name = "depth"};

RigOptions placing_on(Profile profile) {
    return {.profile = profile,
            .execution = Execution::immediate,
            .backs_memory = false,
            .events = VIDMM_EVENT_BIT(VIDMM_EVENT_SPILLED)};
}

Spec required(Spec spec) {
    spec.residence = VIDMM_REQUIRED;
    return spec;
}

void leave_free(Rig& rig, uint64_t bytes) {
    const uint32_t heap = rig.emulation().video_heap();
    const uint64_t size = rig.emulation().memory_properties().memoryHeaps[heap].size;
    rig.emulation().set_other_processes(heap, size - bytes);
}

// Returns the bytes that were moved.
uint64_t draw_frames(Rig& rig, const Resources& scene, int count) {
    const uint64_t before = rig.moved_bytes();
    for (int frame = 0; frame < count; ++frame) {
        rig.draw(scene);
        rig.maintain();
    }
    return rig.moved_bytes() - before;
}

Resources load_scene(Rig& rig, uint64_t bytes) {
    std::mt19937 random(1);
    Resources scene;
    for (uint64_t loaded = 0; loaded < bytes; loaded += rig.query(scene.back()).size) {
        const uint32_t side = 256U << random() % 4;
        scene.push_back(rig.create({.format = kRgba8, .width = side, .height = side, .mips = 9}));
        rig.draw({scene.back()});
    }
    return scene;
}

TEST(DriverBudgets, AreExceededWhereNothingElseHelps) {
    for (const uint64_t free : {uint64_t{0}, 10 * MiB}) {
        Rig rig(placing_on(Profile::radv_discrete));
        leave_free(rig, free);
        EXPECT_LE(rig.stats().heaps[0].budget, free);
        int pressures = 0;
        rig.on_pressure = [&](uint64_t) { ++pressures; };
        const Resources scene{rig.create(required(kLargeTexture))};
        rig.draw(scene);
        EXPECT_GT(pressures, 0);
        const vidmm_resource member = rig.create(required({.size = 12 * MiB}));
        const vidmm_resource set = rig.create_set({member});
        draw_frames(rig, {set, scene[0]}, 3);
        EXPECT_EQ(draw_frames(rig, {set, scene[0]}, 20), 0U);
        EXPECT_EQ(rig.count_in_video({scene[0], member}), 2U);
        EXPECT_FALSE(rig.in_video(rig.create_used(1, kLargeTexture)[0]));
    }
}

TEST(DriverBudgets, ThatWereExceededAreStillFollowed) {
    Rig rig(placing_on(Profile::radv_discrete));
    rig.emulation().set_reported_budget(0, 400 * MiB);
    const Resources scene{rig.create(required({.size = 420 * MiB}))};
    draw_frames(rig, scene, 10);
    rig.emulation().set_reported_budget(0, 64 * MiB);
    EXPECT_EQ(draw_frames(rig, scene, 10), 0U);
    rig.destroy(scene[0]);
    draw_frames(rig, rig.create_used(50, {.size = 4 * MiB}), 20);
    EXPECT_LE(rig.video_committed(), 68 * MiB);
}

TEST(DriverBudgets, ASmallRiseIsFollowedOnlyIfItLasts) {
    Rig rig(placing_on(Profile::discrete));
    rig.emulation().set_reported_budget(0, 128 * MiB);
    const Resources scene = rig.create_used(160, {.size = MiB});
    draw_frames(rig, scene, 10);
    for (int frame = 0; frame < 140; ++frame) {
        rig.emulation().set_reported_budget(0, (frame % 2 == 0 ? 128 : 140) * MiB);
        ASSERT_EQ(draw_frames(rig, scene, 1), 0U);
    }
    draw_frames(rig, scene, 140);
    EXPECT_GT(rig.video_committed(), 132 * MiB);
}

TEST(DriverBudgets, AreExceededOnOneHeapAndForStagingToo) {
    Rig rig({.profile = Profile::integrated});
    rig.emulation().set_reported_budget(0, MiB);
    rig.verify(rig.create_filled(3, {.size = 4 * MiB}));
}

TEST(DriverBudgets, AreNotExceededPastTheHeapItself) {
    Rig rig(placing_on(Profile::radv_discrete));
    const Spec spec{.size = 512 * MiB,
                    .residence = VIDMM_PINNED,
                    .flags = VIDMM_CREATE_VIDEO_MEMORY_ONLY,
                    .name = "arena"};
    for (uint64_t count = rig.stats().heaps[0].size / spec.size; count != 0; --count) {
        rig.create(spec);
    }
    vidmm_resource excess = 0;
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "arena",
                        create_resource(rig.mm, spec, &excess));
}

TEST(DriverBudgets, LeaveTheCallersLimitAWall) {
    RigOptions options = placing_on(Profile::radv_discrete);
    options.budget = 12 * MiB;
    Rig rig(options);
    leave_free(rig, 0);
    Work work(rig);
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "texture",
                        work.try_use(rig.create(required(kLargeTexture))));
    EXPECT_EQ(rig.video_committed(), 0U);
}

TEST(DriverBudgets, APinnedResourceThatSpillsSaysSoOrFailsIfAskedTo) {
    Rig rig(placing_on(Profile::nvidia_linux));
    leave_free(rig, 20 * MiB);
    const Resources movable = rig.create_used(16, {.size = MiB});
    EXPECT_TRUE(rig.in_video(rig.create(kDepthBuffer)));
    EXPECT_LT(rig.count_in_video(movable), 8U);
    EXPECT_TRUE(rig.take_events().empty());

    const vidmm_resource second = rig.create(kDepthBuffer);
    EXPECT_FALSE(rig.in_video(second));
    const std::vector<vidmm_event> events = rig.take_events();
    ASSERT_EQ(events.size(), 1U);
    EXPECT_EQ(events[0].resource, second);
    EXPECT_NE(VIDMM_EVENTS_DEFAULT & VIDMM_EVENT_BIT(events[0].kind), 0U);

    Spec strict = kDepthBuffer;
    strict.flags = VIDMM_CREATE_VIDEO_MEMORY_ONLY;
    vidmm_resource third = 0;
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "depth",
                        create_resource(rig.mm, strict, &third));
    strict.residence = VIDMM_PREFERRED;
    REFUSED(VIDMM_ERROR_BAD_FLAGS, "depth", create_resource(rig.mm, strict, &third));
}

TEST(DriverBudgets, VideoMemoryOnlyAsksTheDriverBeforeItFails) {
    Rig rig(placing_on(Profile::radv_discrete));
    leave_free(rig, 0);
    Spec strict = kDepthBuffer;
    strict.flags = VIDMM_CREATE_VIDEO_MEMORY_ONLY;
    EXPECT_TRUE(rig.in_video(rig.create(strict)));
}

class StillScene : public testing::TestWithParam<Profile> {};

TEST_P(StillScene, MovesNothing) {
    Rig rig(placing_on(GetParam()));
    // An integrated GPU has nowhere to put what does not fit.
    const uint64_t percent = devices::describe_profile(GetParam()).is_integrated ? 40 : 110;
    const Resources scene = load_scene(rig, rig.stats().video_budget / 100 * percent);
    draw_frames(rig, scene, 30);
    EXPECT_EQ(draw_frames(rig, scene, kIsSanitized ? 10 : 100), 0U);
}

INSTANTIATE_TEST_SUITE_P(Placement, StillScene, testing::ValuesIn(devices::kAllProfiles),
                         [](const auto& one) {
                             std::string name(devices::profile_name(one.param));
                             std::erase(name, '-');
                             return name;
                         });

TEST(DriverBudgets, ADipCostsAboutItsSize) {
    RigOptions options = placing_on(Profile::discrete);
    options.emulate = [](EmulationOptions& emulate) { emulate.usage_rounding = 2 * MiB; };
    Rig rig(options);
    constexpr uint64_t kBudget = 3 * GiB + 12345;
    rig.emulation().set_reported_budget(0, kBudget);
    const Resources scene = load_scene(rig, kBudget / 10 * 11);
    draw_frames(rig, scene, 30);
    for (const uint64_t dip : {MiB, 8 * MiB, 40 * MiB, 100 * MiB, 500 * MiB}) {
        rig.emulation().set_reported_budget(0, kBudget - dip);
        const uint64_t moved = draw_frames(rig, scene, 20);
        EXPECT_LE(moved, dip <= 8 * MiB ? 0 : dip + dip / 2 + 32 * MiB) << dip;
        EXPECT_LE(rig.video_committed(), kBudget - dip + 16 * MiB);
        rig.emulation().set_reported_budget(0, kBudget);
        draw_frames(rig, scene, 20);
        EXPECT_GE(rig.video_committed(), kBudget / 100 * 95);
    }
}

TEST(Heaps, ThatAreTheSameMemoryAreAllUsedAndNeverCopiedBetween) {
    for (const Profile profile : {Profile::amd_apu_windows, Profile::amd_apu_radv}) {
        Rig rig(placing_on(profile));
        Resources scene{rig.create(required({.size = 300 * MiB}))};
        for (int count = 0; count < 384; ++count)
            scene.push_back(rig.create(required(kLargeTexture)));
        EXPECT_EQ(draw_frames(rig, scene, 5), 0U);
        EXPECT_EQ(rig.count_in_video(scene), scene.size());
        EXPECT_GT(rig.stats().video_budget, 7 * GiB);
    }
}

TEST(Heaps, ThatAResourceCannotUseAreNotCountedForIt) {
    Rig rig(placing_on(Profile::nvidia_bar));
    rig.emulation().set_reported_budget(0, 512 * MiB);
    const vidmm_resource offered =
        rig.create_used(1, {.size = MiB, .intent = VIDMM_INTENT_STREAM})[0];
    rig.offer({offered});
    rig.create_used(40, kLargeTexture);
    const vidmm_stats stats = rig.stats();
    EXPECT_LT(stats.video_available, 16 * MiB);
    EXPECT_EQ(rig.reclaim(offered), VIDMM_INTACT);

    Work work(rig);
    const vidmm_resource huge = rig.create(required({.size = 3 * GiB}));
    const vidmm_resource pinned = rig.create(
        {.size = 3 * GiB, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_VIDEO_MEMORY_ONLY});
    EXPECT_TRUE(rig.in_video(pinned));
    EXPECT_EQ(rig.serve(CALL(work.try_use(huge))), VIDMM_ERROR_OUT_OF_VIDEO_MEMORY);
    EXPECT_LE(rig.stats().video_budget, stats.heaps[0].size);
}

TEST(Heaps, AFailureToMapSendsMappedBuffersToAnotherType) {
    Rig rig({.profile = Profile::nvidia_bar});
    rig.emulation().fail_maps(1U << 4);
    const vidmm_resource dynamic = rig.create_filled({.flags = VIDMM_CREATE_DYNAMIC});
    const vidmm_resource stream =
        rig.create_filled({.residence = VIDMM_PINNED, .intent = VIDMM_INTENT_STREAM});
    EXPECT_EQ(rig.count_in_video({dynamic, stream}), 0U);
    Work work(rig);
    work.expect({.buffer = work.discard(dynamic, 2)}, rig.spec_of(dynamic), 2);
    work.submit();

    rig.emulation().fail_maps(~0U);
    vidmm_resource refused = 0;
    const Spec large{.size = 64 * MiB, .intent = VIDMM_INTENT_UPLOAD};
    REFUSED(VIDMM_ERROR_VULKAN, "vkMapMemory", create_resource(rig.mm, large, &refused));
    rig.emulation().fail_maps(0);
    EXPECT_TRUE(rig.in_video(rig.create({.size = 8 * MiB, .intent = VIDMM_INTENT_STREAM})));
}

TEST(DeviceLimits, RefuseAtOnceByNameAndDisturbNothing) {
    RigOptions options = placing_on(Profile::amd_discrete);
    options.emulate = [](EmulationOptions& emulate) { emulate.max_buffer_size = GiB; };
    options.budget = 512 * MiB;
    Rig rig(options);
    const Resources offered = rig.create_used(4, kLargeTexture);
    rig.create_used(20, kLargeTexture);
    rig.offer(offered);

    vidmm_resource made = 0;
    for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED}) {
        for (const uint32_t flags : {0U, uint32_t{VIDMM_CREATE_SLICE}}) {
            const Spec buffer{.size = GiB + 1, .residence = residence, .flags = flags};
            REFUSED(VIDMM_ERROR_BAD_SIZE, "maxBufferSize", create_resource(rig.mm, buffer, &made));
        }
        const Spec image{
            .format = kRgba8, .width = 8192, .height = 8192, .layers = 10, .residence = residence};
        REFUSED(VIDMM_ERROR_BAD_SIZE, "maxMemoryAllocationSize",
                create_resource(rig.mm, image, &made));
    }
    const vidmm_memory_desc raw{.requirements = {2560 * MiB, 256, ~0U}};
    REFUSED(VIDMM_ERROR_BAD_SIZE, "maxMemoryAllocationSize",
            vidmm_allocate_memory(rig.mm, &raw, &made));
    // What is larger than the whole budget needs no room made either.
    EXPECT_FALSE(rig.in_video(rig.create({.size = GiB, .residence = VIDMM_PINNED})));
    EXPECT_EQ(rig.moved_bytes() + rig.stats().discarded_bytes, 0U);
}

TEST(DeviceLimits, TheCountOfAllocationsIsNamedWhenItRunsOut) {
    Rig rig({.emulate = [](EmulationOptions& emulate) { emulate.allocation_limit = 8; }});
    const Spec spec{.residence = VIDMM_PINNED, .flags = VIDMM_CREATE_DEDICATED};
    for (int count = 0; count < 8; ++count) rig.create(spec);
    vidmm_resource made = 0;
    REFUSED(VIDMM_ERROR_TOO_MANY, "maxMemoryAllocationCount", create_resource(rig.mm, spec, &made));
}

}  // namespace
}  // namespace vidmm::test
