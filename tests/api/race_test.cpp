#include <array>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <random>
#include <utility>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// An application thread discards ahead of a worker that renames and draws, as in a translation
// layer with a threaded command stream.
class CommandStream {
public:
    CommandStream(Rig& rig, bool renames_early) : rig(rig), renames_early_(renames_early) {
        for (vidmm_resource& buffer : buffers_) {
            buffer = rig.create({.size = 64, .flags = VIDMM_CREATE_DYNAMIC});
        }
    }

    void run(uint64_t discards) {
        run_threads({[&] { produce(discards); }, [&] { consume(discards); }}, stop_);
        rig.drain();
    }

    std::atomic<uint64_t> right_reads = 0;
    std::atomic<uint64_t> wrong_reads = 0;

private:
    struct Draw {
        vidmm_resource buffer;
        uint64_t cookie;
        uint64_t serial;
    };
    using Chunk = std::vector<Draw>;
    static constexpr size_t kChunkDraws = 250;

    void produce(uint64_t discards) {
        const vidmm_lock_desc desc{.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC};
        Chunk chunk;
        for (uint64_t serial = 0; serial < discards && !stop_;) {
            const vidmm_resource buffer = buffers_[serial * serial % buffers_.size()];
            vidmm_mapping mapping{};
            const vidmm_result result = vidmm_lock(rig.mm, buffer, &desc, &mapping);
            REQUIRE(result == VIDMM_OK);
            std::memcpy(mapping.data, &serial, sizeof serial);
            rig.unlock(buffer, mapping);
            if (renames_early_) OK(vidmm_rename(rig.mm, buffer, mapping.cookie));
            chunk.push_back({buffer, mapping.cookie, serial++});
            if (chunk.size() == kChunkDraws || serial == discards) send(std::exchange(chunk, {}));
        }
    }

    void consume(uint64_t discards) {
        std::deque<uint64_t> in_flight;
        for (uint64_t drawn = 0; drawn < discards && !stop_;) {
            const Chunk chunk = receive();
            drawn += chunk.size();
            in_flight.push_back(submit(chunk));
            if (in_flight.size() > 3) {
                OK(vidmm_wait(rig.mm, kGraphics, in_flight.front(), VIDMM_NO_LIMIT));
                in_flight.pop_front();
                rig.maintain();
            }
        }
    }

    uint64_t submit(const Chunk& chunk) {
        Work work(rig);
        std::vector<const uint8_t*> reads;
        reads.reserve(chunk.size());
        for (const Draw& draw : chunk) {
            if (!renames_early_) OK(vidmm_rename(rig.mm, draw.buffer, draw.cookie));
            reads.push_back(work.read(work.use(draw.buffer), {}, {.size = sizeof draw.serial}));
        }
        work.check_later([this, chunk, reads] {
            for (size_t i = 0; i < chunk.size(); ++i) {
                const bool is_right = std::memcmp(reads[i], &chunk[i].serial, 8) == 0;
                ++(is_right ? right_reads : wrong_reads);
            }
        });
        return work.submit();
    }

    // These two wake now and then to see whether the other side has failed.
    void send(Chunk chunk) {
        std::unique_lock lock(mutex_);
        while (chunks_.size() >= 8 && !stop_) changed_.wait_for(lock, std::chrono::seconds(1));
        chunks_.push_back(std::move(chunk));
        changed_.notify_one();
    }

    Chunk receive() {
        std::unique_lock lock(mutex_);
        while (chunks_.empty() && !stop_) changed_.wait_for(lock, std::chrono::seconds(1));
        if (chunks_.empty()) return {};
        Chunk chunk = std::move(chunks_.front());
        chunks_.pop_front();
        changed_.notify_one();
        return chunk;
    }

    Rig& rig;
    bool renames_early_;
    std::array<vidmm_resource, 7> buffers_{};
    std::atomic<bool> stop_ = false;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Chunk> chunks_;
};

TEST(Races, EachOfAMillionAsynchronousDiscardsIsReadAsItsOwnVersion) {
    Rig rig({.profile = Profile::rebar});
    CommandStream stream(rig, false);
    stream.run(1'000'000);
    EXPECT_EQ(stream.right_reads, 1'000'000U);
    EXPECT_LE(rig.stats().peak_rename_bytes, 4 * MiB);
}

