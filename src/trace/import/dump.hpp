// Parses the text that `apitrace dump` prints, such as
//     12 @1 glGenBuffers(n = 2, buffers = {3, 4}) = 0 // fake
// Values stay text until they are asked for, since most calls do not concern memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/line_source.hpp"

namespace vidmm::trace::import {

// Thrown for a well-formed call that cannot be followed, often one that the driver refused too.
// The import counts it and goes on.
struct Skip {
    const char* reason;
};

// A member that needs another kind of value throws Fault.
class Value {
public:
    Value() = default;
    Value(std::string_view name, std::string_view text) : name_(name), text_(text) {}

    [[nodiscard]] std::string_view name() const { return name_; }
    [[nodiscard]] std::string_view text() const { return text_; }
    [[nodiscard]] bool is_null() const { return text_ == "NULL"; }

    // Decimal, hexadecimal or NULL, also behind a pointer.
    [[nodiscard]] std::optional<uint64_t> try_number() const;
    // These two throw Skip for a negative number.
    [[nodiscard]] uint64_t number() const;
    [[nodiscard]] uint32_t number32() const;

    // Whether a mask such as "A | B | 0x40" has the flag, by name or as a number.
    [[nodiscard]] bool has(std::string_view flag, uint64_t bit) const;
    // Of "{a, b}" or "&a"; NULL has none.
    [[nodiscard]] std::vector<Value> elements() const;
    // Of a structure, also behind a pointer.
    [[nodiscard]] std::optional<Value> member(std::string_view name) const;

private:
    std::string_view name_;
    std::string_view text_;
};

struct Call {
    std::string_view name;
    uint64_t thread = 0;
    std::vector<Value> arguments;
    Value result;

    // Ignoring case, which differs between OpenGL's extensions. Null if there is none.
    [[nodiscard]] const Value* find(std::string_view argument) const;
    // These throw Fault if there is none.
    [[nodiscard]] const Value& operator[](std::string_view argument) const;
    [[nodiscard]] const Value& at(size_t position) const;
    [[nodiscard]] const Value& last() const { return at(arguments.size() - 1); }

    [[nodiscard]] uint32_t number_or(std::string_view argument, uint32_t absent) const;
};

class DumpReader {
public:
    explicit DumpReader(LineSource& lines) : lines_(lines) {}

    // Null at the end, and otherwise valid until the next call. Throws InputError.
    const Call* next();

private:
    std::string_view join_string_lines(std::string_view first);
    bool parse(std::string_view text);

    LineSource& lines_;
    std::string joined_;
    Call call_;
    bool in_backtrace_ = false;
};

}  // namespace vidmm::trace::import
