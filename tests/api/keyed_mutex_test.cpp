// Turns on a shared buffer, between managers of one process.
#include "support/sharing.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kBriefNs = 1'000'000;

// Two managers with a view each. The tests' macros check calls on the first.
struct TwoViews {
    explicit TwoViews(const RigOptions& options = {}, const std::vector<Spec>& specs = {{}})
        : rig(options),
          peer(options),
          own(create_shared(rig, specs)),
          peers(open_shared(peer, export_shared(rig, own), specs)) {}

    vidmm_result peer_acquires(uint64_t key, uint64_t timeout_ns = 0) {
        return peer.attempt(CALL(vidmm_acquire_shared(peer.mm, peers, key, timeout_ns)));
    }

    Rig rig;
    Rig peer;
    vidmm_resource own;
    vidmm_resource peers;
};

TEST(KeyedMutex, OpensOnlyToTheKeyThatItWasReleasedWith) {
    TwoViews two;
    Rig& rig = two.rig;
    REQUIRE(two.peer_acquires(1, kBriefNs) == VIDMM_TIMEOUT);
    acquire(rig, two.own, 0);
    REQUIRE(query_shared(rig, two.own).is_acquired &&
            !query_shared(two.peer, two.peers).is_acquired);
    GIVES(VIDMM_ERROR_ACQUIRED, vidmm_acquire_shared(rig.mm, two.own, 0, VIDMM_NO_LIMIT));
    REQUIRE(two.peer_acquires(0, kBriefNs) == VIDMM_TIMEOUT);

    // A turn that touches nothing needs no submit.
    OK(vidmm_release_shared(rig.mm, two.own, UINT64_MAX, 0));
    GIVES(VIDMM_ERROR_NOT_ACQUIRED, vidmm_release_shared(rig.mm, two.own, 0, 0));
    REQUIRE(two.peer_acquires(0) == VIDMM_TIMEOUT &&
            two.peer_acquires(UINT32_MAX) == VIDMM_TIMEOUT);
    REQUIRE(two.peer_acquires(UINT64_MAX) == VIDMM_OK);
    GIVES(VIDMM_TIMEOUT, vidmm_acquire_shared(rig.mm, two.own, UINT64_MAX, 0));
}

TEST(KeyedMutex, GuardsEveryWayToTheContentsBeforeAndAfterATurn) {
    Rig rig;
    const vidmm_resource view = create_shared(rig, {{.name = "frame"}});
    const vidmm_resource other = rig.create({});
    Bytes bytes(4 * KiB);
    for (int turn = 0; turn < 2; ++turn) {
        constexpr vidmm_result kNotHeld = VIDMM_ERROR_NOT_ACQUIRED;
        REFUSED(kNotHeld, "frame", Work(rig).try_use(view));
        GIVES(kNotHeld, rig.try_lock(view));
        GIVES(kNotHeld, vidmm_upload(rig.mm, view, nullptr, bytes.data(), bytes.size()));
        GIVES(kNotHeld, vidmm_download(rig.mm, view, nullptr, bytes.data(), bytes.size()));
        GIVES(kNotHeld, vidmm_read_back(rig.mm, view, nullptr, other, 0));
        GIVES(kNotHeld, vidmm_read_back(rig.mm, other, nullptr, view, 0));
        GIVES(kNotHeld, vidmm_hand_over(rig.mm, view, kTransfer));
        vidmm_buffer_range range{};
        OK(vidmm_get_buffer(rig.mm, view, &range));
        acquire(rig, view, 0);
        rig.draw({view});
        release(rig, view, 0);
    }
}

TEST_ON_BOTH(KeyedMutex, IsNotFreeUntilTheHoldersGpuWorkHasRun) {
    TwoViews two({.driver = driver});
    Rig& rig = two.rig;
    const auto try_release = [&] { return vidmm_release_shared(rig.mm, two.own, 1, kBriefNs); };
    acquire(rig, two.own, 0);
    const vidmm_mapping mapping = rig.lock(two.own, VIDMM_LOCK_READ_ONLY);
    GIVES(VIDMM_ERROR_LOCKED, try_release());
    rig.unlock(two.own, mapping);

    Hold hold(rig);
    Work work(rig);
    work.overwrite(two.own, 3);
    GIVES(VIDMM_SUBMIT_FIRST, try_release());
    work.submit();
    GIVES(VIDMM_SUBMIT_FIRST, try_release());
    rig.flush();
    GIVES(VIDMM_TIMEOUT, try_release());
    REQUIRE(two.peer_acquires(1) == VIDMM_TIMEOUT);
    hold.release();
    OK(vidmm_release_shared(rig.mm, two.own, 1, VIDMM_NO_LIMIT));
    acquire(two.peer, two.peers, 1);
    two.peer.verify(two.peers, 3);
}

