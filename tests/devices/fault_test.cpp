// Injected failures, device loss and corruption.
#include <set>
#include <thread>

#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

size_t count_differences(const Bytes& a, const Bytes& b) {
    size_t count = 0;
    for (size_t i = 0; i < a.size(); ++i) count += a[i] != b[i] ? 1U : 0U;
    return count;
}

// Makes a buffer, fills it on the GPU and cleans up, stopping at the first failure.
VkResult fill_a_buffer(Rig& rig) {
    const Functions& vk = rig.vk;
    VkDevice device = rig.device;
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkCommandPool pool = VK_NULL_HANDLE;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    void* data = nullptr;
    const VkBufferCreateInfo buffer_info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, 256,
                                         VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VkMemoryAllocateInfo memory_info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 4096,
                                           1};
    const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                            rig.gpu.queues()[0].family};
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};

    VkResult result = vk.vkCreateBuffer(device, &buffer_info, nullptr, &buffer);
    const auto ok = [&] { return result == VK_SUCCESS; };
    if (ok()) result = vk.vkAllocateMemory(device, &memory_info, nullptr, &memory);
    if (ok()) result = vk.vkBindBufferMemory(device, buffer, memory, 0);
    if (ok()) result = vk.vkMapMemory(device, memory, 0, 256, 0, &data);
    if (ok()) result = vk.vkCreateCommandPool(device, &pool_info, nullptr, &pool);
    const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                 nullptr, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    if (ok()) result = vk.vkAllocateCommandBuffers(device, &allocation, &commands);
    if (ok()) result = vk.vkBeginCommandBuffer(commands, &begin);
    if (ok()) vk.vkCmdFillBuffer(commands, buffer, 0, 256, 1);
    if (ok()) result = vk.vkEndCommandBuffer(commands);
    if (ok()) result = rig.submit({.commands = commands});
    if (ok()) result = vk.vkDeviceWaitIdle(device);
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY) vk.vkDeviceWaitIdle(device);
    vk.vkDestroyCommandPool(device, pool, nullptr);
    vk.vkDestroyBuffer(device, buffer, nullptr);
    vk.vkFreeMemory(device, memory, nullptr);
    return result;
}

class Faults : public OnEachDriver {};
VIDMM_ON_EACH_DRIVER(Faults);

TEST_P(Faults, ASweepFailsEachCallOnce) {
    Rig rig(on(GetParam(), {}));
    const uint64_t before = rig.emulation.fallible_calls();
    const uint64_t live = rig.emulation.all_objects().live;
    ASSERT_EQ(fill_a_buffer(rig), VK_SUCCESS);
    const uint64_t calls = rig.emulation.fallible_calls() - before;
    ASSERT_EQ(calls, 10U);

    std::set<std::string_view> failed;
    for (uint64_t n = 1; n <= calls; ++n) {
        rig.emulation.fail_call(n);
        EXPECT_LT(fill_a_buffer(rig), 0) << n;
        failed.insert(rig.emulation.last_fault());
        EXPECT_EQ(rig.emulation.all_objects().live, live);
        EXPECT_EQ(fill_a_buffer(rig), VK_SUCCESS);
    }
    EXPECT_EQ(failed.size(), calls);
    EXPECT_EQ(rig.emulation.faults_fired(), calls);

    rig.emulation.fail_call(1);
    rig.emulation.clear_faults();
    EXPECT_EQ(fill_a_buffer(rig), VK_SUCCESS);
}

