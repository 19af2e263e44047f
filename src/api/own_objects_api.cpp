// Entry points for buffers and images that the caller makes, on raw memory.
#include "api/batch_handle.hpp"
#include "vulkan/chain.hpp"
#include "vulkan/own_objects.hpp"
#include "vulkan/transfer_encoder.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

// Only its shape and usage matter to a copy.
vulkan::InfoRef describe_for_copy(vidmm_manager& mm, VkImageCreateInfo info, VkImageLayout layout) {
    constexpr VkImageUsageFlags kBothWays =
        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    if ((info.usage & kBothWays) != kBothWays)
        fail(VIDMM_ERROR_NOT_LOCKABLE,
             "the image needs TRANSFER_SRC and TRANSFER_DST usage to be copied");
    if (layout == VK_IMAGE_LAYOUT_PREINITIALIZED)
        fail(VIDMM_ERROR_BAD_FLAGS, "the image cannot be left in the preinitialized layout");
    info.pNext = nullptr;
    info.usage = kBothWays;
    info.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    info.initialLayout = VK_IMAGE_LAYOUT_UNDEFINED;
    vulkan::InfoRef described = mm.device.creation_infos().for_image(info, layout);
    if (described->immobility != nullptr)
        fail(VIDMM_ERROR_NOT_MOVABLE, "the image %s by vidmm_accept_image", described->immobility);
    return described;
}

}  // namespace

vidmm_result vidmm_allocate_for(vidmm_manager* mm, const vidmm_memory_desc* desc, VkBuffer buffer,
                                VkImage image, vidmm_resource* memory) {
    return guarded(mm, [&] {
        required(memory, "memory") = 0;
        vidmm_memory_desc own = descriptor(desc, "the memory's descriptor");
        if ((buffer == VK_NULL_HANDLE) == (image == VK_NULL_HANDLE))
            fail(VIDMM_ERROR_NULL_HANDLE,
                 "one of the buffer and the image must be given, and not both");
        const vulkan::OwnObject object{buffer, image};
        const auto [requirements, dedication] = object.requirements(mm->device.dispatch());
        own.requirements = requirements;
        if (buffer != VK_NULL_HANDLE) own.flags |= VIDMM_CREATE_LINEAR;
        const VkMemoryDedicatedAllocateInfo dedicated{
            VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, own.allocate_next, image, buffer};
        // Such memory is for one object alone, so the next could not be bound ahead of a copy.
        const bool is_dedicated = (own.flags & VIDMM_CREATE_MOVABLE) != 0
                                      ? dedication == core::Dedication::required
                                      : dedication != core::Dedication::none;
        if (is_dedicated && !vulkan::chain_has(own.allocate_next, dedicated.sType))
            own.allocate_next = &dedicated;

        if (const vidmm_result result = vidmm_allocate_memory(mm, &own, memory); result != VIDMM_OK)
            return result;
        try {
            mm->core.inspect(*memory, [&](const core::Resource& made) {
                object.bind(mm->device.dispatch(), made.memory_range(*made.allocation));
            });
        } catch (...) {
            mm->core.destroy(std::exchange(*memory, 0));
            throw;
        }
        return VIDMM_OK;
    });
}

vidmm_result vidmm_accept(vidmm_batch batch, vidmm_resource memory) {
    return with_batch(
        batch, [&](vidmm_manager& mm, core::Batch& open) { mm.core.accept(open, memory, {}); });
}

vidmm_result vidmm_accept_image(vidmm_batch batch, vidmm_resource memory, VkCommandBuffer commands,
                                const VkImageCreateInfo* info, VkImageLayout layout, VkImage from,
                                VkImage to) {
    return with_batch(batch, [&](vidmm_manager& mm, core::Batch& open) {
        if (commands == nullptr || from == VK_NULL_HANDLE || to == VK_NULL_HANDLE)
            fail(VIDMM_ERROR_NULL_HANDLE, "the command buffer and both images are needed");
        const vulkan::InfoRef described = describe_for_copy(mm, required(info, "info"), layout);
        const core::Transfer copy{.kind = core::Transfer::Kind::move,
                                  .image = described.get(),
                                  .from = {.object = vulkan::bits_of(from), .is_image = true},
                                  .to = {.object = vulkan::bits_of(to), .is_image = true}};
        if (const char* lack = mm.device.refusal(mm.device.family(open.queue), copy))
            fail(VIDMM_ERROR_BAD_QUEUE, "the family of queue %u %s", open.queue, lack);
        const vulkan::Dispatch& vk = mm.device.dispatch();
        const vulkan::OwnObject fresh{.image = to};
        const VkMemoryRequirements needed = fresh.requirements(vk).memory;
        const auto prepare = [&](const core::Resource& resource, const vidmm_memory_range& range) {
            if (needed.size > range.size || range.offset % needed.alignment != 0 ||
                !core::has_bit(needed.memoryTypeBits, range.memory_type))
                fail_on(resource, VIDMM_ERROR_BAD_SIZE,
                        "does not meet the requirements of the new image");
            fresh.bind(vk, range);
            if (layout != VK_IMAGE_LAYOUT_UNDEFINED)
                encode_transfers(&mm.memory, vk, commands, {&copy, 1});
        };
        // By reference, so that nothing is allocated behind the caller's back.
        mm.core.accept(open, memory, std::cref(prepare));
    });
}

vidmm_result vidmm_decline(vidmm_manager* mm, vidmm_resource memory) {
    return guarded(mm, [&] { mm->core.decline(memory); });
}
