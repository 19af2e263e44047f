#include "trace/replay/replay.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/device_choice.hpp"
#include "cli/replay_outputs.hpp"
#include "cli/streams.hpp"
#include "cli/terminal.hpp"
#include "trace/image.hpp"
#include "trace/text.hpp"

namespace vidmm::cli {
namespace {

using trace::replay::Outcome;

struct ReplayArguments {
    std::string path;
    std::string budget;
    DeviceChoice device;
    std::string policy = "adaptive";
    std::string residence = "preferred";
    std::string via = "api";
    std::string timeline;
    std::string report;
    bool lag = false;
    bool verify = false;
    bool validate = false;
    bool json = false;
};

trace::replay::Options replay_options(const ReplayArguments& arguments) {
    if (arguments.verify && arguments.device.is_null()) {
        throw UsageError(
            "--device null holds no contents for --verify to check; use --device host");
    }
    trace::replay::Options options{
        .path = arguments.path,
        .gpu = arguments.device.gpu_options(),
        .policy = arguments.policy == "lru" ? VIDMM_POLICY_LRU : VIDMM_POLICY_ADAPTIVE,
        .residence = arguments.residence == "required" ? trace::Residence::required
                                                       : trace::Residence::preferred,
        .via = arguments.via == "wddm" ? trace::replay::Via::wddm : trace::replay::Via::api,
        .verify = arguments.verify,
    };
    options.gpu.validate = arguments.validate;
    if (arguments.lag) {
        if (options.gpu.driver != devices::Driver::host) {
            throw UsageError("--lag needs --device host or --device null");
        }
        options.gpu.host.execution = devices::Execution::stepped;
    }
    if (arguments.device.emulate == "none") {
        options.gpu.emulate = devices::EmulationOptions{.profile = devices::Profile::none};
    }
    if (!arguments.budget.empty()) {
        options.budget = trace::replay::parse_budget(arguments.budget);
        if (!options.budget) {
            throw UsageError("--budget must be a size such as 96MiB or a share such as 50%, not " +
                             trace::excerpt(arguments.budget));
        }
    }
    return options;
}

void print_replay_json(std::FILE* out, const Outcome& outcome) {
    const nlohmann::ordered_json figures{
        {"frames", outcome.trace.frames},
        {"submissions", outcome.trace.submissions},
        {"splits", outcome.player.splits},
        {"discards", outcome.trace.discards},
        {"no_overwrites", outcome.trace.no_overwrites},
        {"peak_live_bytes", outcome.trace.peak_live_bytes},
        {"budget_bytes", outcome.budget_bytes},
        {"emulated_heap_bytes", outcome.emulated_heap_bytes},
        {"peak_local_bytes", outcome.peak_local_bytes},
        {"final_local_bytes", outcome.final_local_bytes},
        {"memory_allocations", outcome.memory_allocations},
        {"named_bytes", outcome.player.named_bytes},
        {"miss_bytes", outcome.player.miss_bytes},
        {"system_use_bytes", outcome.player.system_use_bytes},
        {"paged_in_bytes", outcome.manager.paged_in_bytes},
        {"paged_out_bytes", outcome.manager.paged_out_bytes},
        {"bus_bytes", outcome.bus_bytes()},
        {"compacted_bytes", outcome.manager.compacted_bytes},
        {"peak_rename_bytes", outcome.manager.peak_rename_bytes},
        {"cpu_waits", outcome.manager.cpu_waits},
        {"reclaimed_intact", outcome.player.reclaimed_intact},
        {"reclaimed_discarded", outcome.player.reclaimed_discarded},
        {"verified_bytes", outcome.verdict.verified_bytes},
        {"mismatches", outcome.verdict.mismatches},
        {"validation_messages", outcome.message_count},
    };
    fmt::print(out, "{}\n", figures.dump(2));
}

double percent_of(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string describe_emulation(const Outcome& outcome) {
    return fmt::format("emulating the \"{}\" GPU profile{}", devices::profile_name(outcome.profile),
                       outcome.emulated_by_default ? ", because the device has only one heap" : "");
}

void print_row(std::FILE* out, const char* label, const std::string& text) {
    fmt::print(out, "  {:<14}{}\n", label, text);
}

void print_memory_rows(std::FILE* out, const ReplayArguments& arguments, const Outcome& outcome) {
    const uint64_t needed = outcome.trace.peak_live_bytes;
    print_row(out, "Workload",
              fmt::format("{} of buffers and images at its peak", format_bytes(needed)));
    std::string budget = format_bytes(outcome.budget_bytes) + " of video memory";
    budget += arguments.budget.empty()
                  ? ", all that the device allows"
                  : fmt::format(", {:.0f}% of that", percent_of(outcome.budget_bytes, needed));
    if (outcome.trace.largest_budget != 0) budget += "; the trace changes it later";
    print_row(out, "Budget", budget);

    const uint64_t largest = std::max(outcome.budget_bytes, outcome.trace.largest_budget);
    print_row(out, "Video memory",
              fmt::format("{} at most, {} the {}budget; {} at the end",
                          format_bytes(outcome.peak_local_bytes),
                          outcome.peak_local_bytes <= largest ? "within" : "OVER",
                          outcome.trace.largest_budget != 0 ? "largest " : "",
                          format_bytes(outcome.final_local_bytes)));
    print_row(out, "Allocations",
              counted(outcome.memory_allocations, "call") + " of vkAllocateMemory");
    print_row(out, "Paging",
              fmt::format("{} moved out to system memory, {} moved in, {} compacted",
                          format_bytes(outcome.manager.paged_out_bytes),
                          format_bytes(outcome.manager.paged_in_bytes),
                          format_bytes(outcome.manager.compacted_bytes)));
    print_row(out, "Bus",
              fmt::format("{} in all: that paging, and {} used where it lay in system memory",
                          format_bytes(outcome.bus_bytes()),
                          format_bytes(outcome.player.system_use_bytes)));
    print_row(out, "Misses",
              fmt::format("{:.2f}% of the {} that the GPU used was not in video memory "
                          "when asked for",
                          percent_of(outcome.player.miss_bytes, outcome.player.named_bytes),
                          format_bytes(outcome.player.named_bytes)));
}

void print_replay_summary(std::FILE* out, const ReplayArguments& arguments, const Outcome& outcome,
                          double seconds) {
    fmt::print(out, "Replayed {}: {}, {}, in {:.1f} s\n\n", arguments.path,
               counted(outcome.trace.frames, "frame"),
               counted(outcome.trace.submissions, "submission"), seconds);
    print_row(out, "Device", outcome.device_name);
    if (outcome.profile != devices::Profile::none) print_row(out, "", describe_emulation(outcome));
    print_memory_rows(out, arguments, outcome);
    if (outcome.trace.discards != 0) {
        print_row(out, "Renaming",
                  fmt::format("{}; the extra versions took {} at most",
                              counted(outcome.trace.discards, "discard"),
                              format_bytes(outcome.manager.peak_rename_bytes)));
    }
    if (outcome.player.reclaimed_intact + outcome.player.reclaimed_discarded != 0) {
        print_row(out, "Offers",
                  fmt::format("{} came back intact, {} had been discarded",
                              outcome.player.reclaimed_intact, outcome.player.reclaimed_discarded));
    }
    print_row(out, "Stalls",
              fmt::format("waits for the GPU: {}; batches that had to be submitted early: {}",
                          outcome.manager.cpu_waits, outcome.player.splits));
    if (arguments.validate || outcome.message_count != 0) {
        print_row(out, "Validation",
                  outcome.message_count == 0
                      ? "no messages"
                      : fmt::format("FAILED: {} messages", outcome.message_count));
    }

    const std::string verified = format_bytes(outcome.verdict.verified_bytes);
    if (arguments.device.is_null()) {
        fmt::print(out, "\nContents were not checked; the null device holds none.\n");
    } else if (!arguments.verify) {
        fmt::print(out, "\nContents were not checked; --verify does that.\n");
    } else if (outcome.verdict.mismatches == 0) {
        fmt::print(out, "\nVerified: the GPU read back {}, and every byte was right.\n", verified);
    } else {
        fmt::print(out, "\nFAILED: the GPU read back {}, and {} of its reads had wrong bytes.\n",
                   verified, outcome.verdict.mismatches);
    }
}

void print_replay_notes(const ReplayArguments& arguments, const Outcome& outcome) {
    if (arguments.json && outcome.emulated_by_default) {
        fmt::print(stderr, "vidmm: {}\n", describe_emulation(outcome));
    }
    for (const auto& [asked, used] : outcome.player.substitutes) {
        fmt::print(stderr, "vidmm: {} stood in for {}, which the device lacks\n",
                   trace::format_name(used), trace::format_name(asked));
    }
    for (const std::string& wrong : outcome.verdict.first_wrong) {
        fmt::print(stderr, "vidmm: mismatch: {}:{}\n", arguments.path, wrong);
    }
    for (const std::string& message : outcome.first_messages) {
        fmt::print(stderr, "vidmm: validation: {}\n", message);
    }
}

trace::report::Caption caption_of(const ReplayArguments& arguments, const Outcome& outcome) {
    std::vector<std::string> settings{outcome.device_name};
    if (outcome.profile != devices::Profile::none) {
        settings.push_back(fmt::format("emulating \"{}\"", devices::profile_name(outcome.profile)));
    }
    settings.push_back(arguments.budget.empty() ? "no budget given" : "budget " + arguments.budget);
    settings.push_back("policy " + arguments.policy);
    settings.push_back("residence " + arguments.residence);
    settings.push_back("via " + arguments.via);
    if (arguments.lag) settings.emplace_back("lagging");
    if (arguments.verify) settings.emplace_back("verified");
    return {arguments.path, settings, outcome.budget_bytes, outcome.player.named_bytes};
}

void print_outputs(std::FILE* out, const ReplayArguments& arguments, const Outcome& outcome) {
    if (arguments.report.empty() && !arguments.json && outcome.passed()) {
        fmt::print(out, "To see each frame, add --report report.html.\n");
    }
    for (const std::string& path : {arguments.timeline, arguments.report}) {
        if (path.empty()) continue;
        if (!outcome.passed()) {
            fmt::print(stderr, "vidmm: {} was not written, because a check failed\n",
                       output_name(path));
        } else if (!arguments.json) {
            fmt::print(out, "Wrote {}\n", output_name(path));
        }
    }
}

Outcome replay_with_progress(trace::replay::Options options) {
    Progress progress("Replaying");
    options.on_progress = [&](double fraction, uint64_t frames) {
        progress.update(fraction, fmt::format("frame {}", frames));
    };
    return trace::replay::run(options);
}

Exit run_replay(const ReplayArguments& arguments) {
    trace::replay::Options options = replay_options(arguments);
    ReplayOutputs outputs(arguments.path, arguments.timeline, arguments.report);
    options.observers = outputs.observers();

    const auto start = std::chrono::steady_clock::now();
    const Outcome outcome = replay_with_progress(std::move(options));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (outcome.passed()) outputs.commit(caption_of(arguments, outcome));

    std::FILE* const out = summary_stream({arguments.timeline, arguments.report});
    print_replay_notes(arguments, outcome);
    if (arguments.json) {
        print_replay_json(out, outcome);
    } else {
        print_replay_summary(out, arguments, outcome, elapsed.count());
    }
    print_outputs(out, arguments, outcome);
    return outcome.passed() ? Exit::ok : Exit::failed;
}

}  // namespace

Command replay_command() {
    const auto given = std::make_shared<ReplayArguments>();
    return {
        "replay",
        "Run a trace through the manager, and say what it did",
        {
            {"TRACE", &given->path, "A .jsonl or .jsonl.zst trace", "FILE", {}, true},
            {"--budget", &given->budget,
             "Video memory, such as 96MiB, or 50% of the trace's peak. Default: no limit", "SIZE"},
            given->device.device_argument("vulkan, vulkan:N as `vidmm info` lists them, host, or "
                                          "null, which has no memory behind it"),
            given->device.emulate_argument(),
            {"--lag", &given->lag,
             "Have the host or null device run work as late as it can, so that waits show"},
            {"--policy",
             &given->policy,
             "What leaves video memory first",
             "POLICY",
             {"adaptive", "lru"}},
            {"--residence",
             &given->residence,
             "Of resources for which the trace gives none",
             "RESIDENCE",
             {"preferred", "required"}},
            {"--via",
             &given->via,
             "The C API, or the Direct3D runtime, the reference driver and the kernel",
             "FACE",
             {"api", "wddm"}},
            {"--verify", &given->verify, "Have the GPU read back the contents, and check them"},
            {"--validate", &given->validate,
             "Turn on Vulkan's validation; any message is a failure"},
            {"--report", &given->report, "Write one HTML page that shows memory frame by frame",
             "FILE.html"},
            {"--timeline", &given->timeline, "Write trace-event JSON, which Perfetto opens",
             "FILE.json"},
            {"--json", &given->json, "Print one JSON object"},
        },
        [given] { return run_replay(*given); },
    };
}

}  // namespace vidmm::cli
