#include "support/page_meter.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "support/call.hpp"

namespace vidmm::test {
namespace {

constexpr size_t kArenaSize = size_t{1} << 30;
constexpr int kAccessible = PROT_READ | PROT_WRITE;

std::atomic<size_t> page_faults;

void open_page(int /*signal*/, siginfo_t* info, void* /*context*/) {
    const auto size = static_cast<uintptr_t>(getpagesize());
    void* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(info->si_addr) / size * size);
    // Anything else is a real crash, which happens again once this returns.
    if (mprotect(page, size, kAccessible) != 0) std::signal(SIGSEGV, SIG_DFL);
    ++page_faults;
}

}  // namespace

PageMeter::PageMeter()
    : arena_(static_cast<std::byte*>(mmap(nullptr, kArenaSize, kAccessible,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    REQUIRE(arena_ != MAP_FAILED);
    callbacks_.pUserData = this;
    callbacks_.pfnAllocation = [](void* user, size_t size, size_t alignment,
                                  VkSystemAllocationScope) -> void* {
        PageMeter& meter = *static_cast<PageMeter*>(user);
        const size_t start = (meter.used_ + alignment - 1) / alignment * alignment;
        if (start + size > kArenaSize) return nullptr;
        meter.used_ = start + size;
        return meter.arena_ + start;
    };
    callbacks_.pfnReallocation = [](void*, void*, size_t, size_t,
                                    VkSystemAllocationScope) -> void* { return nullptr; };
    callbacks_.pfnFree = [](void*, void*) {};
}

PageMeter::~PageMeter() {
    munmap(arena_, kArenaSize);
}

size_t PageMeter::pages_touched_by(const std::function<void()>& code) {
    struct Watch {
        explicit Watch(std::byte* arena) : arena(arena) {
            struct sigaction action {};
            action.sa_sigaction = open_page;
            action.sa_flags = SA_SIGINFO;
            sigaction(SIGSEGV, &action, &previous);
            mprotect(arena, kArenaSize, PROT_NONE);
        }
        ~Watch() {
            mprotect(arena, kArenaSize, kAccessible);
            sigaction(SIGSEGV, &previous, nullptr);
        }
        std::byte* arena;
        struct sigaction previous {};
    };
    page_faults = 0;
    const Watch watch(arena_);
    code();
    return page_faults;
}

}  // namespace vidmm::test
