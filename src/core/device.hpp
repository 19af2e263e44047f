// Everything that the core asks of a GPU. Handles are opaque here; src/vulkan gives them meaning.
#pragma once

#include <span>
#include <tuple>

#include "core/fence.hpp"

namespace vidmm::core {

constexpr uint32_t kMaxTypes = VK_MAX_MEMORY_TYPES;
constexpr uint32_t kMaxHeaps = VK_MAX_MEMORY_HEAPS;

// The memory types that can serve one intent.
struct TypeRanking {
    std::array<uint8_t, kMaxTypes> best_first{};
    uint32_t count = 0;
    uint32_t usable = 0;   // A mask of the above.
    uint32_t shunned = 0;  // Taken only by a resource that accepts no other.
};

struct Topology {
    uint32_t heap_count = 0;
    std::array<uint64_t, kMaxHeaps> heap_size{};
    uint32_t video_heaps = 0;  // This and the next five are masks.
    uint32_t video_types = 0;
    uint32_t mappable_types = 0;
    uint32_t cached_types = 0;  // The CPU reads the others a hundred times slower.
    uint32_t noncoherent_types = 0;
    uint32_t slice_types = 0;
    std::array<uint8_t, kMaxTypes> heap_of_type{};
    std::array<TypeRanking, 4> by_intent{};
    uint64_t granularity = 1;
    uint64_t flush_atom = 1;
    uint64_t block_unit = 16;  // A block that a buffer is to span is a multiple of this.
    uint64_t max_block_size = 0;
    uint64_t max_buffer_size = 0;  // Also of a block that a buffer is to span.
    uint32_t max_block_count = 0;
    bool has_priorities = false;
    bool can_change_priorities = false;
    bool is_unified = false;  // All heaps are the same memory, and so all count as video memory.
    std::array<bool, kMaxQueues> queue_transfers{};

    [[nodiscard]] bool is_cached(uint32_t type) const { return (cached_types >> type & 1) != 0; }
    [[nodiscard]] uint32_t heaps_of(uint32_t types) const {
        uint32_t heaps = 0;
        for (; types != 0; types &= types - 1) {
            heaps |= 1U << heap_of_type[static_cast<size_t>(std::countr_zero(types))];
        }
        return heaps;
    }
    // Where resources of GPU intent go.
    [[nodiscard]] uint32_t usual_video_types() const {
        return types_for(VIDMM_INTENT_GPU, UINT32_MAX) & video_types;
    }

    [[nodiscard]] uint32_t types_for(uint32_t intent, uint32_t accepted) const {
        const TypeRanking& ranking = by_intent[intent];
        const uint32_t usable = accepted & ranking.usable;
        return (usable & ~ranking.shunned) != 0 ? usable & ~ranking.shunned : usable;
    }
    // kNone if `types` is empty.
    [[nodiscard]] uint32_t best_type(uint32_t intent, uint32_t types) const {
        const TypeRanking& ranking = by_intent[intent];
        for (uint32_t rank = 0; rank < ranking.count; ++rank) {
            if ((types >> ranking.best_first[rank] & 1) != 0) return ranking.best_first[rank];
        }
        return kNone;
    }
};

struct HeapReport {
    uint64_t budget = 0;
    uint64_t usage = 0;
};

// One allocation from the driver.
struct DeviceMemory {
    uint64_t memory = 0;
    uint64_t size = 0;
    std::byte* mapped = nullptr;
    uint64_t buffer = 0;   // Spans the memory. Made when the first slice needs it.
    uint64_t address = 0;  // Of that buffer.
    uint32_t type = 0;
    bool coherent = true;
};

// A region of a resource, checked and with its defaults filled in, and its shape when packed.
struct Extent {
    vidmm_region region{};
    uint64_t size = 0;
    uint64_t row_pitch = 0;
    uint64_t slice_pitch = 0;
    uint64_t alignment = 1;  // Of the packed bytes in a buffer. Not always a power of two.
};

inline bool is_same_region(const vidmm_region& a, const vidmm_region& b) {
    const auto fields = [](const vidmm_region& r) {
        return std::tie(r.offset, r.size, r.mip, r.layer, r.aspect, r.x, r.y, r.z, r.width,
                        r.height, r.depth);
    };
    return fields(a) == fields(b);
}

// How to make a buffer or image again. Equal resources share one.
class Recipe {
public:
    Recipe() = default;
    Recipe(const Recipe&) = delete;
    Recipe& operator=(const Recipe&) = delete;
    virtual ~Recipe() = default;

    // For images. Returns what is wrong with the region, or null.
    virtual const char* measure(const vidmm_region& region, Extent& extent) const = 0;
    // For images: which one the extent overwrites in full, or kNone.
    [[nodiscard]] virtual uint32_t subresource_filled_by(const Extent& extent) const = 0;

