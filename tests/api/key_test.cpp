// Storage keys: never reused, and each ends once, after the work that uses it.
#include <set>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kKeyedTarget{
    .format = kRgba8,
    .width = 128,
    .height = 128,
    .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
    .residence = VIDMM_REQUIRED};

using Keys = std::set<uint64_t>;

// Fails on a key that is given after its end, or that ends twice or without having been given.
struct KeyLedger {
    uint64_t ask(vidmm_resource resource) {
        const uint64_t key = rig.key(resource);
        REQUIRE(key != 0 && !ended.contains(key));
        live.insert(key);
        return key;
    }

    Keys maintain() {
        rig.maintain();
        const std::vector<uint64_t> keys = rig.notices().ended_keys;
        for (const uint64_t key : keys) {
            REQUIRE(live.erase(key) == 1);
            ended.insert(key);
        }
        return {keys.begin(), keys.end()};
    }

    // Returns the keys that ended meanwhile.
    Keys settle() {
        Keys keys;
        for (int frame = 0; frame < 3; ++frame) {
            rig.drain();
            keys.merge(maintain());
        }
        return keys;
    }

    Rig& rig;
    Keys live;
    Keys ended;
};

TEST_ON_BOTH(StorageKeys, AFramebufferCacheHasNoStaleHitWhereOneKeyedByViewsHas) {
    Rig rig({.driver = driver, .budget = 4 * MiB});
    KeyLedger keys{rig};
    Resources targets(96);
    for (vidmm_resource& target : targets) target = rig.create(kKeyedTarget);
    std::map<uint64_t, std::pair<vidmm_resource, VkImageView>> by_key;
    std::map<VkImageView, vidmm_resource> by_view;
    int hits = 0;
    int stale_hits_by_view = 0;

    for (size_t frame = 0; frame < 120; ++frame) {
        // At first there is room for spares, which hand their views on.
        rig.set_budget(frame < 40 ? 0 : 4 * MiB);
        Work work(rig);
        for (size_t i = 0; i < 8; ++i) {
            const vidmm_resource target = targets[(frame * 3 + i) % targets.size()];
            VkImageView view = work.use(target, i % 2 == 0 ? VIDMM_WRITE : VIDMM_READ).image.view;
            const auto [entry, is_new] = by_key.try_emplace(keys.ask(target), target, view);
            ASSERT_EQ(entry->second, std::pair(target, view));
            hits += is_new ? 0 : 1;
            const vidmm_resource last = std::exchange(by_view[view], target);
            stale_hits_by_view += last != 0 && last != target ? 1 : 0;
        }
        work.submit();
        rig.drain();
        vidmm_resource& replaced = targets[frame * 3 % targets.size()];
        rig.destroy(replaced);
        for (const uint64_t key : keys.maintain()) by_key.erase(key);
        replaced = rig.create(kKeyedTarget);
    }
    EXPECT_GT(hits, 480);
    EXPECT_GT(stale_hits_by_view, 0);
    EXPECT_GT(rig.stats().paged_in_bytes, 0U);

    for (const vidmm_resource target : targets) rig.destroy(target);
    keys.settle();
    EXPECT_EQ(keys.live, Keys{});
}

TEST(StorageKeys, EveryKindOfStorageHasItsOwnWhichEndsAfterItsWork) {
    for (const Spec& spec :
         {kKeyedTarget, Spec{}, Spec{.residence = VIDMM_PINNED},
          Spec{.format = kRgba8, .residence = VIDMM_PINNED}, Spec{.flags = VIDMM_CREATE_SLICE},
          Spec{.flags = VIDMM_CREATE_DEDICATED},
          Spec{.format = kRgba8, .flags = VIDMM_CREATE_DYNAMIC},
          Spec{.size = 4 * MiB, .residence = VIDMM_STABLE}}) {
        Rig rig;
        KeyLedger keys{rig};
        const Resources two = rig.create_filled(2, spec);
        rig.drain();
        Work work(rig);
        for (const vidmm_resource resource : two) work.use(resource);
        const uint64_t key = keys.ask(two[0]);
        EXPECT_EQ(keys.ask(two[0]), key);
        EXPECT_NE(keys.ask(two[1]), key);

        rig.destroy(two[0]);
        EXPECT_EQ(keys.settle(), Keys{});
        Hold hold(rig);
        work.submit();
        EXPECT_EQ(keys.maintain(), Keys{});
        hold.release();
        rig.drain();
        EXPECT_EQ(keys.maintain(), Keys{key});
        EXPECT_EQ(rig.notices().ended_keys, std::vector{key});
        EXPECT_EQ(keys.settle(), Keys{});
    }
}

TEST(StorageKeys, OnlyThoseThatWereAskedForAreListed) {
    Rig rig;
    const Resources all = rig.create_used(8, kKeyedTarget);
    rig.set_budget(1);
    KeyLedger keys{rig};
    keys.settle();
    for (const vidmm_resource resource : all) rig.destroy(resource);
    EXPECT_EQ(keys.settle(), Keys{});
}

