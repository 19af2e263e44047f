#include "devices/rig.hpp"

#include <algorithm>

namespace vidmm::devices::test {

Bytes pattern(size_t size, uint32_t seed) {
    Bytes bytes(size);
    for (uint8_t& byte : bytes) {
        seed = seed * 1664525 + 1013904223;
        // Four of these are a valid depth, and none is the byte that a corruption writes.
        byte = static_cast<uint8_t>(1 + (seed >> 16) % (Emulation::kCorruptByte - 1));
    }
    return bytes;
}

GpuOptions on(Driver driver, const EmulationOptions& emulate) {
    return {.driver = driver, .emulate = emulate, .validate = true};
}

GpuOptions on_host(const HostOptions& host) {
    return {.driver = Driver::host, .host = host};
}

VkImageCreateInfo image_info(VkFormat format, VkExtent3D extent, uint32_t mips, uint32_t layers) {
    return {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = extent.depth > 1    ? VK_IMAGE_TYPE_3D
                     : extent.height > 1 ? VK_IMAGE_TYPE_2D
                                         : VK_IMAGE_TYPE_1D,
        .format = format,
        .extent = extent,
        .mipLevels = mips,
        .arrayLayers = layers,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    };
}

std::string driver_name(const testing::TestParamInfo<Driver>& info) {
    return info.param == Driver::host ? "host" : "vulkan";
}

Rig::Rig(const GpuOptions& options)
    : gpu(options), vk(gpu.vk()), device(gpu.device()), emulation(gpu.emulation()) {
    for (const vidmm_queue_desc& queue : gpu.queues()) {
        const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                           VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                           queue.family};
        EXPECT_EQ(vk.vkCreateCommandPool(device, &info, nullptr, &pools_.emplace_back()),
                  VK_SUCCESS);
    }
}

Rig::~Rig() {
    emulation.clear_faults();
    if (HostDevice* host = gpu.host()) host->run_all();
    vk.vkDeviceWaitIdle(device);
    for (VkCommandPool pool : pools_) vk.vkDestroyCommandPool(device, pool, nullptr);
    for (VkBuffer buffer : buffers_) vk.vkDestroyBuffer(device, buffer, nullptr);
    for (VkImage image : images_) vk.vkDestroyImage(device, image, nullptr);
    for (VkDeviceMemory memory : memories_) vk.vkFreeMemory(device, memory, nullptr);
    for (VkSemaphore semaphore : semaphores_) vk.vkDestroySemaphore(device, semaphore, nullptr);
    for (VkFence fence : fences_) vk.vkDestroyFence(device, fence, nullptr);
    gpu.close();
    for (const std::string& message : gpu.take_messages()) ADD_FAILURE() << message;
}

testing::AssertionResult Rig::reported(std::string_view text) {
    const std::vector<std::string> messages = gpu.take_messages();
    if (messages.empty()) return testing::AssertionFailure() << "nothing was reported";
    for (const std::string& message : messages) {
        if (message.find(text) == std::string::npos) return testing::AssertionFailure() << message;
    }
    return testing::AssertionSuccess();
}

uint32_t Rig::memory_type(VkMemoryPropertyFlags flags) {
    const VkPhysicalDeviceMemoryProperties& memory = gpu.info().memory;
    uint32_t type = 0;
    while (type < memory.memoryTypeCount &&
           (memory.memoryTypes[type].propertyFlags & flags) != flags) {
        ++type;
    }
    return type;
}

VkResult Rig::try_allocate(uint64_t size, uint32_t type, VkDeviceMemory* out, const void* next) {
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, size, type};
    const VkResult result = vk.vkAllocateMemory(device, &info, nullptr, out);
    if (result == VK_SUCCESS) memories_.push_back(*out);
    return result;
}

VkDeviceMemory Rig::allocate(uint64_t size, uint32_t type, const void* next) {
    VkDeviceMemory memory = VK_NULL_HANDLE;
    EXPECT_EQ(try_allocate(size, type, &memory, next), VK_SUCCESS);
    return memory;
}

VkBuffer Rig::unbound_buffer(uint64_t size, VkBufferUsageFlags extra_usage) {
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | extra_usage,
    };
    EXPECT_EQ(vk.vkCreateBuffer(device, &info, nullptr, &buffers_.emplace_back()), VK_SUCCESS);
    return buffers_.back();
}

MappedBuffer Rig::buffer(const Bytes& contents, std::optional<uint32_t> type) {
    VkBuffer handle = unbound_buffer(contents.size());
    VkMemoryRequirements needs;
    vk.vkGetBufferMemoryRequirements(device, handle, &needs);
    VkDeviceMemory memory =
        allocate(needs.size, type.value_or(memory_type(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)));
    EXPECT_EQ(vk.vkBindBufferMemory(device, handle, memory, 0), VK_SUCCESS);
    void* data = nullptr;
    EXPECT_EQ(vk.vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &data), VK_SUCCESS);
    std::copy(contents.begin(), contents.end(), static_cast<uint8_t*>(data));
    return {handle, memory, static_cast<uint8_t*>(data), contents.size()};
}

