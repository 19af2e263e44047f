// Checks and counts copies, and spoils the chosen one by following it with a small copy of its own.
#include <bit>
#include <cstring>
#include <utility>

#include "devices/emulate/command_check.hpp"
#include "devices/emulate/queue_rules.hpp"
#include "vulkan/format.hpp"

namespace vidmm::devices::emulate {
namespace {

constexpr uint64_t kPoisonSize = 256;  // More than any texel block.

void make_poison(Layer& layer) {
    const Functions& vk = layer.vk;
    Poison& poison = layer.poison;
    const auto family_count = static_cast<uint32_t>(layer.families.size());
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = kPoisonSize,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
        .sharingMode = family_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = family_count,
        .pQueueFamilyIndices = layer.families.data(),
    };
    const uint32_t mappable = layer.model.types_with(
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
        (layer.model.is_emulated() ? 0 : VK_MEMORY_PROPERTY_HOST_COHERENT_BIT));
    VkMemoryRequirements needs{};
    void* data = nullptr;
    if (vk.vkCreateBuffer(layer.device, &info, nullptr, &poison.buffer) == VK_SUCCESS) {
        vk.vkGetBufferMemoryRequirements(layer.device, poison.buffer, &needs);
        const VkMemoryAllocateInfo allocation{
            VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
            layer.model.real_type(static_cast<uint32_t>(std::countr_zero(mappable)))};
        if (vk.vkAllocateMemory(layer.device, &allocation, nullptr, &poison.memory) == VK_SUCCESS &&
            vk.vkBindBufferMemory(layer.device, poison.buffer, poison.memory, 0) == VK_SUCCESS &&
            vk.vkMapMemory(layer.device, poison.memory, 0, kPoisonSize, 0, &data) == VK_SUCCESS) {
            std::memset(data, Emulation::kCorruptByte, kPoisonSize);
            return;
        }
    }
    layer.report("corrupting a copy", "the device is out of memory");
    destroy_poison(layer);
}

// Counts a copy that has just been recorded. If it is the chosen one, orders what follows after it.
bool begin_corruption(Layer& layer, VkCommandBuffer commands, const char* call) {
    if (++layer.faults.copies != layer.faults.corrupted_copy) return false;
    std::call_once(layer.poison.made, make_poison, layer);
    if (layer.poison.buffer == VK_NULL_HANDLE) return false;
    layer.faults.fire(call);
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
    layer.vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                  VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, nullptr, 0,
                                  nullptr);
    return true;
}

void corrupt_buffer(Layer& layer, VkCommandBuffer commands, const char* call, VkBuffer buffer,
                    uint64_t offset) {
    if (!begin_corruption(layer, commands, call)) return;
    const VkBufferCopy region{0, offset, 1};
    layer.vk.vkCmdCopyBuffer(commands, layer.poison.buffer, buffer, 1, &region);
}

std::optional<ImageRecord> image_record(Layer& layer, VkImage image) {
    const std::lock_guard lock(layer.accounts.mutex);
    const auto found = layer.accounts.images.find(image);
    if (found == layer.accounts.images.end()) return {};
    return found->second;
}

void corrupt_image(Layer& layer, VkCommandBuffer commands, const char* call, VkImage image,
                   VkImageLayout layout, VkImageSubresourceLayers part, const VkOffset3D& offset) {
    const std::optional<ImageRecord> record = image_record(layer, image);
    // No transfer command can write one texel of a multisampled image.
    if (!record || record->info.samples != VK_SAMPLE_COUNT_1_BIT ||
        !begin_corruption(layer, commands, call))
        return;
    part.aspectMask &= ~part.aspectMask + 1;
    part.layerCount = 1;
    const vulkan::TexelBlock block = vulkan::texel_block(record->info.format, part.aspectMask);
    const VkExtent3D whole = mip_extent(record->info.extent, part.mipLevel);
    const VkBufferImageCopy region{
        .imageSubresource = part,
        .imageOffset = offset,
        .imageExtent = {std::min(block.width, whole.width - static_cast<uint32_t>(offset.x)),
                        std::min(block.height, whole.height - static_cast<uint32_t>(offset.y)), 1},
    };
    layer.vk.vkCmdCopyBufferToImage(commands, layer.poison.buffer, image, layout, 1, &region);
}

