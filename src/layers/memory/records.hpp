// What the layer knows of the program's memory, buffers and images. Under the device's lock.
#pragma once

#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/resource/page_table.hpp"
#include "layers/memory/next.hpp"

namespace vidmm::layers::memory {

struct Resource;

// A range of real memory that never moves.
struct Pinned {
    vidmm_resource resource = 0;  // 0 if it came from the driver directly.
    VkDeviceMemory memory = VK_NULL_HANDLE;
    uint64_t offset = 0;
    uint64_t size = 0;
    uint32_t type = 0;
    bool is_attachment = false;  // It counts among those in video memory.
};

// What vkAllocateMemory gave the program. Video memory that only the GPU can reach is *virtual*:
// its handle is the address of this, and it gets real memory at its binds.
struct Allocation {
    bool is_virtual = false;
    bool is_freed = false;
    bool has_sparse_binds = false;
    uint32_t type = 0;  // These three are as asked for.
    uint64_t size = 0;
    std::optional<float> priority;
    uint64_t dedicated_to = 0;
    // Each has all of it. There is a second only for resources that cannot use the first one's
    // type.
    std::vector<Pinned> whole;

    // Stable memory, which it has in place of `whole` while all that shares its bytes is sparse.
    vidmm_resource pages = 0;
    uint32_t page_types = 0;
    uint64_t page_alignment = 0;
    uint64_t pages_made_at = 0;  // In submissions.
    // It has both, since `whole` was needed when the pages could not be moved there.
    bool is_split = false;
    bool has_left_contents = false;  // A resource that was on the pages has been destroyed.
    bool has_had_pages = false;      // Its own, or those of a resource.

    // By offset: live resources that overlap none before them.
    std::pmr::map<uint64_t, Resource*> bound;
    core::ByteRange overlaps{UINT64_MAX, 0};  // Spans the others that were ever bound to `whole`.
    std::map<VkPrivateDataSlot, uint64_t> private_data;
    uint32_t heat_id = core::kNone;  // See Priorities.
};

struct Resource {
    uint64_t handle = 0;
    bool is_image = false;
    bool is_sparse = false;  // The layer has made it so.
    // Another resource on the same bytes reads the same data. An optimal image does not.
    bool can_alias = true;
    bool is_attachment = false;
    // The host writes it directly, so nothing orders that after the layer's copies and clears.
    bool is_host_copied = false;
    // Without the padding of a buffer. That of an image is known once it is bound.
    uint64_t size = 0;
    uint64_t sparse_size = 0;

    std::shared_ptr<Allocation> allocation;
    uint64_t offset = 0;
    VkMemoryRequirements needs{};
    // Where it really lies, if not in all of its allocation: in a range of its own, or from
    // `page_offset` on in stable memory, which is its own or its allocation's.
    Pinned own;
    vidmm_resource pages = 0;
    uint64_t page_offset = 0;
    bool owns_pages = false;
    uint64_t pages_made_at = 0;

    // For its heat.
    uint64_t bound_at = 0;  // In submissions.
    bool is_watched = false;
    bool is_named = false;  // By a descriptor or a draw.
    // For the trace.
    uint64_t trace_id = 0;
    std::unique_ptr<VkImageCreateInfo> image_info;
    std::string name;

    [[nodiscard]] bool is_on_pages() const {
        return pages != 0 && (owns_pages || pages == allocation->pages);
    }
};

struct Records {
    // Null for an object that the layer has not seen made, such as a swapchain's image.
    [[nodiscard]] Resource* resource(bool is_image, uint64_t handle) {
        const auto found = resources[is_image].find(handle);
        return found != resources[is_image].end() ? &found->second : nullptr;
    }
    [[nodiscard]] std::shared_ptr<Allocation> allocation(VkDeviceMemory memory) const {
        const auto found = allocations.find(memory);
        return found != allocations.end() ? found->second : nullptr;
    }

    // Programs make buffers by the thousand on one thread and destroy them on another, which is the
    // C library's slowest case.
    std::pmr::unsynchronized_pool_resource pool;
    std::unordered_map<VkDeviceMemory, std::shared_ptr<Allocation>> allocations;
    using Resources = std::pmr::unordered_map<uint64_t, Resource>;
    std::array<Resources, 2> resources{Resources(&pool),
                                       Resources(&pool)};  // Buffers, then images.
};

}  // namespace vidmm::layers::memory
