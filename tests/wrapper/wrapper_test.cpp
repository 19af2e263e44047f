#include <vidmm/vidmm.hpp>

#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "devices/gpu.hpp"

extern "C" vidmm_result draw_in_c99(const vidmm_manager_desc* desc);
int minimise_without_exceptions(const vidmm_manager_desc& desc);

namespace vidmm {
namespace {

template <class... Owners>
constexpr bool kMoveOnly = (... && (std::is_nothrow_move_constructible_v<Owners> &&
                                    std::is_nothrow_move_assignable_v<Owners> &&
                                    !std::is_copy_constructible_v<Owners>));
static_assert(kMoveOnly<Manager, Resource, Batch, Ticket, Lock, Pin, Share>);
static_assert(std::is_convertible_v<const Resource&, vidmm_resource>);
static_assert(!std::is_convertible_v<Resource, vidmm_resource>, "A temporary's handle is stale");

constexpr uint64_t kBytes = 4096;
using Bytes = std::vector<std::byte>;

template <class T>
T take(Result<T> result) {
    EXPECT_EQ(result.code, VIDMM_OK);
    return std::move(result.value);
}

// Any leak, validation message or error that a test does not take fails it.
class Wrapper : public testing::Test {
protected:
    Wrapper() {
        desc.user = &errors;
        desc.on_message = [](void* user, vidmm_result code, const char*) {
            static_cast<std::vector<vidmm_result>*>(user)->push_back(code);
        };
        manager = take(Manager::create(desc));
    }

    void TearDown() override {
        EXPECT_EQ(manager.destroy(), VIDMM_OK);
        expect_errors({});
        gpu.close();
        EXPECT_EQ(gpu.take_messages(), std::vector<std::string>{});
    }

    void expect_errors(const std::vector<vidmm_result>& expected) {
        EXPECT_EQ(std::exchange(errors, {}), expected);
    }

    Resource buffer(vidmm_buffer_desc buffer_desc = {}) {
        const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = kBytes,
                                      .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
        buffer_desc.info = &info;
        return take(manager.create_buffer(buffer_desc));
    }

    uint32_t live_count() { return take(manager.get_children(0)); }
    bool is_busy(vidmm_resource resource) { return take(manager.query(resource)).busy != 0; }

    VkResult run(const vidmm_ticket& ticket) {
        const VkTimelineSemaphoreSubmitInfo values{
            .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
            .signalSemaphoreValueCount = 1,
            .pSignalSemaphoreValues = &ticket.signal_value};
        const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .pNext = &values,
                                .commandBufferCount = ticket.paging != VK_NULL_HANDLE ? 1U : 0U,
                                .pCommandBuffers = &ticket.paging,
                                .signalSemaphoreCount = 1,
                                .pSignalSemaphores = &ticket.signal_semaphore};
        return gpu.vk().vkQueueSubmit(gpu.queues()[0].queue, 1, &info, VK_NULL_HANDLE);
    }

