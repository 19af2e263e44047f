#include "trace/replay/verify_commands.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace vidmm::trace::replay {
namespace {

constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkAccessFlags kCopyAccess = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

void expect_success(VkResult result, const char* call) {
    if (result != VK_SUCCESS) {
        throw std::runtime_error(fmt::format("{} failed with VkResult {}", call, int{result}));
    }
}

VkBufferImageCopy image_copy_of(const vidmm_region& region, uint64_t offset) {
    return {
        .bufferOffset = offset,
        .imageSubresource = {region.aspect, region.mip, region.layer, 1},
        .imageOffset = {static_cast<int32_t>(region.x), static_cast<int32_t>(region.y),
                        static_cast<int32_t>(region.z)},
        .imageExtent = {region.width, region.height, region.depth},
    };
}

}  // namespace

VerifyCommands::VerifyCommands(const devices::Gpu& gpu) : vk_(gpu.vk()), device_(gpu.device()) {
    const VkCommandPoolCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = gpu.queues().at(0).family,
    };
    expect_success(vk_.vkCreateCommandPool(device_, &info, nullptr, &pool_), "vkCreateCommandPool");
}

VerifyCommands::~VerifyCommands() {
    vk_.vkDestroyCommandPool(device_, pool_, nullptr);
}

void VerifyCommands::copy_in(const Bound& target, const Piece& piece, VkBuffer source,
                             uint64_t offset) {
    begin();
    record_gathered();
    if (target.aspects == 0) {
        const vidmm_buffer_range& range = target.binding.buffer;
        const VkBufferCopy copy{offset, range.offset + piece.address, piece.size()};
        barrier(VK_PIPELINE_STAGE_TRANSFER_BIT, kCopyAccess);
        vk_.vkCmdCopyBuffer(open_, source, range.buffer, 1, &copy);
        barrier(VK_PIPELINE_STAGE_TRANSFER_BIT, kCopyAccess);
        return;
    }
    constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    const vidmm_image_handles& image = target.binding.image;
    const VkBufferImageCopy copy = image_copy_of(piece.region, offset);
    transition(target, piece, image.layout, kLayout);
    vk_.vkCmdCopyBufferToImage(open_, source, image.image, kLayout, 1, &copy);
    transition(target, piece, kLayout, image.layout);
}

void VerifyCommands::copy_out(const Bound& source, const Piece& piece, VkBuffer target,
                              uint64_t offset) {
    begin();
    if (source.aspects == 0) {
        const vidmm_buffer_range& range = source.binding.buffer;
        if (range.buffer != gathered_source_ || target != gathered_target_) record_gathered();
        gathered_source_ = range.buffer;
        gathered_target_ = target;
        gathered_.push_back({range.offset + piece.address, offset, piece.size()});
        return;
    }
    constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    const vidmm_image_handles& image = source.binding.image;
    const VkBufferImageCopy copy = image_copy_of(piece.region, offset);
    transition(source, piece, image.layout, kLayout);
    vk_.vkCmdCopyImageToBuffer(open_, image.image, kLayout, target, 1, &copy);
    transition(source, piece, kLayout, image.layout);
}

VkCommandBuffer VerifyCommands::end() {
    if (open_ == VK_NULL_HANDLE) return VK_NULL_HANDLE;
    record_gathered();
    barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    expect_success(vk_.vkEndCommandBuffer(open_), "vkEndCommandBuffer");
    return open_;
}

void VerifyCommands::submitted(uint64_t value) {
    if (open_ != VK_NULL_HANDLE) in_flight_.push_back({open_, value});
    open_ = VK_NULL_HANDLE;
}

void VerifyCommands::finished(uint64_t value) {
    for (; !in_flight_.empty() && in_flight_.front().value <= value; in_flight_.pop_front()) {
        spare_.push_back(in_flight_.front().commands);
    }
}

void VerifyCommands::begin() {
    if (open_ != VK_NULL_HANDLE) return;
    if (spare_.empty()) {
        const VkCommandBufferAllocateInfo info{
            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
            .commandPool = pool_,
            .commandBufferCount = 1,
        };
        expect_success(vk_.vkAllocateCommandBuffers(device_, &info, &open_),
                       "vkAllocateCommandBuffers");
    } else {
        open_ = spare_.back();
        spare_.pop_back();
    }
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    expect_success(vk_.vkBeginCommandBuffer(open_, &info), "vkBeginCommandBuffer");
    // Earlier batches wrote the same ranges of the scratch buffers.
    barrier(VK_PIPELINE_STAGE_TRANSFER_BIT, kCopyAccess);
}

void VerifyCommands::record_gathered() {
    if (gathered_.empty()) return;
    vk_.vkCmdCopyBuffer(open_, gathered_source_, gathered_target_,
                        static_cast<uint32_t>(gathered_.size()), gathered_.data());
    gathered_.clear();
}

void VerifyCommands::barrier(VkPipelineStageFlags later_stages, VkAccessFlags later_access) {
    const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                 .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                 .dstAccessMask = later_access};
    vk_.vkCmdPipelineBarrier(open_, VK_PIPELINE_STAGE_TRANSFER_BIT, later_stages, 0, 1, &memory, 0,
                             nullptr, 0, nullptr);
}

void VerifyCommands::transition(const Bound& image, const Piece& piece, VkImageLayout from,
                                VkImageLayout to) {
    const VkImageMemoryBarrier change{
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = kAnyAccess,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image.binding.image.image,
        .subresourceRange = {image.aspects, piece.region.mip, 1, piece.region.layer, 1},
    };
    vk_.vkCmdPipelineBarrier(open_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                             &change);
}

}  // namespace vidmm::trace::replay
