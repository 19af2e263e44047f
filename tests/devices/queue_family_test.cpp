// The queue families that a profile presents: their order, abilities, ownership and scheduling.
#include <thread>

#include "devices/rig.hpp"

namespace vidmm::devices::test {
namespace {

std::vector<uint32_t> families_of_queues(const GpuOptions& options) {
    const Gpu gpu(options);
    std::vector<uint32_t> families;
    for (const vidmm_queue_desc& queue : gpu.queues()) families.push_back(queue.family);
    return families;
}

TEST(PresentedQueues, GraphicsAndTransferComeFirst) {
    using List = std::vector<uint32_t>;
    EXPECT_EQ(families_of_queues(on(Driver::host, {.profile = Profile::amd_discrete})),
              (List{0, 2, 1, 3}));
    EXPECT_EQ(families_of_queues(on(Driver::host, {.profile = Profile::adreno})), List{0});
    GpuOptions options = on(Driver::host, {.profile = Profile::nvidia_bar});
    options.host.second_graphics_queue = true;
    EXPECT_EQ(families_of_queues(options), (List{0, 1, 2, 3, 0}));
    options.emulate = EmulationOptions{.profile = Profile::amd_apu_radv};
    EXPECT_EQ(families_of_queues(options), (List{0, 1}));
}

TEST(PresentedQueues, TheHostDeviceStepsEachByItsNumber) {
    GpuOptions options = on(Driver::host, {.profile = Profile::amd_discrete});
    options.host.execution = Execution::manual;
    Rig rig(options);
    for (uint32_t queue = 0; queue < 4; ++queue) {
        VkSemaphore done = rig.timeline();
        rig.submit({.queue = queue, .signal = {done, 1}});
        EXPECT_EQ(rig.gpu.host()->pending(queue), 1U);
        EXPECT_TRUE(rig.gpu.host()->step(queue));
        EXPECT_EQ(rig.value(done), 1U);
    }
}

class EveryQueue : public OnEachDriver {};
VIDMM_ON_EACH_DRIVER(EveryQueue);

TEST_P(EveryQueue, OfEveryProfileRunsWork) {
    for (const Profile profile : kRealProfiles) {
        SCOPED_TRACE(profile_name(profile));
        Rig rig(on(GetParam(), {.profile = profile}));
        VkSemaphore chain = rig.timeline();
        const auto count = static_cast<uint32_t>(rig.gpu.queues().size());
        for (uint32_t queue = count; queue-- != 0;) {
            rig.submit({.queue = queue, .wait = {chain, queue}, .signal = {chain, queue + 1}});
        }
        EXPECT_EQ(rig.wait({chain, count}, 10'000'000'000), VK_SUCCESS);
    }
}

TEST_P(EveryQueue, OfGranularityZeroCopiesOnlyWholeMips) {
    Rig rig(on(GetParam(), {.queue_families = {{VK_QUEUE_GRAPHICS_BIT, 1, 0, {1, 1, 1}},
                                               {VK_QUEUE_TRANSFER_BIT, 1, 0, {0, 0, 0}}}}));
    const MappedBuffer texels = rig.buffer(Bytes(4096));
    VkImage image = rig.image(image_info(VK_FORMAT_R8G8B8A8_UNORM, {32, 32, 1}, 2));
    const auto upload = [&](uint32_t mip) {
        const VkBufferImageCopy region{0,  0,          0, {VK_IMAGE_ASPECT_COLOR_BIT, mip, 0, 1},
                                       {}, {16, 16, 1}};
        rig.record(
            [&](VkCommandBuffer commands) {
                rig.vk.vkCmdCopyBufferToImage(commands, texels.handle, image,
                                              VK_IMAGE_LAYOUT_GENERAL, 1, &region);
            },
            1);
    };
    upload(1);
    EXPECT_TRUE(rig.gpu.take_messages().empty());
    upload(0);
    EXPECT_TRUE(rig.reported("transfer granularity of 0x0x0"));
}

class Families : public OnEachDriver, protected Rig {
protected:
    // Queues, and the transfer queue's family.
    static constexpr uint32_t kGraphics = 0, kTransfer = 1, kCompute = 2, kDecode = 3;
    static constexpr uint32_t kTransferFamily = 2;
    static constexpr VkImageLayout kGeneral = VK_IMAGE_LAYOUT_GENERAL;
    static constexpr VkImageLayout kWritable = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    static constexpr VkImageLayout kReadable = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    static constexpr VkBufferImageCopy kWhole{0, 0, 0, kFirstColor, {}, {8, 8, 1}};

    Families() : Rig(on(GetParam(), {.profile = Profile::amd_discrete})) {}

    // Whether recording it on the queue is reported, with `text` in every message.
    bool refuses(uint32_t queue, std::string_view text, const Record& body) {
        record(body, queue);
        const std::vector<std::string> messages = gpu.take_messages();
        for (const std::string& message : messages) {
            EXPECT_NE(message.find(text), std::string::npos) << message;
        }
        return !messages.empty();
    }

    Record upload(VkImage to, const VkBufferImageCopy& region, VkImageLayout layout = kGeneral) {
        return [this, to, region, layout](VkCommandBuffer commands) {
            vk.vkCmdCopyBufferToImage(commands, source.handle, to, layout, 1, &region);
        };
    }

    Record download(VkImage from, const VkBufferImageCopy& region,
                    VkImageLayout layout = kGeneral) {
        return [this, from, region, layout](VkCommandBuffer commands) {
            vk.vkCmdCopyImageToBuffer(commands, from, layout, target.handle, 1, &region);
        };
    }

    Record copy_image(VkImage from, VkImage to, const VkImageCopy& region) {
        return [this, from, to, region](VkCommandBuffer commands) {
            vk.vkCmdCopyImage(commands, from, kGeneral, to, kGeneral, 1, &region);
        };
    }

    Record stages(VkPipelineStageFlags after) {
        return [this, after](VkCommandBuffer commands) {
            vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, after, 0, 0,
                                    nullptr, 0, nullptr, 0, nullptr);
        };
    }

    void fill_picture(VkCommandBuffer commands) {
        transition(commands, picture, VK_IMAGE_LAYOUT_UNDEFINED, kWritable);
        upload(picture, kWhole, kWritable)(commands);
    }

    // One half of the picture's transfer from the transfer family to graphics, with the stages and
    // accesses that the specification's example gives it.
    void hand_over_picture(VkCommandBuffer commands, bool releases) {
        const VkImageMemoryBarrier half{
            .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .srcAccessMask = releases ? VkAccessFlags{VK_ACCESS_TRANSFER_WRITE_BIT} : 0,
            .dstAccessMask = releases ? 0 : VkAccessFlags{VK_ACCESS_TRANSFER_READ_BIT},
            .oldLayout = kWritable,
            .newLayout = kReadable,
            .srcQueueFamilyIndex = kTransferFamily,
            .dstQueueFamilyIndex = 0,
            .image = picture,
            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1},
        };
        vk.vkCmdPipelineBarrier(
            commands, releases ? VK_PIPELINE_STAGE_TRANSFER_BIT : VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
            releases ? VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
            nullptr, 0, nullptr, 1, &half);
    }

    void hand_over_source(uint32_t queue, uint64_t size) {
        const VkBufferMemoryBarrier half{VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                         nullptr,
                                         0,
                                         0,
                                         0,
                                         kTransferFamily,
                                         source.handle,
                                         0,
                                         size};
        run(
            [&](VkCommandBuffer commands) {
                vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                        VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 1, &half, 0,
                                        nullptr);
            },
            queue);
    }