    devices::Gpu gpu{{.emulate = devices::EmulationOptions{}, .validate = true}};
    vidmm_manager_desc desc = gpu.manager_desc();
    std::vector<vidmm_result> errors;
    Manager manager;
};

TEST_F(Wrapper, TheCApiWorksFromC99) {
    EXPECT_EQ(draw_in_c99(&desc), VIDMM_OK);
}

TEST_F(Wrapper, WorksWithoutExceptionsOrRtti) {
    EXPECT_EQ(minimise_without_exceptions(desc), 1);
}

TEST_F(Wrapper, AResourceIsDestroyedOnceByItsLastOwner) {
    {
        Resource first = buffer();
        Resource second = buffer();
        const vidmm_resource kept = first;
        second = std::move(first);
        EXPECT_EQ(live_count(), 1U);
        const Resource third(std::move(second));
        std::array<vidmm_resource, 2> live{};
        EXPECT_EQ(take(manager.get_children(0, live)), 1U);
        EXPECT_EQ(live[0], kept);
        EXPECT_EQ(third.get(), kept);
    }
    EXPECT_EQ(live_count(), 0U);
}

TEST_F(Wrapper, MovingAResourceOntoItselfKeepsIt) {
    Resource resource = buffer();
    Resource& alias = resource;
    resource = std::move(alias);
    EXPECT_EQ(take(manager.query(resource)).size, kBytes);
}

TEST_F(Wrapper, AReleasedChildEndsWithItsParent) {
    Resource chain = take(manager.create_group({.name = "chain"}));
    const vidmm_resource child = buffer({.parent = chain}).release();
    EXPECT_EQ(take(manager.query(child)).parent, chain.get());
    EXPECT_EQ(chain.destroy(), VIDMM_OK);
    EXPECT_FALSE(chain);
    EXPECT_EQ(manager.query(child).code, VIDMM_ERROR_STALE_HANDLE);
    expect_errors({VIDMM_ERROR_STALE_HANDLE});
}

TEST_F(Wrapper, AFailureGivesACodeAMessageAndNothingToDestroy) {
    const auto [code, memory] =
        manager.allocate_memory({.requirements = {0, 1, ~0U}, .name = "nil"});
    EXPECT_STREQ(result_name(code), "VIDMM_ERROR_BAD_SIZE");
    EXPECT_FALSE(memory);
    std::array<char, 256> text{};
    EXPECT_NE(std::string(manager.last_error(text)).find("nil"), std::string::npos) << text.data();
    expect_errors({VIDMM_ERROR_BAD_SIZE});

    const auto refused = Manager::create({});
    EXPECT_FALSE(refused);
    EXPECT_FALSE(refused.value);
}

TEST_F(Wrapper, DestroyingAManagerReportsLeaks) {
    EXPECT_NE(buffer().release(), 0U);
    EXPECT_EQ(manager.destroy(), VIDMM_ERROR_LEAKED);
    expect_errors({VIDMM_ERROR_LEAKED});
}

TEST_F(Wrapper, ABatchIsAbandonedUnlessItWasSubmitted) {
    const Resource vertices = buffer();
    {
        const Batch batch = take(manager.begin());
        EXPECT_EQ(take(batch.use_buffer(vertices, VIDMM_READ)).size, kBytes);
        EXPECT_EQ(take(batch.use_range(vertices, VIDMM_READ, 96, 0)).size, kBytes - 96);
        EXPECT_TRUE(is_busy(vertices));
    }
    EXPECT_FALSE(is_busy(vertices));

    Batch batch = take(manager.begin());
    const uint64_t value = take(batch.submit());
    EXPECT_FALSE(batch);
    EXPECT_EQ(manager.wait(0, value), VIDMM_OK);
}

TEST_F(Wrapper, ABatchStaysOpenAfterAFailedSubmit) {
    Batch batch = take(manager.begin());
    gpu.emulation().fail_submit();
    const vidmm_result code = batch.submit().code;
    EXPECT_LT(code, 0);
    expect_errors({code});
    EXPECT_TRUE(batch);
    EXPECT_TRUE(batch.submit());
}

TEST_F(Wrapper, AnUnreportedTicketReopensItsBatches) {
    std::array<Batch, 2> batches{take(manager.begin()), take(manager.begin())};
    EXPECT_TRUE(take(manager.close(0, batches)));
    errors.clear();
    EXPECT_TRUE(batches[0] && batches[1]);

    Ticket ticket = take(manager.close(0, batches));
    const uint64_t value = ticket->signal_value;
    EXPECT_EQ(ticket.submitted(run(ticket.get())), VIDMM_OK);
    EXPECT_FALSE(ticket || batches[0] || batches[1]);
    EXPECT_EQ(manager.wait(0, value), VIDMM_OK);
}

TEST_F(Wrapper, OutputsThatAreTooShortAreRefused) {
    const Resource a = buffer(), b = buffer();
    const std::array<vidmm_use_item, 2> items{{{a, VIDMM_READ}, {b, VIDMM_WRITE}}};
    std::array<vidmm_binding, 2> bindings{};
    const Batch batch = take(manager.begin());
    EXPECT_EQ(batch.use(items, std::span(bindings).first(1)), VIDMM_ERROR_BAD_SIZE);
    EXPECT_EQ(batch.use(items, bindings), VIDMM_OK);
    EXPECT_EQ(bindings[1].buffer.buffer, take(manager.get_buffer(b)).buffer);

    std::array<vidmm_contents, 1> verdicts{};
    EXPECT_EQ(manager.reclaim(std::array{a.get(), b.get()}, verdicts), VIDMM_ERROR_BAD_SIZE);
    std::vector<Batch> too_many(VIDMM_MAX_OPEN_BATCHES + 1);
    EXPECT_EQ(manager.close(0, too_many).code, VIDMM_ERROR_TOO_MANY);
}

TEST_F(Wrapper, ALockEndsWithItsScope) {
    const Resource staging = buffer({.intent = VIDMM_INTENT_UPLOAD});
    {
        const Lock lock = take(manager.lock(staging, {.region = {.offset = 16, .size = 8}}));
        std::ranges::fill(lock.bytes(), std::byte{9});
        EXPECT_EQ(take(manager.query(staging)).lock_count, 1U);
    }
    EXPECT_EQ(take(manager.query(staging)).lock_count, 0U);
    Bytes bytes(8);
    EXPECT_EQ(manager.download(staging, bytes, {.offset = 16, .size = 8}), VIDMM_OK);
    EXPECT_EQ(bytes, Bytes(8, std::byte{9}));
}

TEST_F(Wrapper, AnAsynchronousDiscardIsSeenFromItsRename) {
    const Resource constants = buffer({.flags = VIDMM_CREATE_DYNAMIC});
    const Batch batch = take(manager.begin());
    const void* old_data = take(batch.discard(constants)).data;
    const vidmm_lock_desc ahead{.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC};
    const uint64_t dropped = take(manager.lock(constants, ahead)).mapping().cookie;
    EXPECT_EQ(manager.abandon_rename(constants, dropped), VIDMM_OK);

    Lock lock = take(manager.lock(constants, ahead));
    const vidmm_mapping mapping = lock.mapping();
    EXPECT_EQ(lock.unlock(), VIDMM_OK);
    EXPECT_FALSE(lock);
    EXPECT_EQ(take(batch.use_buffer(constants, VIDMM_READ)).data, old_data);
    EXPECT_EQ(manager.rename(constants, mapping.cookie), VIDMM_OK);
    EXPECT_EQ(take(batch.use_buffer(constants, VIDMM_READ)).data, mapping.data);
}

TEST_F(Wrapper, BytesGoUpAndComeBack) {
    const Resource vertices = buffer();
    const Resource copy = buffer({.intent = VIDMM_INTENT_READBACK});
    const Bytes sent(64, std::byte{5});
    const vidmm_region region{.offset = 128, .size = sent.size()};
    EXPECT_EQ(manager.upload(vertices, sent, region), VIDMM_OK);
    EXPECT_EQ(manager.read_back(vertices, region, copy, 256), VIDMM_OK);
    EXPECT_EQ(manager.pending_queues(), 1U);
    EXPECT_EQ(manager.flush(), VIDMM_OK);
    EXPECT_EQ(manager.wait(), VIDMM_OK);
    EXPECT_EQ(manager.invalidate_mapped(copy, 256, sent.size()), VIDMM_OK);
    const auto* received = static_cast<const std::byte*>(take(manager.get_memory(copy)).data) + 256;
    EXPECT_EQ(Bytes(received, received + sent.size()), sent);
}

TEST_F(Wrapper, AnImagesHandlesAgreeHoweverTheyAreAskedFor) {
    const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 .imageType = VK_IMAGE_TYPE_2D,
                                 .format = VK_FORMAT_R8G8B8A8_UNORM,
                                 .extent = {16, 16, 1},
                                 .mipLevels = 2,
                                 .arrayLayers = 1,
                                 .samples = VK_SAMPLE_COUNT_1_BIT,
                                 .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    const VkImageViewCreateInfo second_mip{
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = info.format,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 0, 1}};
    const Resource image = take(manager.create_image({.info = &info}));
    const Batch batch = take(manager.begin());
    const vidmm_image_handles handles = take(batch.use_image(image, VIDMM_READ));
    EXPECT_EQ(handles.image, take(manager.get_image(image)));
    EXPECT_EQ(handles.view, take(manager.get_view(image)));
    VkImageView view = take(batch.use_view(image, VIDMM_READ, second_mip));
    EXPECT_NE(view, handles.view);
    EXPECT_EQ(view, take(manager.get_view(image, &second_mip)));
}

