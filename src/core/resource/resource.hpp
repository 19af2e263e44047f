// A resource is what a handle means. It lasts until it is destroyed, whatever backs it meanwhile.
#pragma once

#include "core/memory/allocations.hpp"
#include "core/resource/labels.hpp"
#include "core/resource/page_table.hpp"
#include "core/resource/unwritten.hpp"

namespace vidmm::core {

// A handle is a manager's mark, a generation and an index. A resource's state word has the same
// upper bits as its handle, and these flags in place of the index.
constexpr uint32_t kIndexBits = 24;
constexpr uint64_t kIndexMask = (1ULL << kIndexBits) - 1;

namespace state {
constexpr uint64_t kAlive = 1;
constexpr uint64_t kPublished = 2;  // A batch may reference it without the lock. See References.
constexpr uint64_t kDestroyed = 4;  // The record is kept only for the batches that reference it.
// The rest repeat the description, for code that reads only the first cache line.
constexpr uint64_t kBuffer = 8;
constexpr uint64_t kImage = 16;
constexpr uint64_t kDynamic = 32;
constexpr uint64_t kSuballocates = 64;  // Its discards come from a batch's ring block.
constexpr uint64_t kPageable = 128;
constexpr uint64_t kAddressable = 256;
// An unmapped, movable buffer that is published before it has contents. A batch's end gives it
// some.
constexpr uint64_t kEmpty = 512;
constexpr uint64_t kClean = 1024;   // It has a clean copy.
constexpr uint64_t kMoving = 2048;  // That copy is one that it is moving to. See BackgroundMoves.
constexpr uint64_t kSet = 4096;
constexpr uint64_t kStable = 8192;  // It has a PageTable, and is never published.
constexpr uint64_t kPage = 16384;
}  // namespace state

constexpr uint32_t index_of(vidmm_resource handle) {
    return static_cast<uint32_t>(handle & kIndexMask);
}

// Whether `bits` is the state word of `handle`'s resource, with all of `flags`.
constexpr bool state_is(uint64_t bits, vidmm_resource handle, uint64_t flags) {
    return ((bits ^ (handle & ~kIndexMask)) & (~kIndexMask | flags)) == flags;
}

// All that it takes to make storage for a resource again.
struct Description {
    static constexpr uint64_t kSizeMask = (uint64_t{1} << 41) - 1;

    uint64_t size : 41 = 0;          // Of a buffer as asked for; of an image as the driver says.
    uint8_t kind : 3 = 0;            // vidmm_kind
    uint8_t intent : 2 = 0;          // vidmm_intent
    uint8_t residence : 2 = 0;       // vidmm_residence
    uint8_t transfer_queue : 3 = 0;  // That of the queue family which owns it.
    bool is_dynamic : 1 = false;
    bool is_addressable : 1 = false;
    bool gpu_can_write : 1 = false;
    bool wants_video : 1 = false;  // It has memory types there.
    bool needs_video : 1 = false;  // The GPU may not use it anywhere else.
    int8_t priority = 0;           // No bit field, since it changes while batches read the rest.
    const CreationInfo* info = nullptr;  // Null for slices and raw memory.
    MemoryRequirements requirements;

    // A size that does not fit is refused, by that of the requirements.
    void set_size(uint64_t bytes) { size = bytes & kSizeMask; }
    void set_transfer_queue(uint32_t queue) { transfer_queue = queue % kMaxQueues; }

    [[nodiscard]] bool is_image() const { return kind == VIDMM_KIND_IMAGE; }
    [[nodiscard]] bool is_slice() const { return info == nullptr && kind == VIDMM_KIND_BUFFER; }
    [[nodiscard]] bool has_storage() const {
        return kind != VIDMM_KIND_GROUP && kind != VIDMM_KIND_SET;
    }
    [[nodiscard]] bool is_mapped() const { return intent != VIDMM_INTENT_GPU; }
    [[nodiscard]] const CreationInfo* image_info() const { return is_image() ? info : nullptr; }
    [[nodiscard]] bool is_relocatable() const { return requirements.is_relocatable; }
    [[nodiscard]] bool is_dynamic_buffer() const { return is_dynamic && !is_image(); }
    // Whether the eviction policy decides where it lies. The versions of a dynamic buffer go
    // wherever the CPU can write them, whatever its residence.
    [[nodiscard]] bool is_pageable() const {
        return (residence == VIDMM_PREFERRED || residence == VIDMM_REQUIRED) &&
               !is_dynamic_buffer();
    }
};

// Which allocation holds a dynamic resource's current version, and where, in one atomic word.
struct Version {
    static constexpr uint64_t kAbsent = 0;

