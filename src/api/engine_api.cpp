// Entry points for an engine's caches, layouts, pins and prefetches.
#include "api/batch_handle.hpp"

using namespace vidmm;
using namespace vidmm::api;

vidmm_result vidmm_get_notices(vidmm_manager* mm, vidmm_notices* notices) {
    return guarded(mm, [&] {
        *notices = {.struct_size = descriptor(notices, "notices").struct_size};
        mm->core.get_notices(*notices);
    });
}

vidmm_result vidmm_get_key(vidmm_manager* mm, vidmm_resource resource, uint64_t* key) {
    return guarded(mm, [&] {
        required(key, "key");
        *key = mm->core.key_of(resource);
    });
}

vidmm_result vidmm_get_buffer_view(vidmm_manager* mm, vidmm_resource buffer,
                                   const VkBufferViewCreateInfo* info, VkBufferView* view) {
    return guarded(mm, [&] {
        if (required(info, "info").pNext != nullptr || info->flags != 0)
            fail(VIDMM_ERROR_NOT_SUPPORTED,
                 "a buffer view with flags or a pNext chain cannot be cached");
        return mm->core.get_buffer_view(buffer, *info, required(view, "view"));
    });
}

vidmm_result vidmm_declare_layout(vidmm_batch batch, vidmm_resource image, VkImageLayout found,
                                  VkImageLayout left) {
    return with_batch(batch, [&](vidmm_manager& mm, core::Batch& open) {
        mm.core.declare_layout(open, image, {found, left});
    });
}

vidmm_result vidmm_pin(vidmm_manager* mm, vidmm_resource resource) {
    return guarded(mm, [&] { return mm->core.pin(resource); });
}

vidmm_result vidmm_unpin(vidmm_manager* mm, vidmm_resource resource) {
    return guarded(mm, [&] { mm->core.unpin(resource); });
}

vidmm_result vidmm_prefetch(vidmm_manager* mm, uint32_t count, const vidmm_resource* resources) {
    return guarded(mm, [&] { mm->core.prefetch(array_of(resources, count, "resources")); });
}
