// The gallery's meshes and textures, and the thread that streams the textures' large mips in.
#pragma once

#include "way.hpp"

namespace engine {

class Assets {
public:
    // Mips that a frame asks for are first drawn this many frames later, however fast they come.
    // That keeps the frames the same from run to run.
    static constexpr uint32_t kStreamingFrames = 2;

    // The textures of `first_bays` are loaded whole, and of the others only the smallest mips.
    Assets(const Memory& memory, Way& way, const scene::Gallery& gallery,
           std::span<const size_t> first_bays);

    [[nodiscard]] Resource& mesh(const scene::Part& part) { return resources_.at(part.mesh.get()); }
    [[nodiscard]] Resource& texture(const scene::Map& map) {
        return resources_.at(&scene::texture_of(map));
    }
    // With repeats.
    [[nodiscard]] std::vector<Resource*> resources_of(const scene::Bay& bay);

    // Asks for the mips that the bay's textures lack.
    void start_streaming(const scene::Bay& bay, uint32_t frame);
    // Waits for those that are due in this frame.
    void finish_streaming(uint32_t frame, VkCommandBuffer commands);
    // Waits for all, and leaves them unused.
    void drain() { streamer_.drain(); }

    uint64_t streamed_textures = 0;

private:
    struct Stream {
        Resource* image;
        uint32_t due_frame;
        vidmm::Pin pin;
        std::future<void> done;
    };

    void add_mesh(const scene::Mesh& mesh);
    void add_texture(const scene::Texture& texture, bool is_whole);

    const Memory& memory_;
    Way& way_;
    std::map<const void*, Resource> resources_;  // By Mesh or Texture.
    std::deque<Stream> streams_;
    Worker streamer_;  // Last, so that its jobs end before what they use.
};

}  // namespace engine