TEST(RacesOnVulkan, EachAsynchronousDiscardIsReadAsItsOwnVersion) {
    Rig rig({.driver = Driver::vulkan, .profile = Profile::noncoherent});
    CommandStream stream(rig, false);
    stream.run(10'000);
    EXPECT_EQ(stream.right_reads, 10'000U);
}

TEST(Races, RenamingAheadOfTheWorkerIsCaught) {
    Rig rig({.profile = Profile::rebar});
    CommandStream stream(rig, true);
    stream.run(2000);
    EXPECT_GT(stream.wrong_reads, 0U);
}

// One thread each submits, offers, reclaims and trims. The first and the last know nothing of what
// is offered: the manager alone keeps them from the wrong storage.
class OfferRace {
public:
    OfferRace(Rig& rig, bool publishes_early) : rig(rig), publishes_early_(publishes_early) {
        for (size_t i = 0; i < entries_.size(); ++i) {
            entries_[i].resource = rig.create({.size = 16 * KiB,
                                               .format = i % 2 == 0 ? kRgba8 : VK_FORMAT_UNDEFINED,
                                               .residence = static_cast<vidmm_residence>(i % 3)});
            rig.fill(entries_[i].resource, seed_of(entries_[i]));
        }
    }

    // Ends when each outcome has been seen `times` times, or a GPU read was wrong.
    std::vector<std::string> run(uint64_t times) {
        std::vector<std::string> problems;
        const auto judge = [&] {
            problems = rig.take_problems();
            const bool has_seen_all =
                discarded_ >= times && (publishes_early_ || (reads_ >= times && intact_ >= times));
            if (has_seen_all || !problems.empty()) stop_ = true;
        };
        // Threads that only yielded could fall into a rhythm in which some outcome never occurs.
        const auto repeat = [&](uint32_t seed, auto step) {
            return [this, seed, step] {
                for (std::minstd_rand random(seed); !stop_;) {
                    step(entries_[random() % entries_.size()]);
                    if (random() % 4 == 0) nap();
                }
            };
        };
        run_threads({repeat(1,
                            [&](Entry& entry) {
                                submit(entry);
                                judge();
                            }),
                     repeat(2, [&](Entry& entry) { offer(entry); }),
                     repeat(3, [&](Entry& entry) { reclaim(entry); }),
                     repeat(4, [&](Entry& entry) { trim(entry); })},
                    stop_);
        rig.drain();
        for (std::string& problem : rig.take_problems()) problems.push_back(std::move(problem));
        return problems;
    }

private:
    struct Entry {
        vidmm_resource resource = 0;
        std::atomic<bool> is_offered = false;
        // Odd from before a reclaim until the contents are known to be good.
        std::atomic<uint64_t> epoch = 0;
        std::atomic<uint64_t> refills = 0;
    };

    static uint64_t seed_of(const Entry& entry) { return entry.resource * 1000 + entry.refills; }

    static void nap() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

    void submit(Entry& entry) {
        Work work(rig);
        const uint64_t epoch = entry.epoch;
        const uint64_t seed = seed_of(entry);
        const vidmm_use_item item{entry.resource, VIDMM_READ};
        vidmm_binding binding{};
        const vidmm_result result = rig.serve(CALL(vidmm_use(work.batch(), 1, &item, &binding)));
        if (result == VIDMM_ERROR_OFFERED) return;
        REQUIRE(result == VIDMM_OK);
        if (epoch % 2 == 0 && entry.epoch == epoch) {
            if (reads_ % 4 == 0) nap();
            work.expect(binding, rig.spec_of(entry.resource), seed);
            ++reads_;
        }
        work.submit();
    }

    void offer(Entry& entry) {
        // Leaving half in use gives the submitter something to read.
        const auto offered = std::ranges::count_if(
            entries_, [](const Entry& each) { return each.is_offered.load(); });
        if (entry.is_offered || offered >= std::ssize(entries_) / 2) return;
        rig.offer({entry.resource}, static_cast<vidmm_offer_priority>(entry.epoch / 2 % 4));
        entry.is_offered = true;
    }

    void reclaim(Entry& entry) {
        if (!entry.is_offered) return;
        ++entry.epoch;
        const bool is_lost = rig.reclaim(entry.resource) == VIDMM_DISCARDED;
        ++(is_lost ? discarded_ : intact_);
        if (is_lost) ++entry.refills;
        if (publishes_early_) {
            ++entry.epoch;
            const uint64_t until = reads_ + entries_.size();
            while (is_lost && reads_ < until && !stop_) nap();
        }
        if (is_lost) refill(entry);
        if (!publishes_early_) ++entry.epoch;
        entry.is_offered = false;
    }

    void refill(const Entry& entry) {
        const Spec spec = rig.spec_of(entry.resource);
        const Bytes bytes = pattern(seed_of(entry), spec, parts_of(spec)[0]);
        vidmm_result result = VIDMM_SUBMIT_FIRST;
        // It waits for the submitter, whose open batch may name the resource.
        for (; result == VIDMM_SUBMIT_FIRST; nap()) {
            result = vidmm_upload(rig.mm, entry.resource, nullptr, bytes.data(), bytes.size());
            if (result == VIDMM_SUBMIT_FIRST) rig.flush();
        }
        REQUIRE(result == VIDMM_OK);
    }

    void trim(Entry& entry) {
        const auto turn = &entry - entries_.data();
        if (turn > 1) return;
        const uint32_t flags = turn == 0 ? 0 : VIDMM_TRIM_NO_WAIT;
        const vidmm_result result = vidmm_trim(rig.mm, kGraphics, flags);
        REQUIRE(result == VIDMM_OK || result == VIDMM_SUBMIT_FIRST);
        rig.flush();
    }

    Rig& rig;
    bool publishes_early_;
    std::array<Entry, 24> entries_;
    std::atomic<bool> stop_ = false;
    std::atomic<uint64_t> reads_ = 0;
    std::atomic<uint64_t> intact_ = 0;
    std::atomic<uint64_t> discarded_ = 0;
};

TEST_ON_BOTH(Races, SubmitOfferReclaimAndTrimOnFourThreadsLoseNothingUnreported) {
    Rig rig({.driver = driver});
    EXPECT_EQ(OfferRace(rig, false).run(driver == Driver::host ? 500 : 50),
              std::vector<std::string>{});
}

TEST(Races, LongUploadsArriveThoughAnotherThreadPagesTheirTargets) {
    Rig rig;
    const Spec spec{.size = 256 * KiB};
    const Resources buffers = rig.create_filled(8, spec);
    constexpr uint64_t kRounds = 20;
    std::atomic<bool> stop = false;
    const auto load = [&] {
        for (uint64_t seed = 1; seed <= kRounds; ++seed) {
            const Bytes bytes = pattern(seed, spec, parts_of(spec)[0]);
            for (const vidmm_resource buffer : buffers) {
                REQUIRE(vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), spec.size) == VIDMM_OK);
                rig.flush();
            }
        }
        stop = true;
    };
    const auto page = [&] {
        for (uint64_t turn = 0; !stop; ++turn) {
            rig.set_budget(turn % 2 == 0 ? spec.size : 0);
            REQUIRE(vidmm_touch(rig.mm, 8, buffers.data()) == VIDMM_OK);
            REQUIRE(vidmm_maintain(rig.mm, kGraphics, nullptr, nullptr) == VIDMM_OK);
            rig.flush();
            REQUIRE(vidmm_wait(rig.mm, kGraphics, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT) == VIDMM_OK);
        }
    };
    run_threads({load, page}, stop);
    for (const vidmm_resource buffer : buffers) rig.verify(buffer, kRounds);
}

