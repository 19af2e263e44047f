// VIDMM_SIMULATION_RUNS sets how many seeds the first test tries, and VIDMM_SIMULATION_SEED the
// first of them. VIDMM_SIMULATION_TRACE prints each step.
#include "api/simulation/large/large_simulation.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "api/simulation/engine/lapses.hpp"
#include "api/simulation/environment.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

using simulation::LargeScenario;
using simulation::LargeTally;
using simulation::Plant;
namespace breach = simulation::breach;

// The message of the failure, or nothing.
std::string run_large(const LargeScenario& scenario, LargeTally& tally) {
    try {
        simulation::LargeSimulation(scenario, tally).run();
    } catch (const Failure& failure) {
        return failure.what();
    }
    return {};
}

std::map<std::string, uint64_t> cases_of(const LargeTally& tally) {
    return {{"fitted at once", tally.fitted_after[0]},
            {"fitted after one round", tally.fitted_after[1]},
            {"fitted after two rounds", tally.fitted_after[2]},
            {"fitted beside new references", tally.fitted_beside_references},
            {"fitted in one full heap", tally.fitted_in_full_heap},
            {"fitted in full system memory", tally.fitted_in_full_system},
            {"in the margin", tally.in_margin},
            {"crowded out", tally.crowded_out},
            {"beyond video memory", tally.beyond_video},
            {"beyond system memory", tally.beyond_system},
            {"abandoned", tally.abandoned},
            {"served by relocations", tally.served_by_relocations},
            {"prefetched", tally.prefetched}};
}

TEST(LargeSimulation, PagingAlwaysFinishes) {
    const uint64_t first = simulation::from_environment("VIDMM_SIMULATION_SEED", 1);
    const uint64_t runs =
        simulation::from_environment("VIDMM_SIMULATION_RUNS", kIsSanitized ? 18 : 108);
    const bool prints_steps = std::getenv("VIDMM_SIMULATION_TRACE") != nullptr;
    LargeTally tally;
    for (uint64_t seed = first; seed < first + runs && !HasFailure(); ++seed) {
        SCOPED_TRACE("VIDMM_SIMULATION_SEED=" + std::to_string(seed));
        const std::string failure = run_large({.seed = seed, .prints_steps = prints_steps}, tally);
        if (!failure.empty()) ADD_FAILURE() << failure;
    }
    const bool is_usual = !kIsSanitized && std::getenv("VIDMM_SIMULATION_RUNS") == nullptr;
    for (const auto& [name, count] : cases_of(tally)) {
        std::printf("%10llu %s\n", static_cast<unsigned long long>(count), name.c_str());
        EXPECT_TRUE(count != 0 || !is_usual || HasFailure()) << "no request was " << name;
    }
}

// In this run, system memory has no room for resources that would only pass through it.
TEST(LargeSimulation, ARequestKeepsItsResourcesInWhenSystemMemoryIsShort) {
    LargeTally tally;
    EXPECT_EQ(run_large({.seed = 2742}, tally), "");
}

TEST(LargeSimulation, CreatingAStableBufferEndsWhenBothMemoriesAreNearlyFull) {
    LargeTally tally;
    EXPECT_EQ(run_large({.seed = 1361}, tally), "");
}

TEST(LargeSimulation, ASeedAlwaysGivesTheSameRun) {
    for (uint64_t seed = 1; seed <= 4; ++seed) {
        LargeTally first;
        LargeTally second;
        EXPECT_EQ(run_large({.seed = seed, .steps = 200}, first),
                  run_large({.seed = seed, .steps = 200}, second));
        EXPECT_EQ(first, second);
    }
}

// Some seed must fail in that way with the fault, and pass without it. With `answer`, only engines
// that always give it are tried.
void expect_noticed(Plant plant, const char* expected,
                    std::optional<simulation::Answer> answer = {}) {
    constexpr uint64_t kMostSeeds = 200;
    constexpr uint64_t kSteps = 150;
    LargeTally tally;
    for (uint64_t seed = 1; seed <= kMostSeeds; ++seed) {
        simulation::Dice dice(seed);
        if (answer && simulation::Setting(seed, dice).answer != answer) continue;
        const std::string failure = run_large({seed, kSteps, plant}, tally);
        if (failure.find(expected) == std::string::npos) continue;
        if (run_large({seed, kSteps}, tally).empty()) return;
    }
    ADD_FAILURE() << "no run says that " << expected;
}

TEST(LargeSimulation, NoticesARefusalOfWhatFits) {
    expect_noticed(Plant::refusal, breach::kRefused);
}

TEST(LargeSimulation, NoticesAThirdRound) {
    expect_noticed(Plant::third_round, breach::kSlow);
}

TEST(LargeSimulation, NoticesNeedlessMaintenance) {
    expect_noticed(Plant::maintenance, breach::kMaintained);
}

TEST(LargeSimulation, NoticesALateRefusal) {
    expect_noticed(Plant::late_refusal, breach::kNotRefused);
}

TEST(LargeSimulation, NoticesACrowdedRequestThatIsNeverRefused) {
    expect_noticed(Plant::no_refusal, breach::kStillCrowded);
}

TEST(LargeSimulation, NoticesTheWrongHeap) {
    expect_noticed(Plant::wrong_heap, breach::kWrongHeap);
}

TEST(LargeSimulation, NoticesOffersDroppedInVain) {
    expect_noticed(Plant::dropped_offers, breach::kDisturbed);
}

TEST(LargeSimulation, NoticesAManagerThatMovesNothing) {
    expect_noticed(Plant::no_moves, breach::kRefused);
}

TEST(LargeSimulation, NoticesADriverThatRefusesMemory) {
    expect_noticed(Plant::smaller_heap, breach::kRefused);
}

TEST(LargeSimulation, NoticesMemoryAboveTheBudget) {
    expect_noticed(Plant::larger_budget, breach::kOverBudget);
}

TEST(LargeSimulation, NoticesARequiredResourceOutsideVideoMemory) {
    expect_noticed(Plant::not_required, breach::kOutside);
}

TEST(LargeSimulation, NoticesANeedlessSpill) {
    expect_noticed(Plant::spill, breach::kSpilled);
}

TEST(LargeSimulation, NoticesRelocationsThatMakeNoRoom) {
    expect_noticed(Plant::declines, breach::kNotRelocated, simulation::Answer::accept);
}

TEST(LargeSimulation, NoticesMaintenanceWithoutEnd) {
    expect_noticed(Plant::endless_maintenance, breach::kEndless);
}

TEST(LargeSimulation, NoticesAPrefetchThatDoesNothing) {
    expect_noticed(Plant::no_prefetch, breach::kNotPrefetched);
}

TEST(LargeSimulation, NoticesAPinnedResourceThatMoves) {
    expect_noticed(Plant::no_pins, simulation::lapse::kPinnedMoves);
}

}  // namespace
}  // namespace vidmm::test
