#include "testbed.hpp"

#include <algorithm>

namespace scene {
namespace {

namespace devices = vidmm::devices;

// With one heap there is nowhere to page to, so such a device poses as a graphics card.
devices::Profile choose_profile(const Settings& settings) {
    if (settings.emulate) return *settings.emulate;
    const auto all = devices::list_physical_devices(devices::Driver::vulkan);
    const bool has_one_heap =
        settings.gpu < all.size() && all[settings.gpu].memory.memoryHeapCount == 1;
    return has_one_heap ? devices::Profile::discrete : devices::Profile::none;
}

}  // namespace

Outcome on_testbed(const Settings& settings, uint64_t needed_bytes, Queues queues,
                   const std::function<vidmm_stats(const Device&, Memory&)>& work) {
    Outcome outcome{.profile = choose_profile(settings), .needed_bytes = needed_bytes};
    const uint64_t budget = settings.budget ? settings.budget->bytes(needed_bytes) : 0;
    // The emulated heap is larger than the budget, so that it is the manager that keeps the limit.
    devices::EmulationOptions card{
        outcome.profile, 2 * (budget != 0 ? budget : std::max(needed_bytes, uint64_t{2} << 30))};
    // The profile of a real GPU has that GPU's families.
    const bool wants_transfer = queues == Queues::graphics_and_transfer;
    if (wants_transfer && std::ranges::count(devices::kEmulatedProfiles, card.profile) != 0) {
        card.queue_families = {{VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, 1, 0, {1, 1, 1}},
                               {VK_QUEUE_TRANSFER_BIT, 1, 0, {1, 1, 1}}};
    }
    devices::Gpu gpu({.index = settings.gpu, .emulate = card, .validate = settings.validate});
    outcome.device = gpu.name();
    {
        const Device vk(gpu);
        vidmm_manager_desc desc = gpu.manager_desc();
        desc.queue_count = wants_transfer ? vk.transfer_index + 1 : 1;
        Memory memory(vk, desc, budget, settings.recorder);
        outcome.stats = work(vk, memory);
    }
    outcome.peak_video_bytes = gpu.emulation().local_usage().peak;
    gpu.close();
    outcome.messages = gpu.take_messages();
    return outcome;
}

}  // namespace scene
