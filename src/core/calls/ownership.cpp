#include "core/calls/ownership.hpp"

namespace vidmm::core {

Outcome Ownership::hand_over(Resource& resource, uint32_t queue) {
    Description& own = resource.description;
    if (own.kind != VIDMM_KIND_BUFFER && !own.is_image())
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "belongs to no queue family");
    if (resource.is_changing_family) queue_acquisitions();
    const Outcome accessible = preconditions_.check_transfer(resource);
    Layouts::require_known(resource);
    if (resource.is_member()) fail_on(resource, VIDMM_ERROR_SET_MEMBER, "is a member of a set");
    if (resource.locks != 0 || mappings_.newest_rename(resource) != nullptr) {
        fail_on(resource, VIDMM_ERROR_LOCKED, "is locked, or has a rename outstanding");
    }
    VIDMM_TRY(accessible);

    const uint8_t from = own.transfer_queue;
    const uint8_t to = own.is_slice() ? transfers_.copier_for(queue) : transfers_.of_queue(queue);
    // Every family may use a stable buffer, and its own goes on moving its pages.
    if (to == from || resource.is(state::kStable)) return {};
    if (const char* lack = own.residence != VIDMM_PINNED ? mover_.refusal(own, to) : nullptr) {
        fail(VIDMM_ERROR_BAD_QUEUE, "%s is movable, and the family of queue %u %s",
             describe(resource).data(), queue, lack);
    }
    // Every family may use the buffer that spans a block.
    const bool has_owner =
        resource.has_contents() && resource.allocation->object != 0 && own.info->is_exclusive();
    if (!references_.try_claim(resource) ||
        !transfers_.can_follow(has_owner ? from : to, resource.last_use)) {
        return Outcome::submit_first();
    }
    readbacks_.forget(resource);
    clean_copies_.drop(resource);
    if (!has_owner) {
        own.set_transfer_queue(to);
        return {};
    }
    reserve_more(releases_[from]);
    transfers_.reserve(from, 1);
    preconditions_.change_family(resource, Transfer::Kind::release, from, transfers_.family(from),
                                 transfers_.family(to));
    resource.is_changing_family = true;
    releases_[from].push_back({resource.handle(), resource.last_use, to});
    return {};
}

void Ownership::queue_acquisitions() {
    for (uint32_t from = 0; from < releases_.size(); ++from) {
        Vector<Release>& releases = releases_[from];
        const std::span submitted(releases.begin(),
                                  std::ranges::find_if(releases, [this](const Release& release) {
                                      return !timelines_.is_submitted(release.fence);
                                  }));
        for (const Release& release : submitted)
            transfers_.reserve(release.to_queue, submitted.size());
        for (const Release& release : submitted) {
            Resource* resource = resources_.find(release.resource);
            if (resource == nullptr) continue;
            const uint8_t to = release.to_queue;
            preconditions_.change_family(*resource, Transfer::Kind::acquire, to,
                                         transfers_.family(from), transfers_.family(to));
            resource->description.set_transfer_queue(to);
            resource->is_changing_family = false;
        }
        releases.erase(releases.begin(), releases.begin() + std::ssize(submitted));
    }
}

}  // namespace vidmm::core
