// Runs the vidmm command itself, as a user would.
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "trace/support.hpp"

namespace vidmm::trace::test {
namespace {

class Command : public testing::Test {
protected:
    // `arguments` and `environment` are shell text, and may redirect the streams. Runs in the
    // temporary directory.
    int run(const std::string& arguments, const std::string& environment = "") {
        const int status = shell(environment + " '" VIDMM_COMMAND "' >'" + streams_.path("out") +
                                 "' 2>'" + streams_.path("err") + "' " + arguments);
        out = streams_.read("out");
        err = streams_.read("err");
        return status;
    }

    int shell(const std::string& line) {
        const int status = std::system(("cd '" + dir.path() + "' && " + line).c_str());
        return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    }

    static bool has(const std::string& text, std::string_view part) {
        return text.find(part) != std::string::npos;
    }
    static bool has_apitrace() { return std::system("command -v apitrace >/dev/null") == 0; }

    TempDir dir;
    std::string out;
    std::string err;
    const std::filesystem::path binary_trace = kSourceDir / "tests/trace/data/sampler.trace";
    const std::string small_dump =
        "1 glDrawArrays(count = 3)\n2 glDrawArrays(count = 3)\n3 glDrawPixels(width = 1)\n4 "
        "wglSwapBuffers(hdc = 0x1)\n";

private:
    TempDir streams_;
};

TEST_F(Command, HelpAndVersionSucceed) {
    EXPECT_EQ(run("--help"), 0);
    EXPECT_TRUE(has(out, "import")) << out;
    EXPECT_EQ(run("import --help"), 0);
    EXPECT_TRUE(has(out, "--submit-every")) << out;
    EXPECT_EQ(run("--version"), 0);
    EXPECT_TRUE(out.starts_with("vidmm 0.")) << out;
}

TEST_F(Command, BadUsageGivesStatusTwoAndNamesTheCause) {
    dir.write("d", small_dump);
    for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
             {"", "a subcommand is needed"},
             {"import d", "--output"},
             {"import d -o - >>d", "is also the input"},
             {"import d -o t --submit-every -1", "--submit-every"},
             {"import missing -o t", "missing: No such file"},
             {"import d -o missing/t", "missing/t: cannot be written"},
             {"import d -o --json", "--output: needs a value"},
             {"import d -o ''", "--output: needs a value"},
             {"import d -o t.gz", "end its name in .zst"},
             {"imprt d", "there is no subcommand \"imprt\""},
             {"import d -o .", "is a directory"},
             {"import d -o ./d", "is also the input"}}) {
        EXPECT_EQ(run(arguments), 2) << arguments;
        EXPECT_TRUE(has(err, cause)) << err;
        EXPECT_EQ(out, "");
    }
    EXPECT_EQ(dir.list(), Lines{"d"});
    EXPECT_EQ(dir.read("d"), small_dump);
}

TEST_F(Command, ImportReadsStandardInputAndSaysWhatItDidNotUnderstand) {
    dir.write("d", small_dump);
    ASSERT_EQ(run("import - -o t.jsonl.zst --submit-every 1 <d"), 0) << err;
    EXPECT_EQ(read_events(dir.read("t.jsonl.zst")), (Lines{"submit", "submit", "frame"}));
    EXPECT_TRUE(has(out, "1 frame, 2 draws")) << out;
    EXPECT_TRUE(has(err, "1  glDrawPixels: not supported")) << err;
}

TEST_F(Command, ImportPrintsOneJsonObject) {
    dir.write("d", small_dump);
    ASSERT_EQ(run("import d -o t --json"), 0) << err;
    const auto json = nlohmann::json::parse(out);
    EXPECT_EQ(json.at("draws"), 2);
    EXPECT_EQ(json.at("not_understood").at("glDrawPixels: not supported"), 1);
}

TEST_F(Command, AFailedImportLeavesNoOutputAndKeepsAnExistingFile) {
    dir.write("d", small_dump + "5 glDraw");
    dir.write("kept", "old");
    EXPECT_EQ(run("import d -o new"), 2);
    EXPECT_EQ(run("import d -o kept"), 2);
    EXPECT_TRUE(err.starts_with("vidmm: d:5: not a call")) << err;
    EXPECT_EQ(dir.list(), (Lines{"d", "kept"}));
    EXPECT_EQ(dir.read("kept"), "old");
}

