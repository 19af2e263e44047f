// Which preferred resources lie in video memory, and what getting them there sends over the bus.
#include <random>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// Counts the bytes that are paged, and those that are used where they lie in system memory.
class BusMeter {
public:
    explicit BusMeter(const RigOptions& options) : rig(options) {}

    // They have contents, and have not been used.
    Resources create(size_t count, const Spec& spec) {
        Resources all(count);
        for (vidmm_resource& each : all) {
            each = rig.create(spec);
            const std::array<std::byte, 4> bytes{};
            const vidmm_region region{.size = bytes.size()};
            SERVED(vidmm_upload(rig.mm, each, &region, bytes.data(), bytes.size()));
        }
        return all;
    }

    // One submission. Returns how many of the resources it found outside video memory.
    size_t draw(std::span<const vidmm_resource> read, const Resources& written = {}) {
        std::vector<vidmm_use_item> items;
        for (const vidmm_resource each : written) items.push_back({each, VIDMM_WRITE});
        for (const vidmm_resource each : read) items.push_back({each, VIDMM_READ});
        vidmm_batch batch{};
        OK(vidmm_begin(rig.mm, kGraphics, &batch));
        size_t outside = 0;
        for (const vidmm_use_item& item : items) {
            OK(vidmm_use(batch, 1, &item, nullptr));
            const vidmm_resource_info info = rig.query(item.resource);
            if (info.residency == VIDMM_IN_VIDEO_MEMORY) continue;
            ++outside;
            used_in_place_ += info.size;
        }
        OK(vidmm_submit(batch, nullptr, nullptr));
        return outside;
    }
    size_t frame(std::span<const vidmm_resource> read) {
        const size_t outside = draw(read);
        rig.frames(1);
        return outside;
    }

    uint64_t bytes() {
        const vidmm_stats stats = rig.stats();
        return used_in_place_ + stats.paged_in_bytes + stats.paged_out_bytes;
    }

    Rig rig;

private:
    uint64_t used_in_place_ = 0;
};

TEST(Promotion, TargetsThatEverySubmissionWritesDisplaceTexturesThatAreReadOnceAFrame) {
    BusMeter bus({.budget = 256 * MiB});
    const Resources textures = bus.create(128, {.size = 2 * MiB});
    for (int frame = 0; frame < 10; ++frame) bus.frame(textures);
    // Larger than any block that is there.
    const Spec target{.size = 18 * MiB};
    const Resources targets = bus.create(2, target);
    const auto play = [&](int frames) {
        const uint64_t before = bus.bytes();
        for (int frame = 0; frame < frames; ++frame) {
            for (size_t first = 0; first < textures.size(); first += 16)
                bus.draw(std::span(textures).subspan(first, 16), targets);
            bus.rig.frames(1);
        }
        return (bus.bytes() - before) / static_cast<uint64_t>(frames);
    };
    play(10);
    EXPECT_LE(play(10), 2 * target.size + 6 * MiB);
    EXPECT_EQ(bus.rig.count_in_video(targets), 2U);
}

TEST(Promotion, ARoomThatIsEnteredAgainIsInVideoMemoryForItsFirstFrame) {
    for (const int stay : {5, 60, 1000}) {
        SCOPED_TRACE(stay);
        BusMeter bus({.budget = 20 * MiB});
        std::array<Resources, 3> rooms;
        for (Resources& room : rooms) room = bus.create(32, {.size = 256 * KiB});
        for (size_t visit = 0; visit < 7; ++visit) {
            const Resources& room = rooms[visit % rooms.size()];
            EXPECT_EQ(bus.frame(room), 0U) << "visit " << visit;
            for (int frame = 1; frame < stay; ++frame) bus.frame(room);
        }
        EXPECT_EQ(bus.rig.stats().cpu_waits, 0U);
    }
}

constexpr size_t kSeen = 40;

