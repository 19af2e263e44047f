// What the profiles present, enforce and count.
#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

constexpr uint32_t kVideoType = 0;
constexpr uint32_t kSystemType = 1;

VkMappedMemoryRange range_of(VkDeviceMemory memory, uint64_t offset = 0,
                             uint64_t size = VK_WHOLE_SIZE) {
    return {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, offset, size};
}

VkResult flush(Rig& rig, const VkMappedMemoryRange& range) {
    return rig.vk.vkFlushMappedMemoryRanges(rig.device, 1, &range);
}

VkResult invalidate(Rig& rig, const VkMappedMemoryRange& range) {
    return rig.vk.vkInvalidateMappedMemoryRanges(rig.device, 1, &range);
}

TEST(Profiles, NamesRoundTrip) {
    for (const Profile profile : kEmulatedProfiles) {
        EXPECT_EQ(parse_profile(profile_name(profile)), profile);
    }
    EXPECT_EQ(parse_profile("small-bar"), Profile::small_bar);
    EXPECT_EQ(parse_profile("none"), Profile::none);
    EXPECT_EQ(parse_profile("Discrete"), std::nullopt);
}

TEST(Profiles, DifferInHeapsAndInWhatCanBeMapped) {
    struct Shape {
        Profile profile;
        uint32_t heaps;
        uint64_t mappable_video;
        bool has_coherent;
    };
    for (const Shape& shape :
         {Shape{Profile::discrete, 2, 0, true}, Shape{Profile::small_bar, 3, 256 * kMiB, true},
          Shape{Profile::rebar, 2, 4096 * kMiB, true},
          Shape{Profile::integrated, 1, 4096 * kMiB, true},
          Shape{Profile::noncoherent, 2, 0, false}}) {
        SCOPED_TRACE(profile_name(shape.profile));
        Rig rig(on(Driver::host, {.profile = shape.profile}));
        const VkPhysicalDeviceMemoryProperties& memory = rig.gpu.info().memory;
        EXPECT_EQ(memory.memoryHeapCount, shape.heaps);
        const uint32_t bar = rig.memory_type(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT |
                                             VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
        EXPECT_EQ(bar < memory.memoryTypeCount
                      ? memory.memoryHeaps[memory.memoryTypes[bar].heapIndex].size
                      : 0,
                  shape.mappable_video);
        EXPECT_EQ(rig.memory_type(VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) < memory.memoryTypeCount,
                  shape.has_coherent);
        EXPECT_EQ(rig.gpu.info().properties.limits.bufferImageGranularity, 1024U);
        EXPECT_EQ(rig.gpu.info().properties.limits.maxMemoryAllocationCount, 4096U);
    }
}

class Emulated : public OnEachDriver {};
VIDMM_ON_EACH_DRIVER(Emulated);

TEST_P(Emulated, HeapsFillAndAreCounted) {
    Rig rig(
        on(GetParam(),
           {.profile = Profile::small_bar, .video_heap_size = 8 * kMiB, .system_heap_size = kMiB}));
    VkDeviceMemory big = rig.allocate(6 * kMiB, kVideoType);
    rig.allocate(2 * kMiB, kVideoType);
    rig.allocate(kMiB, kSystemType);
    rig.allocate(3 * kMiB, 3);
    VkDeviceMemory more = VK_NULL_HANDLE;
    EXPECT_EQ(rig.try_allocate(1, kVideoType, &more), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    EXPECT_EQ(rig.try_allocate(UINT64_MAX, kSystemType, &more), VK_ERROR_OUT_OF_DEVICE_MEMORY);

    rig.free(big);
    rig.allocate(kMiB, kVideoType);
    EXPECT_EQ(rig.emulation.heap_usage(0).committed, 3 * kMiB);
    EXPECT_EQ(rig.emulation.heap_usage(0).peak, 8 * kMiB);
    EXPECT_EQ(rig.emulation.heap_usage(1).committed, kMiB);
    EXPECT_EQ(rig.emulation.local_usage().committed, 6 * kMiB);
    EXPECT_EQ(rig.emulation.local_usage().peak, 11 * kMiB);
    rig.emulation.reset_peaks();
    EXPECT_EQ(rig.emulation.local_usage().peak, 6 * kMiB);
    EXPECT_EQ(rig.emulation.objects(ObjectKind::memory).live, 4U);
    EXPECT_EQ(rig.emulation.objects(ObjectKind::memory).created, 5U);
}

TEST_P(Emulated, NoProfileStillCounts) {
    Rig rig(on(GetParam(), {.profile = Profile::none, .video_heap_size = 1}));
    EXPECT_EQ(rig.gpu.info().memory.memoryTypeCount,
              list_physical_devices(GetParam()).at(0).memory.memoryTypeCount);
    rig.allocate(kMiB, rig.memory_type(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
    EXPECT_EQ(rig.emulation.local_usage().committed, kMiB);
}

TEST_P(Emulated, AllocationsRunOut) {
    Rig rig(on(GetParam(), {.allocation_limit = 2}));
    VkDeviceMemory memory = rig.allocate(256, kVideoType);
    rig.allocate(256, kSystemType);
    VkDeviceMemory more = VK_NULL_HANDLE;
    EXPECT_EQ(rig.try_allocate(256, kVideoType, &more), VK_ERROR_TOO_MANY_OBJECTS);
    rig.free(memory);
    EXPECT_EQ(rig.try_allocate(256, kVideoType, &more), VK_SUCCESS);
}

TEST_P(Emulated, VideoMemoryCannotBeMapped) {
    Rig rig(on(GetParam(), {}));
    void* data = nullptr;
    EXPECT_EQ(rig.vk.vkMapMemory(rig.device, rig.allocate(256, kVideoType), 0, 256, 0, &data),
              VK_ERROR_MEMORY_MAP_FAILED);
    EXPECT_TRUE(rig.reported("cannot be mapped"));
}

TEST_P(Emulated, DepthAndMultisampledImagesFitOnlyVideoMemory) {
    Rig rig(on(GetParam(), {}));
    VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1});
    EXPECT_EQ(rig.requirements(rig.unbound_image(info)).memoryTypeBits, 0b111U);
    info.samples = VK_SAMPLE_COUNT_4_BIT;
    EXPECT_EQ(rig.requirements(rig.unbound_image(info)).memoryTypeBits, 0b001U);
    VkImage depth = rig.unbound_image(image_info(VK_FORMAT_D32_SFLOAT, {8, 8, 1}));
    EXPECT_EQ(rig.requirements(depth).memoryTypeBits, 0b001U);
    EXPECT_NE(rig.vk.vkBindImageMemory(rig.device, depth, rig.allocate(kMiB, kSystemType), 0),
              VK_SUCCESS);
    EXPECT_TRUE(rig.reported("memory type 1 is not allowed"));
}

TEST_P(Emulated, BindingsAreCheckedAndCanBeLookedUp) {
    Rig rig(on(GetParam(), {}));
    VkDeviceMemory memory = rig.allocate(4096, kSystemType);
    VkBuffer buffer = rig.unbound_buffer(1024);
    EXPECT_NE(rig.vk.vkBindBufferMemory(rig.device, buffer, memory, 2), VK_SUCCESS);
    EXPECT_TRUE(rig.reported("not aligned"));
    EXPECT_NE(rig.vk.vkBindBufferMemory(rig.device, buffer, memory, 3584), VK_SUCCESS);
    EXPECT_TRUE(rig.reported("outside memory"));
    EXPECT_FALSE(rig.emulation.buffer_binding(buffer));

    EXPECT_EQ(rig.vk.vkBindBufferMemory(rig.device, buffer, memory, 3072), VK_SUCCESS);
    const Binding binding = rig.emulation.buffer_binding(buffer).value();
    EXPECT_EQ(binding.memory, memory);
    EXPECT_EQ(binding.offset, 3072U);
    EXPECT_FALSE(binding.is_local);
}

TEST_P(Emulated, ASharedGranularityPageIsFoundOnEitherSide) {
    Rig rig(on(GetParam(), {.granularity = 65536}));
    VkDeviceMemory memory = rig.allocate(kMiB, kVideoType);
    VkImage image = rig.unbound_image(image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1}));
    rig.vk.vkBindImageMemory(rig.device, image, memory, 65536 + 4096);
    const auto conflicts_with = [&](uint64_t offset, uint64_t size) {
        VkBuffer buffer = rig.unbound_buffer(size);
        rig.vk.vkBindBufferMemory(rig.device, buffer, memory, offset);
        const size_t conflicts = rig.emulation.check_granularity();
        rig.destroy(buffer);
        return conflicts;
    };
    EXPECT_EQ(conflicts_with(0, 65536), 0U);
    EXPECT_EQ(conflicts_with(131072, 256), 0U);
    EXPECT_EQ(conflicts_with(0, kMiB), 0U);
    EXPECT_EQ(conflicts_with(0, 65537), 1U);
    EXPECT_EQ(conflicts_with(131072 - 256, 512), 1U);
    EXPECT_TRUE(rig.reported("share a page"));
}

