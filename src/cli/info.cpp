// vidmm info: the devices, their heaps and budgets, what each lets vidmm do, and the profiles.
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "devices/gpu.hpp"

namespace vidmm::cli {
namespace {

using devices::PhysicalDeviceInfo;

struct Heap {
    uint64_t size = 0;
    uint64_t budget = 0;
    bool is_video = false;
    bool is_mappable = false;
};

struct Capability {
    const char* key;
    const char* meaning;
    bool available;
};

std::vector<Heap> heaps_of(const PhysicalDeviceInfo& device) {
    std::vector<Heap> heaps;
    for (uint32_t i = 0; i < device.memory.memoryHeapCount; ++i) {
        const VkMemoryHeap& heap = device.memory.memoryHeaps[i];
        const uint64_t reported = device.heap_budgets.empty() ? heap.size : device.heap_budgets[i];
        heaps.push_back({heap.size, std::min(reported, heap.size),
                         (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0});
    }
    for (uint32_t i = 0; i < device.memory.memoryTypeCount; ++i) {
        const VkMemoryType& type = device.memory.memoryTypes[i];
        if ((type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0) {
            heaps[type.heapIndex].is_mappable = true;
        }
    }
    return heaps;
}

std::vector<Capability> capabilities_of(const PhysicalDeviceInfo& device) {
    const auto has = [&](uint32_t feature) { return (device.features & feature) != 0; };
    const std::vector<Heap> heaps = heaps_of(device);
    const auto is_mappable_video = [](const Heap& heap) {
        return heap.is_video && heap.is_mappable;
    };
    return {
        {"paging", "paging to a separate system heap",
         !std::ranges::all_of(heaps, &Heap::is_video)},
        {"mappable_video_memory", "dynamic buffers in video memory",
         std::ranges::any_of(heaps, is_mappable_video)},
        {"memory_budget", "following the driver's budget", has(VIDMM_FEATURE_MEMORY_BUDGET)},
        {"memory_priority", "passing priorities to the driver", has(VIDMM_FEATURE_MEMORY_PRIORITY)},
        {"device_address", "buffer device addresses", has(VIDMM_FEATURE_DEVICE_ADDRESS)},
        {"host_import", "wrapping host memory", has(VIDMM_FEATURE_HOST_IMPORT)},
        {"external_memory", "sharing with other processes", has(VIDMM_FEATURE_EXTERNAL_MEMORY)},
        {"bc_compression", "BC-compressed images", device.has_bc_compression},
    };
}

// As --device takes it.
std::string selector_of(const PhysicalDeviceInfo& device) {
    return device.driver == devices::Driver::host ? "host" : fmt::format("vulkan:{}", device.index);
}

std::string api_version_of(const PhysicalDeviceInfo& device) {
    const uint32_t version = device.properties.apiVersion;
    return fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                       VK_API_VERSION_PATCH(version));
}

void print_device(const PhysicalDeviceInfo& device) {
    fmt::print("{}: {}\n", selector_of(device), device.properties.deviceName);
    fmt::print("  Driver: {}, Vulkan {}\n", device.driver_name, api_version_of(device));
    if (!device.unusable_because.empty()) fmt::print("  Unusable: {}\n", device.unusable_because);
    fmt::print("  Queue families: {}\n", device.queue_families.size());
    size_t index = 0;
    for (const Heap& heap : heaps_of(device)) {
        fmt::print("  Heap {}: {} of {}{} memory, budget {}\n", index++, format_bytes(heap.size),
                   heap.is_mappable ? "mappable " : "", heap.is_video ? "video" : "system",
                   format_bytes(heap.budget));
    }
    fmt::print("  Features:\n");
    for (const Capability& capability : capabilities_of(device)) {
        fmt::print("    {:3}  {}\n", capability.available ? "yes" : "no", capability.meaning);
    }
}

nlohmann::json device_json(const PhysicalDeviceInfo& device) {
    nlohmann::json json{
        {"device", selector_of(device)},
        {"name", std::string(device.properties.deviceName)},
        {"driver", device.driver_name},
        {"api_version", api_version_of(device)},
        {"usable", device.unusable_because.empty()},
        {"queue_families", device.queue_families.size()},
    };
    if (!device.unusable_because.empty()) json["unusable_because"] = device.unusable_because;
    for (const Heap& heap : heaps_of(device)) {
        json["heaps"].push_back({{"size_bytes", heap.size},
                                 {"budget_bytes", heap.budget},
                                 {"video", heap.is_video},
                                 {"mappable", heap.is_mappable}});
    }
    for (const Capability& capability : capabilities_of(device)) {
        json["features"][capability.key] = capability.available;
    }
    return json;
}

void print_profiles() {
    fmt::print("\nProfiles for --emulate:\n");
    for (const devices::Profile profile : devices::kAllProfiles) {
        const devices::ProfileInfo info = devices::describe_profile(profile);
        fmt::print("  {:16}  {}\n", info.name, info.summary);
    }
}

nlohmann::json profile_json(devices::Profile profile) {
    const devices::ProfileInfo info = devices::describe_profile(profile);
    nlohmann::json json{
        {"name", info.name}, {"summary", info.summary}, {"paging", !info.is_integrated}};
    if (!info.source.empty()) json["source"] = info.source;
    return json;
}

Exit run_info(bool as_json) {
    std::vector<PhysicalDeviceInfo> found;
    std::string vulkan_error;
    try {
        found = devices::list_physical_devices(devices::Driver::vulkan);
    } catch (const std::runtime_error& error) {
        vulkan_error = error.what();  // The host device still works.
    }
    for (PhysicalDeviceInfo& host : devices::list_physical_devices(devices::Driver::host)) {
        found.push_back(std::move(host));
    }

    if (as_json) {
        nlohmann::json json;
        for (const PhysicalDeviceInfo& device : found) {
            json["devices"].push_back(device_json(device));
        }
        for (const devices::Profile profile : devices::kAllProfiles)
            json["profiles"].push_back(profile_json(profile));
        if (!vulkan_error.empty()) json["vulkan_error"] = vulkan_error;
        fmt::print("{}\n", json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
        return Exit::ok;
    }
    if (!vulkan_error.empty()) fmt::print("vulkan: {}\n\n", vulkan_error);
    for (const PhysicalDeviceInfo& device : found) {
        if (&device != &found.front()) fmt::print("\n");
        print_device(device);
    }
    fmt::print("\nnull: the host device with no memory behind it, for `vidmm replay`\n");
    print_profiles();
    return Exit::ok;
}

}  // namespace

Command info_command() {
    const auto as_json = std::make_shared<bool>(false);
    return {"info",
            "List the devices with their heaps and features, and the GPUs that can be emulated",
            {{"--json", as_json.get(), "Print one JSON object"}},
            [as_json] { return run_info(*as_json); }};
}

}  // namespace vidmm::cli
