#include "trace/text_decoder.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>
#include <utility>

namespace vidmm::trace {

std::unique_ptr<TextDecoder> TextDecoder::for_mark(std::string_view head) {
    // UTF-32 comes first, since its little-endian mark starts as that of UTF-16 does.
    constexpr auto kMarks = std::to_array<std::pair<std::string_view, const char*>>({
        {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
        {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
        {"\xFF\xFE", "UTF-16LE"},
        {"\xFE\xFF", "UTF-16BE"},
    });
    for (const auto& [mark, encoding] : kMarks) {
        if (head.starts_with(mark)) return std::make_unique<TextDecoder>(encoding);
    }
    return nullptr;
}

TextDecoder::TextDecoder(const char* encoding)
    : encoding_(encoding), converter_(iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<intptr_t>(converter_) != -1) return;
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            std::string("iconv cannot decode ") + encoding);
}

TextDecoder::~TextDecoder() {
    iconv_close(converter_);
}

size_t TextDecoder::decode(std::span<char> room, size_t count) {
    undecoded_.append(room.data(), count);
    char* in = undecoded_.data();
    size_t in_left = undecoded_.size();
    char* out = room.data();
    size_t out_left = room.size();
    is_invalid_ = iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
    undecoded_.erase(0, undecoded_.size() - in_left);
    return room.size() - out_left;
}

}  // namespace vidmm::trace
