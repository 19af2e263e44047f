// Holding a movable resource still for a while.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kHeldBuffer{.size = MiB, .name = "held"};
constexpr Spec kHeldImage{.format = kRgba8, .width = 256, .height = 256, .mips = 2, .name = "held"};

vidmm_binding lasting_handles(Rig& rig, vidmm_resource resource) {
    vidmm_binding binding{};
    if (rig.spec_of(resource).is_image()) {
        SERVED(vidmm_get_image(rig.mm, resource, &binding.image.image));
        binding.image.layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    } else {
        SERVED(vidmm_get_buffer(rig.mm, resource, &binding.buffer));
    }
    return binding;
}

// The batch names the resource, but its commands use the handles from before.
void read_through(Rig& rig, const vidmm_binding& kept, vidmm_resource resource) {
    Work work(rig);
    work.use(resource);
    work.expect(kept, rig.spec_of(resource), resource);
    work.submit();
}

TEST_ON_BOTH(Pins, HandlesLastThroughAnyPressureUntilTheLastUnpin) {
    for (const Spec& spec : {kHeldBuffer, kHeldImage, Spec{.flags = VIDMM_CREATE_SLICE}}) {
        Rig rig({.driver = driver});
        const Resources others = rig.create_filled(3, spec);
        const vidmm_resource held = rig.create_filled(spec);
        for (int pin = 0; pin < 2; ++pin) SERVED(vidmm_pin(rig.mm, held));
        const vidmm_binding kept = lasting_handles(rig, held);
        const uint64_t key = rig.key(held);
        for (const vidmm_resource other : others) rig.destroy(other);
        rig.set_budget(1);
        for (uint32_t pins = 2; pins != 0; --pins) {
            rig.frames(2);
            rig.trim();
            EXPECT_EQ(rig.query(held).pin_count, pins);
            EXPECT_EQ(rig.key(held), key);
            read_through(rig, kept, held);
            OK(vidmm_unpin(rig.mm, held));
        }
        vidmm_memory_range range{};
        GIVES(VIDMM_ERROR_NOT_PINNED, vidmm_get_memory(rig.mm, held, &range));
        rig.frames(3);
        EXPECT_EQ(rig.video_committed(), 0U);
        rig.verify(held);
    }
}

TEST(Pins, APreferredResourceStaysOutsideAndARequiredOneComesIn) {
    for (const vidmm_residence residence : {VIDMM_PREFERRED, VIDMM_REQUIRED}) {
        Rig rig;
        const vidmm_resource held = rig.create_filled({.size = MiB, .residence = residence});
        rig.set_budget(1);
        rig.frames(2);
        ASSERT_FALSE(rig.in_video(held));
        if (residence == VIDMM_REQUIRED) rig.set_budget(0);
        SERVED(vidmm_pin(rig.mm, held));
        rig.set_budget(0);
        const vidmm_binding kept = lasting_handles(rig, held);
        for (int frame = 0; frame < 4; ++frame) {
            OK(vidmm_prefetch(rig.mm, 1, &held));
            read_through(rig, kept, held);
            rig.frames(1);
        }
        EXPECT_EQ(rig.in_video(held), residence == VIDMM_REQUIRED);
    }
}

TEST_ON_BOTH(Pins, ASwappedOutImageComesBackAndOneWithoutStorageGetsSome) {
    Rig rig({.driver = driver});
    const vidmm_resource depth = rig.create_filled({.format = VK_FORMAT_D32_SFLOAT});
    rig.set_budget(1);
    rig.frames(2);
    const vidmm_resource late = rig.create({.residence = VIDMM_REQUIRED});
    ASSERT_FALSE(rig.in_video(depth));
    ASSERT_EQ(rig.query(late).residency, VIDMM_NO_STORAGE);
    rig.set_budget(0);
    for (const vidmm_resource resource : {depth, late}) SERVED(vidmm_pin(rig.mm, resource));
    EXPECT_EQ(rig.count_in_video({depth, late}), 2U);
    read_through(rig, lasting_handles(rig, depth), depth);
}

TEST(Pins, WhatCannotFitIsNotPinnedAndWhatIsPinnedKeepsOthersOut) {
    Rig rig({.budget = 16 * MiB});
    const Resources two = rig.create_filled(2, {.size = 10 * MiB, .residence = VIDMM_REQUIRED});
    SERVED(vidmm_pin(rig.mm, two[0]));
    REFUSED_WHEN_SERVED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, nullptr, vidmm_pin(rig.mm, two[1]));
    EXPECT_EQ(rig.query(two[1]).pin_count, 0U);
    OK(vidmm_unpin(rig.mm, two[0]));
    SERVED(vidmm_pin(rig.mm, two[1]));
    rig.verify(two);
}

