// Zeroed memory straight from the operating system, so that freeing it shrinks the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace vidmm::devices {

struct PageReleaser {
    size_t size = 0;
    void operator()(std::byte* data) const;
};

using Pages = std::unique_ptr<std::byte, PageReleaser>;

// Null on failure. A page takes physical memory when it is first touched.
Pages allocate_pages(uint64_t size);

}  // namespace vidmm::devices