    static constexpr uint64_t at(uint32_t allocation, uint64_t offset) {
        return (uint64_t{allocation} + 1) << 32 | offset;
    }
    static constexpr uint32_t allocation(uint64_t version) {
        return static_cast<uint32_t>(version >> 32) - 1;
    }
    static constexpr uint64_t offset(uint64_t version) { return version & UINT32_MAX; }
};

// The Vulkan handles of a resource's storage.
struct Handles {
    uint64_t object = 0;
    uint32_t offset = 0;  // Of a slice in its buffer.
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
    uint64_t size = 0;
    std::byte* data = nullptr;
    uint64_t address = 0;
    uint64_t view = 0;

    static Handles of(const Description& description, Location location);
    bool operator==(const Handles&) const = default;

    [[nodiscard]] vidmm_buffer_range buffer() const {
        return {std::bit_cast<VkBuffer>(object), offset, size, data, address};
    }
    [[nodiscard]] vidmm_image_handles image() const {
        return {std::bit_cast<VkImage>(object), std::bit_cast<VkImageView>(view), layout};
    }
};

inline Handles Handles::of(const Description& description, Location location) {
    if (description.is_image()) {
        return {
            .object = location->object, .layout = description.info->layout, .view = location->view};
    }
    const Block& block = *location->block;
    Handles handles{.object = location->object,
                    .size = description.size,
                    .data = description.is_mapped() ? location.pointer() : nullptr,
                    .address = location->address};
    if (description.is_slice()) {
        handles.object = block.buffer;
        handles.offset = static_cast<uint32_t>(location.offset_in_block());
        handles.address = description.is_addressable ? block.address + handles.offset : 0;
    }
    return handles;
}

// One side of a resource's membership of a set.
struct Membership {
    uint32_t other;     // The set in a member's list, and the member in a set's.
    uint32_t position;  // Of the matching entry in the other's list.
};

class Share;

// What is known of a dynamic resource's versions.
struct Versions {
    explicit Versions(HostMemory* memory) : counted(memory), unwritten(memory) {}

    // An allocation that is not held, and so may have been freed.
    struct Record {
        uint32_t allocation;
        uint32_t serial;
    };

    Vector<Record> counted;  // Against `max_versions`.
    Unwritten unwritten;
};

// See Streams.
struct Stream {
    vidmm_region region;
    uint64_t size;
    Fence fence;      // Of the copy, and once it has landed of all that this took.
    uint32_t family;  // That has to give the region back, or kNone.
    bool has_landed = false;
};

// What most resources do without.
struct Extra {
    explicit Extra(HostMemory* memory)
        : sets(memory), members(memory), uploaded(memory), streams(memory) {}

    Label* label = nullptr;
    uint32_t parent = kNone;
    uint32_t first_child = kNone;
    uint32_t last_child = kNone;
    uint32_t previous_sibling = kNone;
    uint32_t next_sibling = kNone;
    uint32_t newest_mapping = kNone;
    uint32_t max_versions = 0;
    uint32_t readers = 0;    // Downloads that are copying from it without the lock.
    uint32_t readbacks = 0;  // Its requests in Readbacks.
    uint32_t next_held = kNone;
    // Masks of open batches: those that reached it through a set which it has left since, and those
    // whose reference is to an earlier version of it.
    uint64_t held_by = 0;
    uint64_t outdated_references = 0;
    bool is_held_for_writing = false;  // One of `held_by` may write it.
    Vector<Membership> sets;
    Vector<Membership> members;
    Vector<bool> uploaded;  // By subresource, while an image's layout is not yet defined.
    uint32_t uploaded_count = 0;
    bool is_acquired_from_external = false;