    MappedBuffer source = buffer(pattern(16384, 1));
    MappedBuffer target = buffer(Bytes(16384));
    VkImage picture = image(image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1}));
    VkSemaphore done = timeline();
};
VIDMM_ON_EACH_DRIVER(Families);

TEST_P(Families, ADecodeFamilyRunsBarriersButNoTransfers) {
    const Record fill = [&](VkCommandBuffer commands) {
        vk.vkCmdFillBuffer(commands, target.handle, 0, 4, 0);
    };
    const Record update = [&](VkCommandBuffer commands) {
        vk.vkCmdUpdateBuffer(commands, target.handle, 0, 4, "abc");
    };
    VkImage other = image(image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1}));
    for (const Record& transfer :
         {copy(source, target), upload(picture, kWhole), download(picture, kWhole),
          copy_image(picture, other, {kFirstColor, {}, kFirstColor, {}, {8, 8, 1}}), fill,
          update}) {
        EXPECT_TRUE(refuses(kDecode, "queue family 3 cannot run", transfer));
        EXPECT_FALSE(refuses(kTransfer, "", transfer));
    }
    EXPECT_FALSE(refuses(kDecode, "", stages(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)));
}

TEST_P(Families, ClearsNeedMoreThanTransfer) {
    if (vk.vkCmdClearColorImage == nullptr) GTEST_SKIP() << "the host device has no clears";
    VkImage depth = image(image_info(VK_FORMAT_D32_SFLOAT, {8, 8, 1}));
    const Record clear_color = [&](VkCommandBuffer commands) {
        const VkClearColorValue black{};
        const VkImageSubresourceRange all{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
        vk.vkCmdClearColorImage(commands, picture, kGeneral, &black, 1, &all);
    };
    const Record clear_depth = [&](VkCommandBuffer commands) {
        const VkClearDepthStencilValue near{};
        const VkImageSubresourceRange all{VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 1};
        vk.vkCmdClearDepthStencilImage(commands, depth, kGeneral, &near, 1, &all);
    };
    EXPECT_TRUE(refuses(kTransfer, "cannot run", clear_color));
    EXPECT_FALSE(refuses(kCompute, "", clear_color));
    EXPECT_TRUE(refuses(kCompute, "cannot run", clear_depth));
    EXPECT_FALSE(refuses(kGraphics, "", clear_depth));
}

TEST_P(Families, EachHasItsOwnStages) {
    const std::pair<uint32_t, VkPipelineStageFlags> last_with[] = {
        {kGraphics, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT},
        {kCompute, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT},
        {kTransfer, VK_PIPELINE_STAGE_TRANSFER_BIT},
        {kDecode, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT}};
    for (size_t queue = 0; queue < 4; ++queue) {
        for (size_t stage = 0; stage < 4; ++stage) {
            EXPECT_EQ(refuses(last_with[queue].first, "lacks one of the stages",
                              stages(last_with[stage].second)),
                      queue > stage);
        }
    }
    submit({.queue = kDecode, .wait = {done, 0}, .wait_stage = VK_PIPELINE_STAGE_TRANSFER_BIT});
    EXPECT_TRUE(reported("vkQueueSubmit: queue family 3 lacks one of the stages"));
}

TEST_P(Families, DepthNeedsGraphicsExceptBetweenPlainImages) {
    constexpr VkImageSubresourceLayers kDepth{VK_IMAGE_ASPECT_DEPTH_BIT, 0, 0, 1};
    const VkBufferImageCopy region{0, 0, 0, kDepth, {}, {8, 8, 1}};
    const VkImageCopy whole{kDepth, {}, kDepth, {}, {8, 8, 1}};
    VkImageCreateInfo info = image_info(VK_FORMAT_D32_SFLOAT, {8, 8, 1});
    VkImage depth = image(info);
    EXPECT_FALSE(refuses(kTransfer, "", copy_image(depth, image(info), whole)));
    info.samples = VK_SAMPLE_COUNT_4_BIT;
    for (const Record& body : {upload(depth, region), download(depth, region),
                               copy_image(image(info), image(info), whole)}) {
        EXPECT_FALSE(refuses(kGraphics, "", body));
        EXPECT_TRUE(refuses(kCompute, "without graphics", body));
        EXPECT_TRUE(refuses(kTransfer, "without graphics", body));
    }
}

TEST_P(Families, ATransferFamilyNeedsBufferOffsetsOfFour) {
    VkImage bytes = image(image_info(VK_FORMAT_R8_UNORM, {8, 8, 1}));
    const VkBufferImageCopy odd{2, 0, 0, kFirstColor, {}, {8, 8, 1}};
    EXPECT_TRUE(refuses(kTransfer, "multiple of 4", upload(bytes, odd)));
    EXPECT_TRUE(refuses(kTransfer, "multiple of 4", download(bytes, odd)));
    EXPECT_FALSE(refuses(kCompute, "", upload(bytes, odd)));
}

TEST_P(Families, RegionsKeepToTheGranularityOrReachTheEdge) {
    VkImage flat = image(image_info(VK_FORMAT_R8_UNORM, {40, 40, 1}));
    VkImage volume = image(image_info(VK_FORMAT_R8_UNORM, {16, 16, 12}));
    VkImage blocks = image(image_info(VK_FORMAT_BC1_RGBA_UNORM_BLOCK, {130, 130, 1}));
    const struct {
        VkImage image;
        VkOffset3D offset;
        VkExtent3D extent;
        bool breaks;
    } cases[] = {
        {flat, {16, 0, 0}, {16, 32, 1}, false},  {flat, {32, 16, 0}, {8, 24, 1}, false},
        {flat, {4, 0, 0}, {16, 16, 1}, true},    {flat, {0, 0, 0}, {16, 10, 1}, true},
        {flat, {0, 24, 0}, {16, 16, 1}, true},   {volume, {0, 0, 8}, {16, 16, 4}, false},
        {volume, {0, 0, 0}, {16, 16, 4}, true},  {blocks, {64, 128, 0}, {64, 2, 1}, false},
        {blocks, {16, 0, 0}, {64, 64, 1}, true}, {blocks, {0, 0, 0}, {16, 16, 1}, true},
    };
    for (const auto& one : cases) {
        SCOPED_TRACE(&one - cases);
        const VkBufferImageCopy region{0, 0, 0, kFirstColor, one.offset, one.extent};
        EXPECT_EQ(refuses(kTransfer, "16x16x8", upload(one.image, region)), one.breaks);
        EXPECT_EQ(refuses(kTransfer, "16x16x8", download(one.image, region)), one.breaks);
        EXPECT_FALSE(refuses(kCompute, "", upload(one.image, region)));
    }
    VkImage other = image(image_info(VK_FORMAT_R8_UNORM, {40, 40, 1}));
    const auto shifted = [&](int32_t from, int32_t to) {
        return copy_image(flat, other,
                          {kFirstColor, {from, 0, 0}, kFirstColor, {to, 0, 0}, {16, 16, 1}});
    };
    EXPECT_FALSE(refuses(kTransfer, "", shifted(0, 16)));
    EXPECT_TRUE(refuses(kTransfer, "16x16x8", shifted(8, 16)));
    EXPECT_TRUE(refuses(kTransfer, "16x16x8", shifted(16, 8)));
}

TEST_P(Families, ACommandBufferGoesOnlyToItsOwnFamily) {
    submit({.queue = kCompute, .commands = record(copy(source, target), kTransfer)});
    EXPECT_TRUE(reported("of another queue family"));
    const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, 4};
    VkCommandPool pool = VK_NULL_HANDLE;
    EXPECT_NE(vk.vkCreateCommandPool(device, &info, nullptr, &pool), VK_SUCCESS);
    EXPECT_TRUE(reported("no such queue family"));
}

