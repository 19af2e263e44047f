// The cache of freed ranges, beside a plain map of what it was given.
#include "core/memory/range_cache.hpp"

#include <gtest/gtest.h>

#include <map>

#include "core/dice.hpp"

namespace vidmm::core::test {
namespace {

TEST(RangeCache, AgreesWithTheModelOnRandomRequests) {
    Dice dice(1);
    RangeCache cache;
    std::map<uint32_t, RangeCache::Entry> model;  // By range.
    uint64_t bytes = 0;
    int hits = 0;
    for (uint32_t step = 1; step <= 8000; ++step) {
        // Keys are as far apart as sizes, so that different requests meet in one bin.
        const auto key = static_cast<uint32_t>(dice.between(0, 3) * 16);
        const auto size = static_cast<uint32_t>(dice.between(1, 24) * 16);
        const uint64_t alignment = uint64_t{16} << dice.between(0, 3);
        const auto suits = [&](const auto& one) {
            const RangeCache::Entry& entry = one.second;
            return entry.pool_key == key && entry.size == size && entry.offset % alignment == 0;
        };
        if (dice.one_in(2)) {
            const RangeCache::Entry entry{step, key, size,
                                          static_cast<uint32_t>(dice.between(0, 63) * 16)};
            if (cache.put(entry)) {
                model[step] = entry;
                bytes += size;
            }
        } else if (const uint32_t range = cache.take(key, size, alignment); range != kNone) {
            ASSERT_TRUE(model.contains(range) && suits(*model.find(range))) << "step " << step;
            model.erase(range);
            bytes -= size;
            ++hits;
        } else {
            ASSERT_TRUE(std::ranges::none_of(model, suits)) << "step " << step;
        }
        if (step % 500 == 0) {
            cache.flush([&](uint32_t range) { EXPECT_EQ(model.erase(range), 1U); });
            ASSERT_TRUE(model.empty());
            bytes = 0;
        }
        ASSERT_EQ(cache.bytes(), bytes) << "step " << step;
    }
    EXPECT_GT(hits, 100);
}

TEST(RangeCache, GivesARangeOnlyToItsOwnPool) {
    RangeCache cache;
    ASSERT_TRUE(cache.put({.range = 7, .size = 256}));
    // More pools than there are bins.
    for (uint32_t key = 1; key < 5000; ++key) ASSERT_EQ(cache.take(key, 256, 16), kNone) << key;
    EXPECT_EQ(cache.take(0, 256, 16), 7U);
}

TEST(RangeCache, TakesOnlySoManyOfOneSizeUntilOneLeaves) {
    RangeCache cache;
    uint32_t count = 0;
    while (count < 1000 && cache.put({.range = count, .size = 256})) ++count;
    EXPECT_LT(count, 1000U);
    EXPECT_EQ(cache.bytes(), count * uint64_t{256});
    EXPECT_LT(cache.take(0, 256, 256), count);
    EXPECT_TRUE(cache.put({.range = count, .size = 256}));
}

}  // namespace
}  // namespace vidmm::core::test
