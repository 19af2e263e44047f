// Downloads, and the calls that read handles, beside other threads.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr RigOptions kThreaded{.execution = Execution::immediate};

void on_another_thread(const std::function<void()>& body) {
    std::atomic<bool> stop = false;
    run_threads({body}, stop);
}

void overwrite_on_gpu(Rig& rig, vidmm_resource resource, uint64_t seed) {
    Work work(rig);
    work.overwrite(resource, seed);
    work.submit();
}

TEST(DownloadRaces, WithADestroyEndInTheRightBytesOrAStaleHandle) {
    constexpr uint64_t kSize = 8 * MiB;
    Rig rig(kThreaded);
    Bytes bytes(kSize);
    for (int round = 0; round < 24; ++round) {
        const vidmm_resource buffer =
            rig.create_filled({.size = kSize,
                               .residence = VIDMM_PINNED,
                               .intent = round % 2 == 0 ? VIDMM_INTENT_READBACK : VIDMM_INTENT_GPU,
                               .flags = VIDMM_CREATE_DEDICATED});
        std::atomic<int> downloads = 0;
        std::atomic<bool> stop = false;
        const auto download = [&] {
            for (;; ++downloads) {
                const vidmm_result result =
                    rig.serve(CALL(vidmm_download(rig.mm, buffer, nullptr, bytes.data(), kSize)));
                if (result == VIDMM_ERROR_STALE_HANDLE) return;
                REQUIRE(result == VIDMM_OK && has_pattern(&bytes.front(), buffer, 64 * KiB));
            }
        };
        const auto destroy = [&] {
            while (downloads == 0 && !stop) std::this_thread::yield();
            std::this_thread::sleep_for(std::chrono::microseconds(100 * round));
            rig.destroy(buffer);
            OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
        };
        run_threads({download, destroy}, stop);
        EXPECT_TRUE(has_pattern(bytes.data(), buffer, kSize));
    }
}

