// A frame from start to end. Begin reading here.
#pragma once

#include <optional>

#include "draw_context.hpp"
#include "shadow_cache.hpp"
#include "tour.hpp"

namespace scene {

class Renderer {
public:
    Renderer(const Device& vk, Memory& memory, const Gallery& gallery, VkExtent2D extent,
             FrameSink sink);
    ~Renderer();
    Renderer(const Renderer&) = delete;
    Renderer& operator=(const Renderer&) = delete;

    // Of all that it would like to have in video memory.
    static uint64_t bytes_needed(const Gallery& gallery, VkExtent2D extent);

    // The sink gets the picture kFramesInFlight calls later, or in `finish`.
    void draw(const Camera& camera);
    void finish();
    void add_figures(Report& report) const;

private:
    static constexpr size_t kThreads = 2;

    // What a frame keeps until the GPU has drawn it.
    struct InFlight {
        vidmm::Resource pixels;
        std::vector<Owned<VkFramebuffer>> framebuffers;
    };

    void create_targets();
    void record_and_submit(const Camera& camera, const std::vector<size_t>& bays);
    void draw_shadow(const vidmm::Batch& batch, VkCommandBuffer commands, size_t bay);
    void draw_picture(const vidmm::Batch& batch, VkCommandBuffer commands,
                      std::span<const VkCommandBuffer> halves);
    void deliver_oldest();
    [[nodiscard]] size_t slot() const { return drawn_ % kFramesInFlight; }

    const Device& vk_;
    Memory& memory_;
    const Gallery& gallery_;
    const FrameSink sink_;
    const Pipelines pipelines_;
    std::array<vidmm::Resource, 3> targets_;  // The main pass's attachments.
    Owned<VkFramebuffer> framebuffer_;
    std::array<InFlight, kFramesInFlight> in_flight_;
    std::optional<Assets> assets_;
    ShadowCache shadows_;
    std::vector<DrawContext> contexts_;  // Those of the recording threads, then the main thread's.
    uint32_t drawn_ = 0;
    uint32_t delivered_ = 0;
};

}  // namespace scene
