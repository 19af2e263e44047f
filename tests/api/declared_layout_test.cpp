// Images whose layout the program tracks. Both devices report a command that finds another one.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr VkImageLayout kSampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;  // The resting one.
constexpr VkImageLayout kDrawnInto = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
constexpr VkImageLayout kCopiedFrom = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout kAnyUse = VK_IMAGE_LAYOUT_GENERAL;
constexpr Spec kLazyTarget{
    .format = kRgba8,
    .mips = 2,
    .layers = 2,
    .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
    .name = "shadow map"};

// An image, with the program's own record of its layout and contents.
struct LazyImage {
    explicit LazyImage(Rig& rig, const Spec& spec = kLazyTarget)
        : rig(rig), spec(spec), resource(rig.create_filled(spec)), seed(resource) {
        rig.drain();
    }

    // As the manual's `transition`.
    vidmm_binding bring_to(Work& work, VkImageLayout wanted, uint32_t access = VIDMM_READ) {
        vidmm_binding binding = work.use(resource, access);
        OK(vidmm_declare_layout(work.batch(), resource, layout, wanted));
        if (layout != wanted) {
            rig.test_commands->transition(work.commands_for(true), binding.image.image,
                                          aspects_of(spec.format), layout, wanted);
        }
        binding.image.layout = layout = wanted;
        return binding;
    }

    void read(Work& work, VkImageLayout wanted) { work.expect(bring_to(work, wanted), spec, seed); }

    void write(Work& work, VkImageLayout wanted) {
        const vidmm_binding binding = bring_to(work, wanted, VIDMM_WRITE);
        ++seed;
        for (const vidmm_region& part : parts_of(spec)) {
            work.write(binding, spec, part, pattern(seed, spec, part));
        }
    }

    void frame(VkImageLayout wanted, uint32_t queue = kGraphics) {
        Work work(rig, queue);
        read(work, wanted);
        work.submit();
    }

    Rig& rig;
    Spec spec;
    vidmm_resource resource;
    uint64_t seed;
    VkImageLayout layout = kSampled;
};

// Says whether the ticket had commands of the manager's.
bool submit_in_one_ticket(Rig& rig, const std::vector<Work*>& works) {
    std::vector<vidmm_batch> batches;
    std::vector<VkCommandBuffer> commands;
    for (Work* work : works) {
        batches.push_back(work->batch());
        for (VkCommandBuffer one : work->finish_commands()) commands.push_back(one);
    }
    vidmm_ticket ticket{};
    OK(vidmm_close(rig.mm, kGraphics, static_cast<uint32_t>(batches.size()), batches.data(),
                   &ticket));
    const VkResult result = rig.run_ticket(ticket, commands);
    OK(vidmm_submitted(rig.mm, &ticket, result));
    for (Work* work : works) work->mark_submitted(ticket.signal_value);
    return ticket.paging != VK_NULL_HANDLE;
}

TEST_ON_BOTH(DeclaredLayouts, ATicketHasNoCommandsWhileEachBatchFindsWhatTheLastOneLeft) {
    Rig rig({.driver = driver});
    LazyImage image(rig);
    for (const VkImageLayout last : {kDrawnInto, kDrawnInto, kCopiedFrom, kSampled, kAnyUse}) {
        Work work(rig);
        image.write(work, kDrawnInto);
        image.read(work, last);
        EXPECT_FALSE(submit_in_one_ticket(rig, {&work}));
        rig.maintain();
    }
}

TEST_ON_BOTH(DeclaredLayouts, ABatchThatDeclaresNothingGetsTheRestingLayout) {
    for (const bool barriers_lead : {false, true}) {
        Rig rig({.driver = driver, .barriers_lead = barriers_lead});
        LazyImage image(rig);
        image.frame(kDrawnInto);
        for (const bool needs_transition : {true, false}) {
            Work plain(rig);
            plain.expect(image.resource);
            EXPECT_EQ(submit_in_one_ticket(rig, {&plain}), needs_transition);
        }
        Work lazy(rig);
        image.read(lazy, kAnyUse);
        EXPECT_TRUE(submit_in_one_ticket(rig, {&lazy}));
    }
}

