// Entry points that ask about resources, or change how they are kept.
#include "api/entry.hpp"
#include "core/plain.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

template <class Read>
[[gnu::noinline]] vidmm_result with_lasting_locked(vidmm_manager* mm, vidmm_resource handle,
                                                   uint64_t kind, Read read) {
    return mm->core.run([&] {
        Slot& resource = mm->core.slots.resolve(handle);
        if ((resource.bits() & kind) != kind || resource.kind == VIDMM_KIND_GROUP ||
            resource.kind == VIDMM_KIND_SET) {
            core::fail_on(resource, VIDMM_ERROR_WRONG_KIND,
                          "is not of the kind that this call takes");
        }
        Outcome outcome = mm->core.resources.make_lasting(resource);
        if (outcome.ok() && kind == core::state::kImage)
            outcome = mm->core.resources.await_transition(resource);
        if (outcome.ok()) read(resource);
        return outcome;
    });
}

// Calls `read` on a resource whose storage lasts. An untouched one, which has that storage for
// life, is read without the lock, and so stays untouched.
template <class Read>
vidmm_result with_lasting(vidmm_manager* mm, vidmm_resource handle, uint64_t kind, Read read) {
    if (core::borrow(mm->core.slots, handle, kind, read)) return VIDMM_OK;
    return with_lasting_locked(mm, handle, kind, read);
}

vidmm_result sync_mapped(vidmm_manager* mm, vidmm_resource handle, uint64_t offset, uint64_t size,
                         void (core::Transfers::*sync)(core::Body, uint64_t) const) {
    return locked(mm, [&] {
        Slot& resource = mm->core.slots.resolve(handle);
        if (!resource.is_mapped())
            core::fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE, "is not mapped");
        core::Offers::require_not_offered(resource);
        const core::Extent extent =
            core::Transfers::measure(resource, {.offset = offset, .size = size});
        const core::Body body = mm->core.renaming.body_of(resource);
        if (body.slot->block != nullptr) (mm->core.transfers.*sync)(body.at(offset), extent.size);
        if (sync == &core::Transfers::flush) mm->core.readbacks.note_write(resource);
    });
}

}  // namespace

vidmm_result vidmm_get_children(vidmm_manager* mm, vidmm_resource parent, uint32_t* count,
                                vidmm_resource* resources) {
    return locked(mm, [&] {
        const core::SlotTable& slots = mm->core.slots;
        const uint32_t capacity = resources != nullptr ? required(count, "count") : 0;
        required(count, "count");
        uint32_t found = 0;
        const auto list = [&](const Slot& slot) {
            if (found < capacity) resources[found] = slot.handle();
            ++found;
        };
        if (parent == 0) {
            core::Resources::for_all(slots, [&](const Slot& slot) {
                if (slot.extra == nullptr || slot.extra->parent == core::kNone) list(slot);
            });
        } else if (const core::Extra* family = slots.resolve(parent).extra) {
            for (uint32_t child = family->first_child; child != core::kNone;
                 child = slots[child].extra->next_sibling) {
                list(slots[child]);
            }
        }
        *count = found;
    });
}

vidmm_result vidmm_get_buffer(vidmm_manager* mm, vidmm_resource buffer, vidmm_buffer_range* range) {
    return guarded(mm, [&] {
        required(range, "range");
        return with_lasting(mm, buffer, core::state::kBuffer, [range](const Slot& slot) {
            *range = slot.buffer_range(0, slot.size);
        });
    });
}

vidmm_result vidmm_get_image(vidmm_manager* mm, vidmm_resource image, VkImage* handle) {
    return guarded(mm, [&] {
        required(handle, "handle");
        return with_lasting(mm, image, core::state::kImage, [handle](Slot& slot) {
            slot.expose();
            *handle = vulkan::as<VkImage>(slot.object);
        });
    });
}

vidmm_result vidmm_get_memory(vidmm_manager* mm, vidmm_resource resource,
                              vidmm_memory_range* range) {
    return guarded(mm, [&] {
        required(range, "range");
        return with_lasting(mm, resource, 0, [range](const Slot& slot) {
            *range = {vulkan::as<VkDeviceMemory>(slot.block->memory), slot.offset, slot.size,
                      slot.is_mapped() ? slot.block->mapped + slot.offset : nullptr,
                      slot.block->type};
        });
    });
}

vidmm_result vidmm_get_view(vidmm_manager* mm, vidmm_resource image,
                            const VkImageViewCreateInfo* info, VkImageView* view) {
    return guarded(mm, [&] {
        required(view, "view");
        return mm->core.run([&] {
            Slot& resource = mm->core.slots.resolve(image);
            check_view(resource, info);
            const Outcome outcome = mm->core.resources.make_lasting(resource);
            if (!outcome.ok()) return outcome;
            *view = vulkan::as<VkImageView>(mm->core.residency.view(resource, info));
            mm->core.resources.expose_view(resource);
            return outcome;
        });
    });
}

