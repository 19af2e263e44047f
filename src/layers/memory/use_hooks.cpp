// The program's calls that name resources: views, descriptors and commands.
#include "layers/memory/device.hpp"

namespace vidmm::layers::memory {
namespace {

using Kind = Use::Kind;

// A hook that shows a command's arguments to `kNote`, which takes the first ones that it needs.
template <auto kNext, auto kNote>
struct Command;
template <class... Arguments, void (VKAPI_PTR* NextDevice::*kNext)(VkCommandBuffer, Arguments...),
          auto kNote>
struct Command<kNext, kNote> {
    static VKAPI_ATTR void VKAPI_CALL call(VkCommandBuffer commands, Arguments... arguments) {
        Device& device = Device::of(commands);
        if (Uses& uses = device.heat.uses; uses.is_needed()) {
            quietly([&] {
                if (UseList& list = uses.list_of(commands); list.is_wanted)
                    kNote(uses, list, arguments...);
            });
        }
        (device.next.*kNext)(commands, arguments...);
    }
};

// A hook that shows a call's arguments to `kNote`: once it has succeeded if it has a result, since
// it then makes something, and else before it is made, while its handles are still the program's.
template <auto kNext, auto kNote>
struct Call;
template <class Result, class... Arguments,
          Result (VKAPI_PTR* NextDevice::*kNext)(VkDevice, Arguments...), auto kNote>
struct Call<kNext, kNote> {
    static VKAPI_ATTR Result VKAPI_CALL call(VkDevice handle, Arguments... arguments) {
        Device& device = Device::of(handle);
        const auto note = [&] { kNote(device, device.heat.uses, arguments...); };
        constexpr bool kMakes = std::is_same_v<Result, VkResult> &&
                                !(std::is_same_v<Arguments, VkDescriptorPool> || ...);
        if constexpr (kMakes) {
            const VkResult result = (device.next.*kNext)(handle, arguments...);
            if (result == VK_SUCCESS) quietly(note);
            return result;
        } else {
            quietly(note);
            return (device.next.*kNext)(handle, arguments...);
        }
    }
};

Use transfer(VkImage image, bool is_write) {
    return {
        .handle = bits_of(image), .kind = Kind::image, .is_write = is_write, .is_transfer = true};
}

Use transfer(VkBuffer buffer, uint64_t offset, uint64_t size, bool is_write) {
    Use use = Use::of_buffer(bits_of(buffer), offset, size, is_write);
    use.is_transfer = true;
    return use;
}

template <class Region>
void add_buffer_copies(UseList& list, VkBuffer from, VkBuffer to, uint32_t count,
                       const Region* regions) {
    for (const Region& region : std::span(regions, count)) {
        list.add(transfer(from, region.srcOffset, region.size, false));
        list.add(transfer(to, region.dstOffset, region.size, true));
    }
}

// The size in the buffer is taken for four bytes a texel.
template <class Region>
void add_texel_copies(UseList& list, VkBuffer buffer, VkImage image, bool is_upload, uint32_t count,
                      const Region* regions) {
    list.add(transfer(image, is_upload));
    for (const Region& region : std::span(regions, count)) {
        const auto [width, height, depth] = region.imageExtent;
        list.add(transfer(buffer, region.bufferOffset, uint64_t{4} * width * height * depth,
                          !is_upload));
    }
}

void add_image_copy(UseList& list, VkImage from, VkImage to) {
    list.add(transfer(from, false));
    list.add(transfer(to, true));
}

void add_sets(UseList& list, uint32_t count, const VkDescriptorSet* sets) {
    for (VkDescriptorSet set : std::span(sets, count)) list.add(Use::of(Kind::set, bits_of(set)));
}

void add_writes(UseList& list, uint32_t count, const VkWriteDescriptorSet* writes) {
    for (const VkWriteDescriptorSet& write : std::span(writes, count))
        for_each_descriptor(write, [&](uint32_t, uint32_t, const Use& use) { list.add(use); });
}

void add_vertex_buffers(UseList& list, uint32_t count, const VkBuffer* buffers,
                        const VkDeviceSize* offsets, const VkDeviceSize* sizes) {
    for (uint32_t i = 0; i < count; ++i)
        list.add(Use::of_buffer(bits_of(buffers[i]), offsets[i],
                                sizes != nullptr ? sizes[i] : VK_WHOLE_SIZE));
}

Use attachment(VkImageView view) {
    return Use::of(Kind::image_view, bits_of(view), true);
}

void add_attachments(UseList& list, const VkRenderingAttachmentInfo* all, uint32_t count) {
    for (const VkRenderingAttachmentInfo& one : std::span(all, all != nullptr ? count : 0)) {
        list.add(attachment(one.imageView));
        if (one.resolveMode != VK_RESOLVE_MODE_NONE) list.add(attachment(one.resolveImageView));
    }
}

void reach(Device& device, const Use& use) {
    if (!device.heat.uses.is_needed()) return;
    const std::lock_guard lock(device.mutex);
    device.heat.note_reachable(use);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define VIDMM_COMMAND(function, parameters, ...)                                            \
    constexpr auto note_##function = []([[maybe_unused]] Uses& uses, UseList& list,         \
                                        VIDMM_UNPACK parameters, auto...) { __VA_ARGS__; }; \
    constexpr auto function = Command<&NextDevice::function, note_##function>::call
#define VIDMM_CALL(function, parameters, ...)                                                 \
    constexpr auto note_##function = []([[maybe_unused]] Device& device,                      \
                                        [[maybe_unused]] Uses& uses, VIDMM_UNPACK parameters, \
                                        auto...) { __VA_ARGS__; };                            \
    constexpr auto function = Call<&NextDevice::function, note_##function>::call
#define VIDMM_UNPACK(...) __VA_ARGS__
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
VIDMM_CALL(CreateBufferView, (const VkBufferViewCreateInfo* info, auto, VkBufferView* view),
    uses.set_parts(Kind::buffer_view, bits_of(*view),
                   std::array{Use::of_buffer(bits_of(info->buffer), info->offset, info->range)}));
VIDMM_CALL(CreateImageView, (const VkImageViewCreateInfo* info, auto, VkImageView* view),
    uses.set_parts(Kind::image_view, bits_of(*view),
                   std::array{Use::of(Kind::image, bits_of(info->image))}));
VIDMM_CALL(CreateFramebuffer, (const VkFramebufferCreateInfo* info, auto, VkFramebuffer* made),
    if ((info->flags & VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT) != 0) {
        const std::lock_guard lock(device.mutex);
        return device.imageless.add(*made, *info);
    }
    std::vector<Use> views;
    for (VkImageView view : std::span(info->pAttachments, info->attachmentCount))
        views.push_back(attachment(view));
    uses.set_parts(Kind::framebuffer, bits_of(*made), views));
VIDMM_CALL(DestroyBufferView, (auto view), uses.set_parts(Kind::buffer_view, bits_of(view), {}));
VIDMM_CALL(DestroyImageView, (auto view), uses.set_parts(Kind::image_view, bits_of(view), {}));
VIDMM_CALL(DestroyFramebuffer, (auto one),
    uses.set_parts(Kind::framebuffer, bits_of(one), {});
    const std::lock_guard lock(device.mutex);
    device.imageless.remove(one));
VIDMM_CALL(GetBufferDeviceAddress, (const VkBufferDeviceAddressInfo* info),
    reach(device, Use::of(Kind::buffer, bits_of(info->buffer))));
VIDMM_CALL(GetDescriptor, (const VkDescriptorGetInfoEXT* info),
    if (is_image_descriptor(info->type) && info->data.pSampledImage != nullptr)
        reach(device, use_of_descriptor(info->type, info->data.pSampledImage)));

VIDMM_CALL(AllocateDescriptorSets, (const VkDescriptorSetAllocateInfo* info, VkDescriptorSet* sets),
    uses.add_sets(info->descriptorPool, {sets, info->descriptorSetCount}));
VIDMM_CALL(FreeDescriptorSets, (auto pool, uint32_t count, const VkDescriptorSet* sets),
    uses.remove_sets(pool, {sets, count}));
VIDMM_CALL(ResetDescriptorPool, (auto pool), uses.remove_pool(pool));
VIDMM_CALL(DestroyDescriptorPool, (auto pool), uses.remove_pool(pool));
VIDMM_CALL(UpdateDescriptorSets, (uint32_t count, auto writes, uint32_t copy_count, auto copies),
    if (uses.is_needed()) uses.update({writes, count}, {copies, copy_count}));
VIDMM_CALL(UpdateDescriptorSetWithTemplate, (auto set, auto with, const void* data),
    if (uses.is_needed()) uses.update(set, with, data));
VIDMM_CALL(CreateDescriptorUpdateTemplate, (auto info, auto, auto made),
    uses.add_template(*made, *info));
VIDMM_CALL(DestroyDescriptorUpdateTemplate, (auto one), uses.remove_template(one));

VIDMM_CALL(AllocateCommandBuffers, (const VkCommandBufferAllocateInfo* info, VkCommandBuffer* all),
    uses.add_commands(info->commandPool, {all, info->commandBufferCount},
                      info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY));
VIDMM_CALL(FreeCommandBuffers, (auto pool, uint32_t count, const VkCommandBuffer* all),
    uses.remove_commands(pool, {all, count}));
VIDMM_CALL(DestroyCommandPool, (auto pool), uses.remove_pool(pool));

VIDMM_COMMAND(CmdExecuteCommands, (uint32_t count, const VkCommandBuffer* all),
    for (VkCommandBuffer one : std::span(all, count)) list.add(Use::of(Kind::commands, bits_of(one))));
VIDMM_COMMAND(CmdBindDescriptorSets, (auto, auto, auto, uint32_t count, auto sets),
    add_sets(list, count, sets));
VIDMM_COMMAND(CmdBindDescriptorSets2, (auto info),
    add_sets(list, info->descriptorSetCount, info->pDescriptorSets));
VIDMM_COMMAND(CmdPushDescriptorSet, (auto, auto, auto, uint32_t count, auto writes),
    add_writes(list, count, writes));
VIDMM_COMMAND(CmdPushDescriptorSet2, (auto info),
    add_writes(list, info->descriptorWriteCount, info->pDescriptorWrites));
VIDMM_COMMAND(CmdPushDescriptorSetWithTemplate, (auto with, auto, auto, const void* data),
    uses.push(list, with, data));
VIDMM_COMMAND(CmdPushDescriptorSetWithTemplate2, (auto info),
    uses.push(list, info->descriptorUpdateTemplate, info->pData));

VIDMM_COMMAND(CmdBindVertexBuffers, (auto, uint32_t count, auto buffers, auto offsets),
    add_vertex_buffers(list, count, buffers, offsets, nullptr));
VIDMM_COMMAND(CmdBindVertexBuffers2, (auto, uint32_t count, auto buffers, auto offsets, auto sizes),
    add_vertex_buffers(list, count, buffers, offsets, sizes));
VIDMM_COMMAND(CmdBindIndexBuffer, (VkBuffer buffer, VkDeviceSize offset),
    list.add(Use::of_buffer(bits_of(buffer), offset, VK_WHOLE_SIZE)));
VIDMM_COMMAND(CmdBindIndexBuffer2, (VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size),
    list.add(Use::of_buffer(bits_of(buffer), offset, size)));
VIDMM_COMMAND(CmdDispatchIndirect, (VkBuffer buffer, VkDeviceSize offset),
    list.add(Use::of_buffer(bits_of(buffer), offset, 1)));
constexpr auto CmdDrawIndirect = Command<&NextDevice::CmdDrawIndirect, note_CmdDispatchIndirect>::call;
constexpr auto CmdDrawIndexedIndirect =
    Command<&NextDevice::CmdDrawIndexedIndirect, note_CmdDispatchIndirect>::call;
constexpr auto CmdDrawIndirectCount =
    Command<&NextDevice::CmdDrawIndirectCount, note_CmdDispatchIndirect>::call;
constexpr auto CmdDrawIndexedIndirectCount =
    Command<&NextDevice::CmdDrawIndexedIndirectCount, note_CmdDispatchIndirect>::call;

VIDMM_COMMAND(CmdBeginRendering, (const VkRenderingInfo* info),
    add_attachments(list, info->pColorAttachments, info->colorAttachmentCount);
    add_attachments(list, info->pDepthAttachment, 1);
    add_attachments(list, info->pStencilAttachment, 1));

VIDMM_COMMAND(CmdCopyBuffer, (auto from, auto to, uint32_t count, auto regions),
    add_buffer_copies(list, from, to, count, regions));
VIDMM_COMMAND(CmdCopyBuffer2, (auto info),
    add_buffer_copies(list, info->srcBuffer, info->dstBuffer, info->regionCount, info->pRegions));
VIDMM_COMMAND(CmdFillBuffer, (VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size),
    list.add(transfer(buffer, offset, size, true)));
constexpr auto CmdUpdateBuffer = Command<&NextDevice::CmdUpdateBuffer, note_CmdFillBuffer>::call;
VIDMM_COMMAND(CmdCopyImage, (VkImage from, auto, VkImage to), add_image_copy(list, from, to));
constexpr auto CmdBlitImage = Command<&NextDevice::CmdBlitImage, note_CmdCopyImage>::call;
constexpr auto CmdResolveImage = Command<&NextDevice::CmdResolveImage, note_CmdCopyImage>::call;
VIDMM_COMMAND(CmdCopyImage2, (auto info), add_image_copy(list, info->srcImage, info->dstImage));
constexpr auto CmdBlitImage2 = Command<&NextDevice::CmdBlitImage2, note_CmdCopyImage2>::call;
constexpr auto CmdResolveImage2 = Command<&NextDevice::CmdResolveImage2, note_CmdCopyImage2>::call;
VIDMM_COMMAND(CmdClearColorImage, (VkImage image), list.add(transfer(image, true)));
constexpr auto CmdClearDepthStencilImage =
    Command<&NextDevice::CmdClearDepthStencilImage, note_CmdClearColorImage>::call;
VIDMM_COMMAND(CmdCopyBufferToImage, (auto from, auto to, auto, uint32_t count, auto regions),
    add_texel_copies(list, from, to, true, count, regions));
VIDMM_COMMAND(CmdCopyImageToBuffer, (auto from, auto, auto to, uint32_t count, auto regions),
    add_texel_copies(list, to, from, false, count, regions));
VIDMM_COMMAND(CmdCopyBufferToImage2, (auto info),
    add_texel_copies(list, info->srcBuffer, info->dstImage, true, info->regionCount, info->pRegions));
VIDMM_COMMAND(CmdCopyImageToBuffer2, (auto info),
    add_texel_copies(list, info->dstBuffer, info->srcImage, false, info->regionCount, info->pRegions));
// clang-format on

VkFramebuffer imageless_variant(Device& device, const VkRenderPassBeginInfo& info,
                                std::span<const VkImageView> views) {
    const std::lock_guard lock(device.mutex);
    uint64_t sparse = 0;
    std::vector<Use> image;
    for (size_t index = 0; index < std::min<size_t>(views.size(), 64); ++index) {
        image.clear();
        device.heat.uses.resolve(attachment(views[index]), 0, image);
        const Resource* resource =
            image.empty() ? nullptr : device.records.resource(true, image[0].handle);
        if (resource != nullptr && resource->is_sparse) sparse |= uint64_t{1} << index;
    }
    return device.imageless.variant(info.framebuffer, sparse, info.renderPass);
}

template <auto kNext, class Contents>
VKAPI_ATTR void VKAPI_CALL begin_render_pass(VkCommandBuffer commands,
                                             const VkRenderPassBeginInfo* given,
                                             Contents contents) {
    Device& device = Device::of(commands);
    VkRenderPassBeginInfo info = *given;
    const auto* imageless = find_in<VkRenderPassAttachmentBeginInfo>(
        info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
    const auto views = imageless != nullptr
                           ? std::span(imageless->pAttachments, imageless->attachmentCount)
                           : std::span<const VkImageView>{};
    quietly([&] {
        if (!views.empty() && device.context.tier == Tier::all)
            info.framebuffer = imageless_variant(device, info, views);
        if (!device.heat.uses.is_needed()) return;
        UseList& list = device.heat.uses.list_of(commands);
        list.add(Use::of(Kind::framebuffer, bits_of(given->framebuffer)));
        for (VkImageView view : views) list.add(attachment(view));
    });
    (device.next.*kNext)(commands, &info, contents);
}

constexpr auto CmdBeginRenderPass =
    begin_render_pass<&NextDevice::CmdBeginRenderPass, VkSubpassContents>;
constexpr auto CmdBeginRenderPass2 =
    begin_render_pass<&NextDevice::CmdBeginRenderPass2, const VkSubpassBeginInfo*>;

// A list lasts until its command buffer is recorded again, however often that is submitted.
VKAPI_ATTR VkResult VKAPI_CALL BeginCommandBuffer(VkCommandBuffer commands,
                                                  const VkCommandBufferBeginInfo* info) {
    Device& device = Device::of(commands);
    bool is_secondary = false;
    quietly([&] {
        UseList& list = device.heat.uses.list_of(commands);
        list.clear();
        list.is_wanted = (info->flags & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) == 0 ||
                         !device.heat.uses.is_memory_ample.load(std::memory_order_relaxed);
        is_secondary = list.is_secondary;
    });
    // Which variant of an imageless framebuffer it will run in is not known yet, and it need not
    // say.
    if (is_secondary && device.context.tier == Tier::all &&
        (info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT) != 0) {
        VkCommandBufferInheritanceInfo inherited = *info->pInheritanceInfo;
        inherited.framebuffer = VK_NULL_HANDLE;
        VkCommandBufferBeginInfo own = *info;
        own.pInheritanceInfo = &inherited;
        return device.next.BeginCommandBuffer(commands, &own);
    }
    return device.next.BeginCommandBuffer(commands, info);
}

}  // namespace

PFN_vkVoidFunction use_hook(std::string_view name) {
#define VIDMM_HOOK_TYPED(function, Type) VIDMM_HOOK(function)
    VIDMM_NEXT_USE_FUNCTIONS(VIDMM_HOOK, VIDMM_HOOK_TYPED)
    return nullptr;
}

}  // namespace vidmm::layers::memory
