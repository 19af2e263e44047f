// One batch, and what its thread can do with it without the manager's lock.
#pragma once

#include "core/resource/resource_table.hpp"

namespace vidmm::core {

// A batch's access flags for a resource are vidmm_access_bits, of which VIDMM_READ is always set,
// and these: the batch has made a new version of it, or has declared its layout.
constexpr uint8_t kRenamed = 4;
constexpr uint8_t kDeclared = 8;

// The layouts in which a batch finds and leaves an image.
struct Declaration {
    VkImageLayout found;
    VkImageLayout left;
    // Once it is closed: that which the last batch of its ticket leaves.
    VkImageLayout after_ticket = VK_IMAGE_LAYOUT_UNDEFINED;
};

// Suballocates a batch's small discards from a ring block, which it holds. It stays for the
// batch's next life.
struct LinearAllocator {
    Allocation* ring = nullptr;
    Handles whole;  // The ring block's, kept here to spare each discard the way there.
    uint64_t next = 0;
    uint64_t flushed = 0;
    uint64_t last_frame = 0;  // In which it advanced.

    [[nodiscard]] bool has_room_for(const Description& buffer) const {
        return align_up(next, buffer.requirements.alignment) + buffer.size <= whole.size;
    }
    // Returns the offset.
    uint64_t suballocate(const Description& buffer) noexcept {
        const uint64_t offset = align_up(next, buffer.requirements.alignment);
        next = offset + buffer.size;
        return offset;
    }
};

struct Batch {
    // Storage that the CPU may write until the batch closes. It holds its allocation.
    struct Written {
        Location start;
        uint64_t size;
    };

    Batch(HostMemory* memory, const ResourceTable& resource_table,
          const Allocations& allocation_table)
        : resources(resource_table),
          allocations(allocation_table),
          access(memory),
          referenced(memory),
          written(memory),
          layouts(memory) {}

    // Each of these is false where the call has to be made again under the lock, which first takes
    // back any references that it added.
    bool try_reference(uint32_t index, uint8_t flags) noexcept;
    // `kind` is a state flag that the resource must have, or 0. Returns its state word, or 0.
    uint64_t try_use(vidmm_resource handle, uint64_t kind, uint8_t flags,
                     Handles& handles) noexcept;
    bool try_discard(vidmm_resource handle, vidmm_buffer_range& range) noexcept;

    [[nodiscard]] uint8_t access_to(uint32_t index) const {
        return index < access.size() ? std::atomic_ref(const_cast<uint8_t&>(access[index])).load()
                                     : 0;
    }
    [[nodiscard]] uint64_t id() const { return last_serial * VIDMM_MAX_OPEN_BATCHES + number; }
    [[nodiscard]] uint64_t bit() const { return uint64_t{1} << number; }
    LinearAllocator& allocator_for(const Description& buffer) {
        return allocators[buffer.intent == VIDMM_INTENT_UPLOAD];
    }

    const ResourceTable& resources;
    const Allocations& allocations;
    // The flag of a lost device, or one that is always set if the call has an event to emit.
    const std::atomic<bool>* use_needs_lock = nullptr;
    const std::atomic<bool>* discard_needs_lock = nullptr;
    // Matches the caller's handle while the batch is open, and nothing while it is closed or over.
    std::atomic<uint64_t> serial{0};
    // Access flags by resource. Other threads read them under the lock, so it only grows under it.
    Vector<uint8_t> access;
    Vector<uint32_t> referenced;  // The resources that have any.
    std::array<LinearAllocator, 2> allocators;
    Vector<Written> written;
    std::pmr::unordered_map<uint32_t, Declaration> layouts;  // By resource.
    // Of resources whose backing has been replaced since: the transfers that it must follow, and
    // the work that has read the versions which it made.
    Fence after;
    Fence last_read;
    // Video memory that the first `counted` of `referenced` must have. See RoomEstimator.
    size_t counted = 0;
    Amounts required_bytes{};
    void* owner = nullptr;  // For a front end that is given only the batch.
    uint64_t last_serial = 0;
    uint64_t begun_as = 0;   // How many batches began before it.
    std::thread::id thread;  // That began it.
    uint32_t number = 0;     // Its bit in masks of batches.
    uint32_t queue = 0;
};

inline bool Batch::try_reference(uint32_t index, uint8_t flags) noexcept {
    if (index >= access.size()) return false;
    const std::atomic_ref own(access[index]);
    if (const uint8_t old = own.load(std::memory_order_relaxed); old != 0) {
        if ((old | flags) != old) own.store(old | flags, std::memory_order_relaxed);
        return true;
    }
    if (referenced.size() == referenced.capacity()) return false;
    referenced.push_back(index);
    own.store(flags);
    return true;
}

inline uint64_t Batch::try_use(vidmm_resource handle, uint64_t kind, uint8_t flags,
                               Handles& handles) noexcept {
    const Resource* resource = resources.record_of(handle);
    if (resource == nullptr) return 0;
    const uint64_t bits = resource->bits();
    if (!state_is(bits, handle, state::kPublished | kind)) return 0;
    // A reference to a set cannot be taken back, since members that leave meanwhile are held for
    // it. And one for writing keeps members from moving.
    if (kind == 0 && (bits & state::kSet) != 0 && (access_to(index_of(handle)) & flags) != flags)
        return 0;
    if (!try_reference(index_of(handle), flags) || resource->state.load() != bits) return 0;
    if ((bits & state::kDynamic) == 0) [[likely]] {
        handles = resource->handles(bits);
        return bits;
    }
    // A version that is replaced from here on waits for this batch. It is fit to use if it was
    // current while the resource was published.
    const uint64_t version = resource->version().load();
    if (resource->state.load() != bits || resource->version().load() != version) return 0;
    handles = Handles::of(resource->description,
                          {&allocations[Version::allocation(version)], Version::offset(version)});
    return bits;
}

inline bool Batch::try_discard(vidmm_resource handle, vidmm_buffer_range& range) noexcept {
    Resource* resource = resources.record_of(handle);
    if (resource == nullptr) return false;
    const uint64_t bits = resource->bits();
    if (!state_is(bits, handle, state::kPublished | state::kSuballocates)) return false;
    const bool has_renamed =
        index_of(handle) < access.size() && access[index_of(handle)] >= kRenamed;
    if (!has_renamed &&
        (!try_reference(index_of(handle), VIDMM_READ) || resource->state.load() != bits))
        return false;
    const Description& buffer = resource->description;
    LinearAllocator& allocator = allocator_for(buffer);
    if (!allocator.has_room_for(buffer)) return false;
    const uint64_t offset = allocator.suballocate(buffer);
    // Whoever sees the new version must find this flag set.
    if (!has_renamed) try_reference(index_of(handle), kRenamed);
    const Handles& whole = allocator.whole;
    // The writes of later versions then find their lines in the cache.
    std::byte* const data = whole.data + offset;
#pragma GCC unroll 4
    for (uint64_t ahead = 2 * kKiB; ahead < 2 * kKiB + 256; ahead += 64) prefetch(data, ahead);
    range = {std::bit_cast<VkBuffer>(whole.object), whole.offset + offset, buffer.size, data,
             buffer.is_addressable ? whole.address + offset : 0};
    resource->version().store(Version::at(allocator.ring->index, offset),
                              std::memory_order_release);
    return true;
}

}  // namespace vidmm::core
