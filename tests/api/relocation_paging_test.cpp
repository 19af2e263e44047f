// Which movable raw memory lies in video memory, how soon, and at what cost to the bus. The device
// has no memory behind it, so sizes are real and nothing is copied.
#include <random>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// A program that accepts relocations once a frame, with two frames in flight.
class Relocator {
public:
    explicit Relocator(uint64_t budget, Profile profile = Profile::discrete,
                       uint64_t heap = 8 * GiB)
        : rig({.profile = profile,
               .backs_memory = false,
               .video_heap = heap,
               .system_heap = 32768 * MiB,
               .budget = budget}) {}
    ~Relocator() { vidmm_destroy(rig.mm, all_); }

    vidmm_resource allocate(uint64_t size, vidmm_priority priority = VIDMM_PRIORITY_NORMAL) {
        const vidmm_memory_desc desc{.flags = VIDMM_CREATE_MOVABLE,
                                     .requirements = {size, 4096, UINT32_MAX},
                                     .priority = priority,
                                     .parent = all_};
        vidmm_resource memory = 0;
        OK(vidmm_allocate_memory(rig.mm, &desc, &memory));
        return memory;
    }
    // Of sizes like those of textures with mips, from `least` to 64 times that.
    Resources allocate_mixed(uint64_t total, uint64_t least) {
        Resources all;
        for (uint64_t bytes = 0; bytes < total;) {
            const uint64_t size = (least << std::min(dice_() % 7, dice_() % 7)) / 3 * 4;
            all.push_back(allocate(size));
            bytes += size;
        }
        return all;
    }

    void frame(const Resources& touched = {}) {
        OK(vidmm_maintain(rig.mm, kGraphics, nullptr, nullptr));
        vidmm_notices notices{};
        OK(vidmm_get_notices(rig.mm, &notices));
        most_proposals = std::max(most_proposals, notices.relocation_count);
        vidmm_batch batch{};
        OK(vidmm_begin(rig.mm, kGraphics, &batch));
        for (const vidmm_relocation& move :
             std::span(notices.relocations, notices.relocation_count)) {
            if (!declines || !declines(move.memory)) OK(vidmm_accept(batch, move.memory));
        }
        OK(vidmm_touch(rig.mm, static_cast<uint32_t>(touched.size()), touched.data()));
        if (in_batch) in_batch(batch);
        uint64_t value = 0;
        OK(vidmm_submit(batch, nullptr, &value));
        if (value > 2) OK(vidmm_wait(rig.mm, kGraphics, value - 2, VIDMM_NO_LIMIT));
    }
    void frames(int count, const Resources& touched = {}) {
        for (int i = 0; i < count; ++i) frame(touched);
        rig.validate();
    }

    uint64_t bytes_of(const Resources& resources, bool in_video_only = false) {
        uint64_t bytes = 0;
        for (const vidmm_resource each : resources) {
            const vidmm_resource_info info = rig.query(each);
            bytes += !in_video_only || info.residency == VIDMM_IN_VIDEO_MEMORY ? info.size : 0;
        }
        return bytes;
    }
    double share_in_video(const Resources& resources) {
        return static_cast<double>(bytes_of(resources, true)) /
               static_cast<double>(bytes_of(resources));
    }
    // Some of them, at random, of about that many bytes.
    Resources pick(Resources from, uint64_t total) {
        std::ranges::shuffle(from, dice_);
        size_t count = 0;
        for (uint64_t bytes = 0; bytes < total; ++count) bytes += rig.query(from[count]).size;
        from.resize(count);
        return from;
    }

    Rig rig;
    std::function<bool(vidmm_resource)> declines;
    std::function<void(vidmm_batch)> in_batch;
    uint32_t most_proposals = 0;

private:
    vidmm_resource all_ = rig.create_group();
    std::mt19937 dice_{7};
};

