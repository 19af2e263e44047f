#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kMappedBuffer{.intent = VIDMM_INTENT_UPLOAD};
constexpr vidmm_lock_desc kPoll{.flags = VIDMM_LOCK_DO_NOT_WAIT};
constexpr vidmm_lock_desc kPollToRead{.flags = VIDMM_LOCK_DO_NOT_WAIT | VIDMM_LOCK_READ_ONLY};

TEST_ON_BOTH(Locks, APlainLockWaitsForReadersAndAReadOnlyOneForWritersOnly) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    const Resources buffers = rig.create_filled(2, kMappedBuffer);
    const vidmm_resource read = buffers[0];
    const vidmm_resource written = buffers[1];
    Hold hold(rig);
    Work work(rig);
    work.expect(read);
    work.overwrite(written, 2);
    work.submit();

    GIVES(VIDMM_STILL_DRAWING, rig.try_lock(read, kPoll));
    GIVES(VIDMM_STILL_DRAWING, rig.try_lock(written, kPollToRead));
    OK(rig.try_lock(read, kPollToRead));
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
    GIVES(VIDMM_TIMEOUT, rig.try_lock(read, {.timeout_ns = 1'000'000}));
    EXPECT_EQ(rig.query(read).lock_count, 0U);

    hold.release();
    const vidmm_mapping mapping = rig.lock(read);
    write_pattern(mapping.data, 3, mapping.size);
    rig.unlock(read, mapping);
    rig.verify(written, 2);
    Work later(rig);
    later.expect(read, 3);
    later.submit();
}

TEST(Locks, OneThatNeedsUnsubmittedWorkAsksForIt) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled(kMappedBuffer);
    Work work(rig);
    work.use(buffer, VIDMM_READ);
    GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(buffer));
    GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(buffer, kPoll));
    OK(rig.try_lock(buffer, {.flags = VIDMM_LOCK_READ_ONLY}));
    work.use(buffer, VIDMM_WRITE);
    GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(buffer, {.flags = VIDMM_LOCK_READ_ONLY}));
    work.submit();
    OK(rig.try_lock(buffer));
    EXPECT_EQ(rig.stats().cpu_waits, 1U);
}

TEST(Locks, AWaitingLockKeepsNoOtherThreadOut) {
    Rig rig({.execution = Execution::manual});
    const vidmm_resource buffer = rig.create(kMappedBuffer);
    rig.draw({buffer});
    const auto carry_on = [&] {
        const bool is_blocked = rig.host().await_blocked(1);
        rig.draw({rig.create_filled({})});
        rig.maintain();
        rig.host().run_all();
        REQUIRE(is_blocked);
    };
    std::atomic<bool> stop = false;
    run_threads({[&] { OK(rig.try_lock(buffer)); }, carry_on}, stop);
}

TEST(Locks, DestroyingWhatAThreadIsWaitingToLockGivesThatThreadAnError) {
    Rig rig({.execution = Execution::manual});
    const vidmm_resource buffer = rig.create(kMappedBuffer);
    rig.draw({buffer});
    const auto destroy = [&] {
        const bool is_blocked = rig.host().await_blocked(1);
        rig.destroy(buffer);
        rig.host().run_all();
        REQUIRE(is_blocked);
    };
    std::atomic<bool> stop = false;
    run_threads({[&] { GIVES(VIDMM_ERROR_STALE_HANDLE, rig.try_lock(buffer)); }, destroy}, stop);
}

