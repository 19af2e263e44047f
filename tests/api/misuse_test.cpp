#include <array>

#include "support/sharing.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

template <class Enum>
constexpr Enum kUnknown = static_cast<Enum>(99);

void refuses(Rig& rig, vidmm_result expected, Spec spec) {
    spec.name = "culprit";
    vidmm_resource resource = 0;
    REFUSED(expected, "culprit", create_resource(rig.mm, spec, &resource));
    REQUIRE(resource == 0);
}

// Every call that takes a resource, given `resource`.
void all_calls_give(Rig& rig, vidmm_result expected, vidmm_resource resource) {
    vidmm_manager* mm = rig.mm;
    const vidmm_resource good = rig.create({});
    const vidmm_resource set = rig.create_set();
    Work work(rig);
    const vidmm_use_item item{resource, VIDMM_READ};
    vidmm_binding binding{};
    vidmm_memory_range memory{};
    vidmm_resource_info info{};
    vidmm_shared_info shared_info{};
    vidmm_share share{};
    std::array<uint8_t, 4> bytes{};
    uint64_t key = 0;
    const VkBufferViewCreateInfo view_info{.format = kRgba8, .range = VK_WHOLE_SIZE};
    VkBufferView view = VK_NULL_HANDLE;
    GIVES(expected, vidmm_destroy(mm, resource));
    GIVES(expected, vidmm_get_buffer(mm, resource, &binding.buffer));
    GIVES(expected, vidmm_get_image(mm, resource, &binding.image.image));
    GIVES(expected, vidmm_get_memory(mm, resource, &memory));
    GIVES(expected, vidmm_get_view(mm, resource, nullptr, &binding.image.view));
    GIVES(expected, vidmm_flush_mapped(mm, resource, 0, 0));
    GIVES(expected, vidmm_invalidate_mapped(mm, resource, 0, 0));
    GIVES(expected, vidmm_set_priority(mm, resource, VIDMM_PRIORITY_LOW));
    GIVES(expected, vidmm_hand_over(mm, resource, kTransfer));
    GIVES(expected, vidmm_query(mm, resource, &info));
    GIVES(expected, vidmm_use(work.batch(), 1, &item, nullptr));
    GIVES(expected, vidmm_use_buffer(work.batch(), resource, VIDMM_READ, &binding.buffer));
    GIVES(expected, vidmm_use_image(work.batch(), resource, VIDMM_READ, &binding.image));
    GIVES(expected,
          vidmm_use_view(work.batch(), resource, VIDMM_READ, nullptr, &binding.image.view));
    GIVES(expected, vidmm_discard(work.batch(), resource, &binding.buffer));
    GIVES(expected, rig.try_lock(resource));
    GIVES(expected, rig.try_lock(resource, {.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC}));
    GIVES(expected, vidmm_unlock(mm, resource, 1));
    GIVES(expected, vidmm_rename(mm, resource, 1));
    GIVES(expected, vidmm_abandon_rename(mm, resource, 1));
    GIVES(expected, vidmm_upload(mm, resource, nullptr, bytes.data(), 4));
    GIVES(expected, vidmm_download(mm, resource, nullptr, bytes.data(), 4));
    GIVES(expected, vidmm_read_back(mm, resource, nullptr, good, 0));
    GIVES(expected, vidmm_read_back(mm, good, nullptr, resource, 0));
    GIVES(expected, vidmm_offer(mm, 1, &resource, VIDMM_OFFER_LOW));
    GIVES(expected, vidmm_reclaim(mm, 1, &resource, nullptr));
    GIVES(expected, vidmm_set_add(mm, set, resource, nullptr));
    GIVES(expected, vidmm_set_add(mm, resource, good, nullptr));
    GIVES(expected, vidmm_set_remove(mm, set, resource));
    GIVES(expected, vidmm_touch(mm, 1, &resource));
    GIVES(expected, vidmm_prefetch(mm, 1, &resource));
    GIVES(expected, vidmm_accept(work.batch(), resource));
    GIVES(expected, vidmm_decline(mm, resource));
    GIVES(expected, vidmm_get_key(mm, resource, &key));
    GIVES(expected, vidmm_get_buffer_view(mm, resource, &view_info, &view));
    GIVES(expected, vidmm_declare_layout(work.batch(), resource, VK_IMAGE_LAYOUT_GENERAL,
                                         VK_IMAGE_LAYOUT_GENERAL));
    GIVES(expected, vidmm_pin(mm, resource));
    GIVES(expected, vidmm_unpin(mm, resource));
    GIVES(expected, vidmm_stream(mm, kTransfer, resource, nullptr, bytes.data(), 4));
    GIVES(expected, vidmm_export_shared(mm, resource, &share));
    GIVES(expected, vidmm_query_shared(mm, resource, &shared_info));
    GIVES(expected, vidmm_acquire_shared(mm, resource, 0, 0));
    GIVES(expected, vidmm_release_shared(mm, resource, 0, 0));
    if (resource != 0) {
        uint32_t count = 0;
        vidmm_resource child = 0;
        GIVES(expected, vidmm_get_children(mm, resource, &count, nullptr));
        GIVES(expected, create_resource(mm, {.parent = resource}, &child));
    }
}

