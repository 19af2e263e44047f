#include "vulkan/queue.hpp"

#include "vulkan/transfer_encoder.hpp"

namespace vidmm::vulkan {

Queue::Queue(core::HostMemory* memory, const Dispatch& vk, const vidmm_queue_desc& desc)
    : vk_(vk),
      desc_(desc),
      semaphore_(create_timeline(vk)),
      recordings_(memory),
      binder_(memory, vk) {}

Queue::~Queue() {
    if (pool_ != VK_NULL_HANDLE) vk_.vkDestroyCommandPool(vk_.device, pool_, vk_.allocator);
    vk_.vkDestroySemaphore(vk_.device, semaphore_, vk_.allocator);
}

VkCommandBuffer Queue::record(std::span<const core::Transfer> transfers, uint64_t value,
                              uint64_t completed_value) {
    if (pool_ == VK_NULL_HANDLE) {
        const VkCommandPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                           .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT |
                                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                           .queueFamilyIndex = desc_.family};
        VkCommandPool pool = VK_NULL_HANDLE;
        check(vk_.vkCreateCommandPool(vk_.device, &info, vk_.allocator, &pool),
              "vkCreateCommandPool");
        pool_ = pool;
    }
    // One that has this very value belonged to a submission that failed.
    auto free = std::ranges::find_if(recordings_, [&](const Recording& recording) {
        return recording.value <= completed_value || recording.value == value;
    });
    if (free == recordings_.end()) {
        core::reserve_more(recordings_);
        const VkCommandBufferAllocateInfo info{
            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
            .commandPool = pool_,
            .commandBufferCount = 1};
        VkCommandBuffer commands = nullptr;
        check(vk_.vkAllocateCommandBuffers(vk_.device, &info, &commands),
              "vkAllocateCommandBuffers");
        free = recordings_.insert(recordings_.end(), {commands, 0});
    } else {
        check(vk_.vkResetCommandBuffer(free->commands, 0), "vkResetCommandBuffer");
    }
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(vk_.vkBeginCommandBuffer(free->commands, &begin), "vkBeginCommandBuffer");
    encode_transfers(recordings_.get_allocator().resource(), vk_, free->commands, transfers);
    check(vk_.vkEndCommandBuffer(free->commands), "vkEndCommandBuffer");
    free->value = value;
    return free->commands;
}

void Queue::submit(const vidmm_ticket& ticket, const core::CallersWork& work) const {
    std::array<VkPipelineStageFlags, VIDMM_MAX_QUEUES> stages{};
    stages.fill(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    std::array<VkCommandBuffer, 2> buffers{};
    uint32_t count = 0;
    for (VkCommandBuffer buffer : {ticket.paging, work.commands}) {
        if (buffer != nullptr) buffers[count++] = buffer;
    }
    const VkTimelineSemaphoreSubmitInfo values{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = ticket.wait_count,
        .pWaitSemaphoreValues = ticket.wait_values,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &ticket.signal_value};
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &values,
                            .waitSemaphoreCount = ticket.wait_count,
                            .pWaitSemaphores = ticket.wait_semaphores,
                            .pWaitDstStageMask = stages.data(),
                            .commandBufferCount = count,
                            .pCommandBuffers = buffers.data(),
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &ticket.signal_semaphore};
    if (work.submits.empty())
        return check(vk_.vkQueueSubmit(desc_.queue, 1, &info, work.fence), "vkQueueSubmit");

    // A wait holds up all that comes later on the queue, and a signal follows all that came
    // earlier. So the caller's structures go unchanged between the two halves of the ticket.
    VkTimelineSemaphoreSubmitInfo waits = values;
    VkTimelineSemaphoreSubmitInfo signal = values;
    waits.signalSemaphoreValueCount = signal.waitSemaphoreValueCount = 0;
    VkSubmitInfo before = info;
    VkSubmitInfo after = info;
    before.pNext = &waits;
    after.pNext = &signal;
    before.signalSemaphoreCount = after.waitSemaphoreCount = after.commandBufferCount = 0;

    std::array<std::byte, 16 * sizeof(VkSubmitInfo)> on_stack;
    std::pmr::monotonic_buffer_resource scratch(on_stack.data(), on_stack.size(),
                                                recordings_.get_allocator().resource());
    core::Vector<VkSubmitInfo> all(&scratch);
    all.reserve(work.submits.size() + 2);
    if (count != 0 || ticket.wait_count != 0) all.push_back(before);
    all.insert(all.end(), work.submits.begin(), work.submits.end());
    all.push_back(after);
    check(vk_.vkQueueSubmit(desc_.queue, static_cast<uint32_t>(all.size()), all.data(), work.fence),
          "vkQueueSubmit");
}

}  // namespace vidmm::vulkan
