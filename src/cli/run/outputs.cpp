#include "cli/run/outputs.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "cli/command.hpp"
#include "cli/device_choice.hpp"
#include "cli/run/program.hpp"
#include "cli/streams.hpp"
#include "cli/terminal.hpp"
#include "trace/output_file.hpp"
#include "trace/reader.hpp"
#include "trace/replay/replay.hpp"
#include "trace/report/page.hpp"
#include "trace/standard_output.hpp"
#include "trace/writer.hpp"

namespace vidmm::cli {
namespace {

void write_text(const std::string& path, const std::string& text) {
    trace::OutputFile file(path);
    file.write(text);
    file.commit();
}

// What comes before a bad line is kept, since a run cannot be repeated.
void copy_trace(const std::string& from, const std::string& to) {
    trace::Reader reader(from);
    trace::Writer writer(to);
    try {
        while (const trace::Event* event = reader.next()) writer.write(*event);
    } catch (const trace::InputError& error) {
        fmt::print(stderr, "vidmm: {} ends early: {}\n", output_name(to), error.what());
    }
    writer.commit();
}

// Such as game.2.jsonl.zst, for game.jsonl.zst. The user has not named it, so it replaces nothing.
std::string free_name_beside(const std::string& given, const RunOutputs& outputs) {
    std::filesystem::path stem = given;
    std::string extension;
    if (stem.extension() == ".zst") {
        extension = ".zst";
        stem.replace_extension();
    }
    extension.insert(0, stem.extension());
    stem.replace_extension();
    for (unsigned number = 2;; ++number) {
        std::string name = fmt::format("{}.{}{}", stem.string(), number, extension);
        if (!exists(std::filesystem::symlink_status(name)) &&
            !trace::is_same_file(name, outputs.report) &&
            !trace::is_same_file(name, outputs.stats)) {
            return name;
        }
    }
}

void write_other_trace(const std::string& spooled, const RunOutputs& outputs) {
    // A device that was made only to be asked what it can do.
    if (trace::Reader(spooled).next() == nullptr) return;
    const std::string& given = outputs.record;
    if (trace::is_standard_output(given) || is_other(std::filesystem::status(given))) {
        fmt::print(stderr, "vidmm: another device's trace is left out, since {} takes only one\n",
                   output_name(given));
        return;
    }
    const std::string name = free_name_beside(given, outputs);
    copy_trace(spooled, name);
    fmt::print(stderr, "vidmm: another device's trace is in {}\n", name);
}

struct ReportSubject {
    std::string trace;
    std::string program;
    uint64_t budget = 0;  // 0 for none.
    bool is_one_of_several = false;
};

struct Interrupted : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

std::string replay_to_page(const ReportSubject& subject, const std::string& profile) {
    trace::report::Summary summary;
    Progress progress("Replaying for the report");
    trace::replay::Options options{
        .path = subject.trace,
        .gpu = DeviceChoice{"null", profile}.gpu_options(),
        .observers = {&summary},
        .on_progress =
            [&](double fraction, uint64_t /*frames*/) {
                if (ProgramRunner::take_interrupt()) throw Interrupted();
                progress.update(fraction);
            },
    };
    if (subject.budget != 0) options.budget = {.amount = static_cast<double>(subject.budget)};
    const trace::replay::Outcome outcome = trace::replay::run(options);
    if (!outcome.passed()) throw std::runtime_error(outcome.first_messages.at(0));

    std::vector<std::string> settings{"what the program allocated and used, replayed through vidmm",
                                      "the paging shown is that replay's, not the run's",
                                      fmt::format("emulating \"{}\"", profile),
                                      "budget " + format_bytes(outcome.budget_bytes)};
    if (subject.is_one_of_several) settings.emplace_back("the busiest of the program's devices");
    return make_page(summary,
                     {subject.program, settings, outcome.budget_bytes, outcome.player.named_bytes});
}

std::string make_report(const ReportSubject& subject) {
    try {
        return replay_to_page(subject, "discrete");
    } catch (const std::runtime_error&) {
        // The first GPU must have its depth buffers within the budget. This one can put anything in
        // system memory.
        return replay_to_page(subject, "amd-discrete");
    }
}

}  // namespace

void RunOutputs::check(const std::string& program) const {
    const std::array<std::pair<const char*, std::string>, 3> all{
        {{"--record", record}, {"--report", report}, {"--stats", stats}}};
    for (auto one = all.begin(); one != all.end(); ++one) {
        const auto& [option, path] = *one;
        if (path.empty()) continue;
        for (auto earlier = all.begin(); earlier != one; ++earlier) {
            if (!trace::is_same_file(earlier->second, path)) continue;
            throw UsageError(fmt::format("{} and {} name the same file", earlier->first, option));
        }
        if (program.find('/') != std::string::npos && trace::is_same_file(program, path)) {
            throw UsageError(fmt::format("{} would replace the program", option));
        }
        // It is closed again, or the program would inherit it.
        const trace::OutputFile trial(path);
    }
}

bool RunOutputs::write(const Spool& spool, const std::string& program, uint64_t budget) const {
    const RunStatistics statistics = spool.statistics();
    if (statistics.devices == 0) {
        fmt::print(
            stderr,
            "vidmm: {} made no Vulkan device under the layer, so nothing was managed. OpenGL "
            "needs zink; CUDA and 32-bit programs are out of reach.\n",
            program);
    }

    bool succeeded = true;
    const auto attempt = [&](const std::string& what, const auto& work) {
        if (what.empty()) return;
        try {
            work();
        } catch (const std::exception& error) {
            fmt::print(stderr, "vidmm: {} was not written: {}\n", output_name(what), error.what());
            succeeded = false;
        }
    };
    const std::vector<std::string> traces = spool.finish_traces();
    attempt(stats, [&] { write_text(stats, statistics.sums); });
    if (traces.empty()) {
        for (const std::string& path : {record, report}) {
            if (path.empty()) continue;
            fmt::print(stderr, "vidmm: {} was not written: nothing was recorded\n",
                       output_name(path));
        }
        return succeeded && (statistics.devices == 0 || !need_traces());
    }
    attempt(record, [&] { copy_trace(traces[0], record); });
    for (size_t i = 1; i < traces.size() && !record.empty(); ++i) {
        attempt("another device's trace", [&] { write_other_trace(traces[i], *this); });
    }
    attempt(report, [&] {
        write_text(report, make_report({traces[0], program,
                                        budget != 0 ? budget : statistics.largest_budget,
                                        traces.size() > 1}));
    });
    return succeeded;
}

}  // namespace vidmm::cli
