// Collects what the validation layer, the emulation and the host device object to.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

namespace vidmm::devices {

// Thread-safe.
class MessageLog {
public:
    // A fault inside a loop repeats without end; past this many, messages are only counted.
    static constexpr size_t kCapacity = 1000;

    void add(std::string message);
    [[nodiscard]] std::vector<std::string> take();

private:
    std::mutex mutex_;
    std::vector<std::string> messages_;
    size_t dropped_ = 0;
};

}  // namespace vidmm::devices
