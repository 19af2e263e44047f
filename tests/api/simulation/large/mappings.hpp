// Notes what the manager maps, so that a pointer tells which block it is in.
#pragma once

#include <vidmm/vidmm.h>

namespace vidmm::test::simulation {

// For RigOptions::adjust. It serves one manager at a time.
void watch_mappings(vidmm_manager_desc& desc);
// The pointer is one that the manager gave, and is still valid.
VkDeviceMemory memory_at(const void* pointer);

}  // namespace vidmm::test::simulation
