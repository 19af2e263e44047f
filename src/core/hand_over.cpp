// The part of Transfers that gives resources to another queue family.
#include "core/manager.hpp"

namespace vidmm::core {

Fence Transfers::push_ownership(Slot& storage, Transfer::Kind kind, uint32_t on_lane,
                                uint32_t to_lane) noexcept {
    const Transfer half{.kind = kind,
                        .image = storage.is_image() ? storage.recipe : nullptr,
                        .to = storage.endpoint(),
                        .from_family = mm_.lanes.family(storage.lane),
                        .to_family = mm_.lanes.family(to_lane)};
    return mm_.lanes.push(on_lane, half, storage.last_use);
}

Outcome Transfers::hand_over(Slot& resource, uint32_t queue) {
    if (resource.kind != VIDMM_KIND_BUFFER && !resource.is_image()) {
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "belongs to no queue family");
    }
    mm_.sharing.admit(resource);
    Offers::require_not_offered(resource);
    Residency::require_known_layout(resource);
    if (resource.is_member()) fail_on(resource, VIDMM_ERROR_SET_MEMBER, "is a member of a set");
    if (resource.locks != 0 || mm_.locks.has_renames(resource)) {
        fail_on(resource, VIDMM_ERROR_LOCKED, "is locked, or has a rename outstanding");
    }
    if (resource.flags.in_transit) finish_hand_overs();
    if (resource.flags.in_transit) return Outcome::submit_first();
    const uint8_t lane =
        resource.is_slice() ? mm_.lanes.copier_for(queue) : mm_.lanes.of_queue(queue);
    if (lane == resource.lane) return {};
    if (resource.is_movable()) {
        if (const char* lack = mm_.residency.refusal_to_move(resource, lane)) {
            fail(VIDMM_ERROR_BAD_QUEUE, "%s is movable, and the family of queue %u %s",
                 describe(resource).data(), queue, lack);
        }
    }

    const Body body = mm_.renaming.body_of(resource);
    Slot& storage = resource.is_image() ? *body.slot : resource;
    if (!mm_.batches.claim(resource) || !mm_.batches.claim(storage)) return Outcome::submit_first();
    const bool has_owner = storage.flags.initialized && storage.block != nullptr &&
                           !storage.in_shared_buffer() && storage.recipe->is_exclusive;
    if (!mm_.lanes.can_follow(has_owner ? resource.lane : lane, storage.last_use)) {
        return Outcome::submit_first();
    }
    mm_.readbacks.forget(resource);
    if (!has_owner) {
        resource.lane = storage.lane = lane;
        return {};
    }
    reserve_more(hand_overs_);
    mm_.lanes.reserve(resource.lane, 1);
    stamp(resource, body, VIDMM_WRITE,
          push_ownership(storage, Transfer::Kind::release, storage.lane, lane));
    resource.flags.in_transit = storage.flags.in_transit = true;
    hand_overs_.push_back({resource.index, lane});
    return {};
}

void Transfers::finish_hand_overs() {
    for (const HandOver& hand_over : hand_overs_)
        mm_.lanes.reserve(hand_over.lane, hand_overs_.size());
    std::erase_if(hand_overs_, [this](const HandOver& hand_over) {
        Slot& resource = mm_.slots[hand_over.resource];
        const Body body = mm_.renaming.body_of(resource);
        Slot& storage = *body.slot;
        if (!mm_.timelines.is_submitted(storage.last_use)) return false;
        stamp(resource, body, VIDMM_WRITE,
              push_ownership(storage, Transfer::Kind::acquire, hand_over.lane, hand_over.lane));
        resource.lane = storage.lane = hand_over.lane;
        resource.flags.in_transit = storage.flags.in_transit = false;
        return true;
    });
}

void Transfers::forget(const Slot& resource) noexcept {
    if (!resource.flags.in_transit) return;
    std::erase_if(hand_overs_,
                  [&](const HandOver& hand_over) { return hand_over.resource == resource.index; });
}

}  // namespace vidmm::core
