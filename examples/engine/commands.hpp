// Command buffers, and the barriers and copies that go into them. Nothing here concerns vidmm.
#pragma once

#include "resource.hpp"

namespace engine {

// A pool of command buffers that leave together, and the fence that tells when they have run.
class CommandPool {
public:
    CommandPool(const Device& vk, uint32_t family, uint32_t count);

    // Begins all of them anew.
    void begin();
    void end();
    // After a submission with the fence.
    void wait();

    [[nodiscard]] const std::vector<VkCommandBuffer>& buffers() const { return buffers_; }
    [[nodiscard]] VkFence fence() const { return fence_.get(); }

private:
    const Device& vk_;
    Owned<VkCommandPool> pool_;
    Owned<VkFence> fence_;
    std::vector<VkCommandBuffer> buffers_;
};

struct Transition {
    VkImageLayout from;
    VkImageLayout to;
    uint32_t from_family = VK_QUEUE_FAMILY_IGNORED;
    uint32_t to_family = VK_QUEUE_FAMILY_IGNORED;
};

// To keep the example short, these order everything before them with everything after.
void record_barrier(const Device& vk, VkCommandBuffer commands);
void record_barrier(const Device& vk, VkCommandBuffer commands, VkImage image,
                    const VkImageSubresourceRange& range, const Transition& transition);

// Copies all that the resource holds from `old` to its present storage, and tracks the layout.
void record_copy(const Device& vk, VkCommandBuffer commands, const Storage& old,
                 Resource& resource);

}  // namespace engine
