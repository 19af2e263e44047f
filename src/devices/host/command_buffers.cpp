// Command pools, command buffers and recording.
#include "devices/host/device.hpp"

namespace vidmm::devices::host {
namespace {

constexpr VkPipelineStageFlags kTransferFamilyStages =
    VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT |
    VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT | VK_PIPELINE_STAGE_HOST_BIT |
    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr uint64_t kMaxUpdateSize = 65536;

CommandBuffer& command_buffer_of(VkCommandBuffer handle) {
    return *reinterpret_cast<CommandBuffer*>(handle);
}

// The caller holds the device's mutex.
void reset(CommandBuffer& buffer, const char* call) {
    if (buffer.recording->pending != 0) {
        buffer.dispatchable.device->report(call, "a command buffer is still pending");
        buffer.recording = std::make_shared<Recording>();
    }
    buffer.recording->commands.clear();
    buffer.recording->data.clear();
    buffer.state = CommandBuffer::State::initial;
}

void reset_singly(CommandBuffer& buffer, const char* call) {
    if (!buffer.can_reset) {
        buffer.dispatchable.device->report(call, "the pool does not allow resetting one buffer");
    }
    reset(buffer, call);
}

VkResult create_pool(VkDevice handle, const VkCommandPoolCreateInfo* info,
                     const VkAllocationCallbacks*, VkCommandPool* out) {
    const Locked device(handle);
    if (info->queueFamilyIndex >= device->families.size()) {
        device->report("vkCreateCommandPool", "there is no such queue family");
        return kRefused;
    }
    *out = device->pools.add({info->queueFamilyIndex, info->flags});
    return VK_SUCCESS;
}

void destroy_pool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks*) {
    const Locked device(handle);
    if (const CommandPool* found = device->pools.find(pool)) {
        for (const auto& buffer : found->buffers) reset(*buffer, "vkDestroyCommandPool");
    }
    device->destroy(device->pools, pool, "vkDestroyCommandPool");
}

VkResult reset_pool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags) {
    const Locked device(handle);
    const CommandPool* found = device->find(device->pools, pool, "vkResetCommandPool");
    if (found == nullptr) return kRefused;
    for (const auto& buffer : found->buffers) reset(*buffer, "vkResetCommandPool");
    return VK_SUCCESS;
}

VkResult allocate_command_buffers(VkDevice handle, const VkCommandBufferAllocateInfo* info,
                                  VkCommandBuffer* out) {
    const Locked device(handle);
    CommandPool* pool = device->find(device->pools, info->commandPool, "vkAllocateCommandBuffers");
    if (pool == nullptr) return kRefused;
    const bool can_reset = (pool->flags & VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT) != 0;
    for (VkCommandBuffer& buffer : std::span(out, info->commandBufferCount)) {
        pool->buffers.push_back(std::make_unique<CommandBuffer>(
            CommandBuffer{device->dispatchable, pool->family, can_reset}));
        buffer = reinterpret_cast<VkCommandBuffer>(pool->buffers.back().get());
    }
    return VK_SUCCESS;
}

void free_command_buffers(VkDevice handle, VkCommandPool pool_handle, uint32_t count,
                          const VkCommandBuffer* buffers) {
    const char* const call = "vkFreeCommandBuffers";
    const Locked device(handle);
    CommandPool* pool = device->find(device->pools, pool_handle, call);
    if (pool == nullptr) return;
    for (VkCommandBuffer buffer : std::span(buffers, count)) {
        if (buffer == VK_NULL_HANDLE) continue;
        const auto found = std::find_if(pool->buffers.begin(), pool->buffers.end(), [&](auto& own) {
            return reinterpret_cast<VkCommandBuffer>(own.get()) == buffer;
        });
        if (found == pool->buffers.end()) {
            device->report(call, "the command buffer is not in this pool");
            continue;
        }
        reset(**found, call);
        pool->buffers.erase(found);
    }
}

VkResult begin_command_buffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo* info) {
    const Locked device(handle);
    CommandBuffer& buffer = command_buffer_of(handle);
    if (buffer.state == CommandBuffer::State::recording) {
        device->report("vkBeginCommandBuffer", "the command buffer is already recording");
    }
    if (buffer.state != CommandBuffer::State::initial) reset_singly(buffer, "vkBeginCommandBuffer");
    buffer.state = CommandBuffer::State::recording;
    buffer.usage = info->flags;
    return VK_SUCCESS;
}

VkResult reset_command_buffer(VkCommandBuffer handle, VkCommandBufferResetFlags) {
    const Locked device(handle);
    reset_singly(command_buffer_of(handle), "vkResetCommandBuffer");
    return VK_SUCCESS;
}

// Null, with a report, unless the command buffer is recording.
Recording* open_recording(VkCommandBuffer handle, const char* call) {
    CommandBuffer& buffer = command_buffer_of(handle);
    if (buffer.state == CommandBuffer::State::recording) return buffer.recording.get();
    device_of(handle).report(call, "the command buffer is not recording");
    return nullptr;
}

