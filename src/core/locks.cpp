#include "core/manager.hpp"

namespace vidmm::core {
namespace {

constexpr uint32_t access_of(uint32_t flags) {
    return (flags & VIDMM_LOCK_READ_ONLY) != 0 ? VIDMM_READ : VIDMM_WRITE;
}

bool overlap(uint64_t a, uint64_t a_length, uint64_t b, uint64_t b_length) {
    return a < b + b_length && b < a + a_length;
}

bool regions_overlap(const Slot& resource, const vidmm_region& a, const vidmm_region& b) {
    if (!resource.is_image()) return overlap(a.offset, a.size, b.offset, b.size);
    return a.mip == b.mip && a.layer == b.layer && a.aspect == b.aspect &&
           overlap(a.x, a.width, b.x, b.width) && overlap(a.y, a.height, b.y, b.height) &&
           overlap(a.z, a.depth, b.z, b.depth);
}

// Whether the packed bytes of `inner` are one stretch of those of `outer`.
bool packs_inside(const Slot& resource, const vidmm_region& inner, const vidmm_region& outer) {
    if (resource.is_image()) return is_same_region(inner, outer);
    return inner.offset >= outer.offset && inner.offset + inner.size <= outer.offset + outer.size;
}

}  // namespace

Locks::Locks(Manager& mm) : mm_(mm), records_(mm.memory) {}

void Locks::reserve(Slot& resource) {
    mm_.slots.extra(resource);
    if (free_ != kNone) return;
    records_.emplace_back();
    free_ = static_cast<uint32_t>(records_.size() - 1);
}

uint32_t Locks::add(Slot& resource, const Record& record) noexcept {
    const uint32_t index = free_;
    Record& added = records_[index];
    free_ = added.older;
    const uint32_t generation = added.generation;
    added = record;
    added.generation = generation;
    added.resource = resource.index;
    added.older = std::exchange(resource.extra->newest_lock, index);
    if (added.older != kNone) records_[added.older].newer = index;
    return index;
}

void Locks::remove(uint32_t index) noexcept {
    Record& record = records_[index];
    Slot& resource = mm_.slots[record.resource];
    if (record.is_locked) set_locked(resource, record, false);
    (record.newer == kNone ? resource.extra->newest_lock : records_[record.newer].older) =
        record.older;
    if (record.older != kNone) records_[record.older].newer = record.newer;
    drop_staging(record);
    if (record.body.slot != &resource) mm_.renaming.unref(*record.body.slot);
    record = {.generation = std::max(record.generation + 1, 1U),
              .older = std::exchange(free_, index)};
}

void Locks::drop_staging(Record& record) noexcept {
    Slot* staging = std::exchange(record.staging.slot, nullptr);
    if (staging == nullptr) return;
    if (staging->count != 0) {
        --staging->count;
        return;
    }
    mm_.staging.note_unlocked(*staging);
    mm_.staging.retire(*staging);
}

bool Locks::needs_flush(const Record& record) {
    return record.staging.slot == nullptr && !record.body.slot->block->coherent &&
           access_of(record.flags) == VIDMM_WRITE;
}

void Locks::set_locked(Slot& resource, Record& record, bool is_locked) noexcept {
    record.is_locked = is_locked;
    const int change = is_locked ? 1 : -1;
    resource.locks = static_cast<uint16_t>(resource.locks + change);
    if (record.body.slot != &resource) {
        record.body.slot->locks = static_cast<uint16_t>(record.body.slot->locks + change);
    }
    if (needs_flush(record)) unflushed_count_ += static_cast<uint32_t>(change);
}

const Locks::Record* Locks::newest_rename(const Slot& resource) const {
    if (resource.extra == nullptr) return nullptr;
    for (uint32_t index = resource.extra->newest_lock; index != kNone;
         index = records_[index].older) {
        if (records_[index].awaits_rename) return &records_[index];
    }
    return nullptr;
}

bool Locks::has_renames(const Slot& resource) const {
    return newest_rename(resource) != nullptr;
}

Outcome Locks::lock_in_place(Slot& resource, Record& record) {
    const bool no_overwrite = (record.flags & VIDMM_LOCK_NO_OVERWRITE) != 0;
    const Record* ahead =
        (record.flags & VIDMM_LOCK_ASYNC) != 0 ? newest_rename(resource) : nullptr;
    if (ahead != nullptr) {
        record.body = ahead->body;
        mm_.renaming.ref(*record.body.slot);
        return {};
    }
    Body& body = record.body;
    if (const Outcome reached = mm_.transfers.reach(resource, body); !reached.ok()) return reached;
    if (no_overwrite && !Residency::is_usable(*body.slot)) {
        // The GPU has to be able to use it while the lock is held.
        if (resource.locks != 0)
            fail_on(resource, VIDMM_ERROR_LOCKED, "is locked outside video memory");
        const Outcome placed = mm_.residency.make_usable(resource, {});
        if (!placed.ok()) return placed;
    }

    // Even a no-overwrite lock would lose its bytes to a copy of the manager's that is under way.
    const uint32_t access = access_of(record.flags);
    if (!no_overwrite && mm_.transfers.is_named(resource, body, access))
        return Outcome::submit_first();
    const Slot& tracked = tracker(resource, body);
    // An open batch has just made this version, so the fences are those of older ones.
    const bool is_fresh = no_overwrite && mm_.batches.naming(tracked.index, kMarkRenamed) != 0;
    const Fence busy =
        no_overwrite ? tracked.ready : mm_.transfers.conflicts(resource, body, access);
    if (!is_fresh && !mm_.timelines.passed(busy)) return Outcome::wait_for(busy);

    if (!is_fresh) {
        if (const Outcome copied = mm_.transfers.await_copy(resource, body); !copied.ok())
            return copied;
    }
    const bool only_cpu_wrote =
        is_fresh || (no_overwrite && resource.is(state::kDynamic) && tracked.last_write == Fence{});
    if (!only_cpu_wrote) {
        mm_.transfers.refresh(resource, body.at(record.extent.region.offset), record.extent.size);
    }
    mm_.residency.initialize(*body.slot);
    if (body.slot != &resource) mm_.renaming.ref(*body.slot);
    return {};
}

Body Locks::copy_holding(Slot& resource, const vidmm_region& region, bool is_to_write) const {
    if (resource.locks == 0 || resource.is_mapped()) return {};
    const Slot* storage = mm_.renaming.body_of(resource).slot;
    bool overlaps = false;
    for (uint32_t index = resource.extra->newest_lock; index != kNone;
         index = records_[index].older) {
        const Record& held = records_[index];
        if (!held.is_locked || access_of(held.flags) != VIDMM_WRITE || held.body.slot != storage) {
            continue;
        }
        if (packs_inside(resource, region, held.extent.region)) {
            return held.staging.at(region.offset - held.extent.region.offset);
        }
        overlaps = overlaps || regions_overlap(resource, region, held.extent.region);
    }
    // Two copies of the same bytes would each go back whole, and the second would undo the first.
    if (overlaps && is_to_write) {
        fail_on(resource, VIDMM_ERROR_LOCKED,
                "is locked for writing through a copy of a region that partly overlaps this one");
    }
    return {};
}

Outcome Locks::lock_copy(Slot& resource, Record& record) {
    const bool writes = access_of(record.flags) == VIDMM_WRITE;
    mm_.transfers.require_copy(resource, record.extent, VIDMM_READ | (writes ? VIDMM_WRITE : 0));
    Body& body = record.body;
    if (const Outcome reached = mm_.transfers.reach(resource, body); !reached.ok()) return reached;
    if (writes) {
        // The unlock cannot ask for a submit, so nothing may stand in the way of its copy.
        const Outcome admitted = mm_.transfers.admit(resource, body, VIDMM_WRITE);
        if (!admitted.ok()) return admitted;
        if (!mm_.batches.claim(*body.slot)) return Outcome::submit_first();
    }
    record.staging = copy_holding(resource, record.extent.region, writes);
    if (record.staging.slot != nullptr) {
        ++record.staging.slot->count;
    } else {
        const bool may_lag = !writes && (record.flags & VIDMM_LOCK_DO_NOT_WAIT) == 0;
        const Outcome fetched =
            mm_.readbacks.fetch(resource, record.extent, may_lag, record.staging);
        if (!fetched.ok()) return fetched;
        mm_.staging.note_locked(*record.staging.slot);
    }
    if (body.slot != &resource) mm_.renaming.ref(*body.slot);
    return {};
}

Outcome Locks::lock_fresh(Slot& resource, Record& record) {
    if (!resource.is(state::kDynamic)) fail_on(resource, VIDMM_ERROR_NOT_DYNAMIC, "is not dynamic");
    Offers::require_not_offered(resource);
    if (resource.flags.in_transit) return Outcome::submit_first();
    const bool is_async = (record.flags & VIDMM_LOCK_ASYNC) != 0;
    if (!is_async) mm_.renaming.require_discardable(resource);
    // Commands on their way to the recording thread may name the current version.
    const bool may_reuse = !is_async || ((record.flags & VIDMM_LOCK_NO_EXISTING_REFERENCES) != 0 &&
                                         !has_renames(resource));
    std::optional<Staging::Scoped> staging;
    if (resource.is_image()) {
        mm_.transfers.require_copy(resource, record.extent, VIDMM_WRITE);
        if (mm_.lanes.is_full(resource.lane)) return Outcome::submit_first();
        const Outcome room = mm_.staging.make_room(resource, record.extent.size);
        if (!room.ok()) return room;
        const Outcome taken =
            mm_.staging.take(resource, record.extent, VIDMM_INTENT_UPLOAD, record.staging);
        if (!taken.ok()) return taken;
        staging.emplace(mm_.staging, *record.staging.slot);
    }
    const Outcome acquired = mm_.renaming.acquire(resource, may_reuse, record.body);
    if (!acquired.ok()) return acquired;

    if (resource.is_image()) {
        Slot& carrier = *record.body.slot;
        Outcome placed;
        try {
            placed = mm_.batches.claim(carrier) ? mm_.residency.ensure_storage(carrier)
                                                : Outcome::submit_first();
        } catch (...) {
            mm_.renaming.unref(carrier);
            throw;
        }
        if (!placed.ok()) {
            mm_.renaming.unref(carrier);
            return placed;
        }
        staging->keep();
        mm_.staging.note_locked(*record.staging.slot);
    }
    record.awaits_rename = is_async;
    if (is_async) return {};
    mm_.renaming.make_current(resource, record.body);
    mm_.readbacks.note_write(resource);
    return {};
}

Outcome Locks::lock(Slot& resource, uint32_t flags, const vidmm_region& region,
                    vidmm_mapping& mapping) {
    Record record{.flags = flags, .extent = Transfers::measure(resource, region)};
    if (resource.locks == UINT16_MAX)
        fail_on(resource, VIDMM_ERROR_TOO_MANY, "has 65535 locks already");
    const bool is_copy = !resource.is_mapped();
    if (is_copy && (flags & VIDMM_LOCK_NO_OVERWRITE) != 0) {
        fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE,
                "is not mapped, so it takes no no-overwrite lock");
    }
    reserve(resource);