TEST_F(Wrapper, ReclaimTellsWhatATrimDropped) {
    const Resource kept = buffer(), dropped = buffer();
    EXPECT_EQ(manager.offer(dropped, VIDMM_OFFER_LOW), VIDMM_OK);
    EXPECT_EQ(manager.trim(), VIDMM_OK);
    EXPECT_EQ(manager.offer(std::array{kept.get()}), VIDMM_OK);
    EXPECT_EQ(take(manager.reclaim(dropped)), VIDMM_DISCARDED);
    std::array<vidmm_contents, 1> verdicts{VIDMM_DISCARDED};
    EXPECT_EQ(manager.reclaim(std::array{kept.get()}, verdicts), VIDMM_OK);
    EXPECT_EQ(verdicts[0], VIDMM_INTACT);
}

TEST_F(Wrapper, MaintainListsTheMembersThatALowerBudgetMoved) {
    const Resource member = buffer({.residence = VIDMM_PREFERRED, .tag = 42});
    const Resource set = take(manager.create_set());
    VkBuffer before = take(manager.set_add(set, member)).buffer.buffer;
    EXPECT_EQ(manager.touch(std::array{member.get()}), VIDMM_OK);
    EXPECT_EQ(manager.set_priority(member, VIDMM_PRIORITY_LOW), VIDMM_OK);
    EXPECT_EQ(take(manager.query(member)).priority, VIDMM_PRIORITY_LOW);
    EXPECT_EQ(manager.set_budget(1), VIDMM_OK);
    EXPECT_EQ(take(manager.get_stats()).video_budget, 1U);

    const auto changes = take(manager.maintain());
    EXPECT_EQ(take(manager.get_frame_stats()).frames, 1U);
    ASSERT_EQ(changes.size(), 1U);
    EXPECT_EQ(changes[0].tag, 42U);
    EXPECT_NE(changes[0].binding.buffer.buffer, before);
    EXPECT_EQ(manager.set_remove(set, member), VIDMM_OK);
}

