// `vidmm replay --device null`: the host device's decisions, without its memory.
#include <unistd.h>

#include <algorithm>

#include "replay/command.hpp"
#include "replay/random_trace.hpp"

namespace vidmm::trace::replay::test {
namespace {

constexpr uint64_t kGiB = 1024 * kMiB;

std::map<std::string, uint64_t> figures_on(const std::string& device, Script& script,
                                           const std::string& arguments) {
    const Ran ran = run_replay_command(script, "--json --device " + device + " " + arguments);
    EXPECT_EQ(ran.status, 0) << ran.err;
    return json_figures(ran.out);
}

class NullDeviceOnProfiles : public testing::TestWithParam<devices::Profile> {};

TEST_P(NullDeviceOnProfiles, GivesTheHostDevicesFigures) {
    const bool can_page = GetParam() != devices::Profile::integrated;
    Script script;
    RandomTrace trace(script, 1, can_page);
    for (int step = 0; step < 1200; ++step) trace.step();
    for (const char* residence : {"preferred", "required"}) {
        const std::string arguments = fmt::format(
            "--emulate {} --budget {} --residence {}", devices::profile_name(GetParam()),
            can_page ? kSmallestRandomBudget : 256 * kMiB, residence);
        const std::map<std::string, uint64_t> figures = figures_on("null", script, arguments);
        EXPECT_EQ(figures, figures_on("host", script, arguments)) << arguments;
        EXPECT_EQ(figures.at("paged_out_bytes") > 0, can_page) << arguments;
    }
}

INSTANTIATE_TEST_SUITE_P(Replay, NullDeviceOnProfiles,
                         testing::ValuesIn(devices::kEmulatedProfiles));

TEST(NullDevice, PagesThroughDirect3DAsTheHostDeviceDoes) {
    Script script;
    script.buffers(8, kMiB).add(CreateBuffer{9, 64, true}).add(Write{9, WriteMode::discard});
    script.use({9}).cycle(8, 2);
    const std::string arguments = "--via wddm --budget 4MiB --residence required";
    const std::map<std::string, uint64_t> null = figures_on("null", script, arguments);
    const std::map<std::string, uint64_t> host = figures_on("host", script, arguments);
    for (const char* key : {"paged_in_bytes", "paged_out_bytes", "memory_allocations"}) {
        EXPECT_GT(null.at(key), 0U) << key;
        EXPECT_EQ(null.at(key), host.at(key)) << key;
    }
}

TEST(NullDevice, WritesAReportAndATimeline) {
    Script script;
    script.buffers(8, kMiB).cycle(8, 2);
    const std::string path = script.path();
    const Ran ran = run_replay_command(
        script,
        fmt::format("--device null --budget 50% --report '{0}.html' --timeline '{0}.json'", path));
    EXPECT_EQ(ran.status, 0) << ran.err;
    EXPECT_TRUE(says(ran.out, "with no memory behind it"));
    EXPECT_TRUE(says(ran.out, "of vkAllocateMemory"));
    EXPECT_TRUE(says(take_file(path + ".html"), "with no memory behind it"));
    EXPECT_TRUE(says(take_file(path + ".json"), "paged out"));
}

TEST(NullDevice, IsRefusedWhereContentsAreRead) {
    Script script;
    const Ran ran = run_replay_command(script, "--device null --verify");
    EXPECT_EQ(ran.status, 2);
    EXPECT_TRUE(says(ran.err, "no contents for --verify"));

    const int status = std::system(
        fmt::format("'{}' conform --device null 2>'{}.err'", VIDMM_TOOL, script.path()).c_str());
    EXPECT_EQ(WEXITSTATUS(status), 2);
    EXPECT_TRUE(says(take_file(script.path() + ".err"), "use --device host"));
}

// Follows the growth of the resident set. The kernel's own peak would include earlier tests.
class ResidentGrowth final : public Observer {
public:
    void start(std::span<const Gauge>) override {}
    void note(const ReplayEvent&) override { peak_ = std::max(peak_, resident_bytes()); }
    void end_frame(const FrameEnd&, const Survey&) override {}

    [[nodiscard]] uint64_t bytes() const { return peak_ - before_; }

private:
    static uint64_t resident_bytes() {
        uint64_t mapped = 0;
        uint64_t resident = 0;
        std::ifstream("/proc/self/statm") >> mapped >> resident;
        return resident * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    }

    const uint64_t before_ = resident_bytes();
    uint64_t peak_ = before_;
};

Outcome replay_in_little_memory(Script& script, Options options) {
    ResidentGrowth growth;
    options.gpu.driver = devices::Driver::host;
    options.gpu.host.backs_memory = false;
    options.observers = {&growth};
    Outcome outcome = script.replay(options);
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_LT(growth.bytes(), 256 * kMiB);
    return outcome;
}

class NullDeviceAtSize : public testing::Test {
protected:
    void SetUp() override {
        if (VIDMM_IS_SANITIZED) GTEST_SKIP() << "a sanitizer keeps memory for each byte written";
    }
};

TEST_F(NullDeviceAtSize, PagesMoreThanAProfilesOwnSystemHeap) {
    Script script;
    script.buffers(192, 64 * kMiB).cycle(192, 1);
    const Outcome outcome = replay_in_little_memory(
        script, {.budget = BudgetChoice{2 * kGiB}, .residence = Residence::required});
    EXPECT_LE(outcome.peak_local_bytes, 2 * kGiB);
    EXPECT_GE(outcome.manager.paged_in_bytes, 10 * kGiB);
}

TEST_F(NullDeviceAtSize, HoldsMoreThanTheHostDevicesOwnHeap) {
    Script script;
    script.buffers(1280, 64 * kMiB).cycle(1280, 1);
    const Outcome outcome =
        replay_in_little_memory(script, {.budget = BudgetChoice{24 * kGiB}, .via = Via::wddm});
    EXPECT_GT(outcome.peak_local_bytes, 23 * kGiB);
    EXPECT_LE(outcome.peak_local_bytes, 24 * kGiB);
}

TEST_F(NullDeviceAtSize, KeepsNothingThatWasUploadedInPlace) {
    Script script;
    script.buffers(64, 16 * kMiB).cycle(64, 1);
    const devices::EmulationOptions all_mappable{.profile = devices::Profile::mali};
    replay_in_little_memory(script, {.gpu = {.emulate = all_mappable}});
}

TEST_F(NullDeviceAtSize, KeepsNothingOfDynamicBuffers) {
    Script script;
    for (Id id = 1; id <= 128; ++id) {
        script.add(CreateBuffer{id, 16 * kMiB, true}).add(Write{id, WriteMode::discard});
        script.use({id}).frame().add(Write{id, WriteMode::sync});
    }
    const devices::EmulationOptions flushed{.profile = devices::Profile::noncoherent};
    replay_in_little_memory(script, {.gpu = {.emulate = flushed}});
}

}  // namespace
}  // namespace vidmm::trace::replay::test
