// Resources on the same memory see each other's bytes, whatever was moved before.
#include "kernel.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kLarge = 4 * kMiB;
constexpr uint64_t kTiny = 16 * kKiB;  // Never made sparse.

// A buffer on part of another's memory, which expects that one's bytes.
Buffer alias_of(const Device& device, const Buffer& other, uint64_t offset, uint64_t size) {
    Buffer alias = create(device, buffer_info(size));
    bind(device, alias, other.memory, offset);
    alias.pattern = other.pattern.from(offset);
    return alias;
}

// Writes through `whole`, which begins `offset` bytes before `part`.
void expect_shared(const Device& device, Buffer& whole, Buffer& part, uint64_t offset) {
    fill(device, whole);
    Stepper(device, whole).run(2);
    part.pattern = whole.pattern.from(offset);
    const uint64_t moved = whole.place().moved_bytes + part.place().moved_bytes;
    EXPECT_TRUE(is_intact(device, part));
    EXPECT_TRUE(is_intact(device, whole));
    EXPECT_EQ(whole.place().moved_bytes + part.place().moved_bytes, moved);
}

TEST(LayerAliasing, ABufferJoinsOneWhoseDataHasMoved) {
    const Program program(kStress);
    for (const uint64_t size : {kTiny, 2 * kMiB}) {
        // The data lies in each kind of memory once.
        for (const int submits : {1, 2}) {
            Buffer whole = filled(program, buffer_info(kLarge));
            program.run_empty(submits);
            EXPECT_TRUE(has_moved(whole));
            Buffer part = alias_of(program, whole, kMiB, size);
            EXPECT_TRUE(is_intact(program, part));
            EXPECT_TRUE(is_intact(program, whole));
            expect_shared(program, whole, part, kMiB);
        }
    }
}

TEST(LayerAliasing, ABufferJoinsOneThatIsInUse) {
    const Program program({.stress = true, .has_host_signals = true});
    Buffer whole = filled(program, buffer_info(kLarge));
    Stepper stepper(program, whole);
    const auto gate = program.timeline();
    stepper.submit({.wait = {gate, 1}});
    stepper.submit();
    const Buffer part = alias_of(program, whole, kMiB, kTiny);
    program.signal({gate, 1});
    EXPECT_TRUE(is_intact(program, part));
    EXPECT_TRUE(is_intact(program, whole));
}

TEST(LayerAliasing, BuffersOverlapBeforeTheirFirstUse) {
    const Program program(kStress);
    for (const uint64_t size : {kTiny, 2 * kMiB}) {
        Buffer whole = bound(program, buffer_info(kLarge));
        Buffer part = alias_of(program, whole, kMiB, size);
        expect_shared(program, whole, part, kMiB);
    }
}

TEST(LayerAliasing, ALargeBufferCoversASmallOne) {
    const Program program(kStress);
    Buffer part = create(program, buffer_info(kTiny));
    bind(program, part, program.allocate(kLarge), kMiB);
    fill(program, part);
    Buffer whole = alias_of(program, part, 0, kLarge);
    program.run_empty(2);
    EXPECT_TRUE(is_intact(program, part));
    expect_shared(program, whole, part, kMiB);
}

TEST(LayerAliasing, ABufferFindsWhatADestroyedOneLeft) {
    const Program program(kStress);
    for (const uint64_t size : {kTiny, 2 * kMiB}) {
        Buffer gone = filled(program, buffer_info(kLarge));
        program.run_empty(1);
        gone.handle = {};
        program.run_empty(2);
        EXPECT_TRUE(is_intact(program, alias_of(program, gone, kMiB, size)));
    }
}

TEST(LayerAliasing, TwinImagesAgree) {
    const Program program(kStress);
    VkImageCreateInfo info = image_info(512);
    info.flags = VK_IMAGE_CREATE_ALIAS_BIT;
    for (const bool is_first_destroyed : {false, true}) {
        Image first = filled(program, info);
        program.run_empty(1);
        EXPECT_TRUE(has_moved(first));
        if (is_first_destroyed) first.handle = {};
        // Validation does not know that a twin shares the layout. On lavapipe this loses nothing.
        Image twin = create(program, info);
        bind(program, twin, first.memory);
        program.run([&](VkCommandBuffer c) { change_layout(c, twin, first.layout); });
        twin.pattern = first.pattern;
        EXPECT_TRUE(is_intact(program, twin));
        if (is_first_destroyed) continue;

        fill(program, twin);
        program.run_empty(2);
        first.pattern = twin.pattern;
        EXPECT_TRUE(is_intact(program, first));
    }
}

// As the passes of a frame share one range. Each owns it from its first write.
TEST(LayerAliasing, AnImageAndABufferTakeTurns) {
    const Program program(kStress);
    Buffer buffer = filled(program, buffer_info(kLarge));
    Image image = create(program, image_info(512));
    bind(program, image, buffer.memory, kMiB);
    for (int round = 0; round < 2; ++round) {
        image.layout = VK_IMAGE_LAYOUT_UNDEFINED;
        fill(program, image);
        EXPECT_TRUE(is_intact(program, image));
        fill(program, buffer);
        EXPECT_TRUE(is_intact(program, buffer));
    }
}

TEST(LayerAliasing, AnImageThatCameWhileAQueueWasHeldStopsNoAlias) {
    const Program program({.paging = "buffers", .profile = "nvidia-bar", .has_host_signals = true},
                          {.queues = {0, 0}});
    Buffer whole = create(program, buffer_info(2 * kMiB));
    bind(program, whole, program.allocate(kLarge));
    fill(program, whole);
    const auto gate = program.timeline();
    program.submit(VK_NULL_HANDLE, {.queue = 1, .wait = {gate, 1}, .signal = {gate, 2}});
    Image image = create(program, image_info(256));
    bind(program, image, whole.memory, 2 * kMiB);
    program.signal({gate, 1});
    program.wait({gate, 2});
    fill(program, image);

    EXPECT_TRUE(is_intact(program, alias_of(program, whole, kMiB, kTiny)));
    EXPECT_TRUE(is_intact(program, image));
}

// The image cannot come into the allocation's pinned memory while a queue is held.
TEST(LayerAliasing, AnImageDoesNotLandOnTheBufferThatTookItsPlace) {
    const Program program({.paging = "all", .profile = "nvidia-bar", .has_host_signals = true},
                          {.queues = {0, 0}});
    const Image image = filled(program, image_info(256));
    const auto gate = program.timeline();
    program.submit(VK_NULL_HANDLE, {.queue = 1, .wait = {gate, 1}, .signal = {gate, 2}});
    Buffer first = create(program, buffer_info(kTiny));
    bind(program, first, image.memory);
    program.signal({gate, 1});
    program.wait({gate, 2});
    fill(program, first);

    Buffer second = create(program, buffer_info(kTiny));
    bind(program, second, image.memory, 64 * kKiB);
    EXPECT_TRUE(is_intact(program, first));
}

}  // namespace
}  // namespace vidmm::test
