// vidmm conform: holds a display driver to the rules of WDDM's memory interface.
#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/device_choice.hpp"
#include "cli/streams.hpp"
#include "trace/standard_output.hpp"
#include "wddm/conform/kit.hpp"

namespace vidmm::cli {
namespace {

namespace conform = wddm::conform;
using Verdicts = std::vector<conform::Verdict>;

struct ConformArguments {
    std::string driver;
    std::string miniport;
    DeviceChoice device;
    bool validate = false;
    std::string rule;
    unsigned timeout = 20;
    std::string junit;
    bool json = false;

    // Given only to a check's own process.
    unsigned check = 0;
    std::string journal;
};

const char* result_word(conform::Result result) {
    return std::array{"pass", "skip", "warn", "fail"}[static_cast<size_t>(result)];
}

size_t count_of(const Verdicts& verdicts, conform::Result result) {
    return static_cast<size_t>(std::ranges::count(verdicts, result, &conform::Verdict::result));
}

void print_verdict(std::FILE* out, const conform::Verdict& verdict) {
    std::fprintf(out, "%s  %-8s  %s\n", result_word(verdict.result), verdict.rule.c_str(),
                 verdict.check.c_str());
    if (verdict.result != conform::Result::pass)
        std::fprintf(out, "%16s%s\n", "", verdict.detail.c_str());
    std::fflush(out);
}

void print_conform_json(std::FILE* out, const Verdicts& verdicts) {
    nlohmann::json checks = nlohmann::json::array();
    for (const conform::Verdict& verdict : verdicts) {
        checks.push_back({{"rule", verdict.rule},
                          {"name", verdict.check},
                          {"result", result_word(verdict.result)},
                          {"detail", verdict.detail}});
    }
    const nlohmann::json json{{"passed", count_of(verdicts, conform::Result::pass)},
                              {"failed", count_of(verdicts, conform::Result::fail)},
                              {"warned", count_of(verdicts, conform::Result::warn)},
                              {"skipped", count_of(verdicts, conform::Result::skip)},
                              {"checks", checks}};
    std::fprintf(out, "%s\n",
                 json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace).c_str());
}

std::string xml_text(const std::string& text) {
    std::string escaped;
    for (const char each : text) {
        if (each == '<' || each == '>' || each == '&' || each == '"') {
            escaped += "&#" + std::to_string(int{each}) + ';';
        } else {
            escaped += each >= ' ' && each <= '~' ? each : '?';
        }
    }
    return escaped;
}

void write_junit(std::ostream& out, const Verdicts& verdicts) {
    out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"vidmm conform\" tests=\""
        << verdicts.size() << "\" failures=\"" << count_of(verdicts, conform::Result::fail)
        << "\" errors=\"0\" skipped=\"" << count_of(verdicts, conform::Result::skip) << "\">\n";
    for (const conform::Verdict& verdict : verdicts) {
        const std::string detail = xml_text(verdict.detail);
        out << "  <testcase classname=\"" << xml_text(verdict.rule) << "\" name=\""
            << xml_text(verdict.check) << "\">";
        switch (verdict.result) {
            case conform::Result::pass: break;
            case conform::Result::skip: out << "<skipped message=\"" << detail << "\"/>"; break;
            case conform::Result::warn:
                out << "<system-out>warning: " << detail << "</system-out>";
                break;
            case conform::Result::fail: out << "<failure message=\"" << detail << "\"/>"; break;
        }
        out << "</testcase>\n";
    }
    out << "</testsuite>\n";
}

// Finds out before the run, and without emptying an earlier report.
void check_junit_path(const std::string& path) {
    if (trace::is_standard_output(path)) return;
    std::error_code ignored;
    const bool existed = std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
    if (!std::ofstream(path, std::ios::app)) throw UsageError("cannot write " + path);
    if (!existed) std::remove(path.c_str());
}

void save_junit(const std::string& path, const Verdicts& verdicts) {
    if (trace::is_standard_output(path)) return write_junit(std::cout, verdicts);
    std::ofstream file(path);
    write_junit(file, verdicts);
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

std::vector<std::string> check_arguments(const ConformArguments& given, size_t index,
                                         const std::string& journal) {
    std::vector<std::string> words{"conform", "--check", std::to_string(index),
                                   "--journal=" + journal, "--device=" + given.device.device};
    if (!given.device.emulate.empty()) words.push_back("--emulate=" + given.device.emulate);
    if (given.validate) words.emplace_back("--validate");
    if (!given.miniport.empty()) words.push_back("--miniport=" + given.miniport);
    if (!given.driver.empty())
        words.push_back(given.driver.starts_with('-') ? "./" + given.driver : given.driver);
    return words;
}

Exit run_conform(const ConformArguments& given) {
    if (given.device.is_null()) {
        throw UsageError(
            "--device null holds no contents, and the checks read them; use --device host");
    }
    conform::Subject subject{given.driver, given.miniport, given.device.gpu_options()};
    subject.gpu.validate = given.validate;
    // With one heap there would be no video memory to leave.
    if (given.device.emulate.empty()) subject.gpu.emulate = devices::EmulationOptions{};
    if (!given.journal.empty()) {
        conform::run_check(subject, given.check, given.journal);
        return Exit::ok;
    }
    if (given.driver.empty() && !given.miniport.empty())
        throw UsageError("--miniport needs a DRIVER");
    if (given.timeout == 0) throw UsageError("--timeout must be at least 1");
    if (!given.junit.empty()) check_junit_path(given.junit);

    std::FILE* const out = summary_stream({given.junit});
    const auto on_verdict = [&](const conform::Verdict& verdict) {
        if (!given.json) print_verdict(out, verdict);
    };
    Verdicts verdicts;
    try {
        verdicts = conform::run_checks({.rule = given.rule,
                                        .limit = std::chrono::seconds(given.timeout),
                                        .arguments =
                                            [&](size_t index, const std::string& journal) {
                                                return check_arguments(given, index, journal);
                                            },
                                        .on_verdict = on_verdict});
    } catch (const conform::BadInput& error) {
        throw UsageError(error.what());
    }

    const size_t failed = count_of(verdicts, conform::Result::fail);
    if (given.json) {
        print_conform_json(out, verdicts);
    } else {
        std::fprintf(out, "\n%zu passed, %zu failed, %zu warned, %zu skipped\n",
                     count_of(verdicts, conform::Result::pass), failed,
                     count_of(verdicts, conform::Result::warn),
                     count_of(verdicts, conform::Result::skip));
    }
    if (!given.junit.empty()) save_junit(given.junit, verdicts);
    return failed == 0 ? Exit::ok : Exit::failed;
}

}  // namespace

Command conform_command() {
    const auto given = std::make_shared<ConformArguments>();
    return {
        "conform",
        "Check a WDDM user-mode driver and its miniport",
        {
            {"DRIVER", &given->driver,
             "A shared library that exports OpenAdapter; without one, the reference driver"},
            {"--miniport", &given->miniport,
             "The library that exports VidmmOpenMiniport, if that is not DRIVER", "FILE"},
            given->device.device_argument("vulkan, vulkan:N as `vidmm info` lists them, or host"),
            given->device.emulate_argument(),
            {"--validate", &given->validate,
             "Turn on Vulkan's validation; any message is a failure"},
            {"--rule", &given->rule, "Run only the checks of one rule, such as LOCK-26", "RULE"},
            {"--timeout", &given->timeout, "How long a check may take before it counts as hung",
             "SECONDS"},
            {"--junit", &given->junit, "Also write the verdicts as JUnit XML", "FILE"},
            {"--json", &given->json, "Print the verdicts as one JSON object"},
            {"--check", &given->check},
            {"--journal", &given->journal},
        },
        [given] { return run_conform(*given); },
    };
}

}  // namespace vidmm::cli