TEST(Misuse, ANullHandle) {
    Rig rig;
    all_calls_give(rig, VIDMM_ERROR_NULL_HANDLE, 0);
}

TEST(Misuse, AStaleHandleEvenWhileItsStorageLivesOrItsSlotIsReused) {
    Rig rig;
    const vidmm_resource buffer = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    rig.draw({buffer});
    rig.destroy(buffer);
    all_calls_give(rig, VIDMM_ERROR_STALE_HANDLE, buffer);
    rig.drain();
    rig.create_used(20, {});
    all_calls_give(rig, VIDMM_ERROR_STALE_HANDLE, buffer);
}

TEST(Misuse, AHandleOrBatchOfAnotherManager) {
    Rig rig;
    Rig other;
    all_calls_give(rig, VIDMM_ERROR_FOREIGN_HANDLE, other.create({}));
    const Work work(other);
    const vidmm_batch batch = work.batch();
    vidmm_ticket ticket{};
    GIVES(VIDMM_ERROR_FOREIGN_HANDLE, vidmm_close(rig.mm, kGraphics, 1, &batch, &ticket));
    GIVES(VIDMM_ERROR_FOREIGN_HANDLE,
          vidmm_queue_submit(rig.mm, kGraphics, 1, &batch, 0, nullptr, VK_NULL_HANDLE, nullptr));
}

TEST(Misuse, AHandleWithAnyBitFlipped) {
    Rig rig;
    const vidmm_resource buffer = rig.create({});
    for (int bit = 0; bit < 64; ++bit) {
        EXPECT_LT(rig.attempt(CALL(vidmm_destroy(rig.mm, buffer ^ uint64_t{1} << bit))), 0) << bit;
    }
}

TEST(Misuse, ANullManagerOrBatch) {
    vidmm_resource resource = 1;
    vidmm_batch batch{};
    vidmm_binding binding{};
    vidmm_mapping mapping{};
    vidmm_stats stats{};
    for (const vidmm_result result :
         {vidmm_create_manager(nullptr, nullptr),
          create_resource(nullptr, {}, &resource),
          vidmm_destroy(nullptr, 1),
          vidmm_begin(nullptr, 0, &batch),
          vidmm_device_status(nullptr),
          vidmm_lock(nullptr, 1, nullptr, &mapping),
          vidmm_unlock(nullptr, 1, 1),
          vidmm_rename(nullptr, 1, 1),
          vidmm_flush(nullptr, 0),
          vidmm_wait(nullptr, 0, 0, 0),
          vidmm_trim(nullptr, 0, 0),
          vidmm_set_budget(nullptr, 0),
          vidmm_get_stats(nullptr, &stats),
          vidmm_enter_background(nullptr),
          vidmm_report_device_lost(nullptr),
          vidmm_get_frame_stats(nullptr, nullptr),
          vidmm_get_notices(nullptr, nullptr),
          vidmm_decline(nullptr, 1),
          vidmm_get_key(nullptr, 1, &resource),
          vidmm_get_buffer_view(nullptr, 1, nullptr, nullptr),
          vidmm_pin(nullptr, 1),
          vidmm_unpin(nullptr, 1),
          vidmm_prefetch(nullptr, 0, nullptr),
          vidmm_queue_submit(nullptr, 0, 0, nullptr, 0, nullptr, VK_NULL_HANDLE, nullptr),
          vidmm_stream(nullptr, 0, 1, nullptr, &stats, 4),
          vidmm_create_shared(nullptr, nullptr, &resource),
          vidmm_open_shared(nullptr, nullptr, &resource),
          vidmm_export_shared(nullptr, 1, nullptr),
          vidmm_query_shared(nullptr, 1, nullptr),
          vidmm_acquire_shared(nullptr, 1, 0, 0),
          vidmm_release_shared(nullptr, 1, 0, 0)}) {
        EXPECT_EQ(result, VIDMM_ERROR_NULL_ARGUMENT);
    }
    for (const vidmm_result result :
         {vidmm_use(batch, 0, nullptr, nullptr), vidmm_use_buffer(batch, 1, VIDMM_READ, nullptr),
          vidmm_discard(batch, 1, &binding.buffer), vidmm_abandon(batch), vidmm_accept(batch, 1),
          vidmm_declare_layout(batch, 1, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL),
          vidmm_submit(batch, VK_NULL_HANDLE, nullptr)}) {
        EXPECT_EQ(result, VIDMM_ERROR_NULL_HANDLE);
    }
    EXPECT_EQ(vidmm_pending_queues(nullptr), 0U);
    vidmm_last_error(nullptr, nullptr, 0);
    vidmm_close_share(nullptr);
}

