// Opening devices, and what validation sees on them.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <thread>

#include "devices/message_log.hpp"
#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

class Opening : public OnEachDriver {};
VIDMM_ON_EACH_DRIVER(Opening);

TEST_P(Opening, TheListedDeviceOpensWithAGraphicsQueueFirst) {
    const PhysicalDeviceInfo listed = list_physical_devices(GetParam()).at(0);
    EXPECT_EQ(listed.unusable_because, "");
    EXPECT_NE(listed.driver_name, "");
    const Rig rig(on(GetParam()));
    EXPECT_EQ(rig.gpu.name(), listed.properties.deviceName);
    const vidmm_manager_desc desc = rig.gpu.manager_desc();
    // Debug names come from the instance.
    EXPECT_EQ(desc.features & ~uint32_t{VIDMM_FEATURE_DEBUG_NAMES}, listed.features);
    EXPECT_NE(listed.queue_families.at(desc.queues[0].family).queueFlags & VK_QUEUE_GRAPHICS_BIT,
              0U);
}

TEST_P(Opening, BadOptionsAreRefused) {
    EXPECT_THROW(Gpu({.driver = GetParam(), .index = 99}), std::runtime_error);
    EXPECT_THROW(Gpu(on(GetParam(), {.granularity = 1000})), std::runtime_error);
}

TEST_P(Opening, DevicesOnSeveralThreadsKeepTheirOwnAccounts) {
    std::vector<std::thread> threads;
    for (uint64_t count = 1; count <= 3; ++count) {
        threads.emplace_back([count, driver = GetParam()] {
            Rig rig(on(driver, {}));
            for (uint64_t i = 0; i < count * 20; ++i) {
                rig.run(rig.copy(rig.buffer(Bytes(256)), rig.buffer(Bytes(256))));
            }
            EXPECT_EQ(rig.emulation.copies(), count * 20);
            EXPECT_EQ(rig.emulation.heap_usage(1).committed, count * 20 * 512);
        });
    }
    for (std::thread& thread : threads) thread.join();
}

// In a new process, since the loader keeps the drivers that it has found.
TEST(OpeningDeathTest, APortabilityDriverIsListed) {
    if (dlopen("libvulkan_lvp.so", RTLD_LAZY) == nullptr) GTEST_SKIP() << "there is no lavapipe";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto count_devices = [] {
        const std::string manifest = testing::TempDir() + concat("vidmm_icd_", getpid(), ".json");
        std::ofstream(manifest) << R"({"file_format_version": "1.0.1", "ICD": {
            "library_path": "libvulkan_lvp.so", "api_version": "1.2.0",
            "is_portability_driver": true}})";
        setenv("VK_DRIVER_FILES", manifest.c_str(), 1);
        const size_t count = list_physical_devices(Driver::vulkan).size();
        std::remove(manifest.c_str());
        std::_Exit(static_cast<int>(count) + 10);
    };
    EXPECT_EXIT(count_devices(), testing::ExitedWithCode(11), "");
}

TEST(Messages, PastTheCapacityTheyAreCounted) {
    MessageLog log;
    for (size_t i = 0; i < MessageLog::kCapacity + 5; ++i) log.add("fault");
    EXPECT_EQ(log.take().back(), "and 5 more messages");
    EXPECT_TRUE(log.take().empty());
}

// Two copies to one buffer conflict unless something orders them.
class Validation : public testing::Test, protected Rig {
protected:
    Validation() : Rig(on(Driver::vulkan, {})) {}

    Record write = copy(buffer(pattern(64, 1)), buffer(Bytes(64)));
    VkSemaphore done = timeline();
};

TEST_F(Validation, SeesAHazardInsideACommandBuffer) {
    run([&](VkCommandBuffer commands) {
        write(commands);
        write(commands);
    });
    EXPECT_TRUE(reported("WRITE_AFTER_WRITE"));
}

