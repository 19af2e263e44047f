// One scenario that covers the API, run once for each place where something can fail.
#include <cstdlib>

#include "support/own_objects.hpp"
#include "support/sharing.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kSweepBudget = 256 * KiB;
constexpr RigOptions kSweepOptions{.profile = Profile::noncoherent,
                                   .budget = kSweepBudget,
                                   .staging_limit = 128 * KiB,
                                   .retries_faults = true};

void read_on_gpu(Rig& rig, vidmm_resource resource, uint64_t seed = 0, uint32_t queue = kGraphics) {
    Work work(rig, queue);
    work.expect(resource, seed);
    work.submit();
}

void sweep_paging(Rig& rig) {
    const vidmm_resource parent = rig.create_group();
    Resources all;
    for (Spec spec : std::vector<Spec>{{.size = 100 * KiB},
                                       {.size = 90 * KiB, .flags = VIDMM_CREATE_SLICE},
                                       {.format = kRgba8, .width = 128, .height = 128, .mips = 2},
                                       {.format = VK_FORMAT_D16_UNORM,
                                       .width = 256,
                                       .height = 128,
                                       .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT},
                                       {.size = 60 * KiB, .flags = VIDMM_CREATE_DEDICATED}}) {
        spec.residence = VIDMM_REQUIRED;
        spec.parent = parent;
        all.push_back(rig.create_filled(spec));
    }
    for (vidmm_resource resource : all) read_on_gpu(rig, resource);
    OK(vidmm_set_priority(rig.mm, parent, VIDMM_PRIORITY_LOW));
    rig.set_budget(kSweepBudget / 2);
    rig.frames(1);
    vidmm_frame_stats frame{};
    OK(vidmm_get_frame_stats(rig.mm, &frame));
    REQUIRE(frame.frames != 0);
    rig.set_budget(kSweepBudget);
    rig.draw({all[2]});
    rig.destroy(all[0]);
    rig.trim();
    rig.verify({all[1], all[2], all[3], all[4]});
    rig.destroy(parent);
}

void sweep_stock(Rig& rig) {
    for (Spec spec : {Spec{}, Spec{.format = kRgba8, .width = 16, .height = 16}}) {
        spec.residence = VIDMM_PINNED;
        spec.name = nullptr;
        for (int round = 0; round < 2; ++round) rig.destroy(rig.create(spec));
    }
}

void sweep_locks(Rig& rig) {
    for (Spec spec : {Spec{}, Spec{.format = kRgba8, .width = 16, .height = 16}}) {
        spec.flags = VIDMM_CREATE_DYNAMIC;
        const vidmm_resource resource = rig.create_filled(spec);
        const vidmm_region part = parts_of(spec)[0];
        uint64_t seed = 0;
        for (const uint32_t flags :
             std::vector<uint32_t>{0, VIDMM_LOCK_DISCARD, VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC}) {
            const vidmm_mapping mapping = rig.lock(resource, flags);
            write_mapping(mapping, packing_of(spec, part), pattern(++seed, spec, part));
            rig.unlock(resource, mapping);
            if ((flags & VIDMM_LOCK_ASYNC) != 0) OK(vidmm_rename(rig.mm, resource, mapping.cookie));
            read_on_gpu(rig, resource, seed);
        }
        if (!spec.is_image()) {
            Work work(rig);
            work.expect({.buffer = work.discard(resource, 8)}, spec, 8);
            work.expect({.buffer = work.discard(resource, 9)}, spec, 9);
            work.submit();
        }
        rig.destroy(resource);
    }
}

void sweep_queues(Rig& rig) {
    const Spec spec{.format = kRgba8, .width = 16, .height = 16, .queue = kTransfer};
    const vidmm_resource image = rig.create_filled(spec);
    SERVED(vidmm_hand_over(rig.mm, image, kGraphics));
    read_on_gpu(rig, image, 0, kSecondGraphics);
    const vidmm_resource target = rig.create({.size = KiB, .intent = VIDMM_INTENT_READBACK});
    SERVED(vidmm_read_back(rig.mm, image, nullptr, target, 0));
    REQUIRE(rig.download(target, {.size = KiB}) == pattern(image, spec, parts_of(spec)[0]));
}