TEST(Misuse, ANullArgument) {
    constexpr vidmm_result kNull = VIDMM_ERROR_NULL_ARGUMENT;
    Rig rig;
    vidmm_manager* mm = rig.mm;
    const vidmm_resource buffer = rig.create({.residence = VIDMM_PINNED});
    const vidmm_resource dynamic = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    const vidmm_resource image = rig.create({.format = kRgba8, .residence = VIDMM_PINNED});
    const vidmm_buffer_desc no_buffer_info{};
    const vidmm_image_desc no_image_info{};
    const vidmm_host_memory_desc no_data{.size = 64 * KiB};
    vidmm_resource made = 0;
    vidmm_ticket ticket{};
    Work work(rig);
    GIVES(kNull, vidmm_create_buffer(mm, nullptr, &made));
    GIVES(kNull, vidmm_create_buffer(mm, &no_buffer_info, &made));
    GIVES(kNull, vidmm_create_image(mm, &no_image_info, &made));
    GIVES(kNull, create_resource(mm, {}, nullptr));
    GIVES(kNull, vidmm_allocate_memory(mm, nullptr, &made));
    GIVES(kNull, vidmm_wrap_host_memory(mm, &no_data, &made));
    GIVES(kNull, vidmm_get_children(mm, 0, nullptr, nullptr));
    GIVES(kNull, vidmm_get_buffer(mm, buffer, nullptr));
    GIVES(kNull, vidmm_get_image(mm, image, nullptr));
    GIVES(kNull, vidmm_get_memory(mm, buffer, nullptr));
    GIVES(kNull, vidmm_get_view(mm, image, nullptr, nullptr));
    GIVES(kNull, vidmm_query(mm, buffer, nullptr));
    GIVES(kNull, vidmm_begin(mm, kGraphics, nullptr));
    GIVES(kNull, vidmm_use(work.batch(), 1, nullptr, nullptr));
    GIVES(kNull, vidmm_use_buffer(work.batch(), dynamic, VIDMM_READ, nullptr));
    GIVES(kNull, vidmm_close(mm, kGraphics, 0, nullptr, nullptr));
    GIVES(kNull, vidmm_close(mm, kGraphics, 1, nullptr, &ticket));
    GIVES(kNull, vidmm_submitted(mm, nullptr, VK_SUCCESS));
    GIVES(kNull, vidmm_lock(mm, dynamic, nullptr, nullptr));
    GIVES(kNull, vidmm_upload(mm, buffer, nullptr, nullptr, 4 * KiB));
    GIVES(kNull, vidmm_download(mm, buffer, nullptr, nullptr, 4 * KiB));
    GIVES(kNull, vidmm_offer(mm, 1, nullptr, VIDMM_OFFER_LOW));
    GIVES(kNull, vidmm_reclaim(mm, 1, nullptr, nullptr));
    GIVES(kNull, vidmm_touch(mm, 1, nullptr));
    GIVES(kNull, vidmm_prefetch(mm, 1, nullptr));
    GIVES(kNull, vidmm_get_notices(mm, nullptr));
    GIVES(kNull, vidmm_get_key(mm, buffer, nullptr));
    GIVES(kNull, vidmm_stream(mm, kTransfer, buffer, nullptr, nullptr, 4 * KiB));
    const VkBufferViewCreateInfo view_info{.format = kRgba8, .range = VK_WHOLE_SIZE};
    VkBufferView view = VK_NULL_HANDLE;
    GIVES(kNull, vidmm_get_buffer_view(mm, buffer, nullptr, &view));
    GIVES(kNull, vidmm_get_buffer_view(mm, buffer, &view_info, nullptr));
    GIVES(kNull, vidmm_get_stats(mm, nullptr));
    GIVES(kNull, vidmm_get_frame_stats(mm, nullptr));
    const vidmm_shared_desc no_shared_info{.buffer = &no_buffer_info};
    const vidmm_open_desc no_share{};
    GIVES(kNull, vidmm_create_shared(mm, nullptr, &made));
    GIVES(kNull, vidmm_create_shared(mm, &no_shared_info, &made));
    GIVES(kNull, vidmm_create_shared(mm, &no_shared_info, nullptr));
    GIVES(kNull, vidmm_open_shared(mm, nullptr, &made));
    GIVES(kNull, vidmm_open_shared(mm, &no_share, &made));
    GIVES(kNull, vidmm_export_shared(mm, buffer, nullptr));
    GIVES(kNull, vidmm_query_shared(mm, buffer, nullptr));
}

