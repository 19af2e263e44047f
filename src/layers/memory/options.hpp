// What the user has asked of the layer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vidmm::layers::memory {

// Each does what the one before it does, and more.
enum class Tier : uint8_t { off, spill, buffers, all };
constexpr std::array<std::string_view, 4> kTierNames{"off", "spill", "buffers", "all"};

inline std::string name_of(Tier tier) {
    return std::string(kTierNames[static_cast<size_t>(tier)]);
}

struct Options {
    // Throws if a variable has a bad value.
    static Options from_environment();

    std::optional<Tier> tier;  // Empty for `auto`.
    uint64_t budget = 0;       // Bytes; 0 for none.
    bool is_stressed = false;
    std::string trace_path;
    std::string stats_path;
};

}  // namespace vidmm::layers::memory
