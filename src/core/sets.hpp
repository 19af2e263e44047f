// Sets: many resources that a batch names at once, and that move only in `maintain`.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class Sets {
public:
    explicit Sets(Manager& mm);

    Outcome add(Slot& set, Slot& member);
    void remove(Slot& set, Slot& member);
    // Ends every membership of a set, or of a member.
    void dissolve(Slot& resource) noexcept;

    // Any slot's fences and marks, with those of its sets.
    [[nodiscard]] Fence last_use(const Slot& slot) const { return joined(slot, &Slot::last_use); }
    [[nodiscard]] Fence last_write(const Slot& slot) const {
        return joined(slot, &Slot::last_write);
    }
    [[nodiscard]] uint64_t naming(const Slot& slot, uint8_t marks) const;
    [[nodiscard]] static bool contains(const Slot& set, const Slot& slot);
    // Whether the open batches could do with the member's old storage.
    [[nodiscard]] bool may_move(const Slot& member) const;
    void note_transfer(const Slot& slot) noexcept;

    void reserve_change();
    void note_moved(const Slot& member) noexcept;
    // The members that have moved since the last call.
    std::span<const vidmm_change> take_changes() noexcept;
    void require_within_budget() const;

private:
    [[nodiscard]] Fence joined(const Slot& slot, Fence SlotData::*fence) const;
    void end_membership(Slot& member, size_t which) noexcept;

    Manager& mm_;
    Vector<vidmm_resource> moved_;
    Vector<vidmm_change> changes_;
    uint64_t required_bytes_ = 0;
};

}  // namespace vidmm::core
