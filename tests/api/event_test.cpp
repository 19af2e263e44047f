// Events, their reasons, statistics by frame, and debug names.
#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

using EventList = std::vector<vidmm_event>;
using EventKinds = std::vector<vidmm_event_kind>;

constexpr uint64_t kStallEvents =
    VIDMM_EVENT_BIT(VIDMM_EVENT_WAITED) | VIDMM_EVENT_BIT(VIDMM_EVENT_PUT_OFF);

EventList of_kind(EventList events, vidmm_event_kind kind) {
    std::erase_if(events, [kind](const vidmm_event& event) { return event.kind != kind; });
    return events;
}

EventKinds kinds_about(const EventList& events, vidmm_resource resource) {
    EventKinds kinds;
    for (const vidmm_event& event : events) {
        if (event.resource == resource) kinds.push_back(event.kind);
    }
    return kinds;
}

std::set<vidmm_reason> reasons_of(const EventList& events, vidmm_event_kind kind) {
    std::set<vidmm_reason> reasons;
    for (const vidmm_event& event : of_kind(events, kind)) reasons.insert(event.reason);
    return reasons;
}

TEST(Events, EverySmallPinnedResourceIsSeenToBeginAndEnd) {
    Rig rig({.events = 0});
    // From the second on these would come from the thread's stock, without the lock.
    for (uint64_t tag = 1; tag <= 4; ++tag) {
        const vidmm_resource buffer = rig.create({.residence = VIDMM_PINNED, .tag = tag});
        rig.destroy(buffer);
        const EventList events = rig.take_events();
        EXPECT_EQ(kinds_about(events, buffer),
                  (EventKinds{VIDMM_EVENT_CREATED, VIDMM_EVENT_DESTROYED}));
        EXPECT_EQ(of_kind(events, VIDMM_EVENT_DESTROYED).at(0).tag, tag);
    }
}

TEST(Events, ACreationDescribesTheResource) {
    Rig rig({.events = VIDMM_EVENT_BIT(VIDMM_EVENT_CREATED)});
    const vidmm_resource parent = rig.create_group();
    int seen = 0;
    rig.on_event = [&](const vidmm_event& event) {
        ++seen;
        EXPECT_STREQ(event.name, "rock");
        EXPECT_EQ(event.creation->kind, VIDMM_KIND_IMAGE);
        EXPECT_EQ(event.creation->residence, VIDMM_REQUIRED);
        EXPECT_EQ(event.creation->parent, parent);
        EXPECT_EQ(event.creation->image->extent.width, 48U);
    };
    rig.create({.format = kRgba8,
                .width = 48,
                .residence = VIDMM_REQUIRED,
                .parent = parent,
                .name = "rock"});
    EXPECT_EQ(seen, 1);
}

TEST(Events, EachDiscardAndUseIsSeenWithItsBatch) {
    Rig rig({.events = VIDMM_EVENTS_ALL});
    const vidmm_resource constants = rig.create({.size = 256, .flags = VIDMM_CREATE_DYNAMIC});
    const vidmm_resource member = rig.create_filled({});
    const vidmm_resource set = rig.create_set({member});
    rig.drain();
    rig.take_events();
    Work first(rig);
    Work second(rig);
    for (uint64_t seed = 1; seed <= 100; ++seed) first.discard(constants, seed);
    second.use(set, VIDMM_WRITE);
    second.use(set);
    first.submit();
    second.abandon();

    const EventList events = rig.take_events();
    const uint64_t first_id = of_kind(events, VIDMM_EVENT_SUBMITTED).at(0).batch;
    const uint64_t second_id = of_kind(events, VIDMM_EVENT_ABANDONED).at(0).batch;
    EXPECT_NE(first_id, second_id);
    EXPECT_EQ(
        std::ranges::count(of_kind(events, VIDMM_EVENT_RENAMED), first_id, &vidmm_event::batch),
        100);
    const EventList uses = of_kind(events, VIDMM_EVENT_USED);
    ASSERT_EQ(uses.size(), 4U);
    EXPECT_EQ(uses[1].resource, member);
    EXPECT_EQ(uses[1].batch, second_id);
    EXPECT_EQ(uses[1].access, uint32_t{VIDMM_WRITE});
}

TEST(Events, UsesAndWritesAreSentOnlyOnRequest) {
    Rig rig({.events = 0});
    const vidmm_resource buffer = rig.create_filled({});
    rig.draw({buffer});
    EXPECT_EQ(kinds_about(rig.take_events(), buffer), EventKinds{VIDMM_EVENT_CREATED});
}

TEST(Events, AnAsynchronousDiscardIsARenameOnlyOnceItTakesEffect) {
    Rig rig({.events = VIDMM_EVENTS_ALL});
    const vidmm_resource buffer = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    rig.take_events();
    const vidmm_mapping dropped = rig.lock(buffer, VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC);
    const vidmm_mapping kept = rig.lock(buffer, VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC);
    rig.unlock(buffer, dropped);
    rig.unlock(buffer, kept);
    OK(vidmm_abandon_rename(rig.mm, buffer, dropped.cookie));
    OK(vidmm_rename(rig.mm, buffer, kept.cookie));
    EXPECT_EQ(kinds_about(rig.take_events(), buffer),
              (EventKinds{VIDMM_EVENT_WRITTEN, VIDMM_EVENT_WRITTEN, VIDMM_EVENT_RENAMED}));
}