TEST_F(Wrapper, APinEndsWithItsLastOwner) {
    const Resource movable = buffer({.residence = VIDMM_PREFERRED});
    {
        Pin first = take(manager.pin(movable));
        Pin second = take(manager.pin(movable));
        EXPECT_EQ(take(manager.query(movable)).pin_count, 2U);
        second = std::move(first);
        EXPECT_EQ(take(manager.query(movable)).pin_count, 1U);
        EXPECT_EQ(take(manager.get_buffer(movable)).size, kBytes);
    }
    EXPECT_EQ(take(manager.query(movable)).pin_count, 0U);

    const auto [code, refused] = manager.pin(0);
    EXPECT_FALSE(refused);
    expect_errors({VIDMM_ERROR_NULL_HANDLE});
}

TEST_F(Wrapper, RelocationsAreAcceptedOrDeclined) {
    const vidmm_memory_desc movable{.flags = VIDMM_CREATE_MOVABLE | VIDMM_CREATE_DEDICATED,
                                    .requirements = {kBytes, 256, ~0U}};
    const std::array memories{take(manager.allocate_memory(movable)),
                              take(manager.allocate_memory(movable))};
    EXPECT_EQ(manager.set_budget(1), VIDMM_OK);
    EXPECT_TRUE(manager.maintain());
    const auto proposed = take(manager.get_notices()).relocations;
    ASSERT_EQ(proposed.size(), memories.size());
    const vidmm_relocation accepted = proposed[0], declined = proposed[1];

    Batch batch = take(manager.begin());
    EXPECT_EQ(batch.accept(accepted.memory), VIDMM_OK);
    EXPECT_EQ(manager.decline(declined.memory), VIDMM_OK);
    EXPECT_TRUE(batch.submit());
    EXPECT_EQ(take(manager.get_memory(accepted.memory)).memory, accepted.to.memory);
    EXPECT_EQ(take(manager.get_memory(declined.memory)).memory, declined.from.memory);
    EXPECT_TRUE(take(manager.get_notices()).relocations.empty());
}

