#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kCacheEntry{.size = MiB, .residence = VIDMM_REQUIRED};

vidmm_offer_state state_of(Rig& rig, vidmm_resource resource) {
    return rig.query(resource).offer_state;
}

uint64_t resident_bytes() {
    uint64_t total = 0;
    uint64_t resident = 0;
    std::ifstream("/proc/self/statm") >> total >> resident;
    return resident * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

TEST_ON_BOTH(Offers, ATrimReturnsTheOfferedHalfOfTwoThousandResourcesWithoutCopyingIt) {
    Rig rig({.driver = driver, .staging_limit = 4 * MiB});
    // The validation layer is slow over thousands of images, so there all are slices.
    const bool is_host = driver == Driver::host;
    Resources offered;
    Resources kept;
    uint64_t offered_bytes = 0;
    for (uint32_t i = 0; i < 2000; ++i) {
        const vidmm_resource resource =
            rig.create_filled({.size = (16 + i % 7 * 8) * KiB,
                               .format = is_host && i % 3 == 0 ? kRgba8 : VK_FORMAT_UNDEFINED,
                               .width = 128,
                               .flags = is_host ? 0U : uint32_t{VIDMM_CREATE_SLICE}});
        (i % 2 == 0 ? offered : kept).push_back(resource);
        if (i % 2 == 0) offered_bytes += rig.query(resource).size;
    }
    rig.trim();
    rig.take_events();
    const uint64_t committed = rig.video_committed();
    const uint64_t resident = resident_bytes();

    rig.offer(offered);
    rig.trim();
    EXPECT_LE(rig.video_committed(), committed - offered_bytes * 9 / 10);
    EXPECT_EQ(rig.stats().system_committed, 0U);
    if (is_host && !kIsSanitized) {
        EXPECT_LE(resident_bytes(), resident - offered_bytes * 9 / 10);
    }
    EXPECT_EQ(rig.stats().discarded_bytes, offered_bytes);
    for (const vidmm_event& event : rig.take_events()) {
        const bool was_offered = std::count(offered.begin(), offered.end(), event.resource) != 0;
        REQUIRE(was_offered == (event.kind == VIDMM_EVENT_DISCARDED));
    }
    for (vidmm_resource resource : offered) REQUIRE(rig.reclaim(resource) == VIDMM_DISCARDED);
    Work work(rig);
    for (vidmm_resource resource : kept) work.expect(resource);
    work.submit();
}

TEST(Offers, NoneIsDroppedWhileThereIsRoom) {
    Rig rig({.budget = 16 * MiB});
    const Resources cache = rig.create_filled(8, kCacheEntry);
    rig.offer(cache, VIDMM_OFFER_LOW);
    rig.create_used(8, kCacheEntry);
    rig.frames(300);
    for (vidmm_resource entry : cache) EXPECT_EQ(rig.reclaim(entry), VIDMM_INTACT);
    rig.verify(cache);
}

TEST(Offers, LowGoesBeforeNormalBeforeHighAndAllBeforeDataInUse) {
    for (const bool is_automatic : {false, true}) {
        Rig rig({.budget = 8 * MiB});
        Spec spec = kCacheEntry;
        spec.residence = VIDMM_PINNED;
        const Resources in_use = rig.create_used(2, kCacheEntry);
        const Resources cache = rig.create_used(6, spec);
        constexpr std::array kRanks{2, 0, 1, 1, 2, 0};
        for (size_t i = 0; i < cache.size(); ++i) {
            if (is_automatic) {
                OK(vidmm_set_priority(rig.mm, cache[i],
                                      static_cast<vidmm_priority>(kRanks[i] - 1)));
            }
            rig.offer({cache[i]},
                      static_cast<vidmm_offer_priority>(is_automatic ? 0 : kRanks[i] + 1));
        }
        for (int rank = 0; rank < 3; ++rank) {
            rig.create_used(2, kCacheEntry);
            for (size_t i = 0; i < cache.size(); ++i) {
                EXPECT_EQ(state_of(rig, cache[i]) == VIDMM_STATE_DISCARDED, kRanks[i] <= rank)
                    << "entry " << i << " after round " << rank;
            }
        }
        EXPECT_EQ(rig.stats().paged_out_bytes, 0U);
    }
}

TEST(Offers, AFallingBudgetKeepsTheSameOrder) {
    Rig rig({.budget = 32 * MiB});
    const Resources cache = rig.create_used(32, kCacheEntry);
    for (size_t i = 0; i < cache.size(); ++i) {
        rig.offer({cache[i]}, i % 2 == 0 ? VIDMM_OFFER_NORMAL : VIDMM_OFFER_LOW);
    }
    rig.set_budget(24 * MiB);
    rig.frames(3);
    EXPECT_LE(rig.video_committed(), 24 * MiB);
    std::array<size_t, 2> dropped{};
    for (size_t i = 0; i < cache.size(); ++i) {
        if (rig.reclaim(cache[i]) == VIDMM_DISCARDED) ++dropped[i % 2];
    }
    EXPECT_TRUE(dropped[0] == 0 || dropped[1] == 16) << dropped[0] << " normal, " << dropped[1];
}

TEST(Offers, AHighOneIsPagedOutWhileSystemMemoryHasRoomAndDroppedAfter) {
    Rig rig({.system_heap = 8 * MiB, .budget = 8 * MiB});
    const Spec large{.size = 6 * MiB, .residence = VIDMM_REQUIRED};
    const vidmm_resource saved = rig.create_filled(large);
    rig.drain();
    rig.offer({saved}, VIDMM_OFFER_HIGH);
    const vidmm_resource lost = rig.create_used(1, large)[0];
    EXPECT_EQ(rig.query(saved).residency, VIDMM_IN_SYSTEM_MEMORY);
    EXPECT_EQ(rig.reclaim(saved), VIDMM_INTACT);

    rig.offer({lost}, VIDMM_OFFER_HIGH);
    rig.create_used(1, large);
    EXPECT_EQ(rig.reclaim(lost), VIDMM_DISCARDED);
    EXPECT_EQ(rig.download(saved, {.size = KiB}), pattern(saved, KiB));
}

TEST_ON_BOTH(Offers, OneIsPendingUntilOpenAndRunningWorkHasEnded) {
    Rig rig({.driver = driver, .flags = VIDMM_MANAGER_DISCARD_OFFERS});
    const vidmm_resource image = rig.create_filled({.format = kRgba8});
    EXPECT_EQ(state_of(rig, image), VIDMM_STATE_IN_USE);
    Hold hold(rig);
    Work work(rig);
    work.expect(image);
    rig.offer({image});
    OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    EXPECT_EQ(state_of(rig, image), VIDMM_STATE_OFFER_PENDING);
    work.submit();
    rig.maintain();
    EXPECT_EQ(state_of(rig, image), VIDMM_STATE_OFFER_PENDING);
    hold.release();
    rig.drain();
    EXPECT_EQ(state_of(rig, image), VIDMM_STATE_DISCARDED);
    EXPECT_EQ(rig.reclaim(image), VIDMM_DISCARDED);
    EXPECT_EQ(state_of(rig, image), VIDMM_STATE_IN_USE);
}

TEST(Offers, OneThatIsStillPendingComesBackIntactUnlessRecoveryIsBeingTested) {
    for (const uint32_t flags : {0U, uint32_t{VIDMM_MANAGER_DISCARD_OFFERS}}) {
        Rig rig({.flags = flags});
        const vidmm_resource buffer = rig.create_filled({});
        Work work(rig);
        work.expect(buffer);
        rig.offer({buffer}, VIDMM_OFFER_LOW);
        OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
        EXPECT_EQ(rig.reclaim(buffer), flags == 0 ? VIDMM_INTACT : VIDMM_DISCARDED);
        work.submit();
    }
}

TEST_ON_BOTH(Offers, EveryKindComesBackUsableAfterADiscard) {
    Rig rig({.driver = driver, .flags = VIDMM_MANAGER_DISCARD_OFFERS});
    for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED, VIDMM_REQUIRED}) {
        for (Spec spec :
             {Spec{}, Spec{.format = kRgba8}, Spec{.flags = VIDMM_CREATE_SLICE},
              Spec{.flags = VIDMM_CREATE_DYNAMIC}, Spec{.intent = VIDMM_INTENT_UPLOAD}}) {
            if (residence == VIDMM_REQUIRED && spec.intent == VIDMM_INTENT_UPLOAD) continue;
            spec.residence = residence;
            const vidmm_resource resource = rig.create_filled(spec);
            for (const bool by_gpu : {false, true}) {
                rig.drain();
                rig.offer({resource}, VIDMM_OFFER_HIGH);
                EXPECT_EQ(rig.query(resource).residency, VIDMM_NO_STORAGE);
                EXPECT_EQ(rig.reclaim(resource), VIDMM_DISCARDED);
                Work work(rig);
                by_gpu ? work.overwrite(resource, 2) : rig.fill(resource, 2);
                work.expect(resource, 2);
                work.submit();
            }
        }
    }
}

