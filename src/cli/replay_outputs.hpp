// The files of `vidmm replay --timeline` and `--report`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/output_file.hpp"
#include "trace/report/page.hpp"
#include "trace/report/timeline.hpp"

namespace vidmm::cli {

class ReplayOutputs {
public:
    // An empty path is no file. Throws UsageError or InputError for one that must not or cannot be
    // written.
    ReplayOutputs(const std::string& trace, const std::string& timeline, const std::string& report);

    std::vector<trace::replay::Observer*> observers();
    // Until this, existing files are untouched.
    void commit(const trace::report::Caption& caption);

private:
    std::optional<trace::OutputFile> timeline_file_;
    std::optional<trace::report::Timeline> timeline_;
    std::optional<trace::OutputFile> report_file_;
    trace::report::Summary summary_;
};

}  // namespace vidmm::cli
