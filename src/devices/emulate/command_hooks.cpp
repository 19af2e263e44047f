// Command pools and buffers, and the commands other than copies.
#include "devices/emulate/command_check.hpp"
#include "devices/emulate/queue_rules.hpp"

namespace vidmm::devices::emulate {
namespace {

VkResult create_command_pool(VkDevice device, const VkCommandPoolCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkCommandPool* out) {
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkCreateCommandPool, VK_ERROR_OUT_OF_HOST_MEMORY);
    if (!layer.presented.empty() && info->queueFamilyIndex >= layer.presented.size()) {
        layer.report("vkCreateCommandPool", "there is no such queue family");
        return kMisuse;
    }
    VkCommandPoolCreateInfo real = *info;
    if (layer.shares_one_queue()) real.queueFamilyIndex = layer.families[0];
    const VkResult result = layer.vk.vkCreateCommandPool(device, &real, allocator, out);
    if (result != VK_SUCCESS) return result;
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.pools[*out] = {info->queueFamilyIndex};
    layer.count_created(ObjectKind::command_pool);
    return VK_SUCCESS;
}

void destroy_command_pool(VkDevice device, VkCommandPool pool,
                          const VkAllocationCallbacks* allocator) {
    if (pool == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    {
        Accounts& accounts = layer.accounts;
        const std::lock_guard lock(accounts.mutex);
        layer.count_destroyed(ObjectKind::command_buffer, accounts.pools[pool].size);
        accounts.pools.erase(pool);
        std::erase_if(accounts.commands, [pool](auto& entry) { return entry.second.pool == pool; });
    }
    layer.count_destroyed(ObjectKind::command_pool);
    layer.vk.vkDestroyCommandPool(device, pool, allocator);
}

VkResult allocate_command_buffers(VkDevice device, const VkCommandBufferAllocateInfo* info,
                                  VkCommandBuffer* out) {
    Layer& layer = layer_of(device);
    std::fill_n(out, info->commandBufferCount, VK_NULL_HANDLE);
    VIDMM_MAY_FAIL(layer, vkAllocateCommandBuffers, VK_ERROR_OUT_OF_HOST_MEMORY);
    const VkResult result = layer.vk.vkAllocateCommandBuffers(device, info, out);
    if (result != VK_SUCCESS) return result;
    const std::lock_guard lock(layer.accounts.mutex);
    PoolRecord& pool = layer.accounts.pools[info->commandPool];
    pool.size += info->commandBufferCount;
    for (uint32_t i = 0; i < info->commandBufferCount && !layer.presented.empty(); ++i) {
        layer.accounts.commands[out[i]] = {info->commandPool, pool.family};
    }
    layer.count_created(ObjectKind::command_buffer, info->commandBufferCount);
    return VK_SUCCESS;
}

void free_command_buffers(VkDevice device, VkCommandPool pool, uint32_t count,
                          const VkCommandBuffer* buffers) {
    Layer& layer = layer_of(device);
    const auto nulls = static_cast<uint32_t>(std::count(buffers, buffers + count, VK_NULL_HANDLE));
    {
        const std::lock_guard lock(layer.accounts.mutex);
        layer.accounts.pools[pool].size -= count - nulls;
        for (uint32_t i = 0; i < count; ++i) layer.accounts.commands.erase(buffers[i]);
    }
    layer.count_destroyed(ObjectKind::command_buffer, count - nulls);
    layer.vk.vkFreeCommandBuffers(device, pool, count, buffers);
}

VkResult begin_command_buffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
    Layer& layer = layer_of(commands);
    VIDMM_MAY_FAIL(layer, vkBeginCommandBuffer, VK_ERROR_OUT_OF_HOST_MEMORY);
    if (layer.shares_one_queue()) {
        const std::lock_guard lock(layer.accounts.mutex);
        const auto found = layer.accounts.commands.find(commands);
        if (found != layer.accounts.commands.end()) found->second.claims.clear();
    }
    return layer.vk.vkBeginCommandBuffer(commands, info);
}

// A real failure also ends the recording, so that the buffer can be begun again.
VkResult end_command_buffer(VkCommandBuffer commands) {
    Layer& layer = layer_of(commands);
    const VkResult result = layer.vk.vkEndCommandBuffer(commands);
    VIDMM_MAY_FAIL(layer, vkEndCommandBuffer, VK_ERROR_OUT_OF_HOST_MEMORY);
    return result;
}

// Restates barriers for the one real family. A transfer between presented families becomes two
// plain barriers, of which the release makes the layout transition that both name.
template <class Barrier>
std::vector<Barrier> in_one_family(std::span<const Barrier> barriers, uint32_t own, uint32_t real) {
    std::vector<Barrier> restated(barriers.begin(), barriers.end());
    for (Barrier& barrier : restated) {
        uint32_t& from = barrier.srcQueueFamilyIndex;
        uint32_t& to = barrier.dstQueueFamilyIndex;
        if (is_external(from) != is_external(to)) {
            (is_external(from) ? to : from) = real;
            continue;
        }
        if (from != to && to == own) {
            barrier.srcAccessMask = 0;
            if constexpr (std::is_same_v<Barrier, VkImageMemoryBarrier>) {
                barrier.oldLayout = barrier.newLayout;
            }
        } else if (from != to) {
            barrier.dstAccessMask = 0;
        }
        from = to = VK_QUEUE_FAMILY_IGNORED;
    }
    return restated;
}

void pipeline_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                      VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t memory_count,
                      const VkMemoryBarrier* memory, uint32_t buffer_count,
                      const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                      const VkImageMemoryBarrier* images) {
    Layer& layer = layer_of(commands);
    uint32_t family = 0;
    {
        CommandCheck check(layer, commands, "vkCmdPipelineBarrier", kRunsBarriers);
        check.stages(before | after);
        for (const auto& barrier : std::span(buffers, buffer_count)) check.barrier(barrier);
        for (const auto& barrier : std::span(images, image_count)) check.barrier(barrier);
        family = check.family();
    }
    std::vector<VkBufferMemoryBarrier> real_buffers;
    std::vector<VkImageMemoryBarrier> real_images;
    if (layer.shares_one_queue()) {
        real_buffers = in_one_family(std::span(buffers, buffer_count), family, layer.families[0]);
        real_images = in_one_family(std::span(images, image_count), family, layer.families[0]);
        buffers = real_buffers.data();
        images = real_images.data();
    }
    layer.vk.vkCmdPipelineBarrier(commands, before, after, flags, memory_count, memory,
                                  buffer_count, buffers, image_count, images);
}

