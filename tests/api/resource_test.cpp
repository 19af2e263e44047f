#include <array>
#include <cstdlib>
#include <set>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

bool is_alive(Rig& rig, const vidmm_binding& binding) {
    return binding.image.image != VK_NULL_HANDLE
               ? rig.emulation().image_binding(binding.image.image).has_value()
               : rig.emulation().buffer_binding(binding.buffer.buffer).has_value();
}

TEST(Resources, AHandleIsNeverReused) {
    Rig rig;
    std::set<vidmm_resource> seen;
    const vidmm_resource first = rig.create({.flags = VIDMM_CREATE_SLICE});
    rig.destroy(first);
    // More than a 16-bit generation holds.
    for (int i = 0; i < 70'000; ++i) {
        const vidmm_resource group = rig.create_group();
        REQUIRE(group != first && seen.insert(group).second);
        rig.destroy(group);
    }
    rig.create({});
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_destroy(rig.mm, first));
}

TEST(Resources, AQueryGivesBackWhatWasAsked) {
    Rig rig;
    const vidmm_resource parent = rig.create_group();
    std::string name = "terrain";
    const vidmm_resource buffer = rig.create({.size = 1001,
                                              .residence = VIDMM_REQUIRED,
                                              .priority = VIDMM_PRIORITY_HIGH,
                                              .parent = parent,
                                              .name = name.c_str(),
                                              .tag = 77});
    name = "changed";
    const vidmm_resource_info info = rig.query(buffer);
    EXPECT_EQ(info.kind, VIDMM_KIND_BUFFER);
    EXPECT_EQ(info.size, 1001U);
    EXPECT_EQ(info.residence, VIDMM_REQUIRED);
    EXPECT_EQ(info.priority, VIDMM_PRIORITY_HIGH);
    EXPECT_EQ(info.parent, parent);
    EXPECT_STREQ(info.name, "terrain");
    EXPECT_EQ(info.tag, 77U);
    EXPECT_FALSE(info.busy);
    EXPECT_EQ(rig.query(parent).kind, VIDMM_KIND_GROUP);
    EXPECT_EQ(rig.query(rig.create_set()).kind, VIDMM_KIND_SET);
    EXPECT_STREQ(rig.query(rig.create({.format = kRgba8, .name = nullptr})).name, "");
}

TEST(Resources, AParentListsItsChildrenInOrderAndTakesThemWithIt) {
    Rig rig;
    const vidmm_resource loner = rig.create({});
    const vidmm_resource chain = rig.create_group();
    const vidmm_resource front = rig.create({.format = kRgba8, .parent = chain});
    const vidmm_resource spare = rig.create({.format = kRgba8, .parent = chain});
    const vidmm_resource inner = rig.create_group("inner", chain);
    const vidmm_resource grandchild = rig.create({.parent = inner});
    rig.destroy(spare);
    const vidmm_resource back = rig.create({.format = kRgba8, .parent = chain});
    EXPECT_EQ(rig.children(chain), (Resources{front, inner, back}));
    EXPECT_EQ(rig.children(0), (Resources{loner, chain}));

    std::array<vidmm_resource, 2> room{};
    uint32_t count = 1;
    OK(vidmm_get_children(rig.mm, chain, &count, room.data()));
    EXPECT_EQ(count, 3U);
    EXPECT_TRUE(room[0] == front && room[1] == 0);

    OK(vidmm_set_priority(rig.mm, chain, VIDMM_PRIORITY_LOW));
    EXPECT_EQ(rig.query(grandchild).priority, VIDMM_PRIORITY_LOW);

    rig.destroy(chain);
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_destroy(rig.mm, back));
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_destroy(rig.mm, grandchild));
    EXPECT_EQ(rig.children(0), Resources{loner});
}

TEST(Resources, AParentReportsItsLeastResidentChild) {
    Rig rig;
    const vidmm_resource parent = rig.create_group();
    rig.create({.parent = parent});
    EXPECT_EQ(rig.query(parent).residency, VIDMM_IN_VIDEO_MEMORY);
    rig.create({.intent = VIDMM_INTENT_UPLOAD, .parent = parent});
    EXPECT_EQ(rig.query(parent).residency, VIDMM_IN_SYSTEM_MEMORY);
}

TEST(Resources, AVeryDeepFamilyIsWalkedWithoutRunningOutOfStack) {
    Rig rig;
    const vidmm_resource root = rig.create_group();
    vidmm_resource parent = root;
    for (int depth = 0; depth < 200'000; ++depth) parent = rig.create_group("link", parent);
    const vidmm_resource leaf = rig.create({.parent = parent});
    rig.offer({root});
    EXPECT_EQ(rig.query(leaf).offer_state, VIDMM_STATE_OFFERED);
    EXPECT_EQ(rig.reclaim(root), VIDMM_INTACT);
    rig.destroy(root);
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_destroy(rig.mm, leaf));
}