TEST(Offers, ADiscardedPinnedBufferGivesNewLastingHandles) {
    Rig rig({.flags = VIDMM_MANAGER_DISCARD_OFFERS});
    const vidmm_resource buffer = rig.create({.residence = VIDMM_PINNED});
    rig.offer({buffer});
    EXPECT_EQ(rig.reclaim(buffer), VIDMM_DISCARDED);
    vidmm_buffer_range range{};
    OK(vidmm_get_buffer(rig.mm, buffer, &range));
    Work work(rig);
    EXPECT_EQ(work.use(buffer).buffer.buffer, range.buffer);
}

TEST(Offers, TheLatestVersionOfADynamicBufferIsWhatComesBack) {
    Rig rig;
    const vidmm_resource buffer = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    Work work(rig);
    work.discard(buffer, 1);
    work.discard(buffer, 2);
    rig.offer({buffer});
    work.submit();
    rig.frames(3);
    EXPECT_EQ(state_of(rig, buffer), VIDMM_STATE_OFFERED);
    EXPECT_EQ(rig.reclaim(buffer), VIDMM_INTACT);
    rig.verify(buffer, 2);
}

TEST(Offers, AParentOffersItsChildrenAndIsDiscardedIfAnyWas) {
    Rig rig;
    const vidmm_resource chain = rig.create_group();
    const Resources buffers = rig.create_filled(2, {.parent = chain});
    rig.drain();
    rig.offer({chain});
    EXPECT_EQ(state_of(rig, buffers[1]), VIDMM_STATE_OFFERED);
    EXPECT_EQ(rig.reclaim(chain), VIDMM_INTACT);

    Work work(rig);
    work.use(buffers[0]);
    rig.offer({chain});
    OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    EXPECT_EQ(rig.reclaim(chain), VIDMM_DISCARDED);
    EXPECT_EQ(state_of(rig, buffers[1]), VIDMM_STATE_IN_USE);
    rig.verify(buffers[0]);
}

