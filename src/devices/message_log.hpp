// Collects what the validation layer, the emulation and the host device object to.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

namespace vidmm::devices {

// Joins strings and numbers. The devices also build for Windows, where fmt is not packaged.
template <class... Parts>
std::string concat(const Parts&... parts) {
    std::string text;
    const auto append = [&text]<class Part>(const Part& part) {
        if constexpr (std::is_integral_v<Part> || std::is_enum_v<Part>) {
            text += std::to_string(part);
        } else {
            text += part;
        }
    };
    (append(parts), ...);
    return text;
}

// Thread-safe.
class MessageLog {
public:
    // A fault inside a loop repeats without end; past this many, messages are only counted.
    static constexpr size_t kCapacity = 1000;

    MessageLog() = default;
    // Hands each message over at once, the first time that it comes.
    explicit MessageLog(void (*sink)(const std::string&)) : sink_(sink) {}

    void add(std::string message);
    [[nodiscard]] std::vector<std::string> take();

private:
    void (*sink_)(const std::string&) = nullptr;
    std::mutex mutex_;
    std::vector<std::string> messages_;
    size_t dropped_ = 0;
};

}  // namespace vidmm::devices
