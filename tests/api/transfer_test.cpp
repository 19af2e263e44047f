#include <algorithm>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

TEST_ON_BOTH(Transfers, AnUploadChangesOnlyItsRegion) {
    Rig rig({.driver = driver});
    const std::vector<std::pair<Spec, vidmm_region>> cases{
        {{.size = 1000}, {.offset = 333, .size = 101}},
        {{.size = 1000, .intent = VIDMM_INTENT_UPLOAD}, {.offset = 333, .size = 101}},
        {{.format = VK_FORMAT_R8_UNORM, .width = 33, .height = 17},
         {.aspect = VK_IMAGE_ASPECT_COLOR_BIT,
          .x = 3,
          .y = 5,
          .width = 7,
          .height = 3,
          .depth = 1}},
        {{.format = VK_FORMAT_BC1_RGBA_UNORM_BLOCK, .width = 30, .height = 18},
         {.aspect = VK_IMAGE_ASPECT_COLOR_BIT,
          .x = 8,
          .y = 4,
          .width = 22,
          .height = 8,
          .depth = 1}},
    };
    for (const auto& [spec, region] : cases) {
        const vidmm_resource resource = rig.create_filled(spec);
        const vidmm_region part = parts_of(spec)[0];
        const Bytes patch = pattern(1, spec, region);
        const vidmm_region* where = &region;
        SERVED(vidmm_upload(rig.mm, resource, where, patch.data(), patch.size()));

        Bytes expected = pattern(resource, spec, part);
        write_mapping(window_into(expected, spec, part, region), packing_of(spec, region), patch);
        EXPECT_EQ(rig.download(resource, part), expected);
        EXPECT_EQ(rig.download(resource, region), patch);
    }
}

TEST(Transfers, TexelsOfTwelveBytesAreStagedOnTheirOwnBoundary) {
    Rig rig;
    const vidmm_resource odd = rig.create_filled({.size = 7});
    const vidmm_resource image = rig.create_filled(
        {.format = VK_FORMAT_R32G32B32_UINT, .width = 5, .height = 3, .mips = 3, .layers = 2});
    rig.verify({odd, image});
}

TEST_ON_BOTH(Transfers, AnUploadFallsBetweenEarlierAndLaterWorkWithoutWaiting) {
    Rig rig({.driver = driver});
    const Resources resources{rig.create_filled({}),
                              rig.create_filled({.intent = VIDMM_INTENT_UPLOAD}),
                              rig.create_filled({.format = kRgba8})};
    rig.drain();
    Hold hold(rig);
    for (vidmm_resource resource : resources) {
        Work earlier(rig);
        earlier.expect(resource);
        earlier.submit();
        rig.fill(resource, 2);
        Work later(rig);
        later.expect(resource, 2);
        later.submit();
    }
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
}

TEST(Transfers, AnUploadToWhatAnOpenBatchNamesAsksForASubmit) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({});
    const Bytes bytes = pattern(2, 4 * KiB);
    Work work(rig);
    work.expect(buffer);
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    work.submit();
    OK(vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    rig.verify(buffer, 2);
}

TEST_ON_BOTH(Transfers, UploadsPastTheStagingLimitNeverWaitForUnsubmittedWork) {
    Rig rig({.driver = driver, .staging_limit = 16 * MiB});
    Resources buffers;
    int requests = 0;
    for (const uint64_t size : {15 * MiB, 2 * MiB, 40 * MiB}) {
        const vidmm_resource buffer = buffers.emplace_back(rig.create({.size = size}));
        const Bytes bytes = pattern(buffer, size);
        const vidmm_result result = vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), size);
        if (result != VIDMM_OK) {
            ASSERT_EQ(result, VIDMM_SUBMIT_FIRST);
            ++requests;
            rig.flush();
            OK(vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), size));
        }
        EXPECT_LE(rig.stats().staging_bytes, std::max(size, 16 * MiB));
    }
    EXPECT_EQ(requests, 2);
    rig.verify(buffers);
    rig.drain();
    EXPECT_EQ(rig.stats().staging_bytes, 0U);
}

TEST(Transfers, StagingMemoryIsRecycled) {
    Rig rig({.staging_limit = 2 * MiB});
    const vidmm_resource buffer = rig.create({.size = 300 * KiB});
    for (int upload = 0; upload < 30; ++upload) rig.fill(buffer);
    const uint64_t warm = rig.emulation().objects(ObjectKind::memory).created;
    for (int upload = 0; upload < 100; ++upload) rig.fill(buffer);
    EXPECT_EQ(rig.emulation().objects(ObjectKind::memory).created, warm);
}

TEST_ON_BOTH(Transfers, AReadBackSeesEarlierWorkOnlyAndNeverWaits) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    const Spec spec{.format = kRgba8, .width = 16, .height = 16, .mips = 2};
    const vidmm_resource image = rig.create_filled(spec);
    const vidmm_resource target = rig.create({.intent = VIDMM_INTENT_READBACK});
    const vidmm_region mip = parts_of(spec)[1];
    Hold hold(rig);
    Work earlier(rig);
    earlier.overwrite(image, 2);
    earlier.submit();
    OK(vidmm_read_back(rig.mm, image, &mip, target, 512));
    Work later(rig);
    later.overwrite(image, 3);
    later.submit();
    hold.release();
    EXPECT_EQ(rig.download(target, {.offset = 512, .size = 256}), pattern(2, spec, mip));
}

TEST(Transfers, LeaveAResourceWhereItLies) {
    Rig rig;
    const Resources resources{rig.create_filled({.residence = VIDMM_REQUIRED}),
                              rig.create_filled({.format = kRgba8, .residence = VIDMM_REQUIRED})};
    const vidmm_resource target = rig.create({.size = 16 * KiB, .intent = VIDMM_INTENT_READBACK});
    rig.set_budget(1);
    rig.frames(3);
    rig.set_budget(0);
    for (vidmm_resource resource : resources) {
        rig.fill(resource, 2);
        rig.verify(resource, 2);
        OK(vidmm_read_back(rig.mm, resource, nullptr, target, 0));
    }
    EXPECT_EQ(rig.count_in_video(resources), 0U);
    EXPECT_EQ(rig.stats().paged_in_bytes, 0U);
}

TEST(Transfers, AnUploadSurvivesOneRefusalOfItsStaging) {
    int refusals = 0;
    for (uint64_t n = 1; n <= 3; ++n) {
        Rig rig({.profile = Profile::integrated, .budget = 2 * MiB});
        const Bytes bytes(MiB);
        const vidmm_resource buffer =
            rig.create({.size = MiB, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_DEDICATED});
        rig.emulation().fail_call(n);
        const vidmm_result result =
            rig.serve(CALL(vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size())));
        if (rig.emulation().last_fault() == "vkAllocateMemory") {
            EXPECT_EQ(result, VIDMM_OK);
            ++refusals;
        }
        rig.emulation().clear_faults();
        rig.fill(buffer);
        rig.verify(buffer);
    }
    EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace vidmm::test
