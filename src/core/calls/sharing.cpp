#include "core/calls/sharing.hpp"

namespace vidmm::core {

vidmm_result Sharing::try_acquire(Resource& root, uint64_t key) {
    Share& share = *root.extra->share;
    if (share.owns_mutex)
        fail_on(root, VIDMM_ERROR_ACQUIRED, "has been acquired by this instance already");
    const std::optional<Share::Handoff> granted = share.try_acquire(key);
    if (!granted) return VIDMM_TIMEOUT;
    const Share::Handoff handoff = *granted;
    share.owns_mutex = true;
    for_parts(root, [&](Resource& part, uint64_t bit) {
        // There is no knowing in what layout a dead owner left an image.
        part.allocation->has_contents =
            (handoff.released & bit) != 0 && !(handoff.was_abandoned && part.is_image());
    });
    offers_.follow(root, handoff.was_abandoned ? VIDMM_OFFER_AUTO : handoff.offer);
    return handoff.was_abandoned ? VIDMM_ABANDONED : VIDMM_OK;
}

Outcome Sharing::release(Resource& root, uint64_t key) {
    require_acquired_root(root);
    bool is_in_use = false;
    for_parts(root, [&](Resource& part, uint64_t) {
        if (part.locks != 0) fail_on(part, VIDMM_ERROR_LOCKED, "is locked, and cannot be released");
        is_in_use = is_in_use || part.is_changing_family || !references_.try_claim(part);
    });
    if (is_in_use) return Outcome::submit_first();

    Fence all;
    Share::Handoff handoff{.offer = static_cast<vidmm_offer_priority>(root.offer)};
    for_parts(root, [&](Resource& part, uint64_t bit) {
        if (part.extra->is_acquired_from_external) {
            const uint32_t queue = part.description.transfer_queue;
            transfers_.reserve(queue, 1);
            readbacks_.forget(part);
            preconditions_.change_family(part, Transfer::Kind::release, queue,
                                         transfers_.family(queue), VK_QUEUE_FAMILY_EXTERNAL);
            part.extra->is_acquired_from_external = false;
        }
        if (part.has_contents()) handoff.released |= bit;
        all = timelines_.join(all, part.last_use);
    });
    if (!timelines_.passed(all)) return Outcome::wait_for(all);
    Share& share = *root.extra->share;
    share.owns_mutex = false;
    share.release(key, handoff);
    return {};
}

void Sharing::abandon(Resource& root) noexcept {
    Share& share = *root.extra->share;
    if (std::exchange(share.owns_mutex, false)) share.abandon();
}

}  // namespace vidmm::core
