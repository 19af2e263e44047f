// The renderer draws the same pixels whatever the manager has to do.
#include "tour.hpp"

#include <atomic>
#include <set>

#include "content/generated.hpp"
#include "content/gltf.hpp"
#include "scene/files.hpp"
#include "trace/replay/replay.hpp"

namespace scene::test {
namespace {

enum class Fault { none, false_intact, lossy_move, put_offs };
Fault planted = Fault::none;
std::atomic<uint32_t> uses{0};

struct Toured {
    std::vector<std::string> frames;
    Report report;
};

constexpr double kUnlimited = 0;

Toured take_tour(const Gallery& gallery, double percent, Fault fault = Fault::none,
                 vidmm_recorder* recorder = nullptr) {
    Settings settings{.extent = {128, 72},
                      .frames = 32,
                      .emulate = vidmm::devices::Profile::discrete,
                      .validate = true,
                      .recorder = recorder};
    if (percent != kUnlimited) settings.budget = {percent, true};
    planted = fault;
    Toured toured;
    toured.report = tour(gallery, settings, [&](uint32_t, std::span<const std::byte> pixels) {
        toured.frames.emplace_back(reinterpret_cast<const char*>(pixels.data()), pixels.size());
    });
    planted = Fault::none;
    EXPECT_EQ(toured.frames.size(), settings.frames);
    EXPECT_EQ(toured.report.messages, std::vector<std::string>{});
    return toured;
}

const Gallery& generated_gallery() {
    static const Gallery gallery = build_gallery(generate_exhibits());
    return gallery;
}

const Toured& unlimited_tour() {
    static const Toured toured = take_tour(generated_gallery(), kUnlimited);
    return toured;
}

size_t frames_that_differ(const Toured& one, const Toured& other) {
    size_t count = 0;
    for (size_t i = 0; i < one.frames.size(); ++i) count += one.frames[i] != other.frames.at(i);
    return count;
}

void expect_real_paging(const Report& report) {
    EXPECT_LE(report.peak_video_bytes, report.needed_bytes / 4);
    EXPECT_GT(report.stats.paged_in_bytes, 4U << 20);
    EXPECT_GT(report.stats.paged_out_bytes, 4U << 20);
    EXPECT_GT(report.moved_textures, 0U);
    EXPECT_GT(report.shadows_redrawn, 0U);
}

TEST(SceneTour, WithoutALimitEveryFrameIsNewAndNothingIsPaged) {
    const auto& [frames, report] = unlimited_tour();
    EXPECT_EQ(std::set(frames.begin(), frames.end()).size(), frames.size());
    for (const std::string& frame : frames) {
        EXPECT_GT(std::set(frame.begin(), frame.end()).size(), 150U) << "the frame is nearly blank";
    }
    EXPECT_GE(report.peak_video_bytes, report.needed_bytes);
    EXPECT_EQ(report.stats.paged_out_bytes, 0U);
    EXPECT_GT(report.shadows_intact, 0U);
    EXPECT_EQ(report.shadows_redrawn, 0U);
}

TEST(SceneTour, AQuarterOfTheMemoryDrawsTheSamePixelsAndItsRecordReplays) {
    namespace replay = vidmm::trace::replay;
    const Folder folder;
    const std::string path = folder.path("tour.jsonl");
    const vidmm_recorder_desc desc{.path = path.c_str()};
    vidmm_recorder* recorder = nullptr;
    ASSERT_EQ(vidmm_create_recorder(&desc, &recorder), VIDMM_OK);
    const Toured toured = take_tour(generated_gallery(), 25, Fault::none, recorder);
    ASSERT_EQ(vidmm_destroy_recorder(recorder), VIDMM_OK);
    const Report& report = toured.report;
    EXPECT_EQ(frames_that_differ(toured, unlimited_tour()), 0U);
    expect_real_paging(report);

    const replay::Outcome replayed = replay::run({.path = path,
                                                  .budget = replay::BudgetChoice{25, true},
                                                  .gpu = {vidmm::devices::Driver::host},
                                                  .verify = true});
    EXPECT_TRUE(replayed.passed());
    EXPECT_GT(replayed.verdict.verified_bytes, report.needed_bytes / 2);
    EXPECT_EQ(replayed.trace.frames, report.frames);
    EXPECT_EQ(replayed.trace.submissions, report.submissions);
    EXPECT_EQ(replayed.trace.discards, report.discards);
    EXPECT_EQ(replayed.trace.peak_live_bytes, report.needed_bytes);
    EXPECT_EQ(replayed.player.reclaimed_intact + replayed.player.reclaimed_discarded,
              report.shadows_intact + report.shadows_redrawn);
}

TEST(SceneTour, PlantedFaultsChangeThePixels) {
    for (const Fault fault : {Fault::false_intact, Fault::lossy_move}) {
        EXPECT_GT(frames_that_differ(take_tour(generated_gallery(), 25, fault), unlimited_tour()),
                  0U);
    }
}

TEST(SceneTour, AFrameThatIsPutOffIsRecordedAgain) {
    const Toured toured = take_tour(generated_gallery(), 25, Fault::put_offs);
    EXPECT_GT(toured.report.discards, unlimited_tour().report.discards);
    EXPECT_EQ(frames_that_differ(toured, unlimited_tour()), 0U);
}

TEST(SceneTour, RealModelsDrawTheSamePixelsInAQuarterOfTheMemory) {
    const fs::path models = SCENE_MODELS;
    if (!exists(models)) GTEST_SKIP() << models << " is missing";
    const Gallery gallery = build_gallery({load_gltf(models / "FlightHelmet/FlightHelmet.gltf"),
                                           load_gltf(models / "Suzanne/Suzanne.gltf"),
                                           load_gltf(models / "WaterBottle/WaterBottle.gltf")});
    const Toured toured = take_tour(gallery, 25);
    EXPECT_EQ(frames_that_differ(toured, take_tour(gallery, kUnlimited)), 0U);
    expect_real_paging(toured.report);
}

}  // namespace

// The linker gives these names.
extern "C" {
decltype(vidmm_maintain) __real_vidmm_maintain;
decltype(vidmm_reclaim) __real_vidmm_reclaim;
decltype(vidmm_use) __real_vidmm_use;

vidmm_result __wrap_vidmm_maintain(vidmm_manager* mm, uint32_t queue, uint32_t* count,
                                   const vidmm_change** changes) {
    const vidmm_result result = __real_vidmm_maintain(mm, queue, count, changes);
    for (uint32_t i = 0; planted == Fault::lossy_move && i < *count; ++i) {
        // One row of a small mip is lost. Textures that are too small refuse it.
        const vidmm_region row{.mip = 4, .y = 16, .width = 32, .height = 1};
        const std::array<uint32_t, 32> black{};
        vidmm_upload(mm, (*changes)[i].resource, &row, black.data(), sizeof black);
    }
    return result;
}

vidmm_result __wrap_vidmm_reclaim(vidmm_manager* mm, uint32_t count,
                                  const vidmm_resource* resources, vidmm_contents* contents) {
    const vidmm_result result = __real_vidmm_reclaim(mm, count, resources, contents);
    if (planted == Fault::false_intact) *contents = VIDMM_INTACT;
    return result;
}

vidmm_result __wrap_vidmm_use(vidmm_batch batch, uint32_t count, const vidmm_use_item* items,
                              vidmm_binding* bindings) {
    const uint32_t turn = planted == Fault::put_offs ? ++uses % 600 : 0;
    if (turn == 100) return VIDMM_SUBMIT_FIRST;
    if (turn == 400) return VIDMM_MAINTAIN_FIRST;
    return __real_vidmm_use(batch, count, items, bindings);
}
}

}  // namespace scene::test
