// A subcommand describes its arguments as data, so that only main.cpp compiles CLI11.
//
// To add one, write its file, declare its function below and list it in main.cpp.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace vidmm::cli {

enum class Exit {
    ok = 0,
    failed = 1,     // A check failed, or the work could not be done: any other exception.
    bad_input = 2,  // UsageError or trace::InputError.
    // As in a shell. `vidmm run` also passes on any status of its program.
    not_executable = 126,
    not_found = 127,
};

class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class StatusError : public std::runtime_error {
public:
    StatusError(const std::string& message, Exit exit)
        : std::runtime_error(message), status(exit) {}

    Exit status;
};

struct Argument {
    std::string names;  // "--json", "-o,--output", or "TRACE" for a positional one.
    // A bool is a flag. What a string or number holds beforehand is its default.
    std::variant<bool*, std::string*, unsigned*> value;
    std::string help;                  // Empty hides it.
    std::string placeholder;           // Shown in the help, such as "FILE".
    std::vector<std::string> choices;  // Empty for any text.
    bool required = false;
};

struct Command {
    std::string name;
    std::string summary;
    std::vector<Argument> arguments;
    std::function<Exit()> run;  // Owns the values that the arguments point to.
    // If set, it gets the words after "--", just as they are.
    std::vector<std::string>* program = nullptr;
};

Command info_command();
Command run_command();
Command import_command();
Command replay_command();
Command conform_command();

}  // namespace vidmm::cli
