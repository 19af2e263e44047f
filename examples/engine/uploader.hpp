// The copies from staging of an engine that owns its objects. Nothing here concerns vidmm.
#pragma once

#include <mutex>

#include "commands.hpp"

namespace engine {

class Uploader {
public:
    static constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;

    // `submitting` guards the queue.
    Uploader(const Device& vk, vidmm_queue_desc queue, std::mutex& submitting)
        : vk_(vk), queue_(queue), submitting_(submitting), pool_(vk, queue.family, 1) {}

    // Fills a buffer, or these mips of an image, and waits for that. The mips are left in kLayout
    // and released to the graphics family.
    void copy(const Resource& staging, const Resource& target, Mips mips);
    // The graphics queue's half of that transfer, followed by a transition to the image's layout.
    void acquire(VkCommandBuffer commands, const Resource& image, Mips mips) const;

private:
    void record_mips(VkCommandBuffer commands, VkBuffer staging, const Resource& image,
                     Mips mips) const;
    [[nodiscard]] Transition handover() const {
        return {kLayout, kLayout, queue_.family, vk_.graphics.family};
    }

    const Device& vk_;
    vidmm_queue_desc queue_;
    std::mutex& submitting_;
    CommandPool pool_;
};

}  // namespace engine
