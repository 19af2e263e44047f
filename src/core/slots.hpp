// The record behind every handle and every piece of storage, and the table that holds them.
#pragma once

#include <string>

#include "core/heaps.hpp"

namespace vidmm::core {

// A handle is a manager's mark, a generation and an index. A slot's state has the same upper bits
// as its handle, and these flags in place of the index.
constexpr uint32_t kIndexBits = 24;
constexpr uint64_t kIndexMask = (1ULL << kIndexBits) - 1;
constexpr uint32_t kMarkShift = 52;

namespace state {
constexpr uint64_t kAlive = 1;
// A batch may name it without the manager's lock. Whoever would change its storage clears this
// first and then checks that no batch names it; a batch marks it first and then checks this.
constexpr uint64_t kOpen = 2;
// Pinned, and so far unknown to everything under the manager's lock, which must clear this before
// it reads the slot. Until then it can be destroyed without that lock.
constexpr uint64_t kUntouched = 4;
constexpr uint64_t kDoomed = 8;     // Ended, but an open batch names it.
constexpr uint64_t kRetiring = 16;  // Ended, and waiting for the GPU.
constexpr uint64_t kBuffer = 32;
constexpr uint64_t kImage = 64;
constexpr uint64_t kDynamic = 128;
constexpr uint64_t kBumps = 256;  // Its discards come from a batch's chunk.
constexpr uint64_t kInternal = 512;
// Untouched, and a thread is reading its handles. Until that has ended no one changes the state.
constexpr uint64_t kBorrowed = 1024;
}  // namespace state

constexpr uint32_t index_of(vidmm_resource handle) {
    return static_cast<uint32_t>(handle & kIndexMask);
}
// Whether `bits` is the state of `handle`'s slot, with all of `flags`.
constexpr bool state_is(uint64_t bits, vidmm_resource handle, uint64_t flags) {
    return ((bits ^ (handle & ~kIndexMask)) & (~kIndexMask | flags)) == flags;
}

enum class Role : uint8_t {
    resource,
    carrier,  // The storage of one version of a dynamic resource.
    chunk,    // Holds many small versions.
    staging,
    draft,  // New storage being prepared, or the old storage that it was swapped for.
};

struct Membership {
    uint32_t set;
    uint32_t position;
};

class Share;

// What most resources do without.
struct Extra {
    explicit Extra(HostMemory* memory)
        : name(memory), sets(memory), members(memory), uploaded(memory) {}
    std::pmr::string name;
    uint32_t parent = kNone;
    uint32_t first_child = kNone;
    uint32_t last_child = kNone;
    uint32_t previous_sibling = kNone;
    uint32_t next_sibling = kNone;
    uint32_t newest_lock = kNone;
    uint32_t max_versions = 0;
    uint32_t versions = 0;  // Carriers, retiring ones included.
    uint32_t next_held = kNone;
    uint32_t readers = 0;        // See Flags::being_read.
    uint32_t readbacks = 0;      // Its requests in Readbacks.
    bool is_taken_over = false;  // Shared, and now its own queue family's.
    uint64_t held_by = 0;        // Open batches that reach it through a set, as a mask.
    Vector<Membership> sets;
    Vector<uint32_t> members;
    Vector<bool> uploaded;  // By subresource, while the image is exposed or awaits.
    std::shared_ptr<Share> share;
};

// Swapped when a resource moves, along with its range, its link and the flags that describe them.
struct Storage {
    uint64_t object = 0;  // Its own buffer or image, or its block's spanning buffer.
    uint64_t offset = 0;  // In the block.
    Block* block = nullptr;
};

struct Flags {
    Role role : 3;
    bool dedicated : 1;
    bool prefers_dedicated : 1;
    bool addressable : 1;
    bool gpu_writable : 1;
    bool wants_video : 1;  // It has memory types there.
    bool needs_video : 1;  // The GPU may not use it anywhere else.
    bool background : 1;
    bool initialized : 1;  // It has contents to keep; an image is in its resting layout.
    bool caller_initializes : 1;
    // The caller got the image's handle before it was initialized, and may have filled it.
    bool exposed : 1;
    // A mapped buffer gives out no pointer before the manager's last copy of it has run, and a
    // pinned image no handle before its first transition has been submitted.
    bool awaits_copy : 1;
    bool being_read : 1;  // Downloads are copying from it without the lock.
    bool parked : 1;      // Its bytes lie packed in a slice, where the GPU cannot use them.
    bool has_views : 1;
    bool ranked : 1;  // The eviction policy has it as a candidate.
    bool wished : 1;  // In line to come back to video memory.
    bool held : 1;    // See Extra::held_by.
    bool in_transit : 1;
    bool discarded : 1;
    bool offered_by_background : 1;
    bool has_permanent_recipe : 1;  // If set, it spares a look at the recipe.
};

// With the slot's header and the start of its Storage, all that most uses and their submission
// touch. That is one cache line.
struct SlotSummary {
    uint64_t size = 0;
    const Recipe* recipe = nullptr;  // Null for slices and raw memory.
    Fence last_use;
    uint32_t index = 0;
    uint8_t kind = 0;  // vidmm_kind
    uint8_t intent = 0;
    uint8_t alignment_log2 = 0;
    uint8_t residence = 0;
};

// Written under the manager's lock, unless the slot is untouched. A batch that names an open slot
// reads its Storage, and its summary but for `last_use`, without it.
struct SlotData : SlotSummary, Storage {
    Fence last_write;
    Fence ready;       // The manager's last transfer on it, which batches must follow.
    uint64_t tag = 0;  // The caller's. A carrier keeps its resource's handle here.
    Extra* extra = nullptr;
    uint32_t next = kNone;      // In a list of free, retiring, spare, paused or offered slots.
    uint32_t previous = kNone;  // In a list of paused or offered slots.
    // A carrier's or chunk's references, a dynamic resource's referenced carrier, or an untouched
    // resource's size class.
    uint32_t count = 0;
    uint32_t range = kNone;
    uint16_t locks = 0;
    Flags flags{};
    int8_t priority = 0;
    uint8_t offer = 0;  // See Offers.
    uint8_t lane = 0;
};

struct SlotHeader {
    std::atomic<uint64_t> state{0};
    // An image's view, a buffer's address, or a dynamic resource's Version.
    std::atomic<uint64_t> link{0};
};

struct alignas(64) Slot : SlotHeader, SlotData {
    [[nodiscard]] uint64_t bits() const { return state.load(std::memory_order_relaxed); }
    [[nodiscard]] bool is(uint64_t flag) const { return (bits() & flag) != 0; }
    [[nodiscard]] vidmm_resource handle() const { return (bits() & ~kIndexMask) | index; }
    void set_state(uint64_t flags, std::memory_order order = std::memory_order_seq_cst) {
        state.store((bits() & ~kIndexMask) | flags, order);
    }
    void open() { state.store(bits() | state::kOpen, std::memory_order_release); }
    void bind_as_slice() {
        object = block->buffer;
        link.store(flags.addressable && block->address != 0 ? block->address + offset : 0,
                   std::memory_order_relaxed);
    }
    void close() { state.store(bits() & ~state::kOpen); }
    // After the manager has queued a write to it, or placed it where the GPU is still at work.
    void await_copy() {
        if (!is_mapped()) return;
        flags.awaits_copy = true;
        close();
    }
    // When the caller gets an image's handle outside a batch.
    void expose() {
        if (flags.caller_initializes) flags.initialized = true;
        flags.exposed = !flags.initialized && !is_shared();
    }

