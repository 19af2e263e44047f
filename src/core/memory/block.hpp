// A block is one allocation from the driver. A pool is the blocks that hold one sort of data.
#pragma once

#include "core/memory/budget.hpp"
#include "core/memory/tlsf.hpp"
#include "core/policy/cost.hpp"

namespace vidmm::core {

// Lifetimes that would fragment each other live in separate blocks.
enum class PoolClass : uint8_t {
    pinned,
    movable,
    versions,  // Of dynamic buffers.
    staging,
};
constexpr uint32_t kPoolClasses = 4;

// Why a block is being emptied, which says how far to go for it.
enum class Evacuation : uint8_t {
    none,
    compaction,   // Only into free ranges elsewhere.
    repacking,    // Also into new blocks of just the size needed.
    budget,       // Also by paging out and by purging offers.
    reservation,  // The same, for a request that is waiting for the room.
};

struct Pool;

struct Block : DeviceMemory {
    Pool* pool = nullptr;
    MemoryUsage* usage = nullptr;  // Its heap's, unless it is imported.
    uint32_t id = 0;
    uint32_t heap = 0;
    uint32_t first_range = kNone;
    // Bytes of ranges: those that are not free, those of them that are Live, and those of these
    // that may not leave the heap.
    uint64_t used = 0;
    uint64_t live = 0;
    uint64_t staying = 0;
    uint64_t waste = 0;  // What the allocation of an exclusive block did not ask for.
    uint32_t pins = 0;   // Of its allocations together.
    // The reservation that is emptying or compacting it, or 0.
    uint32_t reservation = 0;
    // Free ranges may still be read or written until this passes.
    Fence hazard;
    uint64_t last_free_frame = 0;    // In which a range of it was last freed.
    uint64_t last_free_serial = 0;   // Differs after each time that one is.
    uint64_t marked_frame = 0;       // In which its evacuation began.
    uint64_t retry_frame = 0;        // No optional evacuation is tried before this.
    uint64_t stuck_until_frame = 0;  // It could not be emptied, and is a last resort until then.
    Evacuation evacuation = Evacuation::none;
    int priority = 0;  // As the driver has it.
    // Bytes of ranges that have a priority of their own, from the lowest to the highest.
    std::array<uint64_t, kPriorities> reprioritised{};
    bool is_video = false;
    bool is_movable = false;        // Live data does not keep it from being emptied.
    bool is_exclusive = false;      // It holds one allocation at a time.
    bool is_dedicated = false;      // Exclusive, and made for one object, so it is never reused.
    bool is_past_estimate = false;  // The driver gave it for a need that nothing else could meet.
    bool is_imported = false;       // The caller's memory, which is in no budget.
    bool has_been_used = false;     // An allocation has retired in it, and left its bytes.
    bool is_sparse = false;  // Imported, and only a sparse buffer's addresses, with no memory.
    // For imported memory.
    void (*on_release)(void*, void*) = nullptr;
    void* release_user = nullptr;
    void* release_data = nullptr;
    std::shared_ptr<void> keep_alive;  // Whatever must last as long as the memory does.

    // Whether its free ranges are in its pool's bins.
    [[nodiscard]] bool takes_ranges() const {
        return evacuation == Evacuation::none && !is_exclusive;
    }
    // An exclusive block wastes what its allocation leaves, so that has to be little, or within
    // what its heap can afford.
    [[nodiscard]] bool suits_alone(uint64_t bytes, uint64_t affordable = 0) const {
        return !is_dedicated && bytes <= size &&
               size - bytes <= std::max(size / 32, std::min(size / 2, affordable));
    }
};

struct Pool {
    explicit Pool(HostMemory* memory) : blocks(memory) {}

    uint32_t key = 0;
    uint32_t type = 0;
    uint32_t heap = 0;
    int priority = 0;
    PoolClass pool_class = PoolClass::pinned;
    bool is_relocatable = false;  // It is movable, but by the program. See Relocations.
    // These two count the blocks that take ranges, and the third the others.
    uint64_t capacity = 0;
    uint64_t used = 0;
    uint64_t used_in_closed = 0;
    uint64_t largest_range = 0;  // That its shared blocks have held since they were last empty.
    // Spare blocks follow recent demand: blocks that had to be made again soon after one was freed.
    uint64_t spare_bytes = 0;
    uint64_t remade_bytes = 0;
    uint64_t last_freed_size = 0;
    uint64_t last_freed_frame = 0;
    Vector<Block*> blocks;
    FreeBins bins;
};

// A request as it falls in one memory type.
struct RangeRequest {
    uint32_t pool_key = 0;
    uint32_t type = 0;
    uint32_t heap = 0;
    PoolClass pool_class = PoolClass::pinned;
    bool is_exclusive = false;  // A new block for it holds nothing else.
    bool is_dedicated = false;
    bool is_relocatable = false;
    uint64_t size = 0;
    uint64_t alignment = 0;

    // What it takes of a block in which such requests lie side by side.
    [[nodiscard]] uint64_t stride() const {
        return is_exclusive ? size : align_up(size, alignment);
    }
};

}  // namespace vidmm::core
