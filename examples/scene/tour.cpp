#include "tour.hpp"

#include "renderer.hpp"

namespace scene {

Report tour(const Gallery& gallery, const Settings& settings, const FrameSink& sink) {
    Report report;
    static_cast<Outcome&>(report) =
        on_testbed(settings, Renderer::bytes_needed(gallery, settings.extent), Queues::graphics,
                   [&](const Device& vk, Memory& memory) {
                       Renderer renderer(vk, memory, gallery, settings.extent, sink);
                       for (uint32_t frame = 0; frame < settings.frames; ++frame)
                           renderer.draw(camera_in(gallery, settings, frame));
                       renderer.finish();
                       renderer.add_figures(report);
                       return memory.check(memory->get_stats());
                   });
    return report;
}

}  // namespace scene
