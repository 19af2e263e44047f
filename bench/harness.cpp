#include "harness.hpp"

#include <fmt/core.h>
#include <fmt/os.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

namespace vidmm::bench {
namespace {

constexpr size_t kWarmUpRounds = 3;
constexpr size_t kRounds = 21;

std::string verdict(const Figure& figure) {
    const auto word = [](bool met) { return met ? "met" : "MISSED"; };
    if (figure.at_least) {
        return fmt::format("   at least {:<5} {}", *figure.at_least,
                           word(figure.value >= *figure.at_least));
    }
    if (figure.at_most) {
        return fmt::format("   at most {:<6} {}", *figure.at_most,
                           word(figure.value <= *figure.at_most));
    }
    return "";
}

}  // namespace

double quantile(std::vector<double>& values, double fraction) {
    const auto nth =
        values.begin() + static_cast<ptrdiff_t>(fraction * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), nth, values.end());
    return *nth;
}

double now_ns(Clock clock) {
    timespec time{};
    clock_gettime(clock == Clock::thread ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

Score best(std::span<const Score> scores) {
    return *std::min_element(scores.begin(), scores.end(),
                             [](const Score& a, const Score& b) { return a.value < b.value; });
}

std::vector<Score> Run::race(const std::vector<Contender>& contenders, Clock clock,
                             double allowance_seconds) const {
    std::vector<std::vector<double>> times(contenders.size());
    std::vector<double> spent(contenders.size());
    for (size_t round = 0; round < (quick ? 1 : kWarmUpRounds + kRounds); ++round) {
        for (size_t turn = 0; turn < contenders.size(); ++turn) {
            const size_t index = (round + turn) % contenders.size();
            if (spent[index] > allowance_seconds * 1e9) continue;
            const double before = now_ns(clock);
            if (contenders[index].prepare) contenders[index].prepare();
            const double start = now_ns(clock);
            const auto operations = static_cast<double>(contenders[index].round());
            const double elapsed = now_ns(clock) - start;
            spent[index] += start - before + elapsed;
            // A round of the warm-up counts only if no other follows it.
            if (round <= kWarmUpRounds) times[index].clear();
            times[index].push_back(elapsed / operations);
        }
    }
    std::vector<Score> scores;
    for (size_t i = 0; i < contenders.size(); ++i) {
        scores.push_back({contenders[i].name, quantile(times[i], 0.5)});
    }
    return scores;
}

void Run::report(const Figure& figure, std::span<const Score> scores, const char* unit) {
    figures_.push_back(figure);
    fmt::print("{:<50} {:>9.2f} {:<2}{}\n", figure.key, figure.value, figure.unit, verdict(figure));
    for (const Score& score : scores) {
        fmt::print("    {:<46} {:>9.1f} {}\n", score.name, score.value, unit);
    }
    std::fflush(stdout);
}

void Run::report_ratio(const char* key, std::optional<double> at_least,
                       std::span<const Score> scores, const char* unit) {
    const double ratio = best(scores.subspan(1)).value / scores.front().value;
    report({.key = key, .value = ratio, .at_least = at_least}, scores, unit);
}

void Run::write_json(const std::string& path) const {
    auto file = fmt::output_file(path);
    const char* separator = "{";
    for (const Figure& figure : figures_) {
        file.print("{}\n  \"{}\": {:.3f}", separator, figure.key, figure.value);
        separator = ",";
    }
    file.print("\n}}\n");
    file.close();
}

double Latencies::percentile(double percent) {
    return quantile(samples_, percent / 100);
}

}  // namespace vidmm::bench
