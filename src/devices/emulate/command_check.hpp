// Holds one recorded command to the abilities of its queue family and the usage of its resources,
// and notes what it claims of them.
#pragma once

#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {

// Holds the accounts' mutex while it lives. What the device below checks, such as ranges and dead
// handles, is passed over.
class CommandCheck {
public:
    // The family must have one of the bits of `needs`.
    CommandCheck(Layer& layer, VkCommandBuffer commands, const char* call, VkQueueFlags needs);

    void read(VkBuffer buffer, uint64_t offset, uint64_t size);
    void write(VkBuffer buffer, uint64_t offset, uint64_t size);
    void copy(VkBuffer buffer, VkImage image, bool to_image, const VkBufferImageCopy& region);
    void copy(VkImage from, VkImage to, const VkImageCopy& region);
    void read(VkImage image, const VkImageSubresourceRange& range);
    void write(VkImage image, const VkImageSubresourceRange& range);

    void stages(VkPipelineStageFlags stages);
    void barrier(const VkBufferMemoryBarrier& barrier);
    void barrier(const VkImageMemoryBarrier& barrier);

private:
    // The presented family, or VK_QUEUE_FAMILY_IGNORED where the device's own are shown.
    [[nodiscard]] uint32_t family() const;

    template <class... Parts>
    void report(const Parts&... parts) {
        layer_.report(call_, parts...);
    }

    [[nodiscard]] bool lacks(VkQueueFlags any_of) const;
    [[nodiscard]] const BufferRecord* find(VkBuffer buffer) const;
    [[nodiscard]] const ImageRecord* find(VkImage image) const;
    [[nodiscard]] std::optional<Claim> transfer(const Sharing& sharing, uint32_t from, uint32_t to);
    void access(VkBuffer buffer, bool writes, uint64_t offset, uint64_t size);
    void access(VkImage image, bool writes, const VkImageSubresourceRange& range);
    void check_granularity(const ImageRecord& image, const VkImageSubresourceLayers& part,
                           const VkOffset3D& offset, VkExtent3D blocks);
    void claim(const Sharing& sharing, const Claim& claim, uint64_t begin, uint64_t end);
    void claim(const BufferRecord& buffer, const Claim& claim, uint64_t offset, uint64_t size);
    void claim(const ImageRecord& image, const Claim& claim, const VkImageSubresourceRange& range);

    Layer& layer_;
    const char* call_;
    std::lock_guard<std::mutex> lock_;
    CommandRecord* record_ = nullptr;  // Null where the device's own families are shown.
};

VkImageSubresourceRange range_of(const VkImageSubresourceLayers& part);

}  // namespace vidmm::devices::emulate
