// When the host device runs work.
#include <thread>

#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

TEST(HostQueue, ImmediateWorkRunsWhenItsWaitsAreMet) {
    Rig rig(on(Driver::host));
    const MappedBuffer from = rig.buffer(pattern(16, 1));
    const MappedBuffer to = rig.buffer(Bytes(16));
    VkSemaphore gate = rig.timeline();
    VkSemaphore done = rig.timeline();
    rig.submit({.queue = 1, .wait = {done, 1}, .signal = {done, 2}});
    rig.submit(
        {.commands = rig.record(rig.copy(from, to)), .wait = {gate, 5}, .signal = {done, 1}});
    rig.signal({gate, 4});
    EXPECT_EQ(rig.wait({done, 1}, 1'000'000), VK_TIMEOUT);
    EXPECT_EQ(to.bytes(), Bytes(16));

    rig.signal({gate, 5});
    EXPECT_EQ(to.bytes(), from.bytes());
    EXPECT_EQ(rig.value(done), 2U);
}

TEST(HostQueue, AStepRunsOneSubmissionWhoseWaitsAreMet) {
    Rig rig(on_host({.execution = Execution::stepped, .second_graphics_queue = true}));
    HostDevice& host = *rig.gpu.host();
    ASSERT_EQ(rig.gpu.queues().size(), 3U);
    EXPECT_EQ(rig.gpu.queues()[2].family, 0U);
    VkSemaphore done = rig.timeline();
    rig.submit({.queue = 0, .signal = {done, 1}});
    rig.submit({.queue = 0, .signal = {done, 2}});
    rig.submit({.queue = 2, .wait = {done, 2}, .signal = {done, 3}});
    EXPECT_EQ(host.pending(0), 2U);

    EXPECT_FALSE(host.step(1));
    EXPECT_TRUE(host.step(0));
    EXPECT_FALSE(host.step(2));
    EXPECT_EQ(rig.value(done), 1U);
    EXPECT_EQ(host.run_all(), 2U);
    EXPECT_EQ(rig.value(done), 3U);
}

TEST(HostQueue, ASteppedWaitRunsWhatItNeedsAndNoMore) {
    Rig rig(on_host({.execution = Execution::stepped}));
    VkSemaphore graphics = rig.timeline();
    VkSemaphore transfer = rig.timeline();
    VkFence fence = rig.fence();
    rig.submit({.queue = 0, .wait = {transfer, 1}, .signal = {graphics, 1}});
    rig.submit({.queue = 0, .signal = {graphics, 2}, .fence = fence});
    rig.submit({.queue = 0, .signal = {graphics, 3}});
    rig.submit({.queue = 1, .signal = {transfer, 1}});
    rig.submit({.queue = 1, .signal = {transfer, 2}});

    EXPECT_EQ(rig.wait({graphics, 1}, 0), VK_TIMEOUT);
    EXPECT_EQ(rig.wait({graphics, 1}), VK_SUCCESS);
    EXPECT_EQ(rig.value(graphics), 1U);
    EXPECT_EQ(rig.vk.vkGetFenceStatus(rig.device, fence), VK_NOT_READY);
    EXPECT_EQ(rig.vk.vkWaitForFences(rig.device, 1, &fence, VK_TRUE, UINT64_MAX), VK_SUCCESS);
    EXPECT_EQ(rig.value(graphics), 2U);
    EXPECT_EQ(rig.value(transfer), 1U);
}

TEST(HostQueue, ACycleOfWaitsTimesOut) {
    Rig rig(on_host({.execution = Execution::stepped}));
    VkSemaphore a = rig.timeline();
    VkSemaphore b = rig.timeline();
    rig.submit({.queue = 0, .wait = {b, 1}, .signal = {a, 2}});
    rig.submit({.queue = 1, .wait = {a, 1}, .signal = {b, 1}});
    EXPECT_EQ(rig.wait({a, 2}, 1'000'000), VK_TIMEOUT);
    rig.signal({a, 1});
    EXPECT_EQ(rig.wait({a, 2}), VK_SUCCESS);
}

TEST(HostQueue, AManualWaitBlocksUntilAnotherThreadSteps) {
    Rig rig(on_host({.execution = Execution::manual}));
    HostDevice& host = *rig.gpu.host();
    VkSemaphore done = rig.timeline();
    rig.submit({.signal = {done, 1}});
    EXPECT_FALSE(host.await_blocked(1, 0));
    std::thread waiter([&] { EXPECT_EQ(rig.wait({done, 1}), VK_SUCCESS); });
    EXPECT_TRUE(host.await_blocked(1));
    EXPECT_TRUE(host.step(0));
    waiter.join();
}

TEST(HostQueue, AWaitForAnyEndsWithTheFirst) {
    Rig rig(on_host({.execution = Execution::stepped}));
    const VkSemaphore semaphores[] = {rig.timeline(), rig.timeline()};
    const uint64_t values[] = {1, 1};
    rig.submit({.signal = {semaphores[1], 1}});
    VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 2, semaphores, values};
    EXPECT_EQ(rig.vk.vkWaitSemaphores(rig.device, &info, 1000), VK_TIMEOUT);
    info.flags = VK_SEMAPHORE_WAIT_ANY_BIT;
    EXPECT_EQ(rig.vk.vkWaitSemaphores(rig.device, &info, 1000), VK_SUCCESS);
}

}  // namespace
}  // namespace vidmm::devices::test
