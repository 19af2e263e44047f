// The host device's sparse buffers, and each of their checks on a planted fault.
#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

class HostSparse : public testing::Test, protected Rig {
protected:
    static constexpr uint64_t kPage = 65536;

    HostSparse() : Rig(on_host({.execution = Execution::stepped, .second_graphics_queue = true})) {}

    ~HostSparse() override {
        gpu.host()->run_all();
        for (VkBuffer one : made) vk.vkDestroyBuffer(device, one, nullptr);
    }

    VkBuffer sparse_buffer(uint64_t size, VkBufferUsageFlags usage = 0) {
        const VkBufferCreateInfo info{
            .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
            .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT,
            .size = size,
            .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | usage};
        EXPECT_EQ(vk.vkCreateBuffer(device, &info, nullptr, &made.emplace_back()), VK_SUCCESS);
        return made.back();
    }

    // Takes the queue, the wait, the signal and the fence from `order`.
    void bind(const std::vector<VkSparseMemoryBind>& binds, const Submit& order = {}) {
        const VkSparseBufferMemoryBindInfo group{sparse, static_cast<uint32_t>(binds.size()),
                                                 binds.data()};
        const uint32_t waits = order.wait.semaphore != VK_NULL_HANDLE ? 1 : 0;
        const uint32_t signals = order.signal.semaphore != VK_NULL_HANDLE ? 1 : 0;
        const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                   nullptr,
                                                   waits,
                                                   &order.wait.value,
                                                   signals,
                                                   &order.signal.value};
        const VkBindSparseInfo info{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                    .pNext = &values,
                                    .waitSemaphoreCount = waits,
                                    .pWaitSemaphores = &order.wait.semaphore,
                                    .bufferBindCount = 1,
                                    .pBufferBinds = &group,
                                    .signalSemaphoreCount = signals,
                                    .pSignalSemaphores = &order.signal.semaphore};
        const auto bind_sparse = reinterpret_cast<PFN_vkQueueBindSparse>(
            vk.vkGetDeviceProcAddr(device, "vkQueueBindSparse"));
        bind_sparse(gpu.queues().at(order.queue).queue, 1, &info, order.fence);
    }

    // The two pages lie in `first` the other way round.
    void bind_crosswise() {
        bind({{0, kPage, first.memory, kPage}, {kPage, kPage, first.memory, 0}});
        vk.vkDeviceWaitIdle(device);
    }

    void rebind_first_page(const Submit& order = {}) {
        bind({{0, kPage, second.memory, 0}}, order);
    }

    void fill_page(uint64_t page, Submit order = {}) {
        order.commands = record(
            [&](VkCommandBuffer commands) {
                vk.vkCmdFillBuffer(commands, sparse, page * kPage, 4, 0);
            },
            order.queue);
        submit(order);
    }

    Bytes read() {
        const MappedBuffer to = buffer(Bytes(2 * kPage));
        run(copy({.handle = sparse, .size = 2 * kPage}, to));
        return to.bytes();
    }

    testing::AssertionResult reported_once_run(std::string_view text) {
        gpu.host()->run_all();
        return reported(text);
    }

    std::vector<VkBuffer> made;
    VkBuffer sparse = sparse_buffer(2 * kPage);
    MappedBuffer first = buffer(pattern(2 * kPage, 1));
    MappedBuffer second = buffer(pattern(2 * kPage, 2));
    VkSemaphore used = timeline();
    VkSemaphore bound = timeline();
};

TEST_F(HostSparse, ReadsFollowThePages) {
    bind_crosswise();
    Bytes expected = first.bytes();
    std::rotate(expected.begin(), expected.begin() + kPage, expected.end());
    EXPECT_EQ(read(), expected);

    rebind_first_page({.signal = {bound, 1}});
    submit({.wait = {bound, 1}});
    std::copy_n(second.data, kPage, expected.begin());
    EXPECT_EQ(read(), expected);
}

