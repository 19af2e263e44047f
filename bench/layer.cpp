// What the memory layer adds to a draw and to a submit, for a program that knows nothing of vidmm.
// Each contender has an instance of its own on the emulation layer, with memory to spare.
#undef VK_NO_PROTOTYPES

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <vector>

#include "device.hpp"
#include "harness.hpp"

namespace vidmm::bench {
namespace {

constexpr uint32_t kMeshes = 256;
constexpr uint32_t kDrawsInFrame = 1000;
constexpr uint32_t kDrawsInSmallSubmit = 10;
constexpr uint32_t kSubmitsInRound = 16;

// A vertex shader that does nothing.
// clang-format off
constexpr std::array<uint32_t, 29> kEmptyShader{
    0x07230203, 0x10000, 0, 5, 0,  // The header
    0x20011, 1,                    // OpCapability Shader
    0x3000e, 0, 1,                 // OpMemoryModel Logical GLSL450
    0x5000f, 0, 3, 0x6e69616d, 0,  // OpEntryPoint Vertex %3 "main"
    0x20013, 1,                    // %1 = OpTypeVoid
    0x30021, 2, 1,                 // %2 = OpTypeFunction %1
    0x50036, 1, 3, 0, 2,           // %3 = OpFunction %1 None %2
    0x200f8, 4,                    // %4 = OpLabel
    0x100fd, 0x10038};             // OpReturn, OpFunctionEnd
// clang-format on

class Renderer {
public:
    // Without a tier there is no memory layer.
    explicit Renderer(const char* tier) {
        open_device(tier);
        make_pipeline();
        for (uint32_t i = 0; i < kMeshes; ++i) add_mesh(/*is_large=*/i % 16 == 0);
        const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
        pool_ = own(vkCreateCommandPool, vkDestroyCommandPool, pool);
        const VkCommandBufferAllocateInfo info{
            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
            .commandPool = pool_,
            .commandBufferCount = kSubmitsInRound};
        check(vkAllocateCommandBuffers(device_, &info, commands_.data()));
    }

    ~Renderer() {
        vkDeviceWaitIdle(device_);
        for (; !destroyers_.empty(); destroyers_.pop_back()) destroyers_.back()();
        vkDestroyDevice(device_, nullptr);
        vkDestroyInstance(instance_, nullptr);
    }
    Renderer(const Renderer&) = delete;
    Renderer& operator=(const Renderer&) = delete;

    void reset() {
        check(vkQueueWaitIdle(queue_));
        check(vkResetCommandPool(device_, pool_, 0));
    }

    // Each of these two returns how many operations it did.
    uint64_t record(uint32_t draws_in_submit) {
        for (VkCommandBuffer commands : commands_) record(commands, draws_in_submit);
        return uint64_t{kSubmitsInRound} * draws_in_submit;
    }

    uint64_t submit() {
        for (const VkCommandBuffer& commands : commands_) {
            const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                    .commandBufferCount = 1,
                                    .pCommandBuffers = &commands};
            check(vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE));
        }
        return kSubmitsInRound;
    }

private:
    struct Mesh {
        VkBuffer vertices;
        VkBuffer indices;
        VkDescriptorSet material;
    };

    template <class Info, class Handle>
    Handle own(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
               void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
        Handle handle = VK_NULL_HANDLE;
        check(create(device_, &info, nullptr, &handle));
        destroyers_.emplace_back([=, this] { destroy(device_, handle, nullptr); });
        return handle;
    }

    void open_device(const char* tier) {
        setenv("VK_LAYER_PATH", VIDMM_LAYERS "/memory:" VIDMM_LAYERS "/emulate", 1);
        setenv("VIDMM_EMULATE", "discrete", 1);
        setenv("VIDMM_VIDEO_MEMORY", "2GiB", 1);
        setenv("VIDMM_PAGING", tier != nullptr ? tier : "", 1);
        std::vector<const char*> layers{"VK_LAYER_VIDMM_emulate"};
        if (tier != nullptr) layers.insert(layers.begin(), "VK_LAYER_VIDMM_memory");
        const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                            .apiVersion = VK_API_VERSION_1_2};
        const VkInstanceCreateInfo instance{
            .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
            .pApplicationInfo = &application,
            .enabledLayerCount = static_cast<uint32_t>(layers.size()),
            .ppEnabledLayerNames = layers.data()};
        check(vkCreateInstance(&instance, nullptr, &instance_));

