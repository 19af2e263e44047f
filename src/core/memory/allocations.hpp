// An allocation is one range of one block, and the Vulkan object that is bound there. It never
// moves. Under the manager's lock.
#pragma once

#include "core/base/index_list.hpp"
#include "core/memory/blocks.hpp"
#include "core/memory/spare_table.hpp"
#include "core/memory/storage_keys.hpp"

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
        spare,      // It has retired, and is kept for the next resource or version of its shape.
    };

    [[nodiscard]] State state() const { return state_; }
    [[nodiscard]] bool is_attached() const {
        return state_ == State::live || state_ == State::purgeable;
    }
    // It is the target of a relocation that awaits its answer.
    [[nodiscard]] bool is_proposed() const {
        return state_ == State::live && users.empty() && block->pool->is_relocatable;
    }
    [[nodiscard]] bool is_pinned() const { return pins_ != 0; }
    [[nodiscard]] uint32_t pins() const { return pins_; }
    [[nodiscard]] bool must_stay() const { return must_stay_; }
    [[nodiscard]] uint64_t open_batches() const { return open_batches_; }
    [[nodiscard]] Purpose purpose() const { return purpose_; }
    [[nodiscard]] uint64_t range_size() const {
        return shared_size_ != 0 ? shared_size_ : block->size;
    }
    // Differs for each life of this record.
    [[nodiscard]] uint32_t serial() const { return serial_; }

    // The resources that it backs. Only a ring block has more than one, and they link to each
    // other.
    struct Users {
        uint32_t first = kNone;

        [[nodiscard]] bool empty() const { return first == kNone; }
    };

    // A batch may read these four without the lock, through a resource that it references.
    Block* block = nullptr;
    uint64_t object =
        0;  // Its own buffer or image, or 0 if it is reached through the block's buffer.
    union {
        uint64_t address = 0;  // Of its own buffer.
        uint64_t view;         // Of all of its own image, once that has been made.
    };
    uint32_t offset = 0;  // In the block.

    uint32_t range = kNone;
    const CreationInfo* info =
        nullptr;  // Its resource's, held for `object` and for queued transfers.
    // While it backs a resource, the resource has the later uses.
    Fence last_use;
    Users users;
    uint32_t index = 0;
    uint32_t next = kNone;  // In the list that Allocations has it in.
    // In which its contents began, modulo 65,536. A spare has none to keep.
    uint16_t first_frame = 0;
    bool has_contents : 1 = false;  // That must be kept. An image is then in its resting layout.
    bool is_swapped_out : 1 =
        false;  // Its resource's bytes lie packed, where the GPU cannot use them.
    bool has_dependents : 1 = false;  // A key, or views besides `view`.
    bool may_become_spare : 1 = false;

private:
    friend class Allocations;

    bool must_stay_ : 1 = false;
    Purpose purpose_ : 2 = Purpose::resource;
    State state_ = State::free;
    uint64_t open_batches_ = 0;  // Those that must end before it can retire, as a mask.
    uint32_t holders_ = 0;       // Its users, pins and other owners.
    uint32_t pins_ : 26 = 0;
    uint32_t batch_list_ : 6 =
        0;  // The list of Allocations that it is in while it has open batches.
    uint32_t serial_ = 0;
    uint32_t shared_size_ =
        0;  // That of its range, or 0 in an exclusive block. It spares a cache miss.
};

static_assert(sizeof(void*) != 8 || sizeof(Allocation) == 88);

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
                .allocation_bytes = allocation->range_size()};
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
        return range.allocation() != kNone ? &table_[range.allocation()] : nullptr;
    }
    // In address order.
    template <class Visit>
    void for_each_in(const Block& block, Visit visit) const {
        for (uint32_t at = block.first_range; at != kNone; at = blocks_.range(at).after) {
            if (Allocation* allocation = in(blocks_.range(at))) visit(*allocation);
        }
    }
    // As asked for.
    [[nodiscard]] uint64_t bytes(const Allocation& allocation) const {
        return allocation.range_size() - blocks_.range(allocation.range).padding;
    }
    // In frames.
    [[nodiscard]] uint16_t age(const Allocation& allocation) const {
        return static_cast<uint16_t>(timelines_.frame() - allocation.first_frame);
    }
    // Of all allocations of that purpose that have a range. Those of resources are not counted.
    [[nodiscard]] uint64_t bytes(Purpose purpose) const {
        return bytes_[static_cast<size_t>(purpose)];
    }

    uint64_t key_of(Allocation& allocation) {
        allocation.has_dependents = true;
        return keys_.of(allocation.index);
    }
    StorageKeys& keys() { return keys_; }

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
    [[gnu::noinline]] void unpin(Allocation& allocation) noexcept;
    void set_purgeable(Allocation& allocation, bool is_purgeable) noexcept;
    // Whether it may not leave its heap.
    void set_must_stay(Allocation& allocation, bool must_stay) noexcept {
        if (allocation.must_stay_ != must_stay) toggle_must_stay(allocation);
    }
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
        if (retired_ != kNone) free_all_retired();
        blocks_.free_newly_empty();
    }
    // Asks the GPU how far it is first.
    [[gnu::noinline]] void collect();
    // Allocations that lately began to retire in movable video memory, or kNone. They may be in any
    // state by now.
    [[nodiscard]] std::span<const uint32_t> recently_retiring() const { return recently_retiring_; }

    // For a new resource: a spare that meets the request, with such an image unless that is null.
    HeldAllocation take_spare(const RangeRequest& request, const CreationInfo* image) noexcept;
    // The same for a version of a dynamic image, among those for which `suits` is true.
    template <class Suits>
    [[nodiscard]] bool has_spare_version(const CreationInfo* image, Suits suits) const {
        return find_spare_version(image, suits) != nullptr;
    }
    template <class Suits>
    HeldAllocation take_spare_version(const CreationInfo* image, Suits suits) noexcept {
        uint32_t* link = find_spare_version(image, suits);
        return link != nullptr ? revive(*link) : nullptr;
    }
    void free_spares() noexcept {
        if (!spares_.empty()) free_all_spares();
    }
    // Once a frame: frees those that have not been wanted for a while, and sets how many bytes of
    // destroyed resources may be kept.
    void age_spares(uint64_t most_bytes) noexcept;

    // Fails unless the lists and counters agree with the records.
    void validate() const;

