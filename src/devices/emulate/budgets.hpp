// What a profile's driver reports through VK_EXT_memory_budget, and when it refuses to allocate.
#pragma once

#include <array>
#include <optional>

#include "devices/emulate/memory_model.hpp"

namespace vidmm::devices::emulate {

struct HeapRecord {
    MemoryUsage usage;
    uint64_t rounded = 0;  // The usage as the driver counts it.
    uint64_t other_usage = 0;
    uint64_t other_processes = 0;
    std::optional<uint64_t> reported_budget;  // Replaces the driver's rule.
};

using HeapRecords = std::array<HeapRecord, VK_MAX_MEMORY_HEAPS>;

// What one allocation adds to heapUsage.
uint64_t rounded_size(const MemoryModel& model, const MemoryInfo& memory);

// `query` numbers the call, and decides the wobble.
void report_budgets(const MemoryModel& model, const HeapRecords& heaps, uint64_t query,
                    VkPhysicalDeviceMemoryBudgetPropertiesEXT& out);

bool has_room_for(const MemoryModel& model, const HeapRecords& heaps, const MemoryInfo& memory);

}  // namespace vidmm::devices::emulate
