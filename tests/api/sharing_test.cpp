// Views of one resource in two managers of one process.
#include "support/sharing.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <future>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

std::vector<Spec> mixed_chain() {
    return {{.format = kRgba8, .width = 40, .height = 24, .mips = 3, .layers = 2, .name = "front"},
            {.size = 1000, .name = "mesh"},
            {.format = VK_FORMAT_D16_UNORM,
             .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
             .name = "depth"},
            {.size = 300, .intent = VIDMM_INTENT_UPLOAD, .name = "constants"}};
}

Bytes identity_of(Rig& rig, vidmm_resource view) {
    const vidmm_shared_info info = query_shared(rig, view);
    return {std::begin(info.identity), std::end(info.identity)};
}

TEST_ON_BOTH(Sharing, EachViewSeesWhatTheOthersGpuWrote) {
    Rig first({.driver = driver});
    Rig second({.driver = driver});
    const vidmm_resource original = create_shared(first, mixed_chain());
    const vidmm_resource view = open_shared(second, export_shared(first, original), mixed_chain());
    for (uint64_t round = 1; round <= 2; ++round) {
        acquire(first, original, 0);
        if (round > 1) expect_on_gpu(first, original, 100 * (round - 1));
        write_on_gpu(first, original, 10 * round);
        release(first, original, 1);

        acquire(second, view, 1);
        expect_on_gpu(second, view, 10 * round);
        write_on_gpu(second, view, 100 * round);
        release(second, view, 0);
    }
}

TEST(Sharing, LocksAndUploadsCrossOnEveryProfile) {
    for (const Profile profile : devices::kEmulatedProfiles) {
        Rig first({.profile = profile});
        Rig second({.profile = profile});
        for (const Spec& spec : mixed_chain()) {
            const vidmm_resource original = create_shared(first, {spec});
            const vidmm_resource view = open_shared(second, export_shared(first, original), {spec});
            for (uint64_t seed = 1; seed <= 2; ++seed) {
                acquire(first, original, 0);
                first.fill(original, seed);
                release(first, original, 0);
                acquire(second, view, 0);
                second.verify(view, seed);
                release(second, view, 0);
            }
        }
    }
}

TEST(Sharing, ACopyQueuedForALockIsNotUsedInALaterTurn) {
    Rig rig;
    const vidmm_resource writer = create_shared(rig, {{}});
    const vidmm_resource reader = open_shared(rig, export_shared(rig, writer), {{}});
    acquire(rig, reader, 0);
    rig.fill(reader, 1);
    GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(reader, {.flags = VIDMM_LOCK_READ_ONLY}));
    release(rig, reader, 0);
    acquire(rig, writer, 0);
    rig.fill(writer, 2);
    release(rig, writer, 0);
    acquire(rig, reader, 0);
    rig.verify(reader, 2);
}

