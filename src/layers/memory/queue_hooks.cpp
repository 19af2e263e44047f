// The program's calls on queues and semaphores. None waits for the GPU unless the program asks to.
#include "layers/memory/device.hpp"

namespace vidmm::layers::memory {
namespace {

// Keeps the layer's own submissions off a queue during a call of the program's.
class QueueCall {
public:
    explicit QueueCall(VkQueue handle) : device(Device::of(handle)) {
        if (device.ordering == nullptr) return;
        queue = &device.ordering->queue(handle);
        lock_ = std::unique_lock(queue->mutex);
    }

    Device& device;
    Queue* queue = nullptr;

private:
    std::unique_lock<std::recursive_mutex> lock_;
};

// For VkSubmitInfo and VkBindSparseInfo.
template <class Batch>
void note_semaphores(Ordering& ordering, Queue& queue, const Batch& batch) {
    const auto* values = find_in<VkTimelineSemaphoreSubmitInfo>(
        batch.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    if (values == nullptr) return;
    for (uint32_t i = 0; values->pWaitSemaphoreValues != nullptr &&
                         i < std::min(batch.waitSemaphoreCount, values->waitSemaphoreValueCount);
         ++i)
        ordering.note(queue, {batch.pWaitSemaphores[i], values->pWaitSemaphoreValues[i], true});
    for (uint32_t i = 0;
         values->pSignalSemaphoreValues != nullptr &&
         i < std::min(batch.signalSemaphoreCount, values->signalSemaphoreValueCount);
         ++i)
        ordering.note(queue,
                      {batch.pSignalSemaphores[i], values->pSignalSemaphoreValues[i], false});
}

void note_semaphores(Ordering& ordering, Queue& queue, const VkSubmitInfo2& batch) {
    for (const VkSemaphoreSubmitInfo& wait :
         std::span(batch.pWaitSemaphoreInfos, batch.waitSemaphoreInfoCount))
        ordering.note(queue, {wait.semaphore, wait.value, true});
    for (const VkSemaphoreSubmitInfo& signal :
         std::span(batch.pSignalSemaphoreInfos, batch.signalSemaphoreInfoCount))
        ordering.note(queue, {signal.semaphore, signal.value, false});
}

void list_commands(const VkSubmitInfo& batch, std::vector<VkCommandBuffer>& all) {
    all.insert(all.end(), batch.pCommandBuffers, batch.pCommandBuffers + batch.commandBufferCount);
}

void list_commands(const VkSubmitInfo2& batch, std::vector<VkCommandBuffer>& all) {
    for (const VkCommandBufferSubmitInfo& one :
         std::span(batch.pCommandBufferInfos, batch.commandBufferInfoCount))
        all.push_back(one.commandBuffer);
}

template <auto kNext, class Batch>
VKAPI_ATTR VkResult VKAPI_CALL submit(VkQueue handle, uint32_t count, const Batch* batches,
                                      VkFence fence) {
    return guarded([&] {
        const QueueCall call(handle);
        Device& device = call.device;
        std::vector<VkCommandBuffer> commands;
        for (const Batch& batch : std::span(batches, count)) list_commands(batch, commands);
        {
            const std::lock_guard lock(device.mutex);
            device.prepare_submit(call.queue, commands);
            for (uint32_t i = 0; device.ordering != nullptr && i < count; ++i)
                note_semaphores(*device.ordering, *call.queue, batches[i]);
        }
        return (device.next.*kNext)(handle, count, batches, fence);
    });
}

// Copies of the program's sparse binds, with real memory.
class RealBinds {
public:
    explicit RealBinds(Device& device) : device_(device) {}

    VkBindSparseInfo translate(VkBindSparseInfo batch) {
        batch.pBufferBinds = translate(batch.pBufferBinds, batch.bufferBindCount);
        batch.pImageOpaqueBinds = translate(batch.pImageOpaqueBinds, batch.imageOpaqueBindCount);
        batch.pImageBinds = translate(batch.pImageBinds, batch.imageBindCount);
        return batch;
    }

private:
    template <class T>
    std::span<T> copy(const T* items, uint32_t count) {
        const auto own = std::make_shared<std::vector<T>>(items, items + count);
        copies_.push_back(own);
        return *own;
    }

    static Resource object_of(const VkSparseBufferMemoryBindInfo& info) {
        return {.handle = bits_of(info.buffer)};
    }
    template <class Info>
    static Resource object_of(const Info& info) {
        return {.handle = bits_of(info.image), .is_image = true};
    }

    template <class Info>
    const Info* translate(const Info* given, uint32_t count) {
        const std::span<Info> infos = copy(given, count);
        for (Info& info : infos) {
            const uint32_t types = requirements_of(device_.context, object_of(info)).memoryTypeBits;
            const auto binds = copy(info.pBinds, info.bindCount);
            info.pBinds = binds.data();
            const auto step = [&](const Attempt& attempt) {
                for (auto& bind : binds)
                    bind.memory = device_.memory.real_memory(bind.memory, types, attempt);
            };
            device_.attempt(step, false);
        }
        return infos.data();
    }

    Device& device_;
    std::vector<std::shared_ptr<void>> copies_;
};

VKAPI_ATTR VkResult VKAPI_CALL QueueBindSparse(VkQueue handle, uint32_t count,
                                               const VkBindSparseInfo* given, VkFence fence) {
    return guarded([&] {
        const QueueCall call(handle);
        Device& device = call.device;
        RealBinds real(device);
        std::vector<VkBindSparseInfo> batches;
        for (const VkBindSparseInfo& batch : std::span(given, count))
            batches.push_back(real.translate(batch));
        if (device.ordering != nullptr) {
            const std::lock_guard lock(device.mutex);
            for (const VkBindSparseInfo& batch : batches)
                note_semaphores(*device.ordering, *call.queue, batch);
        }
        return device.next.QueueBindSparse(handle, count, batches.data(), fence);
    });
}

VKAPI_ATTR VkResult VKAPI_CALL QueuePresent(VkQueue handle, const VkPresentInfoKHR* info) {
    const QueueCall call(handle);
    if (Trace* trace = call.device.heat.trace()) {
        const std::lock_guard lock(call.device.mutex);
        quietly([&] { trace->present(); });
    }
    return call.device.next.QueuePresent(handle, info);
}

VKAPI_ATTR VkResult VKAPI_CALL QueueWaitIdle(VkQueue handle) {
    const QueueCall call(handle);
    if (call.queue != nullptr) {
        const std::lock_guard lock(call.device.mutex);
        quietly([&] { call.device.ordering->prepare_wait(*call.queue); });
    }
    return call.device.next.QueueWaitIdle(handle);
}

VKAPI_ATTR VkResult VKAPI_CALL DeviceWaitIdle(VkDevice handle) {
    Device& device = Device::of(handle);
    if (device.ordering == nullptr) return device.next.DeviceWaitIdle(handle);
    return guarded([&] {
        std::unique_lock queues = device.ordering->lock_out();
        const VkResult result = device.next.DeviceWaitIdle(handle);
        queues.unlock();
        const std::lock_guard lock(device.mutex);
        if (result == VK_SUCCESS) device.ordering->run_ready_actions();
        return result;
    });
}

template <auto kNext, class... Arguments>
VKAPI_ATTR void VKAPI_CALL label_queue(VkQueue handle, Arguments... arguments) {
    const QueueCall call(handle);
    if (call.device.next.*kNext != nullptr) (call.device.next.*kNext)(handle, arguments...);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo* info,
                                               const VkAllocationCallbacks* allocator,
                                               VkSemaphore* semaphore) {
    Device& device = Device::of(handle);
    const VkResult result = device.next.CreateSemaphore(handle, info, allocator, semaphore);
    const auto* type = find_in<VkSemaphoreTypeCreateInfo>(
        info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    if (result != VK_SUCCESS || device.ordering == nullptr || type == nullptr ||
        type->semaphoreType != VK_SEMAPHORE_TYPE_TIMELINE)
        return result;
    return guarded([&] {
        const std::lock_guard lock(device.mutex);
        device.ordering->add_timeline(*semaphore);
        return VK_SUCCESS;
    });
}

VKAPI_ATTR void VKAPI_CALL DestroySemaphore(VkDevice handle, VkSemaphore semaphore,
                                            const VkAllocationCallbacks* allocator) {
    Device& device = Device::of(handle);
    if (device.ordering != nullptr) {
        const std::lock_guard lock(device.mutex);
        device.ordering->remove_timeline(semaphore);
    }
    device.next.DestroySemaphore(handle, semaphore, allocator);
}

constexpr auto QueueSubmit = submit<&NextDevice::QueueSubmit, VkSubmitInfo>;
constexpr auto QueueSubmit2 = submit<&NextDevice::QueueSubmit2, VkSubmitInfo2>;
constexpr auto QueueBeginDebugUtilsLabel =
    label_queue<&NextDevice::QueueBeginDebugUtilsLabel, const VkDebugUtilsLabelEXT*>;
constexpr auto QueueInsertDebugUtilsLabel =
    label_queue<&NextDevice::QueueInsertDebugUtilsLabel, const VkDebugUtilsLabelEXT*>;
constexpr PFN_vkQueueEndDebugUtilsLabelEXT QueueEndDebugUtilsLabel =
    label_queue<&NextDevice::QueueEndDebugUtilsLabel>;

}  // namespace

PFN_vkVoidFunction queue_hook(std::string_view name) {
    VIDMM_HOOK(QueueSubmit)
    VIDMM_HOOK(QueueSubmit2)
    VIDMM_HOOK(QueueBindSparse)
    VIDMM_HOOK(QueuePresent)
    VIDMM_HOOK(QueueWaitIdle)
    VIDMM_HOOK(DeviceWaitIdle)
    VIDMM_HOOK(QueueBeginDebugUtilsLabel)
    VIDMM_HOOK(QueueInsertDebugUtilsLabel)
    VIDMM_HOOK(QueueEndDebugUtilsLabel)
    VIDMM_HOOK(CreateSemaphore)
    VIDMM_HOOK(DestroySemaphore)
    return nullptr;
}

}  // namespace vidmm::layers::memory
