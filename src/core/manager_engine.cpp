// The part of Manager that serves an engine's own objects, caches, layouts and queues.
#include "core/manager.hpp"

namespace vidmm::core {

void Manager::get_notices(vidmm_notices& notices) {
    const Call call(parts_);
    const std::span relocations = parts_.relocations.list();
    const std::span keys = parts_.allocations.keys().read();
    notices = {notices.struct_size, static_cast<uint32_t>(relocations.size()), relocations.data(),
               static_cast<uint32_t>(keys.size()), keys.data()};
}

void Manager::accept(Batch& batch, vidmm_resource memory, const Relocations::Prepare& prepare) {
    const Call call(parts_);
    parts_.status.require_usable();
    parts_.relocations.accept(batch, parts_.resources.resolve(memory), prepare);
}

void Manager::decline(vidmm_resource memory) {
    const Call call(parts_);
    parts_.relocations.decline(parts_.resources.resolve(memory));
}

uint64_t Manager::key_of(vidmm_resource handle) {
    const Call call(parts_);
    Resource& resource = parts_.resources.resolve(handle);
    if (!resource.description.has_storage())
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "never has storage, and so has no key");
    parts_.backings.sync_version(resource);
    return resource.allocation != nullptr ? parts_.allocations.key_of(*resource.allocation) : 0;
}

vidmm_result Manager::get_buffer_view(vidmm_resource handle, const VkBufferViewCreateInfo& info,
                                      VkBufferView& view) {
    return run_on(handle, [&](Resource& buffer, const CallContext& context) {
        require_kind(buffer, VIDMM_KIND_BUFFER);
        const bool is_rest = info.range == VK_WHOLE_SIZE;
        if (info.range == 0) fail_on(buffer, VIDMM_ERROR_BAD_REGION, "can have no empty view");
        const uint64_t size =
            measure(buffer, {.offset = info.offset, .size = is_rest ? 0 : info.range}).size;
        parts_.backings.sync_version(buffer);
        if (buffer.allocation == nullptr ||
            parts_.references.batches_referencing(buffer.index) == 0)
            VIDMM_TRY(parts_.locks.make_lasting(buffer, context));
        const Description& own = buffer.description;
        const Handles handles = Handles::of(own, buffer.backing());
        const TexelRange texels{
            handles.object,
            own.info != nullptr ? own.info->usage : parts_.device.topology().slice_usage,
            info.format,
            handles.offset + info.offset,
            size,
            is_rest};
        if (const auto [code, problem] = parts_.device.refusal(texels); code != VIDMM_OK)
            fail(code, "%s can have no such view: %s", describe(buffer).data(), problem);
        buffer.allocation->has_dependents = true;
        view = std::bit_cast<VkBufferView>(parts_.device.view(buffer.allocation->index, texels));
        return Outcome{};
    });
}

void Manager::declare_layout(Batch& batch, vidmm_resource image, Declaration declaration) {
    const Call call(parts_);
    parts_.status.require_usable();
    parts_.declared_layouts.declare(batch, parts_.resources.resolve(image), declaration);
}

void Manager::prefetch(std::span<const vidmm_resource> handles) {
    const Call call(parts_);
    const auto for_each_meant = [&](auto visit) {
        for (const vidmm_resource handle : handles) {
            parts_.resources.for_tree(parts_.resources.resolve(handle), [&](Resource& one) {
                visit(one);
                if (one.description.kind != VIDMM_KIND_SET) return;
                for (const Membership& entry : one.extra->members) {
                    if (Resource& member = parts_.resources[entry.other]; !member.is(state::kPage))
                        visit(member);
                }
            });
        }
    };
    size_t count = 0;
    for_each_meant([&](const Resource& one) { count += 1 + one.pages().size(); });
    parts_.promotion.reserve(count);
    for_each_meant([this](Resource& one) {
        if (one.description.is_pageable()) parts_.promotion.prefetch(one);
        for (Resource* page : one.pages()) parts_.promotion.prefetch(*page);
        if (one.description.has_storage())
            parts_.events.emit({.kind = VIDMM_EVENT_PREFETCHED}, one.for_event());
    });
}

vidmm_result Manager::pin(vidmm_resource handle) {
    return run_on(handle, [&](Resource& resource, const CallContext& context) {
        return parts_.pins.pin(resource, context);
    });
}

void Manager::unpin(vidmm_resource handle) {
    const Call call(parts_);
    parts_.pins.unpin(parts_.resources.resolve(handle));
}

vidmm_result Manager::stream(uint32_t queue, vidmm_resource handle, const vidmm_region& region,
                             const void* data, uint64_t size) {
    return run_on(handle, [&](Resource& resource, const CallContext& context) {
        return parts_.uploads.stream(queue, resource, region, data, size, context);
    });
}

}  // namespace vidmm::core
