// The life of a plain resource, which passes without the manager's lock: it is pinned and small,
// and has no parent, name or flag that the manager must act on.
#pragma once

#include "core/manager.hpp"

namespace vidmm::core {

// What every slot needs of a checked descriptor, and all that a plain one does. Unlike a Spec, it
// fits in registers.
struct Plain {
    vidmm_kind kind = VIDMM_KIND_BUFFER;
    vidmm_intent intent = VIDMM_INTENT_GPU;
    vidmm_priority priority = VIDMM_PRIORITY_NORMAL;
    uint8_t lane = 0;
    uint64_t size = 0;
    uint64_t tag = 0;
    bool addressable = false;
    bool gpu_writable = false;
    bool caller_initializes = false;

    void fill(Slot& slot, uint64_t alignment) const {
        slot.size = size;
        slot.kind = static_cast<uint8_t>(kind);
        slot.intent = static_cast<uint8_t>(intent);
        slot.alignment_log2 = static_cast<uint8_t>(std::countr_zero(alignment));
        slot.priority = static_cast<int8_t>(priority);
        slot.lane = lane;
        slot.tag = tag;
        slot.flags = {.addressable = addressable,
                      .gpu_writable = gpu_writable,
                      .initialized = kind != VIDMM_KIND_IMAGE,
                      .caller_initializes = caller_initializes};
    }
};

constexpr uint64_t live_state(vidmm_kind kind) {
    return state::kAlive | (kind == VIDMM_KIND_BUFFER ? state::kBuffer : 0) |
           (kind == VIDMM_KIND_IMAGE ? state::kImage : 0);
}

// For a slot from stock.
inline bool can_hold(const Slot& slot, uint64_t size, uint64_t alignment, uint32_t accepted_types) {
    return size <= ThreadCaches::room_in(slot) && (slot.offset & (alignment - 1)) == 0 &&
           (accepted_types >> slot.block->type & 1) != 0;
}

// Ends the making of a resource that came from stock.
inline vidmm_resource publish(Slot& slot, vidmm_kind kind) noexcept {
    const uint64_t upper = slot.bits() & ~kIndexMask;
    const vidmm_resource handle = upper | slot.index;
    slot.state.store(upper | live_state(kind) | state::kUntouched, std::memory_order_release);
    return handle;
}

// Ends an untouched resource's handle, and makes its slot the caller's. Null for any other handle.
inline Slot* seize(const SlotTable& slots, vidmm_resource handle) noexcept {
    Slot* slot = slots.find(handle);
    if (slot == nullptr) return nullptr;
    // Both of its cache lines are fetched at once, as the exchange below holds up later loads.
    prefetch(&slot->extra);
    uint64_t bits = slot->bits();
    const uint64_t next = SlotTable::state_after(handle);
    const bool is_seized = state_is(bits, handle, state::kAlive | state::kUntouched) &&
                           (bits & state::kBorrowed) == 0 && next != 0 &&
                           slot->state.compare_exchange_strong(bits, next);
    return is_seized ? slot : nullptr;
}

// Calls `read` on an untouched resource of that kind, which no thread can destroy meanwhile. False
// for any other handle.
template <class Read>
bool borrow(const SlotTable& slots, vidmm_resource handle, uint64_t kind, Read read) noexcept {
    Slot* slot = slots.find(handle);
    if (slot == nullptr) return false;
    uint64_t bits = slot->bits();
    if (!state_is(bits, handle, state::kUntouched | kind) || (bits & state::kBorrowed) != 0 ||
        !slot->state.compare_exchange_strong(bits, bits | state::kBorrowed)) {
        return false;
    }
    read(*slot);
    slot->state.store(bits, std::memory_order_release);
    return true;
}

}  // namespace vidmm::core
