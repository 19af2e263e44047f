// Whether the work of vidmm_maintain is spread evenly over the frames, under steady pressure.
#include <fmt/core.h>

#include "population.hpp"

namespace vidmm::bench {
namespace {

struct Program {
    const char* name;
    vidmm_residence residence;
    bool touches_ahead = false;
    uint64_t move_limit = 0;
};

// A camera moves through a world of 125% of the budget, and a few buffers are replaced in each
// frame. Returns the CPU time of each vidmm_maintain.
Latencies play(const Run& run, const Program& program) {
    constexpr size_t kInView = 1000;
    constexpr size_t kStep = 100;  // That come into view in a frame.
    constexpr size_t kReplaced = 10;
    const size_t frames = run.quick ? 50 : 5000;

    const Device device(Path::phantom);
    vidmm_manager_desc desc = with_budget(device);
    desc.move_limit = program.move_limit;
    Population world(desc, device, many_resources(run), 1.25, program.residence);
    Subject& subject = world.subject;
    const auto at = [&](size_t place) -> vidmm_resource& {
        return world.buffers[place % world.buffers.size()];
    };
    Latencies latencies(Clock::thread);
    // The first lap is the warm-up.
    const size_t first = world.buffers.size() / kStep;
    for (size_t frame = 0; frame < first + frames; ++frame) {
        const size_t start = frame * kStep;
        for (size_t i = 0; i < kReplaced; ++i) {
            vidmm_resource& buffer = at(start + kInView - 1 - i);
            check(vidmm_destroy(subject.mm, buffer));
            buffer = subject.create_buffer(world.mean_size, kStorageUsage,
                                           {.residence = program.residence});
        }
        for (size_t i = 0; i < kInView; ++i) subject.use(at(start + i), VIDMM_READ);
        subject.submit();
        for (size_t i = 0; i < kStep && program.touches_ahead; ++i)
            check(vidmm_touch(subject.mm, 1, &at(start + kInView + i)));
        subject.pace();
        frame < first ? subject.maintain() : latencies([&] { subject.maintain(); });
    }
    return latencies;
}

}  // namespace

void maintain_spread(Run& run) {
    double worst = 0;
    std::vector<Score> scores;
    for (const Program& program :
         {Program{"required", VIDMM_REQUIRED}, Program{"preferred", VIDMM_PREFERRED},
          Program{"touched ahead", VIDMM_PREFERRED, true},
          Program{"with a move limit", VIDMM_PREFERRED, false, 8 * MiB}}) {
        Latencies latencies = play(run, program);
        const double median = latencies.percentile(50);
        const double tail = latencies.percentile(99.9);
        scores.insert(scores.end(), {{fmt::format("{}, median", program.name), median},
                                     {fmt::format("{}, 99.9th percentile", program.name), tail}});
        worst = std::max(worst, tail / median);
    }
    run.report({.key = "maintain_p999_vs_median", .value = worst, .at_most = 5}, scores);
}

}  // namespace vidmm::bench
