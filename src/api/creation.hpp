// Creation from any descriptor, with every check.
#pragma once

#include "api/entry.hpp"

namespace vidmm::api {

// As the entry points of these names.
[[gnu::noinline]] vidmm_result create_buffer(vidmm_manager* mm, const vidmm_buffer_desc* desc,
                                             vidmm_resource* buffer);
[[gnu::noinline]] vidmm_result create_image(vidmm_manager* mm, const vidmm_image_desc* desc,
                                            vidmm_resource* image);
[[gnu::noinline]] vidmm_result allocate_memory(vidmm_manager* mm, const vidmm_memory_desc* desc,
                                               vidmm_resource* memory);

// Check the descriptor of a buffer or image that is to have an object of its own, and may also
// have `own_flag`.
core::Spec buffer_spec(const vidmm_manager& mm, const vidmm_buffer_desc& desc,
                       uint32_t own_flag = 0);
core::Spec image_spec(const vidmm_manager& mm, const vidmm_image_desc& desc, uint32_t own_flag = 0);

inline bool is_addressable(VkBufferUsageFlags usage) {
    return (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
}

// Also true if the usage asks for no address.
inline bool can_address(const vidmm_manager& mm, VkBufferUsageFlags usage) {
    return !is_addressable(usage) || (mm.core.config.features & VIDMM_FEATURE_DEVICE_ADDRESS) != 0;
}

inline bool gpu_can_write_buffer(VkBufferUsageFlags usage) {
    return (usage & (VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
                     VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT |
                     VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT)) != 0;
}

inline bool gpu_can_write_image(VkImageUsageFlags usage) {
    return (usage & (VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                     VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT)) != 0;
}

}  // namespace vidmm::api
