#include "devices/host/host_device.hpp"

#include <chrono>

#include "devices/host/scheduler.hpp"

namespace vidmm::devices {
namespace host {
namespace {

template <class Handle>
PFN_vkVoidFunction get_proc_addr(Handle, const char* name) {
    static const EntryPoint own[] = {
        VIDMM_ENTRY(vkGetInstanceProcAddr, get_proc_addr<VkInstance>),
        VIDMM_ENTRY(vkGetDeviceProcAddr, get_proc_addr<VkDevice>),
    };
    return find_entry_point({own, physical_device_entry_points(), memory_entry_points(),
                             resource_entry_points(), command_entry_points(), queue_entry_points()},
                            name);
}

}  // namespace

Device::Device(const HostOptions& host_options, MessageLog& message_log)
    : options(host_options), log(message_log), execution(host_options.execution) {
    std::vector<uint32_t> family_of_queue = options.queue_families;
    if (family_of_queue.empty()) {
        family_of_queue = {0, 1};
        if (options.second_graphics_queue) family_of_queue.push_back(0);
    }
    constexpr VkQueueFlags kEverything = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT |
                                         VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT;
    families.resize(size_t{1} + *std::max_element(family_of_queue.begin(), family_of_queue.end()),
                    {kEverything, 0, 0, {1, 1, 1}});
    if (options.queue_families.empty()) families[1].queueFlags = VK_QUEUE_TRANSFER_BIT;
    for (const uint32_t family : family_of_queue) {
        Lane& commands = lanes.emplace_back(Lane{lanes.size(), family, false});
        Lane& binds = lanes.emplace_back(Lane{lanes.size(), family, true});
        queues.push_back({{this}, family, commands, binds});
        ++families[family].queueCount;
    }
}

}  // namespace host

HostDevice::HostDevice(const HostOptions& options, MessageLog& log)
    : device_(std::make_unique<host::Device>(options, log)) {}

HostDevice::~HostDevice() = default;

PFN_vkGetInstanceProcAddr HostDevice::get_instance_proc_addr() {
    return host::get_proc_addr<VkInstance>;
}

VkInstance HostDevice::instance() const {
    return reinterpret_cast<VkInstance>(&device_->dispatchable);
}

void HostDevice::set_execution(Execution execution) {
    const std::lock_guard lock(device_->mutex);
    device_->execution = execution;
    host::notify_progress(*device_);
}

bool HostDevice::step(uint32_t queue) {
    const std::lock_guard lock(device_->mutex);
    const host::Queue& found = device_->queues.at(queue);
    return host::step(*device_, found.commands) || host::step(*device_, found.binds);
}

size_t HostDevice::run_all() {
    const std::lock_guard lock(device_->mutex);
    return host::run_all(*device_);
}

size_t HostDevice::pending(uint32_t queue) const {
    const std::lock_guard lock(device_->mutex);
    return device_->queues.at(queue).pending();
}

bool HostDevice::backs_memory() const {
    return device_->options.backs_memory;
}

bool HostDevice::is_mapped(VkDeviceMemory memory) const {
    const std::lock_guard lock(device_->mutex);
    const host::Memory* found = device_->memories.find(memory);
    return found != nullptr && found->is_mapped;
}

void HostDevice::drop_contents(VkDeviceMemory memory) {
    const std::lock_guard lock(device_->mutex);
    const host::Memory* found = device_->memories.find(memory);
    if (found != nullptr && found->pages) drop_pages(found->pages);
}

bool HostDevice::await_blocked(size_t count, uint64_t timeout_ns) const {
    std::unique_lock lock(device_->mutex);
    return device_->blocked_changed.wait_for(lock, std::chrono::nanoseconds(timeout_ns),
                                             [&] { return device_->blocked >= count; });
}

}  // namespace vidmm::devices
