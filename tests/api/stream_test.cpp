// Uploads that run beside the frames.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// It has a transfer family, which the emulation also presents over a Vulkan driver.
constexpr Profile kTwoFamilies = Profile::nvidia_linux;
// Only a test that fails waits this long.
constexpr uint64_t kStreamPatienceNs = 10'000'000'000;
constexpr Spec kMipChain{.format = kRgba8, .mips = 3, .layers = 2, .name = "terrain"};
constexpr vidmm_region kTopMip{.mip = 0, .layer = VIDMM_ALL};

// A resource of which frames read all but one region, until they are told of its new bytes.
struct Streamed {
    Streamed(Rig& rig, const Spec& spec, bool is_member = false)
        : rig(rig), spec(spec), resource(rig.create_filled(spec)) {
        if (is_member) SERVED(vidmm_set_add(rig.mm, set = rig.create_set(), resource, &binding));
        rig.drain();
    }

    [[nodiscard]] Bytes bytes_of(uint64_t new_seed) const {
        return spec.is_image() ? pattern_of_all(new_seed, spec, kTopMip)
                               : pattern(new_seed, spec, second_half());
    }
    [[nodiscard]] vidmm_region second_half() const {
        return {.offset = spec.size / 2, .size = spec.size / 2};
    }

    vidmm_result try_stream(uint32_t queue = kTransfer) {
        const Bytes bytes = bytes_of(seed + 1);
        const vidmm_region region = spec.is_image() ? kTopMip : second_half();
        const vidmm_result result =
            vidmm_stream(rig.mm, queue, resource, &region, bytes.data(), bytes.size());
        if (result == VIDMM_OK) ++seed;
        return result;
    }

    void record(Work& work, bool reads_streamed) {
        set != 0 ? void(work.use(set)) : void(binding = work.use(resource));
        if (!spec.is_image()) {
            work.expect_part(binding, spec, {.size = spec.size / 2}, resource);
            if (reads_streamed) work.expect_part(binding, spec, second_half(), seed);
            return;
        }
        for (const vidmm_region& part : parts_of(spec)) {
            if (part.mip != 0) work.expect_part(binding, spec, part, resource);
            if (part.mip == 0 && reads_streamed) work.expect_part(binding, spec, part, seed);
        }
    }

    uint64_t frame(bool reads_streamed) {
        Work work(rig);
        record(work, reads_streamed);
        OK(work.try_submit());
        return work.value();
    }

    void maintain() {
        for (const vidmm_change& change : rig.maintain()) {
            if (change.resource == resource) binding = change.binding;
        }
    }

    Rig& rig;
    Spec spec;
    vidmm_resource resource;
    vidmm_resource set = 0;
    vidmm_binding binding{};
    uint64_t seed = 100;
};

// Exclusive and concurrent images and buffers, and a slice, each alone and in a set.
void with_each_streamed(Driver driver, const std::function<void(Rig&, Streamed&)>& body) {
    Rig rig({.driver = driver, .profile = kTwoFamilies});
    Spec concurrent = kMipChain;
    concurrent.is_concurrent = true;
    Spec pinned = kMipChain;
    pinned.residence = VIDMM_PINNED;
    int number = 0;
    for (const Spec& spec : {kMipChain, concurrent, pinned, Spec{}, Spec{.is_concurrent = true},
                             Spec{.flags = VIDMM_CREATE_SLICE}}) {
        for (const bool is_member : {false, true}) {
            SCOPED_TRACE(number++);
            Streamed streamed(rig, spec, is_member);
            body(rig, streamed);
            rig.drain();
            rig.destroy(streamed.resource);
            for (const std::string& problem : rig.take_problems()) ADD_FAILURE() << problem;
        }
    }
}

void finish_streams(Rig& rig, uint32_t queue = kTransfer) {
    OK(vidmm_flush(rig.mm, queue));
    OK(vidmm_wait(rig.mm, queue, VIDMM_NO_LIMIT, kStreamPatienceNs));
}

