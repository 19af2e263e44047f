#include "commands.hpp"

namespace engine {
namespace {

constexpr VkPipelineStageFlags kAllStages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

void copy_image(const Device& vk, VkCommandBuffer commands, VkImage old, Resource& resource) {
    constexpr VkImageLayout kSource = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    constexpr VkImageLayout kTarget = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    const Mips mips = resource.loaded();
    const VkImageSubresourceRange range = resource.range_of(mips);
    std::vector<VkImageCopy> regions;
    for (uint32_t mip = mips.first; mip < mips.end; ++mip) {
        const VkImageSubresourceLayers layers{range.aspectMask, mip, 0, 1};
        regions.push_back({layers, {}, layers, {}, resource.extent_of(mip)});
    }
    VkImage image = resource.storage.image;
    record_barrier(vk, commands, old, range, {resource.layout, kSource});
    record_barrier(vk, commands, image, range, {VK_IMAGE_LAYOUT_UNDEFINED, kTarget});
    vk.vkCmdCopyImage(commands, old, kSource, image, kTarget, range.levelCount, regions.data());
    resource.layout = kTarget;
}

}  // namespace

CommandPool::CommandPool(const Device& vk, uint32_t family, uint32_t count)
    : vk_(vk),
      pool_(vk.make(vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
                    {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                     VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, family})),
      fence_(vk.make(vk.vkCreateFence, vk.vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO})),
      buffers_(count) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool_.get(), VK_COMMAND_BUFFER_LEVEL_PRIMARY, count};
    require_success(vk.vkAllocateCommandBuffers(vk.handle, &info, buffers_.data()),
                    "allocate command buffers");
}

void CommandPool::begin() {
    require_success(vk_.vkResetCommandPool(vk_.handle, pool_.get(), 0), "reset commands");
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                        VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    for (VkCommandBuffer buffer : buffers_)
        require_success(vk_.vkBeginCommandBuffer(buffer, &info), "begin commands");
}

void CommandPool::end() {
    for (VkCommandBuffer buffer : buffers_)
        require_success(vk_.vkEndCommandBuffer(buffer), "end commands");
}

void CommandPool::wait() {
    VkFence done = fence();
    require_success(vk_.vkWaitForFences(vk_.handle, 1, &done, VK_TRUE, UINT64_MAX), "wait");
    require_success(vk_.vkResetFences(vk_.handle, 1, &done), "reset a fence");
}

void record_barrier(const Device& vk, VkCommandBuffer commands) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_MEMORY_WRITE_BIT, kAnyAccess};
    vk.vkCmdPipelineBarrier(commands, kAllStages, kAllStages, 0, 1, &barrier, 0, nullptr, 0,
                            nullptr);
}

void record_barrier(const Device& vk, VkCommandBuffer commands, VkImage image,
                    const VkImageSubresourceRange& range, const Transition& transition) {
    const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                       .dstAccessMask = kAnyAccess,
                                       .oldLayout = transition.from,
                                       .newLayout = transition.to,
                                       .srcQueueFamilyIndex = transition.from_family,
                                       .dstQueueFamilyIndex = transition.to_family,
                                       .image = image,
                                       .subresourceRange = range};
    vk.vkCmdPipelineBarrier(commands, kAllStages, kAllStages, 0, 0, nullptr, 0, nullptr, 1,
                            &barrier);
}

void record_copy(const Device& vk, VkCommandBuffer commands, const Storage& old,
                 Resource& resource) {
    if (!resource.is_image()) {
        const VkBufferCopy all{0, 0, resource.buffer_info.size};
        vk.vkCmdCopyBuffer(commands, old.buffer, resource.storage.buffer, 1, &all);
        record_barrier(vk, commands);
    } else if (resource.layout != VK_IMAGE_LAYOUT_UNDEFINED) {
        copy_image(vk, commands, old.image, resource);
    }
}

}  // namespace engine