TEST_P(Emulated, NoncoherentBytesNeedAFlushAndAnInvalidate) {
    Rig rig(on(GetParam(), {.profile = Profile::noncoherent}));
    const MappedBuffer from = rig.buffer(pattern(1000, 1));
    const MappedBuffer to = rig.buffer(Bytes(1000));
    rig.run(rig.copy(from, to));
    invalidate(rig, range_of(to.memory));
    EXPECT_NE(to.bytes(), from.bytes());

    flush(rig, range_of(from.memory));
    rig.run(rig.copy(from, to));
    EXPECT_NE(to.bytes(), from.bytes());
    invalidate(rig, range_of(to.memory));
    EXPECT_EQ(to.bytes(), from.bytes());
}

TEST_P(Emulated, AFlushOverwritesWhatTheGpuPutInTheSameAtom) {
    Rig rig(on(GetParam(), {.profile = Profile::noncoherent}));
    const MappedBuffer buffer = rig.buffer(Bytes(512));
    rig.run([&](VkCommandBuffer commands) {
        rig.vk.vkCmdFillBuffer(commands, buffer.handle, 128, 256, 0x09090909);
    });
    buffer.data[0] = 1;
    flush(rig, range_of(buffer.memory, 0, 256));
    invalidate(rig, range_of(buffer.memory));
    EXPECT_EQ(buffer.data[0], 1);
    EXPECT_EQ(buffer.data[255], 0);
    EXPECT_EQ(buffer.data[256], 9);
}