TEST_ON_BOTH(Streams, TheCopyFinishesWhileTheFramesAreHeld) {
    with_each_streamed(driver, [](Rig& rig, Streamed& streamed) {
        for (int round = 0; round < 2; ++round) {
            Hold hold(rig, kGraphics);
            streamed.frame(false);
            Work open(rig);
            streamed.record(open, false);
            OK(streamed.try_stream());
            EXPECT_EQ(rig.query(streamed.resource).streams, 1U);
            finish_streams(rig);
            EXPECT_EQ(rig.query(streamed.resource).streams, 0U);

            // It is the closing that counts, not the beginning.
            streamed.record(open, true);
            OK(open.try_submit());
            streamed.frame(true);
            hold.release();
            rig.drain();
        }
    });
}

TEST_ON_BOTH(Streams, FramesFinishWhileTheCopyIsHeld) {
    with_each_streamed(driver, [](Rig& rig, Streamed& streamed) {
        Hold hold(rig, kTransfer);
        OK(streamed.try_stream());
        OK(vidmm_wait(rig.mm, kGraphics, streamed.frame(false), kStreamPatienceNs));
        OK(vidmm_flush(rig.mm, kTransfer));
        streamed.maintain();
        OK(vidmm_wait(rig.mm, kGraphics, streamed.frame(false), kStreamPatienceNs));
        EXPECT_EQ(rig.query(streamed.resource).streams, 1U);
        hold.release();

        // A program may poll in place of vidmm_wait.
        ASSERT_EQ(rig.gpu.vk().vkDeviceWaitIdle(rig.gpu.device()), VK_SUCCESS);
        EXPECT_EQ(rig.query(streamed.resource).streams, 0U);
        streamed.frame(true);
    });
}

TEST_ON_BOTH(Streams, TheResourceMovesOnlyOnceTheCopyHasRun) {
    with_each_streamed(driver, [](Rig& rig, Streamed& streamed) {
        Hold hold(rig, kTransfer);
        OK(streamed.try_stream());
        OK(vidmm_flush(rig.mm, kTransfer));
        const uint64_t key = rig.key(streamed.resource);
        rig.set_budget(1);
        streamed.maintain();
        OK(vidmm_wait(rig.mm, kGraphics, streamed.frame(false), kStreamPatienceNs));
        EXPECT_EQ(rig.key(streamed.resource), key);
        hold.release();
        for (int frame = 0; frame < 3; ++frame) {
            rig.drain();
            streamed.maintain();
        }
        EXPECT_EQ(rig.in_video(streamed.resource), streamed.spec.residence == VIDMM_PINNED);
        streamed.frame(true);
        rig.set_budget(0);
    });
}

TEST_ON_BOTH(Streams, TheSameRegionMayBeStreamedAgainBeforeAnyBatchHasSeenIt) {
    with_each_streamed(driver, [](Rig& rig, Streamed& streamed) {
        for (int round = 0; round < 2; ++round) {
            SERVED(streamed.try_stream());
            finish_streams(rig);
        }
        streamed.frame(true);
    });
}

TEST_ON_BOTH(Streams, OtherCopiesWaitForThem) {
    with_each_streamed(driver, [](Rig& rig, Streamed& streamed) {
        const Spec& spec = streamed.spec;
        const vidmm_region part = spec.is_image() ? parts_of(spec)[0] : streamed.second_half();
        OK(streamed.try_stream());
        EXPECT_EQ(rig.download(streamed.resource, part), pattern(streamed.seed, spec, part));
        SERVED(streamed.try_stream());
        rig.fill(streamed.resource, 9);
        rig.verify(streamed.resource, 9);
    });
}

TEST_ON_BOTH(Streams, WorkOnAGpuWithOneQueue) {
    Rig rig({.driver = driver, .profile = Profile::intel_arc, .second_graphics_queue = false});
    for (const Spec& spec : {kMipChain, Spec{}}) {
        Streamed streamed(rig, spec, true);
        Work open(rig);
        streamed.record(open, false);
        OK(streamed.try_stream(kGraphics));
        open.submit();
        finish_streams(rig, kGraphics);
        streamed.frame(true);
    }
}

