// Many small resources that come and go, and so take each other's ranges.
#include <algorithm>
#include <cstring>
#include <latch>
#include <random>
#include <string_view>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// Each live range holds the thread's own byte, so a range given out twice shows.
void churn_marked_memory(Rig& rig, uint8_t mark) {
    struct Live {
        vidmm_resource handle = 0;
        vidmm_memory_range range{};
    };
    std::array<Live, 8> live;
    const auto destroy = [&](const Live& old) {
        if (old.handle == 0) return;
        const auto* bytes = static_cast<const uint8_t*>(old.range.data);
        REQUIRE(bytes[0] == mark && bytes[old.range.size - 1] == mark);
        REQUIRE(vidmm_destroy(rig.mm, old.handle) == VIDMM_OK);
    };
    std::minstd_rand random(mark);
    for (int step = 0; step < 1500; ++step) {
        Live& place = live[random() % live.size()];
        destroy(place);
        const uint64_t alignment = 256ULL << random() % 2;
        const vidmm_memory_desc desc{.flags = VIDMM_CREATE_LINEAR,
                                     .requirements = {256 * (1 + random() % 3), alignment, ~0U},
                                     .intent = VIDMM_INTENT_UPLOAD};
        REQUIRE(vidmm_allocate_memory(rig.mm, &desc, &place.handle) == VIDMM_OK);
        REQUIRE(vidmm_get_memory(rig.mm, place.handle, &place.range) == VIDMM_OK);
        REQUIRE(place.range.offset % alignment == 0);
        std::memset(place.range.data, mark, place.range.size);
        if (step % 64 == 0) std::this_thread::yield();
    }
    std::ranges::for_each(live, destroy);
}

TEST(Churn, TrimRacesWithManyThreadsAndLeavesNothing) {
    constexpr int kThreads = 48;
    Rig rig;
    std::atomic<bool> stop{false};
    std::atomic<int> working{kThreads};
    std::latch started(kThreads);
    std::vector<std::function<void()>> bodies{[&] {
        while (working != 0 && !stop) {
            REQUIRE(vidmm_trim(rig.mm, 0, VIDMM_TRIM_NO_WAIT) == VIDMM_OK);
            std::this_thread::yield();
        }
    }};
    for (uint8_t mark = 1; mark <= kThreads; ++mark) {
        bodies.emplace_back([&, mark] {
            started.arrive_and_wait();
            churn_marked_memory(rig, mark);
            --working;
        });
    }
    run_threads(bodies, stop);
    rig.trim();
    EXPECT_EQ(rig.stats().system_committed, 0U);
}

TEST(Churn, WhatIsDestroyedCountsAsFreeAtOnce) {
    Rig rig;
    Resources all;
    for (uint64_t i = 0; i < 2000; ++i)
        all.push_back(rig.create({.size = (1 + i % 128) * KiB, .residence = VIDMM_PINNED}));
    for (const vidmm_resource each : std::span(all).subspan(1)) rig.destroy(each);
    EXPECT_EQ(rig.stats().heaps[0].used, KiB);
}

TEST(Churn, AReusedRangeHasTheAlignmentThatIsAskedFor) {
    Rig rig({.profile = Profile::small_bar});
    std::minstd_rand random(1);
    std::array<vidmm_resource, 16> live{};
    for (int round = 0; round < 2000; ++round) {
        const vidmm_memory_desc desc{
            .flags = random() % 2 == 0 ? uint32_t{VIDMM_CREATE_LINEAR} : 0,
            .requirements = {256 * (1 + random() % 8), 16ULL << random() % 10, ~0U},
            .intent = static_cast<vidmm_intent>(random() % 4)};
        vidmm_resource& place = live[random() % live.size()];
        if (place != 0) OK(vidmm_destroy(rig.mm, place));
        OK(vidmm_allocate_memory(rig.mm, &desc, &place));
        const uint64_t page = desc.flags == 0 ? 1024 : 1;
        ASSERT_EQ(rig.query(place).memory_offset % std::max(desc.requirements.alignment, page), 0U);
    }
}

// A Vulkan function carries no context.
PFN_vkGetDeviceProcAddr unpadded_get_proc = nullptr;
PFN_vkGetBufferMemoryRequirements2 unpadded_requirements = nullptr;
uint64_t padding = 0;

void get_padded_requirements(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                             VkMemoryRequirements2* out) {
    unpadded_requirements(device, info, out);
    out->memoryRequirements.size += padding;
}

PFN_vkVoidFunction get_padding_proc(VkDevice device, const char* name) {
    const PFN_vkVoidFunction real = unpadded_get_proc(device, name);
    if (name != std::string_view("vkGetBufferMemoryRequirements2")) return real;
    unpadded_requirements = reinterpret_cast<PFN_vkGetBufferMemoryRequirements2>(real);
    return reinterpret_cast<PFN_vkVoidFunction>(get_padded_requirements);
}

TEST(Churn, ADriverThatAsksForMoreThanBeforeGetsIt) {
    padding = 0;
    Rig rig({.adjust = [](vidmm_manager_desc& desc) {
        unpadded_get_proc = std::exchange(desc.get_device_proc_addr, get_padding_proc);
    }});
    const Spec spec{.size = 4 * KiB, .residence = VIDMM_PINNED};
    const Resources first{rig.create(spec), rig.create(spec), rig.create(spec)};
    for (const vidmm_resource each : first) rig.destroy(each);

    padding = KiB;
    std::array<uint64_t, 3> offsets{};
    for (uint64_t& offset : offsets) offset = rig.query(rig.create(spec)).memory_offset;
    std::ranges::sort(offsets);
    EXPECT_GE(std::min(offsets[1] - offsets[0], offsets[2] - offsets[1]), 5 * KiB);
}

TEST(Churn, ManyKindsOfImageCostBoundedHostMemory) {
    Rig rig;
    const auto make_kinds = [&](uint32_t first_width) {
        for (uint32_t kind = 0; kind < 4000; ++kind) {
            rig.destroy(rig.create(
                {.format = kRgba8, .width = first_width + kind % 100, .height = 1 + kind / 100}));
        }
        rig.trim();
        return rig.allocator.live();
    };
    const vidmm_resource first = rig.create_filled({.format = kRgba8, .width = 1, .height = 1});
    const uint64_t after_some = make_kinds(1);
    const vidmm_resource late = rig.create_filled({.format = kRgba8, .width = 333, .height = 7});
    EXPECT_LT(make_kinds(101), after_some + after_some / 4);
    rig.verify({first, late});
}

TEST(Churn, AQueuedUploadOutlivesItsSwappedOutImageAndThousandsOfOtherKinds) {
    Rig rig({.budget = 8 * MiB});
    Work work(rig);
    work.use(rig.create({.size = 7 * MiB + 512 * KiB, .residence = VIDMM_REQUIRED}));
    const vidmm_resource depth =
        rig.create_filled({.format = VK_FORMAT_D32_SFLOAT,
                           .width = 1024,
                           .height = 1024,
                           .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                           .residence = VIDMM_REQUIRED});
    ASSERT_EQ(rig.query(depth).residency, VIDMM_IN_SYSTEM_MEMORY);
    rig.destroy(depth);
    for (uint32_t kind = 0; kind < 1500; ++kind)
        rig.create({.format = kRgba8, .width = 1 + kind % 64, .height = 1 + kind / 64});
    ASSERT_NE(vidmm_pending_queues(rig.mm), 0U);
    rig.drain();
}

}  // namespace
}  // namespace vidmm::test
