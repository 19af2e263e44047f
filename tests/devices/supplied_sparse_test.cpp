// The sparse buffers that the emulation supplies, and the meter that rests on the same pages.
#include "devices/sparse_rig.hpp"

namespace vidmm::devices::test {
namespace {

constexpr uint32_t kVideoMemory = 0;
constexpr uint32_t kSystemMemory = 1;
// Long enough for a bind that wrongly does not wait to have run.
constexpr uint64_t kWhileNs = 10'000'000;

Bytes page_of(const Bytes& bytes, size_t page) {
    const auto first = bytes.begin() + static_cast<std::ptrdiff_t>(page * kPageBytes);
    return {first, first + kPageBytes};
}

TEST(SuppliedSparseOnVulkan, TheDeviceHasItOnlyAsTheOptionAndTheProfileSay) {
    SparseRig rig;
    VIDMM_NEEDS_SPARSE(rig);
    VkPhysicalDeviceFeatures features;
    rig.vk.vkGetPhysicalDeviceFeatures(rig.gpu.physical_device(), &features);
    EXPECT_FALSE(features.sparseResidencyBuffer || features.sparseResidencyImage2D);
    EXPECT_GE(rig.gpu.info().properties.limits.sparseAddressSpaceSize, 65536 * kMiB);

    VkMemoryRequirements sparse;
    VkMemoryRequirements plain;
    rig.vk.vkGetBufferMemoryRequirements(rig.device, rig.sparse_buffer(kPageBytes + 1), &sparse);
    rig.vk.vkGetBufferMemoryRequirements(rig.device, rig.unbound_buffer(kPageBytes + 1), &plain);
    EXPECT_EQ(sparse.size, 2 * kPageBytes);
    EXPECT_EQ(sparse.alignment, kPageBytes);
    EXPECT_EQ(sparse.memoryTypeBits, plain.memoryTypeBits);

    for (const EmulationOptions& options :
         {EmulationOptions{}, EmulationOptions{.profile = Profile::mali, .sparse_binding = true}}) {
        EXPECT_EQ(
            Gpu(on(Driver::vulkan, options)).manager_desc().features & VIDMM_FEATURE_SPARSE_BINDING,
            0U);
    }
}

TEST(SuppliedSparseOnVulkan, PagesMoveBehindAnAddressThatLasts) {
    SparseRig rig;
    VIDMM_NEEDS_SPARSE(rig);
    if ((rig.gpu.info().features & VIDMM_FEATURE_DEVICE_ADDRESS) == 0) GTEST_SKIP();
    const Bytes first = pattern(3 * kPageBytes, 1);
    const Bytes second = pattern(2 * kPageBytes, 2);
    VkDeviceMemory one = rig.buffer(first).memory;
    VkDeviceMemory other = rig.buffer(second).memory;
    VkBuffer buffer = rig.sparse_buffer(3 * kPageBytes, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         buffer};
    const VkDeviceAddress address = rig.vk.vkGetBufferDeviceAddress(rig.device, &info);
    EXPECT_NE(address, 0U);

    rig.bind_now({.buffer = buffer, .ranges = {{0, 3 * kPageBytes, one, 0}}});
    EXPECT_EQ(rig.read(buffer, 3 * kPageBytes), first);
    rig.bind_now({.buffer = buffer, .ranges = {{kPageBytes, kPageBytes, other, kPageBytes}}});
    const Bytes mixed = rig.read(buffer, 3 * kPageBytes);
    EXPECT_EQ(page_of(mixed, 0), page_of(first, 0));
    EXPECT_EQ(page_of(mixed, 1), page_of(second, 1));
    EXPECT_EQ(page_of(mixed, 2), page_of(first, 2));
    EXPECT_EQ(rig.vk.vkGetBufferDeviceAddress(rig.device, &info), address);
}

TEST(SuppliedSparseOnVulkan, AStaleBindingReadsZeros) {
    SparseRig rig;
    VIDMM_NEEDS_SPARSE(rig);
    VkBuffer buffer = rig.sparse_buffer(kPageBytes);
    VkDeviceMemory memory = rig.allocate(kPageBytes, kVideoMemory);
    rig.bind_now({.buffer = buffer, .ranges = {{0, kPageBytes, memory, 0}}});
    rig.write(buffer, pattern(kPageBytes, 3));
    EXPECT_EQ(rig.read(buffer, kPageBytes), pattern(kPageBytes, 3));
    rig.free(memory);
    EXPECT_EQ(rig.read(buffer, kPageBytes), Bytes(kPageBytes));
}

TEST(SuppliedSparseOnVulkan, OnlySemaphoresOrderBindsAndCommands) {
    SparseRig rig;
    VIDMM_NEEDS_SPARSE(rig);
    const MappedBuffer old_page = rig.buffer(pattern(kPageBytes, 4));
    const MappedBuffer new_page = rig.buffer(pattern(kPageBytes, 5));
    const MappedBuffer early = rig.buffer(Bytes(kPageBytes));
    const MappedBuffer late = rig.buffer(Bytes(kPageBytes));
    const MappedBuffer sparse{rig.sparse_buffer(kPageBytes), VK_NULL_HANDLE, nullptr, kPageBytes};
    rig.bind_now({.buffer = sparse.handle, .ranges = {{0, kPageBytes, old_page.memory, 0}}});

    const Point gate{rig.timeline(), 1};
    const Point bound{rig.timeline(), 1};
    const Point overtook{rig.timeline(), 1};
    const Point done{rig.timeline(), 1};
    ASSERT_EQ(rig.bind({{sparse.handle, {}, {{0, kPageBytes, new_page.memory, 0}}, gate, bound}}),
              VK_SUCCESS);
    // This one forgets to wait for the bind.
    rig.submit({.commands = rig.record(rig.copy(sparse, early)), .signal = overtook});
    rig.submit({.commands = rig.record(rig.copy(sparse, late)), .wait = bound, .signal = done});
    ASSERT_EQ(rig.wait(overtook), VK_SUCCESS);
    EXPECT_EQ(rig.wait(bound, kWhileNs), VK_TIMEOUT);
    rig.signal(gate);
    ASSERT_EQ(rig.wait(done), VK_SUCCESS);
    EXPECT_EQ(early.bytes(), old_page.bytes());
    EXPECT_EQ(late.bytes(), new_page.bytes());

    // A bind overtakes commands just as well.
    rig.submit({.wait = {gate.semaphore, 2}});
    rig.bind({{.signal = {bound.semaphore, 2}}});
    EXPECT_EQ(rig.wait({bound.semaphore, 2}), VK_SUCCESS);
    rig.signal({gate.semaphore, 2});
}

TEST(SuppliedSparseOnVulkan, BatchesChainThroughBinarySemaphoresAndEndInAFence) {
    SparseRig rig({.profile = Profile::amd_apu_radv});
    VIDMM_NEEDS_SPARSE(rig);
    const auto sparse_only = static_cast<uint32_t>(rig.gpu.queues().size() - 1);
    const MappedBuffer source = rig.buffer(pattern(kPageBytes, 6));
    const MappedBuffer page = rig.buffer(Bytes(kPageBytes));
    VkBuffer buffer = rig.sparse_buffer(2 * kPageBytes);
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    Point copied;
    Point between;
    rig.vk.vkCreateSemaphore(rig.device, &info, nullptr, &copied.semaphore);
    rig.vk.vkCreateSemaphore(rig.device, &info, nullptr, &between.semaphore);
    VkFence fence = rig.fence();

    rig.submit({.commands = rig.record(rig.copy(source, page)), .signal = copied});
    ASSERT_EQ(rig.bind({{buffer, {}, {{0, kPageBytes, page.memory, 0}}, copied, between},
                        {buffer, {}, {{kPageBytes, kPageBytes, page.memory, 0}}, between}},
                       fence, sparse_only),
              VK_SUCCESS);
    ASSERT_EQ(rig.vk.vkWaitForFences(rig.device, 1, &fence, VK_TRUE, UINT64_MAX), VK_SUCCESS);
    const Bytes twice = rig.read(buffer, 2 * kPageBytes);
    EXPECT_EQ(page_of(twice, 0), source.bytes());
    EXPECT_EQ(page_of(twice, 1), source.bytes());
    rig.vk.vkDestroySemaphore(rig.device, copied.semaphore, nullptr);
    rig.vk.vkDestroySemaphore(rig.device, between.semaphore, nullptr);

    fence = rig.fence();
    ASSERT_EQ(rig.bind({}, fence, sparse_only), VK_SUCCESS);
    EXPECT_EQ(rig.vk.vkWaitForFences(rig.device, 1, &fence, VK_TRUE, UINT64_MAX), VK_SUCCESS);
    EXPECT_NE(rig.bind({}), VK_SUCCESS);
    EXPECT_TRUE(rig.reported("has no sparse binding"));
}

TEST(SuppliedSparseOnVulkan, BindsThatBreakTheRulesAreReported) {
    SparseRig rig({.profile = Profile::radv_discrete});
    VIDMM_NEEDS_SPARSE(rig);
    VkBuffer buffer = rig.sparse_buffer(2 * kPageBytes);
    VkDeviceMemory memory = rig.allocate(2 * kPageBytes, 0);
    VkDeviceMemory other_type = rig.allocate(kPageBytes, 1);
    const std::pair<VkSparseMemoryBind, const char*> faults[] = {
        {{0, kPageBytes, other_type, 0}, "memory type 1 is not allowed"},
        {{4096, kPageBytes, memory, 0}, "not aligned"},
        {{0, 4096, memory, 0}, "not aligned"},
        {{0, kPageBytes, memory, 4096}, "not aligned"},
        {{2 * kPageBytes, kPageBytes, memory, 0}, "outside a resource"},
        {{0, 2 * kPageBytes, memory, kPageBytes}, "outside memory"},
    };
    for (const auto& [range, text] : faults) {
        EXPECT_NE(rig.bind({{.buffer = buffer, .ranges = {range}}}), VK_SUCCESS) << text;
        EXPECT_TRUE(rig.reported(text));
    }
    EXPECT_NE(rig.bind({{rig.unbound_buffer(kPageBytes), {}, {{0, kPageBytes, memory, 0}}}}),
              VK_SUCCESS);
    EXPECT_TRUE(rig.reported("not sparse"));
    EXPECT_NE(rig.vk.vkBindBufferMemory(rig.device, buffer, memory, 0), VK_SUCCESS);
    EXPECT_TRUE(rig.reported("is sparse"));
}

TEST(SuppliedSparseOnVulkan, ABindCanFailAndAHeldOneSurvivesALoss) {
    SparseRig rig;
    VIDMM_NEEDS_SPARSE(rig);
    const Point bound{rig.timeline(), 1};
    rig.emulation.fail_call(1);
    EXPECT_EQ(rig.bind({{.signal = bound}}), VK_ERROR_OUT_OF_HOST_MEMORY);
    EXPECT_EQ(rig.wait(bound, kWhileNs), VK_TIMEOUT);
    ASSERT_EQ(rig.bind({{.wait = {rig.timeline(), 1}, .signal = bound}}), VK_SUCCESS);
    rig.emulation.lose_device();
    EXPECT_EQ(rig.wait(bound), VK_ERROR_DEVICE_LOST);
    EXPECT_EQ(rig.bind({}), VK_ERROR_DEVICE_LOST);
}

TEST(TrafficMeterOnVulkan, TellsTouchesFromMovesAndLeavesStagingOut) {
    {
        const SparseRig probe;
        VIDMM_NEEDS_SPARSE(probe);
    }
    using Pages = std::array<uint64_t, 4>;
    Pages last{};
    SparseRig rig({.on_traffic = [&last](const Traffic& traffic) {
        last = {traffic.video_bytes / kPageBytes, traffic.system_bytes / kPageBytes,
                traffic.paged_in_bytes / kPageBytes, traffic.paged_out_bytes / kPageBytes};
    }});
    const MappedBuffer video = rig.block(4 * kPageBytes, kVideoMemory);
    const MappedBuffer system = rig.block(4 * kPageBytes, kSystemMemory);
    // A memory manager maps its blocks, and that alone does not make them staging.
    void* unused = nullptr;
    rig.vk.vkMapMemory(rig.device, system.memory, 0, VK_WHOLE_SIZE, 0, &unused);
    VkBuffer buffer = rig.sparse_buffer(4 * kPageBytes);
    rig.bind_now({.buffer = buffer,
                  .ranges = {{0, kPageBytes, video.memory, 0},
                             {kPageBytes, 3 * kPageBytes, system.memory, kPageBytes}}});

    rig.write(buffer, pattern(4 * kPageBytes, 7));
    EXPECT_EQ(last, (Pages{1, 3, 0, 0}));
    rig.read(buffer, kPageBytes + 4);
    EXPECT_EQ(last, (Pages{1, 1, 0, 0}));
    rig.run([](VkCommandBuffer) {});
    EXPECT_EQ(last, (Pages{}));
    rig.run([&](VkCommandBuffer commands) {
        const VkBufferCopy out{0, 0, kPageBytes};
        const VkBufferCopy in{kPageBytes, kPageBytes, 2 * kPageBytes};
        rig.vk.vkCmdCopyBuffer(commands, video.handle, system.handle, 1, &out);
        rig.vk.vkCmdCopyBuffer(commands, system.handle, video.handle, 1, &in);
    });
    EXPECT_EQ(last, (Pages{0, 0, 2, 1}));
    // An upload is no move, though both buffers span their memory.
    rig.write(video.handle, pattern(2 * kPageBytes, 8));
    EXPECT_EQ(last, (Pages{2, 0, 0, 0}));
}

}  // namespace
}  // namespace vidmm::devices::test
