#include <array>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

TEST(Batches, AResourceIsBusyFromItsNamingUntilItsWorkHasRun) {
    Rig rig;
    const vidmm_resource buffer = rig.create({});
    Work work(rig);
    work.use(buffer);
    EXPECT_TRUE(rig.query(buffer).busy);
    const uint64_t value = work.submit();
    EXPECT_TRUE(rig.query(buffer).busy);
    GIVES(VIDMM_TIMEOUT, vidmm_wait(rig.mm, kGraphics, value, 0));
    rig.host().run_all();
    EXPECT_FALSE(rig.query(buffer).busy);
    OK(vidmm_wait(rig.mm, kGraphics, value, 0));
}

TEST(Batches, OneCallNamesSeveralKinds) {
    Rig rig;
    const std::array<vidmm_use_item, 3> items{{{rig.create({.size = 123}), VIDMM_READ},
                                               {rig.create({.format = kRgba8}), VIDMM_WRITE},
                                               {rig.create_set(), VIDMM_READ}}};
    std::array<vidmm_binding, 3> bindings{};
    bindings[0].image.layout = bindings[2].image.layout = VK_IMAGE_LAYOUT_GENERAL;
    bindings[1].buffer.size = 1;
    Work work(rig);
    OK(vidmm_use(work.batch(), 0, nullptr, nullptr));
    OK(vidmm_use(work.batch(), 3, items.data(), bindings.data()));
    EXPECT_TRUE(bindings[0].buffer.size == 123 && bindings[0].image.layout == 0);
    EXPECT_TRUE(bindings[1].image.view != VK_NULL_HANDLE && bindings[1].buffer.size == 0);
    EXPECT_TRUE(bindings[2].image.layout == 0);

    vidmm_buffer_range range{};
    vidmm_image_handles handles{};
    OK(vidmm_use_buffer(work.batch(), items[0].resource, VIDMM_WRITE, &range));
    OK(vidmm_use_image(work.batch(), items[1].resource, VIDMM_READ, &handles));
    EXPECT_EQ(range.buffer, bindings[0].buffer.buffer);
    EXPECT_EQ(handles.image, bindings[1].image.image);
}

TEST(Batches, EitherAllAreNamedOrNone) {
    Rig rig({.budget = 8 * MiB});
    const Resources large = rig.create_filled(2, {.size = 6 * MiB, .residence = VIDMM_REQUIRED});
    const vidmm_resource small = rig.create({});
    const vidmm_resource offered = rig.create({});
    rig.offer({offered});
    rig.drain();

    Work work(rig);
    const std::array<vidmm_use_item, 2> with_offer{{{small, VIDMM_READ}, {offered, VIDMM_READ}}};
    GIVES(VIDMM_ERROR_OFFERED, vidmm_use(work.batch(), 2, with_offer.data(), nullptr));
    EXPECT_FALSE(rig.query(small).busy);

    const std::array<vidmm_use_item, 2> too_much{{{large[0], VIDMM_READ}, {large[1], VIDMM_READ}}};
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, nullptr,
                        vidmm_use(work.batch(), 2, too_much.data(), nullptr));
    rig.drain();
    EXPECT_FALSE(rig.query(large[0]).busy || rig.query(large[1]).busy);
    rig.verify(large);
}

TEST_ON_BOTH(Batches, SeveralCloseIntoOneTicket) {
    Rig rig({.driver = driver});
    const Resources buffers = rig.create_filled(2, {});
    Work first(rig);
    Work second(rig);
    first.expect(buffers[0]);
    second.expect(buffers[1]);
    const std::array batches{first.batch(), second.batch()};
    vidmm_ticket ticket{};
    OK(vidmm_close(rig.mm, kGraphics, 2, batches.data(), &ticket));
    EXPECT_TRUE(ticket.paging != VK_NULL_HANDLE);
    const VkResult result =
        rig.run_ticket(ticket, {first.finish_commands()[0], second.finish_commands()[0]});
    OK(vidmm_submitted(rig.mm, &ticket, result));
    first.mark_submitted(ticket.signal_value);
    second.mark_submitted(ticket.signal_value);

    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_abandon(batches[1]));
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
    Work next(rig);
    EXPECT_GT(next.submit(), ticket.signal_value);
}

