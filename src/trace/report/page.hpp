// The report: one HTML page that holds its data, style and script.
#pragma once

#include <string>
#include <vector>

#include "trace/report/summary.hpp"

namespace vidmm::trace::report {

// What the page says of the replay besides its summary. The texts may be any bytes.
struct Caption {
    std::string trace;
    std::vector<std::string> settings;
    uint64_t budget_bytes = 0;
    uint64_t named_bytes = 0;
};

std::string make_page(const Summary& summary, const Caption& caption);

}  // namespace vidmm::trace::report