TEST(Misuse, ABadManagerDescriptor) {
    devices::Gpu gpu({.driver = Driver::host});
    const auto result_with = [&](void (*spoil)(vidmm_manager_desc&)) {
        vidmm_manager_desc desc = gpu.manager_desc();
        spoil(desc);
        vidmm_manager* mm = nullptr;
        const vidmm_result result = vidmm_create_manager(&desc, &mm);
        REQUIRE(mm == nullptr);
        return result;
    };
    static constexpr vidmm_queue_desc kNoSuchFamily{.family = 9};
    using Desc = vidmm_manager_desc;
    EXPECT_EQ(result_with([](Desc& d) { d.struct_size = 12; }), VIDMM_ERROR_STRUCT_SIZE);
    EXPECT_EQ(result_with([](Desc& d) { d.flags = 1U << 30; }), VIDMM_ERROR_BAD_FLAGS);
    EXPECT_EQ(result_with([](Desc& d) { d.features = 1U << 30; }), VIDMM_ERROR_BAD_FLAGS);
    EXPECT_EQ(result_with([](Desc& d) { d.policy = kUnknown<vidmm_policy>; }),
              VIDMM_ERROR_BAD_FLAGS);
    EXPECT_EQ(result_with([](Desc& d) { d.device = nullptr; }), VIDMM_ERROR_NULL_ARGUMENT);
    EXPECT_EQ(result_with([](Desc& d) { d.get_instance_proc_addr = nullptr; }),
              VIDMM_ERROR_NULL_ARGUMENT);
    EXPECT_EQ(result_with([](Desc& d) { d.queue_count = 0; }), VIDMM_ERROR_BAD_QUEUE);
    EXPECT_EQ(result_with([](Desc& d) { d.queues = &kNoSuchFamily, d.queue_count = 1; }),
              VIDMM_ERROR_BAD_QUEUE);
}

TEST(Misuse, AWrongDescriptorSize) {
    Rig rig;
    const vidmm_resource buffer = rig.create({.intent = VIDMM_INTENT_UPLOAD});
    const VkBufferCreateInfo info = buffer_info({});
    const vidmm_buffer_desc buffer_desc{.struct_size = 12, .info = &info};
    const vidmm_image_desc image_desc{.struct_size = 12};
    const vidmm_memory_desc memory_desc{.struct_size = 12};
    const vidmm_host_memory_desc host_desc{.struct_size = 12};
    const vidmm_group_desc group_desc{.struct_size = 12};
    vidmm_resource_info resource_info{.struct_size = 12};
    vidmm_stats stats{.struct_size = 12};
    vidmm_resource made = 0;
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_create_buffer(rig.mm, &buffer_desc, &made));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_create_image(rig.mm, &image_desc, &made));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_allocate_memory(rig.mm, &memory_desc, &made));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_wrap_host_memory(rig.mm, &host_desc, &made));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_create_group(rig.mm, &group_desc, &made));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_create_set(rig.mm, &group_desc, &made));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_query(rig.mm, buffer, &resource_info));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_get_stats(rig.mm, &stats));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, rig.try_lock(buffer, {.struct_size = 12}));

    vidmm_notices notices{.struct_size = 12};
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_get_notices(rig.mm, &notices));
    vidmm_frame_stats frame_stats{.struct_size = 12};
    vidmm_share share{.struct_size = 12};
    vidmm_shared_info shared_info{.struct_size = 12};
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_get_frame_stats(rig.mm, &frame_stats));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_export_shared(rig.mm, buffer, &share));
    GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_query_shared(rig.mm, buffer, &shared_info));
    for (const vidmm_shared_desc& desc :
         {vidmm_shared_desc{.struct_size = 12}, {.buffer = &buffer_desc}}) {
        GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_create_shared(rig.mm, &desc, &made));
    }
    for (const vidmm_open_desc& desc : {vidmm_open_desc{.struct_size = 12}, {.share = &share}}) {
        GIVES(VIDMM_ERROR_STRUCT_SIZE, vidmm_open_shared(rig.mm, &desc, &made));
    }
}