TEST_F(Wrapper, TheManagerBindsAProgramsImages) {
    const VkImageCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = VK_FORMAT_R8G8B8A8_UNORM,
        .extent = {16, 16, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    std::array<VkImage, 2> images{};
    for (VkImage& image : images) gpu.vk().vkCreateImage(gpu.device(), &info, nullptr, &image);
    const auto is_local = [&](VkImage image) {
        return gpu.emulation().image_binding(image).value().is_local;
    };

    const Resource memory =
        take(manager.allocate_for({.flags = VIDMM_CREATE_MOVABLE}, VK_NULL_HANDLE, images[0]));
    EXPECT_TRUE(is_local(images[0]));
    EXPECT_EQ(manager.set_budget(1), VIDMM_OK);
    EXPECT_TRUE(manager.maintain());

    const VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                            .queueFamilyIndex = gpu.queues()[0].family};
    VkCommandBufferAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    gpu.vk().vkCreateCommandPool(gpu.device(), &pool_info, nullptr, &allocation.commandPool);
    gpu.vk().vkAllocateCommandBuffers(gpu.device(), &allocation, &commands);
    const Batch batch = take(manager.begin());
    EXPECT_EQ(
        batch.accept_image(memory, commands, info, VK_IMAGE_LAYOUT_UNDEFINED, images[0], images[1]),
        VIDMM_OK);
    EXPECT_FALSE(is_local(images[1]));
    gpu.vk().vkDestroyCommandPool(gpu.device(), allocation.commandPool, nullptr);
    for (VkImage image : images) gpu.vk().vkDestroyImage(gpu.device(), image, nullptr);
}

TEST_F(Wrapper, AKeyIsListedOnceItsStorageHasEnded) {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = kBytes,
                                  .usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT};
    const VkBufferViewCreateInfo texels{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                        .format = VK_FORMAT_R32_UINT,
                                        .range = VK_WHOLE_SIZE};
    Resource table = take(manager.create_buffer({.info = &info}));
    const uint64_t key = take(manager.get_key(table));
    EXPECT_NE(take(manager.get_buffer_view(table, texels)), VK_NULL_HANDLE);
    EXPECT_EQ(table.destroy(), VIDMM_OK);
    EXPECT_TRUE(manager.maintain());
    const auto ended = take(manager.get_notices()).ended_keys;
    EXPECT_EQ(std::vector(ended.begin(), ended.end()), std::vector{key});
}

TEST_F(Wrapper, QueueSubmitEmptiesItsBatchesOnlyOnSuccess) {
    const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 .imageType = VK_IMAGE_TYPE_2D,
                                 .format = VK_FORMAT_R8G8B8A8_UNORM,
                                 .extent = {16, 16, 1},
                                 .mipLevels = 1,
                                 .arrayLayers = 1,
                                 .samples = VK_SAMPLE_COUNT_1_BIT,
                                 .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    constexpr VkImageLayout kDeclared = VK_IMAGE_LAYOUT_GENERAL;
    const Resource image = take(manager.create_image({.info = &info}));
    std::array<Batch, 2> batches{take(manager.begin()), take(manager.begin())};
    for (const Batch& batch : batches) EXPECT_TRUE(batch.use_image(image, VIDMM_READ));
    const std::array submits{VkSubmitInfo{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO}};

    EXPECT_EQ(batches[0].declare_layout(image, kDeclared, kDeclared), VIDMM_OK);
    EXPECT_EQ(manager.queue_submit(0, batches, submits).code, VIDMM_ERROR_LAYOUT_MISMATCH);
    expect_errors({VIDMM_ERROR_LAYOUT_MISMATCH});
    EXPECT_TRUE(batches[0] && batches[1]);

    EXPECT_EQ(batches[1].declare_layout(image, kDeclared, kDeclared), VIDMM_OK);
    const uint64_t value = take(manager.queue_submit(0, batches, submits));
    EXPECT_FALSE(batches[0] || batches[1]);
    EXPECT_EQ(manager.wait(0, value), VIDMM_OK);
    std::vector<Batch> too_many(VIDMM_MAX_OPEN_BATCHES + 1);
    EXPECT_EQ(manager.queue_submit(0, too_many).code, VIDMM_ERROR_TOO_MANY);
}

