// Checks and runs recorded commands.
#include <bit>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "devices/host/device.hpp"
#include "vulkan/format.hpp"

namespace vidmm::devices::host {
namespace {

// What an image holds after a transition from the undefined layout.
constexpr std::byte kUndefinedByte{0xDB};

// A fault that keeps a command from running. Lesser ones are reported, and the command goes on.
struct InvalidCommand : std::runtime_error {
    template <class... Parts>
    explicit InvalidCommand(const Parts&... parts) : std::runtime_error(concat(parts...)) {}
};

enum class Access { read, write };

struct ImageBox {
    Surface surface;
    BoxSize size;
};

// Where a range of a buffer lies, in order.
using Extents = std::vector<Extent>;

bool overlap(const Extent& a, const Extent& b) {
    return a.placement.memory == b.placement.memory &&
           a.placement.offset < b.placement.offset + b.size &&
           b.placement.offset < a.placement.offset + a.size;
}

class Executor {
public:
    Executor(Device& device, uint32_t family, const Recording& recording, const Moment& now)
        : device_(device), family_(family), recording_(recording), now_(now) {}

    void run() {
        for (const Command& command : recording_.commands) {
            try {
                std::visit([this](const auto& one) { this->run(one); }, command);
            } catch (const InvalidCommand& fault) {
                report(fault.what());
            }
        }
    }

private:
    template <class... Parts>
    void report(const Parts&... parts) {
        device_.report(call_, "in queue family ", family_, ", ", parts...);
    }

    [[nodiscard]] bool moves_bytes() const { return device_.options.backs_memory; }

    template <class Handle, class Object>
    Object& live(const ObjectTable<Handle, Object>& table, Handle handle) const {
        Object* object = table.find(handle);
        if (object == nullptr) throw InvalidCommand("the ", table.kind(), " was destroyed");
        if (!is_bound(*object)) {
            throw InvalidCommand("the ", table.kind(), "'s memory was freed or never bound");
        }
        return *object;
    }

    [[nodiscard]] bool is_live(const Placement& placement) const {
        return device_.memories.find(placement.memory) != nullptr;
    }

    [[nodiscard]] bool is_bound(const Image& image) const { return is_live(image.placement); }

    // Without sparse residency, every page must be bound before any is used.
    [[nodiscard]] bool is_bound(const Buffer& buffer) const {
        return buffer.pages ? buffer.pages->is_fully_bound() : is_live(buffer.placement);
    }

    // Of a live object. Null if the device backs no memory.
    [[nodiscard]] std::byte* bytes_at(const Placement& placement) const {
        if (!moves_bytes()) return nullptr;
        return device_.memories.find(placement.memory)->data + placement.offset;
    }

    void gather(const Extents& from, std::byte* to) const {
        for (const auto& [placement, size] : from) to = std::copy_n(bytes_at(placement), size, to);
    }

    void scatter(const std::byte* from, const Extents& to) const {
        for (const auto& [placement, size] : to) {
            std::memcpy(bytes_at(placement), from, size);
            from += size;
        }
    }

    static void check_range(const Buffer& buffer, uint64_t offset, uint64_t size) {
        if (size == 0 || !range_fits(offset, size, buffer.size)) {
            throw InvalidCommand(size, " bytes at ", offset, " are out of range for a buffer of ",
                                 buffer.size);
        }
    }

    void claim_range(Buffer& buffer, const Claim& claim, uint64_t offset, uint64_t size) {
        if (!buffer.is_exclusive) return;
        if (const char* problem = buffer.owners.apply(claim, offset, offset + size)) {
            report("the buffer ", problem);
        }
    }

    Extents access_buffer(Buffer& buffer, Access access, uint64_t offset, uint64_t size) {
        check_range(buffer, offset, size);
        const bool writes = access == Access::write;
        if ((buffer.usage &
             (writes ? VK_BUFFER_USAGE_TRANSFER_DST_BIT : VK_BUFFER_USAGE_TRANSFER_SRC_BIT)) == 0) {
            report("the buffer lacks transfer usage");
        }
        claim_range(buffer, {writes ? Claim::Kind::overwrite : Claim::Kind::use, family_}, offset,
                    size);
        if (!buffer.pages) {
            return {{{buffer.placement.memory, buffer.placement.offset + offset}, size}};
        }
        if (const char* problem = buffer.pages->use(offset, size, now_)) {
            report("the use of ", size, " bytes at ", offset, " ", problem);
        }
        Extents extents = buffer.pages->extents(offset, size);
        for (const Extent& extent : extents) {
            if (!is_live(extent.placement)) throw InvalidCommand("a page's memory was freed");
        }
        return extents;
    }

