// vidmm-engine: draws the tour one way or the other, and says what the manager and the caches did.
#include <cinttypes>
#include <cstdio>

#include "scene/command.hpp"
#include "tour.hpp"

namespace engine {
namespace {

constexpr const char* kHelp =
    R"(Draws a gallery of the models, or of generated ones, with the habits of a large engine, and saves
PNG frames.

  --objects OWNER    engine: its own, on movable raw memory. vidmm: the manager's. Default: engine.
)";

void print_cache(const char* label, const CacheFigures& cache) {
    std::printf("%-12s %" PRIu64 " hits, %" PRIu64 " made, %" PRIu64 " ended with their storage\n",
                label, cache.hits, cache.made, cache.ended);
}

scene::Outcome draw(const scene::Gallery& gallery, const scene::Options& options,
                    const scene::FrameSink& sink) {
    using scene::mib;
    const Report report =
        tour(gallery, options.settings, options.chosen == 0 ? own_objects : vidmm_objects, sink);
    print_memory(report, options.settings);
    std::printf("Paging       %.1f MiB in, %.1f MiB out, %.1f MiB compacted\n",
                mib(report.stats.paged_in_bytes), mib(report.stats.paged_out_bytes),
                mib(report.stats.compacted_bytes));
    std::printf("Residency    %.0f%% of the movable bytes that frames used were in video memory\n",
                100 * mib(report.used_video_bytes) / mib(report.used_bytes));
    print_cache("Framebuffers", report.framebuffers);
    print_cache("Descriptors", report.descriptor_sets);
    std::printf("Work         %" PRIu64 " frames, %" PRIu64 " textures streamed\n", report.frames,
                report.streamed_textures);
    return static_cast<const scene::Outcome&>(report);
}

}  // namespace
}  // namespace engine

int main(int argc, char** argv) {
    return scene::run_command(
        {"engine", engine::kHelp, {"objects", {"engine", "vidmm"}}, engine::draw}, argc, argv);
}
