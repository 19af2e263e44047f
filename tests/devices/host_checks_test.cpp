// Each of the host device's checks fires on a planted fault.
#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

class HostChecks : public testing::Test, protected Rig {
protected:
    static constexpr VkImageLayout kUndefined = VK_IMAGE_LAYOUT_UNDEFINED;
    static constexpr VkImageLayout kWritable = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    static constexpr VkImageLayout kReadable = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    static constexpr VkBufferImageCopy kWhole{0, 0, 0, kFirstColor, {}, {8, 8, 1}};

    HostChecks() : Rig(on_host({.execution = Execution::stepped})) {}

    void upload(const VkBufferImageCopy& region = kWhole) {
        run([&](VkCommandBuffer commands) {
            transition(commands, picture, kUndefined, kWritable);
            vk.vkCmdCopyBufferToImage(commands, first.handle, picture, kWritable, 1, &region);
        });
    }

    void download(uint32_t queue) {
        run(
            [&](VkCommandBuffer commands) {
                vk.vkCmdCopyImageToBuffer(commands, picture, kReadable, second.handle, 1, &kWhole);
            },
            queue);
    }

    // One half of a transfer from family 0 to family 1.
    void hand_over_picture(uint32_t queue, VkImageLayout to = kReadable) {
        run(
            [&](VkCommandBuffer commands) {
                transition(commands, picture, kWritable, to, VK_IMAGE_ASPECT_COLOR_BIT, 0, 1);
            },
            queue);
    }

    void hand_over_first(uint32_t queue, uint64_t size) {
        const VkBufferMemoryBarrier change{
            VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, nullptr, 0, 0, 0, 1, first.handle, 0, size};
        run(
            [&](VkCommandBuffer commands) {
                vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                        VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 1, &change,
                                        0, nullptr);
            },
            queue);
    }

    MappedBuffer first = buffer(pattern(256, 1));
    MappedBuffer second = buffer(Bytes(256));
    VkImage picture = image(image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1}));
};

TEST_F(HostChecks, ACopyInTheWrongLayout) {
    upload();
    download(0);
    EXPECT_TRUE(reported("is in layout 7, not 6"));
}

TEST_F(HostChecks, ABarrierFromTheWrongLayout) {
    upload();
    run([&](VkCommandBuffer commands) { transition(commands, picture, kReadable, kWritable); });
    EXPECT_TRUE(reported("is in layout 7, not 6"));
}

TEST_F(HostChecks, RegionsOutOfRange) {
    for (const VkBufferImageCopy& region : std::initializer_list<VkBufferImageCopy>{
             {4, 0, 0, kFirstColor, {}, {8, 8, 1}},
             {0, 9, 0, kFirstColor, {}, {8, 8, 1}},
             {0, 0, 0, kFirstColor, {1, 0, 0}, {8, 1, 1}},
             {0, 0, 0, kFirstColor, {0, -1, 0}, {1, 1, 1}},
             {0, 0, 0, kFirstColor, {}, {1, 1, 2}},
             {0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 1, 0, 1}, {}, {1, 1, 1}},
             {0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 1}, {}, {1, 1, 1}},
             {0, 0, 0, {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 0, 1}, {}, {1, 1, 1}},
         }) {
        upload(region);
        EXPECT_TRUE(reported("out of range"));
    }
    run([&](VkCommandBuffer commands) {
        const VkBufferCopy region{UINT64_MAX - 3, 0, 8};
        vk.vkCmdCopyBuffer(commands, first.handle, second.handle, 1, &region);
    });
    EXPECT_TRUE(reported("out of range"));
}

TEST_F(HostChecks, MisalignedRegions) {
    upload({2, 0, 0, kFirstColor, {}, {1, 1, 1}});
    EXPECT_TRUE(reported("misaligned"));
    picture = image(image_info(VK_FORMAT_BC7_UNORM_BLOCK, {8, 8, 1}));
    upload({0, 0, 0, kFirstColor, {}, {6, 4, 1}});
    EXPECT_TRUE(reported("block boundaries"));
}

TEST_F(HostChecks, AMissingTransferUsage) {
    VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1});
    info.usage = VK_IMAGE_USAGE_SAMPLED_BIT;
    picture = image(info);
    upload();
    EXPECT_TRUE(reported("lacks transfer usage"));
}

TEST_F(HostChecks, ACopyOntoItself) {
    run(copy(first, first));
    EXPECT_TRUE(reported("overlap"));
}

TEST_F(HostChecks, AnObjectDestroyedBeforeItsWorkRuns) {
    submit({.commands = record(copy(first, second))});
    destroy(first.handle);
    unbound_buffer(256);  // Takes the old one's slot.
    gpu.host()->run_all();
    EXPECT_TRUE(reported("the buffer was destroyed"));
}

TEST_F(HostChecks, MemoryFreedBeforeItsWorkRuns) {
    submit({.commands = record(copy(first, second))});
    free(second.memory);
    gpu.host()->run_all();
    EXPECT_TRUE(reported("memory was freed"));
}

