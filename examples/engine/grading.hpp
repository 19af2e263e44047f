// The last pass of a frame: a compute shader with a tone curve. Nothing here concerns vidmm.
#pragma once

#include "resource.hpp"

namespace engine {

class Grading {
public:
    static constexpr VkFormat kCurveFormat = VK_FORMAT_R8G8B8A8_UNORM;
    static constexpr size_t kCurveBytes = 65536;
    // The picture, the curve and the screen.
    static constexpr std::array kBindings{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                                          VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
                                          VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};

    explicit Grading(const Device& vk);

    // From linear light to the screen's values, a little warmer or cooler for each bay.
    static std::vector<std::byte> curve(size_t bay);

    [[nodiscard]] VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
    // Leaves the screen ready for the CPU.
    void record(VkCommandBuffer commands, VkDescriptorSet set, VkExtent2D extent) const;

private:
    const Device& vk_;
    Owned<VkDescriptorSetLayout> set_layout_;
    Owned<VkPipelineLayout> layout_;
    Owned<VkPipeline> pipeline_;
};

}  // namespace engine
