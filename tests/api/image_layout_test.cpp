// Who brings a pinned image to its resting layout, and what that may wipe.
#include <cstring>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kPinnedImage{
    .format = kRgba8, .mips = 2, .residence = VIDMM_PINNED, .name = "atlas"};

vidmm_resource create_with_handle(Rig& rig, Spec spec, uint32_t flags, VkImage* handle = nullptr) {
    spec.flags = flags;
    const vidmm_resource image = rig.create(spec);
    VkImage own = VK_NULL_HANDLE;
    OK(vidmm_get_image(rig.mm, image, handle != nullptr ? handle : &own));
    return image;
}

// With commands that do not name the image, as under another allocator.
void fill_unseen(Rig& rig, VkImage image, const Spec& spec, uint64_t seed) {
    Work work(rig);
    const vidmm_binding binding{
        .image = {image, VK_NULL_HANDLE, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL}};
    work.initialize(binding.image);
    for (const vidmm_region& part : parts_of(spec))
        work.write(binding, spec, part, pattern(seed, spec, part));
    work.submit();
}

TEST_ON_BOTH(ImageLayouts, WhatTheProgramMayHaveFilledIsNeverWiped) {
    Rig rig({.driver = driver});
    VkImage handle = VK_NULL_HANDLE;
    const vidmm_resource image = create_with_handle(rig, kPinnedImage, 0, &handle);
    fill_unseen(rig, handle, kPinnedImage, 5);

    constexpr vidmm_result kUnknown = VIDMM_ERROR_UNKNOWN_LAYOUT;
    const vidmm_region corner{.width = 1, .height = 1};
    Bytes texel(4);
    Work work(rig);
    REFUSED(kUnknown, "atlas", work.try_use(image, VIDMM_READ));
    REFUSED(kUnknown, "atlas", work.try_use(image, VIDMM_WRITE));
    REFUSED(kUnknown, "atlas", vidmm_download(rig.mm, image, &corner, texel.data(), 4));
    REFUSED(kUnknown, "atlas", vidmm_upload(rig.mm, image, &corner, texel.data(), 4));
    REFUSED(kUnknown, "atlas", vidmm_read_back(rig.mm, image, &corner, rig.create({}), 0));
    REFUSED(kUnknown, "atlas", vidmm_set_add(rig.mm, rig.create_set(), image, nullptr));
    REFUSED(kUnknown, "atlas", rig.try_lock(image));
    work.expect({.image = {handle, VK_NULL_HANDLE, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL}},
                kPinnedImage, 5);
    work.submit();
}

TEST(ImageLayouts, AHandleThatComesFromStockIsNotedToo) {
    Rig rig;
    Spec spec = kPinnedImage;
    spec.name = nullptr;
    for (int round = 0; round < 3; ++round) rig.destroy(create_with_handle(rig, spec, 0));
    Work work(rig);
    GIVES(VIDMM_ERROR_UNKNOWN_LAYOUT, work.try_use(create_with_handle(rig, spec, 0)));
}

TEST_ON_BOTH(ImageLayouts, UploadsOfEverySubresourceNeedNoEarlierLayout) {
    Rig rig({.driver = driver});
    for (const uint32_t flags : {0U, uint32_t{VIDMM_CREATE_CALLER_INITIALIZES}}) {
        const vidmm_resource image = create_with_handle(rig, kPinnedImage, flags);
        rig.fill(image);
        Work work(rig);
        work.expect(image);
        work.submit();
        rig.verify(image);
    }
}

TEST_ON_BOTH(ImageLayouts, TheManagerInitializesWhatTheCallerHasNoHandleOf) {
    Rig rig({.driver = driver});
    Spec spec = kPinnedImage;
    spec.flags = VIDMM_CREATE_CALLER_INITIALIZES;
    const vidmm_region last_mip = parts_of(spec)[1];
    const Bytes mip = pattern(2, spec, last_mip);
    const vidmm_region corner{
        .aspect = VK_IMAGE_ASPECT_COLOR_BIT, .width = 2, .height = 2, .depth = 1};
    const Bytes texels = pattern(3, 16);
    for (const bool has_a_whole_mip : {false, true}) {
        const vidmm_resource image = rig.create(spec);
        if (has_a_whole_mip) OK(vidmm_upload(rig.mm, image, &last_mip, mip.data(), mip.size()));
        OK(vidmm_upload(rig.mm, image, &corner, texels.data(), texels.size()));
        EXPECT_EQ(rig.download(image, corner), texels);
    }
}