TEST(DownloadRaces, AskingForHandlesBesideADestroyGivesThemWholeOrAStaleHandle) {
    Rig rig(kThreaded);
    std::atomic<vidmm_resource> current = 0;
    std::atomic<uint64_t> answers = 0;
    std::atomic<bool> stop = false;
    const auto churn = [&] {
        for (uint64_t round = 0; (round < 20'000 || answers < 100) && !stop; ++round) {
            const Spec spec{.size = round % 2 == 0 ? 256 : 4 * KiB,
                            .residence = VIDMM_PINNED,
                            .intent = VIDMM_INTENT_UPLOAD,
                            .flags = VIDMM_CREATE_SLICE,
                            .name = nullptr};
            vidmm_resource buffer = 0;
            OK(create_resource(rig.mm, spec, &buffer));
            current = buffer;
            if (round % 64 == 0) std::this_thread::yield();
            rig.destroy(buffer);
            if (round % 16 == 0) OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
        }
        stop = true;
    };
    const auto ask = [&] {
        while (!stop) {
            vidmm_memory_range range{};
            const vidmm_resource buffer = current;
            if (buffer == 0) continue;
            const vidmm_result result = rig.attempt(CALL(vidmm_get_memory(rig.mm, buffer, &range)));
            if (result == VIDMM_ERROR_STALE_HANDLE) continue;
            REQUIRE(result == VIDMM_OK && range.data != nullptr && range.size >= 256);
            ++answers;
        }
    };
    run_threads({churn, ask}, stop);
}

TEST(DownloadRaces, DoNotFailAnotherThreadsUploadsOrUses) {
    for (const vidmm_intent intent : {VIDMM_INTENT_GPU, VIDMM_INTENT_STREAM}) {
        // The two buffers do not fit together. This profile maps video memory uncached.
        Rig rig({.profile = Profile::rebar, .execution = Execution::immediate, .budget = 6 * MiB});
        const Spec spec{.size = 4 * MiB, .residence = VIDMM_REQUIRED, .intent = intent};
        const Resources buffers = rig.create_filled(2, spec);
        const Bytes expected = pattern(buffers[0], 2 * MiB);
        std::atomic<int> downloads = 0;
        std::atomic<bool> stop = false;
        const auto download = [&] {
            for (; !stop; ++downloads)
                REQUIRE(rig.download(buffers[0], {.size = 2 * MiB}) == expected);
        };
        const auto work = [&] {
            const vidmm_region tail{.offset = 3 * MiB, .size = 64};
            for (size_t round = 0; (round < 40 || downloads < 10) && !stop; ++round) {
                SERVED(vidmm_upload(rig.mm, buffers[0], &tail, expected.data(), tail.size));
                rig.draw({buffers[round % 2]});
                REQUIRE(rig.query(buffers[0]).lock_count == 0);
                std::this_thread::sleep_for(std::chrono::microseconds(200));
            }
            stop = true;
        };
        run_threads({download, work}, stop);
    }
}

TEST(DownloadRaces, InPlaceSeeAllOfAnUploadOrNoneOfIt) {
    Rig rig(kThreaded);
    const Spec spec{.size = 2 * MiB, .residence = VIDMM_PINNED, .intent = VIDMM_INTENT_READBACK};
    const vidmm_resource buffer = rig.create(spec);
    const std::array versions{pattern(1, spec.size), pattern(2, spec.size)};
    rig.fill(buffer, 1);
    std::atomic<bool> stop = false;
    const auto download = [&] {
        for (int round = 0; round < 100 && !stop; ++round) {
            const Bytes bytes = rig.download(buffer, {.size = spec.size});
            REQUIRE(bytes == versions[0] || bytes == versions[1]);
        }
        stop = true;
    };
    const auto upload = [&] {
        for (size_t round = 0; !stop; ++round) {
            OK(vidmm_upload(rig.mm, buffer, nullptr, versions[round % 2].data(), spec.size));
            std::this_thread::yield();
        }
    };
    run_threads({download, upload}, stop);
}

// Between any two calls of the download, another thread submits a frame that writes the resource
// and begins the next.
void download_beside_a_writer(Rig& rig, const Spec& spec, vidmm_resource set = 0) {
    const vidmm_resource resource = rig.create_filled(spec);
    vidmm_binding binding{};
    if (set != 0) SERVED(vidmm_set_add(rig.mm, set, resource, &binding));
    const vidmm_region whole = parts_of(spec)[0];
    uint64_t seed = 0;
    std::unique_ptr<Work> frame;
    const auto next_frame = [&] {
        if (frame) frame->submit();
        frame = std::make_unique<Work>(rig);
        if (spec.flags == VIDMM_CREATE_DYNAMIC) {
            frame->discard(resource, ++seed);
        } else if (set != 0) {
            frame->use(set, VIDMM_WRITE);
            frame->write(binding, spec, whole, pattern(++seed, spec, whole));
        } else {
            frame->overwrite(resource, ++seed);
        }
    };
    on_another_thread(next_frame);
    on_another_thread(next_frame);
    const uint64_t first_seed = seed;

    Bytes bytes(packing_of(spec, whole).size());
    int calls = 1;
    while (rig.attempt(CALL(
               vidmm_download(rig.mm, resource, &whole, bytes.data(), bytes.size()))) != VIDMM_OK) {
        ASSERT_LT(++calls, 8) << spec.label();
        on_another_thread(next_frame);
    }
    bool is_of_a_frame = false;
    for (uint64_t one = first_seed; one <= seed; ++one) {
        is_of_a_frame = is_of_a_frame || bytes == pattern(one, spec, whole);
    }
    EXPECT_TRUE(is_of_a_frame) << spec.label();
}

TEST(Downloads, SeeWhatTheFirstUseOfANewBufferWroteThroughItsPointer) {
    constexpr uint64_t kSize = 256 * KiB;
    Rig rig({.profile = Profile::small_bar});
    const vidmm_resource buffer = rig.create({.size = kSize, .intent = VIDMM_INTENT_STREAM});
    Work work(rig);
    const Bytes bytes = pattern(5, kSize);
    std::memcpy(work.use(buffer).buffer.data, bytes.data(), kSize);
    OK(vidmm_flush_mapped(rig.mm, buffer, 0, kSize));
    EXPECT_EQ(rig.download(buffer, {.size = kSize}), bytes);
    work.submit();
}

TEST_ON_BOTH(Downloads, FinishBesideAThreadThatWritesInEveryFrame) {
    Rig rig({.driver = driver});
    constexpr VkFlags kStorage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    download_beside_a_writer(rig, {.usage = kStorage, .name = "buffer"});
    download_beside_a_writer(
        rig, {.format = kRgba8, .usage = VK_IMAGE_USAGE_STORAGE_BIT, .name = "image"});
    download_beside_a_writer(
        rig, {.usage = kStorage, .intent = VIDMM_INTENT_READBACK, .name = "mapped"});
    download_beside_a_writer(rig, {.flags = VIDMM_CREATE_DYNAMIC, .name = "dynamic"});
    download_beside_a_writer(rig, {.usage = kStorage, .name = "member"}, rig.create_set());
}

TEST(Downloads, ThatWereGivenUpLeaveNoOldBytesForLaterOnes) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
    Bytes bytes(4 * KiB);
    const auto give_up = [&] {
        GIVES(VIDMM_SUBMIT_FIRST,
              vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
        rig.drain();
    };
    give_up();
    on_another_thread([&] { overwrite_on_gpu(rig, buffer, 2); });
    rig.verify(buffer, 2);

    // A thread sees its own writes, however often it has been outrun.
    for (uint64_t seed = 3; seed < 5; ++seed) {
        give_up();
        if (seed == 3) on_another_thread([&] { overwrite_on_gpu(rig, buffer, seed); });
    }
    overwrite_on_gpu(rig, buffer, 5);
    rig.verify(buffer, 5);
}

TEST(Downloads, ThatWereGivenUpDoNotKeepRoomFromOthers) {
    Rig rig({.profile = Profile::integrated, .budget = 16 * MiB});
    const vidmm_resource buffer = rig.create_used(1, {.size = 6 * MiB})[0];
    Bytes bytes(6 * MiB);
    on_another_thread([&] {
        GIVES(VIDMM_SUBMIT_FIRST,
              vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    });
    EXPECT_EQ(rig.stats().staging_bytes, 6 * MiB);
    rig.create({.size = 8 * MiB, .residence = VIDMM_PINNED});
    EXPECT_EQ(rig.stats().staging_bytes, 0U);
}

TEST(Downloads, ThatWereOutrunAndGivenUpCatchUpOnceTheWriterHasStopped) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({.residence = VIDMM_PINNED});
    Bytes bytes(4 * KiB);
    for (const uint64_t seed : {2U, 3U}) {
        GIVES(VIDMM_SUBMIT_FIRST,
              vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
        rig.flush();
        on_another_thread([&] { rig.fill(buffer, seed); });
    }
    rig.drain();
    rig.verify(buffer, 3);
}

TEST(Downloads, ThatWereGivenUpOftenCatchUpAFewFramesAfterTheLastWrite) {
    for (uint64_t polls = 1; polls < 8; ++polls) {
        Rig rig;
        const vidmm_resource buffer = rig.create_filled({.residence = VIDMM_PINNED});
        Bytes bytes(4 * KiB);
        for (uint64_t seed = 1; seed <= polls; ++seed) {
            ASSERT_GE(vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()),
                      VIDMM_OK);
            rig.flush();
            on_another_thread([&] { rig.fill(buffer, seed); });
        }
        rig.frames(4);
        rig.verify(buffer, polls);
    }
}

TEST(Downloads, SeeWhatWasWrittenThroughAPointerTakenSinceTheirFirstCall) {
    for (const bool is_begun_elsewhere : {false, true}) {
        Rig rig({.profile = Profile::rebar});
        const vidmm_resource buffer =
            rig.create_filled({.size = 64 * KiB, .intent = VIDMM_INTENT_STREAM});
        rig.draw({buffer});
        Bytes bytes(64 * KiB);
        const auto begin = [&] {
            GIVES(VIDMM_SUBMIT_FIRST,
                  vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
        };
        is_begun_elsewhere ? on_another_thread(begin) : begin();
        rig.drain();
        Work work(rig);
        const vidmm_use_item item{buffer, VIDMM_READ};
        OK(vidmm_use(work.batch(), 1, &item, nullptr));
        vidmm_buffer_range range{};
        OK(vidmm_use_buffer(work.batch(), buffer, VIDMM_READ, &range));
        write_pattern(range.data, 9, bytes.size());
        work.submit();
        rig.verify(buffer, 9);
    }
}

TEST(Downloads, FinishOnAThreadThatTakesThePointerInEveryFrame) {
    Rig rig({.profile = Profile::rebar});
    const vidmm_resource buffer =
        rig.create_filled({.size = 64 * KiB, .intent = VIDMM_INTENT_STREAM});
    Bytes bytes(64 * KiB);
    for (int calls = 1;
         vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()) != VIDMM_OK;) {
        ASSERT_LT(++calls, 4);
        Work work(rig);
        work.use(buffer, VIDMM_READ);
        work.submit();
    }
    EXPECT_EQ(bytes, pattern(buffer, bytes.size()));
}

TEST(Downloads, ThatTakeTurnsFinishThoughOnlyOneFitsInStaging) {
    Rig rig({.execution = Execution::immediate, .staging_limit = MiB});
    Bytes bytes(768 * KiB);
    Resources waiting = rig.create_filled(3, {.size = bytes.size()});
    rig.drain();
    for (int round = 0; round < 4; ++round) {
        std::erase_if(waiting, [&](vidmm_resource buffer) {
            const vidmm_result result =
                vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size());
            EXPECT_LE(rig.stats().staging_bytes, MiB);
            rig.flush();
            return result == VIDMM_OK && bytes == pattern(buffer, bytes.size());
        });
    }
    EXPECT_TRUE(waiting.empty());
}

