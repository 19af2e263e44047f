// Cached buffer views, which end with the storage.
#include <cstring>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kTexels{.usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, .name = "texels"};
constexpr VkBufferViewCreateInfo kAllTexels{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                            .format = VK_FORMAT_R32_UINT,
                                            .range = VK_WHOLE_SIZE};

// Notes what each view was made of, since no device tells.
struct ViewSpy {
    static void install(vidmm_manager_desc& desc) {
        made.clear();
        next_lookup = desc.get_device_proc_addr != nullptr
                          ? desc.get_device_proc_addr
                          : reinterpret_cast<PFN_vkGetDeviceProcAddr>(
                                desc.get_instance_proc_addr(desc.instance, "vkGetDeviceProcAddr"));
        desc.get_device_proc_addr = [](VkDevice device, const char* name) {
            return std::strcmp(name, "vkCreateBufferView") == 0
                       ? reinterpret_cast<PFN_vkVoidFunction>(create)
                       : next_lookup(device, name);
        };
    }

    static VkResult create(VkDevice device, const VkBufferViewCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkBufferView* view) {
        const auto next =
            reinterpret_cast<PFN_vkCreateBufferView>(next_lookup(device, "vkCreateBufferView"));
        const VkResult result = next(device, info, allocator, view);
        if (result == VK_SUCCESS) made[*view] = *info;
        return result;
    }

    static inline PFN_vkGetDeviceProcAddr next_lookup = nullptr;
    static inline std::map<VkBufferView, VkBufferViewCreateInfo> made;
};

// Also checks that it shows the part of `range` that `info` names.
VkBufferView texel_view(Rig& rig, vidmm_resource buffer, const vidmm_buffer_range& range,
                        const VkBufferViewCreateInfo& info = kAllTexels) {
    VkBufferView view = VK_NULL_HANDLE;
    SERVED(vidmm_get_buffer_view(rig.mm, buffer, &info, &view));
    const VkBufferViewCreateInfo& made = ViewSpy::made.at(view);
    REQUIRE(made.buffer == range.buffer && made.format == info.format);
    REQUIRE(made.offset == range.offset + info.offset);
    REQUIRE(made.range == (info.range == VK_WHOLE_SIZE ? range.size - info.offset : info.range));
    return view;
}

uint64_t texel_views_alive(Rig& rig) {
    return rig.emulation().objects(ObjectKind::buffer_view).live;
}

TEST_ON_BOTH(TexelViews, AreCachedByFormatAndRangeAndStayInsideTheirSlice) {
    for (const uint32_t flags : {0U, uint32_t{VIDMM_CREATE_SLICE}}) {
        Rig rig({.driver = driver, .adjust = ViewSpy::install});
        Spec spec = kTexels;
        spec.size = 1000;
        spec.residence = VIDMM_PINNED;
        spec.flags = flags;
        const Resources buffers = rig.create_filled(3, spec);
        std::vector infos(4, kAllTexels);
        infos[1].format = kRgba8;
        infos[2].offset = 256;
        infos[3].range = 64;
        for (int round = 0; round < 2; ++round) {
            for (const vidmm_resource buffer : buffers) {
                vidmm_buffer_range range{};
                SERVED(vidmm_get_buffer(rig.mm, buffer, &range));
                for (const VkBufferViewCreateInfo& info : infos)
                    texel_view(rig, buffer, range, info);
            }
        }
        EXPECT_EQ(rig.emulation().objects(ObjectKind::buffer_view).created, 12U);
        rig.destroy(buffers[1]);
        rig.frames(1);
        EXPECT_EQ(texel_views_alive(rig), 8U);
    }
}

TEST_ON_BOTH(TexelViews, FollowAMoveAndOutliveTheWorkThatUsesThem) {
    for (const uint32_t flags : {0U, uint32_t{VIDMM_CREATE_SLICE}}) {
        Rig rig({.driver = driver, .adjust = ViewSpy::install});
        Spec spec = kTexels;
        spec.flags = flags;
        const vidmm_resource buffer = rig.create_filled(spec);
        Hold hold(rig);
        Work before(rig);
        texel_view(rig, buffer, before.use(buffer).buffer);
        before.submit();
        rig.set_budget(1);
        rig.maintain();
        ASSERT_FALSE(rig.in_video(buffer));
        Work after(rig);
        texel_view(rig, buffer, after.use(buffer).buffer);
        after.submit();
        EXPECT_EQ(texel_views_alive(rig), 2U);
        hold.release();
        rig.frames(2);
        EXPECT_EQ(texel_views_alive(rig), 1U);

        rig.set_budget(0);
        Work back(rig);
        texel_view(rig, buffer, back.use(buffer).buffer);
        back.submit();
        rig.destroy(buffer);
        rig.frames(2);
        EXPECT_EQ(texel_views_alive(rig), 0U);
    }
}

