#include <random>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

VkMemoryPropertyFlags properties_of(Rig& rig, vidmm_resource resource) {
    const uint32_t type = rig.query(resource).memory_type;
    return rig.emulation().memory_properties().memoryTypes[type].propertyFlags;
}

TEST(Placement, IntentChoosesTheMemoryTypeOnEveryProfile) {
    for (const Profile profile : devices::kEmulatedProfiles) {
        SCOPED_TRACE(devices::profile_name(profile));
        Rig rig({.profile = profile});
        const bool has_one_heap = profile == Profile::integrated;
        const bool maps_video = profile != Profile::discrete && profile != Profile::noncoherent;
        const vidmm_resource gpu = rig.create({});
        const vidmm_resource upload = rig.create({.intent = VIDMM_INTENT_UPLOAD});
        const vidmm_resource readback = rig.create({.intent = VIDMM_INTENT_READBACK});
        const vidmm_resource stream = rig.create({.intent = VIDMM_INTENT_STREAM});

        EXPECT_EQ(rig.emulation().memory_info(rig.query(gpu).memory)->heap, 0U);
        EXPECT_EQ(rig.in_video(upload), has_one_heap);
        EXPECT_EQ(rig.in_video(readback), has_one_heap);
        EXPECT_TRUE(properties_of(rig, readback) & VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
        EXPECT_EQ(rig.in_video(stream), maps_video);
        Work work(rig);
        EXPECT_EQ(work.use(gpu).buffer.data, nullptr);
        for (vidmm_resource mapped : {upload, readback, stream}) {
            EXPECT_NE(work.use(mapped).buffer.data, nullptr);
        }
    }
}

TEST(Placement, AFullMappableHeapOverflowsIntoSystemMemory) {
    Rig rig({.profile = Profile::small_bar, .backs_memory = false});
    const Resources buffers = rig.create_used(300, {.size = MiB, .flags = VIDMM_CREATE_DYNAMIC});
    const size_t in_video = rig.count_in_video(buffers);
    EXPECT_GE(in_video, 200U);
    EXPECT_LE(in_video, 256U);
    for (vidmm_resource buffer : buffers) {
        REQUIRE(properties_of(rig, buffer) & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    }
}

TEST(Placement, APinnedResourceFallsBackToSystemMemory) {
    Rig rig({.budget = 8 * MiB});
    const Resources buffers = rig.create_filled(6, {.size = 2 * MiB, .residence = VIDMM_PINNED});
    EXPECT_EQ(rig.count_in_video(buffers), 4U);
    rig.verify(buffers);
}

TEST(Placement, FullSystemMemoryIsItsOwnError) {
    Rig rig({.system_heap = 16 * MiB});
    const Spec spec{
        .size = 12 * MiB, .residence = VIDMM_PINNED, .intent = VIDMM_INTENT_UPLOAD, .name = "ring"};
    const vidmm_resource first = rig.create(spec);
    vidmm_resource second = 0;
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY, "ring",
                        create_resource(rig.mm, spec, &second));
    rig.destroy(first);
    rig.create(spec);
}

TEST(Placement, HonoursTheAlignmentAskedFor) {
    Rig rig;
    Work work(rig);
    for (uint32_t alignment = 1; alignment <= 64 * KiB; alignment *= 4) {
        const vidmm_resource buffer = rig.create({.size = 3, .alignment = alignment});
        EXPECT_EQ(rig.query(buffer).memory_offset % alignment, 0U);
        for (const uint32_t flags : {VIDMM_CREATE_SLICE, VIDMM_CREATE_DYNAMIC}) {
            const vidmm_resource slice =
                rig.create({.size = 3, .flags = flags, .alignment = alignment});
            EXPECT_EQ(work.use(slice).buffer.offset % alignment, 0U);
            if (flags == VIDMM_CREATE_DYNAMIC) {
                EXPECT_EQ(work.discard(slice, 1).offset % alignment, 0U);
            }
        }
    }
}

TEST_ON_BOTH(Placement, ADedicatedResourceHasMemoryOfItsOwnWhereverItGoes) {
    Rig rig({.driver = driver});
    const vidmm_resource neighbour = rig.create({});
    const vidmm_resource image =
        rig.create_filled({.format = kRgba8, .flags = VIDMM_CREATE_DEDICATED});
    const vidmm_resource_info info = rig.query(image);
    EXPECT_NE(info.memory, rig.query(neighbour).memory);
    EXPECT_EQ(rig.emulation().memory_info(info.memory)->size, info.size);
    EXPECT_TRUE(rig.emulation().memory_info(info.memory)->is_dedicated);

    rig.set_budget(1);
    rig.frames(3);
    EXPECT_FALSE(rig.in_video(image));
    rig.verify(image);
    EXPECT_EQ(rig.video_committed(), 0U);
}

TEST(Placement, PassesPrioritiesToTheDriver) {
    Rig rig;
    REQUIRE((rig.gpu.manager_desc().features & VIDMM_FEATURE_MEMORY_PRIORITY) != 0);
    float previous = -1;
    for (int priority = VIDMM_PRIORITY_MINIMUM; priority <= VIDMM_PRIORITY_MAXIMUM; ++priority) {
        const vidmm_resource buffer = rig.create(
            {.flags = VIDMM_CREATE_DEDICATED, .priority = static_cast<vidmm_priority>(priority)});
        const float given = rig.emulation().memory_info(rig.query(buffer).memory)->priority;
        EXPECT_GT(given, previous);
        previous = given;
    }
}

TEST(Placement, AnImageInAHoleBetweenBuffersSharesNoPageWithEither) {
    Rig rig;
    rig.create({.size = 1024});
    const vidmm_resource middle = rig.create({.size = 1280});
    rig.create({.size = 1024});
    rig.destroy(middle);
    rig.create({.format = kRgba8, .width = 20, .height = 15});
    EXPECT_EQ(rig.emulation().check_granularity(), 0U);
}

TEST(Placement, BuffersAndImagesStayOnSeparatePagesThroughChurnAndCompaction) {
    for (const uint64_t granularity : {KiB, 64 * KiB}) {
        Rig rig({.granularity = granularity});
        std::mt19937 random(17);
        Resources live;
        for (int step = 0; step < 1500; ++step) {
            const auto side = static_cast<uint32_t>(1 + random() % 40);
            live.push_back(random() % 2 == 0
                               ? rig.create({.size = 1 + random() % 3000})
                               : rig.create({.format = kRgba8, .width = side, .height = 15}));
            if (random() % 2 == 0) {
                std::swap(live[random() % live.size()], live.back());
                rig.destroy(live.back());
                live.pop_back();
            }
        }
        rig.drain();
        EXPECT_EQ(rig.emulation().check_granularity(), 0U);
        rig.trim();
        EXPECT_EQ(rig.emulation().check_granularity(), 0U);
    }
}

TEST_ON_BOTH(Placement, NeighboursInMemoryThatIsNotCoherentKeepTheirBytes) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    for (const uint32_t flags : {0U, uint32_t{VIDMM_CREATE_SLICE}}) {
        const Spec spec{.size = 100, .intent = VIDMM_INTENT_UPLOAD, .flags = flags};
        const vidmm_resource by_cpu = rig.create(spec);
        const vidmm_resource by_gpu = rig.create(spec);
        for (const bool reads_before_unlock : {false, true}) {
            const uint64_t seed = reads_before_unlock ? 10 : 20;
            const vidmm_mapping mapping = rig.lock(by_cpu);
            write_pattern(mapping.data, seed, 100);
            Work work(rig);
            work.overwrite(by_gpu, seed + 1);
            work.submit();
            rig.drain();
            if (reads_before_unlock) rig.verify(by_gpu, seed + 1);
            rig.unlock(by_cpu, mapping);

            Work reader(rig);
            reader.expect(by_cpu, seed);
            reader.expect(by_gpu, seed + 1);
            reader.submit();
        }
    }
}

