// File descriptors that belong to the library. Failures are thrown.
#pragma once

#include <optional>

#include "core/base/error.hpp"

namespace vidmm::os {

#ifdef __linux__
constexpr bool kCanShare = true;
#else
constexpr bool kCanShare = false;
#endif

// The same for every descriptor of one file, in any process.
struct FileId {
    uint64_t device = 0;
    uint64_t inode = 0;
    bool operator==(const FileId&) const = default;
};

// Empty if the descriptor is not open.
std::optional<FileId> file_id(int descriptor) noexcept;
void close_descriptor(int descriptor) noexcept;
// Throws "cannot <what>", with the cause in errno.
[[noreturn]] void fail_to(const char* what);

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int owned) : number_(owned) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() { close_descriptor(number_); }

    // The copy closes on exec.
    static Descriptor duplicate(int borrowed);

    [[nodiscard]] int get() const { return number_; }
    int release() noexcept { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

}  // namespace vidmm::os
