// Finds the Vulkan loader at run time, so that programs start without one.
#pragma once

#include <vulkan/vulkan_core.h>

namespace vidmm::devices {

// Null if there is no loader. It is never unloaded.
PFN_vkGetInstanceProcAddr load_vulkan();

}  // namespace vidmm::devices
