// Buffers whose handle and address last, and whose pages move.
#include <cstdint>
#include <cstring>
#include <set>

#include "copy_by_address.comp.h"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kStablePage = 2 * MiB;

constexpr Spec stable_spec(uint64_t size, uint32_t queue = kGraphics) {
    return {.size = size,
            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
            .residence = VIDMM_STABLE,
            .queue = queue,
            .name = "weights",
            .tag = 7};
}

constexpr vidmm_region pages(uint64_t first, uint64_t count = 1) {
    return {.offset = first * kStablePage, .size = count * kStablePage};
}

// Some bytes on both sides of the start of a page.
constexpr vidmm_region edge_of(uint64_t page) {
    return {.offset = page * kStablePage - 100, .size = 300};
}

RigOptions with_sparse_binding(RigOptions options) {
    if (options.emulate == nullptr) {
        options.emulate = [](devices::EmulationOptions& emulate) { emulate.sparse_binding = true; };
    }
    return options;
}

// A stable buffer, and the bytes that it must have.
class Weights {
public:
    Weights(Rig& rig, uint64_t size, uint32_t queue = kGraphics)
        : handle(rig.create_filled(stable_spec(size, queue))),
          rig(rig),
          bytes_(pattern(handle, stable_spec(size), {.size = size})) {
        OK(vidmm_get_buffer(rig.mm, handle, &lasting));
    }

    [[nodiscard]] uint64_t video_bytes() const { return rig.query(handle).video_bytes; }

    // These two reference only the region.
    void read(Work& work, const vidmm_region& region) {
        use(work, region, VIDMM_READ);
        read_unnamed(work, region);
    }
    void write(Work& work, const vidmm_region& region) {
        use(work, region, VIDMM_WRITE);
        write_unnamed(work, region);
    }
    void read_unnamed(Work& work, const vidmm_region& region) {
        work.check_later(
            [&rig = rig, actual = work.read({lasting}, {}, region), expected = at(region)] {
                const std::string wrong = difference(actual, expected);
                if (!wrong.empty()) rig.report("read by the GPU: " + wrong);
            });
    }
    void write_unnamed(Work& work, const vidmm_region& region) {
        work.write({lasting}, {}, region, change(region));
    }
    // In a batch of its own, which checks the region's ends.
    void draw(const vidmm_region& region, uint32_t queue = kGraphics) {
        Work work(rig, queue);
        use(work, region, VIDMM_READ);
        read_unnamed(work, {.offset = region.offset, .size = 64});
        read_unnamed(work, {.offset = region.offset + region.size - 64, .size = 64});
        work.submit();
    }
    // Draws for as many frames as the policy may need to tell what is hot.
    void heat(const vidmm_region& region, int frames = 12) {
        for (int frame = 0; frame < frames; ++frame) {
            draw(region);
            rig.frames(1);
        }
    }
    void use(Work& work, const vidmm_region& region, uint32_t access) {
        vidmm_buffer_range range{};
        SERVED(vidmm_use_range(work.batch(), handle, access, region.offset, region.size, &range));
        REQUIRE(range.buffer == lasting.buffer && range.offset == region.offset);
        REQUIRE(range.size == region.size && range.address == lasting.address + region.offset);
    }

    // Gives the region new bytes in the model, and returns them.
    Bytes change(const vidmm_region& region) {
        Bytes fresh = pattern(++changes_, region.size);
        std::memcpy(&bytes_[region.offset], fresh.data(), region.size);
        return fresh;
    }
    [[nodiscard]] Bytes at(const vidmm_region& region) const {
        return {&bytes_[region.offset], &bytes_[region.offset] + region.size};
    }
    // Every byte, as the manager's copies see it and as the GPU does through the buffer.
    void verify() {
        const vidmm_region all{.size = bytes_.size()};
        REQUIRE(difference(rig.download(handle, all).data(), bytes_).empty());
        Work work(rig);
        read(work, all);
        work.submit();
        rig.drain();
    }

    const vidmm_resource handle;
    vidmm_buffer_range lasting{};

private:
    Rig& rig;
    Bytes bytes_;
    uint64_t changes_ = 0;
};

// Leaves the budget lifted.
void page_all_out(Rig& rig) {
    rig.set_budget(1);
    for (int frame = 0; frame < 3; ++frame) {
        rig.frames(1);
        if (rig.gpu.host() != nullptr) rig.host().run_all();
    }
    rig.set_budget(0);
}

// ---- Handles, ranges and heat

TEST_ON_BOTH(Stable, TheHandleAndAddressLastAcrossMoves) {
    Rig rig(with_sparse_binding({.driver = driver}));
    Weights weights(rig, 2 * kStablePage + 1000);
    EXPECT_NE(weights.lasting.address, 0U);
    EXPECT_EQ(weights.video_bytes(), weights.lasting.size);
    EXPECT_EQ(rig.query(weights.handle).residency, VIDMM_IN_VIDEO_MEMORY);
    weights.draw(edge_of(1));

    page_all_out(rig);
    EXPECT_EQ(rig.video_committed(), 0U);
    EXPECT_EQ(weights.video_bytes(), 0U);
    EXPECT_EQ(rig.query(weights.handle).residency, VIDMM_IN_SYSTEM_MEMORY);

    Work work(rig);
    const vidmm_buffer_range range = work.use(weights.handle, VIDMM_WRITE).buffer;
    EXPECT_EQ(std::memcmp(&range, &weights.lasting, sizeof range), 0);
    weights.write_unnamed(work, edge_of(2));
    work.submit();
    EXPECT_EQ(weights.video_bytes(), weights.lasting.size);
    weights.verify();
}

