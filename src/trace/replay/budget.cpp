#include "trace/replay/budget.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace vidmm::trace::replay {
namespace {

struct SizeUnit {
    std::string_view name;
    double bytes;
};

constexpr std::array<SizeUnit, 14> kSizeUnits{{
    {"", 1},
    {"b", 1},
    {"k", 0x1p10},
    {"kib", 0x1p10},
    {"kb", 1e3},
    {"m", 0x1p20},
    {"mib", 0x1p20},
    {"mb", 1e6},
    {"g", 0x1p30},
    {"gib", 0x1p30},
    {"gb", 1e9},
    {"t", 0x1p40},
    {"tib", 0x1p40},
    {"tb", 1e12},
}};

}  // namespace

uint64_t BudgetChoice::bytes(uint64_t peak_live_bytes) const {
    const double exact =
        is_percentage ? amount * static_cast<double>(peak_live_bytes) / 100 : amount;
    return static_cast<uint64_t>(std::clamp(exact, 1.0, 0x1p56));
}

std::optional<BudgetChoice> parse_budget(std::string_view text) {
    const char* const end = text.data() + text.size();
    double amount = 0;
    const auto [rest, error] = std::from_chars(text.data(), end, amount, std::chars_format::fixed);
    if (error != std::errc() || !std::isfinite(amount) || amount <= 0) return std::nullopt;

    std::string_view unit(rest, end);
    if (unit.starts_with(' ')) unit.remove_prefix(1);
    if (unit == "%") return BudgetChoice{amount, true};
    // A bare 0.5 is more likely meant as a share, or as GiB.
    if (unit.empty() && amount != std::floor(amount)) return std::nullopt;
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    for (const SizeUnit& known : kSizeUnits) {
        if (std::ranges::equal(unit, known.name, {}, lower))
            return BudgetChoice{amount * known.bytes};
    }
    return std::nullopt;
}

}  // namespace vidmm::trace::replay