TEST_ON_BOTH(DeclaredLayouts, ABatchThatTakesAnyLayoutNeedsNoTransition) {
    Rig rig({.driver = driver});
    LazyImage image(rig);
    image.frame(kCopiedFrom);
    image.layout = VK_IMAGE_LAYOUT_UNDEFINED;
    Work work(rig);
    image.write(work, kDrawnInto);
    EXPECT_FALSE(submit_in_one_ticket(rig, {&work}));
    rig.verify(image.resource, image.seed);
}

TEST_ON_BOTH(DeclaredLayouts, TheFirstUseOfANewImageFindsWhatItDeclares) {
    Rig rig({.driver = driver});
    for (const VkImageLayout found : {VK_IMAGE_LAYOUT_UNDEFINED, kSampled, kDrawnInto}) {
        for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_REQUIRED}) {
            LazyImage image(rig);
            image.spec.residence = residence;
            image.resource = rig.create(image.spec);
            image.layout = found;
            Work work(rig);
            image.write(work, kAnyUse);
            work.submit();
            rig.verify(image.resource, image.seed);
        }
    }
}

TEST_ON_BOTH(DeclaredLayouts, TheProgramsRecordStaysTrueAcrossMoves) {
    Spec required = kLazyTarget;
    required.residence = VIDMM_REQUIRED;
    // System memory takes no depth image here, so that one is swapped out through a buffer.
    for (const Spec& spec : {kLazyTarget, required, Spec{.format = VK_FORMAT_D32_SFLOAT}}) {
        Rig rig({.driver = driver});
        LazyImage image(rig, spec);
        for (const VkImageLayout left : {kAnyUse, kCopiedFrom, kSampled}) {
            Work work(rig);
            left == kAnyUse ? image.write(work, left) : image.read(work, left);
            work.submit();
            rig.set_budget(1);
            rig.frames(2);
            ASSERT_FALSE(rig.in_video(image.resource));
            const bool is_usable_outside =
                spec.format == kRgba8 && spec.residence == VIDMM_PREFERRED;
            if (is_usable_outside) image.frame(kDrawnInto);
            rig.set_budget(0);
            image.frame(image.layout);
            rig.frames(2);
            EXPECT_TRUE(rig.in_video(image.resource));
        }
    }
}

TEST(DeclaredLayouts, TheProgramsRecordStaysTrueAcrossCompactionAndThePagingQueue) {
    for (const bool paging_queue : {false, true}) {
        Rig rig({.execution = Execution::immediate, .paging_queue = paging_queue});
        std::vector<LazyImage> images;
        Resources fillers;
        for (int i = 0; i < 12; ++i) {
            images.emplace_back(rig).frame(i % 2 == 0 ? kDrawnInto : kCopiedFrom);
            fillers.push_back(rig.create_filled({.format = kRgba8, .width = 512, .height = 256}));
        }
        for (const vidmm_resource filler : fillers) rig.destroy(filler);
        rig.trim();
        EXPECT_GT(rig.stats().compacted_bytes, 0U);
        for (const uint64_t budget : {uint64_t{1}, uint64_t{0}}) {
            for (LazyImage& image : images) image.frame(image.layout);
            rig.drain();
            rig.set_budget(budget);
            for (const LazyImage& image : images) OK(vidmm_prefetch(rig.mm, 1, &image.resource));
            rig.frames(4);
            for (LazyImage& image : images) EXPECT_EQ(rig.in_video(image.resource), budget == 0);
        }
        for (LazyImage& image : images) image.frame(image.layout);
    }
}

TEST_ON_BOTH(DeclaredLayouts, TheProgramsRecordStaysTrueAcrossTheManagersCopies) {
    Rig rig({.driver = driver});
    LazyImage image(rig);
    const vidmm_region first = parts_of(image.spec)[0];
    const Bytes bytes = pattern(image.seed, image.spec, first);
    const vidmm_resource target =
        rig.create({.size = bytes.size(), .intent = VIDMM_INTENT_READBACK});

    image.frame(kDrawnInto);
    rig.verify(image.resource);
    image.frame(kAnyUse);
    SERVED(vidmm_read_back(rig.mm, image.resource, nullptr, target, 0));
    image.frame(kDrawnInto);
    EXPECT_EQ(rig.download(target, {.size = bytes.size()}), bytes);
    // One subresource only: the others must not be left behind in another layout.
    SERVED(vidmm_upload(rig.mm, image.resource, &first, bytes.data(), bytes.size()));
    image.frame(kCopiedFrom);
    rig.unlock(image.resource, rig.lock(image.resource));
    image.frame(kAnyUse);
    SERVED(vidmm_stream(rig.mm, kGraphics, image.resource, &first, bytes.data(), bytes.size()));
    rig.drain();
    image.frame(kDrawnInto);
    rig.fill(image.resource, ++image.seed);
    image.frame(kDrawnInto);
}

