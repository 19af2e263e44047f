#include "core/paging/purge.hpp"

namespace vidmm::core {

void Purge::relist(Resource& resource) noexcept {
    if (resource.purge_list != 0) {
        List& list = lists_[std::exchange(resource.purge_list, 0) - 1U];
        if (list.first_unseen == resource.index) list.first_unseen = links_[resource.index].next;
        list.offers.remove(links_, resource.index);
        --count_;
    }
    if (!resource.is_purgeable() || resource.allocation == nullptr) return;
    const uint32_t heap = resource.allocation->block->heap;
    const bool is_paged_out =
        resource.offer == VIDMM_OFFER_HIGH && resource.description.is_pageable() &&
        references_.may_have_contents(resource) && budget_.can_page(heap) && blocks_.may_move();
    const uint32_t which = heap * kListsPerHeap + (is_paged_out ? kPagedOut : resource.offer - 1U);
    resource.purge_list = static_cast<uint8_t>(which + 1);
    lists_[which].offers.push_back(links_, resource.index);
    if (lists_[which].first_unseen == kNone) lists_[which].first_unseen = resource.index;
    ++count_;
}

Allocation* Purge::purge(Resource& resource, const CallContext& context) noexcept {
    Allocation* old = backings_.replace(resource, {});
    relist(resource);
    resource.was_purged = true;
    resource.was_written = false;
    events_.note_move(VIDMM_EVENT_DISCARDED, resources_.shown(context.reason),
                      resource.for_event());
    return old;
}

Resource* Purge::first_in_effect(List& list) noexcept {
    if (std::exchange(seen_release_count_, references_.release_count()) !=
        references_.release_count()) {
        for (List& each : lists_) each.first_unseen = each.offers.first;
    }
    for (; list.first_unseen != kNone; list.first_unseen = links_[list.first_unseen].next) {
        if (!is_pending(resources_[list.first_unseen])) return &resources_[list.first_unseen];
    }
    return nullptr;
}

Resource* Purge::next(uint32_t heaps) noexcept {
    Resource* found = nullptr;
    for (uint32_t priority = 0; priority < kPagedOut && count_ != 0; ++priority) {
        for_each_bit(heaps, [&](uint32_t heap) {
            if (found == nullptr) found = first_in_effect(lists_[heap * kListsPerHeap + priority]);
        });
    }
    return found;
}

void Purge::purge_all(const CallContext& context) noexcept {
    if (count_ == 0) return;
    for (List& list : lists_) {
        while (Resource* resource = first_in_effect(list)) purge(*resource, context);
    }
}

size_t Purge::to_page_out(uint32_t heap, std::span<uint32_t> resources) const {
    size_t count = 0;
    for (uint32_t index = lists_[heap * kListsPerHeap + kPagedOut].offers.first;
         index != kNone && count < resources.size(); index = links_[index].next) {
        resources[count++] = index;
    }
    return count;
}

}  // namespace vidmm::core
