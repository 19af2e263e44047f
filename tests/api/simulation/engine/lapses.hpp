// The ways to break what engine.h promises. The message of a failure has one of these.
#pragma once

#include <string>

#include "support/call.hpp"

namespace vidmm::test::simulation {

namespace lapse {
inline constexpr const char* kOccupied = "a new range overlaps live storage";
inline constexpr const char* kStillUsed = "a new range overlaps storage that work still uses";
inline constexpr const char* kMisplaced = "raw memory is not where the answers have put it";
inline constexpr const char* kDeclinedMoves = "declined memory is proposed again too soon";
inline constexpr const char* kPinnedMoves = "a pinned resource moves";
inline constexpr const char* kKeyReused = "a key names another storage than before";
inline constexpr const char* kKeyChanges = "a storage changes its key";
inline constexpr const char* kKeyEndsEarly = "a key ends while its storage is in use";
inline constexpr const char* kKeyEndsAgain = "a key ends twice, or was never asked for";
inline constexpr const char* kKeyNeverEnds = "a key outlasts all storage";
inline constexpr const char* kNotWritten = "a written resource counts as unwritten";
inline constexpr const char* kWritten = "an unwritten resource counts as written";
inline constexpr const char* kUploadStarves = "overlapping frames keep an upload out";
}  // namespace lapse

inline void require(bool is_kept, const char* lapse, const std::string& subject) {
    if (!is_kept) throw Failure(std::string(lapse) + ": " + subject);
}

}  // namespace vidmm::test::simulation
