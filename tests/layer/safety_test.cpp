// What works without paging works with it. The tier `off` shows that each program is sound.
#include <thread>

#include "kernel.hpp"

namespace vidmm::test {
namespace {

class LayerSafety : public testing::TestWithParam<std::string> {
protected:
    static Settings settings(const char* profile = "discrete") {
        return {.paging = GetParam(), .profile = profile, .video_memory = 16 * kMiB};
    }
};

INSTANTIATE_TEST_SUITE_P(, LayerSafety, testing::Values("off", "auto", "all"),
                         [](const auto& info) { return info.param; });

TEST_P(LayerSafety, DepthFillsTheHeap) {
    const Program program(settings());
    const auto small = several_filled(program, 3, depth_info(128));
    const auto large = several_filled(program, 7, depth_info(1024));
    const auto medium = several_filled(program, 3, depth_info(512));
    EXPECT_TRUE(is_intact(program, small));
    EXPECT_TRUE(is_intact(program, large));
    EXPECT_TRUE(is_intact(program, medium));
}

// The passes of a frame share memory so that they fit.
TEST_P(LayerSafety, AliasedAttachmentsTakeTheirMemoryOnce) {
    const Program program(settings());
    const Memory memory = program.allocate(12 * kMiB);
    Buffer buffer = create(program, buffer_info(2 * kMiB));
    bind(program, buffer, memory);
    fill(program, buffer);
    std::vector<Image> depths(3);
    for (Image& depth : depths) {
        depth = create(program, depth_info(2048));
        bind(program, depth, memory, 2 * kMiB);
    }
    fill(program, depths.back());
    EXPECT_TRUE(is_intact(program, depths.back()));
    EXPECT_TRUE(is_intact(program, buffer));
}

TEST_P(LayerSafety, DepthJoinsAnAllocationOfOtherResources) {
    const Program program(settings());
    const Memory memory = program.allocate(15 * kMiB);
    Buffer large = create(program, buffer_info(4 * kMiB));
    Buffer small = create(program, buffer_info(kKiB));
    Image texture = create(program, image_info(512));
    Image depth = create(program, depth_info(2048));
    bind(program, large, memory);
    fill(program, large);
    bind(program, small, memory, 4 * kMiB);
    bind(program, texture, memory, 5 * kMiB);
    bind(program, depth, memory, 7 * kMiB);
    fill(program, texture);
    fill(program, depth);
    EXPECT_TRUE(is_intact(program, large));
    EXPECT_TRUE(is_intact(program, texture));
    EXPECT_TRUE(is_intact(program, depth));
}

TEST_P(LayerSafety, FreedMemoryComesBackWithoutASubmit) {
    const Program program(settings());
    for (int round = 0; round < 4; ++round) {
        const Buffer large = bound(program, buffer_info(12 * kMiB));
        Buffer small = create(program, buffer_info(kKiB));
        bind(program, small, large.memory);
    }
    const std::vector depths{bound(program, depth_info(2048)), bound(program, depth_info(1920))};
    for (const Image& depth : depths) EXPECT_EQ(depth.place().video_share, 1);
}

// Vulkan promises that buffers of the same usage and flags have the same alignment.
TEST_P(LayerSafety, OneBufferTellsTheAlignmentOfAll) {
    const Program program(settings());
    const uint64_t alignment = create(program, buffer_info(4)).requirements.alignment;
    Buffer buffer = create(program, buffer_info(2 * kMiB));
    bind(program, buffer, program.allocate(3 * kMiB), alignment);
    fill(program, buffer);
    EXPECT_TRUE(is_intact(program, buffer));
}

// No page can move while one of several queues waits for the host.
TEST_P(LayerSafety, ABufferJoinsAnotherOnceAHeldQueueGoesOn) {
    const Program program({.paging = GetParam(), .profile = "nvidia-bar", .has_host_signals = true},
                          {.queues = {0, 0}});
    program.skip_unless_threads_may_signal();
    const Buffer whole = filled(program, buffer_info(4 * kMiB));
    Buffer part = create(program, buffer_info(4 * kKiB));
    part.pattern = whole.pattern.from(kMiB);
    const auto gate = program.timeline();
    program.submit(VK_NULL_HANDLE, {.queue = 1, .wait = {gate, 1}, .signal = {gate, 2}});
    std::jthread opener([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        program.signal({gate, 1});
    });
    bind(program, part, whole.memory, kMiB);
    opener.join();
    program.wait({gate, 2});
    EXPECT_TRUE(is_intact(program, part));
}

TEST_P(LayerSafety, MappableVideoMemoryHasAddresses) {
    const Program program(settings("rebar"), needs_of(Route::address));
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    Buffer buffer =
        filled(program, buffer_info(2 * kMiB, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT),
               kVideo | kMappable, &flags);
    Stepper(program, buffer, Route::address).run();
    EXPECT_TRUE(buffer.pattern.matches(program.map(buffer.memory), buffer.size));
}

}  // namespace
}  // namespace vidmm::test
