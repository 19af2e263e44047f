#include "grading.hpp"

#include <cmath>

#include "grade.comp.h"  // SPIR-V that the build makes from shaders/.
#include "scene/pipelines.hpp"

namespace engine {

Grading::Grading(const Device& vk) : vk_(vk) {
    std::array<VkDescriptorSetLayoutBinding, kBindings.size()> bindings{};
    for (uint32_t i = 0; i < bindings.size(); ++i)
        bindings[i] = {i, kBindings[i], 1, VK_SHADER_STAGE_COMPUTE_BIT};
    set_layout_ = vk.make(vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout,
                          {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                           .bindingCount = static_cast<uint32_t>(bindings.size()),
                           .pBindings = bindings.data()});
    VkDescriptorSetLayout set = set_layout();
    layout_ = vk.make(vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
                      {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set});

    const Owned<VkShaderModule> shader = scene::make_shader(vk, grade_comp);
    const VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, shader.get(), "main"},
        .layout = layout_.get()};
    VkPipeline pipeline = VK_NULL_HANDLE;
    require_success(
        vk.vkCreateComputePipelines(vk.handle, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "create a pipeline");
    pipeline_ = vk.own(pipeline, vk.vkDestroyPipeline);
}

std::vector<std::byte> Grading::curve(size_t bay) {
    constexpr size_t kEntries = kCurveBytes / 4;
    const double warmth = 0.06 * std::sin(0.8 * static_cast<double>(bay));
    const std::array gammas{2.2 + warmth, 2.2, 2.2 - warmth, 1.0};
    std::vector<std::byte> texels(kCurveBytes);
    for (size_t entry = 0; entry < kEntries; ++entry) {
        const double light = static_cast<double>(entry) / (kEntries - 1);
        for (size_t i = 0; i < gammas.size(); ++i) {
            texels[4 * entry + i] =
                static_cast<std::byte>(std::lround(255 * std::pow(light, 1 / gammas[i])));
        }
    }
    return texels;
}

void Grading::record(VkCommandBuffer commands, VkDescriptorSet set, VkExtent2D extent) const {
    constexpr uint32_t kGroup = 8;  // As in the shader.
    vk_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
    vk_.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set,
                                0, nullptr);
    vk_.vkCmdDispatch(commands, (extent.width + kGroup - 1) / kGroup,
                      (extent.height + kGroup - 1) / kGroup, 1);
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vk_.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                             VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0, nullptr);
}

}  // namespace engine
