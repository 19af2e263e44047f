// Misuse and failures, which are thrown, and broken invariants, which end the program.
#pragma once

#include <exception>

#include "core/base/base.hpp"

#if defined(__MINGW32__) && !defined(__clang__)
#define VIDMM_PRINTF(format_index) \
    __attribute__((format(gnu_printf, format_index, (format_index) + 1)))
#elif defined(__GNUC__)
#define VIDMM_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define VIDMM_PRINTF(format_index)
#endif

// On in every build: going on with broken tables would corrupt the program's GPU memory.
#define VIDMM_ASSERT(condition) \
    ((condition) ? void() : ::vidmm::core::assertion_failed(#condition, __FILE__, __LINE__))

// For `validate`, which tests call. It throws, so that they can tell where they were.
#define VIDMM_CHECK(condition)                                                              \
    ((condition) ? void()                                                                   \
                 : ::vidmm::core::fail(VIDMM_ERROR_SYSTEM, "%s:%d: not true: %s", __FILE__, \
                                       __LINE__, #condition))

namespace vidmm::core {

using Message = std::array<char, 384>;

struct Error : std::exception {
    vidmm_result code = VIDMM_OK;
    uint64_t missing_bytes = 0;  // Video memory that the program could give up to mend this.
    uint64_t shortfall = 0;      // Bytes that the full memory lacks at the least.
    Message text{};

    [[nodiscard]] bool lacks_room() const {
        return code == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY || code == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY;
    }
    [[nodiscard]] const char* what() const noexcept override { return text.data(); }
};

// For "%llu".
constexpr unsigned long long ull(uint64_t value) {
    return value;
}

[[noreturn, gnu::cold, gnu::noinline]] void fail(vidmm_result code, const char* format, ...)
    VIDMM_PRINTF(2);
[[noreturn, gnu::cold, gnu::noinline]] void assertion_failed(const char* condition,
                                                             const char* file, int line) noexcept;

}  // namespace vidmm::core
