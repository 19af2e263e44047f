// Records verification's copies, with their barriers, into a command buffer for each batch.
#pragma once

#include <vidmm/vidmm.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "devices/gpu.hpp"
#include "trace/replay/layout.hpp"

namespace vidmm::trace::replay {

// A resource as the open batch sees it.
struct Bound {
    vidmm_binding binding{};
    VkImageAspectFlags aspects = 0;  // All that an image has.
};

class VerifyCommands {
public:
    explicit VerifyCommands(const devices::Gpu& gpu);
    // The GPU must be done with its commands.
    ~VerifyCommands();
    VerifyCommands(const VerifyCommands&) = delete;
    VerifyCommands& operator=(const VerifyCommands&) = delete;

    void copy_in(const Bound& target, const Piece& piece, VkBuffer source, uint64_t offset);
    void copy_out(const Bound& source, const Piece& piece, VkBuffer target, uint64_t offset);

    // Null if nothing was recorded.
    VkCommandBuffer end();
    void submitted(uint64_t value);
    void finished(uint64_t value);

private:
    struct InFlight {
        VkCommandBuffer commands;
        uint64_t value;
    };

    void begin();
    void record_gathered();
    void barrier(VkPipelineStageFlags later_stages, VkAccessFlags later_access);
    void transition(const Bound& image, const Piece& piece, VkImageLayout from, VkImageLayout to);

    const devices::Functions& vk_;
    VkDevice device_;
    VkCommandPool pool_ = VK_NULL_HANDLE;
    VkCommandBuffer open_ = VK_NULL_HANDLE;
    std::deque<InFlight> in_flight_;
    std::vector<VkCommandBuffer> spare_;

    // Dynamic buffers are slices of a few large ones, so successive reads make one command.
    VkBuffer gathered_source_ = VK_NULL_HANDLE;
    VkBuffer gathered_target_ = VK_NULL_HANDLE;
    std::vector<VkBufferCopy> gathered_;
};

}  // namespace vidmm::trace::replay
