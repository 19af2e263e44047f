// The command line.
#pragma once

#include <string>
#include <vector>

#include "testbed.hpp"

namespace scene {

// An option of one command alone, if it has a name. The first value is the default.
struct Choice {
    const char* name = nullptr;
    std::vector<std::string> values;
};

struct Options {
    std::vector<std::string> models;
    std::string out = "frames";
    std::optional<std::string> record;
    Settings settings;
    size_t chosen = 0;  // Among Choice::values.
    bool wants_help = false;
};

extern const char* const kOptionsHelp;

// Throws BadInput.
Options parse_options(int argc, char** argv, const Choice& choice);

}  // namespace scene