    uint32_t pins = 0;  // The program's, and one more while `is_declined`.
    // See Relocations.
    uint32_t proposal = kNone;
    uint8_t declines = 0;  // In a row.
    bool is_declined = false;

    bool is_streamed = false;  // Streams lists it.
    Vector<Stream> streams;
    // See LateUploads: how many wait, and for which open batches.
    uint32_t late_uploads = 0;
    uint64_t late_batches = 0;
    uint64_t oldest_late_batches = 0;  // Those that the first runs behind, or some of them.
    // The batches that began before this count were open when it put an upload off; or 0.
    uint64_t put_off_before = 0;
    uint64_t drain_until_frame = 0;  // A copy is waiting for those uploads, so no more are taken.

    // Batches that began before these counts may have the descriptors of storage that a member has
    // left. The first keeps them from writing a member or a set. The second keeps them from naming
    // a set, once the new storage has been written.
    uint64_t outdated_before = 0;
    uint64_t stale_before = 0;

    // Of one that is destroyed. It lasts for as long as the record does.
    Allocation* last_storage = nullptr;
    // See DeclaredLayouts. Both are of its storage.
    bool has_declared_layout = false;
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;  // Stands for the resting one.

    Owned<Versions> versions;
    Owned<PageTable> page_table;
    // Of a page: its stable resource, and where it lies in that.
    const Resource* whole = nullptr;
    uint64_t page_offset = 0;
    std::shared_ptr<Share> share;
};

// A resource's Extra, which then has its Label, or else that alone. It acts as a pointer to the
// first.
class ExtraOrLabel {
public:
    // NOLINTBEGIN(google-explicit-constructor,performance-no-int-to-ptr)
    ExtraOrLabel() = default;
    ExtraOrLabel(Extra* extra) : bits_(reinterpret_cast<uintptr_t>(extra) + 1) {}
    ExtraOrLabel(Label* label) : bits_(reinterpret_cast<uintptr_t>(label)) {}

    operator Extra*() const { return bits_ % 2 != 0 ? operator->() : nullptr; }
    Extra* operator->() const { return reinterpret_cast<Extra*>(bits_ - 1); }
    [[nodiscard]] Label* label() const {
        return bits_ % 2 != 0 ? (*this)->label : reinterpret_cast<Label*>(bits_);
    }
    // NOLINTEND(google-explicit-constructor,performance-no-int-to-ptr)

private:
    uintptr_t bits_ = 0;
};

// What a use without the lock reads, and its submission writes, comes first.
struct ResourceHeader {
    // Of its backing. They change only while no batch references the resource.
    struct CachedHandles {
        uint64_t object;
        uint64_t data_or_view;
    };
    struct CurrentVersion {
        // See Version. A discard without the lock changes only this, as an atomic; see Backings.
        uint64_t place;
        uint32_t previous_user;  // Of its allocation.
        uint32_t next_user;
    };

