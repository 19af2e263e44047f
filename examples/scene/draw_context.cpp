#include "draw_context.hpp"

#include <cstring>

namespace scene {

DrawContext::DrawContext(const Shared& shared, VkCommandBufferLevel level, size_t most_draws)
    : shared_(shared), level_(level) {
    const Device& vk = shared.vk;
    for (Pools& pools : pools_) {
        pools.descriptors = vk.make_pool(2 * most_draws, 1, 1);
        pools.commands = vk.make(vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
                                 {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                  VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, vk.graphics.family});
        const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pools.commands.get(), level, 1};
        require_success(vk.vkAllocateCommandBuffers(vk.handle, &info, &pools.buffer),
                        "allocate a command buffer");
    }
    const VkBufferCreateInfo info =
        buffer_info(sizeof(Constants), VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT);
    constants_ = shared.memory.check(shared.memory->create_buffer({.flags = VIDMM_CREATE_DYNAMIC,
                                                                   .info = &info,
                                                                   .residence = VIDMM_PREFERRED,
                                                                   .name = "constants"}));
}

VkCommandBuffer DrawContext::begin(size_t slot) {
    const Device& vk = shared_.vk;
    slot_ = slot;
    const Pools& pools = pools_[slot];
    vk.vkResetDescriptorPool(vk.handle, pools.descriptors.get(), 0);
    require_success(vk.vkResetCommandPool(vk.handle, pools.commands.get(), 0), "reset commands");
    const VkCommandBufferInheritanceInfo pass{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
                                              nullptr, shared_.pipelines.main_pass.handle.get()};
    VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                  VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (level_ == VK_COMMAND_BUFFER_LEVEL_SECONDARY) {
        info.flags |= VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
        info.pInheritanceInfo = &pass;
    }
    require_success(vk.vkBeginCommandBuffer(pools.buffer, &info), "begin commands");
    return pools.buffer;
}

void DrawContext::end() {
    require_success(shared_.vk.vkEndCommandBuffer(pools_[slot_].buffer), "end commands");
}

// A discard gives fresh bytes to write, and the draws recorded earlier keep theirs.
VkDescriptorSet DrawContext::write_constants(const vidmm::Batch& batch, const Constants& values) {
    const vidmm_buffer_range fresh = shared_.memory.check(batch.discard(constants_));
    std::memcpy(fresh.data, &values, sizeof values);
    ++discards;

    const Device& vk = shared_.vk;
    const VkDescriptorBufferInfo range{fresh.buffer, fresh.offset, fresh.size};
    VkDescriptorSet set =
        vk.allocate_set(pools_[slot_].descriptors.get(), shared_.pipelines.constants_layout.get());
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                                     .pBufferInfo = &range};
    vk.vkUpdateDescriptorSets(vk.handle, 1, &write, 0, nullptr);
    return set;
}

void DrawContext::draw(const vidmm::Batch& batch, const Draw& draw) {
    const auto& [vk, memory, pipelines, assets, shadow_sampler] = shared_;
    const Part& part = *draw.part;
    const Assets::Descriptors& material = assets.descriptors(part);
    const bool is_lit = draw.shadow_map != 0;

    // All that the draw touches is referenced in one call. The handles hold for this batch only.
    const std::array<vidmm_use_item, 3> items{{{assets.buffer(part), VIDMM_READ},
                                               {material.set, VIDMM_READ},
                                               {draw.shadow_map, VIDMM_READ}}};
    std::array<vidmm_binding, 3> bindings{};
    memory.check(batch.use(std::span(items).first(is_lit ? 3 : 2), bindings));
    const vidmm_buffer_range& mesh = bindings[0].buffer;

    std::array<VkDescriptorSet, 3> sets{write_constants(batch, {part, *draw.camera, *draw.lamp}),
                                        material.handles[slot_]};
    if (is_lit) {
        sets[2] = vk.allocate_set(pools_[slot_].descriptors.get(), pipelines.shadow_layout.get());
        vk.write_image(sets[2], 0, shadow_sampler, bindings[2].image.view);
    }
    pipelines.draw(vk, pools_[slot_].buffer, part, std::span(sets).first(is_lit ? 3 : 2),
                   mesh.buffer, mesh.offset);
}

}  // namespace scene
