// Closing batches into a ticket, which is all that one vkQueueSubmit needs, and taking the report
// of how that went. Under the manager's lock.
#pragma once

#include "core/calls/batches.hpp"

namespace vidmm::core {

struct TicketsParts {
    const vidmm_manager_desc& config_;
    Device& device_;
    Events& events_;
    Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    References& references_;
    Streams& streams_;
    DeclaredLayouts& declared_layouts_;
    const Mappings& mappings_;
    LateUploads& late_uploads_;
    const Rings& rings_;
    Batches& batches_;
};

class Tickets : TicketsParts {
public:
    explicit Tickets(const TicketsParts& parts) : TicketsParts(parts) {}

    Outcome close(uint32_t queue, std::span<Batch* const> batches, vidmm_ticket& ticket);
    // Fails unless the queue has an unreported ticket with that value. Returns its batches as a
    // mask.
    [[nodiscard]] uint64_t batches_of(uint32_t queue, uint64_t value) const;
    // If it was submitted its batches end, and else they are open again.
    void report(uint32_t queue, bool is_submitted) noexcept;

    // The paging queue only copies: a page is rebound when its move takes effect.
    [[nodiscard]] bool may_bind(const vidmm_ticket& ticket) const {
        return device_.topology().sparse_address_space != 0 && ticket.paging != nullptr &&
               ticket.queue != paging_queue_of(config_);
    }

private:
    struct Ticket {
        bool is_unreported = false;
        uint64_t batches = 0;
        Fence transfers;  // The transfer batch that it carries, if any.
        Submission submission;
    };

    std::array<Ticket, kMaxQueues> tickets_;
};

}  // namespace vidmm::core
