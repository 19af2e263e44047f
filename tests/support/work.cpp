#include "support/work.hpp"

#include <cstring>
#include <utility>

namespace vidmm::test {
namespace {

constexpr VkPipelineStageFlags kAllCommands = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkImageLayout kSourceLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout kTargetLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
constexpr VkImageAspectFlags kColour = VK_IMAGE_ASPECT_COLOR_BIT;

VkBufferImageCopy image_copy(const Scratch& scratch, const vidmm_region& region) {
    return {.bufferOffset = scratch.offset,
            .imageSubresource = {region.aspect, region.mip, region.layer, 1},
            .imageOffset = {static_cast<int32_t>(region.x), static_cast<int32_t>(region.y),
                            static_cast<int32_t>(region.z)},
            .imageExtent = {region.width, region.height, region.depth}};
}

VkImageSubresourceRange whole_image(VkImageAspectFlags aspects) {
    return {aspects, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS};
}

}  // namespace

Work::Work(Rig& rig, uint32_t queue)
    : rig(rig), vk_(rig.gpu.vk()), queue_(queue), has_written_(rig.options.barriers_lead) {
    OK(vidmm_begin(rig.mm, queue, &batch_));
    recording_ = rig.test_commands->take(rig.gpu.queues()[queue].family);
}

Work::~Work() {
    try {
        if (is_open_) abandon();
    } catch (const Failure& failure) {
        rig.report(failure.what());
    }
}

vidmm_binding Work::use(vidmm_resource resource, uint32_t access) {
    const vidmm_use_item item{resource, access};
    vidmm_binding binding{};
    SERVED(vidmm_use(batch_, 1, &item, &binding));
    return binding;
}

vidmm_result Work::try_use(vidmm_resource resource, uint32_t access) {
    const vidmm_use_item item{resource, access};
    return vidmm_use(batch_, 1, &item, nullptr);
}

vidmm_buffer_range Work::discard(vidmm_resource buffer, uint64_t seed) {
    vidmm_buffer_range range{};
    SERVED(vidmm_discard(batch_, buffer, &range));
    write_pattern(range.data, seed, range.size);
    return range;
}

const uint8_t* Work::read(const vidmm_binding& from, const Spec& spec, const vidmm_region& region) {
    return read(from, spec, region, whole_image(aspects_of(spec.format)));
}

const uint8_t* Work::read(const vidmm_binding& from, const Spec& spec, const vidmm_region& region,
                          const VkImageSubresourceRange& around) {
    const uint64_t size = packing_of(spec, region).size();
    const Scratch scratch = rig.test_commands->allocate(recording_, size);
    std::memset(scratch.data, 0xEE, size);
    VkCommandBuffer commands = commands_for(spec.is_image());
    if (spec.is_image()) {
        const VkBufferImageCopy copy = image_copy(scratch, region);
        rig.test_commands->transition(commands, from.image.image, around, from.image.layout,
                                      kSourceLayout);
        vk_.vkCmdCopyImageToBuffer(commands, from.image.image, kSourceLayout, scratch.buffer, 1,
                                   &copy);
        rig.test_commands->transition(commands, from.image.image, around, kSourceLayout,
                                      from.image.layout);
    } else {
        const VkBufferCopy copy{from.buffer.offset + region.offset, scratch.offset, size};
        vk_.vkCmdCopyBuffer(commands, from.buffer.buffer, scratch.buffer, 1, &copy);
    }
    return scratch.data;
}

void Work::write(const vidmm_binding& to, const Spec& spec, const vidmm_region& region,
                 const Bytes& bytes) {
    const Scratch scratch = rig.test_commands->allocate(recording_, bytes.size());
    std::memcpy(scratch.data, bytes.data(), bytes.size());
    VkCommandBuffer commands = commands_for(true);
    if (spec.is_image()) {
        const VkBufferImageCopy copy = image_copy(scratch, region);
        transition(to.image, aspects_of(spec.format), to.image.layout, kTargetLayout);
        vk_.vkCmdCopyBufferToImage(commands, scratch.buffer, to.image.image, kTargetLayout, 1,
                                   &copy);
        transition(to.image, aspects_of(spec.format), kTargetLayout, to.image.layout);
    } else {
        const VkBufferCopy copy{scratch.offset, to.buffer.offset + region.offset, bytes.size()};
        vk_.vkCmdCopyBuffer(commands, scratch.buffer, to.buffer.buffer, 1, &copy);
    }
}

void Work::copy(const vidmm_buffer_range& from, const vidmm_buffer_range& to,
                const VkBufferCopy& bytes) {
    const VkBufferCopy copy{from.offset + bytes.srcOffset, to.offset + bytes.dstOffset, bytes.size};
    vk_.vkCmdCopyBuffer(commands_for(true), from.buffer, to.buffer, 1, &copy);
}

void Work::initialize(const vidmm_image_handles& image) {
    commands_for(true);
    transition(image, kColour, VK_IMAGE_LAYOUT_UNDEFINED, image.layout);
}

void Work::clear(const vidmm_image_handles& image, const VkClearColorValue& colour) {
    VkCommandBuffer commands = commands_for(true);
    const VkImageSubresourceRange range = whole_image(kColour);
    transition(image, kColour, image.layout, kTargetLayout);
    vk_.vkCmdClearColorImage(commands, image.image, kTargetLayout, &colour, 1, &range);
    transition(image, kColour, kTargetLayout, image.layout);
}

void Work::resolve(const vidmm_image_handles& from, const vidmm_image_handles& to,
                   const Spec& spec) {
    VkCommandBuffer commands = commands_for(true);
    const VkImageResolve region{.srcSubresource = {kColour, 0, 0, 1},
                                .dstSubresource = {kColour, 0, 0, 1},
                                .extent = {spec.width, spec.height, 1}};
    transition(from, kColour, from.layout, kSourceLayout);
    transition(to, kColour, to.layout, kTargetLayout);
    vk_.vkCmdResolveImage(commands, from.image, kSourceLayout, to.image, kTargetLayout, 1, &region);
    transition(from, kColour, kSourceLayout, from.layout);
    transition(to, kColour, kTargetLayout, to.layout);
}

void Work::check_later(std::function<void()> check) {
    recording_.checks.push_back(std::move(check));
}

void Work::expect(const vidmm_binding& binding, const Spec& spec, uint64_t seed) {
    for (const vidmm_region& part : parts_of(spec)) {
        compare_later(read(binding, spec, part), spec, part, seed);
    }
}

void Work::expect_part(const vidmm_binding& binding, const Spec& spec, const vidmm_region& part,
                       uint64_t seed) {
    const VkImageSubresourceRange around{aspects_of(spec.format), part.mip, 1, part.layer, 1};
    compare_later(read(binding, spec, part, around), spec, part, seed);
}

void Work::compare_later(const uint8_t* actual, const Spec& spec, const vidmm_region& part,
                         uint64_t seed) {
    check_later([&rig = rig, actual, spec, part, seed] {
        const std::string wrong = difference(actual, pattern(seed, spec, part));
        if (!wrong.empty()) rig.report(spec.label() + ", read by the GPU: " + wrong);
    });
}

void Work::expect(vidmm_resource resource, uint64_t seed) {
    expect(use(resource), rig.spec_of(resource), seed != 0 ? seed : resource);
}

void Work::overwrite(vidmm_resource resource, uint64_t seed) {
    const vidmm_binding binding = use(resource, VIDMM_WRITE);
    const Spec spec = rig.spec_of(resource);
    for (const vidmm_region& part : parts_of(spec)) {
        write(binding, spec, part, pattern(seed, spec, part));
    }
}

uint64_t Work::submit() {
    SERVED(try_submit());
    return value_;
}

vidmm_result Work::try_submit() {
    const std::vector<VkCommandBuffer>& commands = finish_commands();
    REQUIRE(commands.size() <= 1);
    const vidmm_result result =
        vidmm_submit(batch_, commands.empty() ? VK_NULL_HANDLE : commands[0], &value_);
    if (result == VIDMM_OK) mark_submitted(value_);
    return result;
}

void Work::abandon() {
    is_open_ = false;
    rig.test_commands->give_back(std::move(recording_));
    OK(vidmm_abandon(batch_));
}

const std::vector<VkCommandBuffer>& Work::finish_commands() {
    if (commands_ != VK_NULL_HANDLE) {
        if (!rig.options.barriers_lead) barrier(kAllCommands, kAnyAccess);
        barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
        rig.test_commands->end_commands(recording_);
        commands_ = VK_NULL_HANDLE;
    }
    return recording_.commands;
}

void Work::mark_submitted(uint64_t value) {
    is_open_ = false;
    rig.test_commands->keep_until({rig.timelines[queue_], value}, std::move(recording_));
}

VkCommandBuffer Work::commands_for(bool writes) {
    if (commands_ == VK_NULL_HANDLE) commands_ = rig.test_commands->begin_commands(recording_);
    if (has_written_ || (writes && has_read_)) barrier(kAllCommands, kAnyAccess);
    has_read_ = true;
    has_written_ = writes;
    return commands_;
}

void Work::barrier(VkPipelineStageFlags stage, VkAccessFlags access) {
    const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                  .dstAccessMask = access};
    vk_.vkCmdPipelineBarrier(commands_, kAllCommands, stage, 0, 1, &barrier, 0, nullptr, 0,
                             nullptr);
}

void Work::transition(const vidmm_image_handles& image, VkImageAspectFlags aspects,
                      VkImageLayout from, VkImageLayout to) {
    rig.test_commands->transition(commands_, image.image, aspects, from, to);
}

Hold::Hold(Rig& rig, uint32_t queue) : rig_(rig), gate_(rig.test_commands->create_timeline()) {
    const TimelinePoint opening{gate_, 1};
    REQUIRE(rig.test_commands->submit(queue, {&opening, 1}, {}, {}) == VK_SUCCESS);
}

void Hold::release() {
    if (gate_ == VK_NULL_HANDLE) return;
    const VkSemaphoreSignalInfo signal{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                       .semaphore = std::exchange(gate_, VK_NULL_HANDLE),
                                       .value = 1};
    rig_.gpu.vk().vkSignalSemaphore(rig_.gpu.device(), &signal);
}

}  // namespace vidmm::test