    static SubresourceState& state_of(Image& image, uint32_t mip, uint32_t layer) {
        return image.states[size_t{mip} * image.info.arrayLayers + layer];
    }

    static void check_subresources(const Image& image, const VkImageSubresourceRange& range) {
        if (range.aspectMask == 0 || range.levelCount == 0 || range.layerCount == 0 ||
            (range.aspectMask & ~vulkan::format_aspects(image.info.format)) != 0 ||
            !range_fits(range.baseMipLevel, range.levelCount, image.info.mipLevels) ||
            !range_fits(range.baseArrayLayer, range.layerCount, image.info.arrayLayers)) {
            throw InvalidCommand("the aspects, mips or layers are out of range for the image");
        }
    }

    void check_layout(const SubresourceState& state, VkImageLayout named, uint32_t mip,
                      uint32_t layer) {
        if (state.layout == named) return;
        report("mip ", mip, " of layer ", layer, " is in layout ", state.layout, ", not ", named);
    }

    void claim_subresource(const Image& image, SubresourceState& state, const Claim& claim) {
        if (image.info.sharingMode != VK_SHARING_MODE_EXCLUSIVE) return;
        if (const char* problem = state.owner.apply(claim)) report("the image ", problem);
    }

    void access_image(Image& image, Access access, VkImageLayout layout,
                      const VkImageSubresourceLayers& part) {
        check_subresources(
            image, {part.aspectMask, part.mipLevel, 1, part.baseArrayLayer, part.layerCount});
        const bool writes = access == Access::write;
        if ((image.info.usage &
             (writes ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT)) == 0) {
            report("the image lacks transfer usage");
        }
        if (layout != VK_IMAGE_LAYOUT_GENERAL &&
            layout != (writes ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
                              : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL)) {
            report("layout ", layout, " does not allow this transfer");
        }
        for (uint32_t i = 0; i < part.layerCount; ++i) {
            SubresourceState& state = state_of(image, part.mipLevel, part.baseArrayLayer + i);
            check_layout(state, layout, part.mipLevel, part.baseArrayLayer + i);
            claim_subresource(image, state, {Claim::Kind::use, family_});
        }
    }

    // A region starts on a block, and ends on one or at the image's edge.
    static void check_axis(int32_t offset, uint32_t size, uint32_t limit, uint32_t block) {
        const auto start = static_cast<uint32_t>(offset);
        if (size == 0 || !range_fits(start, size, limit)) {
            throw InvalidCommand(size, " texels at ", offset, " are out of range for a side of ",
                                 limit);
        }
        if (start % block != 0 || (size % block != 0 && start + size != limit)) {
            throw InvalidCommand("the region is not on block boundaries");
        }
    }

    // `part` has been through access_image.
    [[nodiscard]] ImageBox locate(const Image& image, const VkImageSubresourceLayers& part,
                                  VkImageAspectFlags aspect, const VkOffset3D& offset,
                                  const VkExtent3D& extent) const {
        const vulkan::TexelBlock block = vulkan::texel_block(image.info.format, aspect);
        const VkExtent3D whole = mip_extent(image.info.extent, part.mipLevel);
        check_axis(offset.x, extent.width, whole.width, block.width);
        check_axis(offset.y, extent.height, whole.height, block.height);
        check_axis(offset.z, extent.depth, whole.depth, 1);

        const uint64_t block_bytes = uint64_t{block.bytes} * image.info.samples;
        Surface surface = image.tiling.surface(bytes_at(image.placement),
                                               {aspect, part.mipLevel, part.baseArrayLayer});
        surface.start += static_cast<uint64_t>(offset.x) / block.width * block_bytes +
                         static_cast<uint64_t>(offset.y) / block.height * surface.row_pitch +
                         static_cast<uint64_t>(offset.z) * surface.slice_pitch;
        return {surface,
                {divide_up(extent.width, block.width) * block_bytes,
                 divide_up(extent.height, block.height), uint64_t{extent.depth} * part.layerCount}};
    }

