// An allocation is one range of one block, and the Vulkan object that is bound there. It never
// moves. Under the manager's lock.
#pragma once

#include "core/base/index_list.hpp"
#include "core/memory/blocks.hpp"

namespace vidmm::core {

// It picks the counter that the allocation's bytes go to.
enum class Purpose : uint8_t {
    resource,
    version,  // One version of a dynamic resource.
    ring,     // A ring block, which holds many small versions.
    staging,
};

class Allocation {
public:
    // See allocations.cpp for the transitions.
    enum class State : uint8_t {
        free,
        reserved,   // Placed and bound, but nothing depends on it yet.
        live,       // It backs a resource, or serves as staging.
        purgeable,  // It backs a resource that is offered, or is a clean copy.
        orphaned,   // It backs nothing any more, but open batches may use it.
        retiring,   // Only work that is submitted or queued may use it.
        spare,      // A retired version of an image, kept for a later discard.
    };

    [[nodiscard]] State state() const { return state_; }
    [[nodiscard]] bool is_attached() const {
        return state_ == State::live || state_ == State::purgeable;
    }
    [[nodiscard]] bool is_pinned() const { return pins_ != 0; }
    [[nodiscard]] uint32_t pins() const { return pins_; }
    [[nodiscard]] bool must_stay() const { return must_stay_; }
    [[nodiscard]] uint64_t open_batches() const { return open_batches_; }
    [[nodiscard]] Purpose purpose() const { return purpose_; }
    // Differs for each life of this record.
    [[nodiscard]] uint32_t serial() const { return serial_; }

    // A batch may read these five without the lock, through a dynamic resource that it references.
    Block* block = nullptr;
    uint64_t offset = 0;  // In the block.
    uint64_t object =
        0;  // Its own buffer or image, or 0 if it is reached through the block's buffer.
    uint64_t address = 0;  // Of its own buffer.
    uint64_t view = 0;     // Of all of its own image, once that has been made.

    const CreationInfo* info =
        nullptr;               // Its resource's, held for `object` and for queued transfers.
    uint64_t bytes = 0;        // As asked for. The range may be larger.
    uint64_t first_frame = 0;  // In which its contents began. A spare has none to keep.
    // While it backs a resource, the resource has the later uses.
    Fence last_use;
    IndexList users;  // The resources that it backs. Only a ring block has more than one.
    uint32_t range = kNone;
    uint32_t index = 0;
    uint32_t previous = kNone;  // In the list that Allocations has it in.
    uint32_t next = kNone;
    bool has_contents = false;    // That must be kept. An image is then in its resting layout.
    bool is_swapped_out = false;  // Its resource's bytes lie packed, where the GPU cannot use them.
    bool has_views = false;
    bool may_become_spare = false;

private:
    friend class Allocations;

    State state_ = State::free;
    Purpose purpose_ = Purpose::resource;
    bool must_stay_ = false;
    uint8_t batch_list_ = 0;     // The list of Allocations that it is in while it has open batches.
    uint64_t open_batches_ = 0;  // Those that must end before it can retire, as a mask.
    uint32_t holders_ = 0;       // Its users, pins and other owners.
    uint32_t pins_ = 0;
    uint32_t serial_ = 0;
};

// Bytes of an allocation, from `offset` on.
struct Location {
    Allocation* allocation = nullptr;
    uint64_t offset = 0;

    explicit operator bool() const { return allocation != nullptr; }
    Allocation* operator->() const { return allocation; }
    [[nodiscard]] Location at(uint64_t further) const { return {allocation, offset + further}; }
    [[nodiscard]] uint64_t offset_in_block() const { return allocation->offset + offset; }
    [[nodiscard]] std::byte* pointer() const {
        return allocation->block->mapped + offset_in_block();
    }
    [[nodiscard]] Endpoint endpoint() const {
        const bool has_object = allocation->object != 0;
        return {.object = has_object ? allocation->object : allocation->block->buffer,
                .offset = has_object ? offset : offset_in_block(),
                .is_image = has_object && allocation->info->is_image,
                .block = allocation->block->id,
                .start = offset_in_block(),
                .allocation_bytes = allocation->bytes};
    }
    // For the CPU's access to memory that may not be coherent.
    void flush(Device& device, uint64_t size) const {
        if (!allocation->block->coherent && size != 0)
            device.flush(*allocation->block, offset_in_block(), size);
    }
    void invalidate(Device& device, uint64_t size) const {
        if (!allocation->block->coherent)
            device.invalidate(*allocation->block, offset_in_block(), size);
    }
};

class Allocations;

struct ReleaseAllocation {
    Allocations* allocations = nullptr;
    void operator()(Allocation* allocation) const noexcept;
};
// One hold on an allocation, which ends with this.
using HeldAllocation = std::unique_ptr<Allocation, ReleaseAllocation>;

struct AllocationsParts {
    Device& device_;
    Timelines& timelines_;
    Blocks& blocks_;
};

// Nothing here fails but `reserve` and `collect`, so destroying a resource cannot fail.
class Allocations : AllocationsParts {
public:
    Allocations(HostMemory* memory, AllocationsParts parts);
    ~Allocations();
    Allocations(const Allocations&) = delete;
    Allocations& operator=(const Allocations&) = delete;

