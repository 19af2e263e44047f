// VIDMM_SIMULATION_RUNS sets how many seeds each test tries, and VIDMM_SIMULATION_SEED the first.
// With VIDMM_SIMULATION_TRACE, a failure shows every step.
#include "api/simulation/simulation.hpp"

#include <cstdlib>
#include <cstring>

#include "api/simulation/environment.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

using simulation::EnginePlant;
using simulation::from_environment;
using simulation::Scenario;
using simulation::Simulation;
using simulation::Tally;
namespace lapse = simulation::lapse;

bool has_exercised_all(const Tally& tally) {
    return tally.checked_bytes > 10 * MiB && tally.paged_in_bytes > MiB &&
           tally.paged_out_bytes > MiB && tally.compacted_bytes > 0 && tally.discarded_bytes > 0 &&
           tally.submit_requests > 100;
}

// `spare_runs` more are made while the runs so far have left something untried.
Tally simulate(Driver driver, uint64_t runs, uint64_t steps, uint64_t spare_runs = 0) {
    const uint64_t first = from_environment("VIDMM_SIMULATION_SEED", 1);
    if (std::getenv("VIDMM_SIMULATION_RUNS") != nullptr) spare_runs = 0;
    runs = from_environment("VIDMM_SIMULATION_RUNS", runs);
    Tally tally;
    for (uint64_t run = 0; run < runs + spare_runs && !testing::Test::HasFailure(); ++run) {
        if (run >= runs && has_exercised_all(tally)) break;
        Scenario scenario = simulation::scenario_of(first + run, driver, steps);
        scenario.shows_all_steps = std::getenv("VIDMM_SIMULATION_TRACE") != nullptr;
        SCOPED_TRACE("VIDMM_SIMULATION_SEED=" + std::to_string(scenario.seed) + " (" +
                     std::string(devices::profile_name(scenario.profile)) + ")");
        try {
            Simulation(scenario, tally).run();
        } catch (const std::exception& failure) {
            ADD_FAILURE() << failure.what();
        }
    }
    return tally;
}

void expect_all_exercised(const Tally& tally) {
    if (testing::Test::HasFailure() || std::getenv("VIDMM_SIMULATION_RUNS") != nullptr) return;
    EXPECT_TRUE(has_exercised_all(tally))
        << tally.checked_bytes << " bytes checked, " << tally.paged_in_bytes << " paged in, "
        << tally.paged_out_bytes << " out, " << tally.compacted_bytes << " compacted, "
        << tally.discarded_bytes << " discarded; " << tally.submit_requests << " submit requests";
}

TEST(Simulation, RandomProgramsMatchTheModelOnEveryProfile) {
    const Tally tally = simulate(Driver::host, 55, simulation::kStepsOnHost);
    expect_all_exercised(tally);
    if (HasFailure() || std::getenv("VIDMM_SIMULATION_RUNS") != nullptr) return;
    EXPECT_GT(tally.faults, 0U);
    EXPECT_GT(tally.turns_in_waits, 100U);
    EXPECT_GT(tally.losses, 0U);
    EXPECT_GT(tally.pointers, 100U);
    EXPECT_GT(tally.direct_writes, 50U);
    EXPECT_GT(tally.fitting_rounds, 100U);
    EXPECT_GT(tally.ranged_uses, 100U);
    EXPECT_GT(tally.page_moves, 100U);
    EXPECT_GT(tally.relocations, 50U);
    EXPECT_GT(tally.abandoned_relocations, 5U);
    EXPECT_GT(tally.declines, 5U);
    EXPECT_GT(tally.ended_keys, 100U);
    EXPECT_GT(tally.declared_layouts, 100U);
    EXPECT_GT(tally.layout_mismatches, 0U);
    EXPECT_GT(tally.joint_submits, 20U);
    EXPECT_GT(tally.pins, 50U);
    EXPECT_GT(tally.whole_uploads, 50U);
    EXPECT_GT(tally.late_uploads, 50U);
    EXPECT_GT(tally.streams, 50U);
    EXPECT_GT(tally.streams_beside_batches, 10U);
}

// They stand for their faults only as long as the simulation draws the same steps from them.
TEST(Simulation, SeedsThatTheSoakFoundFaultsWithPass) {
    for (const uint64_t seed :
         {6U, 170U, 238U, 729U, 1166U, 1819U, 10664U, 21500U, 32491U, 48105U, 62681U}) {
        SCOPED_TRACE(seed);
        Tally tally;
        Scenario scenario = simulation::scenario_of(seed, Driver::host, simulation::kStepsOnHost);
        scenario.is_engine = false;
        Simulation(scenario, tally).run();
        EXPECT_GT(tally.operations, 0U);
    }
}

