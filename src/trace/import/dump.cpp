#include "trace/import/dump.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "trace/error.hpp"
#include "trace/limits.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::import {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
bool is_word_char(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == ':';
}

// Removes the leading word, and the blanks after it.
std::string_view take_word(std::string_view& text) {
    size_t length = 0;
    while (length < text.size() && is_word_char(text[length])) ++length;
    const std::string_view word = text.substr(0, length);
    text = trim(text.substr(length));
    return word;
}

std::optional<uint64_t> to_number(std::string_view digits, int base) {
    uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, value, base);
    if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
    return value;
}

// The next quote from `position` on that is not escaped.
size_t find_quote(std::string_view text, size_t position) {
    for (; position < text.size(); ++position) {
        if (text[position] == '"') return position;
        if (text[position] == '\\') ++position;
    }
    return kNone;
}

bool has_odd_quotes(std::string_view text) {
    bool odd = false;
    for (size_t at = find_quote(text, 0); at != kNone; at = find_quote(text, at + 1)) odd = !odd;
    return odd;
}

void add_item(std::string_view item, std::vector<Value>& items) {
    item = trim(item);
    if (item.empty()) return;
    std::string_view rest = item;
    const std::string_view name = take_word(rest);
    items.push_back(rest.starts_with('=') ? Value(name, trim(rest.substr(1))) : Value({}, item));
}

// Splits the bracketed list that `text` starts with. Returns the position of its closing bracket.
size_t split_list(std::string_view text, std::vector<Value>& items) {
    size_t depth = 0;
    size_t item_start = 1;
    for (size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '"') {
            i = find_quote(text, i + 1);
            if (i == kNone) break;
        } else if (c == '(' || c == '{') {
            if (++depth > kMaxNesting) {
                throw Fault(fmt::format("values nested past the limit of {} levels", kMaxNesting));
            }
        } else if (c == ')' || c == '}' || c == ',') {
            if (depth == 1) add_item(text.substr(item_start, i - item_start), items);
            if (depth == 1) item_start = i + 1;
            if (c != ',' && --depth == 0) return i;
        }
    }
    throw Fault("the call is cut short");
}

std::string_view pointee(std::string_view text) {
    return text.substr(text.starts_with('&') ? 1 : 0);
}

}  // namespace

std::optional<uint64_t> Value::try_number() const {
    const std::string_view digits = pointee(text_);
    if (digits == "NULL") return 0;
    return digits.starts_with("0x") ? to_number(digits.substr(2), 16) : to_number(digits, 10);
}

uint64_t Value::number() const {
    if (const std::optional<uint64_t> value = try_number()) return *value;
    if (text_.starts_with('-') && to_number(text_.substr(1), 10)) throw Skip{"a negative argument"};
    throw Fault(fmt::format("{} is {}, and must be a number of at most 64 bits",
                            name_.empty() ? "a value" : name_, excerpt(text_)));
}

uint32_t Value::number32() const {
    const uint64_t value = number();
    if (value > UINT32_MAX) throw Fault(fmt::format("{} is {}, which is too large", name_, value));
    return static_cast<uint32_t>(value);
}

bool Value::has(std::string_view flag, uint64_t bit) const {
    for (size_t start = 0; start < text_.size();) {
        const size_t end = std::min(text_.find('|', start), text_.size());
        const std::string_view part = trim(text_.substr(start, end - start));
        if (part.starts_with(flag) || (Value({}, part).try_number().value_or(0) & bit) != 0) {
            return true;
        }
        start = end + 1;
    }
    return false;
}

std::vector<Value> Value::elements() const {
    std::vector<Value> items;
    if (text_.starts_with('{')) {
        split_list(text_, items);
    } else if (!is_null()) {
        items.emplace_back(name_, pointee(text_));
    }
    return items;
}

std::optional<Value> Value::member(std::string_view name) const {
    for (const Value& item : Value({}, pointee(text_)).elements()) {
        if (item.name() == name) return item;
    }
    return std::nullopt;
}

const Value* Call::find(std::string_view argument) const {
    for (const Value& value : arguments) {
        if (equal_ignoring_case(value.name(), argument)) return &value;
    }
    return nullptr;
}

const Value& Call::operator[](std::string_view argument) const {
    if (const Value* value = find(argument)) return *value;
    const bool unnamed = !arguments.empty() && arguments.front().name().empty();
    throw Fault(fmt::format("{} has no argument \"{}\"{}", name, argument,
                            unnamed ? "; dump it without --arg-names=no" : ""));
}

const Value& Call::at(size_t position) const {
    if (position >= arguments.size()) throw Fault(fmt::format("{} has too few arguments", name));
    return arguments[position];
}

uint32_t Call::number_or(std::string_view argument, uint32_t absent) const {
    const Value* value = find(argument);
    return value != nullptr ? value->number32() : absent;
}

const Call* DumpReader::next() {
    while (const std::optional<std::string_view> line = lines_.next()) {
        const std::string_view text = trim(*line);
        if (text.empty() || text.starts_with("//")) continue;
        // A backtrace's frames last until the next call's number.
        in_backtrace_ = text == "Backtrace:" || (in_backtrace_ && !is_digit(text.front()));
        if (in_backtrace_) continue;
        try {
            const bool is_complete = parse(text);
            lines_.mark();
            if (is_complete) return &call_;
        } catch (const Fault& fault) {
            lines_.fail(fault.what());
        }
    }
    return nullptr;
}

// Shader sources and other strings are printed with their line breaks.
std::string_view DumpReader::join_string_lines(std::string_view first) {
    const uint64_t first_line = lines_.line();
    joined_ = first;
    while (const std::optional<std::string_view> line = lines_.next()) {
        joined_.append("\n").append(*line);
        if (has_odd_quotes(*line)) return joined_;
    }
    throw InputError(lines_.name(), first_line, "a string in this call never ends");
}

// False if the recording ended inside the call, before all its arguments were known.
bool DumpReader::parse(std::string_view text) {
    const auto take_name = [this](std::string_view& rest) {
        if (is_digit(rest.front())) take_word(rest);
        call_.thread = 0;
        if (rest.starts_with('@')) {
            rest.remove_prefix(1);
            call_.thread = to_number(take_word(rest), 16).value_or(0);
        }
        call_.name = take_word(rest);
        return !call_.name.empty() && rest.starts_with('(');
    };
    std::string_view rest = text;
    if (!take_name(rest)) {
        if (contains(text, "\033[")) throw Fault("colour codes; dump it with --color=never");
        throw Fault("not a call as `apitrace dump` prints it: " + excerpt(text));
    }
    if (contains(rest, "\"") && has_odd_quotes(rest)) {
        rest = join_string_lines(text);
        take_name(rest);
    }

    call_.arguments.clear();
    rest = trim(rest.substr(split_list(rest, call_.arguments) + 1));
    if (!rest.empty() && !rest.starts_with('=') && !rest.starts_with("//")) {
        throw Fault("text after the call: " + excerpt(rest));
    }
    const size_t comment = std::min(rest.rfind("//"), rest.size());
    call_.result = {"the result", rest.starts_with('=') ? trim(rest.substr(1, comment - 1)) : ""};
    return !contains(rest.substr(comment), "incomplete") ||
           std::ranges::count(call_.arguments, "?", &Value::text) == 0;
}

}  // namespace vidmm::trace::import
