#include "wddm/conform/gate.hpp"

#include <stdexcept>

namespace vidmm::wddm::conform {

Gate::Gate(devices::Gpu& gpu) : gpu_(gpu) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                     .pNext = &type};
    if (gpu.vk().vkCreateSemaphore(gpu.device(), &info, nullptr, &semaphore_) != VK_SUCCESS) {
        throw std::runtime_error("cannot create a timeline semaphore");
    }
}

Gate::~Gate() {
    open();
    if (timer_.joinable()) timer_.join();
    gpu_.vk().vkQueueWaitIdle(gpu_.queues()[0].queue);
    gpu_.vk().vkDestroySemaphore(gpu_.device(), semaphore_, nullptr);
}

void Gate::close() {
    open();
    if (timer_.joinable()) timer_.join();
    const std::lock_guard lock(mutex_);
    ++closings_;
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo value{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = 1,
        .pWaitSemaphoreValues = &closings_};
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .pNext = &value,
                              .waitSemaphoreCount = 1,
                              .pWaitSemaphores = &semaphore_,
                              .pWaitDstStageMask = &stage};
    is_closed_ =
        gpu_.vk().vkQueueSubmit(gpu_.queues()[0].queue, 1, &submit, VK_NULL_HANDLE) == VK_SUCCESS;
    timer_ = std::thread([this] {
        std::unique_lock waiting(mutex_);
        if (!opened_.wait_for(waiting, std::chrono::seconds(4), [&] { return !is_closed_; }))
            signal();
    });
}

void Gate::open() {
    const std::lock_guard lock(mutex_);
    if (is_closed_) signal();
}

void Gate::signal() {
    const VkSemaphoreSignalInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                     .semaphore = semaphore_,
                                     .value = closings_};
    gpu_.vk().vkSignalSemaphore(gpu_.device(), &info);
    is_closed_ = false;
    opened_.notify_one();
}

}  // namespace vidmm::wddm::conform
