// Plain Vulkan on a Gpu, in few words.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>
#include <vector>

#include "devices/gpu.hpp"

namespace vidmm::devices::test {

inline constexpr uint64_t kMiB = uint64_t{1} << 20;
inline constexpr VkImageSubresourceLayers kFirstColor{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};

using Bytes = std::vector<uint8_t>;
using Record = std::function<void(VkCommandBuffer)>;

Bytes pattern(size_t size, uint32_t seed);
GpuOptions on(Driver driver, const EmulationOptions& emulate = {.profile = Profile::none});
GpuOptions on_host(const HostOptions& host);
VkImageCreateInfo image_info(VkFormat format, VkExtent3D extent, uint32_t mips = 1,
                             uint32_t layers = 1);

// For suites that run on the Vulkan driver and on the host device.
class OnEachDriver : public testing::TestWithParam<Driver> {};
std::string driver_name(const testing::TestParamInfo<Driver>& info);
#define VIDMM_ON_EACH_DRIVER(suite) \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(Driver::vulkan, Driver::host), driver_name)

struct MappedBuffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint8_t* data;
    size_t size;

    [[nodiscard]] Bytes bytes() const { return {data, data + size}; }
};

struct Point {
    VkSemaphore semaphore = VK_NULL_HANDLE;
    uint64_t value = 0;
};

struct Submit {
    uint32_t queue = 0;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    Point wait;
    Point signal;
    VkFence fence = VK_NULL_HANDLE;
    VkPipelineStageFlags wait_stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
};

// Owns what it makes. At its end, a message that no test expected is a failure.
class Rig {
public:
    explicit Rig(const GpuOptions& options);
    ~Rig();

    // There is at least one message, and all contain `text`.
    testing::AssertionResult reported(std::string_view text);

    // The first type with these properties.
    uint32_t memory_type(VkMemoryPropertyFlags flags);
    VkResult try_allocate(uint64_t size, uint32_t type, VkDeviceMemory* out,
                          const void* next = nullptr);
    VkDeviceMemory allocate(uint64_t size, uint32_t type, const void* next = nullptr);
    VkBuffer unbound_buffer(uint64_t size, VkBufferUsageFlags extra_usage = 0);
    // By default in the first type that can be mapped.
    MappedBuffer buffer(const Bytes& contents, std::optional<uint32_t> type = {});
    VkImage unbound_image(const VkImageCreateInfo& info);
    VkImage image(const VkImageCreateInfo& info);
    VkMemoryRequirements requirements(VkImage image);
    VkSemaphore timeline();
    VkFence fence();
    // Each destroys the object now.
    void free(VkDeviceMemory memory);
    void destroy(VkBuffer buffer);

    VkCommandBuffer record(const Record& body, uint32_t queue = 0);
    VkResult submit(const Submit& work);
    // Records between barriers, submits and waits.
    void run(const Record& body, uint32_t queue = 0);
    VkResult wait(Point point, uint64_t timeout_ns = UINT64_MAX);
    VkResult signal(Point point);
    uint64_t value(VkSemaphore semaphore);

    void barrier(VkCommandBuffer commands);
    void transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to,
                    VkImageAspectFlags aspects = VK_IMAGE_ASPECT_COLOR_BIT,
                    uint32_t from_family = VK_QUEUE_FAMILY_IGNORED,
                    uint32_t to_family = VK_QUEUE_FAMILY_IGNORED);
    // Commands that copy all of `from`.
    Record copy(const MappedBuffer& from, const MappedBuffer& to);

    Gpu gpu;
    const Functions& vk;
    VkDevice device;
    Emulation& emulation;

private:
    std::vector<VkCommandPool> pools_;
    std::vector<VkDeviceMemory> memories_;
    std::vector<VkBuffer> buffers_;
    std::vector<VkImage> images_;
    std::vector<VkSemaphore> semaphores_;
    std::vector<VkFence> fences_;
};

}  // namespace vidmm::devices::test