TEST_ON_BOTH(ImageLayouts, WhatTheCallerInitializesIsKeptAlsoAfterAnOfferWasDropped) {
    Rig rig({.driver = driver, .flags = VIDMM_MANAGER_DISCARD_OFFERS});
    const vidmm_resource image =
        create_with_handle(rig, kPinnedImage, VIDMM_CREATE_CALLER_INITIALIZES);
    for (const uint64_t seed : {1U, 2U}) {
        VkImage handle = VK_NULL_HANDLE;
        OK(vidmm_get_image(rig.mm, image, &handle));
        fill_unseen(rig, handle, kPinnedImage, seed);
        rig.draw({image});
        rig.verify(image, seed);
        rig.drain();
        rig.offer({image});
        EXPECT_EQ(rig.reclaim(image), VIDMM_DISCARDED);
    }
}

TEST_ON_BOTH(ImageLayouts, NoHandleIsGivenAheadOfAQueuedFirstTransition) {
    Rig rig({.driver = driver});
    Spec spec = kPinnedImage;
    spec.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;
    const vidmm_region first_mip = parts_of(spec)[0];
    const Bytes texels = pattern(1, spec, first_mip);
    VkImageView view = VK_NULL_HANDLE;
    const std::vector<std::function<void(vidmm_resource)>> causes{
        [&](vidmm_resource image) { OK(vidmm_get_view(rig.mm, image, nullptr, &view)); },
        [&](vidmm_resource image) {
            OK(vidmm_upload(rig.mm, image, &first_mip, texels.data(), texels.size()));
        },
        [&](vidmm_resource image) { rig.create_set({image}); },
        [&](vidmm_resource image) { Work(rig).use(image, VIDMM_READ); }};
    for (const auto& queue_transition : causes) {
        const vidmm_resource image = rig.create(spec);
        queue_transition(image);
        VkImage handle = VK_NULL_HANDLE;
        GIVES(VIDMM_SUBMIT_FIRST, vidmm_get_image(rig.mm, image, &handle));
        SERVED(vidmm_get_image(rig.mm, image, &handle));
        rig.drain();
        fill_unseen(rig, handle, spec, 7);
        rig.drain();
        rig.verify(image, 7);
    }
}

TEST(ImageLayouts, AHandleIsGivenAtOnceToABatchAndAfterTheTransitionHasLeft) {
    Rig rig;
    const vidmm_resource image = rig.create(kPinnedImage);
    VkImage handle = VK_NULL_HANDLE;
    Work work(rig);
    work.use(image, VIDMM_READ);
    OK(vidmm_get_image(rig.mm, image, &handle));
    work.submit();

    const vidmm_region corner{.width = 1, .height = 1};
    OK(vidmm_upload(rig.mm, image, &corner, Bytes(4).data(), 4));
    OK(vidmm_get_image(rig.mm, image, &handle));
}

TEST(ImageLayouts, AHandleTakenDuringALockLetsTheUnlockThrough) {
    Rig rig;
    const vidmm_resource image = rig.create(kPinnedImage);
    const vidmm_region corner{
        .aspect = VK_IMAGE_ASPECT_COLOR_BIT, .width = 1, .height = 1, .depth = 1};
    const vidmm_mapping mapping = rig.lock(image, 0, corner);
    const Bytes texel = pattern(4, 4);
    std::memcpy(mapping.data, texel.data(), texel.size());
    VkImage handle = VK_NULL_HANDLE;
    SERVED(vidmm_get_image(rig.mm, image, &handle));
    rig.unlock(image, mapping);
    EXPECT_EQ(rig.download(image, corner), texel);
}

}  // namespace
}  // namespace vidmm::test
