#include "device.hpp"

#include <gtest/gtest.h>

#include "devices/conventions.hpp"
#include "witness.hpp"

namespace vidmm::test {
namespace {

// Both are runs of VkBool32, from `first` to `last` in `wanted`.
bool has_all(const VkBool32* present, const VkBool32& first, const VkBool32& last) {
    return std::equal(&first, &last + 1, present, std::less_equal());
}

void skip_unless_met(const Stack& stack, const Needs& needs) {
    if (stack.instance == VK_NULL_HANDLE) throw std::runtime_error("there is no instance");
    if (stack.physical == VK_NULL_HANDLE) skip("the emulation's sparse binding needs lavapipe");
    for (const std::string name : needs.extensions) {
        const auto is_offered_by = [&](const char* layer) {
            const auto ask = [&](uint32_t* count, VkExtensionProperties* out) {
                vkEnumerateDeviceExtensionProperties(stack.physical, layer, count, out);
            };
            return devices::has_extension(devices::ask_list<VkExtensionProperties>(ask), name);
        };
        if (!is_offered_by(nullptr) && std::ranges::none_of(kLayers, is_offered_by))
            skip("the driver lacks " + name);
    }
    const auto families = devices::ask_list<VkQueueFamilyProperties>([&](uint32_t* n, auto* out) {
        vkGetPhysicalDeviceQueueFamilyProperties(stack.physical, n, out);
    });
    EXPECT_LT(std::ranges::max(needs.queues), families.size());
    if (stack.api < VK_API_VERSION_1_2) return;
    VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 present{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v12};
    vkGetPhysicalDeviceFeatures2(stack.physical, &present);
    if (!has_all(&present.features.robustBufferAccess, needs.features.robustBufferAccess,
                 needs.features.inheritedQueries) ||
        !has_all(&v12.samplerMirrorClampToEdge, needs.features12.samplerMirrorClampToEdge,
                 needs.features12.subgroupBroadcastDynamicId)) {
        skip("the driver lacks a feature that the test needs");
    }
}

}  // namespace

void full_barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier barrier{
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
        VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &barrier, 0, nullptr, 0, nullptr);
}

Device::Device(const Stack& stack, Needs needs) : parent(stack.physical), families(needs.queues) {
    skip_unless_met(stack, needs);
    vkGetPhysicalDeviceMemoryProperties(stack.physical, &memory_);

    std::map<uint32_t, uint32_t> counts;
    for (const uint32_t family : families) ++counts[family];
    const std::vector<float> priorities(families.size(), 1);
    std::vector<VkDeviceQueueCreateInfo> queue_infos;
    queue_infos.reserve(counts.size());
    for (const auto& [family, count] : counts) {
        queue_infos.push_back({VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family,
                               count, priorities.data()});
    }

    VkPhysicalDeviceVulkan13Features v13{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .pNext = needs.chain,
        .privateData = VK_TRUE,
        .synchronization2 = VK_TRUE,
        .dynamicRendering = VK_TRUE,
        .maintenance4 = VK_TRUE,
    };
    needs.features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    needs.features12.pNext = &v13;
    needs.features12.timelineSemaphore = VK_TRUE;
    const VkDeviceCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = stack.api >= VK_API_VERSION_1_3 ? &needs.features12 : needs.chain,
        .queueCreateInfoCount = static_cast<uint32_t>(queue_infos.size()),
        .pQueueCreateInfos = queue_infos.data(),
        .enabledExtensionCount = static_cast<uint32_t>(needs.extensions.size()),
        .ppEnabledExtensionNames = needs.extensions.data(),
        .pEnabledFeatures = &needs.features,
    };
    check(needs.create ? needs.create(stack.physical, info, &handle)
                       : vkCreateDevice(stack.physical, &info, nullptr, &handle));
    counts.clear();
    for (const uint32_t family : families)
        vkGetDeviceQueue(handle, family, counts[family]++, &queues.emplace_back());
}

// A program that has waited for its own work owes the layer no idle wait.
Device::~Device() {
    vkDestroyDevice(handle, nullptr);
}

