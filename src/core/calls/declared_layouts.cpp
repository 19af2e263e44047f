#include "core/calls/declared_layouts.hpp"

namespace vidmm::core {

void DeclaredLayouts::declare(Batch& batch, Resource& image, Declaration declaration) {
    if (!image.is_image() || image.description.is_dynamic)
        fail_on(image, VIDMM_ERROR_WRONG_KIND,
                "is no image, or a dynamic one, and has no layout to declare");
    if (image.is_shared())
        fail_on(image, VIDMM_ERROR_SHARED,
                "is shared, so each batch must restore its resting layout");
    if (image.is_member())
        fail_on(image, VIDMM_ERROR_SET_MEMBER,
                "is in a set, so each batch must restore its resting layout");
    if (declaration.left == VK_IMAGE_LAYOUT_UNDEFINED ||
        declaration.left == VK_IMAGE_LAYOUT_PREINITIALIZED ||
        declaration.found == VK_IMAGE_LAYOUT_PREINITIALIZED) {
        fail_on(image, VIDMM_ERROR_BAD_FLAGS,
                "cannot be left undefined, or be found or left preinitialized");
    }
    if (batch.access_to(image.index) == 0)
        fail_on(image, VIDMM_ERROR_NOT_REFERENCED,
                "must be used by the batch before its layout is declared");
    Extra& extra = resources_.extra(image);
    batch.layouts.try_emplace(image.index, declaration).first->second.left = declaration.left;
    batch.try_reference(image.index, kDeclared);
    extra.has_declared_layout = true;
    is_in_use_ = true;
}

// The image may have been destroyed since a batch referenced it.
Outcome DeclaredLayouts::transition(Resource& image, VkImageLayout layout) {
    if (layout == VK_IMAGE_LAYOUT_UNDEFINED || layout == image.layout()) return {};
    const bool is_alive = image.is(state::kAlive);
    VIDMM_TRY(streams_.land(image));
    Allocation& storage = image.storage();
    const uint32_t queue = image.description.transfer_queue;
    const Fence after = timelines_.join(image.last_use, storage.last_use);
    // Work in an unreported ticket has no fence yet.
    const uint64_t users =
        references_.batches_referencing(image.index) | References::held_by(image);
    if ((users & references_.closed_batches()) != 0 || !transfers_.can_follow(queue, after)) {
        return Outcome::submit_first();
    }
    transfers_.reserve(queue, 1);
    const Transfer barrier{.kind = Transfer::Kind::transition,
                           .layout = image.layout(),
                           .new_layout = layout,
                           .image = image.description.info,
                           .to = Location{&storage}.endpoint()};
    image.ready = image.last_write = image.last_use = transfers_.push(queue, barrier, after);
    if (!is_alive) storage.last_use = image.last_use;
    image.extra->layout = layout;
    return {};
}

Outcome DeclaredLayouts::prepare_images(std::span<Batch* const> batches) {
    of_ticket_.clear();
    for (size_t position = 0; const Batch* batch : batches) {
        images_.clear();
        const auto add = [this](uint32_t index) {
            if (resources_[index].has_declared_layout()) images_.push_back(index);
        };
        for (const uint32_t index : batch->referenced) add(index);
        // These have left a set since the batch referenced that.
        references_.for_each_held(*batch, [&](uint32_t index) {
            if (batch->access_to(index) == 0) add(index);
        });
        for (const uint32_t index : images_) {
            const Resource& image = resources_[index];
            if (references_.has_closed_declaration(image)) return Outcome::submit_first();
            const VkImageLayout resting = image.description.info->layout;
            const Declaration own = (batch->access_to(index) & kDeclared) != 0
                                        ? batch->layouts.at(index)
                                        : Declaration{resting, resting};
            const auto [so_far, is_first] = of_ticket_.try_emplace(index, own);
            const VkImageLayout left = std::exchange(so_far->second.left, own.left);
            if (is_first || own.found == left || own.found == VK_IMAGE_LAYOUT_UNDEFINED) continue;
            fail(VIDMM_ERROR_LAYOUT_MISMATCH,
                 "batch %zu expects %s in layout %d, and an earlier one of the ticket leaves it in "
                 "%d",
                 position, describe(image).data(), static_cast<int>(own.found),
                 static_cast<int>(left));
        }
        ++position;
    }
    for (const auto& [index, all] : of_ticket_) VIDMM_TRY(transition(resources_[index], all.found));
    for (Batch* batch : batches) {
        for (auto& [index, own] : batch->layouts) own.after_ticket = of_ticket_.at(index).left;
    }
    return {};
}

void DeclaredLayouts::apply(Batch& batch, bool has_run) noexcept {
    for (const auto& [index, own] : batch.layouts) {
        if (has_run) resources_[index].extra->layout = own.after_ticket;
    }
    batch.layouts.clear();
}

Outcome DeclaredLayouts::return_to_rest(Resource& resource) {
    if (!resource.has_declared_layout()) return {};
    const VkImageLayout resting = resource.description.info->layout;
    if (references_.batches_referencing(resource.index, kDeclared) != 0)
        return Outcome::submit_first();
    return transition(resource, resting);
}

}  // namespace vidmm::core
