// What the C entry points share: the manager's outer shell, argument checks, and the one place
// where exceptions become results. The hottest are flattened, so what they seldom call is noinline.
#pragma once

#include <cstring>
#include <new>

#include "core/manager.hpp"
#include "vulkan/device.hpp"

namespace vidmm::api {

// The caller's allocator, or else the C++ heap.
class HostAllocator final : public std::pmr::memory_resource {
public:
    explicit HostAllocator(const VkAllocationCallbacks* callbacks)
        : callbacks_(callbacks != nullptr ? *callbacks : VkAllocationCallbacks{}) {}

private:
    void* do_allocate(size_t bytes, size_t alignment) override;
    void do_deallocate(void* memory, size_t bytes, size_t alignment) override;
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
        return this == &other;
    }

    VkAllocationCallbacks callbacks_;
};

// The last error of each of the threads that failed most recently.
class LastErrors {
public:
    void set(const char* message) noexcept;
    [[nodiscard]] core::Message get() noexcept;

private:
    struct Entry {
        std::thread::id thread;
        core::Message message;
    };
    core::SpinLock lock_;
    std::array<Entry, 32> entries_{};
    size_t next_ = 0;
};

}  // namespace vidmm::api

// The members are in the order in which they have to be made.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct vidmm_manager {
    explicit vidmm_manager(const vidmm_manager_desc& desc)
        : memory(desc.allocator), device(&memory, desc), core(&memory, device, desc) {}

    // Tells the caller of an error, and returns its code. The lock must not be held.
    vidmm_result report(vidmm_result code, const char* message) noexcept;
    void announce_loss() noexcept;

    vidmm::api::HostAllocator memory;
    vidmm::vulkan::VulkanDevice device;
    vidmm::core::Manager core;
    vidmm::api::LastErrors last_errors;
    std::atomic<bool> has_announced_loss{false};
};

namespace vidmm::api {

using core::fail;

// To be called in a catch block.
[[gnu::noinline]] vidmm_result report_exception(vidmm_manager& mm) noexcept;

template <class Body>
vidmm_result guarded(vidmm_manager* mm, Body body) noexcept {
    if (mm == nullptr) return VIDMM_ERROR_NULL_ARGUMENT;
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return VIDMM_OK;
        } else {
            return body();
        }
    } catch (...) {
        return report_exception(*mm);
    }
}

template <class T>
T& required(T* pointer, const char* name) {
    if (pointer == nullptr) fail(VIDMM_ERROR_NULL_ARGUMENT, "%s is NULL", name);
    return *pointer;
}

template <class T>
std::span<T> array_of(T* pointer, uint32_t count, const char* name) {
    if (count != 0) required(pointer, name);
    return {pointer, count};
}

[[noreturn, gnu::cold, gnu::noinline]] void fail_struct_size(const char* name, uint32_t given,
                                                             size_t known);

// For a structure that has grown, `earlier_sizes` are those of its earlier versions. A later member
// may be touched only if struct_size covers it.
template <class Desc, class... Sizes>
Desc& descriptor(Desc* desc, const char* name, Sizes... earlier_sizes) {
    const uint32_t size = required(desc, name).struct_size;
    if (size != 0 && size != sizeof(Desc) && ((size != earlier_sizes) && ...))
        fail_struct_size(name, size, sizeof(Desc));
    return *desc;
}

inline void check_flags(uint32_t flags, uint32_t known, const char* name) {
    if ((flags & ~known) != 0)
        fail(VIDMM_ERROR_BAD_FLAGS, "%s has bits %#x, which are not allowed here", name,
             flags & ~known);
}

// C lets an enumeration hold any int, so it is read as one.
template <class Enum>
int32_t number_in(const Enum& value) {
    int32_t number = 0;
    static_assert(sizeof number == sizeof value);
    std::memcpy(&number, &value, sizeof number);
    return number;
}

template <class Enum>
bool is_between(const Enum& value, Enum least, Enum most) {
    return number_in(value) >= static_cast<int32_t>(least) &&
           number_in(value) <= static_cast<int32_t>(most);
}

template <class Enum>
Enum checked(const Enum& value, Enum least, Enum most, const char* name) {
    if (!is_between(value, least, most)) {
        fail(VIDMM_ERROR_BAD_FLAGS, "%s is %d, which is not one of its values", name,
             number_in(value));
    }
    return value;
}

inline uint32_t checked_queue(const vidmm_manager& mm, uint32_t queue) {
    if (queue >= mm.core.config().queue_count) {
        fail(VIDMM_ERROR_BAD_QUEUE, "there is no queue %u; the manager has %u", queue,
             mm.core.config().queue_count);
    }
    if (queue == core::paging_queue_of(mm.core.config()))
        fail(VIDMM_ERROR_BAD_QUEUE, "queue %u is the manager's paging queue", queue);
    return queue;
}

}  // namespace vidmm::api
