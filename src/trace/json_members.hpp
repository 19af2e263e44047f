// Typed access to a line's JSON, for the reader alone. What does not fit throws Fault.
#pragma once

#include <fmt/core.h>
#include <simdjson.h>

#include <array>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/error.hpp"
#include "trace/event.hpp"
#include "trace/text.hpp"

namespace vidmm::trace {

using JsonValue = simdjson::dom::element;

[[noreturn]] inline void fail_type(std::string_view key, std::string_view expected) {
    throw Fault(fmt::format("\"{}\" must be {}", key, expected));
}

// Many JSON writers have only doubles, so 4096.0 and 1e6 are whole numbers too.
inline uint64_t to_integer(JsonValue value, std::string_view key, uint64_t limit = INT64_MAX) {
    uint64_t integer = 0;
    if (value.get(integer) != simdjson::SUCCESS) {
        if (value.is_string()) fail_type(key, "a whole number, without quotes");
        double real = 0;
        if (value.get(real) != simdjson::SUCCESS || real < 0 || real != std::floor(real)) {
            fail_type(key, "a whole number that is not negative");
        }
        if (real > 0x1p53) fail_type(key, "written without an exponent or fraction at this size");
        integer = static_cast<uint64_t>(real);
    }
    if (integer > limit) fail_type(key, fmt::format("at most {}", limit));
    return integer;
}

inline uint32_t to_extent(JsonValue value, std::string_view key) {
    return static_cast<uint32_t>(to_integer(value, key, UINT32_MAX));
}

// The members of one JSON object. A null member counts as absent.
class JsonMembers {
public:
    void assign(simdjson::dom::object object) {
        members_.clear();
        for (const auto member : object) {
            if (!member.value.is_null()) members_.emplace_back(member.key, member.value);
        }
    }

    [[nodiscard]] const JsonValue* find(std::string_view key) const {
        const JsonValue* found = nullptr;
        for (const auto& [name, value] : members_) {
            if (name != key) continue;
            if (found != nullptr) throw Fault(fmt::format("\"{}\" appears twice", key));
            found = &value;
        }
        return found;
    }

    [[nodiscard]] JsonValue required(std::string_view key) const {
        const JsonValue* value = find(key);
        if (value == nullptr) throw Fault(fmt::format("\"{}\" is missing", key));
        return *value;
    }

    [[nodiscard]] uint64_t integer(std::string_view key) const {
        return to_integer(required(key), key);
    }
    [[nodiscard]] uint64_t integer(std::string_view key, uint64_t absent) const {
        const JsonValue* value = find(key);
        return value != nullptr ? to_integer(*value, key) : absent;
    }
    [[nodiscard]] uint32_t extent(std::string_view key, uint32_t absent) const {
        const JsonValue* value = find(key);
        return value != nullptr ? to_extent(*value, key) : absent;
    }
    [[nodiscard]] Id id() const { return to_integer(required("id"), "id", UINT64_MAX); }

    [[nodiscard]] bool flag(std::string_view key) const {
        const JsonValue* value = find(key);
        if (value == nullptr) return false;
        bool boolean = false;
        if (value->get(boolean) == simdjson::SUCCESS) return boolean;
        uint64_t number = 0;
        if (value->get(number) != simdjson::SUCCESS || number > 1) fail_type(key, "true or false");
        return number == 1;
    }

    [[nodiscard]] std::string_view text(std::string_view key) const {
        std::string_view result;
        if (required(key).get(result) != simdjson::SUCCESS) fail_type(key, "a string");
        return result;
    }
    [[nodiscard]] std::string_view name() const {
        return find("name") != nullptr ? text("name") : std::string_view();
    }

    template <class Enum>
    [[nodiscard]] std::optional<Enum> choice(std::string_view key,
                                             const std::array<std::string_view, 3>& names) const {
        if (find(key) == nullptr) return std::nullopt;
        const std::string_view word = text(key);
        for (size_t i = 0; i < names.size(); ++i) {
            if (word == names[i]) return static_cast<Enum>(i);
        }
        fail_type(key,
                  fmt::format("{}, {} or {}, not {}", names[0], names[1], names[2], excerpt(word)));
    }

private:
    std::vector<std::pair<std::string_view, JsonValue>> members_;
};

}  // namespace vidmm::trace
