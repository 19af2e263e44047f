// What each tier does when video memory is short, and which one is chosen.
#include <gmock/gmock.h>

#include "kernel.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kSmallHeap = 16 * kMiB;

class LayerTier : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, LayerTier, testing::Values("spill", "buffers", "all"),
                         [](const auto& info) { return info.param; });

TEST_P(LayerTier, HoldsMoreThanTheHeap) {
    const Program program({.paging = GetParam(), .video_memory = kSmallHeap});
    auto buffers = several_filled(program, 3, buffer_info(4 * kMiB));
    const auto images = several_filled(program, 3, image_info(1024));
    const auto small = several_filled(program, 3, buffer_info(256 * kKiB));
    for (Buffer& buffer : buffers) Stepper(program, buffer).run(3);
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_TRUE(is_intact(program, images));
    EXPECT_TRUE(is_intact(program, small));

    const Stats stats = read_stats();
    EXPECT_EQ(stats.paging, GetParam());
    EXPECT_GE(stats.spilled_bytes, 8 * kMiB);
    EXPECT_GE(stats.peak_local_bytes, kSmallHeap / 2);
    EXPECT_LE(stats.peak_local_bytes, kSmallHeap);
    EXPECT_EQ(buffers[0].place().is_sparse, GetParam() != "spill");
    EXPECT_EQ(images[0].place().is_sparse, GetParam() == "all");
    EXPECT_EQ(small[0].place().is_sparse, GetParam() == "all");
    if (GetParam() == "spill") {
        EXPECT_EQ(stats.moved_bytes(), 0);
    }
}

TEST_P(LayerTier, KeepsToTheBudgetThatItTells) {
    const uint64_t budget = 12 * kMiB;
    const Program program({.paging = GetParam(), .budget = budget},
                          {.extensions = {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME}});
    auto buffers = several_filled(program, 3, buffer_info(4 * kMiB));
    const auto images = several_filled(program, 2, image_info(1024));
    Stepper(program, buffers.back()).run(20);
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_TRUE(is_intact(program, images));

    VkPhysicalDeviceMemoryBudgetPropertiesEXT told{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             &told};
    vkGetPhysicalDeviceMemoryProperties2(program.physical, &memory);
    EXPECT_EQ(told.heapBudget[0], budget);
    EXPECT_GT(told.heapBudget[1], 1024 * kMiB);

    const Stats stats = read_stats();
    const uint64_t real_peak = witness::usage_of(program.handle).peak_video_bytes;
    EXPECT_EQ(stats.budget_bytes, budget);
    EXPECT_EQ(stats.peak_local_bytes, real_peak);
    EXPECT_LE(real_peak, budget);
    EXPECT_GE(real_peak, budget / 2);
}

TEST_P(LayerTier, LeavesAloneWhatFits) {
    const Program program({.paging = GetParam()});
    auto buffers = several_filled(program, 2, buffer_info(4 * kMiB));
    const Image image = filled(program, image_info(512));
    Stepper(program, buffers[1]).run(20);
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_TRUE(is_intact(program, image));
    for (const witness::Place& place : {buffers[0].place(), buffers[1].place(), image.place()}) {
        EXPECT_EQ(place.video_share, 1);
        EXPECT_EQ(place.moved_bytes, 0);
    }
    EXPECT_EQ(read_stats().spilled_bytes, 0);
    EXPECT_EQ(read_stats().moved_bytes(), 0);
}

// Depth fits no other memory, and textures have come first.
TEST_P(LayerTier, KeepsRoomForAttachments) {
    const Program program({.paging = GetParam(), .video_memory = kSmallHeap});
    const auto textures = several_filled(program, 20, image_info(512));
    const Image depth = filled(program, depth_info(512));
    const Image color = filled(program, image_info(256, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT));
    EXPECT_EQ(depth.place().video_share, 1);
    EXPECT_EQ(color.place().video_share, 1);
    EXPECT_TRUE(is_intact(program, depth));
    EXPECT_TRUE(is_intact(program, color));
    EXPECT_TRUE(is_intact(program, textures));
}

TEST_P(LayerTier, KeepsRoomForALateDepthBuffer) {
    const Program program({.paging = GetParam(), .video_memory = kSmallHeap});
    const Image first = filled(program, depth_info(256));
    const auto targets =
        several_filled(program, 20, image_info(512, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT));
    const Image late = filled(program, depth_info(1024));
    EXPECT_TRUE(is_intact(program, first));
    EXPECT_TRUE(is_intact(program, targets));
    EXPECT_TRUE(is_intact(program, late));
}

// Each kind of image has system types of its own there, and none of them can be mapped.
TEST_P(LayerTier, SpillsToTheTypeThatTheResourceTakes) {
    const Program program(
        {.paging = GetParam(), .profile = "nvidia-linux", .video_memory = kSmallHeap});
    const auto images = several_filled(program, 5, image_info(1024));
    const auto buffers = several_filled(program, 2, buffer_info(4 * kMiB));
    EXPECT_TRUE(is_intact(program, images));
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_GE(read_stats().spilled_bytes, 12 * kMiB);
}

