#include "devices/os/pages.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif

namespace vidmm::devices {

#ifdef _WIN32

Pages allocate_pages(uint64_t size) {
    void* data = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return {static_cast<std::byte*>(data), {size}};
}

void PageReleaser::operator()(std::byte* data) const {
    VirtualFree(data, 0, MEM_RELEASE);
}

#else

Pages allocate_pages(uint64_t size) {
    void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) return {};
    return {static_cast<std::byte*>(data), {size}};
}

void PageReleaser::operator()(std::byte* data) const {
    munmap(data, size);
}

#endif

}  // namespace vidmm::devices
