// Zeroed memory straight from the operating system, so that freeing it shrinks the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace vidmm::devices {

struct PageReleaser {
    size_t size = 0;
    int file = -1;  // Of shared pages.
    void operator()(std::byte* data) const;
};

using Pages = std::unique_ptr<std::byte, PageReleaser>;

// Null on failure. A page takes physical memory when it is first touched.
Pages allocate_pages(uint64_t size);
// Gives back the physical memory of pages from allocate_pages. Their contents become undefined.
void drop_pages(const Pages& pages);

// Pages that other processes can map too. These fail, with null or -1, on any system but Linux.
Pages allocate_shared_pages(uint64_t size);
// A new descriptor.
int export_pages(const Pages& pages);
// Takes the descriptor if it succeeds, which needs a file of exactly that size.
Pages import_pages(int file, uint64_t size);

}  // namespace vidmm::devices
