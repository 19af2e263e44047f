#include "formats.hpp"

#include <set>
#include <span>

namespace scene {

const Texture& texture_of(const Map& map) {
    static const auto white = make_texture("white", {1, 1, {255, 255, 255, 255}}, false);
    return map.texture ? *map.texture : *white;
}

VkImageCreateInfo texture_info(const Texture& texture) {
    VkImageCreateInfo info =
        image_info(texture.is_srgb ? VK_FORMAT_R8G8B8A8_SRGB : VK_FORMAT_R8G8B8A8_UNORM,
                   {texture.mips[0].width, texture.mips[0].height}, VK_IMAGE_USAGE_SAMPLED_BIT);
    info.mipLevels = static_cast<uint32_t>(texture.mips.size());
    return info;
}

VkBufferCreateInfo mesh_info(const Mesh& mesh) {
    return buffer_info(std::span(mesh.vertices).size_bytes() + std::span(mesh.indices).size_bytes(),
                       VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT);
}

uint64_t asset_bytes(const Gallery& gallery) {
    uint64_t bytes = 0;
    std::set<const void*> counted;
    for (const Bay& bay : gallery) {
        for (const Part& part : bay.parts) {
            if (counted.insert(part.mesh.get()).second) bytes += mesh_info(*part.mesh).size;
            for (const Map& map : part.material->maps) {
                if (!counted.insert(&texture_of(map)).second) continue;
                for (const Bitmap& mip : texture_of(map).mips) bytes += mip.rgba.size();
            }
        }
    }
    return bytes;
}

VkSampler Samplers::get(const Sampling& sampling) {
    Owned<VkSampler>& known = samplers_[{sampling.filter, sampling.wrap_u, sampling.wrap_v}];
    if (!known) {
        known = vk_.make(vk_.vkCreateSampler, vk_.vkDestroySampler,
                         {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                          .magFilter = sampling.filter,
                          .minFilter = VK_FILTER_LINEAR,
                          .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
                          .addressModeU = sampling.wrap_u,
                          .addressModeV = sampling.wrap_v,
                          .maxLod = VK_LOD_CLAMP_NONE});
    }
    return known.get();
}

}  // namespace scene