TEST_P(Families, AnImageHandedOverKeepsItsTexelsWhenTheAcquireIsSubmittedFirst) {
    VkCommandBuffer acquire = record([&](VkCommandBuffer commands) {
        hand_over_picture(commands, false);
        download(picture, kWhole, kReadable)(commands);
        barrier(commands);
    });
    VkCommandBuffer release = record(
        [&](VkCommandBuffer commands) {
            fill_picture(commands);
            hand_over_picture(commands, true);
        },
        kTransfer);
    submit({kGraphics, acquire, {done, 1}, {done, 2}});
    submit({kTransfer, release, {}, {done, 1}});
    wait({done, 2});
    EXPECT_TRUE(std::equal(source.data, source.data + 256, target.data));
}

TEST_P(Families, AnImageUsedWithoutBothHalvesOfATransfer) {
    const auto fill = [&](bool releases) {
        run(
            [&](VkCommandBuffer commands) {
                fill_picture(commands);
                if (releases) return hand_over_picture(commands, true);
                transition(commands, picture, kWritable, kReadable);
            },
            kTransfer);
    };
    const Record read = download(picture, kWhole, kReadable);
    fill(false);
    run(read);
    EXPECT_TRUE(reported("the image is owned by another queue family"));

    picture = image(image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1}));
    fill(true);
    run([&](VkCommandBuffer commands) {
        const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT};
        vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, nullptr, 0,
                                nullptr);
        download(picture, kWhole, kReadable)(commands);
    });
    EXPECT_TRUE(reported("the image was released and not acquired"));

    run([&](VkCommandBuffer commands) {
        transition(commands, picture, kReadable, kReadable, VK_IMAGE_ASPECT_COLOR_BIT,
                   kTransferFamily, 0);
    });
    EXPECT_TRUE(reported("the image is acquired without a matching release"));
}

