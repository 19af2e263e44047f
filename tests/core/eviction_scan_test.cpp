// The search for the cheapest run of ranges to clear.
#include "core/dice.hpp"
#include "core/parts_rig.hpp"

namespace vidmm::core::test {
namespace {

// Random blocks with holes, offers, priorities, ages, retiring storage and resources that must
// stay.
class ScanLayout : public PartsRig {
public:
    static constexpr uint64_t kUnit = 64 * kKiB;

    explicit ScanLayout(Dice& dice) {
        Resources rest;
        for (int block = 0; block < 3; ++block) {
            std::vector<uint64_t> sizes(dice.between(4, 16));
            for (uint64_t& size : sizes) size = dice.between(1, 6) * kUnit;
            for (Resource* resource : fill_block(sizes)) rest.push_back(resource);
        }
        while (!rest.empty()) {
            Resource& resource = *dice.draw(rest);
            // The GPU never finishes, so what is used and then destroyed stays retiring.
            const uint64_t fate = dice.between(0, 15);
            if (fate >= 3) submit(reference({&resource}));
            if (fate <= 1 || fate == 3) destroy(resource);
            if (fate == 2) offer(resource);
            if (fate == 4) parts.resource_calls.set_priority(resource, VIDMM_PRIORITY_LOW);
            if (fate == 5) parts.resource_calls.set_priority(resource, VIDMM_PRIORITY_HIGH);
            if (fate == 6) referenced_.push_back(&resource);
        }
        reference(referenced_);
    }

    [[nodiscard]] Cost cost_of(const Range& range) const {
        const Allocation* occupant = parts.allocations.in(range);
        if (occupant == nullptr || occupant->users.empty()) return {};
        const Resource& resource = parts.resources[occupant->users.first];
        if (std::ranges::count(referenced_, &resource) != 0) return Cost::unlimited();
        const Cost each =
            resource.offer != 0 ? Cost{Cost::kCopy, 1} : parts.ranking.value(resource.index);
        return each * static_cast<double>(range.size);
    }

    // Unlimited unless the run holds the request.
    [[nodiscard]] Cost cost_of(uint32_t first, uint32_t last, const RangeRequest& request) const {
        const Blocks& blocks = parts.blocks;
        if (align_up(blocks.range(first).offset, request.alignment) + request.size >
            blocks.range(last).end())
            return Cost::unlimited();
        Cost sum = cost_of(blocks.range(last));
        for (; first != last; first = blocks.range(first).after)
            sum = sum + cost_of(blocks.range(first));
        return sum;
    }

    // Tries every run, or every one that includes `around`.
    [[nodiscard]] Cost cheapest(const RangeRequest& request,
                                const Allocation* around = nullptr) const {
        const Blocks& blocks = parts.blocks;
        Cost best = Cost::unlimited();
        blocks.for_each([&](const Block& block) {
            for (uint32_t first = block.first_range; first != kNone;
                 first = blocks.range(first).after) {
                bool counts = around == nullptr;
                for (uint32_t last = first; last != kNone; last = blocks.range(last).after) {
                    counts = counts || last == around->range;
                    if (counts) best = std::min(best, cost_of(first, last, request));
                }
            }
        });
        return best;
    }

