// The command line.
#pragma once

#include <string>
#include <vector>

#include "tour.hpp"

namespace scene {

struct Options {
    std::vector<std::string> models;
    std::string out = "frames";
    std::optional<std::string> record;
    Settings settings;
    bool wants_help = false;
};

extern const char* const kUsage;

// Throws BadInput.
Options parse_options(int argc, char** argv);

}  // namespace scene
