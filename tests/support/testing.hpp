// All that a test of the C API includes.
#pragma once

#include <gtest/gtest.h>

#include "support/work.hpp"

namespace vidmm::test {

// A sanitizer keeps memory of its own for each byte used, and makes everything far slower.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kIsSanitized = true;
#elif defined(__has_feature)
inline constexpr bool kIsSanitized =
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
inline constexpr bool kIsSanitized = false;
#endif

}  // namespace vidmm::test

// Defines a test for the host device and one for the Vulkan driver. The body is given `driver`.
#define TEST_ON_BOTH(Suite, Name)                      \
    void Suite##Name(::vidmm::devices::Driver driver); \
    TEST(Suite, Name) {                                \
        Suite##Name(::vidmm::devices::Driver::host);   \
    }                                                  \
    TEST(Suite##OnVulkan, Name) {                      \
        Suite##Name(::vidmm::devices::Driver::vulkan); \
    }                                                  \
    void Suite##Name(::vidmm::devices::Driver driver)
