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
    if (layer.shares_one_queue()) real.queueFamilyIndex = layer.real_family;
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
        if (found != layer.accounts.commands.end()) {
            found->second.claims.clear();
            found->second.copies.clear();
        }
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
            if constexpr (requires { barrier.oldLayout; }) barrier.oldLayout = barrier.newLayout;
        } else if (from != to) {
            barrier.dstAccessMask = 0;
        }
        from = to = VK_QUEUE_FAMILY_IGNORED;
    }
    return restated;
}

// The buffer and image barriers of one command, restated if any names a family.
template <class BufferBarrier, class ImageBarrier>
class Restated {
public:
    Restated(Layer& layer, VkCommandBuffer commands, const BufferBarrier*& buffers,
             uint32_t buffer_count, const ImageBarrier*& images, uint32_t image_count) {
        const auto names_family = [](const auto& barrier) {
            return (barrier.srcQueueFamilyIndex & barrier.dstQueueFamilyIndex) !=
                   VK_QUEUE_FAMILY_IGNORED;
        };
        if (!layer.shares_one_queue() ||
            (std::none_of(buffers, buffers + buffer_count, names_family) &&
             std::none_of(images, images + image_count, names_family))) {
            return;
        }
        const std::lock_guard lock(layer.accounts.mutex);
        const auto found = layer.accounts.commands.find(commands);
        if (found == layer.accounts.commands.end()) return;
        const uint32_t own = found->second.family;
        buffers_ = in_one_family(std::span(buffers, buffer_count), own, layer.real_family);
        images_ = in_one_family(std::span(images, image_count), own, layer.real_family);
        buffers = buffers_.data();
        images = images_.data();
    }

private:
    std::vector<BufferBarrier> buffers_;
    std::vector<ImageBarrier> images_;
};

// Points `info` to what it returns.
auto restate(Layer& layer, VkCommandBuffer commands, VkDependencyInfo& info) {
    return Restated(layer, commands, info.pBufferMemoryBarriers, info.bufferMemoryBarrierCount,
                    info.pImageMemoryBarriers, info.imageMemoryBarrierCount);
}

void pipeline_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                      VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t memory_count,
                      const VkMemoryBarrier* memory, uint32_t buffer_count,
                      const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                      const VkImageMemoryBarrier* images) {
    Layer& layer = layer_of(commands);
    if (!layer.serves_programs) {
        CommandCheck check(layer, commands, "vkCmdPipelineBarrier", kRunsBarriers);
        check.stages(before | after);
        for (const auto& barrier : std::span(buffers, buffer_count)) check.barrier(barrier);
        for (const auto& barrier : std::span(images, image_count)) check.barrier(barrier);
    }
    const Restated restated(layer, commands, buffers, buffer_count, images, image_count);
    layer.vk.vkCmdPipelineBarrier(commands, before, after, flags, memory_count, memory,
                                  buffer_count, buffers, image_count, images);
}

void pipeline_barrier2(VkCommandBuffer commands, const VkDependencyInfo* info) {
    Layer& layer = layer_of(commands);
    VkDependencyInfo real = *info;
    const auto restated = restate(layer, commands, real);
    layer.vk.vkCmdPipelineBarrier2(commands, &real);
}

void set_event2(VkCommandBuffer commands, VkEvent event, const VkDependencyInfo* info) {
    Layer& layer = layer_of(commands);
    VkDependencyInfo real = *info;
    const auto restated = restate(layer, commands, real);
    layer.vk.vkCmdSetEvent2(commands, event, &real);
}

void wait_events2(VkCommandBuffer commands, uint32_t count, const VkEvent* events,
                  const VkDependencyInfo* infos) {
    Layer& layer = layer_of(commands);
    std::vector<VkDependencyInfo> real(infos, infos + count);
    std::vector<Restated<VkBufferMemoryBarrier2, VkImageMemoryBarrier2>> restated;
    restated.reserve(count);
    for (VkDependencyInfo& info : real) restated.push_back(restate(layer, commands, info));
    layer.vk.vkCmdWaitEvents2(commands, count, events, real.data());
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

EntryPoints command_buffer_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCreateCommandPool, create_command_pool),
        VIDMM_ENTRY(vkDestroyCommandPool, destroy_command_pool),
        VIDMM_FALLIBLE_ENTRY(vkResetCommandPool, VK_ERROR_OUT_OF_DEVICE_MEMORY),
        VIDMM_ENTRY(vkAllocateCommandBuffers, allocate_command_buffers),
        VIDMM_ENTRY(vkFreeCommandBuffers, free_command_buffers),
        VIDMM_ENTRY(vkBeginCommandBuffer, begin_command_buffer),
        VIDMM_ENTRY(vkEndCommandBuffer, end_command_buffer),
        VIDMM_FALLIBLE_ENTRY(vkResetCommandBuffer, VK_ERROR_OUT_OF_DEVICE_MEMORY),
    };
    return table;
}

EntryPoints barrier_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCmdPipelineBarrier, pipeline_barrier),
        VIDMM_ENTRY(vkCmdPipelineBarrier2, pipeline_barrier2),
        VIDMM_ENTRY(vkCmdSetEvent2, set_event2),
        VIDMM_ENTRY(vkCmdWaitEvents2, wait_events2),
    };
    return table;
}

EntryPoints checked_command_hooks() {
    static const EntryPoint table[] = {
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
