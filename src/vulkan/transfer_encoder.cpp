#include "vulkan/transfer_encoder.hpp"

#include "vulkan/format.hpp"

namespace vidmm::vulkan {
namespace {

using core::Endpoint;
using core::Transfer;

constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkAccessFlags kTransferAccess =
    VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkImageLayout kSource = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout kTarget = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;

class TransferEncoder {
public:
    TransferEncoder(const Dispatch& vk, VkCommandBuffer commands) : vk_(vk), commands_(commands) {}

    void full_barrier(VkPipelineStageFlags more_stages = 0, VkAccessFlags more_access = 0) const {
        const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                      VK_ACCESS_MEMORY_WRITE_BIT, kAnyAccess | more_access};
        vk_.vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                 VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | more_stages, 0, 1, &barrier,
                                 0, nullptr, 0, nullptr);
    }

    void encode(const Transfer& transfer) const {
        const auto* image = static_cast<const VulkanCreationInfo*>(transfer.image);
        switch (transfer.kind) {
            case Transfer::Kind::barrier: return;
            case Transfer::Kind::initialize: return initialize(transfer.to, *image);
            case Transfer::Kind::release:
            case Transfer::Kind::acquire: return change_owner(transfer, image);
            default: break;
        }
        if (image == nullptr) {
            copy_bytes(transfer.from, transfer.to, transfer.footprint.size);
        } else if (transfer.kind == Transfer::Kind::move) {
            move_image(*image, transfer.from, transfer.to);
        } else {
            copy_region(*image, transfer);
        }
    }

private:
    static VkImageMemoryBarrier image_barrier(Endpoint image, VkImageLayout from, VkImageLayout to,
                                              const VkImageSubresourceRange& range) {
        return {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                .dstAccessMask = kTransferAccess,
                .oldLayout = from,
                .newLayout = to,
                .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                .image = as<VkImage>(image.object),
                .subresourceRange = range};
    }

