#include "workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>
#include <unordered_map>
#include <utility>

#include "trace/reader.hpp"

namespace vidmm::bench {
namespace {

constexpr uint64_t kBudget = 256ULL << 20;
constexpr uint32_t kFrames = 300;
constexpr size_t kSubmissionsPerFrame = 6;

class Builder {
public:
    // The resources add up to `share` of the budget, with sizes spread evenly over the octaves.
    Builder(std::string name, double share, uint64_t seed)
        : random(seed), work_{std::move(name), kBudget} {
        std::uniform_real_distribution<double> octaves(std::log2(16 << 10),
                                                       std::log2(kBudget / 128));
        for (double total = 0; total < share * kBudget;) {
            work_.sizes.push_back(static_cast<uint64_t>(std::exp2(octaves(random))) &
                                  ~uint64_t{255});
            total += static_cast<double>(work_.sizes.back());
        }
    }

    [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(work_.sizes.size()); }

    // From `first` on, and round the end, until they add up to `share` of the budget.
    [[nodiscard]] std::vector<uint32_t> stretch(uint32_t first, double share) const {
        std::vector<uint32_t> resources;
        for (double total = 0; total < share * kBudget && resources.size() < count(); ++first) {
            resources.push_back(first % count());
            total += static_cast<double>(work_.sizes[resources.back()]);
        }
        return resources;
    }

    void add_frame(const std::vector<uint32_t>& uses) {
        for (size_t part = 0; part < kSubmissionsPerFrame; ++part) {
            std::vector<uint32_t>& referenced = work_.submissions.emplace_back().referenced;
            for (size_t i = uses.size() * part / kSubmissionsPerFrame;
                 i < uses.size() * (part + 1) / kSubmissionsPerFrame; ++i) {
                if (std::ranges::find(referenced, uses[i]) == referenced.end())
                    referenced.push_back(uses[i]);
            }
        }
        work_.submissions.back().ends_frame = true;
    }

    Workload take() { return std::move(work_); }

    std::mt19937_64 random;

private:
    Workload work_;
};

Workload cycle(double share, uint64_t seed) {
    Builder builder(fmt::format("cycle of {:.0f}%", 100 * share), share, seed);
    for (uint32_t frame = 0; frame < kFrames; ++frame) builder.add_frame(builder.stretch(0, share));
    return builder.take();
}

// It wanders back and forth along a world of four budgets.
Workload camera(double share, uint64_t seed) {
    Builder builder(fmt::format("camera seeing {:.0f}%", 100 * share), 4, seed);
    std::normal_distribution<double> push(0, builder.count() / 1000.0);
    double position = 1000.0 * builder.count();
    double speed = 0;
    for (uint32_t frame = 0; frame < kFrames; ++frame) {
        speed = 0.95 * speed + push(builder.random);
        position += speed;
        const double sweep = builder.count() / 4.0 * std::sin(frame / 16.0);
        builder.add_frame(builder.stretch(static_cast<uint32_t>(position + sweep), share));
    }
    return builder.take();
}

// It sees 40% of the budget, and goes round a world of 150% in 40 frames.
Workload track(uint64_t seed) {
    Builder builder("camera on a track", 1.5, seed);
    for (uint32_t frame = 0; frame < kFrames; ++frame)
        builder.add_frame(builder.stretch(frame * builder.count() / 40, 0.4));
    return builder.take();
}

// Levels of `share` each, around a common 20%.
Workload levels(uint32_t count, double share, bool are_in_rotation, uint64_t seed) {
    Builder builder(are_in_rotation ? "levels in rotation" : "switching levels",
                    0.2 + share * count, seed);
    const std::vector<uint32_t> common = builder.stretch(0, 0.2);
    const auto first = static_cast<uint32_t>(common.size());
    for (uint32_t frame = 0, turn = 0; frame < kFrames; ++turn) {
        const auto level =
            static_cast<uint32_t>((are_in_rotation ? turn : builder.random()) % count);
        std::vector<uint32_t> uses = common;
        for (uint32_t i = 0; i < (builder.count() - first) / count; ++i) {
            uses.push_back(first + i * count + level);
        }
        for (uint64_t stay = 5 + builder.random() % 20; stay > 0; --stay, ++frame)
            builder.add_frame(uses);
    }
    return builder.take();
}

Workload zipf(uint64_t seed) {
    Builder builder("Zipf", 3, seed);
    std::vector<double> weights(builder.count());
    for (size_t rank = 0; rank < weights.size(); ++rank)
        weights[rank] = 1 / static_cast<double>(rank + 1);
    std::discrete_distribution<uint32_t> pick(weights.begin(), weights.end());
    std::vector<uint32_t> uses(builder.count() / 4);
    for (uint32_t frame = 0; frame < kFrames; ++frame) {
        std::ranges::generate(uses, [&] { return pick(builder.random); });
        builder.add_frame(uses);
    }
    return builder.take();
}

}  // namespace

uint64_t Workload::referenced_bytes() const {
    std::vector<uint64_t> uncounted = sizes;
    uint64_t bytes = 0;
    for (const Submission& submission : submissions) {
        for (const uint32_t resource : submission.referenced)
            bytes += std::exchange(uncounted[resource], 0);
    }
    return bytes;
}

std::vector<Workload> usual_workloads(uint64_t seed) {
    return {cycle(1.25, seed), camera(1.15, seed), levels(5, 0.6, false, seed), zipf(seed)};
}

std::vector<Workload> other_workloads(uint64_t seed) {
    return {cycle(1.1, seed), cycle(2, seed), camera(0.7, seed), track(seed),
            levels(4, 0.3, true, seed)};
}

Workload trace_workload(const std::string& path) {
    const std::string file = std::filesystem::path(path).filename().string();
    Workload work{.name = file.substr(0, file.find('.')), .trace = path};
    std::unordered_map<trace::Id, uint32_t> numbers;
    Submission open;
    trace::Reader reader(path);
    const auto reference = [&](std::span<const trace::Id> ids) {
        for (const trace::Id id : ids) {
            const auto& resource = *reader.validator().find(id);
            if (resource.dynamic) continue;
            const auto [known, is_new] =
                numbers.emplace(id, static_cast<uint32_t>(work.sizes.size()));
            if (is_new) work.sizes.push_back(resource.bytes);
            if (std::ranges::find(open.referenced, known->second) == open.referenced.end())
                open.referenced.push_back(known->second);
        }
    };
    const auto submit = [&](bool ends_frame) {
        open.ends_frame = ends_frame;
        work.submissions.push_back(std::exchange(open, {}));
    };
    const auto destroy = [&](const trace::Destroy& ended) {
        const auto known = numbers.extract(ended.id);
        if (!known) return;
        const bool is_referenced =
            std::ranges::find(open.referenced, known.mapped()) != open.referenced.end();
        (is_referenced ? open : work.submissions.back()).destroyed.push_back(known.mapped());
    };
    while (const trace::Event* event = reader.next()) {
        std::visit(trace::Overloaded{
                       [&](const trace::Use& use) { reference(use.read), reference(use.write); },
                       [&](const trace::Submit&) { submit(false); },
                       [&](const trace::Frame&) { submit(true); }, destroy, [](const auto&) {}},
                   *event);
    }
    return work;
}

}  // namespace vidmm::bench
