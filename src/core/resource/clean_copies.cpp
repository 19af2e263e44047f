#include "core/resource/clean_copies.hpp"

namespace vidmm::core {

bool CleanCopies::sees_writes(const Resource& resource) const {
    const Description& own = resource.description;
    if (own.is_mapped() || own.is_dynamic) return false;
    // No batch names raw memory that is stable.
    if (resource.shown().description.kind == VIDMM_KIND_MEMORY) return false;
    if (!resource.is_member()) return true;
    // A batch that writes through a set does not say which members.
    return !own.gpu_can_write && std::ranges::all_of(resource.extra->sets, [this](Membership set) {
        return resources_[set.other].last_write == Fence{};
    });
}

void CleanCopies::keep(Resource& resource, HeldAllocation copy) noexcept {
    allocations_.set_purgeable(*copy, true);
    oldest_first_[copy->block->is_video].push_back(records_, resource.index);
    records_[resource.index].allocation = copy.release()->index;
    resource.set(state::kClean, true);
}

HeldAllocation CleanCopies::take(Resource& resource) noexcept {
    if (!resource.has_clean_copy()) return {};
    resource.set(state::kClean | state::kMoving, false);
    Allocation& copy = allocations_[records_[resource.index].allocation];
    oldest_first_[copy.block->is_video].remove(records_, resource.index);
    allocations_.set_purgeable(copy, false);
    return {&copy, {&allocations_}};
}

void CleanCopies::release(Resource& resource) noexcept {
    if (resource.is(state::kMoving)) resource.was_interrupted = true;
    take(resource);
}

bool CleanCopies::drop_oldest(bool in_video) noexcept {
    const IndexList& list = oldest_first_[in_video];
    if (list.empty()) return false;
    release(resources_[list.first]);
    return true;
}

bool CleanCopies::drop_all(bool in_video) noexcept {
    const bool had_any = !oldest_first_[in_video].empty();
    while (drop_oldest(in_video)) {
    }
    return had_any;
}

}  // namespace vidmm::core
