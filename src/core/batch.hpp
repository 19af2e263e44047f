// One batch, and what its thread can do with it without the manager's lock.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

// Where a dynamic resource's current contents are: a carrier or chunk, and an offset into it.
struct Version {
    static constexpr uint64_t kAbsent = 0;
    static constexpr uint64_t at(uint32_t carrier, uint64_t offset) {
        return (uint64_t{carrier} + 1) << 32 | offset;
    }
    // kNone if absent.
    static constexpr uint32_t carrier(uint64_t version) {
        return static_cast<uint32_t>(version >> 32) - 1;
    }
    static constexpr uint64_t offset(uint64_t version) { return version & UINT32_MAX; }
};

// The chunk that a batch's small discards are cut from. It stays for the batch's next life.
struct Cursor {
    Slot* chunk = nullptr;
    vidmm_buffer_range whole{};  // The chunk's, kept here to spare each discard the way there.
    uint64_t version = Version::kAbsent;  // Of the chunk's first byte.
    uint64_t next = 0;
    uint64_t flushed = 0;
    uint64_t last_frame = 0;  // In which it advanced.
};

// A small dynamic buffer that a batch has discarded, and so names. Most draws discard the same few.
struct alignas(64) Discarded {
    vidmm_resource handle = 0;
    uint64_t serial = 0;  // Of the batch then.
    Slot* slot = nullptr;
    uint64_t state = 0;  // The slot's, which must still be so.
    Cursor* cursor = nullptr;
    uint64_t size = 0;
    uint64_t alignment = 0;

    [[nodiscard]] uint64_t next_offset() const { return align_up(cursor->next, alignment); }
    [[nodiscard]] bool fits() const { return next_offset() + size <= cursor->whole.size; }
    // Cuts its next version, which fits. Whoever sees that version must find kMarkRenamed set.
    void bump(vidmm_buffer_range& range) const noexcept {
        const vidmm_buffer_range& whole = cursor->whole;
        const uint64_t offset = next_offset();
        std::byte* const data = static_cast<std::byte*>(whole.data) + offset;
        // The writes of later versions then find their lines in the cache.
        constexpr uint64_t kAhead = 2 * kKiB;
        prefetch(data, kAhead);
        prefetch(data, kAhead + 64);
        prefetch(data, kAhead + 128);
        prefetch(data, kAhead + 192);
        const uint64_t version = cursor->version + offset;
        cursor->next = offset + size;
        range = {whole.buffer, whole.offset + offset, size, data,
                 whole.address != 0 ? whole.address + offset : 0};
        slot->link.store(version, std::memory_order_release);
    }
};

// Storage that the CPU may write until the batch closes. It holds a reference.
struct Written {
    uint32_t carrier;
    uint64_t offset;
    uint64_t size;
};

// Besides vidmm_access_bits, of which VIDMM_READ is always set: the batch made a new version.
constexpr uint8_t kMarkRenamed = 4;

struct Batch {
    Batch(Manager& owner, const SlotTable& table, const std::atomic<bool>& to_use,
          const std::atomic<bool>& to_discard, HostMemory* memory)
        : mm(owner),
          slots(table),
          use_needs_lock(to_use),
          discard_needs_lock(to_discard),
          marks(memory),
          named(memory),
          written(memory) {}

    enum class Naming : uint8_t { refused, repeated, added };
    Naming name(uint32_t index, uint8_t mark) noexcept;

    // Each of these is false or null where the call has to be made again under the lock, which
    // first takes back any names that it added.
    bool try_name(uint32_t index, uint8_t mark) noexcept {
        return name(index, mark) != Naming::refused;
    }
    const Slot* try_use(vidmm_resource handle, uint64_t kind, uint8_t mark, uint64_t& skip,
                        uint64_t& size) noexcept;
    bool try_discard(vidmm_resource handle, vidmm_buffer_range& range) noexcept;
    // Null unless the resource is open, has storage of its own, and needs only to be named. After
    // `try_name`, its state must be found still to be `bits`.
    Slot* find_ready(vidmm_resource handle, uint64_t kind, uint64_t& bits) const noexcept;
    // For a buffer that it has lately discarded in the life that has this serial.
    bool try_discard_again(uint64_t life, vidmm_resource handle,
                           vidmm_buffer_range& range) noexcept;

    // To a slot that it names.
    void add_mark(uint32_t index, uint8_t mark) noexcept;
    [[nodiscard]] uint8_t mark_of(uint32_t index) const {
        return index < marks.size() ? std::atomic_ref(const_cast<uint8_t&>(marks[index])).load()
                                    : 0;
    }
    [[nodiscard]] uint64_t id() const { return last_serial * VIDMM_MAX_OPEN_BATCHES + number; }
    Cursor& cursor_for(const Slot& buffer) { return cursors[buffer.intent == VIDMM_INTENT_UPLOAD]; }

