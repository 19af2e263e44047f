#include "uploader.hpp"

namespace engine {

void Uploader::copy(const Resource& staging, const Resource& target, Mips mips) {
    VkCommandBuffer commands = pool_.buffers()[0];
    pool_.begin();
    if (target.is_image()) {
        record_mips(commands, staging.storage.buffer, target, mips);
    } else {
        const VkBufferCopy all{0, 0, target.buffer_info.size};
        vk_.vkCmdCopyBuffer(commands, staging.storage.buffer, target.storage.buffer, 1, &all);
        record_barrier(vk_, commands);
    }
    pool_.end();
    {
        const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .commandBufferCount = 1,
                                .pCommandBuffers = &commands};
        const std::lock_guard lock(submitting_);
        require_success(vk_.vkQueueSubmit(queue_.queue, 1, &info, pool_.fence()), "submit a copy");
    }
    pool_.wait();
}

void Uploader::record_mips(VkCommandBuffer commands, VkBuffer staging, const Resource& image,
                           Mips mips) const {
    const VkImageSubresourceRange range = image.range_of(mips);
    std::vector<VkBufferImageCopy> regions;
    uint64_t offset = 0;
    for (uint32_t mip = mips.first; mip < mips.end; ++mip) {
        const VkExtent3D extent = image.extent_of(mip);
        regions.push_back({offset, 0, 0, {range.aspectMask, mip, 0, 1}, {}, extent});
        offset += uint64_t{4} * extent.width * extent.height;
    }
    VkImage handle = image.storage.image;
    record_barrier(vk_, commands, handle, range, {VK_IMAGE_LAYOUT_UNDEFINED, kLayout});
    vk_.vkCmdCopyBufferToImage(commands, staging, handle, kLayout, range.levelCount,
                               regions.data());
    record_barrier(vk_, commands, handle, range, handover());
}

void Uploader::acquire(VkCommandBuffer commands, const Resource& image, Mips mips) const {
    const VkImageSubresourceRange range = image.range_of(mips);
    record_barrier(vk_, commands, image.storage.image, range, handover());
    record_barrier(vk_, commands, image.storage.image, range, {kLayout, image.layout});
}

}  // namespace engine
