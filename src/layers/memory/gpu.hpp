// An instance, and what the layer makes of one of its GPUs before there is a device.
#pragma once

#include <vector>

#include "layers/memory/next.hpp"
#include "layers/memory/options.hpp"

namespace vidmm::layers::memory {

struct Instance {
    VkInstance handle;
    NextInstance next;
    Options options;
};

struct Gpu {
    Gpu(const Instance& owner, VkPhysicalDevice physical_device);

    // The most that the layer does here, whatever a device enables.
    [[nodiscard]] Tier tier() const;
    // The first that is device-local. A window for mapping comes after it.
    [[nodiscard]] uint32_t video_heap() const;
    [[nodiscard]] bool is_video_heap(uint32_t heap) const;
    [[nodiscard]] bool is_video_type(uint32_t type) const {
        return is_video_heap(memory.memoryTypes[type].heapIndex);
    }
    // 0 where all memory is the same.
    [[nodiscard]] uint64_t system_bytes() const;
    // Changes the driver's answers into those that the program is given.
    void present(VkPhysicalDeviceMemoryProperties& heaps,
                 VkPhysicalDeviceMemoryBudgetPropertiesEXT* budget) const;

    const Instance& instance;
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties{};
    VkPhysicalDeviceMemoryProperties memory{};

private:
    [[nodiscard]] bool does_kernel_page() const;
};

}  // namespace vidmm::layers::memory