VkResult end_command_buffer(VkCommandBuffer handle) {
    if (open_recording(handle, "vkEndCommandBuffer") == nullptr) return kRefused;
    command_buffer_of(handle).state = CommandBuffer::State::executable;
    return VK_SUCCESS;
}

template <class Region, class MakeCommand>
void record_each(VkCommandBuffer handle, const char* call, const Region* regions, uint32_t count,
                 MakeCommand make) {
    Recording* recording = open_recording(handle, call);
    if (recording == nullptr) return;
    if (count == 0) device_of(handle).report(call, "there are no regions");
    for (uint32_t i = 0; i < count; ++i) recording->commands.emplace_back(make(regions[i]));
}

void record_copy_buffer(VkCommandBuffer handle, VkBuffer from, VkBuffer to, uint32_t count,
                        const VkBufferCopy* regions) {
    record_each(handle, "vkCmdCopyBuffer", regions, count, [&](const VkBufferCopy& region) {
        return CopyBuffer{from, to, region};
    });
}

void record_copy_image(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout, VkImage to,
                       VkImageLayout to_layout, uint32_t count, const VkImageCopy* regions) {
    record_each(handle, "vkCmdCopyImage", regions, count, [&](const VkImageCopy& region) {
        return CopyImage{from, from_layout, to, to_layout, region};
    });
}

void record_copy_to_image(VkCommandBuffer handle, VkBuffer buffer, VkImage image,
                          VkImageLayout layout, uint32_t count, const VkBufferImageCopy* regions) {
    record_each(handle, "vkCmdCopyBufferToImage", regions, count, [&](const auto& region) {
        return CopyBufferImage{buffer, image, layout, true, region};
    });
}

void record_copy_to_buffer(VkCommandBuffer handle, VkImage image, VkImageLayout layout,
                           VkBuffer buffer, uint32_t count, const VkBufferImageCopy* regions) {
    record_each(handle, "vkCmdCopyImageToBuffer", regions, count, [&](const auto& region) {
        return CopyBufferImage{buffer, image, layout, false, region};
    });
}

void record_fill(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                 uint32_t word) {
    if (Recording* recording = open_recording(handle, "vkCmdFillBuffer")) {
        recording->commands.emplace_back(FillBuffer{buffer, offset, size, word});
    }
}

void record_update(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                   const void* data) {
    Recording* recording = open_recording(handle, "vkCmdUpdateBuffer");
    if (recording == nullptr) return;
    if (size > kMaxUpdateSize) {
        return device_of(handle).report("vkCmdUpdateBuffer", "the size is above ", kMaxUpdateSize);
    }
    recording->commands.emplace_back(UpdateBuffer{buffer, offset, size, recording->data.size()});
    const auto* bytes = static_cast<const std::byte*>(data);
    recording->data.insert(recording->data.end(), bytes, bytes + size);
}

// Commands run one after another, so only layouts and ownership are left for a barrier to do.
void record_barrier(VkCommandBuffer handle, VkPipelineStageFlags before, VkPipelineStageFlags after,
                    VkDependencyFlags, uint32_t, const VkMemoryBarrier*, uint32_t buffer_count,
                    const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                    const VkImageMemoryBarrier* images) {
    const char* const call = "vkCmdPipelineBarrier";
    Recording* recording = open_recording(handle, call);
    if (recording == nullptr) return;
    if (before == 0 || after == 0) device_of(handle).report(call, "a stage mask is empty");
    if (device_of(handle).is_transfer_only(command_buffer_of(handle).family) &&
        ((before | after) & ~kTransferFamilyStages) != 0) {
        device_of(handle).report(call, "the transfer family lacks one of the stages");
    }
    for (uint32_t i = 0; i < buffer_count; ++i) recording->commands.emplace_back(buffers[i]);
    for (uint32_t i = 0; i < image_count; ++i) recording->commands.emplace_back(images[i]);
}

}  // namespace

EntryPoints command_entry_points() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCreateCommandPool, create_pool),
        VIDMM_ENTRY(vkDestroyCommandPool, destroy_pool),
        VIDMM_ENTRY(vkResetCommandPool, reset_pool),
        VIDMM_ENTRY(vkAllocateCommandBuffers, allocate_command_buffers),
        VIDMM_ENTRY(vkFreeCommandBuffers, free_command_buffers),
        VIDMM_ENTRY(vkBeginCommandBuffer, begin_command_buffer),
        VIDMM_ENTRY(vkEndCommandBuffer, end_command_buffer),
        VIDMM_ENTRY(vkResetCommandBuffer, reset_command_buffer),
        VIDMM_ENTRY(vkCmdCopyBuffer, record_copy_buffer),
        VIDMM_ENTRY(vkCmdCopyImage, record_copy_image),
        VIDMM_ENTRY(vkCmdCopyBufferToImage, record_copy_to_image),
        VIDMM_ENTRY(vkCmdCopyImageToBuffer, record_copy_to_buffer),
        VIDMM_ENTRY(vkCmdFillBuffer, record_fill),
        VIDMM_ENTRY(vkCmdUpdateBuffer, record_update),
        VIDMM_ENTRY(vkCmdPipelineBarrier, record_barrier),
    };
    return table;
}

}  // namespace vidmm::devices::host
