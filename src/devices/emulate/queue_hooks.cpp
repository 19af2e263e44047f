// Submission and waiting, and the loss of the device.
#include <chrono>
#include <thread>

#include "devices/emulate/layer.hpp"
#include "devices/emulate/queue_rules.hpp"

namespace vidmm::devices::emulate {

bool Layer::call_fails(const char* call) {
    const uint64_t number = ++faults.calls;
    if (number == faults.losing_call) {
        faults.fire(call);
        lose();
    }
    if (number != faults.failing_call) return false;
    faults.fire(call);
    return true;
}

void Layer::lose() {
    const std::lock_guard draining(loss_mutex);
    {
        const std::lock_guard lock(submit_mutex);
        if (lost.exchange(true)) return;
    }
    if (device_registration) drain();
}

bool Layer::is_lost() {
    if (!lost) return false;
    const std::lock_guard drained(loss_mutex);
    return true;
}

void Layer::drain() {
    if (below.release_work) below.release_work();
    const auto open_gates = [this] {
        const std::lock_guard lock(submit_mutex);
        if (shared_queue) shared_queue->drop_held();
        // What is left is binds that have started, and those finish by themselves.
        if (shared_queue && shared_queue->holds_any()) return false;
        return gates.open(vk, device);
    };
    while (!open_gates()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::lock_guard lock(idle_mutex);
    vk.vkDeviceWaitIdle(device);
}

VkResult Layer::submit_below(VkQueue queue, std::span<const VkSubmitInfo> submits, VkFence fence) {
    const auto count = static_cast<uint32_t>(submits.size());
    const VkResult result = mirror ? mirror->submit(queue, submits, fence)
                                   : vk.vkQueueSubmit(queue, count, submits.data(), fence);
    if (result == VK_SUCCESS) gates.note_submits(submits);
    return result;
}

namespace {

// A blocked wait looks this often for a loss. It still returns as soon as its goal is met.
constexpr uint64_t kWaitSliceNs = 20'000'000;
constexpr uint64_t kPollNs = 500'000;

// The layers that need a mirror also deadlock when a thread sees work finish before the
// vkSignalSemaphore that released it has returned. So while a gate is closed, looking at progress
// takes turns with signalling, and waits poll. The same goes while a submission is held, since its
// fence must not be in use when it is passed down. The lock is empty when there is no such need.
std::unique_lock<std::mutex> lock_if_gated(Layer& layer) {
    if (!layer.mirror && !layer.shared_queue) return {};
    std::unique_lock lock(layer.submit_mutex);
    if (layer.shared_queue ? !layer.shared_queue->holds_any() : !layer.gates.any()) lock.unlock();
    return lock;
}

template <class Query>
VkResult look(Layer& layer, Query query) {
    const std::unique_lock gated = lock_if_gated(layer);
    return query();
}

template <class Wait>
VkResult wait_in_slices(Layer& layer, uint64_t timeout_ns, Wait wait) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    for (uint64_t left = timeout_ns;;) {
        std::unique_lock gated = lock_if_gated(layer);
        const VkResult result = wait(gated ? 0 : std::min(left, kWaitSliceNs));
        if (result != VK_TIMEOUT || layer.lost || left == 0) return result;
        if (gated && layer.shared_queue) {
            layer.shared_queue->await_progress(gated);
        } else if (gated) {
            gated.unlock();
            std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kPollNs)));
        }
        const auto spent = std::chrono::nanoseconds(Clock::now() - start).count();
        left = timeout_ns - std::min(timeout_ns, static_cast<uint64_t>(spent));
    }
}

template <class Wait>
VkResult wait_idle(Layer& layer, const char* name, Wait wait) {
    return unless_lost(layer, name, [&] {
        while (lock_if_gated(layer).owns_lock()) {
            std::this_thread::sleep_for(std::chrono::nanoseconds(kPollNs));
        }
        const std::shared_lock lock(layer.idle_mutex);
        return wait();
    });
}

