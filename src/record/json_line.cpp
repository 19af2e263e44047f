#include "record/json_line.hpp"

#include <array>
#include <bit>

namespace vidmm::record {
namespace {

// Of the UTF-8 sequence that starts the text. 0 if it is cut, overlong or no Unicode scalar value.
size_t sequence_length(std::string_view text) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const auto length = static_cast<size_t>(std::countl_one(lead));
    if (length == 0) return 1;
    if (length == 1 || length > 4 || length > text.size()) return 0;
    uint32_t value = lead & (0x7FU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xC0) != 0x80) return 0;
        value = value << 6 | (static_cast<uint8_t>(next) & 0x3FU);
    }
    constexpr std::array<uint32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
    const bool is_surrogate = value >= 0xD800 && value <= 0xDFFF;
    return value < kLeast[length] || value > 0x10FFFF || is_surrogate ? 0 : length;
}

}  // namespace

JsonLine::JsonLine(std::string& out, std::string_view op) : out_(out) {
    out_.append(R"({"op":")").append(op) += '"';
}

void JsonLine::begin_member(std::string_view key) {
    out_.append(",\"").append(key) += "\":";
}

JsonLine& JsonLine::number(std::string_view key, uint64_t value) {
    begin_member(key);
    out_ += std::to_string(value);
    return *this;
}

JsonLine& JsonLine::list(std::string_view key, std::initializer_list<uint64_t> values) {
    begin_member(key);
    char separator = '[';
    for (const uint64_t value : values) {
        (out_ += separator) += std::to_string(value);
        separator = ',';
    }
    out_ += ']';
    return *this;
}

JsonLine& JsonLine::flag(std::string_view key) {
    begin_member(key);
    out_ += "true";
    return *this;
}

JsonLine& JsonLine::text(std::string_view key, std::string_view value) {
    constexpr std::string_view kHexDigits = "0123456789abcdef";
    begin_member(key);
    out_ += '"';
    while (!value.empty()) {
        const auto byte = static_cast<uint8_t>(value[0]);
        const size_t length = sequence_length(value);
        if (length == 0) {
            out_ += "\\ufffd";
        } else if (byte < ' ') {
            out_.append("\\u00").append({kHexDigits[byte / 16], kHexDigits[byte % 16]});
        } else {
            if (byte == '"' || byte == '\\') out_ += '\\';
            out_ += value.substr(0, length);
        }
        value.remove_prefix(length == 0 ? 1 : length);
    }
    out_ += '"';
    return *this;
}

}  // namespace vidmm::record
