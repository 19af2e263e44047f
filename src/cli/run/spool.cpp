#include "cli/run/spool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

namespace vidmm::cli {
namespace {

constexpr std::array kStatisticKeys{"submissions",   "budget_bytes",   "peak_local_bytes",
                                    "spilled_bytes", "paged_in_bytes", "paged_out_bytes"};

// Returns the size that is left.
uint64_t drop_cut_line(const std::filesystem::path& path) {
    const uint64_t size = file_size(path);
    std::ifstream file(path, std::ios::binary);
    uint64_t whole = size;
    while (whole > 0 && file.seekg(static_cast<std::streamoff>(whole - 1)).get() != '\n') --whole;
    if (whole != size) resize_file(path, whole);
    return whole;
}

}  // namespace

Spool::Spool() {
    const char* chosen = std::getenv("TMPDIR");
    // The program may change its directory.
    const auto parent = std::filesystem::absolute(chosen != nullptr && *chosen ? chosen : "/tmp");
    std::string name = parent / "vidmm-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(),
                                "cannot make a temporary folder in " + parent.string());
    }
    folder_ = name;
}

Spool::~Spool() {
    std::error_code ignored;
    remove_all(folder_, ignored);
}

std::string Spool::statistics_path() const {
    return folder_ / "statistics.json";
}

std::string Spool::trace_path() const {
    return folder_ / "trace.jsonl";
}

std::vector<std::filesystem::path> Spool::files(const char* extension) const {
    std::vector<std::filesystem::path> found;
    std::error_code ignored;
    for (const auto& file : std::filesystem::directory_iterator(folder_, ignored)) {
        if (file.path().extension() == extension) found.push_back(file.path());
    }
    return found;
}

RunStatistics Spool::statistics() const {
    RunStatistics result;
    nlohmann::ordered_json sums;
    for (const char* key : kStatisticKeys) sums[key] = uint64_t{0};
    for (const std::filesystem::path& path : files(".json")) {
        ++result.devices;
        const auto device = nlohmann::json::parse(std::ifstream(path), nullptr, false);
        const auto is_there = [&](const char* key) {
            return device.contains(key) && device[key].is_number_unsigned();
        };
        if (!std::ranges::all_of(kStatisticKeys, is_there)) {
            fmt::print(stderr, "vidmm: the statistics of one device are cut short, and left out\n");
            continue;
        }
        for (const char* key : kStatisticKeys) {
            sums[key] = sums[key].get<uint64_t>() + device[key].get<uint64_t>();
        }
        result.largest_budget =
            std::max(result.largest_budget, device["budget_bytes"].get<uint64_t>());
    }
    result.sums = sums.dump(2) + '\n';
    return result;
}

std::vector<std::string> Spool::finish_traces() const {
    std::vector<std::pair<uint64_t, std::string>> sized;
    for (const std::filesystem::path& path : files(".jsonl")) {
        if (const uint64_t size = drop_cut_line(path)) sized.emplace_back(size, path);
    }
    std::ranges::sort(sized, std::greater());
    std::vector<std::string> traces;
    traces.reserve(sized.size());
    for (auto& [size, path] : sized) traces.push_back(std::move(path));
    return traces;
}

}  // namespace vidmm::cli