    void retain() const noexcept {
        if (!is_permanent) references.fetch_add(1, std::memory_order_relaxed);
    }
    void release() const noexcept {
        if (!is_permanent) references.fetch_sub(1, std::memory_order_release);
    }

    bool is_permanent = false;  // Lasts as long as the manager, so its references are not counted.
    bool is_image = false;
    bool is_complete = true;   // False if the object was made with a chain that was not kept.
    bool is_exclusive = true;  // To one queue family.
    bool has_view = false;
    // Copies to and from a buffer that it allows: VIDMM_READ is out of it, and VIDMM_WRITE into it.
    uint32_t copy_access = 0;
    uint32_t subresource_count = 0;
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
    uint64_t packed_size = 0;                         // Of an image parked in a buffer.
    mutable std::atomic<uint32_t> accepted_types{0};  // Known once an object has been made.
    mutable std::atomic<uint32_t> references{0};
};

enum class Allocated : uint8_t { yes, heap_is_full, cannot_map };

enum class Dedication : uint8_t { none, preferred, required };

struct Needs {
    uint64_t size = 0;
    uint64_t alignment = 1;
    uint32_t accepted_types = 0;
    bool is_optimal = false;  // Must not share a granularity page with linear data.
    Dedication dedication = Dedication::none;
    bool fills_alignment = false;  // Its end is aligned too.
};

struct AllocationExtras {
    int priority = 0;
    const Recipe* recipe = nullptr;  // With `object`: what a dedicated allocation is for.
    uint64_t object = 0;
    const void* chain = nullptr;  // The caller's own structures.
    int import_descriptor = -1;   // Borrowed: another manager's memory, to take instead of new.
};

struct Endpoint {
    uint64_t object = 0;
    uint64_t offset = 0;
    bool is_image = false;
};

struct Transfer {
    enum class Kind : uint8_t {
        barrier,     // Only orders later work behind earlier work.
        initialize,  // Brings `to` from no layout to its resting layout.
        move,        // All of a resource.
        write,       // Packed bytes at `from` into a region of `to`.
        read,        // A region of `from` into packed bytes at `to`.
        release,     // The two halves of giving `to` to another family.
        acquire,
    };
    Kind kind = Kind::barrier;
    bool follows_previous = false;  // Depends on a transfer that may be in the same packet.
    const Recipe* image = nullptr;  // Null for buffers. Its endpoint may be a parking buffer.
    Endpoint from;
    Endpoint to;
    Extent extent;
    uint32_t from_family = 0;
    uint32_t to_family = 0;
};

// Failures are thrown. Calls on objects and mapped ranges may come from any thread; the others,
// but for `wait`, are made under the manager's lock.
class Device {
public:
    Device() = default;
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    virtual ~Device() = default;

    [[nodiscard]] virtual const Topology& topology() const = 0;
    // False if the driver does not tell.
    virtual bool read_budget(std::span<HeapReport> heaps) = 0;

    // `memory` comes with its size and type.
    virtual Allocated allocate(DeviceMemory& memory, const AllocationExtras& extras) = 0;
    virtual void free(DeviceMemory& memory) noexcept = 0;
    virtual void set_priority(const DeviceMemory& memory, int priority) noexcept = 0;
    virtual void make_spanning_buffer(DeviceMemory& memory) = 0;
    virtual void flush(const DeviceMemory& memory, uint64_t offset, uint64_t size) = 0;
    virtual void invalidate(const DeviceMemory& memory, uint64_t offset, uint64_t size) = 0;

    // `size` is a buffer's, and `chain` replaces the recipe's own structures.
    virtual uint64_t create_object(const Recipe& recipe, uint64_t size, const void* chain,
                                   Needs& needs) = 0;
    // Returns a buffer's device address, if it has one.
    virtual uint64_t bind(const Recipe& recipe, uint64_t object, const DeviceMemory& memory,
                          uint64_t offset) = 0;
    virtual void destroy_object(const Recipe& recipe, uint64_t object) noexcept = 0;
    virtual void name_object(const Recipe& recipe, uint64_t object, const char* name) noexcept = 0;
    // Null `info` is the whole image.
    virtual uint64_t view(const Recipe& recipe, uint64_t image,
                          const VkImageViewCreateInfo* info) = 0;
    virtual void destroy_views(uint64_t image) noexcept = 0;

    // What a queue of the family lacks to record the transfer, or null.
    [[nodiscard]] virtual const char* refusal(uint32_t family, const Transfer& transfer) const = 0;

    [[nodiscard]] virtual VkSemaphore semaphore(uint32_t queue) const = 0;
    virtual uint64_t completed_value(uint32_t queue) = 0;
    // For the queues' values in `clock`. False on timeout.
    virtual bool wait(const Clock& clock, uint64_t timeout_ns) = 0;
    // Commands for the submission that will signal `value`.
    virtual VkCommandBuffer record(uint32_t queue, std::span<const Transfer> transfers,
                                   uint64_t value, uint64_t completed_value) = 0;
};

}  // namespace vidmm::core
