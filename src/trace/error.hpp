#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace vidmm::trace {

// The user's input is at fault. The command prints it and exits with status 2.
class InputError : public std::runtime_error {
public:
    // Reads "file:line: cause", or "file: cause" when the line is 0.
    InputError(const std::string& file, uint64_t line, const std::string& cause)
        : std::runtime_error(file + (line != 0 ? ":" + std::to_string(line) : "") + ": " + cause) {}
};

// A cause without a place. Whoever knows the file and line turns it into an InputError.
class Fault : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace vidmm::trace
