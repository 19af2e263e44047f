// Creating and destroying: each step destroys a random one of the live objects and makes another.
#include <algorithm>
#include <barrier>
#include <bit>
#include <cmath>
#include <future>
#include <memory>
#include <random>
#include <thread>
#include <utility>

#include "harness.hpp"
#include "makers.hpp"

namespace vidmm::bench {
namespace {

constexpr size_t kStepsPerFrame = 1000;

// Sizes are spread evenly over their logarithm, as real ones roughly are.
struct Workload {
    uint32_t live = 1000;
    uint32_t min_size = 256;
    uint32_t max_size = 64 * KiB;
    uint32_t min_second = 256;  // Powers of two.
    uint32_t max_second = 256;
    size_t steps_per_round = 50'000;
    bool repeats_shapes = true;
};

constexpr Workload kTextures{.min_size = 16, .max_size = 128, .min_second = 16, .max_second = 128};

// Every width, height and format in turn. That takes 51 frames, and nothing is kept for so long.
void give_unique_shapes(std::vector<Step>& script, const Workload& work, std::mt19937& random) {
    std::vector<Step> shapes;
    for (const VkFormat format : {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SNORM,
                                  VK_FORMAT_R8G8B8A8_UINT, VK_FORMAT_R8G8B8A8_SRGB}) {
        for (uint32_t width = work.min_size; width <= work.max_size; ++width) {
            for (uint32_t height = work.min_second; height <= work.max_second; ++height)
                shapes.push_back({0, width, height, format});
        }
    }
    std::ranges::shuffle(shapes, random);
    script.resize(script.size() / shapes.size() * shapes.size());
    for (size_t i = 0; i < script.size(); ++i) {
        const Step& shape = shapes[i % shapes.size()];
        script[i] = {script[i].slot, shape.size, shape.second, shape.format};
    }
}

// Several rounds long, so that no contender's branches or free lists can settle into it.
std::vector<Step> make_script(const Workload& work, uint32_t seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> size(std::log2(work.min_size), std::log2(work.max_size));
    std::uniform_int_distribution<int> second(std::countr_zero(work.min_second),
                                              std::countr_zero(work.max_second));
    std::uniform_int_distribution<uint32_t> slot(0, work.live - 1);
    std::vector<Step> script(8 * work.steps_per_round + 2 * size_t{work.live});
    for (Step& step : script) {
        step = {slot(random), static_cast<uint32_t>(std::exp2(size(random))), 1U << second(random)};
    }
    if (!work.repeats_shapes) give_unique_shapes(script, work, random);
    return script;
}

template <class Maker>
class Churn {
public:
    Churn(Maker maker, const Workload& work, uint32_t seed = 1)
        : maker_(std::move(maker)),
          script_(make_script(work, seed)),
          live_(work.live),
          steps_(work.steps_per_round) {
        for (auto& object : live_) maker_.make(next_step(), object);
    }
    // NOLINTNEXTLINE(bugprone-exception-escape): a live object can always be destroyed.
    ~Churn() {
        for (const auto& object : live_) maker_.destroy(object);
    }
    Churn(const Churn&) = delete;
    Churn& operator=(const Churn&) = delete;

    template <class Timer = Untimed>
    uint64_t round(Timer&& timer = {}) {
        for (size_t frame = 0; frame < steps_ / kStepsPerFrame; ++frame) {
            for (size_t i = 0; i < kStepsPerFrame; ++i) {
                const Step& step = next_step();
                auto& object = live_[step.slot];
                maker_.destroy(object);
                timer([&] { maker_.make(step, object); });
            }
            maker_.end_frame();
        }
        return steps_;
    }

    double tail_latency() {
        Latencies latencies;
        for (int i = 0; i < 4; ++i) round(latencies);
        return latencies.percentile(99.9);
    }

private:
    const Step& next_step() {
        if (position_ == script_.size()) position_ = 0;
        return script_[position_++];
    }

    Maker maker_;
    std::vector<Step> script_;
    std::vector<typename Maker::Object> live_;
    size_t steps_;
    size_t position_ = 0;
};

template <class Maker>
Contender churner(const char* name, Maker maker, const Workload& work) {
    return {name, [churn = std::make_shared<Churn<Maker>>(std::move(maker), work)] {
                return churn->round();
            }};
}

Contender vma_churner(const Device& device, const VmaSettings& settings, const Workload& work) {
    return churner(settings.name, VmaMemoryMaker{std::make_shared<Vma>(device, settings)}, work);
}

// Of raw memory, and vidmm first.
std::vector<Contender> churners(const Device& device, const Workload& work) {
    std::vector<Contender> all{
        churner("vidmm", VidmmMemoryMaker{std::make_shared<Subject>(device)}, work)};
    for (const VmaSettings& settings : single_thread_settings()) {
        all.push_back(vma_churner(device, settings, work));
    }
    return all;
}

// Reports the slower of pinned and preferred resources against VMA's best.
template <Kind kind>
void race_lives(Run& run, const char* key, std::optional<double> target, Workload work) {
    const Device device(Path::direct);
    work.live = 4000;
    work.steps_per_round = 20'000;
    const auto ours = [&](const char* name, vidmm_residence residence) {
        return churner(name, VidmmLifeMaker<kind>{std::make_shared<Subject>(device), residence},
                       work);
    };
    std::vector<Contender> contenders{ours("vidmm, pinned", VIDMM_PINNED),
                                      ours("vidmm, preferred", VIDMM_PREFERRED)};
    for (const VmaSettings& settings : single_thread_settings()) {
        contenders.push_back(churner(settings.name, VmaLifeMaker<kind>(device, settings), work));
    }
    const std::vector<Score> scores = run.race(contenders);
    const double ratio =
        best(std::span(scores).subspan(2)).value / std::max(scores[0].value, scores[1].value);
    run.report({.key = key, .value = ratio, .at_least = target}, scores);
}

// A second thread that lasts, as an engine's do.
class Partner {
public:
    Partner() : thread_([this] { serve(); }) {}
    ~Partner() {
        job_ = {};
        barrier_.arrive_and_wait();
        thread_.join();
    }
    Partner(const Partner&) = delete;
    Partner& operator=(const Partner&) = delete;

