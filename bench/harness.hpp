// How contenders are timed, and how the figures are reported.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace vidmm::bench {

inline constexpr uint64_t KiB = 1024;
inline constexpr uint64_t MiB = 1024 * KiB;
inline constexpr uint64_t GiB = 1024 * MiB;

enum class Clock {
    thread,  // CPU time, which other programs disturb less. For one thread that never waits.
    wall,
};

[[nodiscard]] double now_ns(Clock clock);

// It reorders the values.
[[nodiscard]] double quantile(std::vector<double>& values, double fraction);

struct Contender {
    std::string name;
    // Does a round of work, and returns how many operations that was.
    std::function<uint64_t()> round;
    // If set, runs before each round and is not timed.
    std::function<void()> prepare;
};

// Lower is better.
struct Score {
    std::string name;
    double value = 0;
};

[[nodiscard]] Score best(std::span<const Score> scores);

struct Figure {
    const char* key;
    double value = 0;
    const char* unit = "x";
    std::optional<double> at_least;
    std::optional<double> at_most;
};

// One run of the program: its options, and the figures so far.
class Run {
public:
    bool quick = false;  // Only shows that everything runs.
    std::vector<std::string> traces;

    // Runs the contenders in turns after a warm-up. Gives each one's median, in nanoseconds for an
    // operation. A contender sits out once it has taken its allowance: one of VMA's strategies
    // slows a hundredfold as it fragments.
    [[nodiscard]] std::vector<Score> race(const std::vector<Contender>& contenders,
                                          Clock clock = Clock::thread,
                                          double allowance_seconds = 4) const;

    // Prints a row of the table, with the scores that it rests on beneath.
    void report(const Figure& figure, std::span<const Score> scores = {}, const char* unit = "ns");
    // Reports how many times better the first score is than the best of the others.
    void report_ratio(const char* key, std::optional<double> at_least,
                      std::span<const Score> scores, const char* unit = "ns");

    void write_json(const std::string& path) const;

private:
    std::vector<Figure> figures_;
};

// A workload passes the call of interest through one of these two.
struct Untimed {
    template <class Call>
    void operator()(const Call& call) const {
        call();
    }
};

class Latencies {
public:
    template <class Call>
    void operator()(const Call& call) {
        const double start = now_ns(Clock::wall);
        call();
        samples_.push_back(now_ns(Clock::wall) - start);
    }

    // In nanoseconds, with one reading of the clock included.
    [[nodiscard]] double percentile(double percent);

private:
    std::vector<double> samples_;
};

// The benchmarks.
void memory(Run& run);
void memory_on_two_threads(Run& run);
void mixed_memory(Run& run);
void bookkeeping(Run& run);
void discards(Run& run);
void uses(Run& run);
void paging(Run& run);
void idle_scaling(Run& run);
void footprint(Run& run);
void command_stream(Run& run);
void buffer_lives(Run& run);
void image_lives(Run& run);
void unique_image_lives(Run& run);
void maintain_spread(Run& run);
void page_in_scaling(Run& run);
void pinned_create_scaling(Run& run);
void hand_over_scaling(Run& run);
void set_add_scaling(Run& run);
void random_discard_scaling(Run& run);
void pending_offer_scaling(Run& run);
void budget_halving_scaling(Run& run);
void relocation_scaling(Run& run);
void layer_costs(Run& run);

}  // namespace vidmm::bench