// Copies words between device addresses.
class AddressShader {
public:
#define LOAD(name) reinterpret_cast<PFN_##name>(gpu_.vk().vkGetDeviceProcAddr(gpu_.device(), #name))
    explicit AddressShader(const devices::Gpu& gpu) : gpu_(gpu) {
        const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                            .codeSize = sizeof copy_by_address,
                                            .pCode = copy_by_address};
        REQUIRE(LOAD(vkCreateShaderModule)(gpu.device(), &code, nullptr, &module_) == VK_SUCCESS);
        const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, 16};
        const VkPipelineLayoutCreateInfo layout{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
            .pushConstantRangeCount = 1,
            .pPushConstantRanges = &constants};
        REQUIRE(LOAD(vkCreatePipelineLayout)(gpu.device(), &layout, nullptr, &layout_) ==
                VK_SUCCESS);
        const VkComputePipelineCreateInfo info{
            .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
            .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                      .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                      .module = module_,
                      .pName = "main"},
            .layout = layout_};
        REQUIRE(LOAD(vkCreateComputePipelines)(gpu.device(), VK_NULL_HANDLE, 1, &info, nullptr,
                                               &pipeline_) == VK_SUCCESS);
    }
    ~AddressShader() {
        gpu_.vk().vkDeviceWaitIdle(gpu_.device());
        LOAD(vkDestroyPipeline)(gpu_.device(), pipeline_, nullptr);
        LOAD(vkDestroyPipelineLayout)(gpu_.device(), layout_, nullptr);
        LOAD(vkDestroyShaderModule)(gpu_.device(), module_, nullptr);
    }
    AddressShader(const AddressShader&) = delete;
    AddressShader& operator=(const AddressShader&) = delete;

    void copy(Work& work, VkDeviceAddress from, VkDeviceAddress to, uint64_t size) const {
        VkCommandBuffer commands = work.commands_for(true);
        const std::array addresses{from, to};
        LOAD(vkCmdBindPipeline)(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
        LOAD(vkCmdPushConstants)
        (commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, 16, addresses.data());
        LOAD(vkCmdDispatch)(commands, static_cast<uint32_t>(size / 4), 1, 1);
    }
#undef LOAD

private:
    const devices::Gpu& gpu_;
    VkShaderModule module_ = VK_NULL_HANDLE;
    VkPipelineLayout layout_ = VK_NULL_HANDLE;
    VkPipeline pipeline_ = VK_NULL_HANDLE;
};

TEST(StableOnVulkan, AShaderReadsAndWritesThroughTheAddressWhereverThePagesLie) {
    Rig rig(with_sparse_binding({.driver = Driver::vulkan}));
    Weights weights(rig, 3 * kStablePage);
    const AddressShader shader(rig.gpu);
    const vidmm_region from = edge_of(1);
    const vidmm_region to = edge_of(2);
    for (const uint64_t resident : {3U, 0U, 1U, 3U}) {
        rig.set_budget(resident * kStablePage + 1);
        const Bytes bytes = weights.change(from);
        SERVED(vidmm_upload(rig.mm, weights.handle, &from, bytes.data(), bytes.size()));
        rig.frames(2);
        Work work(rig);
        work.use(weights.handle, VIDMM_WRITE);
        const VkDeviceAddress start = weights.lasting.address;
        shader.copy(work, start + from.offset, start + to.offset, from.size);
        work.submit();
        EXPECT_EQ(weights.video_bytes(), resident * kStablePage);
        EXPECT_EQ(rig.download(weights.handle, to), bytes);
    }
}

TEST_ON_BOTH(Stable, TheHotRangeOfABufferLargerThanTheBudgetComesIn) {
    Rig rig(with_sparse_binding({.driver = driver, .budget = 2 * kStablePage}));
    Weights weights(rig, 7 * kStablePage);
    for (const uint64_t first : {4U, 1U}) {
        const uint64_t paged_in = rig.stats().paged_in_bytes;
        weights.heat(pages(first, 2), 20);
        EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
        EXPECT_EQ(rig.stats().paged_in_bytes, paged_in + 2 * kStablePage);
        EXPECT_LE(rig.video_committed(), 2 * kStablePage);
    }
    weights.verify();
}

TEST(Stable, UsingAllOfItInEveryFrameMovesNothingBackAndForth) {
    Rig rig(with_sparse_binding({.budget = 2 * kStablePage}));
    Weights weights(rig, 6 * kStablePage);
    weights.heat(pages(0, 6), 30);
    EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
    EXPECT_EQ(rig.moved_bytes(), 0U);
}