TEST(Races, AnUploadThatFindsAnotherInItsWayIsPutOff) {
    const Spec spec{.format = kRgba8, .width = 2048, .height = 1024, .residence = VIDMM_PINNED};
    const Bytes bytes(8 * MiB);
    // Each has room for the staging of one.
    for (RigOptions options : {RigOptions{.staging_limit = 12 * MiB},
                               {.system_heap = 12 * MiB},
                               {.profile = Profile::integrated, .budget = 30 * MiB}}) {
        options.events = VIDMM_EVENT_BIT(VIDMM_EVENT_BLOCK_ALLOCATED);
        Rig rig(options);
        const Resources images{rig.create(spec), rig.create(spec)};
        const auto upload = [&](vidmm_resource image) {
            return vidmm_upload(rig.mm, image, nullptr, bytes.data(), bytes.size());
        };
        // The first upload allocates its staging just before it starts to copy.
        std::atomic<bool> has_begun = false;
        rig.on_event = [&](const vidmm_event&) { has_begun = true; };
        const auto follow = [&] {
            while (!has_begun) std::this_thread::yield();
            GIVES(VIDMM_SUBMIT_FIRST, upload(images[1]));
        };
        run_threads({follow, [&] { OK(upload(images[0])); }}, has_begun);
        rig.on_event = nullptr;
        SERVED(upload(images[1]));
    }
}

TEST(Races, UsingAResourceBeforeItsRefillIsCaught) {
    Rig rig;
    EXPECT_FALSE(OfferRace(rig, true).run(1000).empty());
}

TEST(Races, AUseOfASetThatIsBeingDestroyedHoldsAllItsMembersOrFails) {
    Rig rig({.backs_memory = false});
    Resources members(kIsSanitized ? 2000 : 20'000);
    for (vidmm_resource& member : members)
        member = rig.create({.size = 64, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_SLICE});
    for (int round = 0; round < 8; ++round) {
        vidmm_resource set = 0;
        const vidmm_group_desc desc{};
        OK(vidmm_create_set(rig.mm, &desc, &set));
        for (const vidmm_resource member : members)
            REQUIRE(vidmm_set_add(rig.mm, set, member, nullptr) == VIDMM_OK);
        Work work(rig);
        std::atomic<bool> has_started = false;
        std::thread destroyer([&] {
            has_started = true;
            vidmm_destroy(rig.mm, set);
        });
        while (!has_started) std::this_thread::yield();
        std::this_thread::sleep_for(std::chrono::microseconds(20 * round));
        const vidmm_use_item item{set, VIDMM_READ};
        const vidmm_result used = rig.attempt(CALL(vidmm_use(work.batch(), 1, &item, nullptr)));
        destroyer.join();
        EXPECT_EQ(rig.query(members.front()).busy != 0, used == VIDMM_OK);
        EXPECT_EQ(rig.query(members.back()).busy != 0, used == VIDMM_OK);
    }
}

}  // namespace
}  // namespace vidmm::test