void sweep_offers_and_sets(Rig& rig) {
    const vidmm_resource cache = rig.create_filled(
        {.format = kRgba8, .residence = VIDMM_PINNED, .flags = VIDMM_CREATE_OFFER_IN_BACKGROUND});
    OK(vidmm_enter_background(rig.mm));
    OK(vidmm_leave_background(rig.mm, nullptr, nullptr));
    rig.offer({cache});
    rig.trim();
    rig.reclaim(cache);
    VkImageView view = VK_NULL_HANDLE;
    SERVED(vidmm_get_view(rig.mm, cache, nullptr, &view));
    rig.fill(cache, 2);
    read_on_gpu(rig, cache, 2);
    rig.destroy(cache);

    const vidmm_resource member = rig.create_filled({.format = kRgba8});
    const vidmm_resource set = rig.create_set();
    vidmm_binding binding{};
    SERVED(vidmm_set_add(rig.mm, set, member, &binding));
    OK(vidmm_touch(rig.mm, 1, &member));
    rig.set_budget(1);
    // The list holds even when the call fails, so a retry must not lose it.
    const auto maintain = [&] {
        uint32_t count = 0;
        const vidmm_change* changes = nullptr;
        const vidmm_result result = vidmm_maintain(rig.mm, kGraphics, &count, &changes);
        if (count != 0) binding = changes[0].binding;
        return result;
    };
    OK(maintain());
    rig.set_budget(kSweepBudget);
    Work work(rig);
    work.use(set);
    work.expect(binding, rig.spec_of(member), member);
    work.submit();
    OK(vidmm_set_remove(rig.mm, set, member));
}

void sweep_raw_memory(Rig& rig) {
    alignas(64 * KiB) static uint8_t pages[64 * KiB];
    const vidmm_host_memory_desc wrapped{.data = pages, .size = sizeof pages};
    const vidmm_memory_desc raw{.requirements = {KiB, 256, ~0U}, .intent = VIDMM_INTENT_UPLOAD};
    Resources made(2);
    SERVED(vidmm_wrap_host_memory(rig.mm, &wrapped, &made[0]));
    SERVED(vidmm_allocate_memory(rig.mm, &raw, &made[1]));
    OK(vidmm_flush_mapped(rig.mm, made[1], 0, 0));
    OK(vidmm_invalidate_mapped(rig.mm, made[1], 0, 0));
    rig.draw(made);
}

void sweep_sharing(Rig& rig) {
    const std::vector<Spec> specs{{.format = kRgba8, .width = 8, .height = 8},
                                  {.size = 300, .intent = VIDMM_INTENT_UPLOAD}};
    const vidmm_resource original = create_shared(rig, specs);
    const vidmm_resource view = open_shared(rig, export_shared(rig, original), specs);
    acquire(rig, original, 0);
    write_on_gpu(rig, original, 1);
    rig.offer({original});
    release(rig, original, 1);
    acquire(rig, view, 1);
    REQUIRE(query_shared(rig, view).is_acquired && rig.reclaim(view) == VIDMM_INTACT);
    expect_on_gpu(rig, view, 1);
    release(rig, view, 0);
}

