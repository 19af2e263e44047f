#include "assets.hpp"

#include <algorithm>
#include <set>

namespace scene {
namespace {

// Stands in for a map that a material lacks.
const Texture& white_texture() {
    static const auto texture = make_texture("white", {1, 1, {255, 255, 255, 255}}, false);
    return *texture;
}

const Texture& texture_of(const Map& map) {
    return map.texture ? *map.texture : white_texture();
}

uint64_t mesh_bytes(const Mesh& mesh) {
    return std::span(mesh.vertices).size_bytes() + std::span(mesh.indices).size_bytes();
}

size_t count_materials(const Gallery& gallery) {
    std::set<const Material*> materials;
    for (const Bay& bay : gallery) {
        for (const Part& part : bay.parts) materials.insert(part.material.get());
    }
    return materials.size();
}

}  // namespace

uint64_t Assets::bytes_of(const Gallery& gallery) {
    uint64_t bytes = 0;
    std::set<const void*> counted;
    for (const Bay& bay : gallery) {
        for (const Part& part : bay.parts) {
            if (counted.insert(part.mesh.get()).second) bytes += mesh_bytes(*part.mesh);
            for (const Map& map : part.material->maps) {
                if (!counted.insert(&texture_of(map)).second) continue;
                for (const Bitmap& mip : texture_of(map).mips) bytes += mip.rgba.size();
            }
        }
    }
    return bytes;
}

Assets::Assets(const Device& vk, Memory& memory, VkDescriptorSetLayout layout,
               const Gallery& gallery)
    : vk_(vk),
      memory_(memory),
      pool_(vk.make_pool(count_materials(gallery) * kFramesInFlight, kMapCount, 0)) {
    memory.on_moved = [this](const vidmm_change& change) { follow(change); };
    for (const Bay& bay : gallery) {
        for (const Part& part : bay.parts) {
            if (!meshes_.contains(part.mesh.get())) add_mesh(*part.mesh);
            if (!materials_.contains(part.material.get())) add_material(*part.material, layout);
        }
    }
}

// Everything here is "preferred": when video memory is short, the GPU uses it from system memory.
void Assets::add_mesh(const Mesh& mesh) {
    const VkBufferCreateInfo info = buffer_info(
        mesh_bytes(mesh), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT);
    const vidmm::Resource& buffer = meshes_[&mesh] = memory_.check(memory_->create_buffer(
        {.info = &info, .residence = VIDMM_PREFERRED, .name = mesh.name.c_str()}));
    vidmm_region region{};
    for (const auto bytes :
         {as_bytes(std::span(mesh.vertices)), as_bytes(std::span(mesh.indices))}) {
        region = {.offset = region.size, .size = bytes.size()};
        memory_.persist([&] { memory_.check(memory_->upload(buffer, bytes, region)); });
    }
}

size_t Assets::image_for(const Texture& texture) {
    const auto [known, is_new] = image_indices_.emplace(&texture, images_.size());
    if (!is_new) return known->second;
    VkImageCreateInfo info =
        image_info(texture.is_srgb ? VK_FORMAT_R8G8B8A8_SRGB : VK_FORMAT_R8G8B8A8_UNORM,
                   {texture.mips[0].width, texture.mips[0].height}, VK_IMAGE_USAGE_SAMPLED_BIT);
    info.mipLevels = static_cast<uint32_t>(texture.mips.size());
    images_.push_back({memory_.check(memory_->create_image({.info = &info,
                                                            .residence = VIDMM_PREFERRED,
                                                            .name = texture.name.c_str(),
                                                            .tag = known->second}))});
    for (uint32_t mip = 0; mip < info.mipLevels; ++mip) {
        const std::span bytes = as_bytes(std::span(texture.mips[mip].rgba));
        memory_.persist(
            [&] { memory_.check(memory_->upload(images_.back().resource, bytes, {.mip = mip})); });
    }
    return known->second;
}

void Assets::add_material(const Material& material, VkDescriptorSetLayout layout) {
    Descriptors& descriptors = materials_[&material];
    descriptors.set = memory_.check(memory_->create_set({.name = material.name.c_str()}));
    for (VkDescriptorSet& handle : descriptors.handles)
        handle = vk_.allocate_set(pool_.get(), layout);
    for (size_t kind = 0; kind < kMapCount; ++kind) {
        descriptors.samplers[kind] = sampler(material.maps[kind].sampling);
        descriptors.textures[kind] = image_for(texture_of(material.maps[kind]));
        Image& image = images_[descriptors.textures[kind]];
        // One texture can serve as several maps, and joins the set once.
        if (!image.users.empty() && image.users.back() == &descriptors) continue;
        image.users.push_back(&descriptors);
        memory_.persist([&] {
            image.view =
                memory_.check(memory_->set_add(descriptors.set, image.resource)).image.view;
        });
    }
}

VkSampler Assets::sampler(const Sampling& sampling) {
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

// The old view stays valid for the frames that are already submitted.
void Assets::follow(const vidmm_change& change) {
    Image& image = images_[change.tag];
    image.view = change.binding.image.view;
    for (Descriptors* user : image.users) user->is_current.reset();
    ++moved_textures;
}

void Assets::prepare(const Model& parts, size_t slot) {
    std::vector<vidmm_resource> hot;
    for (const Part& part : parts) {
        Descriptors& descriptors = materials_.at(part.material.get());
        for (uint32_t kind = 0; kind < kMapCount; ++kind) {
            const Image& image = images_[descriptors.textures[kind]];
            hot.push_back(image.resource);
            if (descriptors.is_current[slot]) continue;
            vk_.write_image(descriptors.handles[slot], kind, descriptors.samplers[kind],
                            image.view);
        }
        descriptors.is_current.set(slot);
    }
    // Referencing a set keeps its members valid. This tells which of them deserve video memory.
    memory_.check(memory_->touch(hot));
}

}  // namespace scene
