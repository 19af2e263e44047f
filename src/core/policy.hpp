// Which resources to give up first. Under the manager's lock.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

// Time is counted in ticks: one for each submission (see Usage::tick), and one for each frame.
struct Heat {
    uint32_t last_tick = 0;
    // A slowly fading maximum of the gaps between uses; 0 before the first.
    uint32_t period : 31 = 0;
    uint32_t is_paused : 1 = 0;  // See Usage.

    void note_use(uint32_t now) {
        constexpr uint32_t kLongest = INT32_MAX;
        const uint32_t gap = now - last_tick;
        if (gap == 0) return;
        last_tick = now;
        period = std::max(gap, period - (period + 7U) / 8) & kLongest;
    }
};

struct History {
    explicit History(HostMemory* memory) : heat(memory) {}
    [[nodiscard]] uint32_t age(uint32_t index) const { return now - heat[index].last_tick; }
    ChunkedArray<Heat> heat;  // By slot.
    uint32_t now = 0;
};

// It ranks the movable resources that are in video memory, and hears of the others' uses too.
class EvictionPolicy {
public:
    EvictionPolicy() = default;
    EvictionPolicy(const EvictionPolicy&) = delete;
    EvictionPolicy& operator=(const EvictionPolicy&) = delete;
    virtual ~EvictionPolicy() = default;

    // The one call that may fail. It comes before any other about the slot.
    virtual void begin(const Slot& slot) = 0;
    virtual void end(const Slot& slot) noexcept = 0;
    virtual void entered(const Slot& slot) noexcept = 0;
    virtual void left(const Slot& slot) noexcept = 0;
    // History still shows the use before this one.
    virtual void used(const Slot& slot, bool has_entered) noexcept = 0;
    // Between these two it hears nothing of a slot that has entered. Slots resume oldest first.
    virtual void pause(const Slot& slot) noexcept = 0;
    virtual void resume(const Slot& slot) noexcept = 0;
    // Before the uses of each tick.
    virtual void tick() noexcept = 0;
    // After the tick that lies between two frames.
    virtual void start_frame() noexcept = 0;

    // Fills in the slots that are cheapest to lose, lowest priority first, and returns how many.
    virtual size_t candidates(std::span<uint32_t> slots) noexcept = 0;
    // What losing a byte of it would cost, between 0 and 1, its priority aside.
    [[nodiscard]] virtual double value(const Slot& slot) const noexcept = 0;
};

Owned<EvictionPolicy> make_lru_policy(HostMemory* memory, const History& history);
Owned<EvictionPolicy> make_adaptive_policy(HostMemory* memory, const History& history);

}  // namespace vidmm::core
