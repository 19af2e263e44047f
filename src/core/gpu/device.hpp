// Everything that the core asks of a GPU. Handles are opaque here; src/vulkan gives them meaning.
#pragma once

#include <optional>
#include <span>
#include <tuple>

#include "core/base/error.hpp"
#include "core/gpu/topology.hpp"

namespace vidmm::core {

// kNone if the manager was given none.
inline uint32_t paging_queue_of(const vidmm_manager_desc& desc) {
    return (desc.flags & VIDMM_MANAGER_PAGING_QUEUE) != 0 ? desc.queue_count - 1 : kNone;
}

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
struct CopyFootprint {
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

enum class Dedication : uint8_t { none, preferred, required };

// A power of two, in one byte.
class Alignment {
public:
    // NOLINTBEGIN(google-explicit-constructor): it stands for the number.
    constexpr Alignment(uint64_t bytes = 1)
        : log2_(static_cast<uint8_t>(std::countr_zero(std::max<uint64_t>(bytes, 1)))) {}
    constexpr operator uint64_t() const { return uint64_t{1} << log2_; }
    // NOLINTEND(google-explicit-constructor)
    constexpr void raise_to(Alignment least) { log2_ = std::max(log2_, least.log2_); }

private:
    uint8_t log2_;
};

struct MemoryRequirements {
    uint64_t size = 0;
    Alignment alignment;
    bool is_optimal = false;  // Must not share a granularity page with linear data.
    Dedication dedication = Dedication::none;
    bool fills_alignment : 1 = false;  // Its end is aligned too.
    bool is_relocatable : 1 = false;   // Raw memory that the program moves.
    uint32_t accepted_types = 0;
};

// How to make a buffer or image again. Equal resources share one.
class CreationInfo {
public:
    CreationInfo() = default;
    CreationInfo(const CreationInfo&) = delete;
    CreationInfo& operator=(const CreationInfo&) = delete;
    virtual ~CreationInfo() = default;

    // For images. Returns what is wrong with the region, or null.
    virtual const char* measure(const vidmm_region& region, CopyFootprint& footprint) const = 0;
    // For images: which one the footprint overwrites in full, or kNone.
    [[nodiscard]] virtual uint32_t subresource_filled_by(const CopyFootprint& footprint) const = 0;

    [[nodiscard]] bool is_exclusive() const { return concurrent_families == 0; }

    void retain() const noexcept { references.fetch_add(1, std::memory_order_relaxed); }
    void release() const noexcept { references.fetch_sub(1, std::memory_order_release); }
    // The same under the manager's lock. All such holders share one reference.
    void hold() const noexcept {
        if (holders_++ == 0) retain();
    }
    void let_go() const noexcept {
        if (--holders_ == 0) release();
    }

    bool is_image = false;
    bool is_complete = true;  // False if the object was made with a chain that was not kept.
    bool has_view = false;
    bool is_reusable = false;  // An image that has been used is as good as a new one.
    // Copies to and from a buffer that it allows: VIDMM_READ is out of it, and VIDMM_WRITE into it.
    uint32_t copy_access = 0;
    uint64_t concurrent_families = 0;  // A mask; 0 if it is exclusive to one queue family.
    uint32_t mip_count = 0;
    uint32_t subresource_count = 0;
    uint64_t usage = 0;  // As its objects have it.
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
    uint64_t packed_size = 0;  // Of an image swapped out to a linear buffer.
    mutable std::atomic<uint32_t> references{0};
    // Of images that were kept when their resources were destroyed. While there are any, a thread
    // without the lock may read their requirements, which are set once.
    mutable std::atomic<uint32_t> spare_count{0};
    mutable MemoryRequirements spare_requirements;
    mutable bool has_ended_before = false;  // A resource of it has been destroyed.

private:
    mutable uint32_t holders_ = 0;
};

// A counted reference to creation info.
struct ReleaseCreationInfo {
    void operator()(const CreationInfo* info) const noexcept { info->release(); }
};
template <class Info>
using InfoRef = std::unique_ptr<const Info, ReleaseCreationInfo>;

enum class Allocated : uint8_t { yes, heap_is_full, cannot_map };

struct AllocationExtras {
    int priority = 0;
    const CreationInfo* info = nullptr;  // With `object`: what a dedicated allocation is for.
    uint64_t object = 0;
    const void* chain = nullptr;    // The caller's own structures.
    int import_descriptor = -1;     // Borrowed: another manager's memory, to take instead of new.
    bool is_left_unmapped = false;  // It is dedicated, and its owner may map it.
};

struct Endpoint {
    uint64_t object = 0;
    uint64_t offset = 0;
    bool is_image = false;
    // Where that byte lies, since the objects of a freed range and of its next user share memory.
    uint32_t block = 0;
    uint64_t start = 0;
    uint64_t allocation_bytes = 0;  // With its padding.
};

struct Transfer {
    enum class Kind : uint8_t {
        barrier,     // Only orders later work behind earlier work.
        initialize,  // Brings `to` from no layout to its resting layout.
        transition,  // Brings `to` from `layout` to `new_layout`.
        move,        // All of a resource. Both ends are left in the resting layout.
        write,       // Packed bytes at `from` into a region of `to`.
        read,        // A region of `from` into packed bytes at `to`.
        clear,       // Zeros into `to`, which is a buffer.
        release,     // The two halves of giving `to`, or a region of it, to another family.
        acquire,
        // Of `to`, which is sparse, to the memory that is the object of `from`. It is no command,
        // and runs ahead of all those of its ticket.
        bind,
    };
    Kind kind = Kind::barrier;
    // Depends on a transfer that may be in the same command buffer. If none does, all run at once.
    bool follows_previous = false;
    // That the image is in. Undefined stands for the resting one.
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
    VkImageLayout new_layout = VK_IMAGE_LAYOUT_UNDEFINED;
    const CreationInfo* image = nullptr;  // Null for buffers. Its endpoint may be a linear buffer.
    Endpoint from;
    Endpoint to;
    CopyFootprint footprint;
    uint32_t from_family = 0;
    uint32_t to_family = 0;
};

// The bytes of a texel view, in its VkBuffer.
struct TexelRange {
    uint64_t buffer = 0;
    uint64_t usage = 0;
    VkFormat format = VK_FORMAT_UNDEFINED;
    uint64_t offset = 0;
    uint64_t size = 0;
    bool is_rest = false;  // The size may be rounded down to whole texels.
};

struct Refusal {
    vidmm_result code = VIDMM_OK;
    const char* reason = nullptr;
};

// What a submission of the manager's runs after its ticket's commands.
struct CallersWork {
    VkCommandBuffer commands = nullptr;
    std::span<const VkSubmitInfo> submits;
    VkFence fence = VK_NULL_HANDLE;
};

// Failures are thrown. Calls on objects and mapped ranges may come from any thread; the others,
// but for `wait` and `submit`, are made under the manager's lock.
class Device {
public:
    Device() = default;
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    virtual ~Device() = default;

