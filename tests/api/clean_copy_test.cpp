// What was paged in and not written since leaves video memory without a copy.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kRequiredBuffer{.size = MiB, .residence = VIDMM_REQUIRED};
constexpr Spec kRequiredTexture{
    .format = kRgba8, .width = 256, .height = 256, .mips = 4, .residence = VIDMM_REQUIRED};

// Pages everything out, and returns the bytes that this copied.
uint64_t written_back(Rig& rig) {
    const uint64_t before = rig.stats().paged_out_bytes;
    rig.set_budget(1);
    rig.frames(3);
    REQUIRE(rig.video_committed() == 0);
    rig.set_budget(0);
    return rig.stats().paged_out_bytes - before;
}

vidmm_resource paged_in(Rig& rig, const Spec& spec) {
    const vidmm_resource resource = rig.create_filled(spec);
    written_back(rig);
    rig.draw({resource});
    REQUIRE(rig.in_video(resource));
    return resource;
}

TEST(CleanCopies, ReadOnlyBuffersThatTakeTurnsAreWrittenBackOnce) {
    Rig rig({.backs_memory = false, .budget = 128 * MiB});
    const Resources all = rig.create_used(24, {.size = 8 * MiB, .residence = VIDMM_REQUIRED});
    for (int pass = 0; pass < 50; ++pass) {
        for (const vidmm_resource buffer : all) rig.draw({buffer});
        rig.frames(1);
    }
    EXPECT_GE(rig.stats().paged_in_bytes, 50 * (64 * MiB));
    EXPECT_LE(rig.stats().paged_out_bytes, 24 * (8 * MiB));
}

TEST_ON_BOTH(CleanCopies, KeepTheContentsOfBuffersSlicesAndImages) {
    Spec slice = kRequiredBuffer;
    slice.flags = VIDMM_CREATE_SLICE;
    for (const Spec& spec : {kRequiredBuffer, slice, kRequiredTexture}) {
        Rig rig({.driver = driver});
        const vidmm_resource resource = paged_in(rig, spec);
        for (int trip = 0; trip < 2; ++trip) {
            rig.take_events();
            EXPECT_EQ(written_back(rig), 0U);
            const std::vector<vidmm_event> events = rig.take_events();
            ASSERT_EQ(events.size(), 1U);
            EXPECT_EQ(events[0].kind, VIDMM_EVENT_PAGED_OUT);
            EXPECT_EQ(events[0].bytes, 0U);
            rig.verify(resource);
            Work work(rig);
            work.expect(resource);
            work.submit();
        }
    }
}

TEST_ON_BOTH(CleanCopies, EachKindOfWriteOutdatesThem) {
    constexpr uint64_t kSeed = 77;
    const std::vector<std::function<void(Rig&, vidmm_resource)>> writes{
        [](Rig& rig, vidmm_resource buffer) {
            Work work(rig);
            work.overwrite(buffer, kSeed);
            work.submit();
        },
        [](Rig& rig, vidmm_resource buffer) { rig.fill(buffer, kSeed); },
        [](Rig& rig, vidmm_resource buffer) {
            rig.drain();
            rig.fill(buffer, kSeed);
        },
        [](Rig& rig, vidmm_resource buffer) {
            const vidmm_mapping mapping = rig.lock(buffer);
            write_pattern(mapping.data, kSeed, mapping.size);
            rig.unlock(buffer, mapping);
        },
        [](Rig& rig, vidmm_resource buffer) {
            const vidmm_resource set = rig.create_set({buffer});
            vidmm_binding binding{};
            OK(vidmm_get_buffer(rig.mm, buffer, &binding.buffer));
            Work work(rig);
            work.use(set, VIDMM_WRITE);
            work.write(binding, kRequiredBuffer, {.size = MiB}, pattern(kSeed, MiB));
            work.submit();
            rig.destroy(set);
        }};
    for (const auto& write : writes) {
        Rig rig({.driver = driver});
        const vidmm_resource buffer = paged_in(rig, kRequiredBuffer);
        write(rig, buffer);
        EXPECT_EQ(written_back(rig), MiB);
        rig.verify(buffer, kSeed);
    }
}

TEST(CleanCopies, AMemberKeepsOneUnlessItsSetMayWriteIt) {
    for (const uint32_t access : {VIDMM_READ, VIDMM_WRITE}) {
        Rig rig;
        const vidmm_resource buffer = rig.create_filled({.size = MiB});
        written_back(rig);
        const vidmm_resource set = rig.create_set({buffer});
        OK(vidmm_touch(rig.mm, 1, &buffer));
        rig.frames(2);
        ASSERT_TRUE(rig.in_video(buffer));
        Work work(rig);
        work.use(set, access);
        work.submit();
        EXPECT_EQ(written_back(rig), access == VIDMM_WRITE ? MiB : 0);
    }
}

TEST(CleanCopies, WhatAPointerCanWriteHasNone) {
    Rig rig({.profile = Profile::rebar});
    const vidmm_resource buffer =
        paged_in(rig, {.size = MiB, .residence = VIDMM_REQUIRED, .intent = VIDMM_INTENT_STREAM});
    Work work(rig);
    write_pattern(work.use(buffer).buffer.data, 5, MiB);
    work.submit();
    EXPECT_EQ(written_back(rig), MiB);
    rig.verify(buffer, 5);
}

TEST(CleanCopies, ATrimOrADestroyFreesThem) {
    for (const bool destroys : {false, true}) {
        Rig rig;
        const vidmm_resource buffer = paged_in(rig, kRequiredBuffer);
        rig.frames(20);
        EXPECT_GE(rig.stats().system_committed, MiB);
        destroys ? rig.destroy(buffer) : rig.trim();
        rig.frames(20);
        EXPECT_EQ(rig.stats().system_committed, 0U);
    }
}

TEST(CleanCopies, GiveWayWhenSystemMemoryIsShort) {
    Rig rig({.backs_memory = false, .system_heap = 64 * MiB});
    const Resources all = rig.create_used(48, kRequiredBuffer);
    written_back(rig);
    rig.draw(all);
    rig.drain();
    ASSERT_GE(rig.stats().system_committed, 48 * MiB);
    rig.create({.size = 56 * MiB, .residence = VIDMM_PINNED, .intent = VIDMM_INTENT_READBACK});
    EXPECT_EQ(rig.count_in_video(all), all.size());
}

}  // namespace
}  // namespace vidmm::test
