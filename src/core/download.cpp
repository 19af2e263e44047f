// The part of Readbacks that copies a resource's bytes into the caller's memory.
#include <cstring>

#include "core/manager.hpp"

namespace vidmm::core {

// False if a batch may have written the bytes meanwhile.
bool Readbacks::copy_in_place(Slot& resource, Body body, const Extent& extent, void* data) {
    const std::array held{&resource, body.slot};
    for (Slot* slot : held) mm_.slots.extra(*slot);
    const Clock submitted = mm_.timelines.submitted();
    const Fence written = resource.last_write;

    // Like a batch's name, this keeps the storage alive and in place, and the CPU's writes off it.
    for (Slot* slot : held) slot->flags.being_read = ++slot->extra->readers != 0;
    ++reading_count_;
    mm_.staging.copy(data, Transfers::pointer(body.at(extent.region.offset)), extent.size);
    --reading_count_;
    for (Slot* slot : held) slot->flags.being_read = --slot->extra->readers != 0;

    const bool is_written =
        resource.is(state::kAlive) &&
        ((mm_.transfers.naming(resource, body, VIDMM_READ) & mm_.batches.closed()) != 0 ||
         resource.last_write != written ||
         (resource.is_member() && mm_.timelines.submitted() != submitted));
    if (body.slot != &resource) mm_.lifetime.on_unnamed(*body.slot);
    mm_.lifetime.on_unnamed(resource);
    return !is_written;
}

std::optional<Outcome> Readbacks::read_in_place(Slot& resource, const Extent& extent, void* data,
                                                bool must) {
    // Even from uncached memory, this much takes less time than a submission.
    constexpr uint64_t kShortRead = 4 * kKiB;
    for (bool may_unlock = true;; may_unlock = false) {
        Body body;
        if (const Outcome reached = mm_.transfers.reach(resource, body); !reached.ok())
            return reached;
        const auto reads_in_place = [&](const Request& request) {
            return request.reads_in_place && is_own(request, resource, extent);
        };
        if (!must && extent.size > kShortRead && !mm_.transfers.is_read_in_place(resource, body) &&
            std::ranges::none_of(requests_, reads_in_place)) {
            return {};
        }

        const Fence writes = mm_.transfers.conflicts(resource, body, VIDMM_READ);
        const bool is_named = mm_.transfers.is_named(resource, body, VIDMM_READ);
        if (is_named || !mm_.timelines.passed(writes)) {
            Request& request = resume(resource, extent, true);
            if (!must && request.lags && mm_.transfers.can_copy(resource, extent, VIDMM_READ))
                return {};
            // This notes a writer that came later.
            static_cast<void>(has_earlier_writers(request, body));
            return is_named ? Outcome::submit_first() : Outcome::wait_for(writes);
        }
        remove_own(resource, extent);
        const Body source = body.at(extent.region.offset);
        mm_.transfers.refresh(resource, source, extent.size);
        if (!may_unlock) std::memcpy(data, Transfers::pointer(source), extent.size);
        if (!may_unlock || copy_in_place(resource, body, extent, data)) return Outcome{};
    }
}

Outcome Readbacks::download(Slot& resource, const vidmm_region& region, void* data, uint64_t size) {
    const Extent extent = Transfers::measure(resource, region);
    Transfers::require_size(resource, extent, size);
    const vidmm_resource handle = resource.handle();
    if (!resource.is_mapped()) {
        mm_.transfers.require_copy(resource, extent, VIDMM_READ);
    } else if (const std::optional<Outcome> read = read_in_place(resource, extent, data, false)) {
        return mm_.events.blame(*read, VIDMM_REASON_BUSY, handle);
    }
    if (const Body held = mm_.locks.copy_holding(resource, extent.region); held.slot != nullptr) {
        std::memcpy(data, Transfers::pointer(held), size);
        return {};
    }
    Body staging;
    Outcome fetched;
    try {
        fetched = fetch(resource, extent, true, staging);
    } catch (const Error& error) {
        // A slow read is better than none.
        if (!resource.is_mapped() || !error.lacks_room()) throw;
        return read_in_place(resource, extent, data, true).value_or(Outcome{});
    }
    if (!fetched.ok()) return mm_.events.blame(fetched, VIDMM_REASON_BUSY, handle);
    // From here on the resource is not needed, and another thread may do as it likes with it.
    mm_.staging.note_locked(*staging.slot);
    mm_.staging.copy(data, Transfers::pointer(staging), size);
    mm_.staging.note_unlocked(*staging.slot);
    mm_.staging.retire(*staging.slot);
    return {};
}

}  // namespace vidmm::core
