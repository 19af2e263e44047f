// vkQueueBindSparse: checks each bind, then carries it out or passes it to the device below.
#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {
namespace {

constexpr const char* kBindSparse = "vkQueueBindSparse";

// The caller holds the accounts' mutex. Adds to `pages` where sparse binding is supplied.
bool check_sparse_bind(Layer& layer, const SparseRecord& resource, const VkSparseMemoryBind& bind,
                       std::vector<PageBind>& pages) {
    const auto refuse = [&layer](const auto&... parts) {
        layer.report(kBindSparse, parts...);
        return false;
    };
    const VkMemoryRequirements& needs = resource.needs;
    if (layer.below.is_host) {
        // It checks all the rest itself, but knows only its own memory type.
        const auto memory = layer.accounts.memories.find(bind.memory);
        if (memory == layer.accounts.memories.end()) return true;
        const uint32_t type = memory->second.info.type;
        return (needs.memoryTypeBits >> type & 1U) != 0 ||
               refuse("memory type ", type, " is not allowed for this object");
    }
    if (bind.size == 0 || !range_fits(bind.resourceOffset, bind.size, needs.size)) {
        return refuse(bind.size, " bytes at ", bind.resourceOffset, " are outside a resource of ",
                      needs.size);
    }
    if (bind.resourceOffset % needs.alignment != 0 || bind.size % needs.alignment != 0) {
        return refuse(bind.size, " bytes at ", bind.resourceOffset, " are not aligned to ",
                      needs.alignment);
    }
    std::shared_ptr<const Backing> backing;
    if (bind.memory != VK_NULL_HANDLE) {
        Binding binding{.memory = bind.memory, .offset = bind.memoryOffset};
        if (!check_binding(layer, kBindSparse, {bind.size, needs.alignment, needs.memoryTypeBits},
                           binding)) {
            return false;
        }
        const MemoryRecord& memory = layer.accounts.memories.at(bind.memory);
        if (memory.info.is_dedicated) return refuse("the memory is dedicated to another resource");
        backing = memory.backing;
        if (resource.range && !backing) return refuse("external memory cannot be bound sparsely");
    }
    if (resource.range) {
        pages.push_back({resource.range, std::move(backing), bind.resourceOffset, bind.memoryOffset,
                         bind.size});
    }
    return true;
}

template <class Records, class Handle, class Info>
bool check_sparse_binds(Layer& layer, const Records& records, Handle handle, const Info& info,
                        std::vector<PageBind>& pages) {
    const auto found = records.find(handle);
    if (found == records.end() || !found->second.sparse) {
        layer.report(kBindSparse, "the resource is not sparse, or was destroyed");
        return false;
    }
    return std::all_of(info.pBinds, info.pBinds + info.bindCount, [&](const auto& bind) {
        // The metadata of a resident image lies outside its requirements.
        return (bind.flags != 0 && !found->second.sparse->range) ||
               check_sparse_bind(layer, *found->second.sparse, bind, pages);
    });
}

bool check_sparse_batch(Layer& layer, const VkBindSparseInfo& batch, std::vector<PageBind>& pages) {
    Accounts& accounts = layer.accounts;
    const std::lock_guard lock(accounts.mutex);
    if (batch.imageBindCount != 0 && layer.sparse == SparseBinding::supplied) {
        layer.report(kBindSparse, "sparse residency is not emulated");
        return false;
    }
    for (const auto& info : std::span(batch.pBufferBinds, batch.bufferBindCount)) {
        if (!check_sparse_binds(layer, accounts.buffers, info.buffer, info, pages)) return false;
    }
    for (const auto& info : std::span(batch.pImageOpaqueBinds, batch.imageOpaqueBindCount)) {
        if (!check_sparse_binds(layer, accounts.images, info.image, info, pages)) return false;
    }
    return true;
}

// A batch's waits and signals, as a submission without commands.
VkSubmitInfo semaphores_of(const VkBindSparseInfo& batch) {
    return {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
            .pNext = batch.pNext,
            .waitSemaphoreCount = batch.waitSemaphoreCount,
            .pWaitSemaphores = batch.pWaitSemaphores,
            .signalSemaphoreCount = batch.signalSemaphoreCount,
            .pSignalSemaphores = batch.pSignalSemaphores};
}

// The caller holds submit_mutex.
VkResult bind_below(Layer& layer, VkQueue queue, std::span<const VkBindSparseInfo> batches,
                    VkFence fence) {
    const VkResult result = layer.vk.vkQueueBindSparse(queue, static_cast<uint32_t>(batches.size()),
                                                       batches.data(), fence);
    if (result != VK_SUCCESS) return result;
    for (const VkBindSparseInfo& batch : batches) {
        const VkSubmitInfo semaphores = semaphores_of(batch);
        layer.gates.note_submits({&semaphores, 1});
    }
    return VK_SUCCESS;
}

// The caller holds submit_mutex.
bool can_bind_sparsely(const Layer& layer, VkQueue queue) {
    const auto found = layer.queue_families.find(queue);
    return layer.sparse != SparseBinding::absent &&
           (found == layer.queue_families.end() ||
            (layer.presented[found->second].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0);
}

VkResult queue_bind_sparse(VkQueue queue, uint32_t count, const VkBindSparseInfo* batches,
                           VkFence fence) {
    Layer& layer = layer_of(queue);
    return unless_lost(layer, kBindSparse, [&] {
        std::vector<HeldSubmission> work(std::max(count, 1U));
        for (uint32_t i = 0; i < count; ++i) {
            work[i] = copy_submission(semaphores_of(batches[i]));
            if (!check_sparse_batch(layer, batches[i], work[i].binds)) return kMisuse;
        }
        work.back().fence = fence;

        const std::lock_guard lock(layer.submit_mutex);
        if (layer.lost) return VK_ERROR_DEVICE_LOST;
        if (!can_bind_sparsely(layer, queue)) {
            layer.report(kBindSparse, "the queue's family has no sparse binding");
            return kMisuse;
        }
        if (!layer.shared_queue) return bind_below(layer, queue, {batches, count}, fence);
        std::ranges::move(work, std::back_inserter(presented_queue(queue).held_binds));
        return layer.shared_queue->release();
    });
}

// On the binder's thread. All the signals that it waits for are on the real queue already.
VkResult await_semaphores(Layer& layer, const HeldSubmission& work, VkFence binary_waits) {
    VkResult result = VK_SUCCESS;
    if (binary_waits != VK_NULL_HANDLE) {
        result = layer.vk.vkWaitForFences(layer.device, 1, &binary_waits, VK_TRUE, UINT64_MAX);
        layer.vk.vkDestroyFence(layer.device, binary_waits, nullptr);
    }
    if (result != VK_SUCCESS || work.waits.empty()) return result;
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = static_cast<uint32_t>(work.waits.size()),
                                   .pSemaphores = work.waits.data(),
                                   .pValues = work.wait_values.data()};
    return layer.vk.vkWaitSemaphores(layer.device, &info, UINT64_MAX);
}

void run_binds(Layer& layer, PresentedQueue& queue, HeldSubmission work, VkFence binary_waits) {
    VkResult result = await_semaphores(layer, work, binary_waits);
    for (const PageBind& bind : work.binds) {
        const std::unique_lock paused = layer.pause_meter();
        if (paused) TrafficMeter::note_bind(bind);
        if (result == VK_SUCCESS && !bind.apply()) {
            layer.report(kBindSparse, "the process has too many mappings; see vm.max_map_count");
            result = VK_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    work.binds.clear();
    const std::lock_guard lock(layer.submit_mutex);
    const VkResult released = layer.shared_queue->finish_binds(queue, std::move(work), result);
    // The caller has long returned, so a loss is the only way to tell it.
    if (released != VK_SUCCESS) layer.lost = true;
}

void get_sparse_format_properties(VkPhysicalDevice, VkFormat, VkImageType, VkSampleCountFlagBits,
                                  VkImageUsageFlags, VkImageTiling, uint32_t* count,
                                  VkSparseImageFormatProperties*) {
    *count = 0;
}

constexpr auto kNoneInList = [](auto, auto, uint32_t* count, auto) { *count = 0; };

}  // namespace

VkResult start_binds(Layer& layer, PresentedQueue& queue, HeldSubmission work) {
    // The host cannot wait for a binary semaphore, so the real queue turns those into a fence.
    HeldSubmission binary = layer.shared_queue->take_binary_waits(work);
    if (!binary.waits.empty()) {
        const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        VkResult result = layer.vk.vkCreateFence(layer.device, &info, nullptr, &binary.fence);
        if (result == VK_SUCCESS) result = layer.shared_queue->forward(binary);
        if (result != VK_SUCCESS) {
            layer.vk.vkDestroyFence(layer.device, binary.fence, nullptr);
            return result;
        }
    }
    if (!layer.binder) layer.binder.emplace();
    layer.binder->post([&layer, &queue, work = std::move(work), fence = binary.fence]() mutable {
        run_binds(layer, queue, std::move(work), fence);
    });
    return VK_SUCCESS;
}

EntryPoints sparse_hooks() {
    static const EntryPoint table[] = {VIDMM_ENTRY(vkQueueBindSparse, queue_bind_sparse)};
    return table;
}

EntryPoints no_residency_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetPhysicalDeviceSparseImageFormatProperties, get_sparse_format_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceSparseImageFormatProperties2, kNoneInList),
        VIDMM_ENTRY(vkGetImageSparseMemoryRequirements, kNoneInList),
        VIDMM_ENTRY(vkGetImageSparseMemoryRequirements2, kNoneInList),
        VIDMM_ENTRY(vkGetDeviceImageSparseMemoryRequirements, kNoneInList),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