TEST(Events, OffersAndReclaimsCarryPriorityAndVerdict) {
    Rig rig({.events = 0});
    const vidmm_resource lost = rig.create_filled({.priority = VIDMM_PRIORITY_LOW});
    const vidmm_resource kept = rig.create_filled({});
    rig.drain();
    rig.offer({lost}, VIDMM_OFFER_AUTO);
    rig.trim();
    rig.offer({kept}, VIDMM_OFFER_HIGH);
    rig.reclaim(lost);
    rig.reclaim(kept);

    const EventList events = rig.take_events();
    EXPECT_EQ(of_kind(events, VIDMM_EVENT_OFFERED).at(0).offer_priority, VIDMM_OFFER_LOW);
    EXPECT_EQ(reasons_of(events, VIDMM_EVENT_DISCARDED), std::set{VIDMM_REASON_TRIM});
    EXPECT_EQ(of_kind(events, VIDMM_EVENT_TRIMMED).size(), 1U);
    const EventList reclaims = of_kind(events, VIDMM_EVENT_RECLAIMED);
    ASSERT_EQ(reclaims.size(), 2U);
    EXPECT_EQ(reclaims[0].resource, lost);
    EXPECT_EQ(reclaims[0].contents, VIDMM_DISCARDED);
    EXPECT_EQ(reclaims[1].contents, VIDMM_INTACT);
}

TEST(Events, AnEvictionNamesWhatItMadeRoomFor) {
    Rig rig({.budget = 16 * MiB});
    const Resources all = rig.create_used(6, {.size = 4 * MiB, .residence = VIDMM_REQUIRED});
    const vidmm_resource absent =
        *std::ranges::find_if(all, [&](vidmm_resource each) { return !rig.in_video(each); });
    rig.take_events();
    rig.draw({absent});
    const EventList events = rig.take_events();
    EXPECT_EQ(reasons_of(events, VIDMM_EVENT_PAGED_IN), std::set{VIDMM_REASON_NEEDED});
    EXPECT_EQ(reasons_of(events, VIDMM_EVENT_PAGED_OUT), std::set{VIDMM_REASON_MAKE_ROOM});
    EXPECT_EQ(of_kind(events, VIDMM_EVENT_PAGED_OUT).at(0).cause, absent);
}

TEST(Events, MovesSayWhetherTheBudgetOrHeatOrHolesCausedThem) {
    Rig rig({.budget = 64 * MiB});
    const Resources all = rig.create_used(48, {.size = MiB});
    rig.set_budget(16 * MiB);
    rig.frames(4);
    EXPECT_EQ(reasons_of(rig.take_events(), VIDMM_EVENT_PAGED_OUT), std::set{VIDMM_REASON_BUDGET});

    rig.set_budget(64 * MiB);
    rig.draw(all);
    rig.frames(2);
    EXPECT_EQ(reasons_of(rig.take_events(), VIDMM_EVENT_PAGED_IN), std::set{VIDMM_REASON_HOT});

    rig.destroy_every_second(all);
    rig.frames(4);
    EXPECT_EQ(reasons_of(rig.take_events(), VIDMM_EVENT_COMPACTED),
              std::set{VIDMM_REASON_COMPACTION});
}

TEST(Events, BlocksAddUpToWhatTheDeviceCounts) {
    Rig rig({.budget = 32 * MiB, .events = 0});
    rig.destroy_every_second(rig.create_used(40, {.size = MiB}));
    rig.trim();
    const vidmm_stats stats = rig.stats();
    const EventList events = rig.take_events();
    uint64_t video = 0;
    for (const vidmm_event& event : events) {
        if (stats.heaps[event.heap].is_video == VK_FALSE) continue;
        if (event.kind == VIDMM_EVENT_BLOCK_ALLOCATED) video += event.bytes;
        if (event.kind == VIDMM_EVENT_BLOCK_FREED) video -= event.bytes;
    }
    EXPECT_FALSE(of_kind(events, VIDMM_EVENT_BLOCK_FREED).empty());
    EXPECT_EQ(video, rig.video_committed());
}

