// vidmm import: makes a trace from what apitrace recorded.
#include "trace/import/import.hpp"

#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/streams.hpp"
#include "cli/terminal.hpp"

namespace vidmm::cli {
namespace {

struct ImportArguments {
    std::string input;
    std::string output;
    unsigned submit_every = trace::import::Options().draws_per_submit;
    bool json = false;
};

trace::import::Summary import_with_progress(const ImportArguments& arguments) {
    Progress progress("Importing");
    const auto show = [&progress](double fraction, uint64_t frames) {
        progress.update(fraction, fmt::format("({} frames)", frames));
    };
    return trace::import::import_file(arguments.input, arguments.output,
                                      {arguments.submit_every, show});
}

void print_import_json(std::FILE* out, const trace::import::Summary& summary) {
    const trace::Totals& totals = summary.totals;
    const nlohmann::json json{
        {"calls", summary.calls},
        {"draws", summary.draws},
        {"frames", totals.frames},
        {"submissions", totals.submissions},
        {"buffers", totals.buffers},
        {"images", totals.images},
        {"discards", totals.discards},
        {"no_overwrites", totals.no_overwrites},
        {"peak_live_bytes", totals.peak_live_bytes},
        {"not_understood", summary.gaps.counts()},
    };
    fmt::print(out, "{}\n", json.dump(2));
}

void print_import_text(std::FILE* out, const trace::import::Summary& summary,
                       const std::string& output) {
    const trace::Totals& totals = summary.totals;
    fmt::print(out, "Wrote {} from {}.\n", output_name(output), counted(summary.calls, "call"));
    fmt::print(out, "  {}, {}, {}\n", counted(totals.frames, "frame"),
               counted(summary.draws, "draw"), counted(totals.submissions, "submission"));
    fmt::print(out, "  {} and {} made, at most {} live at once\n",
               counted(totals.buffers, "buffer"), counted(totals.images, "image"),
               format_bytes(totals.peak_live_bytes));
    fmt::print(out, "  {}, {}\n", counted(totals.discards, "discard"),
               counted(totals.no_overwrites, "no-overwrite write"));

    if (summary.gaps.counts().empty()) return;
    std::fflush(out);
    fmt::print(stderr, "Memory-related calls that were not understood:\n");
    for (const auto& [gap, count] : summary.gaps.counts()) {
        fmt::print(stderr, "{:9}  {}\n", count, gap);
    }
}

Exit run_import(const ImportArguments& arguments) {
    if (arguments.output.ends_with(".gz") || arguments.output.ends_with(".xz")) {
        throw UsageError("--output is compressed only with zstd; end its name in .zst");
    }
    const trace::import::Summary summary = import_with_progress(arguments);
    std::FILE* const out = summary_stream({arguments.output});
    if (arguments.json) {
        print_import_json(out, summary);
    } else {
        print_import_text(out, summary, arguments.output);
    }
    return Exit::ok;
}

}  // namespace

Command import_command() {
    const auto arguments = std::make_shared<ImportArguments>();
    return {
        "import",
        "Make a trace from an apitrace recording of an OpenGL or Direct3D 9 program",
        {
            {.names = "INPUT",
             .value = &arguments->input,
             .help = "A binary apitrace file, its text dump (plain, xz, zstd or gzip), or - for a "
                     "dump on standard input",
             .required = true},
            {.names = "-o,--output",
             .value = &arguments->output,
             .help =
                 "The trace to write: .jsonl, .jsonl.zst to compress it, or - for standard output",
             .placeholder = "TRACE",
             .required = true},
            {"--submit-every", &arguments->submit_every,
             "Draws in a batch; 0 submits only where the program flushes or presents", "N"},
            {"--json", &arguments->json, "Print the summary as one JSON object"},
        },
        [arguments] { return run_import(*arguments); },
    };
}

}  // namespace vidmm::cli