TEST_F(Command, ImportRunsApitraceOnABinaryFileWhateverItsName) {
    if (!has_apitrace()) GTEST_SKIP() << "apitrace is not installed";
    std::filesystem::copy_file(binary_trace, dir.path("-a b; $(touch x)"));
    ASSERT_EQ(run("import -o t -- '-a b; $(touch x)'"), 0) << err;
    EXPECT_EQ(err, "");
    EXPECT_EQ(dir.list().size(), 2);

    const Imported imported{read_events(dir.read("t"))};
    EXPECT_EQ(imported.only("buffer").size(), 5);
    EXPECT_EQ(imported.only("destroy").size(), 12);
    EXPECT_EQ(
        imported.only("image"),
        (Lines{"image id:14 format:D32_SFLOAT_S8_UINT width:32 height:32 layers:4 target:true",
               "image id:13 format:R8G8B8A8_UNORM width:32 height:32 layers:4 target:true",
               "image id:6 format:R8G8B8A8_UNORM width:8 height:8 mips:4 layers:6",
               "image id:8 format:R16_SFLOAT width:4 height:4 depth:4",
               "image id:10 format:R8G8B8A8_SRGB width:8 height:8 mips:2 layers:3",
               "image id:7 format:BC3_UNORM_BLOCK width:16 height:16",
               "image id:9 format:R16G16B16A16_SFLOAT width:32 height:32"}));
    EXPECT_EQ(imported.only("use"),
              (Lines{"use read:[5] write:[4]", "use write:[14]", "use write:[13]",
                     "use read:[1,2,6,8,10,7,3] write:[9]", "use write:[10]"}));
}

TEST_F(Command, ImportReadsWhatApitraceReadsOfAnUnfinishedRecording) {
    if (!has_apitrace()) GTEST_SKIP() << "apitrace is not installed";
    std::filesystem::copy_file(binary_trace, dir.path("snappy"));
    ASSERT_EQ(
        shell("apitrace repack --zlib snappy gzip && apitrace repack --brotli=1 snappy brotli"), 0);
    for (const char* container : {"snappy", "gzip", "brotli"}) {
        const std::string whole = dir.read(container);
        for (const size_t size : {size_t{2000}, whole.size() - 30}) {
            SCOPED_TRACE(container + (" cut to " + std::to_string(size)));
            dir.write("cut", whole.substr(0, size));
            ASSERT_EQ(shell("apitrace dump --color=never cut >dump 2>/dev/null"), 0);
            ASSERT_EQ(run("import dump -o expected --json"), 0) << err;
            const std::string summary = out;
            ASSERT_EQ(run("import cut -o t --json"), 0) << err;
            EXPECT_EQ(out, summary);
            EXPECT_EQ(dir.read("t"), dir.read("expected"));
        }
    }
}

TEST_F(Command, ImportRefusesAnUnfinishedTextDumpInItsOwnWords) {
    const std::string whole = compress(small_dump);
    dir.write("d", whole.substr(0, whole.size() - 1));
    for (const char* environment : {"", "PATH=."}) {
        EXPECT_EQ(run("import d -o t", environment), 2);
        EXPECT_TRUE(err.starts_with("vidmm: d: the compressed data is cut short")) << err;
    }
}

