#include "layers/memory/options.hpp"

#include <algorithm>
#include <filesystem>

#include "layers/environment.hpp"

namespace vidmm::layers::memory {
namespace {

// The program may change its directory before it makes a device.
std::string path_variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr || *value == '\0' ? "" : std::filesystem::absolute(value).string();
}

}  // namespace

Options Options::from_environment() {
    Options options{.budget = size_variable("VIDMM_BUDGET"),
                    .trace_path = path_variable("VIDMM_RECORD"),
                    .stats_path = path_variable("VIDMM_STATS")};
    const std::string_view stress = variable("VIDMM_STRESS");
    if (!stress.empty() && stress != "0" && stress != "1")
        refuse_variable("VIDMM_STRESS", "0 or 1");
    options.is_stressed = stress == "1";

    const std::string_view paging = variable("VIDMM_PAGING");
    if (const auto* known = std::ranges::find(kTierNames, paging); known != kTierNames.end()) {
        options.tier = static_cast<Tier>(known - kTierNames.begin());
    } else if (!paging.empty() && paging != "auto") {
        refuse_variable("VIDMM_PAGING", "auto, off, spill, buffers or all");
    } else if (options.is_stressed) {
        options.tier = Tier::all;
    }
    return options;
}

}  // namespace vidmm::layers::memory