    // Does nothing to a buffer. The full barriers around it carry the dependency further.
    void transition(Endpoint image, VkImageLayout from, VkImageLayout to,
                    const VkImageSubresourceRange& range) const {
        if (!image.is_image) return;
        const VkImageMemoryBarrier barrier = image_barrier(image, from, to, range);
        vk_.vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                 VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                 &barrier);
    }

    // Its stages are those that a family without transfers has too.
    void initialize(Endpoint own, const VulkanCreationInfo& image) const {
        VkImageMemoryBarrier barrier =
            image_barrier(own, image.key.initial_layout, image.layout, image.whole_range());
        barrier.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
        barrier.dstAccessMask = kAnyAccess;
        vk_.vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                 VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                 &barrier);
    }

    void change_owner(const Transfer& transfer, const VulkanCreationInfo* image) const {
        const bool is_release = transfer.kind == Transfer::Kind::release;
        const VkBufferMemoryBarrier buffer{
            .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
            .srcAccessMask = is_release ? VkAccessFlags{VK_ACCESS_MEMORY_WRITE_BIT} : 0,
            .dstAccessMask = is_release ? 0 : kAnyAccess,
            .srcQueueFamilyIndex = transfer.from_family,
            .dstQueueFamilyIndex = transfer.to_family,
            .buffer = as<VkBuffer>(transfer.to.object),
            .size = VK_WHOLE_SIZE};
        VkImageMemoryBarrier whole{};
        if (image != nullptr) {
            whole = image_barrier(transfer.to, image->layout, image->layout, image->whole_range());
            whole.srcAccessMask = buffer.srcAccessMask;
            whole.dstAccessMask = buffer.dstAccessMask;
            whole.srcQueueFamilyIndex = transfer.from_family;
            whole.dstQueueFamilyIndex = transfer.to_family;
        }
        vk_.vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                 VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr,
                                 image == nullptr, &buffer, image != nullptr, &whole);
    }

    void copy_bytes(Endpoint from, Endpoint to, uint64_t size) const {
        const VkBufferCopy copy{from.offset, to.offset, size};
        vk_.vkCmdCopyBuffer(commands_, as<VkBuffer>(from.object), as<VkBuffer>(to.object), 1,
                            &copy);
    }

    // One endpoint is an image, in its transfer layout, and the other a buffer.
    void copy_texels(Endpoint from, Endpoint to, const VkBufferImageCopy& copy) const {
        if (to.is_image) {
            vk_.vkCmdCopyBufferToImage(commands_, as<VkBuffer>(from.object), as<VkImage>(to.object),
                                       kTarget, 1, &copy);
        } else {
            vk_.vkCmdCopyImageToBuffer(commands_, as<VkImage>(from.object), kSource,
                                       as<VkBuffer>(to.object), 1, &copy);
        }
    }

    void move_image(const VulkanCreationInfo& image, Endpoint from, Endpoint to) const {
        const VkImageSubresourceRange whole = image.whole_range();
        transition(from, image.layout, kSource, whole);
        transition(to, VK_IMAGE_LAYOUT_UNDEFINED, kTarget, whole);
        if (from.is_image && to.is_image) {
            for (uint32_t mip = 0; mip < image.key.mips; ++mip) {
                const VkImageSubresourceLayers layers{image.aspects, mip, 0, image.key.layers};
                const VkImageCopy copy{layers, {}, layers, {}, image.mip_extent(mip)};
                vk_.vkCmdCopyImage(commands_, as<VkImage>(from.object), kSource,
                                   as<VkImage>(to.object), kTarget, 1, &copy);
            }
        } else if (from.is_image || to.is_image) {
            image.for_planes(
                to.is_image ? from.offset : to.offset, [&](const VulkanCreationInfo::Plane& plane) {
                    copy_texels(from, to,
                                {.bufferOffset = plane.offset,
                                 .imageSubresource = {plane.aspect, plane.mip, 0, image.key.layers},
                                 .imageExtent = image.mip_extent(plane.mip)});
                });
        } else {
            const uint64_t start = first_plane(image, from.offset);
            const uint64_t end =
                image.for_planes(from.offset, [](const VulkanCreationInfo::Plane&) {});
            copy_bytes({from.object, start}, {to.object, first_plane(image, to.offset)},
                       end - start);
        }
        // Batches that were open before a member of a set moved still read the old image.
        transition(from, kSource, image.layout, whole);
        transition(to, kTarget, image.layout, whole);
    }

    static uint64_t first_plane(const VulkanCreationInfo& image, uint64_t start) {
        core::CopyFootprint first;
        image.measure({}, first);
        return core::round_up(start, first.alignment);
    }

    void copy_region(const VulkanCreationInfo& image, const Transfer& transfer) const {
        const bool is_write = transfer.kind == Transfer::Kind::write;
        const Endpoint own = is_write ? transfer.to : transfer.from;
        const Endpoint packed = is_write ? transfer.from : transfer.to;
        if (!own.is_image)
            return copy_swapped_out_region(image, transfer.footprint, own, packed, is_write);

        const vidmm_region& box = transfer.footprint.region;
        const VkImageSubresourceRange range{image.aspects, box.mip, 1, box.layer,
                                            image.key.layers == 1 ? VK_REMAINING_ARRAY_LAYERS : 1};
        const VkImageLayout working = is_write ? kTarget : kSource;
        // What is overwritten in full may be in any layout, or in none yet.
        const bool is_replaced =
            is_write && image.subresource_filled_by(transfer.footprint) != core::kNone;
        transition(own, is_replaced ? VK_IMAGE_LAYOUT_UNDEFINED : image.layout, working, range);
        copy_texels(transfer.from, transfer.to,
                    {.bufferOffset = packed.offset,
                     .imageSubresource = {box.aspect, box.mip, box.layer, 1},
                     .imageOffset = {static_cast<int32_t>(box.x), static_cast<int32_t>(box.y),
                                     static_cast<int32_t>(box.z)},
                     .imageExtent = {box.width, box.height, box.depth}});
        transition(own, working, image.layout, range);
    }

    void copy_swapped_out_region(const VulkanCreationInfo& image,
                                 const core::CopyFootprint& footprint, Endpoint own,
                                 Endpoint packed, bool is_write) const {
        const vidmm_region& box = footprint.region;
        const TexelBlock block = texel_block(image.key.format, box.aspect);
        image.for_planes(own.offset, [&](const VulkanCreationInfo::Plane& plane) {
            if (plane.aspect != box.aspect || plane.mip != box.mip) return;
            const core::CopyFootprint& layer = plane.layer;
            const uint64_t origin = plane.offset + box.layer * layer.size +
                                    box.z * layer.slice_pitch +
                                    box.y / block.height * layer.row_pitch +
                                    uint64_t{box.x / block.width} * block.bytes;
            // The longest run that is unbroken on both sides.
            uint64_t run = footprint.row_pitch;
            if (run == layer.row_pitch) run = footprint.slice_pitch;
            if (run == layer.slice_pitch) run = footprint.size;
            for (uint64_t done = 0; done < footprint.size; done += run) {
                const uint64_t row = done % footprint.slice_pitch / footprint.row_pitch;
                const Endpoint inside{own.object,
                                      origin + done / footprint.slice_pitch * layer.slice_pitch +
                                          row * layer.row_pitch};
                const Endpoint outside{packed.object, packed.offset + done};
                copy_bytes(is_write ? outside : inside, is_write ? inside : outside, run);
            }
        });
    }

    const Dispatch& vk_;
    VkCommandBuffer commands_;
};

}  // namespace

