#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/import.hpp"

namespace vidmm::trace::test {

using Lines = std::vector<std::string>;

inline const std::string kHeader = "{\"op\":\"trace\",\"version\":1}\n";
inline const std::filesystem::path kSourceDir = VIDMM_SOURCE_DIR;
inline const std::filesystem::path kGamesDir = kSourceDir / "../shared/data/games";

class TempDir {
public:
    TempDir();
    ~TempDir();
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;

    [[nodiscard]] std::string path(const std::string& name = "") const { return root_ / name; }
    void write(const std::string& name, std::string_view bytes) const;
    [[nodiscard]] std::string read(const std::string& name) const;
    [[nodiscard]] Lines list() const;

private:
    std::filesystem::path root_;
};

// One zstd frame.
std::string compress(std::string_view bytes);

// An event's line without its braces, quotes, name and the word "op": "write id:1 size:4".
std::string brief(const Event& event);
// Of a trace named "t".
Lines read_events(std::string_view bytes);

struct Imported {
    Lines events;
    import::Summary summary;

    // The events of one op.
    [[nodiscard]] Lines only(std::string_view op) const;
    [[nodiscard]] Lines gaps() const;
};

// Of a dump named "d".
Imported import_text(std::string_view dump, uint32_t draws_per_submit = 64);

// The message of the InputError that `action` throws, or "accepted".
std::string refusal(const std::function<void()>& action);

}  // namespace vidmm::trace::test
