#include "assets.hpp"

#include <algorithm>
#include <set>

namespace scene {
namespace {

size_t count_materials(const Gallery& gallery) {
    std::set<const Material*> materials;
    for (const Bay& bay : gallery) {
        for (const Part& part : bay.parts) materials.insert(part.material.get());
    }
    return materials.size();
}

}  // namespace

Assets::Assets(const Device& vk, Memory& memory, VkDescriptorSetLayout layout,
               const Gallery& gallery)
    : samplers(vk),
      vk_(vk),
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
    const VkBufferCreateInfo info = mesh_info(mesh);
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
    const VkImageCreateInfo info = texture_info(texture);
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
        descriptors.samplers[kind] = samplers.get(material.maps[kind].sampling);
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
