// Builds a trace in a temporary file, and replays it.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "trace/replay/replay.hpp"

namespace vidmm::trace::replay::test {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;

class Script {
public:
    Script();
    ~Script();
    Script(const Script&) = delete;
    Script& operator=(const Script&) = delete;

    Script& add(const Event& event);
    Script& line(const std::string& text);
    // Ids 1 to `count`.
    Script& buffers(Id count, uint64_t size);
    Script& use(const std::vector<Id>& read, const std::vector<Id>& write = {});
    Script& submit() { return add(Submit{}); }
    Script& frame() { return add(Frame{}); }
    // References ids 1 to `count` in turn, one a frame.
    Script& cycle(Id count, int rounds);

    // Saves the trace.
    const std::string& path();
    Outcome replay(Options options);

private:
    std::string path_;
    std::string text_;
};

// With verification and validation. A budget of 0 is none.
Options checked(devices::Driver driver, uint64_t budget = 0,
                Residence residence = Residence::preferred);

// Fails with the mismatches and messages.
testing::AssertionResult is_clean(const Outcome& outcome);

// The message of the std::runtime_error that the replay throws.
std::string failure_of(Script& script, const Options& options);

class OnBothDevices : public testing::TestWithParam<devices::Driver> {};

#define VIDMM_ON_BOTH_DEVICES(Suite)                                                    \
    INSTANTIATE_TEST_SUITE_P(                                                           \
        Replay, Suite, testing::Values(devices::Driver::host, devices::Driver::vulkan), \
        [](const auto& row) { return row.param == devices::Driver::host ? "host" : "vulkan"; })

}  // namespace vidmm::trace::replay::test