TEST(Offers, AListIsOfferedOrReclaimedWholeOrNotAtAll) {
    Rig rig;
    const Resources buffers = rig.create_filled(3, {.intent = VIDMM_INTENT_UPLOAD});
    const vidmm_mapping mapping = rig.lock(buffers[2]);
    GIVES(VIDMM_ERROR_LOCKED, vidmm_offer(rig.mm, 3, buffers.data(), VIDMM_OFFER_LOW));
    EXPECT_EQ(state_of(rig, buffers[0]), VIDMM_STATE_IN_USE);
    rig.unlock(buffers[2], mapping);

    rig.offer({buffers[0]});
    rig.trim();
    rig.offer({buffers[1]});
    std::array<vidmm_contents, 3> verdicts{};
    GIVES(VIDMM_ERROR_NOT_OFFERED, vidmm_reclaim(rig.mm, 3, buffers.data(), verdicts.data()));
    OK(vidmm_reclaim(rig.mm, 2, buffers.data(), verdicts.data()));
    EXPECT_EQ(verdicts[0], VIDMM_DISCARDED);
    EXPECT_EQ(verdicts[1], VIDMM_INTACT);
}

TEST(Offers, TheBackgroundSwitchOffersWhatIsMarkedAndReportsEachVerdict) {
    Rig rig;
    constexpr uint32_t kMarked = VIDMM_CREATE_OFFER_IN_BACKGROUND;
    const vidmm_resource idle = rig.create_filled({.flags = kMarked, .tag = 1});
    const vidmm_resource busy = rig.create_filled({.flags = kMarked, .tag = 2});
    const vidmm_resource gone = rig.create({.flags = kMarked, .tag = 3});
    const vidmm_resource locked = rig.create({.intent = VIDMM_INTENT_UPLOAD, .flags = kMarked});
    const vidmm_resource own_offer = rig.create({.flags = kMarked});
    const vidmm_resource unmarked = rig.create_filled({});
    rig.drain();
    rig.lock(locked);
    rig.offer({own_offer});
    Work work(rig);
    work.use(busy);

    OK(vidmm_enter_background(rig.mm));
    OK(vidmm_enter_background(rig.mm));
    OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    rig.destroy(gone);
    std::map<uint64_t, vidmm_contents> verdicts;
    std::function<void(vidmm_resource, uint64_t, vidmm_contents)> note =
        [&](vidmm_resource resource, uint64_t tag, vidmm_contents contents) {
            verdicts[tag] = contents;
            if (contents == VIDMM_DISCARDED) rig.fill(resource);
        };
    const vidmm_verdict_fn forward = [](void* user, vidmm_resource resource, uint64_t tag,
                                        vidmm_contents contents) {
        (*static_cast<decltype(note)*>(user))(resource, tag, contents);
    };
    OK(vidmm_leave_background(rig.mm, forward, &note));
    EXPECT_EQ(verdicts, (decltype(verdicts){{1, VIDMM_DISCARDED}, {2, VIDMM_INTACT}}));
    EXPECT_EQ(state_of(rig, own_offer), VIDMM_STATE_DISCARDED);
    rig.verify({idle, busy, unmarked});
}