TEST(Events, AStallNamesItsReasonAndResource) {
    Rig rig({.staging_limit = MiB, .events = kStallEvents});
    const auto expect_stall = [&](vidmm_event_kind kind, vidmm_reason reason,
                                  vidmm_resource resource) {
        const EventList stalls = of_kind(rig.take_events(), kind);
        ASSERT_EQ(stalls.size(), 1U) << vidmm_reason_name(reason);
        EXPECT_EQ(stalls[0].reason, reason);
        EXPECT_EQ(stalls[0].resource, resource);
        EXPECT_EQ(stalls[0].duration_ns != 0, kind == VIDMM_EVENT_WAITED);
    };
    const vidmm_resource mapped = rig.create({.intent = VIDMM_INTENT_UPLOAD});
    rig.draw({mapped});
    rig.unlock(mapped, rig.lock(mapped));
    expect_stall(VIDMM_EVENT_WAITED, VIDMM_REASON_BUSY, mapped);

    const vidmm_resource single = rig.create({.flags = VIDMM_CREATE_DYNAMIC, .max_versions = 1});
    rig.draw({single});
    rig.unlock(single, rig.lock(single, VIDMM_LOCK_DISCARD));
    expect_stall(VIDMM_EVENT_WAITED, VIDMM_REASON_RENAME_LIMIT, single);

    rig.create_filled({.size = MiB});
    const vidmm_resource second = rig.create_filled({.size = MiB});
    expect_stall(VIDMM_EVENT_PUT_OFF, VIDMM_REASON_STAGING_LIMIT, second);

    rig.drain();
    rig.verify(second);
    expect_stall(VIDMM_EVENT_PUT_OFF, VIDMM_REASON_READ_BACK, second);
}

TEST(Events, EveryKindAndReasonHasANameOfItsOwn) {
    std::set<std::string> names{vidmm_event_name(VIDMM_EVENT_MAX_ENUM),
                                vidmm_reason_name(VIDMM_REASON_MAX_ENUM)};
    for (int kind = 1; kind <= VIDMM_EVENT_UNPINNED; ++kind) {
        EXPECT_TRUE(names.insert(vidmm_event_name(static_cast<vidmm_event_kind>(kind))).second);
    }
    for (int reason = 0; reason <= VIDMM_REASON_STAGING_LIMIT; ++reason) {
        EXPECT_TRUE(names.insert(vidmm_reason_name(static_cast<vidmm_reason>(reason))).second);
    }
}

TEST(FrameStats, CoverTheFrameThatEndedLast) {
    Rig rig({.budget = 16 * MiB, .events = 0});
    const auto last_frame = [&] {
        vidmm_frame_stats stats{};
        OK(vidmm_get_frame_stats(rig.mm, &stats));
        return stats;
    };
    const Resources all = rig.create_used(6, {.size = 4 * MiB, .residence = VIDMM_REQUIRED});
    EXPECT_EQ(last_frame().submissions, 0U);
    rig.frames(1);
    for (const vidmm_resource each : all) rig.draw({each});
    rig.maintain();

    std::map<vidmm_event_kind, uint64_t> bytes;
    for (const vidmm_event& event : rig.take_events()) {
        if (event.frame == 1) bytes[event.kind] += event.bytes;
    }
    const vidmm_frame_stats busy = last_frame();
    EXPECT_EQ(busy.frames, 2U);
    EXPECT_EQ(busy.submissions, all.size());
    EXPECT_GE(busy.paged_in_bytes, 8 * MiB);
    EXPECT_EQ(busy.paged_in_bytes, bytes[VIDMM_EVENT_PAGED_IN]);
    EXPECT_EQ(busy.paged_out_bytes, bytes[VIDMM_EVENT_PAGED_OUT]);
    rig.maintain();
    EXPECT_EQ(last_frame().paged_in_bytes, 0U);
}

// The validation layer quotes a buffer's name when it objects to a call.
TEST(DebugNamesOnVulkan, FollowABufferWhenItMoves) {
    Rig rig({.driver = Driver::vulkan, .budget = 16 * MiB});
    const auto expect_named = [&](vidmm_resource buffer, const char* name) {
        Work work(rig);
        const VkBufferViewCreateInfo not_for_texels{
            .sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
            .buffer = work.use(buffer).buffer.buffer,
            .format = kRgba8,
            .range = 256};
        const auto function = [&](const char* which) {
            return rig.gpu.vk().vkGetDeviceProcAddr(rig.gpu.device(), which);
        };
        VkBufferView view = VK_NULL_HANDLE;
        reinterpret_cast<PFN_vkCreateBufferView>(function("vkCreateBufferView"))(
            rig.gpu.device(), &not_for_texels, nullptr, &view);
        reinterpret_cast<PFN_vkDestroyBufferView>(function("vkDestroyBufferView"))(rig.gpu.device(),
                                                                                   view, nullptr);
        EXPECT_NE(rig.gpu.take_messages().at(0).find(name), std::string::npos) << name;
    };
    rig.destroy(rig.create({.residence = VIDMM_PINNED}));
    expect_named(rig.create({.residence = VIDMM_PINNED, .name = "from-stock"}), "from-stock");
    const Resources all =
        rig.create_used(6, {.size = 4 * MiB, .residence = VIDMM_REQUIRED, .name = "traveller"});
    for (const vidmm_resource each : all) expect_named(each, "traveller");
    EXPECT_GT(rig.stats().paged_in_bytes, 0U);
}

}  // namespace
}  // namespace vidmm::test
