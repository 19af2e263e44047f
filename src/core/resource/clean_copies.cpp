#include "core/resource/clean_copies.hpp"

namespace vidmm::core {

bool CleanCopies::sees_writes(const Resource& resource) const {
    const Description& own = resource.description;
    if (own.is_mapped() || own.is_dynamic) return false;
    if (!resource.is_member()) return true;
    // A batch that writes through a set does not say which members.
    return !own.gpu_can_write && std::ranges::all_of(resource.extra->sets, [this](Membership set) {
        return resources_[set.other].last_write == Fence{};
    });
}

void CleanCopies::keep(Resource& resource, HeldAllocation copy) noexcept {
    allocations_.set_purgeable(*copy, true);
    records_[resource.index].allocation = copy.release()->index;
    oldest_first_.push_back(records_, resource.index);
    resource.set(state::kClean, true);
}

HeldAllocation CleanCopies::take(Resource& resource) noexcept {
    if (!resource.has_clean_copy()) return {};
    resource.set(state::kClean, false);
    oldest_first_.remove(records_, resource.index);
    Allocation& copy = allocations_[records_[resource.index].allocation];
    allocations_.set_purgeable(copy, false);
    return {&copy, {&allocations_}};
}

bool CleanCopies::drop_oldest() noexcept {
    return !oldest_first_.empty() && take(resources_[oldest_first_.first]) != nullptr;
}

bool CleanCopies::drop_all() noexcept {
    const bool had_any = !oldest_first_.empty();
    while (drop_oldest()) {
    }
    return had_any;
}

}  // namespace vidmm::core