    [[nodiscard]] const Topology& topology() const { return topology_; }
    // False if the driver does not tell.
    virtual bool read_budget(std::span<HeapReport> heaps) = 0;

    // `memory` comes with its size and type.
    virtual Allocated allocate(DeviceMemory& memory, const AllocationExtras& extras) = 0;
    virtual void free(DeviceMemory& memory) noexcept = 0;
    virtual void set_priority(const DeviceMemory& memory, int priority) noexcept = 0;
    virtual void make_spanning_buffer(DeviceMemory& memory) = 0;
    virtual void flush(const DeviceMemory& memory, uint64_t offset, uint64_t size) = 0;
    virtual void invalidate(const DeviceMemory& memory, uint64_t offset, uint64_t size) = 0;

    // `size` is a buffer's, and `chain` replaces the creation info's own structures.
    virtual uint64_t create_object(const CreationInfo& info, uint64_t size, const void* chain,
                                   MemoryRequirements& requirements) = 0;
    // Returns a buffer's device address, if it has one.
    virtual uint64_t bind(const CreationInfo& info, uint64_t object, const DeviceMemory& memory,
                          uint64_t offset) = 0;
    virtual void destroy_object(const CreationInfo& info, uint64_t object) noexcept = 0;
    virtual void name_object(const CreationInfo& info, uint64_t object,
                             const char* name) noexcept = 0;
    // The view of all of an image is the caller's to keep and destroy.
    virtual uint64_t create_whole_view(const CreationInfo& info, uint64_t image) = 0;
    virtual void destroy_view(uint64_t view) noexcept = 0;
    // Any other is cached until `destroy_views` for its owner, which is an allocation's index.
    virtual uint64_t view(uint32_t owner, const CreationInfo& info, uint64_t image,
                          const VkImageViewCreateInfo& view_info) = 0;
    virtual uint64_t view(uint32_t owner, const TexelRange& texels) = 0;
    [[nodiscard]] virtual Refusal refusal(const TexelRange& texels) const = 0;
    // The type of a chained structure by which views could not be told apart, if there is one.
    [[nodiscard]] virtual std::optional<VkStructureType> unknown_view_structure(
        const void* chain) const = 0;
    virtual void destroy_views(uint32_t owner) noexcept = 0;

    // What a queue of the family lacks to record the transfer, or null.
    [[nodiscard]] virtual const char* refusal(uint32_t family, const Transfer& transfer) const = 0;

    [[nodiscard]] virtual VkSemaphore semaphore(uint32_t queue) const = 0;
    virtual uint64_t completed_value(uint32_t queue) = 0;
    // For the queues' values in `values`. False on timeout.
    virtual bool wait(const TimelineValues& values, uint64_t timeout_ns) = 0;
    // Commands for the submission that will signal `value`.
    virtual VkCommandBuffer record(uint32_t queue, std::span<const Transfer> transfers,
                                   uint64_t value, uint64_t completed_value) = 0;
    // Whether the caller gave the manager this queue's VkQueue.
    [[nodiscard]] virtual bool can_submit(uint32_t queue) const = 0;
    // One call at a time for each queue.
    virtual void submit(const vidmm_ticket& ticket, const CallersWork& work) = 0;
    // With sparse binding, for each ticket that has transfers: takes their binds, which follow the
    // queues' values in `after`; and then, without the lock, submits them ahead of the ticket.
    virtual void stage_binds(uint32_t queue, std::span<const Transfer> transfers,
                             const TimelineValues& after) = 0;
    virtual void submit_binds(vidmm_ticket& ticket) = 0;
    // Also for those whose ticket was never submitted. False after the timeout.
    virtual bool wait_for_binds(uint64_t timeout_ns) = 0;

protected:
    Topology topology_;
};

// Whether the device is lost, which is final. Any thread may use it.
struct DeviceStatus {
    std::atomic<bool> is_lost{false};

    void require_usable() const {
        if (is_lost.load(std::memory_order_relaxed))
            fail(VIDMM_ERROR_DEVICE_LOST, "the device is lost");
    }

    // For work that is welcome but not needed: a failure only ends it.
    template <class Work>
    void attempt(Work work) noexcept {
        try {
            work();
        } catch (const Error& error) {
            if (error.code == VIDMM_ERROR_DEVICE_LOST) is_lost = true;
        } catch (const std::bad_alloc&) {
        }
    }
};

}  // namespace vidmm::core
