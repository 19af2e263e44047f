// A second view of mapped memory, through which reads by the CPU are counted.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace vidmm::devices {

// The view's pages start out closed. Touching one faults, which fetches it from the real memory
// and, if the access was a read, counts it. settle() writes back the bytes that changed and closes
// the pages again. The device works on the real memory, and so is never counted.
//
// Every member is thread-safe. A system call that is handed a closed page fails.
class WatchedMapping {
public:
    // Only on x86-64 Linux, where a fault tells a read from a write.
    static bool is_supported();
    // Null on failure. `real` and `bytes_read` must outlive it.
    static std::unique_ptr<WatchedMapping> watch(std::byte* real, size_t size,
                                                 std::atomic<uint64_t>& bytes_read);
    // Settles every mapping that counts into `bytes_read`.
    static void settle(const std::atomic<uint64_t>& bytes_read);

    // Settles this one.
    virtual ~WatchedMapping() = default;
    [[nodiscard]] virtual std::byte* view() const = 0;
};

}  // namespace vidmm::devices
