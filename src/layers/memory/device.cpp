#include "layers/memory/device.hpp"

#include <thread>

#include "layers/memory/bind_probe.hpp"

namespace vidmm::layers::memory {
namespace {

VKAPI_ATTR VkResult VKAPI_CALL allocate_own_commands(VkDevice device,
                                                     const VkCommandBufferAllocateInfo* info,
                                                     VkCommandBuffer* all) {
    const Context& context = Device::of(device).context;
    const VkResult result = context.next.AllocateCommandBuffers(device, info, all);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; ++i)
        context.set_loader_data(device, all[i]);
    return result;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL proc_addr_for_core(VkDevice device, const char* name) {
    if (name == std::string_view("vkAllocateCommandBuffers"))
        return reinterpret_cast<PFN_vkVoidFunction>(allocate_own_commands);
    return Device::of(device).context.next.GetProcAddr(device, name);
}

Statistics make_statistics(const Gpu& gpu) {
    const Options& options = gpu.instance.options;
    uint64_t budget = 0;
    for (uint32_t heap = 0; heap < gpu.memory.memoryHeapCount; ++heap)
        budget += gpu.is_video_heap(heap) ? gpu.memory.memoryHeaps[heap].size : 0;
    if (options.budget != 0) budget = std::min(budget, options.budget);
    try {
        return {options.stats_path, budget};
    } catch (const std::system_error& error) {
        say(error.what());
        return {"", budget};
    }
}

}  // namespace

Device::Device(const Gpu& gpu, VkDevice handle, const DevicePlan& plan,
               PFN_vkGetDeviceProcAddr next_proc_addr, PFN_vkSetDeviceLoaderData set_loader_data)
    : context{gpu,
              handle,
              {next_proc_addr, handle},
              set_loader_data,
              plan.may_place_mappings,
              plan.tier,
              make_statistics(gpu)},
      backend(make_backend(plan)),
      ordering(make_ordering(plan)),
      supply(context, backend.get(), ordering.get(),
             (plan.features & VIDMM_FEATURE_DEVICE_ADDRESS) != 0),
      memory(context, records, supply, backend.get(), ordering.get()),
      heat(context, plan, records, backend.get()) {
    context.statistics.write(context.tier);
}

Device::~Device() {
    if (ordering == nullptr) return;
    // The program has waited for its own work, and knows nothing of ours.
    next.DeviceWaitIdle(context.device);
    ordering.reset();
}

std::unique_ptr<Backend> Device::make_backend(const DevicePlan& plan) {
    // The core's functions are found through the registry.
    if (!registry.add(dispatch_key(context.device), this)) throw Failure{VK_ERROR_TOO_MANY_OBJECTS};
    return plan.tier != Tier::off ? std::make_unique<Backend>(context, plan, proc_addr_for_core)
                                  : nullptr;
}

std::unique_ptr<Ordering> Device::make_ordering(const DevicePlan& plan) {
    if (plan.tier < Tier::buffers) return nullptr;
    if (context.options().tier || are_binds_fast(context, backend->topology(), plan))
        return std::make_unique<Ordering>(context, *backend, plan);
    context.tier = Tier::spill;
    return nullptr;
}

Attempt Device::begin_attempt(std::optional<Ordering::Pause>& pause, bool may_wait,
                              Clock::duration waited) {
    using namespace std::chrono_literals;
    if (ordering == nullptr) return {};
    // What the program has freed may lie behind binds that nobody has sent.
    waited == Clock::duration{} ? ordering->run_ready_actions() : ordering->catch_up();
    if (supply.has_pages()) pause.emplace(*ordering);
    // Work that will finish is waited for, even if another thread holds its queue meanwhile. There
    // is a limit, since the GPU may be waiting for an event that this very thread is going to set.
    const bool is_patient = may_wait && waited < 20s && ordering->will_finish();
    const bool is_paused = pause && pause->is_held();
    return {.is_paused = is_paused,
            .may_evict = is_paused && is_patient,
            .may_retry = is_patient || (may_wait && waited < 1s)};
}

// The core's own wait would free blocks, and tell the backend so without the lock.
void Device::await_paging() {
    std::unique_lock lock(mutex);
    const core::TimelineValues sent{ordering->last_ticket()};
    lock.unlock();
    if (backend->device().wait(sent, 20'000'000))
        std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void Device::prepare_submit(Queue* queue, std::span<const VkCommandBuffer> commands) {
    ++context.statistics.submissions;
    quietly([&] { heat.note_submission(commands); });
    if (ordering != nullptr && !context.options().tier && context.tier > Tier::spill &&
        ordering->have_binds_slowed()) {
        context.tier = Tier::spill;
        say("paging is `spill` from now on, since sparse binds have become slow");
    }
    if (backend != nullptr) {
        std::optional<Ordering::Pause> pause;
        const bool may_move = context.tier > Tier::spill && supply.has_pages();
        if (ordering != nullptr && (may_move || backend->has_moves)) pause.emplace(*ordering);
        // Paging that fails is no reason for the program's submit to.
        quietly([&] {
            std::span<const vidmm_change> none;
            backend->core().maintain(0, none);
            if (pause && pause->is_held() && context.options().is_stressed)
                backend->core().shuffle_pages();
            if (backend->has_moves) backend->count_spilled();
        });
    }
    if (ordering != nullptr) {
        ordering->prepare_submit(*queue);
        ordering->run_ready_actions();
    }
    context.statistics.write(context.tier);
}

}  // namespace vidmm::layers::memory
