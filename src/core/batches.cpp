#include "core/manager.hpp"

namespace vidmm::core {

Batches::Batches(Manager& mm) : mm_(mm), all_(mm.memory), idle_(mm.memory) {
    all_.reserve(VIDMM_MAX_OPEN_BATCHES);
    idle_.reserve(VIDMM_MAX_OPEN_BATCHES);
}

Batch& Batches::begin(uint32_t queue) {
    if (idle_.empty()) {
        if (all_.size() == VIDMM_MAX_OPEN_BATCHES) {
            fail(VIDMM_ERROR_TOO_MANY, "%u batches are open already", VIDMM_MAX_OPEN_BATCHES);
        }
        const auto needs_lock = [this](vidmm_event_kind kind) -> const std::atomic<bool>& {
            return mm_.events.wants(kind) ? always_ : mm_.lost;
        };
        all_.push_back(make_owned<Batch>(mm_.memory, mm_, mm_.slots, needs_lock(VIDMM_EVENT_USED),
                                         needs_lock(VIDMM_EVENT_RENAMED), mm_.memory));
        all_.back()->number = static_cast<uint32_t>(all_.size() - 1);
        idle_.push_back(all_.back().get());
    }
    Batch& batch = *idle_.back();
    constexpr size_t kUsualNames = 256;
    batch.named.reserve(kUsualNames);
    make_room_to_name(batch);
    idle_.pop_back();
    active_ |= 1ULL << batch.number;
    batch.queue = queue;
    batch.begun_as = begun_count_++;
    batch.thread = std::this_thread::get_id();
    batch.serial.store(++batch.last_serial, std::memory_order_relaxed);
    for (const Cursor& cursor : batch.cursors) {
        if (cursor.chunk != nullptr) batch.try_name(cursor.chunk->index, VIDMM_READ);
    }
    return batch;
}

void Batches::abandon(Batch& batch) noexcept {
    // Its versions stay current, so what the CPU wrote to them has to reach later batches.
    mm_.attempt([&] { mm_.renaming.flush_writes(batch); });
    mm_.events.send({.kind = VIDMM_EVENT_ABANDONED, .batch = batch.id(), .queue = batch.queue});
    finish(batch, nullptr, {});
}

Outcome Batches::close(uint32_t queue, std::span<Batch* const> batches, vidmm_ticket& ticket) {
    if (tickets_[queue].is_unreported) {
        fail(VIDMM_ERROR_TICKET_PENDING, "queue %u has a ticket that has not been reported", queue);
    }
    const uint32_t lane = mm_.lanes.of_queue(queue);
    const std::span<const Transfer> transfers = mm_.lanes.available(lane);

    // With one queue, everything that a batch could depend on is in this ticket or an earlier one.
    Clock after{};
    if (mm_.config.queue_count > 1) {
        for (const Batch* batch : batches) {
            for (const uint32_t index : batch->named)
                mm_.timelines.raise(after, mm_.slots[index].ready);
        }
    }
    if (!transfers.empty()) mm_.lanes.add_dependencies(lane, after);
    if (!std::ranges::equal(after, mm_.timelines.submitted(), std::less_equal{})) {
        return Outcome::submit_first();
    }
    mm_.timelines.add_carriers(after);

    for (Batch* batch : batches) mm_.renaming.flush_writes(*batch);
    mm_.locks.flush_open_writes();
    mm_.timelines.reserve_flight();
    const uint64_t value = mm_.timelines.submitted()[queue] + 1;
    const uint64_t completed = mm_.timelines.completed()[queue];
    ticket = {.queue = queue,
              .paging = transfers.empty() ? nullptr
                                          : mm_.device.record(queue, transfers, value, completed),
              .signal_semaphore = mm_.device.semaphore(queue),
              .signal_value = value};
    for (uint32_t other = 0; other < mm_.config.queue_count; ++other) {
        if (other == queue || mm_.timelines.passed({other, after[other]})) continue;
        ticket.wait_semaphores[ticket.wait_count] = mm_.device.semaphore(other);
        ticket.wait_values[ticket.wait_count++] = after[other];
    }

    Ticket& record = tickets_[queue] = {.is_unreported = true, .covers = after};
    record.covers[queue] = value;
    if (mm_.config.queue_count == 1) {
        record.covers[lane_timeline(lane)] = mm_.timelines.submitted()[lane_timeline(lane)];
    }
    if (!transfers.empty()) {
        record.packet = mm_.lanes.take(lane);
        mm_.timelines.raise(record.covers, *record.packet);
    }
    for (Batch* batch : batches) {
        record.batches |= 1ULL << batch->number;
        batch->serial.store(0, std::memory_order_relaxed);
    }
    return {};
}

void Batches::report(uint32_t queue, uint64_t value, bool submitted) {
    Ticket& ticket = tickets_[queue];
    if (!ticket.is_unreported || value != mm_.timelines.submitted()[queue] + 1) {
        fail(VIDMM_ERROR_STALE_HANDLE, "queue %u has no unreported ticket with value %llu", queue,
             ull(value));
    }
    ticket.is_unreported = false;
    const Fence point(queue, value);
    if (submitted) mm_.timelines.note_submitted(point);
    if (ticket.packet) {
        mm_.lanes.finish(mm_.lanes.of_queue(queue), submitted);
        if (submitted) mm_.timelines.note_carried(*ticket.packet, point);
    }
    const auto tell_of = [&](uint64_t batch) {
        mm_.events.send(
            {.kind = VIDMM_EVENT_SUBMITTED, .batch = batch, .queue = queue, .signal_value = value});
    };
    if (submitted) {
        ++mm_.events.totals.submissions;
        if (ticket.batches != 0) mm_.upkeep.tick();
        if (ticket.batches == 0) tell_of(0);
    }
    for (uint64_t rest = ticket.batches; rest != 0; rest &= rest - 1) {
        Batch& batch = *all_[static_cast<size_t>(std::countr_zero(rest))];
        if (submitted) {
            tell_of(batch.id());
            finish(batch, &ticket, point);
        } else {
            batch.serial.store(batch.last_serial, std::memory_order_relaxed);
        }
    }
    if (submitted) mm_.upkeep.after_submission();
}

uint64_t Batches::closed() const noexcept {
    uint64_t batches = 0;
    for (const Ticket& ticket : tickets_) batches |= ticket.is_unreported ? ticket.batches : 0;
    return batches;
}

uint64_t Batches::begun_before_or_by(uint64_t count, std::thread::id thread) const noexcept {
    uint64_t batches = 0;
    for (const Owned<Batch>& batch : all_) {
        if (batch->begun_as < count || batch->thread == thread) batches |= 1ULL << batch->number;
    }
    return batches & active_;
}

void Batches::stamp(Fence& fence, const Ticket& ticket, Fence point) noexcept {
    fence = mm_.timelines.within(fence, ticket.covers) ? point : mm_.timelines.join(fence, point);
}

void Batches::release_held(const Batch& batch, const Ticket* ticket, Fence point) noexcept {
    for (uint32_t* link = &first_held_; *link != kNone;) {
        Slot& slot = mm_.slots[*link];
        Extra& extra = *slot.extra;
        if ((extra.held_by >> batch.number & 1) != 0 && ticket != nullptr) {
            stamp(slot.last_use, *ticket, point);
            if (slot.flags.gpu_writable) {
                stamp(slot.last_write, *ticket, point);
                mm_.readbacks.note_write(slot, &batch);
            }
        }
        extra.held_by &= ~(1ULL << batch.number);
        if (extra.held_by != 0) {
            link = &extra.next_held;
            continue;
        }
        *link = extra.next_held;
        slot.flags.held = false;
        mm_.lifetime.on_unnamed(slot);
    }
}

void Batches::settle(Batch& batch, Slot& slot, const Ticket* ticket, Fence point) noexcept {
    const std::atomic_ref own(batch.marks[slot.index]);
    const uint8_t mark = own.load(std::memory_order_relaxed);
    const uint64_t bits = slot.bits();
    const bool is_alive = (bits & state::kAlive) != 0;
    if (ticket != nullptr) {
        stamp(slot.last_use, *ticket, point);
        if ((mark & VIDMM_WRITE) != 0) stamp(slot.last_write, *ticket, point);
        if (slot.is_movable() && is_alive && slot.block != nullptr) mm_.upkeep.note_use(slot);
    }
    if ((mark & (VIDMM_WRITE | kMarkRenamed)) != 0 && is_alive) {
        mm_.readbacks.note_write(slot, &batch);
        if ((bits & state::kDynamic) != 0) mm_.renaming.settle(slot);
    }
    own.store(0, std::memory_order_relaxed);
    if (!is_alive) mm_.lifetime.on_unnamed(slot);
}

// The usual case: read again on the same queue, and nothing else to be told of it. Returns the
// names from the first that is not such.
std::span<const uint32_t> Batches::settle_rereads(std::span<uint8_t> marks,
                                                  std::span<const uint32_t> names,
                                                  Fence point) noexcept {
    const SlotTable& slots = mm_.slots;
    const Usage::Shortcut shortcut(mm_.usage);
    auto at = names.begin();
    for (; at != names.end(); ++at) {
        const uint32_t index = *at;
        Slot& slot = slots[index];
        const std::atomic_ref own(marks[index]);
        if (own.load(std::memory_order_relaxed) != VIDMM_READ ||
            slot.last_use.timeline() != point.timeline() ||
            (slot.bits() & (state::kAlive | state::kDynamic)) != state::kAlive ||
            (slot.is_movable() && !shortcut.note_use(index))) {
            break;
        }
        slot.last_use = point;
        own.store(0, std::memory_order_relaxed);
    }
    return {at, names.end()};
}

// Without a ticket the batch was abandoned.
void Batches::finish(Batch& batch, const Ticket* ticket, Fence point) noexcept {
    batch.serial.store(0, std::memory_order_relaxed);
    release_held(batch, ticket, point);
    for (std::span<const uint32_t> rest = batch.named; !rest.empty(); rest = rest.subspan(1)) {
        if (ticket != nullptr) rest = settle_rereads(batch.marks, rest, point);
        if (rest.empty()) break;
        settle(batch, mm_.slots[rest[0]], ticket, point);
    }
    batch.named.clear();
    active_ &= ~(1ULL << batch.number);
    idle_.push_back(&batch);
    mm_.renaming.finish_writes(batch);
    mm_.offers.discard_if_testing();
}

}  // namespace vidmm::core