    Manager& mm;
    const SlotTable& slots;
    // The manager's flag of a lost device, or always true if the call has an event to send.
    const std::atomic<bool>& use_needs_lock;
    const std::atomic<bool>& discard_needs_lock;
    // Matches the caller's handle while the batch is open, and nothing while it is closed or over.
    std::atomic<uint64_t> serial{0};
    // By slot. Other threads read them under the manager's lock, so they only grow under it.
    Vector<uint8_t> marks;
    Vector<uint32_t> named;  // The slots that are marked.
    std::array<Cursor, 2> cursors;
    Vector<Written> written;
    uint64_t last_serial = 0;
    uint64_t begun_as = 0;   // How many batches began before it.
    std::thread::id thread;  // That began it.
    uint32_t number = 0;     // Its bit in masks of batches.
    uint32_t queue = 0;
    std::array<Discarded, 8> discarded;  // By the low bits of the handle.
};

inline void Batch::add_mark(uint32_t index, uint8_t mark) noexcept {
    const std::atomic_ref own(marks[index]);
    const uint8_t old = own.load(std::memory_order_relaxed);
    if ((old | mark) != old) own.store(old | mark, std::memory_order_relaxed);
}

inline Batch::Naming Batch::name(uint32_t index, uint8_t mark) noexcept {
    if (index >= marks.size()) return Naming::refused;
    const std::atomic_ref own(marks[index]);
    if (own.load(std::memory_order_relaxed) != 0) [[unlikely]] {
        add_mark(index, mark);
        return Naming::repeated;
    }
    if (named.size() == named.capacity()) return Naming::refused;
    named.push_back(index);
    own.store(mark);
    return Naming::added;
}

inline Slot* Batch::find_ready(vidmm_resource handle, uint64_t kind,
                               uint64_t& bits) const noexcept {
    Slot* slot = slots.find(handle);
    if (slot == nullptr) return nullptr;
    bits = (handle & ~kIndexMask) | state::kAlive | state::kOpen | kind;
    return slot->bits() == bits ? slot : nullptr;
}

inline const Slot* Batch::try_use(vidmm_resource handle, uint64_t kind, uint8_t mark,
                                  uint64_t& skip, uint64_t& size) noexcept {
    Slot* slot = slots.find(handle);
    if (slot == nullptr) return nullptr;
    uint64_t bits = slot->bits();
    if (!state_is(bits, handle, state::kAlive | kind) || !try_name(index_of(handle), mark)) {
        return nullptr;
    }
    bits = slot->state.load();
    if (!state_is(bits, handle, state::kOpen)) {
        // Only an image needs anything done at its first use.
        const bool opens = state_is(bits, handle, state::kUntouched) &&
                           (bits & (state::kImage | state::kBorrowed)) == 0;
        if (!opens || !slot->state.compare_exchange_strong(
                          bits, (bits & ~state::kUntouched) | state::kOpen)) {
            return nullptr;
        }
    }
    skip = 0;
    size = slot->size;
    if ((bits & (state::kDynamic | state::kInternal)) == 0) return slot;

    // The carrier cannot be recycled once it is named, provided that it was still current then.
    const uint64_t version = slot->link.load(std::memory_order_acquire);
    const uint32_t carrier = Version::carrier(version);
    if ((bits & state::kInternal) != 0 || !try_name(carrier, mark)) return nullptr;
    if (slot->link.load() != version || (slots[carrier].state.load() & state::kOpen) == 0) {
        return nullptr;
    }
    skip = Version::offset(version);
    return &slots[carrier];
}

inline bool Batch::try_discard(vidmm_resource handle, vidmm_buffer_range& range) noexcept {
    constexpr uint64_t kNeeded = state::kOpen | state::kBumps;
    Slot* slot = slots.find(handle);
    if (slot == nullptr || !state_is(slot->bits(), handle, kNeeded) ||
        !try_name(index_of(handle), VIDMM_READ))
        return false;
    const uint64_t bits = slot->state.load();
    if (!state_is(bits, handle, kNeeded)) return false;
    const Discarded buffer{handle,     last_serial,      slot, bits, &cursor_for(*slot),
                           slot->size, slot->alignment()};
    if (!buffer.fits()) return false;
    add_mark(index_of(handle), kMarkRenamed);
    buffer.bump(range);
    discarded[handle % discarded.size()] = buffer;
    return true;
}

inline bool Batch::try_discard_again(uint64_t life, vidmm_resource handle,
                                     vidmm_buffer_range& range) noexcept {
    const Discarded& buffer = discarded[handle % discarded.size()];
    if (buffer.handle != handle || buffer.serial != life ||
        buffer.slot->state.load() != buffer.state || !buffer.fits())
        return false;
    buffer.bump(range);
    return true;
}

}  // namespace vidmm::core