TEST(Downloads, FinishOnAThreadThatSubmitsAnotherThreadsWrites) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
    std::unique_ptr<Work> frame;
    const auto record = [&] {
        frame = std::make_unique<Work>(rig);
        frame->overwrite(buffer, 2);
    };
    on_another_thread(record);
    Bytes bytes(4 * KiB);
    for (int calls = 1; rig.attempt(CALL(vidmm_download(rig.mm, buffer, nullptr, bytes.data(),
                                                        bytes.size()))) != VIDMM_OK;) {
        ASSERT_LT(++calls, 8);
        frame->submit();
        rig.flush();
        on_another_thread(record);
    }
    EXPECT_EQ(bytes, pattern(2, bytes.size()));
}

TEST(Downloads, OfUncachedMemoryReadInPlaceWhereStagingDoesNotFit) {
    Rig rig({.profile = Profile::mali, .budget = 16 * MiB});
    rig.verify(rig.create_filled(
        {.size = 10 * MiB, .residence = VIDMM_PINNED, .intent = VIDMM_INTENT_UPLOAD}));
}

TEST(Downloads, APolledLockOfTheWholeStagingLimitFinishesBesideUploads) {
    Rig rig({.staging_limit = 4 * MiB});
    const vidmm_resource large = rig.create_filled({.size = 4 * MiB, .residence = VIDMM_PINNED});
    const vidmm_resource small = rig.create({.residence = VIDMM_PINNED});
    const vidmm_lock_desc poll{.flags = VIDMM_LOCK_READ_ONLY | VIDMM_LOCK_DO_NOT_WAIT};
    for (int frame = 0; rig.attempt(CALL(rig.try_lock(large, poll))) != VIDMM_OK; ++frame) {
        ASSERT_LT(frame, 4);
        rig.frames(1);
        rig.fill(small);
        rig.flush();
    }
}

}  // namespace
}  // namespace vidmm::test
