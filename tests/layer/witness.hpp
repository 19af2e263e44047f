// A layer right below the memory layer, which sees what that really asks of the driver. It also
// offers an extension that nobody knows.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace vidmm::test::witness {

inline constexpr const char* kMadeUpExtension = "VK_VIDMM_made_up";

// Where a buffer or image lies, by the binds that have been sent so far.
struct Place {
    double video_share = 0;    // Of the bytes that are bound.
    uint64_t moved_bytes = 0;  // Bound again, to other memory.
    bool is_sparse = false;
    float priority = 0;  // The lowest of its memory.
};

Place place_of(uint64_t resource, uint64_t offset = 0, uint64_t size = VK_WHOLE_SIZE);

struct Usage {
    uint64_t video_bytes = 0;
    uint64_t peak_video_bytes = 0;
    uint64_t allocations = 0;  // Live, of any type.
};

Usage usage_of(VkDevice device);

// Reported as the driver's identity from now on, unless it is 0.
void pretend_to_be(VkDriverId driver);

// The calls on this thread that could have waited for the GPU.
uint64_t waits();

}  // namespace vidmm::test::witness