    // Runs both at once, and adds up their operations.
    uint64_t together(const std::function<uint64_t()>& ours,
                      const std::function<uint64_t()>& theirs) {
        job_ = std::packaged_task<uint64_t()>(theirs);
        std::future<uint64_t> result = job_.get_future();
        barrier_.arrive_and_wait();
        const uint64_t operations = ours();
        return operations + result.get();
    }

private:
    void serve() {
        for (barrier_.arrive_and_wait(); job_.valid(); barrier_.arrive_and_wait()) {
            std::exchange(job_, {})();
        }
    }

    std::barrier<> barrier_{2};
    std::packaged_task<uint64_t()> job_;
    std::thread thread_;
};

template <class Maker>
Contender pair(const char* name, Partner& partner, const Maker& first, const Maker& second) {
    const Workload work{.steps_per_round = 100'000};
    const auto ours = std::make_shared<Churn<Maker>>(first, work, 1);
    std::shared_ptr<Churn<Maker>> theirs;
    const auto start = [&] {
        theirs = std::make_shared<Churn<Maker>>(second, work, 2);
        return 0;
    };
    partner.together([] { return 0; }, start);
    return {name, [&partner, ours, theirs] {
                return partner.together([&] { return ours->round(); },
                                        [&] { return theirs->round(); });
            }};
}

}  // namespace

void memory(Run& run) {
    const Device device(Path::direct);
    run.report_ratio("memory_vs_vma", 5, run.race(churners(device, {})));

    Churn ours(VidmmMemoryMaker{std::make_shared<Subject>(device)}, {});
    const VmaSettings settings = single_thread_settings()[2];
    Churn theirs(VmaMemoryMaker{std::make_shared<Vma>(device, settings)}, {});
    const Score vma{settings.name, theirs.tail_latency()};
    run.report({"create_p999_ns", ours.tail_latency(), "ns"}, {&vma, 1});
}

void memory_on_two_threads(Run& run) {
    using Ours = VidmmMemoryMaker;
    using Theirs = VmaMemoryMaker;
    const Device device(Path::direct);
    Partner partner;
    const auto subject = std::make_shared<Subject>(device);
    std::vector<Contender> contenders{pair("vidmm", partner, Ours{subject}, Ours{subject, false})};
    constexpr auto kMinTime = VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT;
    for (const VmaSettings& settings :
         {VmaSettings{"VMA, a pool for each thread", 0, 0, 0, true},
          VmaSettings{"the same at min time", kMinTime, 0, 0, true}}) {
        const auto vma = std::make_shared<Vma>(device, settings);
        contenders.push_back(pair(settings.name, partner, Theirs{vma}, Theirs{vma}));
    }
    run.report_ratio("memory_2t_vs_vma_split_pools", 10, run.race(contenders, Clock::wall));
}

void mixed_memory(Run& run) {
    const Device device(Path::phantom);
    const Workload work{.live = run.quick ? 10'000U : 100'000U,
                        .max_size = 4 * MiB,
                        .max_second = 64 * KiB,
                        .steps_per_round = 30'000};
    std::vector<Contender> contenders = churners(device, work);
    VmaSettings large = single_thread_settings()[2];
    large.name = "the same at min time, with 1 GiB blocks";
    large.block_size = GiB;
    contenders.push_back(vma_churner(device, large, work));
    const std::vector<Score> scores = run.race(contenders);
    run.report_ratio("mixed_vs_vma", 1.5, scores);
}

void buffer_lives(Run& run) {
    race_lives<Kind::buffer>(run, "life_buffer_vs_vma", 1.8, {});
}

void image_lives(Run& run) {
    race_lives<Kind::image>(run, "life_image_vs_vma", 1.2, kTextures);
}

void unique_image_lives(Run& run) {
    Workload work = kTextures;
    work.repeats_shapes = false;
    race_lives<Kind::image>(run, "life_unique_image_vs_vma", {}, work);
}

}  // namespace vidmm::bench
