// `vidmm replay` as a user runs it.
#include "replay/command.hpp"

namespace vidmm::trace::replay::test {
namespace {

TEST(ReplayCommand, JsonIsOneObjectWithEveryKey) {
    Script script;
    script.buffers(8, kMiB).add(CreateBuffer{9, 64, true}).add(Write{9, WriteMode::discard, 0, 8});
    script.add(Write{9, WriteMode::no_overwrite, 8}).add(Write{9, WriteMode::no_overwrite, 0, 1});
    script.use({9}).submit().add(Offer{9}).add(Reclaim{9}).cycle(8, 2);
    const Ran ran = run_replay_command(
        script, "--device host --budget 4MiB --residence required --policy lru --verify --json");
    ASSERT_EQ(ran.status, 0) << ran.err;
    EXPECT_TRUE(says(ran.err, "emulating the \"discrete\" GPU profile"));

    const std::map<std::string, uint64_t> figures = json_figures(ran.out);
    const std::map<std::string, uint64_t> exact{
        {"frames", 16},          {"submissions", 17},        {"discards", 1},
        {"no_overwrites", 2},    {"budget_bytes", 4 * kMiB}, {"miss_bytes", 8 * kMiB},
        {"reclaimed_intact", 1}, {"reclaimed_discarded", 0}, {"mismatches", 0},
    };
    for (const auto& [key, value] : exact) EXPECT_EQ(figures.at(key), value) << key;
    for (const char* key : {"peak_local_bytes", "final_local_bytes", "paged_in_bytes",
                            "paged_out_bytes", "verified_bytes", "memory_allocations"}) {
        EXPECT_GT(figures.at(key), 0U) << key;
    }
    for (const char* key : {"compacted_bytes", "peak_rename_bytes", "cpu_waits"}) {
        EXPECT_TRUE(figures.contains(key)) << key;
    }
}

TEST(ReplayCommand, BusBytesAreSystemUsesAndPaging) {
    Script script;
    script.buffers(1, 8 * kMiB);
    for (Id id = 2; id <= 3; ++id)
        script.add(CreateBuffer{id, 3 * kMiB, false, Residence::required});
    script.use({}, {1, 2}).frame().use({}, {3}).frame().use({2}).frame();
    const std::string arguments = "--device host --budget 4MiB";
    const auto figures = json_figures(run_replay_command(script, arguments + " --json").out);
    EXPECT_EQ(figures.at("system_use_bytes"), 8 * kMiB);
    EXPECT_GT(figures.at("paged_in_bytes"), 0U);
    EXPECT_GT(figures.at("paged_out_bytes"), 0U);
    EXPECT_EQ(figures.at("bus_bytes"),
              8 * kMiB + figures.at("paged_in_bytes") + figures.at("paged_out_bytes"));
    EXPECT_TRUE(says(run_replay_command(script, arguments).out, "8.0 MiB used where it lay"));
}

TEST(ReplayCommand, TheSummarySaysWhatWasEmulatedAndVerified) {
    Script script;
    script.buffers(8, kMiB).cycle(8, 1);
    const Ran ran = run_replay_command(script, "--device host --budget 50% --verify --validate");
    ASSERT_EQ(ran.status, 0) << ran.err;
    EXPECT_TRUE(says(ran.out, "8 frames"));
    EXPECT_TRUE(says(ran.out, "because the device has only one heap"));
    EXPECT_TRUE(says(ran.out, "4.0 MiB of video memory, 50% of that"));
    EXPECT_TRUE(says(ran.out, "within the budget"));
    EXPECT_TRUE(says(ran.out, "every byte was right"));
}

TEST(ReplayCommand, EmulationCanBeTurnedOff) {
    Script script;
    script.buffers(2, kMiB).cycle(2, 1);
    const Ran ran = run_replay_command(script, "--emulate none --verify --validate --json");
    ASSERT_EQ(ran.status, 0) << ran.err;
    EXPECT_EQ(json_figures(ran.out).at("emulated_heap_bytes"), 0U);
    EXPECT_GE(json_figures(ran.out).at("peak_local_bytes"), 2 * kMiB);
}

TEST(ReplayCommand, ATraceWithNoEventsIsFine) {
    Script script;
    const Ran ran = run_replay_command(script, "--device host --budget 50% --verify --json");
    ASSERT_EQ(ran.status, 0) << ran.err;
    EXPECT_EQ(json_figures(ran.out).at("peak_local_bytes"), 0U);
}

TEST(ReplayCommand, BadUsageHasStatus2) {
    Script script;
    for (const char* arguments : {"--budget lots", "--budget 0", "--policy best", "--device gpu",
                                  "--residence pinned", "--emulate fast", "--lag"}) {
        const Ran ran = run_replay_command(script, arguments);
        EXPECT_EQ(ran.status, 2) << arguments;
        EXPECT_TRUE(says(ran.err, std::string(arguments).substr(0, 8)));
    }
}

TEST(ReplayCommand, ABadLineHasStatus2AndPrintsNoFigures) {
    Script script;
    script.buffers(1, 64).frame().use({2});
    const Ran ran = run_replay_command(script, "--device host --json");
    EXPECT_EQ(ran.status, 2);
    EXPECT_TRUE(says(ran.err, script.path() + ":4: unknown id 2"));
    EXPECT_EQ(ran.out, "");
}

TEST(ReplayCommand, AUseThatCannotFitHasStatus1) {
    Script script;
    script.add(CreateBuffer{1, 8 * kMiB, false, Residence::required, "terrain"}).use({1});
    const Ran ran = run_replay_command(script, "--device host --budget 4MiB");
    EXPECT_EQ(ran.status, 1);
    EXPECT_TRUE(says(ran.err, script.path() + ":"));
    EXPECT_TRUE(says(ran.err, "terrain"));
    EXPECT_TRUE(says(ran.err, "VIDMM_ERROR_OUT_OF_VIDEO_MEMORY"));
    EXPECT_TRUE(says(ran.err, "must fit in the budget together"));
}

TEST(ReplayCommand, ADeviceThatCannotPageSaysSo) {
    Script script;
    script.buffers(8, 16 * kMiB).cycle(8, 1);
    for (const std::string via : {"api", "wddm"}) {
        const Ran ran = run_replay_command(
            script, "--device host --emulate integrated --budget 25% --via " + via);
        EXPECT_EQ(ran.status, 1) << via;
        EXPECT_TRUE(says(ran.err, "nowhere to page to"));
    }
}

}  // namespace
}  // namespace vidmm::trace::replay::test
