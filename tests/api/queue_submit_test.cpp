// vidmm_queue_submit: the program's own command buffers, semaphores and fence, with a ticket.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr VkPipelineStageFlags kWaitsAtTransfers = VK_PIPELINE_STAGE_TRANSFER_BIT;

// What a program keeps for presenting.
struct FrameSync {
    explicit FrameSync(Rig& rig) : rig(rig), vk(rig.gpu.vk()), device(rig.gpu.device()) {
        const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
        const VkFenceCreateInfo unsignalled{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        INSIST(vk.vkCreateSemaphore(device, &semaphore, nullptr, &acquired));
        INSIST(vk.vkCreateSemaphore(device, &semaphore, nullptr, &rendered));
        INSIST(vk.vkCreateFence(device, &unsignalled, nullptr, &fence));
    }
    ~FrameSync() {
        vk.vkDeviceWaitIdle(device);
        vk.vkDestroySemaphore(device, acquired, nullptr);
        vk.vkDestroySemaphore(device, rendered, nullptr);
        vk.vkDestroyFence(device, fence, nullptr);
    }
    FrameSync(const FrameSync&) = delete;
    FrameSync& operator=(const FrameSync&) = delete;

    // As the presentation engine would.
    void submit_outside(const VkSubmitInfo& info) const {
        INSIST(vk.vkQueueSubmit(rig.gpu.queues()[kGraphics].queue, 1, &info, VK_NULL_HANDLE));
    }
    [[nodiscard]] VkResult await_fence() const {
        return vk.vkWaitForFences(device, 1, &fence, VK_TRUE, 10'000'000'000);
    }

    Rig& rig;
    const devices::Functions& vk;
    VkDevice device;
    VkSemaphore acquired = VK_NULL_HANDLE;
    VkSemaphore rendered = VK_NULL_HANDLE;
    VkFence fence = VK_NULL_HANDLE;
};

VkSubmitInfo submit_info_of(Work& work) {
    const std::vector<VkCommandBuffer>& commands = work.finish_commands();
    return {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
            .commandBufferCount = static_cast<uint32_t>(commands.size()),
            .pCommandBuffers = commands.data()};
}

TEST_ON_BOTH(QueueSubmit, RunsThePagingThenEveryCommandBufferInOrderAndPassesTheSemaphoresOn) {
    Rig rig({.driver = driver});
    FrameSync sync(rig);
    const vidmm_resource image = rig.create_filled({.format = kRgba8, .residence = VIDMM_REQUIRED});
    for (uint64_t seed = image; seed < image + 6; seed += 2) {
        rig.set_budget(1);
        rig.frames(2);
        rig.set_budget(0);
        sync.submit_outside({.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .signalSemaphoreCount = 1,
                             .pSignalSemaphores = &sync.acquired});
        Work shadows(rig);
        shadows.expect(image, seed);
        shadows.finish_commands();
        shadows.overwrite(image, seed + 1);
        Work scene(rig);
        scene.expect(image, seed + 1);
        scene.overwrite(image, seed + 2);

        std::vector submits{submit_info_of(shadows), submit_info_of(scene)};
        ASSERT_EQ(submits[0].commandBufferCount, 2U);
        submits[0].waitSemaphoreCount = 1;
        submits[0].pWaitSemaphores = &sync.acquired;
        submits[0].pWaitDstStageMask = &kWaitsAtTransfers;
        submits[1].signalSemaphoreCount = 1;
        submits[1].pSignalSemaphores = &sync.rendered;
        const std::vector batches{shadows.batch(), scene.batch()};
        uint64_t value = 0;
        OK(vidmm_queue_submit(rig.mm, kGraphics, 2, batches.data(), 2, submits.data(), sync.fence,
                              &value));
        shadows.mark_submitted(value);
        scene.mark_submitted(value);
        sync.submit_outside({.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .waitSemaphoreCount = 1,
                             .pWaitSemaphores = &sync.rendered,
                             .pWaitDstStageMask = &kWaitsAtTransfers});

        ASSERT_EQ(sync.await_fence(), VK_SUCCESS);
        OK(vidmm_wait(rig.mm, kGraphics, value, 0));
        ASSERT_EQ(sync.vk.vkResetFences(sync.device, 1, &sync.fence), VK_SUCCESS);
        rig.verify(image, seed + 2);
    }
}

TEST_ON_BOTH(QueueSubmit, TheBatchLastsUntilTheProgramsTimelineLetsItRun) {
    Rig rig({.driver = driver});
    const FrameSync sync(rig);
    VkSemaphore gate = rig.test_commands->create_timeline();
    VkSemaphore done = rig.test_commands->create_timeline();
    const vidmm_resource buffer = rig.create_filled({});
    Work work(rig);
    work.expect(buffer);
    const uint64_t opening = 3;
    const uint64_t ending = 5;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &opening, 1, &ending};
    VkSubmitInfo info = submit_info_of(work);
    info.pNext = &values;
    info.waitSemaphoreCount = info.signalSemaphoreCount = 1;
    info.pWaitSemaphores = &gate;
    info.pWaitDstStageMask = &kWaitsAtTransfers;
    info.pSignalSemaphores = &done;
    const vidmm_batch batch = work.batch();
    uint64_t value = 0;
    OK(vidmm_queue_submit(rig.mm, kGraphics, 1, &batch, 1, &info, sync.fence, &value));
    work.mark_submitted(value);

    EXPECT_EQ(rig.attempt(CALL(vidmm_wait(rig.mm, kGraphics, value, 1'000'000))), VIDMM_TIMEOUT);
    EXPECT_TRUE(rig.query(buffer).busy);
    const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, gate,
                                       opening};
    ASSERT_EQ(sync.vk.vkSignalSemaphore(sync.device, &signal), VK_SUCCESS);
    OK(vidmm_wait(rig.mm, kGraphics, value, VIDMM_NO_LIMIT));
    uint64_t reached = 0;
    ASSERT_EQ(sync.vk.vkGetSemaphoreCounterValue(sync.device, done, &reached), VK_SUCCESS);
    EXPECT_EQ(reached, ending);
    EXPECT_EQ(sync.await_fence(), VK_SUCCESS);
}