TEST_ON_BOTH(Streams, FillANewTextureWithoutTheGraphicsQueue) {
    Rig rig({.driver = driver, .profile = Profile::amd_discrete});
    constexpr vidmm_region kWhole{.mip = VIDMM_ALL, .layer = VIDMM_ALL};
    for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED, VIDMM_REQUIRED}) {
        const Spec spec{.format = VK_FORMAT_R8_UNORM,
                        .width = 50,
                        .height = 30,
                        .mips = 5,
                        .layers = 3,
                        .residence = residence};
        const Hold hold(rig, kGraphics);
        const vidmm_resource image = rig.create(spec);
        const Bytes bytes = pattern_of_all(image, spec, kWhole);
        OK(vidmm_stream(rig.mm, kTransfer, image, &kWhole, bytes.data(), bytes.size()));
        finish_streams(rig);
        Work work(rig);
        work.expect(image);
        OK(work.try_submit());
    }
}

TEST_ON_BOTH(Streams, FollowTheFirstTransitionOfAnImageThatTheyDoNotFill) {
    Rig rig({.driver = driver, .profile = kTwoFamilies});
    const vidmm_resource image = rig.create(kMipChain);
    for (uint32_t mip = kMipChain.mips; mip-- != 0;) {
        const vidmm_region region{.mip = mip, .layer = VIDMM_ALL};
        const Bytes bytes = pattern_of_all(image, kMipChain, region);
        SERVED(vidmm_stream(rig.mm, kTransfer, image, &region, bytes.data(), bytes.size()));
        finish_streams(rig);
        Work work(rig);
        const vidmm_binding binding = work.use(image);
        for (const vidmm_region& part : parts_of(kMipChain)) {
            if (part.mip >= mip) work.expect_part(binding, kMipChain, part, image);
        }
        work.submit();
    }
}

TEST(Streams, FollowAMoveOnceThatHasBeenSubmitted) {
    Rig rig;
    Streamed streamed(rig, kMipChain);
    Hold hold(rig, kGraphics);
    rig.set_budget(1);
    GIVES(VIDMM_SUBMIT_FIRST, streamed.try_stream());
    OK(vidmm_flush(rig.mm, kGraphics));
    OK(streamed.try_stream());
    OK(vidmm_flush(rig.mm, kTransfer));
    rig.host().run_all();
    EXPECT_EQ(rig.query(streamed.resource).streams, 1U);
    hold.release();
    finish_streams(rig);
    streamed.frame(true);
}

TEST(Streams, AreNotLostToACleanCopyOrAMoveOnThePagingQueue) {
    for (const bool paging_queue : {false, true}) {
        for (const Spec& spec : {kMipChain, Spec{}}) {
            Rig rig({.paging_queue = paging_queue});
            Streamed streamed(rig, spec);
            for (const uint64_t budget : {1U, 0U, 1U, 0U}) {
                SCOPED_TRACE(testing::Message()
                             << paging_queue << " " << spec.is_image() << " " << budget);
                rig.set_budget(budget);
                OK(vidmm_prefetch(rig.mm, 1, &streamed.resource));
                rig.maintain();
                SERVED(streamed.try_stream());
                finish_streams(rig);
                for (int frame = 0; frame < 3; ++frame) {
                    rig.frames(1);
                    rig.host().run_all();
                }
                EXPECT_EQ(rig.in_video(streamed.resource), budget == 0);
                streamed.frame(true);
                rig.drain();
            }
        }
    }
}

TEST(Streams, ReachAnImageThatIsSwappedOut) {
    Rig rig;
    Streamed streamed(rig, {.format = VK_FORMAT_D32_SFLOAT, .mips = 2});
    rig.set_budget(1);
    rig.frames(2);
    ASSERT_FALSE(rig.in_video(streamed.resource));
    SERVED(streamed.try_stream(kSecondGraphics));
    finish_streams(rig, kSecondGraphics);
    rig.set_budget(0);
    streamed.frame(true);
}

