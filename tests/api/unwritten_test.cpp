// Writes to bytes of a dynamic buffer that nothing has written since its discard.
#include <algorithm>
#include <numeric>
#include <random>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// A version of the first lies in a ring block, and one of the second in an allocation of its own.
constexpr Spec kSmall{.size = 16 * KiB, .flags = VIDMM_CREATE_DYNAMIC};
constexpr Spec kLarge{.size = MiB, .flags = VIDMM_CREATE_DYNAMIC};
// No multiple of any flush atom.
constexpr uint64_t kPieceBytes = 100;

constexpr vidmm_region piece(uint64_t number) {
    return {.offset = number * kPieceBytes, .size = kPieceBytes};
}

vidmm_result upload_piece(Rig& rig, vidmm_resource buffer, uint64_t number) {
    const vidmm_region region = piece(number);
    const Bytes bytes = pattern(number + 1, kPieceBytes);
    return vidmm_upload(rig.mm, buffer, &region, bytes.data(), bytes.size());
}

vidmm_result lock_piece(Rig& rig, vidmm_resource buffer, uint64_t number,
                        uint32_t flags = VIDMM_LOCK_DO_NOT_WAIT, uint64_t* cookie = nullptr) {
    const vidmm_lock_desc desc{.flags = flags, .region = piece(number)};
    vidmm_mapping mapping{};
    const vidmm_result result = vidmm_lock(rig.mm, buffer, &desc, &mapping);
    if (result != VIDMM_OK) return result;
    write_pattern(mapping.data, number + 1, kPieceBytes);
    if (cookie != nullptr) *cookie = mapping.cookie;
    return vidmm_unlock(rig.mm, buffer, mapping.cookie);
}

void draw_piece(Work& work, vidmm_resource buffer, uint64_t number) {
    vidmm_binding binding = work.use(buffer);
    binding.buffer.offset += piece(number).offset;
    work.expect(binding, {.size = kPieceBytes}, number + 1);
}

// An open batch references the buffer, so only a write to unwritten bytes can succeed.
bool is_unwritten(Rig& rig, vidmm_resource buffer, uint64_t offset, uint64_t size) {
    Work work(rig);
    work.use(buffer);
    const vidmm_lock_desc desc{.flags = VIDMM_LOCK_DO_NOT_WAIT,
                               .region = {.offset = offset, .size = size}};
    return rig.try_lock(buffer, desc) == VIDMM_OK;
}

void discard_with_no_pointer(Rig& rig, vidmm_resource buffer) {
    Work work(rig);
    OK(vidmm_discard(work.batch(), buffer, nullptr));
    work.submit();
}

void write_between_draws(Rig& rig, const Spec& spec, const std::vector<uint64_t>& order) {
    const vidmm_resource buffer = rig.create_filled(spec);
    rig.drain();
    const vidmm_stats before = rig.stats();
    Hold hold(rig);
    std::optional<Work> work(std::in_place, rig);
    OK(vidmm_discard(work->batch(), buffer, nullptr));
    for (size_t i = 0; i < order.size(); ++i) {
        OK(i % 2 == 0 ? lock_piece(rig, buffer, order[i]) : upload_piece(rig, buffer, order[i]));
        EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
        draw_piece(*work, buffer, order[i]);
        if (i % 10 != 9) continue;
        work->submit();
        work.emplace(rig);
    }
    EXPECT_EQ(rig.stats().cpu_waits, before.cpu_waits);
}

TEST_ON_BOTH(Unwritten, WritesInAnyOrderFallBetweenOpenAndRunningDraws) {
    std::vector<uint64_t> ascending(30);
    std::iota(ascending.begin(), ascending.end(), 0);
    const std::vector<uint64_t> descending(ascending.rbegin(), ascending.rend());
    std::vector<uint64_t> scattered = ascending;
    for (uint64_t& number : scattered) number = number * 17 % 41;
    for (const Profile profile : {Profile::discrete, Profile::noncoherent}) {
        Rig rig({.driver = driver, .profile = profile});
        for (const auto& order : {ascending, descending, scattered}) {
            write_between_draws(rig, kSmall, order);
            write_between_draws(rig, kLarge, order);
        }
    }
}

TEST(Unwritten, ExactlyTheBytesThatNoWriteHasTouchedAreFree) {
    Rig rig;
    const vidmm_resource buffer = rig.create({.size = 200, .flags = VIDMM_CREATE_DYNAMIC});
    std::minstd_rand random;
    for (int version = 0; version < 30; ++version) {
        discard_with_no_pointer(rig, buffer);
        std::string written(200, '-');
        for (int write = 0; write < 60; ++write) {
            const uint64_t offset = random() % written.size();
            const uint64_t size = std::min(1 + random() % 12, written.size() - offset);
            if (write % 8 == 7) {
                rig.unlock(buffer, rig.lock(buffer, VIDMM_LOCK_NO_OVERWRITE,
                                            {.offset = offset, .size = size}));
            } else {
                const bool is_free = written.find('w', offset) >= offset + size;
                ASSERT_EQ(is_unwritten(rig, buffer, offset, size), is_free)
                    << size << " at " << offset << " of " << written;
                if (!is_free) continue;
            }
            written.replace(offset, size, size, 'w');
        }
    }
}

