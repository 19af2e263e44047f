// Opens a device for the tools and tests: a Vulkan driver or the host device, optionally behind the
// emulation of another GPU.
#pragma once

#include <vidmm/vidmm.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "devices/emulate/emulation.hpp"
#include "devices/functions.hpp"
#include "devices/host/host_device.hpp"

namespace vidmm::devices {

enum class Driver { vulkan, host };

struct GpuOptions {
    Driver driver = Driver::vulkan;
    uint32_t index = 0;  // Among the Vulkan driver's physical devices.
    std::optional<EmulationOptions> emulate;
    bool validate = false;  // With synchronization validation. Opening fails without the layer.
    HostOptions host;       // For Driver::host, which always checks and ignores `validate`.
};

struct PhysicalDeviceInfo {
    Driver driver = Driver::vulkan;
    uint32_t index = 0;
    VkPhysicalDeviceProperties properties{};
    std::string driver_name;  // With its version, as the driver words it.
    VkPhysicalDeviceMemoryProperties memory{};
    std::vector<uint64_t> heap_budgets;  // Empty without VK_EXT_memory_budget.
    std::vector<VkQueueFamilyProperties> queue_families;
    uint32_t features = 0;  // vidmm_feature_bits
    bool has_bc_compression = false;
    bool has_pageable_memory = false;  // VK_EXT_pageable_device_local_memory and its feature.
    bool is_portability_subset = false;
    std::string unusable_because;  // Empty if a Gpu can be opened on it.
};

// Throws std::runtime_error, with a message for the user, if there is no Vulkan loader or driver.
[[nodiscard]] std::vector<PhysicalDeviceInfo> list_physical_devices(Driver driver);

class Gpu {
public:
    // Throws std::runtime_error with a message for the user.
    explicit Gpu(const GpuOptions& options);
    ~Gpu();
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;

    // Device, functions, features and queues filled in; valid for as long as this object.
    [[nodiscard]] vidmm_manager_desc manager_desc() const;

    [[nodiscard]] const Functions& vk() const;
    [[nodiscard]] VkPhysicalDevice physical_device() const;
    [[nodiscard]] VkDevice device() const;
    // A graphics queue, then a transfer-only one if there is one. Where the emulation presents
    // families, one queue follows for each other family that takes commands, and with
    // EmulationOptions::sparse_binding for one that only binds. The second graphics queue of
    // HostOptions comes last, if the family has two. HostDevice numbers them alike.
    [[nodiscard]] const std::vector<vidmm_queue_desc>& queues() const;
    [[nodiscard]] std::string name() const;
    // As seen through the emulation when the device was opened.
    [[nodiscard]] const PhysicalDeviceInfo& info() const;

    // Always present: with no profile it passes the device's memory through and only counts.
    [[nodiscard]] Emulation& emulation();
    // Null on a Vulkan driver.
    [[nodiscard]] HostDevice* host();

    // What the validation layer, the emulation and the host device objected to since the last call.
    [[nodiscard]] std::vector<std::string> take_messages();
    // Destroys the device, so that take_messages also reports the objects that leaked.
    void close();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace vidmm::devices
