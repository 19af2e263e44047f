// Valid programs that sparse buffers cannot serve. The layer says so, and the tier that it names
// serves them.
#include <gmock/gmock.h>

#include "data.hpp"

namespace vidmm::test {
namespace {

const auto kAdvisesSpill = testing::ElementsAre(testing::HasSubstr("`spill`"));

TEST(LayerLimit, AMappedBufferAtTheAlignmentOfASmallOne) {
    for (const bool is_spill : {true, false}) {
        Program program({.paging = is_spill ? "spill" : "buffers"});
        const uint64_t offset = create(program, buffer_info(4)).requirements.alignment;
        Buffer buffer = create(program, buffer_info(2 * kMiB));
        buffer.memory = program.allocate(3 * kMiB, kMappable);
        EXPECT_EQ(vkBindBufferMemory(program.handle, buffer.handle, buffer.memory, offset),
                  is_spill ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY);
        if (is_spill) continue;
        EXPECT_THAT(program.take_lines(), kAdvisesSpill);
    }
}

// The thread that binds is the one that will release the queue, so no page can move for it.
TEST(LayerLimit, AliasingWhileAQueueIsHeld) {
    for (const bool is_spill : {true, false}) {
        Program program({.paging = is_spill ? "spill" : "buffers",
                         .profile = "nvidia-bar",
                         .has_host_signals = true},
                        {.queues = {0, 0}});
        const Buffer live = filled(program, buffer_info(2 * kMiB));
        Buffer gone = filled(program, buffer_info(2 * kMiB));
        gone.handle = {};
        Buffer heir = create(program, buffer_info(4 * kKiB));
        Buffer alias = create(program, buffer_info(4 * kKiB));
        heir.pattern = gone.pattern;
        alias.pattern = live.pattern;

        const auto gate = program.timeline();
        program.submit(VK_NULL_HANDLE, {.queue = 1, .wait = {gate, 1}, .signal = {gate, 2}});
        bind(program, heir, gone.memory);
        const std::vector<std::string> warning =
            is_spill ? std::vector<std::string>{} : program.take_lines();
        const VkResult result = vkBindBufferMemory(program.handle, alias.handle, live.memory, 0);
        program.signal({gate, 1});
        program.wait({gate, 2});

        EXPECT_TRUE(is_intact(program, live));
        EXPECT_EQ(result, is_spill ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY);
        if (is_spill) {
            EXPECT_TRUE(is_intact(program, std::vector{heir, alias}));
        } else {
            EXPECT_THAT(warning, kAdvisesSpill);
            EXPECT_THAT(program.take_lines(), kAdvisesSpill);
        }
    }
}

}  // namespace
}  // namespace vidmm::test
