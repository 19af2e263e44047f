#include "trace/replay/attribution.hpp"

#include <algorithm>

#include "trace/replay/backend.hpp"

namespace vidmm::trace::replay {

void Attribution::mark(ReplayEvent& event) {
    event.is_replayers = event.is_replayers || follows_from_own_work(event);
    if (event.kind == Kind::put_off) owns_put_off_ = event.is_replayers;
    if (event.kind == Kind::uploaded) {
        Uploads& open = batches_.back();
        (event.is_replayers ? open.replayers : open.programs) += event.bytes;
    }
    if (event.kind == Kind::submitted || event.kind == Kind::split) {
        batches_.emplace_back();
        owns_put_off_ = false;
    }
}

void Attribution::keep_in_flight(size_t count) {
    while (batches_.size() > count + 1) batches_.pop_front();
}

bool Attribution::follows_from_own_work(const ReplayEvent& event) const {
    switch (event.kind) {
        // Without the filling there would have been nothing to copy.
        case Kind::paged_in:
        case Kind::paged_out:
        case Kind::compacted: return event.resource && event.resource->holds_only_filling;
        case Kind::waited:
        case Kind::put_off:
            return event.reason == VIDMM_REASON_STAGING_LIMIT && fillings_hold_staging(event);
        case Kind::split: return owns_put_off_;
        default: return false;
    }
}

// True if the program's uploads would have fitted by themselves. A call is put off for those of the
// open batch, and waits for those in flight as well.
bool Attribution::fillings_hold_staging(const ReplayEvent& stall) const {
    constexpr uint64_t kStagingLimit = uint64_t{64} << 20;  // The manager's default.
    Uploads held{.programs = stall.resource ? std::min(stall.resource->bytes, kMaxWriteBytes) : 0};
    const auto first = stall.kind == Kind::put_off ? batches_.end() - 1 : batches_.begin();
    for (auto batch = first; batch != batches_.end(); ++batch) {
        held.programs += batch->programs;
        held.replayers += batch->replayers;
    }
    // Far below the limit it is the number of copies that stalls, and not their size.
    return held.replayers != 0 && held.programs <= kStagingLimit &&
           held.programs + held.replayers > kStagingLimit / 2;
}

}  // namespace vidmm::trace::replay
