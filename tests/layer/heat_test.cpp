// Each way to use a resource keeps its data right, and brings it to video memory.
#include "kernel.hpp"

namespace vidmm::test {
namespace {

const Settings kCrowded{.paging = "all", .video_memory = 16 * kMiB};

// Leaves no video memory for what is bound next.
std::vector<Buffer> crowd(const Device& device) {
    return several_filled(device, 4, buffer_info(4 * kMiB));
}

using NamedRoute = std::pair<Route, const char*>;

const NamedRoute kTrackedRoutes[] = {
    {Route::set, "Set"},
    {Route::copied_set, "CopiedSet"},
    {Route::dynamic_offset, "DynamicOffset"},
    {Route::update_template, "Template"},
    {Route::push, "Push"},
    {Route::pushed_template, "PushedTemplate"},
    {Route::secondary, "Secondary"},
    {Route::update_after_bind, "UpdateAfterBind"},
};

class LayerRoute : public testing::TestWithParam<NamedRoute> {};
class LayerTrackedRoute : public LayerRoute {};

std::string route_name(const testing::TestParamInfo<NamedRoute>& info) {
    return info.param.second;
}

INSTANTIATE_TEST_SUITE_P(, LayerTrackedRoute, testing::ValuesIn(kTrackedRoutes), route_name);
INSTANTIATE_TEST_SUITE_P(, LayerRoute,
                         testing::Values(NamedRoute{Route::set, "Set"},
                                         NamedRoute{Route::secondary, "Secondary"},
                                         NamedRoute{Route::update_after_bind, "UpdateAfterBind"},
                                         NamedRoute{Route::descriptor_buffer, "DescriptorBuffer"},
                                         NamedRoute{Route::address, "Address"}),
                         route_name);

// The command buffer is recorded before the moves, and is pending several times during them.
TEST_P(LayerRoute, SurvivesMoves) {
    const Route route = GetParam().first;
    const Program program(kStress, needs_of(route));
    Buffer buffer = buffer_for(program, route, 3 * kMiB);
    Stepper stepper(program, buffer, route);
    fill(program, buffer);
    stepper.run(3);
    for (int i = 0; i < 4; ++i) stepper.submit({.uses_submit2 = i % 2 == 0});
    EXPECT_TRUE(is_intact(program, buffer));
    EXPECT_GE(buffer.place().moved_bytes, 3 * buffer.size);
    EXPECT_GE(read_stats().paged_in_bytes, buffer.size);
    EXPECT_GE(read_stats().paged_out_bytes, buffer.size);
}

TEST_P(LayerTrackedRoute, BringsTheHotBufferIn) {
    const Route route = GetParam().first;
    const Program program(kCrowded, needs_of(route));
    const auto cold = crowd(program);
    Buffer hot = filled(program, buffer_info(4 * kMiB));
    const Buffer idle = filled(program, buffer_info(4 * kMiB));
    program.run_empty(3);
    ASSERT_EQ(hot.place().video_share, 0);

    Stepper stepper(program, hot, route);
    EXPECT_TRUE(comes_in(hot, [&] { stepper.run(); }));
    EXPECT_EQ(idle.place().video_share, 0);
    EXPECT_TRUE(is_intact(program, hot));
    EXPECT_TRUE(is_intact(program, cold));
    EXPECT_GE(read_stats().paged_in_bytes, hot.size);
}

TEST(LayerHeat, OnlyTheNamedRangeComesIn) {
    const Program program(kCrowded);
    const auto cold = crowd(program);
    Buffer large = filled(program, buffer_info(8 * kMiB));
    const auto share = [&](uint64_t offset, uint64_t size) {
        return witness::place_of(large.handle.number(), offset, size).video_share;
    };
    Stepper stepper(program, large, Route::set, 0, 6 * kMiB);
    for (int i = 0; i < 500 && share(6 * kMiB, 2 * kMiB) < 1; ++i) stepper.run();
    EXPECT_EQ(share(6 * kMiB, 2 * kMiB), 1);
    EXPECT_EQ(share(0, 6 * kMiB), 0);
}

TEST(LayerHeat, BringsTheSampledImageIn) {
    const Program program(kCrowded);
    const auto cold = crowd(program);
    const Image hot = filled(program, image_info(1024));
    ASSERT_EQ(hot.place().video_share, 0);
    const Fetcher fetcher(program, hot);
    EXPECT_TRUE(comes_in(hot, [&] { fetcher.glance(); }));
    EXPECT_TRUE(fetcher.reads_pattern());
    EXPECT_TRUE(is_intact(program, cold));
}

TEST(LayerHeat, BringsVerticesAndAttachmentsIn) {
    const Program program(kCrowded);
    const auto cold = crowd(program);
    const Buffer vertices =
        filled(program, buffer_info(2 * kMiB, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT));
    const Buffer indices = filled(program, buffer_info(2 * kMiB, VK_BUFFER_USAGE_INDEX_BUFFER_BIT));
    Image target = filled(program, image_info(1024, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT));
    program.run([&](VkCommandBuffer c) { change_layout(c, target, VK_IMAGE_LAYOUT_GENERAL); });
    ASSERT_EQ(
        vertices.place().video_share + indices.place().video_share + target.place().video_share, 0);

    const auto view = view_of(program, target);
    const VkRenderingAttachmentInfo color{VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, nullptr,
                                          view, target.layout};
    const VkRenderingInfo pass{
        VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, 0, {{}, {8, 8}}, 1, 0, 1, &color};
    const Commands frame = program.record([&](VkCommandBuffer commands) {
        const VkDeviceSize start = 0;
        vkCmdBeginRendering(commands, &pass);
        vkCmdBindVertexBuffers(commands, 0, 1, &vertices.handle.handle, &start);
        vkCmdBindIndexBuffer(commands, indices.handle, start, VK_INDEX_TYPE_UINT32);
        vkCmdEndRendering(commands);
    });
    const auto draw = [&] { program.run(frame); };
    EXPECT_TRUE(comes_in(target, draw) && is_intact(program, target));
    EXPECT_TRUE(comes_in(vertices, draw) && is_intact(program, vertices));
    EXPECT_TRUE(comes_in(indices, draw) && is_intact(program, indices));
}

// This driver pages by priorities, and the program sets none.
TEST(LayerHeat, BecomesPrioritiesWhereNothingMoves) {
    const Program program({.paging = "spill", .profile = "nvidia-bar"});
    Buffer first = filled(program, buffer_info(kMiB));
    Buffer second = filled(program, buffer_info(kMiB));
    for (const auto& [hot, cold] : {std::pair(&first, &second), std::pair(&second, &first)}) {
        Stepper stepper(program, *hot);
        for (int i = 0; i < 2000 && hot->place().priority <= cold->place().priority; ++i)
            stepper.run();
        EXPECT_GT(hot->place().priority, cold->place().priority);
    }
}

TEST(LayerHeat, ACommandBufferForgetsWhatItUsedBefore) {
    const Program program(kCrowded);
    const auto cold = crowd(program);
    const Buffer before = bound(program, buffer_info(2 * kMiB));
    const Buffer now = bound(program, buffer_info(2 * kMiB));
    const auto clear = [](const Buffer& buffer) {
        return [&](VkCommandBuffer c) { vkCmdFillBuffer(c, buffer.handle, 0, buffer.size, 0); };
    };
    const Commands commands = program.record(clear(before));
    program.record_again(commands, clear(now));
    program.run(commands);
    EXPECT_TRUE(comes_in(now, [&] { program.run(commands); }));
    EXPECT_EQ(before.place().video_share, 0);
}

// Heat that nobody can see must not lose to heat that has long been gone.
TEST(LayerHeat, WhatIsReachedByAddressStaysWarm) {
    const Program program(kCrowded, needs_of(Route::address));
    const auto cold = crowd(program);
    Buffer hot = buffer_for(program, Route::address, 4 * kMiB);
    fill(program, hot);
    Stepper stepper(program, hot, Route::address);
    EXPECT_TRUE(comes_in(hot, [&] { stepper.run(); }));
    EXPECT_TRUE(is_intact(program, hot));
}

TEST(LayerHeat, HotDataReturnsWhenMemoryIsFreed) {
    const Program program({.paging = "buffers", .video_memory = 16 * kMiB});
    auto pinned = several_filled(program, 16, image_info(512));
    Buffer hot = filled(program, buffer_info(8 * kMiB));
    Stepper stepper(program, hot);
    stepper.run(20);
    EXPECT_LT(hot.place().video_share, 0.5);

    pinned.clear();
    EXPECT_TRUE(comes_in(hot, [&] { stepper.run(); }));
    EXPECT_TRUE(is_intact(program, hot));
    EXPECT_GE(read_stats().paged_in_bytes, hot.size / 2);
}

// Paging in whatever is named would move all of it in each round.
TEST(LayerHeat, EvenUseOfTooMuchDoesNotThrash) {
    const Program program(kCrowded);
    auto buffers = several_filled(program, 6, buffer_info(4 * kMiB));
    std::vector<Stepper> steppers;
    steppers.reserve(buffers.size());
    for (Buffer& buffer : buffers) steppers.emplace_back(program, buffer);
    for (int round = 0; round < 30; ++round) {
        for (Stepper& stepper : steppers) stepper.run();
    }
    EXPECT_LE(read_stats().moved_bytes(), 24 * kMiB);
    EXPECT_TRUE(is_intact(program, buffers));
}

}  // namespace
}  // namespace vidmm::test
