// Runs `vidmm replay` as a user does.
#pragma once

#include <fmt/core.h>
#include <simdjson.h>
#include <sys/wait.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>

#include "replay/script.hpp"

namespace vidmm::trace::replay::test {

struct Ran {
    int status = -1;
    std::string out;
    std::string err;
};

inline std::string take_file(const std::string& path) {
    std::ifstream file(path);
    std::remove(path.c_str());
    return {std::istreambuf_iterator<char>(file), {}};
}

inline Ran run_replay_command(Script& script, const std::string& arguments) {
    const std::string& path = script.path();
    const int status = std::system(
        fmt::format("'{0}' replay '{1}' {2} >'{1}.out' 2>'{1}.err'", VIDMM_TOOL, path, arguments)
            .c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, take_file(path + ".out"),
            take_file(path + ".err")};
}

// Throws unless the text is one object of integers.
inline std::map<std::string, uint64_t> json_figures(const std::string& text) {
    simdjson::dom::parser parser;
    const simdjson::dom::object object = parser.parse(text);
    std::map<std::string, uint64_t> figures;
    for (const auto [key, value] : object) figures.emplace(key, value.get_uint64().value());
    return figures;
}

inline testing::AssertionResult says(const std::string& text, const std::string& part) {
    return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

}  // namespace vidmm::trace::replay::test
