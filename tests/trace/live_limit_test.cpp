#include <gtest/gtest.h>

#include "support/testing.hpp"
#include "trace/error.hpp"
#include "trace/ledger.hpp"
#include "trace/limits.hpp"

namespace vidmm::trace::test {
namespace {

// Every event that is read, imported or replayed goes through a ledger.
TEST(Ledger, LimitsLiveResources) {
    if (vidmm::test::kIsSanitized) GTEST_SKIP() << "needs too much memory under a sanitizer";
    Ledger ledger;
    const auto apply = [&](Event event) { ledger.apply(event); };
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
    EXPECT_EQ(ledger.totals().peak_live_bytes, kMaxLiveResources * kMaxResourceBytes);
}

}  // namespace
}  // namespace vidmm::trace::test
