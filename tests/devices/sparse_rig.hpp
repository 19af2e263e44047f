// A Rig on a Vulkan driver to which the emulation supplies sparse binding.
#pragma once

#include "devices/rig.hpp"

// A real GPU cannot have its pages moved by the process.
#define VIDMM_NEEDS_SPARSE(rig)                                          \
    if (((rig).gpu.info().features & VIDMM_FEATURE_SPARSE_BINDING) == 0) \
    GTEST_SKIP() << "sparse binding is supplied only to software drivers on Linux"

// For a function that Functions lacks.
#define VIDMM_DEVICE_FUNCTION(rig, name) \
    reinterpret_cast<PFN_##name>((rig).vk.vkGetDeviceProcAddr((rig).device, #name))

namespace vidmm::devices::test {

inline constexpr uint64_t kPageBytes = 65536;

struct SparseBatch {
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    std::vector<VkSparseMemoryBind> ranges;
    Point wait;
    Point signal;
};

class SparseRig : public Rig {
public:
    explicit SparseRig(EmulationOptions options = {})
        : Rig(on(Driver::vulkan, (options.sparse_binding = true, options))) {}
    ~SparseRig() {
        vk.vkDeviceWaitIdle(device);
        for (VkBuffer buffer : sparse_) vk.vkDestroyBuffer(device, buffer, nullptr);
    }

    VkBuffer sparse_buffer(uint64_t size, VkBufferUsageFlags extra_usage = 0) {
        const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT,
                                      .size = size,
                                      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                               VK_BUFFER_USAGE_TRANSFER_DST_BIT | extra_usage};
        EXPECT_EQ(vk.vkCreateBuffer(device, &info, nullptr, &sparse_.emplace_back()), VK_SUCCESS);
        return sparse_.back();
    }

    // New memory, and a buffer that spans it.
    MappedBuffer block(uint64_t size, uint32_t type) {
        const MappedBuffer made{unbound_buffer(size), allocate(size, type), nullptr, size};
        EXPECT_EQ(vk.vkBindBufferMemory(device, made.handle, made.memory, 0), VK_SUCCESS);
        return made;
    }

    VkResult bind(const std::vector<SparseBatch>& batches, VkFence fence = VK_NULL_HANDLE,
                  uint32_t queue = 0) {
        struct Parts {
            VkSparseBufferMemoryBindInfo buffer;
            VkSparseImageOpaqueMemoryBindInfo image;
            VkTimelineSemaphoreSubmitInfo values;
        };
        std::vector<Parts> parts(batches.size());
        std::vector<VkBindSparseInfo> infos;
        for (const SparseBatch& batch : batches) {
            const auto count = static_cast<uint32_t>(batch.ranges.size());
            const uint32_t waits = batch.wait.semaphore != VK_NULL_HANDLE;
            const uint32_t signals = batch.signal.semaphore != VK_NULL_HANDLE;
            const Parts& part =
                parts[infos.size()] = {{batch.buffer, count, batch.ranges.data()},
                                       {batch.image, count, batch.ranges.data()},
                                       {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr,
                                        waits, &batch.wait.value, signals, &batch.signal.value}};
            infos.push_back({VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, &part.values, waits,
                             &batch.wait.semaphore, batch.buffer != VK_NULL_HANDLE, &part.buffer,
                             batch.image != VK_NULL_HANDLE, &part.image, 0, nullptr, signals,
                             &batch.signal.semaphore});
        }
        return vk.vkQueueBindSparse(gpu.queues().at(queue).queue,
                                    static_cast<uint32_t>(infos.size()), infos.data(), fence);
    }

    void bind_now(const SparseBatch& batch) {
        EXPECT_EQ(bind({batch}), VK_SUCCESS);
        EXPECT_EQ(vk.vkQueueWaitIdle(gpu.queues()[0].queue), VK_SUCCESS);
    }

    Bytes read(VkBuffer from, size_t size) {
        const MappedBuffer to = buffer(Bytes(size, 0xFF));
        run(copy({from, VK_NULL_HANDLE, nullptr, size}, to));
        return to.bytes();
    }

    void write(VkBuffer to, const Bytes& contents) { run(copy(buffer(contents), {to})); }

private:
    std::vector<VkBuffer> sparse_;
};

}  // namespace vidmm::devices::test