TEST(Locks, BufferLocksNestAndEndInAnyOrder) {
    for (const vidmm_intent intent : {VIDMM_INTENT_UPLOAD, VIDMM_INTENT_GPU}) {
        Rig rig({.profile = Profile::noncoherent});
        const vidmm_resource buffer = rig.create_filled({.size = 300, .intent = intent});
        const vidmm_mapping head = rig.lock(buffer, 0, {.size = 100});
        write_pattern(head.data, 1, 100);
        const vidmm_mapping tail = rig.lock(buffer, 0, {.offset = 100});
        EXPECT_EQ(tail.size, 200U);
        write_pattern(tail.data, 2, 200);
        EXPECT_EQ(rig.query(buffer).lock_count, 2U);
        rig.unlock(buffer, head);
        rig.unlock(buffer, tail);
        EXPECT_EQ(rig.query(buffer).lock_count, 0U);
        EXPECT_EQ(rig.download(buffer, {.size = 100}), pattern(1, 100));
        EXPECT_EQ(rig.download(buffer, {.offset = 100, .size = 200}), pattern(2, 200));
    }
}

TEST(Locks, ALockedBufferStaysPutAndCanBeDrawnFrom) {
    Rig rig({.profile = Profile::rebar});
    const vidmm_resource buffer = rig.create_filled({.size = MiB, .intent = VIDMM_INTENT_STREAM});
    const vidmm_mapping mapping = rig.lock(buffer);
    rig.set_budget(1);
    rig.frames(3);
    rig.trim();
    EXPECT_TRUE(rig.in_video(buffer));
    write_pattern(mapping.data, 2, MiB);
    Work work(rig);
    work.expect(buffer, 2);
    work.submit();
    rig.unlock(buffer, mapping);

    rig.frames(3);
    EXPECT_FALSE(rig.in_video(buffer));
    rig.verify(buffer, 2);
}

TEST(Locks, DestroyingALockedResourceEndsItsLocks) {
    Rig rig;
    for (const Spec& spec : {kMappedBuffer, Spec{.format = kRgba8}}) {
        const vidmm_resource resource = rig.create_filled(spec);
        const vidmm_mapping mapping = rig.lock(resource);
        rig.destroy(resource);
        GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_unlock(rig.mm, resource, mapping.cookie));
    }
    rig.trim();
    EXPECT_EQ(rig.emulation().objects(ObjectKind::memory).live, 0U);
}

TEST_ON_BOTH(Locks, NoOverwriteAppendsWhileTheGpuReadsWhatCameBefore) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    const vidmm_resource ring = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    Hold hold(rig);
    for (uint64_t piece = 0; piece < 8; ++piece) {
        const vidmm_region region{.offset = piece * 100, .size = 100};
        Work work(rig);
        vidmm_binding binding = work.use(ring);
        const vidmm_mapping mapping = rig.lock(ring, VIDMM_LOCK_NO_OVERWRITE, region);
        write_pattern(mapping.data, piece + 1, 100);
        rig.unlock(ring, mapping);
        binding.buffer.offset += region.offset;
        work.expect(binding, {.size = 100}, piece + 1);
        work.submit();
    }
}

TEST_ON_BOTH(Locks, ASmallWriteToABusyImageKeepsEveryOtherTexelAndEarlierWorkSeesTheOld) {
    Rig rig({.driver = driver});
    const Spec spec{.format = kRgba8, .width = 1024, .height = 512};
    const vidmm_resource image = rig.create_filled(spec);
    const vidmm_region whole = parts_of(spec)[0];
    const vidmm_region box{
        .aspect = whole.aspect, .x = 100, .y = 200, .width = 16, .height = 16, .depth = 1};
    Hold hold(rig);
    Work earlier(rig);
    earlier.expect(image);
    earlier.submit();
    GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(image, {.region = box}));
    rig.flush();
    GIVES(VIDMM_STILL_DRAWING,
          rig.try_lock(image, {.flags = VIDMM_LOCK_DO_NOT_WAIT, .region = box}));
    hold.release();

    const vidmm_mapping mapping = rig.lock(image, 0, box);
    write_mapping(mapping, packing_of(spec, box), pattern(2, spec, box));
    rig.unlock(image, mapping);
    Bytes expected = pattern(image, spec, whole);
    write_mapping(window_into(expected, spec, whole, box), packing_of(spec, box),
                  pattern(2, spec, box));
    EXPECT_EQ(difference(rig.download(image, whole).data(), expected), "");
}

