// Compares the eviction policies with ideal ones that know the future.
#include <fmt/format.h>
#include <fmt/os.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <span>

#include "ideal.hpp"
#include "trace/replay/budget.hpp"
#include "traffic.hpp"

namespace {

using namespace vidmm::bench;

constexpr uint64_t kMiB = 1 << 20;

double ratio(uint64_t bytes, uint64_t to) {
    return static_cast<double>(bytes) / static_cast<double>(std::max<uint64_t>(to, 1));
}

Workload with_budget(Workload work, uint64_t bytes) {
    work.budget = bytes;
    work.name += fmt::format(" in {:.4g} MiB", ratio(bytes, kMiB));
    return work;
}

// Multiples of an ideal policy's bytes. A multiple of next to nothing says little.
struct Scale {
    uint64_t ideal;
    uint64_t budget;

    [[nodiscard]] bool counts() const { return ideal > 2 * budget; }
    [[nodiscard]] std::string operator()(uint64_t bytes) const {
        return ideal < budget ? fmt::format("{:.1f} MiB", ratio(bytes, kMiB))
                              : fmt::format("{:.2f}", ratio(bytes, ideal));
    }
};

class GeometricMean {
public:
    void add(double value) {
        log_sum_ += std::log(value);
        ++count_;
    }
    [[nodiscard]] double value() const { return std::exp(log_sum_ / std::max(count_, 1)); }

private:
    double log_sum_ = 0;
    int count_ = 0;
};

void print_bus_table(const std::vector<Workload>& workloads) {
    fmt::print(
        "Bus bytes of preferred resources, as multiples of the oracle's:\n\n"
        "| Workload | Oracle, in budgets | First uses | `lru` | `adaptive` | Moved |\n"
        "|---|---|---|---|---|---|\n");
    GeometricMean mean;
    for (const Workload& work : workloads) {
        const Scale scale{oracle_bytes(work), work.budget};
        const auto [adaptive, moved] = bus_traffic(work, VIDMM_POLICY_ADAPTIVE);
        fmt::print("| {} | {:.1f} | {} | {} | {} | {} |\n", work.name,
                   ratio(scale.ideal, work.budget), scale(work.referenced_bytes()),
                   scale(bus_traffic(work, VIDMM_POLICY_LRU).bytes), scale(adaptive), scale(moved));
        if (scale.counts()) mean.add(ratio(adaptive, scale.ideal));
    }
    fmt::print(
        "\nWhere the oracle moves more than two budgets, the geometric mean of `adaptive` is "
        "{:.2f}.\n\n",
        mean.value());
}

void print_required_table(const std::vector<Workload>& workloads) {
    fmt::print(
        "Misses of required resources, as multiples of Belady's:\n\n"
        "| Workload | Belady, in budgets | Batch Belady | Ideal LRU | `lru` | `adaptive` "
        "| Moved |\n|---|---|---|---|---|---|---|\n");
    GeometricMean mean;
    GeometricMean batch_mean;
    for (const Workload& work : workloads) {
        const Scale scale{belady_misses(work), work.budget};
        const uint64_t batch_belady = batch_belady_misses(work);
        const auto [adaptive, moved] = required_traffic(work, VIDMM_POLICY_ADAPTIVE);
        fmt::print(
            "| {} | {:.1f} | {} | {} | {} | {} | {} |\n", work.name,
            ratio(scale.ideal, work.budget), scale(batch_belady), scale(ideal_lru_misses(work)),
            scale(required_traffic(work, VIDMM_POLICY_LRU).bytes), scale(adaptive), scale(moved));
        if (!scale.counts()) continue;
        mean.add(ratio(adaptive, scale.ideal));
        batch_mean.add(ratio(adaptive, batch_belady));
    }
    fmt::print(
        "\nWhere Belady misses more than two budgets, the geometric mean of `adaptive` is {:.2f}, "
        "or {:.2f} times\nbatch Belady. Moved is what `adaptive` copied within video memory.\n",
        mean.value(), batch_mean.value());
}

// Bus bytes on a logarithmic scale, against budgets from 20% to 60% of the bytes referenced.
void write_plot(const Workload& whole, const std::string& path) {
    struct Curve {
        const char* name;
        const char* colour;
        uint64_t (*bytes)(const Workload&);
    };
    const std::array<Curve, 3> curves{{
        {"lru", "#d55e00",
         [](const Workload& work) { return bus_traffic(work, VIDMM_POLICY_LRU).bytes; }},
        {"adaptive", "#0072b2",
         [](const Workload& work) { return bus_traffic(work, VIDMM_POLICY_ADAPTIVE).bytes; }},
        {"oracle", "#555555", oracle_bytes},
    }};
    const auto x_of = [](int percent) { return 90 + 12 * (percent - 20); };
    const auto y_of = [](double mebibytes) {
        return 300 - 55 * std::log10(std::max(mebibytes, 1.0));
    };
    auto out = fmt::output_file(path);
    out.print(
        "<svg xmlns='http://www.w3.org/2000/svg' width='600' height='350' font-family='sans-serif' "
        "font-size='13'>\n"
        "<rect width='600' height='350' fill='white'/>\n"
        "<text x='330' y='340' text-anchor='middle'>Budget, as a share of the bytes that draws "
        "name</text>\n"
        "<text transform='translate(16 165) rotate(-90)' text-anchor='middle'>Bus bytes, "
        "MiB</text>\n");
    for (int mebibytes = 1; mebibytes <= 100'000; mebibytes *= 10) {
        out.print(
            "<path d='M90 {0:.0f}H570' stroke='#ddd'/><text x='82' y='{0:.0f}' dy='4' "
            "text-anchor='end'>{1}</text>\n",
            y_of(mebibytes), mebibytes);
    }
    for (int percent = 20; percent <= 60; percent += 10) {
        out.print("<text x='{}' y='320' text-anchor='middle'>{}%</text>\n", x_of(percent), percent);
    }
    int legend_y = 26;
    for (const Curve& curve : curves) {
        out.print("<text x='500' y='{}' fill='{}'>{}</text>\n", legend_y += 16, curve.colour,
                  curve.name);
        out.print("<polyline fill='none' stroke-width='2' stroke='{}' points='", curve.colour);
        for (int percent = 20; percent <= 60; percent += 5) {
            const uint64_t budget = whole.referenced_bytes() / 100 * static_cast<uint64_t>(percent);
            out.print("{},{:.1f} ", x_of(percent),
                      y_of(ratio(curve.bytes(with_budget(whole, budget)), kMiB)));
        }
        out.print("'/>\n");
    }
    out.print("</svg>\n");
}

int compare(int argc, char** argv) {
    CLI::App app("Compares the eviction policies with ideal ones that know the future.");
    uint64_t seed = 1;
    std::vector<std::vector<std::string>> games;
    std::string plot;
    bool with_others = false;
    app.add_option("--game", games,
                   "A trace and its budgets, in place of the demo's: sizes, or percentages of the "
                   "bytes that its draws name. It may be repeated.");
    app.add_option("--seed", seed, "Of the synthetic workloads");
    app.add_flag("--others", with_others, "Further synthetic workloads, in place of the usual");
    app.add_option("--plot", plot, "Write an SVG of bus bytes against budget for the first trace");
    CLI11_PARSE(app, argc, argv);
    if (games.empty() && !with_others) games.push_back({VIDMM_DEMO_TRACE, "102MiB", "73MiB"});

    std::vector<Workload> workloads = with_others ? other_workloads(seed) : usual_workloads(seed);
    for (const std::vector<std::string>& game : games) {
        if (game.size() < 2) throw std::runtime_error("--game takes a trace and a budget");
        const Workload whole = trace_workload(game[0]);
        for (const std::string& text : std::span(game).subspan(1)) {
            const auto budget = vidmm::trace::replay::parse_budget(text);
            if (!budget) throw std::runtime_error("--game: " + text + " is no size or percentage");
            workloads.push_back(with_budget(whole, budget->bytes(whole.referenced_bytes())));
        }
        if (!plot.empty()) write_plot(whole, std::exchange(plot, {}));
    }
    print_bus_table(workloads);
    print_required_table(workloads);
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        return compare(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
