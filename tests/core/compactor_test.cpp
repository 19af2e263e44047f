// Packing resources into new blocks, and closing the holes of a block.
#include <map>

#include "core/dice.hpp"
#include "core/memory/block_sizes.hpp"
#include "core/parts_rig.hpp"

namespace vidmm::core::test {
namespace {

TEST(PackedBytes, AreTheSumOfTheSizesInEachHeapWhenNoPaddingIsNeeded) {
    const PartsRig rig;
    // In the order given, the second would need nearly 64 KiB of padding.
    std::vector<PackItem> items{{nullptr, rig.request_of(256)},
                                {nullptr, rig.request_of(kMiB, 64 * kKiB)},
                                {nullptr, rig.request_of(3 * kMiB, 256, kSystem)},
                                {nullptr, rig.request_of(100 * kMiB)}};
    Amounts expected = in_video(101 * kMiB + 256);
    expected[kSystem] = 3 * kMiB;
    EXPECT_EQ(rig.parts.compactor.packed_bytes(items), expected);
    EXPECT_EQ(rig.parts.compactor.packed_bytes({}), Amounts{});
}

TEST(PackedBytes, IncludeThePaddingBetweenItems) {
    const PartsRig rig;
    std::vector<PackItem> items(3, {nullptr, rig.request_of(kKiB, 64 * kKiB)});
    EXPECT_EQ(rig.parts.compactor.packed_bytes(items), in_video(129 * kKiB));
}

TEST(PackedBytes, AreWhatPackingThenCommits) {
    for (uint64_t seed = 0; seed < 10; ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        PartsRig rig({.video = 1024 * kMiB});
        Parts& parts = rig.parts;
        // With no room, movable resources are made without storage.
        parts.budget.set_callers_limit(1);
        Resources resources;
        for (int i = 0; i < 30; ++i) {
            Spec spec = PartsRig::spec_of(dice.between(1, kKiB << dice.between(0, 15)));
            spec.requirements.alignment = kRangeUnit << dice.between(0, 12);
            resources.push_back(&rig.create(spec));
        }
        parts.budget.set_callers_limit(256 * kMiB);
        std::vector<PackItem> items;
        uint64_t least = 0;
        uint64_t most = 0;
        for (Resource* resource : resources) {
            items.push_back({resource, parts.placer.request_for(resource->description, kVideo)});
            least += resource->size();
            most += align_up(resource->size(), resource->description.requirements.alignment);
        }

        const uint64_t bytes = parts.compactor.packed_bytes(items)[kVideo];
        EXPECT_TRUE(least <= bytes && bytes <= most) << least << " " << bytes << " " << most;
        ASSERT_TRUE(parts.compactor.pack(items, {}));
        EXPECT_EQ(parts.budget.usage(kVideo).committed, bytes);
        EXPECT_TRUE(std::ranges::all_of(resources, &Resource::in_video));
        const uint64_t largest = largest_shared_block(parts.budget, kVideo, PoolClass::movable);
        parts.blocks.for_each(
            [&](const Block& block) { EXPECT_TRUE(block.is_exclusive || block.size <= largest); });
        parts.validate();
    }
}

class HoleRig : public PartsRig {
public:
    // One block. Each resource at an even position is destroyed.
    explicit HoleRig(const std::vector<uint64_t>& sizes, Machine machine = {}) : PartsRig(machine) {
        const Resources all = fill_block(sizes);
        use(all);
        for (size_t i = 0; i < all.size(); ++i) {
            if (i % 2 == 0) destroy(*all[i]);
            if (i % 2 != 0) kept.push_back(all[i]);
        }
    }

    // The hole is given back at once.
    bool makes_hole(uint64_t size, const CallContext& context = {}) {
        const uint32_t range = parts.compactor.make_hole(request_of(size), 0, context);
        if (range != kNone) {
            EXPECT_EQ(parts.blocks.range(range).size, size);
            parts.blocks.release(range);
        }
        parts.validate();
        return range != kNone;
    }

    Resources kept;
};

// Runs the queued moves on a model of the memory, in which each MiB holds a number.
class MovedContents {
public:
    explicit MovedContents(const Resources& resources) : resources_(resources) {
        for_each_part([&](uint64_t& part, uint64_t number) { part = number; });
    }
    void expect_intact_after(std::span<const Transfer> transfers) {
        for (const Transfer& move : transfers) {
            const uint64_t size = move.footprint.size;
            EXPECT_TRUE(move.from.object != move.to.object ||
                        move.to.offset + size <= move.from.offset ||
                        move.from.offset + size <= move.to.offset)
                << "a copy overlaps its source";
            for (uint64_t at = 0; at < size; at += kMiB) part(move.to, at) = part(move.from, at);
        }
        for_each_part([](uint64_t part, uint64_t number) { EXPECT_EQ(part, number); });
    }

private:
    uint64_t& part(Endpoint start, uint64_t at) {
        return parts_[{start.object, start.offset + at}];
    }
    template <class Visit>
    void for_each_part(Visit visit) {
        uint64_t number = 0;
        for (const Resource* resource : resources_) {
            for (uint64_t at = 0; at < resource->size(); at += kMiB)
                visit(part(resource->backing().endpoint(), at), ++number);
        }
    }

