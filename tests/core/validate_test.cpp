// Parts::validate notices corruption. Each test plants faults in sound tables, one at a time.
#include "core/parts_rig.hpp"

namespace vidmm::core::test {
namespace {

class Validate : public testing::Test, public PartsRig {
protected:
    Validate() {
        use(all);
        EXPECT_TRUE(parts.sets.add(set, member, {}).ok());
        offer(offered);
        submit(reference({all[4]}));
        destroy(*all[4]);
        destroy(*all[5]);
    }

    [[nodiscard]] bool is_sound() const {
        try {
            parts.validate();
            return true;
        } catch (const Error&) {
            return false;
        }
    }
    // Whether the tables fail with `wrong` in the field, which is then put right.
    template <class T>
    bool notices(T& field, std::type_identity_t<T> wrong) {
        EXPECT_TRUE(is_sound());
        std::swap(field, wrong);
        const bool is_noticed = !is_sound();
        std::swap(field, wrong);
        return is_noticed;
    }
    Range& range_of(const Resource& resource) {
        return parts.blocks.range(resource.allocation->range);
    }

    const Resources all = fill_block(6, kMiB);
    Resource& first = *all[0];
    Resource& second = *all[1];
    Resource& offered = *all[2];
    Resource& member = *all[3];
    Allocation& retiring = *all[4]->allocation;
    Block& block = *block_of(all);
    Resource& set = create({.kind = VIDMM_KIND_SET});
};

TEST_F(Validate, NoticesAWrongCounterOfABlock) {
    EXPECT_TRUE(notices(block.used, block.used + kRangeUnit));
    EXPECT_TRUE(notices(block.live, block.live - kMiB));
    EXPECT_TRUE(notices(block.staying, 0));
    EXPECT_TRUE(notices(block.pins, 1));
}

TEST_F(Validate, NoticesAWrongCounterOfAPoolOrAHeap) {
    EXPECT_TRUE(notices(block.pool->capacity, 0));
    EXPECT_TRUE(notices(block.pool->used, 0));
    EXPECT_TRUE(notices(block.pool->spare_bytes, kMiB));
    EXPECT_TRUE(notices(parts.budget.usage_of_heap(kVideo).committed, 0));
    EXPECT_TRUE(notices(parts.budget.usage_of_heap(kSystem).live, 1));
    EXPECT_TRUE(notices(block.pool->used_in_closed, 1));
}

TEST_F(Validate, NoticesARangeWithTheWrongOwner) {
    EXPECT_TRUE(notices(range_of(first).link, range_of(second).link));
    EXPECT_TRUE(notices(range_of(first).link, kNone));
    EXPECT_TRUE(notices(range_of(first).link, Range::kNoLink));
    EXPECT_TRUE(notices(first.allocation->range, second.allocation->range));
}

TEST_F(Validate, NoticesRangesThatDoNotTileTheirBlock) {
    EXPECT_TRUE(notices(range_of(second).before, kNone));
    EXPECT_TRUE(notices(range_of(first).after, offered.allocation->range));
    EXPECT_TRUE(notices(parts.blocks.range(parts.blocks.range(retiring.range).after).size, kKiB));
    EXPECT_TRUE(notices(second.allocation->offset, 0));
}

TEST_F(Validate, NoticesAWrongListOfUsers) {
    EXPECT_TRUE(notices(first.allocation->users, {}));
    EXPECT_TRUE(notices(first.allocation->users, second.allocation->users));
    EXPECT_TRUE(notices(retiring.users, first.allocation->users));
    EXPECT_TRUE(notices(first.allocation, second.allocation));
    EXPECT_TRUE(notices(first.allocation, nullptr));
}

TEST_F(Validate, NoticesAFlagThatDisagreesWithItsList) {
    EXPECT_TRUE(notices(offered.purge_list, 0));
    EXPECT_TRUE(notices(first.purge_list, offered.purge_list));
    EXPECT_TRUE(notices(offered.offer, 0));
    EXPECT_TRUE(notices(block.evacuation, Evacuation::budget));
    EXPECT_TRUE(notices(retiring.last_use, {}));
}

TEST_F(Validate, NoticesAPublishedResourceThatIsNotFitForUse) {
    ASSERT_TRUE(first.is(state::kPublished));
    EXPECT_TRUE(notices(first.offset, second.offset));
    EXPECT_TRUE(notices(first.cached.object, 0));
    first.allocation->has_contents = false;
    EXPECT_FALSE(is_sound());
}

TEST_F(Validate, NoticesABrokenMembership) {
    ASSERT_TRUE(parts.sets.add(set, first, {}).ok());
    EXPECT_TRUE(notices(set.extra->members[0].other, first.index));
    EXPECT_TRUE(notices(member.extra->sets[0].position, 1));
}

TEST_F(Validate, NoticesAHoldByABatchThatIsNotOpen) {
    EXPECT_TRUE(notices(member.extra->held_by, 1));
    EXPECT_TRUE(notices(member.extra->outdated_references, 1));
}

TEST_F(Validate, NoticesAResourceThatThePolicyHasLost) {
    ASSERT_TRUE(is_sound());
    parts.backings.suspend_candidate(first);
    EXPECT_FALSE(is_sound());
}

TEST_F(Validate, NoticesWhatACallHasLeftHalfDone) {
    HeldAllocation reserved = parts.allocations.reserve(parts.blocks.take_free(request_of(kMiB)),
                                                        Purpose::resource, kMiB);
    EXPECT_FALSE(is_sound());
    reserved.reset();
    ASSERT_TRUE(is_sound());
    first.is_in_working_set = true;
    EXPECT_FALSE(is_sound());
}

}  // namespace
}  // namespace vidmm::core::test
