// What each driver reports as usage and budget, and when it refuses to allocate.
#include <set>

#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

// A video heap of 1000 MiB, with no memory behind it.
class BudgetRig : public Rig {
public:
    explicit BudgetRig(EmulationOptions options) : Rig(sized(std::move(options))) {}

    VkPhysicalDeviceMemoryBudgetPropertiesEXT query() {
        VkPhysicalDeviceMemoryBudgetPropertiesEXT budgets{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        VkPhysicalDeviceMemoryProperties2 memory{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &budgets};
        vk.vkGetPhysicalDeviceMemoryProperties2(gpu.physical_device(), &memory);
        return budgets;
    }
    uint64_t budget() { return query().heapBudget[emulation.video_heap()]; }
    uint64_t usage() { return query().heapUsage[emulation.video_heap()]; }
    bool take(uint64_t bytes) {
        VkDeviceMemory memory = VK_NULL_HANDLE;
        return try_allocate(bytes, memory_type(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), &memory) ==
               VK_SUCCESS;
    }
    void others_take(uint64_t bytes) {
        emulation.set_other_processes(emulation.video_heap(), bytes);
    }

private:
    static GpuOptions sized(EmulationOptions options) {
        options.video_heap_size = 1000 * kMiB;
        options.system_heap_size = 500 * kMiB;
        return {
            .driver = Driver::host, .emulate = std::move(options), .host = {.backs_memory = false}};
    }
};

TEST(BudgetRules, UsageIsRoundedForEachAllocation) {
    for (const auto& [options, step] : {std::pair{EmulationOptions{}, uint64_t{1}},
                                        {{.usage_rounding = 512}, 512},
                                        {{.profile = Profile::radv_discrete}, 4096},
                                        {{.profile = Profile::nvidia_rebar}, 2 * kMiB}}) {
        BudgetRig rig(options);
        rig.take(1);
        VkDeviceMemory second =
            rig.allocate(step + 1, rig.memory_type(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
        EXPECT_EQ(rig.usage(), 3 * step);
        EXPECT_EQ(rig.emulation.local_usage().committed, step + 2);
        rig.free(second);
        EXPECT_EQ(rig.usage(), step);
    }
}

TEST(BudgetRules, LazyMemoryAddsNoUsage) {
    BudgetRig rig({.profile = Profile::apple});
    rig.allocate(kMiB, rig.memory_type(VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT));
    EXPECT_EQ(rig.usage(), 0U);
}

TEST(BudgetRules, TheWobbleCoversItsRangeAndRepeats) {
    const auto series = [](const EmulationOptions& options) {
        BudgetRig rig(options);
        std::vector<uint64_t> budgets(50);
        for (uint64_t& budget : budgets) budget = rig.budget();
        return budgets;
    };
    const std::vector<uint64_t> budgets = series({.budget_wobble = 8 * kMiB});
    EXPECT_EQ(*std::max_element(budgets.begin(), budgets.end()), 1000 * kMiB);
    EXPECT_EQ(*std::min_element(budgets.begin(), budgets.end()), 992 * kMiB);
    EXPECT_EQ(series({.budget_wobble = 8 * kMiB}), budgets);

    const auto levels = [&](const EmulationOptions& options) {
        const std::vector<uint64_t> all = series(options);
        return std::set(all.begin(), all.end()).size();
    };
    EXPECT_EQ(levels({}), 1U);
    for (const Profile profile :
         {Profile::nvidia_bar, Profile::radv_discrete, Profile::amd_apu_radv, Profile::intel_arc}) {
        EXPECT_GT(levels({.profile = profile}), 1U);
        EXPECT_EQ(levels({.profile = profile, .budget_wobble = 0}), 1U);
    }
}

TEST(BudgetRules, RadvGivesWhatIsOwnedAndWhatIsFree) {
    BudgetRig rig({.profile = Profile::radv_discrete, .budget_wobble = 0});
    rig.others_take(300 * kMiB);
    EXPECT_EQ(rig.budget(), 700 * kMiB);
    rig.others_take(1000 * kMiB);
    EXPECT_EQ(rig.budget(), 0U);
    EXPECT_TRUE(rig.take(100 * kMiB));
    EXPECT_EQ(rig.budget(), 100 * kMiB);
}

TEST(BudgetRules, RadvDividesAnApusFreeMemoryBetweenItsHeaps) {
    BudgetRig rig({.profile = Profile::amd_apu_radv, .budget_wobble = 0});
    rig.take(100 * kMiB);
    rig.others_take(500 * kMiB);
    EXPECT_EQ(rig.budget(), 700 * kMiB);
    EXPECT_EQ(rig.query().heapBudget[0], 300 * kMiB);
}

TEST(BudgetRules, AnvGivesNineTenthsOfWhatIsFree) {
    BudgetRig rig({.profile = Profile::intel_arc, .budget_wobble = 0});
    rig.take(100 * kMiB);
    rig.others_take(859 * kMiB);
    EXPECT_EQ(rig.budget(), 136 * kMiB);
}

TEST(BudgetRules, WindowsGrantsAShareWithAFloor) {
    BudgetRig rig({.profile = Profile::amd_discrete, .budget_wobble = 0});
    const uint64_t share = rig.budget();
    EXPECT_EQ(share / kMiB, 902U);
    rig.others_take(200 * kMiB);
    EXPECT_EQ(rig.budget(), share - 200 * kMiB);
    rig.others_take(UINT64_MAX);
    EXPECT_EQ(rig.budget(), share / 8);
}

TEST(BudgetRules, MoltenVkIgnoresOtherProcesses) {
    BudgetRig rig({.profile = Profile::apple});
    rig.others_take(900 * kMiB);
    EXPECT_EQ(rig.budget() / kMiB, 666U);
}

TEST(BudgetRules, EachDriverStopsAllocatingAtItsOwnWall) {
    for (const auto& [options, hundreds] :
         {std::pair{EmulationOptions{.profile = Profile::nvidia_linux}, 4},
          {{.profile = Profile::intel_arc}, 10},
          {{.profile = Profile::radv_discrete}, 17},
          {{}, 10},
          {{.wall = AllocationWall::budget}, 4},
          {{.wall = AllocationWall::all_heaps}, 15}}) {
        BudgetRig rig(options);
        rig.others_take(600 * kMiB);
        int taken = 0;
        while (taken < 100 && rig.take(100 * kMiB)) ++taken;
        EXPECT_EQ(taken, hundreds) << profile_name(options.profile);
    }
}

}  // namespace
}  // namespace vidmm::devices::test
