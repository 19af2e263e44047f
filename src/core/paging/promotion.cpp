#include "core/paging/promotion.hpp"

namespace vidmm::core {
namespace {

constexpr size_t kMostPromotionRequests = 1024;

}  // namespace

Promotion::Promotion(HostMemory* memory, const PromotionParts& parts)
    : PromotionParts(parts), requests_(memory) {
    requests_.reserve(kMostPromotionRequests);
}

void Promotion::note_ranked_use(Resource& resource) noexcept {
    if (resource.allocation == nullptr) return;
    ranking_.note_use(resource.index, resource.size());
    if (resource.in_video()) {
        if (!ranking_.is_candidate(resource.index)) backings_.refresh(resource);
    } else if (resource.description.wants_video && !resource.awaits_promotion &&
               requests_.size() < kMostPromotionRequests) {
        resource.awaits_promotion = true;
        requests_.push_back(resource.handle());
    }
}

void Promotion::pursue_reservations(const CallContext& context) {
    reservations_.remove_if([&](Reservation& reservation) {
        if (!reservation.is_optional) return false;
        bool is_over = true;
        if (reservation.holds_room)
            status_.attempt(
                [&] { is_over = reserver_.pursue(reservation, nullptr, context).ok(); });
        const Resource* incoming = resources_.find(reservation.cause);
        if (incoming != nullptr && incoming->in_video()) plan_backoff_ = 0;
        // With its room ready, it may still be waiting for its turn to move.
        return incoming == nullptr || incoming->offer != 0 || !reservation.holds_room ||
               (is_over && incoming->in_video());
    });
}

void Promotion::make_way_for(Resource& resource, const CallContext& context) {
    const bool is_early = static_cast<int32_t>(ranking_.now() - next_plan_tick_) < 0;
    if (blocks_.evacuation_count() != 0 || is_early ||
        std::ranges::any_of(reservations_.all(), &Reservation::holds_room)) {
        return;
    }
    // A search that finds nothing has visited every resource, so it is made less and less often.
    constexpr uint32_t kLongestBackoff = 512;
    const bool is_rested = ranking_.now() - next_plan_tick_ > plan_backoff_;
    plan_backoff_ = is_rested ? 2 : std::min(2 * plan_backoff_ + 2, kLongestBackoff);
    next_plan_tick_ = ranking_.now() + plan_backoff_;
    reserver_.reserve_to_promote(resource, context);
    pursue_reservations(context);
}

bool Promotion::promote(Resource& resource, uint64_t& smallest_refused,
                        const CallContext& context) {
    if (resource.in_video() || resource.allocation == nullptr || resource.offer != 0 ||
        resource.reservation != 0)
        return true;
    const BusyReason busy = mover_.busy_reason(resource, context);
    if (busy != BusyReason::none) return busy != BusyReason::maintain;
    const bool was_published = resource.is(state::kPublished);
    // After one refusal, only much smaller resources are worth another search.
    if (!context.can_move(resource.size()) || resource.size() > smallest_refused / 2 ||
        !references_.try_claim(resource))
        return true;
    Placement placement(device_, resource.description);
    const uint32_t range =
        pager_.take_or_evict_cold(placement, &resource, context.promising(resource.size()));
    if (range != kNone) {
        mover_.move(resource, placement, range, context);
        return true;
    }
    if (was_published) References::publish(resource);
    const bool is_first_refusal = std::exchange(smallest_refused, resource.size()) == UINT64_MAX;
    if (is_first_refusal && !resource.is_mapped()) make_way_for(resource, context);
    return true;
}

void Promotion::promote(const CallContext& outer) {
    const CallContext context = outer.with_reason(VIDMM_REASON_HOT);
    pursue_reservations(context);
    uint64_t smallest_refused = UINT64_MAX;
    std::erase_if(requests_, [&](vidmm_resource handle) {
        Resource* resource = resources_.find(handle);
        if (resource == nullptr) return true;
        bool is_done = true;
        status_.attempt([&] { is_done = promote(*resource, smallest_refused, context); });
        resource->awaits_promotion = !is_done;
        return is_done;
    });
}

}  // namespace vidmm::core
