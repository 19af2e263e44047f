#include "os/shared_file.hpp"

#ifdef __linux__

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

namespace vidmm::os {
namespace {

constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

// Unlike a duplicate, it has an open file description of its own.
Descriptor open_again(int descriptor) {
    std::array<char, 32> path{};
    std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", descriptor);
    Descriptor opened(open(path.data(), O_RDWR | O_CLOEXEC));
    if (opened.get() < 0) fail_to("open a keyed mutex through /proc/self/fd");
    return opened;
}

struct flock write_lock(uint32_t first, uint32_t count) {
    struct flock range {};
    range.l_type = F_WRLCK;
    range.l_whence = SEEK_SET;
    range.l_start = first;
    range.l_len = count;
    return range;
}

}  // namespace

Descriptor SharedFile::create(size_t size) {
    Descriptor file(memfd_create("vidmm keyed mutex", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (file.get() < 0 || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
        fcntl(file.get(), F_ADD_SEALS, kSeals) != 0) {
        fail_to("make the file of a keyed mutex");
    }
    return file;
}

bool SharedFile::is_one(int descriptor, size_t size) noexcept {
    struct stat status {};
    const int seals = fcntl(descriptor, F_GET_SEALS);
    return seals >= 0 && (seals & kSeals) == kSeals && fstat(descriptor, &status) == 0 &&
           static_cast<size_t>(status.st_size) == size;
}

SharedFile::SharedFile(int descriptor, size_t size)
    : own_(Descriptor::duplicate(descriptor)), size_(size) {
    void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED) fail_to("map a keyed mutex");
    data_ = static_cast<std::byte*>(data);
}

SharedFile::~SharedFile() {
    munmap(data_, size_);
    if (anchor_ != nullptr) munmap(anchor_, size_);
}

// The lock lasts as long as its open file description. A forked child would inherit a descriptor of
// that, and outlive its parent with it; so only a mapping is kept, and children do not get that.
void SharedFile::mark(uint32_t number) {
    const Descriptor locked = open_again(own_.get());
    struct flock range = write_lock(number, 1);
    if (fcntl(locked.get(), F_OFD_SETLK, &range) != 0) fail_to("lock the file of a keyed mutex");
    void* anchor = mmap(nullptr, size_, PROT_NONE, MAP_SHARED, locked.get(), 0);
    if (anchor == MAP_FAILED) fail_to("map a keyed mutex");
    anchor_ = anchor;
    if (madvise(anchor, size_, MADV_DONTFORK) != 0) fail_to("hide a keyed mutex from children");
}

bool SharedFile::is_marked(uint32_t first, uint32_t count) const {
    if (count == 0) return false;  // To the kernel it means all the rest.
    struct flock range = write_lock(first, count);
    if (fcntl(own_.get(), F_OFD_GETLK, &range) != 0) fail_to("test the file of a keyed mutex");
    return range.l_type != F_UNLCK;
}

void SharedFile::sleep(const std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_ns) {
    constexpr uint64_t kSecond = 1'000'000'000;
    const timespec timeout{static_cast<time_t>(timeout_ns / kSecond),
                           static_cast<long>(timeout_ns % kSecond)};
    syscall(SYS_futex, &word, FUTEX_WAIT, expected, &timeout, nullptr, 0);
}

void SharedFile::wake_all(const std::atomic<uint32_t>& word) noexcept {
    syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace vidmm::os

#else

// Creating and opening are refused before they come here.
namespace vidmm::os {

Descriptor SharedFile::create(size_t) {
    return {};
}
bool SharedFile::is_one(int, size_t) noexcept {
    return false;
}
SharedFile::SharedFile(int descriptor, size_t size)
    : own_(Descriptor::duplicate(descriptor)), size_(size) {}
SharedFile::~SharedFile() = default;
void SharedFile::mark(uint32_t) {}
bool SharedFile::is_marked(uint32_t, uint32_t) const {
    return false;
}
void SharedFile::sleep(const std::atomic<uint32_t>&, uint32_t, uint64_t) {}
void SharedFile::wake_all(const std::atomic<uint32_t>&) noexcept {}

}  // namespace vidmm::os

#endif