// A camera moves over 200 buffers, of which 128 fit. Returns the share that `see` found outside.
double share_outside_for_a_camera(
    BusMeter& bus, const Resources& world, size_t speed,
    const std::function<size_t(std::span<const vidmm_resource>)>& see) {
    constexpr size_t kFrames = 400;
    Resources twice = world;
    twice.insert(twice.end(), world.begin(), world.end());
    size_t outside = 0;
    for (size_t frame = 0; frame < kFrames; ++frame)
        outside += see(std::span(twice).subspan(frame * speed % world.size(), kSeen));
    EXPECT_LT(bus.bytes(), kFrames * speed * 2 * 256 * KiB);
    return static_cast<double>(outside) / (kFrames * kSeen);
}

TEST(Promotion, WhatAMovingCameraSeesIsInVideoMemory) {
    for (const size_t speed : {1U, 2U}) {
        BusMeter bus({.budget = 32 * MiB});
        const auto draw = [&](std::span<const vidmm_resource> seen) { return bus.frame(seen); };
        const Resources world = bus.create(200, {.size = 256 * KiB});
        EXPECT_LT(share_outside_for_a_camera(bus, world, speed, draw), 0.01) << speed;
    }
}

TEST(Promotion, WhatAMovingCameraTouchesInASetIsInVideoMemoryAFrameLater) {
    for (const size_t speed : {1U, 2U}) {
        BusMeter bus({.budget = 32 * MiB});
        const Resources world = bus.create(200, {.size = 256 * KiB});
        const vidmm_resource set = bus.rig.create_set(world);
        const auto touch = [&](std::span<const vidmm_resource> seen) {
            Rig& rig = bus.rig;
            OK(vidmm_touch(rig.mm, kSeen, seen.data()));
            bus.rig.draw({set});
            bus.rig.frames(1);
            return kSeen - bus.rig.count_in_video({seen.begin(), seen.end()});
        };
        EXPECT_LT(share_outside_for_a_camera(bus, world, speed, touch), 0.01) << speed;
    }
}

TEST(Promotion, ALargeResourceComesInThoughItsBatchHoldsAllItsNeighbours) {
    BusMeter bus({.budget = 32 * MiB});
    const Resources small = bus.create(128, {.size = 256 * KiB});
    bus.frame(small);
    Resources seen;
    for (size_t i = 0; i < small.size(); i += 4) seen.push_back(small[i]);
    seen.push_back(bus.create(1, {.size = 2 * MiB})[0]);
    for (int frame = 0; frame < 8; ++frame) bus.frame(seen);
    EXPECT_EQ(bus.rig.count_in_video(seen), seen.size());
}

TEST(Promotion, ColdSliversBetweenHotResourcesDoNotHideTheRoomBehindThem) {
    BusMeter bus({.backs_memory = false, .budget = 256 * MiB});
    Resources hot;
    Resources cold;
    for (int pair = 0; pair < 600; ++pair) {
        hot.push_back(bus.create(1, {.size = 256 * KiB})[0]);
        cold.push_back(bus.create(1, {.size = 16 * KiB})[0]);
    }
    bus.frame(cold);
    for (int frame = 0; frame < 100; ++frame) bus.frame(hot);
    bus.frame(bus.create(370, {.size = 256 * KiB}));
    for (int frame = 0; frame < 30; ++frame) bus.frame(hot);
    for (const vidmm_resource fresh : bus.create(200, {.size = 256 * KiB})) hot.push_back(fresh);
    for (int frame = 0; frame < 5; ++frame) bus.frame(hot);
    EXPECT_EQ(bus.rig.count_in_video(hot), hot.size());
}

TEST(Promotion, LargeTargetsDisplaceWhatOneSubmissionAFrameOnlyReads) {
    for (const uint64_t move_limit : {uint64_t{0}, 256 * MiB}) {
        BusMeter bus({.backs_memory = false, .budget = 512 * MiB, .move_limit = move_limit});
        const Resources textures = bus.create(560, {.size = MiB});
        for (int frame = 0; frame < 20; ++frame) bus.frame(textures);
        const Resources targets = bus.create(4, {.size = 40 * MiB});
        for (int frame = 0; frame < 10; ++frame) {
            bus.draw(textures, targets);
            bus.rig.frames(1);
        }
        EXPECT_EQ(bus.rig.count_in_video(targets), targets.size()) << move_limit;
    }
}