uint32_t Device::memory_type(VkMemoryPropertyFlags flags, uint32_t bits) const {
    for (uint32_t type = 0; type < memory_.memoryTypeCount; ++type) {
        if ((bits >> type & 1) != 0 && (memory_.memoryTypes[type].propertyFlags & flags) == flags)
            return type;
    }
    throw std::runtime_error("no memory type fits");
}

Memory Device::allocate(uint64_t size, VkMemoryPropertyFlags flags, uint32_t bits,
                        const void* chain) const {
    return make(vkAllocateMemory, vkFreeMemory,
                {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, size, memory_type(flags, bits)});
}

void* Device::map(VkDeviceMemory memory) const {
    void* pointer = nullptr;
    check(vkMapMemory(handle, memory, 0, VK_WHOLE_SIZE, 0, &pointer));
    return pointer;
}

Owned<VkSemaphore> Device::timeline() const {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    return make(vkCreateSemaphore, vkDestroySemaphore,
                {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
}

Owned<VkFence> Device::fence() const {
    return make(vkCreateFence, vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
}

void Device::signal(Point point) const {
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                     point.semaphore, point.value};
    check(vkSignalSemaphore(handle, &info));
    // Older validation layers stall on a signal of the host's that the host has not seen.
    wait(point);
}

void Device::wait(Point point) const {
    const VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
    check(vkWaitSemaphores(handle, &info, UINT64_MAX));
}

void Device::wait(VkFence fence) const {
    check(vkWaitForFences(handle, 1, &fence, VK_TRUE, UINT64_MAX));
}

Commands Device::record(const Recorder& recorder, size_t queue, VkCommandBufferLevel level) const {
    const auto pool = make(vkCreateCommandPool, vkDestroyCommandPool,
                           {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                            VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, families[queue]});
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool, level, 1};
    Commands commands{.keeper = pool.keeper};
    check(vkAllocateCommandBuffers(handle, &info, &commands.handle));
    record_again(commands, recorder);
    return commands;
}

void Device::record_again(VkCommandBuffer commands, const Recorder& recorder) const {
    const VkCommandBufferInheritanceInfo nothing{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                         VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &nothing};
    check(vkBeginCommandBuffer(commands, &begin));
    full_barrier(commands);
    recorder(commands);
    full_barrier(commands);
    check(vkEndCommandBuffer(commands));
}

void Device::submit(VkCommandBuffer commands, const Order& order) const {
    const auto& [queue, wait, signal, fence, uses_submit2] = order;
    const uint32_t waits = wait.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const uint32_t signals = signal.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const uint32_t buffers = commands != VK_NULL_HANDLE ? 1 : 0;
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const uint64_t waits_before = witness::waits();
    if (uses_submit2) {
        const auto type = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO;
        const VkSemaphoreSubmitInfo before{type, nullptr, wait.semaphore, wait.value, stage};
        const VkSemaphoreSubmitInfo after{type, nullptr, signal.semaphore, signal.value, stage};
        const VkCommandBufferSubmitInfo work{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr,
                                             commands};
        const VkSubmitInfo2 info{VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                                 nullptr,
                                 0,
                                 waits,
                                 &before,
                                 buffers,
                                 &work,
                                 signals,
                                 &after};
        check(vkQueueSubmit2(queues[queue], 1, &info, fence));
    } else {
        const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                   nullptr,
                                                   waits,
                                                   &wait.value,
                                                   signals,
                                                   &signal.value};
        const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                wait.value + signal.value != 0 ? &values : nullptr,
                                waits,
                                &wait.semaphore,
                                &stage,
                                buffers,
                                &commands,
                                signals,
                                &signal.semaphore};
        check(vkQueueSubmit(queues[queue], 1, &info, fence));
    }
    EXPECT_EQ(witness::waits(), waits_before) << "the layer waited inside a submit";
}

void Device::run(VkCommandBuffer commands, size_t queue) const {
    const auto done = fence();
    submit(commands, {.queue = queue, .fence = done});
    wait(done);
}

void Device::run(const Recorder& recorder, size_t queue) const {
    run(record(recorder, queue), queue);
}

void Device::run_empty(int times) const {
    const Commands nothing = record([](VkCommandBuffer) {});
    for (int i = 0; i < times; ++i) run(nothing);
}

}  // namespace vidmm::test
