#include "core/calls/tickets.hpp"

namespace vidmm::core {

Outcome Tickets::close(uint32_t queue, std::span<Batch* const> batches, vidmm_ticket& ticket) {
    if (tickets_[queue].is_unreported)
        fail(VIDMM_ERROR_TICKET_PENDING, "queue %u has a ticket that has not been reported", queue);
    uint64_t closing = 0;
    for (const Batch* batch : batches) closing |= batch->bit();
    streams_.land_finished();
    // This may refuse the batches, and then no upload may have gone ahead for them.
    VIDMM_TRY(declared_layouts_.prepare(batches));
    VIDMM_TRY(late_uploads_.queue_due(closing));

    const uint32_t transfer_queue = transfers_.of_queue(queue);
    const std::span<const Transfer> transfers = transfers_.available(transfer_queue);

    TimelineValues after{};
    if (config_.queue_count == 1) {
        // Everything that a batch could depend on is in this ticket or an earlier one.
        after = timelines_.submitted();
    } else {
        TimelineValues overwritten{};
        if (closing != 0) timelines_.raise(after, streams_.last_acquire(transfer_queue));
        for (const Batch* batch : batches) {
            timelines_.raise(after, batch->after);
            // A former member of its sets may have had an upload or a transition since.
            references_.for_each_held(
                *batch, [&](uint32_t index) { timelines_.raise(after, resources_[index].ready); });
            for (const uint32_t index : batch->referenced) {
                timelines_.raise(after, resources_[index].ready);
                if (transfers_.paging() != kNone && (batch->access_to(index) & VIDMM_WRITE) != 0)
                    timelines_.raise(overwritten, resources_[index].last_use);
            }
        }
        // The caller orders its own work, but knows nothing of what the paging queue is reading.
        if (transfers_.paging() != kNone) {
            const uint32_t paging = transfer_timeline(transfers_.paging());
            after[paging] = std::max(after[paging], overwritten[paging]);
        }
        if (!transfers.empty()) transfers_.add_dependencies(transfer_queue, after);
        if (!std::ranges::equal(after, timelines_.submitted(), std::less_equal{}))
            return Outcome::submit_first();
        timelines_.add_submissions(after);
    }

    for (const Batch* batch : batches) rings_.flush_writes(*batch);
    mappings_.flush_open_writes();
    timelines_.reserve_transfer_batch();
    const uint64_t value = timelines_.submitted()[queue] + 1;
    ticket = {.queue = queue,
              .paging = transfers.empty() ? nullptr
                                          : device_.record(queue, transfers, value,
                                                           timelines_.completed()[queue]),
              .signal_semaphore = device_.semaphore(queue),
              .signal_value = value};
    for (uint32_t other = 0; other < config_.queue_count; ++other) {
        if (other == queue || timelines_.passed({other, after[other]})) continue;
        ticket.wait_semaphores[ticket.wait_count] = device_.semaphore(other);
        ticket.wait_values[ticket.wait_count++] = after[other];
    }

    if (may_bind(ticket)) {
        TimelineValues before_binds{};
        transfers_.add_dependencies(transfer_queue, before_binds);
        timelines_.add_submissions(before_binds);
        device_.stage_binds(queue, transfers, before_binds);
    }
    Ticket& record = tickets_[queue] = {
        .is_unreported = true, .batches = closing, .submission = {{queue, value}, after}};
    record.submission.covers[queue] = value;
    if (!transfers.empty()) {
        record.transfers = transfers_.take(transfer_queue);
        timelines_.raise(record.submission.covers, record.transfers);
    }
    for (Batch* batch : batches) batch->serial.store(0, std::memory_order_relaxed);
    references_.set_closed(record.batches, true);
    return {};
}

uint64_t Tickets::batches_of(uint32_t queue, uint64_t value) const {
    const Ticket& ticket = tickets_[queue];
    if (!ticket.is_unreported || value != ticket.submission.point.value()) {
        fail(VIDMM_ERROR_STALE_HANDLE, "queue %u has no unreported ticket with value %llu", queue,
             ull(value));
    }
    return ticket.batches;
}

void Tickets::report(uint32_t queue, bool is_submitted) noexcept {
    Ticket& ticket = tickets_[queue];
    const Fence point = ticket.submission.point;
    ticket.is_unreported = false;
    references_.set_closed(ticket.batches, false);
    if (ticket.transfers != Fence{}) transfers_.finish(transfers_.of_queue(queue), is_submitted);
    if (!is_submitted) {
        for_each_bit(ticket.batches, [this](uint32_t number) {
            Batch& batch = references_.batch(number);
            batch.serial.store(batch.last_serial, std::memory_order_relaxed);
        });
        return;
    }
    timelines_.note_submitted(point);
    if (ticket.transfers != Fence{}) timelines_.note_transfers_submitted(ticket.transfers, point);
    references_.note_release();
    if (queue == paging_queue_of(config_)) return;
    ++events_.totals.submissions;
    vidmm_event event{.kind = VIDMM_EVENT_SUBMITTED, .queue = queue, .signal_value = point.value()};
    if (ticket.batches == 0) events_.emit(event);
    for_each_bit(ticket.batches, [&](uint32_t number) {
        event.batch = references_.batch(number).id();
        events_.emit(event);
        batches_.end(references_.batch(number), &ticket.submission);
    });
}

}  // namespace vidmm::core
