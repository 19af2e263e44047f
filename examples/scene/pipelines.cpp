#include "pipelines.hpp"

#include <glm/matrix.hpp>

// SPIR-V that the build makes from shaders/.
#include "lit.frag.h"
#include "mesh.vert.h"
#include "shadow.frag.h"

namespace scene {
namespace {

Owned<VkDescriptorSetLayout> make_set_layout(const Device& vk, VkDescriptorType type,
                                             uint32_t count) {
    std::vector<VkDescriptorSetLayoutBinding> bindings(count);
    for (uint32_t i = 0; i < count; ++i) {
        bindings[i] = {i, type, 1, VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT};
    }
    return vk.make(vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout,
                   {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                    .bindingCount = count,
                    .pBindings = bindings.data()});
}

VkAttachmentDescription attachment(VkFormat format, VkSampleCountFlagBits samples,
                                   VkImageLayout resting_layout) {
    const bool is_kept = samples == VK_SAMPLE_COUNT_1_BIT;
    return {.format = format,
            .samples = samples,
            .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
            .storeOp = is_kept ? VK_ATTACHMENT_STORE_OP_STORE : VK_ATTACHMENT_STORE_OP_DONT_CARE,
            .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
            .stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
            .finalLayout = resting_layout};
}

// The attachments are a colour image, and then perhaps depth and a resolve target.
Owned<VkRenderPass> make_pass(const Device& vk, Transitions transitions,
                              std::vector<VkAttachmentDescription> attachments) {
    const VkAttachmentReference colour{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    const VkAttachmentReference depth{1, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL};
    const VkAttachmentReference resolve{2, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    for (size_t i = 0; transitions == Transitions::by_caller && i < attachments.size(); ++i) {
        attachments[i].initialLayout = attachments[i].finalLayout =
            i == depth.attachment ? depth.layout : colour.layout;
    }
    const bool has_depth = attachments.size() > 1;
    const VkSubpassDescription subpass{.colorAttachmentCount = 1,
                                       .pColorAttachments = &colour,
                                       .pResolveAttachments = has_depth ? &resolve : nullptr,
                                       .pDepthStencilAttachment = has_depth ? &depth : nullptr};

    // These order the example's own passes and copies. The manager orders its copies itself.
    constexpr VkPipelineStageFlags kDrawing = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT |
                                              VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT |
                                              VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT;
    constexpr VkPipelineStageFlags kReading =
        VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    constexpr VkAccessFlags kWrites =
        VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT;
    constexpr VkAccessFlags kReads =
        VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT;
    const std::array<VkSubpassDependency, 2> dependencies{
        {{VK_SUBPASS_EXTERNAL, 0, kDrawing | kReading, kDrawing, kWrites, kWrites | kReads},
         {0, VK_SUBPASS_EXTERNAL, kDrawing, kReading, kWrites,
          VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT}}};
    return vk.make(vk.vkCreateRenderPass, vk.vkDestroyRenderPass,
                   {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                    .attachmentCount = static_cast<uint32_t>(attachments.size()),
                    .pAttachments = attachments.data(),
                    .subpassCount = 1,
                    .pSubpasses = &subpass,
                    .dependencyCount = static_cast<uint32_t>(dependencies.size()),
                    .pDependencies = dependencies.data()});
}

struct PipelineState {
    std::span<const uint32_t> fragment_code;
    VkSampleCountFlagBits samples;
    VkPipelineColorBlendAttachmentState blend;
    bool writes_depth = false;
    bool culls = false;
};

Owned<VkPipeline> make_pipeline(const Device& vk, VkPipelineLayout layout, const Pass& pass,
                                const PipelineState& state) {
    const std::array shaders{make_shader(vk, mesh_vert), make_shader(vk, state.fragment_code)};
    constexpr VkStructureType kStage = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    const std::array<VkPipelineShaderStageCreateInfo, 2> stages{
        {{kStage, nullptr, 0, VK_SHADER_STAGE_VERTEX_BIT, shaders[0].get(), "main"},
         {kStage, nullptr, 0, VK_SHADER_STAGE_FRAGMENT_BIT, shaders[1].get(), "main"}}};
    const VkVertexInputBindingDescription binding{0, sizeof(Vertex)};
    const std::array<VkVertexInputAttributeDescription, 4> attributes{
        {{0, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(Vertex, position)},
         {1, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(Vertex, normal)},
         {2, 0, VK_FORMAT_R32G32B32A32_SFLOAT, offsetof(Vertex, uv)},
         {3, 0, VK_FORMAT_R8G8B8A8_UNORM, offsetof(Vertex, colour)}}};
    const VkPipelineVertexInputStateCreateInfo input{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
        .vertexBindingDescriptionCount = 1,
        .pVertexBindingDescriptions = &binding,
        .vertexAttributeDescriptionCount = static_cast<uint32_t>(attributes.size()),
        .pVertexAttributeDescriptions = attributes.data()};
    const VkPipelineInputAssemblyStateCreateInfo assembly{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    const VkViewport viewport{
        0, 0, static_cast<float>(pass.extent.width), static_cast<float>(pass.extent.height), 0, 1};
    const VkRect2D scissor{{}, pass.extent};
    const VkPipelineViewportStateCreateInfo view{
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
        nullptr,
        0,
        1,
        &viewport,
        1,
        &scissor};
    const VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
        .cullMode = state.culls ? VkCullModeFlags{VK_CULL_MODE_BACK_BIT} : 0,
        .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo multisample{
        VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0, state.samples};
    const VkPipelineDepthStencilStateCreateInfo depth{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
        .depthTestEnable = VK_TRUE,
        .depthWriteEnable = state.writes_depth,
        .depthCompareOp = VK_COMPARE_OP_LESS_OR_EQUAL};
    const VkPipelineColorBlendStateCreateInfo blend{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .attachmentCount = 1,
        .pAttachments = &state.blend};
    const VkGraphicsPipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = static_cast<uint32_t>(stages.size()),
        .pStages = stages.data(),
        .pVertexInputState = &input,
        .pInputAssemblyState = &assembly,
        .pViewportState = &view,
        .pRasterizationState = &raster,
        .pMultisampleState = &multisample,
        .pDepthStencilState = &depth,
        .pColorBlendState = &blend,
        .layout = layout,
        .renderPass = pass.handle.get()};
    VkPipeline pipeline = VK_NULL_HANDLE;
    require_success(
        vk.vkCreateGraphicsPipelines(vk.handle, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "create a pipeline");
    return vk.own(pipeline, vk.vkDestroyPipeline);
}

}  // namespace

Owned<VkShaderModule> make_shader(const Device& vk, std::span<const uint32_t> code) {
    return vk.make(
        vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
        {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size_bytes(), code.data()});
}

Owned<VkFramebuffer> Pass::make_framebuffer(const Device& vk,
                                            std::span<const VkImageView> views) const {
    return vk.make(
        vk.vkCreateFramebuffer, vk.vkDestroyFramebuffer,
        {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, handle.get(),
         static_cast<uint32_t>(views.size()), views.data(), extent.width, extent.height, 1});
}

void Pass::begin(const Device& vk, VkCommandBuffer commands, VkFramebuffer framebuffer,
                 std::span<const VkClearValue> clears, VkSubpassContents contents) const {
    const VkRenderPassBeginInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                     .renderPass = handle.get(),
                                     .framebuffer = framebuffer,
                                     .renderArea = {{}, extent},
                                     .clearValueCount = static_cast<uint32_t>(clears.size()),
                                     .pClearValues = clears.data()};
    vk.vkCmdBeginRenderPass(commands, &info, contents);
}

Pipelines::Pipelines(const Device& vk, VkExtent2D extent, Transitions transitions) {
    constexpr VkDescriptorType kImage = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    constants_layout = make_set_layout(vk, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1);
    material_layout = make_set_layout(vk, kImage, kMapCount);
    shadow_layout = make_set_layout(vk, kImage, 1);
    const std::array sets{constants_layout.get(), material_layout.get(), shadow_layout.get()};
    layout = vk.make(vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
                     {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 3, sets.data()});

    shadow_pass = {make_pass(vk, transitions,
                             {attachment(kShadowFormat, VK_SAMPLE_COUNT_1_BIT,
                                         VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL)}),
                   kShadowExtent};
    const VkPipelineColorBlendAttachmentState least{.blendEnable = VK_TRUE,
                                                    .colorBlendOp = VK_BLEND_OP_MIN,
                                                    .colorWriteMask = VK_COLOR_COMPONENT_R_BIT};
    shadow =
        make_pipeline(vk, layout.get(), shadow_pass, {shadow_frag, VK_SAMPLE_COUNT_1_BIT, least});

    VkAttachmentDescription picture =
        attachment(kColourFormat, VK_SAMPLE_COUNT_1_BIT, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    picture.loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE;
    main_pass = {
        make_pass(
            vk, transitions,
            {attachment(kColourFormat, kSamples, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL),
             attachment(kDepthFormat, kSamples, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
             picture}),
        extent};
    for (const bool blends : {false, true}) {
        // Alpha is not written, so the picture keeps the opaque value that it is cleared to.
        const VkPipelineColorBlendAttachmentState over{
            .blendEnable = blends,
            .srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA,
            .dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
            .colorWriteMask =
                VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT | VK_COLOR_COMPONENT_B_BIT};
        for (const bool culls : {false, true}) {
            lit[blends][culls] = make_pipeline(vk, layout.get(), main_pass,
                                               {lit_frag, kSamples, over, !blends, culls});
        }
    }
}

void Pipelines::draw(const Device& vk, VkCommandBuffer commands, const Part& part,
                     std::span<const VkDescriptorSet> sets, VkBuffer mesh,
                     VkDeviceSize offset) const {
    const bool is_mirrored = glm::determinant(part.transform) < 0;
    const bool culls = !part.material->is_double_sided && !is_mirrored;
    const Owned<VkPipeline>& pipeline =
        sets.size() == 3 ? lit[part.material->alpha == Alpha::blend][culls] : shadow;
    vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline.get());
    vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout.get(), 0,
                               static_cast<uint32_t>(sets.size()), sets.data(), 0, nullptr);
    vk.vkCmdBindVertexBuffers(commands, 0, 1, &mesh, &offset);
    vk.vkCmdBindIndexBuffer(commands, mesh, offset + std::span(part.mesh->vertices).size_bytes(),
                            VK_INDEX_TYPE_UINT32);
    vk.vkCmdDrawIndexed(commands, static_cast<uint32_t>(part.mesh->indices.size()), 1, 0, 0, 0);
}

}  // namespace scene