TEST(Promotion, HotResourcesDisplaceTheVersionsOfDynamicBuffers) {
    BusMeter bus({.profile = Profile::rebar, .budget = 64 * MiB});
    const vidmm_resource dynamic =
        bus.rig.create({.size = 12 * MiB, .flags = VIDMM_CREATE_DYNAMIC});
    ASSERT_TRUE(bus.rig.in_video(dynamic));
    const Resources hot = bus.create(56, {.size = MiB});
    for (int frame = 0; frame < 30; ++frame) bus.frame(hot);
    EXPECT_EQ(bus.rig.count_in_video(hot), hot.size());
}

TEST(Promotion, ASteadyCycleOfManySizesSettles) {
    for (const size_t submissions : {1U, 6U, 40U}) {
        SCOPED_TRACE(submissions);
        BusMeter bus({.budget = 32 * MiB});
        std::mt19937 random(1);
        Resources all;
        for (int i = 0; i < 120; ++i)
            all.push_back(bus.create(1, {.size = (1 + random() % 48) * 16 * KiB})[0]);
        const auto play = [&](int frames) {
            const size_t each = all.size() / submissions;
            for (int frame = 0; frame < frames; ++frame) {
                for (size_t first = 0; first < all.size(); first += each)
                    bus.draw(std::span(all).subspan(first, each));
                bus.rig.frames(1);
            }
            return bus.rig.moved_bytes();
        };
        const uint64_t settled = play(10);
        EXPECT_EQ(play(60), settled);
    }
}

TEST(Promotion, AHigherPriorityComesInAtOnceAndALowerOneNever) {
    BusMeter bus({.budget = 4 * MiB});
    const Resources hot = bus.create(16, {.size = 256 * KiB});
    const Resources high = bus.create(4, {.size = 256 * KiB});
    const Resources low = bus.create(4, {.size = 256 * KiB, .priority = VIDMM_PRIORITY_LOW});
    for (int frame = 0; frame < 20; ++frame) bus.frame(hot);
    ASSERT_EQ(bus.rig.count_in_video(high), 0U);
    for (const vidmm_resource each : high)
        bus.rig.expect(VIDMM_OK, CALL(vidmm_set_priority(bus.rig.mm, each, VIDMM_PRIORITY_HIGH)));
    EXPECT_EQ(bus.frame(high), 0U);
    for (int frame = 0; frame < 200; ++frame) bus.frame(hot);
    EXPECT_EQ(bus.rig.count_in_video(high), high.size());
    for (int frame = 0; frame < 200; ++frame) bus.frame(low);
    EXPECT_EQ(bus.rig.count_in_video(low), 0U);
}

TEST(Promotion, WithAMoveLimitOnlyMaintainBringsAnythingIn) {
    BusMeter bus({.budget = 4 * MiB, .move_limit = MiB});
    bus.create(16, {.size = 256 * KiB});
    const Resources wanted = bus.create(8, {.size = 256 * KiB});
    for (int frame = 0; frame < 8; ++frame) {
        const uint64_t before = bus.rig.moved_bytes();
        bus.draw(wanted);
        EXPECT_EQ(bus.rig.moved_bytes(), before);
        bus.rig.frames(1);
        EXPECT_LE(bus.rig.moved_bytes(), before + MiB);
    }
    EXPECT_EQ(bus.rig.count_in_video(wanted), wanted.size());
}

TEST(Promotion, UploadsWriteNothingBack) {
    BusMeter bus({.budget = 4 * MiB});
    bus.create(16, {.size = 256 * KiB});
    bus.rig.frames(100);
    bus.create(16, {.size = 256 * KiB});
    EXPECT_EQ(bus.bytes(), 0U);
}

}  // namespace
}  // namespace vidmm::test
