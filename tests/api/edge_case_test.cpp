#include <algorithm>
#include <cstring>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

TEST_ON_BOTH(EdgeCases, NestedLocksOfACopyKeepTheWritesOfBoth) {
    for (const bool inner_ends_first : {true, false}) {
        Rig rig({.driver = driver, .profile = Profile::noncoherent});
        const vidmm_resource buffer = rig.create_filled({.size = 300});
        const vidmm_mapping outer = rig.lock(buffer);
        write_pattern(outer.data, 1, 100);
        const vidmm_mapping inner = rig.lock(buffer, 0, {.offset = 50});
        EXPECT_EQ(std::memcmp(inner.data, pattern(1, 100).data() + 50, 50), 0);
        rig.unlock(buffer, inner_ends_first ? inner : outer);
        write_pattern(static_cast<uint8_t*>(inner.data) + 50, 2, 200);
        rig.unlock(buffer, inner_ends_first ? outer : inner);
        EXPECT_EQ(rig.download(buffer, {.size = 100}), pattern(1, 100));
        EXPECT_EQ(rig.download(buffer, {.offset = 100, .size = 200}), pattern(2, 200));
        rig.drain();
        EXPECT_EQ(rig.stats().staging_bytes, 0U);
    }
}

TEST(EdgeCases, WriteLocksOfCopiesThatWouldUndoEachOtherAreRefused) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({.size = 300, .name = "mesh"});
    rig.lock(buffer, 0, {.size = 100});
    REFUSED(VIDMM_ERROR_LOCKED, "mesh", rig.try_lock(buffer, {.region = {.offset = 99}}));

    const vidmm_resource image = rig.create_filled({.format = kRgba8, .mips = 2, .name = "atlas"});
    const vidmm_mapping left = rig.lock(image, 0, {.width = 32});
    EXPECT_EQ(rig.lock(image, 0, {.width = 32}).data, left.data);
    SERVED(rig.try_lock(image, {.region = {.x = 32}}));
    SERVED(rig.try_lock(image, {.region = {.mip = 1}}));
    REFUSED(VIDMM_ERROR_LOCKED, "atlas", rig.try_lock(image, {.region = {.x = 31}}));
}

TEST(EdgeCases, ALockOfAnOldVersionKeepsItsBlockWithoutHangingThePager) {
    Rig rig({.profile = Profile::rebar, .budget = 8 * MiB});
    const vidmm_resource dynamic = rig.create({.size = 256, .flags = VIDMM_CREATE_DYNAMIC});
    Work first(rig);
    first.discard(dynamic, 1);
    first.submit();
    rig.drain();
    const vidmm_mapping old = rig.lock(dynamic, VIDMM_LOCK_READ_ONLY);
    rig.unlock(dynamic, rig.lock(dynamic, VIDMM_LOCK_DISCARD));
    rig.trim();

    const vidmm_resource large =
        rig.create({.size = 15 * MiB / 2, .residence = VIDMM_REQUIRED, .name = "large"});
    Work work(rig);
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "large", work.try_use(large));
    EXPECT_TRUE(has_pattern(old.data, 1, 256));
    rig.unlock(dynamic, old);
    SERVED(work.try_use(large));
}

TEST(EdgeCases, ADiscardOfALockedResourceThatCanHaveOnlyOneVersionIsRefused) {
    Rig rig({.rename_limit = MiB});
    for (const Spec& spec :
         {Spec{.flags = VIDMM_CREATE_DYNAMIC, .max_versions = 1, .name = "ring"},
          Spec{.size = 2 * MiB, .flags = VIDMM_CREATE_DYNAMIC, .name = "ring"}}) {
        const vidmm_resource ring = rig.create(spec);
        const vidmm_mapping held = rig.lock(ring);
        Work work(rig);
        vidmm_buffer_range range{};
        REFUSED(VIDMM_ERROR_LOCKED, "ring", vidmm_discard(work.batch(), ring, &range));
        REFUSED(VIDMM_ERROR_LOCKED, "ring", rig.try_lock(ring, {.flags = VIDMM_LOCK_DISCARD}));
        GIVES(VIDMM_STILL_DRAWING,
              rig.try_lock(ring, {.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC}));
        rig.unlock(ring, held);
        OK(vidmm_discard(work.batch(), ring, &range));
    }
}

TEST(EdgeCases, NothingIsPlacedInsideASliceOfOverFourGibibytes) {
    Rig rig({.backs_memory = false, .video_heap = 16 * GiB});
    const Spec small{.size = 16, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_SLICE};
    Spec huge = small;
    huge.size = 4 * GiB + 16;
    const vidmm_resource_info first = rig.query(rig.create(huge));
    const vidmm_resource_info second = rig.query(rig.create(small));
    EXPECT_TRUE(second.memory != first.memory || second.memory_offset >= huge.size);
}

TEST(EdgeCases, AMemberStaysWhileAnOpenBatchCopiesIntoItThroughItsSet) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({});
    const vidmm_resource set = rig.create_set({buffer});
    vidmm_binding binding{};
    OK(vidmm_get_buffer(rig.mm, buffer, &binding.buffer));
    rig.set_budget(1);
    Work work(rig);
    work.use(set, VIDMM_WRITE);
    work.write(binding, {}, {}, pattern(2, Spec{}.size));
    EXPECT_EQ(rig.maintain().size(), 0U);
    work.submit();
    EXPECT_EQ(rig.maintain().size(), 1U);
    rig.verify(buffer, 2);
}

TEST(EdgeCases, SwappedOutImagesAreRepackedTogetherThoughTheyAreDedicatedInVideoMemory) {
    Rig rig;
    const Resources all =
        rig.create_filled(64, {.format = VK_FORMAT_D32_SFLOAT,
                               .width = 128,
                               .height = 128,
                               .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                               .flags = VIDMM_CREATE_DEDICATED});
    rig.set_budget(1);
    rig.frames(2);
    const Resources rest = rig.destroy_every_second(all);
    rig.trim();
    EXPECT_LE(rig.stats().system_committed, 5 * MiB / 2);
    EXPECT_LE(rig.stats().heaps[1].block_count, 4U);
    rig.verify(rest);
}

TEST(EdgeCases, ResourcesThatJustFitTogetherAreNamedInAnyOrder) {
    std::vector<Spec> specs{{.size = MiB, .format = kRgba8, .width = 512, .height = 512},
                            {.size = 3 * MiB},
                            {.size = 4 * MiB}};
    do {
        Rig rig({.budget = KiB});
        std::vector<vidmm_use_item> items;
        for (Spec spec : specs) {
            spec.residence = VIDMM_REQUIRED;
            items.push_back({rig.create(spec), VIDMM_WRITE});
        }
        rig.set_budget(8 * MiB);
        Work work(rig);
        SERVED(vidmm_use(work.batch(), 3, items.data(), nullptr));
    } while (std::ranges::next_permutation(specs, {}, &Spec::size).found);
}

}  // namespace
}  // namespace vidmm::test