TEST(Stable, GigabytesArePartlyResident) {
    Rig rig(with_sparse_binding({.backs_memory = false, .system_heap = 16 * GiB, .budget = GiB}));
    const vidmm_resource model = rig.create(stable_spec(6 * GiB));
    EXPECT_GT(rig.query(model).video_bytes, GiB / 10 * 9);
    const uint64_t hot_bytes = 256 * MiB;
    for (int frame = 0; frame < 12; ++frame) {
        Work work(rig);
        vidmm_buffer_range range{};
        SERVED(vidmm_use_range(work.batch(), model, VIDMM_WRITE, 5 * GiB, hot_bytes, &range));
        rig.gpu.vk().vkCmdFillBuffer(work.commands_for(true), range.buffer, range.offset,
                                     range.size, 0);
        work.submit();
        rig.frames(1);
    }
    EXPECT_EQ(rig.stats().paged_in_bytes, hot_bytes);
    EXPECT_LE(rig.emulation().local_usage().peak, GiB);
    EXPECT_LT(rig.stats().heaps[0].block_count + rig.stats().heaps[1].block_count, 200U);
}

TEST(Stable, ARangeReferencesOnlyItsPages) {
    Rig rig(with_sparse_binding({}));
    Weights weights(rig, 4 * kStablePage);
    page_all_out(rig);
    Work work(rig);
    weights.read(work, edge_of(2));
    EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
    weights.read(work, pages(1, 2));
    EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
    work.submit();

    // The other page leaves from under an open batch.
    Work open(rig);
    weights.read(open, pages(1));
    const Resources required =
        rig.create_used(1, {.size = kStablePage, .residence = VIDMM_REQUIRED});
    rig.set_budget(1);
    rig.frames(3);
    EXPECT_EQ(weights.video_bytes(), kStablePage);
    EXPECT_FALSE(rig.in_video(required[0]));
    open.submit();
    weights.verify();
}

TEST(Stable, ARangeOfAnyOtherBufferIsPartOfItsBinding) {
    Rig rig(with_sparse_binding({}));
    const vidmm_resource slice =
        rig.create_filled({.usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
                           .intent = VIDMM_INTENT_UPLOAD,
                           .flags = VIDMM_CREATE_SLICE});
    Work work(rig);
    vidmm_buffer_range rest{};
    OK(vidmm_use_range(work.batch(), slice, VIDMM_READ, 96, 0, &rest));
    EXPECT_TRUE(rig.query(slice).busy);
    const vidmm_buffer_range all = work.use(slice).buffer;
    const vidmm_buffer_range expected{all.buffer, all.offset + 96, all.size - 96,
                                      static_cast<uint8_t*>(all.data) + 96, all.address + 96};
    EXPECT_EQ(std::memcmp(&rest, &expected, sizeof rest), 0);
}

TEST_ON_BOTH(Stable, OnlyWrittenPagesLoseTheirCleanCopies) {
    Rig rig(with_sparse_binding({.driver = driver}));
    Weights weights(rig, 4 * kStablePage);
    page_all_out(rig);
    weights.draw(pages(0, 4));
    Work work(rig);
    weights.write(work, {.offset = kStablePage, .size = 64});
    work.submit();
    const vidmm_region uploaded{.offset = 3 * kStablePage + 5, .size = 9};
    const Bytes bytes = weights.change(uploaded);
    SERVED(vidmm_upload(rig.mm, weights.handle, &uploaded, bytes.data(), bytes.size()));

    const uint64_t before = rig.stats().paged_out_bytes;
    page_all_out(rig);
    EXPECT_EQ(rig.stats().paged_out_bytes - before, 2 * kStablePage);
    weights.verify();
}

TEST(Stable, AWriteAfterAReadOfTheWholeInOneBatchIsKept) {
    Rig rig(with_sparse_binding({}));
    Weights weights(rig, 2 * kStablePage);
    page_all_out(rig);
    Work work(rig);
    work.use(weights.handle);
    weights.write(work, edge_of(1));
    work.submit();
    page_all_out(rig);
    weights.verify();
}

TEST(Stable, RequiredResourcesPushPagesOutAndTouchBringsThemBack) {
    Rig rig(with_sparse_binding({.budget = 4 * kStablePage}));
    Weights weights(rig, 4 * kStablePage);
    const vidmm_resource target = rig.create_filled({.size = 5 * MiB, .residence = VIDMM_REQUIRED});
    rig.draw({target});
    EXPECT_LE(weights.video_bytes(), kStablePage);
    rig.destroy(target);
    for (int frame = 0; frame < 4; ++frame) {
        OK(vidmm_touch(rig.mm, 1, &weights.handle));
        rig.frames(1);
    }
    EXPECT_EQ(weights.video_bytes(), 4 * kStablePage);
    weights.verify();
}

TEST(Stable, PagesHaveTheBuffersPriority) {
    for (const vidmm_priority priority : {VIDMM_PRIORITY_MINIMUM, VIDMM_PRIORITY_MAXIMUM}) {
        Rig rig(with_sparse_binding({.backs_memory = false}));
        const Resources both = rig.create_used(2, stable_spec(4 * kStablePage));
        OK(vidmm_set_priority(rig.mm, both[0], priority));
        rig.set_budget(4 * kStablePage);
        rig.frames(4);
        EXPECT_EQ(rig.query(both[0]).video_bytes > rig.query(both[1]).video_bytes, priority > 0);
    }
}

// ---- The CPU

