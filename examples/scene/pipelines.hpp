// The two render passes and their pipelines. Nothing here concerns vidmm.
#pragma once

#include <span>

#include "content/model.hpp"
#include "device.hpp"

namespace scene {

inline constexpr VkFormat kColourFormat = VK_FORMAT_R8G8B8A8_SRGB;
inline constexpr VkFormat kDepthFormat = VK_FORMAT_D32_SFLOAT;
inline constexpr VkSampleCountFlagBits kSamples = VK_SAMPLE_COUNT_4_BIT;
inline constexpr VkFormat kShadowFormat = VK_FORMAT_R16_SFLOAT;
inline constexpr VkExtent2D kShadowExtent{1024, 1024};
inline constexpr uint64_t kShadowBytes =
    sizeof(uint16_t) * kShadowExtent.width * kShadowExtent.height;

// Of the main pass's attachments.
inline uint64_t target_bytes(VkExtent2D extent) {
    return uint64_t{4} * extent.width * extent.height * (2 * kSamples + 1);
}

Owned<VkShaderModule> make_shader(const Device& vk, std::span<const uint32_t> code);

struct Pass {
    Owned<VkRenderPass> handle;
    VkExtent2D extent{};

    [[nodiscard]] Owned<VkFramebuffer> make_framebuffer(const Device& vk,
                                                        std::span<const VkImageView> views) const;
    void begin(const Device& vk, VkCommandBuffer commands, VkFramebuffer framebuffer,
               std::span<const VkClearValue> clears, VkSubpassContents contents) const;
};

// Who changes the attachments' layouts. The caller's passes find and leave them as attachments.
enum class Transitions { by_passes, by_caller };

struct Pipelines {
    Pipelines(const Device& vk, VkExtent2D extent, Transitions transitions);

    // Lit if `sets` has all three, else into a shadow map. The mesh lies in `mesh` from `offset`
    // on.
    void draw(const Device& vk, VkCommandBuffer commands, const Part& part,
              std::span<const VkDescriptorSet> sets, VkBuffer mesh, VkDeviceSize offset) const;

    Owned<VkDescriptorSetLayout> constants_layout;  // These are sets 0, 1 and 2.
    Owned<VkDescriptorSetLayout> material_layout;
    Owned<VkDescriptorSetLayout> shadow_layout;
    Owned<VkPipelineLayout> layout;
    Pass shadow_pass;  // Its transition leaves the map ready for sampling.
    Pass main_pass;    // Colour, depth and the resolved picture, which is then for copying.
    Owned<VkPipeline> shadow;
    std::array<std::array<Owned<VkPipeline>, 2>, 2> lit;  // By blending, then by culling.
};

}  // namespace scene
