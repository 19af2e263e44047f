// vidmm-scene: draws the tour, and says what the manager did.
#include <cinttypes>
#include <cstdio>

#include "command.hpp"
#include "tour.hpp"

namespace scene {
namespace {

constexpr const char* kHelp =
    R"(Draws a gallery of the models, or of generated ones, along a camera path, and saves PNG frames.

)";

Outcome draw(const Gallery& gallery, const Options& options, const FrameSink& sink) {
    const Report report = tour(gallery, options.settings, sink);
    print_memory(report, options.settings);
    std::printf("Paging       %.1f MiB in, %.1f MiB out; %" PRIu64 " moves of textures\n",
                mib(report.stats.paged_in_bytes), mib(report.stats.paged_out_bytes),
                report.moved_textures);
    std::printf("Shadow maps  %" PRIu64 " reclaimed intact, %" PRIu64 " discarded and redrawn\n",
                report.shadows_intact, report.shadows_redrawn);
    std::printf("Work         %" PRIu64 " frames, %" PRIu64 " submissions, %" PRIu64 " discards\n",
                report.frames, report.submissions, report.discards);
    return static_cast<const Outcome&>(report);
}

}  // namespace
}  // namespace scene

int main(int argc, char** argv) {
    return scene::run_command({"scene", scene::kHelp, {}, scene::draw}, argc, argv);
}
