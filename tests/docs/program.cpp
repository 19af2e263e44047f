#include "docs/program.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace vidmm::test {
namespace {

constexpr VkImageLayout kResting = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkImageLayout kSource = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout kTarget = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
// Of vidmm_submit, with nothing loaded or drawn in between.
constexpr int kMostTries = 32;

using Transform = std::array<float, 16>;

Program* running = nullptr;

VkBufferImageCopy whole_copy(const Scratch& scratch, const Spec& spec) {
    return {.bufferOffset = scratch.offset,
            .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
            .imageExtent = {spec.width, spec.height, 1}};
}

}  // namespace

Program::Program(const Pages& manual, const RigOptions& options, Submission submission)
    : manual(manual), rig(options), submission_(submission) {
    running = this;
    ::mm = rig.mm;
    ::queue = rig.gpu.queues()[kGraphics].queue;
    ::device = rig.gpu.device();
    const devices::Functions& vk = rig.gpu.vk();
    ::vulkan_calls = {vk.vkQueueSubmit, vk.vkCreateImage};
}

Program::~Program() {
    rig.gpu.vk().vkDeviceWaitIdle(rig.gpu.device());
    for (Recording& recording : recordings_) rig.test_commands->give_back(std::move(recording));
    for (OwnTexture* texture : own_textures_) {
        replaced_images.push_back(manual.handles_of(texture).image);
        std::free(texture);
    }
    for (VkImage image : replaced_images) rig.gpu.vk().vkDestroyImage(::device, image, nullptr);
    running = nullptr;
}

vidmm_resource Program::load(const Spec& spec) {
    const Contents contents = next_contents(spec);
    const Description description(spec);
    const Bytes bytes = contents.bytes();
    const vidmm_resource resource =
        spec.is_image() ? manual.load_image(&description.image, bytes.data(), bytes.size())
                        : manual.load_buffer(&description.buffer, bytes.data());
    contents_[resource] = contents;
    tries_since_progress_ = 0;
    return resource;
}

void Program::create_constants(Spec spec) {
    spec.size = sizeof(Transform);
    spec.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    spec.flags = VIDMM_CREATE_DYNAMIC;
    spec.residence = VIDMM_PINNED;
    spec.name = "constants";
    ::constants = load(spec);
}

void Program::add_texture(vidmm_resource set, vidmm_resource texture) {
    manual.add_texture(set, texture, contents_.at(texture).spec.tag);
}

void Program::draw_object(vidmm_resource texture, vidmm_resource mesh) {
    const Contents uniforms = next_contents(contents_.at(::constants).spec);
    Transform transform{};
    std::memcpy(transform.data(), uniforms.bytes().data(), sizeof transform);
    expected_ = {contents_.at(texture), contents_.at(mesh), uniforms};
    manual.draw_object(texture, mesh, transform.data());
    REQUIRE(expected_.empty());
}

void Program::draw_from_set(vidmm_resource set, vidmm_resource texture, vidmm_resource mesh) {
    expected_ = {contents_.at(texture), contents_.at(mesh)};
    manual.draw_from_set(set, texture, contents_.at(texture).spec.tag, mesh);
    REQUIRE(expected_.empty());
}

KeptTexture Program::load_in_step(int step, const Spec& spec) {
    const Contents contents = next_contents(spec);
    const VkImageCreateInfo info = image_info(spec);
    const Bytes bytes = contents.bytes();
    staged_ = spec;
    const KeptTexture texture = manual.load_in_step(step, &info, bytes.data(), bytes.size());
    contents_[texture.resource] = contents;
    tries_since_progress_ = 0;
    return texture;
}

void Program::draw_in_step(int step, const KeptTexture& texture) {
    expected_ = {contents_.at(texture.resource)};
    if (step == 1) {
        draw_image(begin_commands(), texture.image);
        submit_unmanaged();
    } else {
        manual.draw_in_step(step, texture);
    }
    REQUIRE(expected_.empty());
}

const OwnTexture* Program::load_own(const Spec& spec) {
    VkImageCreateInfo info = image_info(spec);
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    const OwnTexture* texture = own_textures_.emplace_back(manual.allocate_own(&info));
    const KeptTexture handles = manual.handles_of(texture);
    const Bytes bytes = (contents_[handles.resource] = next_contents(spec)).bytes();
    staged_ = spec;
    stage(handles.image, bytes.data(), bytes.size());
    return texture;
}

void Program::draw_own(std::span<const OwnTexture* const> textures) {
    VkCommandBuffer commands = begin_commands();
    const vidmm_batch copies = manual.relocate(commands);
    for (const OwnTexture* texture : textures) {
        expected_ = {contents_.at(manual.handles_of(texture).resource)};
        manual.draw_own(texture, commands);
        REQUIRE(expected_.empty());
    }
    submit_unmanaged();
    manual.relocated(copies);
}

void Program::verify() {
    REQUIRE(rig.gpu.vk().vkDeviceWaitIdle(rig.gpu.device()) == VK_SUCCESS);
    for (Recording& recording : std::exchange(recordings_, {})) {
        rig.test_commands->keep_until({rig.timelines[kGraphics], 0}, std::move(recording));
    }
    rig.test_commands->collect();
}

uint64_t Program::maintenances() {
    vidmm_frame_stats stats{.struct_size = sizeof stats};
    OK(vidmm_get_frame_stats(rig.mm, &stats));
    return stats.frames;
}