TEST(Simulation, ASeedAlwaysGivesTheSameRun) {
    EXPECT_EQ(simulate(Driver::host, 5, 500), simulate(Driver::host, 5, 500));
}

// A driver's pace changes the course of a run, and so how much of the manager it reaches.
TEST(SimulationOnVulkan, RandomProgramsMatchTheModelOnEveryProfile) {
    expect_all_exercised(simulate(Driver::vulkan, 18, 500, 25));
}

TEST(Simulation, NoticesCorruptedCopies) {
    Tally tally;
    try {
        Simulation({.seed = 1, .steps = 5000, .corrupts_copies = true}, tally).run();
        ADD_FAILURE() << "nothing was noticed";
    } catch (const Failure& failure) {
        const std::string corrupt = " is " + std::to_string(devices::Emulation::kCorruptByte) + ",";
        EXPECT_NE(std::string(failure.what()).find(corrupt), std::string::npos) << failure.what();
    }
}

// In some runs the host device is the first to notice, since the old memory has been freed.
TEST(Simulation, NoticesPagesThatAreNotRebound) {
    for (uint64_t seed = 1; seed <= 40; ++seed) {
        Tally tally;
        try {
            Simulation({.seed = seed, .steps = 2000, .has_stable = true, .skips_rebinds = true},
                       tally)
                .run();
            FAIL() << "nothing was noticed with seed " << seed;
        } catch (const Failure& failure) {
            if (std::strstr(failure.what(), "/stable as ") != nullptr &&
                std::strstr(failure.what(), "host device") == nullptr)
                return;
        }
    }
    FAIL() << "the model alone never noticed";
}

// The message of the failure, or nothing.
std::string run_engine(uint64_t seed, EnginePlant plant) {
    constexpr uint64_t kSteps = 600;
    Tally tally;
    try {
        Simulation({.seed = seed, .steps = kSteps, .is_engine = true, .plant = plant}, tally).run();
    } catch (const Failure& failure) {
        return failure.what();
    }
    return {};
}

// Some seed must fail in that way with the fault, and pass without it.
void expect_lapse(EnginePlant plant, const char* expected) {
    constexpr uint64_t kMostSeeds = 100;
    for (uint64_t seed = 1; seed <= kMostSeeds; ++seed) {
        if (run_engine(seed, plant).find(expected) == std::string::npos) continue;
        if (run_engine(seed, EnginePlant::none).empty()) return;
    }
    ADD_FAILURE() << "no run says that " << expected;
}

TEST(Simulation, NoticesFaultyRelocations) {
    expect_lapse(EnginePlant::occupied_range, lapse::kOccupied);
    expect_lapse(EnginePlant::shifted_range, lapse::kOccupied);
    expect_lapse(EnginePlant::early_free, lapse::kStillUsed);
    expect_lapse(EnginePlant::ignored_accept, lapse::kMisplaced);
    expect_lapse(EnginePlant::ignored_decline, lapse::kDeclinedMoves);
}

TEST(Simulation, NoticesFaultyKeys) {
    expect_lapse(EnginePlant::reused_key, lapse::kKeyReused);
    expect_lapse(EnginePlant::unsteady_key, lapse::kKeyChanges);
    expect_lapse(EnginePlant::early_ending, lapse::kKeyEndsEarly);
    expect_lapse(EnginePlant::repeated_ending, lapse::kKeyEndsAgain);
    expect_lapse(EnginePlant::lost_ending, lapse::kKeyNeverEnds);
}

TEST(Simulation, NoticesFaultyLayoutsPinsAndQueries) {
    expect_lapse(EnginePlant::ignored_layout, "host device");
    expect_lapse(EnginePlant::ignored_pin, lapse::kPinnedMoves);
    expect_lapse(EnginePlant::never_written, lapse::kNotWritten);
    expect_lapse(EnginePlant::always_written, lapse::kWritten);
}

TEST(Simulation, NoticesFaultyUploadsAndSubmits) {
    constexpr const char* kWrongBytes = " as drawn in step ";
    expect_lapse(EnginePlant::early_stream, kWrongBytes);
    expect_lapse(EnginePlant::early_upload, kWrongBytes);
    expect_lapse(EnginePlant::no_overlap, lapse::kUploadStarves);
    expect_lapse(EnginePlant::rotated_mips, kWrongBytes);
    expect_lapse(EnginePlant::dropped_commands, kWrongBytes);
}

}  // namespace
}  // namespace vidmm::test
