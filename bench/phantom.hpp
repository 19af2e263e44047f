// A function table whose memory, buffers, images and copies do not exist. It presents a discrete
// GPU with huge heaps, so that an allocator's own time and bookkeeping can be seen at any scale.
// It has two queue families. Nothing may be submitted through it, and a wait for a timeline value
// signals that value, as a GPU would in time. No call's cost depends on the number of objects.
#pragma once

#include <vulkan/vulkan_core.h>

namespace vidmm::bench {

// Everything else is left to `driver`.
PFN_vkGetInstanceProcAddr phantom_over(PFN_vkGetInstanceProcAddr driver);

}  // namespace vidmm::bench
