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

struct Pass {
    Owned<VkRenderPass> handle;
    VkExtent2D extent{};

    [[nodiscard]] Owned<VkFramebuffer> make_framebuffer(const Device& vk,
                                                        std::span<const VkImageView> views) const;
    void begin(const Device& vk, VkCommandBuffer commands, VkFramebuffer framebuffer,
               std::span<const VkClearValue> clears, VkSubpassContents contents) const;
};

struct Pipelines {
    Pipelines(const Device& vk, VkExtent2D extent);

    [[nodiscard]] VkPipeline lit_for(const Part& part) const;

    Owned<VkDescriptorSetLayout> constants_layout;  // These are sets 0, 1 and 2.
    Owned<VkDescriptorSetLayout> material_layout;
    Owned<VkDescriptorSetLayout> shadow_layout;
    Owned<VkPipelineLayout> layout;
    Pass shadow_pass;  // Leaves its map ready for sampling.
    Pass main_pass;  // Colour, depth, and the resolved picture, which it leaves ready for copying.
    Owned<VkPipeline> shadow;
    std::array<std::array<Owned<VkPipeline>, 2>, 2> lit;  // By blending, then by culling.
};

}  // namespace scene