private:
    enum class Event : uint8_t;
    static constexpr uint64_t kBuckets = 64;

    // A ring block is mostly dead versions, and the live ones can be moved out of it.
    [[nodiscard]] static uint64_t live_size(const Allocation& allocation) {
        return allocation.purpose_ == Purpose::ring ? 0 : allocation.range_size();
    }
    void transition(Allocation& allocation, Event event) noexcept;
    void retire(Allocation& allocation) noexcept;
    void enqueue(Allocation& allocation) noexcept;
    [[gnu::noinline]] void toggle_must_stay(Allocation& allocation) noexcept;
    [[gnu::noinline]] void free_all_retired() noexcept;
    [[gnu::noinline]] void cancel(Allocation& allocation) noexcept;
    [[noreturn, gnu::cold, gnu::noinline]] static void fail_as_full();
    void count_bytes(const Allocation& allocation, bool adds) noexcept;
    Allocation& take_record(uint32_t range);
    [[gnu::noinline]] void end_dependents(Allocation& allocation) noexcept;
    void destroy_objects(Allocation& allocation) noexcept;
    [[nodiscard]] static uint64_t spare_key(const CreationInfo* image, const Pool& pool,
                                            uint64_t size) {
        return image != nullptr ? reinterpret_cast<uintptr_t>(image) : size << 12 | pool.key;
    }
    template <class Suits>
    uint32_t* find_spare_version(const CreationInfo* image, Suits suits) const {
        return spares_.find(
            table_, reinterpret_cast<uintptr_t>(image), [&](const Allocation& spare) {
                return spare.info == image && spare.purpose_ == Purpose::version &&
                       spare.block->evacuation == Evacuation::none && suits(*spare.block);
            });
    }
    bool keep(Allocation& allocation) noexcept;
    Allocation& remove_spare(uint32_t& link) noexcept;
    HeldAllocation revive(uint32_t& link) noexcept;
    [[gnu::noinline]] void free_all_spares() noexcept;
    void free(Allocation& allocation, Event event) noexcept;

    RecordTable<Allocation> table_;
    StorageKeys keys_;
    std::array<uint64_t, 4> bytes_{};
    // An allocation with open batches is listed under one of them. Each list has a mask of all the
    // batches that its allocations wait for, so the end of a batch skips the other lists.
    struct BatchList {
        IndexQueue allocations;
        uint64_t batches = 0;
    };
    std::array<BatchList, VIDMM_MAX_OPEN_BATCHES> batch_lists_;
    uint64_t filled_batch_lists_ = 0;  // A mask.
    // Retiring allocations, linked by `next` under a value that they wait for, modulo kBuckets.
    std::array<std::array<uint32_t, kBuckets>, kTimelines> buckets_{};
    uint32_t retired_ = kNone;  // The same for those whose fence has passed.
    // Bytes of ranges: of spares that are no versions, and their limit; and of the resources that
    // this frame has made, and that have retired in it.
    uint64_t spare_bytes_ = 0;
    uint64_t spare_limit_ = 0;
    uint64_t created_bytes_ = 0;
    uint64_t destroyed_bytes_ = 0;
    mutable SpareTable spares_;
    std::array<uint32_t, 16> recently_retiring_{};
    uint32_t retiring_count_ = 0;
};

inline void ReleaseAllocation::operator()(Allocation* allocation) const noexcept {
    allocations->release(*allocation);
}

}  // namespace vidmm::core
