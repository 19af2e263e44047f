#include "devices/emulate/command_check.hpp"

#include "devices/emulate/queue_rules.hpp"
#include "vulkan/format.hpp"

namespace vidmm::devices::emulate {
namespace {

// Of the first aspect that is named.
vulkan::TexelBlock block_of(const ImageRecord& image, const VkImageSubresourceLayers& part) {
    return vulkan::texel_block(image.info.format, part.aspectMask & (~part.aspectMask + 1));
}

VkExtent3D in_blocks(const VkExtent3D& texels, const vulkan::TexelBlock& block) {
    return {static_cast<uint32_t>(divide_up(texels.width, block.width)),
            static_cast<uint32_t>(divide_up(texels.height, block.height)), texels.depth};
}

// From the region's first byte in the buffer to its last.
uint64_t bytes_spanned(const VkBufferImageCopy& region, const vulkan::TexelBlock& block) {
    const VkExtent3D copied = in_blocks(region.imageExtent, block);
    const VkExtent3D given = in_blocks({region.bufferRowLength, region.bufferImageHeight}, block);
    const uint64_t row = std::max(given.width, copied.width);
    const uint64_t slice = row * std::max(given.height, copied.height);
    const uint64_t slices = uint64_t{copied.depth} * region.imageSubresource.layerCount;
    return ((slices - 1) * slice + (copied.height - 1) * row + copied.width) * block.bytes;
}

bool names_depth_or_stencil(const VkImageSubresourceLayers& part) {
    return (part.aspectMask & (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT)) != 0;
}

}  // namespace

VkImageSubresourceRange range_of(const VkImageSubresourceLayers& part) {
    return {part.aspectMask, part.mipLevel, 1, part.baseArrayLayer, part.layerCount};
}

CommandCheck::CommandCheck(Layer& layer, VkCommandBuffer commands, const char* call,
                           VkQueueFlags needs)
    : layer_(layer), call_(call), lock_(layer.accounts.mutex) {
    const auto found = layer.accounts.commands.find(commands);
    if (found != layer.accounts.commands.end()) record_ = &found->second;
    if (lacks(needs)) report("queue family ", family(), " cannot run this command");
}

uint32_t CommandCheck::family() const {
    return record_ != nullptr ? record_->family : VK_QUEUE_FAMILY_IGNORED;
}

bool CommandCheck::lacks(VkQueueFlags any_of) const {
    return record_ != nullptr && (layer_.presented[family()].queueFlags & any_of) == 0;
}

const BufferRecord* CommandCheck::find(VkBuffer buffer) const {
    const auto found = layer_.accounts.buffers.find(buffer);
    return found != layer_.accounts.buffers.end() ? &found->second : nullptr;
}

const ImageRecord* CommandCheck::find(VkImage image) const {
    const auto found = layer_.accounts.images.find(image);
    return found != layer_.accounts.images.end() ? &found->second : nullptr;
}

void CommandCheck::claim(const Sharing& sharing, const Claim& claim, uint64_t begin, uint64_t end) {
    if (record_ == nullptr) return;
    if (sharing.concurrent != 0 && (sharing.concurrent >> family() & 1U) == 0) {
        report("the resource is not shared with queue family ", family());
    }
    if (sharing.owners) record_->claims.push_back({call_, sharing.owners, claim, begin, end});
}

void CommandCheck::claim(const BufferRecord& buffer, const Claim& claim, uint64_t offset,
                         uint64_t size) {
    if (offset >= buffer.size) return;
    this->claim(buffer.sharing, claim, offset, offset + std::min(size, buffer.size - offset));
}

void CommandCheck::claim(const ImageRecord& image, const Claim& claim,
                         const VkImageSubresourceRange& range) {
    if (record_ == nullptr) return;
    const uint64_t layers = image.info.arrayLayers;
    const uint64_t end_mip =
        std::min<uint64_t>(uint64_t{range.baseMipLevel} + range.levelCount, image.info.mipLevels);
    const uint64_t end_layer = std::min(uint64_t{range.baseArrayLayer} + range.layerCount, layers);
    for (uint64_t mip = range.baseMipLevel; mip < end_mip; ++mip) {
        this->claim(image.sharing, claim, mip * layers + range.baseArrayLayer,
                    mip * layers + end_layer);
    }
}

void CommandCheck::access(VkBuffer handle, bool writes, uint64_t offset, uint64_t size) {
    const BufferRecord* buffer = find(handle);
    if (buffer == nullptr) return;
    const VkBufferUsageFlags needed =
        writes ? VK_BUFFER_USAGE_TRANSFER_DST_BIT : VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    if (!layer_.below.checks_usage() && (buffer->usage & needed) == 0) {
        report("the buffer lacks transfer usage");
    }
    claim(*buffer, {writes ? Claim::Kind::overwrite : Claim::Kind::use, family()}, offset, size);
}

void CommandCheck::access(VkImage handle, bool writes, const VkImageSubresourceRange& range) {
    const ImageRecord* image = find(handle);
    if (image == nullptr) return;
    const VkImageUsageFlags needed =
        writes ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    if (!layer_.below.checks_usage() && (image->info.usage & needed) == 0) {
        report("the image lacks transfer usage");
    }
    claim(*image, {Claim::Kind::use, family()}, range);
}

void CommandCheck::read(VkBuffer buffer, uint64_t offset, uint64_t size) {
    access(buffer, false, offset, size);
}

void CommandCheck::write(VkBuffer buffer, uint64_t offset, uint64_t size) {
    access(buffer, true, offset, size);
}

void CommandCheck::read(VkImage image, const VkImageSubresourceRange& range) {
    access(image, false, range);
}

void CommandCheck::write(VkImage image, const VkImageSubresourceRange& range) {
    access(image, true, range);
}

void CommandCheck::check_granularity(const ImageRecord& image, const VkImageSubresourceLayers& part,
                                     const VkOffset3D& offset, VkExtent3D blocks) {
    if (record_ == nullptr || lacks(kRunsTransfers) || part.mipLevel >= image.info.mipLevels)
        return;
    // Between a 3D image and a 2D one, the depth counts the latter's layers.
    if (image.info.imageType != VK_IMAGE_TYPE_3D) blocks.depth = 1;
    const vulkan::TexelBlock block = block_of(image, part);
    const VkExtent3D start{static_cast<uint32_t>(offset.x), static_cast<uint32_t>(offset.y),
                           static_cast<uint32_t>(offset.z)};
    const VkExtent3D& step = layer_.presented[family()].minImageTransferGranularity;
    if (!respects_granularity(step, in_blocks(start, block), blocks,
                              in_blocks(mip_extent(image.info.extent, part.mipLevel), block))) {
        report("the region breaks queue family ", family(), "'s transfer granularity of ",
               step.width, "x", step.height, "x", step.depth);
    }
}

void CommandCheck::copy(VkBuffer buffer, VkImage handle, bool to_image,
                        const VkBufferImageCopy& region) {
    const ImageRecord* image = find(handle);
    if (image == nullptr) return;
    const VkImageSubresourceLayers& part = region.imageSubresource;
    const vulkan::TexelBlock block = block_of(*image, part);
    if (names_depth_or_stencil(part) && lacks(VK_QUEUE_GRAPHICS_BIT)) {
        report("queue family ", family(), " cannot copy depth or stencil without graphics");
    }
    if (region.bufferOffset % 4 != 0 && lacks(kRunsShaders)) {
        report("queue family ", family(), " needs a buffer offset that is a multiple of 4, not ",
               region.bufferOffset);
    }
    check_granularity(*image, part, region.imageOffset, in_blocks(region.imageExtent, block));
    access(buffer, !to_image, region.bufferOffset, bytes_spanned(region, block));
    access(handle, to_image, range_of(part));
}

void CommandCheck::copy(VkImage from, VkImage to, const VkImageCopy& region) {
    const ImageRecord* source = find(from);
    const ImageRecord* target = find(to);
    if (source == nullptr || target == nullptr) return;
    if (source->info.samples != VK_SAMPLE_COUNT_1_BIT &&
        names_depth_or_stencil(region.srcSubresource) && lacks(VK_QUEUE_GRAPHICS_BIT)) {
        report("queue family ", family(), " cannot copy depth or stencil without graphics");
    }
    // The extent is in the source's texels, and both images move the same number of blocks.
    const VkExtent3D blocks = in_blocks(region.extent, block_of(*source, region.srcSubresource));
    check_granularity(*source, region.srcSubresource, region.srcOffset, blocks);
    check_granularity(*target, region.dstSubresource, region.dstOffset, blocks);
    read(from, range_of(region.srcSubresource));
    write(to, range_of(region.dstSubresource));
}

void CommandCheck::stages(VkPipelineStageFlags stages) {
    if (record_ == nullptr) return;
    if ((stages & ~stages_of(layer_.presented[family()].queueFlags)) != 0) {
        report("queue family ", family(), " lacks one of the stages");
    }
}

std::optional<Claim> CommandCheck::transfer(const Sharing& sharing, uint32_t from, uint32_t to) {
    if (record_ == nullptr || !layer_.shares_one_queue()) return {};
    const auto is_known = [this](uint32_t index) {
        return index < layer_.presented.size() || is_external(index) ||
               index == VK_QUEUE_FAMILY_IGNORED;
    };
    if (from != to && !(is_known(from) && is_known(to))) report("there is no such queue family");
    const Transfer half = transfer_half(family(), from, to, sharing.concurrent == 0);
    if (half.problem != nullptr) report(half.problem);
    return half.claim;
}

void CommandCheck::barrier(const VkBufferMemoryBarrier& barrier) {
    const BufferRecord* buffer = find(barrier.buffer);
    if (buffer == nullptr) return;
    if (const auto half =
            transfer(buffer->sharing, barrier.srcQueueFamilyIndex, barrier.dstQueueFamilyIndex)) {
        claim(*buffer, *half, barrier.offset, barrier.size);
    }
}

void CommandCheck::barrier(const VkImageMemoryBarrier& barrier) {
    const ImageRecord* image = find(barrier.image);
    if (image == nullptr) return;
    const VkImageSubresourceRange& range = barrier.subresourceRange;
    if ((image->info.flags & VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT) != 0 &&
        range.layerCount == 1 && range.baseMipLevel < image->info.mipLevels &&
        mip_extent(image->info.extent, range.baseMipLevel).depth > 1) {
        report(
            "with maintenance9, a layer count of 1 covers only one slice of this 3D image; "
            "name VK_REMAINING_ARRAY_LAYERS");
    }
    const bool discards = barrier.oldLayout == VK_IMAGE_LAYOUT_UNDEFINED;
    claim(*image,
          transfer(image->sharing, barrier.srcQueueFamilyIndex, barrier.dstQueueFamilyIndex)
              .value_or(Claim{discards ? Claim::Kind::overwrite : Claim::Kind::use, family()}),
          range);
}

}  // namespace vidmm::devices::emulate
