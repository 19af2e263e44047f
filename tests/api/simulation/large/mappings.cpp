#include "api/simulation/large/mappings.hpp"

#include <map>
#include <string_view>
#include <utility>

#include "support/call.hpp"

namespace vidmm::test::simulation {
namespace {

// A Vulkan function carries no context.
PFN_vkGetDeviceProcAddr unwatched_get_proc = nullptr;
PFN_vkMapMemory unwatched_map = nullptr;
PFN_vkFreeMemory unwatched_free = nullptr;
std::map<const void*, VkDeviceMemory> mapped_at;

VkResult map_and_note(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                      VkDeviceSize size, VkMemoryMapFlags flags, void** data) {
    const VkResult result = unwatched_map(device, memory, offset, size, flags, data);
    if (result == VK_SUCCESS) mapped_at[*data] = memory;
    return result;
}

void free_and_forget(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* host) {
    std::erase_if(mapped_at, [&](const auto& entry) { return entry.second == memory; });
    unwatched_free(device, memory, host);
}

PFN_vkVoidFunction get_mapping_proc(VkDevice device, const char* name) {
    const PFN_vkVoidFunction real = unwatched_get_proc(device, name);
    if (name == std::string_view("vkMapMemory")) {
        unwatched_map = reinterpret_cast<PFN_vkMapMemory>(real);
        return reinterpret_cast<PFN_vkVoidFunction>(map_and_note);
    }
    if (name != std::string_view("vkFreeMemory")) return real;
    unwatched_free = reinterpret_cast<PFN_vkFreeMemory>(real);
    return reinterpret_cast<PFN_vkVoidFunction>(free_and_forget);
}

}  // namespace

void watch_mappings(vidmm_manager_desc& desc) {
    mapped_at.clear();
    unwatched_get_proc = std::exchange(desc.get_device_proc_addr, get_mapping_proc);
}

VkDeviceMemory memory_at(const void* pointer) {
    const auto after = mapped_at.upper_bound(pointer);
    REQUIRE(after != mapped_at.begin());
    return std::prev(after)->second;
}

}  // namespace vidmm::test::simulation
