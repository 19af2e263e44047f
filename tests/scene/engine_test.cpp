// The example engine draws the same pixels both ways, whatever the manager has to do.
#include <sys/wait.h>

#include "engine/tour.hpp"
#include "scene/content/generated.hpp"
#include "scene/files.hpp"
#include "scene/watched_way.hpp"

namespace engine::test {
namespace {

constexpr uint32_t kFrames = 24;
constexpr double kUnlimited = 0;
constexpr double kQuarter = 25;

struct Toured {
    std::vector<std::string> frames;
    Report report;
    Watch watch;
};

std::string text_of(Bytes pixels) {
    return {reinterpret_cast<const char*>(pixels.data()), pixels.size()};
}

Report run(const MakeWay& way, double percent, Twist twist, Watch& watch,
           const scene::FrameSink& sink) {
    static const scene::Gallery gallery = scene::build_gallery(scene::generate_exhibits());
    scene::Settings settings{.extent = {96, 54},
                             .frames = kFrames,
                             .emulate = vidmm::devices::Profile::discrete,
                             .validate = true};
    if (percent != kUnlimited) settings.budget = {percent, true};
    const auto watched = [&](const Device& vk, const Memory& memory, Worker& submitter) {
        return std::make_unique<WatchedWay>(vk, memory, submitter, way, twist, kFrames, watch);
    };
    return tour(gallery, settings, watched, sink);
}

Toured take_tour(const MakeWay& way, double percent, Twist twist = Twist::none) {
    Toured toured;
    toured.report = run(way, percent, twist, toured.watch,
                        [&](uint32_t, Bytes pixels) { toured.frames.push_back(text_of(pixels)); });
    return toured;
}

const Toured& reference() {
    static const Toured toured = take_tour(own_objects, kUnlimited);
    return toured;
}

// The same frames as the reference, without a message, and with all the habits at work.
void expect_sound(const Toured& toured) {
    ASSERT_EQ(toured.frames.size(), kFrames);
    for (size_t i = 0; i < kFrames; ++i)
        EXPECT_TRUE(toured.frames[i] == reference().frames.at(i)) << "frame " << i;
    EXPECT_EQ(toured.report.messages, std::vector<std::string>{});
    EXPECT_TRUE(toured.watch.has_transfer_family);
    EXPECT_GT(toured.watch.overlapped_frames, 0U);
    EXPECT_GT(toured.report.streamed_textures, 20U);
    EXPECT_GT(toured.report.framebuffers.hits, 0U);
    EXPECT_GT(toured.report.descriptor_sets.hits, toured.report.descriptor_sets.made);
}

void expect_unpaged(const Report& report) {
    EXPECT_EQ(report.stats.paged_out_bytes, 0U);
    EXPECT_EQ(report.used_video_bytes, report.used_bytes);
    EXPECT_GE(report.peak_video_bytes, report.needed_bytes);
}

void expect_paged(const Toured& toured) {
    const Report& report = toured.report;
    EXPECT_LE(report.peak_video_bytes, report.needed_bytes / 4);
    EXPECT_GT(report.stats.paged_in_bytes, 8U << 20);
    EXPECT_GT(report.stats.paged_out_bytes, 8U << 20);
    EXPECT_TRUE(toured.watch.moved_kinds.contains("texture"));
    EXPECT_TRUE(toured.watch.moved_kinds.contains("target"));
    EXPECT_GT(report.framebuffers.ended, 0U);
    EXPECT_GT(report.descriptor_sets.ended, 0U);
}

// Shadow maps moved as they were left: both after being drawn and after being sampled.
void expect_moves_in_lazy_layouts(const Watch& watch) {
    EXPECT_EQ(watch.layouts_at_moves, (std::set{VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
                                                VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL}));
}

// The tour stops at the first frame that differs.
bool changes_a_frame(const MakeWay& way, double percent, Twist fault) {
    struct Differs {};
    const std::vector<std::string>& frames = reference().frames;
    Watch watch;
    try {
        run(way, percent, fault, watch, [&](uint32_t frame, Bytes pixels) {
            if (text_of(pixels) != frames.at(frame)) throw Differs();
        });
    } catch (const Differs&) {
        return true;
    }
    return false;
}

TEST(Examples, engine_draws_new_frames_and_pages_nothing_without_a_limit) {
    const std::vector<std::string>& frames = reference().frames;
    EXPECT_EQ(std::set(frames.begin(), frames.end()).size(), kFrames);
    for (const std::string& frame : frames)
        EXPECT_GT(std::set(frame.begin(), frame.end()).size(), 150U) << "the frame is nearly blank";
    for (const Toured& toured : {reference(), take_tour(vidmm_objects, kUnlimited)}) {
        expect_sound(toured);
        expect_unpaged(toured.report);
    }
}

TEST(Examples, engine_with_its_own_objects_draws_the_same_in_a_quarter) {
    const Toured toured = take_tour(own_objects, kQuarter);
    expect_sound(toured);
    expect_paged(toured);
    expect_moves_in_lazy_layouts(toured.watch);
}

TEST(Examples, engine_with_vidmms_objects_draws_the_same_in_a_quarter) {
    const Toured toured = take_tour(vidmm_objects, kQuarter);
    expect_sound(toured);
    expect_paged(toured);
    expect_moves_in_lazy_layouts(toured.watch);
}

TEST(Examples, engine_that_never_answers_loses_nothing) {
    const Toured toured = take_tour(own_objects, kQuarter, Twist::never_answers);
    expect_sound(toured);
    EXPECT_GT(toured.watch.unanswered_or_declined, 0U);
    EXPECT_EQ(toured.watch.moved_kinds, std::set<std::string>{});
    EXPECT_LE(toured.report.peak_video_bytes, toured.report.needed_bytes / 4);
}

TEST(Examples, engine_that_declines_at_first_is_paged_later) {
    const Toured toured = take_tour(own_objects, kQuarter, Twist::declines_at_first);
    expect_sound(toured);
    EXPECT_GT(toured.watch.unanswered_or_declined, 0U);
    expect_paged(toured);
}

TEST(Examples, engine_faults_change_the_pixels) {
    EXPECT_TRUE(changes_a_frame(own_objects, kQuarter, Twist::skipped_copy));
    EXPECT_TRUE(changes_a_frame(vidmm_objects, kUnlimited, Twist::reused_key));
    EXPECT_TRUE(changes_a_frame(vidmm_objects, kQuarter, Twist::lost_mip));
}

TEST(Examples, engine_that_declares_no_layouts_fails_validation) {
    const Toured toured = take_tour(vidmm_objects, kQuarter, Twist::undeclared_layout);
    EXPECT_TRUE(std::ranges::any_of(toured.report.messages, [](const std::string& message) {
        return scene::test::says(message, "VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL");
    }));
}

// With no test in between, and on a GPU whose one queue both threads must share.
TEST(Examples, engine_command_saves_frames) {
    const scene::test::Folder folder;
    folder.write("square.glb", scene::test::square_glb());
    const auto run_engine = [&](const std::string& arguments) {
        const std::string line = "cd '" + folder.path("") +
                                 "' && '" ENGINE_COMMAND "' square.glb --size 64x36 --frames 4 " +
                                 arguments + " >said 2>&1";
        const int status = std::system(line.c_str());
        return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    };
    ASSERT_EQ(run_engine("--validate --emulate intel-arc --budget 25% --objects vidmm"), 0)
        << folder.read("said");
    EXPECT_TRUE(scene::test::says(folder.read("said"), "4 frames"));
    EXPECT_GT(folder.read("frames/frame-00003.png").size(), 1000U);
    EXPECT_EQ(run_engine("--objects both"), 2);
    EXPECT_TRUE(scene::test::says(folder.read("said"), "--objects must be engine or vidmm"));
}

}  // namespace
}  // namespace engine::test