    [[nodiscard]] bool is_image() const { return kind == VIDMM_KIND_IMAGE; }
    [[nodiscard]] bool is_slice() const { return recipe == nullptr && kind == VIDMM_KIND_BUFFER; }
    [[nodiscard]] bool is_movable() const { return residence != VIDMM_PINNED; }
    [[nodiscard]] bool is_mapped() const { return intent != VIDMM_INTENT_GPU; }
    [[nodiscard]] bool is_member() const { return extra != nullptr && !extra->sets.empty(); }
    [[nodiscard]] bool is_shared() const { return extra != nullptr && extra->share != nullptr; }
    [[nodiscard]] bool has_readbacks() const { return extra != nullptr && extra->readbacks != 0; }
    // Whether the caller may keep its VkImage for life, and fill it unseen.
    [[nodiscard]] bool can_be_exposed() const {
        return is_image() && !is_movable() && flags.role == Role::resource && !is_shared();
    }
    // Whether giving out its pointer takes the manager's lock.
    [[nodiscard]] bool guards_pointer() const {
        return is_mapped() && (flags.awaits_copy || has_readbacks());
    }
    [[nodiscard]] bool in_video() const { return block != nullptr && block->is_video; }
    [[nodiscard]] bool in_shared_buffer() const { return is_slice() || flags.parked; }
    [[nodiscard]] uint64_t alignment() const { return 1ULL << alignment_log2; }
    [[nodiscard]] const char* name() const { return extra != nullptr ? extra->name.c_str() : ""; }
    [[nodiscard]] Endpoint endpoint(uint64_t skip = 0) const {
        if (kind == VIDMM_KIND_MEMORY) return {block->buffer, offset + skip};
        return {object, (in_shared_buffer() ? offset : 0) + skip, is_image() && !flags.parked};
    }
    // `bytes` of a buffer's storage, from `skip` on.
    [[nodiscard]] vidmm_buffer_range buffer_range(uint64_t skip, uint64_t bytes) const {
        const uint64_t address = link.load(std::memory_order_relaxed);
        return {std::bit_cast<VkBuffer>(object), (is_slice() ? offset : 0) + skip, bytes,
                is_mapped() ? block->mapped + offset + skip : nullptr,
                address != 0 ? address + skip : 0};
    }
    [[nodiscard]] vidmm_image_handles image_handles() const {
        return {std::bit_cast<VkImage>(object),
                std::bit_cast<VkImageView>(link.load(std::memory_order_relaxed)), recipe->layout};
    }
};
static_assert(sizeof(void*) != 8 || sizeof(Slot) == 128);

// Where a resource's bytes are: in its own slot, or so far into a carrier or chunk.
struct Body {
    Slot* slot = nullptr;
    uint64_t skip = 0;

