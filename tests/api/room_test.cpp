// Finding room at the sizes of real cards, with exact bounds on the rounds of "submit first".
#include <array>
#include <deque>
#include <random>
#include <utility>

#include "support/batch_program.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

RigOptions unbacked_card(uint64_t budget, Profile profile = Profile::discrete) {
    return {.profile = profile,
            .backs_memory = false,
            .video_heap = 28 * GiB,
            .system_heap = 32 * GiB,
            .budget = budget};
}

Spec storage_of(uint64_t size, vidmm_residence residence = VIDMM_REQUIRED) {
    return {.size = size, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, .residence = residence};
}

// Each case is tried even if another fails, and a failure names its case.
void try_case(const std::string& name, const std::function<void()>& body) {
    try {
        body();
    } catch (const Failure& failure) {
        ADD_FAILURE() << name << ": " << failure.what();
    }
}

std::string in_mib(uint64_t bytes) {
    return std::to_string(bytes / MiB) + " MiB";
}

enum class Opening { nothing, discard, pinned, required };

void reference_large_after(Opening opening, uint64_t budget, uint64_t size) {
    Rig rig(unbacked_card(budget));
    BatchProgram program(rig);
    const vidmm_resource constants =
        program.create({.size = 256, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_DYNAMIC});
    const vidmm_resource target = program.create(storage_of(4 * KiB, VIDMM_PINNED));
    const Resources idle = program.create_written(280, storage_of(budget / 256));
    const vidmm_resource large = program.create(storage_of(size));
    const auto open_batch = [&] {
        vidmm_buffer_range range{};
        if (opening == Opening::discard) {
            program.require(CALL(vidmm_discard(program.batch(), constants, &range)));
        }
        if (opening == Opening::pinned) program.use({target});
        if (opening == Opening::required) program.use({idle[60], idle[130], idle[200], idle[270]});
    };
    require_outcome(program.ask_for({large}, open_batch), VIDMM_OK, 2);
    REQUIRE(rig.in_video(large));
}

TEST(Room, ALargeResourceGetsItWhateverEachBatchReferencesFirst) {
    for (const uint64_t budget : {128 * MiB, GiB, 16 * GiB}) {
        for (const uint64_t percent : {30U, 70U}) {
            for (const Opening opening :
                 {Opening::nothing, Opening::discard, Opening::pinned, Opening::required}) {
                try_case(std::to_string(percent) + "% of " + in_mib(budget) + ", opening " +
                             std::to_string(static_cast<int>(opening)),
                         [&] { reference_large_after(opening, budget, budget / 100 * percent); });
            }
        }
    }
}

TEST(Room, WhatCannotFitIsRefusedAtOnceWhateverTheBatchReferences) {
    for (const uint64_t budget : {64 * MiB, GiB, 24 * GiB}) {
        try_case(in_mib(budget), [&] {
            Rig rig(unbacked_card(budget));
            BatchProgram program(rig);
            const vidmm_resource pinned = program.create(storage_of(budget / 4 * 3, VIDMM_PINNED));
            const Resources idle = program.create_written(2, storage_of(budget / 64));
            rig.drain();
            rig.offer({idle[0]});
            const vidmm_resource large = program.create(storage_of(budget / 3));
            const uint64_t moved = rig.moved_bytes();
            for (const Resources& first : {Resources{}, {pinned}, {pinned, idle[1]}}) {
                if (!first.empty()) program.use(first);
                require_outcome(program.ask_for({large}), VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, 0);
            }
            REQUIRE(rig.moved_bytes() == moved && rig.reclaim(idle[0]) == VIDMM_INTACT);
        });
    }
}

TEST(Room, ACallThatItsBatchAlwaysCrowdsOutIsRefusedTheThirdTime) {
    for (const uint64_t budget : {64 * MiB, GiB, 24 * GiB}) {
        try_case(in_mib(budget), [&] {
            Rig rig(unbacked_card(budget));
            BatchProgram program(rig);
            const Resources pair = program.create_written(2, storage_of(budget / 5 * 3));
            const auto outcome = program.ask_for({pair[0]}, [&] { program.use({pair[1]}); });
            require_outcome(outcome, VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, 2);
            REQUIRE(outcome.rounds == 2);
            program.submit();
            program.use({pair[0]});
        });
    }
}

