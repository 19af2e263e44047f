#include "layers/memory/bind_probe.hpp"

#include <chrono>

namespace vidmm::layers::memory {

bool are_binds_fast(const Context& context, const core::Topology& topology,
                    const DevicePlan& plan) {
    using Clock = std::chrono::steady_clock;
    const NextDevice& next = context.next;
    VkDevice device = context.device;
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT,
                                  .size = core::kMiB,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    if (next.CreateBuffer(device, &info, nullptr, &buffer) != VK_SUCCESS) return false;
    VkMemoryRequirements needs{};
    next.GetBufferMemoryRequirements(device, buffer, &needs);
    const uint32_t type =
        topology.best_type(VIDMM_INTENT_GPU, needs.memoryTypeBits & ~topology.video_types);
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                          needs.size, type};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    bool is_fast = false;
    if (type != core::kNone &&
        next.AllocateMemory(device, &allocation, nullptr, &memory) == VK_SUCCESS) {
        const VkSparseMemoryBind range{0, needs.size, memory};
        const VkSparseBufferMemoryBindInfo ranges{buffer, 1, &range};
        const VkBindSparseInfo bind{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                    .bufferBindCount = 1,
                                    .pBufferBinds = &ranges};
        VkQueue queue = context.queue(plan.sparse_queue.value_or(plan.paging_queue));
        // Good drivers take under 2 ms, and bad ones 7 or more. A busy machine gets several tries.
        for (int attempt = 0; attempt < 5 && !is_fast; ++attempt) {
            const Clock::time_point start = Clock::now();
            is_fast = next.QueueBindSparse(queue, 1, &bind, VK_NULL_HANDLE) == VK_SUCCESS &&
                      next.QueueWaitIdle(queue) == VK_SUCCESS &&
                      Clock::now() - start < std::chrono::milliseconds(5);
        }
    }
    next.DestroyBuffer(device, buffer, nullptr);
    next.FreeMemory(device, memory, nullptr);
    return is_fast;
}

}  // namespace vidmm::layers::memory
