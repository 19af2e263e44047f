#include <array>
#include <set>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

TEST(Manager, NamesEveryResult) {
    std::set<std::string> names;
    for (int result = VIDMM_ERROR_LAYOUT_MISMATCH; result <= VIDMM_ABANDONED; ++result) {
        const std::string name = vidmm_result_name(static_cast<vidmm_result>(result));
        EXPECT_TRUE(name.starts_with(result < 0 ? "VIDMM_ERROR_" : "VIDMM_")) << name;
        EXPECT_TRUE(names.insert(name).second) << name;
    }
    EXPECT_NE(vidmm_result_name(static_cast<vidmm_result>(1000)), nullptr);
}

TEST(Manager, CommitsAndSubmitsNothingUntilAsked) {
    devices::Gpu gpu({.driver = Driver::host, .emulate = devices::EmulationOptions{}});
    vidmm_manager_desc desc = gpu.manager_desc();
    desc.struct_size = 0;
    desc.get_device_proc_addr = nullptr;
    vidmm_manager* mm = nullptr;
    ASSERT_EQ(vidmm_create_manager(&desc, &mm), VIDMM_OK);
    EXPECT_EQ(gpu.emulation().objects(ObjectKind::memory).created, 0U);

    vidmm_resource buffer = 0;
    const Bytes bytes = pattern(1, 4 * KiB);
    EXPECT_EQ(create_resource(mm, {}, &buffer), VIDMM_OK);
    EXPECT_EQ(vidmm_upload(mm, buffer, nullptr, bytes.data(), bytes.size()), VIDMM_OK);
    EXPECT_EQ(vidmm_destroy(mm, buffer), VIDMM_OK);
    EXPECT_EQ(vidmm_destroy_manager(mm), VIDMM_OK);
    EXPECT_EQ(gpu.emulation().submits(), 0U);
    gpu.close();
    EXPECT_TRUE(gpu.take_messages().empty());
}

TEST(Manager, IgnoresDestroyingNull) {
    EXPECT_EQ(vidmm_destroy_manager(nullptr), VIDMM_OK);
}

TEST(Manager, ReportsLeaksByNameAndFreesThem) {
    Rig rig;
    rig.create_filled({.name = "forgotten vertices"});
    rig.create({.format = kRgba8, .parent = rig.create_group("flip chain"), .name = "back buffer"});
    rig.destroy(rig.create({.name = "tidy"}));

    std::string report;
    for (const std::string& line : rig.destroy_manager(VIDMM_ERROR_LEAKED)) report += line;
    EXPECT_NE(report.find("forgotten vertices"), std::string::npos) << report;
    EXPECT_NE(report.find("flip chain"), std::string::npos) << report;
    EXPECT_EQ(report.find("tidy"), std::string::npos) << report;
}

TEST(Manager, WaitsForSubmittedWorkWhenDestroyed) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({});
    rig.draw({buffer});
    rig.destroy(buffer);
    ASSERT_GT(rig.host().pending(kGraphics), 0U);

    rig.destroy_manager(VIDMM_OK);
    EXPECT_EQ(rig.host().pending(kGraphics), 0U);
}

TEST(Manager, KeepsTheLastErrorOfEachThreadAndCutsItToFit) {
    Rig rig;
    const vidmm_resource mine = rig.create({.name = "mine"});
    const vidmm_resource theirs = rig.create({.name = "theirs"});
    vidmm_buffer_range range{};
    REFUSED(VIDMM_ERROR_NOT_PINNED, "mine", vidmm_get_buffer(rig.mm, mine, &range));
    std::atomic<bool> stop = false;
    const auto fail_elsewhere = [&] {
        REFUSED(VIDMM_ERROR_NOT_PINNED, "theirs", vidmm_get_buffer(rig.mm, theirs, &range));
    };
    run_threads({fail_elsewhere}, stop);

    std::array<char, 256> text{};
    vidmm_last_error(rig.mm, text.data(), text.size());
    const std::string whole = text.data();
    EXPECT_NE(whole.find("mine"), std::string::npos) << whole;

    text.fill('#');
    vidmm_last_error(rig.mm, text.data(), 0);
    EXPECT_EQ(text[0], '#');
    vidmm_last_error(rig.mm, text.data(), 5);
    EXPECT_EQ(text.data(), whole.substr(0, 4));
    EXPECT_EQ(text[5], '#');
}

TEST(Manager, KeepsAccountsThatMatchTheDevice) {
    Rig rig({.profile = Profile::small_bar, .budget = 64 * MiB});
    rig.create({.size = 3 * MiB});
    rig.create({.size = MiB, .intent = VIDMM_INTENT_STREAM});
    rig.create({.size = MiB, .intent = VIDMM_INTENT_READBACK});

    const vidmm_stats stats = rig.stats();
    ASSERT_EQ(stats.heap_count, 3U);
    for (uint32_t heap = 0; heap < stats.heap_count; ++heap) {
        EXPECT_EQ(stats.heaps[heap].committed, rig.emulation().heap_usage(heap).committed);
        EXPECT_GE(stats.heaps[heap].used, MiB);
        EXPECT_LE(stats.heaps[heap].used, stats.heaps[heap].committed);
        EXPECT_EQ(stats.heaps[heap].is_video != 0, heap != 1);
    }
    EXPECT_EQ(stats.video_budget, 64 * MiB);
    EXPECT_EQ(stats.video_committed, rig.video_committed());
    EXPECT_EQ(stats.video_available, 64 * MiB - stats.video_committed);
    EXPECT_EQ(stats.system_committed, rig.emulation().heap_usage(1).committed);
}

TEST_ON_BOTH(Rig, NoticesAWrongByteFromTheGpuAndFromADownload) {
    Rig rig({.driver = driver});
    const vidmm_resource buffer = rig.create({});
    rig.emulation().corrupt_copy(1);
    rig.fill(buffer);
    rig.flush();
    Work work(rig);
    work.expect(buffer);
    work.submit();
    rig.drain();
    EXPECT_EQ(rig.take_problems().size(), 1U);
    EXPECT_THROW(rig.verify(buffer), Failure);
}

}  // namespace
}  // namespace vidmm::test
