// How hot each movable resource is, and the policies' view of them. Under the manager's lock.
//
// Keeping a policy's order costs more than the rest of a use together. So while video memory is
// plentiful a resource that is used is paused: only its heat is kept, and the policy catches up
// when memory gets tight.
#pragma once

#include "core/index_list.hpp"
#include "core/policy.hpp"

namespace vidmm::core {

class Usage {
public:
    // Notes the uses of one tick that the policies need not hear of.
    class Shortcut {
    public:
        explicit Shortcut(const Usage& usage)
            : heat_(usage.history_.heat), now_(usage.now()), is_open_(usage.tight_ticks_ == 0) {}
        // For a slot that has begun. False if it takes Usage::note_use.
        [[nodiscard]] bool note_use(uint32_t index) const noexcept {
            Heat& heat = heat_[index];
            if (!is_open_ || heat.is_paused == 0) return false;
            heat.note_use(now_);
            return true;
        }

    private:
        const ChunkedArray<Heat>& heat_;
        uint32_t now_;
        bool is_open_;
    };

    Usage(HostMemory* memory, const SlotTable& slots, vidmm_policy policy);

    void begin(const Slot& slot);
    void end(Slot& slot) noexcept;
    // Before it first joins a set.
    void prepare_member(const Slot& slot) { member_policy_->begin(slot); }
    // Around any change to a slot's place, priority, offer or membership.
    void unrank(Slot& slot) noexcept;
    void rank(Slot& slot) noexcept;

    void tick(bool is_tight) noexcept;
    // After the tick that ends a frame.
    void start_frame() noexcept;
    void note_use(const Slot& slot) noexcept;
    // Before candidates are asked for, or values compared.
    void catch_up() noexcept;
    [[nodiscard]] uint32_t now() const { return history_.now; }

    // Members of sets are ranked apart, since they can only leave in `maintain`.
    size_t candidates(std::span<uint32_t> slots, bool members) noexcept {
        return (members ? member_policy_ : policy_)->candidates(slots);
    }
    // The uses that it is expected to earn in a tick, and that weighted by its priority.
    [[nodiscard]] double use_rate(const Slot& slot) const { return policy_of(slot).value(slot); }
    [[nodiscard]] double value(const Slot& slot) const noexcept;
    // Whether `resident` has been idle for so long that giving its place to `rival`, which could
    // do without, will not be undone.
    [[nodiscard]] bool is_cold(const Slot& resident, const Slot& rival) const noexcept;

private:
    [[nodiscard]] EvictionPolicy& policy_of(const Slot& slot) const {
        return slot.is_member() ? *member_policy_ : *policy_;
    }

    void take_due_tick() noexcept;
    void resume(const Slot& slot) noexcept;
    void sort_paused() noexcept;

    const SlotTable& slots_;
    History history_;
    IndexList paused_;          // Linked through the slots.
    uint32_t tight_ticks_ = 0;  // Until pausing starts again.
    bool is_tick_due_ = false;
    Owned<EvictionPolicy> policy_;
    Owned<EvictionPolicy> member_policy_;
};

}  // namespace vidmm::core