TEST_ON_BOTH(Stable, CopiesSpanPagesInBothKindsOfMemory) {
    Rig rig(with_sparse_binding(
        {.driver = driver, .profile = Profile::noncoherent, .budget = kStablePage}));
    Weights weights(rig, 2 * kStablePage + 100);
    const vidmm_region edge = edge_of(1);
    const Bytes bytes = weights.change(edge);
    SERVED(vidmm_upload(rig.mm, weights.handle, &edge, bytes.data(), bytes.size()));

    const vidmm_resource copy = rig.create({.intent = VIDMM_INTENT_READBACK});
    SERVED(vidmm_read_back(rig.mm, weights.handle, &edge, copy, 16));
    EXPECT_EQ(rig.download(copy, {.offset = 16, .size = edge.size}), bytes);

    // Its pages may move while the CPU holds a copy.
    const vidmm_mapping mapping = rig.lock(weights.handle, 0, edge);
    EXPECT_EQ(difference(static_cast<uint8_t*>(mapping.data), bytes), "");
    REFUSED(VIDMM_ERROR_LOCKED, "weights", Work(rig).try_use(weights.handle));
    page_all_out(rig);
    std::memcpy(mapping.data, weights.change(edge).data(), edge.size);
    rig.unlock(weights.handle, mapping);
    weights.verify();
}

// ---- Sets

TEST_ON_BOTH(Stable, AMembersPagesMoveInMaintenanceAndItsDescriptorLasts) {
    Rig rig(with_sparse_binding({.driver = driver}));
    Weights weights(rig, 2 * kStablePage);
    const vidmm_resource set = rig.create_set({weights.handle});
    const auto draw_set = [&] {
        Work work(rig);
        work.use(set, VIDMM_WRITE);
        weights.read_unnamed(work, edge_of(1));
        weights.write_unnamed(work, edge_of(1));
        work.submit();
    };
    draw_set();
    rig.set_budget(1);
    draw_set();
    EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
    EXPECT_EQ(rig.maintain().size(), 0U);
    EXPECT_EQ(weights.video_bytes(), 0U);
    draw_set();

    rig.drain();
    rig.set_budget(0);
    OK(vidmm_touch(rig.mm, 1, &weights.handle));
    EXPECT_EQ(rig.maintain().size(), 0U);
    EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
    draw_set();
    OK(vidmm_set_remove(rig.mm, set, weights.handle));
    page_all_out(rig);
    weights.verify();
}

TEST(Stable, ARangeTellsWhichPagesOfAMemberAreHot) {
    Rig rig(with_sparse_binding({.budget = kStablePage}));
    Weights weights(rig, 3 * kStablePage);
    const vidmm_resource set = rig.create_set({weights.handle});
    for (int frame = 0; frame < 20; ++frame) {
        Work work(rig);
        work.use(set);
        weights.use(work, pages(2), VIDMM_READ);
        weights.read_unnamed(work, edge_of(1));
        work.submit();
        rig.frames(1);
    }
    EXPECT_EQ(rig.stats().paged_in_bytes, kStablePage);
    weights.verify();
}

TEST(Stable, NoPageMovesUnderABatchThatReachedItThroughASet) {
    for (const bool leaves : {false, true}) {
        Rig rig(with_sparse_binding({}));
        Weights weights(rig, 2 * kStablePage);
        const vidmm_resource set = rig.create_set({weights.handle});
        Work work(rig);
        work.use(set);
        weights.read_unnamed(work, edge_of(1));
        if (leaves) rig.destroy(set);
        rig.set_budget(1);
        rig.frames(2);
        EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
        work.submit();
        rig.frames(2);
        EXPECT_EQ(weights.video_bytes(), 0U);
    }
}

// ---- Tickets and queues

TEST_ON_BOTH(Stable, TheBindsOfAFailedSubmitAreMadeAgain) {
    Rig rig(with_sparse_binding({.driver = driver}));
    Weights weights(rig, 2 * kStablePage);
    page_all_out(rig);
    Work work(rig);
    weights.read(work, edge_of(1));
    const vidmm_batch batch = work.batch();
    vidmm_ticket ticket{};
    OK(vidmm_close(rig.mm, kGraphics, 1, &batch, &ticket));
    OK(vidmm_submitted(rig.mm, &ticket, VK_ERROR_OUT_OF_DEVICE_MEMORY));

    OK(vidmm_close(rig.mm, kGraphics, 1, &batch, &ticket));
    OK(vidmm_submitted(rig.mm, &ticket, rig.run_ticket(ticket, work.finish_commands())));
    work.mark_submitted(ticket.signal_value);
    weights.verify();
}

TEST(Stable, DestroyingTheManagerWaitsForTheBindsOfAFailedSubmit) {
    Rig rig(with_sparse_binding({}));
    const vidmm_resource buffer = rig.create(stable_spec(KiB));
    vidmm_ticket ticket{};
    OK(vidmm_close(rig.mm, kGraphics, 0, nullptr, &ticket));
    OK(vidmm_submitted(rig.mm, &ticket, VK_ERROR_OUT_OF_DEVICE_MEMORY));
    rig.destroy(buffer);
    ASSERT_EQ(rig.host().pending(kGraphics), 1U);
    rig.destroy_manager(VIDMM_OK);
    EXPECT_EQ(rig.host().pending(kGraphics), 0U);
}

