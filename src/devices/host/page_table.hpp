// Where the pages of a sparse buffer lie, and which submissions last bound and used each.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <map>
#include <vector>

#include "devices/host/clock.hpp"

namespace vidmm::devices::host {

inline constexpr uint64_t kSparsePageSize = 65536;

struct Placement {
    VkDeviceMemory memory = VK_NULL_HANDLE;
    uint64_t offset = 0;
};

// Bytes of a buffer that lie together in one memory.
struct Extent {
    Placement placement;
    uint64_t size;
};

// `bind` and `use` return what is wrong with their order, or null. They take effect either way.
class PageTable {
public:
    // `size` is whole pages, none of which is bound.
    explicit PageTable(uint64_t size) : runs_{{0, {}}, {size, {}}}, unbound_bytes_(size) {}

    // Of whole pages. A null memory unbinds them.
    const char* bind(uint64_t offset, const Extent& to, const Moment& now);
    const char* use(uint64_t offset, uint64_t size, const Moment& now);

    [[nodiscard]] std::vector<Extent> extents(uint64_t offset, uint64_t size) const;
    [[nodiscard]] bool is_fully_bound() const { return unbound_bytes_ == 0; }

private:
    // Whole pages that end where the next run begins.
    struct Run {
        Placement placement;
        Clock bound;
        Clock used;  // Since then.
    };
    using Runs = std::map<uint64_t, Run>;

    Runs::iterator split_at(uint64_t offset);

    Runs runs_;  // By offset. The last one only marks the end.
    uint64_t unbound_bytes_;
};

}  // namespace vidmm::devices::host
