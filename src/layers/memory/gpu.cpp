#include "layers/memory/gpu.hpp"

#include <algorithm>
#include <span>

#include "core/base/base.hpp"

namespace vidmm::layers::memory {

Gpu::Gpu(const Instance& owner, VkPhysicalDevice physical_device)
    : instance(owner), handle(physical_device) {
    instance.next.GetPhysicalDeviceProperties(handle, &properties);
    instance.next.GetPhysicalDeviceMemoryProperties(handle, &memory);
}

bool Gpu::is_video_heap(uint32_t heap) const {
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
           (memory.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0;
}

uint32_t Gpu::video_heap() const {
    const std::span heaps(memory.memoryHeaps, memory.memoryHeapCount);
    const auto first = std::ranges::max_element(heaps, {}, [](const VkMemoryHeap& heap) {
        return heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
    });
    return static_cast<uint32_t>(first - heaps.begin());
}

uint64_t Gpu::system_bytes() const {
    uint64_t bytes = 0;
    for (uint32_t heap = 0; heap < memory.memoryHeapCount; ++heap)
        bytes += is_video_heap(heap) ? 0 : memory.memoryHeaps[heap].size;
    return bytes;
}

// amdgpu, i915 and xe evict by themselves.
bool Gpu::does_kernel_page() const {
    VkPhysicalDeviceDriverProperties driver{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
    instance.next.GetPhysicalDeviceProperties2(handle, &all);
    constexpr std::array kPagingDrivers{VK_DRIVER_ID_AMD_PROPRIETARY, VK_DRIVER_ID_AMD_OPEN_SOURCE,
                                        VK_DRIVER_ID_MESA_RADV,
                                        VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA};
    return std::ranges::count(kPagingDrivers, driver.driverID) != 0;
}

Tier Gpu::tier() const {
    const Options& options = instance.options;
    if (properties.apiVersion < VK_API_VERSION_1_2) return Tier::off;
    if (options.tier) return std::min(*options.tier, system_bytes() != 0 ? Tier::all : Tier::spill);
    if (system_bytes() == 0) return options.budget != 0 ? Tier::spill : Tier::off;
    return options.budget == 0 && does_kernel_page() ? Tier::off : Tier::buffers;
}

void Gpu::present(VkPhysicalDeviceMemoryProperties& heaps,
                  VkPhysicalDeviceMemoryBudgetPropertiesEXT* budget) const {
    const uint64_t limit = instance.options.budget;
    for (uint32_t heap = 0; budget != nullptr && limit != 0 && heap < heaps.memoryHeapCount;
         ++heap) {
        if (is_video_heap(heap))
            budget->heapBudget[heap] = std::min(budget->heapBudget[heap], limit);
    }
    // Programs do not try an allocation that is larger than its heap. They also size their caches
    // by the heap, so a real card's is left as it is.
    constexpr uint64_t kLargestUsualAllocation = 1536 * core::kMiB;
    VkDeviceSize& size = heaps.memoryHeaps[video_heap()].size;
    if (size < kLargestUsualAllocation && tier() != Tier::off)
        size = std::min(size + system_bytes(), kLargestUsualAllocation);
}

}  // namespace vidmm::layers::memory