vidmm_result vidmm_flush_mapped(vidmm_manager* mm, vidmm_resource resource, uint64_t offset,
                                uint64_t size) {
    return sync_mapped(mm, resource, offset, size, &core::Transfers::flush);
}

vidmm_result vidmm_invalidate_mapped(vidmm_manager* mm, vidmm_resource resource, uint64_t offset,
                                     uint64_t size) {
    return sync_mapped(mm, resource, offset, size, &core::Transfers::invalidate);
}

vidmm_result vidmm_set_priority(vidmm_manager* mm, vidmm_resource resource,
                                vidmm_priority priority) {
    return locked(mm, [&] {
        checked(priority, VIDMM_PRIORITY_MINIMUM, VIDMM_PRIORITY_MAXIMUM, "priority");
        mm->core.resources.set_priority(mm->core.slots.resolve(resource), priority);
    });
}

vidmm_result vidmm_hand_over(vidmm_manager* mm, vidmm_resource resource, uint32_t queue) {
    return guarded(mm, [&] {
        checked_queue(*mm, queue);
        return mm->core.run(
            [&] { return mm->core.transfers.hand_over(mm->core.slots.resolve(resource), queue); });
    });
}

vidmm_result vidmm_query(vidmm_manager* mm, vidmm_resource resource, vidmm_resource_info* info) {
    return locked(mm, [&] {
        Slot& slot = mm->core.slots.resolve(resource);
        constexpr size_t kFirstSize = offsetof(vidmm_resource_info, usage);
        mm->core.resources.query(slot, descriptor(info, "info", kFirstSize));
        if (info->struct_size <= kFirstSize) return;
        const auto* recipe = static_cast<const vulkan::VulkanRecipe*>(slot.recipe);
        info->usage = recipe != nullptr ? recipe->usage
                      : slot.is_slice() ? mm->device.slice_usage()
                                        : 0;
    });
}

vidmm_result vidmm_offer(vidmm_manager* mm, uint32_t count, const vidmm_resource* resources,
                         vidmm_offer_priority priority) {
    return locked(mm, [&] {
        mm->core.require_device();
        checked(priority, VIDMM_OFFER_AUTO, VIDMM_OFFER_HIGH, "priority");
        mm->core.offers.offer(array_of(resources, count, "resources"), priority);
    });
}

vidmm_result vidmm_reclaim(vidmm_manager* mm, uint32_t count, const vidmm_resource* resources,
                           vidmm_contents* contents) {
    return locked(mm, [&] {
        mm->core.require_device();
        mm->core.offers.reclaim(array_of(resources, count, "resources"), contents);
    });
}

vidmm_result vidmm_enter_background(vidmm_manager* mm) {
    return locked(mm, [&] {
        mm->core.require_device();
        mm->core.offers.enter_background();
    });
}

vidmm_result vidmm_leave_background(vidmm_manager* mm, vidmm_verdict_fn verdict, void* user) {
    return guarded(mm, [&] {
        core::Vector<core::Offers::Verdict> verdicts(&mm->memory);
        {
            const std::lock_guard lock(mm->core.mutex);
            mm->core.require_device();
            mm->core.offers.leave_background(verdicts);
        }
        if (verdict == nullptr) return;
        for (const core::Offers::Verdict& each : verdicts)
            verdict(user, each.resource, each.tag, each.contents);
    });
}

vidmm_result vidmm_set_add(vidmm_manager* mm, vidmm_resource set, vidmm_resource member,
                           vidmm_binding* binding) {
    return guarded(mm, [&] {
        return mm->core.run([&] {
            Slot& whole = mm->core.slots.resolve(set);
            Slot& part = mm->core.slots.resolve(member);
            const Outcome outcome = mm->core.sets.add(whole, part);
            if (outcome.ok() && binding != nullptr)
                *binding = core::Batches::binding_of(part, {&part});
            return outcome;
        });
    });
}

vidmm_result vidmm_set_remove(vidmm_manager* mm, vidmm_resource set, vidmm_resource member) {
    return locked(mm, [&] {
        Slot& whole = mm->core.slots.resolve(set);
        mm->core.sets.remove(whole, mm->core.slots.resolve(member));
    });
}

vidmm_result vidmm_touch(vidmm_manager* mm, uint32_t count, const vidmm_resource* resources) {
    return locked(mm, [&] {
        for (const vidmm_resource handle : array_of(resources, count, "resources")) {
            Slot& storage = *mm->core.renaming.body_of(mm->core.slots.resolve(handle)).slot;
            if (storage.is_movable() && storage.block != nullptr) mm->core.upkeep.note_use(storage);
        }
    });
}