TEST(Streams, TheResourceMayBeDestroyedOfferedOrHandedOverAtAnyStage) {
    enum Stage { kQueued, kSubmitted, kFinished };
    enum Fate { kDestroyed, kOffered, kHandedOver };
    for (const Stage stage : {kQueued, kSubmitted, kFinished}) {
        for (const Fate fate : {kDestroyed, kOffered, kHandedOver}) {
            SCOPED_TRACE(std::to_string(stage) + " " + std::to_string(fate));
            Rig rig;
            Streamed streamed(rig, kMipChain);
            OK(streamed.try_stream());
            if (stage == kSubmitted) OK(vidmm_flush(rig.mm, kTransfer));
            if (stage == kFinished) finish_streams(rig);
            if (fate == kHandedOver) {
                SERVED(vidmm_hand_over(rig.mm, streamed.resource, kTransfer));
                rig.drain();
                Work work(rig, kTransfer);
                streamed.record(work, true);
                work.submit();
            }
            fate == kOffered ? rig.offer({streamed.resource}) : rig.destroy(streamed.resource);
            OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
            rig.drain();
            rig.trim();
            EXPECT_EQ(rig.stats().video_committed + rig.stats().system_committed, 0U);
        }
    }
}

TEST(Streams, ARequestThatNeedsTheirRoomGetsIt) {
    Rig rig({.budget = 16 * MiB});
    Streamed streamed(rig, {.size = 10 * MiB});
    ASSERT_TRUE(rig.in_video(streamed.resource));
    OK(streamed.try_stream());
    rig.draw({rig.create({.size = 10 * MiB, .residence = VIDMM_REQUIRED})});
    finish_streams(rig);
    streamed.frame(true);
}

TEST(Streams, ThousandsToOneBufferMayBeInFlight) {
    constexpr uint64_t kPiece = 256;
    Rig rig;
    const Spec spec{.size = 5000 * kPiece};
    const vidmm_resource buffer = rig.create(spec);
    const Bytes bytes = pattern(buffer, spec, parts_of(spec)[0]);
    for (vidmm_region piece{.size = kPiece}; piece.offset < spec.size; piece.offset += kPiece) {
        SERVED(vidmm_stream(rig.mm, kTransfer, buffer, &piece, &bytes[piece.offset], kPiece));
        // What each call has to look through is bounded.
        REQUIRE(rig.query(buffer).streams <= 1025);
    }
    finish_streams(rig);
    Work work(rig);
    work.expect(buffer);
    work.submit();
}

TEST(Streams, SurviveAFailedSubmitOfTheCopyOrOfTheAcquire) {
    Rig rig;
    Streamed streamed(rig, kMipChain);
    OK(streamed.try_stream());
    rig.emulation().fail_submit();
    EXPECT_LT(rig.attempt(CALL(vidmm_flush(rig.mm, kTransfer))), 0);
    EXPECT_EQ(rig.query(streamed.resource).streams, 1U);
    finish_streams(rig);
    {
        Work failed(rig);
        streamed.record(failed, true);
        rig.emulation().fail_submit();
        EXPECT_LT(rig.attempt(CALL(failed.try_submit())), 0);
    }
    streamed.frame(true);
}

TEST_ON_BOTH(Streams, AThreadStreamsWhileAnotherDrawsAndPages) {
    Rig rig({.driver = driver,
             .profile = kTwoFamilies,
             .execution = Execution::immediate,
             .staging_limit = 64 * KiB});
    constexpr size_t kCount = 24;
    std::vector<Streamed> all;
    all.reserve(kCount);
    for (size_t i = 0; i < kCount; ++i)
        all.emplace_back(rig, i % 3 == 0 ? Spec{} : kMipChain, i % 2 == 0);
    std::atomic<size_t> announced = 0;
    std::atomic<size_t> frames = 0;
    std::atomic<bool> stop = false;

    const auto stream = [&] {
        for (size_t i = 0; i < kCount && !stop; announced = ++i) {
            for (size_t tries = 0; !stop; ++tries) {
                const size_t frame = frames;
                const vidmm_result result = rig.attempt(CALL(all[i].try_stream()));
                REQUIRE(tries < 100 && (result == VIDMM_OK || result == VIDMM_SUBMIT_FIRST));
                const vidmm_result flushed = rig.attempt(CALL(vidmm_flush(rig.mm, kTransfer)));
                REQUIRE(flushed == VIDMM_OK || result != VIDMM_OK);
                if (result == VIDMM_OK) break;
                while (frames == frame && !stop) std::this_thread::yield();
            }
            OK(vidmm_wait(rig.mm, kTransfer, VIDMM_NO_LIMIT, kStreamPatienceNs));
        }
    };
    const auto draw = [&] {
        for (size_t ready = 0; ready < kCount && !stop; ++frames) {
            ready = announced;
            rig.set_budget(frames / 4 % 2);
            for (const vidmm_change& change : rig.maintain()) {
                for (Streamed& one : all) {
                    if (one.resource == change.resource) one.binding = change.binding;
                }
            }
            Work work(rig);
            for (size_t i = ready < 2 ? 0 : ready - 2; i < std::min(ready + 2, kCount); ++i)
                all[i].record(work, i < ready);
            OK(vidmm_wait(rig.mm, kGraphics, work.submit(), kStreamPatienceNs));
        }
    };
    run_threads({stream, draw}, stop);
    for (Streamed& one : all) one.frame(true);
}

