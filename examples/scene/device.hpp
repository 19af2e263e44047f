// Plain Vulkan: the functions that the example calls, and owners for its objects.
#pragma once

#include <memory>
#include <type_traits>

#include "devices/gpu.hpp"

// clang-format off
#define SCENE_DRAWING_FUNCTIONS(X) \
    X(vkCreateRenderPass) X(vkDestroyRenderPass) X(vkCreateFramebuffer) X(vkDestroyFramebuffer) \
    X(vkCreateShaderModule) X(vkDestroyShaderModule) X(vkCreateSampler) X(vkDestroySampler) \
    X(vkCreateGraphicsPipelines) X(vkDestroyPipeline) \
    X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout) \
    X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) \
    X(vkCreateDescriptorPool) X(vkDestroyDescriptorPool) X(vkResetDescriptorPool) \
    X(vkAllocateDescriptorSets) X(vkUpdateDescriptorSets) \
    X(vkCmdBeginRenderPass) X(vkCmdEndRenderPass) X(vkCmdExecuteCommands) \
    X(vkCmdBindPipeline) X(vkCmdBindDescriptorSets) X(vkCmdBindVertexBuffers) \
    X(vkCmdBindIndexBuffer) X(vkCmdDrawIndexed) \
    X(vkCreateComputePipelines) X(vkCmdDispatch)
// clang-format on

namespace scene {

// While the GPU draws one frame the CPU records the next, so what both touch exists twice.
inline constexpr size_t kFramesInFlight = 2;

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

// Throws std::runtime_error unless the result is VK_SUCCESS.
void require_success(VkResult result, const char* action);

// An engine would have its own, from volk or the loader. This one comes from the project's test
// devices, which can give a software driver the heaps of a graphics card.
struct Device : vidmm::devices::Functions {
    explicit Device(const vidmm::devices::Gpu& gpu);

    template <class Info, class Handle>
    Owned<Handle> make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                          Handle*),
                       void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                       const std::type_identity_t<Info>& info) const {
        Handle made = VK_NULL_HANDLE;
        require_success(create(handle, &info, nullptr, &made), "create an object");
        return own(made, destroy);
    }

    template <class Handle>
    Owned<Handle> own(Handle made,
                      void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) const {
        return {made, [device = handle, destroy](Handle old) { destroy(device, old, nullptr); }};
    }

    // For `sets` descriptor sets, each with that many of these descriptors.
    [[nodiscard]] Owned<VkDescriptorPool> make_pool(size_t sets, uint32_t images,
                                                    uint32_t buffers) const;
    VkDescriptorSet allocate_set(VkDescriptorPool pool, VkDescriptorSetLayout layout) const;
    void write_image(VkDescriptorSet set, uint32_t binding, VkSampler sampler,
                     VkImageView view) const;

    VkDevice handle;
    vidmm_queue_desc graphics;
    uint32_t transfer_index;  // Among the manager's queues. It is 0 if there is only one.
    vidmm_queue_desc transfer;
#define SCENE_DECLARE(name) PFN_##name name;
    SCENE_DRAWING_FUNCTIONS(SCENE_DECLARE)
#undef SCENE_DECLARE
};

}  // namespace scene
