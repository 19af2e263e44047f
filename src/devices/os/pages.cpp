#include "devices/os/pages.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace vidmm::devices {

#ifdef _WIN32

Pages allocate_pages(uint64_t size) {
    void* data = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return {static_cast<std::byte*>(data), {size}};
}

void drop_pages(const Pages& pages) {
    VirtualAlloc(pages.get(), pages.get_deleter().size, MEM_RESET, PAGE_READWRITE);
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

void drop_pages(const Pages& pages) {
    madvise(pages.get(), pages.get_deleter().size, MADV_DONTNEED);
}

void PageReleaser::operator()(std::byte* data) const {
    munmap(data, size);
    if (file >= 0) close(file);
}

#endif

#ifdef __linux__

Pages allocate_shared_pages(uint64_t size) {
    const int file = memfd_create("vidmm host device", MFD_CLOEXEC);
    if (file < 0) return {};
    Pages pages;
    if (ftruncate(file, static_cast<off_t>(size)) == 0) pages = import_pages(file, size);
    if (!pages) close(file);
    return pages;
}

int export_pages(const Pages& pages) {
    return fcntl(pages.get_deleter().file, F_DUPFD_CLOEXEC, 0);
}

Pages import_pages(int file, uint64_t size) {
    struct stat status {};
    if (fstat(file, &status) != 0 || static_cast<uint64_t>(status.st_size) != size) return {};
    void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
    if (data == MAP_FAILED) return {};
    return {static_cast<std::byte*>(data), {size, file}};
}

#else

Pages allocate_shared_pages(uint64_t) {
    return {};
}

int export_pages(const Pages&) {
    return -1;
}

Pages import_pages(int, uint64_t) {
    return {};
}

#endif

}  // namespace vidmm::devices