    [[nodiscard]] Body at(uint64_t offset) const { return {slot, skip + offset}; }
};

// A chunk's marks and fences stand for all its versions; the resource's own are closer.
template <class AnySlot>
AnySlot& tracker(AnySlot& resource, Body body) {
    return body.slot->flags.role == Role::chunk ? resource : *body.slot;
}

// For messages: its kind, and its name or else its handle.
Message describe(const Slot& slot);
// Throws "<description> <what>".
[[noreturn, gnu::cold, gnu::noinline]] void fail_on(const Slot& slot, vidmm_result code,
                                                    const char* what);

class SlotTable {
public:
    explicit SlotTable(HostMemory* memory);
    ~SlotTable();
    SlotTable(const SlotTable&) = delete;
    SlotTable& operator=(const SlotTable&) = delete;

    // These need no lock. A slot's address never changes.
    [[nodiscard]] uint32_t size() const { return size_.load(std::memory_order_acquire); }
    Slot& operator[](uint32_t index) const { return chunks_[index / kChunk][index % kChunk]; }
    [[nodiscard]] Slot* find(vidmm_resource handle) const {
        return index_of(handle) < size() ? &(*this)[index_of(handle)] : nullptr;
    }
    // Of a slot whose handle has ended for good. 0 if it has no generation left.
    static constexpr uint64_t state_after(vidmm_resource handle) {
        const uint64_t next = (handle | kIndexMask) + 1;
        return (next ^ handle) >> kMarkShift == 0 ? next : 0;
    }
    void drop_extra(Slot& slot) const noexcept;
    Extra& extra(Slot& slot) const;

    // The caller's live resource, or an error that says what else the handle is.
    Slot& resolve(vidmm_resource handle) const;
    // The same for a slot that may be anything; null if it is no live resource.
    [[nodiscard]] static Slot* adopt(Slot& slot, vidmm_resource handle) noexcept;

    // For a handle that the manager has kept, of a slot that is not untouched. Null if it has
    // ended.
    [[nodiscard]] Slot* find_live(vidmm_resource handle) const {
        Slot* slot = find(handle);
        return slot != nullptr && state_is(slot->bits(), handle, state::kAlive) ? slot : nullptr;
    }

    Slot& acquire();
    void release(Slot& slot) noexcept;

private:
    static constexpr uint32_t kChunk = 2048;
    static constexpr size_t kChunkBytes = (kChunk + 1) * sizeof(Slot);

    // Uses touch only the first of a slot's two cache lines. Were those all even, they would have
    // half of each cache's sets.
    static constexpr size_t stagger(uint32_t chunk) { return chunk % 2 * alignof(Slot); }

    HostMemory* memory_;
    uint64_t first_state_;
    std::atomic<uint32_t> size_{0};
    uint32_t free_ = kNone;
    std::array<Slot*, VIDMM_MAX_RESOURCES / kChunk> chunks_{};
};

}  // namespace vidmm::core
