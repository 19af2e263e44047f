// What the manager remembers of a request that is waiting for room, from one call to the next.
// Under the manager's lock.
//
// A reservation claims bytes of budget, the blocks that are being emptied for them, and the
// resources that the retry will need too. Nothing else is placed in that room, and batches that
// begin later do not keep those blocks busy.
#pragma once

#include <chrono>

#include "core/resource/backings.hpp"

namespace vidmm::core {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are few, grouped by meaning.
struct Reservation {
    explicit Reservation(HostMemory* memory) : kept(memory) {}

    uint16_t id = 0;  // What its blocks, resources and calls know it by. Never 0.
    // Tells its request from others: a retry has the same key, on whichever thread it comes.
    uint64_t key = 0;
    bool is_video = true;
    uint64_t age = 0;  // Older ones have lower numbers, and go first.
    // Of the request's last call.
    std::thread::id thread;
    std::chrono::steady_clock::time_point asked_at;
    uint64_t asked_frame = 0;

    // The claim, which `Reservations::release` ends.
    bool holds_room = false;
    Limits limits = Limits::estimated;
    Amounts demand{};          // Budget that it has yet to take.
    Amounts new_bytes{};       // The part of that which is not for `kept`.
    Amounts page_out_bytes{};  // The part that is for what has to leave its blocks.
    Vector<vidmm_resource> kept;
    bool kept_may_leave = true;  // For a while, to come back with the request.
    uint64_t horizon = 0;        // Batches that began before this count may keep its blocks busy.
    vidmm_resource cause = 0;    // The resource that the room is for.
    bool is_optional = false;    // For a promotion, which no call is waiting for.

    // What bounds the request's rounds.
    struct Round {
        uint32_t number = 0;  // Of the current plan.
        uint64_t begun_count = 0;
        uint64_t frame = 0;
        TimelineValues submitted{};
    };
    Round last_round;
    uint32_t plans = 0;
    uint32_t crowded_batches = 0;  // That it did not fit beside.
    uint64_t last_crowded_batch = 0;
    bool was_deferred = false;
    bool was_cancelled = false;  // Another request took its claim.
    bool has_yielded = false;    // To an older one.
    bool is_over = false;        // Unless its call goes on.
};

struct ReservationsParts {
    const Timelines& timelines_;
    const Budget& budget_;
    Blocks& blocks_;
    const ResourceTable& resources_;
    Backings& backings_;
};

class Reservations : ReservationsParts {
public:
    Reservations(HostMemory* memory, ReservationsParts parts)
        : ReservationsParts(parts), all_(memory) {}

    [[nodiscard]] bool empty() const { return all_.empty(); }
    // Oldest first.
    [[nodiscard]] const Vector<Owned<Reservation>>& all() const { return all_; }
    [[nodiscard]] Reservation& get(uint32_t id) const;
    [[nodiscard]] Reservation* find(uint64_t key, bool is_video) const;
    // Also notes that the request has been made again.
    Reservation& find_or_add(uint64_t key, bool is_video);
    // Whether its thread seems to have given the request up.
    [[nodiscard]] static bool is_abandoned(const Reservation& reservation);

    // Keeps the resource in video memory for the retry, unless another reservation does.
    static void keep(Reservation& reservation, Resource& resource);
    // The budget that must be left for all reservations but one, beyond what their blocks will
    // bring.
    [[nodiscard]] Amounts outstanding(uint32_t except) const;

    [[nodiscard]] bool has_blocks(const Reservation& reservation) const;
    void reopen_blocks(const Reservation& reservation) noexcept;
    void release(Reservation& reservation) noexcept;
    template <class Condition>
    void remove_if(Condition condition) noexcept {
        // One at a time, since the condition may look at the others.
        for (auto one = all_.begin(); one != all_.end();) {
            const bool is_removed = condition(**one);
            if (is_removed) release(**one);
            one = is_removed ? all_.erase(one) : one + 1;
        }
    }
    // Once a frame: removes those that no one has come back for.
    void age() noexcept;

private:
    Vector<Owned<Reservation>> all_;
    uint64_t next_age_ = 0;
};

}  // namespace vidmm::core
