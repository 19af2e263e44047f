// A memory handle of the layer's does all that a real one does.
#include "devices/conventions.hpp"
#include "kernel.hpp"

namespace vidmm::test {
namespace {

// Binds it at the next offset that it allows.
template <class Info>
auto suballocated(const Device& device, const Info& info, const Memory& memory, uint64_t& end) {
    auto resource = create(device, info);
    end = devices::round_up(end, std::max(resource.requirements.alignment, kKiB));
    bind(device, resource, memory, end);
    end += resource.requirements.size;
    fill(device, resource);
    return resource;
}

TEST(LayerMemory, ResourcesShareAnAllocationAndItsPages) {
    const Program program(kStress);
    const Memory memory = program.allocate(12 * kMiB);
    uint64_t end = 0;
    std::vector<Buffer> buffers;
    std::vector<Image> images;
    for (uint32_t i = 0; i < 6; ++i) {
        buffers.push_back(
            suballocated(program, buffer_info(uint64_t{300'004} * (i + 1)), memory, end));
        images.push_back(suballocated(program, image_info(150 + 30 * i), memory, end));
    }
    buffers.erase(buffers.begin() + 2);
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_TRUE(is_intact(program, images));
    for (const Buffer& buffer : buffers) EXPECT_TRUE(has_moved(buffer));
    for (const Image& image : images) EXPECT_TRUE(has_moved(image));
}

TEST(LayerMemory, SmallAndLargeShareAnAllocation) {
    const Program program(kStress);
    const Memory memory = program.allocate(8 * kMiB);
    uint64_t end = 0;
    const Image image = suballocated(program, image_info(256), memory, end);
    std::vector<Buffer> buffers;
    for (const uint64_t size : {3 * kMiB, kKiB, 2 * kMiB, 4 * kKiB})
        buffers.push_back(suballocated(program, buffer_info(size), memory, end));
    const Image icon = suballocated(program, image_info(16), memory, end);
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_TRUE(is_intact(program, image));
    EXPECT_TRUE(is_intact(program, icon));
}

TEST(LayerMemory, DedicatedAllocationsMove) {
    const Program program(kStress);
    Buffer buffer = create(program, buffer_info(2 * kMiB));
    Buffer small = create(program, buffer_info(kKiB));
    Image image = create(program, image_info(300));
    const auto dedicate = [&](const auto& resource, VkImage its_image, VkBuffer its_buffer) {
        const VkMemoryDedicatedAllocateInfo only{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                 nullptr, its_image, its_buffer};
        return program.allocate(resource.requirements.size, kVideo, ~0U, &only);
    };
    buffer.memory = dedicate(buffer, VK_NULL_HANDLE, buffer.handle);
    small.memory = dedicate(small, VK_NULL_HANDLE, small.handle);
    image.memory = dedicate(image, image.handle, VK_NULL_HANDLE);
    const auto type = VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO;
    const VkBindBufferMemoryInfo both[] = {{type, nullptr, small.handle, small.memory},
                                           {type, nullptr, buffer.handle, buffer.memory}};
    const VkBindImageMemoryInfo one{VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, nullptr, image.handle,
                                    image.memory};
    check(vkBindBufferMemory2(program.handle, 2, both));
    check(vkBindImageMemory2(program.handle, 1, &one));
    fill(program, buffer);
    fill(program, small);
    fill(program, image);
    EXPECT_TRUE(is_intact(program, buffer));
    EXPECT_TRUE(is_intact(program, small));
    EXPECT_TRUE(is_intact(program, image));
    EXPECT_TRUE(has_moved(buffer));
    EXPECT_TRUE(has_moved(image));
}

// A replayer takes offsets and sizes from its file, and does not ask.
TEST(LayerMemory, TakesOffsetsThatSuitedAnotherRun) {
    const Program program(kStress);
    const uint64_t size = 2 * kMiB + 256;
    const Memory memory = program.allocate(2 * size + 256 * kKiB);
    std::vector<Buffer> buffers{create(program, buffer_info(size)),
                                create(program, buffer_info(size))};
    Image image = create(program, image_info(192));
    bind(program, buffers[0], memory, 0);
    fill(program, buffers[0]);
    bind(program, buffers[1], memory, size);
    bind(program, image, memory, 2 * size + 3584);
    fill(program, buffers[1]);
    fill(program, image);
    EXPECT_TRUE(is_intact(program, buffers));
    EXPECT_TRUE(is_intact(program, image));

    Buffer tight = create(program, buffer_info(size));
    bind(program, tight, program.allocate(size));
    fill(program, tight);
    EXPECT_TRUE(is_intact(program, tight));
}

TEST(LayerMemory, EachQueryGivesTheSameRequirements) {
    const Program program(kStress);
    VkMemoryRequirements2 answer{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    const auto expect_answer = [&](const VkMemoryRequirements& expected) {
        const auto [size, alignment, bits] = std::exchange(answer.memoryRequirements, {});
        EXPECT_EQ(size, expected.size);
        EXPECT_EQ(alignment, expected.alignment);
        EXPECT_EQ(bits, expected.memoryTypeBits);
    };
    const uint32_t bits = create(program, buffer_info(4)).requirements.memoryTypeBits;
    for (const uint32_t side : {10U, 1000U}) {
        const VkBufferCreateInfo info = buffer_info(uint64_t{4} * side * side);
        const Buffer buffer = create(program, info);
        EXPECT_EQ(buffer.requirements.memoryTypeBits, bits);
        const VkBufferMemoryRequirementsInfo2 made{
            VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2, nullptr, buffer.handle};
        vkGetBufferMemoryRequirements2(program.handle, &made, &answer);
        expect_answer(buffer.requirements);
        const VkDeviceBufferMemoryRequirements planned{
            VK_STRUCTURE_TYPE_DEVICE_BUFFER_MEMORY_REQUIREMENTS, nullptr, &info};
        vkGetDeviceBufferMemoryRequirements(program.handle, &planned, &answer);
        expect_answer(buffer.requirements);

        const Image image = create(program, image_info(side));
        const VkDeviceImageMemoryRequirements planned_image{
            VK_STRUCTURE_TYPE_DEVICE_IMAGE_MEMORY_REQUIREMENTS, nullptr, &image.info};
        vkGetDeviceImageMemoryRequirements(program.handle, &planned_image, &answer);
        expect_answer(image.requirements);
    }
}

TEST(LayerMemory, ResourcesEndAtAnyMoment) {
    const Program program(kStress);
    Buffer lasting = filled(program, buffer_info(kMiB));
    Stepper stepper(program, lasting);
    for (int moment = 0; moment < 12; ++moment) {
        program.allocate(kMiB);
        create(program, image_info(256));
        const bool is_used = moment % 3 == 2;
        Buffer buffer = bound(program, buffer_info(2 * kMiB));
        Image image = bound(program, image_info(256));
        if (is_used) fill(program, buffer);
        if (is_used) fill(program, image);
        // The layer's work for these two is pending, and the program's is not.
        if (moment % 3 != 0) stepper.submit();
        if (moment % 2 == 0) continue;
        buffer.memory = {};
        image.memory = {};
        if (moment % 4 == 1) stepper.submit();
    }
    EXPECT_TRUE(is_intact(program, lasting));
    vkFreeMemory(program.handle, VK_NULL_HANDLE, nullptr);
    vkDestroyBuffer(program.handle, VK_NULL_HANDLE, nullptr);
    vkDestroyImage(program.handle, VK_NULL_HANDLE, nullptr);
}

TEST(LayerMemory, FreedMemoryServesTheNextAllocation) {
    const Program program({.paging = "all", .video_memory = 16 * kMiB});
    for (int round = 0; round < 5; ++round) {
        const Buffer buffer = filled(program, buffer_info(4 * kMiB));
        const Image depth = filled(program, depth_info(1024));
        EXPECT_TRUE(is_intact(program, buffer));
        EXPECT_EQ(buffer.place().video_share, 1);
    }
    EXPECT_EQ(read_stats().spilled_bytes, 0);
}

// Vulkan does not promise it, but drivers do it and programs count on it.
TEST(LayerMemory, NewMemoryIsZero) {
    const Program program({.paging = "all"});
    const Buffer lasting = filled(program, buffer_info(2 * kMiB));
    const Buffer readback = bound(program, buffer_info(2 * kMiB), kMappable);
    const auto* words = static_cast<const uint32_t*>(program.map(readback.memory));
    for (const uint64_t size : {2 * kMiB, 2 * kMiB, kMiB, kMiB}) {
        Buffer buffer = bound(program, buffer_info(size));
        const VkBufferCopy all{0, 0, size};
        program.run([&](VkCommandBuffer commands) {
            vkCmdCopyBuffer(commands, buffer.handle, readback.handle, 1, &all);
        });
        EXPECT_EQ(std::count(words, words + size / 4, 0), size / 4);
        fill(program, buffer);
    }
}

TEST(LayerMemory, GivesBackWhatItTakesFromTheProgramsAllocator) {
    const Program program(kStress);
    int blocks = 0;
    const VkAllocationCallbacks counted{
        .pUserData = &blocks,
        .pfnAllocation =
            [](void* count, size_t size, size_t alignment, VkSystemAllocationScope) {
                ++*static_cast<int*>(count);
                return aligned_alloc(alignment, devices::round_up(size, alignment));
            },
        .pfnReallocation = [](void*, void* block, size_t size, size_t,
                              VkSystemAllocationScope) { return realloc(block, size); },
        .pfnFree =
            [](void* count, void* block) {
                *static_cast<int*>(count) -= block != nullptr ? 1 : 0;
                free(block);
            }};
    for (const uint64_t size : {kKiB, 2 * kMiB}) {
        const VkBufferCreateInfo info = buffer_info(size);
        const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, size,
                                              program.memory_type(kVideo)};
        Buffer buffer{.size = size};
        check(vkCreateBuffer(program.handle, &info, &counted, &buffer.handle.handle));
        check(vkAllocateMemory(program.handle, &allocation, &counted, &buffer.memory.handle));
        bind(program, buffer, buffer.memory);
        fill(program, buffer);
        EXPECT_TRUE(is_intact(program, buffer));
        vkDestroyBuffer(program.handle, buffer.handle, &counted);
        vkFreeMemory(program.handle, buffer.memory, &counted);
        EXPECT_EQ(blocks, 0);
    }
}

// Calls `touch` with a handle that has no memory yet, then plain memory, then pages.
void expect_handles_to_take(const Device& device, const std::function<void(const Memory&)>& touch) {
    for (const uint64_t size : {kKiB, 2 * kMiB}) {
        Buffer buffer = create(device, buffer_info(size));
        const Memory memory = device.allocate(buffer.requirements.size);
        touch(memory);
        bind(device, buffer, memory);
        fill(device, buffer);
        touch(memory);
        EXPECT_TRUE(is_intact(device, buffer));
    }
}

TEST(LayerMemory, TakesNamesAndTags) {
    const Program program(kStress, {.extensions = {VK_EXT_DEBUG_MARKER_EXTENSION_NAME}});
    expect_handles_to_take(program, [&](const Memory& memory) {
        const auto type = VK_OBJECT_TYPE_DEVICE_MEMORY;
        const auto old_type = VK_DEBUG_REPORT_OBJECT_TYPE_DEVICE_MEMORY_EXT;
        const VkDebugUtilsObjectNameInfoEXT name{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                                 nullptr, type, memory.number(), "name"};
        const VkDebugUtilsObjectTagInfoEXT tag{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_TAG_INFO_EXT,
                                               nullptr,
                                               type,
                                               memory.number(),
                                               1,
                                               3,
                                               "tag"};
        const VkDebugMarkerObjectNameInfoEXT old_name{
            VK_STRUCTURE_TYPE_DEBUG_MARKER_OBJECT_NAME_INFO_EXT, nullptr, old_type, memory.number(),
            "name"};
        const VkDebugMarkerObjectTagInfoEXT old_tag{
            VK_STRUCTURE_TYPE_DEBUG_MARKER_OBJECT_TAG_INFO_EXT,
            nullptr,
            old_type,
            memory.number(),
            1,
            3,
            "tag"};
        check(vkSetDebugUtilsObjectNameEXT(program.handle, &name));
        check(vkSetDebugUtilsObjectTagEXT(program.handle, &tag));
        check(vkDebugMarkerSetObjectNameEXT(program.handle, &old_name));
        check(vkDebugMarkerSetObjectTagEXT(program.handle, &old_tag));
    });
}

TEST(LayerMemory, KeepsPrivateData) {
    const Program program(kStress);
    const auto slot = program.make(vkCreatePrivateDataSlot, vkDestroyPrivateDataSlot,
                                   {VK_STRUCTURE_TYPE_PRIVATE_DATA_SLOT_CREATE_INFO});
    std::vector<uint64_t> found;
    expect_handles_to_take(program, [&](const Memory& memory) {
        const auto type = VK_OBJECT_TYPE_DEVICE_MEMORY;
        vkGetPrivateData(program.handle, type, memory.number(), slot, &found.emplace_back(99));
        check(vkSetPrivateData(program.handle, type, memory.number(), slot, found.size()));
    });
    EXPECT_EQ(found, (std::vector<uint64_t>{0, 1, 0, 3}));
}

TEST(LayerMemory, PassesPrioritiesOn) {
    VkPhysicalDevicePageableDeviceLocalMemoryFeaturesEXT pageable{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT, nullptr,
        VK_TRUE};
    VkPhysicalDeviceMemoryPriorityFeaturesEXT priorities{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT, &pageable, VK_TRUE};
    const Program program({.stress = true, .profile = "nvidia-bar"},
                          {.extensions = {VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME,
                                          VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME},
                           .chain = &priorities});
    expect_handles_to_take(program, [&](const Memory& memory) {
        vkSetDeviceMemoryPriorityEXT(program.handle, memory, 1);
    });

    const VkMemoryPriorityAllocateInfoEXT low{VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT,
                                              nullptr, 0.25F};
    const Buffer buffer = bound(program, buffer_info(kKiB), kVideo, &low);
    EXPECT_EQ(buffer.place().priority, 0.25F);
    vkSetDeviceMemoryPriorityEXT(program.handle, buffer.memory, 0.75F);
    EXPECT_EQ(buffer.place().priority, 0.75F);
}

}  // namespace
}  // namespace vidmm::test