TEST(Offers, AreMovedAndNotDroppedWhileThereIsRoom) {
    for (const bool lowers_budget : {false, true}) {
        Rig rig({.budget = 2 * GiB});
        const Resources buffers = rig.create_filled(64, {.size = 256 * KiB});
        rig.drain();
        VkDeviceMemory last_block = rig.query(buffers.back()).memory;
        Resources offered;
        for (size_t i = 0; i < buffers.size(); ++i) {
            const bool is_in_last = rig.query(buffers[i]).memory == last_block;
            if (is_in_last ? i + 1 < buffers.size() : i < 4) {
                rig.destroy(buffers[i]);
            } else {
                offered.push_back(buffers[i]);
            }
        }
        rig.offer(offered);
        const uint64_t committed = rig.video_committed();
        if (lowers_budget) rig.set_budget(committed - MiB);
        rig.frames(3);
        EXPECT_LT(rig.video_committed(), committed);
        for (const vidmm_resource buffer : offered) ASSERT_EQ(rig.reclaim(buffer), VIDMM_INTACT);
        rig.verify(offered);
    }
}

TEST(Offers, ADroppedDynamicBufferReportsNoStorage) {
    Rig rig({.flags = VIDMM_MANAGER_DISCARD_OFFERS});
    const Resources buffers = rig.create_filled(3, {.flags = VIDMM_CREATE_DYNAMIC});
    rig.offer(buffers);
    const vidmm_resource_info info = rig.query(buffers[2]);
    EXPECT_EQ(info.residency, VIDMM_NO_STORAGE);
    EXPECT_EQ(info.memory, VK_NULL_HANDLE);
    EXPECT_EQ(info.memory_offset, 0U);
}

TEST(Offers, AreDroppedOnlyUntilTheBudgetIsMet) {
    Rig rig({.backs_memory = false});
    Resources offered = rig.create_used(
        12, {.size = 16 * MiB, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_DEDICATED});
    offered.push_back(rig.create_used(1, {.size = 256 * KiB})[0]);
    rig.frames(1);
    rig.offer(offered);
    const uint64_t budget = rig.video_committed() - MiB;
    rig.set_budget(budget);
    rig.frames(1);
    EXPECT_LE(rig.video_committed(), budget);
    EXPECT_LE(rig.stats().discarded_bytes, 16 * MiB);
}

}  // namespace
}  // namespace vidmm::test