TEST_ON_BOTH(Locks, AnyBoxOfAnySubresourceIsReachedThroughItsPitches) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    constexpr VkImageAspectFlags kColour = VK_IMAGE_ASPECT_COLOR_BIT;
    // Regions: offset, size, mip, layer, aspect, x, y, z, width, height, depth.
    const std::vector<std::pair<Spec, vidmm_region>> cases{
        {{.format = kRgba8, .width = 37, .height = 21, .mips = 3, .layers = 3},
         {0, 0, 1, 2, kColour, 3, 2, 0, 11, 5, 1}},
        {{.format = VK_FORMAT_R8G8_UNORM, .width = 15, .height = 9, .depth = 7},
         {0, 0, 0, 0, kColour, 1, 2, 3, 5, 4, 3}},
        {{.format = VK_FORMAT_BC7_UNORM_BLOCK, .width = 60, .height = 44, .mips = 2},
         {0, 0, 1, 0, kColour, 12, 8, 0, 18, 14, 1}},
        {{.format = VK_FORMAT_BC1_RGBA_UNORM_BLOCK, .width = 16, .height = 16, .mips = 5},
         {0, 0, 4, 0, kColour, 0, 0, 0, 1, 1, 1}},
        {{.format = VK_FORMAT_D32_SFLOAT_S8_UINT,
          .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT},
         {0, 0, 0, 0, VK_IMAGE_ASPECT_STENCIL_BIT, 5, 6, 0, 7, 9, 1}},
    };
    for (const auto& [spec, box] : cases) {
        const vidmm_resource image = rig.create_filled(spec);
        const Packing packing = packing_of(spec, box);
        const vidmm_mapping mapping = rig.lock(image, 0, box);
        const Bytes seen = read_mapping(mapping, packing);
        write_mapping(mapping, packing, pattern(2, spec, box));
        rig.unlock(image, mapping);

        for (const vidmm_region& part : parts_of(spec)) {
            Bytes expected = pattern(image, spec, part);
            if (part.mip == box.mip && part.layer == box.layer && part.aspect == box.aspect) {
                const vidmm_mapping window = window_into(expected, spec, part, box);
                EXPECT_EQ(seen, read_mapping(window, packing));
                write_mapping(window, packing, pattern(2, spec, box));
            }
            EXPECT_EQ(difference(rig.download(image, part).data(), expected), "") << spec.format;
        }
    }
}

TEST(Locks, AllMipsOfAnImageCanBeLockedAtOnce) {
    Rig rig;
    const Spec spec{.format = kRgba8, .mips = 7};
    const vidmm_resource image = rig.create_filled(spec);
    std::vector<vidmm_mapping> mappings;
    for (uint32_t mip = 0; mip < spec.mips; ++mip) {
        mappings.push_back(rig.lock(image, 0, {.mip = mip}));
    }
    for (const vidmm_region& part : parts_of(spec)) {
        write_mapping(mappings[part.mip], packing_of(spec, part), pattern(2, spec, part));
        rig.unlock(image, mappings[part.mip]);
    }
    rig.verify(image, 2);
}

TEST(Locks, AReadOnlyLockOfAnImageCopiesNothingBack) {
    Rig rig;
    const vidmm_resource image = rig.create_filled({.format = kRgba8});
    rig.unlock(image, rig.lock(image, VIDMM_LOCK_READ_ONLY));
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
}

TEST(Locks, ARetriedImageLockSeesWhatWasWrittenBetweenTheCalls) {
    Rig rig;
    const vidmm_resource image = rig.create_filled({.format = kRgba8});
    GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(image));
    Work work(rig);
    work.overwrite(image, 2);
    work.submit();
    rig.verify(image, 2);

    GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(image));
    rig.fill(image, 3);
    rig.verify(image, 3);
}

}  // namespace
}  // namespace vidmm::test
