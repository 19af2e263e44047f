// What must never move stays, while a neighbour shows that the rest does.
#include "kernel.hpp"

namespace vidmm::test {
namespace {

template <class Handle>
void expect_to_stay(const Device& device, const Resource<Handle>& resource) {
    const Buffer neighbour = filled(device, buffer_info(2 * kMiB));
    const uint64_t before = resource.place().moved_bytes;
    device.run_empty(3);
    EXPECT_TRUE(has_moved(neighbour));
    EXPECT_EQ(resource.place().moved_bytes, before);
}

TEST(LayerPinning, MappedVideoMemoryStays) {
    const Program program({.stress = true, .profile = "rebar"});
    Buffer buffer = bound(program, buffer_info(4 * kMiB), kVideo | kMappable);
    void* bytes = program.map(buffer.memory);
    buffer.pattern = Pattern::fresh();
    buffer.pattern.write(bytes, buffer.size);
    Stepper(program, buffer).run(2);
    expect_to_stay(program, buffer);
    EXPECT_EQ(buffer.place().video_share, 1);
    EXPECT_TRUE(buffer.pattern.matches(bytes, buffer.size));
}

TEST(LayerPinning, MappableVideoMemorySpills) {
    const Program program({.paging = "all", .profile = "rebar", .video_memory = 16 * kMiB});
    std::vector<Buffer> buffers(5);
    for (Buffer& buffer : buffers)
        buffer = filled(program, buffer_info(4 * kMiB), kVideo | kMappable);
    for (const Buffer& buffer : buffers)
        EXPECT_TRUE(buffer.pattern.matches(program.map(buffer.memory), buffer.size));
    EXPECT_EQ(buffers.front().place().video_share, 1);
    EXPECT_EQ(buffers.back().place().video_share, 0);
    EXPECT_GE(read_stats().spilled_bytes, 4 * kMiB);
    EXPECT_EQ(read_stats().moved_bytes(), 0);
}

// A range may end at the end of the memory, though that is not the end of an atom.
TEST(LayerPinning, ANoncoherentMappingIsFlushedToItsEnd) {
    const Program program({.stress = true, .profile = "noncoherent"});
    for (const uint64_t extra : {4U, 256U}) {
        Buffer buffer = create(program, buffer_info(2 * kMiB));
        const uint64_t size = buffer.requirements.size + extra;
        bind(program, buffer, program.allocate(size, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT));
        buffer.pattern = Pattern::fresh();
        void* bytes = program.map(buffer.memory);
        buffer.pattern.write(bytes, buffer.size);
        const VkMappedMemoryRange all{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, buffer.memory,
                                      0, size};
        check(vkFlushMappedMemoryRanges(program.handle, 1, &all));
        Stepper(program, buffer).run(2);
        check(vkInvalidateMappedMemoryRanges(program.handle, 1, &all));
        EXPECT_TRUE(buffer.pattern.matches(bytes, buffer.size));
    }
}

TEST(LayerPinning, ALinearImageIsReadThroughItsMapping) {
    const Program program(kStress);
    VkImageCreateInfo info = image_info(256, 0);
    info.tiling = VK_IMAGE_TILING_LINEAR;
    Image image = filled(program, info, kMappable);
    program.run([&](VkCommandBuffer c) { change_layout(c, image, VK_IMAGE_LAYOUT_GENERAL); });
    expect_to_stay(program, image);
    EXPECT_TRUE(image.pattern.matches(program.map(image.memory), image.size));
}

Buffer external_buffer(const Device& device, VkExternalMemoryHandleTypeFlags type,
                       VkMemoryPropertyFlags flags, const void* allocation_chain) {
    const VkExternalMemoryBufferCreateInfo external{
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, type};
    VkBufferCreateInfo info = buffer_info(2 * kMiB);
    info.pNext = &external;
    return bound(device, info, flags, allocation_chain);
}

TEST(LayerPinning, ExportedMemoryStaysShared) {
    const auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    const Program program(kStress, {.extensions = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME}});
    const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                              nullptr, type};
    Buffer original = external_buffer(program, type, kVideo, &exported);
    const VkMemoryGetFdInfoKHR get{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                   original.memory, type};
    VkImportMemoryFdInfoKHR imported{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, type};
    check(vkGetMemoryFdKHR(program.handle, &get, &imported.fd));
    Buffer other = external_buffer(program, type, kVideo, &imported);

    fill(program, original);
    expect_to_stay(program, original);
    expect_to_stay(program, other);
    other.pattern = original.pattern;
    EXPECT_TRUE(is_intact(program, other));
}

TEST(LayerPinning, ExportableMemorySpillsInPlaceOfFailing) {
    const auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    const Program program({.paging = "spill", .video_memory = 3 * kMiB},
                          {.extensions = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME}});
    const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                              nullptr, type};
    Buffer first = external_buffer(program, type, kVideo, &exported);
    Buffer second = external_buffer(program, type, kVideo, &exported);
    for (Buffer* buffer : {&first, &second}) fill(program, *buffer);
    EXPECT_EQ(first.place().video_share, 1);
    EXPECT_EQ(second.place().video_share, 0);
    EXPECT_TRUE(is_intact(program, first));
    EXPECT_TRUE(is_intact(program, second));
}

TEST(LayerPinning, AnImportedPointerStaysInUse) {
    const auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    const std::unique_ptr<void, decltype(&free)> bytes(aligned_alloc(64 * kKiB, 2 * kMiB), free);
    const Program program(kStress, {.extensions = {VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME}});
    const VkImportMemoryHostPointerInfoEXT imported{
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, type, bytes.get()};
    Buffer buffer = external_buffer(program, type, kMappable, &imported);
    expect_to_stay(program, buffer);
    fill(program, buffer);
    EXPECT_TRUE(buffer.pattern.matches(bytes.get(), buffer.size));
}

