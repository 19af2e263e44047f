// The memory behind supplied sparse binding. Each allocation is pages of the process, which the
// driver imports. A sparse resource is a plain one on imported addresses, and a bind makes an
// allocation's pages appear there. That works only where the device is the CPU itself.
#pragma once

#include <memory>
#include <vector>

#include "devices/functions.hpp"
#include "devices/os/address_space.hpp"

namespace vidmm::devices::emulate {

// What Vulkan lets all sparse resources add up to. Addresses cost nothing until they are bound.
inline constexpr uint64_t kSparseAddressSpace = uint64_t{1} << 40;

[[nodiscard]] bool can_import_pages(const Functions& vk, VkPhysicalDevice physical);

// The pages of one allocation. A pending bind keeps them mapped.
struct Backing {
    Pages pages;
    uint64_t size = 0;  // In whole pages.
    bool is_local = false;
    // For the meter. The CPU gets addresses of its own, so that its accesses can be told apart.
    Pages cpu_view;
    bool is_staging = false;
};

// The addresses of one sparse resource.
struct SparseRange {
    Pages addresses;
    uint64_t size = 0;
    VkDeviceMemory memory = VK_NULL_HANDLE;  // The driver's import of them.
    std::vector<bool> is_local;              // For the meter: of what is bound to each page.
};

// One VkSparseMemoryBind.
struct PageBind {
    std::shared_ptr<SparseRange> range;
    std::shared_ptr<const Backing> backing;  // Null unbinds.
    uint64_t range_offset;
    uint64_t backing_offset;
    uint64_t size;

    [[nodiscard]] bool apply() const;
};

// Allocates `info` as an import of the pages, which hold at least its size rounded up to a page.
VkResult import_pages_as_memory(const Functions& vk, VkDevice device, VkMemoryAllocateInfo info,
                                const Pages& pages, const VkAllocationCallbacks* allocator,
                                VkDeviceMemory* out);

// Reserves and imports addresses for a plain resource with these needs. Null if out of memory.
std::shared_ptr<SparseRange> make_sparse_range(const Functions& vk, VkDevice device,
                                               const VkMemoryRequirements& needs,
                                               bool has_device_address);

}  // namespace vidmm::devices::emulate
