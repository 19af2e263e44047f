// Lines of UTF-8 from a stream that is plain or compressed with zstd, xz or gzip. A byte-order mark
// may give the stream another encoding.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/error.hpp"
#include "trace/text_decoder.hpp"

struct archive;

namespace vidmm::trace {

// Compressed data that is cut short or damaged.
class CompressionError : public InputError {
public:
    using InputError::InputError;
};

// Every member throws InputError for input that cannot be read or is past a limit.
class LineSource {
public:
    // This many bytes after each line are readable, which lets simdjson parse it in place.
    static constexpr size_t kPadding = 64;

    static LineSource from_file(const std::string& path);
    // The descriptor stays the caller's. `name` is for messages.
    static LineSource from_descriptor(int descriptor, std::string name);
    // `bytes` must outlive the result.
    static LineSource from_memory(std::string_view bytes, std::string name);

    // Without its line ending, and valid until the next call. Nothing at the end.
    std::optional<std::string_view> next();
    // Says that the last line had content. What is read between two of these is limited as one line
    // is, so that endless blank lines or comments are refused too.
    void mark() { unmarked_bytes_ = 0; }

    // Throws InputError for the last line.
    [[noreturn]] void fail(const std::string& cause) const;

    // Whether the first bytes cannot be text.
    [[nodiscard]] bool is_binary() const { return is_binary_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] uint64_t line() const { return line_; }
    // From 0 to 1, or negative if the stream's size is not known.
    [[nodiscard]] double progress() const;

private:
    explicit LineSource(std::string name);
    void start(int open_status);
    void refill();
    [[noreturn]] void fail_reading() const;

    std::string name_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
    std::unique_ptr<TextDecoder> decoder_;  // Null for UTF-8.
    std::vector<char> buffer_;
    size_t begin_ = 0;  // Unread text is buffer_[begin_, end_).
    size_t end_ = 0;
    uint64_t stream_bytes_ = 0;  // 0 if not known.
    uint64_t expanded_bytes_ = 0;
    uint64_t unmarked_bytes_ = 0;
    uint64_t line_ = 0;
    bool at_end_ = false;
    bool is_binary_ = false;
};

}  // namespace vidmm::trace