TEST(Streams, MisuseCopiesNothing) {
    Rig rig({.profile = Profile::amd_discrete});
    constexpr uint32_t kCannotTransfer = 3;
    const vidmm_resource image = rig.create_filled(kMipChain);
    rig.drain();
    const Bytes bytes(16 * KiB);
    const auto stream = [&](vidmm_resource resource, uint64_t size, vidmm_region region = {},
                            uint32_t queue = kTransfer) {
        return vidmm_stream(rig.mm, queue, resource, &region, bytes.data(), size);
    };
    GIVES(VIDMM_ERROR_BAD_QUEUE, stream(image, 16 * KiB, {}, rig.queue_count()));
    GIVES(VIDMM_ERROR_BAD_QUEUE, stream(image, 16 * KiB, {}, kCannotTransfer));
    REFUSED(VIDMM_ERROR_BAD_SIZE, "terrain", stream(image, 4 * KiB));
    REFUSED(VIDMM_ERROR_BAD_REGION, "terrain", stream(image, 4 * KiB, {.width = 32, .height = 32}));
    REFUSED(VIDMM_ERROR_BAD_REGION, "terrain", stream(image, 4 * KiB, {.mip = 3}));
    const vidmm_mapping mapping = rig.lock(image);
    REFUSED(VIDMM_ERROR_LOCKED, "terrain", stream(image, 16 * KiB));
    rig.unlock(image, mapping);
    rig.offer({image});
    REFUSED(VIDMM_ERROR_OFFERED, "terrain", stream(image, 16 * KiB));
    rig.reclaim(image);

    const auto refuses = [&](vidmm_result expected, Spec spec, uint32_t queue = kTransfer) {
        spec.size = 16 * KiB;
        spec.name = "culprit";
        const vidmm_resource resource = rig.create(spec);
        REFUSED(expected, "culprit", stream(resource, 16 * KiB, {}, queue));
        EXPECT_FALSE(rig.query(resource).is_written);
    };
    refuses(VIDMM_ERROR_WRONG_KIND, {.intent = VIDMM_INTENT_UPLOAD});
    refuses(VIDMM_ERROR_WRONG_KIND, {.format = kRgba8, .flags = VIDMM_CREATE_DYNAMIC});
    refuses(VIDMM_ERROR_WRONG_KIND, {.residence = VIDMM_STABLE});
    refuses(VIDMM_ERROR_BAD_REGION, {.format = VK_FORMAT_D32_SFLOAT_S8_UINT}, kGraphics);
    refuses(VIDMM_ERROR_BAD_QUEUE, {.format = VK_FORMAT_D32_SFLOAT});
    refuses(VIDMM_ERROR_BAD_QUEUE, {.is_concurrent = true});  // The transfer family is 2 here.
    refuses(VIDMM_ERROR_NOT_LOCKABLE,
            {.residence = VIDMM_PINNED, .flags = VIDMM_CREATE_EXACT_USAGE});
    EXPECT_EQ(rig.query(image).streams, 0U);
    rig.verify(image);
}

}  // namespace
}  // namespace vidmm::test