TEST_P(Emulated, FlushRangesMustBeWholeAtomsInsideTheMapping) {
    Rig rig(on(GetParam(), {.profile = Profile::noncoherent}));
    VkDeviceMemory memory = rig.allocate(1000, kSystemType);
    EXPECT_NE(flush(rig, range_of(memory, 0, 256)), VK_SUCCESS);
    EXPECT_TRUE(rig.reported("outside the mapped memory"));
    void* data = nullptr;
    rig.vk.vkMapMemory(rig.device, memory, 256, VK_WHOLE_SIZE, 0, &data);
    EXPECT_EQ(flush(rig, range_of(memory, 768, 232)), VK_SUCCESS);
    for (const VkMappedMemoryRange& range :
         {range_of(memory, 768, 256), range_of(memory, 0, 512)}) {
        EXPECT_NE(flush(rig, range), VK_SUCCESS);
        EXPECT_TRUE(rig.reported("outside the mapped memory"));
    }
    for (const VkMappedMemoryRange& range :
         {range_of(memory, 384, 128), range_of(memory, 256, 64)}) {
        EXPECT_NE(invalidate(rig, range), VK_SUCCESS);
        EXPECT_TRUE(rig.reported("not whole atoms"));
    }
}

TEST_P(Emulated, TheBudgetIsReportedAsSet) {
    Rig rig(on(GetParam(), {.profile = Profile::integrated, .video_heap_size = 36864 * kMiB}));
    EXPECT_NE(rig.gpu.manager_desc().features & VIDMM_FEATURE_MEMORY_BUDGET, 0U);
    EXPECT_EQ(rig.gpu.info().heap_budgets, std::vector{36864 * kMiB});
    rig.allocate(kMiB, kVideoType);
    rig.emulation.set_reported_budget(0, 47104 * kMiB);
    rig.emulation.set_other_usage(0, 200 * kMiB);

    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             &budget};
    rig.vk.vkGetPhysicalDeviceMemoryProperties2(rig.gpu.physical_device(), &memory);
    EXPECT_EQ(budget.heapBudget[0], 47104 * kMiB);
    EXPECT_EQ(budget.heapUsage[0], 201 * kMiB);
}

TEST_P(Emulated, PrioritiesAreRecordedAndTheChainIsLeftAsItWas) {
    Rig rig(on(GetParam(), {}));
    EXPECT_NE(rig.gpu.manager_desc().features & VIDMM_FEATURE_MEMORY_PRIORITY, 0U);
    const VkMemoryPriorityAllocateInfoEXT priority{
        VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT, nullptr, 0.25F};
    VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &priority};
    EXPECT_EQ(rig.emulation.memory_info(rig.allocate(256, 0, &flags)).value().priority, 0.25F);
    EXPECT_EQ(flags.pNext, &priority);
}

TEST(EmulatedHost, LeaksAreReportedByKind) {
    Gpu gpu(on(Driver::host));
    const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence = VK_NULL_HANDLE;
    gpu.vk().vkCreateFence(gpu.device(), &info, nullptr, &fence);
    gpu.vk().vkCreateFence(gpu.device(), &info, nullptr, &fence);
    gpu.close();
    EXPECT_EQ(gpu.take_messages(),
              std::vector<std::string>{"emulation: vkDestroyDevice: 2 VkFence leaked"});
    EXPECT_EQ(gpu.emulation().all_objects().live, 2U);
}

}  // namespace
}  // namespace vidmm::devices::test