bool can_transfer(const VkQueueFamilyProperties& family) {
    return (family.queueFlags &
            (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)) != 0;
}

const char* transfer_refusal(const VkQueueFamilyProperties& family, const Transfer& transfer) {
    if (!can_transfer(family)) return "cannot transfer";
    const auto* image = static_cast<const VulkanCreationInfo*>(transfer.image);
    if (image == nullptr) return nullptr;
    const bool is_between_images = transfer.from.is_image && transfer.to.is_image;
    if (image->aspects != VK_IMAGE_ASPECT_COLOR_BIT &&
        (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 &&
        (!is_between_images || image->key.samples != VK_SAMPLE_COUNT_1_BIT)) {
        return "cannot copy its depth or stencil without graphics";
    }
    if (transfer.kind == Transfer::Kind::move) return nullptr;

    // The granularity counts compressed blocks, and 0 allows only whole mips.
    const vidmm_region& box = transfer.footprint.region;
    const TexelBlock block = texel_block(image->key.format, box.aspect);
    const VkExtent3D size = image->mip_extent(box.mip);
    const VkExtent3D& unit = family.minImageTransferGranularity;
    const auto fits = [](uint32_t start, uint32_t length, uint32_t end, uint32_t step) {
        if (step == 0) return start == 0 && length == end;
        return start % step == 0 && (length % step == 0 || start + length == end);
    };
    const bool is_whole_units = fits(box.x, box.width, size.width, unit.width * block.width) &&
                                fits(box.y, box.height, size.height, unit.height * block.height) &&
                                fits(box.z, box.depth, size.depth, unit.depth);
    return is_whole_units ? nullptr : "copies only whole units of minImageTransferGranularity";
}

void encode_transfers(const Dispatch& vk, VkCommandBuffer commands,
                      std::span<const Transfer> transfers) {
    const TransferEncoder encoder(vk, commands);
    for (const Transfer& transfer : transfers) {
        if (transfer.follows_previous || &transfer == transfers.data()) encoder.full_barrier();
        encoder.encode(transfer);
    }
    encoder.full_barrier(VK_PIPELINE_STAGE_HOST_BIT,
                         VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
}

}  // namespace vidmm::vulkan
