#include "assets.hpp"

#include <algorithm>
#include <cstring>

namespace engine {

Assets::Assets(const Memory& memory, Way& way, const scene::Gallery& gallery,
               std::span<const size_t> first_bays)
    : memory_(memory), way_(way) {
    const auto add = [this](const scene::Bay& bay, bool is_whole) {
        for (const scene::Part& part : bay.parts) {
            add_mesh(*part.mesh);
            for (const scene::Map& map : part.material->maps)
                add_texture(scene::texture_of(map), is_whole);
        }
    };
    for (const size_t bay : first_bays) add(gallery[bay], true);
    for (const scene::Bay& bay : gallery) add(bay, false);
}

void Assets::add_mesh(const scene::Mesh& mesh) {
    if (resources_.contains(&mesh)) return;
    Resource& buffer = resources_[&mesh] = {.name = mesh.name, .buffer_info = mesh_info(mesh)};
    way_.create(buffer);
    std::vector<std::byte> bytes(buffer.buffer_info.size);
    const size_t vertex_bytes = std::span(mesh.vertices).size_bytes();
    std::memcpy(bytes.data(), mesh.vertices.data(), vertex_bytes);
    std::memcpy(&bytes[vertex_bytes], mesh.indices.data(), bytes.size() - vertex_bytes);
    way_.load(buffer, bytes);
}

void Assets::add_texture(const scene::Texture& texture, bool is_whole) {
    constexpr uint32_t kSmallMips = 4;  // From 8 to 15 texels on the longer side.
    if (resources_.contains(&texture)) return;
    const VkImageCreateInfo info = texture_info(texture);
    Resource& image = resources_[&texture] = {
        .name = texture.name,
        .image_info = info,
        .first_mip = is_whole ? 0 : info.mipLevels - std::min(info.mipLevels, kSmallMips)};
    way_.create(image);
    way_.load(image, pack(texture, image.loaded()));
}

std::vector<Resource*> Assets::resources_of(const scene::Bay& bay) {
    std::vector<Resource*> all;
    for (const scene::Part& part : bay.parts) {
        all.push_back(&mesh(part));
        for (const scene::Map& map : part.material->maps) all.push_back(&texture(map));
    }
    return all;
}

void Assets::start_streaming(const scene::Bay& bay, uint32_t frame) {
    for (const scene::Part& part : bay.parts) {
        for (const scene::Map& map : part.material->maps) {
            Resource& image = texture(map);
            if (image.first_mip == 0 || std::ranges::count(streams_, &image, &Stream::image) != 0)
                continue;
            // Frames go on sampling the small mips. The pin keeps the image where it is meanwhile.
            streams_.push_back({&image, frame + kStreamingFrames,
                                memory_.check(memory_->pin(image.handle)),
                                streamer_.post([this, &image, &map] {
                                    way_.stream(image, scene::texture_of(map));
                                })});
        }
    }
}

void Assets::finish_streaming(uint32_t frame, VkCommandBuffer commands) {
    for (; !streams_.empty() && streams_.front().due_frame == frame; streams_.pop_front()) {
        streams_.front().done.get();
        way_.finish_streaming(*streams_.front().image, commands);
        ++streamed_textures;
    }
}

}  // namespace engine
