// Decides whether a request fits, from sizes, limits and the device's record of its memory. It
// knows nothing of the manager's search for room, and reads none of its statistics.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "support/rig.hpp"

namespace vidmm::test::simulation {

inline constexpr uint64_t kPageBytes = 2 * MiB;  // Of a stable buffer.

// Where a resource must be for a call to succeed.
enum class Need {
    none,  // The call does not ask for it.
    video,
    anywhere,  // In video memory, or else in system memory.
    mapped,    // In system memory, unless there is one heap.
};

// A VkDeviceMemory, as the device records it. The handle is null for no storage.
struct Block {
    VkDeviceMemory memory = VK_NULL_HANDLE;
    uint64_t size = 0;
    bool is_video = false;

    bool operator==(const Block&) const = default;
};

Block block_of(Rig& rig, VkDeviceMemory memory);

// A resource that exists, or that the call creates.
struct Holding {
    uint64_t size = 0;
    uint64_t padded_size = 0;             // With the most that alignment can add.
    uint64_t largest_piece = UINT64_MAX;  // That is placed or moved at once.
    Block block;
    uint64_t offset = 0;
    Need need = Need::none;
    bool is_pinned = false;
    bool is_required = false;
    bool is_dynamic = false;
    bool is_raw = false;  // Movable, if the program agrees.
    bool is_video_only = false;
    bool is_locked = false;  // Or held by vidmm_pin.
    bool is_member = false;
    bool is_offered = false;
    bool has_contents = false;    // It has surely been written.
    bool is_referenced = false;   // By the call's own batch.
    bool was_referenced = false;  // By a batch that has ended since the call was last made.

    [[nodiscard]] bool has_storage() const { return block.memory != VK_NULL_HANDLE; }
};

// Fills in what the description and a query tell. `resource` is 0 for one that is yet to be made.
Holding holding_of(Rig& rig, const Spec& spec, vidmm_resource resource, uint64_t size);
// A stable buffer's pages in video memory, and the rest.
std::array<Holding, 2> split_by_memory(const Holding& stable, uint64_t video_bytes);
Need need_to_reference(const Spec& spec);
// For an upload, a download or a lock, which leave the resource where it lies.
Need need_to_copy(const Spec& spec);

// The manager may count on the first figure, and cannot have more than the second.
struct Capacity {
    uint64_t least = 0;
    uint64_t most = 0;
};

// What is left of the driver's budget once a program has movable raw memory.
uint64_t beside_other_allocators(Rig& rig, uint64_t driver_budget);

// Everything that bears on one call.
struct Situation {
    Capacity video;
    Capacity system;               // Both are 0 on one heap.
    uint64_t committed_bytes = 0;  // Of video memory.
    std::vector<Holding> holdings;
    std::vector<Block> held_blocks;  // The staging of locks, and pending renames.
    // Destroyed resources and old versions that the call's own batch references.
    uint64_t orphaned_bytes = 0;
    uint64_t transient_bytes = 0;  // The most that the call needs for staging or a new version.
    bool has_batch = false;        // Otherwise `is_referenced` speaks of any open batch.
};

enum class Verdict {
    fits,
    has_a_way,  // It cannot be refused, but may first try for video memory that is in the margin.
    margin,
    crowded,  // It fits alone, and surely not beside what its batch references.
    cannot_fit,
};

struct Fit {
    Verdict verdict = Verdict::margin;
    bool fits_alone = false;  // With an empty batch.
    bool fits_video = false;  // What may go anywhere has room in video memory too.
    bool may_blame_video = true;
    bool may_blame_system = true;
    bool has_members = false;  // That can move, so that maintenance may be asked for.
    bool has_raw = false;      // Movable raw memory.
    // The upper bounds behind the verdict, without the margin.
    uint64_t video_bytes = 0;
    uint64_t system_bytes = 0;

    [[nodiscard]] std::string describe() const;
};

Fit assess(const Situation& situation);

// Such as "1.5 MiB".
std::string size_text(uint64_t bytes);

}  // namespace vidmm::test::simulation
