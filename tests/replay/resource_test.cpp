// Every kind of resource and write that a trace can hold survives a replay.
#include "replay/script.hpp"
#include "trace/image.hpp"

namespace vidmm::trace::replay::test {
namespace {

using Kinds = OnBothDevices;
VIDMM_ON_BOTH_DEVICES(Kinds);

TEST_P(Kinds, ImagesSurviveWritesAndPaging) {
    const CreateImage images[] = {
        {1, {VK_FORMAT_R8G8B8A8_UNORM, 257, 129, 1, 9}},
        {2, {VK_FORMAT_BC7_UNORM_BLOCK, 130, 130, 1, 8, 6}},
        {3, {VK_FORMAT_R16G16B16A16_SFLOAT, 33, 20, 17, 3}},
        {4, {VK_FORMAT_D32_SFLOAT_S8_UINT, 200, 100}, true},
        {5, {VK_FORMAT_D24_UNORM_S8_UINT, 63, 65, 1, 1, 2}, true},
        {6, {VK_FORMAT_D16_UNORM, 31, 33}, true},
        {7, {VK_FORMAT_B10G11R11_UFLOAT_PACK32, 160, 120}, true},
        {8, {VK_FORMAT_R8_UNORM, 19, 17, 1, 5, 3}},
    };
    Script script;
    uint64_t bytes = 0;
    for (const CreateImage& image : images) {
        script.add(image);
        bytes += image_bytes(image.shape);
    }
    // Using this one sends all the others out.
    script.add(CreateBuffer{9, 4 * kMiB});
    for (uint32_t round = 0; round < 3; ++round) {
        for (const CreateImage& image : images) {
            const Box box{4 * round, 4, 0, 8, 8, 1};
            script.add(Write{.id = image.id, .layer = image.shape.layers - 1, .box = box});
            script.use({}, {image.id});
        }
        script.frame().use({9}).frame();
    }
    const Outcome outcome = script.replay(checked(GetParam(), 4 * kMiB, Residence::required));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_GE(outcome.manager.paged_in_bytes, 2 * bytes);
    EXPECT_GE(outcome.verdict.verified_bytes, 5 * bytes);
}

TEST_P(Kinds, EachUseOfADynamicImageSeesItsOwnVersion) {
    Script script;
    script.add(CreateImage{.id = 1, .shape = {VK_FORMAT_R8G8B8A8_UNORM, 64, 32}, .dynamic = true});
    for (int frame = 0; frame < 5; ++frame) {
        script.add(Write{1, WriteMode::discard}).use({1});
        script.add(Write{.id = 1, .mode = WriteMode::discard, .box = {8, 8, 0, 4, 4, 1}});
        script.add(Write{.id = 1, .mode = WriteMode::no_overwrite, .box = {0, 0, 0, 2, 2, 1}});
        script.use({1}).frame();
    }
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.verdict.verified_bytes, 5 * 64 * 32 * 4 + 6 * (16 + 4) * 4U);
}

TEST_P(Kinds, ADynamicBufferIsReadAgainInEachBatchThatUsesIt) {
    Script script;
    script.add(CreateBuffer{1, 1000, true}).add(Write{1, WriteMode::discard}).cycle(1, 7);
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.verdict.verified_bytes, 8 * 1000U);
}

TEST_P(Kinds, ARingThatWrapsWithoutADiscardIsNoMismatch) {
    Script script;
    script.add(CreateBuffer{1, 1024, true});
    for (uint64_t turn = 0; turn < 40; ++turn) {
        script.add(Write{1, WriteMode::no_overwrite, turn % 4 * 256, 256}).use({1});
        if (turn % 3 == 0) script.frame();
    }
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.manager.cpu_waits, 0U);
    EXPECT_GE(outcome.verdict.verified_bytes, 40 * 256U);
}

TEST_P(Kinds, ANoOverwriteKeepsTheUnflushedBytesOfADiscardBesideIt) {
    Script script;
    script.add(CreateBuffer{1, 1024, true}).add(Write{1, WriteMode::discard}).use({}, {1}).frame();
    script.add(Write{1, WriteMode::discard, 0, 100}).add(Write{1, WriteMode::no_overwrite, 100, 8});
    script.use({1}).frame();
    Options options = checked(GetParam());
    options.gpu.emulate->profile = devices::Profile::noncoherent;
    EXPECT_TRUE(is_clean(script.replay(options)));
}

TEST_P(Kinds, ResourcesLargerThanTheReadBuffersAreReadInPieces) {
    Script script;
    script.add(CreateBuffer{1, 20 * kMiB + 3}).add(CreateBuffer{2, 20 * kMiB + 1, true});
    script.add(Write{2, WriteMode::discard}).use({2}, {1}).add(Destroy{1}).frame();
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.verdict.verified_bytes, 60 * kMiB + 5);
}

TEST_P(Kinds, AnIdCanBeUsedAgainInsideOneBatch) {
    Script script;
    for (uint64_t size = 100; size < 110; ++size) {
        script.add(CreateBuffer{1, size, size % 2 == 0});
        script.add(Write{1, size % 2 == 0 ? WriteMode::discard : WriteMode::sync});
        script.use({1}).add(Destroy{1});
    }
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.player.splits, 0U);
    EXPECT_GE(outcome.verdict.verified_bytes, 1045U);
}

TEST_P(Kinds, AnImageThatTheDeviceCannotMakeIsNamedWithItsLine) {
    Script script;
    script.add(CreateImage{1, {VK_FORMAT_ASTC_5x5_SFLOAT_BLOCK_EXT, 50, 50}});
    const std::string failure = failure_of(script, checked(GetParam()));
    EXPECT_NE(failure.find(":2: the device cannot make a 50x50x1 image"), std::string::npos)
        << failure;
    EXPECT_EQ(failure.find("try --device host") != std::string::npos,
              GetParam() != devices::Driver::host)
        << failure;
}

TEST(KindsOnTheHost, EveryCoreFormatIsMadeAsItIs) {
    Script script;
    for (Id id = 1; id <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK; ++id) {
        script.add(CreateImage{id, {static_cast<VkFormat>(id), 25, 13}}).use({}, {id});
    }
    const Outcome outcome = script.replay(checked(devices::Driver::host));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_TRUE(outcome.player.substitutes.empty());
}

TEST(KindsOnTheHost, ATraceLargerThanTheMachineIsRefusedBeforeAnyWork) {
    Script script;
    script.buffers(64, kMiB * kMiB);
    const std::string failure = failure_of(script, checked(devices::Driver::host));
    EXPECT_NE(failure.find("has 67108864 MiB live at its peak"), std::string::npos) << failure;
}

TEST_P(Kinds, AFormatThatTheDeviceLacksGetsAStandInOfTheSameSize) {
    Script script;
    script.add(CreateImage{1, {VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK_EXT, 50, 50}}).use({}, {1});
    const Outcome outcome = script.replay(checked(GetParam()));
    EXPECT_TRUE(is_clean(outcome));
    EXPECT_EQ(outcome.player.substitutes.at(VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK_EXT),
              VK_FORMAT_BC3_UNORM_BLOCK);
    EXPECT_EQ(outcome.verdict.verified_bytes, 13 * 13 * 16U);
}

}  // namespace
}  // namespace vidmm::trace::replay::test
