#include "cli/replay_outputs.hpp"

#include "cli/command.hpp"

namespace vidmm::cli {
namespace {

void check_output(const std::string& option, const std::string& path, const std::string& trace) {
    if (trace::is_same_file(path, trace)) throw UsageError(option + " would replace the trace");
}

}  // namespace

ReplayOutputs::ReplayOutputs(const std::string& trace, const std::string& timeline,
                             const std::string& report) {
    if (trace::is_same_file(timeline, report)) {
        throw UsageError("--timeline and --report name the same file");
    }
    if (!timeline.empty()) {
        check_output("--timeline", timeline, trace);
        timeline_.emplace(timeline_file_.emplace(timeline), trace);
    }
    if (!report.empty()) {
        check_output("--report", report, trace);
        report_file_.emplace(report);
    }
}

std::vector<trace::replay::Observer*> ReplayOutputs::observers() {
    std::vector<trace::replay::Observer*> observers;
    if (timeline_) observers.push_back(&*timeline_);
    if (report_file_) observers.push_back(&summary_);
    return observers;
}

void ReplayOutputs::commit(const trace::report::Caption& caption) {
    if (report_file_) report_file_->write(trace::report::make_page(summary_, caption));
    if (timeline_file_) timeline_file_->commit();
    if (report_file_) report_file_->commit();
}

}  // namespace vidmm::cli
