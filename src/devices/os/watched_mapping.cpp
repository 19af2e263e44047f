#include "devices/os/watched_mapping.hpp"

#if defined(__linux__) && defined(__x86_64__)

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>
#include <vector>

#include "devices/conventions.hpp"
#include "devices/os/pages.hpp"

namespace vidmm::devices {
namespace {

constexpr size_t kWatchedPage = 4096;
constexpr greg_t kFaultIsWrite = 2;  // In the processor's page fault code.

class FaultingMapping;

// The fault handler takes this mutex. That is safe because nothing touches a view while holding it.
std::mutex watch_mutex;
std::vector<FaultingMapping*> watched;  // Guarded by watch_mutex.
struct sigaction previous_action;

// But for the constructor and destructor, the caller holds watch_mutex.
class FaultingMapping final : public WatchedMapping {
public:
    FaultingMapping(std::byte* real, size_t size, std::atomic<uint64_t>& bytes_read, Pages view,
                    Pages fetched, Pages original)
        : real_(real),
          size_(size),
          bytes_read_(bytes_read),
          view_(std::move(view)),
          fetched_(std::move(fetched)),
          original_(std::move(original)),
          is_open_(divide_up(size, kWatchedPage)) {
        open_.reserve(is_open_.size());  // The fault handler must not allocate.
        const std::lock_guard lock(watch_mutex);
        watched.push_back(this);
    }

    ~FaultingMapping() override {
        const std::lock_guard lock(watch_mutex);
        close_pages();
        std::erase(watched, this);
    }

    [[nodiscard]] std::byte* view() const override { return view_.get(); }

    [[nodiscard]] bool counts_into(const std::atomic<uint64_t>& counter) const {
        return &counter == &bytes_read_;
    }

    [[nodiscard]] bool contains(uintptr_t address) const { return offset_of(address) < size_; }

    // False if the process has too many separately protected ranges.
    bool open_page(uintptr_t address, bool is_read) {
        const size_t page = offset_of(address) / kWatchedPage;
        if (is_open_[page]) return true;  // Another thread came first.
        const size_t begin = page * kWatchedPage;
        const size_t size = std::min(kWatchedPage, size_ - begin);
        std::memcpy(original_.get() + begin, real_ + begin, size);
        std::memcpy(fetched_.get() + begin, original_.get() + begin, size);
        if (mprotect(view_.get() + begin, kWatchedPage, PROT_READ | PROT_WRITE) != 0) return false;
        is_open_[page] = true;
        open_.push_back(page);
        if (is_read) bytes_read_ += size;
        return true;
    }

    void close_pages() {
        if (open_.empty()) return;
        mprotect(view_.get(), size_, PROT_NONE);
        for (const size_t page : open_) {
            write_back(page * kWatchedPage, std::min((page + 1) * kWatchedPage, size_));
            is_open_[page] = false;
        }
        open_.clear();
    }

private:
    [[nodiscard]] size_t offset_of(uintptr_t address) const {
        return address - reinterpret_cast<uintptr_t>(view_.get());
    }

    // Byte by byte, since the device may be writing other bytes of the page.
    void write_back(size_t begin, size_t end) {
        const std::byte* now = fetched_.get();
        const std::byte* before = original_.get();
        if (std::memcmp(now + begin, before + begin, end - begin) == 0) return;
        for (size_t i = begin; i < end; ++i) {
            if (now[i] != before[i]) real_[i] = now[i];
        }
    }

    std::byte* real_;
    size_t size_;
    std::atomic<uint64_t>& bytes_read_;
    Pages view_;
    Pages fetched_;   // The view's pages at an address that never faults.
    Pages original_;  // Each open page as it was fetched.
    std::vector<bool> is_open_;
    std::vector<size_t> open_;
};

bool open_watched_page(uintptr_t address, bool is_read) {
    const std::lock_guard lock(watch_mutex);
    for (FaultingMapping* mapping : watched) {
        if (!mapping->contains(address)) continue;
        if (mapping->open_page(address, is_read)) return true;
        for (FaultingMapping* other : watched) other->close_pages();
        return mapping->open_page(address, is_read);
    }
    return false;
}

void on_fault(int signal, siginfo_t* info, void* context) {
    const int error = errno;
    const greg_t code = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR];
    const bool is_ours =
        info->si_code == SEGV_ACCERR &&
        open_watched_page(reinterpret_cast<uintptr_t>(info->si_addr), (code & kFaultIsWrite) == 0);
    errno = error;
    if (is_ours) return;
    if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
        return previous_action.sa_sigaction(signal, info, context);
    }
    // The instruction runs again, and meets what was there before.
    sigaction(SIGSEGV, &previous_action, nullptr);
}

// A driver may have put its own handler on top since the last time.
void install_fault_handler() {
    const std::lock_guard lock(watch_mutex);
    struct sigaction action {};
    sigaction(SIGSEGV, nullptr, &action);
    if (action.sa_sigaction == on_fault) return;
    action = {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &previous_action);
}

}  // namespace

bool WatchedMapping::is_supported() {
    return true;
}

std::unique_ptr<WatchedMapping> WatchedMapping::watch(std::byte* real, size_t size,
                                                      std::atomic<uint64_t>& bytes_read) {
    const auto own = [size](void* data) {
        return data == MAP_FAILED ? Pages() : Pages(static_cast<std::byte*>(data), {size});
    };
    Pages fetched = own(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (!fetched) return nullptr;
    // An old size of 0 asks for a second mapping of the same pages.
    Pages view = own(mremap(fetched.get(), 0, size, MREMAP_MAYMOVE));
    Pages original = allocate_pages(size);
    if (!view || !original || mprotect(view.get(), size, PROT_NONE) != 0) return nullptr;
    install_fault_handler();
    return std::make_unique<FaultingMapping>(real, size, bytes_read, std::move(view),
                                             std::move(fetched), std::move(original));
}

void WatchedMapping::settle(const std::atomic<uint64_t>& bytes_read) {
    const std::lock_guard lock(watch_mutex);
    for (FaultingMapping* mapping : watched) {
        if (mapping->counts_into(bytes_read)) mapping->close_pages();
    }
}

}  // namespace vidmm::devices

#else

namespace vidmm::devices {

bool WatchedMapping::is_supported() {
    return false;
}

std::unique_ptr<WatchedMapping> WatchedMapping::watch(std::byte*, size_t, std::atomic<uint64_t>&) {
    return nullptr;
}

void WatchedMapping::settle(const std::atomic<uint64_t>&) {}

}  // namespace vidmm::devices

#endif
