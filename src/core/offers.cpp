#include "core/manager.hpp"

namespace vidmm::core {

bool Offers::is_testing() const {
    return (mm_.config.flags & VIDMM_MANAGER_DISCARD_OFFERS) != 0;
}

IndexList& Offers::list_of(const Slot& resource) {
    if ((resource.offer & kListedAsPageable) != 0) return lists_[1].back();
    return lists_[(resource.offer & kListedInVideo) != 0][(resource.offer & kPriorityMask) - 1U];
}

void Offers::list(Slot& resource) noexcept {
    const Slot& storage = *mm_.renaming.body_of(resource).slot;
    // What another process may need, or what could not be made again, is never dropped.
    if (resource.is_shared()) return;
    if (storage.block == nullptr || (resource.recipe != nullptr && !resource.recipe->is_complete))
        return;
    const uint8_t place = is_pageable(resource) ? kListedAsPageable
                          : storage.in_video()  ? kListedInVideo
                                                : 0;
    resource.offer = static_cast<uint8_t>(resource.offer | kListed | place);
    list_of(resource).push_back(mm_.slots, resource.index);
}

void Offers::unlist(Slot& resource) noexcept {
    if ((resource.offer & kListed) == 0) return;
    list_of(resource).remove(mm_.slots, resource.index);
    resource.offer &= kPriorityMask;
}

void Offers::note_moved(const Slot& slot) noexcept {
    Slot* resource = slot.offer != 0 ? mm_.renaming.resource_of(slot) : nullptr;
    if (resource == nullptr) return;
    unlist(*resource);
    list(*resource);
}

const char* Offers::refusal(const Slot& resource, vidmm_result& code) const {
    code = VIDMM_ERROR_NOT_OFFERABLE;
    if (resource.kind == VIDMM_KIND_MEMORY) return "is raw memory, which cannot be offered";
    if (resource.kind == VIDMM_KIND_SET) return "is a set, which cannot be offered";
    if (resource.block != nullptr && resource.block->is_imported) {
        return "wraps the caller's memory, which cannot be offered";
    }
    code = VIDMM_ERROR_SET_MEMBER;
    if (resource.is_member()) return "is a member of a set, and cannot be offered";
    code = VIDMM_ERROR_LOCKED;
    if (resource.locks != 0 || mm_.locks.has_renames(resource)) {
        return "is locked or has a rename outstanding, and cannot be offered";
    }
    return nullptr;
}

void Offers::begin(Slot& resource, vidmm_offer_priority priority) noexcept {
    if (priority == VIDMM_OFFER_AUTO) {
        priority = static_cast<vidmm_offer_priority>(VIDMM_OFFER_NORMAL +
                                                     std::clamp<int>(resource.priority, -1, 1));
    }
    resource.close();
    mm_.readbacks.forget(resource);
    if (resource.is(state::kDynamic)) mm_.renaming.settle(resource);
    Slot& storage = resource.is_image() ? *mm_.renaming.body_of(resource).slot : resource;
    mm_.usage.unrank(storage);
    resource.offer = storage.offer = static_cast<uint8_t>(priority);
    list(resource);
    mm_.events.send({.kind = VIDMM_EVENT_OFFERED, .offer_priority = priority}, &resource);
}

vidmm_contents Offers::verdict(const Slot& resource) const {
    const bool is_lost =
        resource.flags.discarded || (is_testing() && (resource.offer & kListed) != 0);
    return is_lost ? VIDMM_DISCARDED : VIDMM_INTACT;
}

void Offers::end(Slot& resource) noexcept {
    unlist(resource);
    Slot& storage = resource.is_image() ? *mm_.renaming.body_of(resource).slot : resource;
    resource.offer = storage.offer = 0;
    resource.flags.discarded = resource.flags.offered_by_background = false;
    mm_.usage.rank(storage);
}

void Offers::take_back(Slot& resource) noexcept {
    if (resource.offer == 0) return;
    mm_.events.send({.kind = VIDMM_EVENT_RECLAIMED, .contents = verdict(resource)}, &resource);
    end(resource);
}

void Offers::forget(Slot& resource) noexcept {
    if (resource.offer != 0) end(resource);
}

void Offers::offer(std::span<const vidmm_resource> handles, vidmm_offer_priority priority) {
    for (const vidmm_resource handle : handles) {
        Slot& root = mm_.slots.resolve(handle);
        if (root.is_shared()) Sharing::require_turn(root);
        if (root.offer != 0) fail_on(root, VIDMM_ERROR_OFFERED, "is offered already");
        Resources::for_tree(mm_.slots, root, [this](const Slot& resource) {
            vidmm_result code = VIDMM_OK;
            if (const char* reason = refusal(resource, code)) fail_on(resource, code, reason);
        });
    }
    for (const vidmm_resource handle : handles) {
        Resources::for_tree(mm_.slots, mm_.slots[index_of(handle)], [&](Slot& resource) {
            if (resource.offer == 0) begin(resource, priority);
        });
    }
    if (is_testing()) mm_.lifetime.try_collect();
    discard_if_testing();
}

void Offers::reclaim(std::span<const vidmm_resource> handles, vidmm_contents* contents) {
    for (const vidmm_resource handle : handles) {
        const Slot& root = mm_.slots.resolve(handle);
        if (root.is_shared()) Sharing::require_turn(root);
        if (root.offer == 0) fail_on(root, VIDMM_ERROR_NOT_OFFERED, "is not offered");
    }
    // The verdicts come first, since a parent and its child may both be listed.
    for (size_t i = 0; contents != nullptr && i < handles.size(); ++i) {
        contents[i] = VIDMM_INTACT;
        Resources::for_tree(mm_.slots, mm_.slots[index_of(handles[i])], [&](const Slot& resource) {
            if (verdict(resource) == VIDMM_DISCARDED) contents[i] = VIDMM_DISCARDED;
        });
    }
    for (const vidmm_resource handle : handles) {
        Resources::for_tree(mm_.slots, mm_.slots[index_of(handle)],
                            [this](Slot& resource) { take_back(resource); });
    }
}

void Offers::follow(Slot& root, vidmm_offer_priority priority) noexcept {
    if (priority == priority_of(root)) return;
    Resources::for_tree(mm_.slots, root, [&](Slot& resource) {
        take_back(resource);
        if (priority != VIDMM_OFFER_AUTO) begin(resource, priority);
    });
}

void Offers::enter_background() {
    Resources::for_all(mm_.slots, [this](Slot& root) {
        if (!root.flags.background) return;
        Resources::for_tree(mm_.slots, root, [this](Slot& resource) {
            vidmm_result code = VIDMM_OK;
            if (resource.offer != 0 || refusal(resource, code) != nullptr) return;
            begin(resource, VIDMM_OFFER_AUTO);
            resource.flags.offered_by_background = true;
        });
    });
    if (is_testing()) mm_.lifetime.try_collect();
    discard_if_testing();
}

void Offers::leave_background(Vector<Verdict>& verdicts) {
    Resources::for_all(mm_.slots, [&](const Slot& resource) {
        if (!resource.flags.offered_by_background) return;
        verdicts.push_back({resource.handle(), resource.tag, verdict(resource)});
    });
    for (const Verdict& reported : verdicts) take_back(mm_.slots[index_of(reported.resource)]);
}

bool Offers::is_pending(const Slot& slot) const {
    Slot* resource = slot.offer != 0 ? mm_.renaming.resource_of(slot) : nullptr;
    return resource != nullptr && (mm_.batches.names(*resource) || resource->flags.in_transit ||
                                   mm_.transfers.is_busy(*resource));
}

vidmm_offer_state Offers::state_of(Slot& resource) const {
    if (resource.offer == 0) return VIDMM_STATE_IN_USE;
    bool is_discarded = false;
    bool has_pending = false;
    Resources::for_tree(mm_.slots, resource, [&](const Slot& slot) {
        is_discarded = is_discarded || slot.flags.discarded;
        has_pending = has_pending || is_pending(slot);
    });
    if (is_discarded) return VIDMM_STATE_DISCARDED;
    return has_pending ? VIDMM_STATE_OFFER_PENDING : VIDMM_STATE_OFFERED;
}

bool Offers::is_pageable(Slot& resource) const {
    const Slot& storage = *mm_.renaming.body_of(resource).slot;
    return (resource.offer & kPriorityMask) == VIDMM_OFFER_HIGH && storage.is_movable() &&
           storage.in_video() && storage.flags.initialized && mm_.heaps.has_system_memory() &&
           mm_.may_move();
}

void Offers::note_dropped(Slot& resource) noexcept {
    unlist(resource);
    resource.flags.discarded = true;
    mm_.events.totals.discarded += resource.size;
    mm_.events.send_move(VIDMM_EVENT_DISCARDED, &resource);
}

void Offers::drop(Slot& resource) {
    if (resource.is(state::kDynamic)) {
        Slot& storage = *mm_.renaming.body_of(resource).slot;
        if (resource.is_image()) storage.offer = 0;
        mm_.renaming.drop_version(resource);
    } else {
        mm_.lifetime.retire(mm_.residency.drop_storage(resource));
    }
    note_dropped(resource);
}

Slot* Offers::drop_movable(Slot& slot) {
    Slot& old = mm_.residency.drop_storage(slot);
    note_dropped(*mm_.renaming.resource_of(slot));
    return &old;
}

// `helps` is given the storage.
template <class Helps>
bool Offers::drop_first(bool in_video, Helps helps) {
    for (const IndexList& list : std::span(lists_[in_video]).first(3)) {
        for (uint32_t index = list.first; index != kNone; index = mm_.slots[index].next) {
            Slot& resource = mm_.slots[index];
            if (!helps(*mm_.renaming.body_of(resource).slot) || is_pending(resource)) continue;
            drop(resource);
            return true;
        }
    }
    return false;
}

bool Offers::drop_next(uint32_t heaps) {
    const Topology& topology = mm_.heaps.topology();
    return drop_first((heaps & topology.video_heaps) != 0, [&](const Slot& storage) {
        return (topology.heaps_of(1U << storage.block->type) & heaps) != 0;
    });
}

void Offers::drop_all() {
    for (const bool in_video : {true, false}) {
        for (const IndexList& list : lists_[in_video]) {
            for (uint32_t index = list.first; index != kNone;) {
                Slot& resource = mm_.slots[index];
                index = resource.next;
                if (!is_pending(resource)) drop(resource);
            }
        }
    }
}

bool Offers::drop_up_to(const Slot& slot) {
    Slot* resource = slot.offer != 0 ? mm_.renaming.resource_of(slot) : nullptr;
    if (resource == nullptr || (resource->offer & kListed) == 0 || is_pageable(*resource))
        return false;
    const Shortfall shortfall = mm_.heaps.shortfall();
    return drop_first(slot.in_video(), [&](const Slot& storage) {
        const Block& block = *storage.block;
        const bool is_alone = block.used == mm_.heaps.range(storage.range).size;
        return block.pool == slot.block->pool ||
               (is_alone && mm_.heaps.relief(shortfall, block) != 0);
    });
}

size_t Offers::pageable(std::span<uint32_t> slots) const {
    size_t count = 0;
    for (uint32_t index = lists_[1].back().first; index != kNone && count < slots.size();) {
        Slot& resource = mm_.slots[index];
        slots[count++] = mm_.renaming.body_of(resource).slot->index;
        index = resource.next;
    }
    return count;
}

Outcome Offers::wait_for_pending() const {
    Outcome outcome = Outcome::no_room();
    for (const IndexList& list : lists_[1]) {
        for (uint32_t index = list.first; index != kNone; index = mm_.slots[index].next) {
            Slot& resource = mm_.slots[index];
            if (!is_pending(resource)) continue;
            const Fence busy =
                mm_.transfers.conflicts(resource, mm_.renaming.body_of(resource), VIDMM_WRITE);
            if (!mm_.timelines.passed(busy)) return Outcome::wait_for(busy);
            outcome = Outcome::submit_first();
        }
    }
    return outcome;
}

void Offers::discard_if_testing() noexcept {
    if (!is_testing()) return;
    const Events::Because because(mm_.events, VIDMM_REASON_TESTING);
    mm_.attempt([this] { drop_all(); });
}

}  // namespace vidmm::core
