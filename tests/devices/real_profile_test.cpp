// What the profiles of real GPUs present, and the limits that they enforce.
#include <fstream>
#include <nlohmann/json.hpp>

#include "devices/conventions.hpp"
#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

struct SizeLimits {
    uint64_t allocation;
    uint64_t buffer;  // 0 if it is not reported.
};

SizeLimits size_limits(const Gpu& gpu) {
    VkPhysicalDeviceMaintenance4Properties buffers{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties allocations{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    if (has_extension(device_extensions(gpu.vk(), gpu.physical_device()),
                      VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
        allocations.pNext = &buffers;
    }
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           &allocations};
    gpu.vk().vkGetPhysicalDeviceProperties2(gpu.physical_device(), &properties);
    return {allocations.maxMemoryAllocationSize, buffers.maxBufferSize};
}

uint32_t types_of(Rig& rig, VkFormat format,
                  VkImageUsageFlags usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                  VkImageTiling tiling = VK_IMAGE_TILING_OPTIMAL) {
    VkImageCreateInfo info = image_info(format, {8, 8, 1});
    info.usage = usage;
    info.tiling = tiling;
    return rig.requirements(rig.unbound_image(info)).memoryTypeBits;
}

void expect_heaps_and_types(const PhysicalDeviceInfo& info, const nlohmann::json& dump) {
    ASSERT_EQ(info.memory.memoryHeapCount, dump["heaps"].size());
    for (uint32_t i = 0; i < info.memory.memoryHeapCount; ++i) {
        EXPECT_EQ(info.memory.memoryHeaps[i].size, dump["heaps"][i]["size"]);
        EXPECT_EQ(info.memory.memoryHeaps[i].flags == 0, dump["heaps"][i]["flags"].empty());
    }
    ASSERT_EQ(info.memory.memoryTypeCount, dump["types"].size());
    for (uint32_t i = 0; i < info.memory.memoryTypeCount; ++i) {
        EXPECT_EQ(info.memory.memoryTypes[i].heapIndex, dump["types"][i]["heap"]);
        EXPECT_EQ(info.memory.memoryTypes[i].propertyFlags, dump["types"][i]["propertyFlags"]);
    }
}

void expect_limits(const Gpu& gpu, const nlohmann::json& limits) {
    const VkPhysicalDeviceLimits& shown = gpu.info().properties.limits;
    EXPECT_EQ(shown.bufferImageGranularity, limits["bufferImageGranularity"]);
    EXPECT_EQ(shown.nonCoherentAtomSize, limits["nonCoherentAtomSize"]);
    EXPECT_EQ(shown.maxMemoryAllocationCount, limits["maxMemoryAllocationCount"]);
    EXPECT_EQ(size_limits(gpu).allocation, limits["maxMemoryAllocationSize"]);
    const nlohmann::json& buffer = limits["maxBufferSize"];
    EXPECT_EQ(size_limits(gpu).buffer, buffer.is_null() ? 0 : buffer.get<uint64_t>());
}

void expect_families(std::span<const VkQueueFamilyProperties> shown, const nlohmann::json& dump) {
    const std::vector<std::string> flag_names{"GRAPHICS",         "COMPUTE",   "TRANSFER",
                                              "SPARSE_BINDING",   "PROTECTED", "VIDEO_DECODE_KHR",
                                              "VIDEO_ENCODE_KHR", "0x80",      "OPTICAL_FLOW_NV"};
    ASSERT_EQ(shown.size(), dump.size());
    for (size_t i = 0; i < shown.size(); ++i) {
        std::vector<std::string> flags;
        for (size_t bit = 0; bit < flag_names.size(); ++bit) {
            if ((shown[i].queueFlags >> bit & 1U) != 0) flags.push_back(flag_names[bit]);
        }
        const auto [width, height, depth] = shown[i].minImageTransferGranularity;
        EXPECT_EQ(nlohmann::json({{"flags", flags},
                                  {"count", shown[i].queueCount},
                                  {"minImageTransferGranularity", {width, height, depth}}}),
                  dump[i]);
    }
}

void expect_accepted_types(Rig& rig, const nlohmann::json& accepts) {
    const auto expect = [](uint32_t shown, const nlohmann::json& list) {
        uint32_t bits = 0;
        for (const uint32_t type : list) bits |= 1U << type;
        EXPECT_TRUE(list.is_null() || shown == bits) << shown << " is not " << list;
    };
    VkMemoryRequirements buffer;
    rig.vk.vkGetBufferMemoryRequirements(rig.device, rig.unbound_buffer(64), &buffer);
    expect(buffer.memoryTypeBits, accepts["buffers"]);
    expect(types_of(rig, VK_FORMAT_R8G8B8A8_UNORM), accepts["optimal_color"]);
    expect(
        types_of(rig, VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_USAGE_SAMPLED_BIT, VK_IMAGE_TILING_LINEAR),
        accepts["linear_color"]);
    for (const auto& [name, format] : {std::pair{"any", VK_FORMAT_D16_UNORM},
                                       {"D16_UNORM", VK_FORMAT_D16_UNORM},
                                       {"X8_D24_UNORM_PACK32", VK_FORMAT_X8_D24_UNORM_PACK32},
                                       {"D32_SFLOAT", VK_FORMAT_D32_SFLOAT},
                                       {"S8_UINT", VK_FORMAT_S8_UINT},
                                       {"D24_UNORM_S8_UINT", VK_FORMAT_D24_UNORM_S8_UINT},
                                       {"D32_SFLOAT_S8_UINT", VK_FORMAT_D32_SFLOAT_S8_UINT}}) {
        if (accepts["optimal_depth"].contains(name))
            expect(types_of(rig, format), accepts["optimal_depth"][name]);
    }
}

TEST(RealProfiles, AgreeWithTheDumpsOfTheirGpus) {
    std::ifstream file(REAL_GPUS);
    if (!file) GTEST_SKIP() << "there is no " << REAL_GPUS;
    const nlohmann::json data = nlohmann::json::parse(file);
    std::map<std::string, nlohmann::json> dumps;
    for (const char* list : {"gpus", "more"}) {
        for (const nlohmann::json& dump : data[list]) dumps[dump["name"]] = dump;
    }
    const std::map<Profile, std::string> names{
        {Profile::nvidia_rebar, "NVIDIA GeForce RTX 3060 Ti"},
        {Profile::nvidia_bar, "NVIDIA GeForce GTX 1660"},
        {Profile::nvidia_maxwell, "GeForce GTX 960M"},
        {Profile::nvidia_linux, "GeForce GTX 950"},
        {Profile::amd_discrete, "AMD Radeon RX 6600"},
        {Profile::amd_apu_windows, "AMD Radeon(TM) Graphics"},
        {Profile::amd_apu_radv, "AMD Radeon Graphics (RADV RENOIR)"},
        {Profile::radv_discrete, "AMD Radeon RX 470 Graphics (RADV POLARIS10)"},
        {Profile::intel_integrated, "Intel(R) Iris(R) Xe Graphics"},
        {Profile::intel_arc, "Intel(R) Arc(tm) A750 Graphics (DG2)"},
        {Profile::adreno, "Adreno (TM) 740"},
        {Profile::mali, "Mali-G715"},
        {Profile::apple, "Apple M2"},
    };
    for (const Profile profile : kRealProfiles) {
        SCOPED_TRACE(profile_name(profile));
        const nlohmann::json& dump = dumps.at(names.at(profile));
        Rig rig(on(Driver::host, {.profile = profile}));
        const PhysicalDeviceInfo& info = rig.gpu.info();
        expect_heaps_and_types(info, dump);
        expect_limits(rig.gpu, dump["limits"]);
        expect_accepted_types(rig, dump["accepts"]);
        const size_t added = profile == Profile::amd_discrete ? 1 : 0;
        expect_families({info.queue_families.data(), info.queue_families.size() - added},
                        dump["queue_families"]);
        EXPECT_EQ(info.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                  dump["device_type"] == "PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU");
        const nlohmann::json& extensions = dump["extensions"];
        EXPECT_EQ((info.features & VIDMM_FEATURE_MEMORY_BUDGET) != 0,
                  extensions["VK_EXT_memory_budget"]);
        EXPECT_EQ((info.features & VIDMM_FEATURE_MEMORY_PRIORITY) != 0,
                  extensions["VK_EXT_memory_priority"]);
        EXPECT_EQ(info.has_pageable_memory, extensions["VK_EXT_pageable_device_local_memory"]);
    }
}

TEST(RealProfiles, HaveNamesAndCredits) {
    for (const Profile profile : kRealProfiles) {
        EXPECT_EQ(parse_profile(profile_name(profile)), profile);
        EXPECT_NE(describe_profile(profile).source, "");
    }
    EXPECT_EQ(parse_profile("amd-apu-radv"), Profile::amd_apu_radv);
}

TEST(RealProfiles, HeapSizesAreOverriddenWhereverTheHeapsAre) {
    Rig rig(on(Driver::host, {.profile = Profile::amd_apu_radv,
                              .video_heap_size = 8 * kMiB,
                              .system_heap_size = 3 * kMiB}));
    EXPECT_EQ(rig.emulation.video_heap(), 1U);
    EXPECT_EQ(rig.emulation.system_heap(), 0U);
    EXPECT_EQ(rig.gpu.info().memory.memoryHeaps[1].size, 8 * kMiB);
    EXPECT_EQ(rig.gpu.info().memory.memoryHeaps[0].size, 3 * kMiB);
    EXPECT_EQ(Gpu(on(Driver::host, {.profile = Profile::mali})).emulation().system_heap(),
              std::nullopt);
}

TEST(RealProfiles, EveryHeapOfAnIntegratedGpuIsLocal) {
    for (const auto& [profile, local] :
         {std::pair{Profile::amd_apu_windows, 3 * kMiB}, {Profile::amd_discrete, kMiB}}) {
        Rig rig(on(Driver::host, {.profile = profile}));
        rig.allocate(kMiB, 0);
        rig.allocate(2 * kMiB, 1);
        EXPECT_EQ(rig.emulation.local_usage().committed, local);
    }
}

// On the host device only, since a Gpu's Vulkan instance is of version 1.2.
TEST(RealProfiles, SizeLimitsAreInTheCoreStructuresToo) {
    const Gpu gpu(on(Driver::host, {.profile = Profile::adreno}));
    VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                           &v13};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
    gpu.vk().vkGetPhysicalDeviceProperties2(gpu.physical_device(), &properties);
    EXPECT_EQ(v11.maxMemoryAllocationSize, 1024 * kMiB);
    EXPECT_EQ(v13.maxBufferSize, size_limits(gpu).buffer);
}

class RealProfile : public OnEachDriver {};
VIDMM_ON_EACH_DRIVER(RealProfile);

TEST_P(RealProfile, SizeLimitsAreReportedAndEnforced) {
    Rig rig(on(GetParam(), {.max_allocation_size = 2 * kMiB, .max_buffer_size = kMiB}));
    EXPECT_EQ(size_limits(rig.gpu).allocation, 2 * kMiB);
    EXPECT_EQ(size_limits(rig.gpu).buffer, kMiB);

    VkDeviceMemory memory = rig.allocate(2 * kMiB, 0);
    EXPECT_EQ(rig.try_allocate(2 * kMiB + 1, 0, &memory), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    EXPECT_TRUE(rig.reported("above maxMemoryAllocationSize"));
    VkBuffer buffer = rig.unbound_buffer(kMiB);
    const VkBufferCreateInfo large{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = kMiB + 1,
                                   .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    EXPECT_EQ(rig.vk.vkCreateBuffer(rig.device, &large, nullptr, &buffer),
              VK_ERROR_OUT_OF_DEVICE_MEMORY);
    EXPECT_TRUE(rig.reported("above maxBufferSize"));
}

TEST_P(RealProfile, AnAllocationLargerThanItsHeapIsReported) {
    Rig rig(on(GetParam(), {.profile = Profile::radv_discrete, .video_heap_size = kMiB}));
    VkDeviceMemory memory = VK_NULL_HANDLE;
    EXPECT_EQ(rig.try_allocate(kMiB + 1, 0, &memory), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    EXPECT_TRUE(rig.reported("above the size of heap 0"));
}

TEST_P(RealProfile, ProtectedAndDeviceCoherentTypesNeedTheirFeatures) {
    for (const auto& [profile, flag] :
         {std::pair{Profile::mali, VK_MEMORY_PROPERTY_PROTECTED_BIT},
          {Profile::amd_apu_radv, VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD}}) {
        Rig rig(on(GetParam(), {.profile = profile}));
        VkDeviceMemory memory = VK_NULL_HANDLE;
        EXPECT_NE(rig.try_allocate(4096, rig.memory_type(flag), &memory), VK_SUCCESS);
        EXPECT_TRUE(rig.reported("needs a feature"));
    }
}

TEST_P(RealProfile, OnlyTransientAttachmentsGetLazyMemory) {
    Rig rig(on(GetParam(), {.profile = Profile::apple}));
    constexpr VkImageUsageFlags kDepth = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    EXPECT_EQ(types_of(rig, VK_FORMAT_D32_SFLOAT, kDepth), 0b001U);
    EXPECT_EQ(types_of(rig, VK_FORMAT_D32_SFLOAT, kDepth | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT),
              0b101U);
    EXPECT_NE(
        rig.vk.vkBindBufferMemory(rig.device, rig.unbound_buffer(64), rig.allocate(4096, 2), 0),
        VK_SUCCESS);
    EXPECT_TRUE(rig.reported("memory type 2 is not allowed"));
}

TEST_P(RealProfile, NvidiaPrefersLargeAttachmentsDedicated) {
    Rig rig(on(GetParam(), {.profile = Profile::nvidia_bar}));
    const auto prefers = [&](uint32_t side, VkImageUsageFlags usage) {
        VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {side, side, 1});
        info.usage = usage;
        const VkImageMemoryRequirementsInfo2 query{
            VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr, rig.unbound_image(info)};
        VkMemoryDedicatedRequirements dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
        VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
        rig.vk.vkGetImageMemoryRequirements2(rig.device, &query, &needs);
        return dedicated.prefersDedicatedAllocation == VK_TRUE;
    };
    EXPECT_TRUE(prefers(1024, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT));
    EXPECT_FALSE(prefers(256, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT));
    EXPECT_FALSE(prefers(1024, VK_IMAGE_USAGE_SAMPLED_BIT));
}

TEST_P(RealProfile, PageableMemoryChangesItsPriority) {
    Rig rig(on(GetParam(), {.profile = Profile::nvidia_rebar}));
    VkDeviceMemory memory = rig.allocate(4096, 1);
    rig.vk.vkSetDeviceMemoryPriorityEXT(rig.device, memory, 0.75F);
    EXPECT_EQ(rig.emulation.memory_info(memory).value().priority, 0.75F);
    rig.vk.vkSetDeviceMemoryPriorityEXT(rig.device, memory, 2);
    EXPECT_TRUE(rig.reported("not from 0 to 1"));
    EXPECT_EQ(
        Gpu(on(GetParam(), {.profile = Profile::intel_arc})).vk().vkSetDeviceMemoryPriorityEXT,
        nullptr);
}

TEST_P(RealProfile, OnlyTheTypeThatIsNotCoherentNeedsAFlush) {
    Rig rig(on(GetParam(), {.profile = Profile::mali}));
    const MappedBuffer coherent = rig.buffer(Bytes(256), 0);
    const MappedBuffer cached = rig.buffer(pattern(256, 1), 1);
    rig.run(rig.copy(cached, coherent));
    EXPECT_NE(coherent.bytes(), cached.bytes());
    const VkMappedMemoryRange all{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, cached.memory, 0,
                                  VK_WHOLE_SIZE};
    rig.vk.vkFlushMappedMemoryRanges(rig.device, 1, &all);
    rig.run(rig.copy(cached, coherent));
    EXPECT_EQ(coherent.bytes(), cached.bytes());
}

TEST_P(RealProfile, MapsOfChosenTypesFailUntilDisarmed) {
    Rig rig(on(GetParam(), {.profile = Profile::nvidia_bar}));
    const auto map = [&](uint32_t type) {
        void* data = nullptr;
        return rig.vk.vkMapMemory(rig.device, rig.allocate(4096, type), 0, 4096, 0, &data);
    };
    rig.emulation.fail_maps(1U << 4);
    EXPECT_EQ(map(4), VK_ERROR_MEMORY_MAP_FAILED);
    EXPECT_EQ(map(4), VK_ERROR_MEMORY_MAP_FAILED);
    EXPECT_EQ(map(2), VK_SUCCESS);
    EXPECT_EQ(rig.emulation.faults_fired(), 2U);
    rig.emulation.clear_faults();
    EXPECT_EQ(map(4), VK_SUCCESS);
}

}  // namespace
}  // namespace vidmm::devices::test
