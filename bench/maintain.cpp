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

// Random buffers of a world of 125% of the budget come into view for ten frames each, so every
// frame pages. A few are replaced in each frame. Returns the CPU time of each vidmm_maintain.
std::vector<double> play(const Run& run, const Program& program) {
    constexpr size_t kInView = 1000;
    constexpr size_t kStep = 100;  // That come into view in a frame.
    constexpr size_t kReplaced = 10;
    const size_t frames = run.quick ? 50 : 5000;

    const Device device(Path::phantom);
    vidmm_manager_desc desc = with_budget(device);
    desc.move_limit = program.move_limit;
    Population world(desc, device, many_resources(run), 1.25, program.residence);
    Subject& subject = world.subject;
    const size_t first = world.buffers.size() / kStep;  // Frames of warm-up.
    std::vector<size_t> path((first + frames) * kStep + kInView);
    std::mt19937 random(1);
    std::ranges::generate(path, [&] { return random() % world.buffers.size(); });
    const auto at = [&](size_t place) -> vidmm_resource& { return world.buffers[path[place]]; };
    std::vector<double> times;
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
        const double before = now_ns(Clock::thread);
        subject.maintain();
        if (frame >= first) times.push_back(now_ns(Clock::thread) - before);
    }
    return times;
}

// Each play does the same work in the same frame, and an interrupt falls on another.
std::vector<double> least_of_two_plays(const Run& run, const Program& program) {
    std::vector<double> times = play(run, program);
    std::ranges::transform(times, play(run, program), times.begin(), std::ranges::min);
    return times;
}

}  // namespace

void maintain_spread(Run& run) {
    double worst = 0;
    std::vector<Score> scores;
    for (const Program& program :
         {Program{"required", VIDMM_REQUIRED}, Program{"preferred", VIDMM_PREFERRED},
          Program{"touched ahead", VIDMM_PREFERRED, true},
          Program{"with a move limit", VIDMM_PREFERRED, false, 8 * MiB}}) {
        std::vector<double> times = least_of_two_plays(run, program);
        const double median = quantile(times, 0.5);
        const double tail = quantile(times, 0.999);
        scores.insert(scores.end(), {{fmt::format("{}, median", program.name), median},
                                     {fmt::format("{}, 99.9th percentile", program.name), tail}});
        worst = std::max(worst, tail / median);
    }
    run.report({.key = "maintain_p999_vs_median", .value = worst, .at_most = 5}, scores);
}

}  // namespace vidmm::bench