void sweep_stable(Rig& rig) {
    constexpr vidmm_region kEdge{.offset = 2 * MiB - 8, .size = 16};
    rig.set_budget(0);
    const vidmm_resource buffer = rig.create({.size = 2 * MiB + KiB, .residence = VIDMM_STABLE});
    const Bytes bytes = pattern(1, kEdge.size);
    SERVED(vidmm_upload(rig.mm, buffer, &kEdge, bytes.data(), bytes.size()));
    const vidmm_resource set = rig.create_set({buffer});
    rig.set_budget(1);
    rig.frames(1);
    OK(vidmm_set_remove(rig.mm, set, buffer));
    // Only the short page comes back.
    rig.set_budget(MiB);
    Work work(rig);
    vidmm_binding edge{};
    SERVED(
        vidmm_use_range(work.batch(), buffer, VIDMM_READ, kEdge.offset, kEdge.size, &edge.buffer));
    work.check_later([&rig, actual = work.read(edge, {}, {.size = kEdge.size}), bytes] {
        if (!difference(actual, bytes).empty()) rig.report("the stable buffer lost bytes");
    });
    work.submit();
    REQUIRE(rig.download(buffer, kEdge) == bytes);
}

void sweep_relocations(Rig& rig) {
    OwnObjects own(rig);
    const Resources all{own.create({.size = 100 * KiB}), own.create({.format = kRgba8})};
    rig.drain();
    rig.set_budget(1);
    own.frame(Answer::abandon);
    // After a fault, the next try comes some frames later.
    for (int frame = 0; frame < 100 && rig.count_in_video(all) != 0; ++frame) own.settle(1);
    REQUIRE(rig.count_in_video(all) == 0);
    rig.set_budget(0);
    OK(vidmm_prefetch(rig.mm, 2, all.data()));
    Answer next = Answer::decline;
    own.frame([&] { return std::exchange(next, Answer::accept); });
    own.verify();
}

void sweep_caches(Rig& rig) {
    const vidmm_resource image = rig.create_filled({.format = kRgba8});
    const vidmm_resource buffer = rig.create({.usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT});
    SERVED(vidmm_pin(rig.mm, buffer));
    const VkBufferViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                      .format = kRgba8,
                                      .range = VK_WHOLE_SIZE};
    VkBufferView view = VK_NULL_HANDLE;
    SERVED(vidmm_get_buffer_view(rig.mm, buffer, &info, &view));
    OK(vidmm_unpin(rig.mm, buffer));

    Work work(rig);
    vidmm_binding binding = work.use(image);
    binding.image.layout = VK_IMAGE_LAYOUT_GENERAL;
    OK(vidmm_declare_layout(work.batch(), image, binding.image.layout, binding.image.layout));
    work.expect(binding, rig.spec_of(image), image);
    const std::vector keys{rig.key(image)};
    work.submit();
    read_on_gpu(rig, image);

    rig.destroy(image);
    std::vector<uint64_t> ended;
    for (int frame = 0; frame < 2; ++frame) {
        rig.drain();
        rig.maintain();
        for (const uint64_t key : rig.notices().ended_keys) ended.push_back(key);
    }
    REQUIRE(ended == keys);
}

void sweep_streams(Rig& rig) {
    constexpr vidmm_region kAll{.mip = VIDMM_ALL, .layer = VIDMM_ALL};
    const Spec spec{.format = kRgba8, .width = 16, .height = 16, .mips = 2};
    const vidmm_resource image = rig.create(spec);
    for (const uint64_t seed : {1U, 2U}) {
        const Bytes bytes = pattern_of_all(seed, spec, kAll);
        SERVED(vidmm_stream(rig.mm, kTransfer, image, &kAll, bytes.data(), bytes.size()));
        rig.drain();
        read_on_gpu(rig, image, seed);
        rig.drain();
    }
}

