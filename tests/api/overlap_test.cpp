// Frame N+1 begins before frame N is submitted, so what both name is never free of open batches.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kStorageMember{.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, .name = "member"};
constexpr Spec kSampledMember{.format = kRgba8, .width = 8, .height = 8, .name = "member"};

// The frames name a set, or each of its resources by itself.
struct FrameLoop {
    FrameLoop(Rig& rig, const Resources& resources, bool has_set = true)
        : rig(rig), set(has_set ? rig.create_set() : 0) {
        for (const vidmm_resource resource : resources) {
            seeds[resource] = resource;
            if (has_set) SERVED(vidmm_set_add(rig.mm, set, resource, &bindings[resource]));
        }
        rig.drain();
        older = begin();
    }

    // An upload that is taken is what later frames expect.
    vidmm_result upload(vidmm_resource resource) {
        const Spec spec = rig.spec_of(resource);
        const Bytes bytes = pattern(++last_seed, spec, parts_of(spec)[0]);
        const vidmm_result result =
            rig.attempt(CALL(vidmm_upload(rig.mm, resource, nullptr, bytes.data(), bytes.size())));
        if (result == VIDMM_OK) seeds[resource] = last_seed;
        return result;
    }

    std::unique_ptr<Work> begin() {
        auto work = std::make_unique<Work>(rig);
        if (set != 0) work->use(set);
        for (const auto& [resource, seed] : seeds) {
            if (set == 0) bindings[resource] = work->use(resource);
            if (rig.options.backs_memory)
                work->expect(bindings[resource], rig.spec_of(resource), seed);
        }
        return work;
    }

    void maintain() {
        for (const vidmm_change& change : rig.maintain())
            bindings.at(change.resource) = change.binding;
    }

    // Records the next frame, submits the older one, and lets the GPU fall two frames behind.
    void advance() {
        std::exchange(older, begin())->submit();
        maintain();
        if (++frames % 2 == 0) rig.drain();
    }

    // Until uploads to the resource are taken.
    void warm_up(vidmm_resource resource) {
        REQUIRE(upload(resource) == VIDMM_SUBMIT_FIRST);
        advance();
        REQUIRE(upload(resource) == VIDMM_OK);
        advance();
    }

    Rig& rig;
    vidmm_resource set;
    std::map<vidmm_resource, vidmm_binding> bindings;
    std::map<vidmm_resource, uint64_t> seeds;
    std::unique_ptr<Work> older;
    uint64_t last_seed = 100;
    int frames = 0;
};

TEST_ON_BOTH(OverlappingFrames, EachUploadFallsBetweenTheFrameThatIsOpenAndTheNext) {
    for (const bool has_set : {true, false}) {
        Rig rig({.driver = driver});
        const Resources all{rig.create_filled(kStorageMember), rig.create_filled(kSampledMember)};
        FrameLoop frames(rig, all, has_set);
        const size_t count = has_set ? 600 : 60;
        size_t taken = 0;
        for (size_t frame = 0; frame < count; ++frame) {
            taken += frames.upload(all[frame / 3 % 2]) == VIDMM_OK ? 1 : 0;
            frames.advance();
        }
        frames.older->submit();
        // The first is put off, for the set or else for each resource.
        EXPECT_EQ(taken, count - (has_set ? 1 : all.size()));
        EXPECT_EQ(rig.stats().cpu_waits, 0U);
        for (const auto& [resource, seed] : frames.seeds) rig.verify(resource, seed);
    }
}

