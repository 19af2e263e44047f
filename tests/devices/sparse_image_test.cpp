// Supplied sparse images give the same texels as plain ones, also after their pages have moved.
#include <bit>
#include <cstring>

#include "devices/sparse_rig.hpp"

namespace vidmm::devices::test {
namespace {

constexpr uint32_t kSide = 200;
constexpr VkImageLayout kAnyUse = VK_IMAGE_LAYOUT_GENERAL;

// SPIR-V for `output = input * scale`: from attribute 0 to the position in a vertex shader, and
// from the fragment's coordinates to its colour in a fragment shader.
std::vector<uint32_t> scaling_shader(bool is_fragment, float scale) {
    enum : uint32_t {
        main = 1,
        in,
        out,
        none,
        function,
        real,
        vector,
        in_pointer,
        out_pointer,
        factor,
        label,
        loaded,
        scaled,
        bound
    };
    constexpr uint32_t kBuiltIn = 11;
    constexpr uint32_t kLocation = 30;
    std::vector<uint32_t> words{0x07230203, 0x00010000, 0, bound, 0};
    const auto add = [&words](uint32_t opcode, std::initializer_list<uint32_t> operands) {
        words.push_back(static_cast<uint32_t>(operands.size() + 1) << 16 | opcode);
        words.insert(words.end(), operands);
    };
    add(17, {1});                                                    // Capability Shader
    add(14, {0, 1});                                                 // MemoryModel Logical GLSL450
    add(15, {is_fragment ? 4U : 0U, main, 0x6E69616D, 0, in, out});  // EntryPoint "main"
    if (is_fragment) add(16, {main, 7});  // ExecutionMode OriginUpperLeft
    add(71, {in, is_fragment ? kBuiltIn : kLocation, is_fragment ? 15U : 0U});  // Decorate
    add(71, {out, is_fragment ? kLocation : kBuiltIn, 0});
    add(19, {none});                   // TypeVoid
    add(33, {function, none});         // TypeFunction
    add(22, {real, 32});               // TypeFloat
    add(23, {vector, real, 4});        // TypeVector
    add(32, {in_pointer, 1, vector});  // TypePointer
    add(32, {out_pointer, 3, vector});
    add(43, {real, factor, std::bit_cast<uint32_t>(scale)});  // Constant
    add(59, {in_pointer, in, 1});                             // Variable
    add(59, {out_pointer, out, 3});
    add(54, {none, main, 0, function});          // Function
    add(248, {label});                           // Label
    add(61, {vector, loaded, in});               // Load
    add(142, {vector, scaled, loaded, factor});  // VectorTimesScalar
    add(62, {out, scaled});                      // Store
    add(253, {});                                // Return
    add(56, {});                                 // FunctionEnd
    return words;
}

struct ImageKind {
    const char* name;
    VkFormat format;
    VkExtent3D extent{kSide, kSide, 1};
    uint32_t mips = 1;
    uint32_t layers = 1;
    VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
    bool is_drawn_into = true;
};

enum class Storage { plain, sparse, sparse_without_copy };

// Fills an image, draws into it, moves its pages, and blits, copies or resolves it into another.
class Picture {
public:
    Picture(SparseRig& rig, const ImageKind& kind, Storage storage)
        : rig_(rig), kind_(kind), storage_(storage) {}

