#include "caches.hpp"

#include <algorithm>

namespace engine {
namespace {

uint64_t bits_of(const void* handle) {
    return reinterpret_cast<uintptr_t>(handle);
}

}  // namespace

VkFramebuffer Caches::framebuffer(const scene::Pass& pass, std::span<Resource* const> attachments) {
    Key key{.details = {bits_of(pass.handle.get())}};
    std::vector<VkImageView> views;
    for (const Resource* image : attachments) {
        key.storages.push_back(image->storage.key);
        views.push_back(image->storage.view);
    }
    Owned<VkFramebuffer>& known = framebuffers_[key];
    ++(known ? framebuffer_figures.hits : framebuffer_figures.made);
    if (!known) known = pass.make_framebuffer(vk_, views);
    return known.get();
}

VkDescriptorSet Caches::set(VkDescriptorSetLayout layout, std::span<const Descriptor> descriptors) {
    Key key{.details = {bits_of(layout)}};
    for (const auto& [type, resource, sampler, offset, size] : descriptors) {
        key.storages.push_back(resource->storage.key);
        key.details.insert(key.details.end(),
                           {resource->first_mip, bits_of(sampler), offset, size});
    }
    Owned<VkDescriptorSet>& known = sets_[key];
    ++(known ? set_figures.hits : set_figures.made);
    if (!known) {
        known = allocate_set(layout);
        for (uint32_t i = 0; i < descriptors.size(); ++i) write(known.get(), i, descriptors[i]);
    }
    return known.get();
}

void Caches::forget(std::span<const uint64_t> ended_keys) {
    const auto has_ended = [&](const auto& entry) {
        const std::vector<uint64_t>& storages = entry.first.storages;
        return std::ranges::find_first_of(storages, ended_keys) != storages.end();
    };
    framebuffer_figures.ended += std::erase_if(framebuffers_, has_ended);
    set_figures.ended += std::erase_if(sets_, has_ended);
}

// Sets share the ownership of their pool, which therefore ends with the last of them.
Owned<VkDescriptorSet> Caches::allocate_set(VkDescriptorSetLayout layout) {
    constexpr uint32_t kSets = 64;
    if (set_figures.made % kSets == 1) {
        const std::array<VkDescriptorPoolSize, 4> sizes{
            {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, kSets * scene::kMapCount},
             {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, kSets},
             {VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, kSets},
             {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kSets}}};
        pool_ = vk_.make(vk_.vkCreateDescriptorPool, vk_.vkDestroyDescriptorPool,
                         {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                          .maxSets = kSets,
                          .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                          .pPoolSizes = sizes.data()});
    }
    return {pool_, vk_.allocate_set(pool_.get(), layout)};
}

// Vulkan reads only the member that suits the type.
void Caches::write(VkDescriptorSet set, uint32_t binding, const Descriptor& descriptor) const {
    const Storage& storage = descriptor.resource->storage;
    const VkDescriptorImageInfo image{descriptor.sampler, storage.view,
                                      VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    const VkDescriptorBufferInfo range{storage.buffer, descriptor.offset, descriptor.size};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = descriptor.type,
                                     .pImageInfo = &image,
                                     .pBufferInfo = &range,
                                     .pTexelBufferView = &storage.texels};
    vk_.vkUpdateDescriptorSets(vk_.handle, 1, &write, 0, nullptr);
}

}  // namespace engine
