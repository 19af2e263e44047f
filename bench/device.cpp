#include "device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "phantom.hpp"

// The loader's. Gpu's own function table always passes through the emulation.
extern "C" VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL vkGetInstanceProcAddr(VkInstance, const char*);

namespace vidmm::bench {
namespace {

devices::GpuOptions gpu_options(Path path) {
    devices::GpuOptions options;
    if (path == Path::discrete) options.emulate = {.profile = devices::Profile::discrete};
    return options;
}

}  // namespace

void fail(vidmm_result result) {
    throw std::runtime_error(fmt::format("vidmm gave {}", vidmm_result_name(result)));
}

void fail(VkResult result) {
    throw std::runtime_error(fmt::format("Vulkan gave VkResult {}", static_cast<int>(result)));
}

Device::Device(Path path) : gpu_(gpu_options(path)) {
    desc = gpu_.manager_desc();
    desc.queue_count = 1;
    if (path == Path::direct) desc.get_instance_proc_addr = vkGetInstanceProcAddr;
    if (path == Path::phantom) desc.get_instance_proc_addr = phantom_over(vkGetInstanceProcAddr);
    // VMA is not told of these extensions either.
    desc.features = 0;
    vk.load_instance(desc.get_instance_proc_addr, desc.instance);
    vk.load_device(desc.device);
    desc.get_device_proc_addr = vk.vkGetDeviceProcAddr;
}

uint64_t Device::committed() {
    const devices::Emulation& emulation = gpu_.emulation();
    uint64_t bytes = 0;
    for (uint32_t heap = 0; heap < emulation.memory_properties().memoryHeapCount; ++heap) {
        bytes += emulation.heap_usage(heap).committed;
    }
    return bytes;
}

VkDeviceMemory Device::allocate(uint64_t size, uint32_t allowed, bool local) const {
    VkPhysicalDeviceMemoryProperties properties{};
    vk.vkGetPhysicalDeviceMemoryProperties(desc.physical_device, &properties);
    for (uint32_t type = 0; type < properties.memoryTypeCount; ++type) {
        const bool is_local =
            (properties.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
        if ((allowed >> type & 1) == 0 || is_local != local) continue;
        const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, size,
                                        type};
        VkDeviceMemory memory = VK_NULL_HANDLE;
        check(vk.vkAllocateMemory(desc.device, &info, nullptr, &memory));
        return memory;
    }
    fail(VK_ERROR_FEATURE_NOT_PRESENT);
}

void Pacer::submit(VkSemaphore timeline, uint64_t value) {
    timeline_ = timeline;
    submitted_ = value;
}

void Pacer::end_frame() {
    signal(frame_ends_.front());
    std::shift_left(frame_ends_.begin(), frame_ends_.end(), 1);
    frame_ends_.back() = submitted_;
}

void Pacer::finish() {
    signal(submitted_);
}

void Pacer::signal(uint64_t value) {
    if (value <= signalled_) return;
    signalled_ = value;
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, timeline_,
                                     value};
    // A failure would show as a wait that times out.
    device_.vk.vkSignalSemaphore(device_.desc.device, &info);
}

Timeline::Timeline(const Device& device) : device_(device), pacer_(device) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    check(device.vk.vkCreateSemaphore(device.desc.device, &info, nullptr, &semaphore_));
}

Timeline::~Timeline() {
    device_.vk.vkDeviceWaitIdle(device_.desc.device);
    device_.vk.vkDestroySemaphore(device_.desc.device, semaphore_, nullptr);
}

uint64_t Timeline::end_frame() {
    pacer_.submit(semaphore_, ++value_);
    pacer_.end_frame();
    uint64_t finished = 0;
    check(device_.vk.vkGetSemaphoreCounterValue(device_.desc.device, semaphore_, &finished));
    return finished;
}

uint64_t Timeline::submit(VkCommandBuffer commands) {
    ++value_;
    const VkTimelineSemaphoreSubmitInfo values{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &value_};
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &values,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &semaphore_};
    check(device_.vk.vkQueueSubmit(device_.desc.queues[0].queue, 1, &info, VK_NULL_HANDLE));
    return value_;
}

void Timeline::wait(uint64_t value) const {
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &semaphore_,
                                   .pValues = &value};
    check(device_.vk.vkWaitSemaphores(device_.desc.device, &info, UINT64_MAX));
}

Commands::Commands(const Device& device) : device_(device) {
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       .queueFamilyIndex = device.desc.queues[0].family};
    check(device.vk.vkCreateCommandPool(device.desc.device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_,
                                           .commandBufferCount = kFramesInFlight};
    check(device.vk.vkAllocateCommandBuffers(device.desc.device, &info, buffers_.data()));
}

Commands::~Commands() {
    device_.vk.vkDeviceWaitIdle(device_.desc.device);
    device_.vk.vkDestroyCommandPool(device_.desc.device, pool_, nullptr);
}

VkCommandBuffer Commands::begin(uint64_t frame) const {
    VkCommandBuffer commands = buffers_[frame % kFramesInFlight];
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(device_.vk.vkBeginCommandBuffer(commands, &info));
    return commands;
}

}  // namespace vidmm::bench