        uint32_t count = 1;
        VkPhysicalDevice gpu = VK_NULL_HANDLE;
        const VkResult listed = vkEnumeratePhysicalDevices(instance_, &count, &gpu);
        if (listed != VK_INCOMPLETE) check(listed);
        const float priority = 1;
        const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueCount = 1,
                                            .pQueuePriorities = &priority};
        const VkDeviceCreateInfo device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                        .queueCreateInfoCount = 1,
                                        .pQueueCreateInfos = &queue};
        check(vkCreateDevice(gpu, &device, nullptr, &device_));
        vkGetDeviceQueue(device_, 0, 0, &queue_);
    }

    void make_layouts() {
        const std::array<VkDescriptorSetLayoutBinding, 2> bindings{
            {{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_ALL},
             {1, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1, VK_SHADER_STAGE_ALL}}};
        set_layout_ = own(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                          {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                           .bindingCount = bindings.size(),
                           .pBindings = bindings.data()});
        layout_ = own(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                      {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                       .setLayoutCount = 1,
                       .pSetLayouts = &set_layout_});
        const std::array<VkDescriptorPoolSize, 2> sizes{
            {{bindings[0].descriptorType, kMeshes}, {bindings[1].descriptorType, kMeshes}}};
        sets_ = own(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                    {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                     .maxSets = kMeshes,
                     .poolSizeCount = sizes.size(),
                     .pPoolSizes = sizes.data()});
    }

    void make_pipeline() {
        make_layouts();
        const VkSubpassDescription subpass{};
        pass_ = own(vkCreateRenderPass, vkDestroyRenderPass,
                    {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                     .subpassCount = 1,
                     .pSubpasses = &subpass});
        framebuffer_ = own(vkCreateFramebuffer, vkDestroyFramebuffer,
                           {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                            .renderPass = pass_,
                            .width = 1,
                            .height = 1,
                            .layers = 1});
        const VkPipelineShaderStageCreateInfo stage{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
            .stage = VK_SHADER_STAGE_VERTEX_BIT,
            .module = own(vkCreateShaderModule, vkDestroyShaderModule,
                          {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                           .codeSize = sizeof kEmptyShader,
                           .pCode = kEmptyShader.data()}),
            .pName = "main"};
        const VkPipelineVertexInputStateCreateInfo input{
            VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
        const VkPipelineInputAssemblyStateCreateInfo assembly{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
            .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
        const VkPipelineRasterizationStateCreateInfo raster{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
            .rasterizerDiscardEnable = VK_TRUE,
            .lineWidth = 1};
        const VkGraphicsPipelineCreateInfo info{
            .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
            .stageCount = 1,
            .pStages = &stage,
            .pVertexInputState = &input,
            .pInputAssemblyState = &assembly,
            .pRasterizationState = &raster,
            .layout = layout_,
            .renderPass = pass_};
        check(vkCreateGraphicsPipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline_));
        destroyers_.emplace_back([this] { vkDestroyPipeline(device_, pipeline_, nullptr); });
    }

    // The profile's first type is video memory.
    VkDeviceMemory allocate(const VkMemoryRequirements& needs) {
        return own(vkAllocateMemory, vkFreeMemory,
                   {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size});
    }

    VkBuffer make_buffer(uint64_t size, VkBufferUsageFlags usage) {
        VkBuffer buffer = own(vkCreateBuffer, vkDestroyBuffer, buffer_info(size, usage));
        VkMemoryRequirements needs{};
        vkGetBufferMemoryRequirements(device_, buffer, &needs);
        check(vkBindBufferMemory(device_, buffer, allocate(needs), 0));
        return buffer;
    }

    VkImageView make_texture(uint32_t side) {
        VkImage image = own(vkCreateImage, vkDestroyImage, texture_info(side, side));
        VkMemoryRequirements needs{};
        vkGetImageMemoryRequirements(device_, image, &needs);
        check(vkBindImageMemory(device_, image, allocate(needs), 0));
        return own(vkCreateImageView, vkDestroyImageView,
                   {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                    .image = image,
                    .viewType = VK_IMAGE_VIEW_TYPE_2D,
                    .format = kTextureFormat,
                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}});
    }

    void add_mesh(bool is_large) {
        Mesh mesh{make_buffer(is_large ? 4 * MiB : 64 * KiB, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT),
                  make_buffer(16 * KiB, VK_BUFFER_USAGE_INDEX_BUFFER_BIT)};
        const VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              nullptr, sets_, 1, &set_layout_};
        check(vkAllocateDescriptorSets(device_, &set, &mesh.material));
        const VkDescriptorBufferInfo constants{make_buffer(256, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
                                               0, VK_WHOLE_SIZE};
        const VkDescriptorImageInfo texture{VK_NULL_HANDLE, make_texture(is_large ? 1024 : 256),
                                            VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
        constexpr auto kWrite = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
        const std::array<VkWriteDescriptorSet, 2> writes{
            {{kWrite, nullptr, mesh.material, 0, 0, 1, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, nullptr,
              &constants},
             {kWrite, nullptr, mesh.material, 1, 0, 1, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
              &texture}}};
        vkUpdateDescriptorSets(device_, writes.size(), writes.data(), 0, nullptr);
        meshes_.push_back(mesh);
    }

    void record(VkCommandBuffer commands, uint32_t draws) {
        const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                             .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
        check(vkBeginCommandBuffer(commands, &begin));
        const VkRenderPassBeginInfo pass{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                         nullptr,
                                         pass_,
                                         framebuffer_,
                                         {{0, 0}, {1, 1}}};
        vkCmdBeginRenderPass(commands, &pass, VK_SUBPASS_CONTENTS_INLINE);
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline_);
        for (uint32_t i = 0; i < draws; ++i) {
            const Mesh& mesh = meshes_[next_mesh_++ % kMeshes];
            const VkDeviceSize offset = 0;
            vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout_, 0, 1,
                                    &mesh.material, 0, nullptr);
            vkCmdBindVertexBuffers(commands, 0, 1, &mesh.vertices, &offset);
            vkCmdBindIndexBuffer(commands, mesh.indices, 0, VK_INDEX_TYPE_UINT16);
            vkCmdDrawIndexed(commands, 3, 1, 0, 0, 0);
        }
        vkCmdEndRenderPass(commands);
        check(vkEndCommandBuffer(commands));
    }

    VkInstance instance_{};
    VkDevice device_{};
    VkQueue queue_{};
    VkDescriptorSetLayout set_layout_{};
    VkPipelineLayout layout_{};
    VkDescriptorPool sets_{};
    VkRenderPass pass_{};
    VkFramebuffer framebuffer_{};
    VkPipeline pipeline_{};
    VkCommandPool pool_{};
    std::array<VkCommandBuffer, kSubmitsInRound> commands_{};
    std::vector<Mesh> meshes_;
    uint32_t next_mesh_ = 0;
    std::vector<std::function<void()>> destroyers_;
};

}  // namespace

