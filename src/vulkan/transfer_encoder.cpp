#include "vulkan/transfer_encoder.hpp"

#include "vulkan/format.hpp"
#include "vulkan/transfer_waves.hpp"

namespace vidmm::vulkan {
namespace {

using core::Endpoint;
using core::Transfer;

constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkImageLayout kSource = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout kTarget = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;

template <class List>
uint32_t count_of(const List& list) {
    return static_cast<uint32_t>(list.size());
}

// Collects all that goes into one barrier call.
class Barrier {
public:
    explicit Barrier(core::HostMemory* memory) : images_(memory), buffers_(memory) {}

    // The transitions before a copy, or all of a transfer that is no copy.
    void begin(const Transfer& transfer) {
        const auto* image = static_cast<const VulkanCreationInfo*>(transfer.image);
        switch (transfer.kind) {
            case Transfer::Kind::barrier:
            case Transfer::Kind::bind: return;
            case Transfer::Kind::initialize:
                return transition(transfer.to, image->key.initial_layout, image->layout,
                                  image->whole_range());
            case Transfer::Kind::transition:
                return transition(transfer.to, transfer.layout, transfer.new_layout,
                                  image->whole_range());
            case Transfer::Kind::release:
            case Transfer::Kind::acquire: return change_owner(transfer, image);
            default: break;
        }
        if (image == nullptr) return;
        const VkImageSubresourceRange range = range_of(transfer, *image);
        // What is overwritten in full may be in any layout, or in none yet.
        const bool is_replaced = transfer.kind == Transfer::Kind::move ||
                                 image->subresource_filled_by(transfer.footprint) != core::kNone;
        transition(transfer.from, layout_of(transfer), kSource, range);
        transition(transfer.to, is_replaced ? VK_IMAGE_LAYOUT_UNDEFINED : layout_of(transfer),
                   kTarget, range);
    }

    // The transitions after a copy.
    void end(const Transfer& transfer) {
        const auto* image = static_cast<const VulkanCreationInfo*>(transfer.image);
        if (image == nullptr || !is_copy(transfer)) return;
        const VkImageSubresourceRange range = range_of(transfer, *image);
        const VkImageLayout left =
            transfer.kind == Transfer::Kind::move ? image->layout : layout_of(transfer);
        // Batches that were open before a member of a set moved still read the old image.
        transition(transfer.from, kSource, left, range);
        transition(transfer.to, kTarget, left, range);
    }

    // Its stages are those that a family without transfers has too.
    void record(const Dispatch& vk, VkCommandBuffer commands, bool reaches_host) {
        VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                            kAnyAccess};
        VkPipelineStageFlags later = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        if (reaches_host) {
            all.dstAccessMask |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
            later |= VK_PIPELINE_STAGE_HOST_BIT;
        }
        vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, later, 0, 1, &all,
                                count_of(buffers_), buffers_.data(), count_of(images_),
                                images_.data());
        images_.clear();
        buffers_.clear();
    }

private:
    static VkImageLayout layout_of(const Transfer& transfer) {
        return transfer.layout != VK_IMAGE_LAYOUT_UNDEFINED ? transfer.layout
                                                            : transfer.image->layout;
    }
    static bool has_region(const Transfer& transfer) {
        return transfer.kind != Transfer::Kind::move && transfer.footprint.size != 0;
    }
    static VkImageSubresourceRange range_of(const Transfer& transfer,
                                            const VulkanCreationInfo& image) {
        VkImageSubresourceRange range = image.whole_range();
        if (!has_region(transfer)) return range;
        const vidmm_region& box = transfer.footprint.region;
        if (box.mip != VIDMM_ALL) {
            range.baseMipLevel = box.mip;
            range.levelCount = 1;
        }
        if (box.layer != VIDMM_ALL && image.key.layers != 1) {
            range.baseArrayLayer = box.layer;
            range.layerCount = 1;
        }
        return range;
    }