TEST(Stable, MovingNeverWaitsOnTheCpuForRunningWork) {
    Rig rig(with_sparse_binding({.execution = Execution::immediate, .budget = kStablePage}));
    Weights weights(rig, 2 * kStablePage);
    rig.drain();
    const uint64_t waits = rig.stats().cpu_waits;
    Hold hold(rig);
    for (const uint64_t page : {0U, 1U, 0U}) {
        for (int frame = 0; frame < 12; ++frame) {
            weights.draw(pages(page));
            rig.maintain();
        }
    }
    EXPECT_GE(rig.stats().paged_in_bytes, 2 * kStablePage);
    EXPECT_EQ(rig.stats().cpu_waits, waits);
    hold.release();
    weights.verify();
}

// Each queue reads while the others lag, and the pages then leave and come back.
void use_on_every_queue(Rig& rig) {
    Weights weights(rig, 2 * kStablePage);
    for (uint32_t queue = 0; queue < rig.queue_count(); ++queue) {
        constexpr VkQueueFlags kCopies =
            VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
        if ((rig.family_of(queue).queueFlags & kCopies) == 0) continue;
        OK(vidmm_hand_over(rig.mm, weights.handle, queue));
        weights.draw(edge_of(1), queue);
        rig.set_budget(1);
        weights.draw(edge_of(1), queue);
        EXPECT_EQ(weights.video_bytes(), 0U);
        rig.set_budget(0);
        weights.draw(edge_of(1));
        EXPECT_EQ(weights.video_bytes(), 2 * kStablePage);
    }
    weights.verify();
}

TEST(Stable, EveryQueueMayUseIt) {
    Rig rig(with_sparse_binding({}));
    use_on_every_queue(rig);
}

TEST_ON_BOTH(Stable, AFamilyThatCanOnlyBindServesTheOthers) {
    Rig rig(with_sparse_binding(
        {.driver = driver, .emulate = [](devices::EmulationOptions& emulate) {
             emulate.sparse_binding = true;
             emulate.queue_families = {
                 {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, 1, 0, {1, 1, 1}},
                 {VK_QUEUE_TRANSFER_BIT, 1, 0, {1, 1, 1}},
                 {VK_QUEUE_SPARSE_BINDING_BIT, 1, 0, {}}};
         }}));
    ASSERT_EQ(rig.queue_count(), 3U);
    Weights streamed(rig, KiB, kTransfer);
    use_on_every_queue(rig);
    streamed.verify();
    vidmm_resource refused = 0;
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "weights",
            create_resource(rig.mm, stable_spec(KiB, 2), &refused));
}

TEST(Stable, BatchesUseTheOldPagesWhileThePagingQueueCopies) {
    for (const bool is_of_graphics_family : {false, true}) {
        Rig rig(with_sparse_binding(
            {.second_graphics_queue = is_of_graphics_family, .paging_queue = true}));
        Weights weights(rig, 2 * kStablePage);
        rig.drain();
        page_all_out(rig);
        ASSERT_EQ(weights.video_bytes(), 0U);
        OK(vidmm_touch(rig.mm, 1, &weights.handle));
        rig.maintain();
        weights.heat(pages(0, 2), 2);
        EXPECT_NE(rig.host().pending(rig.queue_count()), 0U);
        EXPECT_EQ(weights.video_bytes(), 0U);

        // This calls off the second page's move.
        Work work(rig);
        weights.write(work, {.offset = kStablePage, .size = 64});
        work.submit();
        rig.frames(2);
        EXPECT_EQ(weights.video_bytes(), kStablePage);
        weights.verify();
    }
}

TEST(Stable, ThreadsUseRangesWhileAnotherMovesThem) {
    Rig rig(with_sparse_binding({.execution = Execution::immediate, .paging_queue = true}));
    Weights weights(rig, 2 * kStablePage);
    std::atomic<bool> stop = false;
    std::atomic<int> finished = 0;
    const auto draw_page = [&](uint64_t page, uint32_t queue) {
        return [&, page, queue] {
            while (!stop && rig.moved_bytes() < 40 * kStablePage) {
                Work work(rig, queue);
                weights.read(work, {.offset = page * kStablePage, .size = 64});
                work.submit();
                rig.test_commands->collect();
                std::this_thread::yield();
            }
            ++finished;
        };
    };
    const auto squeeze = [&] {
        while (!stop && finished != 2) {
            for (const uint64_t budget : {1U, 0U}) {
                rig.set_budget(budget);
                OK(vidmm_touch(rig.mm, 1, &weights.handle));
                rig.maintain();
                rig.trim();
            }
        }
    };
    run_threads({draw_page(0, kGraphics), draw_page(1, kTransfer), squeeze}, stop);
    weights.verify();
}

// ---- Budgets

void compact_pages(Rig& rig) {
    const Resources fillers = rig.create_used(3, {.size = 700 * KiB});
    Weights small(rig, 100 * KiB);
    const Resources more = rig.create_used(6, {.size = 700 * KiB});
    Weights weights(rig, kStablePage + 100 * KiB);
    for (const Resources& some : {fillers, more}) {
        for (const vidmm_resource filler : some) rig.destroy(filler);
    }
    rig.trim();
    EXPECT_GT(rig.stats().compacted_bytes, 0U);
    EXPECT_EQ(rig.stats().paged_out_bytes, 0U);
    small.verify();
    weights.verify();
}

