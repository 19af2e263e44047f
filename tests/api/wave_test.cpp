// How many commands the manager's transfers take. On a Vulkan driver, synchronization validation
// reports any barrier that is missing among them.
#include <string_view>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

struct Calls {
    uint64_t barriers = 0;
    uint64_t copies = 0;
};
Calls calls;
PFN_vkGetDeviceProcAddr uncounted_get_proc = nullptr;

template <class Function, uint64_t Calls::*Count>
struct Counted;
template <class... Args, uint64_t Calls::*Count>
struct Counted<void (*)(Args...), Count> {
    static PFN_vkVoidFunction wrap(PFN_vkVoidFunction function) {
        real = reinterpret_cast<void (*)(Args...)>(function);
        return reinterpret_cast<PFN_vkVoidFunction>(+[](Args... args) {
            ++(calls.*Count);
            real(args...);
        });
    }
    static inline void (*real)(Args...) = nullptr;
};

PFN_vkVoidFunction get_counting_proc(VkDevice device, const char* name) {
    const PFN_vkVoidFunction real = uncounted_get_proc(device, name);
#define COUNT(command, count) \
    if (name == std::string_view(#command)) return Counted<PFN_##command, &Calls::count>::wrap(real)
    COUNT(vkCmdPipelineBarrier, barriers);
    COUNT(vkCmdCopyBuffer, copies);
    COUNT(vkCmdCopyImage, copies);
    COUNT(vkCmdCopyBufferToImage, copies);
    COUNT(vkCmdCopyImageToBuffer, copies);
#undef COUNT
    return real;
}

void count_calls(vidmm_manager_desc& desc) {
    uncounted_get_proc = std::exchange(desc.get_device_proc_addr, get_counting_proc);
}

// Those of the ticket that follows the action.
template <class Action>
Calls calls_for(Rig& rig, Action action) {
    rig.drain();
    calls = {};
    action();
    rig.flush();
    return calls;
}

constexpr Spec kMipmapped{
    .format = kRgba8, .width = 64, .height = 64, .mips = 7, .residence = VIDMM_REQUIRED};
constexpr Spec kVertices{.size = 24 * KiB, .residence = VIDMM_REQUIRED};

TEST_ON_BOTH(Waves, TheFirstTransitionsOfAThousandImagesAreOneBarrier) {
    Rig rig({.driver = driver, .adjust = count_calls});
    Resources images(1000);
    for (vidmm_resource& image : images)
        image = rig.create({.format = kRgba8, .width = 8, .height = 8});
    const Calls made = calls_for(rig, [&] { rig.draw(images); });
    EXPECT_EQ(made.barriers, 1U);
    EXPECT_EQ(made.copies, 0U);
}

TEST_ON_BOTH(Waves, AllMipsAndLayersOfManyTexturesAreFilledTogether) {
    Rig rig({.driver = driver, .adjust = count_calls});
    Spec array = kMipmapped;
    array.layers = 3;
    Resources textures;
    const Calls made = calls_for(rig, [&] { textures = rig.create_filled(20, array); });
    EXPECT_LE(made.barriers, 3U);
    rig.verify(textures);
}

TEST_ON_BOTH(Waves, UploadsToOneSubresourceKeepTheirOrder) {
    Rig rig({.driver = driver});
    for (const Spec& spec : {kMipmapped, kVertices}) {
        const vidmm_resource resource = rig.create_filled(spec);
        Hold hold(rig);
        rig.draw({resource});
        for (uint64_t seed = 1; seed <= 3; ++seed) rig.fill(resource, seed);
        hold.release();
        rig.verify(resource, 3);
    }
}

TEST(WavesOnVulkan, UploadsToPartsOfCompressedMipsRaiseNoHazard) {
    Rig rig({.driver = Driver::vulkan});
    for (uint32_t side = 5; side < 25; ++side) {
        const Spec spec{
            .format = VK_FORMAT_BC1_RGBA_UNORM_BLOCK, .width = 22, .height = side, .mips = 3};
        const vidmm_resource image = rig.create(spec);
        for (vidmm_region part : parts_of(spec)) {
            part.x = (part.width - 1) / 4 * 4;
            part.width -= part.x;
            const Bytes bytes = pattern(1, spec, part);
            SERVED(vidmm_upload(rig.mm, image, &part, bytes.data(), bytes.size()));
        }
    }
    rig.drain();
}

// Each page-in takes the range that a page-out has just left.
void swap_one_by_one(Driver driver, const Spec& leaving, const Spec& coming, uint64_t barriers) {
    Rig rig(
        {.driver = driver, .policy = VIDMM_POLICY_LRU, .budget = 4 * MiB, .adjust = count_calls});
    const auto make = [&](size_t count, const Spec& spec) {
        Resources made;
        while (made.size() < count) {
            made.push_back(rig.create_filled(spec));
            rig.draw({made.back()});
        }
        return made;
    };
    const Resources wanted = make(50, coming);
    rig.frames(1000);
    const Resources others = make(200, leaving);
    ASSERT_EQ(rig.count_in_video(wanted), 0U);
    const size_t others_in_video = rig.count_in_video(others);
    rig.take_events();
    const Calls made = calls_for(rig, [&] {
        Work work(rig);
        for (const vidmm_resource resource : wanted) work.use(resource);
        work.submit();
    });
    const size_t paged_out = others_in_video - rig.count_in_video(others);
    // One that moves aside, into a hole that an earlier one has left, makes a wave more.
    const auto moved_aside = static_cast<size_t>(
        std::ranges::count(rig.take_events(), VIDMM_EVENT_COMPACTED, &vidmm_event::kind));
    EXPECT_GE(paged_out, 30U);
    EXPECT_LE(moved_aside, 2U);
    EXPECT_EQ(made.copies, wanted.size() + paged_out + moved_aside);
    EXPECT_LE(made.barriers, barriers + moved_aside);
    rig.verify(wanted);
    rig.verify(others);
}

TEST_ON_BOTH(Waves, PagingTakesAFewBarriersAndOneCopyForEachResource) {
    swap_one_by_one(driver, kVertices, kVertices, 3);
    swap_one_by_one(driver, kMipmapped, kMipmapped, 4);
    swap_one_by_one(driver, kMipmapped, kVertices, 4);
    swap_one_by_one(driver, kVertices, kMipmapped, 4);
}

TEST_ON_BOTH(Waves, ImagesThatAreSwappedOutToBuffersTakeOneCopyEachToo) {
    Spec depth = kMipmapped;
    depth.format = VK_FORMAT_D32_SFLOAT;
    swap_one_by_one(driver, depth, depth, 4);
}

}  // namespace
}  // namespace vidmm::test
