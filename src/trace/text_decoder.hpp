// Turns a stream of UTF-16 or UTF-32 into UTF-8.
#pragma once

#include <iconv.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace vidmm::trace {

class TextDecoder {
public:
    // The most bytes of UTF-8 that come from one byte.
    static constexpr size_t kMaxGrowth = 2;

    // Null unless `head` starts with the byte-order mark of one of the two.
    static std::unique_ptr<TextDecoder> for_mark(std::string_view head);

    explicit TextDecoder(const char* encoding);
    ~TextDecoder();
    TextDecoder(const TextDecoder&) = delete;
    TextDecoder& operator=(const TextDecoder&) = delete;

    // Decodes the next bytes of the stream, which are the first `count` in `room`, in place.
    // Returns their new count. Stops before a character that is invalid or not yet whole.
    size_t decode(std::span<char> room, size_t count);

    [[nodiscard]] const char* encoding() const { return encoding_; }
    [[nodiscard]] bool is_invalid() const { return is_invalid_; }
    [[nodiscard]] bool is_inside_character() const { return !undecoded_.empty(); }

private:
    const char* encoding_;
    iconv_t converter_;
    std::string undecoded_;
    bool is_invalid_ = false;
};

}  // namespace vidmm::trace
