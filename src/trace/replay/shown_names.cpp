#include "trace/replay/shown_names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vidmm::trace::replay {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

bool is_in_word(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// An address or a hash. Short words such as "D3" are more likely to be names.
bool is_hexadecimal(std::string_view word) {
    const bool has_prefix = word.starts_with("0x");
    if (has_prefix) word.remove_prefix(2);
    return word.find_first_not_of("0123456789abcdefABCDEF") == word.npos &&
           (has_prefix || (word.size() >= 6 && word.find_first_of(kDigits) != word.npos));
}

}  // namespace

std::string shown_name(Id id, std::string_view name) {
    constexpr size_t kHeadBytes = 60;
    constexpr size_t kTailBytes = 100;
    if (name.empty()) return fmt::format("id {}", id);
    if (name.size() <= kHeadBytes + kTailBytes) return std::string(name);
    size_t head = kHeadBytes;
    size_t tail = name.size() - kTailBytes;
    while (head > 0 && continues_character(name[head])) --head;
    while (tail < name.size() && continues_character(name[tail])) ++tail;
    return fmt::format("{}...{}", name.substr(0, head), name.substr(tail));
}

std::string family_of(std::string_view name) {
    std::string family;
    while (!name.empty()) {
        const auto length = std::ranges::find_if_not(name, is_in_word) - name.begin();
        std::string_view word = name.substr(0, std::max<size_t>(static_cast<size_t>(length), 1));
        name.remove_prefix(word.size());
        if (is_hexadecimal(word)) word = "0";
        for (const char c : word) {
            if (kDigits.find(c) == kDigits.npos) {
                family += c;
            } else if (!family.ends_with('#')) {
                family += '#';
            }
        }
    }
    return family;
}

}  // namespace vidmm::trace::replay