TEST_F(Wrapper, StreamedBytesComeBack) {
    const Resource vertices = buffer();
    const Bytes sent(64, std::byte{6});
    const vidmm_region region{.offset = 128, .size = sent.size()};
    EXPECT_EQ(manager.stream(0, vertices, sent, region), VIDMM_OK);
    EXPECT_EQ(take(manager.query(vertices)).streams, 1U);
    EXPECT_EQ(manager.flush(), VIDMM_OK);
    EXPECT_EQ(manager.wait(), VIDMM_OK);
    Bytes received(sent.size());
    EXPECT_EQ(manager.download(vertices, received, region), VIDMM_SUBMIT_FIRST);
    EXPECT_EQ(manager.flush(), VIDMM_OK);
    EXPECT_EQ(manager.download(vertices, received, region), VIDMM_OK);
    EXPECT_EQ(received, sent);
}

TEST_F(Wrapper, APrefetchBringsAResourceIn) {
    const Resource mesh = buffer({.residence = VIDMM_PREFERRED});
    const auto residency_after_a_frame = [&] {
        EXPECT_TRUE(manager.maintain());
        EXPECT_EQ(manager.flush(), VIDMM_OK);
        EXPECT_EQ(manager.wait(), VIDMM_OK);
        return take(manager.query(mesh)).residency;
    };
    EXPECT_EQ(manager.upload(mesh, Bytes(kBytes)), VIDMM_OK);
    EXPECT_EQ(manager.flush(), VIDMM_OK);
    EXPECT_EQ(manager.set_budget(1), VIDMM_OK);
    EXPECT_EQ(residency_after_a_frame(), VIDMM_IN_SYSTEM_MEMORY);
    EXPECT_EQ(manager.set_budget(0), VIDMM_OK);
    EXPECT_EQ(manager.prefetch(std::array{mesh.get()}), VIDMM_OK);
    EXPECT_EQ(residency_after_a_frame(), VIDMM_IN_VIDEO_MEMORY);
}

TEST_F(Wrapper, AShareOpensAViewAndClosesItsDescriptors) {
    const VkBufferCreateInfo info{.size = kBytes};
    const vidmm_buffer_desc buffer_desc{.info = &info};
    const Resource original = take(manager.create_shared({.buffer = &buffer_desc}));
    Share share = take(manager.export_shared(original));
    const Resource view = take(manager.open_shared({.share = share.get()}));
    const int descriptor = share.get()->fds[0];
    share = {};
    EXPECT_EQ(fcntl(descriptor, F_GETFD), -1);

    EXPECT_EQ(manager.acquire_shared(original, 0), VIDMM_OK);
    EXPECT_EQ(manager.acquire_shared(view, 1, 0), VIDMM_TIMEOUT);
    EXPECT_EQ(manager.release_shared(original, 1), VIDMM_OK);
    EXPECT_EQ(manager.acquire_shared(view, 1), VIDMM_OK);
    EXPECT_TRUE(take(manager.query_shared(view)).is_acquired);
}

TEST_F(Wrapper, OwnersStillEndAfterADeviceLoss) {
    {
        const Resource staging = buffer({.intent = VIDMM_INTENT_UPLOAD});
        const Lock lock = take(manager.lock(staging));
        const Batch batch = take(manager.begin());
        EXPECT_EQ(manager.device_status(), VIDMM_OK);
        manager.report_device_lost();
        EXPECT_EQ(manager.device_status(), VIDMM_ERROR_DEVICE_LOST);
        errors.clear();
    }
    EXPECT_EQ(live_count(), 0U);
}

}  // namespace
}  // namespace vidmm