    const Resources& resources_;
    std::map<std::pair<uint64_t, uint64_t>, uint64_t> parts_;  // By buffer and offset.
};

TEST(MakeHole, JoinsAllHolesOfABlockAndKeepsItsContents) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        std::vector<uint64_t> sizes(dice.between(3, 10));
        for (uint64_t& size : sizes) size = dice.between(1, 3) * kMiB;
        HoleRig rig(sizes);
        const Block* block = block_of(rig.kept);
        MovedContents contents(rig.kept);
        ASSERT_TRUE(rig.makes_hole(block->size - block->live));
        for (const Resource* resource : rig.kept) EXPECT_EQ(resource->allocation->block, block);
        contents.expect_intact_after(rig.parts.transfers.available(0));
        EXPECT_FALSE(rig.parts.timelines.passed(block->hazard));
    }
}

TEST(MakeHole, MovesNothingIfTheHolesTogetherAreTooSmall) {
    HoleRig rig({kMiB, kMiB, kMiB});
    const auto before = rig.snapshot();
    EXPECT_FALSE(rig.makes_hole(2 * kMiB + kRangeUnit));
    EXPECT_EQ(rig.snapshot(), before);
}

TEST(MakeHole, WaitsForTheBatchThatReferencesAResourceInTheWay) {
    HoleRig rig({kMiB, kMiB, kMiB});
    Batch& batch = rig.reference(rig.kept);
    EXPECT_FALSE(rig.makes_hole(2 * kMiB));
    EXPECT_EQ(rig.parts.compactor.last_busy_reason(*block_of(rig.kept)), BusyReason::submit);
    rig.submit(batch);
    EXPECT_TRUE(rig.makes_hole(2 * kMiB));
}

TEST(MakeHole, WorksAroundAPinnedResource) {
    HoleRig rig(std::vector<uint64_t>(5, kMiB));
    rig.parts.allocations.pin(*rig.kept[0]->allocation);
    EXPECT_TRUE(rig.makes_hole(2 * kMiB));
    EXPECT_FALSE(rig.makes_hole(3 * kMiB));
    EXPECT_EQ(rig.kept[0]->allocation->offset, kMiB);
}

TEST(MakeHole, MovesWhatIsLargerThanTheHoleThroughScratchOfItsSize) {
    HoleRig rig({kMiB, 2 * kMiB, kMiB});
    rig.parts.maintenance.set_budget(6 * kMiB);
    rig.parts.maintenance.begin_frame();
    EXPECT_TRUE(rig.makes_hole(2 * kMiB));
}

TEST(MakeHole, TakesNoScratchBeyondTheBudget) {
    HoleRig rig({kMiB, 2 * kMiB, kMiB});
    rig.parts.budget.set_callers_limit(5 * kMiB);
    EXPECT_FALSE(rig.makes_hole(2 * kMiB));
    EXPECT_EQ(rig.parts.budget.usage(kVideo).committed, 4 * kMiB);
}

TEST(MakeHole, SucceedsOnceTheBudgetHasRoomForScratch) {
    HoleRig rig({kMiB, 2 * kMiB, kMiB});
    rig.parts.budget.set_callers_limit(5 * kMiB);
    ASSERT_FALSE(rig.makes_hole(2 * kMiB));
    rig.parts.maintenance.set_budget(6 * kMiB);
    rig.parts.maintenance.begin_frame();
    EXPECT_TRUE(rig.makes_hole(2 * kMiB));
}

TEST(MakeHole, MovesNothingWithoutAMoveBudgetOrWhereMovesAreOff) {
    HoleRig paced({kMiB, kMiB, kMiB});
    MoveBudget none;
    EXPECT_FALSE(paced.makes_hole(2 * kMiB, {.move_budget = &none}));
    EXPECT_FALSE(paced.parts.transfers.has_pending(0));
    HoleRig fixed({kMiB, kMiB, kMiB}, {.flags = VIDMM_MANAGER_NO_MOVES});
    EXPECT_FALSE(fixed.makes_hole(2 * kMiB));
    EXPECT_FALSE(fixed.parts.transfers.has_pending(0));
}

}  // namespace
}  // namespace vidmm::core::test
