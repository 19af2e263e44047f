// The entry points that create and destroy. They serve plain resources from the thread's stock, and
// pass all else on, mistakes included.
#include "api/creation.hpp"
#include "core/plain.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

using core::Needs;
using core::Plain;
using vulkan::Forecast;

// Cold, or else the compiler takes each of the many checks for an even bet, and builds what follows
// them for size.
template <auto kCreate, class Desc>
[[gnu::cold, gnu::noinline]] vidmm_result long_way(vidmm_manager* mm, const Desc* desc,
                                                   vidmm_resource* handle) {
    return kCreate(mm, desc, handle);
}

template <class Desc>
bool is_plain(const vidmm_manager* mm, const Desc* desc, const vidmm_resource* handle,
              uint32_t allowed_flags) {
    return mm != nullptr && desc != nullptr && handle != nullptr &&
           (desc->struct_size == 0 || desc->struct_size == sizeof(Desc)) &&
           (desc->flags & ~allowed_flags) == 0 && desc->parent == 0 && desc->name == nullptr &&
           is_between(desc->priority, VIDMM_PRIORITY_MINIMUM, VIDMM_PRIORITY_MAXIMUM) &&
           !mm->core.lost.load(std::memory_order_relaxed);
}

template <class Desc>
bool is_pinned(const vidmm_manager& mm, const Desc& desc) {
    return desc.info != nullptr && is_between(desc.residence, VIDMM_PINNED, VIDMM_PINNED) &&
           desc.max_versions == 0 && desc.queue < mm.core.config.queue_count;
}

bool is_small(const vidmm_intent& intent, uint64_t size, uint64_t alignment) {
    return is_between(intent, VIDMM_INTENT_GPU, VIDMM_INTENT_STREAM) &&
           size - 1 < core::ThreadCaches::kLargestSize &&
           alignment <= core::ThreadCaches::kLargestSize && (alignment & (alignment - 1)) == 0;
}

bool is_plain_buffer(const vidmm_manager* mm, const vidmm_buffer_desc* desc,
                     const vidmm_resource* handle, uint32_t allowed_flags) {
    return is_plain(mm, desc, handle, allowed_flags) && is_pinned(*mm, *desc) &&
           is_small(desc->intent, desc->info->size, desc->alignment) && desc->info->flags == 0 &&
           desc->info->pNext == nullptr && desc->info->sharingMode == VK_SHARING_MODE_EXCLUSIVE &&
           can_address(*mm, desc->info->usage);
}

Plain plain_buffer(const vidmm_buffer_desc& desc, uint8_t lane) {
    const VkBufferUsageFlags usage = desc.info->usage;
    return {.intent = desc.intent,
            .priority = desc.priority,
            .lane = lane,
            .size = desc.info->size,
            .tag = desc.tag,
            .addressable = is_addressable(usage),
            .gpu_writable = gpu_can_write_buffer(usage)};
}

[[gnu::noinline, gnu::flatten]] vidmm_result create_slice(vidmm_manager* mm,
                                                          const vidmm_buffer_desc* desc,
                                                          vidmm_resource* handle) {
    if (!is_plain_buffer(mm, desc, handle, VIDMM_CREATE_SLICE) ||
        (desc->info->usage & ~mm->device.slice_usage()) != 0) {
        return long_way<create_buffer>(mm, desc, handle);
    }
    const Needs needs{desc->info->size,
                      core::larger(desc->alignment, mm->device.slice_alignment(desc->info->usage)),
                      mm->device.topology().slice_types};
    Slot* slot = mm->core.caches.take_usual(needs, desc->intent, desc->priority, true);
    if (slot == nullptr) return long_way<create_buffer>(mm, desc, handle);
    plain_buffer(*desc, mm->core.lanes.copier_for(desc->queue)).fill(*slot, needs.alignment);
    slot->bind_as_slice();
    *handle = core::publish(*slot, VIDMM_KIND_BUFFER);
    return VIDMM_OK;
}

