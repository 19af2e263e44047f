// A Vulkan instance, of the loader or of the host device, and what its devices can do.
#pragma once

#include <memory>
#include <vector>

#include "devices/gpu.hpp"
#include "devices/message_log.hpp"

namespace vidmm::devices {

// The headers name it only among the beta extensions.
inline constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

class Instance {
public:
    // Throws std::runtime_error with a message for the user.
    Instance(const GpuOptions& options, MessageLog& log);
    ~Instance();
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;

    [[nodiscard]] VkInstance handle() const { return handle_; }
    [[nodiscard]] const Functions& vk() const { return vk_; }
    [[nodiscard]] HostDevice* host() const { return host_.get(); }
    [[nodiscard]] bool needs_timeline_mirror() const { return needs_timeline_mirror_; }
    [[nodiscard]] bool has_debug_utils() const { return messenger_ != VK_NULL_HANDLE; }
    [[nodiscard]] std::vector<VkPhysicalDevice> physical_devices() const;

private:
    void open_vulkan(bool validate, MessageLog& log);

    std::unique_ptr<HostDevice> host_;
    VkInstance handle_ = VK_NULL_HANDLE;
    VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
    Functions vk_;
    bool needs_timeline_mirror_ = false;
};

// Leaves `driver` and `index` to the caller.
PhysicalDeviceInfo describe_physical_device(const Functions& vk, VkPhysicalDevice device);

}  // namespace vidmm::devices