TEST(Sharing, AViewDescribesItselfAndHasTheIdentityOfTheOriginal) {
    Rig first;
    Rig rig;
    const vidmm_resource original = create_shared(first, mixed_chain());
    const Share share = export_shared(first, original);
    REQUIRE(query_shared(first, original).is_only_view);
    const vidmm_open_desc desc{.share = share.get(), .priority = VIDMM_PRIORITY_HIGH, .tag = 7};
    vidmm_resource view = 0;
    OK(vidmm_open_shared(rig.mm, &desc, &view));
    REQUIRE(!query_shared(first, original).is_only_view);

    const Resources children = rig.children(view);
    REQUIRE(children.size() == 4 && std::string(rig.query(view).name) == "chain");
    for (size_t i = 0; i < children.size(); ++i) {
        const vidmm_resource_info info = rig.query(children[i]);
        REQUIRE(info.name == std::string(mixed_chain()[i].name) && info.parent == view);
        REQUIRE(info.tag == 7 && info.priority == VIDMM_PRIORITY_HIGH);
        REQUIRE(identity_of(rig, children[i]) == identity_of(first, original));
    }
    REQUIRE(identity_of(rig, view) != identity_of(first, create_shared(first, mixed_chain())));
    const vidmm_shared_info front = query_shared(rig, children[0]);
    REQUIRE(front.image.format == kRgba8 && front.image.extent.width == 40);
    REQUIRE(front.image.mipLevels == 3 && front.image.arrayLayers == 2 && front.buffer.size == 0);
    REQUIRE(front.resting_layout == VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    const vidmm_shared_info constants = query_shared(rig, children[3]);
    REQUIRE(constants.buffer.size == 300 && constants.intent == VIDMM_INTENT_UPLOAD);
}

TEST(SharingOnVulkan, AViewTakesTheFormatsThatTheOriginalListed) {
    Rig rig({.driver = Driver::vulkan});
    const std::array formats{kRgba8, VK_FORMAT_R8G8B8A8_SRGB};
    const VkImageFormatListCreateInfo list{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, nullptr,
                                           2, formats.data()};
    const Spec spec{
        .format = kRgba8, .image_flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT, .next = &list};
    const vidmm_resource image =
        open_shared(rig, export_shared(rig, create_shared(rig, {spec})), {spec});
    VkImageViewCreateInfo info{.viewType = VK_IMAGE_VIEW_TYPE_2D,
                               .format = formats[1],
                               .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VkImageView view = VK_NULL_HANDLE;
    OK(vidmm_get_view(rig.mm, image, &info, &view));
    REQUIRE(rig.take_problems().empty());
    // Validation objects to this one only if the list has come along.
    info.format = VK_FORMAT_R8G8B8A8_UINT;
    rig.attempt(CALL(vidmm_get_view(rig.mm, image, &info, &view)));
    REQUIRE(!rig.take_problems().empty());
}

TEST_ON_BOTH(Sharing, MemoryLastsWhileAViewOrAnExportDoes) {
    Share share;
    for (int link = 0; link < 3; ++link) {
        Rig rig({.driver = driver});
        const vidmm_resource view =
            link == 0 ? create_shared(rig, mixed_chain()) : open_shared(rig, share, mixed_chain());
        share.close();
        acquire(rig, view, 0);
        link == 0 ? write_on_gpu(rig, view, 5) : expect_on_gpu(rig, view, 5);
        release(rig, view, 0);
        share = export_shared(rig, view);
    }
}

TEST(Sharing, ExportedDescriptorsAreTheCallersAndAViewClosesItsOwn) {
    Rig rig;
    const size_t before = open_descriptors();
    const vidmm_resource original = create_shared(rig, mixed_chain());
    Share share = export_shared(rig, original);
    rig.destroy(open_shared(rig, share, mixed_chain()));
    rig.destroy(original);
    REQUIRE(share.get()->fd_count == 5 && open_descriptors() == before + 5);
    for (const int fd : std::span(share.get()->fds, 5)) REQUIRE(fcntl(fd, F_GETFD) == FD_CLOEXEC);
    share.close();
    REQUIRE(open_descriptors() == before && rig.video_committed() == 0);
}

TEST(Sharing, RunningOutOfDescriptorsAnywhereLeaksNone) {
    if (kIsSanitized) GTEST_SKIP() << "UBSan needs descriptors of its own to check a pointer";
    Rig rig;
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    const size_t before = open_descriptors();
    const std::vector<Spec> specs(2, pinned({}));
    const vidmm_group_desc group{};
    vidmm_result result = VIDMM_ERROR_SYSTEM;
    rlim_t spare = 0;
    for (; result != VIDMM_OK; ++spare) {
        REQUIRE(spare < 100);
        const rlimit low{before + spare, usual.rlim_max};
        REQUIRE(setrlimit(RLIMIT_NOFILE, &low) == 0);
        Share share;
        vidmm_resource original = 0;
        result = rig.attempt(CALL(try_create_shared(rig.mm, specs, &group, &original)));
        if (result == VIDMM_OK)
            result = rig.attempt(CALL(vidmm_export_shared(rig.mm, original, share.get())));
        if (result == VIDMM_OK) result = rig.attempt(CALL(try_open(rig.mm, share)));
        REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
        share.close();
        for (vidmm_resource view : rig.children(0)) rig.destroy(view);
        REQUIRE(open_descriptors() == before);
    }
    REQUIRE(spare > 5);
}

TEST(Sharing, AViewMakesRoomForItselfAndThenNeverMoves) {
    constexpr uint64_t kBudget = 4 * MiB;
    const std::vector<Spec> specs(3, {.size = MiB});
    Rig first({.budget = kBudget});
    Rig rig({.budget = kBudget});
    const Resources first_movable = first.create_filled(16, {.size = 256 * KiB});
    const Resources movable = rig.create_filled(16, {.size = 256 * KiB});
    first.draw(first_movable);
    rig.draw(movable);
    const vidmm_resource original = create_shared(first, specs);
    const vidmm_resource view = open_shared(rig, export_shared(first, original), specs);
    REQUIRE(first.count_in_video(first.children(original)) == 3);
    REQUIRE(rig.video_committed() <= kBudget);

    const vidmm_resource child = rig.children(view)[0];
    VkDeviceMemory memory = rig.query(child).memory;
    acquire(rig, view, 0);
    GIVES(VIDMM_ERROR_NOT_DYNAMIC, rig.try_lock(child, {.flags = VIDMM_LOCK_DISCARD}));
    rig.set_budget(1);
    rig.frames(3);
    rig.trim();
    REQUIRE(rig.query(child).memory == memory && rig.count_in_video(rig.children(view)) == 3);
    rig.verify(movable);
}

TEST(Sharing, AGroupFindsRoomThoughHotDataIsDrawnBetweenTries) {
    Rig rig({.backs_memory = false, .budget = 32 * MiB});
    const Resources hot = rig.create_used(160, {.size = 256 * KiB});
    const std::vector<Spec> specs(8, pinned({.size = 3 * MiB}));
    const vidmm_group_desc group{};
    vidmm_resource view = 0;
    size_t tries = 0;
    while (rig.attempt(CALL(try_create_shared(rig.mm, specs, &group, &view))) != VIDMM_OK) {
        REQUIRE(++tries <= specs.size());
        rig.draw(hot);
        rig.frames(1);
    }
    REQUIRE(rig.count_in_video(rig.children(view)) == specs.size());
}

TEST(Sharing, AGroupThatDoesNotFitLeavesNothing) {
    Rig first;
    Rig rig({.budget = 2 * MiB});
    const Share share = export_shared(first, create_shared(first, {3, {.size = MiB}}));
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "budget", try_open(rig.mm, share));
    REQUIRE(rig.children(0).empty() && rig.video_committed() == 0);
}

TEST(Sharing, OwnershipFollowsEachViewsQueueFamily) {
    Rig first;
    Rig rig;
    const Spec spec{.format = kRgba8};
    const vidmm_resource original = create_shared(first, {spec});
    const vidmm_resource view = open_shared(rig, export_shared(first, original), {spec}, kTransfer);
    for (const uint32_t from : {kTransfer, kGraphics}) {
        acquire(first, original, 0);
        write_on_gpu(first, original, 1 + from, kSecondGraphics);
        release(first, original, 0);
        acquire(rig, view, 0);
        expect_on_gpu(rig, view, 1 + from, from);
        SERVED(vidmm_hand_over(rig.mm, view, from == kTransfer ? kGraphics : kTransfer));
        release(rig, view, 0);
    }
}

// OFFER-17
TEST(Sharing, OneHolderOffersForAllAndAnyHolderReclaimsItIntact) {
    Rig first({.flags = VIDMM_MANAGER_DISCARD_OFFERS});
    Rig rig({.flags = VIDMM_MANAGER_DISCARD_OFFERS});
    const vidmm_resource original = create_shared(first, mixed_chain());
    const vidmm_resource view = open_shared(rig, export_shared(first, original), mixed_chain());
    REFUSED(VIDMM_ERROR_NOT_ACQUIRED, "chain", vidmm_offer(rig.mm, 1, &view, VIDMM_OFFER_LOW));
    acquire(first, original, 0);
    write_on_gpu(first, original, 1);
    first.offer({original}, VIDMM_OFFER_LOW);
    first.trim();
    release(first, original, 0);
    GIVES(VIDMM_ERROR_NOT_ACQUIRED, vidmm_reclaim(rig.mm, 1, &view, nullptr));

    acquire(rig, view, 0);
    rig.trim();
    const vidmm_resource child = rig.children(view)[0];
    REQUIRE(rig.query(view).offer_state == VIDMM_STATE_OFFERED);
    GIVES(VIDMM_ERROR_OFFERED, vidmm_offer(rig.mm, 1, &view, VIDMM_OFFER_LOW));
    GIVES(VIDMM_ERROR_OFFERED, rig.try_lock(child));
    GIVES(VIDMM_ERROR_SHARED, vidmm_reclaim(rig.mm, 1, &child, nullptr));
    REQUIRE(rig.reclaim(view) == VIDMM_INTACT);
    expect_on_gpu(rig, view, 1);
    release(rig, view, 0);

    acquire(first, original, 0);
    REQUIRE(first.query(original).offer_state == VIDMM_STATE_IN_USE);
    expect_on_gpu(first, original, 1);
}

TEST(Sharing, IsNotSupportedWithoutExternalMemory) {
    Rig rig;
    const Share share = export_shared(rig, create_shared(rig, {{}}));
    vidmm_manager_desc desc = rig.gpu.manager_desc();
    desc.features &= ~uint32_t{VIDMM_FEATURE_EXTERNAL_MEMORY};
    const Manager plain = Manager::create(desc).value;
    vidmm_resource made = 0;
    REQUIRE(try_create_shared(plain.get(), {pinned({})}, nullptr, &made) ==
            VIDMM_ERROR_NOT_SUPPORTED);
    REQUIRE(try_open(plain.get(), share) == VIDMM_ERROR_NOT_SUPPORTED);
}

TEST(Sharing, RefusesWhatCannotBeSharedAndLeavesNothing) {
    Rig rig;
    const vidmm_resource parent = rig.create_group();
    const std::string long_name(VIDMM_MAX_SHARED_NAME + 1, 'x');
    const VkBaseInStructure unknown{VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR};
    const vidmm_group_desc group{};
    vidmm_resource made = 0;
    for (const auto& [code, spec] : std::vector<std::pair<vidmm_result, Spec>>{
             {VIDMM_ERROR_BAD_FLAGS, {}},
             {VIDMM_ERROR_BAD_FLAGS, pinned({.flags = VIDMM_CREATE_DYNAMIC})},
             {VIDMM_ERROR_BAD_FLAGS, pinned({.flags = VIDMM_CREATE_SLICE})},
             {VIDMM_ERROR_BAD_SIZE, pinned({.size = 0})},
             {VIDMM_ERROR_BAD_SIZE, pinned({.name = long_name.c_str()})},
             {VIDMM_ERROR_BAD_QUEUE, pinned({.queue = 9})},
             {VIDMM_ERROR_SHARED, pinned({.parent = parent})},
             {VIDMM_ERROR_NOT_SUPPORTED, pinned({.format = kRgba8, .next = &unknown})},
             {VIDMM_ERROR_NOT_SUPPORTED, pinned({.format = kRgba8, .width = 1U << 20})}}) {
        const std::vector specs{pinned({}), spec};
        REFUSED(code, std::string(spec.name).substr(0, 100).c_str(),
                try_create_shared(rig.mm, specs, &group, &made));
    }
    GIVES(VIDMM_ERROR_BAD_SIZE, try_create_shared(rig.mm, {}, &group, &made));
    GIVES(VIDMM_ERROR_TOO_MANY,
          try_create_shared(rig.mm, {VIDMM_MAX_SHARED_CHILDREN + 1, pinned({})}, &group, &made));
    const Description both(pinned({.format = kRgba8}));
    for (const auto& [code, desc] : std::vector<std::pair<vidmm_result, vidmm_shared_desc>>{
             {VIDMM_ERROR_NULL_ARGUMENT, {}},
             {VIDMM_ERROR_NULL_ARGUMENT, {.group = &group, .child_count = 1}},
             {VIDMM_ERROR_NULL_ARGUMENT, {.image = &both.image, .child_count = 1}},
             {VIDMM_ERROR_BAD_FLAGS, {.buffer = &both.buffer, .image = &both.image}},
             {VIDMM_ERROR_BAD_FLAGS, {.image = &both.image, .group = &group}}}) {
        const vidmm_shared_desc* wrong = &desc;
        GIVES(code, vidmm_create_shared(rig.mm, wrong, &made));
    }
    REQUIRE(rig.children(0) == Resources{parent} && rig.video_committed() == 0);
}

TEST(Sharing, AViewThatFailsHalfWayIsUndoneUnderTheLock) {
    Rig rig({.events = VIDMM_EVENT_BIT(VIDMM_EVENT_DESTROYED)});
    std::future<vidmm_stats> other_call;
    rig.on_event = [&](const vidmm_event&) {
        if (other_call.valid()) return;
        other_call = std::async(std::launch::async, [&] { return rig.stats(); });
        EXPECT_EQ(other_call.wait_for(std::chrono::milliseconds(30)), std::future_status::timeout);
    };
    const vidmm_group_desc group{};
    const std::vector specs{pinned({}), pinned({.size = 512 * GiB})};
    vidmm_resource made = 0;
    EXPECT_LT(rig.attempt(CALL(try_create_shared(rig.mm, specs, &group, &made))), 0);
    other_call.get();
    rig.on_event = nullptr;
}

TEST(Sharing, AGroupStaysWholeAndAPrivateResourceIsNoView) {
    Rig rig;
    vidmm_manager* mm = rig.mm;
    const vidmm_resource view = create_shared(rig, mixed_chain());
    const vidmm_resource child = rig.children(view)[0];
    const vidmm_resource set = rig.create_set();
    acquire(rig, view, 0);
    Share share;
    vidmm_resource made = 0;
    REFUSED(VIDMM_ERROR_SHARED, "front", vidmm_destroy(mm, child));
    GIVES(VIDMM_ERROR_SHARED, vidmm_offer(mm, 1, &child, VIDMM_OFFER_LOW));
    GIVES(VIDMM_ERROR_SHARED, vidmm_set_add(mm, set, child, nullptr));
    GIVES(VIDMM_ERROR_SHARED, create_resource(mm, {.parent = view}, &made));
    for (const vidmm_resource wrong : {child, set}) {
        const vidmm_result code = wrong == child ? VIDMM_ERROR_SHARED : VIDMM_ERROR_NOT_SHARED;
        GIVES(code, vidmm_export_shared(mm, wrong, share.get()));
        GIVES(code, vidmm_acquire_shared(mm, wrong, 0, 0));
        GIVES(code, vidmm_release_shared(mm, wrong, 0, 0));
    }
    vidmm_shared_info info{};
    REFUSED(VIDMM_ERROR_NOT_SHARED, "table", vidmm_query_shared(mm, set, &info));
}

}  // namespace
}  // namespace vidmm::test
