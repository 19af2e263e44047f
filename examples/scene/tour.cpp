#include "tour.hpp"

#include <algorithm>

#include "renderer.hpp"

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

void walk(const Gallery& gallery, const Settings& settings, Renderer& renderer) {
    const float aspect =
        static_cast<float>(settings.extent.width) / static_cast<float>(settings.extent.height);
    for (uint32_t frame = 0; frame < settings.frames; ++frame) {
        const float time = static_cast<float>(frame) / static_cast<float>(settings.frames);
        renderer.draw(camera_at(gallery, time, aspect));
    }
    renderer.finish();
}

}  // namespace

Report tour(const Gallery& gallery, const Settings& settings, const FrameSink& sink) {
    Report report{.profile = choose_profile(settings),
                  .needed_bytes = Renderer::bytes_needed(gallery, settings.extent)};
    const uint64_t budget = settings.budget ? settings.budget->bytes(report.needed_bytes) : 0;
    // The emulated heap is larger than the budget, so that it is the manager that keeps the limit.
    const uint64_t heap =
        2 * (budget != 0 ? budget : std::max(report.needed_bytes, uint64_t{2} << 30));
    devices::Gpu gpu({.index = settings.gpu,
                      .emulate = devices::EmulationOptions{report.profile, heap},
                      .validate = settings.validate});
    report.device = gpu.name();
    {
        const Device vk(gpu);
        Memory memory(vk, gpu.manager_desc(), budget, settings.recorder);
        Renderer renderer(vk, memory, gallery, settings.extent, sink);
        walk(gallery, settings, renderer);
        renderer.add_figures(report);
        report.stats = memory.check(memory->get_stats());
    }
    report.peak_video_bytes = gpu.emulation().local_usage().peak;
    gpu.close();
    report.messages = gpu.take_messages();
    return report;
}

}  // namespace scene
