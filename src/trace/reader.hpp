// Streams a trace, plain or compressed. Memory follows the live resources, not the trace's length.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "trace/error.hpp"
#include "trace/event.hpp"
#include "trace/trace_validator.hpp"

namespace vidmm::trace {

class LineSource;

class Reader {
public:
    // Opens the file and checks its first line. Every member throws InputError for bad input.
    explicit Reader(const std::string& path);
    explicit Reader(LineSource lines);
    ~Reader();
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    // Null at the end. The event has passed the validator's checks, and is valid until the next
    // call.
    const Event* next();

    // As of the last event returned.
    [[nodiscard]] const TraceValidator& validator() const;
    [[nodiscard]] uint64_t line() const;
    // From 0 to 1, by the file's bytes.
    [[nodiscard]] double progress() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

// Reads and checks a whole trace, as the pass before a replay. A pipe, which could not be read a
// second time, is refused.
Totals scan(const std::string& path);

}  // namespace vidmm::trace
