// The part of Batches that names resources under the lock.
#include "core/manager.hpp"

namespace vidmm::core {

void Batches::make_room_to_name(Batch& batch) {
    if (batch.marks.size() < mm_.slots.size()) {
        batch.marks.resize(mm_.slots.size() + mm_.slots.size() / 2);
    }
    reserve_more(batch.named, 2);
}

void Batches::name(Batch& batch, Slot& slot, uint8_t mark) {
    make_room_to_name(batch);
    batch.try_name(slot.index, mark);
}

void Batches::unname(Batch& batch, size_t first) noexcept {
    while (batch.named.size() > first) {
        const uint32_t index = batch.named.back();
        batch.named.pop_back();
        std::atomic_ref(batch.marks[index]).store(0, std::memory_order_relaxed);
        mm_.lifetime.on_unnamed(mm_.slots[index]);
    }
}

uint64_t Batches::naming(uint32_t index, uint8_t marks) const noexcept {
    uint64_t result = 0;
    for (uint64_t rest = active_; rest != 0; rest &= rest - 1) {
        const auto number = static_cast<size_t>(std::countr_zero(rest));
        if ((all_[number]->mark_of(index) & marks) != 0) result |= 1ULL << number;
    }
    return result;
}

bool Batches::claim(Slot& slot) const noexcept {
    if (names(slot)) return false;
    slot.close();
    return !names(slot);
}

void Batches::hold(Slot& slot, uint64_t batches) noexcept {
    if (batches == 0) return;
    if (!slot.flags.held) slot.extra->next_held = std::exchange(first_held_, slot.index);
    slot.flags.held = true;
    slot.extra->held_by |= batches;
}

vidmm_binding Batches::binding_of(const Slot& resource, Body body) {
    vidmm_binding binding{};
    if (resource.kind == VIDMM_KIND_BUFFER) {
        binding.buffer = body.slot->buffer_range(body.skip, resource.size);
    } else if (resource.is_image()) {
        binding.image = body.slot->image_handles();
    }
    return binding;
}

Outcome Batches::check_usable(Slot& resource, uint64_t kind) {
    if (resource.kind == VIDMM_KIND_GROUP || (resource.bits() & kind) != kind) {
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "is not of a kind that this call can name");
    }
    mm_.sharing.admit(resource);
    Offers::require_not_offered(resource);
    mm_.locks.require_usable(resource);
    Residency::require_known_layout(resource);
    if (resource.flags.in_transit) return Outcome::submit_first();
    return resource.is(state::kDynamic) ? mm_.renaming.ensure_version(resource) : Outcome{};
}

vidmm_binding Batches::name_ready(Batch& batch, Slot& resource, uint32_t access) {
    const auto mark = static_cast<uint8_t>(access | VIDMM_READ);
    const Body body = mm_.renaming.body_of(resource);
    Slot& storage = *body.slot;
    if (resource.kind != VIDMM_KIND_SET) mm_.residency.prepare(storage);
    name(batch, resource, mark);
    name(batch, storage, mark);
    if (!storage.guards_pointer()) storage.open();
    if (!resource.guards_pointer()) resource.open();
    return binding_of(resource, body);
}

void Batches::tell_of_uses(const Batch& batch,
                           std::span<const vidmm_use_item> items) const noexcept {
    for (const vidmm_use_item& item : items) {
        const Slot& resource = mm_.slots[index_of(item.resource)];
        const vidmm_event event{.kind = VIDMM_EVENT_USED,
                                .batch = batch.id(),
                                .queue = batch.queue,
                                .access = item.access};
        mm_.events.send(event, &resource);
        if (resource.kind != VIDMM_KIND_SET) continue;
        for (const uint32_t member : resource.extra->members)
            mm_.events.send(event, &mm_.slots[member]);
    }
}

Outcome Batches::use(Batch& batch, std::span<const vidmm_use_item> items, uint64_t kind,
                     vidmm_binding* bindings) {
    const size_t first = batch.named.size();
    Company company{.batch = &batch, .first_name = first};
    uint64_t alignment = kRangeUnit;
    for (const vidmm_use_item& item : items) {
        Slot& resource = mm_.slots.resolve(item.resource);
        if (const Outcome usable = check_usable(resource, kind); !usable.ok()) return usable;
        alignment = std::max(alignment, resource.alignment());
    }
    alignment = std::max(alignment, std::min(mm_.heaps.topology().granularity, 4 * kKiB));
    const auto storage_of = [this](const vidmm_use_item& item) -> Slot& {
        return *mm_.renaming.body_of(mm_.slots[index_of(item.resource)]).slot;
    };

    // A pinned resource that has lost its storage goes first, while the others can still make way.
    for (const vidmm_use_item& item : items) {
        Slot& storage = storage_of(item);
        if (storage.is_movable() || Residency::is_usable(storage)) continue;
        const Outcome placed = mm_.residency.make_usable(storage, {});
        if (!placed.ok()) return placed;
    }

    // All are named first, so that paging in the rest does not push out what is in place.
    const auto bytes_of = [alignment](const Slot& storage) {
        return storage.flags.needs_video ? align_up(storage.size, alignment) : 0;
    };
    for (const vidmm_use_item& item : items) {
        Slot& storage = storage_of(item);
        if (batch.mark_of(storage.index) != 0) continue;
        name(batch, storage, VIDMM_READ);
        const bool is_absent = !Residency::is_usable(storage);
        if (is_absent) company.absent[Company::sort_of(storage)] += bytes_of(storage);
        if (is_absent || (storage.is_movable() && !storage.is_member() && storage.locks == 0)) {
            company.total += bytes_of(storage);
        }
    }

    // Those with no choice go before those that could do without video memory.
    // One sort at a time, since a new block is made just large enough for the rest of its sort.
    const size_t last_turn = company.absent.size();
    for (size_t turn = 0; turn <= last_turn; ++turn) {
        for (const vidmm_use_item& item : items) {
            Slot& storage = storage_of(item);
            const size_t own = storage.flags.needs_video ? Company::sort_of(storage) : last_turn;
            if (own != turn || Residency::is_usable(storage)) continue;
            const Outcome placed = mm_.residency.make_usable(storage, company);
            if (!placed.ok()) return placed;
            uint64_t& absent = company.absent[Company::sort_of(storage)];
            absent = minus(absent, bytes_of(storage));
        }
    }
    for (size_t i = 0; bindings != nullptr && i < items.size(); ++i) {
        Slot& resource = mm_.slots[index_of(items[i].resource)];
        const Outcome copied = mm_.transfers.await_copy(resource, mm_.renaming.body_of(resource));
        if (!copied.ok()) return copied;
    }
    for (size_t i = 0; i < items.size(); ++i) {
        Slot& resource = mm_.slots[index_of(items[i].resource)];
        const vidmm_binding binding = name_ready(batch, resource, items[i].access);
        if (bindings != nullptr) bindings[i] = binding;
    }
    if (mm_.events.wants(VIDMM_EVENT_USED)) tell_of_uses(batch, items);
    return {};
}

}  // namespace vidmm::core