    void run(const CopyBuffer& copy) {
        call_ = "vkCmdCopyBuffer";
        const auto [from_offset, to_offset, size] = copy.region;
        Buffer& from = live(device_.buffers, copy.from);
        Buffer& to = live(device_.buffers, copy.to);
        const Extents source = access_buffer(from, Access::read, from_offset, size);
        const Extents target = access_buffer(to, Access::write, to_offset, size);
        if (std::ranges::find_first_of(source, target, overlap) != source.end()) {
            throw InvalidCommand("the source and the destination overlap in memory");
        }
        if (!moves_bytes()) return;
        if (target.size() == 1) return gather(source, bytes_at(target[0].placement));
        if (source.size() == 1) return scatter(bytes_at(source[0].placement), target);
        std::vector<std::byte> bytes(size);
        gather(source, bytes.data());
        scatter(bytes.data(), target);
    }

    // A copy's extent is in the source's texels, and the two formats' blocks may differ.
    static VkExtent3D destination_extent(const Image& from, const Image& to,
                                         const VkImageCopy& region, VkImageAspectFlags aspect) {
        const vulkan::TexelBlock from_block = vulkan::texel_block(from.info.format, aspect);
        const vulkan::TexelBlock to_block = vulkan::texel_block(to.info.format, aspect);
        const VkExtent3D whole = mip_extent(to.info.extent, region.dstSubresource.mipLevel);
        const auto convert = [](uint32_t size, uint32_t from_side, uint32_t to_side,
                                uint32_t room) {
            if (from_side == to_side) return size;
            const auto texels = static_cast<uint32_t>(divide_up(size, from_side) * to_side);
            return texels == round_up(room, to_side) ? room : texels;
        };
        return {convert(region.extent.width, from_block.width, to_block.width,
                        whole.width - static_cast<uint32_t>(region.dstOffset.x)),
                convert(region.extent.height, from_block.height, to_block.height,
                        whole.height - static_cast<uint32_t>(region.dstOffset.y)),
                region.extent.depth};
    }

    void run(const CopyImage& copy) {
        call_ = "vkCmdCopyImage";
        const VkImageCopy& region = copy.region;
        Image& from = live(device_.images, copy.from);
        Image& to = live(device_.images, copy.to);
        access_image(from, Access::read, copy.from_layout, region.srcSubresource);
        access_image(to, Access::write, copy.to_layout, region.dstSubresource);
        if (from.info.samples != to.info.samples ||
            region.srcSubresource.aspectMask != region.dstSubresource.aspectMask) {
            throw InvalidCommand("the images differ in samples or aspects");
        }
        if (copy.from != copy.to &&
            overlap({from.placement, from.tiling.size()}, {to.placement, to.tiling.size()})) {
            throw InvalidCommand("the source and the destination overlap in memory");
        }

        for (VkImageAspectFlags left = region.srcSubresource.aspectMask; left != 0;
             left &= left - 1) {
            const VkImageAspectFlags aspect = left & (~left + 1);
            VkExtent3D from_extent = region.extent;
            VkExtent3D to_extent = destination_extent(from, to, region, aspect);
            // Between a 3D image and a 2D one, the depth counts the latter's layers.
            const bool from_3d = from.info.imageType == VK_IMAGE_TYPE_3D;
            const bool to_3d = to.info.imageType == VK_IMAGE_TYPE_3D;
            if (from_3d != to_3d) (from_3d ? to_extent : from_extent).depth = 1;

            const ImageBox source =
                locate(from, region.srcSubresource, aspect, region.srcOffset, from_extent);
            const ImageBox target =
                locate(to, region.dstSubresource, aspect, region.dstOffset, to_extent);
            if (source.size != target.size) {
                throw InvalidCommand("the images differ in texel size or layer count");
            }
            if (moves_bytes()) copy_box(target.surface, source.surface, source.size);
        }
    }