TEST(Misuse, BadFlags) {
    constexpr vidmm_result kBad = VIDMM_ERROR_BAD_FLAGS;
    Rig rig;
    refuses(rig, kBad, {.flags = 1U << 30});
    refuses(rig, kBad, {.flags = VIDMM_CREATE_SLICE | VIDMM_CREATE_DEDICATED});
    refuses(rig, kBad, {.format = kRgba8, .flags = VIDMM_CREATE_SLICE});
    refuses(rig, kBad, {.format = kRgba8, .flags = VIDMM_CREATE_CALLER_INITIALIZES});
    refuses(rig, kBad, {.residence = kUnknown<vidmm_residence>});
    refuses(rig, kBad, {.intent = kUnknown<vidmm_intent>});
    refuses(rig, kBad, {.priority = kUnknown<vidmm_priority>});

    const vidmm_resource buffer = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    Work work(rig);
    GIVES(kBad, work.try_use(buffer, 0));
    GIVES(kBad, work.try_use(buffer, 4));
    GIVES(kBad, vidmm_set_priority(rig.mm, buffer, kUnknown<vidmm_priority>));
    GIVES(kBad, vidmm_offer(rig.mm, 1, &buffer, kUnknown<vidmm_offer_priority>));
    GIVES(kBad, vidmm_trim(rig.mm, kGraphics, 2));
    for (const uint32_t flags :
         std::vector<uint32_t>{64, VIDMM_LOCK_DISCARD | VIDMM_LOCK_NO_OVERWRITE,
                               VIDMM_LOCK_DISCARD | VIDMM_LOCK_READ_ONLY, VIDMM_LOCK_ASYNC,
                               VIDMM_LOCK_NO_EXISTING_REFERENCES}) {
        GIVES(kBad, rig.try_lock(buffer, {.flags = flags}));
    }
}

TEST(Misuse, ASizeOfZeroOrOneThatOverflows) {
    constexpr vidmm_result kBad = VIDMM_ERROR_BAD_SIZE;
    Rig rig;
    refuses(rig, kBad, {.size = 0});
    refuses(rig, kBad, {.size = VIDMM_MAX_RESOURCE_SIZE + 1});
    refuses(rig, kBad, {.size = UINT64_MAX, .flags = VIDMM_CREATE_SLICE});
    refuses(rig, kBad, {.alignment = 3});
    refuses(rig, kBad, {.format = kRgba8, .width = 0});
    refuses(rig, kBad, {.format = kRgba8, .mips = 0});
    refuses(rig, kBad, {.format = kRgba8, .mips = 8});
    refuses(rig, kBad, {.format = kRgba8, .layers = 0});
    refuses(rig, kBad, {.format = kRgba8, .width = UINT32_MAX, .height = UINT32_MAX});

    vidmm_resource made = 0;
    for (const VkMemoryRequirements& needs :
         {VkMemoryRequirements{0, 1, ~0U}, {UINT64_MAX, 1, ~0U}, {64, 3, ~0U}}) {
        const vidmm_memory_desc desc{.requirements = needs};
        GIVES(kBad, vidmm_allocate_memory(rig.mm, &desc, &made));
    }
    Bytes bytes(8 * KiB);
    const vidmm_host_memory_desc unaligned{.data = bytes.data() + 1, .size = 4 * KiB};
    GIVES(kBad, vidmm_wrap_host_memory(rig.mm, &unaligned, &made));

    const vidmm_resource buffer = rig.create({.name = "culprit"});
    REFUSED(kBad, "culprit", vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), 4 * KiB - 1));
    REFUSED(kBad, "culprit", vidmm_download(rig.mm, buffer, nullptr, bytes.data(), 4 * KiB + 1));
}

TEST(Misuse, TheLargestSizeIsOnlyOutOfMemory) {
    Rig rig;
    vidmm_resource made = 0;
    const Spec spec{.size = VIDMM_MAX_RESOURCE_SIZE, .residence = VIDMM_PINNED};
    const vidmm_result result = rig.serve(CALL(create_resource(rig.mm, spec, &made)));
    EXPECT_TRUE(result == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY ||
                result == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY)
        << vidmm_result_name(result);
}

TEST(Misuse, ARegionOutsideTheResourceOrOffItsBlocks) {
    constexpr vidmm_result kBad = VIDMM_ERROR_BAD_REGION;
    Rig rig;
    const vidmm_resource buffer =
        rig.create({.residence = VIDMM_PINNED, .intent = VIDMM_INTENT_UPLOAD, .name = "culprit"});
    for (const vidmm_region& region :
         std::vector<vidmm_region>{{.offset = 4 * KiB},
                                   {.offset = 1, .size = 4 * KiB},
                                   {.offset = 2, .size = UINT64_MAX},
                                   {.offset = UINT64_MAX, .size = 2}}) {
        REFUSED(kBad, "culprit", rig.try_lock(buffer, {.region = region}));
        REFUSED(kBad, "culprit", vidmm_flush_mapped(rig.mm, buffer, region.offset, region.size));
    }
    const vidmm_resource image =
        rig.create({.format = VK_FORMAT_BC7_UNORM_BLOCK, .mips = 2, .name = "culprit"});
    for (const vidmm_region& region :
         std::vector<vidmm_region>{{.mip = 2},
                                   {.layer = 1},
                                   {.aspect = VK_IMAGE_ASPECT_DEPTH_BIT},
                                   {.x = 64},
                                   {.z = 1},
                                   {.mip = 1, .width = 36},
                                   {.x = 2, .width = 4},
                                   {.height = 6},
                                   {.x = 8, .width = UINT32_MAX - 3}}) {
        REFUSED(kBad, "culprit", rig.try_lock(image, {.region = region}));
    }
    REFUSED(kBad, "culprit", vidmm_read_back(rig.mm, image, nullptr, buffer, 16));
    REFUSED(kBad, "culprit", vidmm_read_back(rig.mm, image, nullptr, buffer, UINT64_MAX - 15));
    const vidmm_region mip{.mip = 1};
    REFUSED(kBad, "culprit", vidmm_read_back(rig.mm, image, &mip, buffer, 4));
}