TEST_ON_BOTH(Stable, OnOneHeapPagesAreCompacted) {
    Rig rig(with_sparse_binding(
        {.driver = driver, .profile = Profile::integrated, .budget = 64 * MiB}));
    compact_pages(rig);
}

TEST(StableOnVulkan, TheDriversOwnSparseBuffersAreRebound) {
    Rig rig({.driver = Driver::vulkan, .profile = Profile::none});
    if ((rig.gpu.manager_desc().features & VIDMM_FEATURE_SPARSE_BINDING) == 0)
        GTEST_SKIP() << "the driver has no sparse binding";
    compact_pages(rig);
}

TEST(Stable, PagesLeaveWithinTheMoveLimit) {
    Rig rig(with_sparse_binding({.move_limit = kStablePage}));
    Weights weights(rig, 4 * kStablePage);
    rig.set_budget(1);
    for (uint64_t frame = 1; frame <= 4; ++frame) {
        weights.draw(edge_of(2));
        rig.frames(1);
        EXPECT_EQ(rig.stats().paged_out_bytes, frame * kStablePage);
    }
    weights.verify();
}

TEST(Stable, ItFollowsTheDriversBudget) {
    Rig rig(with_sparse_binding({.backs_memory = false}));
    const Resources model = rig.create_used(1, stable_spec(512 * MiB));
    rig.emulation().set_reported_budget(rig.emulation().video_heap(), 256 * MiB);
    rig.frames(3);
    EXPECT_LE(rig.video_committed(), (256 + 16) * MiB);
    EXPECT_GT(rig.query(model[0]).video_bytes, 200 * MiB);
}

TEST(Stable, OneThatCannotFitIsRefusedWithNothingDisturbed) {
    for (const Profile profile : {Profile::discrete, Profile::integrated}) {
        const bool is_one_heap = profile == Profile::integrated;
        Rig rig(with_sparse_binding({.profile = profile,
                                     .backs_memory = false,
                                     .system_heap = is_one_heap ? 0 : 256 * MiB,
                                     .budget = 128 * MiB}));
        const Resources cache = rig.create_used(1, {.size = 32 * MiB});
        rig.offer(cache);
        const uint64_t capacity = is_one_heap ? 128 * MiB : 384 * MiB;
        const uint64_t committed = rig.video_committed();
        uint64_t asked_for = 0;
        rig.on_pressure = [&](uint64_t bytes) { asked_for = bytes; };
        vidmm_resource refused = 0;
        REFUSED(is_one_heap ? VIDMM_ERROR_OUT_OF_VIDEO_MEMORY : VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY,
                "\"weights\" needs",
                create_resource(rig.mm, stable_spec(capacity + MiB), &refused));
        EXPECT_GT(asked_for, kStablePage);
        EXPECT_EQ(rig.query(cache[0]).offer_state, VIDMM_STATE_OFFERED);
        EXPECT_EQ(rig.emulation().local_usage().peak, committed);
        rig.create(stable_spec(capacity / 100 * 95 - 4 * MiB));
    }
}

// Buffers with the alignment of sparse ones accept only the first memory type.
void keep_sparse_to_video(vidmm_manager_desc& desc) {
    static PFN_vkGetDeviceProcAddr real_get = nullptr;
    static PFN_vkGetBufferMemoryRequirements2 real_query = nullptr;
    real_get = desc.get_device_proc_addr;
    desc.get_device_proc_addr = [](VkDevice device, const char* name) {
        const PFN_vkVoidFunction real = real_get(device, name);
        if (name != std::string_view("vkGetBufferMemoryRequirements2")) return real;
        real_query = reinterpret_cast<PFN_vkGetBufferMemoryRequirements2>(real);
        return reinterpret_cast<PFN_vkVoidFunction>(+[](VkDevice own,
                                                        const VkBufferMemoryRequirementsInfo2* info,
                                                        VkMemoryRequirements2* out) {
            real_query(own, info, out);
            if (out->memoryRequirements.alignment == 64 * KiB)
                out->memoryRequirements.memoryTypeBits = 1;
        });
    };
}

TEST(Stable, PagesThatSystemMemoryCannotTakeStayInVideoMemory) {
    Rig rig(with_sparse_binding({.budget = 8 * kStablePage, .adjust = keep_sparse_to_video}));
    const Resources others = rig.create_filled(14, {.size = MiB});
    Weights weights(rig, 5 * kStablePage);
    EXPECT_EQ(weights.video_bytes(), 5 * kStablePage);
    vidmm_resource none = 0;
    REFUSED(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY, "weights",
            create_resource(rig.mm, stable_spec(4 * kStablePage), &none));
    page_all_out(rig);
    EXPECT_EQ(weights.video_bytes(), 5 * kStablePage);
    rig.verify(others);
    weights.verify();
}

void shrink_address_space(vidmm_manager_desc& desc) {
    static PFN_vkGetInstanceProcAddr real_get = nullptr;
    static PFN_vkGetPhysicalDeviceProperties2 real_query = nullptr;
    real_get = desc.get_instance_proc_addr;
    desc.get_instance_proc_addr = [](VkInstance instance, const char* name) {
        const PFN_vkVoidFunction real = real_get(instance, name);
        if (name != std::string_view("vkGetPhysicalDeviceProperties2")) return real;
        real_query = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(real);
        return reinterpret_cast<PFN_vkVoidFunction>(
            +[](VkPhysicalDevice device, VkPhysicalDeviceProperties2* out) {
                real_query(device, out);
                out->properties.limits.sparseAddressSpaceSize = 3 * kStablePage;
            });
    };
}

