// Entry points through which the CPU reads and writes resources.
#include "api/entry.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

const char* conflict_in(uint32_t flags) {
    const auto has = [flags](uint32_t some) { return (flags & some) != 0; };
    if (flags >= 2 * VIDMM_LOCK_NO_EXISTING_REFERENCES)
        return "cannot be locked with unknown flags";
    if (std::popcount(flags &
                      (VIDMM_LOCK_READ_ONLY | VIDMM_LOCK_DISCARD | VIDMM_LOCK_NO_OVERWRITE)) > 1) {
        return "cannot be locked with more than one of read-only, discard and no-overwrite";
    }
    if (has(VIDMM_LOCK_ASYNC) && !has(VIDMM_LOCK_DISCARD | VIDMM_LOCK_NO_OVERWRITE)) {
        return "can only be locked asynchronously with discard or no-overwrite";
    }
    if (has(VIDMM_LOCK_NO_EXISTING_REFERENCES) &&
        !(has(VIDMM_LOCK_ASYNC) && has(VIDMM_LOCK_DISCARD))) {
        return "takes the no-existing-references hint only with an asynchronous discard";
    }
    return nullptr;
}

vidmm_result lock_resource(vidmm_manager& mm, vidmm_resource handle, const vidmm_lock_desc& desc,
                           vidmm_mapping& mapping) {
    const auto step = [&] {
        Slot& resource = mm.core.slots.resolve(handle);
        if (const char* conflict = conflict_in(desc.flags))
            core::fail_on(resource, VIDMM_ERROR_BAD_FLAGS, conflict);
        return mm.core.locks.lock(resource, desc.flags, desc.region, mapping);
    };
    const core::Patience patience{
        .timeout_ns = desc.timeout_ns != 0 ? desc.timeout_ns : VIDMM_NO_LIMIT,
        .may_wait = (desc.flags & (VIDMM_LOCK_DO_NOT_WAIT | VIDMM_LOCK_ASYNC)) == 0,
        .is_stall = (desc.flags & VIDMM_LOCK_ASYNC) == 0};
    if ((desc.flags & VIDMM_LOCK_ASYNC) == 0) return mm.core.run(step, patience);
    try {
        return mm.core.run(step, patience) == VIDMM_OK ? VIDMM_OK : VIDMM_STILL_DRAWING;
    } catch (const core::Error& error) {
        if (!error.lacks_room()) throw;
        return VIDMM_STILL_DRAWING;
    }
}

vidmm_region or_whole(const vidmm_region* region) {
    return region != nullptr ? *region : vidmm_region{};
}

vidmm_result end_rename(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie,
                        bool takes_effect) {
    return locked(mm, [&] {
        mm->core.locks.end_rename(mm->core.slots.resolve(resource), cookie, takes_effect);
    });
}

}  // namespace

vidmm_result vidmm_lock(vidmm_manager* mm, vidmm_resource resource, const vidmm_lock_desc* desc,
                        vidmm_mapping* mapping) {
    return guarded(mm, [&] {
        required(mapping, "mapping") = {};
        return lock_resource(
            *mm, resource,
            desc != nullptr ? descriptor(desc, "the lock's descriptor") : vidmm_lock_desc{},
            *mapping);
    });
}

vidmm_result vidmm_unlock(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie) {
    return locked(mm, [&] { mm->core.locks.unlock(mm->core.slots.resolve(resource), cookie); });
}

vidmm_result vidmm_rename(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie) {
    return end_rename(mm, resource, cookie, true);
}

vidmm_result vidmm_abandon_rename(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie) {
    return end_rename(mm, resource, cookie, false);
}

vidmm_result vidmm_upload(vidmm_manager* mm, vidmm_resource resource, const vidmm_region* region,
                          const void* data, uint64_t size) {
    return guarded(mm, [&] {
        required(static_cast<const std::byte*>(data), "data");
        bool has_waited = false;
        return mm->core.run([&] {
            return mm->core.transfers.upload(mm->core.slots.resolve(resource), or_whole(region),
                                             data, size, has_waited);
        });
    });
}

vidmm_result vidmm_download(vidmm_manager* mm, vidmm_resource resource, const vidmm_region* region,
                            void* data, uint64_t size) {
    return guarded(mm, [&] {
        required(static_cast<std::byte*>(data), "data");
        return mm->core.run([&] {
            return mm->core.readbacks.download(mm->core.slots.resolve(resource), or_whole(region),
                                               data, size);
        });
    });
}

vidmm_result vidmm_read_back(vidmm_manager* mm, vidmm_resource source, const vidmm_region* region,
                             vidmm_resource buffer, uint64_t offset) {
    return guarded(mm, [&] {
        return mm->core.run([&] {
            Slot& from = mm->core.slots.resolve(source);
            return mm->core.transfers.read_back(from, or_whole(region),
                                                mm->core.slots.resolve(buffer), offset);
        });
    });
}