TEST_ON_BOTH(TexelViews, OfADynamicBufferShowEachVersionAndDoNotPileUp) {
    VkBufferViewCreateInfo first_texels = kAllTexels;
    first_texels.range = 4 * KiB;
    for (const uint64_t size : {32 * KiB + 64, 2 * MiB}) {
        Rig rig({.driver = driver, .adjust = ViewSpy::install});
        const vidmm_resource buffer =
            rig.create({.size = size, .usage = kTexels.usage, .flags = VIDMM_CREATE_DYNAMIC});
        for (int frame = 0; frame < 200; ++frame) {
            Work work(rig);
            for (int draw = 0; draw < 3; ++draw) {
                vidmm_buffer_range range{};
                SERVED(vidmm_discard(work.batch(), buffer, &range));
                texel_view(rig, buffer, range, first_texels);
            }
            ASSERT_GE(texel_views_alive(rig), 3U);
            work.submit();
            rig.frames(1);
        }
        EXPECT_LT(texel_views_alive(rig), 100U);
        rig.destroy(buffer);
        rig.trim();
        EXPECT_EQ(texel_views_alive(rig), 0U);
    }
}

TEST(TexelViews, OfAMemberOrAPinnedBufferNeedNoBatch) {
    Rig rig({.adjust = ViewSpy::install});
    const Resources two = rig.create_filled(2, kTexels);
    vidmm_binding binding{};
    SERVED(vidmm_set_add(rig.mm, rig.create_set(), two[0], &binding));
    texel_view(rig, two[0], binding.buffer);
    rig.set_budget(1);
    texel_view(rig, two[0], rig.maintain().at(0).binding.buffer);

    SERVED(vidmm_pin(rig.mm, two[1]));
    SERVED(vidmm_get_buffer(rig.mm, two[1], &binding.buffer));
    texel_view(rig, two[1], binding.buffer);
}

TEST(TexelViews, MisuseMakesNone) {
    Rig rig;
    const vidmm_resource buffer = rig.create(kTexels);
    const vidmm_resource image =
        rig.create({.format = kRgba8, .residence = VIDMM_PINNED, .name = "an image"});
    const vidmm_resource mesh = rig.create({.residence = VIDMM_PINNED, .name = "mesh"});
    VkBufferView view = VK_NULL_HANDLE;
    REFUSED(VIDMM_ERROR_NOT_PINNED, "texels",
            vidmm_get_buffer_view(rig.mm, buffer, &kAllTexels, &view));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "an image",
            vidmm_get_buffer_view(rig.mm, image, &kAllTexels, &view));
    REFUSED(VIDMM_ERROR_NOT_SUPPORTED, "mesh",
            vidmm_get_buffer_view(rig.mm, mesh, &kAllTexels, &view));

    Work work(rig);
    work.use(buffer);
    for (const auto& [offset, range] : std::vector<std::pair<uint64_t, uint64_t>>{
             {4 * KiB, VK_WHOLE_SIZE}, {256, 4 * KiB}, {0, 0}, {1, 4}, {256, UINT64_MAX - 3}}) {
        VkBufferViewCreateInfo info = kAllTexels;
        info.offset = offset;
        info.range = range;
        REFUSED(VIDMM_ERROR_BAD_REGION, "texels",
                vidmm_get_buffer_view(rig.mm, buffer, &info, &view));
    }
    VkBufferViewCreateInfo chained = kAllTexels;
    chained.pNext = &kAllTexels;
    REFUSED(VIDMM_ERROR_NOT_SUPPORTED, "chain",
            vidmm_get_buffer_view(rig.mm, buffer, &chained, &view));
    EXPECT_EQ(rig.emulation().objects(ObjectKind::buffer_view).created, 0U);
}

}  // namespace
}  // namespace vidmm::test
