// How hot each movable resource is, and the policies' view of them. Under the manager's lock.
#pragma once

#include "core/policy.hpp"

namespace vidmm::core {

class Usage {
public:
    Usage(HostMemory* memory, vidmm_policy policy);

    void begin(const Slot& slot);
    void end(Slot& slot) noexcept;
    // Before it first joins a set.
    void prepare_member(const Slot& slot) { member_policy_->begin(slot); }
    // Around any change to a slot's place, priority, offer or membership.
    void unrank(Slot& slot) noexcept;
    void rank(Slot& slot) noexcept;

    void tick() noexcept;
    void note_use(const Slot& slot) noexcept;
    [[nodiscard]] uint32_t now() const { return history_.now; }

    // Members of sets are ranked apart, since they can only leave in `maintain`.
    size_t candidates(std::span<uint32_t> slots, bool members) noexcept {
        return (members ? member_policy_ : policy_)->candidates(slots);
    }
    [[nodiscard]] double value(const Slot& slot) const noexcept;
    // Whether `resident` has been idle for so long that giving its place to `rival`, which could
    // do without, will not be undone.
    [[nodiscard]] bool is_cold(const Slot& resident, const Slot& rival) const noexcept;

private:
    [[nodiscard]] EvictionPolicy& policy_of(const Slot& slot) const {
        return slot.is_member() ? *member_policy_ : *policy_;
    }

    History history_;
    Owned<EvictionPolicy> policy_;
    Owned<EvictionPolicy> member_policy_;
};

}  // namespace vidmm::core
