// The trace and the statistics.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <simdjson.h>
#include <unistd.h>

#include <fstream>

#include "kernel.hpp"

namespace vidmm::test {
namespace {

constexpr int kSteps = 5;

Settings recording(const char* paging) {
    return {.paging = paging, .variables = {{"VIDMM_RECORD", test_folder() / "trace.jsonl"}}};
}

// Calls `finish` while the resources live.
void do_some_work(const Device& device, void (*finish)()) {
    Buffer buffer = filled(device, buffer_info(3 * kMiB));
    const VkDebugUtilsObjectNameInfoEXT name{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                             nullptr, VK_OBJECT_TYPE_BUFFER, buffer.handle.number(),
                                             "a \"name\"\n\xff"};
    check(vkSetDebugUtilsObjectNameEXT(device.handle, &name));
    const Image image = filled(device, image_info(256));
    const Image depth = filled(device, depth_info(128));
    Stepper(device, buffer).run(kSteps);
    finish();
}

void expect_to_replay(const std::filesystem::path& trace) {
    setenv("TOOL", VIDMM_TOOL, 1);
    setenv("TRACE", trace.c_str(), 1);
    EXPECT_EQ(std::system(R"("$TOOL" replay "$TRACE" --device host --verify >/dev/null)"), 0);
}

void expect_trace_of_that_work(const char* name) {
    const std::filesystem::path trace = test_folder() / name;
    uint64_t buffer = 0;
    int images = 0;
    int uses = 0;
    simdjson::dom::parser parser;
    std::ifstream file(trace);
    for (std::string line; std::getline(file, line);) {
        const simdjson::dom::element event = parser.parse(line);
        const std::string_view op = event["op"];
        if (op == "buffer" && buffer == 0 && uint64_t(event["size"]) == 3 * kMiB)
            buffer = event["id"];
        if (op == "image") ++images;
        for (const char* key : {"read", "write"}) {
            simdjson::dom::array ids;
            if (event[key].get(ids) != simdjson::SUCCESS) continue;
            for (const uint64_t id : ids) uses += id == buffer ? 1 : 0;
        }
    }
    EXPECT_EQ(images, 2);
    EXPECT_GE(uses, kSteps);
    expect_to_replay(trace);
}

TEST(LayerOutput, TheTraceReplays) {
    for (const char* paging : {"off", "all"}) {
        do_some_work(Program(recording(paging)), [] {});
        expect_trace_of_that_work("trace.jsonl");
        EXPECT_EQ(read_stats().submissions, 3 + kSteps);
    }
}

TEST(LayerOutput, EachKindOfImageReplays) {
    const Program program(recording("all"));
    std::vector infos(5, image_info(64, 0, VK_FORMAT_R8G8B8A8_UNORM));
    infos[0].imageType = VK_IMAGE_TYPE_1D;
    infos[0].extent.height = 1;
    infos[1].imageType = VK_IMAGE_TYPE_3D;
    infos[1].extent.depth = 8;
    infos[2].samples = VK_SAMPLE_COUNT_4_BIT;
    infos[3].tiling = VK_IMAGE_TILING_LINEAR;
    infos[4].format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM;
    VkFormatProperties planar;
    vkGetPhysicalDeviceFormatProperties(program.physical, infos[4].format, &planar);
    if (planar.optimalTilingFeatures == 0) infos.pop_back();
    for (const VkImageCreateInfo& info : infos) {
        Image image = bound(program, info);
        program.run_empty(1);
        image.memory = {};
    }
    program.run_empty(1);
    expect_to_replay(test_folder() / "trace.jsonl");
}

TEST(LayerOutput, ADeviceClosesItsFiles) {
    const auto open_files = [] {
        return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
    };
    const Stack stack(recording("all"));
    Device(stack).run_empty(1);
    const auto before = open_files();
    Device(stack).run_empty(1);
    EXPECT_EQ(open_files(), before);
}

TEST(LayerOutput, BothFilesOutliveACrash) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    { const Program skips_where_the_child_would({}); }
    EXPECT_EXIT(do_some_work(Program(recording("all")), std::abort),
                testing::KilledBySignal(SIGABRT), "");
    expect_trace_of_that_work("trace.jsonl");
    EXPECT_EQ(read_stats().submissions, 3 + kSteps);
    EXPECT_GE(read_stats().peak_local_bytes, 3 * kMiB);
}

TEST(LayerOutput, AFullDiskEndsTheTraceWithOneLine) {
    Program program(recording("off"));
    const int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
    for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd")) {
        std::error_code is_not_a_file;
        if (equivalent(file, test_folder() / "trace.jsonl", is_not_a_file))
            dup2(full, std::stoi(file.path().filename()));
    }
    close(full);
    // These make more lines than the recorder holds back.
    const Memory memory = program.allocate(kMiB);
    for (int i = 0; i < 1500; ++i) {
        Buffer buffer = create(program, buffer_info(kKiB));
        bind(program, buffer, memory);
    }
    EXPECT_TRUE(is_intact(program, filled(program, buffer_info(kKiB))));
    EXPECT_THAT(program.take_lines(), testing::ElementsAre(testing::HasSubstr("the trace ends")));
}

TEST(LayerOutput, NoFileIsOverwritten) {
    const Stack stack(recording("spill"));
    for (const char* name : {"trace.jsonl", "stats.json"})
        std::ofstream(test_folder() / name) << "mine";
    do_some_work(Device(stack), [] {});
    for (const char* name : {"trace.jsonl", "stats.json"})
        EXPECT_EQ(std::filesystem::file_size(test_folder() / name), 4);
    expect_trace_of_that_work("trace.2.jsonl");
    EXPECT_EQ(read_stats(2).submissions, 3 + kSteps);
}

TEST(LayerOutput, AFileThatCannotBeMadeIsNamed) {
    for (const char* variable : {"VIDMM_RECORD", "VIDMM_STATS"}) {
        const std::string path = test_folder() / "missing" / "file.json";
        Stack stack({.variables = {{variable, path}}});
        // Refusing is as good as going on without the file.
        try {
            const Device device(stack);
            EXPECT_TRUE(is_intact(device, filled(device, buffer_info(kMiB))));
        } catch (const std::runtime_error&) {
        }
        EXPECT_THAT(stack.take_lines(), testing::ElementsAre(testing::HasSubstr(path)));
    }
}

}  // namespace
}  // namespace vidmm::test
