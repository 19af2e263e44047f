// Input past these is refused. docs/trace-format.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vidmm::trace {

// Also bounds one call of a dump, and a run of lines that say nothing.
inline constexpr size_t kMaxLineBytes = size_t{16} << 20;
inline constexpr size_t kMaxNesting = 64;

inline constexpr uint64_t kMaxResourceBytes = uint64_t{1} << 40;
inline constexpr uint32_t kMaxExtent = 65536;  // Width, height, depth and layers.
inline constexpr size_t kMaxLiveResources = size_t{1} << 22;

// A compressed file may expand to kFreeExpansionBytes, plus kMaxExpansionRatio times its size.
inline constexpr uint64_t kFreeExpansionBytes = uint64_t{256} << 20;
inline constexpr uint64_t kMaxExpansionRatio = 1000;

}  // namespace vidmm::trace