TEST(Placement, AKeptPointerIsFlushedAndInvalidatedOnRequest) {
    Rig rig({.profile = Profile::noncoherent});
    const vidmm_resource buffer =
        rig.create({.size = 1000, .residence = VIDMM_PINNED, .intent = VIDMM_INTENT_READBACK});
    vidmm_buffer_range range{};
    OK(vidmm_get_buffer(rig.mm, buffer, &range));
    write_pattern(range.data, 1, 1000);
    OK(vidmm_flush_mapped(rig.mm, buffer, 0, 301));
    OK(vidmm_flush_mapped(rig.mm, buffer, 301, 0));

    Work work(rig);
    work.expect(buffer, 1);
    work.overwrite(buffer, 2);
    work.submit();
    rig.drain();
    EXPECT_FALSE(has_pattern(range.data, 2, 1000));
    OK(vidmm_invalidate_mapped(rig.mm, buffer, 0, 0));
    EXPECT_TRUE(has_pattern(range.data, 2, 1000));
}

TEST(Placement, ASmallProgramCommitsLittle) {
    for (const Profile profile : devices::kEmulatedProfiles) {
        Rig rig({.profile = profile});
        rig.create_filled({.size = 4 * KiB});
        rig.create_filled({.format = kRgba8, .width = 64, .height = 64});
        rig.drain();
        uint64_t committed = 0;
        for (uint32_t heap = 0; heap < rig.stats().heap_count; ++heap) {
            committed += rig.emulation().heap_usage(heap).peak;
        }
        EXPECT_LE(committed, 8 * MiB) << devices::profile_name(profile);
    }
}

TEST(Placement, AHundredThousandResourcesFitInTheDriversAllocationCount) {
    Rig rig({.backs_memory = false});
    ASSERT_EQ(rig.gpu.info().properties.limits.maxMemoryAllocationCount, 4096U);
    const vidmm_resource parent = rig.create_group();
    for (uint32_t i = 0; i < 100'000; ++i) {
        const Spec spec{.size = 256 + i % 7 * 1000,
                        .format = i % 3 == 0 ? kRgba8 : VK_FORMAT_UNDEFINED,
                        .width = 16,
                        .height = 16,
                        .residence = VIDMM_PINNED,
                        .parent = parent};
        vidmm_resource resource = 0;
        OK(create_resource(rig.mm, spec, &resource));
    }
    EXPECT_EQ(rig.query(parent).residency, VIDMM_IN_VIDEO_MEMORY);
    EXPECT_LT(rig.emulation().objects(ObjectKind::memory).live, 100U);
}

}  // namespace
}  // namespace vidmm::test
