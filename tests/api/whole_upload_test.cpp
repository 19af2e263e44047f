// Uploads of every mip or layer in one call.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr vidmm_region kEverything{.mip = VIDMM_ALL, .layer = VIDMM_ALL};
constexpr Spec kSkybox{.format = kRgba8,
                       .width = 32,
                       .height = 32,
                       .mips = 6,
                       .layers = 6,
                       .image_flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT,
                       .name = "skybox"};

void upload_all(Rig& rig, vidmm_resource image, uint64_t seed,
                const vidmm_region& region = kEverything) {
    const Bytes bytes = pattern_of_all(seed, rig.spec_of(image), region);
    SERVED(vidmm_upload(rig.mm, image, &region, bytes.data(), bytes.size()));
}

TEST_ON_BOTH(WholeUploads, FillImagesOfEveryShape) {
    Rig rig({.driver = driver});
    // Subresources of the one-byte format start at offsets that a copy may not have.
    std::vector<Spec> specs{
        kSkybox,
        {.format = kRgba8, .residence = VIDMM_PINNED},
        {.format = VK_FORMAT_R8_UNORM, .width = 13, .height = 7, .mips = 4, .layers = 3},
        {.format = kRgba8, .width = 20, .height = 12, .depth = 9, .mips = 5},
        {.format = VK_FORMAT_D16_UNORM, .width = 5, .height = 3, .mips = 3, .layers = 3},
        {.format = kRgba8, .mips = 3, .flags = VIDMM_CREATE_DYNAMIC}};
    if (rig.gpu.info().has_bc_compression) {
        specs.push_back({.format = VK_FORMAT_BC7_UNORM_BLOCK,
                         .width = 36,
                         .height = 20,
                         .mips = 6,
                         .layers = 2});
    }
    for (const Spec& spec : specs) {
        const vidmm_resource image = rig.create(spec);
        upload_all(rig, image, image);
        Work work(rig);
        work.expect(image);
        work.submit();
    }
}

TEST_ON_BOTH(WholeUploads, KeepTheBufferOffsetsThatATransferFamilyNeeds) {
    Rig rig({.driver = driver, .profile = Profile::amd_discrete});
    const vidmm_resource image = rig.create({.format = VK_FORMAT_R8_UNORM,
                                             .width = 13,
                                             .height = 7,
                                             .mips = 4,
                                             .layers = 3,
                                             .queue = kTransfer});
    upload_all(rig, image, image);
    rig.verify(image);
}

TEST_ON_BOTH(WholeUploads, OfOneMipOneLayerOrOneAspectLeaveTheRest) {
    Rig rig({.driver = driver});
    const Spec depth{.format = VK_FORMAT_D32_SFLOAT_S8_UINT,
                     .mips = 2,
                     .layers = 2,
                     .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT};
    for (const auto& [spec, region] : std::vector<std::pair<Spec, vidmm_region>>{
             {kSkybox, {.mip = 2, .layer = VIDMM_ALL}},
             {kSkybox, {.mip = VIDMM_ALL, .layer = 4}},
             {depth,
              {.mip = VIDMM_ALL, .layer = VIDMM_ALL, .aspect = VK_IMAGE_ASPECT_STENCIL_BIT}}}) {
        const vidmm_resource image = rig.create_filled(spec);
        upload_all(rig, image, 9, region);
        for (const vidmm_region& part : parts_of(spec)) {
            EXPECT_EQ(rig.download(image, part),
                      pattern(covers(region, part) ? 9 : image, spec, part));
        }
    }
}

TEST_ON_BOTH(WholeUploads, ReachImagesThatArePagedOutSwappedOutOrWithoutStorage) {
    for (const VkFormat format : {kRgba8, VK_FORMAT_D32_SFLOAT}) {
        Rig rig({.driver = driver});
        const Spec spec{.format = format, .mips = 3, .layers = 2, .residence = VIDMM_REQUIRED};
        Resources images{rig.create_filled(spec)};
        rig.set_budget(1);
        rig.frames(2);
        images.push_back(rig.create(spec));
        for (const vidmm_resource image : images) upload_all(rig, image, 9);
        EXPECT_EQ(rig.count_in_video(images), 0U);
        rig.set_budget(0);
        Work work(rig);
        for (const vidmm_resource image : images) work.expect(image, 9);
        work.submit();
    }
}

