// The eviction policies, driven through Ranking with nothing but ids.
#include <gtest/gtest.h>

#include <numeric>

#include "core/dice.hpp"
#include "core/policy/ranking.hpp"

namespace vidmm::core::test {
namespace {

using Ids = std::vector<uint32_t>;

Ids ids_from(uint32_t first, uint32_t count) {
    Ids ids(count);
    std::iota(ids.begin(), ids.end(), first);
    return ids;
}

// A memory with room for so many ids. It evicts the policy's first candidate.
class IdCache {
public:
    explicit IdCache(vidmm_policy policy, size_t capacity = SIZE_MAX)
        : ranking(std::pmr::new_delete_resource(), policy), free_(capacity) {}

    // One submission. Returns how many of the ids were there already.
    uint32_t use(const Ids& ids) {
        uint32_t hits = 0;
        for (const uint32_t id : ids) {
            while (begun_ <= id) ranking.begin(begun_++, 0);
            hits += ranking.is_candidate(id);
        }
        for (size_t missing = ids.size() - hits; missing != 0; --missing) make_room(ids);
        for (const uint32_t id : ids) {
            if (!ranking.is_candidate(id)) ranking.update(id, {.is_candidate = true});
            ranking.note_use(id, false);
        }
        ranking.end_submission();
        return hits;
    }
    void end_frame() { ranking.end_frame(); }
    Ids order(size_t count = 256, bool members = false) {
        Ids ids(count);
        ids.resize(ranking.candidates(ids, members));
        return ids;
    }

    Ranking ranking;

private:
    void make_room(const Ids& kept) {
        if (free_ != 0) {
            --free_;
            return;
        }
        for (const uint32_t id : order(kept.size() + 1)) {
            if (std::ranges::find(kept, id) == kept.end()) return ranking.update(id, {});
        }
        FAIL() << "the policy has no candidate";
    }