void fill_buffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                 uint32_t word) {
    Layer& layer = layer_of(commands);
    CommandCheck(layer, commands, "vkCmdFillBuffer", kRunsTransfers).write(buffer, offset, size);
    layer.vk.vkCmdFillBuffer(commands, buffer, offset, size, word);
}

void update_buffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                   VkDeviceSize size, const void* data) {
    Layer& layer = layer_of(commands);
    CommandCheck(layer, commands, "vkCmdUpdateBuffer", kRunsTransfers).write(buffer, offset, size);
    layer.vk.vkCmdUpdateBuffer(commands, buffer, offset, size, data);
}

void check_clear(Layer& layer, VkCommandBuffer commands, const char* call, VkQueueFlags needs,
                 VkImage image, std::span<const VkImageSubresourceRange> ranges) {
    CommandCheck check(layer, commands, call, needs);
    for (const VkImageSubresourceRange& range : ranges) check.write(image, range);
}

void clear_color(VkCommandBuffer commands, VkImage image, VkImageLayout layout,
                 const VkClearColorValue* value, uint32_t count,
                 const VkImageSubresourceRange* ranges) {
    Layer& layer = layer_of(commands);
    check_clear(layer, commands, "vkCmdClearColorImage", kRunsShaders, image, {ranges, count});
    layer.vk.vkCmdClearColorImage(commands, image, layout, value, count, ranges);
}

void clear_depth(VkCommandBuffer commands, VkImage image, VkImageLayout layout,
                 const VkClearDepthStencilValue* value, uint32_t count,
                 const VkImageSubresourceRange* ranges) {
    Layer& layer = layer_of(commands);
    check_clear(layer, commands, "vkCmdClearDepthStencilImage", VK_QUEUE_GRAPHICS_BIT, image,
                {ranges, count});
    layer.vk.vkCmdClearDepthStencilImage(commands, image, layout, value, count, ranges);
}

void resolve_image(VkCommandBuffer commands, VkImage from, VkImageLayout from_layout, VkImage to,
                   VkImageLayout to_layout, uint32_t count, const VkImageResolve* regions) {
    Layer& layer = layer_of(commands);
    {
        CommandCheck check(layer, commands, "vkCmdResolveImage", VK_QUEUE_GRAPHICS_BIT);
        for (const VkImageResolve& region : std::span(regions, count)) {
            check.read(from, range_of(region.srcSubresource));
            check.write(to, range_of(region.dstSubresource));
        }
    }
    layer.vk.vkCmdResolveImage(commands, from, from_layout, to, to_layout, count, regions);
}

}  // namespace

EntryPoints command_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCreateCommandPool, create_command_pool),
        VIDMM_ENTRY(vkDestroyCommandPool, destroy_command_pool),
        VIDMM_FALLIBLE_ENTRY(vkResetCommandPool, VK_ERROR_OUT_OF_DEVICE_MEMORY),
        VIDMM_ENTRY(vkAllocateCommandBuffers, allocate_command_buffers),
        VIDMM_ENTRY(vkFreeCommandBuffers, free_command_buffers),
        VIDMM_ENTRY(vkBeginCommandBuffer, begin_command_buffer),
        VIDMM_ENTRY(vkEndCommandBuffer, end_command_buffer),
        VIDMM_FALLIBLE_ENTRY(vkResetCommandBuffer, VK_ERROR_OUT_OF_DEVICE_MEMORY),
        VIDMM_ENTRY(vkCmdPipelineBarrier, pipeline_barrier),
        VIDMM_ENTRY(vkCmdFillBuffer, fill_buffer),
        VIDMM_ENTRY(vkCmdUpdateBuffer, update_buffer),
        VIDMM_ENTRY(vkCmdClearColorImage, clear_color),
        VIDMM_ENTRY(vkCmdClearDepthStencilImage, clear_depth),
        VIDMM_ENTRY(vkCmdResolveImage, resolve_image),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
