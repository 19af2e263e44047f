// The calls that bind and copy a program's own buffers and images for it.
#include "support/own_objects.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kOwnTexture{.format = kRgba8, .mips = 3, .layers = 2};
constexpr vidmm_memory_desc kMovableMemory{.flags = VIDMM_CREATE_MOVABLE, .name = "bricks"};

class BoundObjects {
public:
    explicit BoundObjects(const RigOptions& options = {}) : rig(options), own(rig) {}

    vidmm_resource allocate_for(const vidmm_binding& object,
                                const vidmm_memory_desc& desc = kMovableMemory) {
        vidmm_resource memory = 0;
        SERVED(
            vidmm_allocate_for(rig.mm, &desc, object.buffer.buffer, object.image.image, &memory));
        return memory;
    }

    // In the object's layout.
    void fill(const vidmm_binding& object, const Spec& spec) {
        Work work(rig);
        if (spec.is_image()) {
            rig.test_commands->transition(work.commands_for(true), object.image.image,
                                          aspects_of(spec.format), VK_IMAGE_LAYOUT_UNDEFINED,
                                          object.image.layout);
        }
        for (const vidmm_region& part : parts_of(spec))
            work.write(object, spec, part, pattern(1, spec, part));
        work.submit();
    }

    // By the device's accounts.
    void require_bound(const vidmm_binding& object, vidmm_resource memory) {
        const auto bound = object.image.image != VK_NULL_HANDLE
                               ? rig.emulation().image_binding(object.image.image)
                               : rig.emulation().buffer_binding(object.buffer.buffer);
        vidmm_memory_range range{};
        OK(vidmm_get_memory(rig.mm, memory, &range));
        REQUIRE(bound && bound->memory == range.memory && bound->offset == range.offset &&
                bound->size <= range.size);
    }

    void propose(uint64_t budget) {
        rig.set_budget(budget);
        rig.maintain();
        REQUIRE(rig.notices().relocations.size() == 1);
    }

    Rig rig;
    OwnObjects own;
};

TEST_ON_BOTH(AllocateFor, BindsBuffersAndImagesAndKeepsThemOffEachOthersPages) {
    BoundObjects objects({.driver = driver, .granularity = 64 * KiB});
    Rig& rig = objects.rig;
    Work work(rig);
    for (const uint32_t flags : {0U, uint32_t{VIDMM_CREATE_MOVABLE}}) {
        for (const Spec& spec : {Spec{.size = 1000}, kOwnTexture, Spec{},
                                 Spec{.format = VK_FORMAT_D16_UNORM}, Spec{}}) {
            const vidmm_binding object = objects.own.make(spec);
            objects.require_bound(object, objects.allocate_for(object, {.flags = flags}));
            objects.fill(object, spec);
            work.expect(object, spec, 1);
        }
    }
    work.submit();
    EXPECT_EQ(rig.emulation().check_granularity(), 0U);
}

TEST_ON_BOTH(AllocateFor, DedicatesMemoryWhereTheDriverPrefersThatUnlessItIsMovable) {
    BoundObjects objects({.driver = driver, .profile = Profile::nvidia_rebar});
    Rig& rig = objects.rig;
    for (const uint32_t flags : {0U, uint32_t{VIDMM_CREATE_MOVABLE}}) {
        const vidmm_binding target =
            objects.own.make({.format = kRgba8,
                              .width = 1024,
                              .height = 1024,
                              .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT});
        const vidmm_resource memory = objects.allocate_for(target, {.flags = flags});
        objects.require_bound(target, memory);
        EXPECT_EQ(rig.emulation()
                      .memory_info(rig.query(memory).memory)
                      .value_or(devices::MemoryInfo{})
                      .is_dedicated,
                  flags == 0);
    }
}

TEST(AllocateFor, DedicatesMemoryBesideTheCallersChain) {
    BoundObjects objects({.profile = Profile::nvidia_rebar});
    Rig& rig = objects.rig;
    const vidmm_binding target = objects.own.make({.format = kRgba8,
                                                   .width = 1024,
                                                   .height = 1024,
                                                   .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT});
    const VkMemoryPriorityAllocateInfoEXT priority{
        .sType = VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT, .priority = 0.125F};
    const vidmm_resource memory = objects.allocate_for(target, {.allocate_next = &priority});
    const devices::MemoryInfo made =
        rig.emulation().memory_info(rig.query(memory).memory).value_or(devices::MemoryInfo{});
    EXPECT_TRUE(made.is_dedicated);
    EXPECT_EQ(made.priority, priority.priority);
}