TEST_ON_BOTH(Resources, OneDestroyedWhileRecordingLivesUntilTheWorkEndsOrIsAbandoned) {
    Rig rig({.driver = driver});
    const Resources images = rig.create_filled(2, {.format = kRgba8});
    rig.drain();
    Hold hold(rig);

    Work submitted(rig);
    const vidmm_binding running = submitted.use(images[0]);
    rig.destroy(images[0]);
    submitted.expect(running, rig.spec_of(images[0]), images[0]);
    submitted.submit();

    Work abandoned(rig);
    const vidmm_binding recorded = abandoned.use(images[1]);
    rig.destroy(images[1]);
    rig.maintain();
    EXPECT_TRUE(is_alive(rig, recorded));
    abandoned.abandon();
    EXPECT_FALSE(is_alive(rig, recorded));

    EXPECT_TRUE(is_alive(rig, running));
    hold.release();
    rig.drain();
    EXPECT_FALSE(is_alive(rig, running));
}

TEST(Resources, DestructionWaitsForEveryQueueThatUsedIt) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({});
    Work first(rig, kGraphics);
    Work second(rig, kSecondGraphics);
    const vidmm_binding binding = first.use(buffer);
    first.expect(buffer);
    second.expect(buffer);
    first.submit();
    second.submit();
    rig.destroy(buffer);

    OK(vidmm_wait(rig.mm, kGraphics, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
    EXPECT_TRUE(is_alive(rig, binding));
    OK(vidmm_wait(rig.mm, kSecondGraphics, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
    EXPECT_FALSE(is_alive(rig, binding));
}

TEST_ON_BOTH(Resources, SlicesShareABufferAndKeepTheirOwnBytes) {
    Rig rig({.driver = driver});
    const Resources slices = rig.create_filled(
        200,
        {.size = 100, .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, .flags = VIDMM_CREATE_SLICE});
    const uint64_t alignment = rig.gpu.info().properties.limits.minUniformBufferOffsetAlignment;
    std::set<VkBuffer> buffers;
    Work work(rig);
    for (vidmm_resource slice : slices) {
        const vidmm_buffer_range range = work.use(slice).buffer;
        REQUIRE(range.size == 100 && range.offset % alignment == 0 && range.data == nullptr);
        buffers.insert(range.buffer);
        work.expect(slice);
    }
    work.submit();
    EXPECT_EQ(buffers.size(), 1U);
}

TEST_ON_BOTH(Resources, RawMemoryHoldsTheCallersOwnBuffer) {
    Rig rig({.driver = driver});
    const devices::Functions& vk = rig.gpu.vk();
    const Spec spec{.size = 5000, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    const VkBufferCreateInfo info = buffer_info(spec);
    VkBuffer buffer = VK_NULL_HANDLE;
    REQUIRE(vk.vkCreateBuffer(rig.gpu.device(), &info, nullptr, &buffer) == VK_SUCCESS);
    vidmm_memory_desc desc{.flags = VIDMM_CREATE_LINEAR, .intent = VIDMM_INTENT_UPLOAD};
    vk.vkGetBufferMemoryRequirements(rig.gpu.device(), buffer, &desc.requirements);
    desc.requirements.alignment = 4096;

    rig.create({.size = 100, .intent = VIDMM_INTENT_UPLOAD});
    vidmm_resource memory = 0;
    vidmm_memory_range range{};
    OK(vidmm_allocate_memory(rig.mm, &desc, &memory));
    OK(vidmm_get_memory(rig.mm, memory, &range));
    EXPECT_EQ(rig.query(memory).kind, VIDMM_KIND_MEMORY);
    EXPECT_EQ(range.offset % 4096, 0U);
    EXPECT_GE(range.size, spec.size);
    REQUIRE(vk.vkBindBufferMemory(rig.gpu.device(), buffer, range.memory, range.offset) ==
            VK_SUCCESS);
    const vidmm_mapping mapping = rig.lock(memory);
    EXPECT_EQ(mapping.data, range.data);
    write_pattern(mapping.data, 5, spec.size);
    rig.unlock(memory, mapping);

    Work work(rig);
    work.use(memory);
    work.expect({.buffer = {.buffer = buffer}}, spec, 5);
    rig.destroy(memory);
    work.submit();
    rig.drain();
    vk.vkDestroyBuffer(rig.gpu.device(), buffer, nullptr);
}

TEST_ON_BOTH(Resources, WrappedMemoryIsUsedInPlaceAndReleasedAfterTheGpu) {
    constexpr uint64_t kSize = 64 * KiB;
    const std::unique_ptr<void, void (*)(void*)> data(std::aligned_alloc(kSize, kSize), std::free);
    void* released = nullptr;
    Rig rig({.driver = driver});
    write_pattern(data.get(), 9, kSize);
    const vidmm_host_memory_desc desc{
        .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
        .data = data.get(),
        .size = kSize,
        .on_release = [](void* user, void* memory) { *static_cast<void**>(user) = memory; },
        .user = &released};
    vidmm_resource buffer = 0;
    OK(vidmm_wrap_host_memory(rig.mm, &desc, &buffer));
    GIVES(VIDMM_ERROR_NOT_OFFERABLE, vidmm_offer(rig.mm, 1, &buffer, VIDMM_OFFER_LOW));

    Hold hold(rig);
    Work work(rig);
    const vidmm_binding binding = work.use(buffer, VIDMM_READ | VIDMM_WRITE);
    EXPECT_EQ(binding.buffer.data, data.get());
    work.expect(binding, {.size = kSize}, 9);
    work.write(binding, {}, {}, pattern(10, kSize));
    work.submit();
    rig.destroy(buffer);
    rig.maintain();
    EXPECT_EQ(released, nullptr);
    hold.release();
    rig.drain();
    EXPECT_EQ(released, data.get());
    EXPECT_TRUE(has_pattern(data.get(), 10, kSize));
}

TEST_ON_BOTH(Resources, ViewsAreCachedAndEndWithTheStorage) {
    Rig rig({.driver = driver});
    const vidmm_resource image =
        rig.create({.format = kRgba8, .mips = 3, .residence = VIDMM_PINNED});
    VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                               .viewType = VK_IMAGE_VIEW_TYPE_2D,
                               .format = kRgba8,
                               .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, 0, 1}};
    std::array<VkImageView, 4> views{};
    Work work(rig);
    OK(vidmm_get_view(rig.mm, image, nullptr, &views[0]));
    OK(vidmm_get_view(rig.mm, image, &info, &views[1]));
    OK(vidmm_use_view(work.batch(), image, VIDMM_READ, &info, &views[2]));
    info.subresourceRange.baseMipLevel = 2;
    OK(vidmm_use_view(work.batch(), image, VIDMM_READ, &info, &views[3]));
    EXPECT_EQ(work.use(image).image.view, views[0]);
    EXPECT_EQ(views[1], views[2]);
    EXPECT_EQ(rig.emulation().objects(ObjectKind::image_view).live, 3U);

    work.submit();
    rig.destroy(image);
    rig.drain();
    EXPECT_EQ(rig.emulation().objects(ObjectKind::image_view).live, 0U);
}

TEST_ON_BOTH(Resources, AnImageRestsInTheLayoutThatItsUsageImplies) {
    Rig rig({.driver = driver});
    const auto layout_of = [&](const Spec& spec) {
        const vidmm_resource image = rig.create(spec);
        Work work(rig);
        const VkImageLayout layout = work.use(image).image.layout;
        work.overwrite(image, 1);
        work.submit();
        rig.verify(image, 1);
        return layout;
    };
    EXPECT_EQ(layout_of({.format = kRgba8}), VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    EXPECT_EQ(layout_of({.format = kRgba8,
                         .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT}),
              VK_IMAGE_LAYOUT_GENERAL);
    EXPECT_EQ(layout_of({.format = kRgba8, .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT}),
              VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL);
    EXPECT_EQ(layout_of({.format = VK_FORMAT_D16_UNORM,
                         .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT}),
              VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL);
    EXPECT_EQ(layout_of({.format = kRgba8, .usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT}),
              VK_IMAGE_LAYOUT_GENERAL);
    EXPECT_EQ(layout_of({.format = kRgba8, .resting_layout = VK_IMAGE_LAYOUT_GENERAL}),
              VK_IMAGE_LAYOUT_GENERAL);
}

TEST(Resources, AnImageThatTheCallerInitializesIsLeftAlone) {
    Rig rig;
    Work work(rig);
    work.use(rig.create(
        {.format = kRgba8, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_CALLER_INITIALIZES}));
    EXPECT_EQ(vidmm_pending_queues(rig.mm), 0U);
    work.use(rig.create({.format = kRgba8, .residence = VIDMM_PINNED}));
    EXPECT_NE(vidmm_pending_queues(rig.mm), 0U);
}

}  // namespace
}  // namespace vidmm::test
