// A frame from start to end. Begin reading here.
#pragma once

#include <optional>

#include "assets.hpp"
#include "caches.hpp"
#include "commands.hpp"
#include "grading.hpp"
#include "scene/testbed.hpp"

namespace engine {

struct Figures {
    uint64_t frames = 0;
    uint64_t streamed_textures = 0;
    // The sizes of the movable resources that each frame used, and the part in video memory.
    uint64_t used_bytes = 0;
    uint64_t used_video_bytes = 0;
    CacheFigures framebuffers;
    CacheFigures descriptor_sets;
};

class Engine {
public:
    Engine(const Device& vk, const Memory& memory, const MakeWay& make_way,
           const scene::Gallery& gallery, VkExtent2D extent, const scene::Camera& first,
           scene::FrameSink sink);
    ~Engine();
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    // Of all that it would like to have in video memory.
    static uint64_t bytes_needed(const scene::Gallery& gallery, VkExtent2D extent);

    // `soon` is where the camera will be a few frames on. The sink gets the picture kFramesInFlight
    // calls later, or in `finish`.
    void draw(const scene::Camera& camera, const scene::Camera& soon);
    Figures finish();

private:
    using Bays = std::vector<size_t>;
    enum Stage : uint32_t { kShadows, kPicture, kPresent, kStageCount };  // A command buffer each.

    // What a frame keeps until the GPU has drawn it.
    struct Frame {
        CommandPool commands;
        Owned<VkSemaphore> rendered;
        Resource constants;
        Resource screen;
        uint64_t constant_bytes = 0;  // Filled so far.
        std::future<void> submitted;
    };

    struct Bay {
        Resource shadow_map;
        Resource curve;
        scene::Camera lamp{};  // As it hung when the map was drawn.
        bool is_near = false;  // In sight now or soon.
    };

    // What one frame draws.
    struct Plan {
        Bays visible;
        Bays shadows;
        Resource* curve;
    };

    [[nodiscard]] Bays bays_in_sight(const scene::Camera& camera) const;
    Plan plan_frame(const scene::Camera& camera, const scene::Camera& soon);
    void set_near(Bay& bay, bool is_near);
    std::vector<Use> uses_of(const Plan& plan);
    void transition(Stage stage, Resource& image, VkImageLayout layout);
    void prepare_textures(Stage stage, size_t bay);
    void draw_shadow(size_t bay);
    void draw_picture(const scene::Camera& camera, const Bays& bays);
    void draw_part(Stage stage, const scene::Part& part, const scene::Camera& camera, size_t bay);
    void present(const Resource& curve);
    void submit();
    void deliver_oldest();
    void count(std::span<const Use> uses);
    void create_frames();
    void create_targets();
    void create_bays();
    [[nodiscard]] Frame& frame() { return frames_[drawn_ % kFramesInFlight]; }
    [[nodiscard]] VkCommandBuffer commands(Stage stage) {
        return frame().commands.buffers()[stage];
    }

    const Device& vk_;
    const Memory& memory_;
    const scene::Gallery& gallery_;
    const scene::FrameSink sink_;
    Worker submitter_;
    const std::unique_ptr<Way> way_;
    const scene::Pipelines pipelines_;
    const Grading grading_;
    scene::Samplers samplers_;
    VkSampler nearest_;
    std::deque<Frame> frames_;
    std::array<Resource, 3> targets_;  // Multisampled colour and depth, and the resolved picture.
    std::vector<Bay> bays_;
    std::optional<Assets> assets_;
    Caches caches_;
    vidmm::Batch batch_;  // Of the frame that is being recorded.
    uint32_t drawn_ = 0;
    uint32_t delivered_ = 0;
    Figures figures_;
};

}  // namespace engine
