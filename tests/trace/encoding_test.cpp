// Traces and dumps in the encodings that a byte-order mark announces.
#include <gtest/gtest.h>

#include "trace/reader.hpp"
#include "trace/support.hpp"

namespace vidmm::trace::test {
namespace {

enum class ByteOrder { little, big };

template <class Unit>
std::string with_mark(const std::basic_string<Unit>& text, ByteOrder order) {
    std::string bytes;
    for (const Unit unit : Unit{0xFEFF} + text) {
        for (size_t i = 0; i < sizeof unit; ++i) {
            const size_t place = order == ByteOrder::little ? i : sizeof unit - 1 - i;
            bytes += static_cast<char>(unit >> (8 * place));
        }
    }
    return bytes;
}

const std::u16string kWideHeader = u"{\"op\":\"trace\",\"version\":1}\r\n";

TEST(Encodings, ADumpGivesTheSameEventsInEach) {
    const std::u16string utf16 =
        u"// caf\u00e9\r\n1 glDrawArrays(count = 3)\r\n2 wglSwapBuffers()\r\n";
    const std::u32string utf32(utf16.begin(), utf16.end());
    for (const ByteOrder order : {ByteOrder::little, ByteOrder::big}) {
        for (const std::string& bytes : {with_mark(utf16, order), with_mark(utf32, order)}) {
            EXPECT_EQ(import_text(bytes, 1).events, (Lines{"submit", "frame"}));
            EXPECT_EQ(import_text(compress(bytes), 1).events, (Lines{"submit", "frame"}));
        }
    }
}

TEST(Encodings, NamesSurviveWhereverAReadEnds) {
    constexpr int kBuffers = 200;
    std::u16string wide_name;
    std::string name;
    for (int i = 0; i < 300; ++i) {
        wide_name += u"\U0001F332\u6728";
        name += "\U0001F332\u6728";
    }
    std::u16string lines;
    for (int i = 0; i < kBuffers; ++i) {
        lines += uR"({"op":"buffer","id":1,"size":4,"name":")" + wide_name + u"\"}\r\n";
        lines += u"{\"op\":\"destroy\",\"id\":1}\r\n";
    }
    // With one of these, a read ends between the halves of a surrogate pair.
    for (const char16_t* shift : {u"", u" ", u"  "}) {
        const std::string bytes =
            with_mark(std::u16string(kWideHeader).append(shift).append(lines), ByteOrder::big);
        Reader reader(LineSource::from_memory(bytes, "t"));
        int intact = 0;
        while (const Event* event = reader.next()) {
            const auto* buffer = std::get_if<CreateBuffer>(event);
            if (buffer != nullptr && buffer->name == name) ++intact;
        }
        EXPECT_EQ(intact, kBuffers);
    }
}

TEST(Encodings, BrokenTextIsRefusedWithItsLine) {
    const std::u16string start = kWideHeader + u"{\"op\":\"frame\"}\r\n";
    const std::string lone_surrogate =
        with_mark(start + char16_t{0xDC00} + u"\r\n", ByteOrder::little);
    EXPECT_EQ(refusal([&] { read_events(lone_surrogate); }), "t:3: the text is not valid UTF-16LE");
    EXPECT_EQ(refusal([&] { read_events(with_mark(start, ByteOrder::big) + "x"); }),
              "t:3: the UTF-16BE text ends inside a character");
}

}  // namespace
}  // namespace vidmm::trace::test
