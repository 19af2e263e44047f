// Compares the eviction policies with an ideal LRU and with Belady's.
#include <fmt/format.h>
#include <fmt/os.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "misses.hpp"

namespace {

using namespace vidmm::bench;

double ratio(uint64_t bytes, uint64_t to) {
    return static_cast<double>(bytes) / static_cast<double>(std::max<uint64_t>(to, 1));
}

Workload with_budget(Workload work, double share) {
    work.budget = static_cast<uint64_t>(share * static_cast<double>(work.budget));
    return work;
}

void print_table(const std::vector<Workload>& workloads) {
    fmt::print(
        "| Workload | Belady, in budgets | Batch Belady | Ideal LRU | `lru` | `adaptive` "
        "| Moved |\n|---|---|---|---|---|---|---|\n");
    double log_sum = 0;
    double batch_log_sum = 0;
    int heavy = 0;
    for (const Workload& work : workloads) {
        const uint64_t belady = belady_misses(work);
        const uint64_t batch_belady = belady_misses(work, true);
        const auto [adaptive, moved] = vidmm_traffic(work, VIDMM_POLICY_ADAPTIVE);
        // A multiple of next to nothing says little.
        const auto cell = [&](uint64_t bytes) {
            return belady < work.budget ? fmt::format("{:.1f} MiB", ratio(bytes, 1 << 20))
                                        : fmt::format("{:.2f}", ratio(bytes, belady));
        };
        fmt::print("| {} | {:.1f} | {} | {} | {} | {} | {} |\n", work.name,
                   ratio(belady, work.budget), cell(batch_belady), cell(ideal_lru_misses(work)),
                   cell(vidmm_traffic(work, VIDMM_POLICY_LRU).missed), cell(adaptive), cell(moved));
        if (belady <= 2 * work.budget) continue;
        log_sum += std::log(ratio(adaptive, belady));
        batch_log_sum += std::log(ratio(adaptive, batch_belady));
        ++heavy;
    }
    fmt::print(
        "\nFigures with no unit are multiples of Belady's misses. Moved is what `adaptive` copied "
        "within\nvideo memory. Where Belady misses more than two budgets, the geometric mean of "
        "`adaptive` is\n{:.2f} times Belady and {:.2f} times batch Belady.\n",
        std::exp(log_sum / std::max(heavy, 1)), std::exp(batch_log_sum / std::max(heavy, 1)));
}

// Misses on a logarithmic scale, against budgets from 20% to 60% of the bytes referenced.
void write_plot(const Workload& whole, const std::string& path) {
    struct Curve {
        const char* name;
        const char* colour;
        uint64_t (*misses)(const Workload&);
    };
    const std::array<Curve, 3> curves{{
        {"lru", "#d55e00",
         [](const Workload& work) { return vidmm_traffic(work, VIDMM_POLICY_LRU).missed; }},
        {"adaptive", "#0072b2",
         [](const Workload& work) { return vidmm_traffic(work, VIDMM_POLICY_ADAPTIVE).missed; }},
        {"Belady", "#555555", [](const Workload& work) { return belady_misses(work); }},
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
        "<text transform='translate(16 165) rotate(-90)' text-anchor='middle'>Paged in, "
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
            out.print("{},{:.1f} ", x_of(percent),
                      y_of(ratio(curve.misses(with_budget(whole, percent / 100.0)), 1 << 20)));
        }
        out.print("'/>\n");
    }
    out.print("</svg>\n");
}

int compare(int argc, char** argv) {
    CLI::App app("Compares the eviction policies with an ideal LRU and with Belady's.");
    uint64_t seed = 1;
    std::vector<std::string> traces{VIDMM_DEMO_TRACE};
    std::vector<int> percents{35};
    std::string plot;
    bool with_laps = false;
    app.add_option("traces", traces, "Traces to use in place of the demo's");
    app.add_option("--seed", seed, "Of the synthetic workloads");
    app.add_option("--percent", percents,
                   "Budgets for the traces, of the bytes that their draws name")
        ->check(CLI::Range(1, 100));
    app.add_flag("--laps", with_laps,
                 "Cycles longer than a frame, in place of the usual workloads");
    app.add_option("--plot", plot, "Write an SVG of misses against budget for the first trace");
    CLI11_PARSE(app, argc, argv);

    std::vector<Workload> workloads = with_laps ? lap_workloads(seed) : synthetic_workloads(seed);
    for (const std::string& path : traces) {
        const Workload whole = trace_workload(path);
        for (const int percent : percents) {
            workloads.push_back(with_budget(whole, percent / 100.0));
            workloads.back().name += fmt::format(" at {}%", percent);
        }
        if (!plot.empty()) write_plot(whole, std::exchange(plot, {}));
    }
    print_table(workloads);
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
