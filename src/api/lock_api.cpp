// Entry points through which the CPU reads and writes resources.
#include "api/entry.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

vidmm_region or_whole(const vidmm_region* region) {
    return region != nullptr ? *region : vidmm_region{};
}

}  // namespace

vidmm_result vidmm_lock(vidmm_manager* mm, vidmm_resource resource, const vidmm_lock_desc* desc,
                        vidmm_mapping* mapping) {
    return guarded(mm, [&] {
        required(mapping, "mapping") = {};
        return mm->core.lock(
            resource,
            desc != nullptr ? descriptor(desc, "the lock's descriptor") : vidmm_lock_desc{},
            *mapping);
    });
}

vidmm_result vidmm_unlock(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie) {
    return guarded(mm, [&] { mm->core.unlock(resource, cookie); });
}

vidmm_result vidmm_rename(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie) {
    return guarded(mm, [&] { mm->core.end_rename(resource, cookie, true); });
}

vidmm_result vidmm_abandon_rename(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie) {
    return guarded(mm, [&] { mm->core.end_rename(resource, cookie, false); });
}

vidmm_result vidmm_flush_mapped(vidmm_manager* mm, vidmm_resource resource, uint64_t offset,
                                uint64_t size) {
    return guarded(mm, [&] { mm->core.sync_mapped(resource, offset, size, true); });
}

vidmm_result vidmm_invalidate_mapped(vidmm_manager* mm, vidmm_resource resource, uint64_t offset,
                                     uint64_t size) {
    return guarded(mm, [&] { mm->core.sync_mapped(resource, offset, size, false); });
}

vidmm_result vidmm_upload(vidmm_manager* mm, vidmm_resource resource, const vidmm_region* region,
                          const void* data, uint64_t size) {
    return guarded(mm, [&] {
        required(static_cast<const std::byte*>(data), "data");
        return mm->core.upload(resource, or_whole(region), data, size);
    });
}

vidmm_result vidmm_download(vidmm_manager* mm, vidmm_resource resource, const vidmm_region* region,
                            void* data, uint64_t size) {
    return guarded(mm, [&] {
        required(static_cast<std::byte*>(data), "data");
        return mm->core.download(resource, or_whole(region), data, size);
    });
}

vidmm_result vidmm_read_back(vidmm_manager* mm, vidmm_resource source, const vidmm_region* region,
                             vidmm_resource buffer, uint64_t offset) {
    return guarded(mm,
                   [&] { return mm->core.read_back(source, or_whole(region), buffer, offset); });
}

vidmm_result vidmm_stream(vidmm_manager* mm, uint32_t queue, vidmm_resource resource,
                          const vidmm_region* region, const void* data, uint64_t size) {
    return guarded(mm, [&] {
        if (data == nullptr) fail(VIDMM_ERROR_NULL_ARGUMENT, "data is NULL");
        return mm->core.stream(checked_queue(*mm, queue), resource, or_whole(region), data, size);
    });
}
