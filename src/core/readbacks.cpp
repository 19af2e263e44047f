#include "core/manager.hpp"

namespace vidmm::core {
namespace {

// Each call searches them all.
constexpr size_t kMostRequests = 4096;
constexpr uint64_t kRequestFrames = 16;
// Writes through a pointer go unseen, so a mapped buffer's copy is only for a prompt repeat.
constexpr uint64_t kMappedRequestFrames = 3;

}  // namespace

Readbacks::Readbacks(Manager& mm) : mm_(mm), requests_(mm.memory) {}

void Readbacks::drop_copy(Request& request) noexcept {
    if (Slot* staging = std::exchange(request.staging.slot, nullptr)) mm_.staging.retire(*staging);
    request.is_stale = request.may_miss_writes = false;
}

template <class Condition>
void Readbacks::remove_if(Condition condition) noexcept {
    size_t kept = 0;
    for (Request& request : requests_) {
        if (condition(request)) {
            drop_copy(request);
            --mm_.slots[request.resource].extra->readbacks;
        } else {
            requests_[kept++] = request;
        }
    }
    requests_.resize(kept);
}

bool Readbacks::is_own(const Request& request, const Slot& resource, const Extent& extent) {
    return request.resource == resource.index && request.thread == std::this_thread::get_id() &&
           is_same_region(request.extent.region, extent.region);
}

void Readbacks::remove_own(const Slot& resource, const Extent& extent) noexcept {
    if (!resource.has_readbacks()) return;
    remove_if([&](const Request& request) { return is_own(request, resource, extent); });
}

void Readbacks::note_pointer(const Slot& resource) noexcept {
    if (!resource.has_readbacks()) return;
    for (Request& request : requests_) {
        if (request.resource != resource.index || request.staging.slot == nullptr) continue;
        request.may_miss_writes = true;
        if (request.thread != std::this_thread::get_id() || request.lags) continue;
        drop_copy(request);
        request.reads_in_place = true;
    }
}

void Readbacks::forget(const Slot& resource) noexcept {
    if (!resource.has_readbacks()) return;
    remove_if([&](const Request& request) { return request.resource == resource.index; });
}

void Readbacks::note_write_by(const Slot& resource, std::thread::id writer) noexcept {
    const bool is_set = resource.kind == VIDMM_KIND_SET;
    if (!is_set && !resource.has_readbacks()) return;
    remove_if([&](Request& request) {
        if (is_set ? !Sets::contains(resource, mm_.slots[request.resource])
                   : request.resource != resource.index) {
            return false;
        }
        if (request.thread == writer) return true;
        if (!request.lags) drop_copy(request);
        request.was_outrun = true;
        request.written_frame = mm_.heaps.frame();
        request.is_stale = request.staging.slot != nullptr;
        return false;
    });
}

void Readbacks::age() noexcept {
    remove_if([&](const Request& request) {
        const bool is_mapped = mm_.slots[request.resource].is_mapped();
        return mm_.heaps.frame() - request.frame >
               (is_mapped ? kMappedRequestFrames : kRequestFrames);
    });
}

bool Readbacks::drop_all() noexcept {
    const bool has_copies = std::ranges::any_of(
        requests_, [](const Request& request) { return request.staging.slot != nullptr; });
    remove_if([](const Request&) { return true; });
    return has_copies;
}

// The newest goes, so that a program which polls more than fits still gets the older ones.
Outcome Readbacks::give_way(uint64_t asked_before) noexcept {
    Outcome outcome = Outcome::no_room();
    for (auto request = requests_.rbegin(); request != requests_.rend(); ++request) {
        if (request->staging.slot == nullptr || request->is_latest) continue;
        if (request->asked_at >= asked_before) {
            outcome = Outcome::submit_first();
            continue;
        }
        const Fence copied = request->staging.slot->last_use;
        if (!mm_.timelines.passed(copied)) return Outcome::wait_for(copied);
        drop_copy(*request);
        return {};
    }
    return outcome;
}

Readbacks::Request& Readbacks::resume(Slot& resource, const Extent& extent, bool may_lag) {
    const std::thread::id thread = std::this_thread::get_id();
    Request* own = nullptr;
    Request* spare = nullptr;
    for (Request& request : requests_) {
        if (request.thread == thread) request.is_latest = false;
        if (request.resource != resource.index ||
            !is_same_region(request.extent.region, extent.region)) {
            continue;
        }
        if (request.thread == thread) own = &request;
        if (request.staging.slot != nullptr && !request.is_stale && !request.may_miss_writes)
            spare = &request;
    }
    // Any thread may come back for a copy that is up to date.
    if (spare != nullptr && (own == nullptr || own->staging.slot == nullptr)) return *spare;
    if (own == nullptr) {
        Extra& extra = mm_.slots.extra(resource);
        if (requests_.size() == kMostRequests) {
            remove_if([this](const Request& request) { return &request == &requests_.back(); });
        }
        own = &requests_.emplace_back(Request{.resource = resource.index,
                                              .extent = extent,
                                              .thread = thread,
                                              .first_frame = mm_.heaps.frame(),
                                              .horizon = mm_.batches.begun_count()});
        ++extra.readbacks;
    }
    if (own->is_stale) {
        // The caller may have given up, waited for the last writer, and now be asking anew.
        constexpr uint8_t kMostRefreshes = 2;
        constexpr uint64_t kRestFrames = 3;
        const Body body = mm_.renaming.body_of(resource);
        const bool is_written = mm_.transfers.is_named(resource, body, VIDMM_READ);
        const bool has_long_rested = mm_.heaps.frame() - own->written_frame > kRestFrames;
        if (!may_lag || (!is_written && (has_long_rested || own->refreshes++ < kMostRefreshes))) {
            drop_copy(*own);
        }
    }
    const bool lags = may_lag && own->was_outrun;
    if (lags && !own->lags) own->horizon = mm_.batches.begun_count();
    own->lags = lags;
    own->is_latest = true;
    own->asked_at = ++calls_;
    own->frame = mm_.heaps.frame();
    return *own;
}

// Whether an open batch writes the resource, and the request has to see that.
bool Readbacks::has_earlier_writers(Request& request, Body body) const {
    const uint64_t writers = mm_.transfers.naming(mm_.slots[request.resource], body, VIDMM_READ);
    if ((writers & mm_.batches.begun_before_or_by(request.horizon, request.thread)) != 0)
        return true;
    if (writers != 0) request.was_outrun = true;
    return writers != 0 && (!request.lags || request.thread != std::this_thread::get_id());
}

Outcome Readbacks::queue_copy(Request& request) {
    Slot& resource = mm_.slots[request.resource];
    const Extent extent = request.extent;
    const auto check = [&](Body& body) {
        if (const Outcome reached = mm_.transfers.reach(resource, body); !reached.ok())
            return reached;
        // The copy runs ahead of open batches, but not of a closed one, and a version that a batch
        // has just made is not filled yet.
        const bool is_too_late =
            (mm_.transfers.naming(resource, body, VIDMM_READ) & mm_.batches.closed()) != 0 ||
            mm_.batches.naming(resource.index, kMarkRenamed) != 0;
        return is_too_late ? Outcome::submit_first() : mm_.transfers.can_queue(resource, body);
    };
    Body body;
    if (const Outcome checked = check(body); !checked.ok()) return checked;
    Body staging;
    const Outcome taken = mm_.staging.take(resource, extent, VIDMM_INTENT_READBACK, staging);
    if (!taken.ok()) return taken;
    Staging::Scoped scoped(mm_.staging, *staging.slot);
    // Making room may have moved the resource.
    if (const Outcome checked = check(body); !checked.ok()) return checked;
    // What was never written needs no copy.
    if (body.slot->flags.initialized)
        mm_.transfers.copy(resource, body, VIDMM_READ, extent, staging);
    scoped.keep();
    if (resource.is_mapped()) resource.close();
    request.staging = staging;
    return {};
}

void Readbacks::overtake_writers() {
    for (size_t i = 0; i < requests_.size(); ++i) {
        Request& request = requests_[i];
        if (!request.lags || !request.is_latest || request.staging.slot != nullptr) continue;
        Slot& resource = mm_.slots[request.resource];
        const Body body = mm_.renaming.body_of(resource);
        const uint64_t earlier = mm_.batches.begun_before_or_by(request.horizon, request.thread);
        if ((mm_.transfers.naming(resource, body, VIDMM_READ) & earlier) == 0 &&
            mm_.transfers.can_copy(resource, request.extent, VIDMM_READ)) {
            static_cast<void>(queue_copy(request));
        }
    }
}

// With uploads always in flight, a large copy would never find the staging limit free.
bool Readbacks::is_starved(const Request& request) const {
    return request.first_frame != mm_.heaps.frame() && mm_.staging.has_room_for(0) &&
           std::ranges::all_of(requests_,
                               [](const Request& other) { return other.staging.slot == nullptr; });
}

Outcome Readbacks::fetch(Slot& resource, const Extent& extent, bool may_lag, Body& staging) {
    Body body;
    if (const Outcome reached = mm_.transfers.reach(resource, body); !reached.ok()) return reached;
    Residency::require_known_layout(resource);
    Request& request = resume(resource, extent, may_lag);
    if (has_earlier_writers(request, body)) return Outcome::submit_first();
    if (request.staging.slot == nullptr) {
        if (!is_starved(request)) {
            const Outcome room = mm_.staging.make_room(resource, extent.size, request.put_off_at);
            if (room.result == VIDMM_SUBMIT_FIRST) request.put_off_at = request.asked_at;
            if (!room.ok()) return room;
        }
        if (const Outcome queued = queue_copy(request); !queued.ok()) return queued;
    }
    const Fence copied = request.staging.slot->last_use;
    if (!mm_.timelines.passed(copied)) {
        return mm_.events.blame(Outcome::wait_for(copied), VIDMM_REASON_READ_BACK,
                                resource.handle());
    }
    mm_.transfers.invalidate(request.staging, extent.size);
    staging = std::exchange(request.staging, {});
    remove_own(resource, extent);
    return {};
}

}  // namespace vidmm::core
