#include "renderer.hpp"

#include <future>

namespace scene {

void Renderer::draw(const Camera& camera) {
    if (drawn_ - delivered_ == kFramesInFlight) deliver_oldest();

    std::vector<size_t> bays;
    for (size_t bay = 0; bay < gallery_.size(); ++bay) {
        const bool is_visible = can_see(camera, gallery_[bay].bounds);
        shadows_.set_visible(bay, is_visible);
        if (is_visible) bays.push_back(bay);
    }
    memory_.persist([&] { record_and_submit(camera, bays); });
    for (const size_t bay : bays) shadows_.mark_drawn(bay);
    ++drawn_;
    memory_.maintain();
}

void Renderer::record_and_submit(const Camera& camera, const std::vector<size_t>& bays) {
    std::vector<Draw> draws;
    for (const size_t bay : bays) {
        assets_->prepare(gallery_[bay].parts, slot());
        for (const Part& part : gallery_[bay].parts) {
            draws.push_back({&part, &camera, &gallery_[bay].lamp, shadows_.map(bay)});
        }
    }

    // Each thread has a batch of its own, and all three leave in one submission.
    std::array<vidmm::Batch, kThreads + 1> batches;
    for (vidmm::Batch& batch : batches) batch = memory_.check(memory_->begin());

    std::array<std::future<VkCommandBuffer>, kThreads> threads;
    for (size_t i = 0; i < kThreads; ++i) {
        threads[i] = std::async(std::launch::async, [&, i] {
            VkCommandBuffer commands = contexts_[i].begin(slot());
            for (size_t k = draws.size() * i / kThreads; k < draws.size() * (i + 1) / kThreads;
                 ++k) {
                contexts_[i].draw(batches[i], draws[k]);
            }
            contexts_[i].end();
            return commands;
        });
    }

    VkCommandBuffer commands = contexts_.back().begin(slot());
    in_flight_[slot()].framebuffers.clear();
    for (const size_t bay : bays) {
        if (!shadows_.is_drawn(bay)) draw_shadow(batches.back(), commands, bay);
    }
    draw_picture(batches.back(), commands, std::array{threads[0].get(), threads[1].get()});
    contexts_.back().end();
    memory_.submit(batches, commands);
}

void Renderer::draw_shadow(const vidmm::Batch& batch, VkCommandBuffer commands, size_t bay) {
    // A movable image's view holds for one batch, and so does a framebuffer made from it.
    const VkImageView view = memory_.check(batch.use_image(shadows_.map(bay), VIDMM_WRITE)).view;
    const Pass& pass = pipelines_.shadow_pass;
    auto& framebuffers = in_flight_[slot()].framebuffers;
    framebuffers.push_back(pass.make_framebuffer(vk_, {&view, 1}));

    const VkClearValue far{.color = {{100}}};
    pass.begin(vk_, commands, framebuffers.back().get(), {&far, 1}, VK_SUBPASS_CONTENTS_INLINE);
    const Camera& lamp = gallery_[bay].lamp;
    for (const Part& part : gallery_[bay].parts) {
        if (part.material->alpha != Alpha::blend)
            contexts_.back().draw(batch, {&part, &lamp, &lamp});
    }
    vk_.vkCmdEndRenderPass(commands);
}

void Renderer::draw_picture(const vidmm::Batch& batch, VkCommandBuffer commands,
                            std::span<const VkCommandBuffer> halves) {
    // Pinned resources are referenced too: that is how the manager knows when the GPU is done with
    // them.
    const std::array<vidmm_use_item, 4> items{{{targets_[0], VIDMM_WRITE},
                                               {targets_[1], VIDMM_WRITE},
                                               {targets_[2], VIDMM_WRITE},
                                               {in_flight_[slot()].pixels, VIDMM_WRITE}}};
    std::array<vidmm_binding, 4> bindings{};
    memory_.check(batch.use(items, bindings));
    const vidmm_image_handles& picture = bindings[2].image;
    const vidmm_buffer_range& pixels = bindings[3].buffer;

    const Pass& pass = pipelines_.main_pass;
    const std::array<VkClearValue, 2> clears{{{.color = {{0, 0, 0, 1}}}, {.depthStencil = {1}}}};
    pass.begin(vk_, commands, framebuffer_.get(), clears,
               VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vk_.vkCmdExecuteCommands(commands, static_cast<uint32_t>(halves.size()), halves.data());
    vk_.vkCmdEndRenderPass(commands);

    const VkBufferImageCopy all{.bufferOffset = pixels.offset,
                                .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {pass.extent.width, pass.extent.height, 1}};
    vk_.vkCmdCopyImageToBuffer(commands, picture.image, picture.layout, pixels.buffer, 1, &all);
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vk_.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                             0, 1, &to_host, 0, nullptr, 0, nullptr);
}

// The lock waits for the frame, so the example needs no fence of its own.
void Renderer::deliver_oldest() {
    const vidmm::Lock lock = memory_.check(memory_->lock(
        in_flight_[delivered_ % kFramesInFlight].pixels, {.flags = VIDMM_LOCK_READ_ONLY}));
    sink_(delivered_++, lock.bytes());
}

void Renderer::finish() {
    while (delivered_ != drawn_) deliver_oldest();
}

// ---- Setting up and ending

Renderer::Renderer(const Device& vk, Memory& memory, const Gallery& gallery, VkExtent2D extent,
                   FrameSink sink)
    : vk_(vk),
      memory_(memory),
      gallery_(gallery),
      sink_(std::move(sink)),
      pipelines_(vk, extent, Transitions::by_passes),
      shadows_(memory, gallery.size()) {
    // What can never move is made first, while there is nothing to page out for it.
    create_targets();
    assets_.emplace(vk, memory, pipelines_.material_layout.get(), gallery);

    size_t most_draws = 0;
    for (const Bay& bay : gallery) most_draws += bay.parts.size();
    constexpr VkSamplerAddressMode kClamp = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    const Shared shared{vk, memory, pipelines_, *assets_,
                        assets_->samplers.get({VK_FILTER_NEAREST, kClamp, kClamp})};
    for (size_t i = 0; i < kThreads; ++i) {
        contexts_.emplace_back(shared, VK_COMMAND_BUFFER_LEVEL_SECONDARY, most_draws);
    }
    contexts_.emplace_back(shared, VK_COMMAND_BUFFER_LEVEL_PRIMARY, most_draws);
}

// The wait is for the example's own Vulkan objects. Resources can be destroyed at any time.
Renderer::~Renderer() {
    vk_.vkDeviceWaitIdle(vk_.handle);
}

void Renderer::create_targets() {
    const VkExtent2D extent = pipelines_.main_pass.extent;
    std::array infos{image_info(kColourFormat, extent, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT),
                     image_info(kDepthFormat, extent, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT),
                     image_info(kColourFormat, extent, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT)};
    infos[0].samples = infos[1].samples = kSamples;
    const std::array<vidmm_image_desc, 3> descs{
        {{.flags = VIDMM_CREATE_DEDICATED, .info = &infos[0], .name = "colour target"},
         {.flags = VIDMM_CREATE_DEDICATED, .info = &infos[1], .name = "depth target"},
         {.flags = VIDMM_CREATE_DEDICATED,
          .info = &infos[2],
          .resting_layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
          .name = "picture"}}};
    // They are pinned, so their views and one framebuffer last.
    std::array<VkImageView, 3> views{};
    for (size_t i = 0; i < descs.size(); ++i) {
        memory_.persist([&] { targets_[i] = memory_.check(memory_->create_image(descs[i])); });
        views[i] = memory_.check(memory_->get_view(targets_[i]));
    }
    framebuffer_ = pipelines_.main_pass.make_framebuffer(vk_, views);

    const VkBufferCreateInfo info =
        buffer_info(uint64_t{4} * extent.width * extent.height, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    for (InFlight& frame : in_flight_) {
        memory_.persist([&] {
            frame.pixels = memory_.check(memory_->create_buffer(
                {.info = &info, .intent = VIDMM_INTENT_READBACK, .name = "pixels"}));
        });
    }
}

uint64_t Renderer::bytes_needed(const Gallery& gallery, VkExtent2D extent) {
    return asset_bytes(gallery) + gallery.size() * kShadowBytes + target_bytes(extent) +
           (kThreads + 1) * sizeof(Constants);
}

void Renderer::add_figures(Report& report) const {
    report.frames = delivered_;
    report.submissions = memory_.submissions;
    for (const DrawContext& context : contexts_) report.discards += context.discards;
    report.moved_textures = assets_->moved_textures;
    report.shadows_intact = shadows_.found_intact;
    report.shadows_redrawn = shadows_.found_discarded;
}

}  // namespace scene
