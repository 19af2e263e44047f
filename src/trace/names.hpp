// The words of the trace format, in the order of their enumerators.
#pragma once

#include <array>
#include <string_view>

namespace vidmm::trace {

inline constexpr std::array<std::string_view, 3> kResidenceNames{"preferred", "required", "pinned"};
inline constexpr std::array<std::string_view, 3> kWriteModeNames{"sync", "discard", "no_overwrite"};
inline constexpr std::array<std::string_view, 3> kOfferPriorityNames{"low", "normal", "high"};

}  // namespace vidmm::trace