void copy_buffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                 const VkBufferCopy* regions) {
    Layer& layer = layer_of(commands);
    {
        CommandCheck check(layer, commands, "vkCmdCopyBuffer", kRunsTransfers);
        for (const VkBufferCopy& region : std::span(regions, count)) {
            check.read(from, region.srcOffset, region.size);
            check.write(to, region.dstOffset, region.size);
        }
    }
    layer.vk.vkCmdCopyBuffer(commands, from, to, count, regions);
    if (count == 0) return;
    corrupt_buffer(layer, commands, "vkCmdCopyBuffer", to, regions->dstOffset + regions->size / 2);
}

void copy_image_to_buffer(VkCommandBuffer commands, VkImage from, VkImageLayout layout, VkBuffer to,
                          uint32_t count, const VkBufferImageCopy* regions) {
    Layer& layer = layer_of(commands);
    {
        CommandCheck check(layer, commands, "vkCmdCopyImageToBuffer", kRunsTransfers);
        for (const auto& region : std::span(regions, count)) check.copy(to, from, false, region);
    }
    layer.vk.vkCmdCopyImageToBuffer(commands, from, layout, to, count, regions);
    if (count == 0) return;
    corrupt_buffer(layer, commands, "vkCmdCopyImageToBuffer", to, regions->bufferOffset);
}

void copy_buffer_to_image(VkCommandBuffer commands, VkBuffer from, VkImage to, VkImageLayout layout,
                          uint32_t count, const VkBufferImageCopy* regions) {
    Layer& layer = layer_of(commands);
    {
        CommandCheck check(layer, commands, "vkCmdCopyBufferToImage", kRunsTransfers);
        for (const auto& region : std::span(regions, count)) check.copy(from, to, true, region);
    }
    layer.vk.vkCmdCopyBufferToImage(commands, from, to, layout, count, regions);
    if (count == 0) return;
    corrupt_image(layer, commands, "vkCmdCopyBufferToImage", to, layout, regions->imageSubresource,
                  regions->imageOffset);
}

void copy_image(VkCommandBuffer commands, VkImage from, VkImageLayout from_layout, VkImage to,
                VkImageLayout to_layout, uint32_t count, const VkImageCopy* regions) {
    Layer& layer = layer_of(commands);
    {
        CommandCheck check(layer, commands, "vkCmdCopyImage", kRunsTransfers);
        for (const VkImageCopy& region : std::span(regions, count)) check.copy(from, to, region);
    }
    layer.vk.vkCmdCopyImage(commands, from, from_layout, to, to_layout, count, regions);
    if (count == 0) return;
    corrupt_image(layer, commands, "vkCmdCopyImage", to, to_layout, regions->dstSubresource,
                  regions->dstOffset);
}

}  // namespace

void destroy_poison(Layer& layer) {
    Poison& poison = layer.poison;
    layer.vk.vkDestroyBuffer(layer.device, std::exchange(poison.buffer, VK_NULL_HANDLE), nullptr);
    layer.vk.vkFreeMemory(layer.device, std::exchange(poison.memory, VK_NULL_HANDLE), nullptr);
}

EntryPoints copy_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCmdCopyBuffer, copy_buffer),
        VIDMM_ENTRY(vkCmdCopyImageToBuffer, copy_image_to_buffer),
        VIDMM_ENTRY(vkCmdCopyBufferToImage, copy_buffer_to_image),
        VIDMM_ENTRY(vkCmdCopyImage, copy_image),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
