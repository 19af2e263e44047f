// Entry points that ask about resources, or change how they are kept.
#include "api/entry.hpp"

using namespace vidmm;
using namespace vidmm::api;

vidmm_result vidmm_get_children(vidmm_manager* mm, vidmm_resource parent, uint32_t* count,
                                vidmm_resource* resources) {
    return guarded(mm, [&] {
        required(count, "count");
        *count = mm->core.get_children(parent, {resources, resources != nullptr ? *count : 0});
    });
}

VIDMM_FLATTEN vidmm_result vidmm_get_buffer(vidmm_manager* mm, vidmm_resource buffer,
                                            vidmm_buffer_range* range) {
    return guarded(mm, [&] { return mm->core.get_buffer(buffer, required(range, "range")); });
}

vidmm_result vidmm_get_image(vidmm_manager* mm, vidmm_resource image, VkImage* handle) {
    return guarded(mm, [&] { return mm->core.get_image(image, required(handle, "handle")); });
}

VIDMM_FLATTEN vidmm_result vidmm_get_memory(vidmm_manager* mm, vidmm_resource resource,
                                            vidmm_memory_range* range) {
    return guarded(mm, [&] { return mm->core.get_memory(resource, required(range, "range")); });
}

vidmm_result vidmm_get_view(vidmm_manager* mm, vidmm_resource image,
                            const VkImageViewCreateInfo* info, VkImageView* view) {
    return guarded(mm, [&] { return mm->core.get_view(image, info, required(view, "view")); });
}

vidmm_result vidmm_set_priority(vidmm_manager* mm, vidmm_resource resource,
                                vidmm_priority priority) {
    return guarded(mm, [&] {
        mm->core.set_priority(resource, checked(priority, VIDMM_PRIORITY_MINIMUM,
                                                VIDMM_PRIORITY_MAXIMUM, "priority"));
    });
}

vidmm_result vidmm_hand_over(vidmm_manager* mm, vidmm_resource resource, uint32_t queue) {
    return guarded(mm, [&] { return mm->core.hand_over(resource, checked_queue(*mm, queue)); });
}

vidmm_result vidmm_query(vidmm_manager* mm, vidmm_resource resource, vidmm_resource_info* info) {
    return guarded(mm, [&] {
        constexpr size_t kFirstSize = offsetof(vidmm_resource_info, usage);
        constexpr size_t kSecondSize = offsetof(vidmm_resource_info, video_bytes);
        constexpr size_t kThirdSize = offsetof(vidmm_resource_info, is_written);
        vidmm_resource_info whole{
            .struct_size =
                descriptor(info, "info", kFirstSize, kSecondSize, kThirdSize).struct_size};
        mm->core.query(resource, whole);
        std::memcpy(info, &whole, std::max<size_t>(whole.struct_size, kFirstSize));
    });
}

vidmm_result vidmm_offer(vidmm_manager* mm, uint32_t count, const vidmm_resource* resources,
                         vidmm_offer_priority priority) {
    return guarded(mm, [&] {
        checked(priority, VIDMM_OFFER_AUTO, VIDMM_OFFER_HIGH, "priority");
        mm->core.offer(array_of(resources, count, "resources"), priority);
    });
}

vidmm_result vidmm_reclaim(vidmm_manager* mm, uint32_t count, const vidmm_resource* resources,
                           vidmm_contents* contents) {
    return guarded(mm,
                   [&] { mm->core.reclaim(array_of(resources, count, "resources"), contents); });
}

vidmm_result vidmm_enter_background(vidmm_manager* mm) {
    return guarded(mm, [&] { mm->core.enter_background(); });
}

vidmm_result vidmm_leave_background(vidmm_manager* mm, vidmm_verdict_fn verdict, void* user) {
    return guarded(mm, [&] {
        for (const core::Offers::Verdict& each : mm->core.leave_background()) {
            if (verdict != nullptr) verdict(user, each.resource, each.tag, each.contents);
        }
    });
}

vidmm_result vidmm_set_add(vidmm_manager* mm, vidmm_resource set, vidmm_resource member,
                           vidmm_binding* binding) {
    return guarded(mm, [&] { return mm->core.set_add(set, member, binding); });
}

vidmm_result vidmm_set_remove(vidmm_manager* mm, vidmm_resource set, vidmm_resource member) {
    return guarded(mm, [&] { mm->core.set_remove(set, member); });
}

vidmm_result vidmm_touch(vidmm_manager* mm, uint32_t count, const vidmm_resource* resources) {
    return guarded(mm, [&] { mm->core.touch(array_of(resources, count, "resources")); });
}
