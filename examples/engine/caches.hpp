// Framebuffers and descriptor sets, which are made on first use and kept until the storage of one
// of their resources ends.
#pragma once

#include <map>
#include <tuple>

#include "resource.hpp"
#include "scene/pipelines.hpp"

namespace engine {

struct CacheFigures {
    uint64_t hits = 0;
    uint64_t made = 0;
    uint64_t ended = 0;
};

struct Descriptor {
    VkDescriptorType type;
    const Resource* resource;
    VkSampler sampler = VK_NULL_HANDLE;
    VkDeviceSize offset = 0;
    VkDeviceSize size = VK_WHOLE_SIZE;
};

class Caches {
public:
    explicit Caches(const Device& vk) : vk_(vk) {}

    VkFramebuffer framebuffer(const scene::Pass& pass, std::span<Resource* const> attachments);
    VkDescriptorSet set(VkDescriptorSetLayout layout, std::span<const Descriptor> descriptors);
    void forget(std::span<const uint64_t> ended_keys);

    CacheFigures framebuffer_figures;
    CacheFigures set_figures;

private:
    struct Key {
        std::vector<uint64_t> storages;
        std::vector<uint64_t> details;  // The rest, with only such handles as outlive the cache.

        bool operator<(const Key& other) const {
            return std::tie(storages, details) < std::tie(other.storages, other.details);
        }
    };

    Owned<VkDescriptorSet> allocate_set(VkDescriptorSetLayout layout);
    void write(VkDescriptorSet set, uint32_t binding, const Descriptor& descriptor) const;

    const Device& vk_;
    std::map<Key, Owned<VkFramebuffer>> framebuffers_;
    std::map<Key, Owned<VkDescriptorSet>> sets_;
    Owned<VkDescriptorPool> pool_;  // The newest.
};

}  // namespace engine