TEST(OverlappingFrames, AProgramWhoseFramesTakeTurnsIsStillAskedToSubmitFirst) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled(kStorageMember);
    const Bytes bytes(kStorageMember.size);
    for (int frame = 0; frame < 4; ++frame) {
        Work work(rig);
        work.use(buffer);
        for (int call = 0; call < 2; ++call) {
            GIVES(VIDMM_SUBMIT_FIRST,
                  vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
        }
        work.submit();
        OK(vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    }
}

TEST(OverlappingFrames, UploadsAreTakenForEachResourceByItself) {
    Rig rig;
    const vidmm_resource member = rig.create_filled(kStorageMember);
    const Resources in_turn = rig.create_filled(2, kStorageMember);
    FrameLoop frames(rig, {member});
    const Bytes bytes(kStorageMember.size);
    for (size_t frame = 0; frame < 20; ++frame) {
        // No two frames overlap on this one, and the handle that is held would miss an upload.
        const vidmm_resource own = in_turn[frame % 2];
        frames.older->use(own);
        GIVES(VIDMM_SUBMIT_FIRST, vidmm_upload(rig.mm, own, nullptr, bytes.data(), bytes.size()));
        EXPECT_EQ(frames.upload(member), frame == 0 ? VIDMM_SUBMIT_FIRST : VIDMM_OK);
        frames.advance();
    }
    frames.older->submit();
}

// The next frame could be submitted with that one, and the upload would then be overwritten.
TEST(OverlappingFrames, NoUploadIsTakenBehindAFrameThatWritesItsResource) {
    for (const bool has_set : {true, false}) {
        Rig rig;
        const vidmm_resource buffer = rig.create_filled(kStorageMember);
        FrameLoop frames(rig, {buffer}, has_set);
        frames.warm_up(buffer);
        frames.older->use(has_set ? frames.set : buffer, VIDMM_WRITE);
        EXPECT_EQ(frames.upload(buffer), VIDMM_SUBMIT_FIRST);
        frames.advance();
        EXPECT_EQ(frames.upload(buffer), VIDMM_OK);
        frames.advance();
        frames.older->submit();
    }
}

TEST(OverlappingFrames, AnUploadInEveryFrameDoesNotStarveAStream) {
    Rig rig({.backs_memory = false});  // So the frames touch no bytes.
    const vidmm_resource buffer = rig.create_filled(kStorageMember);
    FrameLoop frames(rig, {buffer});
    frames.warm_up(buffer);
    int streams = 0;
    int uploads = 0;
    for (int frame = 0; frame < 20; ++frame) {
        uploads += frames.upload(buffer) == VIDMM_OK ? 1 : 0;
        const vidmm_region head{.size = 16};
        const Bytes bytes(head.size);
        if (rig.attempt(CALL(vidmm_stream(rig.mm, kTransfer, buffer, &head, bytes.data(),
                                          head.size))) == VIDMM_OK)
            ++streams;
        OK(vidmm_flush(rig.mm, kTransfer));
        OK(vidmm_wait(rig.mm, kTransfer, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
        frames.advance();
    }
    frames.older->submit();
    EXPECT_GE(streams, 5);
    EXPECT_GE(uploads, 5);
}

TEST(OverlappingFrames, AFrameThatWasOpenWhenAMemberMovedCannotNameItsSetAfterAnUpload) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled(kStorageMember);
    const vidmm_resource set = rig.create_set({buffer});
    rig.drain();
    Work earlier(rig);
    rig.set_budget(1);
    const vidmm_binding moved = rig.maintain().at(0).binding;
    rig.fill(buffer, 9);
    GIVES(VIDMM_SUBMIT_FIRST, earlier.try_use(set));
    earlier.submit();
    Work next(rig);
    next.use(set);
    next.expect(moved, kStorageMember, 9);
    next.submit();
}

TEST(OverlappingFrames, ABatchThatAnUploadRunsBehindCannotUseTheResourceAgain) {
    for (const bool has_set : {true, false}) {
        Rig rig;
        const vidmm_resource buffer = rig.create_filled(kStorageMember);
        FrameLoop frames(rig, {buffer}, has_set);
        frames.warm_up(buffer);
        ASSERT_EQ(frames.upload(buffer), VIDMM_OK);
        GIVES(VIDMM_SUBMIT_FIRST, frames.older->try_use(buffer));
        frames.advance();
        frames.older->expect(buffer, frames.seeds[buffer]);
        frames.older->submit();
    }
}

TEST(OverlappingFrames, AFlushDoesNotPutAnUploadAheadOfTheOpenFrame) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled(kStorageMember);
    FrameLoop frames(rig, {buffer});
    frames.warm_up(buffer);
    ASSERT_EQ(frames.upload(buffer), VIDMM_OK);
    rig.drain();
    rig.draw({rig.create_filled({})});
    ASSERT_EQ(frames.upload(buffer), VIDMM_OK);
    frames.advance();
    frames.older->submit();
}

TEST_ON_BOTH(OverlappingFrames, ALaterBatchThatIsSubmittedFirstStillSeesTheUpload) {
    Rig rig({.driver = driver});
    const vidmm_resource image = rig.create_filled(kSampledMember);
    FrameLoop frames(rig, {image});
    frames.warm_up(image);
    Work overtaken(rig);
    overtaken.use(frames.set);
    frames.older->submit();
    ASSERT_EQ(frames.upload(image), VIDMM_OK);
    frames.begin()->submit();
    overtaken.expect(frames.bindings[image], kSampledMember, frames.seeds[image]);
    overtaken.submit();
}

TEST(OverlappingFrames, AnUploadOutlivesTheFrameThatItWaitedFor) {
    enum Ending { kAbandoned, kFailedOnce, kDownloaded, kDestroyed };
    for (const Ending ending : {kAbandoned, kFailedOnce, kDownloaded, kDestroyed}) {
        SCOPED_TRACE(ending);
        Rig rig;
        const vidmm_resource buffer = rig.create_filled(kStorageMember);
        FrameLoop frames(rig, {buffer});
        frames.warm_up(buffer);
        ASSERT_EQ(frames.upload(buffer), VIDMM_OK);
        if (ending == kFailedOnce) {
            rig.emulation().fail_submit();
            EXPECT_LT(rig.attempt(CALL(frames.older->try_submit())), 0);
        } else if (ending == kDownloaded) {
            Bytes bytes(kStorageMember.size);
            for (int call = 0; call < 3; ++call) {
                GIVES(VIDMM_SUBMIT_FIRST,
                      vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
                rig.drain();
            }
        } else if (ending == kDestroyed) {
            rig.destroy(buffer);
        }
        ending == kAbandoned ? frames.older->abandon() : void(frames.older->submit());
        if (ending != kDestroyed) rig.verify(buffer, frames.seeds[buffer]);
        rig.trim();
        EXPECT_EQ(rig.stats().staging_bytes, 0U);
    }
}

TEST_ON_BOTH(OverlappingFrames, TheNextFrameSeesAnUploadToWhatIsDestroyedBeforeEitherIsSubmitted) {
    for (const bool has_set : {true, false}) {
        for (const Spec& spec : {kStorageMember, kSampledMember}) {
            Rig rig({.driver = driver});
            const vidmm_resource resource = rig.create_filled(spec);
            FrameLoop frames(rig, {resource}, has_set);
            frames.warm_up(resource);
            ASSERT_EQ(frames.upload(resource), VIDMM_OK);
            const std::unique_ptr<Work> next = frames.begin();
            rig.destroy(resource);
            frames.older->submit();
            rig.frames(1);
            next->submit();
        }
    }
}

TEST(OverlappingFrames, AnUploadIsKeptWhateverElseIsDoneToItsResourceMeanwhile) {
    enum Action { kOffer, kPin, kLeaveSet, kHandOver, kStream, kLock, kTrim, kActions };
    for (int action = 0; action < kActions; ++action) {
        SCOPED_TRACE(action);
        Rig rig;
        const vidmm_resource image = rig.create_filled(kSampledMember);
        FrameLoop frames(rig, {image}, action == kLeaveSet);
        frames.warm_up(image);
        ASSERT_EQ(frames.upload(image), VIDMM_OK);
        const std::unique_ptr<Work> next = frames.begin();
        const Bytes bytes(256);
        if (action == kOffer) rig.offer({image});
        if (action == kPin) OK(vidmm_pin(rig.mm, image));
        if (action == kLeaveSet) OK(vidmm_set_remove(rig.mm, frames.set, image));
        if (action == kHandOver)
            GIVES(VIDMM_SUBMIT_FIRST, vidmm_hand_over(rig.mm, image, kTransfer));
        if (action == kStream)
            GIVES(VIDMM_SUBMIT_FIRST,
                  vidmm_stream(rig.mm, kTransfer, image, nullptr, bytes.data(), bytes.size()));
        if (action == kLock) GIVES(VIDMM_SUBMIT_FIRST, rig.try_lock(image));
        if (action == kTrim) rig.trim();
        rig.set_budget(action == kOffer ? 0 : 1);
        frames.older->submit();
        rig.frames(1);
        next->submit();
        if (action == kOffer) {
            ASSERT_EQ(rig.reclaim(image), VIDMM_INTACT);
        }
        rig.verify(image, frames.seeds[image]);
    }
}

TEST(OverlappingFrames, UploadsThatFillTheStagingBehindAnOpenFrameAskForItsSubmission) {
    Rig rig({.staging_limit = 16 * KiB});
    const vidmm_resource buffer = rig.create_filled(kStorageMember);
    FrameLoop frames(rig, {buffer});
    frames.warm_up(buffer);
    for (int round = 0; round < 3; ++round) {
        int taken = 0;
        while (taken < 100 && frames.upload(buffer) == VIDMM_OK) ++taken;
        EXPECT_GE(taken, 1);
        EXPECT_LE(taken, 4);
        frames.advance();
        rig.flush();
    }
    frames.older->submit();
}

TEST(OverlappingFrames, MembersThatAreOnlyReadMeetTheBudgetWhateverTheirUsage) {
    Rig rig({.backs_memory = false});
    Spec spec = kStorageMember;
    spec.size = MiB;
    FrameLoop frames(rig, rig.create_used(128, spec));
    rig.set_budget(64 * MiB);
    for (int frame = 0; frame < 10; ++frame) frames.advance();
    EXPECT_LE(rig.video_committed(), 64 * MiB);
}

TEST(OverlappingFrames, MembersThatAreTouchedTakeThePlaceOfThoseThatAreNot) {
    for (const uint64_t size : {256 * KiB, 4 * MiB}) {
        Rig rig({.backs_memory = false, .budget = 64 * MiB});
        Spec spec = kStorageMember;
        spec.size = size;
        const Resources all = rig.create_used(192 * MiB / size, spec);
        FrameLoop frames(rig, all);
        for (int scene = 0; scene < 3; ++scene) {
            Resources hot;
            for (const vidmm_resource member : all) {
                if (!rig.in_video(member) && hot.size() < 24 * MiB / size) hot.push_back(member);
            }
            for (int frame = 0; frame < 40; ++frame) {
                OK(vidmm_touch(rig.mm, static_cast<uint32_t>(hot.size()), hot.data()));
                frames.advance();
            }
            EXPECT_EQ(rig.count_in_video(hot), 24 * MiB / size) << "in scene " << scene;
        }
        EXPECT_LE(rig.emulation().local_usage().peak, 64 * MiB);
    }
}

TEST(OverlappingFrames, AnUploadIsKeptWhereverMaintainFallsInTheFrame) {
    for (int place = 0; place < 3; ++place) {
        SCOPED_TRACE(place);
        Rig rig;
        const vidmm_resource buffer = rig.create_filled(kStorageMember);
        FrameLoop frames(rig, {buffer});
        frames.warm_up(buffer);
        rig.set_budget(1);
        for (int frame = 0; frame < 12; ++frame) {
            ASSERT_EQ(frames.upload(buffer), VIDMM_OK);
            if (place == 0) frames.maintain();
            std::unique_ptr<Work> next = frames.begin();
            if (place == 1) frames.maintain();
            std::exchange(frames.older, std::move(next))->submit();
            if (place == 2) frames.maintain();
            rig.drain();
        }
        // Only a frame that is open and has yet to see an upload keeps the member where it is.
        EXPECT_EQ(rig.in_video(buffer), place == 1);
        frames.older->submit();
    }
}

TEST_ON_BOTH(OverlappingFrames, MembersMoveOutAndBackWhileTheyGetUploads) {
    Rig rig({.driver = driver});
    Spec storage_image = kSampledMember;
    storage_image.usage = VK_IMAGE_USAGE_STORAGE_BIT;
    const Resources all{rig.create_filled(kStorageMember), rig.create_filled(kSampledMember),
                        rig.create_filled(storage_image)};
    FrameLoop frames(rig, all);
    frames.warm_up(all[0]);
    for (const uint64_t budget : {1U, 0U, 1U, 0U}) {
        rig.set_budget(budget);
        for (size_t frame = 0; frame < 12; ++frame) {
            OK(vidmm_touch(rig.mm, 3, all.data()));
            ASSERT_EQ(frames.upload(all[frame % 3]), VIDMM_OK);
            frames.advance();
        }
        EXPECT_EQ(rig.count_in_video(all), budget == 0 ? 3U : 0U);
    }
    frames.older->submit();
}

TEST_ON_BOTH(OverlappingFrames, AMemberThatAFrameWritesStaysWhileThatIsOpen) {
    Rig rig({.driver = driver});
    const Resources two = rig.create_filled(2, kStorageMember);
    FrameLoop frames(rig, two);
    frames.older->overwrite(two[0], frames.seeds[two[0]] = 9);
    rig.set_budget(1);
    frames.maintain();
    EXPECT_TRUE(rig.in_video(two[0]));
    for (int frame = 0; frame < 4; ++frame) frames.advance();
    EXPECT_EQ(rig.count_in_video(two), 0U);
    frames.older->submit();
}

TEST(OverlappingFrames, AFrameThatWasOpenWhenAMemberMovedCannotGoOnToWriteIt) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled(kStorageMember);
    FrameLoop frames(rig, {buffer});
    rig.set_budget(1);
    ASSERT_EQ(rig.maintain().size(), 1U);
    GIVES(VIDMM_SUBMIT_FIRST, frames.older->try_use(buffer, VIDMM_WRITE));
    GIVES(VIDMM_SUBMIT_FIRST, frames.older->try_use(frames.set, VIDMM_WRITE));
    frames.older->submit();
    Work next(rig);
    next.use(frames.set, VIDMM_WRITE);
    next.overwrite(buffer, 9);
    next.submit();
    rig.verify(buffer, 9);
}

}  // namespace
}  // namespace vidmm::test