TEST(Pins, AnUploadToAMappedBufferKeepsItsPointer) {
    Rig rig;
    const vidmm_resource held = rig.create_filled({.intent = VIDMM_INTENT_UPLOAD});
    SERVED(vidmm_pin(rig.mm, held));
    const vidmm_binding kept = lasting_handles(rig, held);
    read_through(rig, kept, held);
    rig.fill(held, 2);
    EXPECT_EQ(lasting_handles(rig, held).buffer.data, kept.buffer.data);
    EXPECT_TRUE(has_pattern(kept.buffer.data, 2, 4 * KiB));
}

TEST(Pins, AMemberIsNotMovedByMaintain) {
    Rig rig;
    const vidmm_resource held = rig.create_filled(kHeldImage);
    rig.create_set({held});
    SERVED(vidmm_pin(rig.mm, held));
    rig.set_budget(1);
    EXPECT_TRUE(rig.maintain().empty());
    OK(vidmm_unpin(rig.mm, held));
    EXPECT_EQ(rig.maintain().size(), 1U);
}

TEST(Pins, AMoveOnThePagingQueueDoesNotTakeEffectUnderOne) {
    for (const Spec& spec : {kHeldBuffer, kHeldImage}) {
        Rig rig({.paging_queue = true});
        const vidmm_resource held = rig.create_filled(spec);
        rig.drain();
        rig.set_budget(1);
        ASSERT_NE(rig.host().pending(rig.queue_count()), 0U);
        SERVED(vidmm_pin(rig.mm, held));
        const vidmm_binding kept = lasting_handles(rig, held);
        for (int frame = 0; frame < 3; ++frame) {
            read_through(rig, kept, held);
            rig.host().run_all();
            rig.frames(1);
        }
    }
}

TEST(Pins, APinnedResourceMayBeDestroyed) {
    Rig rig;
    const vidmm_resource held = rig.create_filled(kHeldImage);
    SERVED(vidmm_pin(rig.mm, held));
    rig.destroy(held);
    rig.trim();
    EXPECT_EQ(rig.video_committed(), 0U);
    EXPECT_EQ(rig.query(rig.create(kHeldImage)).pin_count, 0U);
}

TEST(Pins, OnlyTheFirstAndTheLastAreEvents) {
    Rig rig(
        {.events = VIDMM_EVENT_BIT(VIDMM_EVENT_PINNED) | VIDMM_EVENT_BIT(VIDMM_EVENT_UNPINNED)});
    const vidmm_resource held = rig.create(kHeldBuffer);
    for (int pin = 0; pin < 3; ++pin) SERVED(vidmm_pin(rig.mm, held));
    for (int pin = 0; pin < 3; ++pin) OK(vidmm_unpin(rig.mm, held));
    const std::vector<vidmm_event> events = rig.take_events();
    ASSERT_EQ(events.size(), 2U);
    EXPECT_EQ(events[0].kind, VIDMM_EVENT_PINNED);
    EXPECT_EQ(events[1].kind, VIDMM_EVENT_UNPINNED);
    EXPECT_EQ(events[1].resource, held);
}

TEST(Pins, MisuseLeavesTheCount) {
    Rig rig;
    const vidmm_resource group = rig.create_group("a group");
    const vidmm_resource held =
        rig.create({.flags = VIDMM_CREATE_OFFER_IN_BACKGROUND, .parent = group, .name = "held"});
    const vidmm_resource dynamic = rig.create({.flags = VIDMM_CREATE_DYNAMIC, .name = "ring"});
    REFUSED(VIDMM_ERROR_NOT_PINNED, "held", vidmm_unpin(rig.mm, held));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "a group", vidmm_pin(rig.mm, group));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "ring", vidmm_pin(rig.mm, dynamic));
    rig.offer({held});
    REFUSED(VIDMM_ERROR_OFFERED, "held", vidmm_pin(rig.mm, held));
    rig.reclaim(held);
    EXPECT_EQ(rig.query(held).pin_count, 0U);

    SERVED(vidmm_pin(rig.mm, held));
    REFUSED(VIDMM_ERROR_PINNED, "held", vidmm_offer(rig.mm, 1, &held, VIDMM_OFFER_LOW));
    REFUSED(VIDMM_ERROR_PINNED, "held", vidmm_offer(rig.mm, 1, &group, VIDMM_OFFER_LOW));
    OK(vidmm_enter_background(rig.mm));
    EXPECT_EQ(rig.query(held).offer_state, VIDMM_STATE_IN_USE);
    EXPECT_EQ(rig.query(held).pin_count, 1U);
}

}  // namespace
}  // namespace vidmm::test