TEST(Batches, AFlushWithNothingPendingSubmitsNothing) {
    Rig rig;
    const uint64_t submits = rig.emulation().submits();
    OK(vidmm_flush(rig.mm, kGraphics));
    EXPECT_EQ(rig.emulation().submits(), submits);
}

TEST_ON_BOTH(Batches, AFailedSubmitReopensTheBatchAndReturnsItsMoves) {
    Rig rig({.driver = driver, .budget = 4 * MiB});
    const Resources buffers = rig.create_filled(6, {.size = MiB, .residence = VIDMM_REQUIRED});
    for (vidmm_resource buffer : buffers) {
        Work work(rig);
        work.expect(buffer);
        const uint32_t pending = vidmm_pending_queues(rig.mm);
        rig.emulation().fail_submit();
        EXPECT_LT(rig.attempt(CALL(work.try_submit())), 0);
        EXPECT_EQ(vidmm_pending_queues(rig.mm), pending);
        // The moves belong to the manager, so they outlive the batch that caused them.
        if (buffer != buffers[4]) work.submit();
    }
    EXPECT_GT(rig.stats().paged_in_bytes, 0U);
    rig.verify(buffers);
}

TEST(Batches, MovesThatComeBackStayAheadOfLaterOnes) {
    Rig rig;
    const vidmm_resource buffer = rig.create({});
    rig.fill(buffer, 1);
    vidmm_ticket ticket{};
    OK(vidmm_close(rig.mm, kGraphics, 0, nullptr, &ticket));
    rig.fill(buffer, 2);
    OK(vidmm_submitted(rig.mm, &ticket, VK_ERROR_OUT_OF_HOST_MEMORY));
    rig.verify(buffer, 2);
}

TEST(Batches, WhatAnUnreportedTicketNamesStaysAliveAndInPlace) {
    Rig rig;
    const Resources buffers = rig.create_filled(2, {.size = MiB});
    Work work(rig);
    work.expect(buffers[0]);
    work.expect(buffers[1]);
    const vidmm_batch batch = work.batch();
    vidmm_ticket ticket{};
    OK(vidmm_close(rig.mm, kGraphics, 1, &batch, &ticket));

    rig.destroy(buffers[0]);
    rig.set_budget(1);
    rig.maintain();
    OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    OK(vidmm_submitted(rig.mm, &ticket, VK_ERROR_OUT_OF_HOST_MEMORY));
    rig.frames(2);
    work.submit();
    rig.verify(buffers[1]);
}

TEST_ON_BOTH(Batches, SeveralThreadsRecordAndPageAtOnce) {
    Rig rig({.driver = driver, .budget = 4 * MiB});
    const Resources shared = rig.create_filled(4, {.size = 16 * KiB});
    const auto record = [&](uint32_t thread) {
        const uint32_t queue = thread % rig.queue_count();
        const Resources own = rig.create_filled(8, {.size = 256 * KiB, .queue = queue});
        const vidmm_resource constants = rig.create({.size = 256, .flags = VIDMM_CREATE_DYNAMIC});
        for (uint32_t round = 1; round <= 40; ++round) {
            Work work(rig, queue);
            work.expect(own[round % own.size()]);
            if (queue != kTransfer) work.expect(shared[round % shared.size()]);
            work.discard(constants, round);
            work.expect(constants, round);
            work.submit();
            if (thread == 0) rig.maintain();
        }
    };
    std::atomic<bool> stop = false;
    run_threads({[&] { record(0); }, [&] { record(1); }, [&] { record(2); }, [&] { record(3); }},
                stop);
    rig.verify(shared);
    EXPECT_LE(rig.emulation().local_usage().peak, 4 * MiB);
}

}  // namespace
}  // namespace vidmm::test