    size_t free_;
    uint32_t begun_ = 0;
};

TEST(Cost, ALevelOutweighsAnyAmountBelowIt) {
    const std::array<Cost, 6> rising{{{},
                                      {Cost::kCopy, 1},
                                      {Cost::kCopy, 1e30},
                                      {Cost::kLowestPriority, 1e-30},
                                      {Cost::kLowestPriority + 1, 0},
                                      Cost::unlimited()}};
    for (size_t a = 0; a < rising.size(); ++a) {
        for (size_t b = 0; b < rising.size(); ++b)
            EXPECT_EQ(rising[a] < rising[b], a < b) << a << " and " << b;
    }
}

TEST(Cost, AmountsAddUpOnlyWithinALevel) {
    const Cost low{Cost::kCopy, 1000};
    const Cost high{Cost::kLowestPriority, 2};
    EXPECT_EQ(high + high, (Cost{Cost::kLowestPriority, 4}));
    EXPECT_EQ(high * 2, high + high);
    EXPECT_EQ(low + high, high);
    EXPECT_EQ(high + low, high);
    EXPECT_EQ(low + Cost{}, low);
    EXPECT_EQ(high + Cost::unlimited(), Cost::unlimited());
}

TEST(LruPolicy, OrdersByLastUse) {
    Dice dice(1);
    IdCache cache(VIDMM_POLICY_LRU);
    Ids model;
    const auto use = [&](uint32_t id) {
        cache.use({id});
        std::erase(model, id);
        model.push_back(id);
    };
    for (uint32_t id = 0; id < 100; ++id) use(id);
    for (int step = 0; step < 600; ++step) use(static_cast<uint32_t>(dice.between(0, 99)));
    ASSERT_EQ(cache.order(), model);
    for (size_t i = 1; i < model.size(); ++i)
        EXPECT_LT(cache.ranking.value(model[i - 1]), cache.ranking.value(model[i]));
}

constexpr std::array kBothPolicies{VIDMM_POLICY_LRU, VIDMM_POLICY_ADAPTIVE};

TEST(Policies, ALowerPriorityGoesFirstHoweverHotItIs) {
    for (const vidmm_policy policy : kBothPolicies) {
        SCOPED_TRACE(policy);
        IdCache cache(policy);
        cache.use(ids_from(0, 5));
        for (uint32_t id = 0; id < 5; ++id) {
            cache.ranking.update(id, {.priority = VIDMM_PRIORITY_MAXIMUM - static_cast<int>(id),
                                      .is_candidate = true});
        }
        for (int i = 0; i < 100; ++i) cache.use({3, 4});
        EXPECT_EQ(cache.order(), (Ids{4, 3, 2, 1, 0}));
        EXPECT_LT(cache.ranking.value(4) * 1e12, cache.ranking.value(0));
        EXPECT_LT(cache.ranking.value(4), cache.ranking.bid(0));
        EXPECT_GT(cache.ranking.value(0), cache.ranking.bid(4));
    }
}

TEST(Policies, ListEachCandidateOnceAfterRandomChanges) {
    constexpr uint32_t kCount = 40;
    for (const vidmm_policy policy : kBothPolicies) {
        SCOPED_TRACE(policy);
        Dice dice(2);
        IdCache cache(policy);
        Ranking& ranking = cache.ranking;
        std::array<Ranking::Standing, kCount> model{};
        for (uint32_t id = 0; id < kCount; ++id) ranking.begin(id, 0);
        for (int step = 1; step <= 4000; ++step) {
            const auto id = static_cast<uint32_t>(dice.between(0, kCount - 1));
            if (dice.one_in(4)) ranking.end_submission();
            if (dice.one_in(20)) ranking.end_frame();
            if (dice.one_in(30)) {
                ranking.end(id);
                ranking.begin(id, 0);
                model[id] = {};
            } else if (dice.one_in(4)) {
                model[id] = {static_cast<int>(dice.between(0, 4)) + VIDMM_PRIORITY_MINIMUM,
                             dice.one_in(4), !dice.one_in(4)};
                ranking.update(id, model[id]);
            } else {
                ranking.note_use(id, dice.one_in(8));
            }
            for (const bool members : {false, true}) {
                Ids order = cache.order(kCount + 1, members);
                ASSERT_TRUE(std::ranges::is_sorted(
                    order, {}, [&](uint32_t one) { return model[one].priority; }));
                Ids expected = ids_from(0, kCount);
                std::erase_if(expected, [&](uint32_t one) {
                    return !model[one].is_candidate || model[one].is_member != members;
                });
                std::ranges::sort(order);
                ASSERT_EQ(order, expected) << "step " << step;
                for (const uint32_t one : order) {
                    const double amount = ranking.value(one).amount;
                    ASSERT_TRUE(amount > 0 && amount <= 2) << amount;
                }
            }
        }
    }
}

TEST(Policies, NothingInASteadyCycleIsOutbidUntilItDropsOut) {
    for (const vidmm_policy policy : kBothPolicies) {
        SCOPED_TRACE(policy);
        IdCache cache(policy);
        const Ranking& ranking = cache.ranking;
        for (uint32_t step = 0; step < 199; ++step) cache.use({step % 20});
        for (uint32_t id = 0; id < 19; ++id)
            EXPECT_GT(ranking.value(id), ranking.bid(19, true)) << id;
        for (uint32_t step = 0; step < 400; ++step) cache.use({1 + step % 19});
        EXPECT_LT(ranking.value(0), ranking.bid(19));
    }
}

TEST(Policies, FindTheFewThatAreStaleAmongTooManyToLookAt) {
    constexpr uint32_t kCount = 100'000;
    constexpr uint32_t kFirstStale = 60'000;
    constexpr uint32_t kStale = kCount / 10;
    for (const vidmm_policy policy : kBothPolicies) {
        SCOPED_TRACE(policy);
        IdCache cache(policy);
        cache.use(ids_from(0, kCount));
        Ids hot = ids_from(0, kCount);
        hot.erase(hot.begin() + kFirstStale, hot.begin() + kFirstStale + kStale);
        for (int frame = 0; frame < 8; ++frame) cache.use(hot);
        uint32_t wrong = 0;
        for (uint32_t evicted = 0; evicted < kStale / 4; ++evicted) {
            const uint32_t victim = cache.order(8).at(0);
            wrong += victim - kFirstStale >= kStale;
            cache.ranking.update(victim, {});
        }
        EXPECT_LE(wrong, kStale / 100);
    }
}

TEST(Policies, FindALowPriorityAmongTooManyToLookAt) {
    IdCache cache(VIDMM_POLICY_ADAPTIVE);
    cache.use(ids_from(0, 100'000));
    const Ids low{7, 50'000, 99'999};
    for (const uint32_t id : low)
        cache.ranking.update(id, {.priority = VIDMM_PRIORITY_LOW, .is_candidate = true});
    EXPECT_EQ(cache.order(3), low);
}

// Each frame uses 100 ids in the same order, and 80 fit. The first half is for learning.
double hit_rate_in_a_loop(vidmm_policy policy) {
    IdCache cache(policy, 80);
    uint32_t hits = 0;
    for (int frame = 0; frame < 40; ++frame) {
        if (frame == 20) hits = 0;
        for (uint32_t first = 0; first < 100; first += 5) hits += cache.use(ids_from(first, 5));
        cache.end_frame();
    }
    return hits / 2000.0;
}

TEST(AdaptivePolicy, KeepsMostOfALoopThatIsLargerThanMemory) {
    EXPECT_EQ(hit_rate_in_a_loop(VIDMM_POLICY_LRU), 0);
    // No policy can do better than 0.8.
    EXPECT_GT(hit_rate_in_a_loop(VIDMM_POLICY_ADAPTIVE), 0.6);
}

// Each frame uses the same 20 ids and 30 new ones, and 40 fit.
double hit_rate_beside_a_scan(vidmm_policy policy) {
    IdCache cache(policy, 40);
    uint32_t hits = 0;
    uint32_t next = 20;
    for (int frame = 0; frame < 40; ++frame) {
        if (frame == 20) hits = 0;
        for (uint32_t first = 0; first < 20; first += 5) hits += cache.use(ids_from(first, 5));
        for (int i = 0; i < 6; ++i, next += 5) cache.use(ids_from(next, 5));
        cache.end_frame();
    }
    return hits / 400.0;
}

TEST(AdaptivePolicy, KeepsAHotSetBesideAScan) {
    EXPECT_EQ(hit_rate_beside_a_scan(VIDMM_POLICY_LRU), 0);
    EXPECT_GT(hit_rate_beside_a_scan(VIDMM_POLICY_ADAPTIVE), 0.9);
}

TEST(AdaptivePolicy, LetsGoOfAHotSetThatIsNoLongerUsed) {
    IdCache cache(VIDMM_POLICY_ADAPTIVE, 30);
    for (const uint32_t scene : {0U, 20U}) {
        uint32_t hits = 0;
        for (int frame = 0; frame < 30; ++frame) {
            hits = 0;
            for (uint32_t i = 0; i < 20; i += 5) hits += cache.use(ids_from(scene + i, 5));
            cache.end_frame();
        }
        EXPECT_EQ(hits, 20U) << scene;
    }
}

}  // namespace
}  // namespace vidmm::core::test
