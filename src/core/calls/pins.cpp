#include "core/calls/pins.hpp"

namespace vidmm::core {

Outcome Pins::pin(Resource& resource, const CallContext& context) {
    const Description& own = resource.description;
    if (!own.has_storage() || own.is_dynamic)
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "has no lasting storage to pin");
    constexpr uint32_t kMostPins = UINT32_MAX - 1;
    if (resource.pin_count() == kMostPins)
        fail_on(resource, VIDMM_ERROR_TOO_MANY, "has too many pins");
    resources_.extra(resource);
    VIDMM_TRY(preconditions_.check_use(resource));
    VIDMM_TRY(pager_.make_resident(std::array{&resource}, context));
    layouts_.prepare_for_use(resource);

    const auto hold_still = [this](Resource& one) {
        // This also ends a background move.
        clean_copies_.drop(one);
        backings_.pin(one);
    };
    hold_still(resource);
    for (Resource* page : resource.pages()) hold_still(*page);
    if (resource.pin_count() == 1) events_.emit({.kind = VIDMM_EVENT_PINNED}, resource.for_event());
    return {};
}

void Pins::unpin(Resource& resource) {
    if (resource.pin_count() == 0)
        fail_on(resource, VIDMM_ERROR_NOT_PINNED, "has had no vidmm_pin that this could end");
    backings_.unpin(resource);
    for (Resource* page : resource.pages()) backings_.unpin(*page);
    if (resource.pin_count() == 0)
        events_.emit({.kind = VIDMM_EVENT_UNPINNED}, resource.for_event());
}

}  // namespace vidmm::core