TEST(Stable, ADestroyedBuffersAddressesAreWaitedFor) {
    Rig rig(with_sparse_binding({.adjust = shrink_address_space}));
    const Spec spec = stable_spec(2 * kStablePage);
    const vidmm_resource first = rig.create(spec);
    vidmm_resource second = 0;
    REFUSED(VIDMM_ERROR_BAD_SIZE, "sparseAddressSpaceSize", create_resource(rig.mm, spec, &second));
    Work work(rig);
    work.use(first);
    rig.destroy(first);
    GIVES(VIDMM_SUBMIT_FIRST, create_resource(rig.mm, spec, &second));
    work.submit();
    OK(create_resource(rig.mm, spec, &second));
}

// ---- Its end, and what the program sees

TEST_ON_BOTH(Stable, ItOutlivesItsHandleForOpenAndRunningWork) {
    Rig rig(with_sparse_binding({.driver = driver, .budget = 2 * kStablePage}));
    Weights weights(rig, 2 * kStablePage);
    rig.drain();
    {
        const Hold hold(rig);
        weights.draw(pages(0));
        Work open(rig);
        weights.read(open, {.offset = kStablePage, .size = 64});
        rig.destroy(weights.handle);
        rig.create_filled({.size = MiB});
        rig.maintain();
        open.submit();
    }
    rig.drain();
    rig.destroy(rig.create(stable_spec(KiB)));  // Before its first bind.
    for (const vidmm_resource rest : rig.children(0)) rig.destroy(rest);
    rig.trim();
    EXPECT_EQ(rig.stats().video_committed + rig.stats().system_committed, 0U);
}

TEST(Stable, TheProgramSeesTheBufferAndNeverItsPages) {
    std::set<std::string> names;  // The rig's end sends events too.
    Rig rig(with_sparse_binding({.budget = 2 * kStablePage, .events = VIDMM_EVENTS_ALL}));
    rig.on_event = [&](const vidmm_event& event) {
        if (event.resource != 0) names.insert(event.name);
    };
    const vidmm_resource group = rig.create_group();
    Spec spec = stable_spec(3 * kStablePage);
    spec.parent = group;
    const vidmm_resource buffer = rig.create_filled(spec);
    const vidmm_resource set = rig.create_set({buffer});
    rig.draw({set});
    rig.destroy(set);
    page_all_out(rig);
    rig.set_budget(kStablePage);
    const Resources cache = rig.create_used(1, {.size = kStablePage, .name = "cache"});
    rig.offer(cache);
    rig.draw({buffer});
    EXPECT_EQ(rig.children(group), Resources{buffer});
    EXPECT_EQ(rig.children(buffer), Resources{});
    EXPECT_EQ(rig.children(0).size(), 2U);
    EXPECT_EQ(rig.query(buffer).residence, VIDMM_STABLE);
    EXPECT_EQ(rig.query(group).residency, VIDMM_IN_SYSTEM_MEMORY);
    rig.destroy(group);

    std::map<vidmm_event_kind, int> counts;
    for (const vidmm_event& event : rig.take_events()) {
        if (event.kind == VIDMM_EVENT_DISCARDED) {
            EXPECT_EQ(event.cause, buffer);
            ++counts[event.kind];
        }
        if (event.resource != buffer) continue;
        ++counts[event.kind];
        EXPECT_EQ(event.tag, spec.tag);
        const bool is_move = (VIDMM_EVENT_BIT(event.kind) & VIDMM_EVENTS_MOVES) != 0;
        EXPECT_EQ(event.bytes, is_move ? kStablePage : spec.size);
    }
    EXPECT_EQ(counts, (std::map<vidmm_event_kind, int>{{VIDMM_EVENT_PAGED_IN, 1},
                                                       {VIDMM_EVENT_PAGED_OUT, 2},
                                                       {VIDMM_EVENT_DISCARDED, 1},
                                                       {VIDMM_EVENT_CREATED, 1},
                                                       {VIDMM_EVENT_DESTROYED, 1},
                                                       {VIDMM_EVENT_USED, 2},
                                                       {VIDMM_EVENT_WRITTEN, 1}}));
    EXPECT_EQ(names, (std::set<std::string>{"group", "table", "weights", "cache"}));
}

TEST(Stable, ALeakIsReportedOnce) {
    Rig rig(with_sparse_binding({}));
    rig.create(stable_spec(3 * kStablePage));
    const std::vector<std::string> messages = rig.destroy_manager(VIDMM_ERROR_LEAKED);
    ASSERT_EQ(messages.size(), 1U);
    EXPECT_NE(messages[0].find("weights"), std::string::npos);
}

// ---- Misuse

