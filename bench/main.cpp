#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <exception>
#include <iterator>
#include <string_view>
#include <vector>

#include "device.hpp"
#include "harness.hpp"

namespace vidmm::bench {
namespace {

struct Benchmark {
    std::string_view name;
    void (*measure)(Run&);
    const char* work;
    std::string_view group;  // A filter that selects it together with others.
};

constexpr auto kBenchmarks = std::to_array<Benchmark>({
    {"memory", memory, "Allocate, locate and free 256 B to 64 KiB; 1,000 live, random order"},
    {"memory_2t", memory_on_two_threads, "The same on two threads at once"},
    {"mixed", mixed_memory, "256 B to 4 MiB, aligned up to 64 KiB; 100,000 live, none backed"},
    {"life_buffer", buffer_lives,
     "Create with a name, use, submit and destroy a buffer; 4,000 live", "life"},
    {"life_image", image_lives, "The same for a texture, with its view and first transition",
     "life"},
    {"life_unique_image", unique_image_lives, "The same for textures whose shapes do not repeat",
     "life"},
    {"discard", discards, "A 256 B discard with its write, 1,000 a frame"},
    {"use", uses, "Reference 1,000 of 4,000 resident buffers in a batch"},
    {"paging", paging, "Cycle through twice the budget in 2 MiB buffers; time for 1 MiB moved"},
    {"idle_scaling", idle_scaling, "A frame that pages in 64 buffers, and so evicts others"},
    {"page_in", page_in_scaling, "A frame that pages in a tenth of the resources", "scaling"},
    {"pinned_create", pinned_create_scaling, "Create pinned buffers in a full budget", "scaling"},
    {"hand_over", hand_over_scaling, "Destroy all resources during their ownership transfer",
     "scaling"},
    {"set_add", set_add_scaling, "Add one member to every set, and remove it", "scaling"},
    {"random_discard", random_discard_scaling,
     "Frames that discard a random tenth of the dynamic buffers", "scaling"},
    {"pending_offers", pending_offer_scaling,
     "Create while all other resources have offers pending", "scaling"},
    {"relocation", relocation_scaling, "Frames that page movable raw memory; time for a relocation",
     "scaling"},
    {"halve_budget", budget_halving_scaling, "Halve the budget; time for a resource that leaves",
     "scaling"},
    {"maintain", maintain_spread, "vidmm_maintain among 100,000 buffers, under steady pressure"},
    {"footprint", footprint, "Peak committed memory over a game, without pressure"},
    {"bookkeeping", bookkeeping, "Host memory for each of 100,000 resources"},
    {"async_lock", command_stream,
     "A frame of 500 draws, locked on one thread, recorded on another"},
#ifdef VIDMM_LAYERS
    // Last, since it changes the environment.
    {"layer", layer_costs,
     "What the memory layer adds to a draw with three binds, and to submits of 10 and 1,000 draws"},
#endif
});

int usage() {
    fmt::print(stderr,
               "Usage: vidmm-bench [FILTER] [--output FILE.json] [--trace TRACE]... [--quick]\n\n"
               "--trace names a game for the footprint. --quick only shows that everything runs.\n"
               "FILTER is one of these names, a key that starts with one, or a group:\n");
    for (const Benchmark& benchmark : kBenchmarks) {
        fmt::print(stderr, "  {:<14} {:<7} {}\n", benchmark.name, benchmark.group, benchmark.work);
    }
    return 2;
}

std::vector<Benchmark> select(std::string_view filter) {
    std::vector<Benchmark> members;
    std::ranges::copy_if(kBenchmarks, std::back_inserter(members),
                         [&](const Benchmark& b) { return filter.empty() || b.group == filter; });
    if (!members.empty()) return members;
    // From the end, so that memory_2t is found before memory.
    const auto found = std::find_if(kBenchmarks.rbegin(), kBenchmarks.rend(),
                                    [&](const Benchmark& b) { return filter.starts_with(b.name); });
    if (found == kBenchmarks.rend()) return {};
    return {*found};
}

int run_benchmarks(int argc, char** argv) {
    constexpr std::array<option, 5> kOptions{{{"output", required_argument, nullptr, 'o'},
                                              {"trace", required_argument, nullptr, 't'},
                                              {"quick", no_argument, nullptr, 'q'},
                                              {"help", no_argument, nullptr, 'h'}}};
    Run run;
    std::string output;
    for (int letter = 0; (letter = getopt_long(argc, argv, "h", kOptions.data(), nullptr)) != -1;) {
        switch (letter) {
            case 'o': output = optarg; break;
            case 't': run.traces.emplace_back(optarg); break;
            case 'q': run.quick = true; break;
            case 'h': usage(); return 0;
            default: return usage();
        }
    }
    const std::vector<Benchmark> chosen = select(optind < argc ? argv[optind] : "");
    if (chosen.empty() || argc - optind > 1) return usage();

    fmt::print("vidmm beside VMA {} on {}\n", VIDMM_VMA_VERSION, Device(Path::direct).name());
    if (run.quick) fmt::print("A quick run: these figures mean nothing.\n");
    for (const Benchmark& benchmark : chosen) {
        fmt::print("\n{}\n", benchmark.work);
        benchmark.measure(run);
    }
    if (!output.empty()) run.write_json(output);
    return 0;
}

}  // namespace
}  // namespace vidmm::bench

int main(int argc, char** argv) {
    try {
        return vidmm::bench::run_benchmarks(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "vidmm-bench: %s\n", error.what());
        return 1;
    }
}
