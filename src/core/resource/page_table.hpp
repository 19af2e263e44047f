// The pages of a stable resource, and the sparse objects that are bound to them. Each page is a
// movable slice of its own, which the program never sees.
#pragma once

#include <span>

#include "core/resource/unwritten.hpp"

namespace vidmm::core {

struct Resource;

// Large enough for a GPU's large pages and for few binds. The last page may be shorter.
constexpr uint64_t kPageSize = 2 * kMiB;
constexpr ByteRange kAllBytes{0, UINT64_MAX};

// A buffer or image that was created for sparse binding, and the bytes that it takes of a resource.
struct SparseObject {
    uint64_t handle = 0;
    bool is_image = false;
    ByteRange bytes;
};

struct PageTable {
    explicit PageTable(HostMemory* memory) : pages(memory), objects(memory) {}

    [[nodiscard]] std::span<Resource* const> covering(ByteRange bytes) const {
        const uint64_t end = std::min<uint64_t>((bytes.end - 1) / kPageSize + 1, pages.size());
        const uint64_t first = std::min(bytes.begin / kPageSize, end);
        return std::span(pages).subspan(first, end - first);
    }

    // A buffer has all its pages. In raw memory a page is null until an object is bound there.
    Vector<Resource*> pages;
    Vector<SparseObject> objects;
    // The last batch to reference every page, and its flags. It spares a visit to each for a draw.
    uint64_t whole_batch = 0;
    uint8_t whole_flags = 0;
};

}  // namespace vidmm::core