TEST_P(Families, BuffersAreOwnedByRange) {
    run(copy(source, target));
    hand_over_source(kGraphics, 128);
    hand_over_source(kTransfer, 128);
    MappedBuffer start = source;
    start.size = 128;
    run(copy(start, target), kTransfer);
    EXPECT_TRUE(gpu.take_messages().empty());
    run(copy(source, target), kTransfer);
    EXPECT_TRUE(reported("the buffer is owned by another queue family"));
    hand_over_source(kCompute, 128);
    EXPECT_TRUE(reported("needs this family and one other"));
}

TEST_P(Families, AConcurrentImageServesTheFamiliesThatItLists) {
    uint32_t listed[] = {0, kTransferFamily};
    VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, {8, 8, 1});
    info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    info.queueFamilyIndexCount = 2;
    info.pQueueFamilyIndices = listed;
    picture = image(info);
    run(
        [&](VkCommandBuffer commands) {
            fill_picture(commands);
            transition(commands, picture, kWritable, kReadable);
        },
        kTransfer);
    run(download(picture, kWhole, kReadable));
    EXPECT_TRUE(gpu.take_messages().empty());
    EXPECT_TRUE(refuses(kCompute, "not shared with queue family 1", download(picture, kWhole)));

    listed[1] = 0;
    EXPECT_NE(vk.vkCreateImage(device, &info, nullptr, &picture), VK_SUCCESS);
    EXPECT_TRUE(reported("list of queue families is not valid"));
}

