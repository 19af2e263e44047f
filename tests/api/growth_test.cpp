// Memory that could grow while a program submits nothing, or never comes back for it.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kDefaultLimit = 64 * MiB;
constexpr uint32_t kPollFlags = VIDMM_LOCK_READ_ONLY | VIDMM_LOCK_DO_NOT_WAIT;

TEST(StagingLimit, BoundsPollsOfEverNewRegions) {
    Rig rig({.execution = Execution::immediate, .backs_memory = false});
    const vidmm_resource buffer = rig.create_used(1, {.size = 64 * MiB})[0];
    for (uint64_t frame = 0; frame < 300; ++frame) {
        for (uint64_t poll = 0; poll < 4; ++poll) {
            const vidmm_region region{.offset = (4 * frame + poll) * 256, .size = 5 * MiB};
            ASSERT_GE(rig.try_lock(buffer, {.flags = kPollFlags, .region = region}), VIDMM_OK);
            ASSERT_LE(rig.stats().staging_bytes, kDefaultLimit);
        }
        rig.frames(1);
    }
    rig.frames(20);
    EXPECT_EQ(rig.stats().staging_bytes, 0U);
}

TEST(StagingLimit, BoundsPollsOfResourcesThatAreThenDestroyed) {
    constexpr uint64_t kSize = 8 * MiB;
    Rig rig({.backs_memory = false});
    for (const vidmm_resource buffer :
         rig.create_used(24, {.size = kSize, .residence = VIDMM_PINNED})) {
        ASSERT_GT(rig.try_lock(buffer, {.flags = kPollFlags}), VIDMM_OK);
        rig.maintain();
        ASSERT_GT(rig.try_lock(buffer, {.flags = kPollFlags}), VIDMM_OK);
        rig.destroy(buffer);
        ASSERT_LE(rig.stats().staging_bytes, kDefaultLimit + kSize);
    }
}

TEST(StagingLimit, LetsAProgramPollMoreThanFits) {
    Rig rig({.staging_limit = MiB});
    Resources waiting = rig.create_filled(12, {.size = 256 * KiB});
    for (int frame = 0; frame < 16; ++frame) {
        std::erase_if(waiting, [&](vidmm_resource buffer) {
            return rig.try_lock(buffer, {.flags = kPollFlags}) == VIDMM_OK;
        });
        ASSERT_LE(rig.stats().staging_bytes, MiB);
        rig.frames(1);
    }
    EXPECT_TRUE(waiting.empty());
}

TEST(StagingLimit, BoundsALoaderThatOnlyLocksAndUnlocks) {
    Rig rig({.backs_memory = false});
    for (int count = 0; count < 256; ++count) {
        const Spec image{
            .format = kRgba8, .width = 1024, .height = 1024, .flags = VIDMM_CREATE_DYNAMIC};
        const bool is_image = count >= 128;
        const vidmm_resource resource = rig.create(is_image ? image : Spec{.size = 4 * MiB});
        rig.unlock(resource, rig.lock(resource, is_image ? VIDMM_LOCK_DISCARD : 0));
        ASSERT_LE(rig.stats().staging_bytes, kDefaultLimit);
    }
}

TEST(StagingLimit, DoesNotCountWhatIsLocked) {
    Rig rig({.staging_limit = MiB});
    const vidmm_resource large = rig.create({.size = 4 * MiB});
    const vidmm_mapping held = rig.lock(large);
    const Bytes bytes(256 * KiB);
    for (int count = 0; count < 4; ++count) {
        OK(vidmm_upload(rig.mm, rig.create({.size = bytes.size()}), nullptr, bytes.data(),
                        bytes.size()));
    }
    rig.unlock(large, held);
}

TEST(Growth, TinyCopiesThatAreNeverSubmittedEndInARequestToSubmit) {
    if (kIsSanitized) GTEST_SKIP() << "it takes a quarter of a million calls";
    Rig rig({.backs_memory = false});
    const Resources buffers = rig.create_used(2, {.size = 16});
    vidmm_result result = VIDMM_OK;
    for (int count = 0; count < 300'000 && result == VIDMM_OK; ++count) {
        result = vidmm_read_back(rig.mm, buffers[0], nullptr, buffers[1], 0);
    }
    EXPECT_EQ(result, VIDMM_SUBMIT_FIRST);
}

TEST_ON_BOTH(Growth, VersionsThatNothingDrawsFromAreReused) {
    Rig rig({.driver = driver});
    const Spec buffer{.size = MiB, .flags = VIDMM_CREATE_DYNAMIC};
    const Spec image{.format = kRgba8, .width = 512, .height = 512, .flags = VIDMM_CREATE_DYNAMIC};
    for (const Spec& spec : {buffer, image}) {
        const vidmm_resource resource = rig.create_filled(spec);
        Work last_frame(rig);
        last_frame.expect(resource);
        for (uint64_t seed = 1; seed <= 40; ++seed) {
            const vidmm_mapping mapping = rig.lock(resource, VIDMM_LOCK_DISCARD);
            write_pattern(mapping.data, seed, MiB);
            rig.unlock(resource, mapping);
        }
        last_frame.submit();
        EXPECT_TRUE(has_pattern(rig.download(resource, parts_of(spec)[0]).data(), 40, MiB));
        rig.destroy(resource);
        rig.drain();
    }
    EXPECT_LE(rig.stats().peak_rename_bytes, 2 * MiB);
}

}  // namespace
}  // namespace vidmm::test