TEST_ON_BOTH(DeclaredLayouts, TheProgramsRecordStaysTrueAcrossAHandOver) {
    Rig rig({.driver = driver, .profile = Profile::nvidia_linux});
    LazyImage image(rig);
    image.frame(kCopiedFrom);
    SERVED(vidmm_hand_over(rig.mm, image.resource, kTransfer));
    image.frame(kAnyUse, kTransfer);
    SERVED(vidmm_hand_over(rig.mm, image.resource, kGraphics));
    image.frame(kDrawnInto);
}

TEST_ON_BOTH(DeclaredLayouts, FramesThatOverlapNeedNoTransition) {
    Rig rig({.driver = driver});
    LazyImage image(rig);
    auto previous = std::make_unique<Work>(rig);
    for (const VkImageLayout left : {kDrawnInto, kAnyUse, kCopiedFrom, kDrawnInto}) {
        auto next = std::make_unique<Work>(rig);
        image.write(*next, kDrawnInto);
        image.read(*next, left);
        EXPECT_FALSE(submit_in_one_ticket(rig, {previous.get()}));
        previous = std::move(next);
    }
    EXPECT_FALSE(submit_in_one_ticket(rig, {previous.get()}));
}

TEST_ON_BOTH(DeclaredLayouts, AnUploadBetweenFramesThatOverlapFindsWhatTheFirstLeaves) {
    Rig rig({.driver = driver});
    LazyImage image(rig);
    constexpr vidmm_region kAll{.mip = VIDMM_ALL, .layer = VIDMM_ALL};
    auto previous = std::make_unique<Work>(rig);
    image.read(*previous, kDrawnInto);
    vidmm_result expected = VIDMM_SUBMIT_FIRST;
    for (const VkImageLayout left : {kAnyUse, kCopiedFrom, kDrawnInto, kSampled, kAnyUse}) {
        const Bytes bytes = pattern_of_all(image.seed + 1, image.spec, kAll);
        GIVES(expected, vidmm_upload(rig.mm, image.resource, &kAll, bytes.data(), bytes.size()));
        if (std::exchange(expected, VIDMM_OK) == VIDMM_OK) ++image.seed;
        auto next = std::make_unique<Work>(rig);
        image.read(*next, left);
        std::exchange(previous, std::move(next))->submit();
    }
    previous->submit();
}

TEST_ON_BOTH(DeclaredLayouts, BatchesThatAreReorderedOrAbandonedStillFindTheirs) {
    Rig rig({.driver = driver});
    LazyImage image(rig);
    Work first(rig);
    Work dropped(rig);
    Work last(rig);
    image.read(first, kDrawnInto);
    image.read(dropped, kAnyUse);
    image.read(last, kCopiedFrom);
    dropped.abandon();
    EXPECT_TRUE(submit_in_one_ticket(rig, {&last}));
    EXPECT_TRUE(submit_in_one_ticket(rig, {&first}));
    image.frame(kAnyUse);
}

TEST(DeclaredLayouts, ATransitionForOneQueueFollowsTheWorkOfAnother) {
    Rig rig;
    LazyImage image(rig);
    Hold hold(rig, kSecondGraphics);
    image.frame(kDrawnInto, kSecondGraphics);
    Work plain(rig);
    plain.expect(image.resource);
    plain.submit();
    rig.host().run_all();
    EXPECT_NE(rig.host().pending(kGraphics), 0U);
}

TEST(DeclaredLayouts, AFailedSubmitChangesNoLayout) {
    for (const bool gives_up : {false, true}) {
        Rig rig;
        LazyImage image(rig);
        image.frame(kDrawnInto);
        image.layout = kAnyUse;
        Work work(rig);
        image.read(work, kCopiedFrom);
        rig.emulation().fail_submit();
        EXPECT_LT(rig.attempt(CALL(work.try_submit())), 0);
        gives_up ? work.abandon() : void(work.submit());
        image.frame(kAnyUse);
        rig.verify(image.resource);
    }
}