TEST(Room, ARequestThatWasGivenUpDoesNotCountOnceItsResourceHasBeenUsed) {
    Rig rig(unbacked_card(GiB));
    BatchProgram program(rig);
    const vidmm_resource small = program.create_written(1, storage_of(MiB))[0];
    const Resources pair{program.create_written(1, storage_of(700 * MiB))[0],
                         program.create_written(1, storage_of(500 * MiB))[0]};
    const vidmm_use_item item{pair[0], VIDMM_READ};
    program.use({pair[1]});
    // The first call is crowded out, and the second leaves a claim.
    for (int call = 0; call < 2; ++call) {
        GIVES(VIDMM_SUBMIT_FIRST, vidmm_use(program.batch(), 1, &item, nullptr));
        program.submit();
    }
    program.use({pair[0], small});
    program.submit();

    const auto outcome = program.ask_for({pair[0]}, [&] { program.use({pair[1]}); });
    EXPECT_EQ(outcome.result, VIDMM_ERROR_OUT_OF_VIDEO_MEMORY);
    EXPECT_EQ(outcome.rounds, 2);
}

// The sizes are in units. Each frame is one call, and lists its resources by their index.
void reference_in_frames(uint64_t unit, uint64_t budget, const std::vector<uint64_t>& sizes,
                         const std::vector<std::vector<size_t>>& frames) {
    Rig rig(unbacked_card(budget * unit));
    BatchProgram program(rig);
    Resources resources(sizes.size());
    for (const std::vector<size_t>& frame : frames) {
        Resources wanted;
        for (const size_t index : frame) {
            if (resources[index] == 0) {
                resources[index] = program.create(storage_of(sizes[index] * unit));
            }
            wanted.push_back(resources[index]);
        }
        program.use(wanted);
        REQUIRE(rig.count_in_video(wanted) == wanted.size());
        program.end_frame();
    }
}

TEST(Room, OneCallCanReferenceManyGigabytes) {
    for (const uint64_t unit : {MiB / 8, MiB, 3 * MiB}) {
        try_case("old and new ones, in units of " + std::to_string(unit), [&] {
            reference_in_frames(unit, 6000, {1900, 2150, 1200, 1400, 800},
                                {{0, 1, 2}, {3, 0, 4, 2}, {1, 3, 4}, {0, 1, 2}});
        });
    }
}

TEST(Room, OneCallCanReferenceASmallResourceAndAVeryLargeOne) {
    for (const uint64_t unit : {MiB / 8, MiB, 3 * MiB}) {
        try_case("in units of " + std::to_string(unit), [&] {
            reference_in_frames(unit, 7800, {2000, 1, 6600}, {{0}, {1, 2}, {0, 1}, {2, 1}});
        });
    }
}

// The batches stand for threads, and one is always open with resources all over the budget.
void reference_large_beside(size_t other_count, uint64_t budget, uint64_t size) {
    Rig rig(unbacked_card(budget));
    BatchProgram program(rig);
    const Resources small = program.create_written(450, storage_of(budget / 512));
    const vidmm_resource large = program.create(storage_of(size));
    std::deque<BatchProgram> others;
    while (others.size() < other_count) others.emplace_back(rig);
    size_t next = 0;
    const auto let_others_draw = [&] {
        for (BatchProgram& other : others) {
            other.submit();
            for (int draw = 0; draw < 10; ++draw) {
                // One that is put off tries again in its next batch.
                const vidmm_use_item item{small[++next * 97 % small.size()], VIDMM_READ};
                REQUIRE(rig.attempt(CALL(vidmm_use(other.batch(), 1, &item, nullptr))) >= 0);
            }
        }
    };
    // Twice for the others' batches, and twice for its own.
    require_outcome(program.ask_for({large}, let_others_draw), VIDMM_OK, 4);
}

TEST(Room, ALargeResourceGetsItWhileOtherBatchesKeepReferencingSmallOnes) {
    for (const uint64_t budget : {256 * MiB, GiB, 12 * GiB}) {
        for (const size_t others : {1U, 3U}) {
            for (const uint64_t percent : {30U, 70U}) {
                try_case(std::to_string(percent) + "% of " + in_mib(budget) + " beside " +
                             std::to_string(others),
                         [&] { reference_large_beside(others, budget, budget / 100 * percent); });
            }
        }
    }
}