TEST_F(HostSparse, EveryKindOfWriteCrossesPages) {
    bind_crosswise();
    const auto around_the_edge = [&] {
        return Bytes{first.data[2 * kPage - 2], first.data[2 * kPage - 1], first.data[0],
                     first.data[1]};
    };
    run([&](VkCommandBuffer commands) {
        vk.vkCmdFillBuffer(commands, sparse, kPage - 4, 8, 0x04030201);
    });
    EXPECT_EQ(around_the_edge(), (Bytes{3, 4, 1, 2}));

    const Bytes words{1, 2, 3, 4, 5, 6, 7, 8};
    run([&](VkCommandBuffer commands) {
        vk.vkCmdUpdateBuffer(commands, sparse, kPage - 4, 8, words.data());
    });
    EXPECT_EQ(around_the_edge(), (Bytes{3, 4, 5, 6}));

    VkImage picture = image(image_info(VK_FORMAT_R8G8B8A8_UNORM, {2, 1, 1}));
    const VkBufferImageCopy texels{kPage - 4, 0, 0, kFirstColor, {}, {2, 1, 1}};
    run([&](VkCommandBuffer commands) {
        transition(commands, picture, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
        vk.vkCmdCopyBufferToImage(commands, sparse, picture, VK_IMAGE_LAYOUT_GENERAL, 1, &texels);
    });
    run(copy(second, {.handle = sparse}));
    EXPECT_EQ(around_the_edge(), Bytes(second.data + kPage - 2, second.data + kPage + 2));
    run([&](VkCommandBuffer commands) {
        vk.vkCmdCopyImageToBuffer(commands, picture, VK_IMAGE_LAYOUT_GENERAL, sparse, 1, &texels);
    });
    EXPECT_EQ(around_the_edge(), (Bytes{3, 4, 5, 6}));

    const Bytes expected = read();
    VkBuffer source = std::exchange(sparse, sparse_buffer(2 * kPage));
    bind({{0, kPage, second.memory, kPage}, {kPage, kPage, second.memory, 0}});
    vk.vkDeviceWaitIdle(device);
    run(copy({.handle = source, .size = 2 * kPage}, {.handle = sparse}));
    EXPECT_EQ(read(), expected);
}

TEST_F(HostSparse, BindsAndCommandsOfOneQueuePassEachOther) {
    bind_crosswise();
    rebind_first_page({.wait = {used, 1}, .signal = {bound, 1}});
    fill_page(0, {.signal = {used, 1}});
    fill_page(0, {.wait = {bound, 2}, .signal = {used, 2}});
    bind({{kPage, kPage, second.memory, kPage}}, {.signal = {bound, 2}});
    EXPECT_EQ(gpu.host()->pending(0), 4U);
    EXPECT_EQ(wait({used, 2}), VK_SUCCESS);
    EXPECT_EQ(first.data[kPage], 0);
    EXPECT_EQ(second.data[0], 0);
}

TEST_F(HostSparse, TheAddressIsTheBuffersOwn) {
    sparse = sparse_buffer(kPage, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         sparse};
    const VkDeviceAddress address = vk.vkGetBufferDeviceAddress(device, &info);
    EXPECT_NE(address, 0U);
    rebind_first_page();
    EXPECT_TRUE(reported("without the device address flag"));

    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    bind({{0, kPage, allocate(kPage, 0, &flags), 0}});
    gpu.host()->run_all();
    EXPECT_EQ(vk.vkGetBufferDeviceAddress(device, &info), address);
}

TEST_F(HostSparse, AUseWhileAPageIsUnbound) {
    rebind_first_page({.signal = {bound, 1}});
    fill_page(0, {.wait = {bound, 1}});
    EXPECT_TRUE(reported_once_run("never bound"));

    vk.vkDeviceWaitIdle(device);
    bind_crosswise();
    bind({{kPage, kPage, VK_NULL_HANDLE, 0}}, {.signal = {bound, 2}});
    fill_page(1, {.wait = {bound, 2}});
    EXPECT_TRUE(reported_once_run("never bound"));
}

TEST_F(HostSparse, AUseOfAFreedPage) {
    bind_crosswise();
    rebind_first_page({.signal = {bound, 1}});
    wait({bound, 1});
    free(first.memory);
    fill_page(1);
    EXPECT_TRUE(reported_once_run("a page's memory was freed"));
}

TEST_F(HostSparse, MemoryOrBufferGoneBeforeTheBindRuns) {
    rebind_first_page();
    free(second.memory);
    EXPECT_TRUE(reported_once_run("the memory is null or was destroyed"));
    bind({{kPage, kPage, first.memory, 0}});
    vk.vkDestroyBuffer(device, sparse, nullptr);
    made.clear();
    EXPECT_TRUE(reported_once_run("the buffer is null or was destroyed"));
}

// In each of the next three the work runs in the right order, which nothing promised.
TEST_F(HostSparse, ARebindThatDoesNotWaitForAUse) {
    bind_crosswise();
    fill_page(0, {.signal = {used, 1}});
    fill_page(0, {.signal = {used, 2}});
    gpu.host()->run_all();
    rebind_first_page({.wait = {used, 1}});
    EXPECT_TRUE(reported_once_run("is not ordered after work that uses it"));
}

TEST_F(HostSparse, AUseThatDoesNotWaitForTheBind) {
    bind_crosswise();
    rebind_first_page();
    gpu.host()->run_all();
    fill_page(0);
    EXPECT_TRUE(reported_once_run("the use of 4 bytes at 0 is not ordered after its last bind"));
}

TEST_F(HostSparse, ARebindThatDoesNotWaitForTheLast) {
    rebind_first_page();
    rebind_first_page();
    EXPECT_TRUE(reported_once_run("the range at 0 is not ordered after its last bind"));
}

TEST_F(HostSparse, OrderComesThroughOtherQueuesAndTheHost) {
    bind_crosswise();
    VkSemaphore relay = timeline();
    fill_page(0, {.signal = {used, 1}});
    fill_page(1, {.queue = 2});  // Another page needs no order.
    submit({.queue = 1, .wait = {used, 1}, .signal = {relay, 1}});
    VkFence done = fence();
    rebind_first_page({.wait = {relay, 1}, .fence = done});
    vk.vkWaitForFences(device, 1, &done, VK_TRUE, UINT64_MAX);

    fill_page(0, {.signal = {used, 2}});
    rebind_first_page({.wait = {relay, 2}, .signal = {bound, 1}});
    wait({used, 2});
    signal({relay, 2});
    gpu.host()->run_all();
    EXPECT_EQ(value(bound), 1U);
    fill_page(0);
    gpu.host()->run_all();
    EXPECT_EQ(gpu.take_messages(), std::vector<std::string>{});
}

TEST_F(HostSparse, BindsThatAreNotValid) {
    const VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                  nullptr, VK_NULL_HANDLE, unbound_buffer(kPage)};
    const std::pair<std::vector<VkSparseMemoryBind>, const char*> cases[] = {
        {{{0, 2 * kPage, first.memory, 0}, {kPage, kPage, second.memory, 0}}, "bound twice"},
        {{{4096, kPage, first.memory, 0}}, "misaligned"},
        {{{0, 4096, first.memory, 0}}, "misaligned"},
        {{{0, kPage, first.memory, 4096}}, "misaligned"},
        {{{2 * kPage, kPage, first.memory, 0}}, "outside the buffer"},
        {{{0, 2 * kPage, first.memory, kPage}}, "outside the memory"},
        {{{0, kPage, allocate(kPage, 0, &dedicated), 0}}, "dedicated"},
        {{{0, kPage, first.memory, 0, VK_SPARSE_MEMORY_BIND_METADATA_BIT}}, "metadata"},
    };
    for (const auto& [binds, text] : cases) {
        bind(binds);
        EXPECT_TRUE(reported(text));
    }
}

TEST_F(HostSparse, TheWrongKindOfQueueBufferOrBind) {
    rebind_first_page({.queue = 1});
    EXPECT_TRUE(reported("cannot bind"));
    EXPECT_NE(vk.vkBindBufferMemory(device, sparse, first.memory, 0), VK_SUCCESS);
    EXPECT_TRUE(reported("sparse"));
    sparse = first.handle;
    rebind_first_page();
    EXPECT_TRUE(reported("not sparse"));
}

TEST_F(HostSparse, ACopyOntoTheMemoryThatItReads) {
    bind_crosswise();
    run(copy(first, {.handle = sparse}));
    EXPECT_TRUE(reported("overlap"));
}

}  // namespace
}  // namespace vidmm::devices::test
