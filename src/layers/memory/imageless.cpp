#include "layers/memory/imageless.hpp"

namespace vidmm::layers::memory {

void ImagelessFramebuffers::add(VkFramebuffer handle, const VkFramebufferCreateInfo& info) {
    const auto* given = find_in<VkFramebufferAttachmentsCreateInfo>(
        info.pNext, VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENTS_CREATE_INFO);
    if (given == nullptr) return;
    Framebuffer own{info};
    for (const VkFramebufferAttachmentImageInfo& one :
         std::span(given->pAttachmentImageInfos, given->attachmentImageInfoCount)) {
        own.attachments.emplace_back(one).pViewFormats =
            own.formats.emplace_back(one.pViewFormats, one.pViewFormats + one.viewFormatCount)
                .data();
    }
    all_.insert_or_assign(handle, std::move(own));
}

void ImagelessFramebuffers::remove(VkFramebuffer handle) {
    const auto own = all_.extract(handle);
    if (own.empty()) return;
    for (const auto& [sparse, variant] : own.mapped().variants)
        context_.next.DestroyFramebuffer(context_.device, variant, nullptr);
}

VkFramebuffer ImagelessFramebuffers::variant(VkFramebuffer handle, uint64_t sparse,
                                             VkRenderPass pass) {
    if (sparse == 0) return handle;
    Framebuffer& own = all_.at(handle);
    VkFramebuffer& variant = own.variants[sparse];
    if (variant != VK_NULL_HANDLE) return variant;
    std::vector<VkFramebufferAttachmentImageInfo> attachments = own.attachments;
    core::for_each_bit(sparse, [&](uint32_t index) {
        attachments.at(index).flags |= VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    });
    const VkFramebufferAttachmentsCreateInfo images{
        VK_STRUCTURE_TYPE_FRAMEBUFFER_ATTACHMENTS_CREATE_INFO, nullptr,
        static_cast<uint32_t>(attachments.size()), attachments.data()};
    VkFramebufferCreateInfo info = own.info;
    info.pNext = &images;
    info.renderPass = pass;
    info.pAttachments = nullptr;
    require(context_.next.CreateFramebuffer(context_.device, &info, nullptr, &variant));
    return variant;
}

}  // namespace vidmm::layers::memory
