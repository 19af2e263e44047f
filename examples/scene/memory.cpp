#include "memory.hpp"

#include <array>
#include <string>
#include <vector>

namespace scene {

Memory::Memory(const Device& vk, vidmm_manager_desc desc, uint64_t budget, vidmm_recorder* recorder)
    : vk_(vk) {
    desc.budget = budget;
    if (recorder != nullptr) {
        desc.user = recorder;
        desc.on_event = vidmm_record_event;
        desc.events = VIDMM_RECORD_EVENTS;
    }
    auto [code, manager] = vidmm::Manager::create(desc);
    if (code != VIDMM_OK) {
        throw std::runtime_error(std::string("cannot create the manager: ") +
                                 vidmm::result_name(code));
    }
    manager_ = std::move(manager);
}

void Memory::check(vidmm_result code) const {
    if (code == VIDMM_OK) return;
    if (code == VIDMM_SUBMIT_FIRST || code == VIDMM_MAINTAIN_FIRST) throw Deferred(code);
    std::array<char, 512> message{};
    throw std::runtime_error(manager_.last_error(message));
}

void Memory::persist(const std::function<void()>& step) {
    constexpr int kMostAttempts = 100;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
        try {
            return step();
        } catch (const Deferred& deferred) {
            if (deferred.code == VIDMM_MAINTAIN_FIRST) maintain();
            submit({}, VK_NULL_HANDLE);
        }
    }
    throw std::runtime_error("what one frame needs does not fit in the budget");
}

void Memory::submit(std::span<vidmm::Batch> batches, VkCommandBuffer commands) {
    vidmm::Ticket ticket = check(manager_.close(0, batches));

    // The manager's uploads and moves run ahead of the frame that needs them.
    std::vector buffers{ticket->paging, commands};
    std::erase(buffers, VkCommandBuffer{});
    std::array<VkPipelineStageFlags, VIDMM_MAX_QUEUES> stages{};
    stages.fill(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    const VkTimelineSemaphoreSubmitInfo values{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = ticket->wait_count,
        .pWaitSemaphoreValues = ticket->wait_values,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &ticket->signal_value,
    };
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &values,
        .waitSemaphoreCount = ticket->wait_count,
        .pWaitSemaphores = ticket->wait_semaphores,
        .pWaitDstStageMask = stages.data(),
        .commandBufferCount = static_cast<uint32_t>(buffers.size()),
        .pCommandBuffers = buffers.data(),
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &ticket->signal_semaphore,
    };
    const VkResult result = vk_.vkQueueSubmit(vk_.graphics.queue, 1, &info, VK_NULL_HANDLE);

    // The manager is told the result, whatever it is.
    check(ticket.submitted(result));
    require_success(result, "submit");
    ++submissions;
}

void Memory::maintain() {
    const auto [code, changes] = manager_.maintain();
    for (const vidmm_change& change : changes) on_moved(change);
    check(code);
}

}  // namespace scene
