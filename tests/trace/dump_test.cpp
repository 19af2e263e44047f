#include <gtest/gtest.h>

#include "trace/support.hpp"

namespace vidmm::trace::test {
namespace {

const std::string kDefineBuffer =
    "glNamedBufferData(buffer = 1, size = 8, data = blob(8), usage = GL_STATIC_DRAW)";
const Lines kBufferDefined{"buffer id:1 size:8"};

std::string dump_refusal(const std::string& dump) {
    return refusal([&] { import_text(dump); });
}

TEST(Dump, AcceptsEachWayOfPrintingACall) {
    for (const std::string& dump : {
             kDefineBuffer,
             "7 @1f " + kDefineBuffer + " // fake\n",
             "\xEF\xBB\xBF// process.name = \"a\r\n\r\n  7 " + kDefineBuffer + " \r\n",
             "6 glFinish()\nBacktrace:\nlibGL.so: f(int)+0x1\n\n7 " + kDefineBuffer,
             compress("7 " + kDefineBuffer),
         }) {
        EXPECT_EQ(import_text(dump).events, kBufferDefined) << dump;
    }
}

TEST(Dump, TakesNothingInAStringForACall) {
    const Imported imported = import_text(R"(1 glShaderSource(string = {"a \" ) \\", "(
2 glXSwapBuffers()
// \"
"}, length = NULL)
3 )" + kDefineBuffer);
    EXPECT_EQ(imported.events, kBufferDefined);
    EXPECT_EQ(imported.summary.calls, 2);
}

TEST(Dump, FollowsAnUnfinishedCallOnlyIfItsArgumentsAreKnown) {
    EXPECT_EQ(import_text(kDefineBuffer +
                          " // incomplete\nglGenBuffers(n = 1, buffers = ?) // incomplete")
                  .events,
              kBufferDefined);
}

TEST(Dump, NamesTheLineAndCauseOfEachFault) {
    const std::vector<std::pair<std::string, std::string>> faults{
        {"hello", R"(not a call as `apitrace dump` prints it: "hello")"},
        {"2 glBufferData(target = GL_ARRAY_BUFFER, si", "the call is cut short"},
        {"2 \033[1mglFinish\033[0m()", "colour codes; dump it with --color=never"},
        {"2 glFinish() glFinish()", R"x(text after the call: "glFinish()")x"},
        {"2 glShaderSource(string = \"a\nb\nc", "a string in this call never ends"},
        {"2 glFoo(x = " + std::string(100, '{'), "values nested past the limit of 64 levels"},
        {"2 glNamedBufferData(buffer = 1)", R"(glNamedBufferData has no argument "size")"},
        {"2 glBindBuffer(GL_ARRAY_BUFFER, 1)",
         R"(glBindBuffer has no argument "buffer"; dump it without --arg-names=no)"},
        {"2 glNamedBufferData(buffer = 1, size = lots)",
         R"(size is "lots", and must be a number of at most 64 bits)"},
        {"2 glNamedBufferData(buffer = 1, size = 0x10000000001, usage = GL_STATIC_DRAW)",
         "a resource of 1099511627777 bytes is past the limit of 1 TiB"},
        {"2 glNamedRenderbufferStorage(renderbuffer = 1, internalformat = GL_R8, width = 70000, "
         "height = 1)",
         "width is 70000, and must be 1 to 65536"},
        {"2 IDirect3DDevice9::SetIndices(this = 0x1)",
         "IDirect3DDevice9::SetIndices has too few arguments"},
    };
    for (const auto& [line, cause] : faults) {
        EXPECT_EQ(dump_refusal("1 glFinish()\n" + line), "d:2: " + cause);
    }
}

TEST(Dump, IsRefusedIfItsLinesEndInCarriageReturnsAlone) {
    EXPECT_EQ(dump_refusal("1 glFinish() = 0\r2 " + kDefineBuffer + "\r"),
              "d: the lines end in CR alone; save the text with LF or CRLF");
}

TEST(Dump, IsRefusedWithoutCallsOfAKnownApi) {
    EXPECT_EQ(dump_refusal(""), "d: holds no OpenGL or Direct3D 9 calls");
    EXPECT_EQ(dump_refusal("1 ID3D11Device::CreateBuffer(this = 0x1) = S_OK"),
              "d: holds no OpenGL or Direct3D 9 calls");
}

TEST(Dump, IsRefusedSoonIfAStringGoesOnForEver) {
    const std::string frame = compress(std::string(size_t{1} << 20, 'a') + "\n");
    std::string bomb = compress("1 glShaderSource(string = \"");
    for (int i = 0; i < 20'000; ++i) bomb += frame;
    EXPECT_EQ(dump_refusal(bomb),
              "d:17: more than 16 MiB of blank lines, comments or one unfinished call");
}

}  // namespace
}  // namespace vidmm::trace::test