TEST(WholeUploads, GiveALayoutToAnImageWhoseHandleWasAskedForFirst) {
    Rig rig;
    Spec spec = kSkybox;
    spec.residence = VIDMM_PINNED;
    const vidmm_resource image = rig.create(spec);
    VkImage handle = VK_NULL_HANDLE;
    OK(vidmm_get_image(rig.mm, image, &handle));
    upload_all(rig, image, image);
    Work work(rig);
    work.expect(image);
    work.submit();
}

TEST(WholeUploads, ThatArePutOffAtTheStagingLimitWriteNothing) {
    Rig rig({.staging_limit = 16 * KiB});
    const vidmm_resource image = rig.create_filled(kSkybox);
    rig.drain();
    rig.create_filled({.size = 8 * KiB});
    const Bytes bytes = pattern_of_all(9, kSkybox, kEverything);
    ASSERT_GT(bytes.size(), 16 * KiB);
    GIVES(VIDMM_SUBMIT_FIRST,
          vidmm_upload(rig.mm, image, &kEverything, bytes.data(), bytes.size()));
    rig.verify(image);
    upload_all(rig, image, 9);
    rig.verify(image, 9);
}

TEST(WholeUploads, ThatFailAnywhereWriteNothing) {
    const Bytes bytes = pattern_of_all(9, kSkybox, kEverything);
    int failures = 0;
    for (const bool fails_vulkan : {false, true}) {
        for (uint64_t n = 1;; ++n) {
            Rig rig({.profile = Profile::noncoherent});
            const vidmm_resource image = rig.create(kSkybox);
            Work work(rig);
            work.overwrite(image, image);
            work.submit();
            fails_vulkan ? rig.emulation().fail_call(n) : rig.allocator.fail_request(n);
            const vidmm_result result = rig.attempt(
                CALL(vidmm_upload(rig.mm, image, &kEverything, bytes.data(), bytes.size())));
            rig.emulation().clear_faults();
            rig.allocator.fail_request(0);
            rig.verify(image, result == VIDMM_OK ? 9 : image);
            failures += result < 0 ? 1 : 0;
            if (rig.emulation().faults_fired() + rig.allocator.failures() == 0) break;
        }
    }
    EXPECT_GT(failures, 0);
}

TEST(WholeUploads, AreAnEventForEachSubresource) {
    Rig rig({.events = VIDMM_EVENT_BIT(VIDMM_EVENT_WRITTEN)});
    std::vector<vidmm_region> regions;
    uint64_t bytes = 0;
    rig.on_event = [&](const vidmm_event& event) {
        regions.push_back(*event.region);
        bytes += event.bytes;
    };
    upload_all(rig, rig.create(kSkybox), 1);
    ASSERT_EQ(regions.size(), 36U);
    EXPECT_EQ(bytes, pattern_of_all(1, kSkybox, kEverything).size());
    EXPECT_EQ(regions[8].mip, 1U);
    EXPECT_EQ(regions[8].layer, 2U);
    EXPECT_EQ(regions[8].width, 16U);
}

TEST(WholeUploads, MisuseWritesNothing) {
    constexpr vidmm_result kBad = VIDMM_ERROR_BAD_REGION;
    Rig rig;
    const vidmm_resource image = rig.create_filled(kSkybox);
    Bytes bytes = pattern_of_all(9, kSkybox, kEverything);
    for (const uint64_t size : {bytes.size() - 4, 4 * KiB}) {
        REFUSED(VIDMM_ERROR_BAD_SIZE, "skybox",
                vidmm_upload(rig.mm, image, &kEverything, bytes.data(), size));
    }
    for (const vidmm_region& region :
         std::vector<vidmm_region>{{.mip = 6, .layer = VIDMM_ALL},
                                   {.mip = VIDMM_ALL, .layer = 6},
                                   {.mip = VIDMM_ALL, .x = 1},
                                   {.layer = VIDMM_ALL, .width = 16}}) {
        REFUSED(kBad, "skybox", vidmm_upload(rig.mm, image, &region, bytes.data(), bytes.size()));
    }
    REFUSED(kBad, "skybox",
            vidmm_download(rig.mm, image, &kEverything, bytes.data(), bytes.size()));
    REFUSED(kBad, "skybox", rig.try_lock(image, {.region = kEverything}));
    const vidmm_resource target = rig.create({.size = MiB, .intent = VIDMM_INTENT_READBACK});
    REFUSED(kBad, "skybox", vidmm_read_back(rig.mm, image, &kEverything, target, 0));
    rig.verify(image);
}

}  // namespace
}  // namespace vidmm::test
