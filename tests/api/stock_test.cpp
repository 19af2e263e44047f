// Small pinned resources come from, and go back to, stocks that each thread keeps.
#include <algorithm>
#include <cstring>
#include <latch>
#include <random>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// Each live range holds the thread's own byte, so a range given out twice shows.
void churn_marked_memory(Rig& rig, uint8_t mark) {
    struct Live {
        vidmm_resource handle = 0;
        vidmm_memory_range range{};
    };
    std::array<Live, 8> live;
    const auto destroy = [&](const Live& old) {
        if (old.handle == 0) return;
        const auto* bytes = static_cast<const uint8_t*>(old.range.data);
        REQUIRE(bytes[0] == mark && bytes[old.range.size - 1] == mark);
        REQUIRE(vidmm_destroy(rig.mm, old.handle) == VIDMM_OK);
    };
    std::minstd_rand random(mark);
    for (int step = 0; step < 1500; ++step) {
        Live& place = live[random() % live.size()];
        destroy(place);
        const uint64_t alignment = 256ULL << random() % 2;
        const vidmm_memory_desc desc{.flags = VIDMM_CREATE_LINEAR,
                                     .requirements = {256 * (1 + random() % 3), alignment, ~0U},
                                     .intent = VIDMM_INTENT_UPLOAD};
        REQUIRE(vidmm_allocate_memory(rig.mm, &desc, &place.handle) == VIDMM_OK);
        REQUIRE(vidmm_get_memory(rig.mm, place.handle, &place.range) == VIDMM_OK);
        REQUIRE(place.range.offset % alignment == 0);
        std::memset(place.range.data, mark, place.range.size);
        if (step % 64 == 0) std::this_thread::yield();
    }
    std::ranges::for_each(live, destroy);
}

TEST(Stocks, TrimRacesWithMoreThreadsThanHaveAStockAndLeavesNothing) {
    constexpr int kThreads = 48;
    Rig rig;
    std::atomic<bool> stop{false};
    std::atomic<int> working{kThreads};
    std::latch started(kThreads);
    std::vector<std::function<void()>> bodies{[&] {
        while (working != 0 && !stop) {
            REQUIRE(vidmm_trim(rig.mm, 0, VIDMM_TRIM_NO_WAIT) == VIDMM_OK);
            std::this_thread::yield();
        }
    }};
    for (uint8_t mark = 1; mark <= kThreads; ++mark) {
        bodies.emplace_back([&, mark] {
            started.arrive_and_wait();
            churn_marked_memory(rig, mark);
            --working;
        });
    }
    run_threads(bodies, stop);
    rig.trim();
    EXPECT_EQ(rig.stats().system_committed, 0U);
}

TEST(Stocks, AreBoundedAndDrainOnceTheirThreadIsIdle) {
    Rig rig;
    Resources all;
    for (uint64_t i = 0; i < 2000; ++i) {
        all.push_back(
            rig.create({.size = (1 + i % 128) * KiB, .residence = VIDMM_PINNED, .name = nullptr}));
    }
    for (const vidmm_resource each : all) rig.destroy(each);
    EXPECT_GT(rig.stats().heaps[0].used, 0U);
    EXPECT_LE(rig.stats().heaps[0].used, 16 * MiB);
    rig.frames(16);
    EXPECT_EQ(rig.stats().heaps[0].used, 0U);
}

TEST(Stocks, ManyKindsOfImageCostBoundedHostMemory) {
    Rig rig;
    const auto make_kinds = [&](uint32_t first_width) {
        for (uint32_t kind = 0; kind < 4000; ++kind) {
            rig.destroy(rig.create(
                {.format = kRgba8, .width = first_width + kind % 100, .height = 1 + kind / 100}));
        }
        rig.trim();
        return rig.allocator.live();
    };
    const vidmm_resource first = rig.create_filled({.format = kRgba8, .width = 1, .height = 1});
    const uint64_t after_some = make_kinds(1);
    const vidmm_resource late = rig.create_filled({.format = kRgba8, .width = 333, .height = 7});
    EXPECT_LT(make_kinds(101), after_some + after_some / 4);
    rig.verify({first, late});
}

}  // namespace
}  // namespace vidmm::test