// The structures of VK_EXT_host_image_copy, which older headers lack.
struct HostCopyFeatures {
    uint32_t type = 1000270000;
    void* next = nullptr;
    VkBool32 is_enabled = VK_TRUE;
};

struct HostTransition {
    uint32_t type = 1000270006;
    const void* next = nullptr;
    VkImage image;
    VkImageLayout from;
    VkImageLayout to;
    VkImageSubresourceRange range;
};

struct HostRegion {
    uint32_t type = 1000270002;
    const void* next = nullptr;
    const void* bytes;
    uint32_t row_length = 0;
    uint32_t height = 0;
    VkImageSubresourceLayers layers{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    VkOffset3D offset{};
    VkExtent3D extent;
};

struct HostCopy {
    uint32_t type = 1000270005;
    const void* next = nullptr;
    VkFlags flags = 0;
    VkImage image;
    VkImageLayout layout;
    uint32_t region_count = 1;
    const HostRegion* regions;
};

void fill_from_host(const Device& device, Image& image) {
    const auto call = [&](const char* name, auto... arguments) {
        using Function = VkResult (*)(VkDevice, decltype(arguments)...);
        const auto function = reinterpret_cast<Function>(vkGetDeviceProcAddr(device.handle, name));
        check(function(device.handle, arguments...));
    };
    const HostTransition transition{.image = image.handle,
                                    .from = image.layout,
                                    .to = VK_IMAGE_LAYOUT_GENERAL,
                                    .range = image.whole()};
    call("vkTransitionImageLayoutEXT", 1U, &transition);
    image.layout = transition.to;
    std::vector<std::byte> bytes(image.size);
    image.pattern = Pattern::fresh();
    image.pattern.write(bytes.data(), image.size);
    const HostRegion region{.bytes = bytes.data(), .extent = image.info.extent};
    const HostCopy copy{.image = image.handle, .layout = image.layout, .regions = &region};
    call("vkCopyMemoryToImageEXT", &copy);
}

// The host does not wait for the layer's copies and clears, which go ahead of the next submit.
TEST(LayerPinning, WhatTheHostCopiesToAnImageStays) {
    constexpr VkImageUsageFlags kHostTransfer = 0x400000;
    for (const char* paging : {"buffers", "all"}) {
        HostCopyFeatures features;
        const Program program({.paging = paging},
                              {.extensions = {"VK_EXT_host_image_copy"}, .chain = &features});
        Buffer buffer = create(program, buffer_info(3 * kMiB));
        bind(program, buffer, program.allocate(4 * kMiB));
        // It leaves used memory behind.
        filled(program, buffer_info(2 * kMiB));
        Image image = create(program, image_info(256, kHostTransfer));
        bind(program, image, buffer.memory, 3 * kMiB);
        fill_from_host(program, image);
        EXPECT_TRUE(is_intact(program, image));
    }
}

// A device mask keeps the memory real, and a sparse buffer can have none that is dedicated.
TEST(LayerPinning, DedicatedMemoryWithADeviceMaskStays) {
    const Program program(kStress);
    Buffer buffer = create(program, buffer_info(2 * kMiB));
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_MASK_BIT, 1};
    const VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                  &flags, VK_NULL_HANDLE, buffer.handle};
    bind(program, buffer, program.allocate(buffer.requirements.size, kVideo, ~0U, &dedicated));
    fill(program, buffer);
    expect_to_stay(program, buffer);
    EXPECT_TRUE(is_intact(program, buffer));
}

TEST(LayerPinning, ATransientAttachmentStays) {
    const Program program(kStress);
    VkImageCreateInfo info = image_info(512);
    info.usage = VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    Image image = bound(program, info);
    program.run([&](VkCommandBuffer commands) {
        change_layout(commands, image, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL);
    });
    expect_to_stay(program, image);
    EXPECT_FALSE(image.place().is_sparse);
}

TEST(LayerPinning, TheProgramBindsItsOwnSparseBuffer) {
    const Program program(kStress, {.features = {.sparseBinding = VK_TRUE}});
    const uint64_t half = 2 * kMiB;
    VkBufferCreateInfo info = buffer_info(2 * half);
    info.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    Buffer buffer = create(program, info);
    const Memory first = program.allocate(half);
    const Memory second = program.allocate(2 * half);
    const auto bound_at = program.timeline();
    const auto bind_halves = [&](uint64_t first_at, uint64_t value) {
        const VkSparseMemoryBind halves[] = {{first_at, half, first, 0},
                                             {half - first_at, half, second, half}};
        const VkSparseBufferMemoryBindInfo binds{buffer.handle, 2, halves};
        const VkTimelineSemaphoreSubmitInfo values{
            VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &value};
        const VkBindSparseInfo batch{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                     .pNext = &values,
                                     .bufferBindCount = 1,
                                     .pBufferBinds = &binds,
                                     .signalSemaphoreCount = 1,
                                     .pSignalSemaphores = &bound_at.handle};
        check(vkQueueBindSparse(program.queues[0], 1, &batch, VK_NULL_HANDLE));
        program.wait({bound_at, value});
    };
    bind_halves(0, 1);
    fill(program, buffer);
    Stepper(program, buffer).run(2);
    expect_to_stay(program, buffer);
    EXPECT_TRUE(is_intact(program, buffer));

    bind_halves(half, 2);
    buffer.size = half;
    buffer.pattern = buffer.pattern.from(half);
    EXPECT_TRUE(is_intact(program, buffer));
}

}  // namespace
}  // namespace vidmm::test
