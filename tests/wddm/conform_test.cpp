// vidmm conform, run as a user runs it.
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "wddm/conform/checks.hpp"
#include "wddm/conform/process.hpp"
#include "wddm/conform/rules.hpp"
#include "wddm/planted_bugs.hpp"

namespace vidmm::wddm::test {
namespace {

struct KitRun {
    int status = -1;
    std::string output;

    // The details of the verdicts with this result, by rule.
    [[nodiscard]] std::multimap<std::string, std::string> with(const char* result) const {
        std::multimap<std::string, std::string> found;
        const nlohmann::json json = nlohmann::json::parse(output);
        for (const nlohmann::json& check : json.at("checks")) {
            if (check.at("result") == result) found.emplace(check.at("rule"), check.at("detail"));
        }
        return found;
    }
};

KitRun run_kit(const std::string& arguments, const std::string& bug = "") {
    const std::string line =
        "VIDMM_PLANTED_BUG=" + bug + " '" VIDMM_COMMAND "' conform " + arguments;
    KitRun run;
    FILE* pipe = popen(line.c_str(), "r");
    for (int each = 0; (each = std::fgetc(pipe)) != EOF;) run.output += static_cast<char>(each);
    const int status = pclose(pipe);
    run.status = WEXITSTATUS(status);
    return run;
}

KitRun run_planted(const std::string& bug, const std::string& arguments) {
    return run_kit("'" VIDMM_PLANTED_LIBRARY "' --device host " + arguments, bug);
}

std::string file_text(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

void expect_only_passes(const KitRun& run) {
    EXPECT_EQ(run.status, 0);
    const nlohmann::json json = nlohmann::json::parse(run.output);
    EXPECT_EQ(json.at("failed"), 0);
    EXPECT_EQ(json.at("passed"), json.at("checks").size()) << run.output;
    for (const conform::Rule& rule : conform::all_rules())
        EXPECT_TRUE(run.with("pass").contains(std::string(rule.id))) << rule.id;
}

TEST(Conform, ReferenceLibraryPassesOnTheHostDevice) {
    expect_only_passes(
        run_kit("'" VIDMM_REFERENCE_LIBRARY "' --device host --emulate noncoherent --json"));
}

TEST(Conform, BuiltInDriverPassesOnVulkanWithValidation) {
    expect_only_passes(run_kit("--validate --timeout 120 --json"));
}

TEST(Conform, WrappingTheDriverIsNoBugInItself) {
    expect_only_passes(run_planted("", "--json"));
}

class PlantedBugs : public testing::TestWithParam<size_t> {};

TEST_P(PlantedBugs, ShowUnderTheirRule) {
    const PlantedBug& bug = planted_bugs()[GetParam()];
    const bool hangs = std::string_view(bug.name).starts_with("Hangs");
    const KitRun run = run_planted(
        bug.name, std::string("--json --rule ") + bug.rule + (hangs ? " --timeout 2" : ""));
    EXPECT_EQ(run.status, bug.only_warns ? 0 : 1);
    const auto found = run.with(bug.only_warns ? "warn" : "fail");
    ASSERT_TRUE(found.contains(bug.rule)) << run.output;
    const std::string& detail = found.find(bug.rule)->second;
    EXPECT_NE(detail.find(". The driver should "), std::string::npos) << detail;
    // Finding a bug by tripping over it would not count.
    EXPECT_EQ(detail.find("crashed") != std::string::npos,
              std::string_view(bug.name).starts_with("Crashes"))
        << detail;
    EXPECT_EQ(detail.find(" hung (") != std::string::npos, hangs) << detail;
}

INSTANTIATE_TEST_SUITE_P(Conform, PlantedBugs, testing::Range<size_t>(0, planted_bugs().size()),
                         [](const auto& each) { return planted_bugs()[each.param].name; });

TEST(Conform, ACrashNamesItsFunctionAndTheRunGoesOn) {
    const KitRun run = run_planted("CrashesInRename", "--json --rule LOCK-26");
    ASSERT_EQ(run.with("fail").size(), 1U) << run.output;
    EXPECT_NE(run.with("fail").begin()->second.find("in Rename"), std::string::npos);
    EXPECT_TRUE(run.with("pass").contains("LOCK-26"));
}

TEST(Conform, ADriverThatCannotBeOpenedBreaksOneRuleAndNotAll) {
    for (const auto& [bug, cause] :
         {std::pair{"RefusesToCreateADevice", "CreateDevice gave E_FAIL"},
          std::pair{"CrashesInTheMiniportsCreateDevice", "in the miniport, while it was being"}}) {
        const KitRun run = run_planted(bug, "--json --rule LOCK-26");
        EXPECT_EQ(run.status, 1);
        const auto failed = run.with("fail");
        ASSERT_EQ(failed.size(), 1U) << run.output;
        EXPECT_EQ(failed.begin()->first, "RES-15");
        EXPECT_NE(failed.begin()->second.find(cause), std::string::npos) << run.output;
        EXPECT_TRUE(run.with("pass").empty());
    }
}

TEST(Conform, ADriverThatDoesNothingPassesNothing) {
    const KitRun run = run_kit("'" VIDMM_EMPTY_LIBRARY "' --miniport '" VIDMM_REFERENCE_LIBRARY
                               "' --device host --json");
    EXPECT_EQ(run.status, 1);
    EXPECT_TRUE(run.with("fail").contains("RES-15"));
    EXPECT_TRUE(run.with("pass").empty()) << run.output;
}

TEST(Conform, ARunThatDoesNotStartLeavesNoReportAndKeepsAnEarlierOne) {
    const conform::TemporaryFile earlier;
    std::ofstream(earlier.path()) << "earlier";
    const std::string fresh = earlier.path() + ".xml";
    for (const std::string& path : {earlier.path(), fresh})
        EXPECT_EQ(run_kit("no-such-file.so --device host --junit " + path + " 2>&1").status, 2);
    EXPECT_EQ(file_text(earlier.path()), "earlier");
    EXPECT_FALSE(std::ifstream(fresh).is_open());
}

TEST(Conform, WritesTextAndJUnit) {
    const conform::TemporaryFile junit;
    const KitRun run = run_planted("UnlocksTwice", "--rule LOCK-16 --junit " + junit.path());
    EXPECT_NE(run.output.find("fail  LOCK-16 "), std::string::npos) << run.output;
    EXPECT_NE(run.output.find("which is not locked. The driver should pair"), std::string::npos);
    const std::string xml = file_text(junit.path());
    EXPECT_NE(xml.find("<testcase classname=\"LOCK-16\" name=\"locks each kind of resource in each "
                       "way\"><failure message=\"in Unlock, pfnUnlockCb"),
              std::string::npos)
        << xml;
    EXPECT_TRUE(xml.ends_with("</testsuite>\n"));
}

TEST(Conform, TakesTheMiniportFromAnotherLibrary) {
    const std::string halves =
        "'" VIDMM_REFERENCE_LIBRARY "' --miniport '" VIDMM_PLANTED_LIBRARY "'";
    EXPECT_TRUE(run_kit(halves + " --device host --json --rule KMD-1", "GivesNoPriority")
                    .with("fail")
                    .contains("KMD-1"));
}

TEST(Conform, BadInputGivesStatus2AndTheCause) {
    for (const auto& [arguments, cause] : {
             std::pair{"no-such-file.so", "No such file"},
             std::pair{"'" VIDMM_RULES_PAGE "'", "cannot load"},
             std::pair{"'" VIDMM_NO_DRIVER_LIBRARY "'", "does not export OpenAdapter"},
             std::pair{"'" VIDMM_REFERENCE_LIBRARY "' --miniport '" VIDMM_NO_DRIVER_LIBRARY "'",
                       "does not export VidmmOpenMiniport"},
             std::pair{"--rule LOCK-99", "LOCK-99 is not a rule"},
             std::pair{"--junit /no/such/directory/report.xml", "cannot write"},
         }) {
        const KitRun run = run_kit(std::string(arguments) + " --device host 2>&1");
        EXPECT_EQ(run.status, 2) << arguments;
        EXPECT_NE(run.output.find(cause), std::string::npos) << run.output;
    }
}

TEST(Conform, TheDocsListEachRuleWithItsChecks) {
    const std::string page = file_text(VIDMM_RULES_PAGE);
    for (const conform::Check& check : conform::all_checks()) {
        for (const std::string_view rule : check.rules) {
            const size_t row = page.find("| " + std::string(rule) + " | " +
                                         std::string(conform::demand_of(rule)) + " |");
            ASSERT_NE(row, std::string::npos) << rule;
            EXPECT_LT(page.find(check.name, row), page.find('\n', row))
                << rule << ": " << check.name;
        }
    }
}

}  // namespace
}  // namespace vidmm::wddm::test
