#include "support/host_allocator.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>

namespace vidmm::test {
namespace {

// Lies just before the bytes handed out, which start one alignment into the allocation.
struct AllocationHeader {
    size_t size;
    size_t alignment;
};

AllocationHeader& header_of(void* data) {
    return static_cast<AllocationHeader*>(data)[-1];
}

}  // namespace

HostAllocator::HostAllocator() {
    callbacks_.pUserData = this;
    callbacks_.pfnAllocation = [](void* self, size_t size, size_t alignment,
                                  VkSystemAllocationScope) {
        return static_cast<HostAllocator*>(self)->allocate(size, alignment);
    };
    callbacks_.pfnReallocation = [](void* self, void* old, size_t size, size_t alignment,
                                    VkSystemAllocationScope) {
        return static_cast<HostAllocator*>(self)->reallocate(old, size, alignment);
    };
    callbacks_.pfnFree = [](void* self, void* data) {
        static_cast<HostAllocator*>(self)->release(data);
    };
}

void* HostAllocator::allocate(size_t size, size_t alignment) {
    if (requests_.fetch_add(1, std::memory_order_relaxed) + 1 ==
        failing_request_.load(std::memory_order_relaxed)) {
        failures_.fetch_add(1, std::memory_order_relaxed);
        return nullptr;
    }
    alignment = std::max(alignment, sizeof(AllocationHeader));
    void* base = ::operator new(alignment + size, std::align_val_t(alignment));
    void* data = static_cast<std::byte*>(base) + alignment;
    header_of(data) = {size, alignment};
    live_.fetch_add(1, std::memory_order_relaxed);
    return data;
}

void* HostAllocator::reallocate(void* old, size_t size, size_t alignment) {
    void* data = size == 0 ? nullptr : allocate(size, alignment);
    if (size != 0 && data == nullptr) return nullptr;
    if (old != nullptr && data != nullptr) {
        std::memcpy(data, old, std::min(size, header_of(old).size));
    }
    release(old);
    return data;
}

void HostAllocator::release(void* data) {
    if (data == nullptr) return;
    const size_t alignment = header_of(data).alignment;
    ::operator delete(static_cast<std::byte*>(data) - alignment, std::align_val_t(alignment));
    live_.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace vidmm::test
