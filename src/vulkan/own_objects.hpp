// Buffers and images that the caller has made: their requirements, and binding them.
#pragma once

#include "core/gpu/device.hpp"
#include "vulkan/dispatch.hpp"

namespace vidmm::vulkan {

// One of the two is null.
struct OwnObject {
    struct Requirements {
        VkMemoryRequirements memory;
        core::Dedication dedication;
    };

    [[nodiscard]] Requirements requirements(const Dispatch& vk) const;
    void bind(const Dispatch& vk, const vidmm_memory_range& range) const;

    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
};

}  // namespace vidmm::vulkan