    const vidmm_resource handle = resource.handle();
    const Outcome outcome = (flags & VIDMM_LOCK_DISCARD) != 0 ? lock_fresh(resource, record)
                            : is_copy                         ? lock_copy(resource, record)
                                                              : lock_in_place(resource, record);
    if (!outcome.ok()) return mm_.events.blame(outcome, VIDMM_REASON_BUSY, handle);
    const uint32_t index = add(resource, record);
    Record& held = records_[index];
    set_locked(resource, held, true);
    const Body start = is_copy ? held.staging : held.body.at(held.extent.region.offset);
    mapping = {.data = Transfers::pointer(start),
               .size = held.extent.size,
               .row_pitch = held.extent.row_pitch,
               .slice_pitch = held.extent.slice_pitch,
               .cookie = uint64_t{held.generation} << 32 | index};
    if (access_of(flags) == VIDMM_WRITE) mm_.transfers.tell_of_write(resource, held.extent, flags);
    if ((flags & (VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC)) == VIDMM_LOCK_DISCARD) {
        mm_.events.send({.kind = VIDMM_EVENT_RENAMED}, &resource);
    }
    return {};
}

uint32_t Locks::index_for(Slot& resource, uint64_t cookie, bool Record::*condition) {
    const auto index = static_cast<uint32_t>(cookie);
    if (index >= records_.size() || records_[index].generation != cookie >> 32 ||
        records_[index].resource != resource.index || !(records_[index].*condition)) {
        fail(VIDMM_ERROR_NOT_LOCKED, "%s has no %s with cookie %#llx", describe(resource).data(),
             condition == &Record::is_locked ? "lock" : "outstanding rename", ull(cookie));
    }
    return index;
}

