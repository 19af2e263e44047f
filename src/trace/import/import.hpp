// Makes a trace from a program's OpenGL or Direct3D 9 calls, as apitrace recorded them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "trace/import/gaps.hpp"
#include "trace/import/trace_builder.hpp"
#include "trace/line_source.hpp"
#include "trace/trace_validator.hpp"

namespace vidmm::trace::import {

struct Options {
    uint32_t draws_per_submit = 64;  // 0 for no limit.
    // Called every few thousand calls. The fraction is negative if it is not known.
    std::function<void(double fraction, uint64_t frames)> on_progress;
};

struct Summary {
    uint64_t calls = 0;
    uint64_t draws = 0;
    Totals totals;
    Gaps gaps;
};

// Both throw InputError for bad input.
Summary import_dump(LineSource& dump, const TraceBuilder::Sink& sink, const Options& options);
// `input` is a binary apitrace file, a text dump, or "-" for a dump on standard input.
Summary import_file(const std::string& input, const std::string& output, const Options& options);

}  // namespace vidmm::trace::import
