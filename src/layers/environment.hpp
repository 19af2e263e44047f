// The layers' options, which come from the environment, and the lines that they print.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "trace/replay/budget.hpp"
#include "trace/text.hpp"

namespace vidmm::layers {

// Standard output is the program's.
inline void say(const std::string& line) {
    std::fprintf(stderr, "vidmm: %s\n", line.c_str());
}

// Empty if it is not set.
inline std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return trace::trim(value != nullptr ? value : "");
}

[[noreturn]] inline void refuse_variable(const char* name, const std::string& expected) {
    throw std::runtime_error(std::string(name) + " is " + trace::excerpt(variable(name)) +
                             ", which is not " + expected);
}

// In bytes; 0 if it is not set.
inline uint64_t size_variable(const char* name) {
    if (variable(name).empty()) return 0;
    const auto size = trace::replay::parse_budget(variable(name));
    if (!size || size->is_percentage) refuse_variable(name, "a size such as 512MiB or 2GiB");
    return size->bytes(0);
}

}  // namespace vidmm::layers