TEST(Misuse, TheWrongQueue) {
    constexpr vidmm_result kBad = VIDMM_ERROR_BAD_QUEUE;
    Rig rig;
    const uint32_t none = rig.queue_count();
    const vidmm_resource image = rig.create({.format = kRgba8, .name = "culprit"});
    vidmm_batch batch{};
    vidmm_ticket ticket{};
    uint32_t count = 0;
    const vidmm_change* changes = nullptr;
    refuses(rig, kBad, {.queue = none});
    GIVES(kBad, vidmm_begin(rig.mm, none, &batch));
    GIVES(kBad, vidmm_close(rig.mm, none, 0, nullptr, &ticket));
    GIVES(kBad, vidmm_flush(rig.mm, none));
    GIVES(kBad, vidmm_wait(rig.mm, none, 0, 0));
    GIVES(kBad, vidmm_maintain(rig.mm, none, &count, &changes));
    GIVES(kBad, vidmm_trim(rig.mm, none, 0));
    GIVES(kBad, vidmm_hand_over(rig.mm, image, none));

    Work work(rig, kTransfer);
    batch = work.batch();
    GIVES(kBad, vidmm_close(rig.mm, kGraphics, 1, &batch, &ticket));
    const vidmm_resource elsewhere = rig.create({.size = 16 * KiB, .queue = kTransfer});
    GIVES(kBad, vidmm_read_back(rig.mm, image, nullptr, elsewhere, 0));
}

TEST(Misuse, TheWrongKind) {
    constexpr vidmm_result kWrong = VIDMM_ERROR_WRONG_KIND;
    Rig rig;
    const vidmm_resource buffer = rig.create({.residence = VIDMM_PINNED, .name = "a buffer"});
    const vidmm_resource image =
        rig.create({.format = kRgba8, .residence = VIDMM_PINNED, .name = "an image"});
    const vidmm_resource group = rig.create_group("a group");
    vidmm_binding binding{};
    Work work(rig);
    const vidmm_use_item item{group, VIDMM_READ};
    REFUSED(kWrong, "a group", vidmm_use(work.batch(), 1, &item, nullptr));
    REFUSED(kWrong, "an image", vidmm_use_buffer(work.batch(), image, VIDMM_READ, &binding.buffer));
    REFUSED(kWrong, "a buffer", vidmm_use_image(work.batch(), buffer, VIDMM_READ, &binding.image));
    REFUSED(kWrong, "an image", vidmm_discard(work.batch(), image, &binding.buffer));
    REFUSED(kWrong, "an image", vidmm_get_buffer(rig.mm, image, &binding.buffer));
    REFUSED(kWrong, "a buffer", vidmm_get_view(rig.mm, buffer, nullptr, &binding.image.view));
    REFUSED(kWrong, "a group", vidmm_set_add(rig.mm, group, buffer, nullptr));
    REFUSED(kWrong, "a group", vidmm_set_add(rig.mm, rig.create_set(), group, nullptr));
    REFUSED(kWrong, "a group", rig.try_lock(group));
    REFUSED(kWrong, "an image", vidmm_read_back(rig.mm, buffer, nullptr, image, 0));
}

TEST(Misuse, ABatchOrTicketOutOfTurn) {
    Rig rig;
    const vidmm_resource buffer = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
    vidmm_batch batch{};
    vidmm_ticket ticket{};
    vidmm_ticket second{};
    vidmm_buffer_range range{};
    OK(vidmm_begin(rig.mm, kGraphics, &batch));
    const std::array twice{batch, batch};
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_close(rig.mm, kGraphics, 2, twice.data(), &ticket));
    OK(vidmm_close(rig.mm, kGraphics, 1, &batch, &ticket));
    GIVES(VIDMM_ERROR_TICKET_PENDING, vidmm_close(rig.mm, kGraphics, 0, nullptr, &second));
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_use_buffer(batch, buffer, VIDMM_READ, &range));
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_abandon(batch));
    OK(vidmm_submitted(rig.mm, &ticket, rig.run_ticket(ticket)));
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_submitted(rig.mm, &ticket, VK_SUCCESS));

    const Work successor(rig);
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_discard(batch, buffer, &range));
    GIVES(VIDMM_ERROR_STALE_HANDLE, vidmm_submit(batch, VK_NULL_HANDLE, nullptr));
    GIVES(VIDMM_SUBMIT_FIRST,
          vidmm_wait(rig.mm, kGraphics, ticket.signal_value + 1, VIDMM_NO_LIMIT));
}

