// An imageless framebuffer states the creation flags of its attachments, and the layer changes
// those of some images. So it is made again for each choice of sparse ones. Under the device's
// lock.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "layers/memory/backend.hpp"

namespace vidmm::layers::memory {

class ImagelessFramebuffers {
public:
    explicit ImagelessFramebuffers(const Context& context) : context_(context) {}

    void add(VkFramebuffer handle, const VkFramebufferCreateInfo& info);
    void remove(VkFramebuffer handle);
    // `sparse` is a mask of the attachments. The pass that it was made for may be gone, so it takes
    // a compatible one.
    VkFramebuffer variant(VkFramebuffer handle, uint64_t sparse, VkRenderPass pass);

private:
    struct Framebuffer {
        VkFramebufferCreateInfo info;
        std::vector<VkFramebufferAttachmentImageInfo> attachments;
        std::vector<std::vector<VkFormat>> formats;
        std::map<uint64_t, VkFramebuffer> variants;
    };

    const Context& context_;
    std::unordered_map<VkFramebuffer, Framebuffer> all_;
};

}  // namespace vidmm::layers::memory
