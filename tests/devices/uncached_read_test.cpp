// Reads of write-combined memory by the CPU are counted, and nothing else is.
#include <cstring>
#include <thread>

#include "devices/os/watched_mapping.hpp"
#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

class UncachedReads : public OnEachDriver {
protected:
    static constexpr size_t kPage = 4096;
    static constexpr uint32_t kCombined = 2, kCached = 3, kBar = 4;

    void SetUp() override {
        if (!WatchedMapping::is_supported()) GTEST_SKIP() << "they cannot be counted here";
#ifdef __SANITIZE_THREAD__
        GTEST_SKIP() << "fetching a whole page looks like a race with the device";
#endif
        rig = std::make_unique<Rig>(
            on(GetParam(), {.profile = Profile::nvidia_bar, .counts_uncached_reads = true}));
    }

    uint64_t counted() {
        return rig->emulation.uncached_bytes_read();
    }

    std::unique_ptr<Rig> rig;
};
VIDMM_ON_EACH_DRIVER(UncachedReads);

TEST_P(UncachedReads, APlantedReadIsCountedByThePage) {
    const Bytes contents = pattern(16 * kPage, 1);
    for (const uint32_t type : {kCombined, kBar}) {
        const MappedBuffer mapped = rig->buffer(contents, type);
        const uint64_t before = counted();
        Bytes copy(3 * kPage);
        std::memcpy(copy.data(), mapped.data + 2 * kPage, copy.size());
        EXPECT_EQ(counted() - before, copy.size());
        EXPECT_TRUE(std::equal(copy.begin(), copy.end(), contents.begin() + 2 * kPage));
        std::thread([&] { EXPECT_EQ(mapped.data[1], contents[1]); }).join();
        EXPECT_EQ(counted() - before, copy.size() + kPage);
    }
}

TEST_P(UncachedReads, WritesAndTheDevicesCopiesAndCachedReadsAreNot) {
    const Bytes contents = pattern(16 * kPage + 100, 1);
    const MappedBuffer from = rig->buffer(contents, kCombined);
    const MappedBuffer through = rig->buffer(Bytes(contents.size()), kBar);
    const MappedBuffer to = rig->buffer(Bytes(contents.size()), kCached);
    rig->run(rig->copy(from, through));
    rig->run(rig->copy(through, to));
    EXPECT_EQ(to.bytes(), contents);
    EXPECT_EQ(counted(), 0U);
    EXPECT_EQ(through.bytes(), contents);
    EXPECT_EQ(counted(), contents.size());
}

TEST_P(UncachedReads, AWrittenPageCountsAgainAfterASubmit) {
    const MappedBuffer mapped = rig->buffer(pattern(kPage, 1), kCombined);
    rig->submit({});
    EXPECT_EQ(mapped.bytes(), pattern(kPage, 1));
    EXPECT_EQ(counted(), kPage);
}

TEST_P(UncachedReads, TheCpuAndTheDeviceMayWriteOnePageAtOnce) {
    const MappedBuffer mapped = rig->buffer(Bytes(kPage), kCombined);
    VkSemaphore gate = rig->timeline();
    VkSemaphore done = rig->timeline();
    VkCommandBuffer fill = rig->record([&](VkCommandBuffer commands) {
        rig->vk.vkCmdFillBuffer(commands, mapped.handle, 4, 4, 0x07070707);
        rig->barrier(commands);
    });
    rig->submit({0, fill, {gate, 1}, {done, 1}});
    rig->signal({gate, 1});
    mapped.data[3] = 1;
    rig->wait({done, 1});
    mapped.data[8] = 2;
    rig->vk.vkUnmapMemory(rig->device, mapped.memory);
    void* again = nullptr;
    rig->vk.vkMapMemory(rig->device, mapped.memory, 2, 8, 0, &again);
    const auto* bytes = static_cast<const uint8_t*>(again);
    EXPECT_EQ(Bytes(bytes, bytes + 8), (Bytes{0, 1, 7, 7, 7, 7, 2, 0}));
}

TEST(UncachedReadsDeathTest, AStrayAccessStillCrashes) {
    if (!WatchedMapping::is_supported()) GTEST_SKIP() << "they cannot be counted here";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto touch_after_unmapping = [] {
        std::atomic<uint64_t> count = 0;
        std::byte real[8]{};
        volatile std::byte* view = WatchedMapping::watch(real, sizeof real, count)->view();
        *view = std::byte{1};
    };
    EXPECT_DEATH(touch_after_unmapping(), "");
}

}  // namespace
}  // namespace vidmm::devices::test