VkImage Rig::unbound_image(const VkImageCreateInfo& info) {
    EXPECT_EQ(vk.vkCreateImage(device, &info, nullptr, &images_.emplace_back()), VK_SUCCESS);
    return images_.back();
}

VkImage Rig::image(const VkImageCreateInfo& info) {
    VkImage handle = unbound_image(info);
    EXPECT_EQ(vk.vkBindImageMemory(device, handle, allocate(requirements(handle).size, 0), 0),
              VK_SUCCESS);
    return handle;
}

VkMemoryRequirements Rig::requirements(VkImage image) {
    const VkImageMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
                                              nullptr, image};
    VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    vk.vkGetImageMemoryRequirements2(device, &info, &needs);
    return needs.memoryRequirements;
}

VkSemaphore Rig::timeline() {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    EXPECT_EQ(vk.vkCreateSemaphore(device, &info, nullptr, &semaphores_.emplace_back()),
              VK_SUCCESS);
    return semaphores_.back();
}

VkFence Rig::fence() {
    const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    EXPECT_EQ(vk.vkCreateFence(device, &info, nullptr, &fences_.emplace_back()), VK_SUCCESS);
    return fences_.back();
}

void Rig::free(VkDeviceMemory memory) {
    std::erase(memories_, memory);
    vk.vkFreeMemory(device, memory, nullptr);
}

void Rig::destroy(VkBuffer buffer) {
    std::erase(buffers_, buffer);
    vk.vkDestroyBuffer(device, buffer, nullptr);
}

VkCommandBuffer Rig::record(const Record& body, uint32_t queue) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pools_.at(queue), VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    EXPECT_EQ(vk.vkAllocateCommandBuffers(device, &info, &commands), VK_SUCCESS);
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    EXPECT_EQ(vk.vkBeginCommandBuffer(commands, &begin), VK_SUCCESS);
    body(commands);
    EXPECT_EQ(vk.vkEndCommandBuffer(commands), VK_SUCCESS);
    return commands;
}

VkResult Rig::submit(const Submit& work) {
    const uint32_t waits = work.wait.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const uint32_t signals = work.signal.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const VkTimelineSemaphoreSubmitInfo values{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = waits,
        .pWaitSemaphoreValues = &work.wait.value,
        .signalSemaphoreValueCount = signals,
        .pSignalSemaphoreValues = &work.signal.value,
    };
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &values,
        .waitSemaphoreCount = waits,
        .pWaitSemaphores = &work.wait.semaphore,
        .pWaitDstStageMask = &work.wait_stage,
        .commandBufferCount = work.commands != VK_NULL_HANDLE ? 1U : 0U,
        .pCommandBuffers = &work.commands,
        .signalSemaphoreCount = signals,
        .pSignalSemaphores = &work.signal.semaphore,
    };
    return vk.vkQueueSubmit(gpu.queues().at(work.queue).queue, 1, &info, work.fence);
}

void Rig::run(const Record& body, uint32_t queue) {
    VkCommandBuffer commands = record(
        [&](VkCommandBuffer recording) {
            barrier(recording);
            body(recording);
            barrier(recording);
        },
        queue);
    EXPECT_EQ(submit({queue, commands}), VK_SUCCESS);
    EXPECT_EQ(vk.vkQueueWaitIdle(gpu.queues().at(queue).queue), VK_SUCCESS);
}

VkResult Rig::wait(Point point, uint64_t timeout_ns) {
    const VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
    return vk.vkWaitSemaphores(device, &info, timeout_ns);
}

VkResult Rig::signal(Point point) {
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                     point.semaphore, point.value};
    return vk.vkSignalSemaphore(device, &info);
}

uint64_t Rig::value(VkSemaphore semaphore) {
    uint64_t now = 0;
    EXPECT_EQ(vk.vkGetSemaphoreCounterValue(device, semaphore, &now), VK_SUCCESS);
    return now;
}

void Rig::barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier all{
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
        VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                            VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all,
                            0, nullptr, 0, nullptr);
}

void Rig::transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to,
                     VkImageAspectFlags aspects, uint32_t from_family, uint32_t to_family) {
    const VkImageMemoryBarrier change{
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = from_family,
        .dstQueueFamilyIndex = to_family,
        .image = image,
        .subresourceRange = {aspects, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS},
    };
    vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                            VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1, &change);
}

Record Rig::copy(const MappedBuffer& from, const MappedBuffer& to) {
    return [this, from, to](VkCommandBuffer commands) {
        const VkBufferCopy region{0, 0, from.size};
        vk.vkCmdCopyBuffer(commands, from.handle, to.handle, 1, &region);
    };
}

}  // namespace vidmm::devices::test
