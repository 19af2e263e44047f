#include "devices/emulate/queue_rules.hpp"

namespace vidmm::devices::emulate {

VkPipelineStageFlags stages_of(VkQueueFlags family) {
    constexpr VkPipelineStageFlags kAnywhere =
        VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT | VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT |
        VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    constexpr VkPipelineStageFlags kComputeOnly =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT |
        VK_PIPELINE_STAGE_ACCELERATION_STRUCTURE_BUILD_BIT_KHR |
        VK_PIPELINE_STAGE_RAY_TRACING_SHADER_BIT_KHR;
    constexpr VkPipelineStageFlags kGraphicsOrCompute =
        VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT | VK_PIPELINE_STAGE_CONDITIONAL_RENDERING_BIT_EXT |
        VK_PIPELINE_STAGE_COMMAND_PREPROCESS_BIT_NV;
    VkPipelineStageFlags stages = kAnywhere;
    if ((family & kRunsTransfers) != 0) stages |= VK_PIPELINE_STAGE_TRANSFER_BIT;
    if ((family & VK_QUEUE_COMPUTE_BIT) != 0) stages |= kComputeOnly | kGraphicsOrCompute;
    if ((family & VK_QUEUE_GRAPHICS_BIT) != 0) stages |= ~kComputeOnly;
    return stages;
}

bool respects_granularity(const VkExtent3D& granularity, const VkExtent3D& offset,
                          const VkExtent3D& extent, const VkExtent3D& whole) {
    const auto along = [&](uint32_t VkExtent3D::*axis) {
        const uint32_t step = granularity.*axis;
        const bool reaches_edge = offset.*axis + extent.*axis == whole.*axis;
        // A granularity of 0 allows whole mips only.
        if (step == 0) return offset.*axis == 0 && reaches_edge;
        return offset.*axis % step == 0 && (extent.*axis % step == 0 || reaches_edge);
    };
    return along(&VkExtent3D::width) && along(&VkExtent3D::height) && along(&VkExtent3D::depth);
}

}  // namespace vidmm::devices::emulate