TEST_ON_BOTH(DeclaredLayouts, BatchesOfOneTicketMustEachFindWhatTheOneBeforeLeaves) {
    Rig rig({.driver = driver});
    LazyImage image(rig);
    Work first(rig);
    Work second(rig);
    Work plain(rig);
    image.read(first, kDrawnInto);
    image.read(second, kAnyUse);
    plain.expect(image.resource);
    vidmm_ticket ticket{};
    for (const auto& batches : {std::vector{second.batch(), first.batch()},
                                {first.batch(), plain.batch()},
                                {plain.batch(), second.batch()}}) {
        REFUSED(VIDMM_ERROR_LAYOUT_MISMATCH, "shadow map",
                vidmm_close(rig.mm, kGraphics, 2, batches.data(), &ticket));
    }
    EXPECT_FALSE(submit_in_one_ticket(rig, {&plain, &first, &second}));
    image.frame(kSampled);
}

TEST(DeclaredLayouts, AnImageThatJoinsASetReturnsToItsRestingLayout) {
    Rig rig;
    LazyImage image(rig);
    image.frame(kDrawnInto);
    const vidmm_resource set = rig.create_set();
    vidmm_binding binding{};
    SERVED(vidmm_set_add(rig.mm, set, image.resource, &binding));
    Work work(rig);
    work.use(set);
    work.expect(binding, image.spec, image.seed);
    work.submit();
}

TEST(DeclaredLayouts, ALayoutDoesNotPassToTheNextUserOfASpareOrADiscardedOffer) {
    Rig rig;
    for (int round = 0; round < 6; ++round) {
        LazyImage image(rig);
        image.frame(kDrawnInto);
        rig.destroy(image.resource);
        rig.frames(1);
    }
    LazyImage image(rig);
    image.frame(kDrawnInto);
    rig.offer({image.resource});
    rig.trim();
    ASSERT_EQ(rig.reclaim(image.resource), VIDMM_DISCARDED);
    Work work(rig);
    image.write(work, kAnyUse);
    work.submit();
    rig.verify(image.resource, image.seed);
}

TEST(DeclaredLayouts, AnImageMayBeDestroyedBeforeItsBatchIsSubmitted) {
    Rig rig;
    LazyImage image(rig);
    image.layout = kDrawnInto;
    Work work(rig);
    image.read(work, kAnyUse);
    rig.destroy(image.resource);
    EXPECT_TRUE(submit_in_one_ticket(rig, {&work}));
}

TEST(DeclaredLayouts, MisuseDeclaresNothing) {
    Rig rig;
    LazyImage image(rig);
    const vidmm_resource buffer = rig.create({.name = "a buffer"});
    const vidmm_resource dynamic =
        rig.create({.format = kRgba8, .flags = VIDMM_CREATE_DYNAMIC, .name = "video"});
    const vidmm_resource member = rig.create({.format = kRgba8, .name = "member"});
    rig.create_set({member});
    Work other(rig);
    other.use(image.resource);
    Work work(rig);
    for (const vidmm_resource resource : {buffer, dynamic, member}) work.use(resource);
    const auto declare = [&](vidmm_resource resource, VkImageLayout left = kAnyUse) {
        return vidmm_declare_layout(work.batch(), resource, kDrawnInto, left);
    };
    REFUSED(VIDMM_ERROR_NOT_REFERENCED, "shadow map", declare(image.resource));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "a buffer", declare(buffer));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "video", declare(dynamic));
    REFUSED(VIDMM_ERROR_SET_MEMBER, "member", declare(member));
    work.expect(image.resource);
    REFUSED(VIDMM_ERROR_BAD_FLAGS, "shadow map",
            declare(image.resource, VK_IMAGE_LAYOUT_UNDEFINED));
    REFUSED(VIDMM_ERROR_BAD_FLAGS, "shadow map",
            declare(image.resource, VK_IMAGE_LAYOUT_PREINITIALIZED));
    work.submit();
    GIVES(VIDMM_ERROR_STALE_HANDLE, declare(image.resource));
    other.abandon();
    rig.verify(image.resource);
}

}  // namespace
}  // namespace vidmm::test