TEST(Room, SystemMemoryThatASubmitWouldFreeCounts) {
    for (const uint64_t layer : {8 * MiB, 24 * MiB, 512 * MiB}) {
        try_case("layers of " + in_mib(layer), [&] {
            RigOptions options = unbacked_card(16 * layer);
            options.system_heap = 24 * layer;
            Rig rig(options);
            BatchProgram program(rig);
            const Resources layers = program.create_written(32, storage_of(layer));
            for (int frame = 0; frame < 3; ++frame) {
                for (const vidmm_resource one : layers) {
                    program.use({one});
                    program.submit();
                }
                program.end_frame();
            }
        });
    }
}

TEST(Room, FullSystemMemoryIsBlamedAtOnce) {
    for (const uint64_t budget : {128 * MiB, GiB, 16 * GiB}) {
        try_case(in_mib(budget), [&] {
            RigOptions options = unbacked_card(budget);
            options.system_heap = budget / 4;
            Rig rig(options);
            BatchProgram program(rig);
            program.create_written(14, storage_of(budget / 16));
            const vidmm_resource large = program.create(storage_of(budget / 2));
            const uint64_t moved = rig.moved_bytes();
            require_outcome(program.ask_for({large}), VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY, 0);
            REQUIRE(rig.moved_bytes() == moved);
        });
    }
}

// Of 1 MiB each, until a call fails.
uint64_t images_that_fill(uint64_t heap, bool flushes) {
    Rig rig({.execution = Execution::immediate, .video_heap = heap, .system_heap = heap});
    BatchProgram program(rig);
    const Bytes texels(MiB);
    for (uint64_t filled = 0;; ++filled) {
        const vidmm_resource image =
            program.create({.format = kRgba8, .width = 512, .height = 512});
        const auto outcome =
            program.ask(CALL(vidmm_upload(rig.mm, image, nullptr, texels.data(), MiB)));
        if (outcome.result != VIDMM_OK) {
            REQUIRE(outcome.result < 0);
            return filled;
        }
        REQUIRE(outcome.rounds <= 2);
        if (flushes) rig.flush();
    }
}

TEST(Room, StagingThatASubmitWouldFreeCounts) {
    for (const uint64_t heap : {8 * MiB, 12 * MiB, 32 * MiB}) {
        try_case("heaps of " + in_mib(heap), [&] {
            const uint64_t filled = images_that_fill(heap, false);
            EXPECT_EQ(filled, images_that_fill(heap, true));
            EXPECT_GE(filled, 2 * heap / MiB * 7 / 8);
        });
    }
}

TEST(Room, OnOneHeapBlocksWithALittleLeftInThemAreGivenUp) {
    for (const uint64_t budget : {128 * MiB, 256 * MiB, 4 * GiB}) {
        try_case(in_mib(budget), [&] {
            Rig rig(unbacked_card(budget, Profile::integrated));
            BatchProgram program(rig);
            for (const vidmm_intent intent : {VIDMM_INTENT_UPLOAD, VIDMM_INTENT_READBACK}) {
                const vidmm_resource large = program.create({.size = 16 * MiB, .intent = intent});
                rig.fill(program.create({.size = 4 * KiB, .intent = intent}));
                rig.destroy(large);
            }
            rig.frames(100);
            const Resources live =
                program.create_written(230, storage_of(budget / 256, VIDMM_PREFERRED));
            for (size_t i = 0; i < live.size(); ++i) {
                if (i % 8 != 0) rig.destroy(live[i]);
            }
            rig.trim();
            EXPECT_LE(rig.video_committed(), budget / 4);
        });
    }
}

// At most 160 of the 256 units are live at once.
void grow_and_replace(uint64_t unit, vidmm_residence residence) {
    RigOptions options = unbacked_card(256 * unit, Profile::integrated);
    options.execution = Execution::immediate;
    Rig rig(options);
    BatchProgram program(rig);
    Resources live;
    for (const uint64_t size : {20U, 4U, 30U, 70U, 16U, 70U}) {
        if (live.size() == 5) {
            rig.destroy(live[0]);
            rig.destroy(live[2]);
            live = {live[1], live[3], live[4]};
        }
        live.push_back(program.create(storage_of(size * unit, residence)));
        program.use(live);
        program.end_frame();
    }
}

TEST(Room, OnOneHeapMovableDataFitsWherePinnedDataDoes) {
    for (const uint64_t unit : {MiB / 2, MiB, 64 * MiB}) {
        for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED, VIDMM_REQUIRED}) {
            try_case(in_mib(256 * unit) + ", residence " + std::to_string(residence),
                     [&] { grow_and_replace(unit, residence); });
        }
    }
}

