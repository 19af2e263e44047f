// The range allocator, beside a model that only lists what is taken.
#include "core/memory/tlsf.hpp"

#include <gtest/gtest.h>

#include <map>

#include "core/dice.hpp"

namespace vidmm::core::test {
namespace {

class TlsfModel {
public:
    void add_block(uint64_t size) {
        tlsf.reserve();
        const auto id = static_cast<uint32_t>(blocks_.size());
        blocks_.push_back({size, tlsf.add_block(&bins, id, size), {}});
    }
    [[nodiscard]] uint32_t first_range(uint32_t block) const { return blocks_[block].first_range; }

    // Returns the range, or kNone.
    uint32_t take(uint64_t size, uint64_t alignment = kRangeUnit) {
        const uint32_t found = tlsf.find(bins, size, alignment);
        if (found == kNone) return kNone;
        EXPECT_TRUE(tlsf[found].is_free());
        tlsf.reserve();
        const uint32_t index = tlsf.carve(&bins, found, size, alignment);
        const Range& range = tlsf[index];
        EXPECT_EQ(range.size, size);
        EXPECT_EQ(range.offset % alignment, 0U);
        EXPECT_TRUE(blocks_[range.block].taken.emplace(range.offset, range.end()).second);
        return index;
    }

    void release(uint32_t index) {
        const Range old = tlsf[index];
        blocks_[old.block].taken.erase(old.offset);
        const Range& merged = tlsf[tlsf.release(&bins, index)];
        EXPECT_TRUE(merged.is_free() && merged.offset <= old.offset && merged.end() >= old.end());
    }

    // Each block must be what is taken, with one free range in each gap. Returns the widest gap.
    [[nodiscard]] uint64_t check() const {
        uint64_t widest = 0;
        for (const ModelBlock& block : blocks_) {
            uint32_t before = kNone;
            uint32_t at = block.first_range;
            uint64_t reached = 0;
            const auto expect_up_to = [&](uint64_t end, bool is_taken) {
                ASSERT_GE(end, reached) << "two ranges overlap";
                if (end == reached) return;
                ASSERT_NE(at, kNone);
                const Range& range = tlsf[at];
                EXPECT_TRUE(range.offset == reached && range.end() == end &&
                            range.is_free() != is_taken && range.before == before)
                    << "at offset " << reached;
                if (!is_taken) widest = std::max(widest, end - reached);
                reached = end;
                before = std::exchange(at, range.after);
            };
            for (const auto& [start, end] : block.taken) {
                expect_up_to(start, false);
                expect_up_to(end, true);
            }
            expect_up_to(block.size, false);
            EXPECT_EQ(at, kNone);
        }
        return widest;
    }

    Tlsf tlsf{std::pmr::new_delete_resource()};
    FreeBins bins;

private:
    struct ModelBlock {
        uint64_t size;
        uint32_t first_range;
        std::map<uint64_t, uint64_t> taken;  // Ends, by start.
    };
    std::vector<ModelBlock> blocks_;
};

TEST(Tlsf, AgreesWithTheModelOnRandomRequests) {
    for (uint64_t seed = 0; seed < 8; ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        TlsfModel model;
        // The largest blocks take offsets to the end of 32 bits.
        const uint64_t scale = seed % 2 == 0 ? 1 : 4096;
        for (int i = 0; i < 3; ++i)
            model.add_block(std::min(dice.between(1, 4) * 256 * kKiB * scale, kMaxSharedBlock));
        std::vector<uint32_t> taken;
        int refusals = 0;
        for (int step = 0; step < 800; ++step) {
            const uint64_t widest = model.check();
            ASSERT_FALSE(HasFailure()) << "step " << step;
            if (!taken.empty() && dice.between(1, 5) <= 2) {
                model.release(dice.draw(taken));
                continue;
            }
            const uint64_t size = kRangeUnit * dice.between(1, scale << dice.between(0, 16));
            const uint64_t alignment = kRangeUnit << dice.between(0, 10);
            if (const uint32_t range = model.take(size, alignment); range != kNone) {
                taken.push_back(range);
            } else {
                // Size classes may hide a gap that is only just wide enough.
                EXPECT_LT(widest, (size + alignment) * 9 / 8);
                ++refusals;
            }
        }
        EXPECT_GT(refusals, 0) << "the blocks were never full";
        while (!taken.empty()) model.release(dice.draw(taken));
        EXPECT_GE(model.check(), 256 * kKiB);
    }
}

TEST(Tlsf, FillsABlockToItsLastByte) {
    constexpr uint64_t kSize = 1001 * kRangeUnit;
    constexpr uint64_t kCount = 3000;
    TlsfModel model;
    model.add_block(kCount * kSize);
    for (uint64_t i = 0; i < kCount; ++i) ASSERT_NE(model.take(kSize), kNone) << i;
    EXPECT_EQ(model.check(), 0U);
    EXPECT_EQ(model.take(kRangeUnit), kNone);
}

TEST(Tlsf, FindsTheHoleThatAnEqualRequestLeft) {
    constexpr uint64_t kAlignment = 64 * kKiB;
    constexpr uint64_t kSize = 3 * kAlignment;
    TlsfModel model;
    model.add_block(100 * kSize);
    model.take(kSize, kAlignment);
    const uint32_t middle = model.take(kSize, kAlignment);
    model.take(kSize, kAlignment);
    model.release(middle);
    EXPECT_EQ(model.tlsf[model.take(kSize, kAlignment)].offset, kSize);
}

TEST(Tlsf, LeavesThePaddingBeforeAnAlignedRangeFree) {
    TlsfModel model;
    model.add_block(8 * kKiB);
    model.take(kRangeUnit);
    EXPECT_EQ(model.tlsf[model.take(4 * kKiB, 4 * kKiB)].offset, 4 * kKiB);
    EXPECT_NE(model.take(4 * kKiB - kRangeUnit), kNone);
    EXPECT_EQ(model.check(), 0U);
}

TEST(Tlsf, AClosedBlockMergesItsRangesButOffersNone) {
    TlsfModel model;
    model.add_block(2 * kKiB);
    const std::array halves{model.take(kKiB), model.take(kKiB)};
    for (const uint32_t half : halves) model.tlsf.release(nullptr, half);
    EXPECT_EQ(model.tlsf.find(model.bins, kRangeUnit, kRangeUnit), kNone);

    model.tlsf.bin(&model.bins, model.first_range(0));
    EXPECT_EQ(model.tlsf.find(model.bins, 2 * kKiB, kRangeUnit), model.first_range(0));
}

TEST(Tlsf, ARemovedBlockOffersNothing) {
    TlsfModel model;
    model.add_block(kMiB);
    model.add_block(kMiB);
    model.tlsf.remove_block(&model.bins, model.first_range(0));
    EXPECT_EQ(model.take(kMiB), model.first_range(1));
    EXPECT_EQ(model.take(kRangeUnit), kNone);
}

}  // namespace
}  // namespace vidmm::core::test
