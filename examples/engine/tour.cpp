#include "tour.hpp"

namespace engine {

Report tour(const scene::Gallery& gallery, const scene::Settings& settings, const MakeWay& make_way,
            const scene::FrameSink& sink) {
    // A relocation that has to make room first takes about three.
    constexpr uint32_t kFramesAhead = 4;
    const auto camera = [&](uint32_t frame) {
        return scene::camera_in(gallery, settings, std::min(frame, settings.frames - 1));
    };
    Figures figures;
    const scene::Outcome outcome = on_testbed(
        settings, Engine::bytes_needed(gallery, settings.extent),
        scene::Queues::graphics_and_transfer, [&](const Device& vk, const Memory& memory) {
            Engine engine(vk, memory, make_way, gallery, settings.extent, camera(0), sink);
            for (uint32_t frame = 0; frame < settings.frames; ++frame)
                engine.draw(camera(frame), camera(frame + kFramesAhead));
            figures = engine.finish();
            return memory.check(memory->get_stats());
        });
    return {outcome, figures};
}

}  // namespace engine
