#include "devices/emulate/budgets.hpp"

#include "devices/conventions.hpp"

namespace vidmm::devices::emulate {
namespace {

// Under BudgetRule::granted, other processes leave at least this part of the share.
constexpr uint64_t kSharesPerFloor = 8;
constexpr uint64_t kPooledStep = 4096;
constexpr uint64_t kMostOfFreeStep = uint64_t{1} << 20;

uint64_t minus(uint64_t a, uint64_t b) {
    return a - std::min(a, b);
}

uint64_t plus(uint64_t a, uint64_t b) {
    return a + std::min(b, UINT64_MAX - a);
}

uint64_t usage_of(const HeapRecord& heap) {
    return plus(heap.rounded, heap.other_usage);
}

// From 0 to `most`. Multiples of the golden ratio cover the range evenly and never settle.
uint64_t dip_at(uint64_t query, uint64_t most) {
    constexpr uint64_t kSteps = 16;
    const uint64_t step = (query * 0x9E3779B97F4A7C15 >> 32) * (kSteps + 1) >> 32;
    return most / kSteps * step + most % kSteps * step / kSteps;
}

// The profile's share, scaled to the size that the heap was given.
uint64_t share_of(const MemoryModel& model, uint32_t heap) {
    const HeapSpec& spec = model.spec.heaps[heap];
    const uint64_t size = model.properties.memoryHeaps[heap].size;
    if (size == spec.size) return spec.share;
    return static_cast<uint64_t>(static_cast<double>(size) * static_cast<double>(spec.share) /
                                 static_cast<double>(spec.size));
}

// Video memory is offered two thirds of what both heaps have free, and system memory the rest.
uint64_t pooled_free(const MemoryModel& model, const HeapRecords& heaps, uint32_t heap,
                     uint64_t dip) {
    uint64_t size = 0;
    uint64_t taken = dip;
    for (uint32_t i = 0; i < model.properties.memoryHeapCount; ++i) {
        size = plus(size, model.properties.memoryHeaps[i].size);
        taken = plus(taken, plus(usage_of(heaps[i]), heaps[i].other_processes));
    }
    const uint64_t free = minus(size, taken);
    const uint64_t unused = minus(model.properties.memoryHeaps[model.video_heap].size,
                                  usage_of(heaps[model.video_heap]));
    const uint64_t video = std::min(free / 3 * 2, unused) / kPooledStep * kPooledStep;
    return heap == model.video_heap ? video : free - video;
}

// `dip` is what the wobble takes from video memory at this moment.
uint64_t budget_of(const MemoryModel& model, const HeapRecords& heaps, uint32_t heap,
                   uint64_t dip) {
    const HeapRecord& record = heaps[heap];
    const uint64_t own_dip = heap == model.video_heap ? dip : 0;
    if (record.reported_budget) return minus(*record.reported_budget, own_dip);

    const uint64_t size = model.properties.memoryHeaps[heap].size;
    const uint64_t own = std::min(usage_of(record), size);
    const uint64_t left = minus(size, plus(record.other_processes, own_dip));
    switch (model.spec.budget) {
        case BudgetRule::constant: return minus(share_of(model, heap), own_dip);
        case BudgetRule::granted: {
            const uint64_t share = share_of(model, heap);
            return minus(std::max(minus(share, record.other_processes), share / kSharesPerFloor),
                         own_dip);
        }
        case BudgetRule::own_and_free: return std::max(left, own);
        case BudgetRule::pooled:
            return std::min(size, plus(own, pooled_free(model, heaps, heap, dip)));
        case BudgetRule::most_of_free:
            return (own + minus(left, own) / 10 * 9) / kMostOfFreeStep * kMostOfFreeStep;
        case BudgetRule::unreported:
        case BudgetRule::remainder: break;
    }
    return left;
}

}  // namespace

uint64_t rounded_size(const MemoryModel& model, const MemoryInfo& memory) {
    // A tiler keeps a transient attachment on the chip.
    if (model.has_any(memory.type, VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT)) return 0;
    return round_up(memory.size, model.usage_rounding);
}

void report_budgets(const MemoryModel& model, const HeapRecords& heaps, uint64_t query,
                    VkPhysicalDeviceMemoryBudgetPropertiesEXT& out) {
    out = {out.sType, out.pNext};
    const uint64_t dip = dip_at(query, model.budget_wobble);
    for (uint32_t heap = 0; heap < model.properties.memoryHeapCount; ++heap) {
        out.heapBudget[heap] = budget_of(model, heaps, heap, dip);
        out.heapUsage[heap] = usage_of(heaps[heap]);
    }
}

bool has_room_for(const MemoryModel& model, const HeapRecords& heaps, const MemoryInfo& memory) {
    const HeapRecord& heap = heaps[memory.heap];
    const uint64_t size = model.properties.memoryHeaps[memory.heap].size;
    if (model.wall == AllocationWall::all_heaps) {
        uint64_t total = 0;
        uint64_t committed = 0;
        for (uint32_t i = 0; i < model.properties.memoryHeapCount; ++i) {
            total = plus(total, model.properties.memoryHeaps[i].size);
            committed += heaps[i].usage.committed;
        }
        return memory.size <= size && range_fits(committed, memory.size, total);
    }
    return range_fits(heap.usage.committed, memory.size, size) &&
           (model.wall == AllocationWall::heap ||
            range_fits(usage_of(heap), rounded_size(model, memory),
                       budget_of(model, heaps, memory.heap, 0)));
}

}  // namespace vidmm::devices::emulate
