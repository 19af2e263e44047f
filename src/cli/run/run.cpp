#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "cli/command.hpp"
#include "cli/device_choice.hpp"
#include "cli/run/layer_stack.hpp"
#include "cli/run/outputs.hpp"
#include "cli/run/program.hpp"
#include "cli/run/spool.hpp"
#include "trace/replay/budget.hpp"
#include "trace/text.hpp"

namespace vidmm::cli {
namespace {

struct RunArguments {
    std::string budget;
    std::string paging = "auto";
    bool stress = false;
    DeviceChoice device;
    std::string video_memory;
    RunOutputs outputs;
    std::vector<std::string> program;
};

// 0 if it was not given.
uint64_t size_argument(const char* option, const std::string& text) {
    if (text.empty()) return 0;
    const auto size = trace::replay::parse_budget(text);
    if (!size || size->is_percentage) {
        throw UsageError(fmt::format("{} must be a size such as 512MiB or 2GiB, not {}", option,
                                     trace::excerpt(text)));
    }
    return size->bytes(0);
}

// The command line alone decides, so what it leaves out is not inherited either.
void set_layer_option(const char* variable, const std::string& value) {
    if (value.empty()) {
        unsetenv(variable);
    } else {
        setenv(variable, value.c_str(), 1);
    }
}

Exit run_program(const RunArguments& arguments) {
    if (arguments.program.empty()) {
        throw UsageError("a program is needed: vidmm run [OPTION...] -- PROGRAM [ARGUMENT...]");
    }
    const uint64_t budget = size_argument("--budget", arguments.budget);
    const uint64_t heap = size_argument("--video-memory", arguments.video_memory);
    const bool emulates = arguments.device.gpu_options().emulate.has_value();
    if (heap != 0 && !emulates) {
        throw UsageError(
            "--video-memory is the size of an emulated heap, so it needs --emulate PROFILE; "
            "--budget limits a real one");
    }
    const RunOutputs& outputs = arguments.outputs;
    outputs.check(arguments.program[0]);
    enable_layers(emulates);
    if (arguments.stress && (arguments.paging == "off" || arguments.paging == "spill")) {
        fmt::print(stderr, "vidmm: --stress moves nothing under --paging {}\n", arguments.paging);
    }

    int status = 0;
    bool written = false;
    {
        ProgramRunner runner;
        const Spool spool;
        set_layer_option("VIDMM_BUDGET", budget != 0 ? std::to_string(budget) : "");
        set_layer_option("VIDMM_PAGING", arguments.paging);
        set_layer_option("VIDMM_STRESS", arguments.stress ? "1" : "");
        set_layer_option("VIDMM_EMULATE", emulates ? arguments.device.emulate : "");
        set_layer_option("VIDMM_VIDEO_MEMORY", heap != 0 ? std::to_string(heap) : "");
        set_layer_option("VIDMM_RECORD", outputs.need_traces() ? spool.trace_path() : "");
        // Always, since these files tell that there was a device.
        set_layer_option("VIDMM_STATS", spool.statistics_path());
        status = runner.run(arguments.program);
        written = outputs.write(spool, arguments.program[0], budget);
    }
    status = end_like_program(status);
    return status == 0 && !written ? Exit::failed : static_cast<Exit>(status);
}

}  // namespace

Command run_command() {
    const auto given = std::make_shared<RunArguments>();
    return {
        "run",
        "Start a Vulkan program, and page its video memory",
        {
            {"--budget", &given->budget,
             "Video memory that the program may have and is told of, such as 2GiB. Default: the "
             "driver's budget",
             "SIZE"},
            {"--paging",
             &given->paging,
             "Only observe; spill what does not fit; also move large buffers; or images too",
             "TIER",
             {"auto", "off", "spill", "buffers", "all"}},
            {"--stress", &given->stress, "Move all that may move, all the time, as a test"},
            given->device.emulate_argument(),
            {"--video-memory", &given->video_memory,
             "The size of the emulated GPU's heap, which is enforced", "SIZE"},
            {"--record", &given->outputs.record,
             "Write a trace for `vidmm replay`, compressed if its name ends in .zst", "TRACE"},
            {"--report", &given->outputs.report,
             "Replay the run in its budget, and write one HTML page that shows it", "FILE.html"},
            {"--stats", &given->outputs.stats,
             "Write the figures of all devices and child processes", "FILE.json"},
        },
        [given] { return run_program(*given); },
        &given->program,
    };
}

}  // namespace vidmm::cli
