// Open batches, the tickets that they leave in, and what is settled when those are reported.
//
// A batch goes on naming its resources while its ticket is unreported. Every queue point in a
// slot's fences has therefore been submitted.
#pragma once

#include <optional>

#include "core/batch.hpp"

namespace vidmm::core {

class Batches {
public:
    explicit Batches(Manager& mm);

    Batch& begin(uint32_t queue);
    void abandon(Batch& batch) noexcept;

    // What Batch::try_use could not do. `kind` is a state flag that each item must have, or 0.
    Outcome use(Batch& batch, std::span<const vidmm_use_item> items, uint64_t kind,
                vidmm_binding* bindings);
    [[nodiscard]] static vidmm_binding binding_of(const Slot& resource, Body body);
    // Lets Batch::try_name succeed twice.
    void make_room_to_name(Batch& batch);
    void name(Batch& batch, Slot& slot, uint8_t mark);
    // Takes back the names from position `first` on.
    void unname(Batch& batch, size_t first) noexcept;
    // Takes those names back before `step`, and again unless it succeeds.
    template <class Step>
    Outcome all_or_none(Batch& batch, size_t first, Step step);

    Outcome close(uint32_t queue, std::span<Batch* const> batches, vidmm_ticket& ticket);
    void report(uint32_t queue, uint64_t value, bool submitted);

    // The open and unreported batches that have any of `marks` on the slot, as a mask.
    [[nodiscard]] uint64_t naming(uint32_t index, uint8_t marks = VIDMM_READ) const noexcept;
    [[nodiscard]] bool names(const Slot& slot) const noexcept {
        return slot.flags.held || slot.flags.being_read || naming(slot.index) != 0;
    }
    // Closes the slot to lock-free use. False if a batch got there first.
    bool claim(Slot& slot) const noexcept;
    // Has these batches keep a slot that they reach without naming it. It has its Extra.
    void hold(Slot& slot, uint64_t batches) noexcept;
    [[nodiscard]] uint64_t active() const { return active_; }
    [[nodiscard]] uint64_t begun_count() const { return begun_count_; }
    // Masks of batches: those in a ticket that is unreported, and those that are among the first
    // `count` to begin or were begun by `thread`.
    [[nodiscard]] uint64_t closed() const noexcept;
    [[nodiscard]] uint64_t begun_before_or_by(uint64_t count,
                                              std::thread::id thread) const noexcept;

    template <class Visit>
    void for_idle(Visit visit) {
        for (Batch* batch : idle_) visit(*batch);
    }

private:
    struct Ticket {
        bool is_unreported = false;
        uint64_t batches = 0;
        std::optional<Fence> packet;
        Clock covers{};  // What has passed once it has.
    };

    Outcome check_usable(Slot& resource, uint64_t kind);
    vidmm_binding name_ready(Batch& batch, Slot& resource, uint32_t access);
    void tell_of_uses(const Batch& batch, std::span<const vidmm_use_item> items) const noexcept;
    [[gnu::noinline]] void settle(Batch& batch, Slot& slot, const Ticket* ticket,
                                  Fence point) noexcept;
    std::span<const uint32_t> settle_rereads(std::span<uint8_t> marks,
                                             std::span<const uint32_t> names, Fence point) noexcept;
    void finish(Batch& batch, const Ticket* ticket, Fence point) noexcept;
    void release_held(const Batch& batch, const Ticket* ticket, Fence point) noexcept;
    void stamp(Fence& fence, const Ticket& ticket, Fence point) noexcept;

    Manager& mm_;
    Vector<Owned<Batch>> all_;  // By number.
    Vector<Batch*> idle_;
    const std::atomic<bool> always_{true};
    uint64_t active_ = 0;
    uint64_t begun_count_ = 0;
    uint32_t first_held_ = kNone;
    std::array<Ticket, kMaxQueues> tickets_;
};

template <class Step>
Outcome Batches::all_or_none(Batch& batch, size_t first, Step step) {
    unname(batch, first);
    try {
        const Outcome outcome = step();
        if (!outcome.ok()) unname(batch, first);
        return outcome;
    } catch (...) {
        unname(batch, first);
        throw;
    }
}

}  // namespace vidmm::core
