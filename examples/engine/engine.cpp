#include "engine.hpp"

#include <algorithm>
#include <cstring>
#include <glm/ext/matrix_transform.hpp>
#include <set>

#include "scene/constants.hpp"

namespace engine {
namespace {

constexpr VkImageLayout kSampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkImageLayout kDrawnInto = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
constexpr VkDescriptorType kTexture = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
// A multiple of every GPU's minUniformBufferOffsetAlignment.
constexpr uint64_t kConstantsStride = (sizeof(scene::Constants) + 255) / 256 * 256;
constexpr uint32_t kFramesPerShadow = 8;

scene::Camera swung(const scene::Camera& lamp, uint32_t frame) {
    const glm::vec3 offset(0.1F * std::sin(0.3F * static_cast<float>(frame)), 0, 0);
    return {lamp.eye + offset, glm::translate(lamp.to_clip, -offset)};
}

}  // namespace

void Engine::draw(const scene::Camera& camera, const scene::Camera& soon) {
    if (drawn_ - delivered_ == kFramesInFlight) deliver_oldest();
    frame().commands.begin();
    frame().constant_bytes = 0;
    assets_->finish_streaming(drawn_, commands(kShadows));
    const Plan plan = plan_frame(camera, soon);

    // The previous frame's batch is often still open, on its way through the submit thread.
    batch_ = memory_.check(memory_->begin());
    caches_.forget(way_->maintain(batch_, commands(kShadows)));
    const std::vector<Use> uses = uses_of(plan);
    way_->use(batch_, uses);
    count(uses);
    for (const size_t bay : plan.visible) assets_->start_streaming(gallery_[bay], drawn_);

    for (const size_t bay : plan.shadows) draw_shadow(bay);
    draw_picture(camera, plan.visible);
    present(*plan.curve);
    submit();
    ++drawn_;
}

// ---- Deciding what to draw

Engine::Bays Engine::bays_in_sight(const scene::Camera& camera) const {
    Bays bays;
    for (size_t bay = 0; bay < gallery_.size(); ++bay) {
        if (can_see(camera, gallery_[bay].bounds)) bays.push_back(bay);
    }
    return bays;
}

Engine::Plan Engine::plan_frame(const scene::Camera& camera, const scene::Camera& soon) {
    Plan plan{bays_in_sight(camera)};
    plan.curve = &bays_[plan.visible.empty() ? 0 : plan.visible[plan.visible.size() / 2]].curve;
    for (size_t bay = 0; bay < bays_.size(); ++bay) {
        const bool is_visible = can_see(camera, gallery_[bay].bounds);
        set_near(bays_[bay], is_visible || can_see(soon, gallery_[bay].bounds));
        // The first frame draws every map, and most then wait as attachments. The lamps swing, and
        // the maps in sight follow them in turns.
        const bool has_turn = is_visible && (drawn_ + bay) % kFramesPerShadow == 0;
        if (has_turn || !way_->is_written(bays_[bay].shadow_map)) plan.shadows.push_back(bay);
    }
    return plan;
}

// Every pixel of a bay reads its shadow map and its curve, so they are fetched early, and the map
// is the last to leave. Textures come in by their use: a prefetch of more than fits beside the
// frame would only push out what is being drawn.
void Engine::set_near(Bay& bay, bool is_near) {
    if (std::exchange(bay.is_near, is_near) == is_near) return;
    const std::array wanted{bay.shadow_map.handle.get(), bay.curve.handle.get()};
    memory_.check(
        memory_->set_priority(wanted[0], is_near ? VIDMM_PRIORITY_HIGH : VIDMM_PRIORITY_NORMAL));
    if (is_near) memory_.check(memory_->prefetch(wanted));
}

std::vector<Use> Engine::uses_of(const Plan& plan) {
    std::vector<Use> uses{
        {&frame().constants, VIDMM_READ}, {&frame().screen, VIDMM_WRITE}, {plan.curve, VIDMM_READ}};
    for (Resource& target : targets_) uses.push_back({&target, VIDMM_READ | VIDMM_WRITE});
    std::set<const Resource*> listed;
    const auto add = [&](size_t bay, uint32_t shadow_access) {
        if (!listed.insert(&bays_[bay].shadow_map).second) return;
        uses.push_back({&bays_[bay].shadow_map, shadow_access});
        for (Resource* resource : assets_->resources_of(gallery_[bay])) {
            if (listed.insert(resource).second) uses.push_back({resource, VIDMM_READ});
        }
    };
    for (const size_t bay : plan.shadows) add(bay, VIDMM_READ | VIDMM_WRITE);
    for (const size_t bay : plan.visible) add(bay, VIDMM_READ);
    return uses;
}

// ---- Recording

// Images stay in the layout of their last use, from frame to frame too.
void Engine::transition(Stage stage, Resource& image, VkImageLayout layout) {
    way_->declare(batch_, image, layout);
    if (image.layout == layout) return;
    record_barrier(vk_, commands(stage), image.storage.image, image.range_of(image.loaded()),
                   {image.layout, layout});
    image.layout = layout;
}

void Engine::prepare_textures(Stage stage, size_t bay) {
    for (Resource* resource : assets_->resources_of(gallery_[bay])) {
        if (resource->is_image()) transition(stage, *resource, kSampled);
    }
}

void Engine::draw_shadow(size_t bay) {
    const std::array attachments{&bays_[bay].shadow_map};
    prepare_textures(kShadows, bay);
    transition(kShadows, *attachments[0], kDrawnInto);
    bays_[bay].lamp = swung(gallery_[bay].lamp, drawn_);

    const scene::Pass& pass = pipelines_.shadow_pass;
    const VkClearValue far{.color = {{100}}};
    pass.begin(vk_, commands(kShadows), caches_.framebuffer(pass, attachments), {&far, 1},
               VK_SUBPASS_CONTENTS_INLINE);
    for (const scene::Part& part : gallery_[bay].parts) {
        if (part.material->alpha != scene::Alpha::blend)
            draw_part(kShadows, part, bays_[bay].lamp, bay);
    }
    vk_.vkCmdEndRenderPass(commands(kShadows));
}

void Engine::draw_picture(const scene::Camera& camera, const Bays& bays) {
    for (const size_t bay : bays) {
        prepare_textures(kPicture, bay);
        transition(kPicture, bays_[bay].shadow_map, kSampled);
    }
    auto& [colour, depth, picture] = targets_;
    transition(kPicture, colour, kDrawnInto);
    transition(kPicture, depth, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL);
    transition(kPicture, picture, kDrawnInto);

    const scene::Pass& pass = pipelines_.main_pass;
    const std::array<VkClearValue, 2> clears{{{.color = {{0, 0, 0, 1}}}, {.depthStencil = {1}}}};
    pass.begin(vk_, commands(kPicture),
               caches_.framebuffer(pass, std::array{&colour, &depth, &picture}), clears,
               VK_SUBPASS_CONTENTS_INLINE);
    for (const size_t bay : bays) {
        for (const scene::Part& part : gallery_[bay].parts) draw_part(kPicture, part, camera, bay);
    }
    vk_.vkCmdEndRenderPass(commands(kPicture));
}

void Engine::draw_part(Stage stage, const scene::Part& part, const scene::Camera& camera,
                       size_t bay) {
    const scene::Constants values(part, camera, bays_[bay].lamp);
    const uint64_t offset =
        std::exchange(frame().constant_bytes, frame().constant_bytes + kConstantsStride);
    std::memcpy(frame().constants.storage.data + offset, &values, sizeof values);
    const Descriptor constants{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, &frame().constants,
                               VK_NULL_HANDLE, offset, sizeof values};
    std::vector<Descriptor> maps;
    for (const scene::Map& map : part.material->maps)
        maps.push_back({kTexture, &assets_->texture(map), samplers_.get(map.sampling)});
    std::vector sets{caches_.set(pipelines_.constants_layout.get(), {&constants, 1}),
                     caches_.set(pipelines_.material_layout.get(), maps)};
    const bool is_lit = stage == kPicture;
    if (is_lit) {
        const Descriptor shadow{kTexture, &bays_[bay].shadow_map, nearest_};
        sets.push_back(caches_.set(pipelines_.shadow_layout.get(), {&shadow, 1}));
    }
    pipelines_.draw(vk_, commands(stage), part, sets, assets_->mesh(part).storage.buffer, 0);
}

void Engine::present(const Resource& curve) {
    Resource& picture = targets_.back();
    transition(kPresent, picture, kSampled);
    const std::array<Descriptor, 3> descriptors{{{Grading::kBindings[0], &picture, nearest_},
                                                 {Grading::kBindings[1], &curve},
                                                 {Grading::kBindings[2], &frame().screen}}};
    grading_.record(commands(kPresent), caches_.set(grading_.set_layout(), descriptors),
                    pipelines_.main_pass.extent);
}

// ---- Submitting

// The engine's own semaphore leads from the drawing to the presenting, as with a swapchain.
void Engine::submit() {
    Frame& done = frame();
    done.commands.end();
    memory_.check(memory_->flush_mapped(done.constants.handle));
    done.submitted = submitter_.post([this, &done, batch = std::move(batch_)]() mutable {
        const std::vector<VkCommandBuffer>& buffers = done.commands.buffers();
        VkSemaphore rendered = done.rendered.get();
        const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        const std::array<VkSubmitInfo, 2> submits{{{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                                    .commandBufferCount = kPresent,
                                                    .pCommandBuffers = buffers.data(),
                                                    .signalSemaphoreCount = 1,
                                                    .pSignalSemaphores = &rendered},
                                                   {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                                    .waitSemaphoreCount = 1,
                                                    .pWaitSemaphores = &rendered,
                                                    .pWaitDstStageMask = &stage,
                                                    .commandBufferCount = 1,
                                                    .pCommandBuffers = &buffers[kPresent]}}};
        way_->submit(std::move(batch), submits, done.commands.fence());
    });
}

void Engine::deliver_oldest() {
    Frame& oldest = frames_[delivered_ % kFramesInFlight];
    oldest.submitted.get();
    oldest.commands.wait();
    memory_.check(memory_->invalidate_mapped(oldest.screen.handle));
    sink_(delivered_++, {oldest.screen.storage.data, oldest.screen.buffer_info.size});
}

Figures Engine::finish() {
    while (delivered_ != drawn_) deliver_oldest();
    figures_.frames = delivered_;
    figures_.streamed_textures = assets_->streamed_textures;
    figures_.framebuffers = caches_.framebuffer_figures;
    figures_.descriptor_sets = caches_.set_figures;
    return figures_;
}

void Engine::count(std::span<const Use> uses) {
    for (const Use& use : uses) {
        if (!use.resource->is_movable) continue;
        const vidmm_resource_info info = memory_.check(memory_->query(use.resource->handle));
        figures_.used_bytes += info.size;
        figures_.used_video_bytes += info.video_bytes;
    }
}

// ---- Setting up and ending

Engine::Engine(const Device& vk, const Memory& memory, const MakeWay& make_way,
               const scene::Gallery& gallery, VkExtent2D extent, const scene::Camera& first,
               scene::FrameSink sink)
    : vk_(vk),
      memory_(memory),
      gallery_(gallery),
      sink_(std::move(sink)),
      way_(make_way(vk, memory, submitter_)),
      pipelines_(vk, extent, scene::Transitions::by_caller),
      grading_(vk),
      samplers_(vk),
      nearest_(samplers_.get({VK_FILTER_NEAREST, VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                              VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE})),
      bays_(gallery.size()),
      caches_(vk) {
    // What can never move is made first, while there is nothing to page out for it.
    create_frames();
    create_targets();
    assets_.emplace(memory, *way_, gallery, bays_in_sight(first));
    create_bays();
}

// After an error too, both threads and the GPU finish before what they use is destroyed.
Engine::~Engine() {
    batch_.abandon();
    submitter_.drain();
    assets_->drain();
    vk_.vkDeviceWaitIdle(vk_.handle);
}

void Engine::create_frames() {
    const VkExtent2D extent = pipelines_.main_pass.extent;
    uint64_t most_draws = 0;
    for (const scene::Bay& bay : gallery_) most_draws += 2 * bay.parts.size();
    for (size_t i = 0; i < kFramesInFlight; ++i) {
        frames_.push_back(
            {.commands = {vk_, vk_.graphics.family, kStageCount},
             .rendered = vk_.make(vk_.vkCreateSemaphore, vk_.vkDestroySemaphore,
                                  {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO}),
             .constants = {.name = "constants",
                           .buffer_info = scene::buffer_info(most_draws * kConstantsStride,
                                                             VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
                           .intent = VIDMM_INTENT_UPLOAD,
                           .is_movable = false},
             .screen = {
                 .name = "screen",
                 .buffer_info = scene::buffer_info(uint64_t{4} * extent.width * extent.height,
                                                   VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
                 .intent = VIDMM_INTENT_READBACK,
                 .is_movable = false}});
        way_->create(frames_.back().constants);
        way_->create(frames_.back().screen);
    }
}

void Engine::create_targets() {
    const auto info = [this](VkFormat format, VkImageUsageFlags usage) {
        return scene::image_info(format, pipelines_.main_pass.extent, usage);
    };
    auto& [colour, depth, picture] = targets_;
    colour = {"colour target", info(scene::kColourFormat, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT)};
    depth = {"depth target",
             info(scene::kDepthFormat, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT)};
    picture = {"picture", info(scene::kColourFormat,
                               VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT)};
    colour.image_info.samples = depth.image_info.samples = scene::kSamples;
    colour.is_movable = depth.is_movable = false;
    for (Resource& target : targets_) way_->create(target);
}

void Engine::create_bays() {
    for (size_t i = 0; i < bays_.size(); ++i) {
        const std::string number = std::to_string(i + 1);
        bays_[i] = {
            .shadow_map = {.name = "shadow map " + number,
                           .image_info = scene::image_info(
                               scene::kShadowFormat, scene::kShadowExtent,
                               VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT)},
            .curve = {.name = "curve " + number,
                      .buffer_info = scene::buffer_info(Grading::kCurveBytes,
                                                        VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT),
                      .texel_format = Grading::kCurveFormat}};
        way_->create(bays_[i].shadow_map);
        way_->create(bays_[i].curve);
        way_->load(bays_[i].curve, Grading::curve(i));
    }
}

uint64_t Engine::bytes_needed(const scene::Gallery& gallery, VkExtent2D extent) {
    return asset_bytes(gallery) + scene::target_bytes(extent) +
           gallery.size() * (scene::kShadowBytes + Grading::kCurveBytes);
}

}  // namespace engine
