// What Vulkan's descriptions of buffers, images and views may hold, and what reaches the driver.
#include <bit>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// VkBufferUsageFlags2CreateInfo, which the oldest supported headers lack.
struct UsageFlags2 {
    VkStructureType type = static_cast<VkStructureType>(1000470006);
    const void* next = nullptr;
    uint64_t usage = 0;
};

constexpr VkFlags kTransferUsage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

TEST_ON_BOTH(Descriptions, UsageInTheChainWorksAsUsageDoes) {
    Rig rig({.driver = driver});
    const UsageFlags2 usage{.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    const VkExternalMemoryBufferCreateInfo before{
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, &usage};
    const Resources buffers{rig.create_filled({.next = &usage, .residence = VIDMM_PINNED}),
                            rig.create_filled({.next = &before, .residence = VIDMM_PINNED}),
                            rig.create_filled({.next = &usage}),
                            rig.create_filled({.next = &usage, .flags = VIDMM_CREATE_SLICE}),
                            rig.create_filled({.next = &usage, .flags = VIDMM_CREATE_DYNAMIC})};
    EXPECT_EQ(rig.query(buffers[1]).usage, usage.usage | kTransferUsage);
    rig.set_budget(1);
    EXPECT_FALSE(rig.in_video(buffers[2]));
    Work work(rig);
    for (const vidmm_resource buffer : buffers) {
        EXPECT_NE(work.use(buffer).buffer.address, 0U);
        work.expect(buffer);
    }
    work.submit();
}

TEST(Descriptions, UsagePast32BitsIsKeptThroughAMove) {
    Rig rig;
    const UsageFlags2 usage{.usage = uint64_t{1} << 32 | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    const vidmm_resource buffer = rig.create_filled({.next = &usage});
    rig.set_budget(1);
    EXPECT_EQ(rig.query(buffer).usage, usage.usage | kTransferUsage);
    rig.verify(buffer);
    vidmm_resource slice = 0;
    GIVES(VIDMM_ERROR_NOT_SUPPORTED,
          create_resource(rig.mm, {.next = &usage, .flags = VIDMM_CREATE_SLICE}, &slice));
}

TEST(Descriptions, SlicesThatHoldAccelerationStructuresCannotMove) {
    constexpr VkFlags kStructures = VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
    Rig rig({.adjust = [](vidmm_manager_desc& desc) { desc.extra_slice_usage = kStructures; }});
    Spec spec{.size = 16, .usage = kStructures, .flags = VIDMM_CREATE_SLICE, .name = "tree"};
    vidmm_resource made = 0;
    REFUSED(VIDMM_ERROR_NOT_MOVABLE, "tree", create_resource(rig.mm, spec, &made));
    spec.residence = VIDMM_PINNED;
    for (int count = 0; count < 2; ++count)
        EXPECT_EQ(rig.query(rig.create(spec)).memory_offset % 256, 0U);
    spec.flags = VIDMM_CREATE_DYNAMIC;
    REFUSED(VIDMM_ERROR_NOT_MOVABLE, "tree", create_resource(rig.mm, spec, &made));
}

TEST_ON_BOTH(Descriptions, BarriersCoverEverySliceOfAVolume) {
    Rig rig({.driver = driver});
    const vidmm_resource volume = rig.create_filled(
        {.format = kRgba8, .depth = 8, .image_flags = VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT});
    rig.set_budget(1);
    rig.verify(volume);
}

TEST_ON_BOTH(Descriptions, FormatsNewerThanTheHeadersAreCopiedAndViewed) {
    Rig rig({.driver = driver});
    for (const VkFormat format : {kA8, kA1b5g5r5}) {
        const vidmm_resource image = rig.create_filled({.format = format, .mips = 2});
        rig.set_budget(1);
        rig.verify(image);
        EXPECT_NE(Work(rig).use(image).image.view, VK_NULL_HANDLE);
    }
}

VkImageView view_of(Rig& rig, vidmm_resource image, VkFormat format, const void* next = nullptr) {
    const VkImageViewCreateInfo info{.pNext = next,
                                     .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                     .format = format,
                                     .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VkImageView view = VK_NULL_HANDLE;
    OK(vidmm_get_view(rig.mm, image, &info, &view));
    return view;
}

TEST_ON_BOTH(Descriptions, ViewsTakeAChainAndAreCachedByIt) {
    Rig rig({.driver = driver});
    const vidmm_resource image =
        rig.create({.format = kRgba8,
                    .image_flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                    .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
                    .residence = VIDMM_PINNED});
    VkImageViewUsageCreateInfo usage{VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO, nullptr,
                                     VK_IMAGE_USAGE_SAMPLED_BIT};
    EXPECT_NE(view_of(rig, image, VK_FORMAT_R8G8B8A8_SRGB, &usage), VK_NULL_HANDLE);
    // Validation refuses this one unless the storage usage is left out.
    EXPECT_NE(view_of(rig, image, VK_FORMAT_R8G8B8A8_SRGB), VK_NULL_HANDLE);

    VkImageView sampled = view_of(rig, image, kRgba8, &usage);
    EXPECT_EQ(view_of(rig, image, kRgba8, &usage), sampled);
    usage.usage = VK_IMAGE_USAGE_STORAGE_BIT;
    EXPECT_NE(view_of(rig, image, kRgba8, &usage), sampled);
}

TEST(Descriptions, ViewsOfTwoYcbcrConversionsDiffer) {
    Rig rig;
    const vidmm_resource image = rig.create({.format = kRgba8, .residence = VIDMM_PINNED});
    const auto view_with = [&](uint64_t conversion) {
        const VkSamplerYcbcrConversionInfo info{
            VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO, nullptr,
            std::bit_cast<VkSamplerYcbcrConversion>(conversion)};
        return view_of(rig, image, kRgba8, &info);
    };
    EXPECT_EQ(view_with(1), view_with(1));
    EXPECT_NE(view_with(1), view_with(uint64_t{1} << 32 | 1));
}

TEST_ON_BOTH(Descriptions, ExtendedUsageLeavesTheViewOfTheWholeWhatItsFormatSupports) {
    Rig rig({.driver = driver});
    const vidmm_resource image = rig.create(
        {.format = VK_FORMAT_R8G8B8A8_SRGB,
         .image_flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT,
         .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT});
    EXPECT_NE(Work(rig).use(image).image.view, VK_NULL_HANDLE);
}

TEST_ON_BOTH(Descriptions, APinnedResourceCanKeepExactlyItsUsage) {
    Rig rig({.driver = driver});
    constexpr VkFlags kAttachment = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    Spec spec{.format = kRgba8, .usage = kAttachment, .residence = VIDMM_PINNED, .name = "target"};
    EXPECT_EQ(rig.query(rig.create(spec)).usage, kAttachment | kTransferUsage);
    spec.flags = VIDMM_CREATE_EXACT_USAGE;
    const vidmm_resource exact = rig.create(spec);
    EXPECT_EQ(rig.query(exact).usage, kAttachment);
    rig.draw({exact});
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "target", rig.try_lock(exact));

    const vidmm_resource buffer = rig.create_filled({.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                                     .residence = VIDMM_PINNED,
                                                     .flags = VIDMM_CREATE_EXACT_USAGE});
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "transfer usage",
            rig.try_lock(buffer, {.flags = VIDMM_LOCK_READ_ONLY}));
    spec.residence = VIDMM_PREFERRED;
    vidmm_resource made = 0;
    REFUSED(VIDMM_ERROR_BAD_FLAGS, "target", create_resource(rig.mm, spec, &made));
}

TEST(Descriptions, AQueryOfTheFirstSizeLeavesLaterMembersAlone) {
    Rig rig;
    const vidmm_resource buffer = rig.create({});
    for (const size_t size : {size_t{0}, offsetof(vidmm_resource_info, usage)}) {
        vidmm_resource_info info{.struct_size = static_cast<uint32_t>(size), .usage = 77};
        OK(vidmm_query(rig.mm, buffer, &info));
        EXPECT_EQ(info.size, 4 * KiB);
        EXPECT_EQ(info.usage, 77U);
    }
}

devices::MemoryInfo memory_of(Rig& rig, vidmm_resource resource) {
    return rig.emulation().memory_info(rig.query(resource).memory).value_or(devices::MemoryInfo{});
}

TEST(Descriptions, AMovableTargetIsDedicatedWhereTheDriverPrefersThat) {
    Rig rig({.profile = Profile::nvidia_bar, .budget = 20 * MiB});
    const Resources targets = rig.create_filled(3, {.format = kRgba8,
                                                    .width = 1920,
                                                    .height = 1080,
                                                    .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                                    .residence = VIDMM_REQUIRED});
    for (const vidmm_resource target : targets) {
        rig.draw({target});
        EXPECT_TRUE(memory_of(rig, target).is_dedicated);
    }
    EXPECT_GT(rig.stats().paged_out_bytes, 0U);
    rig.verify(targets);
}

TEST(Descriptions, ATransientAttachmentGetsLazyMemory) {
    for (const Profile profile : {Profile::apple, Profile::mali}) {
        Rig rig({.profile = profile});
        const vidmm_resource depth =
            rig.create({.format = VK_FORMAT_D32_SFLOAT,
                        .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
                                 VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT,
                        .residence = VIDMM_PINNED});
        const VkMemoryType& type =
            rig.emulation().memory_properties().memoryTypes[rig.query(depth).memory_type];
        EXPECT_NE(type.propertyFlags & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT, 0U);
    }
}

TEST(Descriptions, ANewPriorityReachesADriverThatPages) {
    Rig rig({.profile = Profile::nvidia_rebar});
    const vidmm_resource own = rig.create({.flags = VIDMM_CREATE_DEDICATED});
    OK(vidmm_set_priority(rig.mm, own, VIDMM_PRIORITY_MINIMUM));
    EXPECT_EQ(memory_of(rig, own).priority, 0.0F);

    // A block that several share has the highest of their priorities.
    const Resources pinned = rig.create_used(2, {.residence = VIDMM_PINNED});
    OK(vidmm_set_priority(rig.mm, pinned[0], VIDMM_PRIORITY_LOW));
    EXPECT_EQ(memory_of(rig, pinned[0]).priority, 0.5F);
    OK(vidmm_set_priority(rig.mm, pinned[1], VIDMM_PRIORITY_MAXIMUM));
    EXPECT_EQ(memory_of(rig, pinned[0]).priority, 1.0F);
    rig.destroy(pinned[1]);
    EXPECT_EQ(memory_of(rig, pinned[0]).priority, 0.25F);
}

}  // namespace
}  // namespace vidmm::test
