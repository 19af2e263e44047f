// The emulation as a layer, seen by a program that knows only the Vulkan loader.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "devices/functions.hpp"
#include "devices/os/loader.hpp"

namespace vidmm::devices::test {
namespace {

constexpr uint64_t kOneMiB = 1 << 20;

// One instance with one device, which has a queue of each of the first two families.
struct Program {
    explicit Program(uint32_t version) {
        const char* const layer = "VK_LAYER_VIDMM_emulate";
        const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                            .apiVersion = version};
        const VkInstanceCreateInfo info{
            VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application, 1, &layer};
        const PFN_vkGetInstanceProcAddr get = load_vulkan();
        result = reinterpret_cast<PFN_vkCreateInstance>(get(nullptr, "vkCreateInstance"))(
            &info, nullptr, &instance);
        if (result != VK_SUCCESS) return;
        vk.load_instance(get, instance);
        uint32_t count = 1;
        EXPECT_EQ(vk.vkEnumeratePhysicalDevices(instance, &count, &physical), VK_SUCCESS);

        const float priority = 1;
        const VkDeviceQueueCreateInfo families[] = {
            {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority},
            {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 1, 1, &priority}};
        // Constant, so that a layer that wrote into the chain would crash.
        static constexpr VkPhysicalDeviceTimelineSemaphoreFeatures kTimelines{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
        static constexpr VkPhysicalDeviceFeatures2 kSparse{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
            const_cast<VkPhysicalDeviceTimelineSemaphoreFeatures*>(&kTimelines),
            {.sparseBinding = VK_TRUE}};
        static constexpr VkPhysicalDeviceVulkan13Features kNewer{
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
            .pNext = const_cast<VkPhysicalDeviceFeatures2*>(&kSparse),
            .synchronization2 = VK_TRUE,
            .maintenance4 = VK_TRUE};
        const bool is_newer = version >= VK_API_VERSION_1_3;
        const VkDeviceCreateInfo device_info{
            .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
            .pNext = is_newer ? &kNewer : nullptr,
            .queueCreateInfoCount = 2,
            .pQueueCreateInfos = families,
            .pEnabledFeatures = is_newer ? nullptr : &kSparse.features};
        EXPECT_EQ(vk.vkCreateDevice(physical, &device_info, nullptr, &device), VK_SUCCESS);
        vk.load_device(device);
        for (uint32_t family : {0U, 1U}) vk.vkGetDeviceQueue(device, family, 0, &queues[family]);
    }
    ~Program() {
        if (result != VK_SUCCESS) return;
        for (VkDeviceMemory memory : memories) vk.vkFreeMemory(device, memory, nullptr);
        vk.vkDestroyDevice(device, nullptr);
        vk.vkDestroyInstance(instance, nullptr);
    }

    VkResult allocate(uint64_t size, uint32_t type) {
        const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, size,
                                        type};
        VkDeviceMemory memory = VK_NULL_HANDLE;
        const VkResult allocated = vk.vkAllocateMemory(device, &info, nullptr, &memory);
        if (allocated == VK_SUCCESS) memories.push_back(memory);
        return allocated;
    }

