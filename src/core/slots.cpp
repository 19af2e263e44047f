#include "core/slots.hpp"

#include <chrono>
#include <cstdio>

namespace vidmm::core {

Message describe(const Slot& slot) {
    constexpr std::array<const char*, 6> kKinds{"storage", "buffer", "image",
                                                "memory",  "group",  "set"};
    Message text{};
    if (*slot.name() != '\0') {
        std::snprintf(text.data(), text.size(), "%s \"%.160s\"", kKinds[slot.kind], slot.name());
    } else if (slot.is(state::kAlive)) {
        std::snprintf(text.data(), text.size(), "%s %#llx", kKinds[slot.kind], ull(slot.handle()));
    } else {
        std::snprintf(text.data(), text.size(), "new %s", kKinds[slot.kind]);
    }
    return text;
}

void fail_on(const Slot& slot, vidmm_result code, const char* what) {
    fail(code, "%s %s", describe(slot).data(), what);
}

SlotTable::SlotTable(HostMemory* memory) : memory_(memory) {
    // With no global counter to draw on, the mark and the first generation are taken from the
    // address and the time. Another manager's handle matches both by a chance of 2^-39.
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    uint64_t mixed = (reinterpret_cast<uintptr_t>(this) ^ static_cast<uint64_t>(now) << 20);
    for (int round = 0; round < 2; ++round) mixed = (mixed ^ mixed >> 31) * 0x9E3779B97F4A7C15ULL;
    const uint64_t mark = 1 + (mixed >> 32) % 4094;
    const uint64_t generation = mixed >> 4 & ((1ULL << (kMarkShift - kIndexBits - 1)) - 1);
    first_state_ = mark << kMarkShift | generation << kIndexBits;
}

SlotTable::~SlotTable() {
    for (uint32_t index = 0; index < size(); ++index) drop_extra((*this)[index]);
    for (uint32_t chunk = 0; chunk * kChunk < size(); ++chunk) {
        memory_->deallocate(reinterpret_cast<std::byte*>(chunks_[chunk]) - stagger(chunk),
                            kChunkBytes, sizeof(Slot));
    }
}

Extra& SlotTable::extra(Slot& slot) const {
    if (slot.extra == nullptr) slot.extra = make_owned<Extra>(memory_, memory_).release();
    return *slot.extra;
}

void SlotTable::drop_extra(Slot& slot) const noexcept {
    if (slot.extra == nullptr) return;
    HostDeleter{memory_, sizeof(Extra), alignof(Extra)}(slot.extra);
    slot.extra = nullptr;
}

Slot* SlotTable::adopt(Slot& slot, vidmm_resource handle) noexcept {
    uint64_t bits = slot.state.load(std::memory_order_acquire);
    while (state_is(bits, handle, state::kAlive | state::kUntouched)) {
        if ((bits & state::kBorrowed) != 0) {
            std::this_thread::yield();
            bits = slot.state.load(std::memory_order_acquire);
        } else if (slot.state.compare_exchange_weak(bits, bits & ~state::kUntouched)) {
            break;
        }
    }
    const bool is_resource =
        state_is(bits, handle, state::kAlive) && (bits & state::kInternal) == 0;
    return is_resource ? &slot : nullptr;
}

Slot& SlotTable::resolve(vidmm_resource handle) const {
    Slot* slot = find(handle);
    if (slot != nullptr && adopt(*slot, handle) != nullptr) return *slot;
    if (handle == 0) fail(VIDMM_ERROR_NULL_HANDLE, "the resource handle is 0");
    const uint64_t upper = handle & ~kIndexMask;
    const bool was_ours = slot != nullptr && handle >> kMarkShift == first_state_ >> kMarkShift &&
                          upper >= first_state_ && (upper <= slot->bits() || slot->bits() == 0);
    if (was_ours) fail(VIDMM_ERROR_STALE_HANDLE, "resource %#llx has been destroyed", ull(handle));
    fail(VIDMM_ERROR_FOREIGN_HANDLE, "%#llx is not a resource of this manager", ull(handle));
}

Slot& SlotTable::acquire() {
    if (free_ != kNone) {
        Slot& slot = (*this)[free_];
        free_ = std::exchange(slot.next, kNone);
        return slot;
    }
    const uint32_t index = size();
    if (index == VIDMM_MAX_RESOURCES) {
        fail(VIDMM_ERROR_TOO_MANY,
             "there are %u resources, counting storage that has yet to retire",
             VIDMM_MAX_RESOURCES);
    }
    if (index % kChunk == 0) {
        auto* bytes = static_cast<std::byte*>(memory_->allocate(kChunkBytes, sizeof(Slot)));
        chunks_[index / kChunk] = reinterpret_cast<Slot*>(bytes + stagger(index / kChunk));
    }
    Slot& slot = *new (&(*this)[index]) Slot;
    slot.index = index;
    slot.state.store(first_state_, std::memory_order_relaxed);
    size_.store(index + 1, std::memory_order_release);
    return slot;
}

void SlotTable::release(Slot& slot) noexcept {
    if (slot.extra != nullptr) drop_extra(slot);
    const uint32_t index = slot.index;
    static_cast<SlotData&>(slot) = {};
    slot.index = index;
    slot.link.store(0, std::memory_order_relaxed);
    const uint64_t next = state_after(slot.bits());
    slot.state.store(next, std::memory_order_release);
    if (next != 0) slot.next = std::exchange(free_, index);
}

}  // namespace vidmm::core