void layer_costs(Run& run) {
    constexpr std::array<const char*, 3> kTiers{nullptr, "auto", "all"};
    std::deque<Renderer> renderers(kTiers.begin(), kTiers.end());

    // Reports what each tier adds to the time without the layer.
    const auto measure = [&](std::array<const char*, 2> keys, uint32_t draws, bool times_submits) {
        std::vector<Contender> contenders;
        for (size_t i = 0; i < kTiers.size(); ++i) {
            contenders.push_back({
                i == 0 ? "without the layer" : fmt::format("--paging {}", kTiers[i]),
                [&, i] {
                    return times_submits ? renderers[i].submit() : renderers[i].record(draws);
                },
                [&, i] {
                    // On a CPU driver, another's work would compete for the caches.
                    for (Renderer& renderer : renderers) renderer.reset();
                    if (times_submits) renderers[i].record(draws);
                },
            });
        }
        const std::vector<Score> scores = run.race(contenders);
        for (size_t i = 1; i < scores.size(); ++i) {
            run.report(
                {.key = keys[i - 1], .value = scores[i].value - scores[0].value, .unit = "ns"},
                std::array{scores[i], scores[0]});
        }
    };
    measure({"layer_auto_draw_ns", "layer_all_draw_ns"}, kDrawsInFrame, false);
    measure({"layer_auto_submit_ns", "layer_all_submit_ns"}, kDrawsInSmallSubmit, true);
    measure({"layer_auto_frame_submit_ns", "layer_all_frame_submit_ns"}, kDrawsInFrame, true);
}

}  // namespace vidmm::bench