TEST(Misuse, TooManyOpenBatches) {
    Rig rig;
    std::vector<vidmm_batch> batches(VIDMM_MAX_OPEN_BATCHES);
    for (vidmm_batch& batch : batches) OK(vidmm_begin(rig.mm, kGraphics, &batch));
    vidmm_batch extra{};
    GIVES(VIDMM_ERROR_TOO_MANY, vidmm_begin(rig.mm, kGraphics, &extra));
    OK(vidmm_abandon(batches[7]));
    OK(vidmm_begin(rig.mm, kGraphics, &batches[7]));
    for (const vidmm_batch& batch : batches) OK(vidmm_abandon(batch));
}

TEST(Misuse, WhatAResourceWasNotMadeFor) {
    Rig rig;
    const VkBaseInStructure unknown{.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO};
    refuses(rig, VIDMM_ERROR_NOT_MOVABLE, {.format = kRgba8, .next = &unknown});
    refuses(rig, VIDMM_ERROR_NOT_MOVABLE, {.next = &unknown});
    refuses(rig, VIDMM_ERROR_NOT_SUPPORTED,
            {.residence = VIDMM_REQUIRED, .intent = VIDMM_INTENT_UPLOAD});
    refuses(rig, VIDMM_ERROR_NOT_SUPPORTED,
            {.usage = VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT, .flags = VIDMM_CREATE_SLICE});

    const vidmm_resource plain = rig.create({.name = "plain"});
    const vidmm_resource image = rig.create({.format = kRgba8, .name = "texture"});
    const vidmm_resource dynamic =
        rig.create({.residence = VIDMM_PINNED, .flags = VIDMM_CREATE_DYNAMIC, .name = "ring"});
    const vidmm_resource multisampled = rig.create({.format = kRgba8,
                                                    .samples = VK_SAMPLE_COUNT_4_BIT,
                                                    .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                                    .residence = VIDMM_PINNED,
                                                    .name = "scene"});
    const vidmm_memory_desc desc{.requirements = {KiB, 1, ~0U}, .name = "raw"};
    vidmm_resource raw = 0;
    OK(vidmm_allocate_memory(rig.mm, &desc, &raw));

    vidmm_binding binding{};
    Work work(rig);
    constexpr vidmm_lock_desc kAppend{.flags = VIDMM_LOCK_NO_OVERWRITE};
    REFUSED(VIDMM_ERROR_NOT_PINNED, "texture",
            vidmm_get_image(rig.mm, image, &binding.image.image));
    REFUSED(VIDMM_ERROR_NOT_PINNED, "ring", vidmm_get_buffer(rig.mm, dynamic, &binding.buffer));
    REFUSED(VIDMM_ERROR_NOT_DYNAMIC, "plain", vidmm_discard(work.batch(), plain, &binding.buffer));
    REFUSED(VIDMM_ERROR_NOT_DYNAMIC, "texture", rig.try_lock(image, {.flags = VIDMM_LOCK_DISCARD}));
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "plain", rig.try_lock(plain, kAppend));
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "texture", rig.try_lock(image, kAppend));
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "scene", rig.try_lock(multisampled));
    REFUSED(VIDMM_ERROR_NOT_LOCKABLE, "raw", rig.try_lock(raw));
    REFUSED(VIDMM_ERROR_NOT_OFFERABLE, "raw", vidmm_offer(rig.mm, 1, &raw, VIDMM_OFFER_LOW));
}

TEST(Misuse, LocksOutOfTurn) {
    Rig rig;
    const vidmm_resource buffer = rig.create({.flags = VIDMM_CREATE_DYNAMIC, .name = "ring"});
    const vidmm_resource image = rig.create_filled({.format = kRgba8, .name = "texture"});
    const vidmm_mapping of_buffer = rig.lock(buffer);
    const vidmm_mapping of_image = rig.lock(image);
    Work work(rig);
    REFUSED(VIDMM_ERROR_LOCKED, "texture", work.try_use(image));
    REFUSED(VIDMM_ERROR_LOCKED, "ring", vidmm_offer(rig.mm, 1, &buffer, VIDMM_OFFER_LOW));
    REFUSED(VIDMM_ERROR_NOT_LOCKED, "ring", vidmm_unlock(rig.mm, buffer, 0));
    REFUSED(VIDMM_ERROR_NOT_LOCKED, "ring", vidmm_unlock(rig.mm, buffer, UINT64_MAX));
    REFUSED(VIDMM_ERROR_NOT_LOCKED, "ring", vidmm_unlock(rig.mm, buffer, of_image.cookie));
    REFUSED(VIDMM_ERROR_NOT_LOCKED, "ring", vidmm_rename(rig.mm, buffer, of_buffer.cookie));
    REFUSED(VIDMM_ERROR_NOT_LOCKED, "ring", vidmm_abandon_rename(rig.mm, buffer, of_buffer.cookie));
    rig.unlock(buffer, of_buffer);
    rig.lock(buffer);
    REFUSED(VIDMM_ERROR_NOT_LOCKED, "ring", vidmm_unlock(rig.mm, buffer, of_buffer.cookie));
}