TEST(Stable, WhatCannotBeStableIsRefusedByName) {
    Rig rig(with_sparse_binding({}));
    const auto refused = [&](vidmm_result result, auto change) {
        Spec spec = stable_spec(KiB);
        change(spec);
        vidmm_resource none = 0;
        REFUSED(result, "weights", create_resource(rig.mm, spec, &none));
    };
    for (const uint32_t flag : {VIDMM_CREATE_DYNAMIC, VIDMM_CREATE_SLICE, VIDMM_CREATE_DEDICATED,
                                VIDMM_CREATE_OFFER_IN_BACKGROUND, VIDMM_CREATE_VIDEO_MEMORY_ONLY,
                                VIDMM_CREATE_EXACT_USAGE}) {
        refused(VIDMM_ERROR_BAD_FLAGS, [&](Spec& spec) { spec.flags = flag; });
    }
    refused(VIDMM_ERROR_BAD_FLAGS, [](Spec& spec) { spec.format = kRgba8; });
    refused(VIDMM_ERROR_BAD_FLAGS, [](Spec& spec) { spec.intent = VIDMM_INTENT_STREAM; });
    refused(VIDMM_ERROR_BAD_SIZE, [](Spec& spec) { spec.size = 0; });
    refused(VIDMM_ERROR_BAD_QUEUE, [](Spec& spec) { spec.queue = kTransfer; });
    refused(VIDMM_ERROR_NOT_SUPPORTED, [](Spec& spec) { spec.alignment = 2 * kStablePage; });
    refused(VIDMM_ERROR_NOT_MOVABLE, [](Spec& spec) {
        spec.usage = VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
    });

    const Description shared(stable_spec(KiB));
    const vidmm_shared_desc desc{.buffer = &shared.buffer};
    vidmm_resource none = 0;
    REFUSED(VIDMM_ERROR_BAD_FLAGS, "weights", vidmm_create_shared(rig.mm, &desc, &none));
    EXPECT_EQ(rig.children(0), Resources{});
}

TEST(Stable, ItNeedsTheFeatureAndAQueueToBindOn) {
    vidmm_resource none = 0;
    {
        Rig rig({.adjust = [](vidmm_manager_desc& desc) {
            desc.features &= ~uint32_t{VIDMM_FEATURE_SPARSE_BINDING};
        }});
        REFUSED(VIDMM_ERROR_NOT_SUPPORTED, "VIDMM_FEATURE_SPARSE_BINDING",
                create_resource(rig.mm, stable_spec(KiB), &none));
    }
    Rig rig(with_sparse_binding({.adjust = [](vidmm_manager_desc& desc) {
        static std::vector<vidmm_queue_desc> queues;
        queues.assign(desc.queues, desc.queues + desc.queue_count);
        queues[kSecondGraphics].queue = VK_NULL_HANDLE;
        desc.queues = queues.data();
    }}));
    REFUSED(VIDMM_ERROR_BAD_QUEUE, "VkQueue", create_resource(rig.mm, stable_spec(KiB), &none));
}

TEST(Stable, EachMisuseHasItsResult) {
    Rig rig(with_sparse_binding({}));
    Weights weights(rig, KiB);
    const vidmm_resource buffer = weights.handle;
    const vidmm_resource other = rig.create_filled({.size = KiB, .name = "other"});
    const vidmm_resource image = rig.create({.format = kRgba8, .name = "picture"});
    vidmm_memory_range memory{};
    REFUSED(VIDMM_ERROR_NOT_OFFERABLE, "weights", vidmm_offer(rig.mm, 1, &buffer, VIDMM_OFFER_LOW));
    REFUSED(VIDMM_ERROR_NOT_PINNED, "weights", vidmm_get_memory(rig.mm, buffer, &memory));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "weights", vidmm_read_back(rig.mm, other, nullptr, buffer, 0));
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "weights", vidmm_flush_mapped(rig.mm, buffer, 0, 0));
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "weights",
            rig.try_lock(buffer, {.flags = VIDMM_LOCK_NO_OVERWRITE}));
    REFUSED(VIDMM_ERROR_NOT_DYNAMIC, "weights",
            rig.try_lock(buffer, {.flags = VIDMM_LOCK_DISCARD}));

    rig.drain();
    Work work(rig);
    vidmm_buffer_range range{};
    const auto use = [&](vidmm_resource resource, uint32_t access, uint64_t offset, uint64_t size) {
        return vidmm_use_range(work.batch(), resource, access, offset, size, &range);
    };
    REFUSED(VIDMM_ERROR_NOT_DYNAMIC, "weights", vidmm_discard(work.batch(), buffer, &range));
    REFUSED(VIDMM_ERROR_BAD_REGION, "weights", use(buffer, VIDMM_READ, KiB, 0));
    REFUSED(VIDMM_ERROR_BAD_REGION, "weights", use(buffer, VIDMM_READ, 1, KiB));
    REFUSED(VIDMM_ERROR_BAD_REGION, "weights", use(buffer, VIDMM_READ, 2, UINT64_MAX));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "picture", use(image, VIDMM_READ, 0, 0));
    GIVES(VIDMM_ERROR_BAD_FLAGS, use(buffer, 0, 0, 0));
    GIVES(VIDMM_ERROR_NULL_HANDLE, use(0, VIDMM_READ, 0, 0));
    GIVES(VIDMM_ERROR_NULL_ARGUMENT,
          vidmm_use_range(work.batch(), buffer, VIDMM_READ, 0, 0, nullptr));
    EXPECT_FALSE(rig.query(buffer).busy);
    weights.verify();
    rig.destroy(buffer);
    GIVES(VIDMM_ERROR_STALE_HANDLE, use(buffer, VIDMM_READ, 0, 0));
}

}  // namespace
}  // namespace vidmm::test
