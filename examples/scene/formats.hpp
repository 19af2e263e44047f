// The content in Vulkan's terms. Nothing here concerns vidmm.
#pragma once

#include <map>
#include <tuple>

#include "content/gallery.hpp"
#include "device.hpp"

namespace scene {

inline VkImageCreateInfo image_info(VkFormat format, VkExtent2D extent, VkImageUsageFlags usage) {
    return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
            .imageType = VK_IMAGE_TYPE_2D,
            .format = format,
            .extent = {extent.width, extent.height, 1},
            .mipLevels = 1,
            .arrayLayers = 1,
            .samples = VK_SAMPLE_COUNT_1_BIT,
            .usage = usage};
}

inline VkBufferCreateInfo buffer_info(uint64_t size, VkBufferUsageFlags usage) {
    return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
}

// A white texel stands in for a map that a material lacks.
const Texture& texture_of(const Map& map);
VkImageCreateInfo texture_info(const Texture& texture);
// The buffer holds the vertices, then the indices.
VkBufferCreateInfo mesh_info(const Mesh& mesh);
// Of all meshes and textures. Packed, as a trace counts them.
uint64_t asset_bytes(const Gallery& gallery);

class Samplers {
public:
    explicit Samplers(const Device& vk) : vk_(vk) {}

    VkSampler get(const Sampling& sampling);

private:
    const Device& vk_;
    std::map<std::tuple<VkFilter, VkSamplerAddressMode, VkSamplerAddressMode>, Owned<VkSampler>>
        samplers_;
};

}  // namespace scene