TEST(Unwritten, PastTheLimitOfGapsWrittenBytesAreStillNeverFree) {
    Rig rig;
    const vidmm_resource buffer = rig.create(kLarge);
    discard_with_no_pointer(rig, buffer);
    constexpr uint64_t kEnd = 40'000;
    for (uint64_t offset = 1; offset < kEnd; offset += 2)
        ASSERT_TRUE(is_unwritten(rig, buffer, offset, 1)) << offset;
    EXPECT_FALSE(is_unwritten(rig, buffer, kEnd - 1, 1));
    EXPECT_FALSE(is_unwritten(rig, buffer, kEnd - 3, 1));
    EXPECT_TRUE(is_unwritten(rig, buffer, 2, 1));
}

TEST_ON_BOTH(Unwritten, ASecondWriteOfTheSameBytesIsOrderedAfterTheDraw) {
    Rig rig({.driver = driver});
    const vidmm_resource buffer = rig.create(kSmall);
    Hold hold(rig);
    Work work(rig);
    OK(vidmm_discard(work.batch(), buffer, nullptr));
    OK(upload_piece(rig, buffer, 3));
    draw_piece(work, buffer, 3);
    GIVES(VIDMM_SUBMIT_FIRST, upload_piece(rig, buffer, 3));
    work.submit();
    GIVES(VIDMM_STILL_DRAWING, lock_piece(rig, buffer, 3));
}

TEST(Unwritten, ADiscardLockWritesOnlyItsRegion) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled(kSmall);
    // The first reuses the idle version, and the second has to make another.
    for (int round = 0; round < 2; ++round) {
        OK(lock_piece(rig, buffer, 1, VIDMM_LOCK_DISCARD));
        EXPECT_FALSE(is_unwritten(rig, buffer, 199, 1));
        EXPECT_TRUE(is_unwritten(rig, buffer, 0, 100));
        EXPECT_TRUE(is_unwritten(rig, buffer, 200, 100));
        rig.draw({buffer});
    }
}

TEST(Unwritten, AnAsynchronousDiscardBringsItsWritesAlongAtTheRename) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled(kSmall);
    uint64_t cookie = 0;
    OK(lock_piece(rig, buffer, 1, VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC, &cookie));
    OK(lock_piece(rig, buffer, 2, VIDMM_LOCK_NO_OVERWRITE | VIDMM_LOCK_ASYNC));
    EXPECT_FALSE(is_unwritten(rig, buffer, 300, 100));
    OK(vidmm_rename(rig.mm, buffer, cookie));
    EXPECT_FALSE(is_unwritten(rig, buffer, 100, 1));
    EXPECT_FALSE(is_unwritten(rig, buffer, 299, 1));
    EXPECT_TRUE(is_unwritten(rig, buffer, 300, 100));
}

TEST(Unwritten, APointerToTheWholeWritesAll) {
    Rig rig({.events = VIDMM_EVENTS_MOVES});
    for (const Spec& spec : {kSmall, kLarge}) {
        const vidmm_resource buffer = rig.create_filled(spec);
        Work work(rig);
        OK(vidmm_discard(work.batch(), buffer, nullptr));
        work.discard(buffer, 1);
        GIVES(VIDMM_SUBMIT_FIRST, upload_piece(rig, buffer, 5));
    }
}

TEST(Unwritten, TheGpuWritesAllWhetherItsBatchIsOpenOrHasRun) {
    Rig rig;
    const vidmm_resource buffer = rig.create(kSmall);
    discard_with_no_pointer(rig, buffer);
    Work work(rig);
    work.overwrite(buffer, 1);
    EXPECT_FALSE(is_unwritten(rig, buffer, 0, 1));
    work.submit();
    rig.drain();
    EXPECT_FALSE(is_unwritten(rig, buffer, 0, 1));

    discard_with_no_pointer(rig, buffer);
    SERVED(vidmm_read_back(rig.mm, rig.create_filled({}), nullptr, buffer, 0));
    rig.drain();
    EXPECT_FALSE(is_unwritten(rig, buffer, 0, 1));
}

TEST(Unwritten, AFlushedPointerWritesItsRangeAndAReadNothing) {
    Rig rig;
    const vidmm_resource buffer = rig.create(kSmall);
    discard_with_no_pointer(rig, buffer);
    OK(vidmm_flush_mapped(rig.mm, buffer, 100, 100));
    rig.unlock(buffer, rig.lock(buffer, VIDMM_LOCK_READ_ONLY));
    EXPECT_FALSE(is_unwritten(rig, buffer, 199, 1));
    EXPECT_TRUE(is_unwritten(rig, buffer, 200, 1));
}