    // This needs no lock.
    Allocation& operator[](uint32_t index) const { return table_[index]; }
    [[nodiscard]] uint32_t size() const { return table_.size(); }
    // Null for a range that is free, or is taken and not yet reserved.
    [[nodiscard]] Allocation* in(const Range& range) const {
        return range.allocation != kNone ? &table_[range.allocation] : nullptr;
    }
    // In address order.
    template <class Visit>
    void for_each_in(const Block& block, Visit visit) const {
        for (uint32_t at = block.first_range; at != kNone; at = blocks_.range(at).after) {
            if (Allocation* allocation = in(blocks_.range(at))) visit(*allocation);
        }
    }
    [[nodiscard]] uint64_t range_size(const Allocation& allocation) const {
        return blocks_.range(allocation.range).size;
    }
    // Of all allocations of that purpose that are not free.
    [[nodiscard]] uint64_t bytes(Purpose purpose) const {
        return bytes_[static_cast<size_t>(purpose)];
    }

    // Takes over a taken range, also if it fails. Its last use is the hazard of the block.
    HeldAllocation reserve(uint32_t range, Purpose purpose, uint64_t bytes);
    // A further hold. The first makes a reserved allocation live.
    void retain(Allocation& allocation) noexcept;
    HeldAllocation hold(Allocation& allocation) noexcept {
        retain(allocation);
        return {&allocation, {this}};
    }
    // Ending the last hold cancels a reserved allocation, and detaches any other.
    void release(Allocation& allocation) noexcept;
    // A hold that also keeps its block from being emptied.
    void pin(Allocation& allocation) noexcept;
    void unpin(Allocation& allocation) noexcept;
    void set_purgeable(Allocation& allocation, bool is_purgeable) noexcept;
    // Whether it may not leave its heap.
    void set_must_stay(Allocation& allocation, bool must_stay) noexcept;
    void set_purpose(Allocation& allocation, Purpose purpose) noexcept;

    // It may not retire before these batches, a mask, have ended.
    void add_open_batches(Allocation& allocation, uint64_t batches) noexcept;
    // Null `submission` is a batch that was abandoned.
    void batch_ended(uint32_t batch, const Submission* submission) noexcept;

    // Takes the range of a retiring allocation early, and returns it, still taken. Whatever is
    // placed in the block from now on is ordered after the allocation's last use.
    uint32_t reuse(Allocation& allocation) noexcept;
    // Frees what is known to have retired, and the blocks that this leaves empty. Until then an
    // allocation's record, and a block, stay valid.
    void free_retired() noexcept {
        while (retired_ != kNone) free_next_retired();
        blocks_.free_newly_empty();
    }
    // Asks the GPU how far it is first.
    void collect();
    // Allocations that lately began to retire in movable video memory, or kNone. They may be in any
    // state by now.
    [[nodiscard]] std::span<const uint32_t> recently_retiring() const { return recently_retiring_; }

    // One of the oldest spares for which `suits` is true, or null. Images are mostly discarded in
    // the same order in each frame.
    template <class Suits>
    [[nodiscard]] Allocation* find_spare(Suits suits) const {
        constexpr uint32_t kMostTried = 64;
        for (uint32_t index = spares_.first, tried = 0; index != kNone && tried++ < kMostTried;
             index = table_[index].next) {
            if (suits(table_[index])) return &table_[index];
        }
        return nullptr;
    }
    HeldAllocation revive(Allocation& spare) noexcept;
    // Those that have waited for at least so many frames.
    void free_spares(uint64_t idle_frames = 0) noexcept;

    // Fails unless the lists and counters agree with the records.
    void validate() const;

private:
    enum class Event : uint8_t;
    static constexpr uint64_t kBuckets = 64;

    // A ring block is mostly dead versions, and the live ones can be moved out of it.
    [[nodiscard]] uint64_t live_size(const Allocation& allocation) const {
        return allocation.purpose_ == Purpose::ring ? 0 : range_size(allocation);
    }
    void transition(Allocation& allocation, Event event) noexcept;
    void retire(Allocation& allocation) noexcept;
    void enqueue(Allocation& allocation) noexcept;
    void free_next_retired() noexcept;
    void destroy_objects(Allocation& allocation) noexcept;
    void free(Allocation& allocation, Event event) noexcept;

    RecordTable<Allocation> table_;
    std::array<uint64_t, 4> bytes_{};
    // An allocation with open batches is listed under one of them. Each list has a mask of all the
    // batches that its allocations wait for, so the end of a batch skips the other lists.
    struct BatchList {
        IndexList allocations;
        uint64_t batches = 0;
    };
    std::array<BatchList, VIDMM_MAX_OPEN_BATCHES> batch_lists_;
    uint64_t filled_batch_lists_ = 0;  // A mask.
    // Retiring allocations, linked by `next` under a value that they wait for, modulo kBuckets.
    std::array<std::array<uint32_t, kBuckets>, kTimelines> buckets_{};
    uint32_t retired_ = kNone;  // The same for those whose fence has passed.
    IndexList spares_;          // Oldest first.
    std::array<uint32_t, 16> recently_retiring_{};
    uint32_t retiring_count_ = 0;
};

inline void ReleaseAllocation::operator()(Allocation* allocation) const noexcept {
    allocations->release(*allocation);
}

}  // namespace vidmm::core