// Once `holds` no longer does, waits for all that is on the one real queue. It does so with a
// fence, since other threads may go on submitting to their own queues meanwhile.
template <class Holds>
VkResult wait_shared_idle(Layer& layer, const char* name, Holds holds) {
    return unless_lost(layer, name, [&] {
        std::unique_lock lock(layer.submit_mutex);
        while (!layer.lost && holds()) layer.shared_queue->await_progress(lock);
        if (layer.lost) return VK_ERROR_DEVICE_LOST;
        if (layer.shared_queue->real() == VK_NULL_HANDLE) return VK_SUCCESS;
        const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        VkFence fence = VK_NULL_HANDLE;
        VkResult result = layer.vk.vkCreateFence(layer.device, &info, nullptr, &fence);
        if (result != VK_SUCCESS) return result;
        result = layer.submit_below(layer.shared_queue->real(), {}, fence);
        lock.unlock();
        if (result == VK_SUCCESS)
            result = layer.vk.vkWaitForFences(layer.device, 1, &fence, VK_TRUE, UINT64_MAX);
        layer.vk.vkDestroyFence(layer.device, fence, nullptr);
        return result;
    });
}

void get_device_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue* out) {
    Layer& layer = layer_of(device);
    if (layer.presented.empty()) return layer.vk.vkGetDeviceQueue(device, family, index, out);
    const std::lock_guard lock(layer.submit_mutex);
    if (layer.shared_queue) {
        *out = layer.shared_queue->find_queue(family, index);
        if (*out == VK_NULL_HANDLE) layer.report("vkGetDeviceQueue", "there is no such queue");
    } else {
        layer.vk.vkGetDeviceQueue(device, family, index, out);
    }
    if (*out != VK_NULL_HANDLE) layer.queue_families[*out] = family;
}

// Adds what the submission's commands claim and copy.
void gather_claims(Layer& layer, uint32_t family, HeldSubmission& work) {
    const std::lock_guard lock(layer.accounts.mutex);
    for (VkCommandBuffer commands : work.commands) {
        const auto found = layer.accounts.commands.find(commands);
        if (found == layer.accounts.commands.end()) continue;
        const CommandRecord& record = found->second;
        if (record.family != family) {
            layer.report("vkQueueSubmit", "the command buffer is of another queue family");
        }
        work.claims.insert(work.claims.end(), record.claims.begin(), record.claims.end());
        work.copies.insert(work.copies.end(), record.copies.begin(), record.copies.end());
    }
}

// The caller holds submit_mutex.
template <class Info>
VkResult submit_shared(Layer& layer, PresentedQueue& queue, std::span<const Info> submits,
                       VkFence fence) {
    for (const Info& submit : submits) {
        gather_claims(layer, queue.family, queue.held.emplace_back(copy_submission(submit)));
    }
    if (fence != VK_NULL_HANDLE) {
        if (submits.empty()) queue.held.emplace_back();
        queue.held.back().fence = fence;
    }
    return layer.shared_queue->release();
}

// The caller holds submit_mutex.
void check_wait_stages(Layer& layer, VkQueue queue, std::span<const VkSubmitInfo> submits) {
    const auto found = layer.queue_families.find(queue);
    if (found == layer.queue_families.end() || layer.serves_programs) return;
    const VkPipelineStageFlags allowed = stages_of(layer.presented[found->second].queueFlags);
    for (const VkSubmitInfo& submit : submits) {
        for (const auto stages : std::span(submit.pWaitDstStageMask, submit.waitSemaphoreCount)) {
            if ((stages & ~allowed) == 0) continue;
            layer.report("vkQueueSubmit", "queue family ", found->second,
                         " lacks one of the stages");
        }
    }
}