TEST(AllocateFor, ACallThatFailsOrIsPutOffLeavesNoMemoryAndCanBeRepeated) {
    for (uint64_t n = 1;; ++n) {
        BoundObjects objects;
        Rig& rig = objects.rig;
        const vidmm_binding image = objects.own.make(kOwnTexture);
        vidmm_resource memory = 0;
        rig.emulation().fail_call(n);
        if (rig.attempt(CALL(vidmm_allocate_for(rig.mm, &kMovableMemory, VK_NULL_HANDLE,
                                                image.image.image, &memory))) != VIDMM_OK) {
            EXPECT_EQ(memory, 0U);
            EXPECT_TRUE(rig.children(0).empty());
            memory = objects.allocate_for(image);
        }
        objects.require_bound(image, memory);
        if (rig.emulation().faults_fired() != 0) continue;
        EXPECT_GT(n, 2U);
        break;
    }

    BoundObjects objects({.budget = 8 * MiB});
    Rig& rig = objects.rig;
    objects.own.create(8, {.size = MiB});
    const vidmm_binding buffer = objects.own.make({.size = 4 * MiB});
    const vidmm_memory_desc pinned{};
    vidmm_resource memory = 0;
    REFUSED_WHEN_SERVED(
        VIDMM_MAINTAIN_FIRST, nullptr,
        vidmm_allocate_for(rig.mm, &pinned, buffer.buffer.buffer, VK_NULL_HANDLE, &memory));
    objects.own.frame();
    objects.require_bound(buffer, memory = objects.allocate_for(buffer, pinned));
    EXPECT_TRUE(rig.in_video(memory));
}

TEST(AllocateFor, MisuseMakesNothing) {
    BoundObjects objects;
    Rig& rig = objects.rig;
    VkBuffer buffer = objects.own.make({}).buffer.buffer;
    VkImage image = objects.own.make(kOwnTexture).image.image;
    const vidmm_memory_desc wrong_size{.struct_size = 12};
    vidmm_resource memory = 0;
    GIVES(VIDMM_ERROR_NULL_HANDLE,
          vidmm_allocate_for(rig.mm, &kMovableMemory, VK_NULL_HANDLE, VK_NULL_HANDLE, &memory));
    GIVES(VIDMM_ERROR_NULL_HANDLE,
          vidmm_allocate_for(rig.mm, &kMovableMemory, buffer, image, &memory));
    GIVES(VIDMM_ERROR_NULL_ARGUMENT,
          vidmm_allocate_for(rig.mm, nullptr, buffer, VK_NULL_HANDLE, &memory));
    GIVES(VIDMM_ERROR_NULL_ARGUMENT,
          vidmm_allocate_for(rig.mm, &kMovableMemory, buffer, VK_NULL_HANDLE, nullptr));
    GIVES(VIDMM_ERROR_STRUCT_SIZE,
          vidmm_allocate_for(rig.mm, &wrong_size, buffer, VK_NULL_HANDLE, &memory));
    EXPECT_TRUE(rig.children(0).empty());
}

TEST_ON_BOTH(AcceptImage, CopiesEverySubresourceAndLeavesBothImagesInTheirLayout) {
    BoundObjects objects({.driver = driver, .profile = Profile::radv_discrete});
    Rig& rig = objects.rig;
    std::vector<Spec> specs{
        kOwnTexture,
        {.format = kRgba8, .width = 20, .height = 12, .depth = 9, .mips = 4},
        {.format = VK_FORMAT_D32_SFLOAT_S8_UINT,
         .mips = 2,
         .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT},
        {.format = kRgba8, .is_concurrent = true}};
    if (rig.gpu.info().has_bc_compression)
        specs.push_back(
            {.format = VK_FORMAT_BC7_UNORM_BLOCK, .width = 36, .height = 20, .mips = 6});
    for (const Spec& spec : specs) {
        for (const VkImageLayout layout :
             {VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, VK_IMAGE_LAYOUT_GENERAL}) {
            const VkImageCreateInfo info = OwnObjects::info_of(spec);
            vidmm_binding image = objects.own.make(spec);
            image.image.layout = layout;
            const vidmm_resource memory = objects.allocate_for(image);
            objects.fill(image, spec);
            for (const uint64_t budget : {1U, 0U}) {
                objects.propose(budget);
                vidmm_binding fresh = objects.own.make(spec);
                fresh.image.layout = layout;
                // The test records no barrier of its own around the copy.
                Work work(rig);
                OK(vidmm_accept_image(work.batch(), memory, work.commands_for(false), &info, layout,
                                      image.image.image, fresh.image.image));
                objects.require_bound(fresh, memory);
                work.expect(std::exchange(image, fresh), spec, 1);
                work.expect(image, spec, 1);
                work.submit();
                rig.drain();
                EXPECT_EQ(rig.in_video(memory), budget == 0);
            }
            rig.destroy(memory);
        }
    }
}

