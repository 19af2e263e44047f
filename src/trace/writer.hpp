#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "trace/event.hpp"

namespace vidmm::trace {

// Writes a trace, compressed if the path ends in ".zst". The file appears whole at commit or not at
// all, and until then an existing one is untouched. Events are written as given, unchecked.
class Writer {
public:
    // Throws InputError if the file cannot be made; later failures are std::runtime_error.
    explicit Writer(const std::string& path);
    ~Writer();
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;

    void write(const Event& event);
    void commit();

private:
    struct State;
    std::unique_ptr<State> state_;
};

// With its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// Appends the event's line, with its newline.
void append_line(std::string& text, const Event& event);

}  // namespace vidmm::trace