void sweep_overlap(Rig& rig) {
    const vidmm_resource buffer = rig.create_filled({});
    const Bytes bytes = pattern(2, rig.spec_of(buffer), {.size = 4 * KiB});
    Work first(rig);
    first.expect(buffer);
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    Work second(rig);
    second.expect(buffer);
    first.submit();
    OK(vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    Work third(rig);
    third.expect(buffer, 2);
    second.submit();
    third.submit();
}

// Arms the fault for n = 1, 2, ... until a run ends without reaching it, and returns that n. The
// rig repeats a call that fails cleanly, and the scenario checks every byte afterwards.
uint64_t sweep(void (*scenario)(Rig&), void (*arm)(Rig&, uint64_t n)) {
    for (uint64_t n = 1; !testing::Test::HasFailure(); ++n) {
        SCOPED_TRACE("fault " + std::to_string(n));
        Rig rig(kSweepOptions);
        arm(rig, n);
        try {
            scenario(rig);
            rig.drain();
        } catch (const DeviceLost&) {
            EXPECT_EQ(rig.attempt(CALL(vidmm_device_status(rig.mm))), VIDMM_ERROR_DEVICE_LOST);
            EXPECT_EQ(rig.losses, 1);
        } catch (const Failure& failure) {
            ADD_FAILURE() << failure.what() << "\nLast fault: " << rig.emulation().last_fault();
        }
        if (rig.emulation().faults_fired() + rig.allocator.failures() == 0) return n;
        if (!rig.emulation().is_lost()) {
            for (vidmm_resource resource : rig.children(0)) rig.destroy(resource);
            rig.trim();
            EXPECT_EQ(rig.stats().video_committed + rig.stats().system_committed, 0U);
        }
    }
    return 0;
}

// Part by part, since the cost of a sweep is the square of its length.
uint64_t sweep_all(void (*arm)(Rig&, uint64_t n)) {
    uint64_t places = 0;
    const size_t descriptors = open_descriptors();
    for (const auto scenario :
         {sweep_paging, sweep_stock, sweep_locks, sweep_queues, sweep_offers_and_sets,
          sweep_raw_memory, sweep_sharing, sweep_stable, sweep_relocations, sweep_caches,
          sweep_streams, sweep_overlap}) {
        places += sweep(scenario, arm);
    }
    EXPECT_EQ(open_descriptors(), descriptors);
    return places;
}

TEST(FaultSweeps, AnyVulkanCallMayFail) {
    EXPECT_GT(sweep_all([](Rig& rig, uint64_t n) { rig.emulation().fail_call(n); }), 200U);
}

TEST(FaultSweeps, AnyHostAllocationMayFail) {
    EXPECT_GT(sweep_all([](Rig& rig, uint64_t n) { rig.allocator.fail_request(n); }), 30U);
}

TEST(FaultSweeps, AnySubmitMayFail) {
    EXPECT_GT(sweep_all([](Rig& rig, uint64_t n) { rig.emulation().fail_submit(n); }), 30U);
}

TEST(FaultSweeps, TheDeviceMayBeLostAtAnyCall) {
    EXPECT_GT(sweep_all([](Rig& rig, uint64_t n) { rig.emulation().lose_device_at_call(n); }),
              200U);
}

TEST(FaultSweeps, CreatingAManagerMayFailAnywhereAndLeaksNothing) {
    for (const bool fails_vulkan : {false, true}) {
        vidmm_result result = VIDMM_ERROR_VULKAN;
        uint64_t n = 0;
        while (result != VIDMM_OK) {
            HostAllocator allocator;
            devices::Gpu gpu({.driver = Driver::host, .emulate = devices::EmulationOptions{}});
            vidmm_manager_desc desc = gpu.manager_desc();
            desc.allocator = allocator.callbacks();
            fails_vulkan ? gpu.emulation().fail_call(++n) : allocator.fail_request(++n);
            vidmm_manager* mm = nullptr;
            result = vidmm_create_manager(&desc, &mm);
            ASSERT_EQ(result == VIDMM_OK, mm != nullptr);
            EXPECT_EQ(vidmm_destroy_manager(mm), VIDMM_OK);
            gpu.close();
            EXPECT_EQ(gpu.take_messages(), std::vector<std::string>{}) << n;
            EXPECT_EQ(allocator.live(), 0U) << n;
        }
        EXPECT_GT(n, 1U);
    }
}

}  // namespace
}  // namespace vidmm::test