TEST_ON_BOTH(Unwritten, ARelocatedVersionKeepsItsGaps) {
    // The CPU relocates from cached memory, and the GPU from any other.
    for (const Profile profile : {Profile::noncoherent, Profile::nvidia_linux}) {
        if (driver == Driver::vulkan && profile != Profile::noncoherent) continue;
        Rig rig({.driver = driver, .profile = profile});
        const vidmm_resource buffer = rig.create_filled(kSmall);
        discard_with_no_pointer(rig, buffer);
        OK(upload_piece(rig, buffer, 0));
        const vidmm_resource_info before = rig.query(buffer);
        const auto has_moved = [&] {
            const vidmm_resource_info now = rig.query(buffer);
            return now.memory != before.memory || now.memory_offset != before.memory_offset;
        };
        for (int frame = 0; frame < 100 && !has_moved(); ++frame) {
            rig.drain();
            rig.maintain();
        }
        ASSERT_TRUE(has_moved());
        // A copy that is still queued must not undo this.
        SERVED(upload_piece(rig, buffer, 1));
        Work work(rig);
        draw_piece(work, buffer, 0);
        draw_piece(work, buffer, 1);
        GIVES(VIDMM_SUBMIT_FIRST, upload_piece(rig, buffer, 0));
        OK(upload_piece(rig, buffer, 2));
        draw_piece(work, buffer, 2);
        work.submit();
    }
}

TEST(Unwritten, ThreadsFillOneVersionBesideEachOthersBatches) {
    Rig rig({.profile = Profile::noncoherent});
    const vidmm_resource buffer = rig.create(kLarge);
    discard_with_no_pointer(rig, buffer);
    const auto fill_every_second = [&](uint64_t first) {
        Work work(rig);
        for (uint64_t number = first; number < 400; number += 2) {
            OK(upload_piece(rig, buffer, number));
            draw_piece(work, buffer, number);
        }
        work.submit();
    };
    std::atomic<bool> stop = false;
    run_threads({[&] { fill_every_second(0); }, [&] { fill_every_second(1); }}, stop);
}

TEST(UnwrittenOnVulkan, WritesWorkInsideARenderPass) {
    Rig rig({.driver = Driver::vulkan});
    VkDevice device = rig.gpu.device();
#define LOAD(name) \
    const auto name = reinterpret_cast<PFN_##name>(rig.gpu.vk().vkGetDeviceProcAddr(device, #name))
    LOAD(vkCreateRenderPass);
    LOAD(vkDestroyRenderPass);
    LOAD(vkCreateFramebuffer);
    LOAD(vkDestroyFramebuffer);
    LOAD(vkCmdBeginRenderPass);
    LOAD(vkCmdEndRenderPass);
    LOAD(vkCmdBindVertexBuffers);
#undef LOAD
    const VkSubpassDescription subpass{};
    const VkRenderPassCreateInfo pass_info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                           .subpassCount = 1,
                                           .pSubpasses = &subpass};
    VkRenderPassBeginInfo pass{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                               .renderArea = {.extent = {1, 1}}};
    ASSERT_EQ(vkCreateRenderPass(device, &pass_info, nullptr, &pass.renderPass), VK_SUCCESS);
    const VkFramebufferCreateInfo frame_info{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                             .renderPass = pass.renderPass,
                                             .width = 1,
                                             .height = 1,
                                             .layers = 1};
    ASSERT_EQ(vkCreateFramebuffer(device, &frame_info, nullptr, &pass.framebuffer), VK_SUCCESS);

    const vidmm_resource buffer = rig.create(kSmall);
    Work work(rig);
    VkCommandBuffer commands = work.commands_for(false);
    vkCmdBeginRenderPass(commands, &pass, VK_SUBPASS_CONTENTS_INLINE);
    OK(vidmm_discard(work.batch(), buffer, nullptr));
    for (uint64_t number = 0; number < 4; ++number) {
        OK(number % 2 == 0 ? lock_piece(rig, buffer, number, 0)
                           : upload_piece(rig, buffer, number));
        const vidmm_buffer_range range = work.use(buffer).buffer;
        const VkDeviceSize offset = range.offset + piece(number).offset;
        vkCmdBindVertexBuffers(commands, 0, 1, &range.buffer, &offset);
    }
    vkCmdEndRenderPass(commands);
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
    for (uint64_t number = 0; number < 4; ++number) draw_piece(work, buffer, number);
    work.submit();
    rig.drain();
    vkDestroyFramebuffer(device, pass.framebuffer, nullptr);
    vkDestroyRenderPass(device, pass.renderPass, nullptr);
}

}  // namespace
}  // namespace vidmm::test
