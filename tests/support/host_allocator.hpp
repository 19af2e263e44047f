// Allocation callbacks that count, and fail when told.
#pragma once

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <cstdint>

namespace vidmm::test {

// The counters are relaxed, so that they hide no race from the thread sanitizer.
class HostAllocator {
public:
    HostAllocator();
    HostAllocator(const HostAllocator&) = delete;
    HostAllocator& operator=(const HostAllocator&) = delete;

    [[nodiscard]] const VkAllocationCallbacks* callbacks() const { return &callbacks_; }
    // Requests so far, failed ones included.
    [[nodiscard]] uint64_t requests() const { return requests_.load(std::memory_order_relaxed); }
    [[nodiscard]] uint64_t live() const { return live_.load(std::memory_order_relaxed); }
    [[nodiscard]] uint64_t failures() const { return failures_.load(std::memory_order_relaxed); }

    // 1 is the next request, and 0 disarms.
    void fail_request(uint64_t n) {
        failing_request_.store(n == 0 ? 0 : requests() + n, std::memory_order_relaxed);
    }

private:
    void* allocate(size_t size, size_t alignment);
    void* reallocate(void* old, size_t size, size_t alignment);
    void release(void* data);

    VkAllocationCallbacks callbacks_{};
    std::atomic<uint64_t> requests_{0};
    std::atomic<uint64_t> live_{0};
    std::atomic<uint64_t> failures_{0};
    std::atomic<uint64_t> failing_request_{0};
};

}  // namespace vidmm::test