    // Does nothing to a buffer.
    void transition(const Endpoint& image, VkImageLayout from, VkImageLayout to,
                    const VkImageSubresourceRange& range) {
        if (!image.is_image) return;
        images_.push_back({.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                           .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                           .dstAccessMask = kAnyAccess,
                           .oldLayout = from,
                           .newLayout = to,
                           .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                           .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                           .image = as<VkImage>(image.object),
                           .subresourceRange = range});
    }

    void change_owner(const Transfer& transfer, const VulkanCreationInfo* image) {
        const auto make_half = [&](auto& barrier) {
            const bool is_release = transfer.kind == Transfer::Kind::release;
            barrier.srcAccessMask = is_release ? VkAccessFlags{VK_ACCESS_MEMORY_WRITE_BIT} : 0;
            barrier.dstAccessMask = is_release ? 0 : kAnyAccess;
            barrier.srcQueueFamilyIndex = transfer.from_family;
            barrier.dstQueueFamilyIndex = transfer.to_family;
        };
        if (transfer.to.is_image) {
            transition(transfer.to, layout_of(transfer), layout_of(transfer),
                       range_of(transfer, *image));
            make_half(images_.back());
        } else {
            buffers_.push_back(
                {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                 .buffer = as<VkBuffer>(transfer.to.object),
                 .offset = transfer.footprint.region.offset,
                 .size = has_region(transfer) ? transfer.footprint.size : VK_WHOLE_SIZE});
            make_half(buffers_.back());
        }
    }

    core::Vector<VkImageMemoryBarrier> images_;
    core::Vector<VkBufferMemoryBarrier> buffers_;
};

// Records each copy as one call. Images are in their transfer layouts.
class Copier {
public:
    Copier(core::HostMemory* memory, const Dispatch& vk, VkCommandBuffer commands)
        : vk_(vk), commands_(commands), runs_(memory), planes_(memory), mips_(memory) {}

    void record(const Transfer& copy) {
        const auto* image = static_cast<const VulkanCreationInfo*>(copy.image);
        if (copy.kind == Transfer::Kind::clear) {
            vk_.vkCmdFillBuffer(commands_, as<VkBuffer>(copy.to.object), copy.to.offset,
                                copy.footprint.size, 0);
        } else if (image == nullptr) {
            const VkBufferCopy all{copy.from.offset, copy.to.offset, copy.footprint.size};
            copy_bytes(copy, {&all, 1});
        } else if (copy.kind == Transfer::Kind::move) {
            move_image(*image, copy);
        } else if (copy.from.is_image || copy.to.is_image) {
            copy_region(copy);
        } else {
            copy_swapped_out_region(*image, copy);
        }
    }

private:
    void copy_bytes(const Transfer& copy, std::span<const VkBufferCopy> runs) const {
        vk_.vkCmdCopyBuffer(commands_, as<VkBuffer>(copy.from.object), as<VkBuffer>(copy.to.object),
                            count_of(runs), runs.data());
    }

    // One endpoint is an image, and the other a buffer.
    void copy_texels(const Transfer& copy, std::span<const VkBufferImageCopy> regions) const {
        if (copy.to.is_image) {
            vk_.vkCmdCopyBufferToImage(commands_, as<VkBuffer>(copy.from.object),
                                       as<VkImage>(copy.to.object), kTarget, count_of(regions),
                                       regions.data());
        } else {
            vk_.vkCmdCopyImageToBuffer(commands_, as<VkImage>(copy.from.object), kSource,
                                       as<VkBuffer>(copy.to.object), count_of(regions),
                                       regions.data());
        }
    }

