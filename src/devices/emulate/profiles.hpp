// What each profile presents, as data.
#pragma once

#include <vector>

#include "devices/emulate/emulation.hpp"

namespace vidmm::devices::emulate {

// How a driver arrives at heapBudget.
enum class BudgetRule {
    unreported,    // It lacks VK_EXT_memory_budget.
    constant,      // The heap's share, whatever other processes hold.
    granted,       // The heap's share less what other processes hold, down to a floor.
    remainder,     // The heap less what other processes hold, down to 0.
    own_and_free,  // What this process holds, and all that is free.
    pooled,        // As own_and_free, with the free memory of two heaps divided between them.
    most_of_free,  // What this process holds, and 90% of what is free, in whole MiB.
};

struct HeapSpec {
    uint64_t size;
    VkMemoryHeapFlags flags;
    uint64_t share = 0;  // The budget at that size, under the rules constant and granted.
};

// The memoryTypeBits of each kind of resource.
struct AcceptedTypes {
    uint32_t buffers;
    uint32_t linear;
    uint32_t color;
    uint32_t depth;
    uint32_t multisampled;
    uint32_t transient = 0;  // Added for transient attachments.
    // Older NVIDIA cards add one of the system types 2 to 6 to `depth`, by format.
    bool has_type_for_each_depth_format = false;
};

struct ProfileSpec {
    Profile profile;
    std::string_view name;
    std::string_view summary;
    std::string_view source;
    VkPhysicalDeviceType device_type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    std::vector<HeapSpec> heaps;
    std::vector<VkMemoryType> types;
    AcceptedTypes accepts{};
    // Where these five are empty or 0, the device below speaks for itself.
    std::vector<VkQueueFamilyProperties> families;
    uint64_t granularity = 0;
    uint64_t atom = 0;
    uint64_t max_allocation_size = 0;
    uint64_t max_buffer_size = 0;
    uint32_t allocation_limit = 4096;
    BudgetRule budget = BudgetRule::remainder;
    AllocationWall wall = AllocationWall::heap;
    uint64_t usage_rounding = 1;
    uint64_t budget_wobble = 0;
    uint64_t dedicated_attachment_size = 0;  // From this size on it is preferred. 0 is never.
    bool has_priority = true;
    bool has_pageable_memory = false;

    [[nodiscard]] bool is_real() const { return !source.empty(); }
};

const ProfileSpec& profile_spec(Profile profile);

}  // namespace vidmm::devices::emulate
