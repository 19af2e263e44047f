// ASCII helpers for the parsers.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace vidmm::trace {

inline bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

inline std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

inline bool equal_ignoring_case(std::string_view a, std::string_view b) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [&](char x, char y) { return lower(x) == lower(y); });
}

// A user's text for a message: quoted, cut short, and with other bytes than printable ASCII as
// \xNN, so that invisible ones show and a terminal acts on none.
inline std::string excerpt(std::string_view text) {
    constexpr size_t kLength = 60;
    std::string result = "\"";
    for (const char c : text.substr(0, kLength)) {
        if (c >= ' ' && c <= '~') {
            result += c;
        } else {
            constexpr std::string_view kDigits = "0123456789abcdef";
            const auto byte = static_cast<unsigned char>(c);
            result += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
        }
    }
    return result + (text.size() > kLength ? "...\"" : "\"");
}

}  // namespace vidmm::trace