    void run(const CopyBufferImage& copy) {
        call_ = copy.to_image ? "vkCmdCopyBufferToImage" : "vkCmdCopyImageToBuffer";
        const VkBufferImageCopy& region = copy.region;
        const VkImageAspectFlags aspect = region.imageSubresource.aspectMask;
        Buffer& buffer = live(device_.buffers, copy.buffer);
        Image& image = live(device_.images, copy.image);
        access_image(image, copy.to_image ? Access::write : Access::read, copy.layout,
                     region.imageSubresource);
        if (image.info.samples != VK_SAMPLE_COUNT_1_BIT || !std::has_single_bit(aspect)) {
            throw InvalidCommand("the image is multisampled, or several aspects are named");
        }
        const ImageBox box =
            locate(image, region.imageSubresource, aspect, region.imageOffset, region.imageExtent);

        const vulkan::TexelBlock block = vulkan::texel_block(image.info.format, aspect);
        const bool is_color = aspect == VK_IMAGE_ASPECT_COLOR_BIT;
        if (!is_color && copy.to_image && device_.is_transfer_only(family_)) {
            report("depth and stencil can be written only by a graphics family");
        }
        if ((is_color && region.bufferOffset % block.bytes != 0) ||
            ((!is_color || device_.is_transfer_only(family_)) && region.bufferOffset % 4 != 0)) {
            report("the buffer offset ", region.bufferOffset, " is misaligned");
        }
        const auto side = [](uint32_t given, uint32_t copied, uint32_t block_side) {
            if (given != 0 && (given < copied || given % block_side != 0)) {
                throw InvalidCommand("the buffer's row length or image height is not valid");
            }
            return divide_up(given != 0 ? given : copied, block_side);
        };
        const uint64_t row_pitch =
            side(region.bufferRowLength, region.imageExtent.width, block.width) * block.bytes;
        const uint64_t slice_pitch =
            side(region.bufferImageHeight, region.imageExtent.height, block.height) * row_pitch;
        const uint64_t size = (box.size.slices - 1) * slice_pitch +
                              (box.size.rows - 1) * row_pitch + box.size.row_bytes;
        const Extents extents = access_buffer(buffer, copy.to_image ? Access::read : Access::write,
                                              region.bufferOffset, size);
        if (!moves_bytes()) return;
        std::vector<std::byte> gathered(extents.size() == 1 ? 0 : size);
        if (!gathered.empty()) gather(extents, gathered.data());
        std::byte* data = gathered.empty() ? bytes_at(extents[0].placement) : gathered.data();
        const Surface linear{data, size, 0, row_pitch, slice_pitch};
        if (copy.to_image) {
            copy_box(box.surface, linear, box.size);
        } else {
            copy_box(linear, box.surface, box.size);
            if (!gathered.empty()) scatter(data, extents);
        }
    }

    Extents access_words(Buffer& buffer, uint64_t offset, uint64_t size) {
        if (offset % 4 != 0 || size % 4 != 0) {
            throw InvalidCommand("the offset or size is not a multiple of 4");
        }
        return access_buffer(buffer, Access::write, offset, size);
    }

    void run(const FillBuffer& fill) {
        call_ = "vkCmdFillBuffer";
        Buffer& buffer = live(device_.buffers, fill.to);
        const uint64_t size =
            fill.size == VK_WHOLE_SIZE ? (buffer.size - fill.offset) / 4 * 4 : fill.size;
        const Extents extents = access_words(buffer, fill.offset, size);
        if (!moves_bytes()) return;
        for (const Extent& extent : extents) {
            std::byte* data = bytes_at(extent.placement);
            std::memcpy(data, &fill.word, 4);
            for (uint64_t done = 4; done < extent.size; done *= 2) {
                std::memcpy(data + done, data, std::min(done, extent.size - done));
            }
        }
    }

    void run(const UpdateBuffer& update) {
        call_ = "vkCmdUpdateBuffer";
        const Extents extents =
            access_words(live(device_.buffers, update.to), update.offset, update.size);
        if (moves_bytes()) scatter(&recording_.data[update.data_offset], extents);
    }

    // The half of an ownership transfer that a barrier makes on this queue, if any.
    [[nodiscard]] std::optional<Claim> transfer(uint32_t from, uint32_t to, bool exclusive) const {
        const Transfer half = transfer_half(family_, from, to, exclusive);
        if (half.problem != nullptr) throw InvalidCommand(half.problem);
        return half.claim;
    }