TEST_P(Families, AQueueThatWaitsHoldsUpOnlyItself) {
    VkSemaphore gate = timeline();
    VkFence behind = fence();
    submit({.queue = kTransfer, .wait = {gate, 1}});
    submit({.queue = kTransfer, .signal = {done, 1}, .fence = behind});
    run(copy(source, target));
    EXPECT_EQ(target.bytes(), source.bytes());
    EXPECT_EQ(value(done), 0U);
    EXPECT_EQ(vk.vkGetFenceStatus(device, behind), VK_NOT_READY);

    std::thread fenced([&] {
        EXPECT_EQ(vk.vkWaitForFences(device, 1, &behind, VK_TRUE, UINT64_MAX), VK_SUCCESS);
    });
    std::thread idle([&] {
        EXPECT_EQ(vk.vkQueueWaitIdle(gpu.queues()[kTransfer].queue), VK_SUCCESS);
        EXPECT_EQ(value(done), 1U);
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    signal({gate, 1});
    fenced.join();
    idle.join();
}

TEST_P(Families, ALossEndsAWaitForHeldWork) {
    submit({.queue = kCompute, .wait = {timeline(), 1}, .signal = {done, 1}});
    std::thread waiter([&] { EXPECT_EQ(wait({done, 1}), VK_ERROR_DEVICE_LOST); });
    emulation.lose_device();
    waiter.join();
}

TEST_P(Families, ValidationStillSeesAMissingSemaphore) {
    if (GetParam() == Driver::host) GTEST_SKIP() << "the host device cannot see hazards";
    submit({kGraphics, record(copy(source, target)), {}, {done, 1}});
    submit({kTransfer, record(copy(buffer(Bytes(64)), target), kTransfer)});
    EXPECT_TRUE(reported("WRITE_AFTER_WRITE"));
}

}  // namespace
}  // namespace vidmm::devices::test