TEST_ON_BOTH(KeyedMutex, AReleaseThatWasPutOffLeavesTheResourceUsable) {
    TwoViews two({.driver = driver}, {{.format = kRgba8}, {}});
    Rig& rig = two.rig;
    acquire(rig, two.own, 0);
    write_on_gpu(rig, two.own, 1);
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_release_shared(rig.mm, two.own, 0, 0));
    expect_on_gpu(rig, two.own, 1);
    write_on_gpu(rig, two.own, 5);
    release(rig, two.own, 0);
    acquire(two.peer, two.peers, 0);
    expect_on_gpu(two.peer, two.peers, 5);
}

TEST(KeyedMutex, BelongsToTheViewAndNotToTheThread) {
    TwoViews two;
    std::thread([&] { acquire(two.rig, two.own, 0); }).join();
    REQUIRE(two.peer_acquires(0) == VIDMM_TIMEOUT);
    release(two.rig, two.own, 0);
    REQUIRE(two.peer_acquires(0) == VIDMM_OK);
}

TEST(KeyedMutex, LetsOneOfManyContendersInAtATime) {
    constexpr uint32_t kContenders = 4;
    constexpr uint32_t kTurns = 200;
    const Spec spec{.intent = VIDMM_INTENT_UPLOAD};
    Rig creator;
    const vidmm_resource original = create_shared(creator, {spec});
    const Share share = export_shared(creator, original);
    const auto counter_of = [](Rig& rig, vidmm_resource view) {
        vidmm_buffer_range range{};
        OK(vidmm_get_buffer(rig.mm, view, &range));
        return static_cast<volatile uint32_t*>(range.data);
    };
    *counter_of(creator, original) = 0;
    const auto contend = [&] {
        Rig rig;
        const vidmm_resource view = open_shared(rig, share, {spec});
        volatile uint32_t* counter = counter_of(rig, view);
        for (uint32_t turn = 0; turn < kTurns; ++turn) {
            OK(vidmm_acquire_shared(rig.mm, view, 0, VIDMM_NO_LIMIT));
            const uint32_t seen = *counter;
            std::this_thread::yield();
            *counter = seen + 1;
            release(rig, view, 0);
        }
    };
    std::atomic<bool> stop = false;
    run_threads({kContenders, contend}, stop);
    REQUIRE(*counter_of(creator, original) == kContenders * kTurns);
}

TEST(KeyedMutex, IsAbandonedByADestroyedViewOnceItsWorkHasRun) {
    TwoViews two({}, {{.format = kRgba8}, {}});
    acquire(two.peer, two.peers, 0);
    write_on_gpu(two.peer, two.peers, 1);
    two.peer.offer({two.peers});
    release(two.peer, two.peers, 0);
    acquire(two.rig, two.own, 0);
    two.rig.reclaim(two.own);
    write_on_gpu(two.rig, two.own, 3);
    two.rig.destroy(two.own);
    REQUIRE(two.peer_acquires(0) == VIDMM_TIMEOUT);
    two.rig.drain();
    REQUIRE(two.peer_acquires(42) == VIDMM_ABANDONED);

    write_on_gpu(two.peer, two.peers, 7);
    release(two.peer, two.peers, 1);
    acquire(two.peer, two.peers, 1);
    expect_on_gpu(two.peer, two.peers, 7);
}

TEST(KeyedMutex, IsAbandonedByAManagerThatEndsOrLosesItsDevice) {
    for (int way = 0; way < 3; ++way) {
        TwoViews two;
        Rig& rig = two.rig;
        acquire(rig, two.own, 0);
        write_on_gpu(rig, two.own, 1);
        if (way == 0) {
            rig.destroy_manager(VIDMM_ERROR_LEAKED);
        } else if (way == 1) {
            rig.emulation().lose_device();
            rig.destroy(two.own);
        } else {
            OK(vidmm_report_device_lost(rig.mm));
            GIVES(VIDMM_ERROR_DEVICE_LOST, vidmm_release_shared(rig.mm, two.own, 1, 0));
        }
        EXPECT_EQ(two.peer_acquires(1), VIDMM_ABANDONED) << way;
    }
}

TEST(KeyedMutex, AWaiterReturnsWhenItsDeviceIsLostOrItsViewDestroyed) {
    for (const vidmm_result code : {VIDMM_ERROR_DEVICE_LOST, VIDMM_ERROR_STALE_HANDLE}) {
        Rig rig;
        const vidmm_resource view = create_shared(rig, {{}});
        const auto wait = [&] {
            GIVES(code, vidmm_acquire_shared(rig.mm, view, 1, VIDMM_NO_LIMIT));
        };
        const auto disturb = [&] {
            // This only makes it likely that the others are asleep by now.
            GIVES(VIDMM_TIMEOUT, vidmm_acquire_shared(rig.mm, view, 1, 10 * kBriefNs));
            OK(code == VIDMM_ERROR_DEVICE_LOST ? vidmm_report_device_lost(rig.mm)
                                               : vidmm_destroy(rig.mm, view));
        };
        std::atomic<bool> stop = false;
        run_threads({wait, wait, disturb}, stop);
    }
}

}  // namespace
}  // namespace vidmm::test