TEST_ON_BOTH(QueueSubmit, EitherCountMayBeZero) {
    Rig rig({.driver = driver});
    const FrameSync sync(rig);
    const vidmm_resource buffer = rig.create_filled({});
    OK(vidmm_queue_submit(rig.mm, kGraphics, 0, nullptr, 0, nullptr, sync.fence, nullptr));
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
    EXPECT_EQ(sync.await_fence(), VK_SUCCESS);

    Work work(rig);
    work.expect(buffer);
    const VkSubmitInfo info = submit_info_of(work);
    const vidmm_batch batch = work.batch();
    uint64_t first = 0;
    uint64_t second = 0;
    OK(vidmm_queue_submit(rig.mm, kGraphics, 0, nullptr, 1, &info, VK_NULL_HANDLE, &first));
    OK(vidmm_queue_submit(rig.mm, kGraphics, 1, &batch, 0, nullptr, VK_NULL_HANDLE, &second));
    work.mark_submitted(second);
    EXPECT_GT(second, first);
}

TEST(QueueSubmit, WhenPutOffItSubmitsNothingAndThenWaitsForTheOtherQueue) {
    Rig rig;
    const FrameSync sync(rig);
    Hold hold(rig, kTransfer);
    Work work(rig);
    work.expect(rig.create_filled({.flags = VIDMM_CREATE_SLICE, .queue = kTransfer}));
    const VkSubmitInfo info = submit_info_of(work);
    const vidmm_batch batch = work.batch();
    uint64_t value = 0;
    const auto submit = [&] {
        return vidmm_queue_submit(rig.mm, kGraphics, 1, &batch, 1, &info, sync.fence, &value);
    };
    GIVES(VIDMM_SUBMIT_FIRST, submit());
    EXPECT_EQ(rig.host().pending(kGraphics), 0U);
    SERVED(submit());
    work.mark_submitted(value);
    rig.host().run_all();
    EXPECT_EQ(sync.vk.vkGetFenceStatus(sync.device, sync.fence), VK_NOT_READY);
    hold.release();
    EXPECT_EQ(sync.await_fence(), VK_SUCCESS);
}

TEST(QueueSubmit, AfterAFailureOrMisuseTheSameCallSucceeds) {
    Rig rig;
    const FrameSync sync(rig);
    Work work(rig);
    Work elsewhere(rig, kTransfer);
    work.expect(rig.create_filled({.format = kRgba8}));
    const VkSubmitInfo info = submit_info_of(work);
    const std::vector batches{work.batch(), elsewhere.batch()};
    const std::vector twice(2, work.batch());
    uint64_t value = 0;
    const auto submit = [&](uint32_t queue, uint32_t count, const vidmm_batch* given,
                            const VkSubmitInfo* submits) {
        return vidmm_queue_submit(rig.mm, queue, count, given, 1, submits, sync.fence, &value);
    };
    GIVES(VIDMM_ERROR_NULL_ARGUMENT, submit(kGraphics, 1, nullptr, &info));
    GIVES(VIDMM_ERROR_NULL_ARGUMENT, submit(kGraphics, 1, batches.data(), nullptr));
    GIVES(VIDMM_ERROR_BAD_QUEUE, submit(rig.queue_count(), 0, nullptr, &info));
    GIVES(VIDMM_ERROR_BAD_QUEUE, submit(kGraphics, 2, batches.data(), &info));
    GIVES(VIDMM_ERROR_STALE_HANDLE, submit(kGraphics, 2, twice.data(), &info));
    rig.emulation().fail_submit(1, VK_ERROR_OUT_OF_HOST_MEMORY);
    EXPECT_LT(rig.attempt(CALL(submit(kGraphics, 1, batches.data(), &info))), 0);
    EXPECT_EQ(rig.host().pending(kGraphics), 0U);

    OK(submit(kGraphics, 1, batches.data(), &info));
    work.mark_submitted(value);
    EXPECT_EQ(sync.await_fence(), VK_SUCCESS);
}

}  // namespace
}  // namespace vidmm::test