    void move_image(const VulkanCreationInfo& image, const Transfer& move) {
        const Endpoint& from = move.from;
        const Endpoint& to = move.to;
        if (from.is_image && to.is_image) {
            mips_.clear();
            for (uint32_t mip = 0; mip < image.key.mips; ++mip) {
                const VkImageSubresourceLayers layers{image.aspects, mip, 0, image.key.layers};
                mips_.push_back({layers, {}, layers, {}, image.mip_extent(mip)});
            }
            vk_.vkCmdCopyImage(commands_, as<VkImage>(from.object), kSource, as<VkImage>(to.object),
                               kTarget, count_of(mips_), mips_.data());
        } else if (from.is_image || to.is_image) {
            planes_.clear();
            image.for_planes(
                to.is_image ? from.offset : to.offset, [&](const VulkanCreationInfo::Plane& plane) {
                    planes_.push_back(
                        {.bufferOffset = plane.offset,
                         .imageSubresource = {plane.aspect, plane.mip, 0, image.key.layers},
                         .imageExtent = image.mip_extent(plane.mip)});
                });
            copy_texels(move, planes_);
        } else {
            const uint64_t start = first_plane(image, from.offset);
            const uint64_t end =
                image.for_planes(from.offset, [](const VulkanCreationInfo::Plane&) {});
            const VkBufferCopy all{start, first_plane(image, to.offset), end - start};
            copy_bytes(move, {&all, 1});
        }
    }

    static uint64_t first_plane(const VulkanCreationInfo& image, uint64_t start) {
        core::CopyFootprint first;
        image.measure({}, first);
        return core::round_up(start, first.alignment);
    }

    void copy_region(const Transfer& copy) const {
        const vidmm_region& box = copy.footprint.region;
        const VkBufferImageCopy region{
            .bufferOffset = copy.to.is_image ? copy.from.offset : copy.to.offset,
            .imageSubresource = {box.aspect, box.mip, box.layer, 1},
            .imageOffset = {static_cast<int32_t>(box.x), static_cast<int32_t>(box.y),
                            static_cast<int32_t>(box.z)},
            .imageExtent = {box.width, box.height, box.depth}};
        copy_texels(copy, {&region, 1});
    }

    void copy_swapped_out_region(const VulkanCreationInfo& image, const Transfer& copy) {
        const bool is_write = copy.kind == Transfer::Kind::write;
        const Endpoint& own = is_write ? copy.to : copy.from;
        const Endpoint& packed = is_write ? copy.from : copy.to;
        const core::CopyFootprint& footprint = copy.footprint;
        runs_.clear();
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
                const uint64_t inside = origin + done / footprint.slice_pitch * layer.slice_pitch +
                                        row * layer.row_pitch;
                const uint64_t outside = packed.offset + done;
                runs_.push_back({is_write ? outside : inside, is_write ? inside : outside, run});
            }
        });
        copy_bytes(copy, runs_);
    }

    const Dispatch& vk_;
    VkCommandBuffer commands_;
    core::Vector<VkBufferCopy> runs_;
    core::Vector<VkBufferImageCopy> planes_;
    core::Vector<VkImageCopy> mips_;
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

void encode_transfers(core::HostMemory* memory, const Dispatch& vk, VkCommandBuffer commands,
                      std::span<const Transfer> transfers) {
    // The usual ticket then allocates nothing, and a large one only a few times.
    std::array<std::byte, 8 * core::kKiB> on_stack;
    std::pmr::monotonic_buffer_resource scratch(on_stack.data(), on_stack.size(), memory);
    const TransferWaves waves(&scratch, transfers);
    Barrier barrier(&scratch);
    Copier copier(&scratch, vk, commands);
    for (size_t number = 0; number < waves.count(); ++number) {
        bool has_copies = false;
        for (const Transfer* transfer : waves[number]) {
            barrier.begin(*transfer);
            has_copies = has_copies || is_copy(*transfer);
        }
        // A last wave that is only a barrier shares the closing one.
        if (!has_copies && number + 1 == waves.count()) break;
        barrier.record(vk, commands, false);
        for (const Transfer* transfer : waves[number]) {
            if (is_copy(*transfer)) copier.record(*transfer);
            barrier.end(*transfer);
        }
    }
    barrier.record(vk, commands, true);
}

}  // namespace vidmm::vulkan
