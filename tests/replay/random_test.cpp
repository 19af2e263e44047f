// Seeded traces over every op, on every profile. VIDMM_REPLAY_SEEDS asks for more of them.
#include <algorithm>
#include <cstdlib>

#include "replay/random_trace.hpp"

namespace vidmm::trace::replay::test {
namespace {

using DeviceAndProfile = std::tuple<devices::Driver, devices::Profile>;
class RandomTraces : public testing::TestWithParam<DeviceAndProfile> {};

TEST_P(RandomTraces, KeepEveryByteWithinTheBudget) {
    const auto [driver, profile] = GetParam();
    const bool can_page = profile != devices::Profile::integrated;
    const char* const asked = std::getenv("VIDMM_REPLAY_SEEDS");
    const int seeds = asked != nullptr ? std::atoi(asked) : driver == devices::Driver::host ? 4 : 1;
    uint64_t paged_out = 0;
    for (int turn = 0; turn < seeds; ++turn) {
        const auto seed = static_cast<uint32_t>(turn * 10 + static_cast<int>(profile));
        SCOPED_TRACE("seed " + std::to_string(seed));
        Script script;
        RandomTrace trace(script, seed, can_page);
        for (int step = 0; step < 1200; ++step) trace.step();

        const uint64_t budget = can_page ? kSmallestRandomBudget : 256 * kMiB;
        Options options = checked(driver, budget, static_cast<Residence>(turn % 2));
        options.gpu.emulate->profile = profile;
        options.heap_factor = turn / 2 % 2 == 0 ? 2 : 1;
        options.policy = turn % 3 == 0 ? VIDMM_POLICY_ADAPTIVE : VIDMM_POLICY_LRU;
        Outcome outcome;
        ASSERT_NO_THROW(outcome = script.replay(options));
        ASSERT_TRUE(is_clean(outcome));
        ASSERT_LE(outcome.peak_local_bytes, std::max(budget, outcome.trace.largest_budget));
        paged_out += outcome.manager.paged_out_bytes;
    }
    EXPECT_EQ(paged_out > 0, can_page);
}

class RandomTracesViaWddm : public testing::TestWithParam<devices::Profile> {};

TEST_P(RandomTracesViaWddm, KeepEveryByteWithinTheBudget) {
    const devices::Profile profile = GetParam();
    const bool can_page = profile != devices::Profile::integrated;
    const char* const asked = std::getenv("VIDMM_REPLAY_SEEDS");
    const int seeds = asked != nullptr ? std::atoi(asked) : 2;
    for (int turn = 0; turn < seeds; ++turn) {
        const auto seed = static_cast<uint32_t>(turn * 10 + static_cast<int>(profile));
        SCOPED_TRACE("seed " + std::to_string(seed));
        Script script;
        RandomTrace trace(script, seed, can_page);
        for (int step = 0; step < 600; ++step) trace.step();

        const uint64_t budget = can_page ? kSmallestRandomBudget : 256 * kMiB;
        Options options = checked(devices::Driver::host, budget, static_cast<Residence>(turn % 2));
        options.gpu.emulate->profile = profile;
        options.via = Via::wddm;
        Outcome outcome;
        ASSERT_NO_THROW(outcome = script.replay(options));
        ASSERT_TRUE(is_clean(outcome));
        EXPECT_GT(outcome.verdict.verified_bytes, 0U);
        EXPECT_LE(outcome.peak_local_bytes, std::max(budget, outcome.trace.largest_budget));
    }
}

INSTANTIATE_TEST_SUITE_P(Replay, RandomTracesViaWddm,
                         testing::Values(devices::Profile::discrete, devices::Profile::rebar,
                                         devices::Profile::integrated),
                         [](const testing::TestParamInfo<devices::Profile>& row) {
                             return std::string(devices::profile_name(row.param));
                         });

INSTANTIATE_TEST_SUITE_P(
    Replay, RandomTraces,
    testing::Combine(testing::Values(devices::Driver::host, devices::Driver::vulkan),
                     testing::ValuesIn(devices::kEmulatedProfiles)),
    [](const testing::TestParamInfo<DeviceAndProfile>& row) {
        std::string name = std::get<0>(row.param) == devices::Driver::host ? "host_" : "vulkan_";
        name += devices::profile_name(std::get<1>(row.param));
        std::replace(name.begin(), name.end(), '-', '_');
        return name;
    });

}  // namespace
}  // namespace vidmm::trace::replay::test
