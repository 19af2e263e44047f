#include "core/calls/offers.hpp"

namespace vidmm::core {

Refusal Offers::refusal(const Resource& resource) const {
    const uint8_t kind = resource.description.kind;
    if (kind == VIDMM_KIND_MEMORY)
        return {VIDMM_ERROR_NOT_OFFERABLE, "is raw memory, which cannot be offered"};
    if (kind == VIDMM_KIND_SET)
        return {VIDMM_ERROR_NOT_OFFERABLE, "is a set, which cannot be offered"};
    if (resource.is(state::kStable))
        return {VIDMM_ERROR_NOT_OFFERABLE, "is stable, and cannot be offered"};
    if (resource.allocation != nullptr && resource.allocation->block->is_imported) {
        return {VIDMM_ERROR_NOT_OFFERABLE, "wraps the caller's memory, which cannot be offered"};
    }
    if (resource.is_member())
        return {VIDMM_ERROR_SET_MEMBER, "is a member of a set, and cannot be offered"};
    if (resource.is_pinned()) return {VIDMM_ERROR_PINNED, "is pinned, and cannot be offered"};
    if (resource.locks != 0 || mappings_.newest_rename(resource) != nullptr) {
        return {VIDMM_ERROR_LOCKED, "is locked or has a rename outstanding, and cannot be offered"};
    }
    return {};
}

void Offers::begin(Resource& resource, vidmm_offer_priority priority) noexcept {
    if (priority == VIDMM_OFFER_AUTO) {
        priority = static_cast<vidmm_offer_priority>(
            VIDMM_OFFER_NORMAL + std::clamp<int>(resource.description.priority, -1, 1));
    }
    References::unpublish(resource);
    readbacks_.forget(resource);
    backings_.sync_version(resource);
    resource.offer = static_cast<uint8_t>(priority);
    backings_.refresh(resource);
    purge_.relist(resource);
    events_.emit({.kind = VIDMM_EVENT_OFFERED, .offer_priority = priority}, resource.for_event());
}

vidmm_contents Offers::verdict(const Resource& resource) const {
    return resource.was_purged || (is_testing() && resource.purge_list != 0) ? VIDMM_DISCARDED
                                                                             : VIDMM_INTACT;
}

void Offers::end(Resource& resource) noexcept {
    if (verdict(resource) == VIDMM_DISCARDED) resource.was_written = false;
    resource.offer = 0;
    resource.was_purged = resource.was_offered_in_background = false;
    backings_.refresh(resource);
    purge_.relist(resource);
}

void Offers::take_back(Resource& resource) noexcept {
    if (resource.offer == 0) return;
    events_.emit({.kind = VIDMM_EVENT_RECLAIMED, .contents = verdict(resource)},
                 resource.for_event());
    end(resource);
}

void Offers::offer(std::span<const vidmm_resource> handles, vidmm_offer_priority priority) {
    purge_.reserve();
    for (const vidmm_resource handle : handles) {
        Resource& root = resources_.resolve(handle);
        if (root.is_shared()) require_acquired_root(root);
        if (root.offer != 0) fail_on(root, VIDMM_ERROR_OFFERED, "is offered already");
        resources_.for_tree(root, [this](const Resource& resource) {
            if (const auto [code, reason] = refusal(resource); code != VIDMM_OK)
                fail_on(resource, code, reason);
        });
    }
    for (const vidmm_resource handle : handles) {
        resources_.for_tree(resources_[index_of(handle)], [&](Resource& resource) {
            if (resource.offer == 0) begin(resource, priority);
        });
    }
}

void Offers::reclaim(std::span<const vidmm_resource> handles, vidmm_contents* contents) {
    for (const vidmm_resource handle : handles) {
        const Resource& root = resources_.resolve(handle);
        if (root.is_shared()) require_acquired_root(root);
        if (root.offer == 0) fail_on(root, VIDMM_ERROR_NOT_OFFERED, "is not offered");
    }
    // The verdicts come first, since a parent and its child may both be listed.
    for (size_t i = 0; contents != nullptr && i < handles.size(); ++i) {
        contents[i] = VIDMM_INTACT;
        resources_.for_tree(resources_[index_of(handles[i])], [&](const Resource& resource) {
            if (verdict(resource) == VIDMM_DISCARDED) contents[i] = VIDMM_DISCARDED;
        });
    }
    for (const vidmm_resource handle : handles) {
        resources_.for_tree(resources_[index_of(handle)],
                            [this](Resource& resource) { take_back(resource); });
    }
}

void Offers::follow(Resource& root, vidmm_offer_priority priority) noexcept {
    if (priority == root.offer) return;
    resources_.for_tree(root, [&](Resource& resource) {
        take_back(resource);
        if (priority != VIDMM_OFFER_AUTO) begin(resource, priority);
    });
}

void Offers::enter_background() {
    purge_.reserve();
    resources_.for_each_alive([this](Resource& root) {
        // One that this call has offered with an ancestor has had its descendants offered too.
        if (!root.offers_in_background || root.was_offered_in_background) return;
        resources_.for_tree(root, [this](Resource& resource) {
            if (resource.offer != 0 || refusal(resource).code != VIDMM_OK) return;
            begin(resource, VIDMM_OFFER_AUTO);
            resource.was_offered_in_background = true;
        });
    });
}

void Offers::leave_background(Vector<Verdict>& verdicts) {
    resources_.for_each_alive([&](const Resource& resource) {
        if (resource.was_offered_in_background)
            verdicts.push_back({resource.handle(), resource.tag(), verdict(resource)});
    });
    for (const Verdict& reported : verdicts) take_back(resources_[index_of(reported.resource)]);
}

vidmm_offer_state Offers::state_of(Resource& root) const {
    if (root.offer == 0) return VIDMM_STATE_IN_USE;
    bool is_discarded = false;
    bool has_pending = false;
    resources_.for_tree(root, [&](const Resource& resource) {
        is_discarded = is_discarded || resource.was_purged;
        has_pending = has_pending || purge_.is_pending(resource);
    });
    if (is_discarded) return VIDMM_STATE_DISCARDED;
    return has_pending ? VIDMM_STATE_OFFER_PENDING : VIDMM_STATE_OFFERED;
}

}  // namespace vidmm::core
