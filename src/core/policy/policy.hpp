// Which resources to evict first. A policy knows only ids, sizes, priorities and ticks.
#pragma once

#include <span>

#include "core/base/base.hpp"

namespace vidmm::core {

constexpr size_t kPriorities = 5;

constexpr uint8_t priority_rank(int priority) {
    return static_cast<uint8_t>(priority - VIDMM_PRIORITY_MINIMUM);
}

// Time is counted in ticks: one for each submission (see Ranking::tick), and one for each frame.
struct History {
    struct Entry {
        uint32_t last_tick = 0;
        uint32_t period =
            0;  // A slowly fading maximum of the gaps between uses; 0 before the first.
        uint8_t priority_rank = 0;
        bool is_member = false;     // Of a set.
        bool is_candidate = false;  // For eviction.
        bool is_paused = false;     // See Ranking.

        void note_use(uint32_t now) {
            const uint32_t gap = now - std::exchange(last_tick, now);
            if (gap != 0) period = std::max(gap, period - (period + 7) / 8);
        }
    };

    explicit History(HostMemory* memory) : entries(memory) {}
    [[nodiscard]] uint32_t age(uint32_t id) const { return now - entries[id].last_tick; }

    ChunkedArray<Entry> entries;  // By id.
    uint32_t now = 0;
};

// It orders the candidates for eviction, and hears of the other resources' uses too.
class EvictionPolicy {
public:
    EvictionPolicy() = default;
    EvictionPolicy(const EvictionPolicy&) = delete;
    EvictionPolicy& operator=(const EvictionPolicy&) = delete;
    virtual ~EvictionPolicy() = default;

    // The one call that may fail. It comes before any other about the id.
    virtual void begin(uint32_t id) = 0;
    virtual void end(uint32_t id) noexcept = 0;
    // The id becomes a candidate, or stops being one.
    virtual void entered(uint32_t id) noexcept = 0;
    virtual void left(uint32_t id) noexcept = 0;
    // History still shows the use before this one.
    virtual void used(uint32_t id, uint64_t bytes, bool has_entered) noexcept = 0;
    // Between these two it hears nothing of a candidate. Candidates resume oldest first.
    virtual void pause(uint32_t id) noexcept = 0;
    virtual void resume(uint32_t id) noexcept = 0;
    // Before the uses of each tick.
    virtual void tick() noexcept = 0;
    // After the tick that lies between two frames.
    virtual void start_frame() noexcept = 0;

    // Fills in the ids that are cheapest to lose, lowest priority first, and returns how many.
    virtual size_t candidates(std::span<uint32_t> ids) noexcept = 0;
    // What losing a byte of it would cost, between 0 and 1, its priority aside.
    [[nodiscard]] virtual double value(uint32_t id) const noexcept = 0;
};

Owned<EvictionPolicy> make_lru_policy(HostMemory* memory, const History& history);
Owned<EvictionPolicy> make_adaptive_policy(HostMemory* memory, const History& history);

}  // namespace vidmm::core