TEST(Misuse, TouchingWhatIsOffered) {
    constexpr vidmm_result kOffered = VIDMM_ERROR_OFFERED;
    Rig rig;
    const vidmm_resource buffer =
        rig.create_filled({.flags = VIDMM_CREATE_DYNAMIC, .name = "cache"});
    const vidmm_resource plain = rig.create({.residence = VIDMM_PINNED, .name = "cache"});
    REFUSED(VIDMM_ERROR_NOT_OFFERED, "cache", vidmm_reclaim(rig.mm, 1, &buffer, nullptr));
    Work work(rig);
    work.use(buffer);
    rig.offer({buffer, plain});

    Bytes bytes(4 * KiB);
    vidmm_buffer_range range{};
    REFUSED(kOffered, "cache", vidmm_use_buffer(work.batch(), buffer, VIDMM_READ, &range));
    REFUSED(kOffered, "cache", vidmm_discard(work.batch(), buffer, &range));
    REFUSED(kOffered, "cache", rig.try_lock(buffer));
    REFUSED(kOffered, "cache",
            rig.try_lock(buffer, {.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC}));
    REFUSED(kOffered, "cache", vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    REFUSED(kOffered, "cache", vidmm_download(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    REFUSED(kOffered, "cache", vidmm_offer(rig.mm, 1, &buffer, VIDMM_OFFER_LOW));
    REFUSED(kOffered, "cache", vidmm_get_buffer(rig.mm, plain, &range));
    REFUSED(kOffered, "cache", vidmm_set_add(rig.mm, rig.create_set(), plain, nullptr));
    EXPECT_EQ(rig.reclaim(buffer), VIDMM_INTACT);
    rig.verify(buffer);
}

TEST(Misuse, MembershipOfSets) {
    Rig rig;
    const vidmm_resource member = rig.create({.name = "member"});
    const vidmm_resource outsider = rig.create({.name = "outsider"});
    const vidmm_resource dynamic = rig.create({.flags = VIDMM_CREATE_DYNAMIC, .name = "ring"});
    const vidmm_resource set = rig.create_set({member});
    REFUSED(VIDMM_ERROR_SET_MEMBER, "member", vidmm_set_add(rig.mm, set, member, nullptr));
    REFUSED(VIDMM_ERROR_SET_MEMBER, "member", vidmm_offer(rig.mm, 1, &member, VIDMM_OFFER_LOW));
    REFUSED(VIDMM_ERROR_WRONG_KIND, "ring", vidmm_set_add(rig.mm, set, dynamic, nullptr));
    REFUSED(VIDMM_ERROR_NOT_MEMBER, "outsider", vidmm_set_remove(rig.mm, set, outsider));
}

TEST(Misuse, ASharedImageTakesNoDeclaredLayoutAndNoStream) {
    Rig rig;
    const vidmm_resource image = create_shared(rig, {{.format = kRgba8}});
    acquire(rig, image, 0);
    const Bytes bytes(16 * KiB);
    GIVES(VIDMM_ERROR_SHARED,
          vidmm_stream(rig.mm, kTransfer, image, nullptr, bytes.data(), bytes.size()));
    Work work(rig);
    work.use(image);
    GIVES(VIDMM_ERROR_SHARED, vidmm_declare_layout(work.batch(), image, VK_IMAGE_LAYOUT_GENERAL,
                                                   VK_IMAGE_LAYOUT_GENERAL));
}

TEST(Misuse, ANameIsOnlyEverText) {
    Rig rig;
    vidmm_buffer_range range{};
    const vidmm_resource odd = rig.create({.name = "100%s {} %n"});
    REFUSED(VIDMM_ERROR_NOT_PINNED, "100%s {} %n", vidmm_get_buffer(rig.mm, odd, &range));
    const std::string name(100'000, 'x');
    const vidmm_resource wordy = rig.create({.name = name.c_str()});
    REFUSED(VIDMM_ERROR_NOT_PINNED, "xxxx", vidmm_get_buffer(rig.mm, wordy, &range));
    EXPECT_EQ(rig.query(wordy).name, name);
}

}  // namespace
}  // namespace vidmm::test