TEST(Room, HotResourcesThatAllFitAllComeIn) {
    for (const uint64_t unit : {128 * KiB, MiB, 256 * MiB}) {
        try_case("units of " + std::to_string(unit), [&] {
            Rig rig(unbacked_card(51 * unit / 5 * 6));
            BatchProgram program(rig);
            Resources hot;
            for (const uint64_t size : {3U, 24U, 24U}) {
                hot.push_back(program.create(storage_of(size * unit, VIDMM_PREFERRED)));
            }
            for (int frame = 0; frame < 30; ++frame) {
                program.use(hot);
                program.end_frame();
            }
            REQUIRE(rig.count_in_video(hot) == hot.size());
        });
    }
}

// Each frame replaces the buffers of two frames before.
void remake_scratch(size_t count, uint64_t size) {
    Rig rig(unbacked_card(0));
    BatchProgram program(rig);
    std::array<Resources, 2> scratch;
    for (size_t frame = 0; frame < 300; ++frame) {
        Resources& own = scratch[frame % 2];
        for (const vidmm_resource old : std::exchange(own, {})) rig.destroy(old);
        while (own.size() < count) own.push_back(program.create(storage_of(size, VIDMM_PREFERRED)));
        require_outcome(program.ask_for(own), VIDMM_OK, 0);
        program.end_frame();
    }
    EXPECT_LT(rig.emulation().objects(ObjectKind::memory).created, 10U) << in_mib(size);
    EXPECT_EQ(rig.stats().compacted_bytes, 0U) << in_mib(size);
}

TEST(Room, ScratchBuffersThatAreRemadeEachFrameReuseTheirMemory) {
    remake_scratch(4, 32 * MiB);
    remake_scratch(16, MiB);
    remake_scratch(3, 12 * MiB);
    remake_scratch(1, 300 * MiB);
}

TEST(Room, ASmallPinnedResourceFindsItAtOnceWhileASetFillsTheBudget) {
    for (const uint64_t budget : {16 * MiB, 64 * MiB, GiB, 8 * GiB}) {
        try_case(in_mib(budget), [&] {
            Rig rig(unbacked_card(budget));
            BatchProgram program(rig);
            Resources members(96);
            for (vidmm_resource& member : members) {
                member = program.create(storage_of(budget / 64, VIDMM_PREFERRED));
            }
            const vidmm_resource set = rig.create_set(members);
            for (int frame = 0; frame < 24; ++frame) {
                program.use({set});
                OK(vidmm_touch(rig.mm, static_cast<uint32_t>(members.size()), members.data()));
                if (frame >= 20) {
                    vidmm_resource small = 0;
                    OK(create_resource(rig.mm, storage_of(4 * KiB, VIDMM_PINNED), &small));
                    REQUIRE(rig.in_video(small));
                    // It has left room for those of other pools.
                    require_outcome(program.ask_for({rig.create(storage_of(4 * KiB))}), VIDMM_OK,
                                    0);
                }
                program.end_frame();
            }
            REQUIRE(rig.count_in_video(members) >= 48);
        });
    }
}

TEST(Room, ScratchBuffersOfManySizesReuseTheirMemoryOnOneHeap) {
    Rig rig(unbacked_card(5 * GiB, Profile::integrated));
    BatchProgram program(rig);
    std::minstd_rand random(1);
    for (int frame = 0; frame < 200; ++frame) {
        for (int i = 0; i < 4; ++i) {
            const vidmm_resource scratch =
                program.create(storage_of(16 * MiB + random() % (16 * MiB)));
            program.use({scratch});
            rig.destroy(scratch);
        }
        program.end_frame();
    }
    EXPECT_LT(rig.emulation().objects(ObjectKind::memory).created, 80U);
}

TEST(Room, ALargeIdleResourceLeavesBeforeHotSmallOnesThrash) {
    Rig rig(unbacked_card(2 * GiB));
    BatchProgram program(rig);
    const Resources hot = program.create_written(200, storage_of(8 * MiB));
    const vidmm_resource large = program.create(storage_of(700 * MiB));
    for (int frame = 0; frame < 120; ++frame) {
        if (frame % 30 == 0) program.use({large});
        for (size_t i = 0; i < hot.size(); ++i) {
            if (i % 50 == 0) program.submit();
            program.use({hot[i]});
        }
        program.end_frame();
    }
    // It is needed four times, and brings about 1 GiB of paging each time at the least.
    EXPECT_LT(rig.stats().paged_in_bytes, 12 * GiB);
}

}  // namespace
}  // namespace vidmm::test
