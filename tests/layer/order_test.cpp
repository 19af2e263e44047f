// Moves keep their place among the program's submits, and never close a circle of waits.
#include <gmock/gmock.h>

#include <thread>

#include "kernel.hpp"

namespace vidmm::test {
namespace {

// Families 0 and 1 are graphics and transfer, and 2 is compute. Each has queues to spare.
const Settings kManyQueues{.stress = true, .profile = "nvidia-bar"};

Settings gated(Settings settings) {
    settings.has_host_signals = true;
    return settings;
}

void expect_submits_pass_a_held_queue(const Device& device) {
    Buffer buffer = filled(device, buffer_info(3 * kMiB));
    const Image image = filled(device, image_info(256));
    Stepper stepper(device, buffer);
    const auto gate = device.timeline();
    const auto done = device.fence();
    stepper.submit({.wait = {gate, 1}});
    stepper.submit({.wait = {gate, 2}, .uses_submit2 = true});
    // Nor may making and dropping resources wait for the moves behind the gate.
    for (int i = 0; i < 4; ++i) {
        const Buffer passing = bound(device, buffer_info(2 * kMiB));
        stepper.submit();
    }
    stepper.submit({.fence = done});
    EXPECT_EQ(vkGetFenceStatus(device.handle, done), VK_NOT_READY);
    device.signal({gate, 2});
    device.wait(done);

    const uint64_t moved = buffer.place().moved_bytes;
    stepper.run(3);
    EXPECT_GT(buffer.place().moved_bytes, moved);
    EXPECT_TRUE(is_intact(device, buffer));
    EXPECT_TRUE(is_intact(device, image));
}

TEST(LayerOrder, TheHostMaySignalLate) {
    expect_submits_pass_a_held_queue(Program(gated(kStress)));
}

TEST(LayerOrder, TheHostMaySignalLateWithSeveralQueues) {
    expect_submits_pass_a_held_queue(Program(gated(kManyQueues), {.queues = {0, 0, 1}}));
}

TEST(LayerOrder, AnotherQueueMaySignalLate) {
    const Program program(kManyQueues, {.queues = {0, 0}});
    Buffer buffer = filled(program, buffer_info(3 * kMiB));
    Stepper waiter(program, buffer, Route::set, 0);
    Stepper signaller(program, buffer, Route::set, 1);
    const auto turn = program.timeline();
    for (uint64_t value = 0; value < 12; value += 2) {
        waiter.submit({.wait = {turn, value + 1}, .signal = {turn, value + 2}});
        signaller.submit({.signal = {turn, value + 1}, .uses_submit2 = value % 4 == 0});
        program.wait({turn, value + 2});
    }
    EXPECT_TRUE(is_intact(program, buffer));
    EXPECT_GE(buffer.place().moved_bytes, 3 * buffer.size);
}

// The signal that the first queue waits for is submitted, but behind one that only the host gives,
// after the third queue has finished.
TEST(LayerOrder, AHeldQueueDoesNotHoldAnother) {
    const Program program(gated(kManyQueues), {.queues = {0, 0, 0}});
    Buffer held = filled(program, buffer_info(2 * kMiB));
    Buffer free = bound(program, buffer_info(2 * kMiB));
    Stepper last(program, held, Route::set, 0);
    Stepper first(program, held, Route::set, 1);
    const auto gate = program.timeline();
    const auto turn = program.timeline();
    first.submit({.wait = {gate, 1}, .signal = {turn, 1}});
    last.submit({.wait = {turn, 1}, .signal = {turn, 2}});

    fill(program, free, 2);
    Stepper(program, free, Route::set, 2).run(3);
    EXPECT_TRUE(is_intact(program, free, 2));
    program.signal({gate, 1});
    program.wait({turn, 2});
    EXPECT_TRUE(is_intact(program, held));
}

// Every wait has a signal that is submitted, but the two queues wait for each other.
TEST(LayerOrder, ASignalBehindAWaitDoesNotCount) {
    const Program program(gated(kManyQueues), {.queues = {0, 0, 0}});
    Buffer buffer = bound(program, buffer_info(2 * kMiB));
    const auto one = program.timeline();
    const auto other = program.timeline();
    program.submit(VK_NULL_HANDLE, {.queue = 0, .wait = {one, 1}, .signal = {other, 1}});
    program.submit(VK_NULL_HANDLE, {.queue = 1, .wait = {other, 1}});
    program.submit(VK_NULL_HANDLE, {.queue = 1, .signal = {one, 2}});
    fill(program, buffer, 2);
    EXPECT_TRUE(is_intact(program, buffer, 2));
    program.signal({one, 1});
    program.wait({one, 2});
    check(vkDeviceWaitIdle(program.handle));
}

TEST(LayerOrder, BinarySemaphoresPassWorkBetweenFamilies) {
    const Program program(kManyQueues, {.queues = {0, 2}});
    VkBufferCreateInfo info = buffer_info(3 * kMiB);
    info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    info.queueFamilyIndexCount = 2;
    info.pQueueFamilyIndices = program.families.data();
    Buffer buffer = filled(program, info);
    Stepper graphics(program, buffer, Route::set, 0);
    Stepper compute(program, buffer, Route::set, 1);
    const VkSemaphoreCreateInfo binary{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    const auto there = program.make(vkCreateSemaphore, vkDestroySemaphore, binary);
    const auto back = program.make(vkCreateSemaphore, vkDestroySemaphore, binary);
    graphics.submit({.signal = {there}});
    for (int i = 0; i < 4; ++i) {
        compute.submit({.wait = {there}, .signal = {back}});
        graphics.submit({.wait = {back}, .signal = {there}});
    }
    check(vkDeviceWaitIdle(program.handle));
    EXPECT_TRUE(is_intact(program, buffer));
    EXPECT_TRUE(has_moved(buffer));
}

// Moves are tried while the transfer family owns the image, and while no family does.
TEST(LayerOrder, AnImagePassesBetweenFamilies) {
    const Program program(kManyQueues, {.queues = {0, 1}});
    Image image = bound(program, image_info(256, 0));
    fill(program, image, 1);
    program.run_empty(2);
    EXPECT_TRUE(is_intact(program, image, 1));

    VkImageMemoryBarrier handover = layout_barrier(image, image.layout, VK_IMAGE_LAYOUT_GENERAL);
    handover.srcQueueFamilyIndex = 1;
    handover.dstQueueFamilyIndex = 0;
    const Recorder either_half = [&](VkCommandBuffer c) { record_barrier(c, handover); };
    const Commands release = program.record(either_half, 1);
    const Commands acquire = program.record(either_half, 0);
    const auto order = program.timeline();
    program.submit(release, {.queue = 1, .signal = {order, 1}});
    program.run_empty(2);
    program.submit(acquire, {.wait = {order, 1}, .signal = {order, 2}});
    program.wait({order, 2});
    image.layout = handover.newLayout;

    const uint64_t moved = image.place().moved_bytes;
    program.run_empty(2);
    EXPECT_GT(image.place().moved_bytes, moved);
    EXPECT_TRUE(is_intact(program, image));
}

TEST(LayerOrder, EachThreadHasAQueue) {
    const Program program(kManyQueues, {.queues = {0, 0, 2}});
    const auto work = [&](size_t queue) {
        for (int round = 0; round < 3; ++round) {
            Buffer buffer = bound(program, buffer_info(kMiB));
            Image image = bound(program, image_info(128));
            fill(program, buffer, queue);
            fill(program, image, queue);
            Stepper stepper(program, buffer, Route::set, queue);
            for (int i = 0; i < 3; ++i) stepper.submit();
            check(vkQueueWaitIdle(program.queues[queue]));
            EXPECT_TRUE(is_intact(program, buffer, queue));
            EXPECT_TRUE(is_intact(program, image, queue));
        }
    };
    {
        const std::jthread threads[] = {std::jthread(work, 1), std::jthread(work, 2)};
        work(0);
    }
    EXPECT_GE(read_stats().paged_out_bytes, kMiB);
}

// The layer shares the one queue, and must not hold it against the thread that will signal.
TEST(LayerOrder, AThreadBindsWhileAnotherWaitsForTheQueue) {
    const Program program(gated(kStress));
    program.skip_unless_threads_may_signal();
    Buffer buffer = filled(program, buffer_info(2 * kMiB));
    Stepper stepper(program, buffer);
    const auto gate = program.timeline();
    stepper.submit({.wait = {gate, 1}});
    std::vector<Buffer> others;
    {
        const std::jthread waiter([&] { check(vkQueueWaitIdle(program.queues[0])); });
        for (int i = 0; i < 50; ++i) {
            others = {bound(program, buffer_info(2 * kMiB))};
            program.record([](VkCommandBuffer) {});
            std::this_thread::yield();
        }
        program.signal({gate, 1});
    }
    fill(program, others[0]);
    EXPECT_TRUE(is_intact(program, others));
    EXPECT_TRUE(is_intact(program, buffer));
}

// It has one graphics queue, so the layer's own is of another family.
TEST(LayerOrder, PagesOnAnotherFamilyThanTheProgramUses) {
    expect_submits_pass_a_held_queue(
        Program(gated({.stress = true, .profile = "amd-discrete"}), {.queues = {0, 1, 1}}));
}

TEST(LayerOrder, SpillsIfNoQueueIsLeftForIt) {
    Program program({.paging = "all", .budget = 8 * kMiB, .profile = "radv-discrete"},
                    {.queues = {0, 1, 1, 1, 1}});
    EXPECT_TRUE(is_intact(program, several_filled(program, 3, buffer_info(4 * kMiB))));
    EXPECT_EQ(read_stats().paging, "spill");
    EXPECT_GE(read_stats().spilled_bytes, 4 * kMiB);
    EXPECT_THAT(program.take_lines(), testing::ElementsAre(testing::HasSubstr("queue")));
}

}  // namespace
}  // namespace vidmm::test
