// The rules of the standard streams, which every subcommand shares.
#pragma once

#include <cstdio>
#include <initializer_list>
#include <string>

namespace vidmm::cli {

// Call it before anything is opened. Throws std::runtime_error if standard output is closed.
void prepare_streams();

// Where a subcommand prints its summary, given the paths that it writes: standard output, unless
// that is one of them, and then standard error.
std::FILE* summary_stream(std::initializer_list<std::string> outputs);

// What a summary calls an output.
std::string output_name(const std::string& path);

// Throws std::runtime_error if anything that was printed to standard output did not arrive.
void finish_streams();

}  // namespace vidmm::cli
