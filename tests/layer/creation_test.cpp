// The layer adds to what the program asks of vkCreateDevice, and reads its own options.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <thread>

#include "kernel.hpp"

namespace vidmm::test {
namespace {

void expect_safe_moves(const Device& device, int number = 1) {
    Buffer buffer = filled(device, buffer_info(2 * kMiB));
    const Image image = filled(device, image_info(256));
    Stepper(device, buffer).run(3);
    EXPECT_TRUE(is_intact(device, buffer));
    EXPECT_TRUE(is_intact(device, image));
    EXPECT_TRUE(has_moved(buffer));
    EXPECT_TRUE(has_moved(image));
    EXPECT_EQ(read_stats(number).paging, "all");
    EXPECT_GE(read_stats(number).paged_out_bytes, buffer.size);
}

TEST(LayerCreation, ServesOlderVersionsOfVulkan) {
    for (const uint32_t api : {VK_API_VERSION_1_0, VK_API_VERSION_1_1})
        expect_safe_moves(Program({.stress = true, .api = api}));
}

TEST(LayerCreation, FollowsFunctionsByTheirExtensionsNames) {
    VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
    const Program program({.stress = true, .api = VK_API_VERSION_1_1},
                          {.extensions = {VK_KHR_BIND_MEMORY_2_EXTENSION_NAME,
                                          VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME},
                           .chain = &timelines});
    Buffer buffer = create(program, buffer_info(2 * kMiB));
    buffer.memory = program.allocate(buffer.requirements.size);
    const VkBindBufferMemoryInfo info{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, nullptr,
                                      buffer.handle, buffer.memory};
    check(vkBindBufferMemory2KHR(program.handle, 1, &info));
    fill(program, buffer);
    const auto done = program.timeline();
    Stepper stepper(program, buffer);
    stepper.submit({.signal = {done, 1}});
    stepper.submit({.wait = {done, 1}, .signal = {done, 2}});
    EXPECT_TRUE(is_intact(program, buffer));
    EXPECT_TRUE(has_moved(buffer));
}

// Each structure says no to something that the layer needs.
struct Refusals {
    VkDeviceCreateInfo info;
    VkDeviceQueueCreateInfo queue;
    VkPhysicalDeviceFeatures features;
    VkPhysicalDeviceFeatures2 features2;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline;
};

Needs read_only(void (*link)(Refusals&)) {
    return {.create = [link](VkPhysicalDevice physical, VkDeviceCreateInfo info, VkDevice* out) {
        void* page = mmap(nullptr, sizeof(Refusals), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        auto& all =
            *new (page) Refusals{info,
                                 *info.pQueueCreateInfos,
                                 {},
                                 {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2},
                                 {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES},
                                 {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES},
                                 {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES}};
        all.info.pQueueCreateInfos = &all.queue;
        all.info.pEnabledFeatures = nullptr;
        link(all);
        EXPECT_EQ(mprotect(page, sizeof(Refusals), PROT_READ), 0);
        const VkResult result = vkCreateDevice(physical, &all.info, nullptr, out);
        munmap(page, sizeof(Refusals));
        return result;
    }};
}

TEST(LayerCreation, DoesNotWriteToTheProgramsChain) {
    const Stack stack(kStress);
    expect_safe_moves(Device(stack, read_only([](Refusals& all) {
                                 all.info.pEnabledFeatures = &all.features;
                                 all.info.pNext = &all.v11;
                                 all.v11.pNext = &all.v12;
                             })));
    expect_safe_moves(Device(stack, read_only([](Refusals& all) {
                                 all.info.pNext = &all.v11;
                                 all.v11.pNext = &all.timeline;
                                 all.timeline.pNext = &all.features2;
                             })),
                      2);
}

TEST(LayerCreation, ServesSeveralDevicesOnTheirOwnThreads) {
    const Stack stack(kStress);
    const Device first(stack);
    const Device second(stack);
    const Device unused(stack);
    {
        const std::jthread other([&] { expect_safe_moves(first, 1); });
        expect_safe_moves(second, 2);
    }
    const Stats stats = read_stats(3);
    EXPECT_EQ(stats.submissions + stats.peak_local_bytes + stats.moved_bytes(), 0);
}

TEST(LayerCreation, OffersNoFunctionThatTheDriverLacks) {
    const Program program(kStress);
    for (const char* name : {"vkCmdPushDescriptorSetKHR", "vkSetDeviceMemoryPriorityEXT",
                             "vkQueuePresentKHR", "vkGetMemoryFdKHR", "vkMadeUp"}) {
        EXPECT_EQ(vkGetDeviceProcAddr(program.handle, name), nullptr) << name;
    }
}

TEST(LayerCreation, AnUnknownExtensionStopsMovesWithOneLine) {
    Program program(kStress, {.extensions = {witness::kMadeUpExtension}});
    Buffer buffer = filled(program, buffer_info(4 * kMiB));
    Stepper(program, buffer).run(3);
    EXPECT_TRUE(is_intact(program, buffer));
    EXPECT_FALSE(buffer.place().is_sparse);
    EXPECT_THAT(read_stats().paging, testing::AnyOf("off", "spill"));
    EXPECT_THAT(program.take_lines(),
                testing::ElementsAre(testing::HasSubstr(witness::kMadeUpExtension)));
}

TEST(LayerCreation, SaysWhyATierThatWasAskedForCannotBeHad) {
    Program program({.paging = "all", .profile = "mali"});
    EXPECT_TRUE(is_intact(program, filled(program, buffer_info(2 * kMiB))));
    EXPECT_EQ(read_stats().paging, "spill");
    EXPECT_THAT(program.take_lines(), testing::ElementsAre(testing::HasSubstr("`spill`")));
}

TEST(LayerCreation, RefusesABadVariableByName) {
    const std::pair<const char*, const char*> cases[] = {
        {"VIDMM_BUDGET", "lots"},    {"VIDMM_BUDGET", "-1GiB"},    {"VIDMM_BUDGET", "50%"},
        {"VIDMM_BUDGET", "0"},       {"VIDMM_PAGING", "some"},     {"VIDMM_STRESS", "maybe"},
        {"VIDMM_EMULATE", "voodoo"}, {"VIDMM_VIDEO_MEMORY", "big"}};
    for (const auto& [name, value] : cases) {
        Stack stack({.variables = {{name, value}}});
        EXPECT_EQ(stack.instance, VK_NULL_HANDLE) << name << "=" << value;
        EXPECT_THAT(stack.take_lines(), testing::ElementsAre(testing::AllOf(
                                            testing::HasSubstr(name), testing::HasSubstr(value))));
    }
}

}  // namespace
}  // namespace vidmm::test