    Bytes make() {
        const bool is_multisampled = kind_.samples != VK_SAMPLE_COUNT_1_BIT;
        VkImageCreateInfo info = image_info(kind_.format, kind_.extent, kind_.mips, kind_.layers);
        info.samples = kind_.samples;
        if (kind_.is_drawn_into) {
            info.usage |= is_depth_ ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                    : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
        }
        VkImage image = create(info);
        const MappedBuffer first_pages = pages_;
        const size_t size =
            size_t{kind_.extent.width} * kind_.extent.height * kind_.extent.depth * 4;
        const MappedBuffer texels = rig_.buffer(pattern(size, 9));
        const VkBufferImageCopy whole{0, 0, 0, part_, {}, kind_.extent};
        if (!is_multisampled) {
            rig_.run([&](VkCommandBuffer commands) {
                rig_.vk.vkCmdCopyBufferToImage(commands, texels.handle, image, kAnyUse, 1, &whole);
            });
        }
        if (kind_.is_drawn_into) draw(image);
        if (storage_ != Storage::plain) {
            place(image, 1);
            if (storage_ == Storage::sparse) rig_.run(rig_.copy(first_pages, pages_));
            rig_.destroy(first_pages.handle);
            rig_.free(first_pages.memory);
        }

        VkImage target =
            create(image_info(is_depth_ ? kind_.format : VK_FORMAT_R8G8B8A8_UNORM, kind_.extent));
        const VkImageSubresourceLayers to{part_.aspectMask, 0, 0, 1};
        const auto [width, height, depth] = std::bit_cast<VkOffset3D>(kind_.extent);
        const VkImageBlit mirror{
            part_, {{}, {width, height, depth}}, to, {{width, 0, 0}, {0, height, depth}}};
        const VkImageResolve resolve{part_, {}, to, {}, kind_.extent};
        const VkBufferImageCopy back{0, 0, 0, to, {}, kind_.extent};
        rig_.run([&](VkCommandBuffer commands) {
            if (is_multisampled) {
                rig_.vk.vkCmdResolveImage(commands, image, kAnyUse, target, kAnyUse, 1, &resolve);
            } else if (is_depth_) {
                // Not every driver blits depth.
                const VkImageCopy all{part_, {}, to, {}, kind_.extent};
                rig_.vk.vkCmdCopyImage(commands, image, kAnyUse, target, kAnyUse, 1, &all);
            } else {
                VIDMM_DEVICE_FUNCTION(rig_, vkCmdBlitImage)
                (commands, image, kAnyUse, target, kAnyUse, 1, &mirror, VK_FILTER_NEAREST);
            }
            rig_.barrier(commands);
            rig_.vk.vkCmdCopyImageToBuffer(commands, target, kAnyUse, texels.handle, 1, &back);
        });
        return texels.bytes();
    }

private:
    VkImage create(VkImageCreateInfo info) {
        if (storage_ != Storage::plain) info.flags |= VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
        VkImage image = storage_ == Storage::plain ? rig_.image(info) : rig_.unbound_image(info);
        if (storage_ != Storage::plain) place(image, 0);
        rig_.run([&](VkCommandBuffer commands) {
            rig_.transition(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, kAnyUse, part_.aspectMask);
        });
        return image;
    }

    // Binds new memory, last page first.
    void place(VkImage image, uint32_t preferred_type) {
        const VkMemoryRequirements needs = rig_.requirements(image);
        const bool accepts = (needs.memoryTypeBits >> preferred_type & 1U) != 0;
        pages_ = rig_.block(needs.size, accepts ? preferred_type : 0);
        SparseBatch batch{.image = image};
        for (uint64_t at = 0; at < needs.size; at += kPageBytes)
            batch.ranges.push_back({at, kPageBytes, pages_.memory, needs.size - kPageBytes - at});
        rig_.bind_now(batch);
    }

    VkRenderPass make_pass() {
        // Samples cannot be uploaded, so they are cleared.
        const VkAttachmentDescription attachment{.format = kind_.format,
                                                 .samples = kind_.samples,
                                                 .loadOp = kind_.samples == VK_SAMPLE_COUNT_1_BIT
                                                               ? VK_ATTACHMENT_LOAD_OP_LOAD
                                                               : VK_ATTACHMENT_LOAD_OP_CLEAR,
                                                 .initialLayout = kAnyUse,
                                                 .finalLayout = kAnyUse};
        const VkAttachmentReference reference{0, kAnyUse};
        const VkSubpassDescription subpass{
            .colorAttachmentCount = is_depth_ ? 0U : 1U,
            .pColorAttachments = &reference,
            .pDepthStencilAttachment = is_depth_ ? &reference : nullptr};
        const VkRenderPassCreateInfo info{
            VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &attachment, 1, &subpass};
        VkRenderPass pass = VK_NULL_HANDLE;
        VIDMM_DEVICE_FUNCTION(rig_, vkCreateRenderPass)(rig_.device, &info, nullptr, &pass);
        return pass;
    }