    VkResult result;
    Functions vk;
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice physical = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;
    VkQueue queues[2]{};
    std::vector<VkDeviceMemory> memories;
};

class EmulateLayer : public testing::Test {
protected:
    void SetUp() override {
        setenv("VK_LAYER_PATH", LAYER_FOLDER, 1);
        // Its driver lets allocations pass the heap, and has two queue families.
        setenv("VIDMM_EMULATE", "radv-discrete", 1);
        setenv("VIDMM_VIDEO_MEMORY", "8MiB", 1);
        unsetenv("VIDMM_EMULATE_TRAFFIC");
    }
};

TEST_F(EmulateLayer, AllDevicesOfAProcessShareOneEnforcedHeap) {
    Program newer(VK_API_VERSION_1_3);
    ASSERT_EQ(newer.result, VK_SUCCESS);
    {
        Program oldest(VK_API_VERSION_1_0);
        VkPhysicalDeviceProperties properties;
        oldest.vk.vkGetPhysicalDeviceProperties(oldest.physical, &properties);
        EXPECT_EQ(properties.deviceType, VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
        EXPECT_EQ(oldest.allocate(6 * kOneMiB, 0), VK_SUCCESS);
        EXPECT_EQ(newer.allocate(3 * kOneMiB, 0), VK_ERROR_OUT_OF_DEVICE_MEMORY);
        EXPECT_EQ(newer.allocate(64 * kOneMiB, 2), VK_SUCCESS);

        VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        VkPhysicalDeviceMemoryProperties2 memory{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &budget};
        newer.vk.vkGetPhysicalDeviceMemoryProperties2(newer.physical, &memory);
        EXPECT_EQ(memory.memoryProperties.memoryHeaps[0].size, 8 * kOneMiB);
        EXPECT_EQ(budget.heapUsage[0], 6 * kOneMiB);
    }
    EXPECT_EQ(newer.allocate(8 * kOneMiB, 0), VK_SUCCESS);
}

TEST_F(EmulateLayer, NewerCallsSeeTheProfileAndMayWaitBeforeTheSignal) {
    Program program(VK_API_VERSION_1_3);
    ASSERT_EQ(program.result, VK_SUCCESS);
    const Functions& vk = program.vk;
    const VkBufferCreateInfo buffer{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr,
                                    VK_BUFFER_CREATE_SPARSE_BINDING_BIT, 100,
                                    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    const VkDeviceBufferMemoryRequirements asked{
        VK_STRUCTURE_TYPE_DEVICE_BUFFER_MEMORY_REQUIREMENTS, nullptr, &buffer};
    VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    vk.vkGetDeviceBufferMemoryRequirements(program.device, &asked, &needs);
    EXPECT_EQ(needs.memoryRequirements.size, 65536U);
    EXPECT_EQ(needs.memoryRequirements.memoryTypeBits, 0b101101U);

    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    VkSemaphore timeline = VK_NULL_HANDLE;
    ASSERT_EQ(vk.vkCreateSemaphore(program.device, &info, nullptr, &timeline), VK_SUCCESS);
    const auto submit2 = reinterpret_cast<PFN_vkQueueSubmit2>(
        vk.vkGetDeviceProcAddr(program.device, "vkQueueSubmit2"));
    // Each queue raises the timeline by one, and the first has to follow the second.
    for (const uint64_t queue : {0U, 1U}) {
        const VkSemaphoreSubmitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, nullptr, timeline,
                                         1 - queue, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
        VkSemaphoreSubmitInfo signal = wait;
        ++signal.value;
        const VkSubmitInfo2 submit{
            VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 1, &wait, 0, nullptr, 1, &signal};
        EXPECT_EQ(submit2(program.queues[queue], 1, &submit, VK_NULL_HANDLE), VK_SUCCESS);
    }
    EXPECT_EQ(vk.vkQueueWaitIdle(program.queues[0]), VK_SUCCESS);
    uint64_t value = 0;
    vk.vkGetSemaphoreCounterValue(program.device, timeline, &value);
    EXPECT_EQ(value, 2U);
    vk.vkDestroySemaphore(program.device, timeline, nullptr);
}

TEST_F(EmulateLayer, EachDeviceWritesItsTrafficToAFileOfItsOwn) {
    std::string folder = std::filesystem::temp_directory_path() / "vidmm-traffic-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    setenv("VIDMM_EMULATE_TRAFFIC", (folder + "/bus.jsonl").c_str(), 1);
    for (const auto& [name, pages] : {std::pair("/bus.jsonl", 1U), std::pair("/bus.2.jsonl", 3U)}) {
        Program program(VK_API_VERSION_1_0);
        ASSERT_EQ(program.result, VK_SUCCESS);
        const Functions& vk = program.vk;
        VkDevice device = program.device;
        ASSERT_EQ(program.allocate(kOneMiB, 0), VK_SUCCESS);
        const VkBufferCreateInfo buffer_info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0,
                                             kOneMiB, VK_BUFFER_USAGE_TRANSFER_DST_BIT};
        VkBuffer buffer = VK_NULL_HANDLE;
        vk.vkCreateBuffer(device, &buffer_info, nullptr, &buffer);
        vk.vkBindBufferMemory(device, buffer, program.memories[0], 0);
        const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
        VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandBufferCount = 1};
        vk.vkCreateCommandPool(device, &pool_info, nullptr, &one.commandPool);
        VkCommandBuffer commands = VK_NULL_HANDLE;
        vk.vkAllocateCommandBuffers(device, &one, &commands);
        const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        vk.vkBeginCommandBuffer(commands, &begin);
        vk.vkCmdFillBuffer(commands, buffer, 0, uint64_t{pages} * 65536, 1);
        vk.vkEndCommandBuffer(commands);
        const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                  .commandBufferCount = 1,
                                  .pCommandBuffers = &commands};
        EXPECT_EQ(vk.vkQueueSubmit(program.queues[0], 1, &submit, VK_NULL_HANDLE), VK_SUCCESS);
        vk.vkDeviceWaitIdle(device);
        vk.vkDestroyCommandPool(device, one.commandPool, nullptr);
        vk.vkDestroyBuffer(device, buffer, nullptr);

        std::string line;
        std::getline(std::ifstream(folder + name), line);
        EXPECT_EQ(line, R"({"video_bytes":)" + std::to_string(pages * 65536) +
                            R"(,"system_bytes":0,"paged_in_bytes":0,"paged_out_bytes":0})");
    }
    std::filesystem::remove_all(folder);
}

TEST_F(EmulateLayer, ABadValueIsNamedAndNoInstanceIsMade) {
    for (const auto& [name, value] :
         {std::pair("VIDMM_EMULATE", "voodoo"), std::pair("VIDMM_VIDEO_MEMORY", "lots"),
          std::pair("VIDMM_EMULATE_TRAFFIC", "/dev/null/traffic")}) {
        SetUp();
        setenv(name, value, 1);
        testing::internal::CaptureStderr();
        EXPECT_EQ(Program(VK_API_VERSION_1_1).result, VK_ERROR_INITIALIZATION_FAILED);
        const std::string said = testing::internal::GetCapturedStderr();
        EXPECT_NE(said.find(std::string("vidmm: ") + name + " is "), std::string::npos) << said;
    }
}

}  // namespace
}  // namespace vidmm::devices::test