TEST_F(Validation, KeepsACompressedImageApartFromTheMemoryAllocatedAfterIt) {
    constexpr VkImageLayout kTarget = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    const MappedBuffer texels = buffer(Bytes(4096));
    for (uint32_t side = 5; side < 40; ++side) {
        VkImage compressed = image(image_info(VK_FORMAT_BC1_RGBA_UNORM_BLOCK, {side, side + 1, 1}));
        const MappedBuffer next = buffer(Bytes(64));
        const VkBufferImageCopy all_but_the_first_column{.imageSubresource = kFirstColor,
                                                         .imageOffset = {4, 0, 0},
                                                         .imageExtent = {side - 4, side + 1, 1}};
        run([&](VkCommandBuffer commands) {
            transition(commands, compressed, VK_IMAGE_LAYOUT_UNDEFINED, kTarget);
            vk.vkCmdCopyBufferToImage(commands, texels.handle, compressed, kTarget, 1,
                                      &all_but_the_first_column);
            vk.vkCmdFillBuffer(commands, next.handle, 0, VK_WHOLE_SIZE, 0);
        });
        EXPECT_EQ(gpu.take_messages(), std::vector<std::string>{}) << side;
    }
}

TEST_F(Validation, SeesAHazardBetweenSubmissions) {
    submit({.commands = record(write), .signal = {done, 1}});
    submit({.commands = record(write), .signal = {done, 2}});
    EXPECT_TRUE(reported("WRITE_AFTER_WRITE"));
}

TEST_F(Validation, AWaitOrdersOnlyWhatItWaitedFor) {
    submit({.signal = {done, 1}});
    submit({.commands = record(write), .signal = {done, 2}});
    wait({done, 1});
    submit({.commands = record(write)});
    EXPECT_TRUE(reported("WRITE_AFTER_WRITE"));
}

TEST_F(Validation, AcceptsAHostWaitOnATimeline) {
    submit({.commands = record(write), .signal = {done, 1}});
    wait({done, 1});
    submit({.commands = record(write), .signal = {done, 2}});
    while (value(done) < 2) std::this_thread::yield();
    submit({.commands = record(write)});
    EXPECT_EQ(gpu.take_messages(), std::vector<std::string>{});
}

TEST_F(Validation, AcceptsAQueueWaitOnATimeline) {
    submit({.commands = record(write), .signal = {done, 1}});
    submit({.commands = record(write), .wait = {done, 1}});
    EXPECT_EQ(gpu.take_messages(), std::vector<std::string>{});
}

TEST_F(Validation, SurvivesAHostSignalThatWakesOtherThreads) {
    VkSemaphore gate = timeline();
    for (uint64_t next = 1; next <= 100; ++next) {
        submit({.wait = {gate, next}, .signal = {done, next}});
        std::thread waiter([&] { EXPECT_EQ(wait({done, next}), VK_SUCCESS); });
        std::thread idler([&] { EXPECT_EQ(vk.vkDeviceWaitIdle(device), VK_SUCCESS); });
        std::this_thread::yield();
        signal({gate, next});
        waiter.join();
        idler.join();
        ASSERT_EQ(gpu.take_messages(), std::vector<std::string>{});
    }
}

// Each write follows the last one to its buffer by one of the means that Vulkan offers.
TEST_F(Validation, AcceptsRandomCorrectlyOrderedWork) {
    struct Target {
        Record write;
        uint64_t last_write = 0;
    };
    std::vector<Target> targets(5);
    for (Target& target : targets) target.write = copy(buffer(Bytes(64)), buffer(Bytes(64)));
    std::mt19937 random(1);
    for (uint64_t next = 1; next <= 300; ++next) {
        Target& target = targets[random() % targets.size()];
        const Point earlier{done, std::exchange(target.last_write, next)};
        const auto means = random() % 4;
        if (means == 0) wait(earlier);
        while (means == 1 && value(done) < earlier.value) std::this_thread::yield();
        VkCommandBuffer commands = record([&](VkCommandBuffer recording) {
            if (means == 2) barrier(recording);
            target.write(recording);
        });
        submit({0, commands, means == 3 ? earlier : Point{}, {done, next}});
    }
    EXPECT_EQ(gpu.take_messages(), std::vector<std::string>{});
}

}  // namespace
}  // namespace vidmm::devices::test
