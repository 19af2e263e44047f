#include <sys/wait.h>
#include <unistd.h>

#include <chrono>

#include "support/sharing.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr vidmm_result kLost = VIDMM_ERROR_DEVICE_LOST;

// Four threads block in locks behind 100 pending destroys, and then `lose` is called.
void lose_under_waiters(Rig& rig, const std::function<void()>& lose) {
    const Resources locked = rig.create_used(4, {.intent = VIDMM_INTENT_UPLOAD});
    const Resources doomed = rig.create_used(100, {.format = kRgba8, .width = 4, .height = 4});
    Hold hold(rig);
    rig.draw(locked);
    rig.draw(doomed);
    for (vidmm_resource image : doomed) rig.destroy(image);

    std::vector<std::function<void()>> bodies;
    for (vidmm_resource buffer : locked) {
        bodies.emplace_back([&rig, buffer] { GIVES(kLost, rig.try_lock(buffer)); });
    }
    bodies.emplace_back([&] {
        while (rig.stats().cpu_waits < locked.size()) std::this_thread::yield();
        lose();
    });
    std::atomic<bool> stop = false;
    run_threads(bodies, stop);
    GIVES(kLost, rig.try_lock(locked[0]));
    EXPECT_EQ(rig.losses, 1);
}

// Scenario 20
TEST_ON_BOTH(DeviceLoss, WakesEveryWaiter) {
    Rig rig({.driver = driver});
    lose_under_waiters(rig, [&] { rig.emulation().lose_device(); });
}

TEST_ON_BOTH(DeviceLoss, OneThatTheCallerReportsWakesEveryWaiter) {
    Rig rig({.driver = driver});
    lose_under_waiters(rig, [&] { OK(vidmm_report_device_lost(rig.mm)); });
}

// Lives on until `leave` is closed, so that it is not its death which frees the keyed mutex.
[[noreturn]] void hold_and_lose(const Share& share, int leave) {
    try {
        Rig rig;
        acquire(rig, open_shared(rig, share, {{}}), 1);
        lose_under_waiters(rig, [&] { rig.emulation().lose_device(); });
    } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
    }
    char byte = 0;
    _exit(read(leave, &byte, 1) != 0 || testing::Test::HasFailure() ? 1 : 0);
}

