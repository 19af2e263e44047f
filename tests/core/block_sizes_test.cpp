// The bounds that the sizes of blocks keep to, whatever their tuning.
#include "core/memory/block_sizes.hpp"

#include <gtest/gtest.h>

#include "core/dice.hpp"
#include "core/fake_device.hpp"

namespace vidmm::core::test {
namespace {

TEST(BlockSizes, ASharedBlockIsASmallPartOfItsBudgetAndGrowsWithIt) {
    for (const uint64_t system : {uint64_t{0}, 1024 * kMiB}) {
        for (uint32_t which = 0; which < kPoolClasses; ++which) {
            const auto pool_class = static_cast<PoolClass>(which);
            uint64_t last = 0;
            for (uint64_t video = kMiB; video < kMiB * 1024 * 256; video += video / 2) {
                SCOPED_TRACE(testing::Message() << video << " " << system << " " << which);
                FakeDevice device(video, system);
                const Budget budget(device, 0);
                const uint64_t block = largest_shared_block(budget, kVideo, pool_class);
                EXPECT_LE(block, std::min(video / 4, device.shape.max_buffer_size));
                EXPECT_GE(block, std::exchange(last, block));
                const uint64_t range = largest_shared_range(budget, kVideo, pool_class);
                EXPECT_TRUE(range != 0 && range <= block) << range;
            }
        }
    }
}

TEST(BlockSizes, OnlySmallRangesShareABlockWhereNothingCanBePagedOut) {
    FakeDevice device(4096 * kMiB, 0);
    const Budget budget(device, 0);
    EXPECT_LE(largest_shared_range(budget, kVideo, PoolClass::movable), 4096 * kMiB / 1000);
}

TEST(BlockSizes, RangesStillShareBlocksWhenTheDriversBudgetIsNothing) {
    FakeDevice device(1024 * kMiB, 1024 * kMiB);
    device.reports[kVideo].budget = 0;
    const Budget budget(device, 0);
    ASSERT_EQ(budget.limit(kVideo), 0U);
    EXPECT_GE(largest_shared_range(budget, kVideo, PoolClass::movable), 64 * kKiB);
}

TEST(BlockSizes, ANewBlockHoldsItsRequestAndKeepsToItsRoom) {
    Dice dice(1);
    Pool pool(std::pmr::new_delete_resource());
    for (int round = 0; round < 3000; ++round) {
        SCOPED_TRACE(round);
        const uint64_t video = kMiB << dice.between(3, 16);
        FakeDevice device(video, dice.one_in(2) ? video : 0);
        device.reports[kVideo].budget = dice.between(video / 2, video);
        device.shape.max_buffer_size = kMiB << dice.between(7, 13);
        const uint64_t unit = device.shape.block_unit = kRangeUnit << dice.between(0, 8);
        Budget budget(device, 0);
        pool.pool_class = static_cast<PoolClass>(dice.between(0, kPoolClasses - 1));
        const uint64_t most = largest_shared_range(budget, kVideo, pool.pool_class) / kRangeUnit;
        const RangeRequest request{
            .size = kRangeUnit * dice.between(1, std::max<uint64_t>(most >> dice.between(0, 8), 1)),
            .alignment = kRangeUnit << dice.between(0, 12)};
        const uint64_t least = align_up(request.size, unit);
        pool.capacity = budget.usage_of_heap(kVideo).committed = dice.between(0, video - least);
        const uint64_t room = dice.between(least, video - pool.capacity);

        const uint64_t size = next_block_size(budget, pool, request, room);
        ASSERT_GE(size, request.size);
        ASSERT_LE(size, std::min({room, device.shape.max_buffer_size, kMaxSharedBlock}));
        ASSERT_EQ(size % unit, 0U);
    }
}

TEST(BlockSizes, AGrowingPoolNeedsFewBlocksAndEqualRequestsFillThem) {
    FakeDevice device(8192 * kMiB, 8192 * kMiB);
    Budget budget(device, 0);
    Pool pool(std::pmr::new_delete_resource());
    const RangeRequest request{.size = 48 * kKiB, .alignment = 256};
    for (int blocks = 0; pool.capacity < 4096 * kMiB; ++blocks) {
        ASSERT_LT(blocks, 100);
        const uint64_t size =
            next_block_size(budget, pool, request, budget.room(kVideo, Limits::estimated));
        EXPECT_EQ(size % request.size, 0U);
        // The newest block may stay nearly empty.
        EXPECT_LE(size, std::max(pool.capacity, 16 * kMiB));
        budget.usage_of_heap(kVideo).committed = pool.capacity += size;
    }
}

}  // namespace
}  // namespace vidmm::core::test
