// Pages that appear at several addresses, from which the emulation makes sparse binding. All of it
// fails on any system but Linux.
#pragma once

#include <vector>

#include "devices/os/pages.hpp"

namespace vidmm::devices {

// Every address, offset and size here is a multiple of this. It is also as much as the kernel maps
// around one read.
inline constexpr uint64_t kSparsePage = 65536;

// Both are null on failure. A page of zeros follows each, since drivers read a little past the end.
Pages allocate_aliasable_pages(uint64_t size);
// Touching it faults until pages are aliased into it.
Pages reserve_addresses(uint64_t size);

// Makes aliasable pages appear at reserved addresses too. Null `pages` takes them away again.
bool alias_pages(std::byte* addresses, std::byte* pages, uint64_t size);
// Gives back the physical memory of aliasable pages. All their aliases then read zeros.
void punch_out(const Pages& pages);

// Copies `size` bytes, at most a system page, or fewer where readable memory ends. False if none.
bool copy_readable(void* to, const void* from, size_t size);

// Tells through which addresses memory was read or written.
class TouchedPages {
public:
    // Throws std::runtime_error if the system does not tell.
    TouchedPages();
    ~TouchedPages();
    TouchedPages(const TouchedPages&) = delete;
    TouchedPages& operator=(const TouchedPages&) = delete;

    // The offsets of the pages that were touched since the last call for these addresses.
    std::vector<uint64_t> take(std::byte* addresses, uint64_t size);

private:
    int file_ = -1;
    std::vector<uint64_t> entries_;
};

}  // namespace vidmm::devices