    [[nodiscard]] RangeRequest random_request(Dice& dice) const {
        const uint64_t size = dice.between(1, 36) * kUnit;
        return request_of(size, kUnit << dice.between(0, 3));
    }

private:
    Resources referenced_;
};

// Sums in another order round differently.
bool is_at_most(Cost cost, Cost bound) {
    return cost <= bound * (1 + 1e-9);
}

TEST(EvictionScan, FindsTheCheapestRunOfAllAndChangesNothing) {
    int found = 0;
    int refused = 0;
    for (uint64_t seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        const ScanLayout rig(dice);
        const auto before = rig.snapshot();
        for (size_t round = 0; round < 8; ++round) {
            const RangeRequest request = rig.random_request(dice);
            const EvictionRules rules;
            const CallContext context;
            EvictionScan scan(rig.parts.memory, rig.parts.scan, request, rules, context);
            scan.search_everywhere(round);
            const EvictionPlan& plan = scan.plan();
            const Cost best = rig.cheapest(request);
            ASSERT_EQ(static_cast<bool>(plan), best != Cost::unlimited());
            ++(plan ? found : refused);
            if (!plan) continue;
            EXPECT_TRUE(is_at_most(rig.cost_of(plan.first, plan.last, request), best));
            EXPECT_TRUE(is_at_most(plan.cost, best) && is_at_most(best, plan.cost));
        }
        EXPECT_EQ(rig.snapshot(), before);
        rig.parts.validate();
    }
    EXPECT_GT(found, 100);
    EXPECT_GT(refused, 0);
}

TEST(EvictionScan, AroundAnAllocationMissesNoCheaperRunThatIncludesIt) {
    int found = 0;
    for (uint64_t seed = 100; seed < 115; ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        const ScanLayout rig(dice);
        const auto before = rig.snapshot();
        rig.parts.resources.for_each_alive([&](const Resource& resource) {
            const RangeRequest request = rig.random_request(dice);
            const EvictionRules rules;
            const CallContext context;
            EvictionScan scan(rig.parts.memory, rig.parts.scan, request, rules, context);
            scan.search_around(*resource.allocation);
            const EvictionPlan& plan = scan.plan();
            const Cost cost =
                plan ? rig.cost_of(plan.first, plan.last, request) : Cost::unlimited();
            EXPECT_TRUE(is_at_most(cost, rig.cheapest(request, resource.allocation)));
            EXPECT_EQ(static_cast<bool>(plan), cost < Cost::unlimited());
            found += static_cast<bool>(plan);
        });
        EXPECT_EQ(rig.snapshot(), before);
    }
    EXPECT_GT(found, 100);
}

// One block of four equal resources, the coldest first.
class EvictionScanOfARow : public testing::Test, public PartsRig {
protected:
    EvictionScanOfARow() {
        for (Resource* resource : row) use({resource});
    }
    // The position of the resource that has to make way for one more, or -1.
    int victim(const EvictionRules& rules = {}, const CallContext& context = {}) {
        const RangeRequest request = request_of(kMiB);
        EvictionScan scan(parts.memory, parts.scan, request, rules, context);
        scan.search_everywhere(0);
        return scan.plan() ? static_cast<int>(parts.blocks.range(scan.plan().first).offset / kMiB)
                           : -1;
    }

    const Resources row = fill_block(4, kMiB);
};

TEST_F(EvictionScanOfARow, TakesAHoleThenAnOfferThenALowPriorityThenTheColdest) {
    EXPECT_EQ(victim(), 0);
    parts.resource_calls.set_priority(*row[1], VIDMM_PRIORITY_LOW);
    EXPECT_EQ(victim(), 1);
    offer(*row[2]);
    EXPECT_EQ(victim(), 2);
    destroy(*row[3]);
    EXPECT_EQ(victim(), 3);
}

TEST_F(EvictionScanOfARow, PassesOverWhatIsPinnedWantedReservedOrOrphaned) {
    parts.allocations.pin(*row[0]->allocation);
    EXPECT_EQ(victim(), 1);
    row[1]->is_in_working_set = true;
    EXPECT_EQ(victim(), 2);
    Reservations::keep(parts.reservations.find_or_add(1, true), *row[2]);
    EXPECT_EQ(victim(), 3);
    reference({row[3]});
    destroy(*row[3]);
    EXPECT_EQ(victim(), -1);
}

TEST_F(EvictionScanOfARow, TakesOnlyWhatIsWorthLessThanTheLimit) {
    EXPECT_EQ(victim({.value_limit = parts.ranking.value(row[1]->index)}), 0);
    EXPECT_EQ(victim({.value_limit = parts.ranking.value(row[0]->index)}), -1);
}

TEST_F(EvictionScanOfARow, TakesOnlyWhatIsOutbid) {
    const auto victim_of_a_bid = [&] {
        return victim({.is_bid = true, .value_limit = parts.ranking.bid(row[3]->index)});
    };
    for (int i = 0; i < 100; ++i) use(row);
    EXPECT_EQ(victim_of_a_bid(), -1);
    for (int i = 0; i < 100; ++i) use({row[0], row[2], row[3]});
    EXPECT_EQ(victim_of_a_bid(), 1);
}

TEST_F(EvictionScanOfARow, KeepsOutOfTheRunOfAnOuterSearch) {
    EXPECT_EQ(victim({.outer_block = block_of(row)->id, .outer_end = 2 * kMiB}), 2);
}

TEST_F(EvictionScanOfARow, TakesNothingWithoutAMoveBudget) {
    MoveBudget none;
    EXPECT_EQ(victim({}, {.move_budget = &none}), -1);
}

TEST_F(EvictionScanOfARow, LeavesABlockThatIsBeingEmptiedAlone) {
    parts.blocks.set_evacuation(*block_of(row), Evacuation::budget);
    EXPECT_EQ(victim(), -1);
}

}  // namespace
}  // namespace vidmm::core::test