    void run(const VkBufferMemoryBarrier& barrier) {
        call_ = "vkCmdPipelineBarrier";
        Buffer& buffer = live(device_.buffers, barrier.buffer);
        const uint64_t size =
            barrier.size == VK_WHOLE_SIZE ? buffer.size - barrier.offset : barrier.size;
        check_range(buffer, barrier.offset, size);
        if (const auto claim = transfer(barrier.srcQueueFamilyIndex, barrier.dstQueueFamilyIndex,
                                        buffer.is_exclusive)) {
            claim_range(buffer, *claim, barrier.offset, size);
        }
    }

    void scramble(const Image& image, uint32_t mip, uint32_t layer) const {
        if (!moves_bytes()) return;
        for (VkImageAspectFlags left = vulkan::format_aspects(image.info.format); left != 0;
             left &= left - 1) {
            const VkImageSubresource part{left & (~left + 1), mip, layer};
            fill_bytes(image.tiling.surface(bytes_at(image.placement), part),
                       image.tiling.layout(part).size, kUndefinedByte);
        }
    }

    void transition(Image& image, const VkImageMemoryBarrier& barrier, const Claim& claim,
                    uint32_t mip, uint32_t layer) {
        SubresourceState& state = state_of(image, mip, layer);
        const bool completes_transfer =
            claim.kind == Claim::Kind::acquire && state.owner.released_to == family_;
        claim_subresource(image, state, claim);
        if (completes_transfer) {
            // Both halves name the transition, and the release has made it.
            if (state.layout_before_release != barrier.oldLayout ||
                state.layout != barrier.newLayout) {
                report("the acquire names other layouts than the release did");
            }
        } else if (barrier.oldLayout == VK_IMAGE_LAYOUT_UNDEFINED) {
            scramble(image, mip, layer);
        } else if (!(claim.kind == Claim::Kind::acquire && is_external(claim.other))) {
            check_layout(state, barrier.oldLayout, mip, layer);
        }
        state.layout_before_release = barrier.oldLayout;
        state.layout = barrier.newLayout;
    }

    void run(const VkImageMemoryBarrier& barrier) {
        call_ = "vkCmdPipelineBarrier";
        Image& image = live(device_.images, barrier.image);
        VkImageSubresourceRange range = barrier.subresourceRange;
        if (range.levelCount == VK_REMAINING_MIP_LEVELS) {
            range.levelCount = image.info.mipLevels - range.baseMipLevel;
        }
        if (range.layerCount == VK_REMAINING_ARRAY_LAYERS) {
            range.layerCount = image.info.arrayLayers - range.baseArrayLayer;
        }
        check_subresources(image, range);
        if (range.aspectMask != vulkan::format_aspects(image.info.format)) {
            report("the barrier must name both depth and stencil");
        }
        if (barrier.newLayout == VK_IMAGE_LAYOUT_UNDEFINED ||
            barrier.newLayout == VK_IMAGE_LAYOUT_PREINITIALIZED) {
            throw InvalidCommand("no image can be brought to layout ", barrier.newLayout);
        }

        const bool discards = barrier.oldLayout == VK_IMAGE_LAYOUT_UNDEFINED;
        const Claim claim =
            transfer(barrier.srcQueueFamilyIndex, barrier.dstQueueFamilyIndex,
                     image.info.sharingMode == VK_SHARING_MODE_EXCLUSIVE)
                .value_or(Claim{discards ? Claim::Kind::overwrite : Claim::Kind::use, family_});
        for (uint32_t mip = 0; mip < range.levelCount; ++mip) {
            for (uint32_t layer = 0; layer < range.layerCount; ++layer) {
                transition(image, barrier, claim, range.baseMipLevel + mip,
                           range.baseArrayLayer + layer);
            }
        }
    }

    Device& device_;
    uint32_t family_;
    const Recording& recording_;
    const Moment& now_;
    const char* call_ = "";  // The command that is running.
};

}  // namespace

void execute(Device& device, uint32_t family, const Recording& recording, const Moment& now) {
    Executor(device, family, recording, now).run();
}

}  // namespace vidmm::devices::host