TEST_F(HostChecks, APendingCommandBufferResubmittedOrReset) {
    VkCommandBuffer commands = record(copy(first, second));
    submit({.commands = commands});
    submit({.commands = commands});
    EXPECT_TRUE(reported("vkQueueSubmit: the command buffer is still pending"));
    vk.vkResetCommandBuffer(commands, 0);
    EXPECT_TRUE(reported("vkResetCommandBuffer: a command buffer is still pending"));
}

TEST_F(HostChecks, WorkThatTheTransferFamilyCannotDo) {
    submit({.queue = 1, .commands = record(copy(first, second), 0)});
    EXPECT_TRUE(reported("of another queue family"));
    run(
        [&](VkCommandBuffer commands) {
            vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                    VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, 0, 0, nullptr, 0,
                                    nullptr, 0, nullptr);
        },
        1);
    EXPECT_TRUE(reported("lacks one of the stages"));
}

TEST_F(HostChecks, SignalsThatDoNotIncrease) {
    VkSemaphore semaphore = timeline();
    signal({semaphore, 2});
    signal({semaphore, 2});
    EXPECT_TRUE(reported("does not increase"));
    submit({.signal = {semaphore, 1}});
    gpu.host()->run_all();
    EXPECT_TRUE(reported("does not increase"));
}

TEST_F(HostChecks, AnImageHandedOverKeepsItsTexels) {
    upload();
    hand_over_picture(0);
    hand_over_picture(1);
    download(1);
    EXPECT_EQ(second.bytes(), first.bytes());
}

TEST_F(HostChecks, AnImageUsedByAFamilyThatDoesNotOwnIt) {
    upload();
    run([&](VkCommandBuffer commands) { transition(commands, picture, kWritable, kReadable); });
    download(1);
    EXPECT_TRUE(reported("the image is owned by another queue family"));
}

TEST_F(HostChecks, HalvesOfATransferThatAreMissingOrDisagree) {
    upload();
    hand_over_picture(0);
    download(1);
    EXPECT_TRUE(reported("released and not acquired"));

    upload();
    hand_over_picture(1);
    EXPECT_TRUE(reported("acquired without a matching release"));

    upload();
    hand_over_picture(0);
    hand_over_picture(1, VK_IMAGE_LAYOUT_GENERAL);
    EXPECT_TRUE(reported("other layouts than the release"));
}

TEST_F(HostChecks, ComingBackFromAnotherDeviceNeedsARelease) {
    const auto change_owner = [&](uint32_t from, uint32_t to) {
        run([&](VkCommandBuffer commands) {
            transition(commands, picture, kReadable, kReadable, VK_IMAGE_ASPECT_COLOR_BIT, from,
                       to);
        });
    };
    change_owner(VK_QUEUE_FAMILY_EXTERNAL, 0);
    change_owner(0, VK_QUEUE_FAMILY_EXTERNAL);
    change_owner(VK_QUEUE_FAMILY_EXTERNAL, 0);
    EXPECT_TRUE(gpu.take_messages().empty());
    change_owner(VK_QUEUE_FAMILY_EXTERNAL, 0);
    EXPECT_TRUE(reported("acquired without a matching release"));
}

TEST_F(HostChecks, BuffersAreOwnedByRange) {
    run(copy(first, second));
    hand_over_first(0, 128);
    hand_over_first(1, 128);
    MappedBuffer half = first;
    half.size = 128;
    run(copy(half, second), 1);
    EXPECT_TRUE(gpu.take_messages().empty());

    run(copy(first, second), 1);
    EXPECT_TRUE(reported("the buffer is owned by another queue family"));
    run(copy(second, first), 0);
    EXPECT_TRUE(reported("the buffer is owned by another queue family"));
}

TEST_F(HostChecks, AnAddressNeedsMemoryMadeForIt) {
    VkBuffer addressed = unbound_buffer(64, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    EXPECT_NE(vk.vkBindBufferMemory(device, addressed, allocate(1024, 0), 0), VK_SUCCESS);
    EXPECT_TRUE(reported("without the device address flag"));

    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkDeviceMemory memory = allocate(1024, 0, &flags);
    const auto address_at = [&](uint64_t offset) {
        const VkBufferDeviceAddressInfo info{
            VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
            unbound_buffer(64, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)};
        vk.vkBindBufferMemory(device, info.buffer, memory, offset);
        return vk.vkGetBufferDeviceAddress(device, &info);
    };
    EXPECT_NE(address_at(0), 0U);
    EXPECT_EQ(address_at(512), address_at(0) + 512);
}

TEST_F(HostChecks, DedicatedMemoryBoundToAnotherObject) {
    const VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                  nullptr, VK_NULL_HANDLE, unbound_buffer(64)};
    VkDeviceMemory memory = allocate(64, 0, &dedicated);
    EXPECT_TRUE(emulation.memory_info(memory).value().is_dedicated);
    EXPECT_EQ(vk.vkBindBufferMemory(device, dedicated.buffer, memory, 0), VK_SUCCESS);
    EXPECT_NE(vk.vkBindBufferMemory(device, unbound_buffer(64), memory, 0), VK_SUCCESS);
    EXPECT_TRUE(reported("dedicated to another object"));
}

}  // namespace
}  // namespace vidmm::devices::test
