#include "api/simulation/engine/objects.hpp"

namespace vidmm::test::simulation {
namespace {

// An injected fault fires once, and the call that it hits does nothing.
template <class VulkanCall>
bool succeeds(VulkanCall call) {
    for (int attempt = 0; attempt < 2; ++attempt) {
        if (call() == VK_SUCCESS) return true;
    }
    return false;
}

}  // namespace

Object::Object(Rig& rig, const Spec& spec) : spec(spec), rig(rig) {
    const devices::Functions& vk = rig.gpu.vk();
    if (spec.is_image()) {
        const VkImageCreateInfo info = image_create_info();
        binding.image.layout = kLayout;
        REQUIRE(succeeds([&] {
            return vk.vkCreateImage(rig.gpu.device(), &info, nullptr, &binding.image.image);
        }));
    } else {
        VkBufferCreateInfo info = buffer_info(spec);
        info.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
        binding.buffer.size = spec.size;
        REQUIRE(succeeds([&] {
            return vk.vkCreateBuffer(rig.gpu.device(), &info, nullptr, &binding.buffer.buffer);
        }));
    }
}

Object::~Object() {
    if (spec.is_image()) {
        rig.gpu.vk().vkDestroyImage(rig.gpu.device(), binding.image.image, nullptr);
    } else {
        rig.gpu.vk().vkDestroyBuffer(rig.gpu.device(), binding.buffer.buffer, nullptr);
    }
}

VkImageCreateInfo Object::image_create_info() const {
    VkImageCreateInfo info = image_info(spec);
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    return info;
}

VkMemoryRequirements Object::requirements() const {
    VkMemoryRequirements needs{};
    if (spec.is_image()) {
        rig.gpu.vk().vkGetImageMemoryRequirements(rig.gpu.device(), binding.image.image, &needs);
    } else {
        rig.gpu.vk().vkGetBufferMemoryRequirements(rig.gpu.device(), binding.buffer.buffer, &needs);
    }
    return needs;
}

void Object::bind(const vidmm_memory_range& to) {
    const devices::Functions& vk = rig.gpu.vk();
    REQUIRE(succeeds([&] {
        return spec.is_image() ? vk.vkBindImageMemory(rig.gpu.device(), binding.image.image,
                                                      to.memory, to.offset)
                               : vk.vkBindBufferMemory(rig.gpu.device(), binding.buffer.buffer,
                                                       to.memory, to.offset);
    }));
    note_bound(to);
}

void Object::note_bound(const vidmm_memory_range& to) {
    const std::optional<devices::Binding> place =
        spec.is_image() ? rig.emulation().image_binding(binding.image.image)
                        : rig.emulation().buffer_binding(binding.buffer.buffer);
    REQUIRE(place && place->memory == to.memory && place->offset == to.offset &&
            place->size <= to.size);
    range = to;
    binding.buffer.data = to.data;
}

void Object::record_filling(Work& work, const Object* source) const {
    if (!spec.is_image()) {
        if (source != nullptr) work.copy(source->binding.buffer, binding.buffer, {0, 0, spec.size});
        return;
    }
    VkCommandBuffer commands = work.commands_for(true);
    rig.test_commands->transition(commands, binding.image.image, aspects_of(spec.format),
                                  VK_IMAGE_LAYOUT_UNDEFINED, kLayout);
    if (source == nullptr) return;
    for (const vidmm_region& part : parts_of(spec)) {
        const VkImageSubresourceLayers layers{part.aspect, part.mip, part.layer, 1};
        const VkImageCopy copy{layers, {}, layers, {}, {part.width, part.height, part.depth}};
        rig.gpu.vk().vkCmdCopyImage(work.commands_for(true), source->binding.image.image, kLayout,
                                    binding.image.image, kLayout, 1, &copy);
    }
}

void Scribbler::scribble(const vidmm_memory_range& range, uint32_t queue) {
    Object cover(rig, {.size = range.size / 4 * 4});
    const VkMemoryRequirements needs = cover.requirements();
    if (needs.size > range.size || range.offset % needs.alignment != 0 ||
        (needs.memoryTypeBits >> range.memory_type & 1) == 0) {
        return;
    }
    cover.bind(range);

    const devices::Functions& vk = rig.gpu.vk();
    TestCommands& commands = *rig.test_commands;
    Recording recording = commands.take(rig.gpu.queues()[queue].family);
    vk.vkCmdFillBuffer(commands.begin_commands(recording), cover.binding.buffer.buffer, 0,
                       cover.spec.size, 0x5C5C5C5C);
    commands.end_commands(recording);
    if (done_.semaphore == VK_NULL_HANDLE) done_.semaphore = commands.create_timeline();
    ++done_.value;
    const VkSemaphoreWaitInfo wait{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &done_.semaphore,
                                   .pValues = &done_.value};
    const bool has_run =
        succeeds([&] { return commands.submit(queue, {}, recording.commands, done_); }) &&
        succeeds([&] { return vk.vkWaitSemaphores(rig.gpu.device(), &wait, UINT64_MAX); });
    commands.give_back(std::move(recording));
    REQUIRE(has_run || rig.emulation().is_lost());
}

}  // namespace vidmm::test::simulation