    std::atomic<uint64_t> state{0};
    union {
        CachedHandles cached{};  // Unless it is dynamic.
        CurrentVersion current;
    };
    uint32_t index = 0;
    uint32_t offset = 0;  // Of a slice or a version, in the buffer that spans its block.
    Fence last_use;
    Description description;
};

// Written under the manager's lock.
struct ResourceData {
    // Its backing: all of an allocation, a part of a ring block, or nothing.
    Allocation* allocation = nullptr;
    Fence last_write;
    Fence ready;  // The manager's last transfer on it, which batches must follow.
    ExtraOrLabel extra;
    uint16_t locks = 0;
    uint16_t reservation =
        0;                   // The one that keeps it in video memory or will bring it there, or 0.
    uint8_t offer = 0;       // Its vidmm_offer_priority, or 0 if it is not offered.
    uint8_t purge_list = 0;  // See Purge; 0 for none.
    bool caller_initializes : 1 = false;
    bool offers_in_background : 1 = false;
    bool is_in_working_set : 1 = false;  // Of the call that is running.
    bool awaits_promotion : 1 = false;
    bool was_refused : 1 = false;  // Its last use found no room in video memory, against the odds.
    bool is_changing_family : 1 = false;
    bool was_purged : 1 = false;
    bool was_offered_in_background : 1 = false;
    // Mapped, and a transfer to or from it has been queued. No pointer is given out before it ran.
    bool awaits_copy : 1 = false;
    // A pinned image whose first transition is queued. Its handle is not given out before that is
    // submitted.
    bool awaits_transition : 1 = false;
    // The caller got a pinned image's handle before its first transition, and may have filled it.
    bool is_exposed : 1 = false;
    bool was_interrupted : 1 = false;  // Its last background move ended before it took effect.
    bool was_written : 1 = false;
};

struct Resource : ResourceHeader, ResourceData {
    explicit Resource(uint64_t first_state) { state.store(first_state, std::memory_order_relaxed); }

    [[nodiscard]] uint64_t bits() const { return state.load(std::memory_order_relaxed); }
    [[nodiscard]] bool is(uint64_t flag) const { return (bits() & flag) != 0; }
    void set(uint64_t flag, bool is_set) noexcept {
        state.store(is_set ? bits() | flag : bits() & ~flag, std::memory_order_release);
    }
    [[nodiscard]] vidmm_resource handle() const { return (bits() & ~kIndexMask) | index; }
    [[nodiscard]] const char* name() const {
        return extra.label() != nullptr ? extra.label()->name() : "";
    }
    [[nodiscard]] uint64_t tag() const { return extra.label() != nullptr ? extra.label()->tag : 0; }
    [[nodiscard]] std::atomic_ref<uint64_t> version() const {
        return std::atomic_ref(const_cast<uint64_t&>(current.place));
    }
    [[nodiscard]] uint64_t size() const { return description.size; }
    // What the program knows it as.
    [[nodiscard]] const Resource& shown() const {
        return extra != nullptr && extra->whole != nullptr ? *extra->whole : *this;
    }
    [[nodiscard]] EventResource for_event() const {
        return {shown().handle(), shown().tag(), shown().name(), size()};
    }
    [[nodiscard]] PageTable& page_table() const { return *extra->page_table; }
    // None unless it is stable.
    [[nodiscard]] std::span<Resource* const> pages() const {
        return is(state::kStable) ? page_table().covering(kAllBytes) : std::span<Resource* const>{};
    }

    [[nodiscard]] bool is_image() const { return description.is_image(); }
    [[nodiscard]] bool is_mapped() const { return description.is_mapped(); }
    [[nodiscard]] bool is_member() const { return extra != nullptr && !extra->sets.empty(); }
    [[nodiscard]] bool moves_in_maintain() const {
        return is_member() || description.is_relocatable();
    }
    [[nodiscard]] bool has_proposal() const { return extra != nullptr && extra->proposal != kNone; }
    // By the program, or for a relocation that it has declined.
    [[nodiscard]] bool is_pinned() const { return extra != nullptr && extra->pins != 0; }
    [[nodiscard]] uint32_t pin_count() const {
        return extra != nullptr ? extra->pins - extra->is_declined : 0;
    }
    [[nodiscard]] bool has_late_uploads() const {
        return extra != nullptr && extra->late_uploads != 0;
    }
    // Also if it has been destroyed and open batches reference it.
    [[nodiscard]] Allocation& storage() const {
        return allocation != nullptr ? *allocation : *extra->last_storage;
    }
    [[nodiscard]] bool has_declared_layout() const {
        return extra != nullptr && extra->has_declared_layout;
    }
    [[nodiscard]] bool is_streaming() const {
        return extra != nullptr && !std::ranges::all_of(extra->streams, &Stream::has_landed);
    }
    // Of an image, once all that has been submitted or queued has run.
    [[nodiscard]] VkImageLayout layout() const {
        if (extra != nullptr && extra->layout != VK_IMAGE_LAYOUT_UNDEFINED) return extra->layout;
        return is_image() ? description.info->layout : VK_IMAGE_LAYOUT_UNDEFINED;
    }
    // The CPU copies these when they move, since their pointers are wanted at once.
    [[nodiscard]] bool is_mapped_member() const { return is_mapped() && is_member(); }
    [[nodiscard]] bool is_shared() const { return extra != nullptr && extra->share != nullptr; }
    [[nodiscard]] bool has_readbacks() const { return extra != nullptr && extra->readbacks != 0; }
    // No batch tells when it is used, and the GPU cannot use it outside video memory.
    [[nodiscard]] bool must_stay() const {
        return (moves_in_maintain() || is(state::kPage)) && description.needs_video &&
               description.is_pageable();
    }
    // What another process may need, or what could not be made again, is never purged.
    [[nodiscard]] bool is_purgeable() const {
        return offer != 0 && !is_shared() &&
               (description.info == nullptr || description.info->is_complete);
    }

