// Appends one line of a trace to a string. The library links no JSON writer into users' programs.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace vidmm::record {

class JsonLine {
public:
    JsonLine(std::string& out, std::string_view op);

    JsonLine& number(std::string_view key, uint64_t value);
    JsonLine& list(std::string_view key, std::initializer_list<uint64_t> values);
    JsonLine& flag(std::string_view key);
    // Any bytes. Those that are not UTF-8 become U+FFFD.
    JsonLine& text(std::string_view key, std::string_view value);
    void end() { out_ += "}\n"; }

private:
    void begin_member(std::string_view key);

    std::string& out_;
};

}  // namespace vidmm::record