struct Scale {
    uint64_t budget;
    uint64_t least_size;
};
constexpr std::array kScales{Scale{32 * MiB, 16 * KiB}, Scale{64 * MiB, 128 * KiB},
                             Scale{256 * MiB, 256 * KiB}, Scale{1024 * MiB, 1024 * KiB},
                             Scale{256 * MiB, 4 * KiB}};

TEST(RelocationPaging, EachNewHotSetComesInAndThenNothingMoves) {
    for (const auto [budget, least] : kScales) {
        SCOPED_TRACE(std::to_string(budget / MiB) + " MiB, from " + std::to_string(least));
        Relocator engine(budget);
        const Resources all = engine.allocate_mixed(4 * budget, least);
        for (int scene = 0; scene < 4; ++scene) {
            const Resources hot = engine.pick(all, budget * 7 / 10);
            const uint64_t before = engine.rig.moved_bytes();
            engine.frames(50, hot);
            const uint64_t settled = engine.rig.moved_bytes();
            EXPECT_GE(engine.share_in_video(hot), 0.97);
            EXPECT_LE(settled - before, 2 * budget);
            engine.frames(40, hot);
            EXPECT_LE(engine.rig.moved_bytes() - settled, budget / 50);
            EXPECT_LE(engine.rig.video_committed(), budget);
        }
        EXPECT_LE(engine.most_proposals, 2048U);
    }
}

TEST(RelocationPaging, AHotSetLargerThanTheBudgetSettles) {
    for (const auto [budget, least] : kScales) {
        Relocator engine(budget);
        const Resources all = engine.allocate_mixed(3 * budget, least);
        const Resources hot = engine.pick(all, budget * 3 / 2);
        engine.frames(200, hot);
        const uint64_t settled = engine.rig.moved_bytes();
        engine.frames(100, hot);
        EXPECT_LE(engine.rig.moved_bytes() - settled, budget / 50) << budget;
        EXPECT_GE(engine.bytes_of(hot, true), budget * 85 / 100) << budget;
    }
}

TEST(RelocationPaging, ACameraThatMovesOnFindsMostOfWhatItSeesInVideoMemory) {
    for (const auto [budget, least] : std::span(kScales).first(4)) {
        Relocator engine(budget);
        const Resources all = engine.allocate_mixed(4 * budget, least);
        const auto seen = std::ssize(all) / 8;
        double share = 0;
        constexpr int kFrames = 600;
        for (int frame = 0; frame < kFrames; ++frame) {
            const auto first = all.begin() + (std::ssize(all) - seen) * frame / kFrames;
            const Resources view(first, first + seen);
            engine.frame(view);
            share += engine.share_in_video(view) / kFrames;
        }
        EXPECT_GE(share, 0.9) << budget;
        // Each byte has to come in, and another to leave for it.
        EXPECT_LE(engine.rig.moved_bytes(), 7 * budget) << budget;
    }
}

// Few, large textures in a budget that they nearly fill leave little choice of victims.
TEST(RelocationPaging, WhatEveryFrameTouchesStaysWhileTheRestComesAndGoes) {
    Relocator engine(64 * MiB);
    const Resources always = engine.allocate_mixed(16 * MiB, 64 * KiB);
    const Resources rooms = engine.allocate_mixed(160 * MiB, 64 * KiB);
    const auto seen = std::ssize(rooms) / 4;
    constexpr int kFrames = 100;
    for (int frame = 0; frame < kFrames; ++frame) {
        const auto first = rooms.begin() + (std::ssize(rooms) - seen) * frame / kFrames;
        Resources view(first, first + seen);
        view.insert(view.end(), always.begin(), always.end());
        engine.frame(view);
        ASSERT_EQ(engine.share_in_video(always), 1) << frame;
    }
    EXPECT_GE(engine.rig.stats().paged_in_bytes, 80 * MiB);
}