TEST(AcceptImage, OfAnUndefinedImageOnlyBinds) {
    BoundObjects objects;
    Rig& rig = objects.rig;
    const VkImageCreateInfo info = OwnObjects::info_of(kOwnTexture);
    const vidmm_binding image = objects.own.make(kOwnTexture);
    const vidmm_binding fresh = objects.own.make(kOwnTexture);
    const vidmm_resource memory = objects.allocate_for(image);
    objects.propose(1);
    Work work(rig);
    OK(vidmm_accept_image(work.batch(), memory, work.commands_for(false), &info,
                          VK_IMAGE_LAYOUT_UNDEFINED, image.image.image, fresh.image.image));
    work.submit();
    objects.require_bound(fresh, memory);
    EXPECT_EQ(rig.emulation().copies(), 0U);
}

TEST(AcceptImage, AfterMisuseOrAFailureTheSameImageCanStillBeAccepted) {
    BoundObjects objects;
    Rig& rig = objects.rig;
    const VkImageCreateInfo info = OwnObjects::info_of(kOwnTexture);
    const vidmm_binding image = objects.own.make(kOwnTexture);
    const vidmm_binding fresh = objects.own.make(kOwnTexture);
    const vidmm_resource memory = objects.allocate_for(image);
    objects.fill(image, kOwnTexture);
    Work work(rig);
    VkCommandBuffer commands = work.commands_for(false);
    const auto accept = [&](const VkImageCreateInfo* given, VkImage to,
                            VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL) {
        return vidmm_accept_image(work.batch(), memory, commands, given, layout, image.image.image,
                                  to);
    };
    VkImage to = fresh.image.image;
    REFUSED(VIDMM_ERROR_NOT_PROPOSED, "bricks", accept(&info, to));

    objects.propose(1);
    const uint64_t copies = rig.emulation().copies();
    const VkImageCreateInfo not_for_copies = image_info(kOwnTexture);
    VkImage larger = objects.own.make({.format = kRgba8, .width = 512, .height = 512}).image.image;
    GIVES(VIDMM_ERROR_NULL_ARGUMENT, accept(nullptr, to));
    GIVES(VIDMM_ERROR_NULL_HANDLE, accept(&info, VK_NULL_HANDLE));
    GIVES(VIDMM_ERROR_NOT_LOCKABLE, accept(&not_for_copies, to));
    GIVES(VIDMM_ERROR_BAD_FLAGS, accept(&info, to, VK_IMAGE_LAYOUT_PREINITIALIZED));
    REFUSED(VIDMM_ERROR_BAD_SIZE, "bricks", accept(&info, larger));
    rig.emulation().fail_call(1);
    EXPECT_LT(rig.attempt(CALL(accept(&info, to))), 0);
    EXPECT_EQ(rig.emulation().copies(), copies);
    objects.require_bound(image, memory);

    // The host's memory may run out at any point, too.
    for (uint64_t n = 1;; ++n) {
        rig.allocator.fail_request(n);
        const vidmm_result result = rig.attempt(CALL(accept(&info, to)));
        rig.allocator.fail_request(0);
        if (result == VIDMM_OK) break;
        ASSERT_EQ(result, VIDMM_ERROR_OUT_OF_HOST_MEMORY);
    }
    work.expect(fresh, kOwnTexture, 1);
    work.submit();
}

}  // namespace
}  // namespace vidmm::test
