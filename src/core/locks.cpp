#include <tuple>

#include "core/manager.hpp"

namespace vidmm::core {
namespace {

constexpr uint32_t access_of(uint32_t flags) {
    return (flags & VIDMM_LOCK_READ_ONLY) != 0 ? VIDMM_READ : VIDMM_WRITE;
}

bool is_same_region(const vidmm_region& a, const vidmm_region& b) {
    const auto fields = [](const vidmm_region& r) {
        return std::tie(r.offset, r.size, r.mip, r.layer, r.aspect, r.x, r.y, r.z, r.width,
                        r.height, r.depth);
    };
    return fields(a) == fields(b);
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
    if (added.is_prefetch) ++prefetch_count_;
    return index;
}

void Locks::remove(uint32_t index) noexcept {
    Record& record = records_[index];
    Slot& resource = mm_.slots[record.resource];
    if (record.is_locked) set_locked(resource, record, false);
    if (record.is_prefetch) --prefetch_count_;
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
    if (staging->count == 0) return mm_.lifetime.retire(*staging);
    --staging->count;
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

uint32_t Locks::find_prefetch(const Slot& resource, const vidmm_region& region) const {
    uint32_t index = resource.extra->newest_lock;
    while (index != kNone && !(records_[index].is_prefetch &&
                               is_same_region(records_[index].extent.region, region))) {
        index = records_[index].older;
    }
    return index;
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
    const Slot& tracker = body.slot->role == Role::chunk ? resource : *body.slot;
    // An open batch has just made this version, so the fences are those of older ones.
    const bool is_fresh = no_overwrite && mm_.batches.naming(tracker.index, kMarkRenamed) != 0;
    const Fence busy =
        no_overwrite ? tracker.ready : mm_.transfers.conflicts(resource, body, access);
    if (!is_fresh && !mm_.timelines.passed(busy)) return Outcome::wait_for(busy);

    // Invalidating drops the CPU's unflushed writes, so those go out first.
    const bool only_cpu_wrote =
        is_fresh || (no_overwrite && resource.is(state::kDynamic) && tracker.last_write == Fence{});
    if (!body.slot->block->coherent && !only_cpu_wrote) {
        if (resource.locks != 0) flush_open_writes();
        mm_.transfers.invalidate({body.slot, body.skip + record.extent.region.offset},
                                 record.extent.size);
    }
    mm_.residency.initialize(*body.slot);
    if (body.slot != &resource) mm_.renaming.ref(*body.slot);
    return {};
}

// Two copies of the same bytes would each go back whole, and the second would undo the first.
bool Locks::share_copy(Slot& resource, Record& record) {
    if (resource.locks == 0) return false;
    const vidmm_region& region = record.extent.region;
    bool overlaps = false;
    for (uint32_t index = resource.extra->newest_lock; index != kNone;
         index = records_[index].older) {
        const Record& held = records_[index];
        if (!held.is_locked || access_of(held.flags) != VIDMM_WRITE ||
            held.body.slot != record.body.slot) {
            continue;
        }
        if (packs_inside(resource, region, held.extent.region)) {
            record.staging = held.staging;
            record.staging.skip += region.offset - held.extent.region.offset;
            ++record.staging.slot->count;
            if (record.body.slot != &resource) mm_.renaming.ref(*record.body.slot);
            return true;
        }
        overlaps = overlaps || regions_overlap(resource, region, held.extent.region);
    }
    if (overlaps && access_of(record.flags) == VIDMM_WRITE) {
        fail_on(resource, VIDMM_ERROR_LOCKED,
                "is locked for writing through a copy of a region that partly overlaps this one");
    }
    return false;
}

// Sets `index` if it has added the record itself.
Outcome Locks::lock_copy(Slot& resource, Record& record, uint32_t& index) {
    const uint32_t access = access_of(record.flags);
    Body& body = record.body;
    if (const Outcome reached = mm_.transfers.reach(resource, body); !reached.ok()) return reached;
    if (mm_.transfers.is_named(resource, body, access)) return Outcome::submit_first();
    if (share_copy(resource, record)) return {};

    index = find_prefetch(resource, record.extent.region);
    if (index != kNone && records_[index].set_writes != mm_.sets.writes(resource)) {
        remove(std::exchange(index, kNone));
    }
    if (index == kNone) {
        const Outcome staged =
            mm_.transfers.stage(resource, record.extent, VIDMM_INTENT_READBACK, record.staging);
        if (!staged.ok()) return staged;
        Retiring retiring(mm_.lifetime, *record.staging.slot);
        if (const Outcome reached = mm_.transfers.reach(resource, body); !reached.ok())
            return reached;
        if (const Outcome admitted = mm_.transfers.admit(resource, body, VIDMM_READ);
            !admitted.ok()) {
            return admitted;
        }
        // What was never written needs no copy.
        if (body.slot->flags.initialized) {
            mm_.transfers.copy(resource, body, VIDMM_READ, record.extent, record.staging);
        }
        retiring.keep();
        if (body.slot != &resource) mm_.renaming.ref(*body.slot);
        record.is_prefetch = true;
        record.set_writes = mm_.sets.writes(resource);
        index = add(resource, record);
    }

    Record& found = records_[index];
    const Fence copied = found.staging.slot->last_use;
    if (!mm_.timelines.passed(copied)) {
        return mm_.events.blame(Outcome::wait_for(copied), VIDMM_REASON_READ_BACK,
                                resource.handle());
    }
    if (access == VIDMM_WRITE) {
        // The unlock cannot ask for a submit, so nothing may stand in the way of its copy.
        if (!mm_.batches.claim(*body.slot) || !mm_.transfers.admit(resource, body, access).ok()) {
            return Outcome::submit_first();
        }
    }
    mm_.transfers.invalidate(found.staging, found.extent.size);
    found.is_prefetch = false;
    found.flags = record.flags;
    --prefetch_count_;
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
    std::optional<Retiring> staging;
    if (resource.is_image()) {
        const Outcome staged =
            mm_.transfers.stage(resource, record.extent, VIDMM_INTENT_UPLOAD, record.staging);
        if (!staged.ok()) return staged;
        staging.emplace(mm_.lifetime, *record.staging.slot);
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
    }
    record.awaits_rename = is_async;
    if (!is_async) mm_.renaming.make_current(resource, record.body);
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

    uint32_t index = kNone;
    const Outcome outcome = (flags & VIDMM_LOCK_DISCARD) != 0 ? lock_fresh(resource, record)
                            : is_copy                         ? lock_copy(resource, record, index)
                                                              : lock_in_place(resource, record);
    if (!outcome.ok()) return mm_.events.blame(outcome, VIDMM_REASON_BUSY, resource.handle());
    if (index == kNone) index = add(resource, record);
    Record& held = records_[index];
    set_locked(resource, held, true);
    const Body start =
        is_copy ? held.staging : Body{held.body.slot, held.body.skip + held.extent.region.offset};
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
            mm_.transfers.flush({record.body.slot, record.body.skip + record.extent.region.offset},
                                record.extent.size);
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

void Locks::drop_prefetches_of(Slot& resource) noexcept {
    for (uint32_t index = resource.extra->newest_lock; index != kNone;) {
        const uint32_t current = std::exchange(index, records_[index].older);
        if (records_[current].is_prefetch) remove(current);
    }
}

void Locks::drop_all_prefetches() noexcept {
    for (uint32_t index = 0; index < records_.size() && prefetch_count_ != 0; ++index) {
        if (records_[index].is_prefetch) remove(index);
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
        mm_.transfers.flush({record.body.slot, record.body.skip + record.extent.region.offset},
                            record.extent.size);
    }
}

}  // namespace vidmm::core
