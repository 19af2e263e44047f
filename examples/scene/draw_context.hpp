// What one thread needs to record draws: command and descriptor pools, and a buffer of constants.
#pragma once

#include "assets.hpp"
#include "constants.hpp"
#include "pipelines.hpp"

namespace scene {

// Recording threads only read these.
struct Shared {
    const Device& vk;
    const Memory& memory;
    const Pipelines& pipelines;
    const Assets& assets;
    VkSampler shadow_sampler;
};

struct Draw {
    const Part* part;
    const Camera* camera;
    const Camera* lamp;
    vidmm_resource shadow_map;  // 0 to draw into a shadow map.
};

class DrawContext {
public:
    // A secondary context records inside the main pass.
    DrawContext(const Shared& shared, VkCommandBufferLevel level, size_t most_draws);

    // The GPU must have finished the frame that had this slot before.
    VkCommandBuffer begin(size_t slot);
    void draw(const vidmm::Batch& batch, const Draw& draw);
    void end();

    uint64_t discards = 0;

private:
    struct Pools {
        Owned<VkCommandPool> commands;
        Owned<VkDescriptorPool> descriptors;
        VkCommandBuffer buffer = VK_NULL_HANDLE;
    };

    VkDescriptorSet write_constants(const vidmm::Batch& batch, const Constants& values);

    Shared shared_;
    VkCommandBufferLevel level_;
    std::array<Pools, kFramesInFlight> pools_;
    size_t slot_ = 0;
    // One small buffer serves every draw of every frame in flight.
    vidmm::Resource constants_;
};

}  // namespace scene