void Locks::unlock(Slot& resource, uint64_t cookie) {
    const uint32_t index = index_for(resource, cookie, &Record::is_locked);
    Record& record = records_[index];
    if (access_of(record.flags) == VIDMM_WRITE && !mm_.lost) {
        if (record.staging.slot != nullptr) {
            mm_.transfers.flush(record.staging, record.extent.size);
            mm_.transfers.copy(resource, record.body, VIDMM_WRITE, record.extent, record.staging);
        } else {
            mm_.transfers.flush(record.body.at(record.extent.region.offset), record.extent.size);
            mm_.readbacks.note_write(resource);
        }
    }
    set_locked(resource, record, false);
    if (!record.awaits_rename) return remove(index);
    drop_staging(record);
}

void Locks::end_rename(Slot& resource, uint64_t cookie, bool takes_effect) {
    const uint32_t index = index_for(resource, cookie, &Record::awaits_rename);
    Record& record = records_[index];
    record.awaits_rename = false;
    if (takes_effect) {
        mm_.renaming.make_current(resource, record.body);
        mm_.readbacks.note_write(resource);
        mm_.events.send({.kind = VIDMM_EVENT_RENAMED}, &resource);
    }
    if (!record.is_locked) remove(index);
}

void Locks::require_usable(Slot& resource) const {
    if (resource.locks == 0 || resource.is_mapped()) return;
    const Slot* storage = mm_.renaming.body_of(resource).slot;
    for (uint32_t index = resource.extra->newest_lock; index != kNone;
         index = records_[index].older) {
        const Record& record = records_[index];
        if (record.is_locked && record.body.slot == storage &&
            access_of(record.flags) == VIDMM_WRITE) {
            fail_on(resource, VIDMM_ERROR_LOCKED, "is locked for writing through a copy");
        }
    }
}

void Locks::end_all(Slot& resource) noexcept {
    while (resource.extra != nullptr && resource.extra->newest_lock != kNone) {
        remove(resource.extra->newest_lock);
    }
}

void Locks::flush_open_writes() const {
    if (unflushed_count_ == 0) return;
    for (const Record& record : records_) {
        // No batch sees a version before its rename, and another thread may be writing it.
        if (!record.is_locked || record.awaits_rename || !needs_flush(record)) continue;
        mm_.transfers.flush(record.body.at(record.extent.region.offset), record.extent.size);
    }
}

}  // namespace vidmm::core
