#include <gtest/gtest.h>

#include "support/testing.hpp"
#include "trace/error.hpp"
#include "trace/limits.hpp"
#include "trace/trace_validator.hpp"

namespace vidmm::trace::test {
namespace {

// Every event that is read, imported or replayed goes through a validator.
TEST(TraceValidator, LimitsLiveResources) {
    if (vidmm::test::kIsSanitized) GTEST_SKIP() << "needs too much memory under a sanitizer";
    TraceValidator validator;
    const auto apply = [&](Event event) { validator.apply(event); };
    Id id = 0;
    while (id < kMaxLiveResources) apply(CreateBuffer{++id, kMaxResourceBytes});
    try {
        apply(CreateBuffer{++id, 1});
        FAIL() << "accepted";
    } catch (const Fault& fault) {
        EXPECT_STREQ(fault.what(), "past the limit of 4194304 live resources");
    }
    apply(Destroy{1});
    apply(CreateBuffer{id, 1});
    EXPECT_EQ(validator.totals().peak_live_bytes, kMaxLiveResources * kMaxResourceBytes);
}

}  // namespace
}  // namespace vidmm::trace::test
