// One VkDevice of the program's: the layer's parts for it, and the lock around them.
#pragma once

#include <chrono>

#include "layers/environment.hpp"
#include "layers/loader.hpp"
#include "layers/memory/by_dispatch_key.hpp"
#include "layers/memory/guards.hpp"
#include "layers/memory/heat.hpp"
#include "layers/memory/imageless.hpp"
#include "layers/memory/virtual_memory.hpp"

namespace vidmm::layers::memory {

struct Device {
    Device(const Gpu& gpu, VkDevice handle, const DevicePlan& plan,
           PFN_vkGetDeviceProcAddr next_proc_addr, PFN_vkSetDeviceLoaderData set_loader_data);
    ~Device();
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    template <class Dispatchable>
    static Device& of(Dispatchable object) {
        return *registry.find(dispatch_key(object));
    }

    // Runs a step that needs memory under the lock, and again after each Retry. `may_wait` is false
    // inside a call on a queue.
    template <class Step>
    void attempt(Step step, bool may_wait = true);
    // With the queue's lock and the device's, before the program's own submit.
    void prepare_submit(Queue* queue, std::span<const VkCommandBuffer> commands);

    static inline Registry<Device> registry;

    Context context;
    const NextDevice& next = context.next;
    std::mutex mutex;  // Guards what follows. It is never held during a wait for the GPU.
    Records records;
    uint64_t sparse_bytes = 0;
    std::unique_ptr<Backend> backend;    // From the tier `spill` on.
    std::unique_ptr<Ordering> ordering;  // From `buffers` on.
    Supply supply;
    VirtualMemory memory;
    Heat heat;
    ImagelessFramebuffers imageless{context};

private:
    using Clock = std::chrono::steady_clock;

    // `waited` is 0 on the first.
    Attempt begin_attempt(std::optional<Ordering::Pause>& pause, bool may_wait,
                          Clock::duration waited);
    // Without the lock, and only briefly.
    void await_paging();
    std::unique_ptr<Backend> make_backend(const DevicePlan& plan);
    std::unique_ptr<Ordering> make_ordering(const DevicePlan& plan);
};

template <class Step>
void Device::attempt(Step step, bool may_wait) {
    const Clock::time_point start = Clock::now();
    for (Clock::duration waited{};; waited = Clock::now() - start) {
        try {
            const std::lock_guard lock(mutex);
            std::optional<Ordering::Pause> pause;
            step(begin_attempt(pause, may_wait, waited));
            context.statistics.write(context.tier);
            return;
        } catch (const Retry&) {
            await_paging();
        }
    }
}

// Each gives the layer's function for a name without its KHR or EXT, or null.
PFN_vkVoidFunction memory_hook(std::string_view name);
PFN_vkVoidFunction resource_hook(std::string_view name);
PFN_vkVoidFunction queue_hook(std::string_view name);
PFN_vkVoidFunction use_hook(std::string_view name);

// The compiler checks each function's type against the next layer's.
#define VIDMM_HOOK(function)                                  \
    if (name == "vk" #function) {                             \
        const decltype(NextDevice::function) hook = function; \
        return reinterpret_cast<PFN_vkVoidFunction>(hook);    \
    }

}  // namespace vidmm::layers::memory