    // Null if all its bytes count as written.
    [[nodiscard]] Unwritten* unwritten() const {
        const bool has_any =
            extra != nullptr && extra->versions != nullptr && !extra->versions->unwritten.empty();
        return has_any ? &extra->versions->unwritten : nullptr;
    }
    // For a write that may have reached any byte.
    void count_all_as_written() const noexcept {
        if (Unwritten* gaps = unwritten()) gaps->clear();
    }

    [[nodiscard]] Location backing() const {
        const bool is_version = allocation != nullptr && description.is_dynamic_buffer();
        return {allocation, is_version ? offset - allocation->offset : 0};
    }
    // What Handles::of gives for its backing, mostly without the way there. Not if it is dynamic.
    [[nodiscard]] Handles handles(uint64_t bits) const {
        if ((bits & state::kImage) != 0)
            return {.object = cached.object,
                    .layout = description.info->layout,
                    .view = cached.data_or_view};
        if ((bits & state::kAddressable) != 0) return Handles::of(description, {allocation});
        return {.object = cached.object,
                .offset = offset,
                .size = description.size,
                .data = std::bit_cast<std::byte*>(static_cast<uintptr_t>(cached.data_or_view))};
    }
    [[nodiscard]] bool has_contents() const {
        return allocation != nullptr && allocation->has_contents;
    }
    [[nodiscard]] bool was_last_written_by_batch() const {
        return last_write != Fence{} && !last_write.is_transfer();
    }
    // Whether paging it, out or in, would copy nothing more.
    [[nodiscard]] bool has_clean_copy() const { return is(state::kClean); }
    [[nodiscard]] bool in_video() const {
        return allocation != nullptr && allocation->block->is_video;
    }
    // Whether it is among the policy's candidates, unless a search has suspended it.
    [[nodiscard]] bool is_evictable() const {
        return in_video() && offer == 0 && !must_stay() && !is_pinned() && !has_proposal();
    }
    // Whether a batch could use it where it lies.
    [[nodiscard]] bool is_resident() const {
        if (allocation == nullptr) return !description.has_storage();
        return allocation->block->is_video || !description.needs_video;
    }
    [[nodiscard]] vidmm_binding binding() const;
    [[nodiscard]] vidmm_memory_range memory_range(Allocation& storage) const {
        return {std::bit_cast<VkDeviceMemory>(storage.block->memory), storage.offset, size(),
                is_mapped() ? Location{&storage}.pointer() : nullptr, storage.block->type};
    }
};

// Windows packs bit fields less tightly.
#ifndef _WIN32
static_assert(sizeof(void*) != 8 || sizeof(Resource) == 112);
#endif

inline vidmm_binding Resource::binding() const {
    vidmm_binding binding{};
    if (is_image()) binding.image = Handles::of(description, backing()).image();
    if (description.kind == VIDMM_KIND_BUFFER)
        binding.buffer = Handles::of(description, backing()).buffer();
    return binding;
}

}  // namespace vidmm::core