    VkPipeline make_pipeline(VkRenderPass pass, VkPipelineLayout layout) {
        std::vector<VkPipelineShaderStageCreateInfo> stages;
        for (const auto stage : {VK_SHADER_STAGE_VERTEX_BIT, VK_SHADER_STAGE_FRAGMENT_BIT}) {
            const bool is_fragment = stage == VK_SHADER_STAGE_FRAGMENT_BIT;
            if (is_fragment && is_depth_) break;
            const std::vector<uint32_t> code = scaling_shader(is_fragment, 1.0F / kSide);
            const VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                                nullptr, 0, code.size() * 4, code.data()};
            stages.push_back({VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                              stage, VK_NULL_HANDLE, "main"});
            VIDMM_DEVICE_FUNCTION(rig_, vkCreateShaderModule)
            (rig_.device, &info, nullptr, &stages.back().module);
        }
        const VkVertexInputBindingDescription binding{0, 4 * sizeof(float)};
        const VkVertexInputAttributeDescription attribute{0, 0, VK_FORMAT_R32G32B32A32_SFLOAT};
        const VkPipelineVertexInputStateCreateInfo vertices{
            VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
            nullptr,
            0,
            1,
            &binding,
            1,
            &attribute};
        const VkPipelineInputAssemblyStateCreateInfo assembly{
            VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0,
            VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
        const VkViewport viewport{0, 0, kSide, kSide, 0, 1};
        const VkPipelineViewportStateCreateInfo viewports{
            VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
            nullptr,
            0,
            1,
            &viewport,
            1,
            &area_};
        const VkPipelineRasterizationStateCreateInfo raster{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
        const VkPipelineMultisampleStateCreateInfo samples{
            VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0, kind_.samples};
        const VkPipelineDepthStencilStateCreateInfo depth{
            VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
            nullptr,
            0,
            VK_TRUE,
            VK_TRUE,
            VK_COMPARE_OP_ALWAYS};
        const VkPipelineColorBlendAttachmentState all_channels{.colorWriteMask = 15};
        const VkPipelineColorBlendStateCreateInfo blend{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
            .attachmentCount = is_depth_ ? 0U : 1U,
            .pAttachments = &all_channels};
        const VkGraphicsPipelineCreateInfo info{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                                nullptr,
                                                0,
                                                static_cast<uint32_t>(stages.size()),
                                                stages.data(),
                                                &vertices,
                                                &assembly,
                                                nullptr,
                                                &viewports,
                                                &raster,
                                                &samples,
                                                &depth,
                                                &blend,
                                                nullptr,
                                                layout,
                                                pass};
        VkPipeline pipeline = VK_NULL_HANDLE;
        VIDMM_DEVICE_FUNCTION(rig_, vkCreateGraphicsPipelines)
        (rig_.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
        for (const auto& stage : stages)
            VIDMM_DEVICE_FUNCTION(rig_, vkDestroyShaderModule)(rig_.device, stage.module, nullptr);
        return pipeline;
    }

    void draw(VkImage image) {
        VkDevice device = rig_.device;
        const float corners[] = {-1, -1, 0, 1, 1, -0.5F, 0.5F, 1, 0, 1, 1, 1};
        Bytes page(kPageBytes);
        std::memcpy(page.data(), corners, sizeof corners);
        VkBuffer vertices = rig_.sparse_buffer(kPageBytes, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
        rig_.bind_now(
            {.buffer = vertices, .ranges = {{0, kPageBytes, rig_.buffer(page).memory, 0}}});

        VkRenderPass pass = make_pass();
        const VkPipelineLayoutCreateInfo empty{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
        VkPipelineLayout layout = VK_NULL_HANDLE;
        VIDMM_DEVICE_FUNCTION(rig_, vkCreatePipelineLayout)(device, &empty, nullptr, &layout);
        VkPipeline pipeline = make_pipeline(pass, layout);
        const VkImageViewCreateInfo view_info{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                              nullptr,
                                              0,
                                              image,
                                              VK_IMAGE_VIEW_TYPE_2D,
                                              kind_.format,
                                              {},
                                              {part_.aspectMask, 0, 1, part_.baseArrayLayer, 1}};
        VkImageView view = VK_NULL_HANDLE;
        rig_.vk.vkCreateImageView(device, &view_info, nullptr, &view);
        const VkFramebufferCreateInfo frame_info{
            VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass, 1, &view, kSide, kSide, 1};
        VkFramebuffer frame = VK_NULL_HANDLE;
        VIDMM_DEVICE_FUNCTION(rig_, vkCreateFramebuffer)(device, &frame_info, nullptr, &frame);

        rig_.run([&](VkCommandBuffer commands) {
            const VkClearValue clear{};
            const VkDeviceSize offset = 0;
            const VkRenderPassBeginInfo begin{
                VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, pass, frame, area_, 1, &clear};
            VIDMM_DEVICE_FUNCTION(rig_, vkCmdBeginRenderPass)
            (commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
            VIDMM_DEVICE_FUNCTION(rig_, vkCmdBindPipeline)
            (commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
            VIDMM_DEVICE_FUNCTION(rig_, vkCmdBindVertexBuffers)(commands, 0, 1, &vertices, &offset);
            VIDMM_DEVICE_FUNCTION(rig_, vkCmdDraw)(commands, 3, 1, 0, 0);
            VIDMM_DEVICE_FUNCTION(rig_, vkCmdEndRenderPass)(commands);
        });
        VIDMM_DEVICE_FUNCTION(rig_, vkDestroyFramebuffer)(device, frame, nullptr);
        rig_.vk.vkDestroyImageView(device, view, nullptr);
        VIDMM_DEVICE_FUNCTION(rig_, vkDestroyPipeline)(device, pipeline, nullptr);
        VIDMM_DEVICE_FUNCTION(rig_, vkDestroyPipelineLayout)(device, layout, nullptr);
        VIDMM_DEVICE_FUNCTION(rig_, vkDestroyRenderPass)(device, pass, nullptr);
    }

    SparseRig& rig_;
    const ImageKind& kind_;
    const Storage storage_;
    const bool is_depth_ = kind_.format == VK_FORMAT_D32_SFLOAT;
    const VkImageSubresourceLayers part_{
        VkImageAspectFlags{is_depth_ ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT}, 0,
        kind_.layers - 1, 1};
    const VkRect2D area_{{}, {kSide, kSide}};
    MappedBuffer pages_{};  // Of the image that was placed last.
};

TEST(SuppliedSparseOnVulkan, ImagesOfEachKindMatchPlainOnes) {
    SparseRig rig;
    VIDMM_NEEDS_SPARSE(rig);
    const ImageKind kinds[] = {
        {"colour", VK_FORMAT_R8G8B8A8_UNORM},
        {.name = "mips and layers", .format = VK_FORMAT_R16G16_SFLOAT, .mips = 4, .layers = 3},
        {.name = "multisampled",
         .format = VK_FORMAT_R8G8B8A8_UNORM,
         .samples = VK_SAMPLE_COUNT_4_BIT},
        {"depth", VK_FORMAT_D32_SFLOAT},
        {.name = "3D",
         .format = VK_FORMAT_R8G8B8A8_UNORM,
         .extent = {50, 40, 30},
         .is_drawn_into = false},
        {.name = "compressed", .format = VK_FORMAT_BC1_RGBA_UNORM_BLOCK, .is_drawn_into = false},
    };
    for (const ImageKind& kind : kinds) {
        const Bytes plain = Picture(rig, kind, Storage::plain).make();
        EXPECT_TRUE(Picture(rig, kind, Storage::sparse).make() == plain) << kind.name;
        EXPECT_FALSE(Picture(rig, kind, Storage::sparse_without_copy).make() == plain) << kind.name;
    }
}

}  // namespace
}  // namespace vidmm::devices::test