VkCommandBuffer Program::begin_commands() {
    recordings_.push_back(rig.test_commands->take(rig.gpu.queues()[kGraphics].family));
    return rig.test_commands->begin_commands(recordings_.back());
}

void Program::end_commands() {
    const VkMemoryBarrier to_host{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                  .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    rig.gpu.vk().vkCmdPipelineBarrier(recordings_.back().commands.back(),
                                      VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                                      1, &to_host, 0, nullptr, 0, nullptr);
    rig.test_commands->end_commands(recordings_.back());
}

vidmm_result Program::submit(vidmm_batch batch, VkCommandBuffer commands) {
    if (++tries_since_progress_ > kMostTries) throw Failure("the loop never ends");
    const vidmm_result result = submission_ == Submission::by_ticket
                                    ? manual.submit_with_ticket(batch, commands)
                                    : vidmm_submit(batch, commands, nullptr);
    ++(result == VIDMM_SUBMIT_FIRST ? submissions_put_off : submissions);
    return result;
}

// As a program submits before it has batches.
void Program::submit_unmanaged() {
    end_commands();
    REQUIRE(rig.test_commands->submit(kGraphics, {}, recordings_.back().commands, {}) ==
            VK_SUCCESS);
}

void Program::stage(VkImage image, const void* pixels, uint64_t size) {
    VkCommandBuffer commands = begin_commands();
    const Scratch scratch = rig.test_commands->allocate(recordings_.back(), size);
    std::memcpy(scratch.data, pixels, size);
    const VkBufferImageCopy copy = whole_copy(scratch, staged_);
    transition(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, kTarget);
    rig.gpu.vk().vkCmdCopyBufferToImage(commands, scratch.buffer, image, kTarget, 1, &copy);
    transition(commands, image, kTarget, kResting);
    submit_unmanaged();
}

void Program::read(VkCommandBuffer commands, const vidmm_image_handles& image) {
    const Contents contents = take_expected();
    const Scratch scratch = expect_copy(contents);
    const VkBufferImageCopy copy = whole_copy(scratch, contents.spec);
    transition(commands, image.image, image.layout, kSource);
    rig.gpu.vk().vkCmdCopyImageToBuffer(commands, image.image, kSource, scratch.buffer, 1, &copy);
    transition(commands, image.image, kSource, image.layout);
}

void Program::read(VkCommandBuffer commands, const vidmm_buffer_range& range) {
    const Contents contents = take_expected();
    REQUIRE(range.size == contents.spec.size);
    const Scratch scratch = expect_copy(contents);
    const VkBufferCopy copy{range.offset, scratch.offset, range.size};
    rig.gpu.vk().vkCmdCopyBuffer(commands, range.buffer, scratch.buffer, 1, &copy);
}

Contents Program::take_expected() {
    REQUIRE(!expected_.empty());
    const Contents contents = expected_.front();
    expected_.pop_front();
    tries_since_progress_ = 0;
    return contents;
}

// Room for a copy by the GPU, which must turn out to hold `contents`.
Scratch Program::expect_copy(const Contents& contents) {
    const uint64_t size = packing_of(contents.spec, parts_of(contents.spec)[0]).size();
    const Scratch scratch = rig.test_commands->allocate(recordings_.back(), size);
    std::memset(scratch.data, 0xEE, size);
    recordings_.back().checks.emplace_back([this, scratch, contents] {
        const std::string wrong = difference(scratch.data, contents.bytes());
        if (!wrong.empty()) rig.report(contents.spec.label() + ", as drawn: " + wrong);
    });
    return scratch;
}

void Program::transition(VkCommandBuffer commands, VkImage image, VkImageLayout from,
                         VkImageLayout to) {
    rig.test_commands->transition(commands, image, VK_IMAGE_ASPECT_COLOR_BIT, from, to);
}

}  // namespace vidmm::test

using vidmm::test::running;

vidmm_manager* mm = nullptr;
VkDevice device = VK_NULL_HANDLE;
VulkanCalls vulkan_calls{};
VkQueue queue = VK_NULL_HANDLE;
vidmm_resource constants = 0;

void fatal(vidmm_result result) {
    throw vidmm::test::Failure(std::string("fatal: ") + vidmm_result_name(result));
}

VkCommandBuffer begin_command_buffer() {
    return running->begin_commands();
}

void end_command_buffer(VkCommandBuffer /*commands*/) {
    running->end_commands();
}

void write_descriptor(uint64_t index, const vidmm_binding* binding) {
    running->descriptors[index] = binding->image;
}

void stage_and_copy(VkImage image, const void* pixels, uint64_t size) {
    running->stage(image, pixels, size);
}

void draw(VkCommandBuffer commands, vidmm_image_handles texture, vidmm_buffer_range mesh,
          vidmm_buffer_range uniforms) {
    running->read(commands, texture);
    running->read(commands, mesh);
    running->read(commands, uniforms);
}

void draw_bindless(VkCommandBuffer commands, uint64_t index, vidmm_buffer_range mesh) {
    running->read(commands, running->descriptors.at(index));
    running->read(commands, mesh);
}

void draw_image(VkCommandBuffer commands, VkImage image) {
    running->read(commands, vidmm_image_handles{.image = image, .layout = vidmm::test::kResting});
}

void replace_image(VkImage old, VkImage /*replacement*/) {
    running->replaced_images.push_back(old);
}

vidmm_result submit_either_way(vidmm_batch batch, VkCommandBuffer commands) {
    return running->submit(batch, commands);
}