VkResult queue_submit(VkQueue queue, uint32_t count, const VkSubmitInfo* submits, VkFence fence) {
    Layer& layer = layer_of(queue);
    if (++layer.faults.submits == layer.faults.failing_submit) {
        layer.faults.fire("vkQueueSubmit");
        const VkResult result = layer.faults.submit_result;
        if (result == VK_ERROR_DEVICE_LOST) layer.lose();
        return unless_lost(layer, "vkQueueSubmit", [result] { return result; });
    }
    return unless_lost(layer, "vkQueueSubmit", [&] {
        const std::lock_guard lock(layer.submit_mutex);
        if (layer.lost) return VK_ERROR_DEVICE_LOST;
        check_wait_stages(layer, queue, {submits, count});
        return layer.shared_queue
                   ? submit_shared(layer, presented_queue(queue), std::span(submits, count), fence)
                   : layer.submit_below(queue, {submits, count}, fence);
    });
}

VkResult queue_submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2* submits, VkFence fence) {
    Layer& layer = layer_of(queue);
    return unless_lost(layer, "vkQueueSubmit2", [&] {
        const std::lock_guard lock(layer.submit_mutex);
        if (layer.lost) return VK_ERROR_DEVICE_LOST;
        return submit_shared(layer, presented_queue(queue), std::span(submits, count), fence);
    });
}

VkResult queue_wait_idle(VkQueue queue) {
    Layer& layer = layer_of(queue);
    if (layer.shared_queue) {
        return wait_shared_idle(layer, "vkQueueWaitIdle",
                                [&] { return presented_queue(queue).holds_any(); });
    }
    return wait_idle(layer, "vkQueueWaitIdle", [&] { return layer.vk.vkQueueWaitIdle(queue); });
}

VkResult device_wait_idle(VkDevice device) {
    Layer& layer = layer_of(device);
    if (layer.shared_queue) {
        return wait_shared_idle(layer, "vkDeviceWaitIdle",
                                [&] { return layer.shared_queue->holds_any(); });
    }
    return wait_idle(layer, "vkDeviceWaitIdle", [&] { return layer.vk.vkDeviceWaitIdle(device); });
}