// Gives a slot from stock its object, and so the caller a handle. The slot was taken beforehand, on
// the forecast, so that fetching it overlaps with the driver's work. `otherwise` is the long way,
// for a driver that now asks for more.
template <class Info, class Describe, class Otherwise>
vidmm_result finish(vidmm_manager* mm, Slot& slot, const Info& info, const Forecast& forecast,
                    uint64_t alignment, vidmm_resource& handle, Describe describe,
                    Otherwise otherwise) {
    core::prefetch(&slot);
    core::prefetch(&slot.extra);
    try {
        VkMemoryRequirements2 asked{.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
        slot.object = mm->device.create_plain(info, forecast, asked);
        slot.recipe = forecast.recipe();
        const Plain plain = describe();
        plain.fill(slot, alignment);
        slot.flags.has_permanent_recipe = true;
        const VkMemoryRequirements& needs = asked.memoryRequirements;
        if (core::can_hold(slot, needs.size, needs.alignment, needs.memoryTypeBits)) [[likely]] {
            slot.link.store(mm->device.bind_as(info, slot.object, *slot.block, slot.offset),
                            std::memory_order_relaxed);
            handle = core::publish(slot, plain.kind);
            return VIDMM_OK;
        }
    } catch (...) {
        handle = 0;
        mm->core.resources.release(slot);
        return report_exception(*mm);
    }
    forecast.give_up();
    mm->core.resources.release(slot);
    return otherwise();
}

[[gnu::noinline, gnu::flatten]] vidmm_result create_own_buffer(vidmm_manager* mm,
                                                               const vidmm_buffer_desc* desc,
                                                               vidmm_resource* handle) {
    const auto otherwise = [=] { return long_way<create_buffer>(mm, desc, handle); };
    const Forecast* forecast = is_plain_buffer(mm, desc, handle, 0)
                                   ? mm->device.forecasts().of_buffer(desc->info->usage)
                                   : nullptr;
    if (forecast == nullptr) return otherwise();
    const Needs needs{core::align_up(desc->info->size, forecast->alignment()),
                      core::larger(forecast->alignment(), desc->alignment), forecast->types()};
    Slot* slot = mm->core.caches.take_usual(needs, desc->intent, desc->priority, false);
    if (slot == nullptr) return otherwise();
    const auto describe = [=] { return plain_buffer(*desc, mm->core.lanes.of_queue(desc->queue)); };
    return finish(mm, *slot, *desc->info, *forecast, needs.alignment, *handle, describe, otherwise);
}

[[gnu::noinline]] vidmm_result destroy_locked(vidmm_manager* mm, vidmm_resource resource) {
    return guarded(mm, [&] { mm->core.resources.destroy(resource); });
}

[[gnu::noinline]] vidmm_result restock_slowly(vidmm_manager& mm, Slot& slot) {
    mm.core.resources.restock(slot);
    return VIDMM_OK;
}

vidmm_result restock(vidmm_manager& mm, Slot& slot) {
    slot.object = 0;
    return slot.extra == nullptr && mm.core.caches.put_own(slot) ? VIDMM_OK
                                                                 : restock_slowly(mm, slot);
}

[[gnu::noinline, gnu::flatten]] vidmm_result destroy_object(vidmm_manager& mm, Slot& slot) {
    mm.device.destroy(slot.is_image(), slot.object);
    if (slot.flags.has_permanent_recipe) slot.recipe = nullptr;
    core::Lifetime::drop_recipe(slot);
    return restock(mm, slot);
}

}  // namespace

vidmm_result vidmm_create_buffer(vidmm_manager* mm, const vidmm_buffer_desc* desc,
                                 vidmm_resource* buffer) {
    return desc != nullptr && desc->flags == VIDMM_CREATE_SLICE
               ? create_slice(mm, desc, buffer)
               : create_own_buffer(mm, desc, buffer);
}

[[gnu::flatten]] vidmm_result vidmm_create_image(vidmm_manager* mm, const vidmm_image_desc* desc,
                                                 vidmm_resource* image) {
    const auto otherwise = [=] { return long_way<create_image>(mm, desc, image); };
    // There is only a forecast for a description that has passed the checks.
    const Forecast* forecast =
        is_plain(mm, desc, image, VIDMM_CREATE_CALLER_INITIALIZES) && is_pinned(*mm, *desc)
            ? mm->device.forecasts().of_image(*desc->info, desc->resting_layout)
            : nullptr;
    if (forecast == nullptr) return otherwise();
    const Needs needs{forecast->image_size(), forecast->alignment(), forecast->types(),
                      desc->info->tiling != VK_IMAGE_TILING_LINEAR};
    Slot* slot = mm->core.caches.take_usual(needs, VIDMM_INTENT_GPU, desc->priority, false);
    if (slot == nullptr) return otherwise();
    const auto describe = [=] {
        return Plain{.kind = VIDMM_KIND_IMAGE,
                     .priority = desc->priority,
                     .lane = mm->core.lanes.of_queue(desc->queue),
                     .size = forecast->image_size(),
                     .tag = desc->tag,
                     .gpu_writable = gpu_can_write_image(desc->info->usage),
                     .caller_initializes = desc->flags == VIDMM_CREATE_CALLER_INITIALIZES};
    };
    return finish(mm, *slot, *desc->info, *forecast, needs.alignment, *image, describe, otherwise);
}

[[gnu::flatten]] vidmm_result vidmm_allocate_memory(vidmm_manager* mm,
                                                    const vidmm_memory_desc* desc,
                                                    vidmm_resource* memory) {
    if (!is_plain(mm, desc, memory, VIDMM_CREATE_LINEAR) || desc->allocate_next != nullptr ||
        !is_small(desc->intent, desc->requirements.size, desc->requirements.alignment)) {
        return long_way<allocate_memory>(mm, desc, memory);
    }
    const bool is_linear = desc->flags != 0;
    const Needs needs{.size = desc->requirements.size,
                      .alignment = core::larger(desc->requirements.alignment,
                                                is_linear ? 1 : mm->device.topology().granularity),
                      .accepted_types = desc->requirements.memoryTypeBits,
                      .fills_alignment = !is_linear};
    Slot* slot = mm->core.caches.take_usual(needs, desc->intent, desc->priority, false);
    if (slot == nullptr) return long_way<allocate_memory>(mm, desc, memory);
    const Plain plain{.kind = VIDMM_KIND_MEMORY,
                      .intent = desc->intent,
                      .priority = desc->priority,
                      .lane = mm->core.lanes.copier_for(0),
                      .size = needs.size,
                      .tag = desc->tag};
    plain.fill(*slot, needs.alignment);
    slot->link.store(0, std::memory_order_relaxed);
    *memory = core::publish(*slot, VIDMM_KIND_MEMORY);
    return VIDMM_OK;
}

[[gnu::flatten]] vidmm_result vidmm_destroy(vidmm_manager* mm, vidmm_resource resource) {
    Slot* slot = mm != nullptr ? core::seize(mm->core.slots, resource) : nullptr;
    if (slot == nullptr) return destroy_locked(mm, resource);
    return slot->recipe != nullptr ? destroy_object(*mm, *slot) : restock(*mm, *slot);
}
