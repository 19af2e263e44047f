#include "core/manager.hpp"

namespace vidmm::core {
namespace {

void require_acquired(const Slot& resource) {
    if (resource.extra->share->has_turn) return;
    fail_on(resource, VIDMM_ERROR_NOT_ACQUIRED,
            "is shared, and this view does not hold its keyed mutex");
}

}  // namespace

// `visit` is also given the part's bit in a mask.
template <class Visit>
void Sharing::for_parts(Slot& root, Visit visit) const {
    uint32_t count = 0;
    Resources::for_tree(mm_.slots, root, [&](Slot& slot) {
        if (slot.kind != VIDMM_KIND_GROUP) visit(slot, 1ULL << count++);
    });
}

void Sharing::require_root(const Slot& resource) {
    if (!resource.is_shared()) fail_on(resource, VIDMM_ERROR_NOT_SHARED, "is not shared");
    if (resource.extra->parent != kNone) {
        fail_on(resource, VIDMM_ERROR_SHARED,
                "is part of a shared group, and this call takes only the whole");
    }
}

void Sharing::require_turn(const Slot& root) {
    require_root(root);
    require_acquired(root);
}

void Sharing::direct_to(const Import& import, const Slot& draft, Request& request) {
    request.needs.accepted_types &= 1U << import.type;
    if (request.needs.accepted_types == 0 || request.needs.size != import.size) {
        fail_on(draft, VIDMM_ERROR_BAD_RECORD,
                "needs another size or type of memory here than its record describes");
    }
    request.extras.import_descriptor = import.descriptor;
}

void Sharing::keep_room_of(Slot& root) noexcept {
    for_parts(root, [this](const Slot& part, uint64_t) {
        if (part.in_video()) mm_.heaps.widen_set_aside(part.block->size);
    });
}

void Sharing::attach(Slot& root, const std::shared_ptr<Share>& share) {
    // Children have their Extra already, so a failure leaves nothing half shared.
    mm_.slots.extra(root);
    Resources::for_tree(mm_.slots, root, [&](Slot& slot) { slot.extra->share = share; });
}

void Sharing::change_owner(Slot& part, Transfer::Kind kind) noexcept {
    const bool leaves = kind == Transfer::Kind::release;
    const uint32_t own = mm_.lanes.family(part.lane);
    const Transfer barrier{.kind = kind,
                           .image = part.is_image() ? part.recipe : nullptr,
                           .to = part.endpoint(),
                           .from_family = leaves ? own : VK_QUEUE_FAMILY_EXTERNAL,
                           .to_family = leaves ? VK_QUEUE_FAMILY_EXTERNAL : own};
    part.ready = part.last_write = part.last_use =
        mm_.lanes.push(part.lane, barrier, part.last_use);
}

void Sharing::admit_shared(Slot& part) {
    require_acquired(part);
    if (part.extra->is_taken_over) return;
    if (part.flags.initialized) {
        mm_.lanes.reserve(part.lane, 1);
        change_owner(part, Transfer::Kind::acquire);
    } else {
        mm_.residency.initialize(part);
    }
    part.extra->is_taken_over = true;
}

void Sharing::begin_turn(Slot& root, const Handoff& handoff, bool was_abandoned) noexcept {
    root.extra->share->has_turn = true;
    for_parts(root, [&](Slot& part, uint64_t bit) {
        // There is no knowing in what layout a dead holder left an image.
        part.flags.initialized =
            (handoff.released & bit) != 0 && !(was_abandoned && part.is_image());
    });
    mm_.offers.follow(root, was_abandoned ? VIDMM_OFFER_AUTO : handoff.offer);
}

Outcome Sharing::end_turn(Slot& root, Handoff& handoff) {
    require_turn(root);
    bool is_in_use = false;
    for_parts(root, [&](Slot& part, uint64_t) {
        if (part.locks != 0) fail_on(part, VIDMM_ERROR_LOCKED, "is locked, and cannot be released");
        is_in_use = is_in_use || part.flags.in_transit || !mm_.batches.claim(part);
    });
    if (is_in_use) return Outcome::submit_first();

    Fence all;
    handoff = {.offer = Offers::priority_of(root)};
    for_parts(root, [&](Slot& part, uint64_t bit) {
        if (part.extra->is_taken_over) {
            mm_.lanes.reserve(part.lane, 1);
            mm_.readbacks.forget(part);
            change_owner(part, Transfer::Kind::release);
            part.extra->is_taken_over = false;
        }
        if (part.flags.initialized) handoff.released |= bit;
        all = mm_.timelines.join(all, part.last_use);
    });
    if (!mm_.timelines.passed(all)) return Outcome::wait_for(all);
    root.extra->share->has_turn = false;
    return {};
}

void Sharing::abandon_turn(Slot& root) noexcept {
    Share& share = *root.extra->share;
    if (std::exchange(share.has_turn, false)) share.abandon();
}

void Sharing::prepare_to_destroy(Slot& root) {
    require_root(root);
    // Another process may be waiting for the storage to retire, which after a loss it never does.
    mm_.lifetime.try_collect();
    if (mm_.lost) abandon_turn(root);
}

}  // namespace vidmm::core
