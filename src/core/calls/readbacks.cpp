#include "core/calls/readbacks.hpp"

namespace vidmm::core {
namespace {

// Each call searches them all.
constexpr size_t kMostReadbacks = 4096;
constexpr uint64_t kReadbackFrames = 16;
// Writes through a pointer go unseen, so a mapped buffer's copy is only for a prompt repeat.
constexpr uint64_t kMappedReadbackFrames = 3;

}  // namespace

void Readbacks::drop_copy(Readback& readback) noexcept {
    if (const Location staging = std::exchange(readback.staging, {})) staging_.release(staging);
    readback.is_stale = readback.may_miss_writes = false;
}

template <class Condition>
void Readbacks::remove_if(Condition condition) noexcept {
    size_t kept = 0;
    for (Readback& readback : all_) {
        if (condition(readback)) {
            drop_copy(readback);
            --resources_[readback.resource].extra->readbacks;
        } else {
            all_[kept++] = readback;
        }
    }
    all_.resize(kept);
}

void Readbacks::remove_own(const Resource& resource, const CopyFootprint& footprint) noexcept {
    if (!resource.has_readbacks()) return;
    remove_if([&](const Readback& readback) { return readback.is_own(resource, footprint); });
}

void Readbacks::note_pointer(const Resource& resource) noexcept {
    if (!resource.has_readbacks()) return;
    for (Readback& readback : all_) {
        if (readback.resource != resource.index || !readback.staging) continue;
        readback.may_miss_writes = true;
        if (readback.thread != std::this_thread::get_id() || readback.lags) continue;
        drop_copy(readback);
        readback.reads_in_place = true;
    }
}

void Readbacks::forget(const Resource& resource) noexcept {
    if (!resource.has_readbacks()) return;
    remove_if([&](const Readback& readback) { return readback.resource == resource.index; });
}

void Readbacks::note_write_by(const Resource& resource, std::thread::id writer) noexcept {
    const bool is_set = resource.description.kind == VIDMM_KIND_SET;
    if (!is_set && !resource.has_readbacks()) return;
    remove_if([&](Readback& readback) {
        if (is_set ? References::find_membership(resource, resources_[readback.resource]) == nullptr
                   : readback.resource != resource.index) {
            return false;
        }
        if (readback.thread == writer) return true;
        if (!readback.lags) drop_copy(readback);
        readback.was_outrun = true;
        readback.written_frame = timelines_.frame();
        readback.is_stale = static_cast<bool>(readback.staging);
        return false;
    });
}

void Readbacks::age() noexcept {
    remove_if([&](const Readback& readback) {
        const bool is_mapped = resources_[readback.resource].is_mapped();
        return timelines_.frame() - readback.frame >
               (is_mapped ? kMappedReadbackFrames : kReadbackFrames);
    });
}

bool Readbacks::drop_all() noexcept {
    const bool has_copies = std::ranges::any_of(
        all_, [](const Readback& readback) { return static_cast<bool>(readback.staging); });
    remove_if([](const Readback&) { return true; });
    return has_copies;
}

// The newest goes, so that a program which polls more than fits still gets the older ones.
Outcome Readbacks::give_way(uint64_t asked_before) noexcept {
    Outcome outcome = Outcome::no_room();
    for (auto readback = all_.rbegin(); readback != all_.rend(); ++readback) {
        if (!readback->staging || readback->is_latest) continue;
        if (readback->asked_at >= asked_before) {
            outcome = Outcome::submit_first();
            continue;
        }
        const Fence copied = readback->staging->last_use;
        if (!timelines_.passed(copied)) return Outcome::wait_for(copied);
        drop_copy(*readback);
        return {};
    }
    return outcome;
}

Readback& Readbacks::resume(Resource& resource, const CopyFootprint& footprint, bool may_lag) {
    const std::thread::id thread = std::this_thread::get_id();
    Readback* own = nullptr;
    Readback* spare = nullptr;
    for (Readback& readback : all_) {
        if (readback.thread == thread) readback.is_latest = false;
        if (readback.resource != resource.index ||
            !is_same_region(readback.footprint.region, footprint.region)) {
            continue;
        }
        if (readback.thread == thread) own = &readback;
        if (readback.staging && !readback.is_stale && !readback.may_miss_writes) spare = &readback;
    }
    // Any thread may come back for a copy that is up to date.
    if (spare != nullptr && (own == nullptr || !own->staging)) return *spare;
    if (own == nullptr) {
        Extra& extra = resources_.extra(resource);
        if (all_.size() == kMostReadbacks) {
            remove_if([this](const Readback& readback) { return &readback == &all_.back(); });
        }
        own = &all_.emplace_back(Readback{.resource = resource.index,
                                          .footprint = footprint,
                                          .thread = thread,
                                          .first_frame = timelines_.frame(),
                                          .horizon = references_.begun_count()});
        ++extra.readbacks;
    }
    if (own->is_stale) {
        // The caller may have given up, waited for the last writer, and now be asking anew.
        constexpr uint8_t kMostRefreshes = 2;
        constexpr uint64_t kRestFrames = 3;
        const bool is_written = references_.has_open_conflict(resource, VIDMM_READ);
        const bool has_long_rested = timelines_.frame() - own->written_frame > kRestFrames;
        if (!may_lag || (!is_written && (has_long_rested || own->refreshes++ < kMostRefreshes))) {
            drop_copy(*own);
        }
    }
    const bool lags = may_lag && own->was_outrun;
    if (lags && !own->lags) own->horizon = references_.begun_count();
    own->lags = lags;
    own->is_latest = true;
    own->asked_at = ++calls_;
    own->frame = timelines_.frame();
    return *own;
}

}  // namespace vidmm::core
