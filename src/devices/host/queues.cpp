// Submission, semaphores, fences and waits.
#include <chrono>

#include "devices/host/scheduler.hpp"
#include "devices/host/sparse.hpp"

namespace vidmm::devices::host {
namespace {

// Longer timeouts would overflow the clock.
constexpr uint64_t kLongestWaitNs = uint64_t{1} << 60;

template <class IsDone, class Advance>
VkResult wait_until(Locked& device, uint64_t timeout_ns, IsDone is_done, Advance run_needed) {
    if (is_done()) return VK_SUCCESS;
    if (timeout_ns == 0) return VK_TIMEOUT;
    const auto deadline = std::chrono::steady_clock::now() +
                          std::chrono::nanoseconds(std::min(timeout_ns, kLongestWaitNs));
    for (bool timed_out = false;;) {
        if (device->execution == Execution::stepped) run_needed();
        if (is_done()) return VK_SUCCESS;
        if (timed_out) return VK_TIMEOUT;
        ++device->blocked;
        device->blocked_changed.notify_all();
        timed_out = device->progress.wait_until(device.lock(), deadline) == std::cv_status::timeout;
        --device->blocked;
    }
}

// Waits for all or any of `count` goals, given by their index.
template <class IsMet, class Advance>
VkResult wait_for_goals(Locked& device, uint32_t count, bool all, uint64_t timeout_ns, IsMet is_met,
                        Advance advance_goal) {
    const auto is_done = [&] {
        uint32_t met = 0;
        for (uint32_t i = 0; i < count; ++i) met += is_met(i) ? 1U : 0U;
        return all ? met == count : met != 0;
    };
    return wait_until(device, timeout_ns, is_done, [&] {
        for (uint32_t i = 0; i < count && !is_done(); ++i) advance_goal(i);
    });
}

void get_device_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue* out) {
    const Locked device(handle);
    *out = VK_NULL_HANDLE;
    for (Queue& queue : device->queues) {
        if (queue.family == family && index-- == 0) *out = reinterpret_cast<VkQueue>(&queue);
    }
    if (*out == VK_NULL_HANDLE) device->report("vkGetDeviceQueue", "there is no such queue");
}

std::vector<SemaphoreValue> read_semaphores(Device& device, const char* call,
                                            std::span<const VkSemaphore> handles,
                                            std::span<const uint64_t> values) {
    std::vector<SemaphoreValue> result;
    for (size_t i = 0; i < handles.size(); ++i) {
        const Semaphore* semaphore = device.find(device.semaphores, handles[i], call);
        if (semaphore == nullptr) continue;
        if (!semaphore->is_timeline) {
            result.push_back({handles[i], 1});
        } else if (values.size() == handles.size()) {
            result.push_back({handles[i], values[i]});
        } else {
            device.report(call, "a timeline semaphore has no value");
        }
    }
    return result;
}

const char* why_not_submittable(const CommandBuffer& buffer, const Queue& queue) {
    if (buffer.family != queue.family) return "is of another queue family";
    const bool may_overlap = (buffer.usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0;
    if (buffer.recording->pending != 0 && !may_overlap) return "is still pending";
    if (buffer.state == CommandBuffer::State::spent) return "was recorded for one submission";
    if (buffer.state != CommandBuffer::State::executable) return "has not been ended";
    return nullptr;
}

// Of a VkSubmitInfo or a VkBindSparseInfo.
template <class Info>
Submission read_order(Device& device, const char* call, const Info& info) {
    VkTimelineSemaphoreSubmitInfo values{};
    if (const auto* given = find_input<VkTimelineSemaphoreSubmitInfo>(
            info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO)) {
        values = *given;
    }
    Submission submission{.submitted = device.host_clock};
    submission.waits =
        read_semaphores(device, call, {info.pWaitSemaphores, info.waitSemaphoreCount},
                        {values.pWaitSemaphoreValues, values.waitSemaphoreValueCount});
    submission.signals =
        read_semaphores(device, call, {info.pSignalSemaphores, info.signalSemaphoreCount},
                        {values.pSignalSemaphoreValues, values.signalSemaphoreValueCount});
    return submission;
}

void read_work(Device& device, const Queue&, const VkBindSparseInfo& info, Submission& submission) {
    submission.binds = read_binds(device, info);
}

void read_work(Device& device, const Queue& queue, const VkSubmitInfo& info,
               Submission& submission) {
    for (VkCommandBuffer handle : std::span(info.pCommandBuffers, info.commandBufferCount)) {
        auto& buffer = *reinterpret_cast<CommandBuffer*>(handle);
        if (const char* problem = why_not_submittable(buffer, queue)) {
            device.report("vkQueueSubmit", "the command buffer ", problem);
            continue;
        }
        if ((buffer.usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) != 0) {
            buffer.state = CommandBuffer::State::spent;
        }
        ++buffer.recording->pending;
        submission.recordings.push_back(buffer.recording);
    }
}

template <class Info>
VkResult enqueue(const char* call, const Queue& queue, Lane& lane, std::span<const Info> infos,
                 VkFence fence_handle) {
    Device* const device = queue.dispatchable.device;
    const std::lock_guard lock(device->mutex);
    if (fence_handle != VK_NULL_HANDLE) {
        Fence* fence = device->find(device->fences, fence_handle, call);
        if (fence == nullptr) return kRefused;
        if (fence->is_signalled || fence->is_pending) {
            device->report(call, "the fence is signalled or pending");
            return kRefused;
        }
        fence->is_pending = true;
    }
    for (const Info& info : infos) {
        read_work(*device, queue, info, lane.pending.emplace_back(read_order(*device, call, info)));
    }
    if (fence_handle != VK_NULL_HANDLE) {
        if (infos.empty()) lane.pending.emplace_back();
        lane.pending.back().fence = fence_handle;
    }
    notify_progress(*device);
    return VK_SUCCESS;
}

VkResult queue_submit(VkQueue handle, uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
    const auto& queue = *reinterpret_cast<Queue*>(handle);
    return enqueue("vkQueueSubmit", queue, queue.commands, std::span(infos, count), fence);
}

VkResult queue_bind_sparse(VkQueue handle, uint32_t count, const VkBindSparseInfo* infos,
                           VkFence fence) {
    const char* const call = "vkQueueBindSparse";
    const auto& queue = *reinterpret_cast<Queue*>(handle);
    if ((device_of(handle).families[queue.family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) == 0) {
        device_of(handle).report(call, "the queue's family cannot bind");
        return kRefused;
    }
    return enqueue(call, queue, queue.binds, std::span(infos, count), fence);
}

VkResult queue_wait_idle(VkQueue handle) {
    Locked device(handle);
    auto& queue = *reinterpret_cast<Queue*>(handle);
    const auto lanes = {&queue.commands, &queue.binds};
    const VkResult result = wait_until(
        device, UINT64_MAX, [&] { return queue.pending() == 0; },
        [&] {
            for (Lane* lane : lanes) advance(*device, *lane, lane->pending.size());
        });
    for (const Lane* lane : lanes) device->host_clock.join(lane->clock);
    return result;
}

VkResult device_wait_idle(VkDevice handle) {
    Locked device(handle);
    const auto is_idle = [&] {
        return std::all_of(device->queues.begin(), device->queues.end(),
                           [](const Queue& queue) { return queue.pending() == 0; });
    };
    const VkResult result = wait_until(device, UINT64_MAX, is_idle, [&] { run_all(*device); });
    for (const Lane& lane : device->lanes) device->host_clock.join(lane.clock);
    return result;
}

VkResult create_semaphore(VkDevice handle, const VkSemaphoreCreateInfo* info,
                          const VkAllocationCallbacks*, VkSemaphore* out) {
    const auto* type = find_input<VkSemaphoreTypeCreateInfo>(
        info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    const bool is_timeline = type != nullptr && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    *out = Locked(handle)->semaphores.add({is_timeline, is_timeline ? type->initialValue : 0});
    return VK_SUCCESS;
}

void destroy_semaphore(VkDevice handle, VkSemaphore semaphore, const VkAllocationCallbacks*) {
    const Locked device(handle);
    device->destroy(device->semaphores, semaphore, "vkDestroySemaphore");
    notify_progress(*device);
}

Semaphore* find_timeline(Device& device, VkSemaphore handle, const char* call) {
    Semaphore* semaphore = device.find(device.semaphores, handle, call);
    if (semaphore == nullptr || semaphore->is_timeline) return semaphore;
    device.report(call, "the semaphore is not a timeline");
    return nullptr;
}

VkResult get_semaphore_counter_value(VkDevice handle, VkSemaphore semaphore, uint64_t* value) {
    const Locked device(handle);
    const Semaphore* found = find_timeline(*device, semaphore, "vkGetSemaphoreCounterValue");
    if (found == nullptr) return kRefused;
    *value = found->value;
    follow(*device, {semaphore, *value}, device->host_clock);
    return VK_SUCCESS;
}

VkResult signal_semaphore(VkDevice handle, const VkSemaphoreSignalInfo* info) {
    const Locked device(handle);
    Semaphore* semaphore = find_timeline(*device, info->semaphore, "vkSignalSemaphore");
    if (semaphore == nullptr) return kRefused;
    if (info->value <= semaphore->value) {
        device->report("vkSignalSemaphore", "a signal of ", info->value,
                       " does not increase the semaphore's value, ", semaphore->value);
        return kRefused;
    }
    raise(*semaphore, info->value, device->host_clock);
    notify_progress(*device);
    return VK_SUCCESS;
}

VkResult wait_semaphores(VkDevice handle, const VkSemaphoreWaitInfo* info, uint64_t timeout_ns) {
    Locked device(handle);
    for (VkSemaphore semaphore : std::span(info->pSemaphores, info->semaphoreCount)) {
        if (find_timeline(*device, semaphore, "vkWaitSemaphores") == nullptr) return kRefused;
    }
    const auto goal = [info](uint32_t i) {
        return SemaphoreValue{info->pSemaphores[i], info->pValues[i]};
    };
    return wait_for_goals(
        device, info->semaphoreCount, (info->flags & VK_SEMAPHORE_WAIT_ANY_BIT) == 0, timeout_ns,
        [&](uint32_t i) {
            follow(*device, goal(i), device->host_clock);
            return is_reached(*device, goal(i));
        },
        [&](uint32_t i) { advance_to(*device, goal(i)); });
}

VkResult create_fence(VkDevice handle, const VkFenceCreateInfo* info, const VkAllocationCallbacks*,
                      VkFence* out) {
    *out = Locked(handle)->fences.add({(info->flags & VK_FENCE_CREATE_SIGNALED_BIT) != 0});
    return VK_SUCCESS;
}

void destroy_fence(VkDevice handle, VkFence fence, const VkAllocationCallbacks*) {
    const Locked device(handle);
    device->destroy(device->fences, fence, "vkDestroyFence");
}

VkResult reset_fences(VkDevice handle, uint32_t count, const VkFence* fences) {
    const Locked device(handle);
    for (VkFence fence_handle : std::span(fences, count)) {
        Fence* fence = device->find(device->fences, fence_handle, "vkResetFences");
        if (fence == nullptr) return kRefused;
        if (fence->is_pending) device->report("vkResetFences", "the fence is still pending");
        fence->is_signalled = false;
    }
    return VK_SUCCESS;
}

VkResult get_fence_status(VkDevice handle, VkFence fence_handle) {
    const Locked device(handle);
    const Fence* fence = device->find(device->fences, fence_handle, "vkGetFenceStatus");
    if (fence == nullptr) return kRefused;
    device->host_clock.join(fence->clock);
    return fence->is_signalled ? VK_SUCCESS : VK_NOT_READY;
}

VkResult wait_for_fences(VkDevice handle, uint32_t count, const VkFence* fences, VkBool32 all,
                         uint64_t timeout_ns) {
    Locked device(handle);
    const auto is_signalled = [&](uint32_t i) {
        const Fence* fence = device->find(device->fences, fences[i], "vkWaitForFences");
        if (fence != nullptr) device->host_clock.join(fence->clock);
        return fence == nullptr || fence->is_signalled;
    };
    return wait_for_goals(device, count, all != VK_FALSE, timeout_ns, is_signalled,
                          [&](uint32_t i) { advance_to(*device, fences[i]); });
}

}  // namespace

EntryPoints queue_entry_points() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetDeviceQueue, get_device_queue),
        VIDMM_ENTRY(vkQueueSubmit, queue_submit),
        VIDMM_ENTRY(vkQueueBindSparse, queue_bind_sparse),
        VIDMM_ENTRY(vkQueueWaitIdle, queue_wait_idle),
        VIDMM_ENTRY(vkDeviceWaitIdle, device_wait_idle),
        VIDMM_ENTRY(vkCreateSemaphore, create_semaphore),
        VIDMM_ENTRY(vkDestroySemaphore, destroy_semaphore),
        VIDMM_ENTRY(vkGetSemaphoreCounterValue, get_semaphore_counter_value),
        VIDMM_ENTRY(vkSignalSemaphore, signal_semaphore),
        VIDMM_ENTRY(vkWaitSemaphores, wait_semaphores),
        VIDMM_ENTRY(vkCreateFence, create_fence),
        VIDMM_ENTRY(vkDestroyFence, destroy_fence),
        VIDMM_ENTRY(vkResetFences, reset_fences),
        VIDMM_ENTRY(vkGetFenceStatus, get_fence_status),
        VIDMM_ENTRY(vkWaitForFences, wait_for_fences),
    };
    return table;
}

}  // namespace vidmm::devices::host
