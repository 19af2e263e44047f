// The hash table of spares, beside a plain map of what it was given.
#include "core/memory/spare_table.hpp"

#include <gtest/gtest.h>

#include <map>

#include "core/dice.hpp"

namespace vidmm::core::test {
namespace {

TEST(SpareTable, AgreesWithTheModelOnRandomRequests) {
    struct Record {
        uint32_t next;
        uint32_t index;
        uint64_t key;
    };
    constexpr uint32_t kSteps = 20'000;
    ChunkedArray<Record> records(std::pmr::new_delete_resource());
    records.grow_to(kSteps);
    Dice dice(1);
    SpareTable table;
    std::map<uint64_t, std::vector<uint32_t>> model;  // By key, oldest first.
    int hits = 0;
    for (uint32_t step = 0; step < kSteps; ++step) {
        // There are enough keys for some to share a bucket.
        const uint64_t key = dice.between(1, 40) << 20 | dice.between(1, 40);
        const auto suits = [key](const Record& record) { return record.key == key; };
        if (dice.one_in(2)) {
            records[step] = {.index = step, .key = key};
            table.add(records, key, step);
            model[key].push_back(step);
        } else if (uint32_t* link = table.find(records, key, suits)) {
            ASSERT_FALSE(model[key].empty());
            ASSERT_EQ(table.remove(records, *link).index, model[key].back());
            model[key].pop_back();
            ++hits;
        } else {
            ASSERT_TRUE(model[key].empty()) << "step " << step;
        }
        if (step % 5000 != 4999) continue;
        for (const bool takes_odd : {true, false}) {
            table.for_each(records, [&](uint32_t& link) {
                if ((link % 2 != 0) != takes_odd) return false;
                const Record& record = table.remove(records, link);
                EXPECT_EQ(std::erase(model[record.key], record.index), 1U);
                return true;
            });
            ASSERT_EQ(table.empty(), !takes_odd);
        }
    }
    EXPECT_GT(hits, 1000);
}

}  // namespace
}  // namespace vidmm::core::test
