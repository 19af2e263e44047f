#include "devices/os/address_space.hpp"

#include <algorithm>
#include <stdexcept>

#ifdef __linux__
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>
#endif

namespace vidmm::devices {

#ifdef __linux__

namespace {

constexpr int kReserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

bool map_at(std::byte* address, uint64_t size, int protection, int flags) {
    return mmap(address, size, protection, flags | MAP_FIXED, -1, 0) != MAP_FAILED;
}

}  // namespace

Pages reserve_addresses(uint64_t size) {
    const uint64_t kept = size + kSparsePage;
    if (kept + kSparsePage < size) return {};
    void* found = mmap(nullptr, kept + kSparsePage, PROT_NONE, kReserved, -1, 0);
    if (found == MAP_FAILED) return {};
    const uint64_t before = -reinterpret_cast<uintptr_t>(found) % kSparsePage;
    std::byte* first = static_cast<std::byte*>(found) + before;
    if (before != 0) munmap(found, before);
    munmap(first + kept, kSparsePage - before);
    Pages pages(first, {kept});
    if (mprotect(first + size, kSparsePage, PROT_READ | PROT_WRITE) != 0) return {};
    return pages;
}

Pages allocate_aliasable_pages(uint64_t size) {
    Pages pages = reserve_addresses(size);
    if (!pages || !map_at(pages.get(), size, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE)) {
        return {};
    }
    return pages;
}

bool alias_pages(std::byte* addresses, std::byte* pages, uint64_t size) {
    if (pages == nullptr) return map_at(addresses, size, PROT_NONE, kReserved);
    // With an old size of 0 the shared pages also stay where they are.
    return mremap(pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, addresses) != MAP_FAILED;
}

void punch_out(const Pages& pages) {
    madvise(pages.get(), pages.get_deleter().size - kSparsePage, MADV_REMOVE);
}

bool copy_readable(void* to, const void* from, size_t size) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t in_page = std::min(size, page - reinterpret_cast<uintptr_t>(from) % page);
    auto* first = static_cast<std::byte*>(const_cast<void*>(from));
    // Each part is copied whole or not at all.
    const iovec parts[] = {{first, in_page}, {first + in_page, size - in_page}};
    const iovec target{to, size};
    return process_vm_readv(getpid(), &target, 1, parts, 2, 0) > 0;
}

TouchedPages::TouchedPages() : file_(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) {
    if (file_ < 0) throw std::runtime_error("/proc/self/pagemap cannot be read");
}

TouchedPages::~TouchedPages() {
    close(file_);
}

std::vector<uint64_t> TouchedPages::take(std::byte* addresses, uint64_t size) {
    static const auto system_page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    constexpr uint64_t kPresent = uint64_t{1} << 63;
    constexpr uint64_t kMostAtOnce = 1024 * kSparsePage;
    std::vector<uint64_t> touched;
    for (uint64_t done = 0; done < size; done += kMostAtOnce) {
        entries_.resize(std::min(size - done, kMostAtOnce) / system_page);
        const uint64_t first = reinterpret_cast<uintptr_t>(addresses + done) / system_page;
        const ssize_t got = pread(file_, entries_.data(), entries_.size() * sizeof(uint64_t),
                                  static_cast<off_t>(first * sizeof(uint64_t)));
        const size_t count = got > 0 ? static_cast<size_t>(got) / sizeof(uint64_t) : 0;
        for (size_t i = 0; i < count; ++i) {
            if ((entries_[i] & kPresent) == 0) continue;
            const uint64_t offset = (done + i * system_page) / kSparsePage * kSparsePage;
            if (touched.empty() || touched.back() != offset) touched.push_back(offset);
        }
    }
    // Shared pages keep their contents, and only have to be faulted in again.
    if (!touched.empty()) {
        madvise(addresses + touched.front(), touched.back() + kSparsePage - touched.front(),
                MADV_DONTNEED);
    }
    return touched;
}

#else

Pages reserve_addresses(uint64_t) {
    return {};
}

Pages allocate_aliasable_pages(uint64_t) {
    return {};
}

bool alias_pages(std::byte*, std::byte*, uint64_t) {
    return false;
}

void punch_out(const Pages&) {}

bool copy_readable(void*, const void*, size_t) {
    return false;
}

TouchedPages::TouchedPages() {
    throw std::runtime_error("touched pages can be found only on Linux");
}

TouchedPages::~TouchedPages() = default;

std::vector<uint64_t> TouchedPages::take(std::byte*, uint64_t) {
    return {};
}

#endif

}  // namespace vidmm::devices