TEST_F(Command, AnOutputHasStandardOutputToItself) {
    dir.write("d", small_dump);
    ASSERT_EQ(run("import d -o t"), 0) << err;
    struct Case {
        std::string arguments;
        std::string start;
        std::string end;
        std::string summary;
    };
    for (const Case& each : std::vector<Case>{
             {"import d -o", kHeader, "{\"op\":\"frame\"}\n", "2 draws"},
             {"import d --json -o", kHeader, "{\"op\":\"frame\"}\n", "\"draws\": 2"},
             {"replay t --device host --timeline", "{\"displayTimeUnit\"", "\n]}\n", "Replayed"},
             {"replay t --device host --json --report", "<!", "</html>\n", "\"frames\": 1"},
             {"conform --device host --rule LOCK-16 --junit", "<?xml", "</testsuite>\n",
              "0 failed"}}) {
        // `run` sends standard output to a file.
        for (const char* output : {" -", " /dev/stdout"}) {
            SCOPED_TRACE(each.arguments + output);
            ASSERT_EQ(run(each.arguments + output), 0) << err;
            EXPECT_TRUE(out.starts_with(each.start) && out.ends_with(each.end)) << out;
            EXPECT_TRUE(has(err, each.summary)) << err;
        }
    }
    EXPECT_EQ(dir.list(), (Lines{"d", "t"}));

    dir.write("log", "earlier\n");
    ASSERT_EQ(run("import d -o /dev/stdout >>log"), 0) << err;
    ASSERT_EQ(shell("'" VIDMM_COMMAND "' import d -o /dev/stdout 2>/dev/null | cat >>log"), 0);
    EXPECT_EQ(dir.read("log"), "earlier\n" + dir.read("t") + dir.read("t"));
}

TEST_F(Command, EveryCommandFailsIfItCannotWriteStandardOutput) {
    dir.write("d", small_dump);
    dir.write("t", kHeader);
    for (const std::string arguments :
         {"--version", "--help", "import --help", "info", "import d -o t2", "import d -o -",
          "replay t --device host --json", "replay t --device host --report -",
          "conform --device host --rule LOCK-16",
          "conform --device host --rule LOCK-16 --junit -"}) {
        for (const char* redirection : {" >/dev/full", " >&-"}) {
            EXPECT_EQ(run(arguments + redirection), 1) << arguments << redirection;
            EXPECT_TRUE(has(err, "cannot write standard output")) << err;
        }
    }
}

TEST_F(Command, AClosedStandardErrorFailsNothing) {
    dir.write("d", small_dump);
    EXPECT_EQ(run("import d -o t 2>&-"), 0);
    EXPECT_EQ(read_events(dir.read("t")), Lines{"frame"});
}

TEST_F(Command, ImportRefusesABinaryFileThatApitraceCannotRead) {
    if (!has_apitrace()) GTEST_SKIP() << "apitrace is not installed";
    dir.write("junk", std::string("\x89PNG\0\0\0\0", 8));
    EXPECT_EQ(run("import junk -o t"), 2);
    EXPECT_TRUE(has(err, "vidmm: junk: not a text dump")) << err;
    EXPECT_EQ(dir.list(), Lines{"junk"});
}

TEST_F(Command, ImportExplainsWhatABinaryFileNeeds) {
    std::filesystem::copy_file(binary_trace, dir.path("b"));
    EXPECT_EQ(run("import b -o t", "PATH=."), 1);
    EXPECT_TRUE(has(err, "needs apitrace")) << err;
    EXPECT_EQ(run("import - -o t <b"), 2);
    EXPECT_TRUE(has(err, "by its path")) << err;
    EXPECT_EQ(dir.list(), Lines{"b"});
}

TEST_F(Command, InfoListsTheDevicesWithTheirHeapsAndFeatures) {
    ASSERT_EQ(run("info --json"), 0) << err;
    const auto devices = nlohmann::json::parse(out).at("devices");
    EXPECT_EQ(devices.front().at("device"), "vulkan:0");
    EXPECT_EQ(devices.back().at("device"), "host");
    ASSERT_EQ(run("info"), 0) << err;
    for (const auto& device : devices) {
        const auto& heap = device.at("heaps").at(0);
        EXPECT_GT(heap.at("budget_bytes"), 0);
        EXPECT_LE(heap.at("budget_bytes"), heap.at("size_bytes"));
        EXPECT_TRUE(device.at("features").at("paging").is_boolean());
        EXPECT_TRUE(has(out, device.at("name").get<std::string>())) << out;
    }
}

TEST_F(Command, InfoListsTheHostDeviceWhereThereIsNoVulkanDriver) {
    ASSERT_EQ(run("info --json", "VK_DRIVER_FILES=none.json"), 0) << err;
    const auto json = nlohmann::json::parse(out);
    EXPECT_EQ(json.at("devices").size(), 1);
    EXPECT_TRUE(json.contains("vulkan_error"));
}

}  // namespace
}  // namespace vidmm::trace::test
