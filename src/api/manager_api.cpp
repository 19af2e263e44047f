// Entry points for the manager as a whole.
#include <cstdio>

#include "api/entry.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

vidmm_manager_desc with_defaults(const vidmm_manager_desc* given) {
    vidmm_manager_desc desc = descriptor(given, "the manager's descriptor");
    check_flags(desc.flags, 2 * VIDMM_MANAGER_PAGING_QUEUE - 1, "flags");
    check_flags(desc.features, 2 * VIDMM_FEATURE_SPARSE_BINDING - 1, "features");
    checked(desc.policy, VIDMM_POLICY_DEFAULT, VIDMM_POLICY_ADAPTIVE, "policy");
    if (desc.instance == nullptr || desc.physical_device == nullptr || desc.device == nullptr ||
        desc.get_instance_proc_addr == nullptr) {
        fail(VIDMM_ERROR_NULL_ARGUMENT,
             "instance, physical_device, device and get_instance_proc_addr are all needed");
    }
    if (desc.allocator != nullptr &&
        (desc.allocator->pfnAllocation == nullptr || desc.allocator->pfnFree == nullptr)) {
        fail(VIDMM_ERROR_NULL_ARGUMENT, "the allocator lacks pfnAllocation or pfnFree");
    }
    if (desc.queue_count == 0 || desc.queue_count > VIDMM_MAX_QUEUES) {
        fail(VIDMM_ERROR_BAD_QUEUE, "queue_count is %u, and must be from 1 to %u", desc.queue_count,
             VIDMM_MAX_QUEUES);
    }
    required(desc.queues, "queues");
    if (const uint32_t paging = core::paging_queue_of(desc); paging != core::kNone) {
        const std::span others(desc.queues, paging);
        VkQueue own = desc.queues[paging].queue;
        if (others.empty() || own == nullptr ||
            std::ranges::count(others, own, &vidmm_queue_desc::queue) != 0) {
            fail(VIDMM_ERROR_BAD_QUEUE,
                 "the paging queue needs a VkQueue of its own, after those of the caller");
        }
    }
    if (desc.events == 0) desc.events = VIDMM_EVENTS_DEFAULT;
    if (desc.staging_limit == 0) desc.staging_limit = 64 * core::kMiB;
    if (desc.rename_limit == 0) desc.rename_limit = 512 * core::kMiB;
    if (desc.move_limit > VIDMM_MAX_RESOURCE_SIZE) desc.move_limit = 0;
    return desc;
}

vidmm_result refuse(const vidmm_manager_desc* desc, vidmm_result code, const char* message) {
    // A descriptor of an unknown size may have anything where the callback would be.
    if (desc != nullptr && code != VIDMM_ERROR_STRUCT_SIZE && desc->on_message != nullptr) {
        desc->on_message(desc->user, code, message);
    }
    return code;
}

void report_leak(const vidmm_manager_desc& config, const core::Resource& resource) {
    core::Message text{};
    std::snprintf(
        text.data(), text.size(), "%.200s of %llu bytes, with tag %llu, was never destroyed",
        core::describe(resource).data(), core::ull(resource.size()), core::ull(resource.tag()));
    if (config.on_message != nullptr) {
        config.on_message(config.user, VIDMM_ERROR_LEAKED, text.data());
    } else {
        std::fprintf(stderr, "vidmm: %s\n", text.data());
    }
}

}  // namespace

vidmm_result vidmm_create_manager(const vidmm_manager_desc* desc, vidmm_manager** mm) {
    try {
        const vidmm_manager_desc full = with_defaults(desc);
        required(mm, "mm") = nullptr;
        HostAllocator memory(full.allocator);
        *mm = core::make_owned<vidmm_manager>(&memory, full).release();
        return VIDMM_OK;
    } catch (const core::Error& error) {
        return refuse(desc, error.code, error.what());
    } catch (const std::bad_alloc&) {
        return refuse(desc, VIDMM_ERROR_OUT_OF_HOST_MEMORY, "out of host memory");
    }
}

vidmm_result vidmm_destroy_manager(vidmm_manager* mm) {
    if (mm == nullptr) return VIDMM_OK;
    bool has_leaks = false;
    mm->core.shut_down([&](const core::Resource& resource) {
        has_leaks = true;
        report_leak(mm->core.config(), resource);
    });
    mm->announce_loss();
    HostAllocator memory = mm->memory;
    core::HostDeleter{&memory, sizeof(vidmm_manager), alignof(vidmm_manager)}(mm);
    return has_leaks ? VIDMM_ERROR_LEAKED : VIDMM_OK;
}

void vidmm_last_error(vidmm_manager* mm, char* buffer, size_t capacity) {
    if (buffer == nullptr || capacity == 0) return;
    std::snprintf(buffer, capacity, "%s",
                  mm != nullptr ? mm->last_errors.get().data() : "the manager is NULL");
}

vidmm_result vidmm_device_status(vidmm_manager* mm) {
    return guarded(mm, [&] { mm->core.check_device(); });
}

vidmm_result vidmm_report_device_lost(vidmm_manager* mm) {
    return guarded(mm, [&] {
        mm->core.status().is_lost = true;
        mm->announce_loss();
    });
}

vidmm_result vidmm_set_budget(vidmm_manager* mm, uint64_t bytes) {
    return guarded(mm, [&] { mm->core.set_budget(bytes); });
}

vidmm_result vidmm_get_stats(vidmm_manager* mm, vidmm_stats* stats) {
    return guarded(mm, [&] {
        *stats = {.struct_size = descriptor(stats, "stats").struct_size};
        mm->core.get_stats(*stats);
    });
}

vidmm_result vidmm_get_frame_stats(vidmm_manager* mm, vidmm_frame_stats* stats) {
    return guarded(mm, [&] { mm->core.get_frame_stats(descriptor(stats, "stats")); });
}

vidmm_result vidmm_maintain(vidmm_manager* mm, uint32_t queue, uint32_t* change_count,
                            const vidmm_change** changes) {
    std::span<const vidmm_change> list;
    const vidmm_result result =
        guarded(mm, [&] { mm->core.maintain(checked_queue(*mm, queue), list); });
    if (change_count != nullptr) *change_count = static_cast<uint32_t>(list.size());
    if (changes != nullptr) *changes = list.data();
    return result;
}

vidmm_result vidmm_trim(vidmm_manager* mm, uint32_t queue, uint32_t flags) {
    return guarded(mm, [&] {
        checked_queue(*mm, queue);
        check_flags(flags, VIDMM_TRIM_NO_WAIT, "flags");
        return mm->core.trim(queue, flags == 0);
    });
}
