#include "device.hpp"

#include <array>
#include <stdexcept>
#include <string>

namespace scene {

void require_success(VkResult result, const char* action) {
    if (result == VK_SUCCESS) return;
    throw std::runtime_error(std::string("Vulkan could not ") + action + ": VkResult " +
                             std::to_string(result));
}

Device::Device(const vidmm::devices::Gpu& gpu)
    : Functions(gpu.vk()),
      handle(gpu.device()),
      graphics(gpu.queues()[0]),
      transfer_index(gpu.queues().size() > 1 ? 1 : 0),
      transfer(gpu.queues()[transfer_index]) {
#define SCENE_LOAD(name) name = reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(handle, #name));
    SCENE_DRAWING_FUNCTIONS(SCENE_LOAD)
#undef SCENE_LOAD
}

Owned<VkDescriptorPool> Device::make_pool(size_t sets, uint32_t images, uint32_t buffers) const {
    const auto count = static_cast<uint32_t>(sets);
    const std::array<VkDescriptorPoolSize, 2> sizes{
        {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, count * images},
         {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, count * buffers}}};
    return make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                 .maxSets = count,
                 .poolSizeCount = buffers != 0 ? 2U : 1U,
                 .pPoolSizes = sizes.data()});
}

VkDescriptorSet Device::allocate_set(VkDescriptorPool pool, VkDescriptorSetLayout layout) const {
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                           pool, 1, &layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    require_success(vkAllocateDescriptorSets(handle, &info, &set), "allocate descriptors");
    return set;
}

void Device::write_image(VkDescriptorSet set, uint32_t binding, VkSampler sampler,
                         VkImageView view) const {
    const VkDescriptorImageInfo image{sampler, view, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                                     .pImageInfo = &image};
    vkUpdateDescriptorSets(handle, 1, &write, 0, nullptr);
}

}  // namespace scene