TEST(RelocationPaging, AFallenBudgetIsMetAndTheHotDataEndsUpInIt) {
    Relocator engine(1024 * MiB);
    const Resources all = engine.allocate_mixed(900 * MiB, 128 * KiB);
    const Resources hot = engine.pick(all, 160 * MiB);
    engine.frames(10, hot);
    engine.rig.set_budget(256 * MiB);
    engine.frames(6, hot);
    EXPECT_LE(engine.rig.video_committed(), 256 * MiB);
    engine.frames(80, hot);
    EXPECT_GE(engine.share_in_video(hot), 0.97);
}

TEST(RelocationPaging, WhatIsDeclinedKeepsNothingElseFromMoving) {
    Relocator engine(256 * MiB);
    const Resources all = engine.allocate_mixed(1024 * MiB, 128 * KiB);
    const Resources fixed = engine.pick(all, 100 * MiB);
    engine.declines = [&](vidmm_resource memory) { return std::ranges::count(fixed, memory) != 0; };
    Resources hot = engine.pick(all, 140 * MiB);
    std::erase_if(hot, engine.declines);
    engine.frames(150, hot);
    EXPECT_GE(engine.share_in_video(hot), 0.9);
}

TEST(RelocationPaging, WithoutTouchesFreeRoomIsFilledAndPrioritiesDecide) {
    Relocator engine(256 * MiB);
    Rig& rig = engine.rig;
    const Resources first = engine.allocate_mixed(256 * MiB, 128 * KiB);
    const Resources second = engine.allocate_mixed(200 * MiB, 128 * KiB);
    engine.frames(50);
    EXPECT_LE(engine.rig.moved_bytes(), 16 * MiB);
    for (const vidmm_resource each : first) OK(vidmm_destroy(rig.mm, each));
    engine.frames(100);
    EXPECT_EQ(engine.share_in_video(second), 1);

    Resources important(40);
    for (vidmm_resource& each : important) each = engine.allocate(4 * MiB, VIDMM_PRIORITY_HIGH);
    engine.frames(200);
    EXPECT_EQ(engine.share_in_video(important), 1);
}

TEST(RelocationPaging, EitherKindOfObjectDisplacesTheOtherWhenItIsHotter) {
    Relocator engine(256 * MiB);
    Rig& rig = engine.rig;
    const Resources own = engine.allocate_mixed(200 * MiB, 128 * KiB);
    const Resources managed = rig.create_used(100, {.size = 2 * MiB});
    for (int round = 0; round < 2; ++round) {
        engine.in_batch = [&](vidmm_batch batch) {
            for (const vidmm_resource each : managed) {
                const vidmm_use_item item{each, VIDMM_READ};
                OK(vidmm_use(batch, 1, &item, nullptr));
            }
        };
        engine.frames(80);
        EXPECT_GE(engine.share_in_video(managed), 0.95);
        engine.in_batch = nullptr;
        engine.frames(80, own);
        EXPECT_GE(engine.share_in_video(own), 0.95);
    }
}

TEST(RelocationPaging, ASixteenthOfTheCardStaysFreeForOtherAllocators) {
    Relocator engine(0, Profile::discrete, 512 * MiB);
    const Resources all = engine.allocate_mixed(1024 * MiB, 128 * KiB);
    engine.frames(30, all);
    EXPECT_LE(engine.rig.video_committed(), 480 * MiB);
    EXPECT_GE(engine.rig.video_committed(), 460 * MiB);
}

TEST(RelocationPaging, HolesAreClosedAlsoWhereNothingCanBePagedOut) {
    for (const Profile profile : {Profile::discrete, Profile::integrated}) {
        Relocator engine(2048 * MiB, profile);
        Rig& rig = engine.rig;
        Resources kept;
        for (int index = 0; const vidmm_resource each : engine.allocate_mixed(600 * MiB, 4 * KiB)) {
            index++ % 4 == 0 ? kept.push_back(each) : OK(vidmm_destroy(rig.mm, each));
        }
        engine.frames(300, kept);
        // Blocks that are at least half full are left alone.
        EXPECT_LE(rig.video_committed(), 2 * engine.bytes_of(kept));
    }
}

}  // namespace
}  // namespace vidmm::test