// Mappable video memory is a heap of its own there.
TEST(LayerRoom, TheBudgetCoversBothVideoHeaps) {
    const uint64_t budget = 12 * kMiB;
    const Program program({.budget = budget, .profile = "small-bar"});
    std::vector<Buffer> buffers;
    for (const VkMemoryPropertyFlags flags : {kMappable, 0U, 0U, 0U, kMappable, kMappable})
        buffers.push_back(filled(program, buffer_info(4 * kMiB), kVideo | flags));
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_LE(witness::usage_of(program.handle).peak_video_bytes, budget);
}

TEST(LayerOff, OnlyObserves) {
    const Program program({.paging = "off", .video_memory = kSmallHeap});
    const auto buffers = several_filled(program, 3, buffer_info(4 * kMiB));
    const VkMemoryAllocateInfo more{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 8 * kMiB,
                                    program.memory_type(kVideo)};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    EXPECT_EQ(vkAllocateMemory(program.handle, &more, nullptr, &memory),
              VK_ERROR_OUT_OF_DEVICE_MEMORY);
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_FALSE(buffers[0].place().is_sparse);

    const Stats stats = read_stats();
    EXPECT_EQ(stats.paging, "off");
    EXPECT_EQ(stats.submissions, 6);
    EXPECT_EQ(stats.peak_local_bytes, 12 * kMiB);
    EXPECT_EQ(stats.spilled_bytes + stats.moved_bytes(), 0);
}

TEST(LayerAuto, ChoosesByTheGpuAndTheBudget) {
    const auto choice = [](const std::string& profile, uint64_t budget) {
        const VkDriverId driver =
            profile == "radv-discrete" ? VK_DRIVER_ID_MESA_RADV : VkDriverId{};
        const Program program({.budget = budget, .profile = profile, .driver = driver});
        EXPECT_TRUE(is_intact(program, filled(program, buffer_info(2 * kMiB))));
        return read_stats().paging;
    };
    // Which of the two depends on how fast the binds are.
    const auto pages = testing::AnyOf("spill", "buffers");
    EXPECT_THAT(choice("discrete", 0), pages);
    EXPECT_THAT(choice("discrete", kSmallHeap), pages);
    for (const char* profile : {"integrated", "radv-discrete"})
        EXPECT_EQ(choice(profile, 0), "off") << profile;
    EXPECT_THAT(choice("radv-discrete", kSmallHeap), pages);
    EXPECT_THAT(choice("integrated", kSmallHeap), pages);
}

// There is nowhere to spill to, and failing would be less safe than no layer.
TEST(LayerAuto, PassesTheBudgetOfAnIntegratedGpu) {
    Program program({.budget = 4 * kMiB, .profile = "integrated"});
    EXPECT_TRUE(is_intact(program, several_filled(program, 3, buffer_info(4 * kMiB))));
    EXPECT_THAT(program.take_lines(), testing::ElementsAre(testing::HasSubstr("budget")));
}

TEST(LayerRoom, PagesMakeWayForDepth) {
    const Program program({.paging = "all", .video_memory = kSmallHeap});
    const auto buffers = several_filled(program, 4, buffer_info(4 * kMiB));
    const auto depths = several_filled(program, 5, depth_info(1024));
    EXPECT_TRUE(is_intact(program, depths));
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_GE(read_stats().paged_out_bytes, 4 * kMiB);
}

// Such an image is plain in this tier, and needs its room at once.
TEST(LayerRoom, PagesMakeWayForPlainDepth) {
    const Program program({.paging = "buffers", .video_memory = kSmallHeap});
    const auto buffers = several_filled(program, 4, buffer_info(4 * kMiB));
    const Image depth = filled(program, depth_info(2048));
    EXPECT_TRUE(is_intact(program, depth));
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_GE(read_stats().paged_out_bytes, 2 * kMiB);
}

TEST(LayerRoom, DepthPassesTheBudgetSoonerThanFail) {
    Program program({.paging = "spill", .budget = 4 * kMiB});
    EXPECT_TRUE(is_intact(program, several_filled(program, 3, depth_info(1024))));
    EXPECT_GE(read_stats().peak_local_bytes, 6 * kMiB);
    EXPECT_THAT(program.take_lines(), testing::ElementsAre(testing::HasSubstr("budget")));
}

TEST(LayerRoom, ABufferLargerThanTheBudgetIsPartlyResident) {
    const Program program({.paging = "buffers", .budget = 8 * kMiB});
    Buffer buffer = filled(program, buffer_info(16 * kMiB));
    Stepper(program, buffer).run(20);
    EXPECT_TRUE(is_intact(program, buffer));
    EXPECT_THAT(buffer.place().video_share, testing::AllOf(testing::Ge(0.25), testing::Le(0.5)));
}

}  // namespace
}  // namespace vidmm::test
