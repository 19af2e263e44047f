// The core's manager for one device, over the next layer's functions.
#pragma once

#include <vulkan/vk_layer.h>

#include "api/entry.hpp"
#include "layers/memory/device_plan.hpp"
#include "layers/memory/statistics.hpp"

namespace vidmm::layers::memory {

// What the parts of a device have in common. All that is not constant is under the device's lock.
struct Context {
    const Gpu gpu;
    VkDevice device;
    const NextDevice next;
    PFN_vkSetDeviceLoaderData set_loader_data;
    const bool may_place_mappings;
    // It falls to `spill` if binds are slow. Objects that are sparse by then stay so.
    std::atomic<Tier> tier;
    Statistics statistics;

    [[nodiscard]] const Options& options() const { return gpu.instance.options; }
    [[nodiscard]] VkQueue queue(QueueId id) const;
};

class Backend {
public:
    // `get_proc_addr` gives the next layer's functions, and command buffers that it can take.
    Backend(Context& context, const DevicePlan& plan, PFN_vkGetDeviceProcAddr get_proc_addr);
    ~Backend();
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;

    [[nodiscard]] core::Manager& core() const { return manager_->core; }
    [[nodiscard]] vulkan::VulkanDevice& device() const { return manager_->device; }
    [[nodiscard]] const core::Topology& topology() const { return device().topology(); }
    // Video memory that the program has from the driver directly comes off the user's budget.
    // `bytes` wraps around to take some away.
    void add_outside(uint64_t bytes);
    void count_spilled();
    // Whether something has had to leave video memory, or soon may.
    [[nodiscard]] bool is_short() const {
        return system_blocks_ != 0 || context_.statistics.has_used_half();
    }

    // Pages have moved since the last flush.
    bool has_moves = false;

private:
    void note(const vidmm_event& event);

    Context& context_;
    uint64_t outside_bytes_ = 0;
    uint32_t system_blocks_ = 0;
    vidmm_manager* manager_ = nullptr;
};

}  // namespace vidmm::layers::memory
