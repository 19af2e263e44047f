// The CPU reads write-combined memory a hundred times slower than cached, so the manager must not.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

class Uncached : public testing::Test {
protected:
    void SetUp() override {
#if defined(__SANITIZE_THREAD__) || !defined(__x86_64__) || !defined(__linux__)
        GTEST_SKIP() << "reads are counted by page faults";
#endif
    }
    static RigOptions counting(uint64_t rename_limit = 0) {
        return {
            .profile = Profile::nvidia_bar,
            .emulate =
                [](devices::EmulationOptions& emulate) { emulate.counts_uncached_reads = true; },
            .rename_limit = rename_limit};
    }
};

// Discards each once, with its own handle as the seed, and `gap` bytes of another between them.
Resources discard_once(Rig& rig, size_t count, uint64_t size, uint64_t gap) {
    const vidmm_resource filler = rig.create({.size = 64 * KiB, .flags = VIDMM_CREATE_DYNAMIC});
    Resources buffers(count);
    for (vidmm_resource& buffer : buffers) {
        buffer = rig.create({.size = size, .flags = VIDMM_CREATE_DYNAMIC});
        Work work(rig);
        work.discard(buffer, buffer);
        vidmm_buffer_range range{};
        for (uint64_t bytes = 0; bytes < gap; bytes += 64 * KiB)
            SERVED(vidmm_discard(work.batch(), filler, &range));
        work.submit();
        rig.drain();
    }
    return buffers;
}

void expect_on_the_gpu(Rig& rig, const Resources& buffers) {
    Work work(rig);
    for (const vidmm_resource buffer : buffers) work.expect(buffer);
    work.submit();
    rig.drain();
}

TEST_F(Uncached, VersionsThatStayInUseAreLeftWhereTheyAre) {
    Rig rig(counting());
    Resources buffers = discard_once(rig, 200, 64 * KiB, 0);
    for (const vidmm_resource sparse : discard_once(rig, 8, 256, MiB)) buffers.push_back(sparse);
    for (int frame = 0; frame < 40; ++frame) {
        Work work(rig);
        for (const vidmm_resource buffer : buffers) OK(work.try_use(buffer));
        work.submit();
        rig.maintain();
    }
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
    expect_on_the_gpu(rig, buffers);
    EXPECT_EQ(rig.emulation().uncached_bytes_read(), 0U);
}

TEST_F(Uncached, IdleVersionsLeaveTheirChunksByTheGpu) {
    Rig rig(counting());
    const Resources buffers = discard_once(rig, 16, 8 * KiB, MiB);
    EXPECT_GT(rig.stats().rename_bytes, 12 * MiB);
    rig.frames(48);
    EXPECT_LT(rig.stats().rename_bytes, 2 * MiB);
    expect_on_the_gpu(rig, buffers);
    EXPECT_EQ(rig.emulation().uncached_bytes_read(), 0U);
}

TEST_F(Uncached, VersionsLeaveByTheGpuAtTheRenameLimitAndInATrim) {
    Rig rig(counting(4 * MiB));
    const Resources buffers = discard_once(rig, 64, 8 * KiB, 256 * KiB);
    rig.trim();
    EXPECT_EQ(rig.stats().rename_bytes, 0U);
    expect_on_the_gpu(rig, buffers);
    EXPECT_EQ(rig.emulation().uncached_bytes_read(), 0U);
}

TEST_F(Uncached, DownloadsAndPagingGoThroughTheGpu) {
    Rig rig(counting());
    const Resources buffers{
        rig.create_filled({.size = MiB, .intent = VIDMM_INTENT_STREAM}),
        rig.create_filled({.size = MiB, .residence = VIDMM_PINNED, .intent = VIDMM_INTENT_UPLOAD}),
        rig.create_filled({.size = MiB, .flags = VIDMM_CREATE_DYNAMIC})};
    const vidmm_memory_desc desc{.requirements = {MiB, 256, ~0U}, .intent = VIDMM_INTENT_STREAM};
    vidmm_resource raw = 0;
    OK(vidmm_allocate_memory(rig.mm, &desc, &raw));
    rig.adopt(raw, {.size = MiB});
    rig.fill(raw);
    rig.verify(raw);
    rig.destroy(raw);

    rig.verify(buffers);
    rig.set_budget(1);
    EXPECT_EQ(rig.count_in_video(buffers), 0U);
    rig.verify(buffers);
    EXPECT_EQ(rig.emulation().uncached_bytes_read(), 0U);
}

}  // namespace
}  // namespace vidmm::test
