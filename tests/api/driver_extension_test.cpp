// The driver's own VK_EXT_memory_budget and VK_EXT_memory_priority, with no emulated memory.
#include <cstdlib>
#include <string_view>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// ./run drivers sets the variable for a driver that has both, so that there nothing is skipped.
bool may_skip(const Rig& rig, uint32_t feature) {
    return (rig.gpu.info().features & feature) == 0 &&
           std::getenv("VIDMM_EXPECT_MEMORY_EXTENSIONS") == nullptr;
}

// The driver's figures change from call to call, so the test overhears those that the manager gets.
PFN_vkGetInstanceProcAddr driver_get_proc = nullptr;
PFN_vkGetPhysicalDeviceMemoryProperties2 driver_get_memory = nullptr;
VkPhysicalDeviceMemoryBudgetPropertiesEXT overheard{};

void overhear_memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties2* properties) {
    driver_get_memory(device, properties);
    if (properties->pNext != nullptr) {
        overheard = *static_cast<VkPhysicalDeviceMemoryBudgetPropertiesEXT*>(properties->pNext);
    }
}

void overhear_budgets(vidmm_manager_desc& desc) {
    driver_get_proc = desc.get_instance_proc_addr;
    desc.get_instance_proc_addr = [](VkInstance instance, const char* name) {
        const PFN_vkVoidFunction real = driver_get_proc(instance, name);
        if (name != std::string_view("vkGetPhysicalDeviceMemoryProperties2")) return real;
        driver_get_memory = reinterpret_cast<PFN_vkGetPhysicalDeviceMemoryProperties2>(real);
        return reinterpret_cast<PFN_vkVoidFunction>(overhear_memory);
    };
}

TEST(DriverExtensionsOnVulkan, TheBudgetIsTheDriversLessWhatOthersUse) {
    Rig rig({.driver = Driver::vulkan, .profile = Profile::none, .adjust = overhear_budgets});
    if (may_skip(rig, VIDMM_FEATURE_MEMORY_BUDGET)) GTEST_SKIP() << "no VK_EXT_memory_budget";
    const Resources buffers = rig.create_filled(4, {.size = MiB});
    overheard = {};
    const vidmm_stats stats = rig.stats();
    for (uint32_t i = 0; i < stats.heap_count; ++i) {
        const vidmm_heap_stats& heap = stats.heaps[i];
        ASSERT_GT(overheard.heapBudget[i], 0U);
        const uint64_t budget = std::min(overheard.heapBudget[i], heap.size);
        const uint64_t others = std::max(overheard.heapUsage[i], heap.committed) - heap.committed;
        EXPECT_EQ(heap.budget, budget - std::min(budget, others));
    }
    rig.verify(buffers);
}

TEST(DriverExtensionsOnVulkan, EachPriorityReachesTheDriver) {
    Rig rig({.driver = Driver::vulkan, .profile = Profile::none});
    if (may_skip(rig, VIDMM_FEATURE_MEMORY_PRIORITY)) GTEST_SKIP() << "no VK_EXT_memory_priority";
    float below = -1;
    for (int priority = VIDMM_PRIORITY_MINIMUM; priority <= VIDMM_PRIORITY_MAXIMUM; ++priority) {
        const vidmm_resource buffer = rig.create_filled(
            {.flags = VIDMM_CREATE_DEDICATED, .priority = static_cast<vidmm_priority>(priority)});
        const float given = rig.emulation().memory_info(rig.query(buffer).memory).value().priority;
        EXPECT_GT(given, below);
        below = given;
        rig.verify(buffer);
    }
}

}  // namespace
}  // namespace vidmm::test
