#include "trace/reader.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "trace/image.hpp"
#include "trace/limits.hpp"
#include "trace/support.hpp"

namespace vidmm::trace::test {
namespace {

const std::string kResources = kHeader + R"({"op":"buffer","id":1,"size":100}
{"op":"image","id":2,"format":"BC1_RGB_UNORM_BLOCK","width":18,"height":10,"mips":2,"layers":2}
{"op":"buffer","id":3,"size":100,"dynamic":true}
{"op":"offer","id":3}
)";

std::string read_refusal(const std::string& bytes) {
    return refusal([&] { read_events(bytes); });
}

std::string last_event(const std::string& line) {
    return read_events(kResources + line).back();
}

TEST(Reader, ReadsEveryOp) {
    const Lines events = read_events(kHeader + R"(
{"op":"buffer","id":7,"size":256,"dynamic":true,"residence":"pinned","name":"x"}
{"op":"image","id":8,"format":"R8_UNORM","width":8,"height":4,"depth":2,"mips":2,"target":true}
{"op":"write","id":7,"offset":56,"mode":"discard"}
{"op":"write","id":7,"size":4,"mode":"no_overwrite"}
{"op":"write","id":8,"mip":1}
{"op":"use","read":[7],"write":[8]}
{"op":"use"}
{"op":"submit"}
{"op":"frame"}
{"op":"offer","id":8,"priority":"low"}
{"op":"reclaim","id":8}
{"op":"budget","bytes":4096}
{"op":"trim"}
{"op":"destroy","id":7}
{"op":"buffer","id":7,"size":1})");
    EXPECT_EQ(
        events,
        (Lines{"buffer id:7 size:256 dynamic:true residence:pinned",
               "image id:8 format:R8_UNORM width:8 height:4 depth:2 mips:2 target:true",
               "write id:7 offset:56 size:200 mode:discard", "write id:7 size:4 mode:no_overwrite",
               "write id:8 size:8 mip:1 box:[0,0,0,4,2,1]", "use read:[7] write:[8]", "use",
               "submit", "frame", "offer id:8 priority:low", "reclaim id:8", "budget bytes:4096",
               "trim", "destroy id:7", "buffer id:7 size:1"}));
}

TEST(Reader, AcceptsFilesAsPeopleSaveThem) {
    EXPECT_EQ(
        read_events("\xEF\xBB\xBF{\"version\": 1.0, \"by\": \"hand\", \"op\": \"trace\"}\r\n"
                    "\r\n \t\r\n"
                    "  { \"size\": 1e3, \"mips\": {\"x\": [1]}, \"id\": 1, \"op\": \"buffer\","
                    " \"dynamic\": 1, \"name\": null } \r\n\n"),
        Lines{"buffer id:1 size:1000 dynamic:true"});
}

TEST(Reader, ReadsZstdInSeveralFrames) {
    const std::string bytes = compress(kResources.substr(0, 50)) + compress(kResources.substr(50));
    EXPECT_EQ(read_events(bytes), read_events(kResources));
}

TEST(Reader, ReadsLinesLongerThanItsChunks) {
    std::string ids = "1";
    for (int i = 0; i < 100'000; ++i) ids += ",2";
    EXPECT_EQ(last_event(R"({"op":"use","read":[)" + ids + "]}"), "use read:[" + ids + "]");
}

TEST(Reader, TakesEachSpellingOfABox) {
    for (const std::string box : {"[4,4,8,4]", "[4,4,0,8,4,1]", R"({"x":4,"y":4,"w":8,"h":4})",
                                  R"({"x":4,"y":4,"width":8,"height":4})"}) {
        EXPECT_EQ(last_event(R"({"op":"write","id":2,"box":)" + box + "}"),
                  "write id:2 size:16 box:[4,4,0,8,4,1]");
    }
}

TEST(Reader, WidensABoxToBlocksWithinTheLevel) {
    EXPECT_EQ(last_event(R"({"op":"write","id":2,"box":[15,1,2,1]})"),
              "write id:2 size:16 box:[12,0,0,6,4,1]");
}

TEST(Reader, TakesTargetAsAFlagOrAWord) {
    const std::string image =
        R"({"op":"image","id":9,"format":"vk_format_d16_unorm","width":1,"height":1,"target":)";
    EXPECT_TRUE(last_event(image + R"("depth"})").ends_with("target:true"));
    EXPECT_TRUE(last_event(image + R"("2D"})").ends_with("height:1"));
}

TEST(Reader, NamesTheLineAndCauseOfEachFault) {
    const std::string image = R"({"op":"image","id":9,"format":"R32_SFLOAT",)";
    const std::vector<std::pair<std::string, std::string>> faults{
        {R"({"op":"buffer","id":9,)", "not one whole JSON object"},
        {R"({"op":"frame"}{"op":"frame"})", "not one whole JSON object"},
        {"[1]", "not one whole JSON object"},
        {"{\"op\":\"\xE9\"}", "not UTF-8"},
        {R"({"id":1})", R"("op" is missing)"},
        {R"({"op":7})", R"("op" must be a string)"},
        {R"({"op":"\u001b[2J"})", R"(unknown op "\x1b[2J")"},
        {R"({"op":"trace","version":1})", "only the first line"},
        {R"({"op":"destroy","id":1,"id":2})", R"("id" appears twice)"},
        {R"({"op":"buffer","id":9})", R"("size" is missing)"},
        {R"({"op":"buffer","id":0,"size":1})", "id is 0"},
        {R"({"op":"buffer","id":1,"size":1})", "id 1 is already live"},
        {R"({"op":"buffer","id":9,"size":0})", "the size is 0"},
        {R"({"op":"buffer","id":9,"size":-1})", "not negative"},
        {R"({"op":"buffer","id":9,"size":1.5})", "a whole number"},
        {R"({"op":"buffer","id":9,"size":"1"})", "a whole number, without quotes"},
        {R"({"op":"use\u00a0"})", R"(unknown op "use\xc2\xa0")"},
        {R"({"op":"buffer","id":9,"size":1099511627777})", "limit of 1 TiB"},
        {R"({"op":"buffer","id":9,"size":99999999999999999999})", "64 bits"},
        {R"({"op":"buffer","id":9,"size":1,"dynamic":"yes"})", "true or false"},
        {R"({"op":"buffer","id":9,"size":1,"residence":"vram"})", R"(or pinned, not "vram")"},
        {R"({"op":"image","id":9,"format":"RGBA","width":1,"height":1})", R"(format "RGBA")"},
        {image + R"("width":0,"height":1})", "width is 0"},
        {image + R"("width":1,"height":65537})", "height is 65537"},
        {image + R"("width":4294967297,"height":1})", "at most 4294967295"},
        {image + R"("width":65536,"height":65536,"layers":65536})", "limit of 1 TiB"},
        {image + R"("width":8,"height":5,"mips":5})", "must be 1 to 4"},
        {image + R"("width":8,"height":5,"mips":0})", "mips is 0"},
        {image + R"("width":1,"height":1,"depth":2,"layers":2})", "depth and layers"},
        {image + R"("width":1,"height":1,"target":"x"})", "true or false"},
        {R"({"op":"write","id":9})", "unknown id 9"},
        {R"({"op":"write","id":1,"offset":100})", "offset 100 is outside id 1"},
        {R"({"op":"write","id":1,"offset":1,"size":100})", "end outside id 1"},
        {R"({"op":"write","id":1,"offset":2,"size":18446744073709551615})", "at most"},
        {R"({"op":"write","id":1,"size":0})", "only a discard"},
        {R"({"op":"write","id":1,"mode":"discard"})", "not dynamic"},
        {R"({"op":"write","id":1,"mip":1})", "is a buffer"},
        {R"({"op":"write","id":2,"mip":2})", "mip 2 is outside"},
        {R"({"op":"write","id":2,"layer":2})", "layer 2 is outside"},
        {R"({"op":"write","id":2,"mip":1,"box":[8,0,2,1]})", "which is 9x5x1"},
        {R"({"op":"write","id":2,"box":[4,0,4294967295,1]})", "the box is outside"},
        {R"({"op":"write","id":2,"box":[1,2,3]})", "[x, y, width, height]"},
        {R"({"op":"write","id":2,"box":{"left":0,"right":4}})", "an object with x"},
        {R"({"op":"write","id":3})", "id 3 is offered"},
        {R"({"op":"use","write":[1,3]})", "id 3 is offered"},
        {R"({"op":"use","read":[1,9]})", "unknown id 9"},
        {R"({"op":"use","read":1})", "a list of ids"},
        {R"({"op":"offer","id":3})", "already offered"},
        {R"({"op":"reclaim","id":1})", "not offered"},
        {R"({"op":"budget","bytes":0})", "the budget is 0"},
        {R"({"op":"destroy","id":9})", "unknown id 9"},
    };
    for (const auto& [line, cause] : faults) {
        const std::string message = read_refusal(kResources + line);
        EXPECT_TRUE(message.starts_with("t:6: ") && message.find(cause) != std::string::npos)
            << line << " gave " << message;
    }
}

TEST(Reader, RefusesWhatIsNotATraceOfItsVersion) {
    EXPECT_TRUE(read_refusal("").starts_with("t: the file is empty"));
    EXPECT_TRUE(read_refusal(R"({"op":"frame"})").starts_with("t:1: the first op is not"));
    EXPECT_NE(read_refusal("1 glFinish()").find("vidmm import"), std::string::npos);
    EXPECT_EQ(read_refusal(R"({"op":"trace","version":2})"),
              "t:1: the trace has version 2, and this vidmm reads only up to 1");
}

TEST(Reader, RefusesZstdThatIsCutAnywhere) {
    const std::string bytes = compress(kResources);
    for (size_t size = 1; size < bytes.size(); ++size) {
        const std::string message = read_refusal(bytes.substr(0, size));
        EXPECT_NE(message.find(size < 4 ? "a trace starts with" : "cut short"), std::string::npos)
            << size << ": " << message;
    }
}

TEST(Reader, LimitsNesting) {
    const auto nested = [](size_t levels) {
        return kHeader + R"({"op":"trim","x":)" + std::string(levels - 1, '[') + "0" +
               std::string(levels - 1, ']') + "}";
    };
    EXPECT_EQ(read_refusal(nested(kMaxNesting)), "accepted");
    EXPECT_EQ(read_refusal(nested(kMaxNesting + 1)),
              "t:2: JSON nested past the limit of 64 levels");
}

TEST(Reader, RefusesCompressedBombs) {
    const auto bomb = [](const std::string& mebibyte) {
        const std::string frame = compress(mebibyte);
        std::string bytes = compress(kHeader);
        for (int i = 0; i < 20'000; ++i) bytes += frame;
        return read_refusal(bytes);
    };
    const std::string spaces(size_t{1} << 20, ' ');
    EXPECT_EQ(bomb(spaces), "t:2: the line is longer than the limit of 16 MiB");
    EXPECT_NE(bomb(spaces + "\n").find("16 MiB of blank lines"), std::string::npos);
    EXPECT_NE(bomb(R"({"op":"trim")" + spaces + "}\n").find("expands more than"),
              std::string::npos);
}

TEST(Scan, TotalsATrace) {
    TempDir dir;
    dir.write("t", kResources + R"({"op":"reclaim","id":3}
{"op":"write","id":3,"mode":"discard","size":0}
{"op":"write","id":3,"mode":"no_overwrite"}
{"op":"write","id":3,"mode":"no_overwrite"}
{"op":"budget","bytes":9}
{"op":"budget","bytes":5}
{"op":"destroy","id":2}
{"op":"submit"}
{"op":"frame"})");
    const Totals totals = scan(dir.path("t"));
    EXPECT_EQ(totals.peak_live_bytes, 200 + 2 * 8 * (5 * 3 + 3 * 2));
    EXPECT_EQ(totals.live_bytes, 200);
    EXPECT_EQ(totals.frames, 1);
    EXPECT_EQ(totals.submissions, 2);
    EXPECT_EQ(totals.discards, 1);
    EXPECT_EQ(totals.no_overwrites, 2);
    EXPECT_EQ(totals.largest_budget, 9);
}

TEST(Scan, RefusesAPipeADirectoryAndAMissingFile) {
    TempDir dir;
    ASSERT_EQ(mkfifo(dir.path("pipe").c_str(), 0600), 0);
    EXPECT_TRUE(refusal([&] { scan(dir.path("pipe")); }).ends_with("not a pipe"));
    EXPECT_TRUE(refusal([&] { scan(dir.path()); }).ends_with("is a directory"));
    EXPECT_EQ(refusal([&] { scan(dir.path("x")); }), dir.path("x") + ": No such file or directory");
}

TEST(Scan, AcceptsTheDemoTrace) {
    const Totals totals = scan(kSourceDir / "demo/openarena.jsonl.zst");
    EXPECT_EQ(totals.frames, 981);
    EXPECT_EQ(totals.discards, 229'408);
}

TEST(ImageFormats, HaveVulkansNamesAndSizes) {
    EXPECT_EQ(parse_format("R8G8B8A8_UNORM"), VK_FORMAT_R8G8B8A8_UNORM);
    EXPECT_EQ(parse_format("ASTC_12x12_SFLOAT_BLOCK"), VK_FORMAT_ASTC_12x12_SFLOAT_BLOCK_EXT);
    EXPECT_EQ(parse_format("UNDEFINED"), std::nullopt);
    EXPECT_EQ(image_bytes({VK_FORMAT_R8G8B8A8_UNORM, 4, 2, 1, 3}), 4 * (8 + 2 + 1));
    EXPECT_EQ(image_bytes({VK_FORMAT_D32_SFLOAT_S8_UINT, 2, 2}), 20);
    for (int value = 1; value <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK; ++value) {
        const auto format = static_cast<VkFormat>(value);
        EXPECT_EQ(parse_format(format_name(format)), format);
        EXPECT_GT(image_bytes({format}), 0) << format_name(format);
    }
}

}  // namespace
}  // namespace vidmm::trace::test
