// One VkDevice of the program's: the layer's parts for it, and the lock around them.
#pragma once

#include <chrono>
#include <thread>

#include "layers/environment.hpp"
#include "layers/loader.hpp"
#include "layers/memory/heat.hpp"
#include "layers/memory/imageless.hpp"
#include "layers/memory/virtual_memory.hpp"

namespace vidmm::layers::memory {

// Finds an object by the loader's dispatch key, without a lock.
template <class T>
class Registry {
public:
    // False if it is full.
    bool add(void* key, T* object) {
        for (Slot& slot : slots_) {
            if (T* none = nullptr; !slot.object.compare_exchange_strong(none, object)) continue;
            slot.key = key;
            return true;
        }
        return false;
    }
    [[nodiscard]] T* find(void* key) const {
        for (const Slot& slot : slots_) {
            if (slot.key.load(std::memory_order_acquire) == key)
                return slot.object.load(std::memory_order_relaxed);
        }
        return nullptr;
    }
    void remove(void* key) {
        for (Slot& slot : slots_) {
            if (slot.key != key) continue;
            slot.key = nullptr;
            slot.object = nullptr;
        }
    }

private:
    struct Slot {
        std::atomic<void*> key{nullptr};
        std::atomic<T*> object{nullptr};
    };
    std::array<Slot, 256> slots_;
};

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
    std::unique_ptr<Backend> make_backend(const DevicePlan& plan);
    std::unique_ptr<Ordering> make_ordering(const DevicePlan& plan);
};

// To be called in a catch block.
VkResult result_of_exception() noexcept;

template <class Body>
VkResult guarded(Body body) noexcept {
    try {
        return body();
    } catch (...) {
        return result_of_exception();
    }
}

// For a call that cannot fail. What the layer then forgets to do costs memory or speed.
template <class Body>
void quietly(Body body) noexcept {
    try {
        body();
    } catch (...) {
        result_of_exception();
    }
}

template <class Step>
void Device::attempt(Step step, bool may_wait) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    for (std::chrono::steady_clock::duration waited{};;
         waited = std::chrono::steady_clock::now() - start) {
        try {
            const std::lock_guard lock(mutex);
            if (ordering != nullptr) ordering->run_ready_actions();
            std::optional<Ordering::Pause> pause;
            if (ordering != nullptr && supply.has_pages()) pause.emplace(*ordering);
            Attempt now{.is_paused = pause && pause->is_held()};
            // The GPU may be waiting for an event that this very thread is going to set.
            now.may_evict = now.is_paused && may_wait && waited < 20s && ordering->will_finish();
            now.may_retry = may_wait && waited < 1s;
            step(now);
            context.statistics.write(context.tier);
            return;
        } catch (const Retry&) {
            if (backend->core().wait(0, VIDMM_NO_LIMIT, 20'000'000) == VIDMM_OK)
                std::this_thread::sleep_for(100us);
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