VkResult create_semaphore(VkDevice device, const VkSemaphoreCreateInfo* info,
                          const VkAllocationCallbacks* allocator, VkSemaphore* out) {
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkCreateSemaphore, VK_ERROR_OUT_OF_HOST_MEMORY);
    const VkResult result = layer.vk.vkCreateSemaphore(device, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    layer.count_created(ObjectKind::semaphore);
    const auto* type = find_input<VkSemaphoreTypeCreateInfo>(
        info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    const bool is_timeline = type != nullptr && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    const uint64_t value = is_timeline ? type->initialValue : 0;
    const std::lock_guard lock(layer.submit_mutex);
    if (is_timeline) layer.gates.add_timeline(*out, value);
    if (layer.shared_queue) layer.shared_queue->add_semaphore(*out, is_timeline, value);
    return VK_SUCCESS;
}

void destroy_semaphore(VkDevice device, VkSemaphore semaphore,
                       const VkAllocationCallbacks* allocator) {
    if (semaphore == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    {
        const std::lock_guard lock(layer.submit_mutex);
        layer.gates.remove(semaphore);
        if (layer.shared_queue) layer.shared_queue->remove_semaphore(semaphore);
        if (layer.mirror) layer.mirror->forget(semaphore);
    }
    layer.count_destroyed(ObjectKind::semaphore);
    layer.vk.vkDestroySemaphore(device, semaphore, allocator);
}

VkResult signal_semaphore(VkDevice device, const VkSemaphoreSignalInfo* info) {
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkSignalSemaphore, VK_ERROR_OUT_OF_HOST_MEMORY);
    const std::lock_guard lock(layer.submit_mutex);
    // The drain may have signalled this value already.
    if (layer.lost) return VK_SUCCESS;
    layer.settle_mappings();
    const VkResult result = layer.vk.vkSignalSemaphore(device, info);
    if (result != VK_SUCCESS) return result;
    layer.gates.note_host_signal(info->semaphore, info->value);
    if (!layer.shared_queue) return VK_SUCCESS;
    layer.shared_queue->note_signal(info->semaphore, info->value);
    return layer.shared_queue->release();
}

void mirror_observation(Layer& layer, VkSemaphore semaphore, uint64_t value) {
    if (!layer.mirror) return;
    const std::lock_guard lock(layer.submit_mutex);
    if (!layer.lost) layer.mirror->observe(semaphore, value);
}

void mirror_wait(Layer& layer, const VkSemaphoreWaitInfo& info) {
    for (uint32_t i = 0; layer.mirror && i < info.semaphoreCount; ++i) {
        VkSemaphore semaphore = info.pSemaphores[i];
        uint64_t value = info.pValues[i];
        if ((info.flags & VK_SEMAPHORE_WAIT_ANY_BIT) != 0) {
            look(layer, [&] {
                return layer.vk.vkGetSemaphoreCounterValue(layer.device, semaphore, &value);
            });
        }
        mirror_observation(layer, semaphore, value);
    }
}

VkResult get_semaphore_counter_value(VkDevice device, VkSemaphore semaphore, uint64_t* value) {
    Layer& layer = layer_of(device);
    return unless_lost(layer, "vkGetSemaphoreCounterValue", [&] {
        const VkResult result = look(
            layer, [&] { return layer.vk.vkGetSemaphoreCounterValue(device, semaphore, value); });
        if (result == VK_SUCCESS) mirror_observation(layer, semaphore, *value);
        return result;
    });
}

VkResult wait_semaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout_ns) {
    Layer& layer = layer_of(device);
    return unless_lost(layer, "vkWaitSemaphores", [&] {
        const VkResult result = wait_in_slices(layer, timeout_ns, [&](uint64_t slice) {
            return layer.vk.vkWaitSemaphores(device, info, slice);
        });
        if (result == VK_SUCCESS) mirror_wait(layer, *info);
        return result;
    });
}

VkResult get_fence_status(VkDevice device, VkFence fence) {
    Layer& layer = layer_of(device);
    return unless_lost(layer, "vkGetFenceStatus", [&] {
        return look(layer, [&] { return layer.vk.vkGetFenceStatus(device, fence); });
    });
}

VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                         uint64_t timeout_ns) {
    Layer& layer = layer_of(device);
    return unless_lost(layer, "vkWaitForFences", [&] {
        return wait_in_slices(layer, timeout_ns, [&](uint64_t slice) {
            return layer.vk.vkWaitForFences(device, count, fences, all, slice);
        });
    });
}

}  // namespace

EntryPoints shared_queue_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetDeviceQueue2,
                    [](VkDevice device, const VkDeviceQueueInfo2* info, VkQueue* out) {
                        get_device_queue(device, info->queueFamilyIndex, info->queueIndex, out);
                    }),
        VIDMM_ENTRY(vkQueueSubmit2, queue_submit2),
    };
    return table;
}

EntryPoints queue_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetDeviceQueue, get_device_queue),
        VIDMM_ENTRY(vkQueueSubmit, queue_submit),
        VIDMM_ENTRY(vkQueueWaitIdle, queue_wait_idle),
        VIDMM_ENTRY(vkDeviceWaitIdle, device_wait_idle),
        VIDMM_ENTRY(vkCreateSemaphore, create_semaphore),
        VIDMM_ENTRY(vkDestroySemaphore, destroy_semaphore),
        VIDMM_ENTRY(vkSignalSemaphore, signal_semaphore),
        VIDMM_ENTRY(vkGetSemaphoreCounterValue, get_semaphore_counter_value),
        VIDMM_ENTRY(vkWaitSemaphores, wait_semaphores),
        VIDMM_ENTRY(vkGetFenceStatus, get_fence_status),
        VIDMM_ENTRY(vkWaitForFences, wait_for_fences),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
