#include "core/calls/resources.hpp"

namespace vidmm::core {

void ResourceCalls::destroy_one(Resource& resource) noexcept {
    // From here on, every batch that has got its handles or reached its members is found.
    References::unpublish(resource);
    events_.emit({.kind = VIDMM_EVENT_DESTROYED}, resource.for_event());
    if (resource.extra != nullptr) {
        resources_.remove_from_parent(resource);
        mappings_.remove_all(resource);
        readbacks_.forget(resource);
        sets_.dissolve(resource);
    }
    offers_.forget(resource);
    backings_.replace(resource, {});
    if (resource.description.is_pageable()) ranking_.end(resource.index);
    if (!references_.is_listed(resource)) return resources_.remove(resource);
    ResourceTable::mark_destroyed(resource);
    if (resource.extra != nullptr) resource.extra->share.reset();
}

void ResourceCalls::destroy(Resource& root) noexcept {
    for (Resource* resource = &root;;) {
        while (Resource* child = resources_.first_child_of(*resource)) resource = child;
        if (resource == &root) return destroy_one(root);
        destroy_one(*std::exchange(resource, resources_.parent_of(*resource)));
    }
}

void ResourceCalls::query(Resource& root, vidmm_resource_info& info) {
    backings_.sync_version(root);
    const Description& own = root.description;
    const Resource* parent = resources_.parent_of(root);
    const Block* block = root.allocation != nullptr ? root.allocation->block : nullptr;
    std::optional<vidmm_residency> least;
    resources_.for_tree(root, [&](Resource& resource) {
        if (!resource.description.has_storage()) return;
        backings_.sync_version(resource);
        const vidmm_residency residency = resource.in_video()              ? VIDMM_IN_VIDEO_MEMORY
                                          : resource.allocation != nullptr ? VIDMM_IN_SYSTEM_MEMORY
                                                                           : VIDMM_NO_STORAGE;
        least = std::max(residency, least.value_or(residency));
    });
    info = {.struct_size = info.struct_size,
            .kind = static_cast<vidmm_kind>(own.kind),
            .residence = static_cast<vidmm_residence>(own.residence),
            .residency = least.value_or(VIDMM_NO_STORAGE),
            .priority = static_cast<vidmm_priority>(own.priority),
            .offer_state = offers_.state_of(root),
            .memory_type = block != nullptr ? block->type : UINT32_MAX,
            .lock_count = root.locks,
            .busy = references_.is_busy(root),
            .size = own.size,
            .memory_offset = block != nullptr ? root.backing().offset_in_block() : 0,
            .memory = std::bit_cast<VkDeviceMemory>(block != nullptr ? block->memory : 0),
            .parent = parent != nullptr ? parent->handle() : 0,
            .tag = root.tag,
            .name = root.name(),
            .usage = own.info != nullptr ? own.info->usage
                     : own.is_slice()    ? topology_.slice_usage
                                         : 0};
}

void ResourceCalls::set_priority(Resource& root, vidmm_priority priority) {
    resources_.for_tree(root, [&](Resource& resource) {
        if (resource.allocation != nullptr)
            blocks_.set_priority(resource.allocation->range, priority);
        resource.description.priority = static_cast<int8_t>(priority);
        backings_.refresh(resource);
    });
}

}  // namespace vidmm::core