TEST(DeviceLoss, InAnotherProcessAbandonsWhatThatHeldAndLeavesThisDevice) {
    Rig rig;
    const vidmm_resource shared = create_shared(rig, {{}});
    acquire(rig, shared, 0);
    release(rig, shared, 1);
    const Share share = export_shared(rig, shared);
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    close(ends[child == 0]);
    if (child == 0) hold_and_lose(share, ends[0]);

    EXPECT_EQ(rig.attempt(CALL(vidmm_acquire_shared(rig.mm, shared, 2, 60'000'000'000))),
              VIDMM_ABANDONED);
    close(ends[1]);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    write_on_gpu(rig, shared, 1);
    expect_on_gpu(rig, shared, 1);
    rig.drain();
    EXPECT_EQ(rig.losses, 0);
}

TEST(DeviceLoss, EndsEveryKindOfWait) {
    Rig rig({.execution = Execution::manual, .staging_limit = 64 * KiB});
    const Bytes bytes(64 * KiB);
    const vidmm_resource uploading = rig.create({.size = bytes.size()});
    const vidmm_resource queued = rig.create({.size = bytes.size()});
    const vidmm_resource dynamic = rig.create({.flags = VIDMM_CREATE_DYNAMIC, .max_versions = 1});
    rig.fill(uploading);
    rig.draw({dynamic});
    Work work(rig);

    vidmm_buffer_range range{};
    Bytes copy(bytes.size());
    std::vector<std::function<void()>> bodies;
    std::atomic<size_t> ended = 0;
    const auto add = [&](const std::function<vidmm_result()>& call) {
        bodies.emplace_back([&, call] {
            const vidmm_result result = rig.serve(CALL(call()));
            ++ended;
            REQUIRE(result == kLost);
        });
    };
    add([&] { return vidmm_wait(rig.mm, kGraphics, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT); });
    add([&] { return vidmm_trim(rig.mm, kGraphics, 0); });
    add([&] { return vidmm_upload(rig.mm, queued, nullptr, bytes.data(), bytes.size()); });
    add([&] { return vidmm_download(rig.mm, uploading, nullptr, copy.data(), copy.size()); });
    add([&] { return vidmm_discard(work.batch(), dynamic, &range); });
    bodies.emplace_back([&, waiters = bodies.size()] {
        EXPECT_TRUE(rig.host().await_blocked(waiters));
        EXPECT_EQ(ended, 0U);
        rig.emulation().lose_device();
    });
    std::atomic<bool> stop = false;
    run_threads(bodies, stop);
    EXPECT_EQ(rig.losses, 1);
}

TEST_ON_BOTH(DeviceLoss, IsStickyAndLeavesOnlyCleaningUpAndQueries) {
    Rig rig({.driver = driver});
    vidmm_manager* mm = rig.mm;
    const vidmm_resource buffer = rig.create_filled({.name = "mesh", .tag = 7});
    const vidmm_resource dynamic = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    const vidmm_resource image = rig.create_filled({.format = kRgba8});
    const vidmm_resource offered = rig.create({});
    rig.offer({offered});
    const vidmm_mapping of_image = rig.lock(image);
    const vidmm_mapping ahead = rig.lock(dynamic, VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC);
    Work work(rig);
    work.use(buffer);
    work.discard(dynamic, 1);
    OK(vidmm_device_status(mm));

    rig.emulation().lose_device();
    GIVES(kLost, work.try_submit());
    EXPECT_EQ(rig.attempt(CALL(vidmm_device_status(mm))), kLost);
    vidmm_resource made = 0;
    vidmm_batch batch{};
    vidmm_buffer_range range{};
    vidmm_ticket ticket{};
    Bytes bytes(4 * KiB);
    GIVES(kLost, create_resource(mm, {}, &made));
    GIVES(kLost, vidmm_begin(mm, kGraphics, &batch));
    GIVES(kLost, vidmm_use_buffer(work.batch(), buffer, VIDMM_READ, &range));
    GIVES(kLost, vidmm_discard(work.batch(), dynamic, &range));
    GIVES(kLost, vidmm_close(mm, kGraphics, 0, nullptr, &ticket));
    GIVES(kLost, vidmm_wait(mm, kGraphics, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
    GIVES(kLost, rig.try_lock(dynamic, {.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC}));
    GIVES(kLost, vidmm_upload(mm, buffer, nullptr, bytes.data(), bytes.size()));
    GIVES(kLost, vidmm_offer(mm, 1, &buffer, VIDMM_OFFER_LOW));
    GIVES(kLost, vidmm_reclaim(mm, 1, &offered, nullptr));
    GIVES(kLost, vidmm_trim(mm, kGraphics, 0));

    rig.unlock(image, of_image);
    rig.unlock(dynamic, ahead);
    OK(vidmm_abandon_rename(mm, dynamic, ahead.cookie));
    work.abandon();
    EXPECT_EQ(rig.children(0), (Resources{buffer, dynamic, image, offered}));
    EXPECT_STREQ(rig.query(buffer).name, "mesh");
    EXPECT_EQ(rig.query(buffer).tag, 7U);
    EXPECT_GT(rig.stats().video_committed, 0U);
    EXPECT_EQ(rig.losses, 1);
}

TEST(DeviceLoss, IsLearntFromTheReportOfATicket) {
    Rig rig;
    vidmm_ticket ticket{};
    OK(vidmm_close(rig.mm, kGraphics, 0, nullptr, &ticket));
    rig.emulation().lose_device();
    GIVES(kLost, vidmm_submitted(rig.mm, &ticket, rig.run_ticket(ticket)));
    EXPECT_EQ(rig.losses, 1);
}

TEST(DeviceLoss, AHungGpuCountsAsLostAfterTheTimeout) {
    Rig rig({.hang_timeout_ns = 20'000'000});
    const vidmm_resource buffer = rig.create({.intent = VIDMM_INTENT_UPLOAD});
    const Hold hold(rig);
    rig.draw({buffer});
    GIVES(VIDMM_TIMEOUT, vidmm_wait(rig.mm, kGraphics, VIDMM_NO_LIMIT, 0));
    GIVES(kLost, rig.try_lock(buffer));
    EXPECT_EQ(rig.losses, 1);
}

TEST(DeviceLoss, ABusyQueueDoesNotHideAHungOne) {
    Rig rig({.execution = Execution::immediate, .hang_timeout_ns = 200'000'000});
    const vidmm_resource buffer = rig.create({.intent = VIDMM_INTENT_UPLOAD});
    const Hold hold(rig);
    rig.draw({buffer});

    std::atomic<bool> stop = false;
    const auto wait = [&] { GIVES(kLost, rig.try_lock(buffer, {.timeout_ns = 20'000'000'000})); };
    const auto keep_busy = [&] {
        vidmm_result result = VIDMM_OK;
        while (result == VIDMM_OK && !stop) {
            vidmm_ticket ticket{};
            result = rig.attempt(CALL(vidmm_close(rig.mm, kTransfer, 0, nullptr, &ticket)));
            if (result != VIDMM_OK) break;
            result = rig.attempt(CALL(vidmm_submitted(rig.mm, &ticket, rig.run_ticket(ticket))));
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    };
    run_threads({wait, keep_busy}, stop);
    EXPECT_EQ(rig.losses, 1);
}

}  // namespace
}  // namespace vidmm::test