TEST_P(Faults, AFailedSubmitRunsNothingAndCanBeRepeated) {
    Rig rig(on(GetParam()));
    VkSemaphore done = rig.timeline();
    rig.emulation.fail_submit(2);
    EXPECT_EQ(rig.submit({.signal = {done, 1}}), VK_SUCCESS);
    EXPECT_EQ(rig.submit({.signal = {done, 2}}), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    rig.vk.vkDeviceWaitIdle(rig.device);
    EXPECT_EQ(rig.value(done), 1U);
    EXPECT_EQ(rig.submit({.signal = {done, 2}}), VK_SUCCESS);
    EXPECT_EQ(rig.wait({done, 2}), VK_SUCCESS);

    rig.emulation.fail_submit(1, VK_ERROR_DEVICE_LOST);
    EXPECT_EQ(rig.submit({}), VK_ERROR_DEVICE_LOST);
    EXPECT_TRUE(rig.emulation.is_lost());
}

TEST_P(Faults, ALossAtAnyCallLeavesTeardownClean) {
    for (const uint64_t n : {1U, 9U, 10U}) {
        Rig rig(on(GetParam(), {}));
        rig.emulation.lose_device_at_call(n);
        EXPECT_EQ(fill_a_buffer(rig), VK_ERROR_DEVICE_LOST) << n;
    }
}

TEST_P(Faults, ALossWakesWaitersOnAGpuThatIsHeld) {
    GpuOptions options = on(GetParam());
    options.host.execution = Execution::manual;
    Rig rig(options);
    const MappedBuffer from = rig.buffer(pattern(64, 1));
    const MappedBuffer to = rig.buffer(Bytes(64));
    VkSemaphore gate = rig.timeline();
    VkSemaphore done = rig.timeline();
    VkFence fence = rig.fence();
    rig.submit({.signal = {gate, 1}});
    rig.submit({0, rig.record(rig.copy(from, to)), {gate, 2}, {done, 1}, fence});
    rig.submit({.signal = {gate, 9}});

    const uint64_t calls = rig.emulation.fallible_calls();
    std::vector<std::thread> waiters;
    const auto expect_loss = [&](auto wait) {
        waiters.emplace_back([wait] { EXPECT_EQ(wait(), VK_ERROR_DEVICE_LOST); });
    };
    expect_loss([&] { return rig.wait({done, 1}); });
    expect_loss([&] { return rig.wait({done, 100}); });
    expect_loss([&] { return rig.vk.vkWaitForFences(rig.device, 1, &fence, VK_TRUE, UINT64_MAX); });
    expect_loss([&] { return rig.vk.vkQueueWaitIdle(rig.gpu.queues()[0].queue); });
    while (rig.emulation.fallible_calls() < calls + waiters.size()) std::this_thread::yield();
    rig.emulation.lose_device();
    for (std::thread& waiter : waiters) waiter.join();

    uint64_t value = 0;
    EXPECT_EQ(rig.vk.vkGetSemaphoreCounterValue(rig.device, done, &value), VK_ERROR_DEVICE_LOST);
    EXPECT_EQ(rig.submit({}), VK_ERROR_DEVICE_LOST);
    EXPECT_EQ(rig.signal({gate, 2}), VK_SUCCESS);
}

TEST_P(Faults, ACorruptionSpoilsOneByteOfTheChosenCopy) {
    Rig rig(on(GetParam(), {}));
    const MappedBuffer from = rig.buffer(pattern(101, 1));
    const MappedBuffer to = rig.buffer(Bytes(101));
    rig.emulation.corrupt_copy(2);
    for (const size_t expected : {0U, 1U, 0U}) {
        rig.run(rig.copy(from, to));
        EXPECT_EQ(count_differences(from.bytes(), to.bytes()), expected);
    }
    EXPECT_EQ(rig.emulation.copies(), 3U);
}

TEST_P(Faults, ACorruptionReachesEachKindOfImageCopy) {
    Rig rig(on(GetParam(), {}));
    const VkImageCreateInfo info = image_info(VK_FORMAT_BC1_RGBA_UNORM_BLOCK, {10, 2, 1});
    const MappedBuffer from = rig.buffer(pattern(24, 1));
    const MappedBuffer to = rig.buffer(Bytes(24));
    VkImage first = rig.image(info);
    VkImage second = rig.image(info);
    const VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
    const VkBufferImageCopy whole{0, 0, 0, kFirstColor, {}, info.extent};
    const VkImageCopy across{kFirstColor, {}, kFirstColor, {}, info.extent};
    uint64_t n = 0;
    for (const size_t expected : {0U, 8U, 8U, 1U}) {
        rig.emulation.corrupt_copy(n++);
        rig.run([&](VkCommandBuffer commands) {
            rig.transition(commands, first, VK_IMAGE_LAYOUT_UNDEFINED, layout);
            rig.transition(commands, second, VK_IMAGE_LAYOUT_UNDEFINED, layout);
            rig.vk.vkCmdCopyBufferToImage(commands, from.handle, first, layout, 1, &whole);
            rig.barrier(commands);
            rig.vk.vkCmdCopyImage(commands, first, layout, second, layout, 1, &across);
            rig.barrier(commands);
            rig.vk.vkCmdCopyImageToBuffer(commands, second, layout, to.handle, 1, &whole);
        });
        EXPECT_EQ(count_differences(from.bytes(), to.bytes()), expected);
    }
}

}  // namespace
}  // namespace vidmm::devices::test
