// Recorded commands, one for each region or barrier. They hold handles, which are looked up when
// they run, so that an object destroyed in between is noticed.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

namespace vidmm::devices::host {

struct Device;
struct Moment;

struct CopyBuffer {
    VkBuffer from;
    VkBuffer to;
    VkBufferCopy region;
};

struct CopyImage {
    VkImage from;
    VkImageLayout from_layout;
    VkImage to;
    VkImageLayout to_layout;
    VkImageCopy region;
};

struct CopyBufferImage {
    VkBuffer buffer;
    VkImage image;
    VkImageLayout layout;
    bool to_image;
    VkBufferImageCopy region;
};

struct FillBuffer {
    VkBuffer to;
    uint64_t offset;
    uint64_t size;
    uint32_t word;
};

struct UpdateBuffer {
    VkBuffer to;
    uint64_t offset;
    uint64_t size;
    size_t data_offset;  // In Recording::data.
};

using Command = std::variant<CopyBuffer, CopyImage, CopyBufferImage, FillBuffer, UpdateBuffer,
                             VkBufferMemoryBarrier, VkImageMemoryBarrier>;

// Shared by a command buffer and its pending submissions.
struct Recording {
    std::vector<Command> commands;
    std::vector<std::byte> data;
    uint32_t pending = 0;  // Guarded by the device's mutex.
};

// Checks and runs the commands on a queue of `family`. The caller holds the device's mutex.
void execute(Device& device, uint32_t family, const Recording& recording, const Moment& now);

}  // namespace vidmm::devices::host