TEST(StorageKeys, NoneIsLostToAMaintainWhoseNoticesAreNotRead) {
    Rig rig;
    KeyLedger keys{rig};
    keys.maintain();  // Nothing is kept for a program that has never asked.
    Keys asked;
    for (const vidmm_resource resource : rig.create_used(3, kKeyedTarget)) {
        asked.insert(keys.ask(resource));
        rig.destroy(resource);
        rig.frames(2);
    }
    EXPECT_EQ(keys.maintain(), asked);
    EXPECT_EQ(keys.maintain(), Keys{});
}

TEST(StorageKeys, AMoveEndsOneAndACleanCopyKeepsItsOwnUntilAWrite) {
    Rig rig;
    KeyLedger keys{rig};
    const vidmm_resource image = rig.create_filled(kKeyedTarget);
    const auto page_out = [&] {
        rig.set_budget(1);
        Keys ended = keys.settle();
        rig.set_budget(0);
        REQUIRE(!rig.in_video(image));
        return ended;
    };
    const uint64_t first = keys.ask(image);
    EXPECT_EQ(page_out(), Keys{first});
    const uint64_t outside = keys.ask(image);

    rig.draw({image});
    const uint64_t second = keys.ask(image);
    EXPECT_NE(second, outside);
    EXPECT_EQ(page_out(), Keys{second});
    EXPECT_EQ(keys.ask(image), outside);

    Work work(rig);
    work.overwrite(image, 2);
    work.submit();
    const uint64_t third = keys.ask(image);
    EXPECT_EQ(page_out(), (Keys{outside, third}));
    keys.ask(image);
}

TEST(StorageKeys, AMembersOldOneLastsForTheBatchesThatWereOpenWhenItMoved) {
    Rig rig;
    KeyLedger keys{rig};
    const vidmm_resource member = rig.create_filled({.format = kRgba8});
    const vidmm_resource set = rig.create_set({member});
    const uint64_t old = keys.ask(member);
    Work earlier(rig);
    earlier.use(set);
    rig.set_budget(1);
    EXPECT_EQ(keys.settle(), Keys{});
    EXPECT_NE(keys.ask(member), old);
    earlier.submit();
    EXPECT_EQ(keys.settle(), Keys{old});
}

TEST(StorageKeys, AnOfferKeepsItsOwnUnlessItIsDiscarded) {
    for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED}) {
        Rig rig;
        KeyLedger keys{rig};
        const vidmm_resource image = rig.create_filled({.format = kRgba8, .residence = residence});
        const uint64_t key = keys.ask(image);
        rig.offer({image});
        EXPECT_EQ(keys.settle(), Keys{});
        ASSERT_EQ(rig.reclaim(image), VIDMM_INTACT);
        EXPECT_EQ(keys.ask(image), key);

        rig.offer({image});
        rig.trim();
        EXPECT_EQ(keys.settle(), Keys{key});
        ASSERT_EQ(rig.reclaim(image), VIDMM_DISCARDED);
        EXPECT_EQ(rig.key(image), 0U);
        rig.draw({image});
        keys.ask(image);
    }
}

TEST(StorageKeys, OneOfADynamicBufferNamesOneVkBuffer) {
    for (const uint64_t size : {uint64_t{256}, 2 * MiB}) {
        Rig rig;
        KeyLedger keys{rig};
        const vidmm_resource buffer = rig.create({.size = size, .flags = VIDMM_CREATE_DYNAMIC});
        std::map<uint64_t, VkBuffer> handles;
        for (int frame = 0; frame < 40; ++frame) {
            Work work(rig);
            std::set<std::pair<uint64_t, uint64_t>> versions;
            for (int draw = 0; draw < 3; ++draw) {
                vidmm_buffer_range range{};
                SERVED(vidmm_discard(work.batch(), buffer, &range));
                const uint64_t key = keys.ask(buffer);
                EXPECT_EQ(handles.try_emplace(key, range.buffer).first->second, range.buffer);
                EXPECT_TRUE(versions.emplace(key, range.offset).second);
            }
            work.submit();
            rig.drain();
            if (frame % 10 == 9) rig.trim();
            for (const uint64_t key : keys.maintain()) handles.erase(key);
            for (const auto& [key, handle] : handles) {
                ASSERT_TRUE(rig.emulation().buffer_binding(handle).has_value());
            }
        }
        rig.destroy(buffer);
        rig.trim();
        keys.settle();
        EXPECT_EQ(keys.live, Keys{});
    }
}

TEST(StorageKeys, AHundredThousandEndInOneFrame) {
    const size_t count = kIsSanitized ? 10'000 : 100'000;
    Rig rig({.backs_memory = false});
    KeyLedger keys{rig};
    const vidmm_resource level = rig.create_group();
    for (size_t i = 0; i < count; ++i) {
        keys.ask(rig.create({.flags = VIDMM_CREATE_SLICE, .parent = level}));
    }
    rig.destroy(level);
    EXPECT_EQ(keys.maintain().size(), count);
}

TEST(StorageKeys, AGroupHasNone) {
    Rig rig;
    uint64_t key = 0;
    REFUSED(VIDMM_ERROR_WRONG_KIND, "a group",
            vidmm_get_key(rig.mm, rig.create_group("a group"), &key));
}

}  // namespace
}  // namespace vidmm::test
