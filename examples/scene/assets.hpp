// The gallery's meshes and textures on the GPU, and the long-lived descriptors of its materials.
#pragma once

#include <bitset>
#include <map>

#include "formats.hpp"
#include "memory.hpp"

namespace scene {

class Assets {
public:
    // A material's descriptors, and the vidmm set that keeps what they point to in place.
    struct Descriptors {
        vidmm::Resource set;
        std::array<size_t, kMapCount> textures{};
        std::array<VkSampler, kMapCount> samplers{};
        // Descriptors cannot be rewritten while the GPU uses them, so each frame in flight has its
        // own, which catch up when their turn comes.
        std::array<VkDescriptorSet, kFramesInFlight> handles{};
        std::bitset<kFramesInFlight> is_current;
    };

    Assets(const Device& vk, Memory& memory, VkDescriptorSetLayout layout, const Gallery& gallery);

    // Call before recording these parts: marks their textures as hot, and rewrites the descriptors
    // of those that have moved.
    void prepare(const Model& parts, size_t slot);

    // The vertices, then the indices.
    [[nodiscard]] vidmm_resource buffer(const Part& part) const {
        return meshes_.at(part.mesh.get());
    }
    [[nodiscard]] const Descriptors& descriptors(const Part& part) const {
        return materials_.at(part.material.get());
    }

    Samplers samplers;
    uint64_t moved_textures = 0;

private:
    struct Image {
        vidmm::Resource resource;
        VkImageView view = VK_NULL_HANDLE;
        std::vector<Descriptors*> users;
    };

    void add_mesh(const Mesh& mesh);
    void add_material(const Material& material, VkDescriptorSetLayout layout);
    size_t image_for(const Texture& texture);
    void follow(const vidmm_change& change);

    const Device& vk_;
    Memory& memory_;
    Owned<VkDescriptorPool> pool_;
    std::vector<Image> images_;  // By tag.
    std::map<const Texture*, size_t> image_indices_;
    std::map<const Mesh*, vidmm::Resource> meshes_;
    std::map<const Material*, Descriptors> materials_;
};

}  // namespace scene
