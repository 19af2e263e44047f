#include "core/manager.hpp"

namespace vidmm::core {

void Resources::link_child(Slot& parent, Slot& child) noexcept {
    Extra& family = *parent.extra;
    child.extra->parent = parent.index;
    child.extra->previous_sibling = family.last_child;
    (family.last_child == kNone ? family.first_child
                                : mm_.slots[family.last_child].extra->next_sibling) = child.index;
    family.last_child = child.index;
}

void Resources::unlink_child(Slot& child) noexcept {
    if (child.extra == nullptr || child.extra->parent == kNone) return;
    Extra& family = *mm_.slots[child.extra->parent].extra;
    const uint32_t previous = child.extra->previous_sibling;
    const uint32_t next = child.extra->next_sibling;
    (previous == kNone ? family.first_child : mm_.slots[previous].extra->next_sibling) = next;
    (next == kNone ? family.last_child : mm_.slots[next].extra->previous_sibling) = previous;
}

void Resources::end(Slot& resource) noexcept {
    mm_.events.send({.kind = VIDMM_EVENT_DESTROYED}, &resource);
    resource.close();
    unlink_child(resource);
    mm_.locks.end_all(resource);
    mm_.readbacks.forget(resource);
    mm_.offers.forget(resource);
    mm_.transfers.forget(resource);
    mm_.sets.dissolve(resource);
    if (resource.is(state::kDynamic)) {
        mm_.renaming.end(resource);
    } else if (resource.is_movable()) {
        mm_.usage.end(resource);
    }
    mm_.lifetime.retire(resource);
}

void Resources::restock(Slot& slot) noexcept {
    mm_.slots.drop_extra(slot);
    if (!mm_.caches.put(slot)) release(slot);
}

void Resources::release(Slot& slot) noexcept {
    const std::lock_guard lock(mm_.mutex);
    mm_.lifetime.release(slot);
}

void Resources::destroy(vidmm_resource handle) {
    const std::lock_guard lock(mm_.mutex);
    Slot& root = mm_.slots.resolve(handle);
    if (root.is_shared()) mm_.sharing.prepare_to_destroy(root);
    for (Slot* slot = &root;;) {
        while (slot->extra != nullptr && slot->extra->first_child != kNone) {
            slot = &mm_.slots[slot->extra->first_child];
        }
        if (slot == &root) break;
        Slot& parent = mm_.slots[slot->extra->parent];
        end(*std::exchange(slot, &parent));
    }
    end(root);
}

void Resources::query(Slot& resource, vidmm_resource_info& info) {
    // Only a busy resource's answer can change by asking the GPU.
    if (mm_.transfers.is_busy(resource)) mm_.lifetime.try_collect();
    info.busy = mm_.transfers.is_busy(resource);
    info.kind = static_cast<vidmm_kind>(resource.kind);
    info.residence = static_cast<vidmm_residence>(resource.residence);
    info.priority = static_cast<vidmm_priority>(resource.priority);
    info.offer_state = mm_.offers.state_of(resource);
    info.lock_count = resource.locks;
    info.size = resource.size;
    info.tag = resource.tag;
    info.name = resource.name();
    const bool has_parent = resource.extra != nullptr && resource.extra->parent != kNone;
    info.parent = has_parent ? mm_.slots[resource.extra->parent].handle() : 0;

    const Body body = mm_.renaming.body_of(resource);
    const Block* block = body.slot->block;
    info.memory_type = block != nullptr ? block->type : UINT32_MAX;
    info.memory = std::bit_cast<VkDeviceMemory>(block != nullptr ? block->memory : 0);
    info.memory_offset = block != nullptr ? body.slot->offset + body.skip : 0;

    std::optional<vidmm_residency> least;
    for_tree(mm_.slots, resource, [&](Slot& slot) {
        if (slot.kind == VIDMM_KIND_GROUP || slot.kind == VIDMM_KIND_SET) return;
        const Slot& storage = *mm_.renaming.body_of(slot).slot;
        const vidmm_residency own = storage.in_video()         ? VIDMM_IN_VIDEO_MEMORY
                                    : storage.block != nullptr ? VIDMM_IN_SYSTEM_MEMORY
                                                               : VIDMM_NO_STORAGE;
        least = std::max(own, least.value_or(own));
    });
    info.residency = least.value_or(VIDMM_NO_STORAGE);
}

void Resources::set_priority(Slot& root, vidmm_priority priority) {
    for_tree(mm_.slots, root, [&](Slot& resource) {
        Slot& storage = resource.is_image() ? *mm_.renaming.body_of(resource).slot : resource;
        if (storage.range != kNone) mm_.heaps.set_priority(storage.range, priority);
        mm_.usage.unrank(storage);
        resource.priority = storage.priority = static_cast<int8_t>(priority);
        mm_.usage.rank(storage);
    });
}

Outcome Resources::make_lasting(Slot& resource) {
    if (resource.is(state::kDynamic)) {
        fail_on(resource, VIDMM_ERROR_NOT_PINNED, "is dynamic: its handles last only for a batch");
    }
    if (resource.is_movable() && !resource.is_member()) {
        fail_on(resource, VIDMM_ERROR_NOT_PINNED,
                "is movable and in no set: its handles and address last only for a batch");
    }
    Offers::require_not_offered(resource);
    if (resource.block != nullptr) return mm_.transfers.await_copy(resource, {&resource});
    return mm_.residency.give_storage(resource, Residency::pinned_claim(resource));
}

Outcome Resources::await_transition(Slot& image) {
    // An unlock cannot be refused.
    if (image.locks != 0) mm_.residency.initialize_early(image);
    // A batch that names the image runs after the transition. Other work might run before it.
    if (image.flags.awaits_copy && !mm_.timelines.is_submitted(image.ready) &&
        !mm_.batches.names(image)) {
        return Outcome::submit_first();
    }
    return {};
}

void Resources::expose_view(Slot& image) {
    if (image.flags.caller_initializes) image.expose();
    // A render pass can fill it through the view, so the transition leaves with the next ticket.
    if (image.flags.gpu_writable && !image.flags.exposed && !image.is_shared()) {
        mm_.residency.initialize_early(image);
    }
}

}  // namespace vidmm::core
